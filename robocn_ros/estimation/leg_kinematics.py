"""Forward and differential kinematics of all legs, in level axes about the root link."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import Floats, Quaternion
from robocn_ros.model.robot import Robot

_DAMPING = 0.02  # of the leg's length: keeps the inverse finite for a straight or a flat leg


class LegKinematics:
    """The feet's places and Jacobians. Arrays have a row for each of Robot.legs.

    Attributes:
        configuration: Pinocchio's q, with the root link at the origin.
        feet, com: Offsets from the root link.
        jacobians: From Pinocchio's v to each foot's linear and angular velocity.
        driven: From the joints' velocities to each foot's linear velocity, by its own motors.
        inverses: The damped pseudo-inverses of those, transposed: from torques to forces.
    """

    def __init__(self, robot: Robot) -> None:
        self.model, self.data = robot.model, robot.model.createData()
        self.configuration = robot.root_configuration(robot.stance)
        self._frames = [leg.frame for leg in robot.legs]
        self.poses = [self.data.oMf[frame] for frame in self._frames]
        joints = len(robot.joint_names)
        self.owns = np.zeros((len(robot.legs), joints))
        for row, leg in zip(self.owns, robot.legs, strict=True):
            row[list(leg.joints)] = 1.0
        self.coupling: Floats | None = None
        if robot.mimics:
            self.coupling = np.eye(joints)
            for mimic in robot.mimics:
                self.coupling[mimic.joint, [mimic.joint, mimic.source]] = 0.0, mimic.multiplier
        self._mask = np.repeat(self.owns[:, None, :], 3, axis=1)
        self._chosen: dict[tuple[bool, ...], Floats] = {}
        self._damping = (_DAMPING * min(leg.length for leg in robot.legs)) ** 2

    def update(self, orientation: Quaternion, joints: Floats) -> None:
        """Evaluate a pose, given the root link's orientation."""
        model, data, aligned = self.model, self.data, pin.LOCAL_WORLD_ALIGNED
        self.configuration[3:7], self.configuration[7:] = orientation, joints
        pin.computeJointJacobians(model, data, self.configuration)
        # getFrameJacobian also brings the frame's pose up to date.
        self.jacobians: Floats = np.array(
            [pin.getFrameJacobian(model, data, frame, aligned) for frame in self._frames]
        )
        self.feet: Floats = np.array([pose.translation for pose in self.poses])
        self.com: Floats = pin.centerOfMass(model, data, pin.KinematicLevel.POSITION, False)
        linear = self.jacobians[:, :3, 6:]
        driven = (linear if self.coupling is None else linear @ self.coupling) * self._mask
        self.driven: Floats = driven
        self.inverses: Floats = (
            _inverted(driven @ driven.transpose(0, 2, 1), self._damping) @ driven
        )

    def joints_of(self, chosen: Sequence[bool]) -> Floats:
        """1 for each joint of the chosen legs, and 0 for the others. Do not change it."""
        key = tuple(chosen)
        if key not in self._chosen:
            self._chosen[key] = np.dot(key, self.owns)
        return self._chosen[key]

    def at_motors(self, torques: Floats) -> Floats:
        """Move each mimic joint's torque to the motor that drives it."""
        return torques if self.coupling is None else torques.dot(self.coupling)

    def carrying_torques(self, weight: float) -> Floats:
        """The size of each joint's torque when every foot carries `weight` newtons."""
        torques: Floats = np.abs(self.driven[:, 2]) * weight
        return torques

    def joint_rates(self, feet: Floats) -> Floats:
        """The joints' velocities that give the feet these, in rows; or several such at once."""
        rates: Floats = feet.reshape(*feet.shape[:-2], -1).dot(
            self.inverses.reshape(-1, self.owns.shape[1])
        )
        return rates


def _inverted(matrices: Floats, damping: float) -> Floats:
    """Of a few symmetric 3×3 matrices plus `damping`, in half the time of a call to LAPACK."""
    entries: list[float] = []
    for a, b, c, _, e, f, _, _, i in matrices.reshape(-1, 9).tolist():
        a, e, i = a + damping, e + damping, i + damping
        u, v, w = e * i - f * f, f * c - b * i, b * f - e * c
        k = 1.0 / (a * u + b * v + c * w)
        u, v, w, x = k * u, k * v, k * w, k * (c * b - a * f)
        entries += u, v, w, v, k * (a * i - c * c), x, w, x, k * (a * e - b * b)
    return np.array(entries).reshape(-1, 3, 3)
