"""The operator's console: what each control of a page does, on the thread that ticks."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from robocn_ros.config.raw_values import parse_overrides
from robocn_ros.config.settings import Declaration, Kind
from robocn_ros.core.errors import InputError, RobocnError
from robocn_ros.core.geometry import clamp, frac
from robocn_ros.core.state import Level, Notice
from robocn_ros.locomotion.command import Twist
from robocn_ros.runtime.arbiter import Commander
from robocn_ros.runtime.tasks.task import Task
from robocn_ros.viewer.command_queue import EVERY_PAGE, CommandQueue, PageOrder
from robocn_ros.viewer.history import History
from robocn_ros.viewer.host import ViewHost
from robocn_ros.viewer.steering import PageSteering

_FITTING = 1.0  # s that a motion gets to fit new settings between ticks, before it is asked
_WARNING_PERIOD = 1.0  # s


class ConsoleStatus(NamedTuple):
    """The orders as they stand, for other threads to show.

    Attributes:
        page: The one that steers.
        twist, ends: What is commanded, by anyone, and how far the sliders go.
        values: The settings in force: `auto` is filled in, and the motion's limits are applied.
    """

    commander: Commander
    page: int | None
    task: Task | None
    twist: Twist
    ends: Twist
    values: Mapping[str, Any]
    notices: list[Notice]


class Console:
    """Shared by every open page.

    Attributes:
        follow: Keep the robot in the middle of the picture.
        refusals: Each page's last order, with a count to tell it by, if that was refused.
    """

    status: ConsoleStatus

    def __init__(self, host: ViewHost, queue: CommandQueue, history: History) -> None:
        self._host, self._queue, self._history = host, queue, history
        self._arbiter = arbiter = host.loop.arbiter
        self._steering = PageSteering(host.loop)
        self.paused, self.follow = False, True
        self.refusals: dict[int, tuple[int, str]] = {}
        self._count = 0
        self._scrubbed: tuple[float, PageOrder] | None = None
        self.first_settings = self._settings = arbiter.settings
        self._values, self._fit_at = self._fitted(), math.inf
        self._warnings, self._warnings_at = list[Notice](), time.monotonic() + _WARNING_PERIOD
        self._view_orders: dict[str, Callable[[PageOrder], object]] = {
            "set": lambda order: host.change({order.target: order.value}),
            "type": self._set_typed,
            "reset_settings": self._reset_settings,
            "pause": lambda order: self._pause(_read(order, "flag")),
            "phase": self._scrub,
            "follow": lambda order: setattr(self, "follow", _read(order, "flag")),
            "stop": lambda order: self._steering.stop(),
            "let_go": self._let_go,
            "shove": self._shove,
            "restart": self._restart,
        }
        steering = self._steering
        self._robot_orders: dict[str, Callable[[PageOrder], object]] = {
            "steer": lambda order: steering.set_axis(order.page, order.target, _read(order)),
            "nudge": lambda order: steering.nudge(order.page, order.target, _read(order)),
            "stick": self._stick,
            "go": lambda order: steering.go(order.page, Twist(*arbiter.settings.cruise)),
            "stand": lambda order: arbiter.stand(),
            "rest": lambda order: arbiter.rest(),
            "sit": lambda order: arbiter.sit(),
            "wave": lambda order: arbiter.wave(),
            "walk_to": lambda order: arbiter.walk_to(*_read(order, "reals", 2)),
            "act": lambda order: arbiter.act(host.machine.actions[order.target]),
        }
        self._take_stock()

    def obey(self) -> None:
        """Carry out what has been ordered."""
        newest = self._history.newest
        if self._scrubbed and newest and newest.state.time != self._scrubbed[0]:
            # A clock in another process runs on a little before it stops.
            self._carry_out(self._scrubbed[1])
        for order in self._queue.take():
            self._carry_out(order)
        page = self._steering.page
        is_there = page is not None and self._queue.is_there(page)
        self._steering.keep_up(may_go_on=is_there and not self._host.obstacle())
        if time.monotonic() > self._warnings_at:
            self._warnings_at = time.monotonic() + _WARNING_PERIOD
            self._warnings = list(self._host.warnings()) if self._queue.has_pages else []
        self._take_stock()

    def _carry_out(self, order: PageOrder) -> None:
        try:
            self._action(order)(order)
        except RobocnError as error:
            self._count += 1
            self.refusals[order.page] = (self._count, str(error))
        else:
            self.refusals.pop(order.page, None)
            self.refusals.pop(EVERY_PAGE, None)

    def _action(self, order: PageOrder) -> Callable[[PageOrder], object]:
        if order.name in self._view_orders:
            return self._view_orders[order.name]
        targets = {
            "steer": Twist._fields,
            "nudge": Twist._fields,
            "act": self._host.machine.actions,
        }
        if order.name not in self._robot_orders or order.target not in targets.get(
            order.name, [""]
        ):
            raise InputError("this page is out of date: reload it")
        if obstacle := self._host.obstacle():
            raise InputError(obstacle)
        return self._robot_orders[order.name]

    def _take_stock(self) -> None:
        arbiter, now = self._arbiter, time.monotonic()
        if arbiter.settings is not self._settings:
            old, self._settings = vars(self._settings), arbiter.settings
            changed = {k: v for k, v in vars(self._settings).items() if v not in (old[k], None)}
            self._values, self._fit_at = {**self._values, **changed}, now + _FITTING
        elif now > self._fit_at:
            self._values, self._fit_at = self._fitted(), math.inf
        obstacle = self._host.obstacle()
        self.status = ConsoleStatus(
            arbiter.commander,
            self._steering.page,
            arbiter.task,
            arbiter.command().twist,
            self._steering.ends(),
            self._values,
            [*self._warnings, *[Notice(Level.WARN, "orders", obstacle)] * bool(obstacle)],
        )

    def _fitted(self) -> dict[str, Any]:
        motion, values = self._host.loop.motion, dict(vars(self._settings))
        for name, fitted in motion.resolved(self._settings).items():
            # An exact motion tells only its defaults, and 0 is never adjusted: it means off.
            if values[name] is None or (values[name] and not motion.exact):
                values[name] = fitted
        return values

    def _stick(self, order: PageOrder) -> None:
        shares = zip(_read(order, "reals", 3), self._steering.ends(), strict=True)
        self._steering.steer(order.page, Twist(*(clamp(s, -1.0, 1.0) * end for s, end in shares)))

    def _let_go(self, order: PageOrder) -> None:
        if self._steering.page == order.page:
            self._steering.stop()

    def _set_typed(self, order: PageOrder) -> None:
        if ":=" not in order.value:
            raise InputError("write a setting as name:=value, such as gait:=stand")
        words = re.split(r"\s+(?=\w+:=)", re.sub(r"\s*:=\s*", ":=", order.value.strip()))
        self._host.change(parse_overrides(words))

    def _reset_settings(self, _order: PageOrder) -> None:
        """All but `cruise`, a change of which would set a standing robot walking."""
        first, now = self.first_settings.values(), self._arbiter.settings.values()
        self._host.change({k: v for k, v in first.items() if v != now[k] and k != "cruise"})

    def _shove(self, order: PageOrder) -> None:
        self._require_simulator()
        self._host.shove(*_read(order, "reals", 2))

    def _restart(self, _order: PageOrder) -> None:
        self._require_simulator()
        self._pause(False)
        self._arbiter.stand()
        self._host.restart()

    def _require_simulator(self) -> None:
        if self._host.world() is None:
            raise InputError("that needs a simulator: start with sim:=mujoco")

    def _pause(self, paused: bool) -> None:
        if paused != self.paused:
            self._host.pause(paused)
            self.paused, self._history.replayed, self._scrubbed = paused, None, None

    def _scrub(self, order: PageOrder) -> None:
        """The exact motion really goes to that phase. A smooth one is only replayed."""
        phase, newest, exact = _read(order), self._history.newest, self._host.loop.motion.exact
        if newest is None or newest.settings.gait == "stand":
            raise InputError("the gait `stand` has no cycle to show: choose another gait")
        state, settings, _ = newest
        if exact:
            if self._values["frequency"] != 0:
                self._pause(True)
            self._scrubbed = (state.time, order) if self.paused else None
            self._host.change({"phase": frac(settings.phase + phase - state.phase)})
        elif state.settled:
            raise InputError("Phase replays the last cycle, but the robot is still: set it going")
        else:
            self._pause(True)
            self._history.replay(phase)


def _read(order: PageOrder, kind: Kind = "real", length: int | None = None) -> Any:
    """An order's value, checked as a setting's is."""
    try:
        return Declaration(kind, 0.0, "", length=length).convert(order.value)
    except ValueError as error:
        raise InputError(f"the value {error}") from None
