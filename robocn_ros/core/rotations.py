"""Between quaternions, ordered as ROS does, and rotation matrices.

Ours, because every tick needs several: to a matrix and back takes 3 µs, Pinocchio's Quaternion 5
and SciPy's Rotation 100. Pinocchio's also leaks its copy of a row-major matrix.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from robocn_ros.core.arrays import Floats, Quaternion, Vector3


def to_matrix(orientation: Quaternion) -> Floats:
    """The rotation of a quaternion, which need not be quite of unit length."""
    x, y, z, w = orientation
    k = 2.0 / (x * x + y * y + z * z + w * w or 1.0)
    return np.array(
        [
            [1.0 - k * (y * y + z * z), k * (x * y - z * w), k * (x * z + y * w)],
            [k * (x * y + z * w), 1.0 - k * (x * x + z * z), k * (y * z - x * w)],
            [k * (x * z - y * w), k * (y * z + x * w), 1.0 - k * (x * x + y * y)],
        ]
    )


def rotated(orientation: Quaternion, vector: Sequence[float]) -> Vector3:
    """A vector, turned by a unit quaternion."""
    (x, y, z, w), (a, b, c) = orientation, vector
    p, q, r = 2.0 * (y * c - z * b), 2.0 * (z * a - x * c), 2.0 * (x * b - y * a)
    return a + w * p + y * r - z * q, b + w * q + z * p - x * r, c + w * r + x * q - y * p


def times(first: Quaternion, second: Quaternion) -> Quaternion:
    """The Hamilton product: turn by `second`, and then by `first`."""
    (ax, ay, az, aw), (bx, by, bz, bw) = first, second
    return (
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )


def inverse(orientation: Quaternion) -> Quaternion:
    """Of a unit quaternion."""
    x, y, z, w = orientation
    return -x, -y, -z, w


def to_quaternion(rotation: Floats) -> Quaternion:
    """The inverse of `to_matrix`, up to the quaternion's sign."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rotation.tolist()
    # Each form is the quaternion times one of its own parts. Choose a part that is far from zero.
    if xx + yy + zz > 0.0:
        x, y, z, w = zy - yz, xz - zx, yx - xy, 1.0 + xx + yy + zz
    elif xx >= max(yy, zz):
        x, y, z, w = 1.0 + xx - yy - zz, xy + yx, xz + zx, zy - yz
    elif yy >= zz:
        x, y, z, w = xy + yx, 1.0 - xx + yy - zz, yz + zy, xz - zx
    else:
        x, y, z, w = xz + zx, yz + zy, 1.0 - xx - yy + zz, yx - xy
    length = math.hypot(x, y, z, w)
    return x / length, y / length, z / length, w / length


def turn_between(start: Floats, end: Floats) -> float:
    """The angle about the world's z that brings one rotation nearest to another.

    Unlike a difference of yaws, it holds however the body's own axes point.
    """
    (xx, xy, _), (yx, yy, _), _ = end.dot(start.T).tolist()
    return math.atan2(yx - xy, xx + yy)
