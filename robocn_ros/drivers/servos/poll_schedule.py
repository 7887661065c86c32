"""Whose turn it is to be read, and who has stopped answering."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

LEAST_MISSES = 5
"""However slow the bus, a servo is asked this often before it counts as silent."""


class PollSchedule:
    """Splits the servos into groups of at most `per_tick`, and reads one group a tick."""

    def __init__(self, ids: Sequence[int], per_tick: int, timeout: float) -> None:
        count = math.ceil(len(ids) / per_tick)
        self._groups = itertools.cycle([list(ids[first::count]) for first in range(count)])
        self._timeout = timeout
        self._misses = dict.fromkeys(ids, 0)
        self._quiet_for = dict.fromkeys(ids, 0.0)
        self._garbled: set[int] = set()

    def heard(self, servo: int, intact: bool) -> None:
        """Note a reply."""
        if servo not in self._misses:
            return
        if intact:
            self._misses[servo], self._quiet_for[servo] = 0, 0.0
            self._garbled.discard(servo)
        else:
            self._garbled.add(servo)

    def quiet_for(self, servo: int) -> float:
        """Seconds since its last good reply."""
        return self._quiet_for.get(servo, 0.0)

    def next_group(self, dt: float) -> list[int]:
        """The ids to read now, in the order that they should answer."""
        group = next(self._groups)
        # Each servo waits for the one before it, so a silent one silences the rest: ask it last.
        blocker = next((servo for servo in group if self._misses[servo]), None)
        if blocker is not None:
            group.remove(blocker)
            group.append(blocker)
        for servo in group:
            self._misses[servo] += 1
        for servo in self._quiet_for:
            self._quiet_for[servo] += dt
        return group

    def lost(self) -> dict[int, bool]:
        """The servos with no good reply in time, and whether each has sent garbled ones."""
        return {
            servo: servo in self._garbled
            for servo, seconds in self._quiet_for.items()
            if seconds > self._timeout and self._misses[servo] > LEAST_MISSES
        }
