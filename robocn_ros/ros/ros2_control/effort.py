"""Joint impedance closed on this computer, for hardware that takes only an effort."""

from __future__ import annotations

import dataclasses

import numpy as np

from robocn_ros.core.arrays import Floats
from robocn_ros.core.measurement import JointReading
from robocn_ros.core.state import MotorCommand
from robocn_ros.locomotion.motor_gains import stable_damping
from robocn_ros.model.robot import Robot

_MOTORS_OWN_RATE = 1000.0  # Hz


class EffortLaw:
    """Applies a command's kp and kd to the newest reading, as a motor would to its own.

    A loop that is slower than a motor's, and a tick late, rings at gains that a motor could apply.
    They are held to what the joints' inertia allows at `rate`.
    """

    def __init__(self, robot: Robot, rate: float) -> None:
        self._limit = robot.effort
        self._most_kd = stable_damping(robot) * min(rate / _MOTORS_OWN_RATE, 1.0)
        self._most_kp = self._most_kd * rate / 2
        self._is_reported = False
        self.release()

    def efforts(self, motors: MotorCommand, positions: Floats, velocities: Floats) -> Floats:
        """Within the robot's limits."""
        spring = np.minimum(motors.kp, self._most_kp) * (motors.positions - positions)
        damper = np.minimum(motors.kd, self._most_kd) * (motors.velocities - velocities)
        self._sent: Floats = np.clip(motors.efforts + spring + damper, -self._limit, self._limit)
        return self._sent

    def release(self) -> None:
        """The motors have been told to apply nothing."""
        self._sent = np.zeros(len(self._limit))

    def with_efforts(self, joints: JointReading) -> JointReading:
        """The reading, with the last efforts sent if the hardware reports none, or only zeros.

        The feet's contacts are felt through them.
        """
        self._is_reported |= joints.efforts is not None and bool(joints.efforts.any())
        if self._is_reported and joints.efforts is not None:
            return joints
        return dataclasses.replace(joints, efforts=self._sent)
