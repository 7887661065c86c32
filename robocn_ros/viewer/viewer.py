"""The browser view, as the thread that ticks sees it."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Iterator

from robocn_ros.core.state import Level, Notice, State
from robocn_ros.scene.scene import scene_shapes
from robocn_ros.scene.shapes import Colour, Ellipsoid, Line, Shape
from robocn_ros.viewer.command_queue import CommandQueue
from robocn_ros.viewer.console import Console
from robocn_ros.viewer.history import History, Snapshot
from robocn_ros.viewer.host import ViewHost
from robocn_ros.viewer.panel import Panel
from robocn_ros.viewer.pointer import Pointer
from robocn_ros.viewer.server import Server
from robocn_ros.viewer.settings import ViewerSettings
from robocn_ros.viewer.stage import Stage

PERIOD = 1 / 30
"""Seconds between pictures, and between calls of `obey`."""

_LONGEST_TURN = 0.0005  # Seconds for which drawing may keep the interpreter from a tick.
_GOAL: Colour = (0.95, 0.45, 0.05, 1.0)


class Viewer:
    """Serves a robot's page. Call `show` every tick, `obey` every PERIOD, and `close` last.

    Neither call waits for a browser. Drawing is on another thread, and only while a page is open;
    a page that falls behind is sent the newest picture, and skips the rest.

    Attributes:
        url: Where the page is.
        failure: Why drawing has stopped, if it has. The robot carries on.
    """

    def __init__(self, host: ViewHost, settings: ViewerSettings) -> None:
        self._host, self._queue, self._history = host, CommandQueue(), History()
        self._console = Console(host, self._queue, self._history)
        self._panel = Panel(host, self._console, self._history)
        self._closing = threading.Event()
        self._server = Server(settings, self._queue, self._panel.report)
        self.url = self._server.url
        self.failure: str | None = None
        self._usual_turn = sys.getswitchinterval()
        sys.setswitchinterval(_LONGEST_TURN)
        self._thread = threading.Thread(target=self._draw_guarded, name="viewer", daemon=True)
        self._thread.start()

    def show(self, state: State) -> None:
        """Take the newest state."""
        self._history.add(Snapshot(state, self._host.loop.arbiter.settings, self._host.world()))

    def obey(self) -> None:
        """Carry out what the pages have asked for. Keep calling it while paused."""
        self._console.obey()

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
        loop, viser = self._host.loop, self._server.viser
        robot = loop.robot
        stage = Stage(viser, robot)
        pointer = Pointer(stage, self._queue, robot.size)
        if self._panel.walks_to_goals:
            viser.scene.on_click()(pointer.clicked)
        if stage.unreadable:
            text = f"These meshes could not be read: {', '.join(stage.unreadable)}."
            self._panel.notices = [Notice(Level.WARN, "meshes", text)]
        drawn = draggable = False
        due = time.monotonic()
        while not self._closing.wait(max(PERIOD / 3, due - time.monotonic())):
            due, shown = time.monotonic() + PERIOD, self._history.shown
            if shown is None or (drawn and not self._server.watched()):
                continue
            if shown.world and not draggable:  # Without a simulator, a drag is the camera's.
                stage.body.on_drag(pointer.dragged)
                draggable = True
            state = shown.state
            own = self._host.machine.shapes(robot, shown.settings, state)
            marks = [*self._goal_shapes(stage), *pointer.shapes(state)]
            with viser.atomic():
                stage.draw(shown, loop.terrain, follow=self._console.follow)
                stage.overlay.draw([*scene_shapes(robot, state), *own, *marks])
                stage.frame(own)
            drawn = True

    def _goal_shapes(self, stage: Stage) -> Iterator[Shape]:
        """A pin in the ground where the robot is walking to."""
        task, size = self._console.status.task, self._host.loop.robot.size
        if task and task.goal and not task.done:
            x, y = task.goal
            z = stage.ground_height(x, y)
            yield Ellipsoid("goal/spot", (x, y, z), (0.2 * size, 0.2 * size, 0.01 * size), _GOAL)
            yield Line("goal/pin", ((x, y, z), (x, y, z + 0.6 * size)), 0.02 * size, _GOAL)
            yield Ellipsoid("goal/head", (x, y, z + 0.6 * size), (0.07 * size,) * 3, _GOAL)
