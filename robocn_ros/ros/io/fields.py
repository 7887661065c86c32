"""Filling in the fields that many messages share."""

from __future__ import annotations

from array import array
from collections.abc import Sequence

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Quaternion, Vector3
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, MultiArrayDimension

from robocn_ros.core.arrays import Floats


def fill(target: Point | Vector3 | Quaternion, values: Sequence[float] | Floats) -> None:
    """Set x, y, z and, given four values, w of a point, vector or quaternion message."""
    target.x, target.y, target.z = float(values[0]), float(values[1]), float(values[2])
    if len(values) == 4:
        target.w = float(values[3])


def doubles(values: Floats) -> array[float]:
    """An array as a message's float64[] field takes it without looking at each item."""
    return array("d", np.asarray(values, dtype=np.float64).tobytes())


def joint_state(names: Sequence[str], stamp: Time, numbers: list[float]) -> JointState:
    """From one row of the positions, the velocities and, if there are any, the efforts."""
    count = len(names)
    message = JointState(
        name=list(names),
        position=numbers[:count],
        velocity=numbers[count : 2 * count],
        effort=numbers[2 * count :],
    )
    message.header.stamp = stamp
    return message


def per_foot(feet: Sequence[str], values: Sequence[float] = ()) -> Float64MultiArray:
    """A Float64MultiArray whose label names the feet, in their order."""
    message = Float64MultiArray(data=values)
    count = len(feet)
    message.layout.dim = [MultiArrayDimension(label=" ".join(feet), size=count, stride=count)]
    return message
