"""The settings of a machine's node that are not the machine's own, and those of a launch."""

from __future__ import annotations

import re
from dataclasses import dataclass

from robocn_ros.config.settings import Conflicts, Settings, setting
from robocn_ros.viewer.settings import ViewerSettings


@dataclass(frozen=True)
class NodeSettings(ViewerSettings):
    """What the node is connected to."""

    controller: str = setting(
        "word",
        "none",
        "The kind of ros2_control controller to stream to.",
        choices=("none", "position", "trajectory", "effort", "impedance"),
    )
    controller_name: str | None = setting(
        "text",
        None,
        "Its node name; for impedance, how its five controllers' names begin. auto is as "
        "`robocn ros2_control` writes them.",
    )
    gamepad: bool = setting("flag", False, "Obey `joy`.")
    gamepad_mapping: str = setting(
        "text", "", "A file that says what each button and axis does. It turns `gamepad` on."
    )
    open_loop: bool = setting("flag", False, "The hardware reports no joint states.")
    publish_description: bool = setting(
        "flag", True, "Publish robot_description. Never when `urdf` is `topic`."
    )
    calibration: str = setting(
        "text", "", "A calibration file: legs are planned within its `max_speed`. `servos` sets it."
    )
    refuse_infeasible: bool = setting(
        "flag", False, "Fail configure, instead of warning, if motors could not follow the motion."
    )

    def conflicts(self) -> Conflicts:
        name = self.controller_name
        if name is None or re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", name, re.ASCII):
            return
        yield ("controller_name", f"{name!r} must be letters, digits and _, as in leg_controller")


@dataclass(frozen=True)
class CommonLaunchSettings(Settings):
    """What every launch file takes."""

    params_file: str = setting("text", "", "A YAML file of parameters.")
    namespace: str = setting(
        "text", "", "The namespace of the nodes and topics, and the default `frame_prefix`."
    )
    rviz: bool = setting("flag", True, "Open RViz, if it is installed and there is a screen.")
    use_sim_time: bool = setting("flag", False, "Follow /clock.")

    def conflicts(self) -> Conflicts:
        if re.fullmatch(r"/?([A-Za-z_]\w*(/[A-Za-z_]\w*)*/?)?", self.namespace, re.ASCII):
            return
        yield ("namespace", f"{self.namespace!r} must be letters, digits and _, as in robot1")


@dataclass(frozen=True)
class LaunchSettings(CommonLaunchSettings):
    """What gets started beside a machine's node."""

    sim: str = setting("word", "none", "The simulator.", choices=("none", "mujoco", "gazebo"))
    servos: str = setting("text", "", "A calibration file: drive the servos that it describes.")
    clock: str | None = setting(
        "word",
        None,
        "own: a `clock` topic in the robot's namespace. external: /clock. wall: steady time.",
        choices=("own", "external", "wall"),
    )

    def conflicts(self) -> Conflicts:
        yield from super().conflicts()
        if self.sim != "none" and self.servos:
            yield ("servos", "a simulator and servos cannot both be driven")
        if self.sim != "none" and self.clock == "wall":
            yield ("clock", "a simulator keeps the time, so choose external or own")
        if self.use_sim_time and self.clock == "wall":
            yield ("clock", "wall contradicts use_sim_time:=true")


@dataclass(frozen=True)
class ClockSettings(Settings):
    """The bundled clock."""

    speed: float = setting(
        "real", 1.0, "Clock seconds per second; 0 pauses.", low=0, high=10, live=True
    )
    rate: float = setting(
        "real", 100.0, "Messages per second at speed 1 or less.", unit="Hz", low=1, high=2000
    )
