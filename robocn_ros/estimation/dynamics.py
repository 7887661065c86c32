"""Rates of change from sampled readings, and the ground's force from those."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import Floats
from robocn_ros.core.measurement import STALE_AFTER, ImuReading, JointReading
from robocn_ros.model.robot import Robot

_PLANE = np.array([1.0, 1j, 0.0])


class Smoother:
    """A first-order low-pass filter that also gives its rate. Uneven stamps cannot upset it."""

    def __init__(self, time_constant: float) -> None:
        self._time_constant = time_constant
        self._stamp = -math.inf
        self.value: Floats = np.zeros(3)
        self.rate: Floats = np.zeros(3)

    def update(self, stamp: float, value: Floats) -> Smoother:
        """Take a sample. One already seen is ignored; after a gap or a jump it starts afresh."""
        elapsed = stamp - self._stamp
        if 0.0 < elapsed <= STALE_AFTER:
            self.rate = (value - self.value) / (self._time_constant + elapsed)
            self.value = self.value + elapsed * self.rate
        elif abs(elapsed) > STALE_AFTER:
            self.value, self.rate = np.array(value), np.zeros(len(value))
        else:
            return self
        self._stamp = stamp
        return self


class InertialWrench:
    """The ground's force and moment on the whole robot, from an IMU and the joints."""

    def __init__(self, robot: Robot, filter_time: float) -> None:
        self._robot = robot
        self._data = robot.model.createData()
        self._joints, self._spin, self._felt = (Smoother(filter_time) for _ in range(3))
        self._velocity, self._acceleration = np.zeros(robot.model.nv), np.zeros(robot.model.nv)

    def update(
        self, q: Floats, joints: JointReading, speeds: Floats, imu: ImuReading, frame: int
    ) -> tuple[Floats, Floats]:
        """The force, and its moment about the centre of mass, in the root link's frame.

        Args:
            q: The joints, with the root link at the origin.
            speeds: The joints' velocities.
            frame: Where the IMU is, on any link.
        """
        model, data = self._robot.model, self._data
        velocity, acceleration = self._velocity, self._acceleration
        velocity[3:6], velocity[6:] = 0.0, speeds
        pin.forwardKinematics(model, data, q, velocity)
        mount = pin.updateFramePlacement(model, data, frame).rotation
        own_spin = pin.getFrameVelocity(model, data, frame).angular
        velocity[3:6] = mount @ (np.array(imu.angular_velocity) - own_spin)
        acceleration[3:6] = self._spin.update(imu.stamp, velocity[3:6]).rate
        acceleration[6:] = self._joints.update(joints.stamp, speeds).rate

        # Work with the root link's origin at rest. What the IMU feels beyond that is shared by
        # the whole robot, gravity included.
        pin.forwardKinematics(model, data, q, velocity, acceleration)
        explained = pin.getFrameClassicalAcceleration(model, data, frame).linear
        change: Any = pin.computeCentroidalMomentumTimeVariation(model, data)
        felt = self._felt.update(imu.stamp, np.array(imu.acceleration)).value
        return change.linear + self._robot.mass * (mount @ (felt - explained)), change.angular


class LegOdometry:
    """Follows the root link by taking the feet that are down to be still.

    Attributes:
        position: In a level frame that starts at the root link.
        heading: Radians turned, when no IMU tells.
    """

    def __init__(self) -> None:
        self.position = np.zeros(3)
        self.heading = 0.0
        self._before: tuple[Floats, Floats] | None = None

    def update(self, points: Floats, weights: Floats, find_turn: bool) -> None:
        """Take points of the feet about the root link, in level axes, and how firmly each is down.

        With `find_turn` the axes turn with the body, and the turn is found too.
        """
        before, self._before = self._before, (points, weights)
        if before is None or (total := float(before[1] @ weights)) <= 0.0:
            return
        shares = before[1] * weights / total
        old, new = before[0] @ _PLANE, points @ _PLANE
        old_middle, new_middle = shares @ old, shares @ new
        turned = self.heading
        if find_turn:
            overlap = shares @ ((old - old_middle) * (new - new_middle).conj())
            self.heading += float(np.angle(overlap)) if abs(overlap) > 1e-8 else 0.0
        step = old_middle * np.exp(1j * turned) - new_middle * np.exp(1j * self.heading)
        rise = shares @ (before[0][:, 2] - points[:, 2])
        self.position = self.position + np.array([step.real, step.imag, rise])
