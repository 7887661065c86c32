"""Publishes a machine's measured stability figures, and warns when its margin is low."""

from __future__ import annotations

from builtin_interfaces.msg import Time

from robocn_ros.core.measurement import Measurement
from robocn_ros.core.state import RobotState, State
from robocn_ros.estimation.margin_watch import MarginWatch, StabilitySettings
from robocn_ros.ros.io.packed import number_publisher
from robocn_ros.ros.lifecycle.managed_node import ManagedNode
from robocn_ros.ros.nodes.machine.attachments import Attachment


class EstimateOutputs:
    """The figures that only a measured State has."""

    def __init__(self, node: ManagedNode) -> None:
        names = ("tip_angle", "ground_force")
        self._publishers = {name: number_publisher(node, f"stability/{name}") for name in names}
        self._no_stamp = Time()

    def publish(self, state: RobotState) -> None:
        """Send those that are defined."""
        for name, publisher in self._publishers.items():
            if name in state.extras:
                publisher.publish(self._no_stamp, [state.extras[name]])


class MeasuredStability(Attachment):
    """Watches the estimated margin."""

    def __init__(self, node: ManagedNode) -> None:
        self._node = node
        self._outputs = EstimateOutputs(node)
        self.activate()

    def activate(self) -> None:
        self._watch = MarginWatch()

    def send(self, state: State, measurement: Measurement) -> None:
        self._outputs.publish(state)
        if notice := self._watch.update(state, self._node.parameters[StabilitySettings]):
            self._node.diagnostics.note(notice)
