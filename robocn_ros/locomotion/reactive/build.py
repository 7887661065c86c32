"""What a robot's legs can do, measured from its description: stance, reach, timing and speed.

Every constant of the reactive walker is a multiple of the hip height H, the time √(H/g) and the
speed √(gH), so that one set serves any robot. Places on the ground are x + iy.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from robocn_ros.core.arrays import GRAVITY, Floats
from robocn_ros.core.geometry import clamp, ramp
from robocn_ros.core.rotations import to_quaternion
from robocn_ros.estimation.leg_kinematics import LegKinematics
from robocn_ros.model.robot import Robot

STROKE = 0.75
"""The furthest that a foot travels under the body while it is down, in hip heights."""

_STRAIGHTEST, _MOST_FOLDED = 0.4, 0.15  # of a leg's dexterity in the stance
_EASY_LOAD = 0.42  # of the effort limit, with half of the legs down
_SWING, _SLOW_SWING, _WARY_SWING = 1.1, 1.3, 1.6  # beats
_LIFT, _LEAST_LIFT = 0.28, 0.22  # of the height
_FLIGHT, _SPRINGY = 0.65, (0.55, 0.95)  # beats, for feet that can rise this fast, in √(gH)
_NARROWEST = 0.1
_USABLE_SPEED = 0.9  # of the joints' limit


class Shin(NamedTuple):
    """A leg seen from the side. `way` is 1 if the knee is ahead of the foot, -1 behind, else 0."""

    way: float
    length: float
    thigh: float


class Build:
    """The measures of one robot, in the body frame.

    Attributes:
        torque, impedance: The ground forces are controlled; the motors take efforts and gains.
        size, beat, speed: H, √(H/g) and √(gH).
        height: Of the root link above the ground, in the stance that suits the effort limits.
        homes: Where each foot stands, from the centre of mass.
        shoulders: The point above each foot at its hip's height, in the root link's frame.
        reach, fold: The furthest and the nearest that a foot gets from its shoulder.
        lower, upper: The joints' ranges, with no knee allowed to straighten.
        load: The largest share of its effort limit that a joint uses with half of the legs down.
        rates: How fast a foot can move forward, leftward and up, and the joint that stops it.
        longest_flight: The seconds of free fall that the legs can fold fast enough to cushion.
        lift, wary_lift, highest_lift: How high a foot swings: on level ground, at most after a
            stumble, and at the very most.
        can_step, sidesteps: Every foot can move straight forward and up; and sideways.
        skid: How many times over the feet must make a turn. Legs that cannot sidestep turn by
            the difference between the sides' strides, of which the ground keeps only a part.
    """

    def __init__(self, robot: Robot, torque: bool, impedance: bool) -> None:
        self.robot, self.torque, self.impedance = robot, torque, impedance
        self.size = robot.hip_height
        self.beat = math.sqrt(self.size / GRAVITY)
        self.speed = self.size / self.beat
        self.radii = [leg.radius for leg in robot.legs]
        self._legs = legs = LegKinematics(robot)
        self._upright = to_quaternion(robot.upright)
        self.lower, self.upper = self._ranges()

        feet = np.array([leg.home for leg in robot.legs])
        self._pose(robot.stance)
        feet[:, :2] += legs.com[:2] - feet[:, :2].mean(axis=0)
        self.stance = self._reached(robot.stance, feet)
        if torque:
            feet = self._eased(feet)
        self._pose(self.stance)
        self.load = self._load()
        self.height = float(np.mean(self.radii - feet[:, 2]))
        self.com_height = self.height + float(legs.com[2])
        middle = complex(*feet[:, :2].mean(axis=0))
        self.homes = [complex(x, y) - middle for x, y, _ in feet.tolist()]
        shoulders = feet.copy()
        shoulders[:, 2] = [leg.hip[2] for leg in robot.legs]
        self.shoulders: Floats = shoulders.dot(robot.upright)
        self.shins = [self._shin(leg, shoulders[leg], feet[leg]) for leg in range(len(feet))]
        self.rates = [self._rate(direction) for direction in np.eye(3)]
        self.longest_flight = _FLIGHT * self.beat * ramp(self.rates[2][0] / self.speed, _SPRINGY)
        moved = [
            legs.driven.dot(legs.joint_rates(np.tile(way, (len(feet), 1)))) for way in np.eye(3)
        ]
        free = [
            bool(np.abs(each.reshape(-1, 3) - way).max() < 0.25)
            for each, way in zip(moved, np.eye(3), strict=True)
        ]
        self.sidesteps, self.can_step = free[1], free[0] and free[2]
        sides = sum(home.imag**2 for home in self.homes) / sum(abs(h) ** 2 for h in self.homes)
        self.skid = 1.0 if self.sidesteps else 1.0 / max(sides, _NARROWEST)

        standing = float(np.mean(shoulders[:, 2] - feet[:, 2]))
        self.reach, self.fold = standing + self._travel(feet, -1), standing - self._travel(feet, 1)
        self.highest_lift = 0.9 * (standing - self.fold)
        raised = self._reached(self.stance, feet + np.array([0.0, 0.0, _LIFT * self.size]))
        seconds = float((np.abs(raised - self.stance) / robot.speed).max())
        # Up and down again, each on a cubic whose peak speed is 1.5 times its mean.
        self.lift_rate = _USABLE_SPEED * _LIFT * self.size / (3.0 * seconds)
        quick = self.lift_rate * self.beat
        self.lift = clamp(quick * _SLOW_SWING, _LEAST_LIFT * self.size, _LIFT * self.size)
        self.lift = min(self.lift, self.highest_lift)
        self.wary_lift = max(quick * _WARY_SWING, self.lift + 0.05 * self.size)

    def swing_time(self, lift: float) -> float:
        """Seconds for a step of that height."""
        return max(_SWING * self.beat, lift / self.lift_rate)

    def stride_time(self, speed: float) -> float:
        """The least seconds in which a foot can get ahead of a body that is going at `speed`."""
        rate = 0.8 * self.rates[0][0]
        stroke = min(STROKE * self.size, 1.5 * speed * self.beat)
        return 1.5 * stroke / max(rate - speed / 2, 0.6 * rate)

    def _pose(self, joints: Floats) -> None:
        self._legs.update(self._upright, joints)

    def _reached(self, joints: Floats, feet: Floats, steps: int = 6) -> Floats:
        for _ in range(steps):
            self._pose(joints)
            change = self._legs.joint_rates(feet - self._legs.feet).clip(-0.2, 0.2)
            joints = (joints + change).clip(self.lower, self.upper)
            self.robot.couple(joints)
        self._pose(joints)
        return joints

    def _dexterity(self, joints: Floats) -> Floats:
        self._pose(joints)
        values = np.linalg.svd(self._legs.driven.reshape(-1, 3, len(joints)), compute_uv=False)
        counts = [min(len(leg.joints), 3) for leg in self.robot.legs]
        return np.array([row[:count].prod() for row, count in zip(values, counts, strict=True)])

    def _ranges(self) -> tuple[Floats, Floats]:
        """Bend each knee both ways until its leg is nearly singular: it must never flip."""
        robot = self.robot
        knees = np.array([leg.joints[-1] for leg in robot.legs])
        step = np.minimum(0.08, (robot.upper - robot.lower)[knees] / 20)
        usual, hips = self._dexterity(robot.stance), np.array([leg.hip for leg in robot.legs])
        lengths = np.linalg.norm(self._legs.feet - hips, axis=1)
        ends = []
        for way, limit in ((-1.0, robot.lower), (1.0, robot.upper)):
            joints, free = robot.stance.copy(), np.ones(len(knees), dtype=bool)
            for _ in range(30):
                joints[knees] += way * step * free
                robot.couple(joints)
                dexterity = self._dexterity(joints) / usual
                longer = np.linalg.norm(self._legs.feet - hips, axis=1) > lengths
                free &= dexterity > np.where(longer, _STRAIGHTEST, _MOST_FOLDED)
            ends.append(limit.copy())
            ends[-1][knees] = joints.clip(robot.lower, robot.upper)[knees]
        return ends[0], ends[1]

    def _load(self) -> float:
        each = self.robot.mass * GRAVITY / (len(self.radii) / 2)
        return float((self._legs.carrying_torques(each) / self.robot.effort).max())

    def _eased(self, feet: Floats) -> Floats:
        """Stand taller and narrower, for as long as that takes load off a hard-pressed joint."""
        narrower = np.zeros_like(feet)
        narrower[:, 1] = [0.1 * (leg.hip[1] - leg.home[1]) for leg in self.robot.legs]
        taller = np.tile((0.0, 0.0, -0.015 * self.size), (len(feet), 1))
        load, moves, left = self._load(), (narrower, taller), [6, 5]
        while load > _EASY_LOAD and any(left):
            tried = []
            for index in np.flatnonzero(left):
                joints = self._reached(self.stance, feet + moves[index])
                tried.append((self._load(), index, joints))
            lighter, index, joints = min(tried, key=lambda each: each[0])
            if lighter > load + 0.01:
                break
            load, feet, self.stance = lighter, feet + moves[index], joints
            left[index] -= 1
        return feet

    def _shin(self, leg: int, shoulder: Floats, foot: Floats) -> Shin:
        knee = self._legs.data.oMi[self.robot.legs[leg].joints[-1] + 2].translation
        lean = (knee - foot)[0]
        way = math.copysign(1.0, lean) if abs(lean) > 0.15 * self.size else 0.0
        return Shin(way, math.dist(knee[::2], foot[::2]), math.dist(knee[::2], shoulder[::2]))

    def _rate(self, direction: Floats) -> tuple[float, str]:
        rates = self._legs.joint_rates(np.tile(direction, (len(self.radii), 1)))
        use = np.abs(rates) / self.robot.speed
        return 1.0 / max(float(use.max()), 1e-9), self.robot.joint_names[int(use.argmax())]

    def _travel(self, feet: Floats, way: int) -> float:
        """How far every foot can go straight up, or down, from the stance."""
        joints, step = self.stance, 0.03 * self.size
        for count in range(1, 30):
            target = feet + np.array([0.0, 0.0, way * step * count])
            joints = self._reached(joints, target, 2)
            if np.abs(self._legs.feet - target)[:, 2].max() > step / 2:
                break
        return step * (count - 1)
