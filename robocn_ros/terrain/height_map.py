"""A height map: the ground's z in odom on a square grid, in metres."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from robocn_ros.core.arrays import Floats, Vector3
from robocn_ros.core.errors import InputError
from robocn_ros.terrain.terrain import Terrain

MOST_CELLS = 4_000_000


class HeightMap(Terrain):
    """`grid[i, j]` is the height at `origin` + (i, j) × `resolution`, NaN where it is unknown.

    A point takes the height of its nearest cell, so that a stair keeps its edge.
    """

    def __init__(self, heights: ArrayLike, resolution: float, origin: ArrayLike) -> None:
        try:
            grid, corner = np.asarray(heights), np.asarray(origin, dtype=float)
            if grid.size > MOST_CELLS:
                raise ValueError(f"{grid.size} cells are more than {MOST_CELLS}")
            grid, resolution = grid.astype(float), float(resolution)
        except (TypeError, ValueError) as error:
            raise InputError(f"terrain: {error}") from None
        if grid.ndim != 2:
            raise InputError(f"heights: must have two dimensions, not the shape {grid.shape}")
        if not 0.0 < resolution < math.inf:
            raise InputError(f"resolution: must be a positive number of metres, not {resolution}")
        if corner.shape != (2,) or not np.isfinite(corner).all():
            raise InputError(f"origin: must be a finite x and y, not {corner.tolist()}")
        grid[~np.isfinite(grid)] = np.nan
        # A border of unknown cells answers for everything outside.
        self._bordered = np.pad(grid, 1, constant_values=np.nan)
        self.grid = self._bordered[1:-1, 1:-1]
        self.resolution = resolution
        self.origin = (float(corner[0]), float(corner[1]))

    def heights(self, x: Floats, y: Floats) -> Floats:
        rows, columns = self._bordered.shape
        i = ((x - self.origin[0]) / self.resolution + 1.5).clip(0, rows - 1).astype(np.intp)
        j = ((y - self.origin[1]) / self.resolution + 1.5).clip(0, columns - 1).astype(np.intp)
        found: Floats = self._bordered[i, j]
        return found

    def normal(self, x: float, y: float) -> Vector3:
        step = self.resolution * np.array([[1.0, -1.0, 0.0, 0.0], [0.0, 0.0, 1.0, -1.0]])
        east, west, north, south = self.heights(x + step[0], y + step[1]).tolist()
        nx, ny, nz = west - east, south - north, 2.0 * self.resolution
        length = math.hypot(nx, ny, nz)
        return (nx / length, ny / length, nz / length) if length > 0.0 else (0.0, 0.0, 1.0)
