"""Emulated serial servos: their memory, their motion and their packets.

Written from the makers' manuals. It shares no code or table with the drivers, so that a wrong
address or unit on either side shows up.
"""

import math
import struct

STEPS_PER_RADIAN = 4096 / math.tau


class Servo:
    """A horn that runs to its goal at a limited speed. Set the attributes to inject faults."""

    top_speed = 6.0 * STEPS_PER_RADIAN
    reply_delay = 20e-6
    middle, steps_per_radian = 2048, STEPS_PER_RADIAN
    defined = range(256)
    """The addresses that may be read."""

    def __init__(self, servo_id, angle=0.0, baud=1_000_000):
        self.id = servo_id
        self.baud = baud
        self.angle = angle
        self.velocity = 0.0
        self.memory = bytearray(256)
        self.temperature = 35
        self.silent = False
        self.bad_checksums = 0
        self.goals = []
        self.lunges = []
        """How far the goal was from the horn, in steps, each time that torque came on."""

    @property
    def angle(self):
        return (self.position - self.middle) / self.steps_per_radian

    @angle.setter
    def angle(self, angle):
        self.position = self.middle + angle * self.steps_per_radian

    @property
    def goal_angles(self):
        return [(goal - self.middle) / self.steps_per_radian for goal in self.goals]

    def get(self, address, size=1):
        return int.from_bytes(self.memory[address : address + size], "little")

    def put(self, address, size, value):
        self.memory[address : address + size] = (value % 256**size).to_bytes(size, "little")

    def move(self, dt):
        self.velocity = 0.0
        if self.driving and dt > 0:
            reach = min(self.top_speed, self.speed_limit or math.inf) * dt
            change = max(-reach, min(reach, self.goal - self.position))
            self.position += change
            self.velocity = change / dt


class Dynamixel(Servo):
    """An XL430-W250, protocol 2.0."""

    goal_address, torque_address = 116, 64
    runs = ((0, 14), (20, 28), (31, 38), (44, 56), (63, 66), (68, 71), (76, 86), (88, 92), (98, 99))
    defined = frozenset(n for run in (*runs, (100, 102), (104, 147)) for n in range(*run))

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        factory = {(0, 2): 1060, (6, 1): 46, (9, 1): 250, (11, 1): 3, (31, 1): 72, (44, 4): 265}
        for (address, size), value in {**factory, (48, 4): 4095, (63, 1): 52}.items():
            self.put(address, size, value)
        self.reboot()

    torque = property(lambda self: self.get(64) == 1)
    goal = property(lambda self: self.get(116, 4))
    driving = property(lambda self: self.torque and self.get(98) != 255)
    speed_limit = property(lambda self: self.get(112, 4) * 0.229 * 4096 / 60)
    reply_delay = property(lambda self: self.get(9) * 2e-6)

    def reboot(self):
        self.memory[64:] = bytes(192)
        self.position %= 4096
        self.put(116, 4, round(self.position))

    def shut_down(self, bits):
        self.memory[70] |= bits
        self.memory[64] = 0

    def pass_time(self, dt):
        """`dt` seconds went by without a packet."""
        limit = self.get(98) * 0.02
        if self.driving and 0 < limit < dt:
            self.move(limit)
            self.memory[98] = 255
        self.move(dt)
        if self.temperature > self.get(31):
            self.shut_down(0x04)

    def read(self, address, size):
        self.put(128, 4, round(self.velocity * 60 / 4096 / 0.229))
        self.put(132, 4, round(self.position))
        self.put(144, 2, 119)
        self.put(146, 1, self.temperature)
        return bytes(self.memory[address : address + size])

    def write(self, address, data):
        value = int.from_bytes(data, "little")
        if address < 64 and self.torque:
            return
        if address == 116:
            if self.get(98) == 255 or not self.get(52, 4) <= value <= self.get(48, 4):
                return
            self.goals.append(value)
        if address == 64 and value and not self.torque:
            if self.get(70):
                return
            self.position %= 4096
            self.lunges.append(abs(self.goal - self.position))
        self.memory[address : address + len(data)] = data

    def status(self, data):
        """With no data it is an access error."""
        body = bytes([0x55, (0x80 if self.get(70) else 0) | (0 if data else 7)]) + data
        body = body.replace(b"\xff\xff\xfd", b"\xff\xff\xfd\xfd")
        packet = b"\xff\xff\xfd\x00" + struct.pack("<BH", self.id, len(body) + 2) + body
        return packet + struct.pack("<H", _crc(packet))

    @staticmethod
    def take_packet(buffer):
        """Remove one instruction: (id, instruction, parameters, length), or None."""
        if len(buffer) < 7 or len(buffer) < (end := 7 + buffer[5] + 256 * buffer[6]):
            return None
        packet = bytes(buffer[:end])
        del buffer[:end]
        assert packet[:4] == b"\xff\xff\xfd\x00", packet.hex()
        assert packet[-2:] == struct.pack("<H", _crc(packet[:-2])), packet.hex()
        return packet[4], packet[7], packet[8:-2], end

    @staticmethod
    def split(parameters):
        return (*struct.unpack("<HH", parameters[:4]), parameters[4:])


class Feetech(Servo):
    """An STS3215. It takes the worst case that the manual leaves open: a goal turns torque on."""

    goal_address, torque_address = 42, 40

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        factory = {(0, 1): 3, (1, 1): 10, (3, 2): 777, (11, 2): 4095, (13, 1): 70, (16, 2): 1000}
        for (address, size), value in {**factory, (18, 1): 12, (30, 1): 1, (85, 1): 50}.items():
            self.put(address, size, value)
        self.reboot()

    torque = driving = property(lambda self: self.get(40) == 1)
    goal = property(lambda self: min(max(self.get(42, 2), self.get(9, 2)), self.get(11, 2)))
    speed_unit = property(lambda self: 1 if self.get(18) & 4 else 50)
    speed_limit = property(lambda self: self.get(46, 2) * self.speed_unit)

    def reboot(self):
        self.memory[40:80] = bytes(40)
        self.put(48, 2, self.get(16, 2))

    def shut_down(self, bits):
        self.memory[65] |= bits
        self.memory[40] = 0

    def pass_time(self, dt):
        self.move(dt)
        if self.temperature > self.get(13):
            self.shut_down(0x04)
        else:
            self.memory[65] &= ~0x04

    def read(self, address, size):
        speed = round(self.velocity / self.speed_unit)
        self.put(56, 2, round(self.position) % 4096)
        self.put(58, 2, abs(speed) | (0x8000 if speed < 0 else 0))
        self.put(62, 1, 119)
        self.put(63, 1, self.temperature)
        return bytes(self.memory[address : address + size])

    def write(self, address, data):
        had_torque = self.torque
        self.memory[address : address + len(data)] = data
        if address == 42:
            self.goals.append(self.get(42, 2))
            self.memory[40] = 1
        if self.get(65):
            self.memory[40] = 0
        if self.torque and not had_torque:
            self.lunges.append(abs(self.goal - self.position))

    def status(self, data):
        body = bytes([self.id, len(data) + 2, self.get(65)]) + data
        return b"\xff\xff" + body + bytes([~sum(body) & 0xFF])

    @staticmethod
    def take_packet(buffer):
        if len(buffer) < 4 or len(buffer) < (end := 4 + buffer[3]):
            return None
        packet = bytes(buffer[:end])
        del buffer[:end]
        assert packet[:2] == b"\xff\xff" and sum(packet[2:]) & 0xFF == 0xFF, packet.hex()
        return packet[2], packet[4], packet[5:-1], end

    @staticmethod
    def split(parameters):
        return parameters[0], parameters[1], parameters[2:]


class Ax(Servo):
    """An AX-12A, protocol 1.0. A goal turns its torque on, and it knows no sync read."""

    middle, steps_per_radian = 512, 1024 / math.radians(300)
    top_speed = 6.0 * steps_per_radian
    goal_address, torque_address = 30, 24
    defined = frozenset([*range(10), *range(11, 19), *range(24, 45), *range(46, 50)])

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        factory = {(0, 2): 12, (5, 1): 250, (8, 2): 1023, (11, 1): 70, (14, 2): 1023, (16, 1): 2}
        for (address, size), value in factory.items():
            self.put(address, size, value)
        self.reboot()

    torque = driving = property(lambda self: self.get(24) == 1 and self.get(34, 2) > 0)
    goal = property(lambda self: self.get(30, 2))
    speed_unit = 0.111 * math.tau / 60 * steps_per_radian
    speed_limit = property(lambda self: self.get(32, 2) * self.speed_unit)
    reply_delay = property(lambda self: self.get(5) * 2e-6)

    def reboot(self):
        self.memory[24:], self.alarm = bytes(232), 0
        self.put(30, 2, round(self.position))
        self.put(34, 2, self.get(14, 2))

    def shut_down(self, bits):
        self.alarm |= bits
        self.put(34, 2, 0)

    def pass_time(self, dt):
        self.move(dt)
        if self.temperature > self.get(11):
            self.shut_down(0x04)

    def read(self, address, size):
        speed = round(self.velocity / self.speed_unit)
        self.put(36, 2, round(self.position))
        self.put(38, 2, min(abs(speed), 1023) | (0x400 if speed < 0 else 0))
        self.put(42, 1, 119)
        self.put(43, 1, self.temperature)
        return bytes(self.memory[address : address + size])

    def write(self, address, data):
        had_torque = self.torque
        if address == 30:
            if not self.get(6, 2) <= int.from_bytes(data[:2], "little") <= self.get(8, 2):
                return
            self.goals.append(int.from_bytes(data[:2], "little"))
            self.memory[24] = 1
        self.memory[address : address + len(data)] = data
        if self.torque and not had_torque:
            self.lunges.append(abs(self.goal - self.position))

    def status(self, data):
        body = bytes([self.id, len(data) + 2, self.alarm | (0 if data else 0x08)]) + data
        return b"\xff\xff" + body + bytes([~sum(body) & 0xFF])

    @staticmethod
    def take_packet(buffer):
        packet = Feetech.take_packet(buffer)
        assert packet is None or packet[1] != 0x82, "an AX servo has no sync read"
        return packet

    split = staticmethod(Feetech.split)


def _crc_of_byte(byte):
    crc = byte << 8
    for _ in range(8):
        crc = (crc << 1 ^ (0x8005 if crc & 0x8000 else 0)) & 0xFFFF
    return crc


_CRC = [_crc_of_byte(byte) for byte in range(256)]


def _crc(data):
    crc = 0
    for byte in data:
        crc = (crc << 8 ^ _CRC[crc >> 8 ^ byte]) & 0xFFFF
    return crc
