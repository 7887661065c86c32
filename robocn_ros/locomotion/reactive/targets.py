"""What the reactive walker asks of the body at one tick, and the interface that carries it out."""

from __future__ import annotations

import abc
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robocn_ros.core.arrays import Floats
from robocn_ros.core.rotations import to_matrix
from robocn_ros.core.state import MotorCommand, Notice, RobotState
from robocn_ros.locomotion.reactive.build import Build
from robocn_ros.locomotion.reactive.stepping import Stepper, Touch


class BodyTarget(NamedTuple):
    """Where the body should be, in odom.

    Attributes:
        place, velocity, acceleration: Of the centre of mass over the ground, as x + iy.
        height, climb: The root link's z, and its rate.
        rotation, spin: The root link's attitude, and its angular velocity in odom.
    """

    place: complex
    velocity: complex
    acceleration: complex
    height: float
    climb: float
    rotation: Floats
    spin: Floats


class Sensed(NamedTuple):
    """An estimate, with its base as arrays and its centre of mass as x + iy, in odom."""

    state: RobotState
    com: complex
    position: Floats
    rotation: Floats
    velocity: Floats
    spin: Floats

    @classmethod
    def of(cls, state: RobotState) -> Sensed:
        """Unpack an estimate."""
        rotation, (x, y, _) = to_matrix(state.base_orientation), state.com
        velocity, spin = np.dot((state.linear_velocity, state.angular_velocity), rotation.T)
        return cls(state, complex(x, y), np.array(state.base_position), rotation, velocity, spin)


class Actuation(abc.ABC):
    """Turns a body target and the legs' steps into a motor command.

    Attributes:
        joints, rates, torques: What the last command intends of each joint.
        loads: Each foot's intended share of the weight.
        notices: What went wrong in making it.
    """

    joints: Floats
    rates: Floats
    torques: Floats
    loads: Sequence[float]
    notices: Sequence[Notice] = ()

    @abc.abstractmethod
    def touches(self, sensed: Sensed, stepper: Stepper) -> list[Touch]:
        """What each foot senses."""

    @abc.abstractmethod
    def command(
        self, dt: float, sensed: Sensed, body: BodyTarget, stepper: Stepper
    ) -> MotorCommand:
        """The command for the next `dt` seconds."""


def within_reach(build: Build, feet: Floats, rotation: Floats) -> Floats:
    """Bring targets, in level axes about the root link, to where the legs reach. Height is kept."""
    shoulders = build.shoulders.dot(build.robot.upright).dot(rotation.T)
    arms, reach = (feet - shoulders).tolist(), build.reach
    for arm in arms:
        x, y, z = arm
        level = (x * x + y * y) ** 0.5
        arm[2] = z = min(max(z, -reach), -(max(build.fold**2 - level**2, 0.0) ** 0.5))
        if level * level + z * z > reach * reach:
            scale = max(reach * reach - z * z, 0.0) ** 0.5 / level
            arm[0], arm[1] = x * scale, y * scale
    reached: Floats = shoulders + np.array(arms)
    return reached
