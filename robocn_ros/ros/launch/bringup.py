"""What gets started: the one description behind the launch files and `robocn run`."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from robocn_ros.config.settings import Settings
from robocn_ros.core.errors import SettingsError
from robocn_ros.drivers.sim.settings import SENSES, TrialSettings
from robocn_ros.estimation.margin_watch import StabilitySettings
from robocn_ros.locomotion.motion import NO_MOTOR_COMMANDS
from robocn_ros.machines.loading import Setup
from robocn_ros.ros.nodes.settings import LaunchSettings, NodeSettings
from robocn_ros.ros.ros2_control.controller_files import TORQUE_KINDS

GROUPS: tuple[type[Settings], ...] = (
    LaunchSettings,
    NodeSettings,
    StabilitySettings,
    TrialSettings,
)
"""What a launch takes besides the machine's own settings."""


@dataclass(frozen=True)
class Process:
    """One program to start, in the robot's namespace.

    Attributes:
        package: Its ROS package, or None for a program on the PATH that is not a node.
        arguments: What goes before the ROS arguments.
        essential: The robot cannot run without it, so the launch ends when it does.
    """

    executable: str
    package: str | None = "robocn"
    parameters: Mapping[str, Any] = field(default_factory=dict)
    remappings: Mapping[str, str] = field(default_factory=dict)
    arguments: Sequence[str] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    essential: bool = False

    def command_line(self) -> list[str]:
        """Its arguments, but for the namespace. JSON quotes each value as rcl's YAML needs."""
        if self.package is None:
            return list(self.arguments)
        words = [*self.arguments, "--ros-args"]
        for name, value in self.parameters.items():
            # ROS cannot give an empty list a type, and Settings reads it as text.
            shown = "[]" if value in ([], ()) else value
            words += ["-p", f"{name}:={json.dumps(shown, ensure_ascii=False)}"]
        for old, new in self.remappings.items():
            words += ["-r", f"{old}:={new}"]
        return words


def chosen(settings: Settings) -> dict[str, Any]:
    """The values that differ from their defaults, as parameters."""
    declared = settings.declarations()
    return {
        name: value
        for name, value in settings.values().items()
        if getattr(settings, name) != declared[name].default
    }


def bringup(setup: Setup, namespace: str) -> list[Process]:
    """The processes for a setup that was loaded with GROUPS, the machine's node first.

    `namespace` is the whole one, with any that an including launch file has pushed.
    """
    launch, wiring = setup.group(LaunchSettings), setup.group(NodeSettings)
    simulated = launch.sim != "none"
    hardware = bool(launch.servos) or wiring.controller != "none"
    # No motion exists yet: the description may still be on its way on a topic.
    if (simulated or hardware) and not setup.settings.smooth:
        raise SettingsError(NO_MOTOR_COMMANDS, setting="smooth")
    if launch.servos and wiring.controller != "none":
        raise SettingsError("choose either servos or a controller", setting="servos")
    if simulated and wiring.controller != "none":
        raise SettingsError(
            "`sim` drives the joints itself. For Gazebo under ros2_control, see "
            "`robocn ros2_control --help`",
            setting="controller",
        )

    clock = launch.clock or (
        "external" if simulated or launch.use_sim_time else "wall" if hardware else "own"
    )
    timing = {"use_sim_time": clock != "wall"}
    remappings = {"/clock": "clock"} if clock == "own" else {}
    parameters = chosen(setup.settings) | chosen(wiring) | _implied(setup, namespace) | timing
    parameters |= chosen(setup.group(StabilitySettings))
    processes = [Process(setup.machine.name, parameters=parameters, remappings=remappings)]
    if simulated or launch.servos:
        processes += _drivers(setup, processes[0])
    if wiring.controller in TORQUE_KINDS and clock == "wall":
        names = {name: getattr(wiring, name) for name in ("controller", "controller_name")}
        watched = {name: value for name, value in names.items() if value}
        processes.append(Process("torque_watchdog", parameters=watched, essential=True))
    if clock == "own" and not simulated:
        processes.append(Process("clock", parameters={"rate": setup.settings.rate}))
    return processes


def _implied(setup: Setup, namespace: str) -> dict[str, Any]:
    """The settings that follow from what the robot is connected to, unless the user set them."""
    launch, wiring = setup.group(LaunchSettings), setup.group(NodeSettings)
    implied: dict[str, Any] = {}
    hardware = bool(launch.servos) or wiring.controller != "none"
    if launch.sim != "none" and not SENSES[setup.group(TrialSettings).senses].joints:
        implied["open_loop"] = True
    elif (hardware or launch.sim != "none") and not wiring.open_loop:
        implied["joint_source"] = "measured"
    if hardware:
        implied |= {"cruise": [0.0, 0.0, 0.0], "refuse_infeasible": True}
    if launch.servos:
        implied["calibration"] = launch.servos
    if wiring.controller != "none" or getattr(setup.settings, "urdf", "") == "topic":
        # The user's robot_state_publisher has the description and the links, under its names.
        implied |= {"publish_description": False, "publish_link_tf": False}
    elif namespace.strip("/"):
        implied["frame_prefix"] = f"{namespace.strip('/')}/"
    return {name: value for name, value in implied.items() if name not in setup.given}


def _drivers(setup: Setup, node: Process) -> list[Process]:
    """The simulator or the servo bus."""
    launch = setup.group(LaunchSettings)
    own = setup.settings.declarations()
    parameters = {name: value for name, value in node.parameters.items() if name in own}
    parameters["machine"] = setup.machine.name
    if launch.servos:
        parameters |= {"servos": launch.servos, "use_sim_time": node.parameters["use_sim_time"]}
    else:
        parameters |= {"sim": launch.sim} | chosen(setup.group(TrialSettings))
    return [Process("driver", parameters=parameters, remappings=node.remappings, essential=True)]
