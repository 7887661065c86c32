"""Where a spine has got to: by the no-slip model, with its heading corrected by any IMU."""

from __future__ import annotations

import cmath
import math
from typing import Any

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import Floats, Vector3
from robocn_ros.core.measurement import ImuReading
from robocn_ros.core.rotations import to_matrix, turn_between
from robocn_ros.machines.spine.skeleton import Placement, SpineSkeleton

_IMU_LAG = 0.7  # s: long enough to average out the servos' lag behind the wave.


class Odometry:
    """The pose and twist of base_footprint, and how far each wheel has turned."""

    def __init__(self, skeleton: SpineSkeleton, wheel_stations: Floats) -> None:
        robot, chain = skeleton.robot, skeleton.chain
        self._model, self._data = robot.model, robot.model.createData()
        self._mounts = {frame.name: index for index, frame in enumerate(robot.model.frames)}
        self._mounts[""] = self._mounts[robot.root_link]
        self._imu_zero: float | None = None
        self._place, self.heading = 0j, 0.0
        self.twist: Vector3 = (0.0, 0.0, 0.0)

        poses = robot.description.poses()
        self.wheels = [robot.joint_names.index(wheel.name) for wheel in chain.wheels]
        self.wheel_angles = np.zeros(len(self.wheels))
        self._wheel_pieces = np.searchsorted(skeleton.yaw_stations[1:-1], wheel_stations)
        self._spin_per_metre = np.array(
            [
                (chain.upright[1] @ poses[wheel.child][:3, :3] @ wheel.axis)
                / chain.above_floor(poses[wheel.child][:3, 3])
                for wheel in chain.wheels
            ]
        )

    def footprint(self) -> Vector3:
        """x, y and heading in odom."""
        return self._place.real, self._place.imag, math.remainder(self.heading, math.tau)

    def advance(self, x: float, y: float, turn: float, dt: float) -> None:
        """Add a move given in the body's own frame."""
        self._place += complex(x, y) * cmath.exp(1j * (self.heading + turn / 2))
        self.heading += turn
        self.twist = (x / dt, y / dt, turn / dt)

    def roll_wheels(self, before: Placement, after: Placement, headings: Floats) -> None:
        """Turn each wheel by the distance that it has moved along its link."""
        if self.wheels:
            angles = self.heading + headings[self._wheel_pieces]
            dx, dy, _ = (after.wheels - before.wheels).T
            self.wheel_angles += (dx * np.cos(angles) + dy * np.sin(angles)) * self._spin_per_metre

    def veer(self, imu: ImuReading | None, placed: Placement, dt: float) -> float:
        """How far to turn in `dt` towards the IMU's heading, counted from its first reading."""
        if imu is None or imu.frame not in self._mounts:
            self._imu_zero = None
            return 0.0
        configuration = np.concatenate([pin.SE3ToXYZQUAT(placed.root), placed.joints])
        pin.forwardKinematics(self._model, self._data, configuration)
        mount: Any = pin.updateFramePlacement(self._model, self._data, self._mounts[imu.frame])
        yaw = turn_between(mount.rotation, to_matrix(imu.orientation))
        if self._imu_zero is None:
            self._imu_zero = yaw
        return math.remainder(yaw - self._imu_zero, math.tau) * dt / _IMU_LAG

    def forget_imu(self) -> None:
        """Take the IMU's next heading to be the present one."""
        self._imu_zero = None
