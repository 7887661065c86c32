"""Curves and filters that change a value without a jump in its rate."""

from __future__ import annotations

import math
from collections.abc import Sequence
from operator import sub, truediv


def ease(fraction: float) -> float:
    """Rise from 0 to 1 with no speed or acceleration at either end."""
    if fraction >= 1.0:
        return 1.0
    u = max(fraction, 0.0)
    return u * u * u * (10.0 + u * (6.0 * u - 15.0))


class Follower:
    """Moves several values together along a straight line to their target, with rounded ends.

    Attributes:
        values: Where they are now.
        arrived: They are on the target and still.
    """

    def __init__(self, values: Sequence[float], speeds: Sequence[float], lag: float) -> None:
        """`speeds` bound each value's rate; `lag`, in seconds, rounds the start and the stop."""
        self._speeds = speeds
        self._lag = lag
        self.reset(values)

    def reset(self, values: Sequence[float]) -> None:
        """Jump to some values, and rest there."""
        self.values = self._lead = self._middle = tuple(values)
        self.arrived = True

    def distance(self, target: Sequence[float]) -> float:
        """Seconds that the values would need at full speed to reach `target`."""
        return self._seconds(self.values, target)

    def _seconds(self, start: Sequence[float], end: Sequence[float]) -> float:
        return float(sum(map(truediv, map(abs, map(sub, end, start)), self._speeds)))

    def advance(self, target: tuple[float, ...], dt: float) -> None:
        """Move for `dt` seconds."""
        if not dt or (self.arrived and target == self.values):
            return
        seconds = self._seconds(self._lead, target)
        self._lead = target if seconds <= dt else _between(self._lead, target, dt / seconds)
        pull = 1.0 - math.exp(-dt / self._lag)
        self._middle = _between(self._middle, self._lead, pull)
        self.values = _between(self.values, self._middle, pull)
        self.arrived = self.distance(target) < 5e-6 and self._seconds(self._middle, target) < 5e-6
        if self.arrived:
            self.reset(target)


def _between(start: Sequence[float], end: Sequence[float], share: float) -> tuple[float, ...]:
    return tuple([a + (b - a) * share for a, b in zip(start, end, strict=True)])
