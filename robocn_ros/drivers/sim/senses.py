"""A real robot's sensors: which it has, their noise, and its encoders' steps."""

from __future__ import annotations

import numpy as np

from robocn_ros.core.arrays import Floats, Vector3
from robocn_ros.core.measurement import ForceReading, ImuReading, JointReading, Measurement
from robocn_ros.core.rotations import to_matrix, to_quaternion
from robocn_ros.drivers.sim.settings import SENSES, TrialSettings

_IMU_NOISE = np.array([[0.002], [0.01], [0.1]])
"""Standard deviations of each sample, in rad, rad/s and m/s²."""


class Senses:
    """Turns true values into a Measurement."""

    def __init__(self, trial: TrialSettings) -> None:
        self._fitted = SENSES[trial.senses]
        self._noise = trial.sensor_noise * _IMU_NOISE if trial.sensor_noise else None
        self._step = trial.encoder_step
        self._chance = trial.chance("noise")

    def read(
        self, joints: JointReading, attitude: Floats, gyro: Floats, felt: Floats, forces: Floats
    ) -> Measurement:
        """`attitude` is the root link's rotation, and `felt` its specific force."""
        fitted, now = self._fitted, joints.stamp
        if self._noise is not None:
            turn, spin, shake = self._noise * self._chance.standard_normal((3, 3))
            attitude = attitude @ to_matrix((*as_vector(turn / 2), 1.0))
            gyro, felt = gyro + spin, felt + shake
        if self._step:
            stepped = np.round(joints.positions / self._step) * self._step
            joints = JointReading(now, stepped, joints.velocities, joints.efforts)
        if not fitted.efforts:
            joints = JointReading(now, joints.positions)
        return Measurement(
            joints if fitted.joints else None,
            ImuReading(now, to_quaternion(attitude), as_vector(gyro), as_vector(felt)),
            ForceReading(now, forces) if fitted.foot_forces else None,
        )


def as_vector(values: Floats) -> Vector3:
    """Three numbers of an array, as Python's own."""
    x, y, z = values.tolist()
    return (x, y, z)
