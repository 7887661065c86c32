"""The controls that move the robot: three sliders, their keys, go, stand and rest."""

from __future__ import annotations

import asyncio
import functools
import math
from typing import Any

from robocn_ros.core.arrays import GRAVITY, Vector3
from robocn_ros.core.geometry import clamp
from robocn_ros.locomotion.command import Twist
from robocn_ros.model.robot import Robot
from robocn_ros.viewer.command_queue import LEASE, CommandQueue
from robocn_ros.viewer.server import Server

_AXES = (
    ("Forward", "m/s", "W", "S"),
    ("Sideways", "m/s to the left", "Q", "E"),
    ("Turn", "rad/s to the left", "A", "D"),
)
_NOTCHES = 10  # Key presses from zero to a slider's end.
_PING_PERIOD = 0.25


class SteeringControls:
    """The sliders hold their value for as long as the page that last moved them answers.

    Its callbacks are coroutines, so that viser runs them in order on its own loop.
    """

    def __init__(self, server: Server, queue: CommandQueue, robot: Robot, cruise: Vector3) -> None:
        self._server, self._queue, self._cruise = server, queue, cruise
        self._held: Twist | None = None
        self._page: int | None = None
        self._watch: asyncio.Task[None] | None = None
        gui = server.viser.gui
        fast = max(0.1, round(0.35 * math.sqrt(GRAVITY * robot.size), 1))
        self._sliders = []
        for (label, unit, more, less), end in zip(_AXES, (fast, fast / 2, 1.5), strict=True):
            hint = f"{unit}; keys {more} and {less}"
            slider = gui.add_slider(label, -end, end, 0.01, 0.0, marks=(), hint=hint)
            slider.visible = not robot.guided
            slider.on_update(self._moved)
            self._sliders.append(slider)
            for key, sign, word in ((more, 1, "more"), (less, -1, "less")):
                command = gui.add_command(f"{label}: {word}", hotkey=key)
                command.on_trigger(functools.partial(self._nudged, slider, sign))
        gui.add_command("Stop", hotkey="X").on_trigger(self._stopped)
        hint = "Go steers at `cruise`. Key X stops."
        posture = gui.add_button_group("Mode", ("Go", "Stand", "Rest"), hint=hint)
        posture.on_click(self._posture)

    async def _moved(self, event: Any) -> None:
        if event.client_id is not None:  # None is our own doing.
            self._take(event.client_id)

    async def _nudged(self, slider: Any, sign: int, event: Any) -> None:
        value = round(slider.value + sign * round(slider.max / _NOTCHES, 2), 2)
        slider.value = clamp(value, slider.min, slider.max)
        self._take(event.client_id)

    async def _stopped(self, _event: Any) -> None:
        self._release()
        self._queue.order("posture", lambda controls: controls.arbiter.drive(Twist()))

    async def _posture(self, event: Any) -> None:
        self._release()
        if event.target.value == "Rest":
            self._queue.order("posture", lambda controls: controls.arbiter.rest())
            return
        self._queue.order("posture", lambda controls: controls.arbiter.stand())
        if event.target.value == "Go":
            for slider, speed in zip(self._sliders, self._cruise, strict=True):
                slider.value = speed
            # Hopping and rearing need an order to go, even at no speed.
            self._take(event.client_id, on_the_spot=True)

    def _take(self, page: int, on_the_spot: bool = False) -> None:
        twist = Twist(*(clamp(slider.value, slider.min, slider.max) for slider in self._sliders))
        if not (all(map(math.isfinite, twist)) and (on_the_spot or any(twist))):
            self._release()
            self._queue.order("posture", lambda controls: controls.arbiter.drive(Twist()))
            return
        self._page, self._held = page, twist
        self._queue.steer(twist)
        if self._watch is None or self._watch.done():
            self._watch = self._server.spawn(self._keep_watch())

    def _release(self) -> None:
        self._page = self._held = None
        self._queue.steer(None)
        for slider in self._sliders:
            slider.value = 0.0

    async def _keep_watch(self) -> None:
        while (page := self._page) is not None:
            if await self._server.answers(page, LEASE - _PING_PERIOD):
                self._queue.steer(self._held)
                await asyncio.sleep(_PING_PERIOD)
            elif self._page == page:
                self._release()
