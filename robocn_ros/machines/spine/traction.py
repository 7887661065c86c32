"""The no-slip model: where a change of shape takes a body whose contacts grip the floor.

More contacts grip than a rigid motion can satisfy, so the body is taken to move in the way that
makes them slip least. Plane points are complex numbers, forward + i leftward.
"""

from __future__ import annotations

import numpy as np

from robocn_ros.core.arrays import Floats
from robocn_ros.machines.spine.skeleton import SpineSkeleton

_ROLLING = 0.002  # Grip along the body as a share of that across it, on wheels.
_LIFT_OFF = 2e-4  # Of the body's length: the height at which a contact has half its grip.


class Traction:
    """The contacts at `stations` along a skeleton."""

    def __init__(self, skeleton: SpineSkeleton, stations: Floats, has_wheels: bool) -> None:
        ends, length = skeleton.yaw_stations, skeleton.chain.length
        starts, lengths = ends[:-1], np.diff(ends)
        self._piece = np.clip(np.searchsorted(ends, stations) - 1, 0, len(lengths) - 1)
        # Both matrices are linear maps: from the pieces' directions to the contacts' places about
        # the centroid, and from a posture's heights to theirs.
        to_centroid = lengths * (length - starts - lengths / 2) / length
        self._to_places = (to_centroid - np.clip(stations[:, None] - starts, 0.0, lengths)).T
        knots = skeleton.pitch_stations
        self._to_heights = np.array([np.interp(stations, knots, row) for row in np.eye(len(knots))])
        self._lift_off = _LIFT_OFF * length
        self._has_wheels = has_wheels

    def move(self, before: Floats, after: Floats, heights: Floats, sideways: float) -> Floats:
        """Forward, leftward and anticlockwise motion between two sets of headings.

        The arrays may be stacks of postures. Sidewinding needs no wheels, so as `sideways` goes
        to 1 a body without them is taken to grip equally in all directions.
        """
        first, last = np.exp(1j * before), np.exp(1j * after)
        places = (first + last) @ self._to_places / 2
        shifts = (last - first) @ self._to_places
        to_own = np.exp(-0.5j * (before + after))[..., self._piece]
        raised = heights @ self._to_heights
        grip = 1.0 / (1.0 + (raised - raised.min(axis=-1, keepdims=True)) / self._lift_off)
        # Each contact's slip, along and across its link, is `rows` @ (x, y, turn, 1).
        rows = np.stack([to_own, 1j * to_own, 1j * places * to_own, shifts * to_own], axis=-2)
        rows *= grip[..., None, :]
        along = _ROLLING if self._has_wheels else _ROLLING + (1.0 - _ROLLING) * sideways
        normal = rows.imag @ rows.imag.swapaxes(-1, -2)
        normal += along * rows.real @ rows.real.swapaxes(-1, -2)
        motion: Floats = -np.linalg.solve(normal[..., :3, :3], normal[..., :3, 3:])[..., 0]
        return motion
