"""PWM servos on PCA9685 boards, through Adafruit's library. Registers follow NXP's data sheet."""

from __future__ import annotations

import contextlib
import itertools
import re
import struct
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from robocn_ros.core.errors import DriverError, MissingDependencyError, require
from robocn_ros.drivers.servos.bus import Bus, Feedback, Inspection, Rating, Reading
from robocn_ros.drivers.servos.calibration import CHANNELS, BusSettings, Servo

_MODE1, _FIRST_CHANNEL, _PRESCALE = 0x00, 0x06, 0xFE
_SLEEP, _AUTO_INCREMENT = 0x10, 0x20
_FULL = 0x1000
"""In a channel's ON or OFF count: always on, or always off."""
_COUNTS = 4096


class Pca9685Bus(Bus):
    """Channels count on from board to board. `servos` gives each one's pulse range and travel.

    A board keeps pulsing when its driver dies. The next driver reads those pulses back, and so
    knows where the servos are.
    """

    def __init__(self, settings: BusSettings, servos: Mapping[int, Servo]) -> None:
        self._library = _adafruit("adafruit_pca9685")
        self._settings = settings
        self._servos = servos
        self._prescale = round(settings.oscillator / (_COUNTS * settings.pwm_frequency)) - 1
        self._count_time = 1e6 * (self._prescale + 1) / settings.oscillator  # µs
        self._i2c: Any = None
        self._running: dict[int, Any] = {}

    def open(self) -> None:
        self.close()
        self._i2c = _open_i2c(self._settings.port)

    def close(self) -> None:
        self._i2c = None  # which closes the device: Adafruit's class has no other way
        self._running.clear()

    def scan(self) -> dict[int, Inspection]:
        return self.inspect(range(CHANNELS * len(self._settings.boards)))

    def inspect(self, addresses: Sequence[int]) -> dict[int, Inspection]:
        return {channel: self._inspection(channel) for channel in addresses}

    def _inspection(self, channel: int) -> Inspection:
        board = self._board(channel)
        try:
            mode, prescale = self._read(board, _MODE1), self._read(board, _PRESCALE)
            # A byte at a time, since auto-increment is off in a board that was just powered.
            first = _register(channel)
            on, off = struct.unpack("<HH", bytes(self._read(board, first + n) for n in range(4)))
        except OSError:
            return Inspection(problems=(_no_answer(board),))
        pulsing = not (mode & _SLEEP or (on | off) & _FULL or on == off)
        width = (off - on) % _COUNTS * 1e6 * (prescale + 1) / self._settings.oscillator
        model = f"PWM, {width:.0f} µs" if pulsing else "PWM, off"
        if channel not in self._servos:
            return Inspection(model)
        servo = self._servos[channel]
        reach = servo.travel / 2
        angle = servo.pulse_to_angle(width)
        known = pulsing and abs(angle) < 1.02 * reach
        reading = Reading(min(max(angle, -reach), reach)) if known else None
        return Inspection(model, reading, (-reach, reach), held=reading.angle if reading else None)

    def power(self, goals: Mapping[int, float], ratings: Mapping[int, Rating]) -> None:
        for board in {self._board(channel) for channel in goals}:
            with self._failing_as_lost(board):
                if board not in self._running or self._read(board, _MODE1) & _SLEEP:
                    self._running[board] = self._wake(board)
        self._send({channel: self._count(channel, angle) for channel, angle in goals.items()})

    def _wake(self, board: int) -> Any:
        """Start a board, without a gap in any pulses that it already sends at this frequency."""
        if self._read(board, _MODE1) & _SLEEP:
            for channel in range(CHANNELS):  # waking it would restart whatever it last sent
                self._switch_off(board, channel)
        chip = self._library.PCA9685(
            self._i2c, address=board, reference_clock_speed=self._settings.oscillator
        )
        if chip.prescale_reg != self._prescale:
            for channel in self._servos:  # their counts would now be pulses of another width
                if self._board(channel) == board:
                    self._switch_off(board, channel)
            chip.frequency = self._settings.pwm_frequency
        chip.mode1_reg = _AUTO_INCREMENT
        return chip

    def exchange(self, goals: Mapping[int, float], dt: float) -> Feedback:
        faults = {}
        for board in {self._board(channel) for channel in goals}:
            with self._failing_as_lost(board):
                if self._running[board].mode1_reg & _SLEEP:
                    text = f"is on the board at {board:#04x}, which has rebooted: its supply dipped"
                    faults.update({n: text for n in goals if self._board(n) == board})
        counts = {n: self._count(n, angle) for n, angle in goals.items() if n not in faults}
        self._send(counts)
        readings = {
            channel: Reading(self._servos[channel].pulse_to_angle(count * self._count_time))
            for channel, count in counts.items()
        }
        return Feedback(readings, faults)

    def release(self, addresses: Sequence[int]) -> list[int]:
        failed = []
        for channel in addresses:
            try:
                self._switch_off(self._board(channel), channel)
            except OSError:
                failed.append(channel)
        return failed

    def _switch_off(self, board: int, channel: int) -> None:
        self._write(board, bytes([_register(channel) + 3, _FULL >> 8]))

    def _send(self, counts: Mapping[int, int]) -> None:
        """One transfer for each run of neighbouring channels, so that a run changes together."""
        for (board, _), run in itertools.groupby(
            enumerate(sorted(counts)), lambda item: (self._board(item[1]), item[1] - item[0])
        ):
            channels = [channel for _, channel in run]
            data = b"".join(struct.pack("<HH", 0, counts[channel]) for channel in channels)
            with self._failing_as_lost(board):
                self._write(board, bytes([_register(channels[0])]) + data)

    def _count(self, channel: int, angle: float) -> int:
        return round(self._servos[channel].angle_to_pulse(angle) / self._count_time)

    def _board(self, channel: int) -> int:
        return int(self._settings.boards[channel // CHANNELS])

    def _write(self, board: int, data: bytes) -> None:
        if self._i2c is None:
            raise DriverError(f"{self._settings.port} is not open")
        self._i2c.writeto(board, data)

    def _read(self, board: int, register: int) -> int:
        value = bytearray(1)
        self._i2c.writeto_then_readfrom(board, bytes([register]), value)
        return value[0]

    @contextlib.contextmanager
    def _failing_as_lost(self, board: int) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:  # Adafruit's probe raises ValueError
            raise DriverError(
                f"lost the board at {board:#04x} on {self._settings.port}: is it unplugged? "
                f"({error})"
            ) from error


def _register(channel: int) -> int:
    return _FIRST_CHANNEL + 4 * (channel % CHANNELS)


def _no_answer(board: int) -> str:
    return f"is on the board at {board:#04x}, which does not answer: check SDA, SCL and VCC"


def _adafruit(module: str) -> Any:
    try:
        return require(module, "A PCA9685", "pip install adafruit-circuitpython-pca9685")
    except RuntimeError as error:  # On a board that it knows, it loads that board's GPIO library.
        raise MissingDependencyError(
            "Adafruit's library needs this computer's GPIO library: pip install rpi-lgpio on a "
            f"Raspberry Pi, or Jetson.GPIO on a Jetson. It says: {' '.join(str(error).split())}"
        ) from error


def _open_i2c(port: str) -> Any:
    """Adafruit's Linux bus by number, which unlike busio.I2C needs no known board."""
    number = re.fullmatch(r"(?:/dev/i2c-)?(\d+)", port)
    if not number:
        raise DriverError(f"a PCA9685's port is an I²C bus such as /dev/i2c-1, not {port}")
    linux = _adafruit("adafruit_blinka.microcontroller.generic_linux.i2c")
    try:
        i2c = linux.I2C(int(number[1]))
    except RuntimeError as error:
        raise DriverError(f"{port} does not exist: enable I²C, and list /dev/i2c-*") from error
    except PermissionError as error:
        raise DriverError(
            f"no permission to use {port}: run `sudo usermod -aG i2c $USER`, then log in again"
        ) from error
    except OSError as error:
        raise DriverError(f"{port} cannot be used as an I²C bus: {error}") from error
    i2c.try_lock, i2c.unlock = lambda: True, lambda: None  # only one thread uses it
    return i2c
