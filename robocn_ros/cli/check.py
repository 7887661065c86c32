"""Tell what a robot can do before it moves.

Prints the legs that were found, what was assumed, and for each gait the safe speeds, the least
margins and how much of each joint's limits is used. It ends by walking the configured gait in
MuJoCo, if that is installed. The exit status is 1 if real motors could not follow that gait, or
if the robot falls or is slow in that trial.
"""

from __future__ import annotations

import argparse
import json
import os
from pathlib import Path

from robocn_ros.analysis.check.gaits import Check, check_robot
from robocn_ros.analysis.check.plot import draw_check
from robocn_ros.analysis.check.report import check_data, check_text, resolved_text
from robocn_ros.analysis.plotting import new_figure, save_figure
from robocn_ros.cli.arguments import add_robot_arguments, print_warnings, read_setup
from robocn_ros.cli.terminal import printable, status
from robocn_ros.config.settings_file import write_settings_file
from robocn_ros.core.errors import InputError
from robocn_ros.machines.loading import Setup
from robocn_ros.machines.walker.settings import FOR_BUILT_IN
from robocn_ros.model.discovery.body_frame import AXES, axis_name


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand's arguments."""
    add_robot_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("--plot", metavar="FILE", help="draw footfalls, margins and joint use")
    parser.add_argument("--no-trial", action="store_true", help="skip the physics trial")
    parser.add_argument("--write", metavar="FILE", help="save the settings as YAML, to edit")


def run(arguments: argparse.Namespace) -> int:
    """Check the robot, and write whichever files were asked for."""
    setup = read_setup(arguments)
    figure = new_figure(arguments.plot, (12, 8)) if arguments.plot else None
    if arguments.write:
        _check_target(arguments.write, arguments.robot, arguments.overrides.get("params_file", ""))
    with status("Loading the robot and rehearsing each gait..."):
        robot = setup.robot()
        motion, trial = setup.motion(robot), not arguments.no_trial
        check = check_robot(setup.machine, robot, motion, setup.settings, trial)
    if arguments.write:
        _write(arguments.write, setup, check)
    if figure is not None:
        draw_check(figure, check)
        save_figure(figure, arguments.plot)
    if arguments.json:
        print_warnings(robot)
        print(json.dumps(check_data(check), indent=2))
    else:
        print(printable(check_text(check, trial)))
    return 1 if check.problems else 0


def _check_target(target: str, *sources: str) -> None:
    path = Path(target).expanduser()
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{target}: a settings file's name must end in .yaml")
    for source in map(os.path.expanduser, sources):
        if path.exists() and os.path.exists(source) and path.samefile(source):
            raise InputError(f"{target}: is the file being checked, and would lose its comments")


def _write(path: str, setup: Setup, check: Check) -> None:
    """Save what was found. What differs from gait to gait stays `auto`, and is told on top."""
    settings, robot = setup.settings, check.robot
    names = list(settings.declarations())
    if robot.legs and settings.values().get("urdf"):
        axes = {"forward": axis_name(robot.upright[0]), "up": axis_name(robot.upright[2])}
        settings = settings.updated(feet=robot.feet, **axes if {*axes.values()} <= {*AXES} else {})
        names = [name for name in names if name in setup.given or name not in FOR_BUILT_IN]
    heading = [f"Settings for {robot.name}. Here is what auto stands for in each gait:"]
    heading += [
        f"{name}: {resolved_text(gait)}"
        for name, gait in check.gaits.items()
        if gait.resolved and (name == check.gait or not (gait.problems or name == "stand"))
    ]
    pose = [
        f"{robot.joint_names[joint]}={round(robot.stance[joint], 3) + 0.0:g}"
        for leg in robot.legs
        for joint in leg.joints
    ]
    if pose and "stance" in names:
        heading.append(f"It stands with stance: [{', '.join(pose)}]")
    write_settings_file(path, setup.machine.name, settings, names, "\n".join(heading))
