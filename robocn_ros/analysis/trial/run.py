"""Running a motion against a physics engine, and keeping the record."""

from __future__ import annotations

import collections
import contextlib
import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from robocn_ros.analysis.trial.closed_loop import SimulatedLoop, Tick, tick_period
from robocn_ros.analysis.trial.figures import FallWatch, Figures, measure
from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.errors import InputError
from robocn_ros.core.measurement import Measurement
from robocn_ros.core.state import Reference
from robocn_ros.drivers.driver import GroundTruth
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.locomotion.command import Command
from robocn_ros.locomotion.motion import Motion
from robocn_ros.machines.machine import Machine
from robocn_ros.model.robot import Robot

MOST_TICKS = 400_000
"""When every tick is kept, at about 10 KB each."""
LONGEST_TRIAL = 86_400.0  # s


@dataclass(frozen=True, eq=False)
class Trial:
    """A finished run. It ends early if the robot fell."""

    robot: Robot
    trial_settings: TrialSettings
    ticks: Sequence[Tick]
    fell: bool

    @functools.cached_property
    def states(self) -> list[Reference]:
        """What the motion intended at each tick."""
        return [tick.state.reference for tick in self.ticks]

    @functools.cached_property
    def measurements(self) -> list[Measurement]:
        """What every sensor read at each tick, whether or not the motion was given it."""
        return [tick.measurement for tick in self.ticks]

    @functools.cached_property
    def truths(self) -> list[GroundTruth]:
        """What the robot really did at each tick."""
        return [tick.truth for tick in self.ticks]

    @functools.cached_property
    def figures(self) -> Figures:
        """The whole run's figures. Speeds leave out its first third, or 5 s if that is less."""
        return measure(self.robot, self.ticks, self.fell)

    def between(self, start: float, end: float) -> Figures:
        """The figures of the part of the run between two times, speeds included."""
        ticks = [tick for tick in self.ticks if start - 1e-9 <= tick.truth.time <= end + 1e-9]
        if len(ticks) < 2:
            raise InputError(
                f"the trial ran from 0 to {self.ticks[-1].truth.time:g} s, "
                f"and has nothing between {start:g} and {end:g} s"
            )
        return measure(self.robot, ticks, self.fell and ticks[-1] is self.ticks[-1], 0.0)


def run_trial(
    subject: Machine | tuple[Robot, Motion],
    settings: MachineSettings,
    seconds: float,
    command: Callable[[float], Command] | None = None,
    *,
    trial_settings: TrialSettings | None = None,
    engine: str = "mujoco",
    feedback: str = "imu",
    watch: Callable[[Tick], None] | None = None,
    operator: Callable[[SimulatedLoop], bool | None] | None = None,
    through_falls: bool = False,
    keep: int | None = None,
) -> Trial:
    """Stand the robot on the floor and let its motion drive it, at the `rate` setting.

    Args:
        subject: A machine, or a robot and a motion that has not yet been stepped.
        command: Gives the orders at a time. Without it the arbiter does, from `cruise` on.
        feedback: A key of FEEDBACK.
        watch: Called with each tick as it happens.
        operator: Called before each tick, to give orders or shoves. True from it ends the trial.
        through_falls: Go on after a fall, as a robot that starts lying down always does. `fell`
            then says whether it is down at the end.
        keep: How many of the last ticks the record holds; by default all.
    """
    dt = tick_period(settings)
    longest = MOST_TICKS * dt if keep is None else LONGEST_TRIAL
    if not dt <= seconds <= longest:
        raise InputError(f"seconds: must be from {dt:g} to {longest:g}, not {seconds:g}")
    if isinstance(subject, Machine):
        robot = subject.robot(settings, None)
        motion = subject.motion(robot, settings)
    else:
        robot, motion = subject
    trial_settings = trial_settings or TrialSettings()
    through_falls = through_falls or trial_settings.start_pose != "standing"
    run = SimulatedLoop(
        robot,
        motion,
        settings,
        trial_settings,
        engine=engine,
        feedback=feedback,
        first_command=command(0.0) if command else None,
    )
    has_fallen, fell = FallWatch(robot), False
    ticks: collections.deque[Tick] = collections.deque(maxlen=keep)
    with contextlib.closing(run):
        for index in range(math.floor(seconds / dt + 1e-9) + 1):
            if operator is not None and operator(run) and index > 1:
                break
            ticks.append(run.tick(command(run.time) if command else None))
            if watch is not None:
                watch(ticks[-1])
            fell = index > 0 and has_fallen(ticks[-1])
            if fell and not through_falls:
                break
    return Trial(robot, trial_settings, list(ticks), fell)
