"""Runs one node as a process that ends cleanly on SIGINT or SIGTERM."""

from __future__ import annotations

import gc
import signal
import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

import rclpy
from rclpy.executors import Executor, SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from robocn_ros.ros.lifecycle.managed_node import ManagedNode

_NodeT = TypeVar("_NodeT", bound=ManagedNode)


def make_executor() -> Executor:
    """The EventsExecutor, which takes half the CPU, or the usual one where rclpy lacks it."""
    try:
        from rclpy.experimental import EventsExecutor
    except ImportError:
        return SingleThreadedExecutor()
    return EventsExecutor()


def run_node(
    make_node: Callable[[], _NodeT],
    arguments: Sequence[str],
    *,
    keep_going: Callable[[_NodeT], bool] = lambda node: True,
    on_stop: Callable[[], None] = lambda: None,
) -> int:
    """Spin a ManagedNode until a signal comes or `keep_going` fails; return 0 or 2 accordingly.

    The node is then shut down, with its `shutdown_patience` for `waiting_for("shutdown")`.
    """
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, lambda number, _frame: signals.append(number))
    try:
        # With rclpy's own handlers the context dies first, and the node cannot publish its stop.
        rclpy.init(args=["robocn", *arguments], signal_handler_options=SignalHandlerOptions.NO)
        node = make_node()
    except Exception as error:
        # rclpy raises several unrelated types for a bad name, argument or parameter file.
        if not type(error).__module__.startswith(("rclpy", "robocn_ros")):
            raise
        print(f"robocn: cannot start the node: {error}", file=sys.stderr)
        return 2
    executor = make_executor()
    executor.add_node(node)
    gc.freeze()  # A full collection of the imported modules would cost several ticks.
    try:
        node.start()
        while not signals and keep_going(node):
            node.spin_once(executor, 0.1)
        on_stop()
        if node.transitions.state != "finalized":
            done: list[bool] = []
            node.transitions.request("shutdown", done.append, node.shutdown_patience)
            while not done:
                node.spin_once(executor, 0.02)
    finally:
        if node.transitions.state != "finalized":
            node.transitions.force("shutdown")
        executor.shutdown()
        node.destroy_node()
        rclpy.try_shutdown()
    return 0 if signals else 2
