"""Choosing a servo bus by name, and finding what is on it."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping

from robocn_ros.core.errors import DriverError
from robocn_ros.drivers.servos.bus import Bus, Inspection
from robocn_ros.drivers.servos.calibration import BusSettings, Calibration, Servo
from robocn_ros.drivers.servos.pca9685 import Pca9685Bus
from robocn_ros.drivers.servos.robstride import RobStrideBus
from robocn_ros.drivers.servos.serial.dynamixel import DynamixelBus
from robocn_ros.drivers.servos.serial.dynamixel_ax import AxBus
from robocn_ros.drivers.servos.serial.feetech import FeetechBus

_SERIAL: dict[str, type[DynamixelBus | AxBus | FeetechBus]] = {
    "dynamixel": DynamixelBus,
    "dynamixel-ax": AxBus,
    "feetech": FeetechBus,
}


def make_bus(settings: BusSettings, servos: Mapping[str, Servo]) -> Bus:
    """The bus that the settings name, not yet open."""
    if settings.bus in _SERIAL:
        return _SERIAL[settings.bus](settings)
    kind = Pca9685Bus if settings.is_pwm else RobStrideBus
    return kind(settings, {servo.address: servo for servo in servos.values()})


def search(calibration: Calibration, any_baud: bool) -> tuple[BusSettings, dict[int, Inspection]]:
    """Scan at the calibration's baud rate and, with `any_baud`, then the others until one answers.

    Returns the settings that worked, and what was found.
    """
    settings = calibration.settings
    others = _SERIAL[settings.bus].table.bauds if any_baud and settings.bus in _SERIAL else ()
    bauds = dict.fromkeys([settings.baud, *others])
    for baud in bauds:
        tried = settings.updated(baud=baud)
        with contextlib.closing(make_bus(tried, calibration.servos)) as bus:
            bus.open()
            if found := bus.scan():
                return tried, found
    hint = "; an AX-12 or AX-18 takes --bus dynamixel-ax" if settings.bus == "dynamixel" else ""
    raise DriverError(
        f"no {settings.bus} servo answers on {settings.port} at {', '.join(map(str, bauds))} baud: "
        f"check the servos' own power supply and the cable{hint}"
    )
