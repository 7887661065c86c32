"""Serves a lifecycle node's change_state requests: refusing illegal ones, and waiting for some."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from lifecycle_msgs.srv import ChangeState
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from robocn_ros.ros.lifecycle.rclpy_internals import (
    available_transitions,
    change_state_service,
    lifecycle_state,
    reply_later,
)

PATIENCE = 10.0
"""Seconds that a requested transition waits for the node before it is made regardless."""

_REMINDER = 3.0


@dataclass
class _Pending:
    label: str
    done: Callable[[bool], None]
    patience: float
    since: float = field(default_factory=time.monotonic)
    reminded: bool = False


class Transitions:
    """Makes one transition at a time, once `waiting_for(label)` returns nothing.

    The node goes on spinning meanwhile, and the reply is sent when the transition is over. rclpy
    alone would answer at once, and die of an illegal request.
    """

    def __init__(self, node: LifecycleNode, waiting_for: Callable[[str], str | None]) -> None:
        self._node = node
        self._waiting_for = waiting_for
        self._pending: _Pending | None = None
        self._poll = node.create_timer(
            0.02, self._try, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )
        self._poll.cancel()
        reply_later(change_state_service(node), self._serve)

    @property
    def state(self) -> str:
        """The node's state: unconfigured, inactive, active or finalized."""
        return lifecycle_state(self._node)

    def request(
        self, label: str, done: Callable[[bool], None] = lambda _: None, patience: float = PATIENCE
    ) -> None:
        """Make the transition if it is legal, and tell `done` whether it succeeded.

        A request that waits without limit, as autostart's does, gives way to a later one, and
        any request gives way to shutdown.
        """
        if label not in available_transitions(self._node).values():
            self._node.get_logger().warning(f"refused to {label}: the node is {self.state}")
            done(False)
            return
        if earlier := self._pending:
            if earlier.patience < math.inf and label != "shutdown":
                self._node.get_logger().warning(f"refused to {label}: {earlier.label} is under way")
                done(False)
                return
            earlier.done(False)
        self._pending = _Pending(label, done, patience)
        self._poll.reset()
        self._try()

    def force(self, label: str) -> None:
        """Make a legal transition now, without waiting, and fail any request that is pending."""
        if self._pending:
            self._pending.done(False)
            self._pending = None
        self.request(label, patience=0.0)

    def _serve(self, request: ChangeState.Request, reply: Callable[[object], None]) -> None:
        number, known = request.transition.id, available_transitions(self._node)
        label = request.transition.label or known.get(number, f"do transition {number}")
        self.request(label, lambda success: reply(ChangeState.Response(success=success)))

    def _try(self) -> None:
        pending = self._pending
        if pending is None:
            return
        waited = time.monotonic() - pending.since
        if (awaited := self._waiting_for(pending.label)) and waited < pending.patience:
            if waited > _REMINDER and not pending.reminded:
                pending.reminded = True
                self._node.get_logger().warning(f"{pending.label} is waiting for {awaited}")
            return
        self._pending = None
        self._poll.cancel()
        result = getattr(self._node, f"trigger_{pending.label}")()
        pending.done(result == TransitionCallbackReturn.SUCCESS)
