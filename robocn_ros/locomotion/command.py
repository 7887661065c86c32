"""What the robot is asked to do."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import NamedTuple

from robocn_ros.config.machine_settings import MachineSettings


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
    """The body's offset from its stance: height in metres, attitude in radians (REP 103)."""

    height: float = 0.0
    roll: float = 0.0
    pitch: float = 0.0
    yaw: float = 0.0


@dataclass(frozen=True)
class Command:
    """One tick's orders. Every number is finite; only live settings change between ticks.

    Attributes:
        get_up: It has just been told to stand, which is what makes a fallen robot try.
    """

    settings: MachineSettings
    twist: Twist = Twist()
    body_pose: BodyPose = BodyPose()
    mode: Mode = Mode.GO
    get_up: bool = False
