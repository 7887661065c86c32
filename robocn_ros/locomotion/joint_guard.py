"""Joint limiting: the last word on range and speed, and the ramp from the measured pose."""

from __future__ import annotations

import numpy as np

from robocn_ros.core.arrays import Floats, within
from robocn_ros.core.measurement import Measurement
from robocn_ros.locomotion.easing import ease
from robocn_ros.model.robot import Robot

_PEAK_SPEED = 1.0  # rad/s: slow enough to watch, and to stop by hand
_PEAK_OVER_MEAN = 1.875  # of `ease`
_SHORTEST = 0.1  # s


class Ramp:
    """The gap between the first measured pose and the commands, closed smoothly.

    Attributes:
        active: The gap is still closing, so the robot should not set off yet.
    """

    def __init__(self, robot: Robot) -> None:
        self._speed = np.minimum(0.3 * robot.speed, _PEAK_SPEED)
        self._actuated = robot.actuated
        self._gap = np.zeros(len(robot.joint_names))
        self._elapsed, self._duration = 0.0, _SHORTEST
        self.restart()

    def restart(self) -> None:
        """Start again from the next measured pose."""
        self._waiting = True
        self.active = False

    def starts_at(self, measurement: Measurement) -> bool:
        """Whether `apply` would begin the ramp from this measurement."""
        return self._waiting and measurement.joints is not None

    def begin(self, found: Floats, commands: Floats) -> None:
        """Start closing the gap between these positions and the commands."""
        self._gap = np.where(self._actuated, found - commands, 0.0)
        seconds = _PEAK_OVER_MEAN * float(np.max(np.abs(self._gap) / self._speed))
        self._elapsed, self._duration = 0.0, max(seconds, _SHORTEST)
        self._waiting, self.active = False, True

    def apply(self, commands: Floats, measurement: Measurement, dt: float) -> Floats:
        """Return `commands` plus what is left of the gap."""
        if self._waiting and measurement.joints is not None:
            self.begin(measurement.joints.positions, commands)
        elif self.active:
            self._elapsed += dt
            self.active = self._elapsed < self._duration
        if not self.active:
            return commands
        return commands + self._gap * (1.0 - ease(self._elapsed / self._duration))


class JointGuard:
    """Holds a stream of joint positions to the robot's limits. A good plan passes unchanged."""

    def __init__(self, robot: Robot) -> None:
        self._lower, self._upper, self._speed = robot.lower, robot.upper, robot.speed
        self._last: Floats | None = None
        self._period, self._reach = 1.0, robot.speed

    def within_range(self, wanted: Floats) -> Floats:
        """The nearest positions inside the joints' ranges."""
        return within(wanted, self._lower, self._upper)

    def within_speed(self, wanted: Floats, dt: float) -> Floats:
        """The nearest positions that the joints can reach in `dt` from the last ones."""
        if self._last is not None:
            if dt != self._period:
                self._period, self._reach = dt, self._speed * dt
            wanted = within(wanted, self._last - self._reach, self._last + self._reach)
        self._last = wanted
        return wanted

    def limit(self, wanted: Floats, dt: float) -> Floats:
        """Apply both limits."""
        return self.within_speed(self.within_range(wanted), dt)

    def forget(self) -> None:
        """Let the next positions be anywhere."""
        self._last = None


class CommandGuard:
    """Makes joint commands safe to send: ramped from the measured pose, and within limits.

    Attributes:
        ramp: Restart it on activation, and stand still while it is active.
    """

    def __init__(self, robot: Robot) -> None:
        self.ramp = Ramp(robot)
        self._guard = JointGuard(robot)
        self._found = robot.stance

    def start_from(self, found: Floats, wanted: Floats) -> None:
        """Ramp to `wanted` from the positions that another motion last commanded."""
        self._guard.forget()
        self._found = found.copy()
        self.ramp.begin(found, self._guard.within_range(wanted))

    def limit(self, wanted: Floats, measurement: Measurement, dt: float) -> Floats:
        """Return the commands to send. The first equals the measured pose, even out of range."""
        if measurement.joints and self.ramp.starts_at(measurement):
            self._guard.forget()
            self._found = measurement.joints.positions.copy()
        ramped = self.ramp.apply(self._guard.within_range(wanted), measurement, dt)
        if self.ramp.active:
            # The plan may move under the ramp: go no further out of range than the joint was.
            inside = self._guard.within_range(ramped)
            ramped = np.clip(
                ramped, np.minimum(inside, self._found), np.maximum(inside, self._found)
            )
        return self._guard.within_speed(ramped, dt)
