"""Forward and differential kinematics of all legs, in level axes about the root link."""

from __future__ import annotations

from collections.abc import Sequence

import eigenpy
import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import Floats, Quaternion
from robocn_ros.model.robot import Robot

_DAMPING = 0.02  # of the leg's length: keeps the inverse finite for a straight or a flat leg
_PLACE_ONLY = pin.KinematicLevel.POSITION
# From a point p to the matrix that takes ω to ω × p.
_CROSSED = np.array([-pin.skew(axis).ravel() for axis in np.eye(3)])


class LegKinematics:
    """The feet's places and Jacobians. Those of Robot.legs are stacked in rows.

    Attributes:
        configuration: Pinocchio's q, with the root link at the origin.
        rotation: The root link's.
        feet, com: Offsets from the root link.
        jacobians: From Pinocchio's v to the feet's linear velocities, and then their angular ones.
        linear: The first half of that.
        driven: From the joints' velocities to each foot's linear velocity, by its own motors.
    """

    def __init__(self, robot: Robot) -> None:
        self.model, self.data = robot.model, robot.model.createData()
        self.configuration = robot.root_configuration(robot.stance)
        self.poses = [self.data.oMf[leg.frame] for leg in robot.legs]
        joints = len(robot.joint_names)
        self.owns = np.zeros((len(robot.legs), joints))
        for row, leg in zip(self.owns, robot.legs, strict=True):
            row[list(leg.joints)] = 1.0
        self.coupling: Floats | None = None
        if robot.mimics:
            self.coupling = np.eye(joints)
            for mimic in robot.mimics:
                self.coupling[mimic.joint, [mimic.joint, mimic.source]] = 0.0, mimic.multiplier
        self._root = self.data.oMi[1]
        self._mask = np.repeat(self.owns, 3, axis=0)
        self._prepare_jacobians(robot)
        self._chosen: dict[tuple[bool, ...], Floats] = {}
        damping = (_DAMPING * min(leg.length for leg in robot.legs)) ** 2
        self._damping = damping * np.eye(len(self._mask))
        # Eigen's Cholesky solves these in a fifth of the time of NumPy's solver.
        self._cholesky = eigenpy.LLT(self._damping)

    def _prepare_jacobians(self, robot: Robot) -> None:
        """Pinocchio gives each joint's twist at the origin. One product moves all to the feet."""
        model, count = self.model, len(robot.legs)
        self._carrying = np.zeros((2, count, 3, model.nv))
        for index, leg in enumerate(robot.legs):
            for joint in list(model.supports[model.frames[leg.frame].parentJoint])[1:]:
                first = model.idx_vs[joint]
                self._carrying[:, index, :, first : first + model.nvs[joint]] = 1.0
        self._carrying = self._carrying.reshape(-1, model.nv)
        self._shift = np.vstack([np.tile(np.eye(3, 6, at), (count, 1)) for at in (0, 3)])
        self._arms = self._shift[: 3 * count, 3:]
        self._of_joints = np.arange(3 * count * model.nv).reshape(-1, model.nv)[:, 6:].copy()

    def update(self, orientation: Quaternion, joints: Floats) -> None:
        """Evaluate a pose, given the root link's orientation."""
        model, data, configuration = self.model, self.data, self.configuration
        configuration[3:7], configuration[7:] = orientation, joints
        twists = pin.computeJointJacobians(model, data, configuration)
        pin.updateFramePlacements(model, data)
        self.rotation: Floats = self._root.rotation.copy()
        self.feet: Floats = np.array([pose.translation for pose in self.poses])
        self.com: Floats = pin.centerOfMass(model, data, _PLACE_ONLY, False)
        self._arms[:] = self.feet.dot(_CROSSED).reshape(-1, 3)
        self.jacobians: Floats = self._shift.dot(twists) * self._carrying
        self.linear = self.jacobians[: len(self._arms)]
        linear = self.jacobians.take(self._of_joints)
        coupled = linear if self.coupling is None else linear.dot(self.coupling)
        self.driven: Floats = coupled * self._mask
        self._inverses: Floats | None = None

    @property
    def inverses(self) -> Floats:
        """The damped pseudo-inverses of `driven`, transposed: from torques to forces."""
        if self._inverses is None:
            squares = self.driven.dot(self.driven.T) + self._damping
            self._inverses = self._cholesky.compute(squares).solve(self.driven)
        return self._inverses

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
        torques: Floats = np.abs(self.driven[2::3]) * weight
        return torques

    def joint_rates(self, feet: Floats) -> Floats:
        """The joints' velocities that give the feet these, in rows."""
        rates: Floats = feet.ravel().dot(self.inverses)
        return rates
