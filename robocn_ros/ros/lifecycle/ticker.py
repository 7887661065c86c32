"""Ticks at a steady rate, on the wall clock or on a clock topic."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from builtin_interfaces.msg import Time
from rosgraph_msgs.msg import Clock

from robocn_ros.core.state import Level, Notice
from robocn_ros.ros.lifecycle.managed_node import ManagedNode
from robocn_ros.ros.lifecycle.pacing import BREATH, unhurried

_SLOW_MOTION_GAP = 1 / 30
"""Wall seconds after which a slowed clock ticks anyway, so that slow motion looks smooth."""
_ABSENT_AFTER = 2.0
_PAUSED_AFTER = 0.5
_LONGEST_ARREARS = 0.02
"""Seconds of late ticks that are made up for. Beyond that they are skipped."""
_CREDIT = BREATH * _LONGEST_ARREARS
_RETRY = 0.004
"""Seconds until a clock message that came during a rest is tried again."""


def seconds(stamp: Any) -> float:
    """A builtin_interfaces/Time in seconds."""
    return float(stamp.sec + stamp.nanosec * 1e-9)


class Ticker:
    """Calls `tick(stamp, elapsed)` about `rate` times a clock second. Make it in `activate`.

    With use_sim_time it follows /clock, and `elapsed` may be negative or huge; a paused clock
    does not tick. Otherwise stamps are system time and `elapsed` is steady time.
    """

    def __init__(self, node: ManagedNode, rate: float, tick: Callable[[Any, float], None]) -> None:
        self._node = node
        self._tick = tick
        self._period = 1.0 / rate
        self._gap = max(_SLOW_MOTION_GAP, 2.0 * self._period)
        self._last_tick = time.monotonic()
        self._stamp: Any = None
        self._now = self._ticked = self._due = 0.0
        self._clock: Any = None
        self._waiting: Any = None
        if node.get_parameter("use_sim_time").value:
            self._follow = unhurried(self._tick_to_clock, credit=_CREDIT)
            self._retry = node.every(_RETRY, self._on_retry)
            self._clock = node.subscribe(Clock, "/clock", self._on_clock)
        else:
            self._due = self._last_tick
            node.every(self._period, self._on_timer, _CREDIT)

    def now(self) -> float:
        """The clock's time in seconds; 0 until a clock topic has spoken."""
        return time.time() if self._clock is None else self._now

    def paused(self) -> bool:
        """Whether the clock topic has stopped advancing, or never began."""
        silence = time.monotonic() - self._last_tick
        return self._clock is not None and silence > _PAUSED_AFTER + self._period

    def repeat(self) -> None:
        """Tick again at the same time if the clock is paused, to show a changed setting."""
        if self._stamp is not None and self.paused():
            self._tick(self._stamp, 0.0)

    def notices(self) -> list[Notice]:
        """Say so if the clock never came, or is paused."""
        if not self.paused():
            return []
        topic = self._node.resolve_topic_name("/clock")
        if self._stamp is not None:
            return [Notice(Level.OK, "clock", f"{topic} is paused")]
        if time.monotonic() - self._last_tick < _ABSENT_AFTER:
            return []
        text = (
            f"nothing has come on {topic}, so nothing moves yet. Unless a simulator is starting, "
            "start one, play the bag with --clock, or launch with clock:=own or clock:=wall "
            "(use_sim_time:=false)"
        )
        return [Notice(Level.WARN, "clock", text)]

    def _on_timer(self) -> None:
        """A timer that wakes a whole period late drops that call, so it is made up for here."""
        self._tick_now()
        behind = self._last_tick - self._due
        if behind > _LONGEST_ARREARS:
            self._due += behind - behind % self._period
        elif behind > self._period:
            self._tick_now()

    def _tick_now(self) -> None:
        self._due += self._period
        last, self._last_tick = self._last_tick, time.monotonic()
        sec, nanosec = divmod(time.time_ns(), 1_000_000_000)
        self._tick(Time(sec=sec, nanosec=nanosec), self._last_tick - last)

    def _on_clock(self, message: Any) -> None:
        self._now = now = seconds(message.clock)
        self._waiting = None
        if self._stamp is not None and now >= self._ticked:
            early = now < self._due - 1e-6
            if now == self._ticked or (early and time.monotonic() - self._last_tick < self._gap):
                return
        self._waiting = message.clock
        self._follow()
        # A simulator in step with us sends nothing more until this message is answered.
        if self._waiting is not None and self._retry.is_canceled():
            self._retry.reset()

    def _on_retry(self) -> None:
        if self._waiting is None:
            self._retry.cancel()
        else:
            self._follow()

    def _tick_to_clock(self) -> None:
        stamp, now, self._waiting = self._waiting, self._now, None
        elapsed = 0.0 if self._stamp is None else now - self._ticked
        # Keep to a grid, so that a clock of about our own rate neither slows nor hurries us.
        on_grid = -1e-6 <= now - self._due < self._period
        self._due = self._due + self._period if on_grid else now + self._period * 0.5
        self._stamp, self._ticked, self._last_tick = stamp, now, time.monotonic()
        self._tick(stamp, elapsed)
