"""Draws a scene's shapes. Balls, rods and arrow heads are each one batch, to keep messages few."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from robocn_ros.core.arrays import Floats, Vector3
from robocn_ros.scene.shapes import Arrow, Colour, Ellipsoid, Label, Line, Shape, Surface
from robocn_ros.viewer.meshes import Mesh, primitive

if TYPE_CHECKING:
    from viser import LabelHandle, MeshHandle, SceneApi

_UPRIGHT = (1.0, 0.0, 0.0, 0.0)
_UNUSED = (0.0, 0.0, 0.0, *_UPRIGHT, 1e-9, 1e-9, 1e-9, 0.0, 0.0, 0.0)


def rgb(colour: Colour) -> tuple[int, int, int]:
    """A colour as viser takes it."""
    red, green, blue = (round(255 * channel) for channel in colour[:3])
    return red, green, blue


class Overlay:
    """Keeps the nodes under `parent` equal to the last shapes that it was given."""

    def __init__(self, scene: SceneApi, parent: str) -> None:
        self._scene, self._parent = scene, parent
        rod = primitive("cylinder", 0.5, 1.0)
        self._meshes = {
            "ball": primitive("sphere", 1.0),
            "rod": rod._replace(vertices=np.add(rod.vertices, (0, 0, 0.5))),
            "head": primitive("cone", 0.5, 1.0),
        }
        self._batches: dict[tuple[str, float], _Batch] = {}
        self._nodes: dict[str, LabelHandle | MeshHandle] = {}

    def draw(self, shapes: Sequence[Shape]) -> None:
        """Show these shapes and no others."""
        rows: dict[tuple[str, float], list[Floats]] = defaultdict(list)
        shown = set()
        for shape in shapes:
            colour, opacity = shape.colour[:3], round(shape.colour[3], 1)
            if isinstance(shape, Ellipsoid):
                row = [*shape.centre, *_UPRIGHT, *shape.radii, *colour]
                rows["ball", opacity].append(np.array([row]))
            elif isinstance(shape, Line):
                rows["rod", opacity].append(_segments(shape.points, shape.width, colour))
            elif isinstance(shape, Arrow):
                start, end = np.array(shape.start), np.array(shape.end)
                head = min(0.5, 2.5 * shape.width / float(np.linalg.norm(end - start)))
                neck = end + head * (start - end)
                rows["rod", opacity].append(_segments([start, neck], shape.width, colour))
                rows["head", opacity].append(_segments([neck, end], 2.2 * shape.width, colour))
            else:
                self._draw_node(shape)
                shown.add(shape.name)
        for kind, opacity in rows.keys() - self._batches.keys():
            name = f"{self._parent}/{kind}s{opacity}"
            self._batches[kind, opacity] = _Batch(self._scene, name, self._meshes[kind], opacity)
        for key, batch in self._batches.items():
            batch.draw(rows[key])
        for name, node in self._nodes.items():
            node.visible = name in shown

    def _draw_node(self, shape: Label | Surface) -> None:
        node, name = self._nodes.get(shape.name), f"{self._parent}/node{len(self._nodes)}"
        if isinstance(shape, Label):
            node = node or self._scene.add_label(
                name,
                shape.text,
                anchor="center-center",
                font_size_mode="scene",
                font_scene_height=shape.height,
            )
            node.text, node.position = shape.text, shape.position
        else:
            vertices = np.array(shape.corners, dtype=np.float32)
            fan = np.array([(0, i, i + 1) for i in range(1, len(vertices) - 1)], dtype=np.uint32)
            node = node or self._scene.add_mesh_simple(
                name, vertices, fan, side="double", cast_shadow=False, receive_shadow=False
            )
            node.vertices, node.faces = vertices, fan
            node.color, node.opacity = rgb(shape.colour), shape.colour[3]
        self._nodes[shape.name] = node


class _Batch:
    """Copies of one mesh. A row is a position, a w-first quaternion, a scale and a colour.

    viser builds the whole mesh anew when its opacities change, and until then draws none of it.
    So a batch has one opacity. Its spare rows keep the arrays' lengths equal between messages.
    """

    def __init__(self, scene: SceneApi, name: str, mesh: Mesh, opacity: float) -> None:
        self._length = 32
        spare = np.tile(_UNUSED, (self._length, 1))
        self._node = scene.add_batched_meshes_simple(
            name,
            mesh.vertices,
            mesh.faces,
            spare[:, 3:7],
            spare[:, :3],
            batched_scales=spare[:, 7:10],
            opacity=opacity,
            lod="off",
            cast_shadow=False,
            receive_shadow=False,
        )

    def draw(self, blocks: list[Floats]) -> None:
        node, count = self._node, sum(map(len, blocks))
        while self._length < count:
            self._length *= 2
        rows = np.vstack([*blocks, np.tile(_UNUSED, (self._length - count, 1))]).astype(np.float32)
        node.batched_positions, node.batched_wxyzs = rows[:, :3], rows[:, 3:7]
        node.batched_scales = rows[:, 7:10]
        # Unlike viser's other colours, these are taken as linear.
        node.batched_colors = (255 * rows[:, 10:] ** 2.2).astype(np.uint8)


def _segments(corners: Sequence[Vector3 | Floats], width: float, colour: Vector3) -> Floats:
    """Rows that stretch a unit mesh along z from each corner to the next."""
    points = np.array(corners)
    spans = np.diff(points, axis=0)
    lengths = np.linalg.norm(spans, axis=1)
    # The half-way quaternion from z to each span. It vanishes for one that points straight down.
    turns = np.column_stack([lengths + spans[:, 2], -spans[:, 1], spans[:, 0], 0 * lengths])
    turns[np.linalg.norm(turns, axis=1) < 1e-12] = (0.0, 1.0, 0.0, 0.0)
    rows = np.empty((len(spans), 13))
    rows[:, :3], rows[:, 3:7] = points[:-1], turns / np.linalg.norm(turns, axis=1)[:, None]
    rows[:, 7:9], rows[:, 9], rows[:, 10:] = width, lengths, colour
    return np.compress(lengths > 0, rows, axis=0)
