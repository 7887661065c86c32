"""Many seeded trials at once, and the rate at which they succeed."""

from __future__ import annotations

import contextlib
import math
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from robocn_ros.core.errors import require

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")
_Z = 1.959964  # standard deviations that hold 95%


class SuccessRate(NamedTuple):
    """How many trials succeeded, of how many."""

    successes: int
    trials: int

    @classmethod
    def of(cls, outcomes: Iterable[bool]) -> SuccessRate:
        """Count one or more outcomes."""
        every = list(outcomes)
        return cls(sum(every), len(every))

    @property
    def rate(self) -> float:
        """From 0 to 1."""
        return self.successes / self.trials

    @property
    def interval(self) -> tuple[float, float]:
        """The Wilson score interval at 95% (Wilson, 1927), which is sound at 0 and 1 too."""
        good, count = self
        middle, scale = good + _Z**2 / 2, count + _Z**2
        half = _Z * math.sqrt(good * (count - good) / count + _Z**2 / 4)
        return max(0.0, (middle - half) / scale), min(1.0, (middle + half) / scale)

    def __str__(self) -> str:
        low, high = self.interval
        share = f"{self.rate:.0%} (95% interval {low:.0%} to {high:.0%})"
        return f"{self.successes} of {self.trials}, {share}"


def run_batch(
    trial: Callable[[_Job], _Result], jobs: Sequence[_Job], processes: int | None = None
) -> Iterator[_Result]:
    """Each job's result in order, from a process on every core, with a bar on a terminal.

    `trial` and the jobs must be picklable.
    """
    tqdm = require("tqdm", "A batch of trials", "pip install tqdm")
    processes = min(processes or os.cpu_count() or 1, len(jobs))
    with contextlib.ExitStack() as stack:
        results: Iterator[_Result] = map(trial, jobs)
        if processes > 1:
            # Ctrl-C is for this process, which then ends the others.
            deaf = (signal.SIGINT, signal.SIG_IGN)
            pool = multiprocessing.get_context("spawn").Pool(processes, signal.signal, deaf)
            results = stack.enter_context(pool).imap(trial, jobs)
        yield from tqdm.tqdm(results, total=len(jobs), unit="trial", disable=None, leave=False)
