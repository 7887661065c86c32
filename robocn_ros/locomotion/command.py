"""What the robot is asked to do."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import NamedTuple

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.arrays import Vector3


class Mode(enum.Enum):
    """GO follows the twist, STAND ignores it, and REST also lowers the body."""

    GO = "go"
    STAND = "stand"
    REST = "rest"


class Twist(NamedTuple):
    """Speed over the ground: forward and leftward in m/s, anticlockwise in rad/s."""

    vx: float = 0.0
    vy: float = 0.0
    wz: float = 0.0


class BodyPose(NamedTuple):
    """The body's offset from its stance, in metres and radians: x forward, y left (REP 103)."""

    height: float = 0.0
    roll: float = 0.0
    pitch: float = 0.0
    yaw: float = 0.0
    x: float = 0.0
    y: float = 0.0


class Keyframe(NamedTuple):
    """One statically balanced pose of a gesture, as offsets from the stand that it began in.

    Attributes:
        leg: The one of Robot.legs whose foot is off the ground, if any.
        foot: That foot's offset from where it stood, along base_footprint's axes.
        unloaded: The body's offset at which that foot can be lifted and put down.
    """

    body: BodyPose = BodyPose()
    leg: int | None = None
    foot: Vector3 = (0.0, 0.0, 0.0)
    unloaded: BodyPose = BodyPose()


@dataclass(slots=True)
class Command:
    """One tick's orders. Every number is finite; only live settings change between ticks.

    Attributes:
        get_up: It has just been told to stand, which is what makes a fallen robot try.
        gesture: A pose to take and hold, from a settled stand. None returns to that stand.
    """

    settings: MachineSettings
    twist: Twist = Twist()
    body_pose: BodyPose = BodyPose()
    mode: Mode = Mode.GO
    get_up: bool = False
    gesture: Keyframe | None = None
