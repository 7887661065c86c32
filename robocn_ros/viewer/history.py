"""The last few seconds of a robot, for the charts and for replay."""

from __future__ import annotations

import collections
from typing import NamedTuple

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.geometry import frac
from robocn_ros.core.state import State
from robocn_ros.viewer.host import SimulatedWorld

_KEPT = 500
_SPACING = 0.019  # s


class Snapshot(NamedTuple):
    """A state, the settings that gave it, and the simulator's truth at the time."""

    state: State
    settings: MachineSettings
    world: SimulatedWorld | None


class History:
    """One thread adds to it, and any may read it.

    Attributes:
        replayed: The snapshot to show in place of the newest.
    """

    def __init__(self) -> None:
        self._kept: collections.deque[Snapshot] = collections.deque(maxlen=_KEPT)
        self.newest: Snapshot | None = None
        self.replayed: Snapshot | None = None

    @property
    def shown(self) -> Snapshot | None:
        """What the pages show. None before the first tick."""
        return self.replayed or self.newest

    def add(self, snapshot: Snapshot) -> None:
        """Take the newest."""
        time, kept = snapshot.state.time, self._kept
        if kept and time < kept[-1].state.time:
            kept.clear()
        if not kept or time - kept[-1].state.time >= _SPACING:
            kept.append(snapshot)
        self.newest = snapshot

    def states(self) -> list[State]:
        """From the oldest to the newest."""
        return [each.state for each in (*self._kept.copy(), self.newest) if each]

    def replay(self, phase: float) -> None:
        """Show the point of the last cycle that is nearest to this phase."""
        gone, cycle = 0.0, list[Snapshot]()
        for snapshot in reversed(self._kept):
            gone += frac(cycle[-1].state.phase - snapshot.state.phase) if cycle else 0.0
            cycle.append(snapshot)
            if gone >= 1.0:
                break
        self.replayed = min(cycle, key=lambda each: abs(frac(each.state.phase - phase + 0.5) - 0.5))
