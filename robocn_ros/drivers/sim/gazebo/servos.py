"""Servos and springs as Gazebo can run them: one explicit PD law on every joint."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import Flags, Floats
from robocn_ros.core.state import MotorCommand
from robocn_ros.drivers.sim.body import PHYSICS_STEP, PhysicsBody

_STEADY = 1.2  # The law is unstable from 2, and the pose changes the figure.


class GazeboServos(NamedTuple):
    """Arrays follow Robot.joint_names.

    Attributes:
        drag: The part of `damping` that is left to the SDF joint, where DART integrates it stably.
        powered: Has a motor. A mimic gets one of its own, since DART cannot couple joints.
        model: The body's model, with the rotor inertia that keeps these gains stable.
    """

    stiffness: Floats
    damping: Floats
    drag: Floats
    powered: Flags
    model: Any


def gazebo_servos(body: PhysicsBody) -> GazeboServos:
    """Choose the gains, and weigh down the links that are too light for them.

    SDF has no rotor inertia, and DART's own joint damping is left out of its contact solver, so
    that a damped leg passes on only part of its torque. It is used only on sliding joints, where
    the alternative would change the robot's mass.
    """
    robot = body.robot
    stiffness, damping = body.stiffness.copy(), body.damping.copy()
    powered = np.array([name not in robot.passive for name in robot.joint_names])
    for index in np.flatnonzero(~powered).tolist():
        stiffness[index], damping[index] = robot.passive[robot.joint_names[index]]

    model = pin.Model(body.model)
    data = model.createData()
    drag = np.zeros_like(damping)
    for _ in range(500):
        needed = PHYSICS_STEP * (damping + PHYSICS_STEP * stiffness / 2)
        model.armature = np.append(np.zeros(6), PHYSICS_STEP * drag)
        mobility = np.triu(pin.computeMinverse(model, data, body.first_q))[6:, 6:]
        gains, modes = np.linalg.eigh(mobility * np.sqrt(np.outer(needed, needed)), UPLO="U")
        if gains[-1] <= _STEADY:
            break
        shares = (modes[:, gains > _STEADY] ** 2).max(axis=1)
        for index in np.flatnonzero(shares > 0.25 * shares.max()).tolist():
            if robot.description.moving[index].kind == "prismatic":
                drag[index] += 0.1 * (damping[index] - drag[index])
                continue
            for joint in (index + 2, model.parents[index + 2]):
                inertia = model.inertias[joint]
                rotor = 0.03 * needed[index] * np.eye(3)
                model.inertias[joint] = pin.Inertia(
                    inertia.mass, inertia.lever, inertia.inertia + rotor
                )
    return GazeboServos(stiffness, damping, drag, powered, model)


def gazebo_targets(body: PhysicsBody, targets: Floats) -> Floats:
    """A target for every joint, measured as Gazebo does: from the pose that it spawned in."""
    robot = body.robot
    aims = np.where(robot.actuated, targets, 0.0)
    robot.couple(aims)
    offsets: Floats = aims - body.first_q[7:]
    return offsets


def gazebo_laws(body: PhysicsBody, servos: GazeboServos, motors: MotorCommand | None) -> Floats:
    """A row (bias, kp, kd) for each joint, whose effort is bias − kp·position − kd·velocity.

    With no command the motors are limp, and only the springs act.
    """
    robot = body.robot
    if motors is None:
        kp, kd = np.where(servos.powered, 0.0, [servos.stiffness, servos.damping])
        return np.column_stack([-kp * body.first_q[7:], kp, kd])
    kp, kd = np.where(robot.actuated, [motors.kp, motors.kd], [servos.stiffness, servos.damping])
    bias = motors.efforts + kp * gazebo_targets(body, motors.positions) + kd * motors.velocities
    return np.column_stack([bias, kp, kd])
