"""Emulated RobStride motors on a python-can interface.

Written from the maker's manuals. It shares no code or table with the driver.
"""

import collections
import math
import struct

import can

SCALES = {"rs02": (44.0, 17.0, 500.0, 5.0), "rs03": (20.0, 60.0, 5000.0, 100.0)}
"""Speed, torque, kp and kd at 65535."""
LAYOUTS = {0x7005: "<B3x", 0x700B: "<f", 0x701C: "<f", 0x7028: "<I"}


class Motor:
    """It only keeps its law: set `angle`, `speed` and `effort` to what a body makes of that."""

    def __init__(self, motor_id, angle=0.0, model="rs02", channel="0"):
        self.id, self.channel, self.scale = motor_id, channel, SCALES[model]
        self.angle, self.speed, self.effort = angle, 0.0, 0.0
        self.temperature, self.silent = 35, False
        self.serial = id(self).to_bytes(8, "big")
        self.reboot()

    def reboot(self):
        self.torque, self.errors, self.heard = False, 0, 0.0
        self.parameters = {0x7005: 0, 0x700B: self.scale[1], 0x701C: 48.0, 0x7028: 0}
        self.turns = self.angle % math.tau - self.angle  # It wakes between 0 and 2π.
        self.command = (0.0, 0.0, 0.0, 0.0, 0.0)

    def shut_down(self, bits):
        self.errors, self.torque = self.errors | bits, False

    def law(self, now):
        """The goal, speed, effort, kp and kd in force."""
        if 0 < self.parameters.get(0x7028, 0) / 20000 < now - self.heard:
            self.torque = False
        goal, *rest = self.command
        return (goal - self.turns, *rest) if self.torque else (0.0,) * 5

    def answer(self, message, now):
        kind, extra = message.arbitration_id >> 24, message.arbitration_id >> 8 & 0xFFFF
        data, (speed, torque, kp, kd) = bytes(message.data), self.scale
        assert message.is_extended_id and len(data) == 8
        self.law(now)
        self.heard, index = now, int.from_bytes(data[:2], "little")
        if kind == 0:
            return can.Message(arbitration_id=self.id << 8 | 0xFE, data=self.serial)
        if kind == 17:
            known = index in self.parameters
            value = struct.pack(LAYOUTS[index], self.parameters[index]) if known else bytes(4)
            identifier = 17 << 24 | (not known) << 16 | self.id << 8 | extra
            return can.Message(arbitration_id=identifier, data=data[:4] + value)
        if kind == 1:
            p, v, stiff, damp, t = (n / 65535 for n in (*struct.unpack(">4H", data), extra))
            signed = (12.57 * (2 * p - 1), speed * (2 * v - 1), torque * (2 * t - 1))
            self.command = (*signed, kp * stiff, kd * damp)
        elif kind == 3:
            self.torque = not self.errors and self.parameters[0x7005] == 0
        elif kind == 4:
            self.torque, self.errors = False, 0 if data[0] == 1 else self.errors
        else:
            assert kind == 18, f"frame type {kind} is not emulated"
            assert index != 0x7005 or not self.torque, "the mode may change only while stopped"
            (self.parameters[index],) = struct.unpack(LAYOUTS[index], data[4:])
        shares = ((self.angle + self.turns) / 12.57, self.speed / speed, self.effort / torque)
        words = [round(min(max(share + 1, 0), 2) / 2 * 65535) for share in shares]
        identifier = 2 << 24 | 2 * self.torque << 22 | self.errors << 16 | self.id << 8 | 0xFD
        state = struct.pack(">4H", *words, round(10 * self.temperature))
        return can.Message(arbitration_id=identifier, data=state)


class CanWire:
    """Motors that answer at once, on the ports `emulated:0`, `emulated:1` and so on.

    Attributes:
        sent: Each frame from the computer, with its channel.
    """

    def __init__(self, monkeypatch, motors, now):
        self.servos, self.now, self.sent, self.plugged = list(motors), now, [], True
        self.inboxes = collections.defaultdict(collections.deque)
        monkeypatch.setitem(can.interfaces.BACKENDS, "emulated", (__name__, "Interface"))
        monkeypatch.setattr(Interface, "wire", self)

    def __getitem__(self, motor_id):
        return next(motor for motor in self.servos if motor.id == motor_id)

    def unplug(self):
        self.plugged = False

    def plug(self):
        self.plugged = True


class Interface(can.BusABC):
    wire = None

    def __init__(self, channel, bitrate):
        if not self.wire.plugged:
            raise OSError(19, "No such device")
        super().__init__(channel)
        self._channel, self._inbox = channel, self.wire.inboxes[channel]
        self._inbox.clear()

    def send(self, message, timeout=None):
        if not self.wire.plugged:
            raise can.CanOperationError("Failed to transmit: No such device", 19)
        self.wire.sent.append((self._channel, message))
        for motor in self.wire.servos:
            here = motor.id == message.arbitration_id & 0xFF and motor.channel == self._channel
            if here and not motor.silent:
                self._inbox.append(motor.answer(message, self.wire.now()))

    def _recv_internal(self, timeout):
        return (self._inbox.popleft() if self._inbox else None), True
