"""Publishes a machine's measured stability figures, and warns when its margin is low."""

from __future__ import annotations

from std_msgs.msg import Float64

from robocn_ros.core.measurement import Measurement
from robocn_ros.core.state import RobotState, State
from robocn_ros.estimation.margin_watch import MarginWatch, StabilitySettings
from robocn_ros.ros.io.qos import RELIABLE
from robocn_ros.ros.lifecycle.managed_node import ManagedNode
from robocn_ros.ros.nodes.machine.attachments import Attachment


class EstimateOutputs:
    """The figures that only a measured State has."""

    def __init__(self, node: ManagedNode) -> None:
        self._number = Float64()
        self._publishers = {
            name: node.create_publisher(Float64, f"stability/{name}", RELIABLE)
            for name in ("tip_angle", "ground_force")
        }

    def publish(self, state: RobotState) -> None:
        """Send those that are defined."""
        for name, publisher in self._publishers.items():
            if name in state.extras:
                self._number.data = float(state.extras[name])
                publisher.publish(self._number)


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
