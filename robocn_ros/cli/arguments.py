"""Arguments that several subcommands share."""

from __future__ import annotations

import argparse
import math
from collections.abc import Sequence

from robocn_ros.cli.terminal import tell
from robocn_ros.config.settings import Settings
from robocn_ros.machines.loading import Setup, load_setup
from robocn_ros.model.robot import Robot
from robocn_ros.ros.launch.bringup import GROUPS


def add_robot_arguments(parser: argparse.ArgumentParser, default: str | None = None) -> None:
    """Accept ROBOT and `name:=value`, as `arguments.robot` and `arguments.overrides`."""
    parser.add_argument(
        "robot",
        metavar="ROBOT",
        nargs="?" if default else None,
        default=default,
        help="walker, bear, spine, hopper, a preset, or a YAML, URDF, xacro, SDF or MJCF file",
    )
    parser.set_defaults(overrides={})
    parser.epilog = (
        "Settings go anywhere after the subcommand as name:=value, such as gait:=trot.\n"
        "`robocn check ROBOT --write FILE.yaml` saves a robot's, each with its meaning and range;\n"
        "docs/reference.md lists them all."
    )


def read_setup(arguments: argparse.Namespace, groups: Sequence[type[Settings]] = ()) -> Setup:
    """Load ROBOT with its overrides. A file that suits the launch suits every subcommand."""
    return load_setup(arguments.robot, arguments.overrides, groups, unused=GROUPS)


def seconds(text: str) -> float:
    """An argparse type for a duration."""
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value < 1e9:
        raise argparse.ArgumentTypeError(f"must be a positive number of seconds, not {text!r}")
    return value


def print_warnings(robot: Robot) -> None:
    """Tell what should be fixed in the robot's file."""
    for warning in robot.warnings:
        tell(f"warning: {warning}")
