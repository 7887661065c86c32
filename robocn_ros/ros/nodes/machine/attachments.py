"""Optional parts of a machine's node, such as a controller link or the browser view."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from robocn_ros.core.measurement import Measurement
from robocn_ros.core.state import Notice, State

if TYPE_CHECKING:
    from robocn_ros.ros.nodes.machine.node import MachineNode


class Attachment:
    """Made at configure, which it fails by raising. The node destroys its ROS entities for it."""

    def ready(self) -> bool:
        """Whether commands would reach the robot. If not, the node stops as for stale joints."""
        return True

    def activate(self) -> None:
        """Ticks are about to begin, or to begin again after the joints were stale."""

    def send(self, state: State, measurement: Measurement) -> None:
        """Take one tick's state. It must not block."""

    def notices(self) -> Sequence[Notice]:
        """What /diagnostics should say now."""
        return ()

    def close(self) -> None:
        """Free whatever is not a ROS entity."""


def attach(node: MachineNode) -> Iterator[Attachment]:
    """Make the attachments that the node's settings ask for."""
    from robocn_ros.ros.nodes.machine.stability import MeasuredStability

    if node.robot.feet:
        yield MeasuredStability(node)
    if node.parameters.value("controller") != "none":
        from robocn_ros.ros.ros2_control.link import ControllerLink

        yield ControllerLink(node, node.robot, node.arbiter.settings, node.controller_query)
    if node.parameters.value("viewer"):
        from robocn_ros.ros.nodes.machine.browser import Browser

        yield Browser(node)
