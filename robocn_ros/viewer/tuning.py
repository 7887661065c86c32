"""The controls for a machine's live settings, made from their declarations."""

from __future__ import annotations

import functools
import math
import time
from collections.abc import Mapping
from typing import Any

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.config.raw_values import parse_overrides
from robocn_ros.config.settings import Declaration
from robocn_ros.core.errors import InputError
from robocn_ros.viewer.command_queue import CommandQueue, Controls

# Phase has a slider of its own; the others seldom change what the page shows.
_WITHOUT_SLIDER = ("phase", "duty", "marker_rate", "cmd_vel_timeout")
_HANDS_OFF = 0.7  # Seconds after a touch in which a control is not moved under the pointer.


class SettingsControls:
    """A menu of gaits, a slider for each live number, and a line to type any other setting."""

    def __init__(self, queue: CommandQueue, settings: MachineSettings) -> None:
        self._queue = queue
        self._first = settings
        self._widgets: dict[str, Any] = {}
        self._touched = -math.inf

    def add_gaits(self, gui: Any, gaits: tuple[str, ...]) -> None:
        """Add the menu, if there is a choice."""
        if self._first.gait in gaits:
            self._bind("gait", gui.add_dropdown("Gait", gaits, initial_value=self._first.gait))

    def add_settings(self, gui: Any, values: Mapping[str, Any]) -> None:
        """Add the rest. `values` has every setting, with `auto` filled in where it is known."""
        for name, declared in self._first.declarations().items():
            shown = declared.live and declared.kind == "real" and name not in _WITHOUT_SLIDER
            if shown and values[name] is not None:
                self._bind(name, _slider(gui, name, declared, values[name]))
        with gui.add_form(None) as form:
            typed = gui.add_text("Any setting", "", hint="Type name:=value and press Enter.")

        async def submit(_event: Any) -> None:
            self._queue.order("typed", functools.partial(_set_typed, typed.value))

        async def reset(_event: Any) -> None:
            first = {name: self._first.values()[name] for name in self._widgets}
            self._queue.order("reset", lambda controls: controls.change(first))

        form.on_submit(submit)
        gui.add_button("Reset settings", color="gray").on_click(reset)

    def update(self, values: Mapping[str, Any]) -> None:
        """Show what is in force: undo what was refused, and follow changes made elsewhere."""
        if time.monotonic() - self._touched < _HANDS_OFF:
            return
        for name, widget in self._widgets.items():
            if values[name] is not None and widget.value != _rounded(values[name]):
                widget.value = _rounded(values[name])

    def _bind(self, name: str, widget: Any) -> None:
        async def changed(event: Any) -> None:
            if event.client_id is not None:
                self._touched, values = time.monotonic(), {name: widget.value}
                self._queue.order(name, lambda controls: controls.change(values))

        widget.on_update(changed)
        self._widgets[name] = widget


def _rounded(value: Any) -> Any:
    return float(f"{value:.3g}") if isinstance(value, float) else value


def _slider(gui: Any, name: str, declared: Declaration, value: float) -> Any:
    """A declared range suits every robot, so the slider covers the part near this one's value."""
    near = 2.5 * abs(value) or 1.0
    step = 10.0 ** math.floor(math.log10(near / 50))
    near = math.ceil(near / step) * step
    low, high = max(declared.low, -near), min(declared.high, near)
    hint = f"{declared.meaning} ({declared.unit})" if declared.unit else declared.meaning
    return gui.add_slider(name, low, high, step, _rounded(float(value)), marks=(), hint=hint)


def _set_typed(text: str, controls: Controls) -> None:
    if ":=" not in text:
        raise InputError("write a setting as name:=value, such as gait:=stand")
    controls.change(parse_overrides([text.strip()]))
