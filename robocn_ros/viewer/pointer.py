"""The pointer in the scene: a click on the ground is a goal, and a drag on the robot a shove."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from robocn_ros.core.arrays import GRAVITY, Floats
from robocn_ros.core.rotations import to_matrix
from robocn_ros.core.state import State
from robocn_ros.scene.shapes import Arrow, Colour, Label, Shape
from robocn_ros.terrain.terrain import Terrain
from robocn_ros.viewer.command_queue import EVERY_PAGE, CommandQueue, PageOrder
from robocn_ros.viewer.stage import Stage

if TYPE_CHECKING:
    from viser import FrameHandle, SceneClickEvent, SceneNodeDragEvent

# Lengths are in robot sizes, and speeds in √(g·size).
_FURTHEST_CLICK = 60.0
_SHOVE_PER_LENGTH, _HARDEST_SHOVE = 0.3, 2.0
_SHOWN_FOR = 1.5  # s of the robot's clock
_SHOVE: Colour = (0.9, 0.15, 0.15, 1.0)


class Pointer:
    """Its callbacks are coroutines, so that viser runs them in order on its own loop."""

    def __init__(self, stage: Stage, queue: CommandQueue, size: float) -> None:
        self._stage, self._queue, self._size = stage, queue, size
        self._speed = math.sqrt(GRAVITY * size)
        self._shove, self._now, self._shown_until = np.zeros(3), 0.0, 0.0

    async def clicked(self, event: SceneClickEvent) -> None:
        """Order a walk to the point of the drawn ground, as the robot's own odom has it."""
        stage = self._stage
        start = np.array(event.ray_origin) + stage.middle
        ray = np.array(event.ray_direction) * _FURTHEST_CLICK * self._size
        hit = ground_under(start, start + ray, *stage.ground)
        if hit is not None:
            x, y, _ = stage.odom.actInv(hit)
            self._queue.put(PageOrder(EVERY_PAGE, "walk_to", value=f"{x},{y}"))

    async def dragged(self, event: SceneNodeDragEvent[FrameHandle]) -> None:
        """Shove at the end of a drag. Up the screen is away from the camera."""
        w, x, y, z = event.client.camera.wxyz
        right, down, _ = to_matrix((x, y, z, w)).T
        drag = np.subtract(event.end_position, event.start_position)
        level = drag.dot(right) * right + drag.dot(down) * np.cross(right, (0.0, 0.0, 1.0))
        level *= _SHOVE_PER_LENGTH / self._size
        self._shove = self._speed * level / max(1.0, math.hypot(*level) / _HARDEST_SHOVE)
        self._shown_until = self._now + _SHOWN_FOR
        if event.phase == "end":
            vx, vy, _ = self._shove
            self._queue.put(PageOrder(EVERY_PAGE, "shove", value=f"{vx},{vy}"))

    def shapes(self, state: State) -> Iterator[Shape]:
        """The shove that is being aimed or has just been given, in odom."""
        self._now, com, speed = state.time, np.array(state.com), math.hypot(*self._shove)
        if speed > 0.0 and self._now < self._shown_until:
            way = self._stage.odom.rotation.T @ self._shove / speed
            start = com + np.array([0.0, 0.0, 0.8 * self._size])
            end = start + way * self._size * (0.3 + speed / self._speed / _SHOVE_PER_LENGTH / 2)
            yield Arrow("shove/arrow", tuple(start), tuple(end), 0.06 * self._size, _SHOVE)
            text = f"shove {speed:.2f} m/s"
            yield Label(
                "shove/label", tuple(start + (start - com) / 2), text, 0.15 * self._size, _SHOVE
            )


def ground_under(start: Floats, end: Floats, terrain: Terrain, level: float) -> Floats | None:
    """Ray marching: where a line first meets the ground, which is at `level` where unknown."""
    for _ in range(2):  # Coarsely, then between the two samples at the crossing.
        points = np.linspace(start, end, 500)
        heights = np.nan_to_num(terrain.heights(points[:, 0], points[:, 1]), nan=level)
        above = points[:, 2] > heights
        crossings = np.flatnonzero(above[:-1] & ~above[1:])
        if not len(crossings):
            return None
        start, end = points[crossings[0]], points[crossings[0] + 1]
    return end
