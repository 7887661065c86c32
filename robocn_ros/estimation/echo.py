"""Telling joint feedback from a driver that only repeats its commands, as one for PWM servos does.

A command includes the sag that its servo should have. Taken for the joint's position, it would
make the legs seem to move as they do not, and the walker would rock and fall.
"""

from __future__ import annotations

import numpy as np

from robocn_ros.core.arrays import Floats
from robocn_ros.model.robot import Robot

_REMEMBERED = 32  # commands
_ROUNDING = 0.01  # rad: a PCA9685's step, or a whole degree, is rounded by less
_MOVING = 1.0  # rad/s: at rest a stiff servo is at its command too
_LAG = 0.05  # s of moving
_SURE, _REFUTED = 0.9, 0.1  # shares of that time in which the reading was a command


class EchoDetector:
    """Watches whether moving joints are reported exactly at a recent command, as no servo is.

    Attributes:
        echoing: They are.
    """

    def __init__(self, robot: Robot, command: Floats) -> None:
        self._motors = np.flatnonzero(robot.actuated)
        self._commands = np.tile(command[self._motors], (_REMEMBERED, 1))
        self._newest, self._share = 0, 0.0
        self.echoing = False

    def update(self, dt: float, command: Floats, reported: Floats) -> None:
        """Take the positions that were last sent, and those that have come back since."""
        command, before = command[self._motors], self._commands[self._newest]
        self._newest = (self._newest + 1) % _REMEMBERED
        self._commands[self._newest] = command
        if np.abs(command - before).max() <= _MOVING * dt:
            return
        miss = np.abs(self._commands - reported[self._motors]).max(axis=1).min()
        self._share += (float(miss < _ROUNDING) - self._share) * dt / (dt + _LAG)
        self.echoing = self._share > (_REFUTED if self.echoing else _SURE)
