"""Dynamixel X and MX servos on protocol 2.0, through ROBOTIS's dynamixel-sdk.

The table follows ROBOTIS's e-Manual and the model files of its dynamixel_hardware_interface.
"""

from __future__ import annotations

import math
import time
from collections.abc import Mapping, Sequence

from robocn_ros.core.errors import require
from robocn_ros.drivers.servos.bus import Rating, Reading
from robocn_ros.drivers.servos.calibration import BusSettings
from robocn_ros.drivers.servos.serial.bus import REBOOTED, PacketBus, Values
from robocn_ros.drivers.servos.serial.control_table import RPM, ControlTable, Register
from robocn_ros.drivers.servos.serial.link import PacketLink, Reply

DYNAMIXEL = ControlTable(
    registers={
        "model": Register(0, 2),
        "firmware": Register(6, 1),
        "return_delay": Register(9, 1),  # 2 µs
        "drive_mode": Register(10, 1),
        "mode": Register(11, 1),
        "homing_offset": Register(20, 4),
        "speed_limit": Register(44, 4),  # 0.229 rpm
        "highest": Register(48, 4),
        "lowest": Register(52, 4),
        "torque": Register(64, 1),
        "error": Register(70, 1),
        "watchdog": Register(98, 1),  # 20 ms
        "profile_acceleration": Register(108, 4),
        "profile_speed": Register(112, 4),  # 0.229 rpm
        "goal": Register(116, 4),
        "speed": Register(128, 4),  # 0.229 rpm, two's complement
        "position": Register(132, 4),
        "voltage": Register(144, 2),  # 0.1 V
        "temperature": Register(146, 1),  # °C
    },
    identity=Register(0, 7),
    setup=(Register(0, 13), Register(20, 4), Register(44, 12), Register(64, 1), Register(68, 3)),
    live=Register(112, 35),
    models={
        30: "MX-28(2.0)",
        311: "MX-64(2.0)",
        321: "MX-106(2.0)",
        1000: "XH430-W350",
        1001: "XD430-T350",
        1010: "XH430-W210",
        1011: "XD430-T210",
        1020: "XM430-W350",
        1030: "XM430-W210",
        1040: "XH430-V350",
        1050: "XH430-V210",
        1060: "XL430-W250",
        1070: "XC430-W150",
        1080: "XC430-W240",
        1090: "2XL430-W250",
        1100: "XH540-W270",
        1101: "XD540-T270",
        1110: "XH540-W150",
        1111: "XD540-T150",
        1120: "XM540-W270",
        1130: "XM540-W150",
        1140: "XH540-V270",
        1150: "XH540-V150",
        1160: "2XC430-W250",
        1170: "XW540-T260",
        1180: "XW540-T140",
        1190: "XL330-M077",
        1200: "XL330-M288",
        1210: "XC330-T181",
        1220: "XC330-T288",
        1230: "XC330-M181",
        1240: "XC330-M288",
        1270: "XW430-T333",
        1280: "XW430-T200",
        1310: "XW540-H260",
    },
    errors={
        0x01: "a supply voltage out of range",
        0x04: "overheating",
        0x08: "an encoder fault",
        0x10: "an electrical fault or too little power",
        0x20: "an overload",
    },
    bauds=(1_000_000, 57_600, 115_200, 2_000_000, 3_000_000, 4_000_000),
    request_bytes=14,
    reply_bytes=11,
)

_SPEED_UNIT = 0.229 * RPM
_POSITION_MODE = 3
_TIME_BASED_PROFILE = 0x04
_TORQUE_ON_BY_GOAL = 0x08
_ALERT = 0x80
_WATCHDOG_FIRMWARE = 38
_WATCHDOG_UNIT = 0.02
_WATCHDOG_LONGEST = 127
_WATCHDOG_TRIPPED = 0xFF
_REBOOT_TIME = 2.0


class _DynamixelLink(PacketLink):
    def __init__(self, settings: BusSettings) -> None:
        super().__init__(settings, DYNAMIXEL)
        self._sdk = require("dynamixel_sdk", "A Dynamixel bus", "pip install dynamixel-sdk")
        self._handler = self._sdk.PacketHandler(2.0)

    def reboot(self, servo: int) -> None:
        self._handler.reboot(self.line, servo)
        self.line.reserve(self.reply_time(servo, DYNAMIXEL.identity))

    def _read(self, servo: int, block: Register) -> None:
        self._handler.readTx(self.line, servo, *block)

    def request(self, servos: Sequence[int], block: Register) -> None:
        self._handler.syncReadTx(self.line, *block, list(servos), len(servos), False)
        self.line.reserve(sum(self.reply_time(servo, block) for servo in servos))

    def _sync_write(self, address: int, size: int, parameters: list[int]) -> None:
        self._handler.syncWriteTxOnly(self.line, address, size, parameters, len(parameters))

    def _parse(self) -> Reply | None:
        packet, result = self._handler.rxPacket(self.line, False)
        if len(packet) < DYNAMIXEL.reply_bytes:
            return None
        end = 5 + packet[5] + 256 * packet[6]  # the length counts from byte 7, and includes the CRC
        return Reply(packet[4], packet[8], bytes(packet[9:end]), result == self._sdk.COMM_SUCCESS)


class DynamixelBus(PacketBus):
    """The bus watchdog is armed with the torque. A reboot shows as a cleared speed limit."""

    table = DYNAMIXEL
    goal_size = 4
    _link: _DynamixelLink

    def __init__(self, settings: BusSettings) -> None:
        super().__init__(settings, _DynamixelLink(settings))
        self._errors: dict[int, str] = {}
        self._watchdog = min(math.ceil(2 * settings.watchdog / _WATCHDOG_UNIT), _WATCHDOG_LONGEST)

    def power(self, goals: Mapping[int, float], ratings: Mapping[int, Rating]) -> None:
        super().power(goals, ratings)
        self._set("watchdog", dict.fromkeys(goals, self._watchdog))

    def reset_errors(self, addresses: Sequence[int]) -> None:
        """Reboot the servos that have shut themselves down: nothing else clears that."""
        # A reboot drops the torque, so it takes a servo's own word, not its silence or noise.
        errors = self._held("error", addresses)
        failed = [servo for servo, bits in errors.items() if bits]
        for servo in failed:
            self._link.reboot(servo)
        deadline = time.monotonic() + _REBOOT_TIME
        while failed and time.monotonic() < deadline:
            awake = self._link.ask(failed, self.table.identity, tries=1)
            failed = [servo for servo in failed if servo not in awake]

    def _unfit(self, values: Values) -> list[str]:
        wrong = {
            f"is in operating mode {values['mode']}, not position mode (3)": (
                values["mode"] != _POSITION_MODE
            ),
            f"has firmware {values['firmware']}, but the bus watchdog needs 38": (
                values["firmware"] < _WATCHDOG_FIRMWARE
            ),
            "has a time-based profile in its drive mode": values["drive_mode"]
            & _TIME_BASED_PROFILE,
            "has `torque on by goal update` in its drive mode": (
                values["drive_mode"] & _TORQUE_ON_BY_GOAL
            ),
            "has a homing offset, but its zero belongs in the calibration": values["homing_offset"],
        }
        return [f"{text}: change that with Dynamixel Wizard" for text in wrong if wrong[text]]

    def _reply_delay(self, values: Values) -> float:
        return values["return_delay"] * 2e-6

    def _reading(self, servo: int, values: Values) -> Reading:
        speed = (values["speed"] ^ 2**31) - 2**31
        # Without torque the position counts whole turns, which it drops when torque comes on.
        angle = self.table.to_angle(values["position"] % self.table.steps)
        return Reading(angle, speed * _SPEED_UNIT, values["voltage"] / 10, values["temperature"])

    def _prepare(self, speeds: Mapping[int, float]) -> None:
        self._errors.clear()
        self._set("watchdog", dict.fromkeys(speeds, 0))  # a tripped one makes the goal read-only
        self._set("profile_acceleration", dict.fromkeys(speeds, 0))
        limits = {
            servo: min(math.ceil(speed / _SPEED_UNIT), self._inspected[servo]["speed_limit"] or 1)
            for servo, speed in speeds.items()
        }
        self._set("profile_speed", limits)

    def _goal_bytes(self, servo: int, steps: int) -> bytes:
        return steps.to_bytes(4, "little")

    def _fault(self, reply: Reply, values: Values) -> str:
        if reply.error & _ALERT:
            if reply.servo not in self._errors:
                self._errors[reply.servo] = self._read_error(reply.servo)
            return self._errors[reply.servo]
        return "" if values["profile_speed"] else REBOOTED

    def _stalled(self, silences: Mapping[int, float]) -> list[int]:
        # Undefined addresses lie on both sides of the watchdog, so it takes a read of its own.
        long_enough = self._watchdog * _WATCHDOG_UNIT / 2
        suspects = [servo for servo, seconds in silences.items() if seconds > long_enough]
        states = self._held("watchdog", suspects) if suspects else {}
        return [servo for servo, state in states.items() if state == _WATCHDOG_TRIPPED]

    def _read_error(self, servo: int) -> str:
        bits = self._held("error", [servo], tries=1).get(servo)
        return "reports a hardware error" if bits is None else self.table.describe_errors(bits)
