"""One servo at a time, with no robot around it."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator

import numpy as np

from robocn_ros.core.errors import DriverError
from robocn_ros.drivers.servos.bus import Bus, Inspection, Rating
from robocn_ros.drivers.servos.calibration import BusSettings, Servo
from robocn_ros.drivers.servos.checks import servo_problems
from robocn_ros.drivers.servos.goals import Goals

JOG_SPEED = 0.5
"""rad/s of the servo."""
_PERIOD = 0.02
_BLOCKED = 0.25
"""Radians that a servo may trail its goal at the speed of a jog, before something is in its way."""


class BenchServo:
    """A checked servo on an open bus. Errors call it `label`.

    Args:
        checkpoint: Called between packets, where it may raise to stop a move.

    Attributes:
        angle: Where it is; None for a PWM servo that has no pulse yet.
    """

    def __init__(
        self,
        bus: Bus,
        settings: BusSettings,
        servo: Servo,
        label: str,
        checkpoint: Callable[[], None],
    ) -> None:
        self._bus, self._address, self._label = bus, servo.address, label
        self._checkpoint = checkpoint
        found: Inspection = bus.inspect([servo.address])[servo.address]
        problems = [f"{label} {problem}" for problem in servo_problems(found, servo, settings)]
        if problems := problems + bus.watch([servo.address], _PERIOD):
            raise DriverError("; ".join(problems))
        self.angle = found.reading.angle if found.reading else None

    @contextlib.contextmanager
    def released_on_error(self) -> Iterator[None]:
        """Make every move within this."""
        try:
            yield
        except BaseException:
            self.release()
            raise

    def move(self, target: float) -> None:
        """Go slowly to an angle, and keep the torque on."""
        start = target if self.angle is None else self.angle
        ends = np.array([target])
        goals = Goals(np.array([start]), (ends, ends), np.array([2 * JOG_SPEED]), JOG_SPEED)
        self._checkpoint()
        self._bus.power({self._address: start}, {self._address: Rating(2 * JOG_SPEED)})
        while not goals.joined:
            goals.step(ends, _PERIOD)
            self._send(float(goals.angles[0]))
            time.sleep(_PERIOD)
            self._checkpoint()
        self.angle = target

    def release(self) -> None:
        """Cut the torque, or raise DriverError to say that it may be on."""
        for _ in range(2):
            with contextlib.suppress(DriverError):
                if not self._bus.release([self._address]):
                    return
            with contextlib.suppress(DriverError):
                self._bus.open()  # An adapter that was plugged in again is a new device.
        raise DriverError(f"{self._label} may still have torque: cut the power")

    def _send(self, goal: float) -> None:
        readings, faults, _ = self._bus.exchange({self._address: goal}, _PERIOD)
        if self._address in faults:
            raise DriverError(f"{self._label} {faults[self._address]}")
        if self._address in readings and abs(readings[self._address].angle - goal) > _BLOCKED:
            raise DriverError(f"{self._label} does not follow, so it was released: is it blocked?")
