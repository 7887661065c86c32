"""Joint gains: what servos are taken to have, and what torque motors are told to apply."""

from __future__ import annotations

import numpy as np
import pinocchio as pin

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.arrays import Floats
from robocn_ros.model.robot import Robot

_MOTOR_PERIOD = 0.002  # s: the gains are stable in a motor's loop that runs at least this often
_MOTOR_STEP = 1.25 * _MOTOR_PERIOD  # with a margin, where kp is at its limit as well as kd
_ROTOR = 3e-4  # of the mass × size²: the inertia that a file leaves out, at the least


def joint_inertias(robot: Robot) -> Floats:
    """The joints' block of the mass matrix in the stance."""
    full = pin.crba(robot.model, robot.model.createData(), robot.root_configuration(robot.stance))
    upper = np.triu(full[6:, 6:])
    matrix: Floats = upper + np.triu(upper, 1).T
    return matrix


def stable_damping(robot: Robot, rotors: Floats | float = 0.0) -> Floats:
    """The largest kd that a motor's own loop can apply to each joint without ringing.

    `rotors` are the inertias that the motors add to the joints, which descriptions leave out.
    """
    most: Floats = (1.0 / np.diag(np.linalg.inv(joint_inertias(robot))) + rotors) / _MOTOR_PERIOD
    return most


def motor_gains(robot: Robot, settings: MachineSettings) -> tuple[Floats, Floats]:
    """Each joint's kp and kd. A torque motor's are a servo's, cut to suit a light link."""
    kp, kd = robot.servo_gains(settings.joint_stiffness)
    if settings.control != "torque":
        return kp, kd
    model = robot.model
    mobility = pin.computeMinverse(
        model, model.createData(), robot.root_configuration(robot.stance)
    )
    inertia = 1.0 / np.diag(mobility)[6:] + _ROTOR * robot.mass * robot.size**2
    return np.minimum(kp, inertia / _MOTOR_STEP**2), np.minimum(kd, inertia / _MOTOR_STEP)
