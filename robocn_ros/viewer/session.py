"""A robot, its clock and its page in one process, without ROS."""

from __future__ import annotations

import contextlib
import dataclasses
import threading
import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from robocn_ros.analysis.trial.figures import FallWatch, Tick
from robocn_ros.core.errors import RobocnError
from robocn_ros.core.measurement import Measurement
from robocn_ros.core.rotations import to_matrix, turn_between
from robocn_ros.core.state import NO_SUPPORT, Decision, Foot, Level, Notice, State
from robocn_ros.drivers.driver import Simulator
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.drivers.sim.simulators import open_simulator
from robocn_ros.estimation.balance import BalanceEstimator
from robocn_ros.locomotion.motion import LONGEST_STEP
from robocn_ros.machines.loading import Setup
from robocn_ros.runtime.loop import ControlLoop
from robocn_ros.viewer.command_queue import Controls
from robocn_ros.viewer.settings import ViewerSettings
from robocn_ros.viewer.viewer import Viewer

_LONGEST_LAG = 0.1  # Seconds behind the wall clock beyond which time is dropped, not made up.
_FALLEN = Notice(Level.ERROR, "fallen", "The robot has fallen. Restart puts it back on its feet.")


class Session:
    """Ticks in real time, or slower if the computer cannot keep up.

    Attributes:
        state: What the page was last given.
    """

    state: State
    _plan: State
    _time: float

    def __init__(
        self, setup: Setup, settings: ViewerSettings, physics: TrialSettings | None = None
    ) -> None:
        self._machine, self._physics = setup.machine, physics
        self.robot = setup.robot()
        self._loop = ControlLoop(self.robot, setup.motion(self.robot), setup.settings)
        if physics:
            self._loop.motion.require_motor_commands()
        self.arbiter = self._loop.arbiter
        self._dt = min(1.0 / setup.settings.rate, LONGEST_STEP)
        self._paused = False
        self._simulator: Simulator | None = None
        self._begin()
        actions = dict(setup.machine.actions) | ({"restart": self._restart} if physics else {})
        machine = dataclasses.replace(setup.machine, actions=actions)
        controls = Controls(self.arbiter, self._change, self._pause)
        with contextlib.ExitStack() as undo:
            undo.callback(self._close_simulator)
            self._viewer = Viewer(machine, self.robot, controls, settings)
            undo.pop_all()
        self.url = self._viewer.url

    def run(self, stop: threading.Event) -> None:
        """Tick until `stop` is set."""
        due = time.monotonic()
        while not stop.is_set():
            self.tick()
            now = time.monotonic()
            due = max(due + self._dt, now - _LONGEST_LAG)
            time.sleep(max(0.0, due - now))

    def tick(self) -> None:
        """Obey the page, advance one tick unless paused, and show the result."""
        viewer = self._viewer
        if viewer.failure:
            raise RobocnError(viewer.failure)
        viewer.obey()
        if not self._paused:
            self._time += self._dt
            if self._simulator:
                self._measurement = self._simulator.step(self._plan.motors, self._dt)
                self._time = self._simulator.truth().time
        # A paused smooth motion has nothing new to show, but an exact one follows its settings.
        if self._loop.motion.exact or not self._paused:
            self.state = self._plan = self._loop.step(self._time, self._measurement)
            if self._simulator:
                self.state = self._as_simulated(self._simulator)
        viewer.show(self.state)

    def close(self) -> None:
        """Stop serving, and free the simulator."""
        self._viewer.close()
        self._close_simulator()

    def _close_simulator(self) -> None:
        if self._simulator:
            self._simulator.close()

    def _begin(self) -> None:
        self._time, self._measurement, self._fallen = 0.0, Measurement(), False
        self.state = self._plan = self._loop.step(0.0, self._measurement)
        if self._physics:
            stiffness = self.arbiter.settings.joint_stiffness
            self._simulator = open_simulator(
                "mujoco", self.robot, self._plan, stiffness, self._physics
            )
            self._measurement = self._simulator.start()
            self._estimator = BalanceEstimator(self.robot)
            self._has_fallen = FallWatch(self.robot)

    def _restart(self, _motion: object) -> str:
        self._close_simulator()
        self._loop.start_again(self._machine.motion(self.robot, self.arbiter.settings))
        self._begin()
        return "restarted"

    def _change(self, values: Mapping[str, Any]) -> None:
        self.arbiter.change(self.arbiter.settings.changed_live(**values))

    def _pause(self, paused: bool) -> None:
        self._paused = paused

    def _as_simulated(self, simulator: Simulator) -> State:
        """The robot where it really is, with the balance that its sensors show."""
        plan, truth, sensed = self._plan, simulator.truth(), self._measurement
        assert sensed.joints
        self._fallen |= self._has_fallen(Tick(self.arbiter.command(), plan, sensed, truth))
        # Whatever takes the planned base to the true one, in plan, takes the rest along.
        turn = turn_between(to_matrix(plan.base_orientation), to_matrix(truth.base_orientation))

        def carried(x: float, y: float) -> tuple[float, float]:
            offset = complex(x - plan.base_position[0], y - plan.base_position[1])
            point = complex(*truth.base_position[:2]) + offset * np.exp(1j * turn)
            return float(point.real), float(point.imag)

        moved = dataclasses.replace(
            plan,
            base_position=truth.base_position,
            base_orientation=truth.base_orientation,
            footprint=(*carried(*plan.footprint[:2]), plan.footprint[2] + turn),
            joint_positions=sensed.joints.positions,
            com=truth.com,
        )
        if self._fallen:
            return dataclasses.replace(
                moved,
                feet=[Foot(foot.position, False, 0.0) for foot in plan.feet],
                support=(),
                zmp=None,
                margin=NO_SUPPORT,
                zmp_margin=NO_SUPPORT,
                notices=(_FALLEN,),
            )
        return State.of(
            Decision(plan.reference, plan.motors, plan.notices),
            self._estimator.update(truth.time, sensed, moved) or moved,
            plan.behaviour,
        )
