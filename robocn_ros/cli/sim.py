"""Run a physics trial, or a batch of seeded ones, and print the figures.

The robot starts from standing and follows `cruise`, or a `routine`. Besides the robot's own
settings it takes the conditions, such as terrain:=stairs, kick:=0.5, senses:=servo, friction:=0.4,
world:=FILE and seed:=7. The exit status is 1 if the robot fell or its routine failed, and for a
batch if any trial did not succeed.
"""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import functools
import json
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from robocn_ros.analysis.plotting import new_figure, save_figure
from robocn_ros.analysis.trial import frames
from robocn_ros.analysis.trial.balance import trial_balance
from robocn_ros.analysis.trial.batch import SuccessRate, run_batch
from robocn_ros.analysis.trial.closed_loop import FEEDBACK, Tick
from robocn_ros.analysis.trial.crossing import Verdict
from robocn_ros.analysis.trial.plot import draw_batch, draw_trial
from robocn_ros.analysis.trial.result import TrialResult, summed_trial
from robocn_ros.analysis.trial.run import LONGEST_TRIAL
from robocn_ros.cli.arguments import add_robot_arguments, print_warnings, read_setup, seconds
from robocn_ros.cli.progress import Progress
from robocn_ros.cli.terminal import printable
from robocn_ros.core.arrays import Floats
from robocn_ros.core.errors import InputError
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.drivers.sim.simulators import ENGINES
from robocn_ros.machines.loading import Setup
from robocn_ros.model.description import listed
from robocn_ros.model.robot import Robot

_MOST_TRIALS = 10_000
_PLOTTED_TICKS = 6000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand's arguments."""
    add_robot_arguments(parser)
    parser.add_argument(
        "--engine", type=str.lower, choices=ENGINES, default=ENGINES[0], help="default mujoco"
    )
    parser.add_argument(
        "--seconds",
        type=seconds,
        metavar="S",
        help="simulated time (default 10, or until the routine ends)",
    )
    parser.add_argument(
        "--feedback",
        choices=list(FEEDBACK),
        default="imu",
        help="the sensors that the motion gets; each choice adds to the one before (default imu)",
    )
    parser.add_argument(
        "--trials", type=_count, metavar="N", help="run N seeds, from `seed` on, on every core"
    )
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    parser.add_argument(
        "--plot",
        metavar="FILE",
        help="draw the margins, the ZMP and the forces, or a batch's paths",
    )
    parser.add_argument("--frames", metavar="FILE", help="draw the robot at twelve even times")
    parser.add_argument("--video", metavar="FILE", help="film the run, as .mp4, .webm or .gif")


def run(arguments: argparse.Namespace) -> int:
    """Run the trials, telling their progress on standard error."""
    setup = read_setup(arguments, [TrialSettings])
    figure = new_figure(arguments.plot, (12, 6.5)) if arguments.plot else None
    return (_one if arguments.trials is None else _batch)(arguments, setup, figure)


def _count(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10 and 0 < int(text) <= _MOST_TRIALS):
        raise argparse.ArgumentTypeError(f"must be from 1 to {_MOST_TRIALS}, not {text!r:.40}")
    return int(text)


def _play(
    arguments: argparse.Namespace,
    setup: Setup,
    robot: Robot,
    conditions: TrialSettings,
    watch: Callable[[Tick], None] | None = None,
    keep: int = 2,
) -> TrialResult:
    return summed_trial(
        (robot, setup.motion(robot)),
        setup.settings,
        _duration(arguments, setup),
        conditions,
        engine=arguments.engine,
        feedback=arguments.feedback,
        watch=watch,
        keep=keep,
        until_done=arguments.seconds is None,
        balance=arguments.json and arguments.trials is None,
    )


def _duration(arguments: argparse.Namespace, setup: Setup) -> float:
    return arguments.seconds or (LONGEST_TRIAL if setup.settings.routine else 10.0)


def _one(arguments: argparse.Namespace, setup: Setup, figure: Any) -> int:
    sheet = new_figure(arguments.frames, (13, 8)) if arguments.frames else None
    video = frames.Video(arguments.video) if arguments.video else None
    if sheet is not None or video is not None:
        frames.prepare_rendering()
    conditions, robot = setup.group(TrialSettings), setup.robot()
    print_warnings(robot)
    progress = Progress(_duration(arguments, setup))
    scenery = conditions if arguments.engine == "mujoco" else conditions.updated(world="")
    stage: frames.Studio | None = None
    began: float | None = None

    def watch(tick: Tick) -> None:
        nonlocal began, stage
        progress.update(tick.truth.time, tick.state)
        if stage is None and (sheet is not None or video is not None):
            stage = frames.Studio(robot, tick.state, scenery)
            stack.callback(stage.close)
        if stage is not None and video is not None:
            video.add(stage, tick.truth)
        if conditions.gui:  # A window is for watching, so it runs no faster than real time.
            began = began or time.monotonic()
            time.sleep(max(0.0, began + tick.truth.time - time.monotonic()))

    with contextlib.ExitStack() as stack:
        if video is not None:
            stack.callback(video.close)
        with contextlib.closing(progress):
            keep = 2 if figure is None else _PLOTTED_TICKS
            result = _play(arguments, setup, robot, conditions, watch, keep)
        title = f"{printable(robot.name)} in {arguments.engine}"
        if arguments.json:
            report = _heading(arguments, setup, robot) | _fields(result)
            report |= {"stability": result.stability, "notices": list(progress.notices.values())}
            print(json.dumps(report, indent=2))
        else:
            print(_table(title, result))
        if figure is not None:
            outcome = ": fell" if result.figures.fell else ""
            draw_trial(figure, result.tail, trial_balance(result.tail), title + outcome)
            save_figure(figure, arguments.plot)
        if stage is not None and sheet is not None:
            frames.draw_frames(sheet, stage, result.truths)
            save_figure(sheet, arguments.frames)
    return int(result.figures.fell or bool(result.routine and not result.routine.succeeded))


def _batch(arguments: argparse.Namespace, setup: Setup, figure: Any) -> int:
    conditions = setup.group(TrialSettings)
    if arguments.frames or arguments.video or conditions.gui:
        raise InputError("--frames, --video and gui show one trial: choose it with seed:=N")
    robot = setup.robot()
    print_warnings(robot)
    seeds = range(conditions.seed, conditions.seed + arguments.trials)
    results = list(run_batch(functools.partial(_seeded, arguments), seeds))
    rate = SuccessRate.of(not failure for failure, _, _ in results)
    title = f"{printable(robot.name)} in {arguments.engine}: succeeded in {rate}"
    if arguments.json:
        report = _heading(arguments, setup, robot) | rate._asdict()
        report |= {"success_rate": rate.rate, "interval": rate.interval}
        print(json.dumps(report | {"runs": [fields for _, fields, _ in results]}, indent=2))
    else:
        print(title)
        for failure in dict.fromkeys(failure for failure, _, _ in results if failure):
            some = [str(fields["seed"]) for why, fields, _ in results if why == failure]
            print(f"  {failure}: {len(some)}, with seed {listed(some)}")
    if figure is not None:
        paths = [(failure, path) for failure, _, path in results]
        draw_batch(figure, conditions.course(robot), paths, title)
        save_figure(figure, arguments.plot)
    return int(rate.successes < rate.trials)


def _seeded(arguments: argparse.Namespace, seed: int) -> tuple[str, dict[str, object], Floats]:
    """One trial of a batch, in a process of its own: how it failed, its fields and its path."""
    setup = read_setup(arguments, [TrialSettings])
    result = _play(arguments, setup, setup.robot(), setup.group(TrialSettings).updated(seed=seed))
    path = np.array([truth.com[:2] for truth in result.truths[:: -1 - len(result.truths) // 200]])
    return result.failure, _fields(result) | {"failure": result.failure or None}, path[::-1]


def _heading(arguments: argparse.Namespace, setup: Setup, robot: Robot) -> dict[str, object]:
    return {"robot": robot.name, "engine": arguments.engine, "command": setup.settings.cruise}


def _fields(result: TrialResult) -> dict[str, object]:
    fields = dataclasses.asdict(result.figures) | {"seed": result.tail.trial_settings.seed}
    if result.crossing is not None:
        fields["crossed"] = result.crossing is Verdict.CROSSED
    if task := result.routine:
        fields["routine"] = {"name": task.name, "status": task.status, "detail": task.detail}
    return fields


def _signed(value: float) -> str:
    """Adding zero drops the sign of -0.000."""
    return f"{round(value, 3) + 0.0:.3f}"


def _table(title: str, result: TrialResult) -> str:
    figures, asked = result.figures, result.tail.ticks[-1].command.twist
    outcome = "FELL after" if figures.fell else "stayed up for"
    if result.tail.trial_settings.start_pose != "standing":
        outcome = "was still DOWN after" if figures.fell else "was on its feet after"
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
    if result.crossing is not None:
        rows[result.tail.trial_settings.terrain] = result.crossing.value
    if result.routine is not None:
        rows["routine"] = printable(repr(result.routine))
    heading = f"{title}: {outcome} {figures.seconds:g} s"
    return "\n".join([heading, *(f"  {name:<16}{text}" for name, text in rows.items())])
