"""The control loop: estimate, decide, actuate. It knows no ROS, thread or device."""

from __future__ import annotations

import math

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.measurement import Measurement
from robocn_ros.core.state import State
from robocn_ros.estimation.estimator import StateEstimator
from robocn_ros.estimation.margin_watch import StabilitySettings
from robocn_ros.locomotion.behaviours import BehaviourMachine
from robocn_ros.locomotion.command import Command
from robocn_ros.locomotion.motion import LONGEST_STEP, Motion, Situation
from robocn_ros.locomotion.reactive.switch import with_reflexes
from robocn_ros.model.robot import Robot
from robocn_ros.runtime.arbiter import CommandArbiter
from robocn_ros.terrain.terrain import FLAT, Terrain

_LEAP = 0.5
"""Seconds between two ticks beyond which the clock is taken to have jumped."""
_NOTHING = Measurement()


def bounded_step(elapsed: float, period: float) -> float:
    """How far to advance after `elapsed` seconds: not at all on a jump, a little after a stall."""
    if not 0.0 < elapsed <= max(_LEAP, 3.0 * period):
        return 0.0
    return min(elapsed, max(LONGEST_STEP, 1.5 * period))


class ControlLoop:
    """One robot's estimator, orders and behaviours, run in that order. Not thread-safe.

    Args:
        motion: The machine's motion for these settings, not yet stepped.

    Attributes:
        arbiter: Takes the operator's orders, and holds the live settings.
        terrain: What is known of the ground. Replace it at any time.
        state: The result of the last tick.
    """

    def __init__(
        self,
        robot: Robot,
        motion: Motion,
        settings: MachineSettings,
        stability: StabilitySettings | None = None,
    ) -> None:
        self.robot, self._stability = robot, stability or StabilitySettings()
        self.arbiter = CommandArbiter(motion, settings, robot)
        self._time: float | None = None
        self.start_again(motion)

    def start_again(self, motion: Motion) -> None:
        """Forget the past, for a robot that has been put back at its start. The orders stay."""
        self.motion = self.arbiter.motion = with_reflexes(self.robot, motion, self.arbiter.settings)
        self.terrain: Terrain = FLAT
        self.state: State | None = None
        self._estimator = StateEstimator(self.robot, self._stability)
        self._behaviours = BehaviourMachine(self.robot, self.motion)
        self.resume(restart=False)

    def step(
        self,
        time: float,
        measurement: Measurement = _NOTHING,
        elapsed: float | None = None,
        command: Command | None = None,
    ) -> State:
        """Advance to `time`. The first tick takes no time, and gives the pose to spawn in.

        Args:
            elapsed: Seconds since the last tick, if a steadier clock has measured them.
            command: Orders to follow in place of the arbiter's.
        """
        if self._time is None:
            elapsed = 0.0
        elif elapsed is None:
            elapsed = time - self._time
        self._time = time
        command = command or self.arbiter.update(elapsed, self.state)
        dt = bounded_step(elapsed, 1.0 / command.settings.rate)
        if dt <= LONGEST_STEP:
            return self._tick(time, dt, command, measurement)
        pieces = math.ceil(dt / LONGEST_STEP - 1e-9)
        piece = min(dt / pieces, LONGEST_STEP)
        for left in range(pieces - 1, 0, -1):
            self._tick(time - left * piece, piece, command, measurement)
        return self._tick(time, piece, command, measurement)

    def resume(self, *, restart: bool) -> None:
        """Carry on after a break in the ticks; with `restart`, from the next measured joints."""
        self._time = None
        self.arbiter.resume()
        if restart:
            self._behaviours.restart()

    def _tick(self, time: float, dt: float, command: Command, measurement: Measurement) -> State:
        estimator, last = self._estimator, self.state
        measurement = estimator.completed(measurement, last)
        estimate = estimator.update(time, dt, measurement, last)
        situation = Situation(time, dt, command, measurement, estimate, self.terrain)
        decision = self._behaviours.step(situation, last)
        if estimator.notices or self.arbiter.notices:
            notices = [*decision.notices, *estimator.notices, *self.arbiter.notices]
            decision = decision._replace(notices=notices)
        belief = estimate or estimator.follow(decision, measurement, last)
        self.state = State.of(decision, belief, self._behaviours.behaviour)
        return self.state
