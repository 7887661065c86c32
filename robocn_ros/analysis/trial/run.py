"""Running a motion against a physics engine, and keeping the record."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from robocn_ros.analysis.trial.figures import FallWatch, Figures, Tick, measure
from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.errors import InputError
from robocn_ros.core.measurement import Measurement
from robocn_ros.core.state import MotorCommand, Reference
from robocn_ros.drivers.driver import GroundTruth
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.drivers.sim.simulators import open_simulator
from robocn_ros.locomotion.command import Command, Twist
from robocn_ros.locomotion.motion import LONGEST_STEP, Motion
from robocn_ros.machines.machine import Machine
from robocn_ros.model.robot import Robot
from robocn_ros.runtime.loop import ControlLoop

MOST_TICKS = 400_000
"""Every tick is kept, at about 6 KB each."""

FEEDBACK = {
    "none": (),
    "joints": ("joints",),
    "imu": ("joints", "imu"),
    "forces": ("joints", "imu", "foot_forces"),
}
"""The sensors that the motion may be given, by the name of the last one added."""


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
        return measure(self.robot, self.ticks, self.fell, min(5.0, self.ticks[-1].truth.time / 3))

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
) -> Trial:
    """Stand the robot on the floor and let its motion drive it, at the `rate` setting.

    Args:
        subject: A machine, or a robot and a motion that has not yet been stepped.
        command: Gives the orders at a time. Without it the robot is told to `cruise`.
        feedback: A key of FEEDBACK.
        watch: Called with each tick as it happens.
    """
    dt = min(1.0 / settings.rate, LONGEST_STEP)
    if not dt <= seconds <= MOST_TICKS * dt:
        raise InputError(f"seconds: must be from {dt:g} to {MOST_TICKS * dt:g}, not {seconds:g}")
    if feedback not in FEEDBACK:
        raise InputError(f"feedback: must be one of {', '.join(FEEDBACK)}, not {feedback!r}")
    if isinstance(subject, Machine):
        robot = subject.robot(settings, None)
        motion = subject.motion(robot, settings)
    else:
        robot, motion = subject
    trial_settings = trial_settings or TrialSettings()
    cruising = Command(settings, Twist(*settings.cruise))
    orders = command or (lambda time: cruising)
    hidden = {name: None for name in FEEDBACK["forces"] if name not in FEEDBACK[feedback]}

    loop = ControlLoop(robot, motion, settings)
    first_state = loop.step(0.0, command=orders(0.0))
    simulator = open_simulator(engine, robot, first_state, settings.joint_stiffness, trial_settings)
    has_fallen = FallWatch(robot)
    ticks: list[Tick] = []
    with contextlib.closing(simulator):
        measurement = simulator.start()
        for index in range(math.floor(seconds / dt + 1e-9) + 1):
            truth = simulator.truth()
            order = orders(truth.time)
            sensed = dataclasses.replace(measurement, **hidden)
            state = loop.step(truth.time, sensed, dt if index else 0.0, order)
            ticks.append(Tick(order, state, measurement, truth))
            if watch is not None:
                watch(ticks[-1])
            if index and has_fallen(ticks[-1]):
                return Trial(robot, trial_settings, ticks, fell=True)
            # An exact motion has no commands; its pose is sent, which shows why it has none.
            motors = state.motors or MotorCommand.for_servos(state.reference.joint_positions)
            measurement = simulator.step(motors, dt)
    return Trial(robot, trial_settings, ticks, fell=False)
