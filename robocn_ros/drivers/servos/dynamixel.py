"""Dynamixel X and MX servos on protocol 2.0, through ROBOTIS's dynamixel-sdk."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping, Sequence

from robocn_ros.core.errors import require
from robocn_ros.drivers.servos.bus import Reading
from robocn_ros.drivers.servos.calibration import BusSettings
from robocn_ros.drivers.servos.control_tables import DYNAMIXEL, RPM, STEPS, Register, to_angle
from robocn_ros.drivers.servos.packet_bus import REBOOTED, SPEED_HEADROOM, PacketBus, Values
from robocn_ros.drivers.servos.packet_link import PacketLink, Reply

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

    def _sync_read(self, block: Register, servos: list[int]) -> None:
        self._handler.syncReadTx(self.line, *block, servos, len(servos), False)

    def _sync_write(self, address: int, size: int, parameters: list[int]) -> None:
        self._handler.syncWriteTxOnly(self.line, address, size, parameters, len(parameters))

    def _parse(self) -> Reply | None:
        packet, result = self._handler.rxPacket(self.line, False)
        if len(packet) < DYNAMIXEL.reply_bytes:
            return None
        end = 5 + packet[5] + 256 * packet[6]  # the length counts from byte 7, and includes the CRC
        return Reply(packet[4], packet[8], bytes(packet[9:end]), result == self._sdk.COMM_SUCCESS)


class DynamixelBus(PacketBus):
    """The bus watchdog is armed with the torque. A reboot disarms it, which is how one is seen."""

    table = DYNAMIXEL
    goal_size = 4
    _link: _DynamixelLink

    def __init__(self, settings: BusSettings) -> None:
        super().__init__(settings, _DynamixelLink(settings))
        self._errors: dict[int, str] = {}

    def power(self, goals: Mapping[int, float], speeds: Mapping[int, float]) -> None:
        super().power(goals, speeds)
        units = min(math.ceil(2 * self._settings.watchdog / _WATCHDOG_UNIT), _WATCHDOG_LONGEST)
        self._set("watchdog", dict.fromkeys(goals, units))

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
        angle = to_angle(values["position"] % STEPS)
        return Reading(angle, speed * _SPEED_UNIT, values["voltage"] / 10, values["temperature"])

    def _prepare(self, speeds: Mapping[int, float]) -> None:
        self._errors.clear()
        self._set("watchdog", dict.fromkeys(speeds, 0))  # a tripped one makes the goal read-only
        self._set("profile_acceleration", dict.fromkeys(speeds, 0))
        limits = {
            servo: min(
                math.ceil(SPEED_HEADROOM * speed / _SPEED_UNIT),
                self._inspected[servo]["speed_limit"],
            )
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
        if values["watchdog"] == _WATCHDOG_TRIPPED:
            return "was stopped by its bus watchdog: packets did not reach it in time"
        return "" if values["watchdog"] else REBOOTED

    def _read_error(self, servo: int) -> str:
        bits = self._held("error", [servo], tries=1).get(servo)
        return "reports a hardware error" if bits is None else self.table.describe_errors(bits)
