"""What the joints alone tell of the feet: whether they are planted, and how to put them down."""

from __future__ import annotations

import math

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import GRAVITY, Floats
from robocn_ros.model.kinematics import LegSolver
from robocn_ros.model.robot import Robot

# Lengths are shares of the robot's size.
_SLACK = 0.02
_HIGHEST_SWING = 0.5
"""A foot that is higher belongs to a pose, such as rearing, in which the body is not level."""


class Footing:
    """Follows a stream of joint positions. A robot without legs is always planted.

    Attributes:
        planted_for: Seconds since the feet last moved, other than by the body rising or sinking.
        landing_time: Seconds in which to put a foot down, before the body can tip far.
    """

    def __init__(self, robot: Robot) -> None:
        self.planted_for = math.inf
        self.landing_time = math.sqrt(robot.size / GRAVITY) / 2
        self._robot, self._data = robot, robot.model.createData()
        self._configuration = robot.upright_configuration(robot.stance)
        self._homes = np.array([leg.home for leg in robot.legs])
        self._anchors: Floats | None = None

    def watch(self, joints: Floats, dt: float) -> None:
        """Note the joints, `dt` seconds after the last."""
        if not self._robot.legs:
            return
        feet = self._feet(joints)
        feet[:, 2] -= feet[:, 2].min()
        self.planted_for += dt
        if self._anchors is None:
            self._anchors = feet
        elif np.abs(feet - self._anchors).max() > _SLACK * self._robot.size:
            self._anchors, self.planted_for = feet, 0.0

    def landed(self, joints: Floats) -> Floats | None:
        """The joints with each lifted foot straight down on the ground; None if none is lifted."""
        if not self._robot.legs:
            return None
        feet = self._feet(joints)
        heights = feet[:, 2] - self._homes[:, 2]
        lifts = heights - heights.min()
        if not _SLACK < lifts.max() / self._robot.size < _HIGHEST_SWING:
            return None
        feet[:, 2] -= lifts
        turns = [self._data.oMf[leg.frame].rotation.copy() for leg in self._robot.legs]
        solved, reached = LegSolver(self._robot).solve(joints, feet, turns, steps=20)
        return solved if reached else None

    def _feet(self, joints: Floats) -> Floats:
        self._configuration[7:] = joints
        model, data = self._robot.model, self._data
        pin.forwardKinematics(model, data, self._configuration)
        legs = self._robot.legs
        return np.array([pin.updateFramePlacement(model, data, n.frame).translation for n in legs])
