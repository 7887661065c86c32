"""Ground reaction forces without foot sensors, from the residual of the legs' inverse dynamics.

The torque that a leg's motion needs, less what its motors give, is Jᵀf. A servo that reports no
effort gives its stiffness times its tracking error.
"""

from __future__ import annotations

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import Floats
from robocn_ros.estimation.leg_kinematics import LegKinematics
from robocn_ros.model.robot import Robot

USUAL_DELAY = 0.02
"""Seconds from a command to a servo's answer, until that has been measured."""
_LONGEST_LAG = 0.15  # s
_LAG_STEP = 0.005  # s
_LAG_MEMORY = 3.0  # s
_SMOOTHING = 0.006  # s


class ServoLag:
    """Remembers recent joint targets, and learns how far behind them the servos run.

    Attributes:
        seconds: The lag that best explains the legs that are in the air.
    """

    def __init__(self, targets: Floats, seconds: float) -> None:
        self._history = np.tile(targets, (round(_LONGEST_LAG / _LAG_STEP) + 1, 1))
        self._misfits = 1e-4 * (np.arange(len(self._history)) * _LAG_STEP - seconds) ** 2
        self._owed = 0.0
        self.seconds = seconds

    def remember(self, targets: Floats, dt: float) -> None:
        """Take the targets that were sent `dt` seconds ago."""
        self._owed += dt
        history = self._history
        if steps := min(int(self._owed / _LAG_STEP + 1e-6), len(history) - 1):
            self._owed = max(self._owed - steps * _LAG_STEP, 0.0) % _LAG_STEP
            history[steps:] = history[:-steps]
            history[:steps] = targets

    def learn(self, positions: Floats, free: Floats, dt: float) -> None:
        """Compare each lag with the measured positions of the joints that `free` marks with 1."""
        errors = self._history - positions
        self._misfits += ((errors * errors).dot(free) - self._misfits) * (dt / _LAG_MEMORY)
        self.seconds = _LAG_STEP * int(self._misfits.argmin())

    def delayed(self) -> Floats:
        """The targets of `seconds` ago: where servos with no load would be now."""
        targets: Floats = self._history[
            min(round(self.seconds / _LAG_STEP), len(self._history) - 1)
        ]
        return targets


class ForceObserver:
    """Estimates the ground's force on each foot.

    Attributes:
        forces: In level axes, a row for each leg, in newtons.
    """

    def __init__(self, robot: Robot) -> None:
        self._data = robot.model.createData()
        self._before: tuple[Floats, Floats] | None = None
        self.forces: Floats = np.zeros((len(robot.legs), 3))

    def update(
        self,
        dt: float,
        legs: LegKinematics,
        velocity: Floats,
        acceleration: Floats,
        efforts: Floats,
        dynamic: bool,
    ) -> None:
        """Take one reading.

        Args:
            velocity: Pinocchio's v, with the root link's origin at rest.
            acceleration: Of that origin, in its own frame, without gravity.
            dynamic: The readings are good enough to take the joints' accelerations from.
        """
        before, self._before = self._before, (velocity, efforts)
        change = np.zeros(len(velocity))
        if before is not None and dynamic:
            change, efforts = (velocity - before[0]) / dt, (efforts + before[1]) / 2
        change[:3] = acceleration
        needed = pin.rnea(legs.model, self._data, legs.configuration, velocity, change)
        forces = legs.inverses.dot(legs.at_motors(needed[6:]) - efforts)
        self.forces += (forces - self.forces) * (dt / (dt + _SMOOTHING) if before else 1.0)
