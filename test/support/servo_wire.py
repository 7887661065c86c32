"""A pseudo-terminal with emulated servos on it, which takes as long to answer as a real wire."""

import collections
import contextlib
import fcntl
import functools
import operator
import os
import select
import struct
import threading
import time
import tty

PING, READ, WRITE, REBOOT, SYNC_READ, SYNC_WRITE = 0x01, 0x02, 0x03, 0x08, 0x82, 0x83
_TCGETS2 = 0x802C542A

Packet = collections.namedtuple("Packet", "time instruction address wire_time")


class Wire:
    """An adapter at `port`, a link that goes and comes back with `unplug` and `plug`.

    Attributes:
        packets: Each instruction seen, with the seconds that it and its replies held the wire.
        frames: For each sync write of goals, its time and every servo's goal in steps.
        latency: Seconds that the adapter keeps replies back.
    """

    now = staticmethod(time.monotonic)

    def __init__(self, port, servos):
        self.port = str(port)
        self.servos = list(servos)
        self.packets = []
        self.frames = []
        self.latency = 0.0
        self._kind = type(self.servos[0])
        self._heard = {}
        self._outbox = collections.deque()
        self._free_at = 0.0
        self._thread = None
        self._failure = None
        self._busy = False
        self.plug()

    def __getitem__(self, servo_id):
        return next(servo for servo in self.servos if servo.id == servo_id)

    def plug(self):
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        os.symlink(os.ttyname(self._slave), self.port)
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def unplug(self):
        if self._thread is not None:
            self._stop.set()
            self._thread.join()
            self._thread = None
            self._outbox.clear()
            os.unlink(self.port)
            os.close(self._master)
            os.close(self._slave)
        if self._failure is not None:
            raise self._failure

    def settle(self):
        """Wait until all that was sent has been answered, however busy this machine is."""
        while self._thread is not None and self._thread.is_alive():
            unread = select.select([self._master], [], [], 0)[0]
            if not (unread or self._busy or self._outbox):
                return
            time.sleep(0.0005)

    def _serve(self):
        buffer = bytearray()
        try:
            while not self._stop.is_set():
                wait = self._outbox[0][0] - time.monotonic() if self._outbox else 0.02
                if select.select([self._master], [], [], max(wait, 0))[0]:
                    self._busy = True
                    buffer += os.read(self._master, 65536)
                    while packet := self._kind.take_packet(buffer):
                        self._handle(*packet)
                    self._busy = False
                while self._outbox and self._outbox[0][0] <= time.monotonic():
                    with contextlib.suppress(BlockingIOError):  # unread, the buffer overflows
                        os.write(self._master, self._outbox[0][1])
                    self._outbox.popleft()
        except Exception as error:
            self._failure = error

    def _baud(self):
        return struct.unpack("I", fcntl.ioctl(self._slave, _TCGETS2, bytes(44))[40:])[0]

    def _handle(self, target, instruction, parameters, length):
        now, baud = self.now(), self._baud()
        listening = collections.defaultdict(list)
        for servo in self.servos:
            if servo.baud == baud and not servo.silent:
                servo.pass_time(now - self._heard.get(servo, now))
                self._heard[servo] = now
                listening[servo.id].append(servo)

        address, askees, size = None, [], 0
        if instruction in (READ, SYNC_READ):
            address, size, rest = self._kind.split(parameters)
            askees = list(rest) if instruction == SYNC_READ else [target]
        elif instruction == SYNC_WRITE:
            address, size, rest = self._kind.split(parameters)
            for start in range(0, len(rest), size + 1):
                for servo in listening[rest[start]]:
                    servo.write(address, rest[start + 1 : start + 1 + size])
            if address == self._kind.goal_address:
                self.frames.append((now, [servo.goal for servo in self.servos]))
        else:
            assert instruction == REBOOT, f"instruction {instruction:#x} is not emulated"
            for servo in listening[target]:
                servo.reboot()

        seconds, replies = length * 10 / baud, b""
        for servo_id in askees:
            if not listening[servo_id]:
                break  # each waits for the one before it
            reply = _collide([_reply(servo, address, size) for servo in listening[servo_id]])
            seconds += listening[servo_id][0].reply_delay + len(reply) * 10 / baud
            replies += reply
        self.packets.append(Packet(now, instruction, address, seconds))
        self._free_at = max(self._free_at, now) + seconds
        if replies:
            self._outbox.append((self._free_at + self.latency, replies))


def _reply(servo, address, size):
    is_defined = all(each in servo.defined for each in range(address, address + size))
    packet = servo.status(servo.read(address, size) if is_defined else b"")
    if servo.bad_checksums:
        servo.bad_checksums -= 1
        return packet[:-1] + bytes([packet[-1] ^ 0x10])
    return packet


def _collide(packets):
    """Whoever pulls the line low wins."""
    if len(packets) == 1:
        return packets[0]
    return bytes(functools.reduce(operator.and_, column) for column in zip(*packets, strict=False))
