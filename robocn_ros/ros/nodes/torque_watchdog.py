"""A watchdog for torque through ros2_control, whose forward controllers have no timeout."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence

from std_msgs.msg import Float64MultiArray

from robocn_ros.core.errors import SettingsError
from robocn_ros.ros.io.motor_commands import TOPICS
from robocn_ros.ros.io.qos import NEWEST, RELIABLE
from robocn_ros.ros.lifecycle.managed_node import ManagedNode
from robocn_ros.ros.lifecycle.runner import run_node
from robocn_ros.ros.nodes.settings import NodeSettings
from robocn_ros.ros.ros2_control.query import ControllerQuery

_TIMEOUT = 0.1


class TorqueWatchdog(ManagedNode):
    """Takes the effort off when the machine's node falls silent, as when it is killed.

    Zero effort, velocity and kp leave a motor that has a kd damping, and any other limp.
    """

    def __init__(self) -> None:
        super().__init__("torque_watchdog", [NodeSettings])
        self._query = ControllerQuery(self)

    def waiting_for(self, transition: str) -> str | None:
        return self._query.waiting_for() if transition == "configure" else None

    def configure(self) -> None:
        if awaited := self._query.waiting_for():
            raise SettingsError(f"gave up waiting for {awaited}", setting="controller")
        self._zeros = [
            (
                self.create_publisher(Float64MultiArray, f"{each.name}/commands", RELIABLE),
                Float64MultiArray(data=[0.0] * len(each.joints)),
            )
            for each in self._query.controllers
            if each.interface in ("effort", "velocity", "kp")
        ]

    def activate(self) -> None:
        self._heard_at, self._suspect = math.inf, False
        self.create_subscription(*TOPICS["torque"], self._hear, NEWEST, raw=True)
        self.every(_TIMEOUT / 5, self._check)

    def cleanup(self) -> None:
        self._query = ControllerQuery(self)

    def _hear(self, _message: bytes) -> None:
        self._heard_at = time.monotonic()

    def _check(self) -> None:
        silent = time.monotonic() > self._heard_at + _TIMEOUT
        # Twice in a row: after a stall of our own, newer commands are still queued.
        if silent and self._suspect:
            self._heard_at = math.inf
            for publisher, zeros in self._zeros:
                publisher.publish(zeros)
            self.get_logger().warning("motor_commands has stopped, so the effort was set to zero")
        self._suspect = silent


def main(arguments: Sequence[str]) -> int:
    """Run the node."""
    return run_node(TorqueWatchdog, arguments, keep_going=lambda node: not node.start_failed)
