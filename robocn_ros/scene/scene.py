"""What every machine shows: its support, its centre of mass, its margin and its loads."""

from __future__ import annotations

import math
from collections.abc import Sequence

from robocn_ros.core.arrays import Vector3
from robocn_ros.core.geometry import Point, convex_hull, nearest_boundary_point
from robocn_ros.core.state import RobotState
from robocn_ros.model.robot import Robot
from robocn_ros.scene.shapes import Arrow, Colour, Ellipsoid, Label, Line, Shape, Surface

_SAFE, _CLOSE, _TIPPING = (0.13, 0.72, 0.36), (0.98, 0.72, 0.1), (0.92, 0.2, 0.18)
_MASS: Colour = (0.7, 0.3, 0.9, 1.0)
_ZMP: Colour = (0.95, 0.35, 0.65, 1.0)
_LOAD: Colour = (0.15, 0.55, 0.98, 1.0)
_LOAD_TEXT: Colour = (0.6, 0.8, 1.0, 1.0)
_COMFORTABLE = 0.06  # The margin, in robot sizes, that is drawn fully green.
_MOST_LABELS = 6


def margin_colour(margin: float, size: float) -> Colour:
    """Red outside the support, amber on its edge, and green well inside."""
    if margin < -1e-6:
        return (*_TIPPING, 1.0)
    safe = min(1.0, max(0.0, margin / (_COMFORTABLE * size)))
    red, green, blue = (a + safe * (b - a) for a, b in zip(_CLOSE, _SAFE, strict=True))
    return red, green, blue, 1.0


def scene_shapes(robot: Robot, state: RobotState) -> list[Shape]:
    """The shapes for one state. Whatever is empty or not finite in it is left out."""
    size = robot.size
    support = [corner for corner in state.support if _finite(*corner)]
    colour = margin_colour(state.margin if _finite(state.margin) else -1.0, size)
    floor = state.ground_height if _finite(state.ground_height) else 0.0
    shapes = (
        _support(support, floor, colour, size)
        + _soles(state, floor, size)
        + _loads(state, floor, size)
    )
    if not _finite(*state.com):
        return shapes
    x, y, z = state.com
    shapes.append(Ellipsoid("mass/centre", state.com, (0.05 * size,) * 3, _MASS))
    shapes.append(_disc("mass/ground", (x, y, floor), 0.036 * size, 0.016 * size, _MASS))
    if z - floor > 0.01 * size:
        shapes.append(Line("mass/plumb", ((x, y, floor), state.com), 0.008 * size, _MASS))
    if state.zmp and _finite(*state.zmp) and 0.002 * size < math.dist(state.zmp, (x, y)) < 5 * size:
        shapes.append(_disc("zmp/point", (*state.zmp, floor), 0.024 * size, 0.022 * size, _ZMP))
    if support and _finite(state.margin):
        shapes += _margin((x, y, floor), support, state.margin, colour, size)
    return shapes


def _soles(state: RobotState, floor: float, size: float) -> list[Shape]:
    """The part of each flat foot that is down: a face, or the edge that it rolls on."""
    shapes: list[Shape] = []
    for index, foot in enumerate(state.feet):
        if len(foot.patch) < 2:
            continue
        patch = convex_hull(corner for corner in foot.patch if _finite(*corner))
        if len(patch) > 1:
            shapes.append(
                Line(f"soles/{index}", _ring(patch, floor + 0.004 * size), 0.014 * size, _LOAD)
            )
    return shapes


def _finite(*values: float) -> bool:
    return math.isfinite(sum(values))


def _disc(name: str, at: Vector3, radius: float, thickness: float, colour: Colour) -> Shape:
    return Ellipsoid(name, at, (radius, radius, thickness), colour)


def _ring(corners: Sequence[Point], z: float) -> list[Vector3]:
    points = [(x, y, z) for x, y in corners]
    return points + points[:1] if len(points) > 2 else points


def _support(support: Sequence[Point], floor: float, colour: Colour, size: float) -> list[Shape]:
    if not support:
        return []
    if len(support) == 1:
        return [_disc("support/point", (*support[0], floor), 0.09 * size, 0.008 * size, colour)]
    # Just above the floor, so as not to flicker against a grid.
    ring = _ring(support, floor + 0.005 * size)
    shapes: list[Shape] = [Line("support/edge", ring, 0.02 * size, colour)]
    if len(support) > 2:
        shapes.append(Surface("support/area", ring[:-1], (*colour[:3], 0.35)))
    return shapes


def _margin(
    ground: Vector3, support: Sequence[Point], margin: float, colour: Colour, size: float
) -> list[Shape]:
    x, y, floor = ground
    edge_x, edge_y = nearest_boundary_point((x, y), support)
    gap, z = math.hypot(edge_x - x, edge_y - y), floor + 0.012 * size
    shapes: list[Shape] = []
    out_x, out_y = 0.0, -1.0
    if gap > 1e-4 * size:
        shapes.append(Line("margin/line", ((x, y, z), (edge_x, edge_y, z)), 0.016 * size, _MASS))
        out_x, out_y = (edge_x - x) / gap, (edge_y - y) / gap
    place = (edge_x + 0.22 * size * out_x, edge_y + 0.22 * size * out_y, floor + 0.08 * size)
    shapes.append(Label("margin/label", place, f"{round(1000 * margin)} mm", 0.17 * size, colour))
    return shapes


def _loads(state: RobotState, floor: float, size: float) -> list[Shape]:
    shapes: list[Shape] = []
    few = len(state.feet) <= _MOST_LABELS
    # A sole's arrow stands beside it, where the leg does not hide it.
    heading = state.footprint[2] if _finite(*state.footprint) else 0.0
    left_x, left_y = -math.sin(heading), math.cos(heading)
    down = [foot.position[2] for foot in state.feet if foot.contact and _finite(*foot.position)]
    for index, foot in enumerate(state.feet):
        x, y, z = foot.position
        if not (foot.contact and foot.load > 0.005 and _finite(x, y, z, foot.load)):
            continue
        if len(foot.patch) > 1:
            across = (x - state.footprint[0]) * left_x + (y - state.footprint[1]) * left_y
            aside = 0.22 * size * (-1 if across < 0 else 1)
            x, y = x + aside * left_x, y + aside * left_y
        z += floor - sum(down) / len(down)  # On stairs, each foot has a floor of its own.
        # A landing can be many times the weight.
        top = size * min(1.2, foot.load * (0.9 if few else 3.0))
        width = min(0.028 * size, 0.25 * top)
        shapes.append(Arrow(f"loads/{index}", (x, y, z), (x, y, z + top), width, _LOAD))
        if few:
            place = (x, y, z + top + 0.07 * size)
            shapes.append(
                Label(f"load_labels/{index}", place, f"{foot.load:.0%}", 0.12 * size, _LOAD_TEXT)
            )
    return shapes
