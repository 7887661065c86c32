"""Obstacles sized by L, the robot's standing height, so that one figure serves every robot."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from robocn_ros.core.errors import SettingsError
from robocn_ros.model.robot import Robot
from robocn_ros.terrain.courses.course import Box, Course, Rgba

STAIRS = 5
"""How many rise, and then fall."""

_KERB, _TILE, _RUBBLE, _TREAD, _RAMP = 3.5, 0.6, 6.0, 0.95, 5.0  # lengths, in L
_MOST_COLUMNS = 40


class Plot(NamedTuple):
    """Where an obstacle goes, in metres.

    Attributes:
        unit: L.
        start: The x of its near edge. That is drawn by chance, to meet the gait at any phase.
        landing: A length that the whole robot can stand on.
        tread: The depth of a stair, if one was asked for.
    """

    unit: float
    start: float
    half_width: float
    landing: float
    chance: np.random.Generator
    tread: float | None = None

    @classmethod
    def ahead_of(cls, robot: Robot, chance: np.random.Generator) -> Plot:
        """One to two L beyond the front feet, and 4 L wider than the feet on each side."""
        unit = robot.unit_length
        reach = robot.description.span()
        homes = [leg.home[:2].tolist() for leg in robot.legs]
        feet = np.array(homes or [[reach, unit], [-reach, -unit]])
        start = feet[:, 0].max() + unit * chance.uniform(1.0, 2.0)
        half_width = abs(feet[:, 1]).max() + 4.0 * unit
        return cls(unit, float(start), float(half_width), float(np.ptp(feet[:, 0]) + unit), chance)

    def height(self, given: float | None, usual: float, most: float) -> float:
        """`given` metres, or else `usual` times L. More than `most` times L is a slip."""
        if given is not None and given > most * self.unit:
            raise SettingsError(
                f"is in metres, and must be at most {most * self.unit:.3g} for a "
                f"robot that stands {self.unit:.3g} m high, not {given:g}",
                setting="terrain_height",
            )
        return usual * self.unit if given is None else given

    def block(self, kind: str, near: float, far: float, top: float, shade: float = 0.5) -> Box:
        """A box across the whole width, between two distances from `start`."""
        across = (-self.half_width, self.half_width)
        return Box.on_floor(kind, (self.start + near, self.start + far), across, top, _stone(shade))

    def course(self, boxes: Iterable[Box], length: float) -> Course:
        """The course of those boxes that have some height."""
        solid = tuple(box for box in boxes if box.size[2] > 1e-3 * self.unit)
        return Course(solid, finish=self.start + length, half_width=self.half_width)


Builder = Callable[[Plot, float | None], Course]


def kerb(plot: Plot, height: float | None) -> Course:
    """A platform, to be climbed and left."""
    length = _KERB * plot.unit
    return plot.course([plot.block("kerb", 0.0, length, plot.height(height, 0.15, 3.0))], length)


def rubble(plot: Plot, height: float | None) -> Course:
    """Square tiles whose heights are uniformly random."""
    most, side = plot.height(height, 0.1, 3.0), _TILE * plot.unit
    rows, columns = (
        round(_RUBBLE / _TILE),
        min(math.ceil(2 * plot.half_width / side), _MOST_COLUMNS),
    )
    xs = (plot.start + side * np.arange(rows + 1)).tolist()
    ys = (side * (np.arange(columns + 1) - columns / 2 + plot.chance.uniform(-0.5, 0.5))).tolist()
    tiles = [
        Box.on_floor("tile", (xs[i], xs[i + 1]), (ys[j], ys[j + 1]), most * share, _stone(share))
        for i, row in enumerate(plot.chance.random((rows, columns)).tolist())
        for j, share in enumerate(row)
    ]
    return plot._replace(half_width=min(ys[-1], -ys[0])).course(tiles, rows * side)


def stairs(plot: Plot, height: float | None) -> Course:
    """A flight up, a landing, and a flight down."""
    rise, tread = plot.height(height, 0.15, 3.0), plot.tread or _TREAD * plot.unit
    flight = (STAIRS - 1) * tread
    length = 2 * flight + plot.landing
    steps = [plot.block("landing", flight, length - flight, STAIRS * rise, 1.0)]
    for index in range(STAIRS - 1):
        for near in (index * tread, length - (index + 1) * tread):
            steps.append(
                plot.block("stair", near, near + tread, (index + 1) * rise, index / STAIRS)
            )
    return plot.course(steps, length)


def ramp(plot: Plot, height: float | None) -> Course:
    """A slope up, a landing, and a slope down. They are of 10° unless a height is given."""
    run = _RAMP * plot.unit
    rise = plot.height(height, _RAMP * math.tan(math.radians(10.0)), _RAMP)
    length, angle = 2 * run + plot.landing, math.atan2(rise, run)
    # Thick enough to fill the wedge under it. The rest lies below the floor or in the landing.
    thickness = min(rise * math.cos(angle), plot.landing)
    size = (math.hypot(run, rise), 2 * plot.half_width, thickness)
    boxes = [plot.block("landing", run, run + plot.landing, rise, 1.0)]
    for middle, up in ((run / 2, 1.0), (length - run / 2, -1.0)):
        x = plot.start + middle + up * thickness / 2 * math.sin(angle)
        centre = (x, 0.0, (rise - thickness * math.cos(angle)) / 2)
        pitch = (0.0, -up * math.sin(angle / 2), 0.0, math.cos(angle / 2))
        boxes.append(Box("slope", centre, size, _stone(0.5), pitch))
    return plot.course(boxes, length)


def _stone(shade: float) -> Rgba:
    """Lighter as `shade` goes from 0 to 1, so that a view without shadows shows the heights."""
    return (0.5 + 0.3 * shade, 0.44 + 0.28 * shade, 0.36 + 0.24 * shade, 1.0)
