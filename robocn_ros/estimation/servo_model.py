"""Identifying position servos as they work: their delay, their lag and how far they give.

A servo is taken to apply kp · (its target of `delay` ago − q − `lag` · q̇).
"""

from __future__ import annotations

import numpy as np

from robocn_ros.core.arrays import Floats
from robocn_ros.core.geometry import clamp

USUAL_DELAY = 0.02
"""Seconds from a command to a servo's answer, until that has been measured."""
_LONGEST_DELAY, _DELAY_STEP = 0.15, 0.005  # s
_RESPONSE_MEMORY, _SAG_MEMORY = 3.0, 0.7  # s
_PRIOR = 1e-4  # (rad/s)²: the first guesses weigh as much as a swing this slow
_SAG_RANGE = (0.5, 2.0)


class DelayLine:
    """Remembers the recent values of an array.

    Attributes:
        history: Its rows, from the newest, each `_DELAY_STEP` older than the one before.
    """

    def __init__(self, values: Floats) -> None:
        self.history = np.tile(values, (round(_LONGEST_DELAY / _DELAY_STEP) + 1, 1))
        self._owed = 0.0

    def remember(self, values: Floats, dt: float) -> None:
        """Take the values of `dt` seconds ago."""
        self._owed += dt
        history = self.history
        if steps := min(int(self._owed / _DELAY_STEP + 1e-6), len(history) - 1):
            self._owed = max(self._owed - steps * _DELAY_STEP, 0.0) % _DELAY_STEP
            history[steps:] = history[:-steps]
            history[:steps] = values

    def delayed(self, seconds: float) -> Floats:
        """The values of that long before the newest."""
        values: Floats = self.history[min(round(seconds / _DELAY_STEP), len(self.history) - 1)]
        return values


class ServoResponse:
    """Learns the delay and the lag that best explain the legs in the air, by least squares.

    A delay alone would fit a quick swing and not the slow stroke of a stance, whose tracking
    error would then look like a push.

    Attributes:
        delay, lag: In seconds. The lag takes in the gears' friction.
    """

    def __init__(self, targets: Floats, lag: float) -> None:
        self._targets = DelayLine(targets)
        self.delay, self.lag = USUAL_DELAY, lag
        # For each delay, the mean products of the tracking error e and the velocity v.
        late = USUAL_DELAY - np.arange(len(self._targets.history)) * _DELAY_STEP
        self._ee = _PRIOR * ((late + lag) ** 2 + late**2)
        self._ev, self._vv = _PRIOR * (late + lag), _PRIOR

    def update(
        self, dt: float, targets: Floats, positions: Floats, velocities: Floats, free: Floats
    ) -> None:
        """Take the last targets and the joints' motion. `free` is 1 for a joint with no load."""
        self._targets.remember(targets, dt)
        moving = velocities * free
        if not (squared := float(moving.dot(moving))):
            return
        errors, share = self._targets.history - positions, dt / (dt + _RESPONSE_MEMORY)
        self._ee += ((errors * errors).dot(free) - self._ee) * share
        self._ev += (errors.dot(moving) - self._ev) * share
        self._vv += (squared - self._vv) * share
        # The legs of a robot that is down may be stuck, which would look like an endless lag.
        lags = np.minimum(np.maximum(self._ev / self._vv, 0.0), _LONGEST_DELAY)
        best = int((self._ee + lags * (lags * self._vv - 2.0 * self._ev)).argmin())
        self.delay, self.lag = best * _DELAY_STEP, lags.item(best)

    def deflections(self, positions: Floats, velocities: Floats) -> Floats:
        """How far its load holds each servo from where it would be with none."""
        return self._targets.delayed(self.delay) - positions - self.lag * velocities


class SagFit:
    """Fits the servos' tracking errors to the sag that was expected of them.

    Only the means are compared, since delay and damping add nothing to those.

    Attributes:
        scale: The true sag over the expected. It takes in a wrong stiffness and a payload alike.
    """

    def __init__(self, joints: int) -> None:
        self._mean_sag, self._mean_error = np.zeros(joints), np.zeros(joints)
        self.scale = 1.0

    def learn(self, sag: Floats, errors: Floats, dt: float) -> None:
        """Take the expected sag, and each servo's command less its position."""
        share = dt / (dt + _SAG_MEMORY)
        self._mean_sag += (sag - self._mean_sag) * share
        self._mean_error += (errors - self._mean_error) * share
        if expected := float(self._mean_sag.dot(self._mean_sag)):
            found = float(self._mean_error.dot(self._mean_sag)) / expected
            self.scale += (clamp(found, *_SAG_RANGE) - self.scale) * share
