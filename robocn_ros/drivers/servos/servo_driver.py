"""The Driver for real servos, on any of the three buses."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

import numpy as np

from robocn_ros.core.arrays import Flags, Floats
from robocn_ros.core.errors import DriverError
from robocn_ros.core.measurement import JointReading, Measurement
from robocn_ros.core.state import Level, MotorCommand, Notice
from robocn_ros.drivers.driver import Driver
from robocn_ros.drivers.servos.buses import make_bus
from robocn_ros.drivers.servos.calibration import Calibration
from robocn_ros.drivers.servos.checks import servo_problems
from robocn_ros.drivers.servos.goals import Goals
from robocn_ros.drivers.servos.health import Health
from robocn_ros.drivers.servos.linkage import Linkage
from robocn_ros.locomotion.motion import LONGEST_STEP
from robocn_ros.model.robot import Robot

PARK_TIME = 2.0
"""Seconds to reach the rest pose."""
PWM_START_GAP = 0.25
"""Seconds between starting one PWM servo and the next, each of which jumps to its place."""
_SETTLE_TIME = 0.2
_RELEASE_RETRY = 1.0  # s


class ServoDriver(Driver):
    """Keeps every goal within range and speed. A fault holds the pose until the next `start`.

    Args:
        rate: How often `step` will be called, in Hz.
        poses: Rows of joint positions that the safe ranges must hold, besides the rest pose.
        problems: Further reasons to refuse torque, to be reported with the servos' own.

    Attributes:
        owes_release: It has given torque and not cut it since, even if the port was lost.
    """

    def __init__(
        self,
        calibration: Calibration,
        robot: Robot,
        rate: float,
        poses: Floats | None = None,
        problems: Sequence[str] = (),
    ) -> None:
        self._calibration = calibration
        self._period = 1 / rate
        self._linkage = linkage = Linkage(calibration, robot)
        self._bus = make_bus(calibration.settings, calibration.servos)
        self._health = Health(calibration)
        self._rest = np.clip(linkage.to_servos(robot.rest), linkage.lower, linkage.upper)
        rows = [robot.rest] if poses is None else [robot.rest, poses]
        self._unfit = [*problems, *linkage.misfits(np.vstack(rows))]
        self._goals = self._goals_at(self._rest)
        self._is_open = self._is_watching = self.owes_release = False
        self._powered: list[int] = []
        self._waiting: list[int] = []
        self._next_start = self._next_retry = 0.0
        self._release_at: float | None = None

    @property
    def powered(self) -> bool:
        """Whether this driver is giving any servo torque."""
        return bool(self._powered)

    @property
    def armed(self) -> bool:
        """Whether it has been started, and has not stopped since."""
        is_on = bool(self._powered or self._waiting)
        return is_on and not self._health.faults and self._release_at is None

    def start(self) -> Measurement:
        linkage, settings = self._linkage, self._calibration.settings
        try:
            self._open()
            if self._is_watching:
                self._bus.reset_errors(linkage.addresses)
            found = self._bus.inspect(linkage.addresses)
        except DriverError as error:
            self._lose_port(error)
            raise DriverError("; ".join([str(error), *self._unfit])) from error
        problems = [
            f"{self._calibration.label(name)} {problem}"
            for name, servo in self._calibration.servos.items()
            for problem in servo_problems(found[servo.address], servo, settings)
        ]
        problems += self._unfit + self._bus.watch(linkage.addresses, self._period)
        if problems:
            raise DriverError("; ".join(problems))

        known = {address: each.reading for address, each in found.items() if each.reading}
        goals = self._rest.copy()
        placed = [index for index, address in enumerate(linkage.addresses) if address in known]
        goals[placed] = [known[linkage.addresses[index]].angle for index in placed]
        self._goals = self._goals_at(goals)
        self._powered, self._release_at, self._is_watching = [], None, True
        self._waiting = [index for index in range(len(goals)) if index not in placed]
        try:
            self._power(placed)
        except DriverError as error:
            self._lose_port(error)
            raise DriverError(f"{error}; the others may be holding their torque") from error
        self._health.clear()
        self._health.readings = known
        return self._measurement()

    def step(self, motors: MotorCommand | None, dt: float) -> Measurement:
        dt = min(dt, LONGEST_STEP) if dt > 0 else 0.0
        health = self._health
        health.time += dt
        self._retry_release()
        if not (self._is_open and self._is_watching):
            return Measurement()
        try:
            self._advance(None if motors is None else motors.positions, dt)
            ids, angles = self._linkage.addresses, self._goals.angles.tolist()
            goals = {ids[i]: angles[i] for i in self._powered if ids[i] not in health.failed}
            feedback = self._bus.exchange(goals, dt)
            health.take(feedback, self.powered)
            if back := [address for address in health.unreleased if address in feedback.readings]:
                self._cut_torque(back)
        except DriverError as error:
            self._lose_port(error)
        if health.overheated:
            self.park()
        return self._measurement()

    def park(self) -> None:
        """Have the next steps lower the robot to its rest pose, then release it."""
        self._waiting = []
        if self.powered and self._release_at is None:
            self._goals.join(self._rest, PARK_TIME)
            self._release_at = self._health.time + PARK_TIME + _SETTLE_TIME

    def release(self) -> None:
        self._powered, self._waiting, self._release_at = [], [], None
        health, addresses = self._health, self._linkage.addresses
        health.unreleased, self._next_retry = list(addresses), health.time + _RELEASE_RETRY
        if self._calibration.settings.is_pwm:
            health.readings.clear()
        try:
            try:
                self._cut_torque(addresses)
            except DriverError:  # An adapter that was plugged in again is a new device.
                self.close()
                self._cut_torque(addresses)
        except DriverError as error:
            self._lose_port(error)
            raise DriverError(f"{error}; {health.unreleased_text()}") from error
        if health.unreleased:
            raise DriverError(health.unreleased_text())

    def close(self) -> None:
        self._bus.close()
        self._is_open, self._powered, self._waiting = False, [], []

    def notices(self) -> Sequence[Notice]:
        notices = self._health.notices(self._bus.garbled())
        if self._waiting:
            notices.append(Notice(Level.WARN, "start", "starting the servos one at a time"))
        return notices

    def _goals_at(self, angles: Floats) -> Goals:
        linkage, approach = self._linkage, self._calibration.settings.approach_speed
        return Goals(angles, (linkage.lower, linkage.upper), linkage.speed, approach)

    def _open(self) -> None:
        if not self._is_open:
            self._bus.open()
            self._is_open = True

    def _lose_port(self, error: DriverError) -> None:
        self._health.faults.setdefault(None, str(error))
        self._health.readings.clear()
        self.close()

    def _power(self, indices: list[int]) -> None:
        addresses, self.owes_release = self._linkage.addresses, True
        self._bus.power(
            {addresses[i]: float(self._goals.angles[i]) for i in indices},
            {addresses[i]: float(self._linkage.speed[i]) for i in indices},
        )
        self._powered += indices

    def _cut_torque(self, addresses: Sequence[int]) -> None:
        self._open()
        confirmed = set(addresses).difference(self._bus.release(addresses))
        self._health.unreleased = [n for n in self._health.unreleased if n not in confirmed]
        self.owes_release = bool(self._health.unreleased)

    def _retry_release(self) -> None:
        """For servos that cannot say when they are back. The others are released as they answer."""
        health, is_deaf = self._health, self._calibration.settings.is_pwm or not self._is_open
        if health.unreleased and is_deaf and health.time >= self._next_retry:
            self._next_retry = health.time + _RELEASE_RETRY
            try:
                self._cut_torque(health.unreleased)
            except DriverError as error:
                self._lose_port(error)

    def _advance(self, targets: Floats | None, dt: float) -> None:
        now = self._health.time
        if self._release_at is not None:
            self._goals.step(self._rest, dt)
            if now >= self._release_at:
                with contextlib.suppress(DriverError):  # `notices` tells of it
                    self.release()
        elif self._waiting and self.armed:
            if now >= self._next_start:
                self._power([self._waiting.pop(0)])
                self._next_start = now + PWM_START_GAP
        elif targets is None or not self.armed:
            self._goals.hold()
        elif (invalid := self._linkage.not_finite(targets)).any():
            self._goals.hold()
            self._warn("command", invalid, "holding, as a command is not a number")
        else:
            self._goals.step(self._linkage.to_servos(np.clip(targets, -1e3, 1e3)), dt)
            self._warn("range", self._goals.outside, "told to leave the safe range")
            self._warn("speed", self._goals.hurried, "told to exceed the speed limit")

    def _warn(self, topic: str, which: Flags, text: str) -> None:
        if which.any():
            names = ", ".join(self._linkage.label(int(index)) for index in np.flatnonzero(which))
            self._health.warn(topic, f"{text}: {names}")

    def _measurement(self) -> Measurement:
        """Joints only while every servo answers: an old angle is not passed off as a new one."""
        linkage, known = self._linkage, self._health.readings
        if not all(address in known for address in linkage.addresses):
            return Measurement()
        readings = [known[address] for address in linkage.addresses]
        positions = linkage.to_joints(np.array([reading.angle for reading in readings]))
        speeds = [reading.speed for reading in readings]
        velocities = None if None in speeds else linkage.to_joint_speeds(np.array(speeds))
        return Measurement(JointReading(self._health.time, positions, velocities))
