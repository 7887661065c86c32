"""Print the motion as CSV, a row for each tick.

The robot starts from standing and follows `cruise`, or with routine:=FILE that routine to its end;
the exit status is 1 if it fails. Units are metres, radians and seconds; base.* is the root link's
pose in odom. NAME is a joint's planned position, and NAME.command what its motor should be told.
For a passive joint, and with smooth:=false, the two are the same.
"""

from __future__ import annotations

import argparse
import contextlib
import csv
import io
import itertools
import math
import sys

import numpy as np

from robocn_ros.cli.arguments import add_robot_arguments, print_warnings, read_setup, seconds
from robocn_ros.cli.progress import Progress
from robocn_ros.cli.terminal import printable, tell
from robocn_ros.core.state import State
from robocn_ros.model.robot import Robot
from robocn_ros.runtime.loop import ControlLoop

_BASE = [f"base.{axis}" for axis in ("x", "y", "z", "qx", "qy", "qz", "qw")]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand's arguments."""
    add_robot_arguments(parser)
    parser.add_argument(
        "--seconds",
        type=seconds,
        metavar="S",
        help="how long to move (default 10, or a routine's length)",
    )


def run(arguments: argparse.Namespace) -> int:
    """Print each row as it is computed, and each of the motion's warnings once."""
    setup = read_setup(arguments)
    robot = setup.robot()
    loop = ControlLoop(robot, setup.motion(robot), setup.settings)
    print_warnings(robot)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    csv.writer(sys.stdout, lineterminator="\n").writerow(_header(robot))
    routine = loop.arbiter.task
    duration = arguments.seconds or (math.inf if routine else 10.0)
    progress = Progress(duration, counting=not sys.stdout.isatty())
    with contextlib.closing(progress):
        rate = setup.settings.rate
        for tick in itertools.takewhile(lambda n: n <= duration * rate + 1e-6, itertools.count()):
            state = loop.step(tick / rate, elapsed=1 / rate)
            print(",".join([f"{value + 0.0:.12g}" for value in _row(robot, state)]))
            progress.update(state.time, state)
            if routine and routine.done and not arguments.seconds:
                break
    if routine and not routine.succeeded:
        tell(f"{routine!r}" if routine.done else f"{routine.name} was cut short by --seconds")
    return 1 if routine and routine.reason else 0


def _header(robot: Robot) -> list[str]:
    """Name the columns so that no two are alike and a spreadsheet takes none for a formula."""
    names = ["time", "phase", *_BASE, "margin", "zmp_margin"]
    names += [name + suffix for name in robot.joint_names for suffix in ("", ".command")]
    names += [name + suffix for name in robot.feet for suffix in (".contact", ".load")]
    header: list[str] = []
    for name in names:
        column = printable(name)
        if column.lstrip().startswith(("=", "+", "-", "@")):
            column = "'" + column
        while column in header:
            column += "_"
        header.append(column)
    return header


def _row(robot: Robot, state: State) -> list[float]:
    commands = state.joint_positions
    if state.motors is not None:
        commands = np.where(robot.actuated, state.motors.positions, commands)
    return [
        state.time,
        state.phase,
        *state.base_position,
        *state.base_orientation,
        state.margin,
        state.zmp_margin,
        *np.column_stack([state.joint_positions, commands]).ravel().tolist(),
        *(value for foot in state.feet for value in (foot.contact, foot.load)),
    ]
