"""When a driver takes its next step."""

from __future__ import annotations

import time
from collections.abc import Callable

from builtin_interfaces.msg import Time

_PATIENCE = 0.2
"""Wall seconds to wait for a command that is due."""


class SimulatorPace:
    """Real time at most, and in step with a gait that has been answering every tick.

    On a busy computer the simulation then slows down, where a late command would trip the robot.
    """

    def __init__(self, period: float, step: Callable[[Time], None]) -> None:
        """`step(stamp)` advances by `period`, to that time."""
        self._nanoseconds = round(period * 1e9)
        self._step = step
        self._ticks = 0
        self._answered = 0
        self._in_step = False
        self._overdue_since: float | None = None

    def on_timer(self) -> None:
        """Call every `period` of wall time."""
        if self._in_step and self._answered < self._ticks:
            self._overdue_since = self._overdue_since or time.monotonic()
            if time.monotonic() - self._overdue_since < _PATIENCE:
                return
            self._in_step = False
        self._advance()

    def on_command(self, stamp: Time) -> None:
        """Call with the stamp of each command."""
        tick, off_grid = divmod(stamp.sec * 10**9 + stamp.nanosec, self._nanoseconds)
        self._in_step = not off_grid and self._answered + 1 == tick <= self._ticks
        self._answered = tick
        if self._overdue_since is not None and tick == self._ticks:
            self._advance()

    def _advance(self) -> None:
        self._overdue_since = None
        self._ticks += 1
        sec, nanosec = divmod(self._ticks * self._nanoseconds, 10**9)
        self._step(Time(sec=sec, nanosec=nanosec))
