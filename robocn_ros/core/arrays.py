"""Names for the array types used throughout."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Places = NDArray[np.complex128]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]
Vector3 = tuple[float, float, float]
Split = tuple[complex, float]
"""A vector's level part as x + iy, and its upward part."""
Quaternion = tuple[float, float, float, float]
"""x, y, z, w, as ROS orders them."""

GRAVITY = 9.81
"""m/s², the value that Pinocchio and MuJoCo use."""


def within(values: Floats, low: Floats, high: Floats) -> Floats:
    """As `clip`, whose Python wrapper costs more than the work on a tick's small arrays."""
    inside: Floats = np.minimum(np.maximum(values, low), high)
    return inside
