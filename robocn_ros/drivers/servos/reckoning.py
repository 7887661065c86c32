"""Dead reckoning for servos that take turns to be read."""

from __future__ import annotations

import numpy as np

from robocn_ros.core.arrays import Flags, Floats

_LAG = 0.03
"""Seconds by which a servo is taken to trail its goal."""


class ServoReckoning:
    """Carries each servo's last reading forward by as much as its goal has moved since.

    Leg odometry needs all the joints of one instant. A mix of old and new angles reads as slip.
    """

    def __init__(self, goals: Floats) -> None:
        self._trailing = self._when_read = goals
        self._speeds = np.zeros(len(goals))
        self._read = np.ones(len(goals), dtype=bool)

    def advance(self, goals: Floats, read: Flags, dt: float) -> None:
        """Note the goals that held for the last `dt` seconds, and which servos then answered."""
        self._speeds = (goals - self._trailing) / (_LAG + dt)
        self._trailing = self._trailing + self._speeds * dt
        self._read, self._when_read = read, np.where(read, self._trailing, self._when_read)

    def angles(self, last_read: Floats) -> Floats:
        """Where the servos are now."""
        angles: Floats = last_read + (self._trailing - self._when_read)
        return angles

    def speeds(self, last_read: Floats) -> Floats:
        """How fast they turn now."""
        return np.where(self._read, last_read, self._speeds)
