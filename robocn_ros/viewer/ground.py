"""The ground in the scene: the floor, a simulator's course, and the robot's own height map."""

from __future__ import annotations

import math
from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np

from robocn_ros.core.arrays import Floats
from robocn_ros.terrain.courses.course import Course
from robocn_ros.terrain.height_map import HeightMap
from robocn_ros.terrain.terrain import Terrain
from robocn_ros.viewer.meshes import primitive

if TYPE_CHECKING:
    from viser import BatchedMeshHandle, SceneApi

_MOST_DOTS = 20_000
_TALL, _SEE_THROUGH = 2.0, 0.25  # A wall of that many robot sizes would hide the robot.
_BELOW, _LEVEL, _ABOVE = (40, 70, 220), (0, 170, 160), (250, 120, 0)


class Ground:
    """Draws the floor and the course under the node `world`, and the map under `odom`."""

    def __init__(self, scene: SceneApi, size: float, world: str, odom: str) -> None:
        self._scene, self._size, self._world = scene, size, world
        cell = 0.1 if size < 0.4 else 0.25
        self._tile = 5 * cell
        self._floor = scene.add_grid(
            f"{world}/floor",
            width=120 * cell,
            height=120 * cell,
            cell_size=cell,
            section_size=self._tile,
            cell_color=(196, 203, 213),
            section_color=(155, 164, 178),
            fade_distance=45 * cell,
            fade_from="origin",
            plane_color=(200, 210, 224),
            plane_opacity=0.45,
            shadow_opacity=0.16,
        )
        self._dots = scene.add_point_cloud(
            f"{odom}/map", np.zeros((1, 3)), _LEVEL, precision="float32", visible=False
        )
        self._boxes: list[BatchedMeshHandle] = []
        self._course: Course | None = None
        self._map: Terrain | None = None

    def draw_course(self, course: Course | None, middle: Floats) -> None:
        """Lay the floor round the `middle` of the picture, and the course's boxes on it."""
        x, y, _ = self._tile * np.round(middle / self._tile)
        self._floor.position = (x, y, course.floor if course else 0.0)
        if course is self._course:
            return
        self._course = course
        while self._boxes:
            self._boxes.pop().remove()
        alike = defaultdict(list)
        for box in course.boxes if course else ():
            hides = box.kind == "wall" and box.size[2] > _TALL * self._size
            alike[_SEE_THROUGH if hides else box.colour[3]].append(box)
        cube = primitive("box", 1.0, 1.0, 1.0)
        for index, (opacity, boxes) in enumerate(alike.items()):
            _, centres, sizes, colours, turns = map(np.array, zip(*boxes, strict=True))
            node = self._scene.add_batched_meshes_simple(
                f"{self._world}/course{index}",
                cube.vertices,
                cube.faces,
                np.roll(turns, 1, axis=1),
                centres,
                batched_scales=sizes,
                batched_colors=(255 * colours[:, :3] ** 2.2).astype(np.uint8),
                opacity=opacity,
                lod="off",
                cast_shadow=False,  # On one another, the boxes' shadows come out in stripes.
            )
            self._boxes.append(node)

    def draw_map(self, terrain: Terrain, level: float) -> None:
        """A dot for each known cell of a height map, coloured by its height above `level`."""
        if terrain is self._map:
            return
        self._map, dots = terrain, self._dots
        if not isinstance(terrain, HeightMap):
            dots.visible = False
            return
        stride = math.ceil(math.sqrt(np.isfinite(terrain.grid).sum() / _MOST_DOTS)) or 1
        grid, spacing = terrain.grid[::stride, ::stride], stride * terrain.resolution
        cells = np.argwhere(np.isfinite(grid))
        heights, width = grid[tuple(cells.T)], min(0.4 * spacing, 0.05 * self._size)
        dots.visible = bool(len(cells))
        if len(cells):
            share, channels = (
                (heights - level) / self._size,
                zip(_BELOW, _LEVEL, _ABOVE, strict=True),
            )
            colours = [np.interp(share, (-0.5, 0.0, 0.5), channel) for channel in channels]
            dots.points = np.column_stack([terrain.origin + spacing * cells, heights + width])
            dots.colors, dots.point_size = np.column_stack(colours).astype(np.uint8), width
