"""Telling joint feedback from a driver that only repeats its commands, as one for PWM servos does.

A command includes the sag that its servo should have. Taken for the joint's position, it would
make the legs seem to move as they do not, and the walker would rock and fall.
"""

from __future__ import annotations

import collections

import numpy as np

from robocn_ros.core.arrays import Floats
from robocn_ros.model.robot import Robot

_REMEMBERED = 32  # commands
_ROUNDING = 0.01  # rad: a PCA9685's step, or a whole degree, is rounded by less
_MOVING = 1.0  # rad/s: at rest a stiff servo is at its command too
_LAG = 0.05  # s of moving
_SURE, _REFUTED = 0.9, 0.1  # shares of that time in which the reading was a command
_TRIAL = 0.2  # s of moving with no repeat, after which it is enough to look this often


class EchoDetector:
    """Watches whether moving joints are reported exactly at a recent command, as no servo is.

    Attributes:
        echoing: They are.
    """

    def __init__(self, robot: Robot, command: Floats) -> None:
        self._motors = np.flatnonzero(robot.actuated)
        self._commands = collections.deque([command], _REMEMBERED)
        self._share = self._refuted_for = self._believed_for = 0.0
        self.echoing = False

    def update(self, dt: float, command: Floats, reported: Floats) -> None:
        """Take the positions that were last sent, and those that have come back since."""
        self._commands.append(command)
        self._believed_for -= dt
        if self._believed_for > 0.0:
            return
        commands = np.array(self._commands)[:, self._motors]
        if np.abs(commands[-1] - commands[-2]).max() <= _MOVING * dt:
            return
        repeated = np.abs(commands - reported[self._motors]).max(axis=1).min() < _ROUNDING
        self._share += (float(repeated) - self._share) * dt / (dt + _LAG)
        self.echoing = self._share > (_REFUTED if self.echoing else _SURE)
        self._refuted_for = 0.0 if repeated else self._refuted_for + dt
        if self._refuted_for > _TRIAL:
            self._believed_for = _TRIAL
