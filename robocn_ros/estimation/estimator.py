"""State estimation: what the robot believes of itself, from its senses and its intent."""

from __future__ import annotations

import dataclasses

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.measurement import JointReading, Measurement
from robocn_ros.core.state import RobotState, State
from robocn_ros.estimation.balance import BalanceEstimator
from robocn_ros.estimation.margin_watch import StabilitySettings
from robocn_ros.model.robot import Robot


class StateEstimator:
    """Gives the estimate that each tick's decision answers."""

    def __init__(
        self, robot: Robot, settings: MachineSettings, stability: StabilitySettings
    ) -> None:
        self._balance = BalanceEstimator(robot, stability) if robot.feet else None

    def update(
        self, time: float, dt: float, measurement: Measurement, last: State | None
    ) -> RobotState | None:
        """The estimate at `time`, given the tick before; None if nothing is sensed."""
        if self._balance is None or last is None:
            return None
        plan = last.reference
        if measurement.joints is None:
            # An exact motion stays a pure function of the clock.
            if last.motors is None or not (measurement.imu or measurement.foot_forces):
                return None
            fresh = measurement.fresh(time)
            if not (fresh.imu or fresh.foot_forces):
                return None
            joints = JointReading(time, plan.joint_positions, plan.joint_velocities)
            measurement = dataclasses.replace(measurement, joints=joints)
        return self._balance.update(time, measurement, plan)
