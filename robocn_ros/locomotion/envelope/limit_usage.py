"""How much of each limit a stretch of motion uses."""

from __future__ import annotations

import enum
import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robocn_ros.core.arrays import Floats, Places
from robocn_ros.locomotion.preview.lipm import LipmModel
from robocn_ros.model.robot import Robot

# What a steady walk may use. The rest is for speeding up, sag compensation and feedback.
_RANGE_RESERVE = 0.05  # rad
_LEAST_DEXTERITY = 0.4
_SPEED_ALLOWED = 0.8
_TORQUE_ALLOWED = 0.9
_LEAST_MARGIN = 0.02  # of the hip height
_FOOT_GAP = 0.05  # of the hip height


class Limit(enum.Enum):
    """The things that can bound a speed."""

    RANGE = "range"
    REACH = "reach"
    SPEED = "speed"
    TORQUE = "torque"
    MARGIN = "margin"
    CLEARANCE = "clearance"
    STRIDE = "stride"
    FROUDE = "froude"
    POSTURE = "posture"
    SIDESTEP = "sidestep"
    TURN = "turn"


class Binding(NamedTuple):
    """One limit, and the joint or foot that it belongs to, or else its size."""

    limit: Limit
    part: str = ""

    def __str__(self) -> str:
        return {
            Limit.RANGE: f"the range of {self.part}",
            Limit.REACH: f"the reach of the leg of {self.part}",
            Limit.SPEED: f"the velocity limit of {self.part}",
            Limit.TORQUE: f"the effort limit of {self.part}",
            Limit.MARGIN: "the ZMP margin",
            Limit.CLEARANCE: f"the gap between {self.part}",
            Limit.STRIDE: "step and frequency",
            Limit.FROUDE: f"the preview planner's cap, {self.part} √(g × hip height)",
            Limit.POSTURE: f"the cap on body_pose, {self.part}",
            Limit.SIDESTEP: "legs that cannot sidestep",
            Limit.TURN: "legs that cannot turn",
        }[self.limit]


@dataclass(frozen=True)
class Cycle:
    """One steady gait cycle, a row for each sample.

    Attributes:
        seconds: When each sample is, from the first.
        phases: In [0, 1).
        contacts, dexterity: A column for each leg. Dexterity is LegSolver's, and 0 out of reach.
        feet: Where the feet are, as complex numbers in the body's heading.
        margins, zmp_margins: In metres.
    """

    seconds: Floats
    phases: Floats
    contacts: Floats
    feet: Places
    dexterity: Floats
    positions: Floats
    velocities: Floats
    efforts: Floats
    margins: Floats
    zmp_margins: Floats


class LimitUsage:
    """Measures motion against a robot's limits, as ratios that are 1 at the most allowed.

    Attributes:
        bindings: What each ratio stands for.
    """

    def __init__(self, robot: Robot, lipm: LipmModel) -> None:
        self._robot, self._body = robot, lipm
        self._above = _room(robot.upper - robot.stance)
        self._below = _room(robot.stance - robot.lower)
        self._pairs = np.array(list(itertools.combinations(range(len(robot.legs)), 2))).T
        corners = np.array([corner for leg in robot.legs for corner in leg.patch])
        radius = max(leg.radius for leg in robot.legs)
        self._foot_size = np.ptp(corners, axis=0) + 2 * radius + _FOOT_GAP * robot.hip_height
        self._home_gaps = self._gaps(np.array([lipm.homes]))
        names, feet = robot.joint_names, [leg.foot for leg in robot.legs]
        self.bindings = [
            *(Binding(Limit.RANGE, name) for name in names),
            *(Binding(Limit.REACH, foot) for foot in feet),
            *(Binding(Limit.SPEED, name) for name in names),
            *(Binding(Limit.TORQUE, name) for name in names),
            *(Binding(Limit.CLEARANCE, f"{feet[a]} and {feet[b]}") for a, b in self._pairs.T),
            Binding(Limit.MARGIN),
        ]

    def of_kind(self, *limits: Limit) -> Floats:
        """A mask over the ratios: 1 for those limits and 0 for the others."""
        return np.array([float(binding.limit in limits) for binding in self.bindings])

    def posture_ratios(self, positions: Floats, dexterity: Floats) -> Floats:
        """The leading ratios, of range and reach, over rows of samples."""
        away = positions - self._robot.stance
        ranges = np.maximum(away.max(axis=0) / self._above, -away.min(axis=0) / self._below)
        reach = (1.0 - dexterity.min(axis=0)) / (1.0 - _LEAST_DEXTERITY)
        return np.concatenate([ranges, reach])

    def ratios(self, cycle: Cycle, planned_margin: float) -> Floats:
        """Every ratio. `planned_margin` is the least that the plan aims for; 0 on a line."""
        robot = self._robot
        speeds = np.abs(cycle.velocities) / robot.speed
        # A motor has less torque the faster it turns, but only while it is driving.
        driving = cycle.velocities * cycle.efforts > 0.0
        torques = np.abs(cycle.efforts) / robot.effort
        torques /= np.where(driving, np.maximum(1.0 - speeds, 0.1), 1.0)
        closing = self._home_gaps - self._gaps(cycle.feet)
        margin = 0.0
        if planned_margin > 0.0:
            least = min(_LEAST_MARGIN * self._body.hip_height, planned_margin / 2)
            margin = (planned_margin - cycle.zmp_margins.min()) / (planned_margin - least)
        return np.concatenate(
            [
                self.posture_ratios(cycle.positions, cycle.dexterity),
                speeds.max(axis=0) / _SPEED_ALLOWED,
                torques.max(axis=0) / _TORQUE_ALLOWED,
                closing / np.maximum(self._home_gaps, 0.05 * self._body.hip_height),
                [margin],
            ]
        )

    def _gaps(self, places: Places) -> Floats:
        """The least free distance between each two feet."""
        apart = places[:, self._pairs[0]] - places[:, self._pairs[1]]
        # Left and right feet pass each other, so being one behind the other is no clearance.
        homes = np.array(self._body.homes)
        at_home = homes[self._pairs[0]] - homes[self._pairs[1]]
        across = apart.imag * np.sign(at_home.imag) - self._foot_size[1]
        along = apart.real * np.sign(at_home.real) - self._foot_size[0]
        along[:, np.abs(at_home.real) < self._foot_size[0]] = -math.inf
        gaps: Floats = np.maximum(across, along).min(axis=0)
        return gaps


def _room(distance: Floats) -> Floats:
    room: Floats = np.maximum(np.maximum(distance - _RANGE_RESERVE, 0.7 * distance), 1e-6)
    return room
