"""Tracking errors: the robot against its plan, measured from the feet that bear it.

Odom drifts from the plan's frame, so only the estimate's attitude and joints are used.
"""

from __future__ import annotations

from collections.abc import Sequence
from operator import mul
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import Floats
from robocn_ros.core.geometry import clamp
from robocn_ros.core.rotations import to_matrix, to_quaternion, turn_between
from robocn_ros.core.state import RobotState
from robocn_ros.locomotion.envelope.sampling import PlannerParts
from robocn_ros.locomotion.preview.whole_body import Frame

_SMOOTHING, _GYRO_TRUST = 0.015, 0.08  # s
_FAR_OUT = 0.05  # rad: more than noise
_FORGETTING = 8.0  # beats: an error that lasts is the model's or the IMU's, and not a push
_LEARNING = 1.0  # s of stepping
_LONGEST_DELAY = 0.08  # s


class TrackingErrors(NamedTuple):
    """Measured less planned, in the plan's frame.

    Attributes:
        com, com_rate: Of the centre of mass over the floor.
        heights: Of each foot.
        tilts: Of each sole, as the rise for each metre along x and y. Zero without joint feedback.
    """

    com: complex
    com_rate: complex
    heights: Sequence[float]
    tilts: Sequence[complex]


class Tracker:
    """Compares each estimate with the plan as it was when the motors were told."""

    def __init__(self, parts: PlannerParts) -> None:
        self._robot, self._beat = parts.robot, parts.lipm.beat
        self._data = parts.robot.model.createData()
        self._delay = 0.0
        self._busy = 0.0
        self._attitude: Floats | None = None
        self._spin = np.zeros(3)
        self._com = self._bias = 0j

    def errors(
        self, estimate: RobotState, frame: Frame, loads: Sequence[float], dt: float, felt: bool
    ) -> TrackingErrors:
        """`frame` is the last that was planned. `felt` says that the joints are measured."""
        if felt:
            self._learn_delay(estimate.joint_positions, frame, dt)
        model = self._robot.model
        planned = pin.integrate(model, frame.configuration, -self._delay * frame.velocity)
        sensed = self._smoothed(estimate, dt)
        turn = turn_between(sensed, to_matrix(tuple(planned[3:7])))
        joints = estimate.joint_positions if felt else planned[7:]
        attitude = to_quaternion(pin.rpy.rpyToMatrix(0.0, 0.0, turn) @ sensed)
        found = self._points(np.concatenate([planned[:3], attitude, joints]))
        com, *rows = (found - self._points(planned)).tolist()
        feet, normals = rows[: len(loads)], rows[len(loads) :]

        ground = sum(map(mul, loads, (complex(x, y) for x, y, _ in feet)))
        level = sum(map(mul, loads, (z for _, _, z in feet)))
        error = complex(com[0], com[1]) - ground - self._bias
        self._bias += error * dt / (_FORGETTING * self._beat)
        rate = (error - self._com) / (dt + _SMOOTHING)
        self._com += rate * dt
        return TrackingErrors(
            error,
            rate,
            [(z - level) * felt for _, _, z in feet],
            [-complex(x, y) * felt for x, y, _ in normals],
        )

    def _smoothed(self, estimate: RobotState, dt: float) -> Floats:
        """The attitude, with its quick changes from the gyro: they are to be differentiated."""
        sensed, spin = to_matrix(estimate.base_orientation), np.array(estimate.angular_velocity)
        if self._attitude is not None:
            foreseen = self._attitude @ pin.exp3((spin + self._spin) * (dt / 2))
            miss = pin.log3(foreseen.T @ sensed)
            if miss @ miss < _FAR_OUT**2:
                sensed = foreseen @ pin.exp3(miss * dt / (dt + _GYRO_TRUST))
        self._attitude, self._spin = sensed, spin
        return sensed

    def _learn_delay(self, joints: Floats, frame: Frame, dt: float) -> None:
        """Least squares of the joints' lag on their speed."""
        speeds = frame.velocity[6:]
        busy = float(speeds @ speeds)
        self._busy += (busy - self._busy) * dt / (dt + _LEARNING)
        lag = float((frame.configuration[7:] - joints) @ speeds) - self._delay * busy
        change = lag / (self._busy + 0.01 / self._beat**2) * dt / (dt + _LEARNING)
        self._delay = clamp(self._delay + change, -dt, _LONGEST_DELAY)

    def _points(self, configuration: Floats) -> Floats:
        """Rows of the centre of mass, the feet, and the soles' normals."""
        model, data = self._robot.model, self._data
        com = pin.centerOfMass(model, data, configuration, False)
        feet = [pin.updateFramePlacement(model, data, leg.frame) for leg in self._robot.legs]
        return np.array([com, *(f.translation for f in feet), *(f.rotation[:, 2] for f in feet)])
