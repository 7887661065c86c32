"""Where in a support the weight should go, and how the contacts then share it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from operator import mul

from robocn_ros.core.geometry import (
    Point,
    clamp,
    convex_hull,
    nearest_boundary_point,
    signed_distance,
)
from robocn_ros.solvers.attitude import support_demand

_LINE_END = 0.3  # the fraction at each end of a line of support that is kept clear


def hull_of(points: Sequence[complex]) -> list[Point]:
    """The convex hull of points on the floor."""
    return convex_hull([(point.real, point.imag) for point in points])


def pressure_point(
    points: Sequence[complex], wanted: complex, inset: float, only_along: complex | None = None
) -> complex:
    """The place near `wanted` that is `inset` inside the points, or as far in as they allow.

    `only_along` is a unit direction, for a body that can shift no other way.
    """
    hull = [complex(*corner) - wanted for corner in hull_of(points)]
    middle = sum(hull) / len(hull)
    if len(hull) == 1 or abs(hull[1] - hull[0]) < 1e-9:
        return wanted + middle
    # Each edge as its inward normal, and the distance of `wanted` inside it.
    edges = []
    for start, end in zip(hull, [*hull[1:], hull[0]], strict=True):
        normal = 1j * (end - start) / abs(end - start)
        edges.append((normal, -_dot(normal, start)))
    room = min(inside + _dot(normal, middle) for normal, inside in edges)
    inset = min(inset, 0.95 * room)
    if only_along is not None:
        return wanted + only_along * _slide(edges, inset, only_along)
    if len(hull) == 2:
        span = hull[1] - hull[0]
        return wanted + hull[0] + span * clamp((-hull[0] / span).real, _LINE_END, 1 - _LINE_END)

    shift = 0j
    for _ in range(2 * len(edges)):
        normal, inside = min(edges, key=lambda edge: edge[1] + _dot(edge[0], shift))
        short = inset - inside - _dot(normal, shift)
        if short <= 1e-9:
            return wanted + shift
        shift += normal * short
    # In a sharp corner the steps above only come near.
    corners = [((corner - shift).real, (corner - shift).imag) for corner in hull]
    return wanted + shift + complex(*support_demand(corners, 0.95 * inset))


def _dot(first: complex, second: complex) -> float:
    return first.real * second.real + first.imag * second.imag


def _slide(edges: Sequence[tuple[complex, float]], inset: float, direction: complex) -> float:
    """The shortest move along `direction` that is `inset` inside every edge it can affect."""
    least, most = -math.inf, math.inf
    for normal, inside in edges:
        gain = _dot(normal, direction)
        if gain > 0.2:
            least = max(least, (inset - inside) / gain)
        elif gain < -0.2:
            most = min(most, (inset - inside) / gain)
    return clamp(0.0, least, most) if least <= most else (least + most) / 2


def balanced(shares: Sequence[float], points: Sequence[complex], centre: complex) -> list[float]:
    """Rescale `shares` as little as possible, so that they sum to 1 and balance about `centre`.

    A share of 0 stays 0, and none goes negative: outside the points, the balance is the nearest.
    """
    result = _tilted(shares, points, centre)
    while min(result) < 0.0:
        result = _tilted([max(share, 0.0) for share in result], points, centre)
    return result


def _tilted(shares: Sequence[float], points: Sequence[complex], centre: complex) -> list[float]:
    """Weighted least squares: multiply the shares by a plane over the points."""
    total = sum(shares)
    if total <= 0.0:
        return list(shares)
    mean: complex = sum(map(mul, shares, points)) / total
    arms = [point - mean for point in points]
    # The points' covariance, as its trace and the complex number that holds the rest.
    squares = list(map(mul, shares, map(mul, arms, arms)))
    trace, skew = sum(map(abs, squares)), sum(squares)
    if trace < 1e-14:
        return [share / total for share in shares]
    trace *= 1.0 + 1e-7  # Points in a line have no spread across it.
    miss = centre - mean
    slope = (
        2.0 * (trace * miss - skew * miss.conjugate()) / (trace**2 - abs(skew) ** 2)
    ).conjugate()
    return [
        share and share * (1.0 / total + (slope * arm).real)  # Never -0.0.
        for share, arm in zip(shares, arms, strict=True)
    ]


def nearest_in(hull: Sequence[Point], point: complex) -> complex:
    """`point` if it is inside the hull, and otherwise the nearest point that is."""
    plain = (point.real, point.imag)
    if signed_distance(plain, hull) >= 0.0:
        return point
    return complex(*nearest_boundary_point(plain, hull))
