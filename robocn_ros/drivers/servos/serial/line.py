"""A serial port for the makers' packet handlers, which never waits for a servo.

The port class that comes with each library spins for 34 or 50 ms on a silent servo, and throws away
unread replies whenever it sends. This one offers the same methods over a buffer.
"""

from __future__ import annotations

import contextlib
import errno
import select
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from robocn_ros.core.errors import DriverError, require

BITS_PER_BYTE = 10
_STUCK_AFTER = 0.25
"""Seconds that the port may have no room for another byte."""
_PacketT = TypeVar("_PacketT")


class SerialLine:
    """A half-duplex line at 8N1, locked against other users."""

    def __init__(self, path: str, baud: int) -> None:
        serial = require("serial", "A serial servo bus", "pip install pyserial")
        try:
            # pyserial's own time-out also fails a write that went out, if we were then paused.
            self._port = serial.Serial(path, baud, timeout=0, write_timeout=0, exclusive=True)
        except (OSError, ValueError) as error:
            raise DriverError(_why_not(path, error)) from error
        # An FTDI adapter otherwise keeps replies back for 16 ms. Others have no such setting.
        with contextlib.suppress(ValueError, NotImplementedError):
            self._port.set_low_latency_mode(True)
        self.is_using = False
        self._path = path
        self._timed_out = serial.SerialTimeoutException
        self._byte_time = BITS_PER_BYTE / baud
        self._free_at = 0.0
        self._received = bytearray()
        self._cursor = 0
        self._ran_dry = False

    def close(self) -> None:
        """Let go of the port."""
        with contextlib.suppress(OSError):
            self._port.close()

    def reserve(self, seconds: float) -> None:
        """Keep the line free for this long after what was last sent, for the replies to it."""
        self._free_at += seconds
        self.is_using = False

    def packets(self, parse: Callable[[], _PacketT], wait: float = 0.0) -> list[_PacketT]:
        """What `parse` makes of each whole packet received. A part of one is kept for later."""
        with self._failing_as_lost():
            if select.select([self._port], [], [], wait)[0]:
                self._received += self._port.read(65536)
        packets = []
        while self._received:
            self._cursor, self._ran_dry = 0, False
            packet = parse()
            if self._ran_dry:
                del self._received[:-2048]  # longer than any packet, so it can only be noise
                break
            del self._received[: self._cursor]
            packets.append(packet)
        self._cursor = len(self._received)  # a handler that sends and then listens gets nothing
        return packets

    def discard(self) -> None:
        """Forget an unfinished packet, whose damaged length would swallow the next ones."""
        self._received.clear()

    @contextlib.contextmanager
    def _failing_as_lost(self) -> Iterator[None]:
        try:
            yield
        except self._timed_out as error:
            self.is_using = False
            raise DriverError(
                f"a write to {self._path} timed out, though the adapter is there: the computer is "
                "too busy, or the adapter has hung"
            ) from error
        except OSError as error:
            self.is_using = False
            raise DriverError(f"lost {self._path}: is the adapter unplugged? ({error})") from error

    # The packet handlers call the rest, by these names.

    def writePort(self, packet: list[int]) -> int:
        """Send, once earlier packets and their replies have had their time on the wire."""
        time.sleep(max(0.0, self._free_at - time.monotonic()))
        left = bytes(packet)
        with self._failing_as_lost():
            while left:
                if not select.select([], [self._port], [], _STUCK_AFTER)[1]:
                    raise self._timed_out
                left = left[self._port.write(left) :]
        self._free_at = time.monotonic() + len(packet) * self._byte_time
        return len(packet)

    def readPort(self, length: int) -> bytearray:
        """The next bytes received, or as many as there are."""
        data = self._received[self._cursor : self._cursor + max(length, 0)]
        self._cursor += len(data)
        return data

    def isPacketTimeout(self) -> bool:
        """Asked only when a packet is incomplete. Says to give up once the buffer is used up."""
        self._ran_dry = self._cursor >= len(self._received)
        return self._ran_dry

    def clearPort(self) -> None:
        """Keep what has been received: a late reply is still good."""

    def setPacketTimeout(self, length: int) -> None:
        """There is no waiting to limit."""


def _why_not(path: str, error: Exception) -> str:
    code = getattr(error, "errno", None)
    if code == errno.ENOENT:
        return f"{path} does not exist: plug the adapter in, and look in /dev/serial/by-id/"
    if code in (errno.EACCES, errno.EPERM):
        return (
            f"no permission to use {path}: run `sudo usermod -aG dialout $USER`, then log in again"
        )
    if code in (errno.EAGAIN, errno.EBUSY):
        return f"{path} is in use: stop the driver or the other program that has it open"
    return f"{path} cannot be used as a serial port: {error}"
