"""The Driver for real motors, on any of the buses."""

from __future__ import annotations

import collections
import contextlib
import enum
import time
from collections.abc import Mapping, Sequence

import numpy as np

from robocn_ros.core.arrays import Flags, Floats
from robocn_ros.core.errors import DriverError
from robocn_ros.core.measurement import JointReading, Measurement
from robocn_ros.core.state import Level, MotorCommand, Notice
from robocn_ros.drivers.driver import Driver
from robocn_ros.drivers.servos.bus import Impedance, Reading
from robocn_ros.drivers.servos.buses import make_bus
from robocn_ros.drivers.servos.calibration import Calibration
from robocn_ros.drivers.servos.checks import servo_problems
from robocn_ros.drivers.servos.footing import Footing
from robocn_ros.drivers.servos.goals import Goals
from robocn_ros.drivers.servos.health import Health
from robocn_ros.drivers.servos.impedance import ImpedanceLimiter
from robocn_ros.drivers.servos.linkage import Linkage
from robocn_ros.drivers.servos.reckoning import ServoReckoning
from robocn_ros.locomotion.motion import LONGEST_STEP
from robocn_ros.locomotion.motor_gains import stable_damping
from robocn_ros.model.robot import Robot

FINISH_TIME = 4.0
"""Seconds that a gait is given to bring the robot to a stand."""
PARK_TIME = 2.0
"""Seconds from there to the rest pose."""
PWM_START_GAP = 0.25
"""Seconds between starting one PWM servo and the next, each of which jumps to its place."""
_OVERDUE = 0.06
"""Seconds after which the next command is late, unless they have been coming slowly."""
_LIGHTEST_ROTOR = 5e-5
"""kg·m² at the joint for each N·m: under half of what the Mini Cheetah's 6:1 actuator has."""
_PLANTED_TIME = 0.3
_SETTLE_TIME = 0.2
_RETRY_TIME = 1.0


class _DriverStage(enum.Enum):
    FOLLOWING = enum.auto()
    FINISHING = enum.auto()
    LYING_DOWN = enum.auto()


class ServoDriver(Driver):
    """Keeps every command within range and speed, and never leaves the robot in mid-step.

    Without commands, or after a fault until the next `start`, it puts lifted feet down and holds.
    If the commands were of impedance it damps instead.

    Args:
        rate: How often `step` will be called, in Hz.
        poses: Rows of joint positions that the safe ranges must hold, besides the rest pose.
        problems: Further reasons to refuse torque, to be reported with the servos' own.
        joint_stiffness: The setting of that name, with which torque motors hold a position.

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
        joint_stiffness: float | None = None,
    ) -> None:
        self._calibration, self._robot = calibration, robot
        self._period = 1 / rate
        self._linkage = linkage = Linkage(calibration, robot)
        kp, kd = robot.servo_gains(joint_stiffness)
        most_kd = stable_damping(robot, _LIGHTEST_ROTOR * robot.effort)
        self._ratings = linkage.ratings(kp, np.minimum(kd, most_kd))
        self._bus = make_bus(calibration.settings, calibration.servos)
        self._health = Health(calibration)
        self._rest = np.clip(linkage.to_servos(robot.rest), linkage.lower, linkage.upper)
        rows = [robot.rest] if poses is None else [robot.rest, poses]
        self._unfit = [*problems, *linkage.misfits(np.vstack(rows))]
        self._is_open = self._is_watching = self.owes_release = False
        self._powered: list[int] = []
        self._waiting: list[int] = []
        self._next_start = self._next_retry = self._finish_by = 0.0
        self._stage, self._footing = _DriverStage.FOLLOWING, Footing(robot)
        self._moves: collections.deque[tuple[Floats, float]] = collections.deque()
        self._hold_at(self._rest)

    @property
    def armed(self) -> bool:
        """Whether it has been started, and has not stopped since."""
        is_on = bool(self._powered or self._waiting)
        return is_on and not self._health.faults and not self.parking

    @property
    def parking(self) -> bool:
        """Whether it is on its way to release. Whatever commands it should then come to a stand."""
        return self._stage is not _DriverStage.FOLLOWING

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
        # One that holds a load stands off its goal, and would sag again from where it stands.
        places = {address: each.angle for address, each in known.items()}
        places |= {address: each.held for address, each in found.items() if each.held is not None}
        self._stage, self._footing = _DriverStage.FOLLOWING, Footing(self._robot)
        self._is_watching, self._health.unreleased = True, []
        self._waiting = [i for i, address in enumerate(linkage.addresses) if address not in known]
        try:
            self._power_at(places, self._rest)
        except DriverError as error:
            self._lose_port(error)
            raise DriverError(f"{error}; the others may be holding their torque") from error
        self._health.clear()
        self._health.readings = known
        return self._measurement()

    def step(self, motors: MotorCommand | None, dt: float) -> Measurement:
        """Pass the same `motors` object for as long as no newer command has come."""
        elapsed = dt if dt > 0 else 0.0
        dt, health = min(elapsed, LONGEST_STEP), self._health
        health.time += dt
        try:
            self._retry()
            if self._is_open and self._is_watching:
                self._advance(motors, dt)
                self._exchange(elapsed)
        except DriverError as error:
            self._lose_port(error)
        if health.overheated or self.parking:
            self.park()
        return self._measurement()

    def park(self) -> None:
        """Have the next steps put the feet down, lower the robot to its rest pose, and release it.

        Commands are followed until they bring it to a stand, for FINISH_TIME at most.
        """
        self._waiting = []
        if self._adrift:
            try:
                self._take_over()
            except DriverError as error:
                self._lose_port(error)
            if self._adrift:
                self._release_quietly()
        if self.parking and self._health.time > self._finish_by + 2 * PARK_TIME:
            self._release_quietly()  # A port that keeps failing has it start down again and again.
        if not self._powered:
            self._stage = _DriverStage.FOLLOWING
        elif not self.parking:
            self._stage, self._finish_by = _DriverStage.FINISHING, self._health.time + FINISH_TIME

    def park_now(self) -> None:
        """Park without commands, and return when that is done."""
        self.park()
        while self.parking:
            time.sleep(self._period)
            self.step(None, self._period)

    def release(self) -> None:
        self._powered, self._waiting, self._stage = [], [], _DriverStage.FOLLOWING
        health, addresses = self._health, self._linkage.addresses
        health.unreleased, self._next_retry = list(addresses), health.time + _RETRY_TIME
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

    # Torque, and the port.

    @property
    def _adrift(self) -> bool:
        """Servos may be holding goals of ours that we no longer control."""
        return self.owes_release and not (self._powered or self._waiting or self._health.unreleased)

    def _open(self) -> None:
        if not self._is_open:
            self._bus.open()
            self._is_open = True

    def _lose_port(self, error: DriverError) -> None:
        self._health.faults.setdefault(None, str(error))
        self._health.readings.clear()
        self.close()

    def _retry(self) -> None:
        """Get back to servos that cannot say when they are back. The others answer the polls."""
        health, is_deaf = self._health, self._calibration.settings.is_pwm or not self._is_open
        if health.time < self._next_retry:
            return
        if health.unreleased and is_deaf:
            self._next_retry = health.time + _RETRY_TIME
            self._cut_torque(health.unreleased)
        elif self._adrift:
            self._next_retry = health.time + _RETRY_TIME
            self._take_over()

    def _take_over(self) -> None:
        """Regain the servos that have torque, where they stand. Faults stay latched."""
        self._open()
        found = self._bus.inspect(self._linkage.addresses)
        held = {address: each.held for address, each in found.items() if each.held is not None}
        angles = [
            found[address].reading or Reading(float(goal))
            for address, goal in zip(self._linkage.addresses, self._goals.angles, strict=True)
        ]
        self._power_at(held, np.array([each.angle for each in angles]))
        if self._stepping:
            self._begin(self._landing())
        self.owes_release = bool(held) or any(each.reach is None for each in found.values())
        if self.parking:
            self._stage = _DriverStage.FINISHING  # The way down is planned again, from here.

    def _power_at(self, places: Mapping[int, float], otherwise: Floats) -> None:
        addresses = self._linkage.addresses
        self._hold_at(np.array([places.get(n, otherwise[i]) for i, n in enumerate(addresses)]))
        self._powered = []
        self._power([index for index, address in enumerate(addresses) if address in places])

    def _power(self, indices: list[int]) -> None:
        addresses, self.owes_release = self._linkage.addresses, True
        self._bus.power(
            {addresses[i]: float(self._goals.angles[i]) for i in indices},
            {addresses[i]: self._ratings[i] for i in indices},
        )
        self._powered += indices

    def _cut_torque(self, addresses: Sequence[int]) -> None:
        self._open()
        confirmed = set(addresses).difference(self._bus.release(addresses))
        self._health.unreleased = [n for n in self._health.unreleased if n not in confirmed]
        self.owes_release = bool(self._health.unreleased)

    def _release_quietly(self) -> None:
        with contextlib.suppress(DriverError):  # `notices` tells of it
            self.release()

    def _exchange(self, elapsed: float) -> None:
        if not self._is_open:
            return
        health, ids, angles = self._health, self._linkage.addresses, self._goals.angles.tolist()
        goals = {ids[i]: angles[i] for i in self._powered if ids[i] not in health.failed}
        self._bus.set_impedances(dict(zip(ids, self._laws, strict=False)))
        feedback = self._bus.exchange(goals, elapsed)
        health.take(feedback, self.owes_release and not health.unreleased)
        read = np.array([n in feedback.readings or n not in goals for n in ids])
        self._reckoning.advance(self._goals.angles, read | (self._limiter is not None), elapsed)
        if back := [address for address in health.unreleased if address in feedback.readings]:
            self._cut_torque(back)
        elif feedback.stalled and self._powered:
            self._take_over()

    # What the motors are told.

    def _hold_at(self, angles: Floats) -> None:
        """Follow positions, from these."""
        linkage, approach = self._linkage, self._calibration.settings.approach_speed
        self._goals = Goals(angles, (linkage.lower, linkage.upper), linkage.speed, approach)
        self._reckoning = ServoReckoning(angles)
        self._limiter: ImpedanceLimiter | None = None
        self._laws: Sequence[Impedance] = ()
        self._moves.clear()
        self._followed: MotorCommand | None = None
        self._age = self._overdue = 0.0

    def _advance(self, motors: MotorCommand | None, dt: float) -> None:
        now = self._health.time
        if self._waiting:
            if self.armed and now >= self._next_start:
                self._power([self._waiting.pop(0)])
                self._next_start = now + PWM_START_GAP
            return
        if not self._powered:
            return
        if motors is not None and not (self._health.sound and self._usable(motors)):
            motors = None
        if self._stage is _DriverStage.FINISHING and (
            motors is None or self._footing.planted_for >= _PLANTED_TIME or now >= self._finish_by
        ):
            self._plan_lying_down()

        if self._moves:
            self._make_move(dt)
        elif motors is None:
            self._stop(dt)
        elif motors.impedance:
            self._follow_impedance(motors, dt)
        else:
            self._follow_positions(motors, dt)
        self._footing.watch(self._linkage.to_joints(self._goals.angles), dt)

    def _usable(self, motors: MotorCommand) -> bool:
        if motors.impedance and not self._calibration.settings.takes_torque:
            self._health.warn("command", "holding, as position servos cannot apply an effort")
            return False
        fields = motors[:5] if motors.impedance else motors[:2]
        invalid = self._linkage.not_finite(np.array(fields))
        self._warn("command", invalid, "holding, as a command is not a number")
        return not invalid.any()

    def _follow_positions(self, motors: MotorCommand, dt: float) -> None:
        if self._limiter is not None:
            self._hold_at(self._goals.angles)
        self._age += dt
        if motors is not self._followed:
            self._overdue = max(_OVERDUE, 3 * self._age)
            self._followed, self._age, self._detour = motors, 0.0, np.zeros(len(self._rest))
        elif self._age - dt < self._overdue <= self._age and self._stepping:
            # A trot that waits for the watchdog in mid-step has toppled by then.
            for angles, _ in self._landing():
                self._detour = angles - self._goals.angles
        targets = self._linkage.to_servos(np.clip(motors.positions, -1e3, 1e3))
        speeds = self._linkage.to_servo_speeds(motors.velocities)
        self._goals.step(targets, dt, self._detour, float(np.abs(speeds).max()))
        self._warn_of_limits(self._goals)

    @property
    def _stepping(self) -> bool:
        """A pose that has been still, even with a foot in the air, is balanced as it is."""
        return self._footing.planted_for < self._age + _PLANTED_TIME

    def _follow_impedance(self, motors: MotorCommand, dt: float) -> None:
        if self._limiter is None:
            self._limiter = ImpedanceLimiter(self._linkage, self._ratings, self._goals.angles)
        readings = [self._health.readings[address] for address in self._linkage.addresses]
        self._goals.angles = np.array([reading.angle for reading in readings])
        self._laws = self._limiter.follow(motors, readings, dt)
        self._warn_of_limits(self._limiter)

    def _stop(self, dt: float) -> None:
        walking = self._followed is not None and self._stepping
        if walking and self._health.failed and self._calibration.settings.takes_torque:
            # A torque motor that is off does not even drag: stiff legs would vault over its leg.
            self._followed = None
            self._limiter = ImpedanceLimiter(self._linkage, self._ratings, self._goals.angles)
        if self._limiter is not None:
            self._laws = self._limiter.damp(dt)
            self._health.warn("damping", "the motors only damp, so the robot sinks")
            return
        self._goals.hold()
        if walking:
            self._begin(self._landing())
        self._followed = None

    def _plan_lying_down(self) -> None:
        self._stage = _DriverStage.LYING_DOWN
        if self._limiter is not None and (self._limiter.damping or not self._health.sound):
            self._laws = self._limiter.damp(0.0)  # It is sinking already, or cannot be lowered.
            self._begin([(self._goals.angles, PARK_TIME)])
        else:
            self._hold_at(self._goals.angles)
            self._begin([*self._landing(), (self._rest, PARK_TIME), (self._rest, _SETTLE_TIME)])

    def _landing(self) -> list[tuple[Floats, float]]:
        linkage, footing = self._linkage, self._footing
        joints = footing.landed(linkage.to_joints(self._goals.angles))
        if joints is None:
            return []
        angles = linkage.to_servos(joints)
        needed = float(np.max(np.abs(angles - self._goals.angles) / linkage.speed))
        return [(angles, footing.landing_time), (angles, needed + _SETTLE_TIME)]

    def _begin(self, moves: Sequence[tuple[Floats, float]]) -> None:
        """Make these moves, each to some angles in some seconds, whatever the commands."""
        self._moves = collections.deque(moves)
        if moves:
            self._goals.join(*moves[0])

    def _make_move(self, dt: float) -> None:
        self._goals.step(self._moves[0][0], dt)
        if self._goals.joined:
            self._moves.popleft()
            self._goals.hold()
            self._begin(self._moves)
            if not self._moves and self._stage is _DriverStage.LYING_DOWN:
                self._release_quietly()

    def _warn_of_limits(self, limits: Goals | ImpedanceLimiter) -> None:
        self._warn("range", limits.outside, "told to leave the safe range")
        self._warn("speed", limits.hurried, "told to exceed the speed limit")

    def _warn(self, topic: str, which: Flags, text: str) -> None:
        if which.any():
            names = ", ".join(self._linkage.label(int(index)) for index in np.flatnonzero(which))
            self._health.warn(topic, f"{text}: {names}")

    def _measurement(self) -> Measurement:
        """Joints only while every servo answers in its turn."""
        linkage, known = self._linkage, self._health.readings
        if not all(address in known for address in linkage.addresses):
            return Measurement()
        angles, speeds, _, _, efforts = zip(*map(known.__getitem__, linkage.addresses), strict=True)
        reckoning = self._reckoning
        joints = JointReading(
            self._health.time,
            linkage.to_joints(reckoning.angles(np.array(angles))),
            None if None in speeds else linkage.to_joint_speeds(reckoning.speeds(np.array(speeds))),
            None if None in efforts else linkage.to_joint_efforts(np.array(efforts)),
        )
        return Measurement(joints)
