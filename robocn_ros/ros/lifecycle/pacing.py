"""Times periodic work, and keeps work that overruns from starving the rest of its node."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Any

BREATH = 0.1
"""The rest that a call earns, as a part of its own length or of its period."""
_GIVING_WAY = 0.02  # s
_LONGEST_REST = 0.002  # s, beyond the credit: one stall must not cost the ticks after it


class Metronome:
    """A periodic call that the spinning thread times for itself.

    The EventsExecutor's timers have a thread of their own. To wake two threads for each tick adds
    a tenth to the walker's CPU time at 500 Hz.
    """

    def __init__(self, period: float, callback: Callable[[], None]) -> None:
        self._period, self._callback = period, callback
        self._ended = time.monotonic()
        self._due = self._ended + period

    def time_left(self) -> float:
        """Seconds until the next call."""
        return max(self._due - time.monotonic(), 0.0)

    def poll(self, busy: bool = False) -> None:
        """Call back if it is time. As with a timer, whole periods that were missed are dropped.

        While the thread is `busy` with messages the call gives way for a while, or they would
        pile up behind work that overruns.
        """
        now = time.monotonic()
        if now < self._due or (busy and now < max(self._due, self._ended) + _GIVING_WAY):
            return
        self._due = now - (now - self._due) % self._period + self._period
        self._callback()
        self._ended = time.monotonic()


def unhurried(
    work: Callable[..., None], period: float = 0.0, credit: float = 0.0
) -> Callable[..., None]:
    """Wrap `work` so that calls are skipped while it is owed over `credit` seconds of rest.

    The EventsExecutor queues a call for every period of a timer and for every message. Work that
    cannot keep up would let that queue grow without end, while commands and the emergency stop
    wait at the back of it.
    """
    ended, owed = -math.inf, 0.0

    def call(*arguments: Any) -> None:
        nonlocal ended, owed
        began = time.monotonic()
        left = max(owed - (began - ended), 0.0)
        if left <= credit:
            work(*arguments)
            ended = time.monotonic()
            owed = min(left + BREATH * max(ended - began, period), credit + _LONGEST_REST)

    return call
