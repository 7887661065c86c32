"""Linear inverted pendulum model (LIPM) of a legged robot, with a point mass at each foot.

Points on the floor are complex numbers, x + iy, so that turning one is a multiplication.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import GRAVITY, Floats
from robocn_ros.core.geometry import clamp
from robocn_ros.locomotion.gait.swing import FootPose
from robocn_ros.model.kinematics import LegSolver
from robocn_ros.model.robot import Robot

_SIDEWAYS, _ROLL, _YAW = 1, 3, 5  # among a foot's six axes
# Of the hip height. Rolling on a foot of this radius gains only what a trot loses by slipping.
_SMALL_FOOT = 0.07


class LipmModel:
    """Measures a robot in its stance. The planner's origin, about which it turns, is amid the feet.

    Attributes:
        origin: That point, from the root link.
        centre: Where the centre of mass is, from the origin.
        homes: Where each foot stands, from the origin.
        patches: The corners of each foot's contact, from the foot.
        foot_masses: The share of the robot's mass that moves with each foot.
        body_mass: The share that is left, which is the pendulum.
        body: The pendulum's mass, in the body frame.
        crouch_shift: How far that moves forward and left for each metre that the hips rise.
        hips: The middle of the hips, in the body frame.
        hip_height: Their height above the floor.
        beat: The time scale of a robot of this size, √(hip height / g).
        rocks: A biped with no ankle roll. Swaying would stand it on the edge of a sole, so it
            steps quickly instead, and each foot catches the start of a sideways fall.
        straddle: How far it can tilt sideways before it is over the outer edge of its feet.
        sidesteps: The feet can move sideways under the body.
        turns: Its legs can change its heading, which takes a biped a yaw joint.
        has_soles: The feet can carry a moment.
        rolls: Some foot is round, and large enough for its rolling to count.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot, self._data = robot, robot.model.createData()
        self._solver = LegSolver(robot)
        legs = robot.legs
        self._feet = np.array([leg.home for leg in legs])
        self._configuration = robot.upright_configuration(robot.stance)
        com = np.array(pin.centerOfMass(robot.model, self._data, self._configuration))
        self.origin = complex(*self._feet[:, :2].mean(axis=0))
        self.centre = complex(com[0], com[1]) - self.origin
        self.homes = tuple(complex(leg.home[0], leg.home[1]) - self.origin for leg in legs)
        self.hip_height = robot.hip_height
        self.hips: Floats = np.mean([leg.hip for leg in legs], axis=0)
        self.beat = math.sqrt(self.hip_height / GRAVITY)
        shared_axes = set.intersection(*map(set, self._solver.axes))
        self.patches = tuple(tuple(complex(x, y) for x, y in leg.patch) for leg in legs)
        self.rocks = len(legs) == 2 and len(self.patches[0]) > 2 and _ROLL not in shared_axes
        self.sidesteps = _SIDEWAYS in shared_axes and not self.rocks
        self.turns = len(legs) > 2 or _YAW in shared_axes
        self.has_soles = all(len(patch) > 1 for patch in self.patches)

        self._solver.solve(robot.stance, self._feet)
        self._rolling = self._rolling_matrices()
        self.rolls = bool(self._rolling.any())
        shifts, moments = zip(*(self._moving_foot(leg) for leg in range(len(legs))), strict=True)
        self.foot_masses = tuple(clamp(shift[0].real, 0.0, 0.2) for shift in shifts)
        self.body_mass = max(1.0 - sum(self.foot_masses), 0.3)
        self.body: Floats = (com - np.array(self.foot_masses) @ self._feet) / self.body_mass
        self.crouch_shift = -sum(shift[2] for shift in shifts) / self.body_mass
        com_height = self.hip_height + float(com[2] - self.hips[2])
        soles = zip(self.homes, self.patches, strict=True)
        aside = max(abs((home + corner).imag) for home, patch in soles for corner in patch)
        self.straddle = math.atan2(aside, com_height)
        self._height = (com_height - sum(moment[0].real for moment in moments)) / self.body_mass
        inertia = self.body_mass * self.pendulum_height(self.hip_height)
        self._recoils = [[part / inertia for part in moment] for moment in moments]

    def rolled(self, reaches: Floats) -> Floats:
        """How far each large round foot has rolled over the floor, from its home to its reach."""
        rolled: Floats = (self._rolling @ (reaches - self._feet)[:, :, None])[:, :, 0]
        return rolled

    def _rolling_matrices(self) -> Floats:
        radii = np.array([leg.radius for leg in self._robot.legs])
        radii = np.maximum(radii - _SMALL_FOOT * self.hip_height, 0.0)
        rolling = np.zeros((len(radii), 3, 3))
        for axis in range(2):
            rates = self._solver.nudge(np.tile(np.eye(3)[axis], (len(radii), 1)))
            about_x, about_y = (self._solver.jacobians[:, 3:5, 6:] @ rates).T
            rolling[:, 0, axis], rolling[:, 1, axis] = radii * about_y, -radii * about_x
        return rolling

    def _moving_foot(self, leg: int) -> tuple[list[complex], list[complex]]:
        """What a foot's speed along x, y and z does with the body held, for each unit of mass.

        Returns the speed of the centre of mass, and the angular momentum about the origin. That
        is written as the height times the speed of a mass that would have the same.
        """
        momentum_map = pin.computeCentroidalMap(self._robot.model, self._data, self._configuration)
        com_height = self.hip_height + float(self._data.com[0][2] - self.hips[2])
        only = np.eye(len(self.homes))[leg]
        shifts, moments = [], []
        for direction in np.eye(3):
            rates = self._solver.nudge(np.outer(only, direction))
            momentum = momentum_map[:, 6:] @ rates / self._robot.mass
            x, y, _, about_x, about_y, _ = momentum.tolist()
            shifts.append(complex(x, y))
            moments.append(complex(about_y, -about_x) + com_height * shifts[-1])
        return shifts, moments

    def recoil(self, feet: Sequence[FootPose], place: complex, facing: complex) -> complex:
        """How far the body gives way to its legs, so that swinging them does not move the ZMP."""
        total = 0j
        for foot, home, (along, across, up) in zip(feet, self.homes, self._recoils, strict=True):
            away = (foot.place - place) / facing - home
            total += along * away.real + across * away.imag + up * foot.height
        return (total if self.sidesteps else total.real) * facing

    def pendulum_height(self, hip_height: float) -> float:
        """The pendulum's height above the floor when the hips are at `hip_height`."""
        return max(self._height + hip_height - self.hip_height, 0.2 * self.hip_height)

    def stroke_speed(self, velocity: complex, turn: float) -> float:
        """How fast the fastest foot on the ground passes under the body."""
        return max(abs(velocity + 1j * turn * home) for home in self.homes)
