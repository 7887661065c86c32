"""Foothold selection and swing clearance on a height map, and the look ahead for walls and drops.

Lengths in the constants are in hip heights. Where the map knows nothing, the robot walks by feel.
"""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robocn_ros.core.arrays import Floats, Places
from robocn_ros.core.geometry import clamp
from robocn_ros.locomotion.reactive.build import Build
from robocn_ros.locomotion.reactive.step import STANCE, Step
from robocn_ros.terrain.terrain import Terrain

_LEVEL = 0.08  # Ground that differs by less is one surface.
# Each foothold is probed at these distances. At the first two any edge counts. At the last only a
# riser does, which the foot would have to rise straight up.
_PROBES = np.array([0.07, 0.16, 0.3])
_PENALTIES = np.array([3.0, 0.5, 0.02])
_RISER = 0.3  # the rise that counts at the last probe
_ALONG_SHIN, _SHIN_THICKNESS, _SHIN_PENALTY = np.array([0.3, 0.45, 0.6, 0.75, 0.9]), 0.07, 1.5
_HALF_STROKE, _HIP_OVER_FOOT = 0.1, 0.7  # A leg folds as its neighbour takes the step below.
_RETREAT = 0.4  # for going back to a step that the foot has left
_UNKNOWN = 0.5  # of an edge's penalty
_ALONG, _ACROSS = np.linspace(-0.42, 0.42, 15), np.array([0.0, -0.09, 0.09])
_CLEARANCE = 0.17
_REPLANS = 8  # in a swing
_PATH = np.linspace(0.0, 1.15, 12)
_HIGHEST_STEP = 0.62
_AHEAD = np.arange(-0.2, 1.6, 0.1)
_STOPPING = 0.45  # the room to leave ahead of the feet


class Outlook(NamedTuple):
    """The ground in the way that the robot is going.

    Attributes:
        rough: It has steps in it.
        barrier: The height of a wall, or if negative of a drop, that the robot must stop at; or 0.
    """

    rough: bool
    barrier: float


class MapReader:
    """Fits steps to a map. Set `terrain` to the newest one."""

    def __init__(self, build: Build, terrain: Terrain) -> None:
        self._build, self.terrain = build, terrain
        size = build.size
        across = _ACROSS if build.sidesteps else _ACROSS[:1]
        # A foot that moves along the line from the body through it leaves the trot's balance alone.
        self._shifts = (_ALONG[:, None] + 1j * across).ravel() * size
        self._costs = (_ALONG[:, None] ** 2 + 6.0 * across**2).ravel()
        self._ways = [
            home / abs(home) if build.sidesteps and abs(home.real) > abs(home.imag) / 2 else 1 + 0j
            for home in build.homes
        ]
        ring = np.array([1.0, -1.0, 1j, -1j])
        self._probes = np.concatenate([[0j], (_PROBES[:, None] * ring).ravel() * size])
        self._penalties = np.repeat(_PENALTIES, 4)
        self._above = np.repeat([_LEVEL, _LEVEL + 0.04, _RISER], 4) * size
        self._below = -np.repeat([_LEVEL, _LEVEL + 0.04, math.inf], 4) * size
        self._replanned = [0.0] * len(build.homes)
        self._free = [True] * len(build.homes)
        self._offset, self._onward = 0.0, 0j

    def _heights(self, places: Places) -> Floats:
        return self.terrain.heights(places.real, places.imag) + self._offset

    def feel(self, steps: Sequence[Step], share: float) -> None:
        """Move the map up or down toward the planted feet, since odom's height drifts."""
        down = [step for step in steps if step.contact is STANCE]
        mapped = self._heights(np.array([step.foothold for step in down], dtype=complex))
        errors = [step.ground - z for step, z in zip(down, mapped.tolist(), strict=True)]
        if known := [error for error in errors if error == error]:
            self._offset += min(known, key=abs) * share

    def plan(self, leg: int, step: Step, heading: float, lift: float) -> None:
        """Choose the foothold near `step.goal`, and a swing that clears what lies between."""
        self._choose(leg, step, step.goal, heading)
        build, level = self._build, _LEVEL * self._build.size
        rise, between = step.goal_height - step.start_height, self._between(leg, step)
        step.apex = self._crest(step, between)
        if abs(rise) < level:
            step.apex = max(step.apex, step.start_height + lift)
        up, down = step.apex - step.start_height, step.apex - step.goal_height
        step.crest = clamp(up / (up + down), 0.35, 0.62)
        if rise < -level:
            step.travel = (0.03, 0.75)
        elif (higher := between > step.start_height + level).any():
            # The foot must be nearly at its apex when its toe comes to the first rise.
            free = _PATH[higher.argmax()] - (build.radii[leg] + level) / (
                abs(step.goal - step.start) + 1e-9
            )
            spent = 0.5 - math.sin(math.asin(1.0 - 2.0 * clamp(free, 0.0, 1.0)) / 3.0)
            step.travel = (clamp(0.75 * step.crest - 0.65 * spent, 0.05, 0.4), 0.93)
        step.duration = max(step.duration, build.swing_time((up + down) / 2))

    def adjust(self, leg: int, step: Step, neutral: complex, heading: float) -> None:
        """Follow a new neutral point in mid-swing, as far as the ground allows."""
        if step.through >= self._replanned[leg] + 1.0 / _REPLANS and step.through < 0.7:
            self._choose(leg, step, neutral, heading)
            if step.through < step.crest:
                step.apex = max(step.apex, self._crest(step, self._between(leg, step)))
        elif self._free[leg]:
            step.goal = neutral

    def _choose(self, leg: int, step: Step, neutral: complex, heading: float) -> None:
        build, facing = self._build, cmath.rect(1.0, heading)
        radius = build.radii[leg]
        self._replanned[leg] = step.through
        places = neutral + self._shifts * (self._ways[leg] * facing)
        heights = self._heights(places[:, None] + self._probes * facing)
        rises = heights[:, 1:] - heights[:, :1]
        edges = (rises > self._above) | (rises < self._below)
        penalties = (edges + _UNKNOWN * np.isnan(rises)).dot(self._penalties)
        self._free[leg] = not penalties.any()
        climbs = np.abs(heights[:, 0] + radius - step.start_height)
        costs = self._costs + penalties + 5.0 * (climbs > _HIGHEST_STEP * build.size)
        backward = ((places - step.start) * self._onward.conjugate()).real < 0.0
        costs += _RETREAT * (backward & (climbs > 2.0 * _LEVEL * build.size))
        if not self._free[leg] and build.shins[leg].way:
            costs += _SHIN_PENALTY * self._shin_depths(leg, places, heights[:, 0], neutral, facing)
        if step.through:
            other_level = np.abs(heights[:, 0] + radius - step.goal_height) > _LEVEL * build.size
            costs += other_level * step.through * (0.3 if step.through < 0.3 else 10.0)
        best = int(costs.argmin())
        if math.isnan(heights[best, 0]):
            step.goal, self._free[leg] = neutral, True
        else:
            step.goal, step.goal_height = complex(places[best]), float(heights[best, 0]) + radius

    def _shin_depths(
        self, leg: int, places: Places, grounds: Floats, neutral: complex, facing: complex
    ) -> Floats:
        """How far into the ground the shin would go, for a foot at each place, in hip heights."""
        size, (way, shin, thigh) = self._build.size, self._build.shins[leg]
        kneeward = way * facing
        # The shin leans most when the hip is furthest to the knee's side of the foot.
        ahead = ((neutral - places) / kneeward).real + _HALF_STROKE * size
        reach = np.minimum(np.hypot(ahead, _HIP_OVER_FOOT * size), shin + thigh)
        bend = np.arccos((shin**2 + reach**2 - thigh**2) / (2.0 * shin * reach) * (1.0 - 1e-9))
        lean = np.arctan2(ahead, _HIP_OVER_FOOT * size) + bend
        along = shin * _ALONG_SHIN
        under = places[:, None] + kneeward * (
            np.outer(np.sin(lean), along) + _SHIN_THICKNESS * size
        )
        above = np.outer(np.cos(lean), along) + grounds[:, None]
        depths: Floats = np.fmax.reduce(self._heights(under) - above, axis=1, initial=0.0) / size
        return depths

    def _between(self, leg: int, step: Step) -> Floats:
        """The heights at which the foot would stand along its path."""
        return self._heights(step.start + (step.goal - step.start) * _PATH) + self._build.radii[leg]

    def _crest(self, step: Step, between: Floats) -> float:
        """How high the foot must go."""
        build = self._build
        ends = max(step.start_height, step.goal_height)
        highest = min(float(np.fmax.reduce(between, initial=ends)), ends + 0.3 * build.size)
        return highest + _CLEARANCE * build.size

    def look(self, place: complex, heading: float, velocity: complex) -> Outlook:
        """Survey the strip that each foot is about to cross."""
        build, size, self._onward = self._build, self._build.size, velocity
        feet = place + np.array(build.homes) * cmath.rect(1.0, heading)
        reach = max(1.0, abs(velocity) / (0.6 * build.speed))
        distances = _AHEAD * size * reach
        strips = self._heights(feet[:, None] + distances * (velocity / abs(velocity)))
        room = _STOPPING * size + abs(velocity) * 1.5 * build.beat
        most = min(_HIGHEST_STEP * size, 1.2 * build.highest_lift)
        rough, barrier = False, 0.0
        for strip in strips.tolist():
            known = [
                each for each in zip(distances.tolist(), strip, strict=True) if each[1] == each[1]
            ]
            for (near, low), (far, high) in zip(known, known[2:], strict=False):
                rough = rough or abs(high - low) > 2.0 * _LEVEL * size * reach
                # A shadow in the map may hide several stairs.
                hidden = max(far - near - 0.25 * size * reach, 0.0)
                if near < room and far > 0.0 and abs(high - low) > most + 0.7 * hidden:
                    barrier = max(barrier, high - low, key=abs)
        return Outlook(rough, barrier)
