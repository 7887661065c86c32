"""Following a motion that is run for a set time."""

from __future__ import annotations

import math
import time

from robocn_ros.cli.terminal import show_status, tell
from robocn_ros.core.state import Level, State

_PERIOD = 0.5  # s. Short work shows no count, so none gets into `robocn export | head`.


class Progress:
    """Counts the seconds on a terminal, and tells each of the motion's warnings once.

    Attributes:
        notices: The text of each warning so far, by its topic.
    """

    def __init__(self, duration: float, counting: bool = True) -> None:
        self._duration = duration
        self._counting = counting
        self._next_count = time.monotonic() + _PERIOD
        self._shown = False
        self.notices: dict[str, str] = {}

    def update(self, now: float, state: State) -> None:
        """Take the state at `now` seconds from the start."""
        for notice in state.notices:
            if notice.level > Level.OK and notice.topic not in self.notices:
                self.notices[notice.topic] = notice.text
                self.close()
                tell(f"at {now:.2f} s: {notice.text}")
        if self._counting and time.monotonic() >= self._next_count:
            self._next_count = time.monotonic() + _PERIOD
            self._shown = True
            show_status(f"{int(now)} s" + f" of {self._duration:g}" * math.isfinite(self._duration))

    def close(self) -> None:
        """Take the count off the terminal."""
        if self._shown:
            self._shown = False
            show_status("")
