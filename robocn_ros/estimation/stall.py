"""Stall detection: a robot that means to walk and makes no way, or that has been lifted."""

from __future__ import annotations

import math

from robocn_ros.core.arrays import GRAVITY
from robocn_ros.core.state import Level, Notice

_LEAST_SPEED = 0.01  # of √(g × hip height): slower than this, a stall cannot be told from sway
_LEAST_WAY = 0.3  # of the intended speed
# Of the weight, and more for each √(g × hip height): a quick walk must push to make up for its
# footfalls.
_PUSHING, _BRISK_PUSHING = 0.2, 0.3
_CARRIED = 0.3  # of the weight
_AVERAGING = 0.35  # s
_PATIENCE = 0.9  # s

_BLOCKED = Notice(Level.WARN, "blocked", "blocked: it is told to walk, but is making no way")
_LIFTED = Notice(Level.WARN, "blocked", "blocked: it has been lifted, and its feet carry no weight")


class StallWatch:
    """Compares the way that the robot makes with what it intends. Vectors are x + iy.

    Attributes:
        notice: What is wrong, for as long as it lasts.
        pushing: Something holds the robot back so firmly that its feet must be slipping.
        lifted: Its feet carry no weight.
    """

    def __init__(self, size: float) -> None:
        self._unit_speed = math.sqrt(GRAVITY * size)
        self._intended = self._made = self._push = self._felt = 0j
        self._carried = 1.0
        self._stalled_for = self._lifted_for = 0.0
        self.notice: Notice | None = None
        self.pushing = self.lifted = False

    def update(
        self,
        dt: float,
        intended: complex,
        made: complex,
        push: complex,
        felt: complex,
        carried: float,
    ) -> None:
        """Take one tick.

        Args:
            intended, made: The velocity that the robot means to have, and has.
            push, felt: The feet's level force in weights, and the level acceleration in g.
            carried: The share of the weight that the feet carry.
        """
        share = dt / (dt + _AVERAGING)
        self._intended += (intended - self._intended) * share
        self._made += (made - self._made) * share
        self._push += (push - self._push) * share
        self._felt += (felt - self._felt) * share
        self._carried += (carried - self._carried) * share

        speed = abs(self._intended)
        going = min(speed, abs(intended)) > _LEAST_SPEED * self._unit_speed
        ahead = self._intended.conjugate() / speed if going else 0j
        firm = _PUSHING * (0.6 if self.pushing else 1.0) + _BRISK_PUSHING * speed / self._unit_speed
        # Gathering speed excuses a push. Losing it proves none: footfalls alias the accelerometer.
        self.pushing = (self._push * ahead).real - max((self._felt * ahead).real, 0.0) > firm
        # A robot that has been knocked off its course is not blocked.
        slow = going and (self._made * ahead).real < _LEAST_WAY * speed
        stalled = self.pushing or (slow and abs(self._made) < 0.7 * speed)
        self._stalled_for = self._timed(self._stalled_for, stalled, dt)
        self._lifted_for = self._timed(self._lifted_for, self._carried < _CARRIED, dt)
        self.lifted = self._lifted_for > _PATIENCE / 2
        blocked = going and self._stalled_for > (_PATIENCE / 2 if self.notice else _PATIENCE)
        self.notice = _LIFTED if self.lifted else _BLOCKED if blocked else None

    @staticmethod
    def _timed(seconds: float, holds: bool, dt: float) -> float:
        """Count up while it holds and down while not, so that one good step does not clear it."""
        return min(seconds + dt, 1.2 * _PATIENCE) if holds else max(seconds - 2.0 * dt, 0.0)
