"""Plane geometry on (x, y) tuples.

Plain Python, because a tick has only a handful of points: the hull of four takes 4 µs, and SciPy's
50, which also refuses points in a line. And `solvers` and `stability` may load only NumPy.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

Point = tuple[float, float]

# A corner that turns by less than this (the sine of its angle) is rounding noise on a line.
_STRAIGHT = 1e-12


def clamp(value: float, low: float, high: float) -> float:
    """Limit `value` to [low, high]."""
    return low if value < low else high if value > high else value


def ramp(value: float, span: tuple[float, float]) -> float:
    """From 0 to 1, how far `value` is through `span`."""
    low, high = span
    return 0.0 if value <= low else 1.0 if value >= high else (value - low) / (high - low)


def frac(value: float) -> float:
    """Wrap a count of cycles into [0, 1)."""
    wrapped = value % 1.0
    return wrapped if wrapped < 1.0 else 0.0  # A tiny negative value rounds up to 1.


def convex_hull(points: Iterable[Point]) -> list[Point]:
    """Return the strict corners, anticlockwise from the one with the least x.

    Repeated points and points along an edge are left out, so points in a line give its two ends.
    """
    ordered = sorted(set(points))
    if len(ordered) < 3:
        return ordered
    return _left_turns(ordered)[:-1] + _left_turns(ordered[::-1])[:-1]


def _left_turns(points: Sequence[Point]) -> list[Point]:
    """One side of Andrew's monotone chain."""
    chain: list[Point] = []
    for point in points:
        x, y = point
        while len(chain) > 1:
            (ax, ay), (bx, by) = chain[-2], chain[-1]
            ux, uy, vx, vy = bx - ax, by - ay, x - bx, y - by
            if ux * vy - uy * vx > _STRAIGHT * max(ux * vx + uy * vy, 0.0):
                break
            chain.pop()
        chain.append(point)
    return chain


def _nearest(point: Point, hull: Sequence[Point]) -> tuple[float, float, float]:
    """Return x and y of the nearest boundary point, and the signed distance to it."""
    x, y = point
    ax, ay = near_x, near_y = hull[-1]
    least = math.inf
    inside = len(hull) > 2
    for bx, by in hull:
        ex, ey, px, py = bx - ax, by - ay, x - ax, y - ay
        if ex * py < ey * px:
            inside = False
        along, squared = px * ex + py * ey, ex * ex + ey * ey
        t = 0.0 if along <= 0.0 else 1.0 if along >= squared else along / squared
        distance = math.hypot(px - t * ex, py - t * ey)
        if distance < least:
            least, near_x, near_y = distance, ax + t * ex, ay + t * ey
        ax, ay = bx, by
    return near_x, near_y, least if inside else 0.0 - least


def signed_distance(point: Point, hull: Sequence[Point]) -> float:
    """Distance from `point` to the boundary of a non-empty `convex_hull`, positive inside.

    One or two corners have no inside, so the result is zero at best.
    """
    x, y = point
    (ax, ay), least = hull[-1], math.inf
    for bx, by in hull if len(hull) > 2 else ():
        # Inside, the nearest edge's line is as near as the edge, and is quicker to find.
        ex, ey = bx - ax, by - ay
        inward = (ex * (y - ay) - ey * (x - ax)) / (math.hypot(ex, ey) or math.inf)
        least, ax, ay = inward if inward < least else least, bx, by
    return least if 0.0 < least < math.inf else _nearest(point, hull)[2]


def nearest_boundary_point(point: Point, hull: Sequence[Point]) -> Point:
    """The point of a non-empty `convex_hull`'s boundary that is closest to `point`."""
    return _nearest(point, hull)[:2]


def direction(origin: Point, target: Point) -> tuple[float, float, float]:
    """Return the unit vector (x, y) towards `target`, or +y if they coincide, and the distance."""
    dx, dy = target[0] - origin[0], target[1] - origin[1]
    distance = math.hypot(dx, dy)
    if distance < 1e-9:
        return 0.0, 1.0, distance
    return dx / distance, dy / distance, distance


def elbow(root: Point, target: Point, upper: float, lower: float, side: float) -> Point:
    """The joint between two links that reach from `root` towards `target`.

    `side` is +1 for the elbow on the left of the line from root to target, and -1 for the right.
    The upper link always keeps its length; the lower does only if the target is in reach.
    """
    ux, uy, distance = direction(root, target)
    distance = clamp(distance, abs(upper - lower) + 1e-6, upper + lower - 1e-6)
    along = (upper * upper - lower * lower + distance * distance) / (2.0 * distance)
    across = side * math.sqrt(max(0.0, upper * upper - along * along))
    return root[0] + along * ux - across * uy, root[1] + along * uy + across * ux
