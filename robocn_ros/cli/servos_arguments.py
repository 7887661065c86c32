"""The arguments that every `robocn servos` action takes."""

from __future__ import annotations

import argparse
import contextlib
import math
import os
import re

from robocn_ros.core.errors import InputError
from robocn_ros.drivers.servos.calibration import BUSES, BusSettings, Calibration
from robocn_ros.drivers.servos.calibration_file import read_calibration

USUAL_FILE = "calibration.yaml"
_HEX = re.compile(r" *0[xX][0-9a-fA-F]{1,2} *")


def add_bus_arguments(parser: argparse.ArgumentParser) -> None:
    """Accept a bus, a calibration file, or both."""
    parser.add_argument("--bus", choices=BUSES, type=str.lower, help="the kind of servo")
    parser.add_argument("--port", help="such as /dev/ttyUSB0, /dev/i2c-1, or can0")
    parser.add_argument("--baud", help="for a serial bus; scan and off try the usual ones")
    parser.add_argument("--boards", help="I²C addresses of PCA9685s, such as 0x40,0x41")
    parser.add_argument("--file", help=f"the calibration file (default: {USUAL_FILE})")


def chosen_calibration(arguments: argparse.Namespace) -> Calibration:
    """The file, if there is one, with what the command line says of the bus."""
    path = arguments.file or USUAL_FILE
    given = {key: getattr(arguments, key) for key in ("bus", "port", "baud", "boards")}
    given = {key: value for key, value in given.items() if value is not None}
    if "boards" in given:
        given["boards"] = [
            int(n, 16) if _HEX.fullmatch(n) else n for n in given["boards"].split(",")
        ]
    named = arguments.bus and arguments.port
    # A damaged file that nobody asked for must not stand between a builder and `off`.
    wanted = (
        arguments.file
        or not named
        or arguments.action == "calibrate"
        or vars(arguments).get("joint")
    )
    exists = os.path.exists(os.path.expanduser(path))
    if wanted and (exists or (arguments.file and arguments.action != "calibrate")):
        saved = read_calibration(path)
        if given.get("bus", saved.settings.bus) != saved.settings.bus:
            raise InputError(f"{path} is for {saved.settings.bus} servos: name another --file")
        return Calibration(saved.settings.updated(**given), saved.servos)
    if not named:
        raise InputError(f"give --bus and --port: there is no {path} to take them from")
    return Calibration(BusSettings.from_values(given))


def angle(text: str) -> float:
    """An argparse type: radians, or degrees if it says so."""
    number = text.lower().removesuffix("deg").removesuffix("°")
    with contextlib.suppress(ValueError):
        if math.isfinite(value := float(number)):
            return value if number == text.lower() else math.radians(value)
    raise argparse.ArgumentTypeError(f"must be radians, or degrees such as 30deg, not {text!r}")
