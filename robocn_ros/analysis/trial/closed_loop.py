"""The control loop, closed round a simulator."""

from __future__ import annotations

import dataclasses
from typing import NamedTuple

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.errors import InputError
from robocn_ros.core.measurement import Measurement
from robocn_ros.core.state import MotorCommand, State
from robocn_ros.drivers.driver import GroundTruth
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.drivers.sim.simulators import open_simulator
from robocn_ros.locomotion.command import Command
from robocn_ros.locomotion.motion import LONGEST_STEP, Motion
from robocn_ros.model.robot import Robot
from robocn_ros.runtime.loop import ControlLoop

FEEDBACK = {
    "none": (),
    "joints": ("joints",),
    "imu": ("joints", "imu"),
    "forces": ("joints", "imu", "foot_forces"),
}
"""The sensors that the motion may be given, by the name of the last one added."""


class Tick(NamedTuple):
    """One instant of a trial."""

    command: Command
    state: State
    measurement: Measurement
    truth: GroundTruth


def tick_period(settings: MachineSettings) -> float:
    """Seconds between two ticks of a simulation."""
    return min(1.0 / settings.rate, LONGEST_STEP)


class SimulatedLoop:
    """A simulated robot under its own control. It keeps no record. Call `close` last.

    Args:
        motion: Not yet stepped.
        feedback: A key of FEEDBACK.
        first_command: Orders for the pose to spawn in, in place of the arbiter's.

    Attributes:
        loop: Give orders to its `arbiter`, or a map to its `terrain`.
        simulator: To `shove`, and for its `course`.
        last: The newest tick.
    """

    def __init__(
        self,
        robot: Robot,
        motion: Motion,
        settings: MachineSettings,
        trial_settings: TrialSettings | None = None,
        *,
        engine: str = "mujoco",
        feedback: str = "imu",
        first_command: Command | None = None,
    ) -> None:
        if feedback not in FEEDBACK:
            raise InputError(f"feedback: must be one of {', '.join(FEEDBACK)}, not {feedback!r}")
        self._hidden = {name: None for name in FEEDBACK["forces"] if name not in FEEDBACK[feedback]}
        self._period = tick_period(settings)
        self.loop = ControlLoop(robot, motion, settings)
        first = self.loop.step(0.0, command=first_command)
        self.simulator = open_simulator(
            engine, robot, first, settings.joint_stiffness, trial_settings
        )
        self.last: Tick | None = None

    @property
    def time(self) -> float:
        """When the next tick will be."""
        return 0.0 if self.last is None else self.last.truth.time + self._period

    def tick(self, command: Command | None = None) -> Tick:
        """Move the robot on by a period, then decide. `command` stands in for the arbiter's."""
        if self.last is None:
            measurement, elapsed = self.simulator.start(), 0.0
        else:
            state, elapsed = self.last.state, self._period
            # An exact motion has no commands; its pose is sent, which shows why it has none.
            motors = state.motors or MotorCommand.for_servos(state.reference.joint_positions)
            measurement = self.simulator.step(motors, elapsed)
        truth = self.simulator.truth()
        sensed = dataclasses.replace(measurement, **self._hidden)
        state = self.loop.step(truth.time, sensed, elapsed, command)
        self.last = Tick(command or self.loop.arbiter.command(), state, measurement, truth)
        return self.last

    def close(self) -> None:
        """Free the simulator."""
        self.simulator.close()
