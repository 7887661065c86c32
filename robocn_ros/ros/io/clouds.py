"""PointCloud2 messages, to and from columns of x, y and z."""

from __future__ import annotations

from array import array

import numpy as np
from sensor_msgs.msg import PointCloud2, PointField

from robocn_ros.core.arrays import Floats
from robocn_ros.core.errors import InputError

_FLOATS = {PointField.FLOAT32: "f4", PointField.FLOAT64: "f8"}


def read_points(message: PointCloud2, most: int, random: np.random.Generator) -> Floats:
    """The points; of more than `most`, a random sample, so that later clouds fill in the rest.

    Raises:
        InputError: if there are no coordinates, or the data is not laid out as the message says.
    """
    fields = {field.name: field for field in message.fields if field.datatype in _FLOATS}
    if not fields.keys() >= set("xyz"):
        raise InputError("dropped a cloud without the floating-point fields x, y and z")
    height, width, step = message.height, message.width, message.point_step
    count, order = height * width, ">" if message.is_bigendian else "<"
    if not count:
        return np.empty((3, 0))
    # Many publishers of a single row leave row_step at 0.
    strides = max(message.row_step, width * step), step
    try:
        if step < 12:
            raise ValueError
        axes = [
            np.ndarray(
                (height, width), order + _FLOATS[f.datatype], message.data, f.offset, strides
            )
            for f in (fields[name] for name in "xyz")
        ]
    except (TypeError, ValueError):
        raise InputError(
            f"dropped a cloud whose {len(message.data)} bytes cannot hold {width} × {height} "
            f"points of {step} bytes"
        ) from None
    chosen = np.divmod(
        random.integers(count, size=most) if count > most else np.arange(count), width
    )
    with np.errstate(invalid="ignore"):  # Some drivers' NaN is the signalling kind.
        return np.array([axis[chosen] for axis in axes], dtype=float)


def points_message(points: Floats) -> PointCloud2:
    """A cloud of one row, with its header left to fill in."""
    fields = [
        PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
        for index, name in enumerate("xyz")
    ]
    count = points.shape[1]
    message = PointCloud2(
        height=1, width=count, fields=fields, point_step=12, row_step=12 * count, is_dense=True
    )
    message.data = array("B", points.T.astype("<f4").tobytes())
    return message
