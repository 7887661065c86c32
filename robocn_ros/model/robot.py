"""A URDF with its legs identified."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import Flags, Floats
from robocn_ros.core.rotations import to_quaternion
from robocn_ros.model.description import Description
from robocn_ros.model.formats.urdf_repair import repaired_urdf
from robocn_ros.model.loops import ClosedLoop

KNEE_LEVER = 1 / 3
"""How far a knee's axis is from the line of the load, in leg lengths. It sizes a sliding knee."""


@dataclass(frozen=True, eq=False)
class Leg:
    """One leg, measured in the stance.

    Positions are in the body frame: x forward, y left, z up, with its origin at the root link's.

    Attributes:
        foot: The name of the foot link.
        frame: A frame in Robot.model, fixed to the foot, whose axes are the body frame's in the
            stance. It sits at the centre of a round foot, or on the ground in the middle of a sole.
        joints: What places the foot, from the hip down, as indices into Robot.joint_names. Each
            has a motor, but for the knee of a closed loop. Joints that are held are left out.
        hip: Where the first joint is.
        home: Where `frame` is.
        length: The sum of the links from hip to foot.
        radius: How far `frame` is above the ground: a round foot's radius, 0 for a sole.
        patch: The (x, y) corners that touch the ground, about `frame`: one at (0, 0) for a point
            foot, two for a line, and for a sole the four of a rectangle inside it.
    """

    foot: str
    frame: int
    joints: tuple[int, ...]
    hip: Floats
    home: Floats
    length: float
    radius: float = 0.0
    patch: tuple[tuple[float, float], ...] = ((0.0, 0.0),)


class Mimic(NamedTuple):
    """A joint that follows another: position = multiplier × source + offset."""

    joint: int
    source: int
    multiplier: float
    offset: float


class Spring(NamedTuple):
    """What acts on a joint that has no motor, about position 0. Zeros are a free wheel."""

    stiffness: float = 0.0
    damping: float = 0.0


@dataclass(frozen=True, eq=False)
class Robot:
    """Everything that motions and drivers know of a body. Arrays follow `joint_names`.

    Attributes:
        description: The file, parsed and repaired: links, joints, shapes and inertias.
        model: The Pinocchio model. Its first joint is a free flyer at the root link and every
            other has one coordinate, so q = [x, y, z, qx, qy, qz, qw, *joints]. Each link is a
            frame, and has a usable inertia.
        lower, upper: Joint range; infinite for a continuous joint.
        speed, effort: Joint limits, always positive and finite: assumed where the file has none.
        actuated: Which joints take commands: not passive ones, nor mimics.
        stance: Joint positions for standing. Joints outside the legs are held there.
        rest: Joint positions with the body as low as it safely goes, feet where they stand.
        stiffness, damping: Position-servo gains that suit the robot's size and weight.
        feet: The links that touch the ground. With legs, each leg's foot, in the same order.
        legs: Front to back, left before right. Empty for a snake or a hopper.
        upright: The rotation from the root link's frame to the body frame.
        loops: The closed loops of five-bar legs, and of knees that a rod pushes.
        passive: Springs and free wheels, by joint name.
        guided: In simulation the root link slides on a vertical guide.
        assumptions: What had to be guessed from the file, a sentence each.
        warnings: What the user should fix in the file, such as a missing mesh.
    """

    name: str
    description: Description
    root_link: str
    model: pin.Model
    joint_names: tuple[str, ...]
    lower: Floats
    upper: Floats
    speed: Floats
    effort: Floats
    actuated: Flags
    stance: Floats
    rest: Floats
    stiffness: Floats
    damping: Floats
    mass: float
    feet: tuple[str, ...] = ()
    legs: tuple[Leg, ...] = ()
    upright: Floats = field(default_factory=lambda: np.eye(3))
    mimics: tuple[Mimic, ...] = ()
    loops: tuple[ClosedLoop, ...] = ()
    passive: Mapping[str, Spring] = field(default_factory=dict)
    guided: bool = False
    assumptions: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @functools.cached_property
    def urdf(self) -> str:
        """The URDF to publish: xacro expanded, meshes found, and every assumption written in."""
        return repaired_urdf(self.description, self.speed, self.effort)

    @functools.cached_property
    def hip_height(self) -> float:
        """The mean height of the hips above the ground in the stance. Needs legs."""
        return float(np.mean([leg.hip[2] - leg.home[2] + leg.radius for leg in self.legs]))

    @functools.cached_property
    def size(self) -> float:
        """The length in metres that tolerances and drawings scale by: with legs, the hip height."""
        if self.legs:
            size = self.hip_height
        else:
            data = self.model.createData()
            pin.framesForwardKinematics(self.model, data, self.root_configuration(self.stance))
            length, width, height = np.ptp([frame.translation for frame in data.oMf], axis=0)
            size = float(max(height, 0.3 * max(length, width)))
        return size if size > 0.01 else 0.1

    @functools.cached_property
    def standing_height(self) -> float:
        """The root link's height in the stance, which is 0 if it is on the ground. Needs legs."""
        return float(np.mean([leg.radius - leg.home[2] for leg in self.legs]))

    @property
    def unit_length(self) -> float:
        """L: the standing height, unless there are no legs or the root link is near the ground."""
        return max(self.standing_height, 0.5 * self.size) if self.legs else self.size

    @property
    def actuated_names(self) -> list[str]:
        """The joints that take commands."""
        return [self.joint_names[index] for index in np.flatnonzero(self.actuated)]

    @property
    def serial_legs(self) -> bool:
        """Every leg is a plain serial chain, each of whose joints has a motor of its own."""
        in_legs = {joint for leg in self.legs for joint in leg.joints}
        return not self.loops and in_legs.isdisjoint(mimic.source for mimic in self.mimics)

    def couple(self, joints: Floats) -> None:
        """Set the positions of mimics, and of loops' passive joints, from the motors', in place."""
        for joint, source, multiplier, offset in self.mimics:
            joints[joint] = multiplier * joints[source] + offset
        for loop in self.loops:
            joints[list(loop.passive)] = self.stance[list(loop.passive)]
            loop.close(joints, loop.passive)

    def drive_by_motors(self, joints: Floats, torques: Floats) -> None:
        """Move the torques of those same joints to the motors that drive them, in place."""
        for loop in self.loops:
            loop.unload(joints, torques)
        for mimic in self.mimics:
            torques[mimic.source] += mimic.multiplier * torques[mimic.joint]
            torques[mimic.joint] = 0.0

    def root_configuration(self, joints: Floats) -> Floats:
        """Pinocchio's q for some joints, with the root link's frame on the world's."""
        return np.concatenate([(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0), joints])

    def upright_configuration(self, joints: Floats) -> Floats:
        """Pinocchio's q for some joints, with the body frame on the world's."""
        return np.concatenate([np.zeros(3), to_quaternion(self.upright), joints])

    def link_frame(self, link: str) -> int:
        """The frame of `model` that is this link's."""
        return int(self.model.getFrameId(link, pin.BODY))

    def servo_gains(self, joint_stiffness: float | None) -> tuple[Floats, Floats]:
        """Stiffness and damping of each joint's servo, given the `joint_stiffness` setting."""
        if not joint_stiffness:
            return self.stiffness, self.damping
        stiffness = np.full(len(self.joint_names), joint_stiffness)
        if self.legs:  # The setting is in N·m/rad.
            sliders = [joint.kind == "prismatic" for joint in self.description.moving]
            stiffness[sliders] /= (KNEE_LEVER * self.legs[0].length) ** 2
        return stiffness, self.damping * np.sqrt(stiffness / self.stiffness)
