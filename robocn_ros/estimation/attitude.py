"""A complementary attitude filter, for an IMU that gives no orientation or no angular velocity.

See Mahony, Hamel and Pflimlin, "Nonlinear complementary filters on the special orthogonal group",
2008.
"""

from __future__ import annotations

import dataclasses
import math

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import GRAVITY, Floats
from robocn_ros.core.measurement import STALE_AFTER, ImuReading
from robocn_ros.core.rotations import to_matrix, to_quaternion

# Seconds in which gravity corrects the tilt. A walking robot's own accelerations must average out.
_WALKING, _STILL = 4.0, 0.3
_BIAS_LAG = 1.0  # s
_LARGEST_BIAS = 0.1  # rad/s: a standing robot that turns faster is being moved


class AttitudeFilter:
    """Fills in what an IMU leaves out. A reading that lacks nothing passes unchanged."""

    def __init__(self) -> None:
        self._last: ImuReading | None = None
        self._rotation = np.eye(3)
        self._bias = np.zeros(3)
        self._still_for = 0.0

    def complete(self, reading: ImuReading, standing: bool) -> ImuReading:
        """The reading with an orientation and an angular velocity, where they can be had.

        While the robot is `standing` still, the gyro's bias is learned.
        """
        oriented = any(reading.orientation)
        if any(reading.angular_velocity) if oriented else not any(reading.acceleration):
            return reading
        last = self._last
        if last is not None and reading.stamp == last.stamp:
            return last
        dt = reading.stamp - last.stamp if last else 0.0
        dt = dt if 0.0 < dt <= STALE_AFTER else 0.0
        if oriented:
            before, self._rotation = self._rotation, to_matrix(reading.orientation)
            spin = pin.log3(before.T @ self._rotation) / dt if dt else np.zeros(3)
        else:
            spin = self._integrate(reading, dt, standing)
        self._last = dataclasses.replace(
            reading,
            orientation=to_quaternion(self._rotation),
            angular_velocity=(float(spin[0]), float(spin[1]), float(spin[2])),
        )
        return self._last

    def _integrate(self, reading: ImuReading, dt: float, standing: bool) -> Floats:
        felt = np.array(reading.acceleration)
        spin: Floats = np.array(reading.angular_velocity) - self._bias
        if not dt:
            level = pin.Quaternion.FromTwoVectors(self._rotation @ felt, np.array([0.0, 0.0, 1.0]))
            self._rotation = level.toRotationMatrix() @ self._rotation
            return spin
        quiet = math.hypot(*spin) < _LARGEST_BIAS and abs(math.hypot(*felt) - GRAVITY) < 1.0
        if still := standing and quiet:
            self._still_for += dt
            self._bias += spin * dt / min(self._still_for, _BIAS_LAG)
        tilt = np.cross(felt / GRAVITY, self._rotation[2])
        self._rotation = self._rotation @ pin.exp3(
            (spin + tilt / (_STILL if still else _WALKING)) * dt
        )
        return spin
