"""The settings that every machine has. Each machine adds its own in a subclass."""

from __future__ import annotations

from dataclasses import dataclass

from robocn_ros.config.settings import Settings, setting
from robocn_ros.core.arrays import Vector3


@dataclass(frozen=True)
class MachineSettings(Settings):
    """Settings common to the machines."""

    autostart: bool = setting("flag", True, "Configure and activate without being asked.")
    rate: float = setting(
        "real",
        None,
        "Ticks per second. auto is 100, or 250 with torque control.",
        unit="Hz",
        low=1,
        high=2000,
    )
    marker_rate: float = setting(
        "real", 20.0, "Marker updates per second; 0 is off.", unit="Hz", low=0, high=200, live=True
    )
    smooth: bool = setting(
        "flag", True, "True: the motion that motors can follow. False: the solver's exact pose."
    )
    control: str = setting(
        "word",
        "position",
        "position: the motors are servos. torque: they apply an effort, with kp and kd.",
        choices=("position", "torque"),
    )
    reactive: bool | None = setting(
        "flag",
        None,
        "Answer what the robot senses. Auto does while an IMU is heard; false only previews.",
    )
    gait: str = setting("word", "walk", "The footfall pattern.", live=True)
    frequency: float | None = setting(
        "real",
        None,
        "Gait cycles per second; 0 holds still. The smooth motion raises it once the step is full.",
        unit="Hz",
        low=0,
        high=10,
        live=True,
    )
    phase: float = setting(
        "real", 0.0, "Added to the exact motion's phase.", unit="cycles", live=True
    )
    cruise: Vector3 = setting(
        "reals",
        (0.0, 0.0, 0.0),
        "[vx, vy, wz] to follow until the first cmd_vel.",
        unit="m/s, m/s, rad/s",
        low=-20,
        high=20,
        length=3,
        live=True,
    )
    routine: str = setting("text", "", "A file of tasks to carry out from the start, not `cruise`.")
    cmd_vel_timeout: float = setting(
        "real",
        0.5,
        "Stand when cmd_vel has been silent this long; 0 is never.",
        unit="s",
        low=0,
        high=3600,
        live=True,
    )
    enable_stamped_cmd_vel: bool = setting(
        "flag", False, "Take TwistStamped on cmd_vel instead of Twist."
    )
    joint_source: str = setting(
        "word",
        "plan",
        "plan: publish joint_states. measured: read them from a driver or a controller.",
        choices=("plan", "measured"),
    )
    joint_stiffness: float | None = setting(
        "real",
        None,
        "The servos' position gain, for sag compensation; 0 is off.",
        unit="N·m/rad",
        low=0,
        high=1e6,
    )
    publish_link_tf: bool = setting("flag", True, "Publish the transform of every link.")
    publish_odom_tf: bool = setting(
        "flag", True, "Publish the transform from odom to the root link.", live=True
    )
    frame_prefix: str = setting("text", "", "Put before every frame name, such as robot1/.")

    def for_motors(self) -> MachineSettings:
        """These settings as they build a robot that has real motors or a controller attached."""
        return self

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rate is None:
            vars(self)["rate"] = 250.0 if self.control == "torque" else 100.0
