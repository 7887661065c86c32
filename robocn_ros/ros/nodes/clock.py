"""The bundled clock, which can be slowed and paused while it runs."""

from __future__ import annotations

import time
from collections.abc import Sequence

from rclpy.publisher import Publisher
from rosgraph_msgs.msg import Clock

from robocn_ros.config.settings import Settings
from robocn_ros.ros.io.qos import RELIABLE
from robocn_ros.ros.lifecycle.managed_node import ManagedNode
from robocn_ros.ros.lifecycle.runner import run_node
from robocn_ros.ros.nodes.settings import ClockSettings

_LISTEN = 0.4
"""Seconds to listen for another publisher before speaking. One found later still ends us."""
_HIGHEST_RATE = 2000.0


class ClockNode(ManagedNode):
    """Publishes `clock`. It starts at the system's time, so tools on wall time accept our TF."""

    def __init__(self) -> None:
        super().__init__("clock", [ClockSettings])
        self.refused = False
        self._born = time.monotonic()
        self._time = time.time_ns()
        self._publisher: Publisher = None

    def waiting_for(self, transition: str) -> str | None:
        listening = transition == "activate" and time.monotonic() - self._born < _LISTEN
        return "discovery" if listening else None

    def activate(self) -> None:
        self._publisher = None
        self._check_alone()
        if not self.refused:
            self._publisher = self.create_publisher(Clock, "clock", RELIABLE)
            self._last = time.monotonic_ns()
            self._timer = self.every(_period(self.parameters[ClockSettings]), self._publish)
            self.every(0.25, self._check_alone)

    def settings_changed(self, settings: Settings) -> None:
        assert isinstance(settings, ClockSettings)
        if self.transitions.state == "active" and not self.refused:
            self._publish()
            self.destroy_timer(self._timer)
            self._timer = self.every(_period(settings), self._publish)

    def _publish(self) -> None:
        last, self._last = self._last, time.monotonic_ns()
        self._time += round((self._last - last) * self.parameters[ClockSettings].speed)
        message = Clock()
        message.clock.sec, message.clock.nanosec = divmod(self._time, 1_000_000_000)
        self._publisher.publish(message)

    def _check_alone(self) -> None:
        topic = self.resolve_topic_name("clock")
        if not self.refused and self.count_publishers(topic) > (self._publisher is not None):
            self.refused = True
            self.get_logger().error(
                f"refusing to publish {topic}: it already has a publisher, which the robot will "
                "follow. Say so with clock:=external, or give this robot a namespace."
            )


def _period(settings: ClockSettings) -> float:
    return 1.0 / min(settings.rate * max(settings.speed, 1.0), _HIGHEST_RATE)


def main(arguments: Sequence[str]) -> int:
    """Run the clock. Returns 2 if it refused to, or its parameters are bad."""
    return run_node(ClockNode, arguments, keep_going=lambda n: not (n.refused or n.start_failed))
