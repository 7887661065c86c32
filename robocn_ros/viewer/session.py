"""A robot, its clock and its page in one process, without ROS."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Mapping

from robocn_ros.analysis.trial.closed_loop import SimulatedLoop, tick_period
from robocn_ros.core.errors import RobocnError
from robocn_ros.core.state import State
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.machines.loading import Setup
from robocn_ros.runtime.loop import ControlLoop
from robocn_ros.viewer.host import SimulatedWorld, ViewHost
from robocn_ros.viewer.settings import ViewerSettings
from robocn_ros.viewer.viewer import PERIOD, Viewer

_LONGEST_LAG = 0.1  # Seconds behind the wall clock beyond which time is dropped, not made up.


class Session(ViewHost):
    """Ticks in real time, or slower if the computer cannot keep up. Call `close` last.

    Attributes:
        state: What the page was last given.
    """

    state: State

    def __init__(
        self, setup: Setup, settings: ViewerSettings, physics: TrialSettings | None = None
    ) -> None:
        self.machine, self.robot = setup.machine, setup.robot()
        motion = setup.motion(self.robot)
        self._dt, self._time, self._paused = tick_period(setup.settings), 0.0, False
        self._physics: SimulatedLoop | None = None
        with contextlib.ExitStack() as opened:
            if physics:
                motion.require_motor_commands()
                self._physics = SimulatedLoop(self.robot, motion, setup.settings, physics)
                opened.callback(self._physics.close)
                self.loop = self._physics.loop
            else:
                self.loop = ControlLoop(self.robot, motion, setup.settings)
            self._step()
            self.viewer = Viewer(self, settings)
            opened.callback(self.viewer.close)
            self.close = opened.pop_all().close
        self.url = self.viewer.url

    def run(self, stop: threading.Event) -> None:
        """Tick until `stop` is set."""
        due = obeyed = time.monotonic()
        while not stop.is_set():
            now = time.monotonic()
            if now - obeyed >= PERIOD:
                obeyed = now
                self.viewer.obey()
            self.tick()
            now = time.monotonic()
            due = max(due + self._dt, now - _LONGEST_LAG)
            time.sleep(max(0.0, due - now))

    def tick(self) -> None:
        """Advance one tick unless paused, and show the result."""
        if self.viewer.failure:
            raise RobocnError(self.viewer.failure)
        if not self._paused:
            self._time += self._dt
        # A paused smooth motion has nothing new to show, but an exact one follows its settings.
        if self.loop.motion.exact or not self._paused:
            self._step()
        self.viewer.show(self.state)

    def change(self, values: Mapping[str, object]) -> None:
        self.loop.arbiter.change_live(values)

    def pause(self, paused: bool) -> None:
        self._paused = paused

    def world(self) -> SimulatedWorld | None:
        if not (self._physics and self._physics.last):
            return None
        truth, course = self._physics.last.truth, self._physics.simulator.course
        return SimulatedWorld(
            course, truth.base_position, truth.base_orientation, truth.joint_positions
        )

    def shove(self, vx: float, vy: float) -> None:
        assert self._physics
        self._physics.simulator.shove(vx, vy)

    def restart(self) -> None:
        assert self._physics
        self._physics.simulator.reset()
        self._physics.last = None
        self.loop.start_again(self.machine.motion(self.robot, self.loop.arbiter.settings))
        self._step()

    def _step(self) -> None:
        self.state = self._physics.tick().state if self._physics else self.loop.step(self._time)
