"""What the reactive walker asks of the body at one tick, and the interface that carries it out."""

from __future__ import annotations

import abc
import math
from collections.abc import Sequence
from dataclasses import dataclass

from robocn_ros.core.arrays import Floats, Vector3
from robocn_ros.core.geometry import clamp
from robocn_ros.core.rotations import rotated, to_matrix
from robocn_ros.core.state import MotorCommand, Notice, RobotState
from robocn_ros.estimation.odometry import LegEstimate
from robocn_ros.locomotion.reactive.build import Build
from robocn_ros.locomotion.reactive.stepping import Stepper, Touch


@dataclass(slots=True)
class BodyTarget:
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
    spin: Vector3


@dataclass(slots=True)
class Sensed:
    """An estimate, with its centre of mass as x + iy and its base's pose and twist, in odom."""

    state: RobotState
    com: complex
    position: Vector3
    rotation: Floats
    velocity: Vector3
    spin: Vector3

    @classmethod
    def of(cls, state: RobotState) -> Sensed:
        """Unpack an estimate."""
        orientation, (x, y, _) = state.base_orientation, state.com
        if isinstance(state, LegEstimate):
            rotation, velocity = state.rotation, state.velocity
        else:
            rotation, velocity = to_matrix(orientation), rotated(orientation, state.linear_velocity)
        spin = rotated(orientation, state.angular_velocity)
        return cls(state, complex(x, y), state.base_position, rotation, velocity, spin)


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
    loads: list[float]
    notices: Sequence[Notice] = ()

    @abc.abstractmethod
    def touches(self, sensed: Sensed, stepper: Stepper) -> list[Touch]:
        """What each foot senses."""

    @abc.abstractmethod
    def command(
        self, dt: float, sensed: Sensed, body: BodyTarget, stepper: Stepper
    ) -> MotorCommand:
        """The command for the next `dt` seconds."""


def within_reach(build: Build, x: float, y: float, z: float) -> Vector3:
    """The place nearest to one, from a leg's shoulder, that the leg reaches. Height comes first."""
    reach = build.reach
    if z < 0.0 and build.fold <= math.hypot(x, y, z) <= reach:
        return x, y, z
    level = math.hypot(x, y)
    z = clamp(z, -reach, -math.sqrt(max(build.fold**2 - level * level, 0.0)))
    if level * level + z * z <= reach * reach:
        return x, y, z
    scale = math.sqrt(reach * reach - z * z) / level
    return x * scale, y * scale, z
