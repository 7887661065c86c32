"""Feetech STS servos, through Feetech's ftservo-python-sdk.

The table follows Feetech's STS memory table. That lists neither model numbers nor the factory
registers from 80 on, so those are LeRobot's.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from robocn_ros.core.errors import MissingDependencyError, require
from robocn_ros.drivers.servos.bus import Reading
from robocn_ros.drivers.servos.calibration import BusSettings
from robocn_ros.drivers.servos.serial.bus import REBOOTED, PacketBus, Values
from robocn_ros.drivers.servos.serial.control_table import ControlTable, Register
from robocn_ros.drivers.servos.serial.link import PacketLink, Reply

FEETECH = ControlTable(
    registers={
        "model": Register(3, 2),
        "lowest": Register(9, 2),
        "highest": Register(11, 2),
        "max_torque": Register(16, 2),  # 0.1 %; copied to torque_limit at power-on
        "phase": Register(18, 1),
        "resolution": Register(30, 1),
        "mode": Register(33, 1),
        "torque": Register(40, 1),
        "acceleration": Register(41, 1),
        "goal": Register(42, 2),  # followed by two unused bytes and the speed limit
        "torque_limit": Register(48, 2),
        "position": Register(56, 2),  # bit 15 is the sign
        "speed": Register(58, 2),  # bit 15 is the sign; `phase` chooses the unit
        "voltage": Register(62, 1),  # 0.1 V
        "temperature": Register(63, 1),  # °C
        "error": Register(65, 1),
        "max_acceleration": Register(85, 1),  # 100 steps/s²; it caps `acceleration`
    },
    identity=Register(0, 5),
    setup=(Register(0, 34), Register(85, 1)),
    live=Register(40, 26),
    models={777: "STS3215", 2825: "STS3250"},
    errors={
        0x01: "a supply voltage out of range",
        0x02: "an encoder fault",
        0x04: "overheating",
        0x08: "too much current",
        0x20: "an overload",
    },
    bauds=(1_000_000, 500_000, 250_000, 128_000, 115_200, 76_800, 57_600, 38_400),
    request_bytes=8,
    reply_bytes=6,
)

_STEP = FEETECH.travel / FEETECH.steps
_POSITION_MODE = 0
_FINE_SPEED = 0x04
"""In `phase`: speeds are in steps a second, not fifties of them."""
_MULTI_TURN = 0x10
"""In `phase`: positions count whole turns, so that a goal may lie a turn away."""
_FULL_ACCELERATION = 254
_SIGN = 0x8000
_REPLY_DELAY = 100e-6
"""An allowance: Feetech gives no figure."""


class _FeetechLink(PacketLink):
    def __init__(self, settings: BusSettings) -> None:
        super().__init__(settings, FEETECH)
        self._sdk = require("scservo_sdk", "A Feetech bus", "pip install ftservo-python-sdk")
        if not hasattr(self._sdk, "sms_sts"):
            raise MissingDependencyError(
                "feetech-servo-sdk has the same module name as the library that a Feetech bus "
                "needs: pip uninstall it, then pip install --force-reinstall ftservo-python-sdk"
            )
        self._handler: Any = None

    def open(self) -> None:
        super().open()
        self._handler = self._sdk.sms_sts(self.line)

    def _read(self, servo: int, block: Register) -> None:
        self._handler.readTx(servo, *block)

    def request(self, servos: Sequence[int], block: Register) -> None:
        self._handler.syncReadTx(*block, list(servos), len(servos))
        self.line.reserve(sum(self.reply_time(servo, block) for servo in servos))

    def _sync_write(self, address: int, size: int, parameters: list[int]) -> None:
        self._handler.syncWriteTxOnly(address, size, parameters, len(parameters))

    def _parse(self) -> Reply | None:
        packet, result = self._handler.rxPacket()
        return self._short_status(packet, result == self._sdk.COMM_SUCCESS)


class FeetechBus(PacketBus):
    """These servos have no bus watchdog, and a goal may switch their torque on.

    So that one which has just rebooted cannot lunge, every goal carries the speed limit. A reboot
    shows in the torque limit, which is set one thousandth below its power-on value.
    """

    table = FEETECH
    goal_size = 6

    def __init__(self, settings: BusSettings) -> None:
        super().__init__(settings, _FeetechLink(settings))
        self._speed_limits: dict[int, int] = {}

    def _unfit(self, values: Values) -> list[str]:
        wrong = {
            f"is in operating mode {values['mode']}, not position mode (0)": (
                values["mode"] != _POSITION_MODE
            ),
            "is set to turn without angle limits": values["highest"] == 0,
            f"has an angle resolution of {values['resolution']}, not 1": values["resolution"] != 1,
            "has a maximum torque of zero": values["max_torque"] == 0,
            "is in multi-turn mode (bit 4 of its phase, register 18)": values["phase"]
            & _MULTI_TURN,
        }
        return [f"{text}: change that with Feetech's FD tool" for text in wrong if wrong[text]]

    def _reply_delay(self, values: Values) -> float:
        return _REPLY_DELAY

    def _speed_unit(self, servo: int) -> float:
        return _STEP if self._inspected[servo]["phase"] & _FINE_SPEED else 50 * _STEP

    def _reading(self, servo: int, values: Values) -> Reading:
        return Reading(
            self.table.to_angle(_signed(values["position"])),
            _signed(values["speed"]) * self._speed_unit(servo),
            values["voltage"] / 10,
            values["temperature"],
        )

    def _prepare(self, speeds: Mapping[int, float]) -> None:
        for servo, speed in speeds.items():
            # The servo rounds speeds to 50 steps a second, and may take 0 for no limit.
            limit = max(speed, 50 * _STEP) / self._speed_unit(servo)
            self._speed_limits[servo] = min(math.ceil(limit), _SIGN - 1)
        # Only where it is low, since a servo that is unlocked saves this register in its EEPROM.
        slow = [n for n in speeds if self._inspected[n]["max_acceleration"] < _FULL_ACCELERATION]
        self._set("max_acceleration", dict.fromkeys(slow, _FULL_ACCELERATION))
        self._set("acceleration", dict.fromkeys(speeds, 0))
        self._set("torque_limit", {n: self._inspected[n]["max_torque"] - 1 for n in speeds})

    def _goal_bytes(self, servo: int, steps: int) -> bytes:
        speed = self._speed_limits[servo]
        return steps.to_bytes(2, "little") + bytes(2) + speed.to_bytes(2, "little")

    def _fault(self, reply: Reply, values: Values) -> str:
        if values["error"]:
            return self.table.describe_errors(values["error"])
        if values["torque_limit"] == self._inspected[reply.servo]["max_torque"]:
            return REBOOTED
        return "" if values["torque"] == 1 else "has switched its torque off"


def _signed(value: int) -> int:
    return -(value ^ _SIGN) if value & _SIGN else value
