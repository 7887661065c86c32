"""Goals that follow any stream of targets without a jump."""

from __future__ import annotations

import math

import numpy as np

from robocn_ros.core.arrays import Floats
from robocn_ros.locomotion.easing import ease

# A stream leaps if it moves by more than a nudge beyond what its recent or stated speed explains.
_NUDGE = 0.05  # rad
_JITTER = 0.05  # s
_LONGEST_GAP = 0.15  # s between two targets of a slow stream
_MEMORY = 1.0  # s
_SHORTEST_JOIN = 0.1  # s
_PEAK_OVER_MEAN = 1.875  # of `ease`


class Goals:
    """Passes a smooth stream through unchanged, and eases into one that starts or leaps.

    Attributes:
        angles: Where the servos should be now.
        outside, hurried: Which of them the range, and the speed limit, held back in the last step.
    """

    def __init__(
        self, angles: Floats, limits: tuple[Floats, Floats], speed: Floats, approach_speed: float
    ) -> None:
        self.angles = self._origin = angles
        self.outside = self.hurried = np.zeros(len(angles), dtype=bool)
        self._limits = limits
        self._speed = speed
        self._approach_speed = approach_speed
        self._last: Floats | None = None
        self._last_move = np.zeros(len(angles))
        self._recent_speed = self._last_speed = self._unchanged_for = 0.0
        self._elapsed = self._duration = 0.0

    @property
    def joined(self) -> bool:
        """Whether the easing in is over."""
        return self._last is not None and self._elapsed >= self._duration

    def hold(self) -> None:
        """Stay here, and ease into whatever comes next."""
        self._last, self._recent_speed, self._last_speed = None, 0.0, 0.0

    def join(self, targets: Floats, seconds: float | None = None) -> None:
        """Begin easing towards `targets`: over `seconds`, or else at the approach speed."""
        if seconds is None:
            distance = float(np.abs(np.clip(targets, *self._limits) - self.angles).max())
            seconds = max(_PEAK_OVER_MEAN * distance / self._approach_speed, _SHORTEST_JOIN)
        self._origin, self._last = self.angles, targets
        self._elapsed, self._duration = 0.0, seconds

    def step(
        self, targets: Floats, dt: float, detour: Floats | float = 0.0, stated_speed: float = 0.0
    ) -> None:
        """Move the goals on by `dt` seconds.

        Args:
            detour: Added at full speed, and no leap.
            stated_speed: How fast the sender says that the targets move. A reflex starts too
                suddenly to be told from a leap in any other way.
        """
        self._recent_speed = max(self._recent_speed, min(stated_speed, float(self._speed.max())))
        if self._last is None or self._leaps(targets - self._last, dt):
            self.join(targets)
        self._last = targets
        self._elapsed += dt
        wanted = np.clip(targets + detour, *self._limits)
        self.outside = np.abs(wanted - targets - detour) > 1e-3
        if not self.joined:
            wanted = self._origin + ease(self._elapsed / self._duration) * (wanted - self._origin)
        reach = self._speed * dt
        self.angles = np.clip(wanted, self.angles - reach, self.angles + reach)
        self.hurried = np.abs(wanted - self.angles) > self._speed * _JITTER

    def _leaps(self, move: Floats, dt: float) -> bool:
        change = float(np.abs(move).max())
        self._unchanged_for += dt
        self._recent_speed *= math.exp(-dt / _MEMORY)
        if not change:
            return False
        gap, self._unchanged_for = max(self._unchanged_for, 1e-3), 0.0
        explained = _NUDGE + self._recent_speed * (min(gap, _LONGEST_GAP) + _JITTER)
        speed = min(change / gap, float(self._speed.max()))
        # A fast stream makes two fast moves the same way: a glitch must not excuse the next leap.
        if move @ self._last_move > 0:
            self._recent_speed = max(self._recent_speed, min(speed, self._last_speed))
        self._last_move, self._last_speed = move, speed
        return change > explained
