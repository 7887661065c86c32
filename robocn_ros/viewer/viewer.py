"""The browser view, as the thread that ticks sees it."""

from __future__ import annotations

import collections
import dataclasses
import sys
import threading
import time
from collections.abc import Mapping
from typing import Any

from robocn_ros.core.state import Level, Notice, State
from robocn_ros.machines.machine import Machine
from robocn_ros.model.robot import Robot
from robocn_ros.scene.scene import scene_shapes
from robocn_ros.viewer.command_queue import CommandQueue, Controls
from robocn_ros.viewer.overlay import Overlay
from robocn_ros.viewer.panel import Panel, Snapshot
from robocn_ros.viewer.server import Server
from robocn_ros.viewer.settings import ViewerSettings
from robocn_ros.viewer.stage import ODOM, Stage

PERIOD = 1 / 30
"""Seconds between pictures, and between calls of `obey`."""

_KEPT = 500  # Frames, at least _SPACING seconds apart, for the charts and for scrubbing.
_SPACING = 0.019
_PICTURES_PER_CHART = 5
_LONGEST_TURN = 0.0005  # Seconds for which drawing may keep the interpreter from a tick.


class Viewer:
    """Serves a robot's page. Call `show` every tick, `obey` every PERIOD, and `close` last.

    Neither call waits for a browser. Drawing is on another thread, and only while a page is open;
    a page that falls behind is sent the newest picture, and skips the rest.

    Attributes:
        url: Where the page is.
        failure: Why drawing has stopped, if it has. The robot carries on.
    """

    def __init__(
        self, machine: Machine, robot: Robot, controls: Controls, settings: ViewerSettings
    ) -> None:
        self._machine, self._robot, self._arbiter = machine, robot, controls.arbiter
        self._queue = CommandQueue(controls)
        self._frames: collections.deque[Snapshot] = collections.deque(maxlen=_KEPT)
        self._newest: Snapshot | None = None
        self._closing = threading.Event()
        self._server = Server(settings)
        self.url = self._server.url
        self.failure: str | None = None
        self._usual_turn = sys.getswitchinterval()
        sys.setswitchinterval(_LONGEST_TURN)
        self._thread = threading.Thread(target=self._draw_guarded, name="viewer", daemon=True)
        self._thread.start()

    def show(self, state: State) -> None:
        """Take the newest state."""
        settings, last = self._arbiter.settings, self._newest
        values: Mapping[str, Any]
        if last is not None and last.settings is settings:
            values = last.values
        else:
            auto = self._arbiter.motion.resolved(settings)
            values = {k: auto.get(k) if v is None else v for k, v in vars(settings).items()}
        self._newest = frame = Snapshot(state, settings, values)
        if last is not None and state.time < last.state.time:
            self._frames.clear()
        if not self._frames or state.time - self._frames[-1].state.time >= _SPACING:
            self._frames.append(frame)

    def obey(self) -> None:
        """Carry out what the pages have asked for. Keep calling it while paused."""
        self._queue.obey()

    def close(self) -> None:
        """Stop serving."""
        if not self._closing.is_set():
            self._closing.set()
            self._thread.join(timeout=0.5)
            self._server.close()
            sys.setswitchinterval(self._usual_turn)

    def _draw_guarded(self) -> None:
        try:
            self._draw()
        except Exception as error:
            self.failure = f"the browser view stopped: {type(error).__name__}: {error}"

    def _draw(self) -> None:
        machine, robot, viser = self._machine, self._robot, self._server.viser
        stage, overlay = Stage(viser, robot), Overlay(viser.scene, f"{ODOM}/scene")
        while self._newest is None:
            if self._closing.wait(PERIOD):
                return
        panel = Panel(self._server, self._queue, machine, robot, self._arbiter.motion, self._newest)
        unreadable = f"These meshes could not be read: {', '.join(stage.unreadable)}."
        notices = [Notice(Level.WARN, "meshes", unreadable)] if stage.unreadable else []
        pictures, due = 0, time.monotonic()
        while not self._closing.wait(max(PERIOD / 3, due - time.monotonic())):
            due = time.monotonic() + PERIOD
            if pictures and not self._server.watched():
                continue
            frames = [*self._frames.copy(), self._newest]
            state, settings, values = panel.choose(frames)
            own = machine.shapes(robot, settings, state)
            with viser.atomic():
                stage.draw(state, panel.follow.value)
                overlay.draw(scene_shapes(robot, state) + own)
            stage.aim(state, own)
            told = dataclasses.replace(state, notices=[*state.notices, *notices])
            panel.update(
                frames, Snapshot(told, settings, values), pictures % _PICTURES_PER_CHART == 0
            )
            pictures += 1
