"""Notices to /diagnostics, and to the log when they first appear."""

from __future__ import annotations

from collections.abc import Iterable

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node
from rclpy.publisher import Publisher

from robocn_ros.core.state import Level, Notice
from robocn_ros.ros.io.qos import RELIABLE


class Diagnostics:
    """One status for the node, as bad as its worst notice, and one for each notice's topic."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher: Publisher = None
        self._noted: dict[str, Notice] = {}
        self._logged: dict[str, Level] = {}

    def open(self) -> None:
        """Make the publisher, and forget earlier notices."""
        self._publisher = self._node.create_publisher(DiagnosticArray, "/diagnostics", RELIABLE)
        self._noted, self._logged = {}, {}

    def note(self, notice: Notice) -> None:
        """Include `notice` in the next report, however briefly it held. Cheap to call each tick."""
        earlier = self._noted.get(notice.topic)
        if earlier is None or notice.level >= earlier.level:
            self._noted[notice.topic] = notice
        if notice.level > self._logged.get(notice.topic, Level.OK):
            self._logged[notice.topic] = notice.level
            # rclpy ties a severity to the line that logs.
            if notice.level == Level.WARN:
                self._node.get_logger().warning(f"{notice.topic}: {notice.text}")
            else:
                self._node.get_logger().error(f"{notice.topic}: {notice.text}")

    def publish(self, state: str, notices: Iterable[Notice]) -> None:
        """Report `notices` and those noted since the last report."""
        for notice in notices:
            self.note(notice)
        current, self._noted = list(self._noted.values()), {}
        self._logged = {notice.topic: notice.level for notice in current}
        name = self._node.get_fully_qualified_name()

        def status(title: str, level: Level, text: str) -> DiagnosticStatus:
            return DiagnosticStatus(
                level=bytes([level]), name=title, message=text, hardware_id=name
            )

        worst = max((notice.level for notice in current), default=Level.OK)
        troubles = [notice.topic for notice in current if notice.level > Level.OK]
        summary = f"{state}; see {', '.join(troubles)}" if troubles else state
        message = DiagnosticArray(
            status=[
                status(name, worst, summary),
                *(status(f"{name}: {n.topic}", n.level, n.text) for n in current),
            ]
        )
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)
