"""Whole-body inverse kinematics and inverse dynamics: from a Pose to joints, then forces."""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import GRAVITY, Floats, Vector3
from robocn_ros.core.rotations import to_quaternion
from robocn_ros.locomotion.preview.lipm import LipmModel
from robocn_ros.locomotion.preview.pose import Pose
from robocn_ros.model.kinematics import LegSolver
from robocn_ros.model.robot import Robot
from robocn_ros.model.support import balanced

_NEAR_FREE_FALL = 0.05  # of the weight


class Frame(NamedTuple):
    """A pose with its joints, and how fast it has changed since the frame before.

    Attributes:
        configuration, velocity: Pinocchio's q and v.
        to_root: The rotation from the plan's frame to the root link's.
        jacobians: Of the feet, in the body frame, stacked: six rows for each leg.
        dt: Seconds since the frame before.
        body_velocity: The pendulum's, by the same difference.
    """

    pose: Pose
    configuration: Floats
    to_root: Floats
    jacobians: Floats
    velocity: Floats
    dt: float
    body_velocity: complex


class Forces(NamedTuple):
    """What a frame asks of the ground and the motors.

    Attributes:
        shares: Of the weight, for each corner.
        ground: The whole force from the ground.
        unsupported: The joint torques that the motion would take with nothing under the feet.
        accelerations: Of the joints.
    """

    com: Vector3
    zmp: complex | None
    shares: Sequence[float]
    ground: list[float]
    unsupported: Floats
    accelerations: Floats


class WholeBody:
    """The robot's real links: kinematics and inverse dynamics."""

    def __init__(self, robot: Robot, lipm: LipmModel) -> None:
        self.solver = LegSolver(robot)
        self._robot, self._body = robot, lipm
        self._model, self._data = robot.model, robot.model.createData()
        self._radii = [leg.radius for leg in robot.legs]
        ends = np.cumsum([len(patch) for patch in lipm.patches]).tolist()
        self._spans = list(zip([0, *ends], ends, strict=False))
        self._point_feet = ends[-1] == len(ends)

    def reach(self, pose: Pose, guess: Floats, steps: int = 8) -> tuple[Floats, bool]:
        """The joints that put the feet on the pose's targets, and whether they got there."""
        rotations = None
        if self.solver.turns_feet:
            slope = complex(pose.posture.slope_x, pose.posture.slope_y)
            rotations = []
            tilts = pose.tilts or [0j] * len(pose.soles)
            for sole, steers, tilt in zip(pose.soles, self.solver.steers, tilts, strict=True):
                # A foot with no yaw joint points where the body does, and must pitch about that.
                heading = sole.heading if steers else pose.sway.heading + pose.posture.yaw
                uphill = (slope + tilt) * cmath.rect(1.0, -heading)
                turn = pin.rpy.rpyToMatrix(uphill.imag, sole.pitch - uphill.real, heading)
                rotations.append(pose.rotation.T @ turn)
        return self.solver.solve(guess, pose.reaches, rotations, steps)

    def frame(self, pose: Pose, joints: Floats, before: Frame | None, dt: float) -> Frame:
        """Join the pose to the joints that `reach` last gave for it."""
        turn = pose.rotation.dot(self._robot.upright)
        configuration = np.concatenate([pose.position, to_quaternion(turn), joints])
        jacobians = self.solver.jacobians.reshape(6 * len(self._radii), -1)[:, 6:]
        if before is None:
            velocity, body_velocity = np.zeros(self._model.nv), 0j
        else:
            velocity = pin.difference(self._model, before.configuration, configuration) / dt
            body_velocity = (pose.sway.body - before.pose.sway.body) / dt
        return Frame(pose, configuration, turn.T, jacobians, velocity, dt, body_velocity)

    def forces(self, at: Frame, earlier: Frame, later: Frame) -> Forces:
        """Inverse dynamics at one of two neighbouring frames, from the change between them."""
        model, data, pose = self._model, self._data, at.pose
        span = (earlier.dt + later.dt) / 2 or 1.0
        acceleration = (later.velocity - earlier.velocity) / span
        com = pin.centerOfMass(model, data, at.configuration, False).tolist()
        needed = pin.rnea(model, data, at.configuration, later.velocity, acceleration)
        force, moment = needed[:6].reshape(2, 3).dot(at.to_root).tolist()
        zmp, shares = None, [0.0] * len(pose.shares)
        if pose.contact_phase.support and force[2] > _NEAR_FREE_FALL * self._robot.mass * GRAVITY:
            root_x, root_y, root_z = pose.position.tolist()
            tipping = complex(-moment[1] - root_z * force[0], moment[0] - root_z * force[1])
            zmp = complex(root_x, root_y) + tipping / force[2]
            # Differences lag and blur the body's acceleration, which the plan knows exactly.
            blur = (later.body_velocity - earlier.body_velocity) / span - pose.sway.acceleration
            height = self._body.pendulum_height(pose.posture.height)
            zmp += blur * (self._body.body_mass * height / GRAVITY)
            shares = balanced(pose.shares, pose.contact_phase.corners, zmp)
        return Forces(tuple(com), zmp, shares, force, needed[6:], acceleration[6:])

    def exact_torques(self, at: Frame, forces: Forces) -> Floats:
        """The joint torques under the ground forces that balance the motion."""
        return self._driven(
            at, forces.unsupported - self._from_ground(at, forces.shares, forces.ground)
        )

    def planned_torques(self, at: Frame, forces: Forces, shares: Sequence[float]) -> Floats:
        """The joint torques if the ground pushes as the plan has it, which changes smoothly."""
        mass = self._robot.mass
        push = at.pose.sway.planned_acceleration * (mass * self._body.body_mass)
        ground = self._from_ground(at, shares, [push.real, push.imag, mass * GRAVITY])
        return self._driven(at, forces.unsupported - ground)

    def foot_loads(self, shares: Sequence[float]) -> Sequence[float]:
        """Each foot's share of the weight, from its corners'."""
        return shares if self._point_feet else [sum(shares[a:b]) for a, b in self._spans]

    def _from_ground(self, at: Frame, shares: Sequence[float], force: list[float]) -> Floats:
        """The joint torques of a ground force that is shared among the corners."""
        pose = at.pose
        fx, fy, fz = force
        wrenches: list[float] = []
        for (first, last), sole, radius in zip(self._spans, pose.soles, self._radii, strict=True):
            load, arm = shares[first], 0j
            if last > first + 1:
                load = sum(shares[first:last])
                arm = sum(shares[i] * pose.contact_phase.corners[i] for i in range(first, last))
                arm -= load * sole.place
            ax, ay, az = arm.real, arm.imag, -load * (radius + sole.height)
            wrenches += load * fx, load * fy, load * fz
            wrenches += ay * fz - az * fy, az * fx - ax * fz, ax * fy - ay * fx
        in_body = np.array(wrenches).reshape(-1, 3).dot(pose.rotation)
        torques: Floats = in_body.ravel().dot(at.jacobians)
        return torques

    def _driven(self, at: Frame, torques: Floats) -> Floats:
        self._robot.drive_by_motors(at.configuration[7:], torques)
        return torques

    def omega(self, hip_height: float) -> float:
        """The pendulum's natural frequency, in rad/s."""
        return math.sqrt(GRAVITY / self._body.pendulum_height(hip_height))
