"""Joint gains: what servos are taken to have, and what torque motors are told to apply."""

from __future__ import annotations

import numpy as np
import pinocchio as pin

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.arrays import Floats
from robocn_ros.model.robot import Robot

_MOTOR_STEP = 0.0025  # s: the gains are stable in a motor's loop that runs at least this often
_ROTOR = 3e-4  # of the mass × size²: the inertia that a file leaves out, at the least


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
