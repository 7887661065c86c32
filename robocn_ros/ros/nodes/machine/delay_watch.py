"""The warning for a delay that torque control will not survive."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from robocn_ros.core.arrays import GRAVITY
from robocn_ros.core.measurement import Measurement, is_fresh
from robocn_ros.core.state import Level, Notice, State
from robocn_ros.model.robot import Robot
from robocn_ros.ros.nodes.machine.attachments import Attachment

_SURVIVED = 0.16
"""Of √(L/g): the delay from sensing to acting that walking survives. See docs/performance.md."""
_WARN_AT = 0.5  # of that: the way back to the motors is not seen, and may take as long
_AVERAGED_OVER = 0.5  # s


class DelayWatch(Attachment):
    """Averages how old the readings are as a command leaves, plus half the time that it lasts."""

    def __init__(self, robot: Robot, now: Callable[[], float]) -> None:
        self._now = now
        self._survived = _SURVIVED * math.sqrt(robot.unit_length / GRAVITY)
        self.activate()

    def activate(self) -> None:
        self._delay, self._last = 0.0, math.inf

    def send(self, state: State, measurement: Measurement) -> None:
        period, self._last = state.time - self._last, state.time
        heard = [each.stamp for each in (measurement.joints, measurement.imu) if each]
        stamps = [stamp for stamp in heard if is_fresh(stamp, state.time)]
        if stamps and 0.0 < period < _AVERAGED_OVER:
            delay = max(self._now(), state.time) - min(stamps) + 0.5 * period
            self._delay += (delay - self._delay) * period / _AVERAGED_OVER

    def notices(self) -> Sequence[Notice]:
        text = f"commands answer readings that are {1000 * self._delay:.1f} ms old"
        if self._delay < _WARN_AT * self._survived:
            return [Notice(Level.OK, "delay", text)]
        text += (
            f", and this robot may fall at {1000 * self._survived:.0f} ms in all: publish "
            "joint_states and imu/data faster, unload the computer, or check the hosts' clocks"
        )
        return [Notice(Level.WARN, "delay", text)]
