"""The panel beside the scene: read-outs, steering, time and settings."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.geometry import frac
from robocn_ros.core.state import State
from robocn_ros.locomotion.motion import Motion
from robocn_ros.machines.machine import Machine
from robocn_ros.model.robot import Robot
from robocn_ros.viewer.charts import charts_html, messages_html, status_html
from robocn_ros.viewer.command_queue import CommandQueue, Controls
from robocn_ros.viewer.server import Server
from robocn_ros.viewer.steering import SteeringControls
from robocn_ros.viewer.tuning import SettingsControls


class Snapshot(NamedTuple):
    """A state, the settings that gave it, and their values with `auto` filled in."""

    state: State
    settings: MachineSettings
    values: Mapping[str, Any]


class Panel:
    """Shared by every open page.

    Attributes:
        follow: The checkbox that keeps the robot in the middle.
    """

    def __init__(
        self,
        server: Server,
        queue: CommandQueue,
        machine: Machine,
        robot: Robot,
        motion: Motion,
        first: Snapshot,
    ) -> None:
        self._queue, self._feet, self._latest = queue, robot.feet, first
        self._exact = motion.exact
        self._paused = False
        self._replay: float | None = None
        self._seen = 0
        self._scrubbed: tuple[float, float] | None = None
        gui = server.viser.gui
        gui.configure_theme(
            show_logo=False,
            show_share_button=False,
            brand_color=(230, 105, 20),
        )
        gui.main_panel.dock_right()
        gui.main_panel.set_width(380)
        gui.set_panel_label(f"robocn: {robot.name}")
        self._status = gui.add_html("")
        self._tuning = SettingsControls(queue, first.settings)
        self._tuning.add_gaits(gui, motion.gaits())
        if not motion.exact:
            SteeringControls(server, queue, robot, first.settings.cruise)
        for name, action in machine.actions.items():
            gui.add_button(name.capitalize()).on_click(functools.partial(self._act, name, action))
        self._pause = gui.add_checkbox("Pause", False)
        self._pause.on_update(self._pause_changed)
        hint = "Pauses, and shows that point of the cycle."
        self._phase = gui.add_slider("Phase", 0.0, 0.99, 0.01, 0.0, marks=(), hint=hint)
        self._phase.on_update(self._phase_changed)
        self.follow = gui.add_checkbox("Follow", True)
        self._charts = gui.add_html("")
        with gui.add_folder("Settings"):
            self._tuning.add_settings(gui, first.values)
        self._messages = gui.add_html("")

    def choose(self, frames: Sequence[Snapshot]) -> Snapshot:
        """The newest frame, or while a smooth motion is scrubbed, the last at that phase."""
        self._latest, phase = frames[-1], self._replay
        if phase is None or not self._paused:
            return self._latest
        gone, cycle = 0.0, [self._latest]
        for frame in reversed(frames):
            gone += frac(cycle[-1].state.phase - frame.state.phase)
            cycle.append(frame)
            if gone >= 1.0:
                break
        return min(cycle, key=lambda frame: abs(frac(frame.state.phase - phase + 0.5) - 0.5))

    def update(self, frames: Sequence[Snapshot], shown: Snapshot, charts: bool) -> None:
        """Bring the read-outs and the controls up to date."""
        self._status.content = status_html(shown.state, shown.settings.gait)
        self._messages.content = messages_html(self._queue.refusal, shown.state.notices)
        if self._seen != self._queue.obeyed:
            self._seen, self._pause.value = self._queue.obeyed, self._paused
        if self._paused and self._replay is None and self._scrubbed is None:
            # Only then: a slider that ran with the gait could not be caught.
            self._phase.value = min(0.99, round(shown.state.phase, 2))
        scrubbed = self._scrubbed
        if self._paused and scrubbed and scrubbed[0] != shown.state.time:
            # A clock in another process runs on a little before it stops.
            self._queue.order("phase", functools.partial(self._scrub, scrubbed[1]))
        self._tuning.update(frames[-1].values)
        if charts:
            states = [frame.state for frame in frames]
            self._charts.content = charts_html(states, self._feet, shown.state.time)

    async def _act(self, name: str, action: Any, _event: Any) -> None:
        self._queue.order(name, lambda controls: controls.arbiter.act(action))

    async def _pause_changed(self, event: Any) -> None:
        if event.client_id is not None:
            self._queue.order("pause", functools.partial(self._set_paused, self._pause.value))

    async def _phase_changed(self, event: Any) -> None:
        if event.client_id is not None:
            self._queue.order("phase", functools.partial(self._scrub, self._phase.value))

    def _set_paused(self, paused: bool, controls: Controls) -> None:
        if paused != self._paused:
            controls.pause(paused)
            self._paused, self._replay, self._scrubbed = paused, None, None

    def _scrub(self, phase: float, controls: Controls) -> None:
        """The exact motion really goes to that phase. A smooth one is only replayed."""
        state, settings, values = self._latest
        if not self._exact or values["frequency"] != 0:
            self._set_paused(True, controls)
        if not self._exact:
            self._replay = phase
        else:
            self._scrubbed = (state.time, phase)
            controls.change({"phase": frac(settings.phase + phase - state.phase)})
