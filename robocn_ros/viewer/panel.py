"""What the panel beside the scene shows, as the JSON that page/panel.js draws."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator

from robocn_ros.config.settings import Declaration
from robocn_ros.core.rotations import to_matrix
from robocn_ros.core.state import Behaviour, Level, Notice, State
from robocn_ros.runtime.arbiter import Commander
from robocn_ros.runtime.tasks.task import Reason
from robocn_ros.viewer.charts import charts_svg
from robocn_ros.viewer.command_queue import EVERY_PAGE
from robocn_ros.viewer.console import Console, ConsoleStatus
from robocn_ros.viewer.history import History, Snapshot
from robocn_ros.viewer.host import ViewHost

_Item = dict[str, object]

_AXES = (
    ("vx", "Forward", "m/s", "W", "S"),
    ("vy", "Sideways", "m/s to the left", "Q", "E"),
    ("wz", "Turn", "rad/s to the left", "A", "D"),
)
# Phase has a slider of its own; the others seldom change what the page shows.
_WITHOUT_SLIDER = ("phase", "duty", "marker_rate", "cmd_vel_timeout")
_DOWN = (Behaviour.FALLEN, Behaviour.GET_UP)


class Panel:
    """Reads what the thread that ticks has left, and so may be asked from any thread.

    Attributes:
        notices: The view's own.
    """

    def __init__(self, host: ViewHost, console: Console, history: History) -> None:
        self._console, self._history = console, history
        self._robot, motion = host.loop.robot, host.loop.motion
        self._actions, self._gaits = host.machine.actions, motion.gaits()
        self._takes_orders = not motion.exact
        self.walks_to_goals = motion.mobility() is not None
        self.notices: list[Notice] = []
        first = console.status.values
        self._sliders = {
            name: _setting_slider(name, declared, first[name])
            for name, declared in console.first_settings.declarations().items()
            if declared.live and declared.kind == "real" and name not in _WITHOUT_SLIDER
            if first[name] is not None
        }

    def report(self, page: int) -> str:
        """All that one page's panel shows now."""
        status, shown = self._console.status, self._history.shown
        state = shown.state if shown else None
        is_simulated = bool(shown and shown.world)
        doing, alarm = self._doing(state)
        phase = round(state.phase, 2) % 1 if state and self._console.paused else 0.0
        hint = "Pauses, and shows that point of the cycle."
        gait = status.values["gait"]
        report = {
            "robot": self._robot.name,
            "doing": doing,
            "alarm": alarm,
            "commander": self._commander(status, page),
            "help": " ".join(self._help(is_simulated)),
            "messages": list(self._messages(status, state, page)),
            "figures": _figures(shown) if shown else {},
            "charts": charts_svg(self._history.states(), self._robot.feet, state.time)
            if state
            else "",
            "pause": self._console.paused,
            "follow": self._console.follow,
            "postures": list(self._postures()),
            "gaits": [
                _button(name, "set", "gait", name, pressed=name == gait) for name in self._gaits
            ],
            "actions": list(self._action_buttons(is_simulated)),
            "axes": list(self._axes(status)),
            "time": [_slider("Phase", ("phase", ""), 0.0, 0.99, 0.01, hint) | {"value": phase}],
            "settings": [
                slider | {"value": _rounded(status.values[name])}
                for name, slider in self._sliders.items()
            ],
        }
        return json.dumps(report)

    def _doing(self, state: State | None) -> tuple[str, bool]:
        """A word for it, and whether that is bad news."""
        if state is None:
            return "waiting", False
        if state.behaviour is Behaviour.FALLEN:
            return state.behaviour.value, True
        if any(notice.topic == "blocked" for notice in state.notices):
            return "blocked", True
        word = state.behaviour.value
        if state.behaviour is Behaviour.WALK and not self._robot.legs:
            word = "moving"
        return f"{word}, paused" if self._console.paused else word, False

    def _commander(self, status: ConsoleStatus, page: int) -> str:
        if not self._takes_orders:
            return "the exact motion takes no orders"
        if status.commander is Commander.TASK and status.task:
            return f"on a task: {status.task.name.replace('_', ' ')}"
        if status.page is not None:
            return f"commanded by {'this' if status.page == page else 'another'} page"
        return f"commanded by {status.commander.value}"

    def _messages(self, status: ConsoleStatus, state: State | None, page: int) -> Iterator[_Item]:
        """A message keeps its key while it lasts, so that a page can dismiss it."""
        for count, text in filter(None, map(self._console.refusals.get, (page, EVERY_PAGE))):
            yield _message(f"refusal {count}", Level.ERROR, f"Refused: {text}")
        if (task := status.task) and task.reason not in (None, Reason.CANCELLED):
            text = f"{task.name.replace('_', ' ')}: {task.reason}: {task.detail}"
            yield _message(f"task {id(task)}", Level.WARN, text)
        topics = []
        for notice in dict.fromkeys(
            [*(state.notices if state else ()), *status.notices, *self.notices]
        ):
            topics.append(notice.topic)
            yield _message(
                f"{notice.topic} {topics.count(notice.topic)}", notice.level, notice.text
            )

    def _help(self, is_simulated: bool) -> Iterator[str]:
        if self._takes_orders:
            yield "X stops." if self._robot.guided else "W S, Q E and A D steer; X stops."
        if self.walks_to_goals:
            yield "Click the ground to walk there."
        if is_simulated:
            yield "Drag the robot to shove it."

    def _postures(self) -> Iterator[_Item]:
        if self._takes_orders:
            yield _button("Go", "go", hint="Get up, and steer at `cruise`.")
            yield _button("Stop", "stop", hint="Key X or Escape. A robot that is down stays down.")
            yield _button("Stand", "stand", hint="Stop, or get up from a rest or a fall.")
            yield _button("Rest", "rest", hint="Lie down.")

    def _action_buttons(self, is_simulated: bool) -> Iterator[_Item]:
        if self._takes_orders and self._robot.legs:
            yield from (_button("Sit", "sit"), _button("Wave", "wave"))
        yield from (_button(name.capitalize(), "act", name) for name in self._actions)
        if is_simulated:
            yield _button("Restart", "restart", hint="Stand the robot at its start.")

    def _axes(self, status: ConsoleStatus) -> Iterator[_Item]:
        if not self._takes_orders or self._robot.guided:
            return
        for (axis, label, unit, *keys), speed, end in zip(
            _AXES, status.twist, status.ends, strict=True
        ):
            slider = _slider(
                label, ("steer", axis), -end, end, 0.01, f"{unit}; keys {' and '.join(keys)}"
            )
            yield slider | {"value": round(speed, 3) + 0.0, "keys": keys}


def _figures(shown: Snapshot) -> dict[str, str]:
    state = shown.state
    x, y, _ = state.footprint
    turned = to_matrix(state.base_orientation)
    vx, vy, _ = state.footprint_twist or turned @ state.linear_velocity
    if state.behaviour in _DOWN:
        margin = "off its feet"
    else:
        margin = f"{round(1000 * state.margin)} mm" if state.support else "in the air"
    return {
        "gait": shown.settings.gait,
        "margin": margin,
        "place": f"{round(x, 2) + 0.0:.2f}, {round(y, 2) + 0.0:.2f} m",
        "speed": f"{math.hypot(vx, vy):.2f} m/s",
        "phase": f"{round(state.phase, 2) % 1:.2f}",
    }


def _message(key: str, level: Level, text: str) -> _Item:
    return {"key": f"{key} {level.name}", "level": level.name, "text": text}


def _button(label: str, *order: str, hint: str = "", pressed: bool | None = None) -> _Item:
    return {"label": label, "order": order, "hint": hint, "pressed": pressed}


def _slider(
    label: str, order: tuple[str, str], low: float, high: float, step: float, hint: str
) -> _Item:
    return {"label": label, "order": order, "low": low, "high": high, "step": step, "hint": hint}


def _setting_slider(name: str, declared: Declaration, value: float) -> _Item:
    """A declared range suits every robot, so the slider covers the part near this one's value."""
    near = 2.5 * abs(value) or 1.0
    step = 10.0 ** math.floor(math.log10(near / 50))
    low = round(math.ceil(max(declared.low, -near) / step) * step, 9)
    hint = f"{declared.meaning} ({declared.unit})" if declared.unit else declared.meaning
    return _slider(name, ("set", name), low, min(declared.high, near), step, hint)


def _rounded(value: float | None) -> float | str:
    return "" if value is None else float(f"{value:.4g}")
