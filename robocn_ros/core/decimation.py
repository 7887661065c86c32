"""Decimation: what changes slowly need not be worked out at every tick of a fast loop."""

from __future__ import annotations

# Seconds, a little under the period, so that a loop at that very rate misses no tick.
AT_100_HZ, AT_50_HZ = 0.009, 0.018


class Decimator:
    """Says at which ticks to do something, starting with the first that takes any time."""

    def __init__(self, period: float) -> None:
        self._period, self._waited, self._needed = period, 0.0, 0.0

    def due(self, dt: float, urgent: bool = False) -> float:
        """Count a tick. Return the seconds that it is time to account for, or else 0."""
        self._waited = waited = self._waited + dt
        if not waited or (waited < self._needed and not urgent):
            return 0.0
        self._waited, self._needed = 0.0, self._period
        return waited
