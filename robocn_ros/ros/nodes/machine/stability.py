"""Shows a machine's measured margins in place of its planned ones, and warns when they are low."""

from __future__ import annotations

import dataclasses
import math
from typing import TYPE_CHECKING, Any

from std_msgs.msg import Float64

from robocn_ros.core.measurement import JointReading, Measurement
from robocn_ros.core.state import State
from robocn_ros.estimation.balance import BalanceEstimator
from robocn_ros.estimation.margin_watch import MarginWatch, StabilitySettings
from robocn_ros.ros.io.qos import RELIABLE
from robocn_ros.ros.nodes.machine.attachments import Attachment

if TYPE_CHECKING:
    from robocn_ros.ros.nodes.machine.node import MachineNode

_LEAST_PERIOD = 0.009  # s: a faster node repeats the estimate, which would otherwise be its cost
_SENSED = ("base_orientation", "feet", "com", "zmp", "support", "margin", "zmp_margin", "extras")


class EstimateOutputs:
    """The figures that only a measured State has."""

    def __init__(self, node: Any) -> None:
        self._number = Float64()
        self._publishers = {
            name: node.create_publisher(Float64, f"stability/{name}", RELIABLE)
            for name in ("tip_angle", "ground_force")
        }

    def publish(self, state: State) -> None:
        """Send those that are defined."""
        for name, publisher in self._publishers.items():
            if name in state.extras:
                self._number.data = float(state.extras[name])
                publisher.publish(self._number)


class MeasuredStability(Attachment):
    """With any sensor, the state's balance is the measured one. Commands are left as they are."""

    def __init__(self, node: MachineNode) -> None:
        self._node = node
        self._outputs = EstimateOutputs(node)
        self.activate()

    def activate(self) -> None:
        self._estimator = BalanceEstimator(
            self._node.robot, self._node.parameters[StabilitySettings]
        )
        self._watch = MarginWatch()
        self._estimate: State | None = None
        self._estimated_at = -math.inf

    def review(self, state: State, measurement: Measurement) -> State:
        if not 0.0 < state.time - self._estimated_at < _LEAST_PERIOD:
            self._estimated_at = state.time
            self._estimate = self._measure(state, measurement)
            settings = self._node.parameters[StabilitySettings]
            if notice := self._watch.update(self._estimate or state, settings):
                self._node.diagnostics.note(notice)
            return self._estimate or state
        if self._estimate is None:
            return state
        return dataclasses.replace(
            state,
            base_position=(*state.base_position[:2], self._estimate.base_position[2]),
            **{name: getattr(self._estimate, name) for name in _SENSED},
        )

    def _measure(self, plan: State, measurement: Measurement) -> State | None:
        if measurement.joints is None:
            # An exact motion stays a pure function of the clock.
            if plan.joint_commands is None or not (measurement.imu or measurement.foot_forces):
                return None
            fresh = measurement.fresh(plan.time)
            if not (fresh.imu or fresh.foot_forces):
                return None
            joints = JointReading(plan.time, plan.joint_positions, plan.joint_velocities)
            measurement = dataclasses.replace(measurement, joints=joints)
        estimate = self._estimator.update(plan.time, measurement, plan)
        if estimate is not None:
            self._outputs.publish(estimate)
        return estimate
