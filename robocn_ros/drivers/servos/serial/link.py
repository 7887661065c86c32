"""Requests and replies on a serial servo bus, through the maker's packet handler."""

from __future__ import annotations

import abc
import collections
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from robocn_ros.core.errors import DriverError
from robocn_ros.drivers.servos.calibration import BusSettings
from robocn_ros.drivers.servos.serial.control_table import ControlTable, Register
from robocn_ros.drivers.servos.serial.line import BITS_PER_BYTE, SerialLine

_LONGEST_REPLY_DELAY = 508e-6
USB_FRAME = 1e-3


class Reply(NamedTuple):
    """A status packet. If it is not `intact` it failed its checksum, and may be wrong anywhere."""

    servo: int
    error: int
    data: bytes
    intact: bool


class PacketLink(abc.ABC):
    """Sends when the wire is free, and takes replies whenever they have come.

    Attributes:
        reply_delays: Seconds before each servo answers, where known.
        garbled: How many replies from each id have failed their checksum.
    """

    def __init__(self, settings: BusSettings, table: ControlTable) -> None:
        self.reply_delays: dict[int, float] = {}
        self.garbled: collections.Counter[int] = collections.Counter()
        self._settings = settings
        self._table = table
        self._line: SerialLine | None = None

    @property
    def line(self) -> SerialLine:
        """The open port."""
        if self._line is None:
            raise DriverError(f"{self._settings.port} is not open")
        return self._line

    def open(self) -> None:
        """Open the port afresh: an adapter that was plugged in again is a new device."""
        self.close()
        self._line = SerialLine(self._settings.port, self._settings.baud)

    def close(self) -> None:
        """Close the port, if open."""
        if self._line is not None:
            self._line.close()
        self._line = None

    def wire_time(self, count: int) -> float:
        """Seconds that `count` bytes take."""
        return count * BITS_PER_BYTE / self._settings.baud

    def reply_time(self, servo: int, block: Register) -> float:
        """Seconds from a servo's turn to the end of its reply."""
        delay = self.reply_delays.get(servo, _LONGEST_REPLY_DELAY)
        return delay + self.wire_time(self._table.reply_bytes + block.size)

    def request_time(self, servo: int, block: Register) -> float:
        """Seconds that each servo adds to a `request`."""
        return self.wire_time(1) + self.reply_time(servo, block)

    def write(self, address: int, data: Mapping[int, bytes]) -> None:
        """One sync write, of the same number of bytes to each servo."""
        if data:
            size = len(next(iter(data.values())))
            self._sync_write(address, size, [b for n, item in data.items() for b in (n, *item)])

    @abc.abstractmethod
    def request(self, servos: Sequence[int], block: Register) -> None:
        """Read from these servos, and keep the wire for the answers, which `replies` takes."""

    def replies(self, block: Register, wait: float = 0.0) -> list[Reply]:
        """The answers to reads of `block` that have come, waiting `wait` s for a first byte."""
        replies = [r for r in self.line.packets(self._parse, wait) if r is not None]
        self.garbled.update(reply.servo for reply in replies if not reply.intact)
        return [reply for reply in replies if len(reply.data) == block.size or not reply.intact]

    def ask(self, servos: Sequence[int], block: Register, tries: int = 3) -> dict[int, Reply]:
        """Read `block` from each servo in turn. The silent ones, left out, share one time-out."""
        answers: dict[int, Reply] = {}
        self.replies(block)
        for _ in range(tries):
            waiting = {n for n in servos if n not in answers or not answers[n].intact}
            self._read_in_turn(sorted(waiting), block)
            deadline = time.monotonic() + self._settings.reply_timeout
            deadline += self.wire_time(self._table.request_bytes) + self.reply_time(-1, block)
            while waiting:
                left = deadline - time.monotonic()
                for reply in self.replies(block, max(left, 0.0)):
                    if reply.servo in waiting:
                        waiting.remove(reply.servo)
                        answers[reply.servo] = reply
                if left <= 0:
                    self.line.discard()
                    break
        return answers

    def _read_in_turn(self, servos: Sequence[int], block: Register) -> None:
        for servo in servos:
            self._read(servo, block)
            self.line.reserve(self.reply_time(servo, block) + USB_FRAME)

    def _short_status(self, packet: Sequence[int], intact: bool) -> Reply | None:
        """A status packet of Dynamixel's protocol 1.0, which Feetech's servos also speak."""
        if len(packet) < self._table.reply_bytes:
            return None
        return Reply(packet[2], packet[4], bytes(packet[5:-1]), intact)

    @abc.abstractmethod
    def _read(self, servo: int, block: Register) -> None:
        """Send a read instruction."""

    @abc.abstractmethod
    def _sync_write(self, address: int, size: int, parameters: list[int]) -> None:
        """Send a sync write instruction, whose parameters are each id followed by its bytes."""

    @abc.abstractmethod
    def _parse(self) -> Reply | None:
        """Take one status packet from the line; None if there is not a whole one."""
