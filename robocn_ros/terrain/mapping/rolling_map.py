"""A robot-centred elevation map: a square of cells in odom that rolls along with the robot."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from robocn_ros.core.arrays import Flags, Floats, Indices
from robocn_ros.terrain.height_map import HeightMap

CELLS = 112
"""Along each side."""
CELL = 1 / 12
"""A cell's side, in standing heights L."""
_LEVEL = 0.1  # of L: heights that differ by less are one surface
_MOST_VOTES = 4  # So this many clouds outvote whatever was there before.
_FEWEST_SHARED = 20  # cells, to measure drift by
_SLACK = 4  # cells that the robot may be off the centre
_SIDES = np.array([[1], [-1], [CELLS], [-CELLS]])


class Survey(NamedTuple):
    """One cloud's height for each cell that it touched, by the cell's flat index.

    Attributes:
        surrounded: The cells on all four sides were seen too. Otherwise it may be the foot of a
            wall, whose top is out of view.
    """

    cells: Indices
    heights: Floats
    surrounded: Flags


class RollingMap:
    """Fuses clouds cell by cell. A height that agrees is averaged in; one that differs is a vote
    against the old, so that a stray point changes nothing and a thing that has moved is forgotten.

    Args:
        size: L, the robot's standing height.
    """

    def __init__(self, size: float) -> None:
        self._resolution, self._level = CELL * size, _LEVEL * size
        self._corner = np.zeros(2, np.intp)
        self._heights = np.full((CELLS, CELLS), np.nan)
        self._votes = np.zeros((CELLS, CELLS), np.int8)

    def centre_on(self, x: float, y: float) -> None:
        """Roll, and forget what falls off the edge."""
        corner = np.rint(np.array([x, y]) / self._resolution).astype(np.intp) - CELLS // 2
        shift = (corner - self._corner).clip(-CELLS, CELLS)
        if np.abs(shift).max() <= _SLACK:
            return
        old = tuple(slice(max(n, 0), CELLS + min(n, 0)) for n in shift.tolist())
        new = tuple(slice(max(-n, 0), CELLS - max(n, 0)) for n in shift.tolist())
        for grid, unknown in ((self._heights, np.nan), (self._votes, 0)):
            kept = grid[old].copy()
            grid.fill(unknown)
            grid[new] = kept
        self._corner = corner

    def survey(self, points: Floats) -> Survey:
        """The top surface in each cell, from points in columns: the mean of those near the top.

        A gap of one cell in a surface is filled.
        """
        i, j = np.rint(points[:2] / self._resolution) - self._corner[:, None]
        inside = (i >= 0) & (i < CELLS) & (j >= 0) & (j < CELLS)
        cell, z = (i * CELLS + j)[inside].astype(np.intp), points[2, inside]
        top = np.full(CELLS * CELLS, -np.inf)
        np.maximum.at(top, cell, z)
        on_top = z > top[cell] - self._level
        cell, z = cell[on_top], z[on_top]
        counts = np.bincount(cell, minlength=len(top))
        with np.errstate(invalid="ignore"):
            means = np.bincount(cell, z, len(top)) / counts
        grid = means.reshape(CELLS, CELLS)
        for along in (grid, grid.T):
            before, gap, after = along[:-2], along[1:-1], along[2:]
            bridged = np.isnan(gap) & (np.abs(after - before) < self._level)
            gap[bridged] = 0.5 * (before[bridged] + after[bridged])
        seen = np.isfinite(means)
        cells = np.flatnonzero(seen)
        surrounded = seen.take(cells + _SIDES, mode="clip").all(axis=0)
        return Survey(cells, means[cells], surrounded)

    def fuse(self, survey: Survey) -> None:
        """Take a survey in. Where it finds known ground all higher or lower, odom has drifted, and
        the whole map moves to match, what is now out of sight included."""
        cells, seen, surrounded = survey
        heights, votes = self._heights.ravel(), self._votes.ravel()
        rise = seen - heights[cells]
        shared = rise[np.abs(rise) < 3.0 * self._level]
        if len(shared) >= max(_FEWEST_SHARED, 0.5 * np.isfinite(rise).sum()):
            drift = np.partition(shared, len(shared) // 2)[len(shared) // 2]
            heights += drift
            rise -= drift
        agrees = np.abs(rise) < self._level
        heeded = surrounded | ~(rise < 0.0)
        count = np.minimum(votes[cells] + np.where(agrees, 1, -1 * heeded), _MOST_VOTES)
        kept = heights[cells] + np.where(agrees & heeded, rise / np.maximum(count, 1), 0.0)
        heights[cells], votes[cells] = np.where(count > 0, kept, seen), np.maximum(count, 1)

    def height_map(self, offset: float = 0.0) -> HeightMap:
        """The map, raised by `offset`. A cell that was seen once needs a neighbour that agrees."""
        heights, trusted = self._heights, self._votes > 1
        for along, flags in ((heights, trusted), (heights.T, trusted.T)):
            level = np.abs(along[1:] - along[:-1]) < self._level
            flags[1:] |= level
            flags[:-1] |= level
        grid = np.where(trusted, heights + offset, np.nan)
        return HeightMap(grid, self._resolution, self._corner * self._resolution)
