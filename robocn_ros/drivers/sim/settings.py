"""The conditions of a simulated run, which the motion is not told about."""

from __future__ import annotations

import math
from dataclasses import dataclass

from robocn_ros.config.settings import Settings, setting
from robocn_ros.core.arrays import Vector3


@dataclass(frozen=True)
class TrialSettings(Settings):
    """Settings of the simulators."""

    friction: float = setting(
        "real", 1.0, "Coefficient of friction between the robot and the floor.", low=0.01, high=5
    )
    payload: float = setting(
        "real", 0.0, "Mass added at the trunk's centre of mass.", unit="kg", low=0, high=1000
    )
    slope: float = setting(
        "real", 0.0, "How steeply the floor rises.", unit="rad", low=-0.8, high=0.8
    )
    slope_heading: float = setting(
        "real",
        0.0,
        "Which way is uphill: 0 is ahead, 1.57 to the left.",
        unit="rad",
        low=-math.tau,
        high=math.tau,
    )
    stiffness_error: float = setting(
        "real",
        0.0,
        "How much stiffer the servos are than the motion believes: -0.3 is 30% softer.",
        low=-0.95,
        high=5,
    )
    command_delay: float = setting(
        "real", 0.0, "How late each command reaches the servos.", unit="s", low=0, high=1
    )
    gui: bool = setting("flag", False, "Open the simulator's own window.")
    world: str = setting("text", "", "Gazebo only: an SDF world file. Empty is a level floor.")
    spawn: tuple[float, float, float, float] = setting(
        "reals",
        (0.0, 0.0, 0.0, 0.0),
        "Gazebo only: [x, y, z, yaw] of the spot in the world that the robot stands on.",
        unit="m, m, m, rad",
        low=-1e4,
        high=1e4,
        length=4,
    )

    ros_gz: bool | None = setting(
        "flag", None, "With sim:=gazebo: go through ros_gz. Auto does if it is installed."
    )

    def uphill_axis(self) -> Vector3:
        """The rotation vector that takes the floor's frame to a level one."""
        heading = self.slope_heading
        return (self.slope * math.sin(heading), -self.slope * math.cos(heading), 0.0)
