"""Ticks at a steady rate, on the wall clock or on a clock topic."""

from __future__ import annotations

import math
import time
from collections.abc import Callable

from builtin_interfaces.msg import Time
from rosgraph_msgs.msg import Clock

from robocn_ros.core.measurement import STALE_AFTER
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
_LEADS_FOR = 2.5
"""Periods after a measurement for which the clock leaves the ticks to the measurements."""


def seconds(stamp: Time) -> float:
    """A builtin_interfaces/Time in seconds."""
    return float(stamp.sec + stamp.nanosec * 1e-9)


def as_stamp(nanoseconds: int) -> Time:
    """A time as a builtin_interfaces/Time."""
    sec, nanosec = divmod(nanoseconds, 1_000_000_000)
    return Time(sec=sec, nanosec=nanosec)


class Ticker:
    """Calls `tick(stamp, elapsed)` about `rate` times a clock second. Make it in `activate`.

    With use_sim_time it follows /clock, and `elapsed` may be negative or huge; a paused clock
    does not tick. Otherwise stamps are system time and `elapsed` is steady time.
    """

    def __init__(self, node: ManagedNode, rate: float, tick: Callable[[Time, float], None]) -> None:
        self._node = node
        self._tick = tick
        self._period = 1.0 / rate
        self._gap = max(_SLOW_MOTION_GAP, 2.0 * self._period)
        self._last_tick = time.monotonic()
        self._stamp: Time | None = None
        self._now = self._ticked = self._due = 0.0
        self._led_at = self._lead_due = -math.inf
        self._simulated = bool(node.get_parameter("use_sim_time").value)
        self._waiting: Time | None = None
        if self._simulated:
            self._follow = unhurried(self._tick_to_clock, credit=_CREDIT)
            self._retry = node.every(_RETRY, self._on_retry)
            node.follow_clock(self._on_clock)
        else:
            self._due = self._last_tick
            self._follow = unhurried(self._tick_now, credit=_CREDIT)
            node.keep_time(self._period, self._on_timer, _CREDIT)

    def now(self) -> float:
        """The clock's time in seconds; 0 until a clock topic has spoken."""
        return self._now if self._simulated else time.time()

    def paused(self) -> bool:
        """Whether the clock topic has stopped advancing, or never began."""
        silence = time.monotonic() - self._last_tick
        return self._simulated and silence > _PAUSED_AFTER + self._period

    def on_measurement(self, stamp: float) -> None:
        """Tick now, so that the answer to a measurement does not wait for the clock.

        Those that come faster than `rate` are thinned. When they stop, the clock ticks again.
        """
        now = max(stamp, self._now) if self._simulated else time.monotonic()
        half = 0.5 * self._period
        if now < self._lead_due - half:
            return
        self._led_at, self._lead_due = now, max(self._lead_due, now - half) + self._period
        if not self._simulated:
            self._due = now
            self._follow()
        elif now > self._ticked + 1e-6:
            self._tick_soon(as_stamp(round(now * 1e9)))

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
        if (now := time.monotonic()) - self._led_at < _LEADS_FOR * self._period:
            self._due = now
            return
        self._tick_now()
        behind = self._last_tick - self._due
        if behind > _LONGEST_ARREARS:
            self._due += behind - behind % self._period
        elif behind > self._period:
            self._tick_now()

    def _tick_now(self) -> None:
        self._due += self._period
        last, self._last_tick = self._last_tick, time.monotonic()
        self._tick(as_stamp(time.time_ns()), self._last_tick - last)

    def _on_clock(self, message: Clock) -> None:
        self._now = now = seconds(message.clock)
        # The clock's messages may trail the measurements, which is no jump back.
        if -STALE_AFTER / 2 < now - self._led_at < _LEADS_FOR * self._period:
            return
        self._waiting, self._led_at, self._lead_due = None, -math.inf, -math.inf
        if self._stamp is not None and now >= self._ticked:
            early = now < self._due - 1e-6
            if now == self._ticked or (early and time.monotonic() - self._last_tick < self._gap):
                return
        self._tick_soon(message.clock)

    def _tick_soon(self, stamp: Time) -> None:
        self._waiting = stamp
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
        stamp, self._waiting = self._waiting, None
        now = seconds(stamp)
        elapsed = 0.0 if self._stamp is None else now - self._ticked
        # Keep to a grid, so that a clock of about our own rate neither slows nor hurries us.
        on_grid = -1e-6 <= now - self._due < self._period
        self._due = self._due + self._period if on_grid else now + self._period * 0.5
        self._stamp, self._ticked, self._last_tick = stamp, now, time.monotonic()
        self._tick(stamp, elapsed)
