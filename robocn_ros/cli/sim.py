"""Run a physics trial, and print its figures.

The robot starts from standing and follows `cruise`. Besides the robot's own settings it takes
friction, payload, slope, slope_heading, stiffness_error, command_delay and gui, and for Gazebo
world and spawn. The exit status is 1 if the robot fell.
"""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import json
import time

from robocn_ros.analysis.plotting import new_figure, save_figure
from robocn_ros.analysis.trial.balance import trial_balance
from robocn_ros.analysis.trial.closed_loop import FEEDBACK, Tick
from robocn_ros.analysis.trial.frames import draw_frames, prepare_rendering
from robocn_ros.analysis.trial.plot import draw_trial
from robocn_ros.analysis.trial.run import Trial, run_trial
from robocn_ros.cli.arguments import add_robot_arguments, print_warnings, read_setup, seconds
from robocn_ros.cli.progress import Progress
from robocn_ros.cli.terminal import printable
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.drivers.sim.simulators import ENGINES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand's arguments."""
    add_robot_arguments(parser)
    parser.add_argument(
        "--engine", type=str.lower, choices=ENGINES, default=ENGINES[0], help="default mujoco"
    )
    parser.add_argument(
        "--seconds", type=seconds, default=10.0, metavar="S", help="simulated time (default 10)"
    )
    parser.add_argument(
        "--feedback",
        choices=list(FEEDBACK),
        default="imu",
        help="the sensors that the motion gets; each choice adds to the one before (default imu)",
    )
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    parser.add_argument("--plot", metavar="FILE", help="draw the margins, the ZMP and the forces")
    parser.add_argument("--frames", metavar="FILE", help="draw the robot at twelve even times")


def run(arguments: argparse.Namespace) -> int:
    """Run the trial, telling its progress and the motion's warnings on standard error."""
    setup = read_setup(arguments, [TrialSettings])
    figure = new_figure(arguments.plot, (12, 6.5)) if arguments.plot else None
    sheet = new_figure(arguments.frames, (13, 8)) if arguments.frames else None
    if sheet is not None:
        prepare_rendering()
    conditions = setup.group(TrialSettings)
    robot = setup.robot()
    motion = setup.motion(robot)
    print_warnings(robot)
    progress = Progress(arguments.seconds)
    began: float | None = None

    def watch(tick: Tick) -> None:
        nonlocal began
        progress.update(tick.truth.time, tick.state)
        if conditions.gui:  # A window is for watching, so it runs no faster than real time.
            began = began or time.monotonic()
            time.sleep(max(0.0, began + tick.truth.time - time.monotonic()))

    with contextlib.closing(progress):
        trial = run_trial(
            (robot, motion),
            setup.settings,
            arguments.seconds,
            trial_settings=conditions,
            engine=arguments.engine,
            feedback=arguments.feedback,
            watch=watch,
        )
    balance = trial_balance(trial)
    if arguments.json:
        report = {
            "robot": robot.name,
            "engine": arguments.engine,
            "command": setup.settings.cruise,
            **dataclasses.asdict(trial.figures),
            "stability": balance.summary_metrics(),
            "notices": list(progress.notices.values()),
        }
        print(json.dumps(report, indent=2))
    else:
        print(_table(trial, arguments.engine))
    if figure is not None:
        outcome = ": fell" if trial.fell else ""
        draw_trial(
            figure, trial, balance, f"{printable(robot.name)} in {arguments.engine}{outcome}"
        )
        save_figure(figure, arguments.plot)
    if sheet is not None:
        draw_frames(sheet, trial)
        save_figure(sheet, arguments.frames)
    return 1 if trial.fell else 0


def _signed(value: float) -> str:
    """Adding zero drops the sign of -0.000."""
    return f"{round(value, 3) + 0.0:.3f}"


def _table(trial: Trial, engine: str) -> str:
    figures, asked = trial.figures, trial.ticks[-1].command.twist
    outcome = "FELL after" if trial.fell else "stayed up for"
    rows = {
        "speed": f"{_signed(figures.speed)} m/s (asked {asked.vx:g})",
        "sideways speed": f"{_signed(figures.sideways_speed)} m/s (asked {asked.vy:g})",
        "turn rate": f"{_signed(figures.turn_rate)} rad/s (asked {asked.wz:g})",
        "distance": f"{figures.distance:.3f} m in {figures.steps} steps",
        "drift": f"{figures.drift:.1%}",
        "slip": f"{figures.slip:.1%}",
        "odometry error": f"{figures.odometry_error:.1%}",
        "tilt": f"{figures.tilt:.1f} degrees",
    }
    heading = f"{printable(trial.robot.name)} in {engine}: {outcome} {figures.seconds:g} s"
    return "\n".join([heading, *(f"  {name:<16}{text}" for name, text in rows.items())])
