"""A course: boxes on a floor, with its true heights and ray casting. Metres, z up."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robocn_ros.core.arrays import Floats, Quaternion, Vector3
from robocn_ros.core.rotations import to_matrix, to_quaternion
from robocn_ros.terrain.height_map import HeightMap
from robocn_ros.terrain.terrain import Terrain

Span = tuple[float, float]
Rgba = tuple[float, float, float, float]

_SEAM = np.array([[1e-9], [1e-9], [0.0]])
"""Metres that each box is widened by, so that no ray slips between two that touch."""


class Box(NamedTuple):
    """A fixed solid. `size` holds its whole sides, and `kind` is a word such as "wall"."""

    kind: str
    centre: Vector3
    size: Vector3
    colour: Rgba
    orientation: Quaternion = (0.0, 0.0, 0.0, 1.0)

    @classmethod
    def on_floor(cls, kind: str, x: Span, y: Span, top: float, colour: Rgba) -> Box:
        """An upright box from z = 0 to `top`."""
        centre = (sum(x) / 2, sum(y) / 2, top / 2)
        return cls(kind, centre, (x[1] - x[0], y[1] - y[0], top), colour)


@dataclass(frozen=True, eq=False)
class Course(Terrain):
    """The ground as it really is. Only a simulator or a simulated sensor may read it.

    Attributes:
        floor: The z of the endless floor.
        finish: The x at which the obstacle ends.
        half_width: How far it reaches to each side of the x axis.
    """

    boxes: tuple[Box, ...] = ()
    floor: float = 0.0
    finish: float = 0.0
    half_width: float = math.inf

    def heights(self, x: Floats, y: Floats) -> Floats:
        above = self.bounds[1, 2] + 1.0
        x, y = np.broadcast_arrays(x, y)
        origins = np.column_stack([x.ravel(), y.ravel(), np.full(x.size, above)])
        heights: Floats = above - self.cast(origins, np.array([[0.0, 0.0, -1.0]]))
        return heights.reshape(x.shape)

    def normal(self, x: float, y: float) -> Vector3:
        step = 1e-6
        here, east, north = self.heights(x + np.array([0, step, 0]), y + np.array([0, 0, step]))
        length = math.hypot(here - east, here - north, step)
        return (float(here - east) / length, float(here - north) / length, step / length)

    def height_map(self, resolution: float, border: float = 1.0) -> HeightMap:
        """The true heights of the boxes, of the origin, and of `border` metres round them."""
        low, high = self.bounds[0, :2] - border, self.bounds[1, :2] + border
        xs, ys = (np.arange(a, b + resolution, resolution) for a, b in zip(low, high, strict=True))
        return HeightMap(self.heights(xs[:, None], ys[None, :]), resolution, low)

    def cast(self, origins: Floats, directions: Floats) -> Floats:
        """Ray casting: how many of its `directions` each ray goes before it hits, or infinity.

        Both have a row for each ray, or one row for all. The boxes are met by the slab method
        (Kay and Kajiya, 1986).
        """
        with np.errstate(divide="ignore", invalid="ignore"):
            down = (self.floor - origins[:, 2]) / directions[:, 2]
            nearest: Floats = np.where(down >= 0.0, down, np.inf)
            for centre, rotation, half in self._solids:
                start, pace = rotation.T @ (origins - centre).T, 1.0 / (rotation.T @ directions.T)
                one, other = (-half - start) * pace, (half - start) * pace
                enters, leaves = np.fmin(one, other).max(axis=0), np.fmax(one, other).min(axis=0)
                hits = (enters <= leaves) & (enters >= 0.0) & (enters < nearest)
                nearest[hits] = enters[hits]
        return nearest

    def seen_from(self, x: float, y: float, z: float, yaw: float) -> Course:
        """The same boxes in the frame of a robot that starts at that place and heading."""
        turn = to_matrix((0.0, 0.0, -math.sin(yaw / 2), math.cos(yaw / 2)))

        def moved() -> Iterator[Box]:
            for box in self.boxes:
                a, b, c = (turn @ np.subtract(box.centre, (x, y, z))).tolist()
                orientation = to_quaternion(turn @ to_matrix(box.orientation))
                yield box._replace(centre=(a, b, c), orientation=orientation)

        return dataclasses.replace(self, boxes=tuple(moved()), floor=self.floor - z)

    @functools.cached_property
    def bounds(self) -> Floats:
        """The least and the greatest x, y and z of the boxes and the origin, in two rows."""
        corners = [np.array([0.0, 0.0, self.floor])]
        for centre, rotation, half in self._solids:
            reach = (abs(rotation) @ half).ravel()
            corners += [centre - reach, centre + reach]
        return np.array([np.min(corners, axis=0), np.max(corners, axis=0)])

    @functools.cached_property
    def _solids(self) -> list[tuple[Floats, Floats, Floats]]:
        return [
            (
                np.array(box.centre),
                to_matrix(box.orientation),
                np.array(box.size)[:, None] / 2 + _SEAM,
            )
            for box in self.boxes
        ]
