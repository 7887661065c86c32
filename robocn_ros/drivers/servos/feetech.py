"""Feetech STS servos, through Feetech's ftservo-python-sdk."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from robocn_ros.core.errors import MissingDependencyError, require
from robocn_ros.drivers.servos.bus import Reading
from robocn_ros.drivers.servos.calibration import BusSettings
from robocn_ros.drivers.servos.control_tables import FEETECH, STEP, Register, to_angle
from robocn_ros.drivers.servos.packet_bus import REBOOTED, SPEED_HEADROOM, PacketBus, Values
from robocn_ros.drivers.servos.packet_link import PacketLink, Reply

_POSITION_MODE = 0
_FINE_SPEED = 0x04
"""In `phase`: speeds are in steps a second, not fifties of them."""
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

    def _sync_read(self, block: Register, servos: list[int]) -> None:
        self._handler.syncReadTx(*block, servos, len(servos))

    def _sync_write(self, address: int, size: int, parameters: list[int]) -> None:
        self._handler.syncWriteTxOnly(address, size, parameters, len(parameters))

    def _parse(self) -> Reply | None:
        packet, result = self._handler.rxPacket()
        if len(packet) < FEETECH.reply_bytes:
            return None
        return Reply(packet[2], packet[4], bytes(packet[5:-1]), result == self._sdk.COMM_SUCCESS)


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
        }
        return [f"{text}: change that with Feetech's FD tool" for text in wrong if wrong[text]]

    def _reply_delay(self, values: Values) -> float:
        return _REPLY_DELAY

    def _speed_unit(self, servo: int) -> float:
        return STEP if self._inspected[servo]["phase"] & _FINE_SPEED else 50 * STEP

    def _reading(self, servo: int, values: Values) -> Reading:
        return Reading(
            to_angle(_signed(values["position"])),
            _signed(values["speed"]) * self._speed_unit(servo),
            values["voltage"] / 10,
            values["temperature"],
        )

    def _prepare(self, speeds: Mapping[int, float]) -> None:
        for servo, speed in speeds.items():
            # The servo rounds speeds to 50 steps a second, and may take 0 for no limit.
            limit = max(SPEED_HEADROOM * speed, 50 * STEP) / self._speed_unit(servo)
            self._speed_limits[servo] = min(math.ceil(limit), _SIGN - 1)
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
