"""Reading and saving a calibration."""

from __future__ import annotations

import contextlib
import math
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from robocn_ros.config.raw_values import RawValue, build_settings
from robocn_ros.config.settings import Declaration
from robocn_ros.config.text_file import read_text, write_text
from robocn_ros.config.yaml_file import Table, edited_yaml, read_yaml
from robocn_ros.core.errors import InputError, SettingsError, suggestion
from robocn_ros.drivers.servos.calibration import BusSettings, Calibration, Servo
from robocn_ros.drivers.servos.robstride import MOTORS

VERSION = 1
MOST_SERVOS = 253
_MOST_PROBLEMS = 20

KEYS = {
    "sign": Declaration("whole", 1, "Which way it turns.", choices=(1, -1)),
    "zero": Declaration("real", 0, "Its angle at joint 0.", "rad", -math.tau, math.tau),
    "ratio": Declaration("real", 1, "Gear ratio.", low=0.01, high=1000),
    "range": Declaration("reals", (), "Safe range.", "rad", -math.tau, math.tau, length=2),
    "pulse": Declaration("reals", (), "Pulse range.", "µs", 300, 2900, length=2),
    "travel": Declaration("real", 0, "Angle over the pulse range.", "rad", 0.5, math.tau),
    "model": Declaration("word", "", "The torque motor.", choices=tuple(MOTORS)),
}
_HEADING = (
    "# robocn servo calibration. Angles are radians, pulses microseconds.\n"
    "# servo angle = zero + sign * ratio * (joint + mix), from the middle of its travel\n"
)
_FACTOR = Declaration("real", 0, "A joint's share in a mix.", low=-100, high=100)
_VERSION = Declaration("whole", VERSION, "The file's format.")


def read_calibration(path: str | Path) -> Calibration:
    """Read a calibration file, which need not cover a whole robot yet.

    Raises:
        InputError: naming every problem, each with its line.
    """
    top = read_yaml(path)
    _check_version(top)
    given = {k: RawValue(v, top.place(k)) for k, v in top.items() if k not in ("version", "joints")}
    problems = [
        f"{top.source}: {key} is missing{_cut_short_hint(key, top)}"
        for key in ("bus", "port", "joints")
        if top.get(key) in (None, "")
    ]
    try:
        (settings,) = build_settings(given, [BusSettings])
    except SettingsError as error:
        raise SettingsError([*problems, *error.problems]) from None
    assert isinstance(settings, BusSettings)
    if problems:
        raise SettingsError(problems)
    joints = top["joints"]
    if not isinstance(joints, Table) or len(joints) > MOST_SERVOS:
        raise InputError(f"{top.place('joints')}: joints must be up to {MOST_SERVOS} named entries")

    servos: dict[str, Servo] = {}
    users: dict[int, str] = {}
    for name in joints:
        servo = _read_servo(joints, name, settings, problems)
        if servo is not None:
            servos[name] = servo
            if (first := users.setdefault(servo.address, name)) != name:
                problems.append(
                    f"{joints.place(name)}: {name}: {settings.address_key} {servo.address} is "
                    f"also that of {first}, on line {joints.lines[first]}"
                )
    if problems:
        more = ["and more"] if len(problems) > _MOST_PROBLEMS else []
        raise SettingsError(problems[:_MOST_PROBLEMS] + more)
    return Calibration(settings, servos)


def _check_version(top: Table) -> None:
    if "version" not in top:
        raise InputError(f"{top.source}: is not a calibration file: it has no `version: {VERSION}`")
    try:
        known = _VERSION.convert(top["version"]) == VERSION
    except ValueError:
        known = False
    if not known:
        raise InputError(
            f"{top.place('version')}: version {top['version']!r:.20} is unknown: "
            f"this robocn reads version {VERSION}"
        )


def _cut_short_hint(key: str, table: Collection[str]) -> str:
    return "" if suggestion(key, set(table) - {key}) else ": is the file cut short?"


def _keys_for(settings: BusSettings) -> list[str]:
    applies = {"pulse": settings.is_pwm, "travel": settings.is_pwm, "model": settings.takes_torque}
    return [key for key in KEYS if applies.get(key, True)]


def _read_servo(
    joints: Table, name: str, settings: BusSettings, problems: list[str]
) -> Servo | None:
    entry, address = joints[name], settings.address_key
    if not isinstance(entry, Table):
        problems.append(f"{joints.place(name)}: {name:.60}: expected {{{address}: 1, sign: 1, …}}")
        return None
    keys = {
        address: Declaration("whole", 0, "Its address.", low=0, high=settings.highest_address),
        **{key: KEYS[key] for key in _keys_for(settings)},
    }
    wrong = {key: "is missing" for key in keys if key not in entry and key != "ratio"}
    values: dict[str, Any] = {}
    for key, value in entry.items():
        try:
            if key == "mix":
                values[key] = _read_mix(value, name)
            elif key in keys:
                values[key] = keys[key].convert(value)
            else:
                hint = suggestion(key[:60], [*keys, "mix"])
                raise ValueError(f"is not a key for a {settings.bus} servo{hint}")
            if key in ("range", "pulse") and values[key][0] >= values[key][1]:
                raise ValueError("must have the smaller value first")
        except ValueError as error:
            wrong[key] = str(error)
    problems += [f"{entry.place(key)}: {name:.60}: {key:.60} {wrong[key]}" for key in wrong]
    return None if wrong else Servo(values.pop(address), **values)


def _read_mix(value: object, name: str) -> dict[str, float]:
    if not isinstance(value, Mapping) or name in value:
        raise ValueError("must give a factor for each other joint, such as {hip: 1}")
    return {joint: _FACTOR.convert(factor) for joint, factor in value.items()}


def write_calibration(path: str | Path, calibration: Calibration, backup: bool = True) -> None:
    """Save atomically. A calibration that is there keeps its comments and its layout.

    With `backup`, the file that was there is kept as PATH.bak.
    """
    settings, usual = calibration.settings, BusSettings(bus=calibration.settings.bus)
    text, saved = _HEADING + f"version: {VERSION}\n", dict[str, Any]()
    if os.path.isfile(os.path.expanduser(path)):
        if backup:
            write_text(f"{path}.bak", read_text(path))
        with contextlib.suppress(InputError):  # What cannot be read has no layout to keep.
            saved, text = read_yaml(path), read_text(path)
    values: dict[str, Any] = {"version": VERSION}
    for name, value in vars(settings).items():
        if name in ("bus", "port", *saved) or value != getattr(usual, name):
            values[name] = [int(board) for board in value] if name == "boards" else value
    # A line a joint, in braces: a file cut short anywhere cannot read as other numbers.
    values["joints"] = {
        name: {
            settings.address_key: servo.address,
            **{key: getattr(servo, key) for key in _keys_for(settings)},
            **({"mix": dict(servo.mix)} if servo.mix else {}),
        }
        for name, servo in calibration.servos.items()
    }
    if "boards" in values and "boards" not in saved:  # as the boards are marked
        text = text.rstrip() + f"\nboards: [{', '.join(map(hex, values['boards']))}]\n"
    text = edited_yaml(text, {**values, "joints": saved.get("joints", {})})
    write_text(path, edited_yaml(text, values))
