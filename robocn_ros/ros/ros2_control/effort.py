"""Joint impedance closed on this computer, for hardware that takes only an effort."""

from __future__ import annotations

import numpy as np

from robocn_ros.core.arrays import Floats
from robocn_ros.core.state import MotorCommand
from robocn_ros.locomotion.reactive.torque import stable_damping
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

    def efforts(self, motors: MotorCommand, positions: Floats, velocities: Floats) -> Floats:
        """Within the robot's limits."""
        spring = np.minimum(motors.kp, self._most_kp) * (motors.positions - positions)
        damper = np.minimum(motors.kd, self._most_kd) * (motors.velocities - velocities)
        efforts: Floats = np.clip(motors.efforts + spring + damper, -self._limit, self._limit)
        return efforts
