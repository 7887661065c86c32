"""The monitor's settings, and what its launch file starts."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from robocn_ros.config.raw_values import RawValue, build_settings, resolve_path
from robocn_ros.config.settings import Settings, setting
from robocn_ros.config.settings_file import read_settings_file
from robocn_ros.estimation.margin_watch import StabilitySettings
from robocn_ros.ros.launch.bringup import Process, chosen
from robocn_ros.ros.launch.rviz import rviz_for
from robocn_ros.ros.nodes.settings import CommonLaunchSettings


@dataclass(frozen=True)
class MonitorSettings(Settings):
    """What the monitor watches, and how often."""

    autostart: bool = setting("flag", True, "Configure and activate without being asked.")
    rate: float = setting("real", 50.0, "Estimates per second.", unit="Hz", low=5, high=500)
    marker_rate: float = setting(
        "real", 20.0, "Marker updates per second; 0 is off.", unit="Hz", low=0, high=200, live=True
    )
    urdf: str = setting("text", "topic", "`topic` for robot_description, or a description file.")
    xacro_args: str = setting("text", "", "Arguments for a xacro file, as name:=value words.")
    feet: tuple[str, ...] = setting(
        "texts", (), "The foot links, if they are not found from the geometry."
    )
    forward: str | None = setting(
        "word",
        None,
        "The root link's axis that points forward.",
        choices=("x", "-x", "y", "-y", "z", "-z"),
    )
    frame_prefix: str = setting("text", "", "What the robot's TF puts before each link's name.")
    joint_timeout: float = setting(
        "real",
        1.0,
        "Fall silent when a leg's joint has not been heard for this long.",
        unit="s",
        low=0.01,
        high=3600,
        live=True,
    )


GROUPS: tuple[type[Settings], ...] = (CommonLaunchSettings, MonitorSettings, StabilitySettings)
"""What the launch file takes."""


def monitor_bringup(arguments: Mapping[str, str], namespace: str) -> list[Process]:
    """The monitor and RViz, for launch arguments and the whole namespace."""
    given: dict[str, RawValue] = {}
    if path := arguments.get("params_file"):
        given |= read_settings_file(path, ["monitor"], namespace).values
    given |= {
        name: RawValue(resolve_path(name, value, Path())) for name, value in arguments.items()
    }
    launch, monitor, stability = build_settings(given, GROUPS)
    assert isinstance(launch, CommonLaunchSettings)
    parameters = chosen(monitor) | chosen(stability) | {"use_sim_time": launch.use_sim_time}
    node = Process("monitor", parameters=parameters, essential=True)
    return [node, *(rviz_for(node) if launch.rviz else [])]
