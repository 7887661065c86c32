"""The conditions of a simulated run, which the motion is not told about."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from robocn_ros.config.settings import Settings, setting
from robocn_ros.core.arrays import Vector3
from robocn_ros.model.robot import Robot
from robocn_ros.terrain.courses import COURSES, build_course
from robocn_ros.terrain.courses.course import Course


class Hardware(NamedTuple):
    """What one kind of real robot senses, and the ranges that its faults are drawn from."""

    joints: bool = True
    efforts: bool = True
    foot_forces: bool = False
    sensor_noise: float = 1.0
    encoder_step: float = 0.0
    command_delay: tuple[float, float] = (0.0, 0.0)
    stiffness_error: float = 0.0


_SERVO = Hardware(
    efforts=False, encoder_step=0.0015, command_delay=(0.02, 0.02), stiffness_error=0.2
)
SENSES = {
    "ideal": Hardware(foot_forces=True, sensor_noise=0.0),
    "torque": Hardware(command_delay=(0.004, 0.01)),
    "servo": _SERVO,
    "pwm": _SERVO._replace(joints=False),
}
START_ROLLS = {"standing": 0.0, "left": -math.pi / 2, "right": math.pi / 2, "back": math.pi}
FASTEST_SHOVE = 20.0  # m/s
_KICK_TIMES = (2.0, 3.0)  # s: under way, and at any phase of the gait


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
    senses: str = setting(
        "word",
        "ideal",
        "The sensors, noise and delay of a real robot with torque motors, bus servos or PWM ones.",
        choices=tuple(SENSES),
    )
    sensor_noise: float = setting(
        "real",
        0.0,
        "The IMU's noise: 1 is 0.002 rad, 0.01 rad/s and 0.1 m/s² in each sample.",
        low=0,
        high=100,
    )
    encoder_step: float = setting(
        "real", 0.0, "Joint positions are read in steps of this.", unit="rad", low=0, high=0.1
    )
    terrain: str = setting("word", "flat", "What there is to walk on.", choices=COURSES)
    terrain_height: float | None = setting(
        "real",
        None,
        "The height of the kerb, the highest rubble, one stair or the ramp. Auto suits the robot.",
        unit="m",
        low=0,
        high=10,
    )
    terrain_tread: float | None = setting(
        "real",
        None,
        "The depth of each step of `stairs`. Auto is 0.95 of the standing height.",
        unit="m",
        low=0.01,
        high=2,
    )
    kick: float = setting(
        "real",
        0.0,
        "Change the robot's velocity by this, once.",
        unit="m/s",
        low=0,
        high=FASTEST_SHOVE,
    )
    kick_time: float | None = setting(
        "real", None, "When. Auto is by chance, from 2 to 3 s.", unit="s", low=0, high=1e6
    )
    kick_heading: float | None = setting(
        "real",
        None,
        "Which way: 0 is ahead at the start, 1.57 to the left. Auto is by chance.",
        unit="rad",
        low=-math.tau,
        high=math.tau,
    )
    start_pose: str = setting(
        "word",
        "standing",
        "Start standing, or lying on the left side, the right side or the back.",
        choices=tuple(START_ROLLS),
    )
    seed: int = setting(
        "whole", 0, "Decides all that is by chance in a simulation.", low=0, high=2**31 - 1
    )
    depth_camera: bool = setting("flag", False, "In a launch: publish a depth camera's `points`.")
    lidar: bool = setting("flag", False, "In a launch: publish a planar lidar's `scan`.")
    gui: bool = setting("flag", False, "Open the simulator's own window.")
    world: str = setting(
        "text", "", "A scene to use for the floor: MJCF for MuJoCo, or an SDF world for Gazebo."
    )
    spawn: tuple[float, float, float, float] = setting(
        "reals",
        (0.0, 0.0, 0.0, 0.0),
        "[x, y, z, yaw] of the spot in the world that the robot stands on.",
        unit="m, m, m, rad",
        low=-1e4,
        high=1e4,
        length=4,
    )

    ros_gz: bool | None = setting(
        "flag", None, "With sim:=gazebo: go through ros_gz. Auto does if it is installed."
    )

    def chance(self, purpose: str) -> np.random.Generator:
        """Random numbers from `seed`. Each purpose has its own, so one leaves the others alone."""
        return np.random.default_rng([self.seed, *purpose.encode()])

    def drawn(self) -> TrialSettings:
        """The same conditions with chance decided, and with `senses` filling in what is 0."""
        real, chance = SENSES[self.senses], self.chance("conditions")
        delay, error = chance.uniform(*real.command_delay), chance.uniform(-1.0, 1.0)
        time, heading = chance.uniform(*_KICK_TIMES), chance.uniform(-math.pi, math.pi)
        return dataclasses.replace(
            self,
            sensor_noise=self.sensor_noise or real.sensor_noise,
            encoder_step=self.encoder_step or real.encoder_step,
            command_delay=self.command_delay or delay,
            stiffness_error=self.stiffness_error or error * real.stiffness_error,
            kick_time=time if self.kick_time is None else self.kick_time,
            kick_heading=heading if self.kick_heading is None else self.kick_heading,
        )

    def course(self, robot: Robot) -> Course:
        """The terrain in the frame that the robot starts in, which is odom's."""
        course = build_course(
            self.terrain, robot, self.terrain_height, self.seed, self.terrain_tread
        )
        return course.seen_from(*self.spawn)

    def spawn_placement(self) -> pin.SE3:
        """The floor under the robot at its start, in the frame of the world or the terrain."""
        x, y, z, yaw = self.spawn
        return pin.SE3(pin.rpy.rpyToMatrix(0.0, 0.0, yaw), np.array([x, y, z]))

    def uphill_axis(self) -> Vector3:
        """The rotation vector that takes the floor's frame to a level one."""
        heading = self.slope_heading
        return (self.slope * math.sin(heading), -self.slope * math.cos(heading), 0.0)
