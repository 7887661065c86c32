"""Launch descriptions for `ros2 launch`, made from the same processes that `robocn run` starts."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    GroupAction,
    OpaqueFunction,
    Shutdown,
)
from launch_ros.actions import Node

from robocn_ros.config.settings import Settings
from robocn_ros.core.errors import RobocnError
from robocn_ros.machines import find_machine
from robocn_ros.machines.loading import load_setup
from robocn_ros.ros.launch.bringup import GROUPS, Process, bringup
from robocn_ros.ros.launch.rviz import rviz_for
from robocn_ros.ros.nodes.settings import LaunchSettings

ProcessPlan = Callable[[Mapping[str, str], str], Sequence[Process]]
"""Gives the processes for the launch arguments and the whole namespace."""


class _Used(str):
    """A value that an earlier include of ours has taken.

    Arguments outlive the include that they were passed to, and would reach the next robot.
    Removing them would break a parent that still needs them, so they are marked; passing one
    again makes it plain text again.
    """


def machine_launch(name: str) -> Any:
    """The launch description of a machine."""

    def plan(arguments: Mapping[str, str], namespace: str) -> list[Process]:
        setup = load_setup(name, {**arguments, "namespace": namespace}, GROUPS)
        processes = bringup(setup, setup.group(LaunchSettings).namespace)
        return processes + (rviz_for(processes[0]) if setup.group(LaunchSettings).rviz else [])

    return describe(name, [*GROUPS, find_machine(name).settings_type], plan)


def describe(name: str, groups: Sequence[type[Settings]], plan: ProcessPlan) -> Any:
    """The description for NAME.launch.py, which takes each setting of `groups` as an argument."""
    declared = {key: item for group in groups for key, item in group.declarations().items()}

    def start(context: Any) -> list[Any]:
        typed = dict(word.split(":=", 1) for word in context.argv if ":=" in word)
        # On the command line every name is meant for us, so a misspelled one can be refused.
        launched = any(Path(word).name == f"{name}.launch.py" for word in sys.argv[1:])
        arguments = dict(typed) if launched else {}
        for key, value in context.launch_configurations.items():
            if key in declared and not isinstance(value, _Used):
                arguments[key] = value
                if key != "use_sim_time" and typed.get(key) != value:
                    context.launch_configurations[key] = _Used(value)
        own = arguments.get("namespace", "")
        pushed = (
            "" if own.startswith("/") else context.launch_configurations.get("ros_namespace", "")
        )
        namespace = "/".join(filter(None, f"{pushed}/{own}".split("/")))
        try:
            return [_action(each, namespace, launched) for each in plan(arguments, namespace)]
        except RobocnError as error:
            raise RuntimeError(f"robocn: {error}") from None

    # Only for --show-args: the group keeps these defaults from hiding what a YAML file says.
    documentation = GroupAction(
        [
            DeclareLaunchArgument(
                key,
                default_value=item.typed_default(),
                description=f"{item.meaning} ({item.allowed()})",
            )
            for key, item in declared.items()
        ]
    )
    return LaunchDescription([documentation, OpaqueFunction(function=start)])


def _action(process: Process, namespace: str, alone: bool) -> Any:
    common: dict[str, Any] = {"additional_env": dict(process.environment), "output": "screen"}
    common["sigterm_timeout"] = "8"  # A real robot needs up to 7 s to lie down.
    if process.essential and alone:  # A launch that includes ours is not ours to end.
        end = Shutdown(reason=f"{process.executable} ended")
        common["on_exit"] = lambda _event, context: None if context.is_shutdown else end
    if process.package is None:
        return ExecuteProcess(cmd=[process.executable, *process.command_line()], **common)
    return Node(
        package=process.package,
        executable=process.executable,
        namespace=f"/{namespace}" if namespace else None,
        arguments=process.command_line(),
        **common,
    )
