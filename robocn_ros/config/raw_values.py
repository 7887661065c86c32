"""Values as a user gave them, and their checking against several groups of settings at once."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from robocn_ros.config.settings import Settings
from robocn_ros.core.errors import InputError, SettingProblem, SettingsError, suggestion

_FILE_SETTINGS = ("urdf", "world", "servos", "routine", "gamepad_mapping")
_ROS_PARAMETERS = ("use_sim_time", "start_type_description_service", "qos_overrides")
_MOST_PROBLEMS = 20


class RawValue(NamedTuple):
    """An unchecked value.

    Attributes:
        place: "file:line", or empty for a command line.
        shared: It was addressed to other nodes too, so the name may be one of theirs.
    """

    value: Any
    place: str = ""
    shared: bool = False


def parse_overrides(words: Iterable[str]) -> dict[str, str]:
    """Split `name:=value` words. As in `ros2 launch`, the last value for a name wins."""
    overrides = {}
    for word in words:
        name, sign, value = word.partition(":=")
        if not (name and sign):
            raise InputError(f"{word!r} is not of the form name:=value")
        overrides[name] = value
    return overrides


def is_file_setting(name: str, value: object) -> bool:
    """Whether this value is the path of a file."""
    is_text = name in _FILE_SETTINGS and isinstance(value, str)
    return is_text and value not in ("", "topic") and "://" not in str(value)


def resolve_path(name: str, value: Any, folder: Path) -> Any:
    """Make a file setting absolute, starting from `folder`. Other values are returned as given."""
    if not is_file_setting(name, value):
        return value
    return str((folder / os.path.expanduser(value)).absolute())


def build_settings(
    given: Mapping[str, RawValue], groups: Sequence[type[Settings]]
) -> list[Settings]:
    """Make an instance of each group from the values that it declares.

    Raises:
        SettingsError: naming every unknown name and bad value, each with its place.
    """
    known = {name for group in groups for name in group.declarations()}
    problems: list[SettingProblem] = []
    for name, each in given.items():
        if len(problems) > _MOST_PROBLEMS:
            break
        if name in known and each.value is None and each.place:
            problems.append(
                SettingProblem(name, "has no value: give one, or is the file cut short?")
            )
        if name in known or name.split(".")[0] in _ROS_PARAMETERS:
            continue
        hint = suggestion(name[:100], known)
        if hint or not each.shared:
            problems.append(SettingProblem(name, f"no such setting{hint}"))
    filled = {name for name, each in given.items() if each.value is not None or not each.place}
    built = []
    for group in groups:
        values = {name: given[name].value for name in group.declarations() if name in filled}
        try:
            built.append(group.from_values(values))
        except SettingsError as error:
            problems += error.details
    if problems:
        raise with_places(problems, given)
    return built


def with_places(problems: Iterable[SettingProblem], given: Mapping[str, RawValue]) -> SettingsError:
    """An error that has each problem's file and line, in the order that the values were given."""
    order = {name: index for index, name in enumerate(given)}
    placed = [
        each._replace(place=given[each.setting].place) if each.setting in given else each
        for each in SettingsError(problems).details
    ]
    shown = sorted(dict.fromkeys(placed), key=lambda each: order.get(each.setting, len(order)))
    return SettingsError([*shown[:_MOST_PROBLEMS], *["and more"] * (len(shown) > _MOST_PROBLEMS)])
