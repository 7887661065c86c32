"""RobStride torque motors on CAN, in their own protocol (the CyberGear's), through python-can.

Frames, ranges and parameters follow RobStride's user manuals. An identifier is 5 bits of frame
type, 16 of data and 8 of address. Each request is answered, most of them with the motor's state.
"""

from __future__ import annotations

import contextlib
import errno
import functools
import itertools
import math
import struct
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from robocn_ros.core.errors import DriverError, require
from robocn_ros.core.geometry import clamp
from robocn_ros.drivers.servos.bus import Bus, Feedback, Impedance, Inspection, Rating, Reading
from robocn_ros.drivers.servos.calibration import HIGHEST_ID, BusSettings, Servo
from robocn_ros.drivers.servos.poll_schedule import PollSchedule

if TYPE_CHECKING:
    import can

MOTORS = {
    "rs00": Rating(33.0, 14.0, 500.0, 5.0),
    "rs01": Rating(44.0, 17.0, 500.0, 5.0),
    "rs02": Rating(44.0, 17.0, 500.0, 5.0),
    "rs03": Rating(20.0, 60.0, 5000.0, 100.0),
    "rs04": Rating(15.0, 120.0, 5000.0, 100.0),
    "rs05": Rating(50.0, 5.5, 500.0, 5.0),
    "rs06": Rating(50.0, 36.0, 5000.0, 100.0),
}
"""Each model's full scale, to which a frame's 16-bit numbers are relative."""

_FULL_ANGLE = 12.57
_HOST = 0xFD
_IDENTIFY, _CONTROL, _STATE, _ENABLE, _STOP, _READ, _WRITE = 0, 1, 2, 3, 4, 17, 18
_RUNNING = 2
_IMPEDANCE_MODE = 0
_TIMEOUT_UNITS = 20_000  # in a second
_ERRORS = (
    "a low supply voltage",
    "too much current",
    "overheating",
    "an encoder fault",
    "an overload",
    "an encoder that is not calibrated",
)
_FRAME_BITS = 160
"""An extended frame of 8 bytes, with its gap and the most stuffing."""
_WIRE_SHARE = 0.9
_SILENT = "does not answer: check its cable, its power, its id and the bus's termination"


class _Parameter(NamedTuple):
    address: int
    layout: str
    meaning: str


_MODE = _Parameter(0x7005, "<B3x", "run mode")
_EFFORT_LIMIT = _Parameter(0x700B, "<f", "torque limit")
_VOLTAGE = _Parameter(0x701C, "<f", "voltage")
_TIMEOUT = _Parameter(0x7028, "<I", "CAN timeout")


class _Frame(NamedTuple):
    """In an answer, `motor` is the sender and `extra` the 8 bits above its id."""

    kind: int
    motor: int
    extra: int = _HOST
    data: bytes = bytes(8)

    @property
    def running(self) -> bool:
        return self.extra >> 6 == _RUNNING

    @property
    def errors(self) -> str:
        names = [name for bit, name in enumerate(_ERRORS) if self.extra >> bit & 1]
        return f"reports {' and '.join(names)}" if names else ""


class _CanLink:
    """Frames on one or more CAN interfaces. It learns which of them each motor is on.

    Attributes:
        routes: The index of the interface on which each motor was heard.
        contested: The motors that another program has been heard to command.
    """

    def __init__(self, settings: BusSettings) -> None:
        self._can = require("can", "A RobStride bus", "pip install python-can")
        self._settings = settings
        self._ports: list[can.BusABC] = []
        self.names = [name.strip() for name in settings.port.split(",")]
        self.routes: dict[int, int] = {}
        self.contested: set[int] = set()
        self._commands: dict[int, _Frame] = {}

    def open(self) -> None:
        self.close()
        for name in self.names:
            interface, channel = name.split(":", 1) if ":" in name else ("socketcan", name)
            try:
                self._ports.append(
                    self._can.Bus(
                        channel, interface, ignore_config=True, bitrate=self._settings.baud
                    )
                )
            except (self._can.CanError, OSError, ValueError, ImportError) as error:
                self.close()
                raise DriverError(
                    f"{name} cannot be used as a CAN interface ({error}): plug the adapter in, and "
                    "look in `ip link`"
                ) from error

    def close(self) -> None:
        self._commands.clear()
        while self._ports:
            with contextlib.suppress(self._can.CanError, OSError):
                self._ports.pop().shutdown()

    def send(self, frame: _Frame) -> None:
        if not self._ports:
            raise DriverError(f"{self._settings.port} is not open")
        if frame.kind == _CONTROL:
            self._commands[frame.motor] = frame
        identifier = frame.kind << 24 | frame.extra << 8 | frame.motor
        message = self._can.Message(arbitration_id=identifier, data=frame.data)
        route = self.routes.get(frame.motor)
        for index in range(len(self._ports)) if route is None else [route]:
            with self._failing_as_lost(index):
                self._ports[index].send(message, timeout=self._settings.reply_timeout)

    def answers(self) -> Iterator[_Frame]:
        """Those that have come."""
        for index, port in enumerate(self._ports):
            with self._failing_as_lost(index):
                messages = list(iter(functools.partial(port.recv, 0), None))
            for message in messages:
                kind, extra, motor, target = message.arbitration_id.to_bytes(4, "big")
                if message.is_error_frame or not message.is_extended_id or len(message.data) != 8:
                    continue
                if kind == _CONTROL:
                    self.contested.add(target)
                elif target >= _HOST:
                    self.routes[motor] = index
                    yield _Frame(kind, motor, extra, bytes(message.data))

    def ask(
        self, requests: Sequence[_Frame], fits: Callable[[_Frame], bool], tries: int = 3
    ) -> dict[int, list[_Frame]]:
        """The answers that fit, by motor. The silent ones, left out, share one time-out."""
        found: dict[int, list[_Frame]] = {}
        turn = 4 * _FRAME_BITS / self._settings.baud
        self._collect({}, fits)
        for _ in range(tries):
            for request in requests:
                if request.motor not in found:
                    self.send(request)
                    time.sleep(turn)  # or a scan would overflow the interface's queue
            deadline = time.monotonic() + self._settings.reply_timeout
            repeat_at = time.monotonic() + self._settings.watchdog / 2
            while True:
                late = time.monotonic() > deadline
                self._collect(found, fits)
                if all(request.motor in found for request in requests):
                    return found
                if late:
                    break
                if time.monotonic() > repeat_at:  # or the others would time out, and go limp
                    repeat_at += self._settings.watchdog / 2
                    for command in list(self._commands.values()):
                        self.send(command)
                time.sleep(turn)
        return found

    def _collect(self, found: dict[int, list[_Frame]], fits: Callable[[_Frame], bool]) -> None:
        for frame in filter(fits, self.answers()):
            found.setdefault(frame.motor, []).append(frame)

    @contextlib.contextmanager
    def _failing_as_lost(self, index: int) -> Iterator[None]:
        name = self.names[index]
        try:
            yield
        except (self._can.CanError, OSError) as error:
            code = getattr(error, "error_code", None) or getattr(error, "errno", None)
            causes = {
                errno.ENETDOWN: f"{name} is down: run `sudo ip link set {name} up type can "
                f"bitrate {self._settings.baud}`",
                errno.ENOBUFS: f"{name} cannot send: no motor is powered and connected, or its "
                f"queue is too short (`sudo ip link set {name} txqueuelen 100`)",
            }
            lost = f"lost {name}: is the adapter unplugged? ({error})"
            raise DriverError(causes.get(code or 0, lost)) from error


class RobStrideBus(Bus):
    """Each tick is one command to each motor, whose answer is taken at the next.

    A motor's own CAN timeout is armed before its torque, so it goes limp if this program dies.
    Its encoder knows the angle only within a turn: the turn nearest its range is taken.
    """

    def __init__(self, settings: BusSettings, servos: Mapping[int, Servo]) -> None:
        self._settings, self._link = settings, _CanLink(settings)
        self._scales = {n: MOTORS[servo.model] for n, servo in servos.items() if servo.model}
        self._middles = {n: sum(servo.angles()) / 2 for n, servo in servos.items()}
        self._turns: dict[int, float] = {}
        self._voltages: dict[int, float] = {}
        self._ratings: dict[int, Rating] = {}
        self._impedances: Mapping[int, Impedance] = {}
        self._watched: Sequence[int] = ()
        self._polls = PollSchedule([], 1, settings.reply_timeout)
        self._next_voltage: Iterator[int] = iter(())
        self._voltage_due = 0.0

    def open(self) -> None:
        self._link.open()

    def close(self) -> None:
        self._link.close()

    def scan(self) -> dict[int, Inspection]:
        return self.inspect(sorted(self._identify(range(HIGHEST_ID + 1), tries=1)))

    def inspect(self, addresses: Sequence[int]) -> dict[int, Inspection]:
        serials = self._identify(addresses)
        self._link.contested.clear()  # What came before may be from a program that has ended.
        self._voltages.update(self._read(_VOLTAGE, serials))
        limits = self._read(_EFFORT_LIMIT, serials)
        timeouts = self._read(_TIMEOUT, limits)
        # No frame only asks for the state, but writing a parameter back as it was gets one.
        states = self._write(_EFFORT_LIMIT, limits)
        found = dict.fromkeys(addresses, Inspection(problems=(_SILENT,)))
        for motor, state in states.items():
            scale = self._scales.get(motor)
            wrong = {
                state.errors: bool(state.errors),
                "shares its id with another motor": len(serials[motor]) > 1,
                "is being commanded by another program": motor in self._link.contested,
                "has no CAN timeout to stop it: update its firmware": motor not in timeouts,
                f"can give {limits[motor]:g} N·m, so its `model` is wrong": bool(
                    scale and limits[motor] > 1.01 * scale.effort
                ),
            }
            reading = self._reading(state)
            turns = self._turns[motor]
            found[motor] = Inspection(
                "RobStride",
                reading,
                (-_FULL_ANGLE - turns, _FULL_ANGLE - turns),
                tuple(text for text in wrong if wrong[text]),
                reading.angle if state.running else None,
            )
        return found

    def watch(self, addresses: Sequence[int], period: float) -> list[str]:
        self._watched, self._next_voltage = addresses, itertools.cycle(addresses)
        self._polls = PollSchedule(addresses, len(addresses), self._settings.reply_timeout)
        problems = []
        if period > self._settings.watchdog / 2:
            least = 2 / self._settings.watchdog
            problems.append(f"`rate` must be at least {least:g} Hz for this `watchdog`")
        for index, name in enumerate(self._link.names):
            count = sum(self._link.routes.get(motor) == index for motor in addresses)
            busy = 2 * count * _FRAME_BITS / self._settings.baud
            if busy > _WIRE_SHARE * period:
                problems.append(
                    f"{name} is too slow for {count} motors at {1 / period:g} Hz: share them out, "
                    f"as in `port: can0,can1`, or set `rate` to {int(_WIRE_SHARE / busy)} or less"
                )
        return problems

    def power(self, goals: Mapping[int, float], ratings: Mapping[int, Rating]) -> None:
        for motor, rating in ratings.items():
            full = self._scales[motor]
            gentle = Rating(full.speed, full.effort / 5, full.effort, full.effort / 40)
            self._ratings[motor] = Rating(
                *(
                    min(own or usual, most)
                    for own, usual, most in zip(rating, gentle, full, strict=True)
                )
            )
        self._impedances = {}
        modes = self._read(_MODE, goals)
        # The mode may be changed only while a motor is stopped.
        changing = [motor for motor in goals if modes.get(motor) != _IMPEDANCE_MODE]
        self.release(changing)
        self._set(_MODE, dict.fromkeys(changing, _IMPEDANCE_MODE))
        self._set(_EFFORT_LIMIT, {motor: self._ratings[motor].effort for motor in goals})
        timeout = round(2 * self._settings.watchdog * _TIMEOUT_UNITS)
        self._set(_TIMEOUT, dict.fromkeys(goals, timeout))
        for motor, goal in goals.items():  # or it would wake to the last command that it had
            self._command(motor, goal)
        requests = [_Frame(_ENABLE, motor) for motor in goals]
        running = self._link.ask(requests, lambda frame: frame.kind == _STATE and frame.running)
        for motor, goal in goals.items():
            self._command(motor, goal)
        if refused := [motor for motor in goals if motor not in running]:
            raise DriverError(f"id {', '.join(map(str, refused))} did not switch on")

    def set_impedances(self, impedances: Mapping[int, Impedance]) -> None:
        self._impedances = impedances

    def exchange(self, goals: Mapping[int, float], dt: float) -> Feedback:
        readings, faults = {}, {}
        for frame in self._link.answers():
            if frame.kind == _READ and _answers(frame, _VOLTAGE):
                self._voltages[frame.motor] = _value(frame, _VOLTAGE)
            elif frame.kind == _STATE and frame.motor in self._watched:
                self._polls.heard(frame.motor, intact=True)
                readings[frame.motor] = self._reading(frame)
                if frame.errors or not frame.running:
                    faults[frame.motor] = (
                        frame.errors or "has switched off: it rebooted, or had no command in time"
                    )
        faults.update(dict.fromkeys(self._polls.lost(), _SILENT))
        for motor in self._polls.next_group(dt):
            self._command(motor, None if motor in faults else goals.get(motor))
        self._voltage_due -= dt
        if self._voltage_due <= 0:
            self._voltage_due = 0.1
            self._link.send(_request(_READ, next(self._next_voltage), _VOLTAGE))
        return Feedback(readings, faults)

    def release(self, addresses: Sequence[int]) -> list[int]:
        requests = [_Frame(_STOP, motor) for motor in addresses]
        stopped = self._link.ask(requests, lambda frame: frame.kind == _STATE and not frame.running)
        return [motor for motor in addresses if motor not in stopped]

    def reset_errors(self, addresses: Sequence[int]) -> None:
        """Clear the motors that report an error: that also stops them."""
        states = self._write(_EFFORT_LIMIT, self._read(_EFFORT_LIMIT, addresses))
        failed = [motor for motor, state in states.items() if state.errors]
        requests = [_Frame(_STOP, motor, data=b"\x01" + bytes(7)) for motor in failed]
        self._link.ask(requests, lambda frame: frame.kind == _STATE)

    def _command(self, motor: int, goal: float | None) -> None:
        """With no goal it damps: the frame that asks for its state also feeds its timeout."""
        full, rating = self._scales[motor], self._ratings.get(motor, Rating(0.0))
        law = self._impedances.get(motor) or Impedance(0.0, 0.0, rating.kp, rating.kd)
        if goal is None:
            goal, law = 0.0, Impedance(0.0, 0.0, 0.0, rating.kd)
        data = struct.pack(
            ">4H",
            _pack(goal + self._turns.get(motor, 0.0), -_FULL_ANGLE, _FULL_ANGLE),
            _pack(law.speed, -full.speed, full.speed),
            _pack(law.kp, 0.0, full.kp),
            _pack(law.kd, 0.0, full.kd),
        )
        self._link.send(_Frame(_CONTROL, motor, _pack(law.effort, -full.effort, full.effort), data))

    def _reading(self, state: _Frame) -> Reading:
        data, full = state.data, self._scales.get(state.motor)
        angle = _unpack(data[:2], _FULL_ANGLE)
        if not state.running or state.motor not in self._turns:  # A reboot forgets the turns.
            away = angle - self._middles.get(state.motor, 0.0)
            self._turns[state.motor] = math.tau * round(away / math.tau)
        return Reading(
            angle - self._turns[state.motor],
            _unpack(data[2:4], full.speed) if full else None,
            self._voltages.get(state.motor, math.nan),
            int.from_bytes(data[6:], "big", signed=True) / 10,
            _unpack(data[4:6], full.effort) if full else None,
        )

    def _identify(self, motors: Sequence[int], tries: int = 3) -> dict[int, set[bytes]]:
        """The serial numbers that answer to each id."""
        requests = [_Frame(_IDENTIFY, motor) for motor in motors]
        found = self._link.ask(requests, lambda frame: frame.kind == _IDENTIFY, tries)
        return {n: {frame.data for frame in found[n]} for n in motors if n in found}

    def _read(self, parameter: _Parameter, motors: Collection[int]) -> dict[int, float]:
        requests = [_request(_READ, motor, parameter) for motor in motors]
        found = self._link.ask(requests, lambda frame: _answers(frame, parameter))
        return {motor: _value(found[motor][-1], parameter) for motor in motors if motor in found}

    def _write(self, parameter: _Parameter, values: Mapping[int, float]) -> dict[int, _Frame]:
        """Returns the state of each motor that answers."""
        requests = [_request(_WRITE, motor, parameter, value) for motor, value in values.items()]
        found = self._link.ask(requests, lambda frame: frame.kind == _STATE)
        return {motor: found[motor][-1] for motor in values if motor in found}

    def _set(self, parameter: _Parameter, values: Mapping[int, float]) -> None:
        self._write(parameter, values)
        held = self._read(parameter, values)
        if refused := [n for n in values if abs(held.get(n, math.inf) - values[n]) > 1e-3]:
            ids = ", ".join(map(str, refused))
            raise DriverError(f"id {ids} did not accept a new {parameter.meaning}")


def _request(kind: int, motor: int, parameter: _Parameter, value: float = 0) -> _Frame:
    data = struct.pack("<H2x", parameter.address) + struct.pack(parameter.layout, value)
    return _Frame(kind, motor, data=data)


def _answers(frame: _Frame, parameter: _Parameter) -> bool:
    """Whether this is a read of the parameter, and the motor knew it."""
    address = int.from_bytes(frame.data[:2], "little")
    return frame.kind == _READ and address == parameter.address and not frame.extra


def _value(frame: _Frame, parameter: _Parameter) -> float:
    return float(struct.unpack(parameter.layout, frame.data[4:])[0])


def _pack(value: float, low: float, high: float) -> int:
    return round(0xFFFF * clamp((value - low) / (high - low), 0.0, 1.0))


def _unpack(data: bytes, full: float) -> float:
    return (2 * int.from_bytes(data, "big") / 0xFFFF - 1) * full
