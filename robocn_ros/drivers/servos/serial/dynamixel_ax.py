"""Dynamixel AX-12 and AX-18 servos on protocol 1.0, through ROBOTIS's dynamixel-sdk.

The table follows ROBOTIS's e-Manual.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from robocn_ros.core.errors import require
from robocn_ros.drivers.servos.bus import Reading
from robocn_ros.drivers.servos.calibration import BusSettings
from robocn_ros.drivers.servos.serial.bus import REBOOTED, PacketBus, Values
from robocn_ros.drivers.servos.serial.control_table import RPM, ControlTable, Register
from robocn_ros.drivers.servos.serial.link import USB_FRAME, PacketLink, Reply

AX = ControlTable(
    registers={
        "model": Register(0, 2),
        "return_delay": Register(5, 1),  # 2 µs
        "lowest": Register(6, 2),
        "highest": Register(8, 2),
        "max_torque": Register(14, 2),  # copied to torque_limit at power-on
        "torque": Register(24, 1),
        "goal": Register(30, 2),  # followed by the speed limit
        "torque_limit": Register(34, 2),  # an alarm sets it to 0
        "position": Register(36, 2),
        "speed": Register(38, 2),  # 0.111 rpm; bit 10 is the sign
        "voltage": Register(42, 1),  # 0.1 V
        "temperature": Register(43, 1),  # °C
    },
    identity=Register(0, 3),
    setup=(Register(5, 5), Register(14, 2)),
    live=Register(24, 20),
    models={12: "AX-12", 18: "AX-18"},
    errors={0x01: "a supply voltage out of range", 0x04: "overheating", 0x20: "an overload"},
    bauds=(1_000_000, 57_600, 115_200, 500_000, 400_000, 250_000, 200_000),
    request_bytes=8,
    reply_bytes=6,
    steps=1024,
    travel=math.radians(300),
)

_SPEED_UNIT = 0.111 * RPM
_SIGN = 0x400
_HARDWARE_ERRORS = sum(AX.errors)
"""The status byte's other bits are about the packet that it answers."""


class _AxLink(PacketLink):
    def __init__(self, settings: BusSettings) -> None:
        super().__init__(settings, AX)
        self._sdk = require("dynamixel_sdk", "A Dynamixel bus", "pip install dynamixel-sdk")
        self._handler = self._sdk.PacketHandler(1.0)

    def request(self, servos: Sequence[int], block: Register) -> None:
        """These servos have neither a sync read nor a bulk read."""
        self._read_in_turn(servos, block)

    def request_time(self, servo: int, block: Register) -> float:
        return self.wire_time(AX.request_bytes) + self.reply_time(servo, block) + USB_FRAME

    def _read(self, servo: int, block: Register) -> None:
        self._handler.readTx(self.line, servo, *block)

    def _sync_write(self, address: int, size: int, parameters: list[int]) -> None:
        self._handler.syncWriteTxOnly(self.line, address, size, parameters, len(parameters))

    def _parse(self) -> Reply | None:
        packet, result = self._handler.rxPacket(self.line)
        return self._short_status(packet, result == self._sdk.COMM_SUCCESS)


class AxBus(PacketBus):
    """These servos have no bus watchdog, and a goal switches their torque on.

    So that one which has just rebooted cannot lunge, every goal carries the speed limit. A reboot
    shows in the torque limit, which is set one step below its power-on value.
    """

    table = AX
    goal_size = 4
    wire_share = 0.6  # The loop waits for each read but the last.

    def __init__(self, settings: BusSettings) -> None:
        super().__init__(settings, _AxLink(settings))
        self._speed_limits: dict[int, int] = {}

    def _unfit(self, values: Values) -> list[str]:
        wrong = {
            "is in wheel mode, with both angle limits at 0": values["highest"] == 0,
            "has a maximum torque of zero": values["max_torque"] <= 1,
        }
        return [f"{text}: change that with Dynamixel Wizard" for text in wrong if wrong[text]]

    def _error_bits(self, values: Values) -> int:
        return values["status"] & _HARDWARE_ERRORS

    def _reply_delay(self, values: Values) -> float:
        return values["return_delay"] * 2e-6

    def _reading(self, servo: int, values: Values) -> Reading:
        speed = values["speed"]
        return Reading(
            AX.to_angle(values["position"]),
            (-(speed ^ _SIGN) if speed & _SIGN else speed) * _SPEED_UNIT,
            values["voltage"] / 10,
            values["temperature"],
        )

    def _prepare(self, speeds: Mapping[int, float]) -> None:
        for servo, speed in speeds.items():
            self._speed_limits[servo] = min(math.ceil(speed / _SPEED_UNIT), _SIGN - 1)
        # After an alarm, a torque limit alone would send the horn to its old goal.
        off = [servo for servo in speeds if not self._inspected[servo]["torque_limit"]]
        self._set("torque", dict.fromkeys(off, 0))
        self._set("torque_limit", {n: self._inspected[n]["max_torque"] - 1 for n in speeds})

    def _goal_bytes(self, servo: int, steps: int) -> bytes:
        return steps.to_bytes(2, "little") + self._speed_limits[servo].to_bytes(2, "little")

    def _fault(self, reply: Reply, values: Values) -> str:
        if errors := reply.error & _HARDWARE_ERRORS:
            return AX.describe_errors(errors)
        if values["torque_limit"] == self._inspected[reply.servo]["max_torque"]:
            return REBOOTED
        return "" if values["torque"] and values["torque_limit"] else "has switched its torque off"
