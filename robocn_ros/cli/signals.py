"""Deferred signals, for a command that must put something away before it ends."""

from __future__ import annotations

import atexit
import signal
from types import FrameType

_ENDING = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGTSTP", "SIGUSR1", "SIGUSR2")


class DeferredSignals:
    """Within `with`, a signal raises KeyboardInterrupt only in `check` and `input`.

    Raised anywhere else, it could cut a packet or the cleaning-up itself short.
    """

    def __enter__(self) -> DeferredSignals:
        self._caught = self._waiting = False
        numbers = [getattr(signal, name) for name in _ENDING]
        self._before = {number: signal.signal(number, self._catch) for number in numbers}
        return self

    def __exit__(self, *_: object) -> None:
        # While Python ends, a signal could only hide the status that says how things were left.
        for number, handler in self._before.items():
            atexit.register(signal.signal, number, signal.SIG_IGN)
            signal.signal(number, handler)

    def check(self) -> None:
        """Raise KeyboardInterrupt if a signal has come."""
        if self._caught:
            raise KeyboardInterrupt

    def input(self, prompt: str) -> str:
        """Read a line, unless a signal comes."""
        self._waiting = True
        try:
            self.check()
            return input(prompt)
        finally:
            self._waiting = False

    def _catch(self, _number: int, _frame: FrameType | None) -> None:
        self._caught = True
        if self._waiting:
            self._waiting = False
            raise KeyboardInterrupt
