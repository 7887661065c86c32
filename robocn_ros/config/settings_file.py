"""Settings in ROS parameter files."""

from __future__ import annotations

import dataclasses
import os
import textwrap
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from robocn_ros.config.raw_values import RawValue, is_file_setting, resolve_path
from robocn_ros.config.settings import Settings
from robocn_ros.config.text_file import write_text
from robocn_ros.config.yaml_file import Table, read_yaml, yaml_value
from robocn_ros.core.errors import InputError, suggestion

_PARAMETERS = "ros__parameters"
_WILDCARDS = ("**", "*")
_OUR_NODES = ("walker", "bear", "spine", "hopper", "driver", "monitor", "clock", "rviz")
_USUAL_NAMES = {
    *("autostart", "cmd_vel_timeout", "enable_stamped_cmd_vel", "frame_prefix", "frequency"),
    *("height", "length", "publish_odom_tf", "radius", "rate"),
}


class _Section(NamedTuple):
    """The parameters under one node key, such as /robot1/walker."""

    namespace: tuple[str, ...]
    node: str
    place: str
    table: Table

    @property
    def key(self) -> str:
        return "/".join(("", *self.namespace, self.node))


@dataclasses.dataclass(frozen=True)
class SettingsFile:
    """What a file says to one node.

    Attributes:
        node: The node that the file names; None if it has only wildcards such as `/**`.
    """

    node: str | None
    values: Mapping[str, RawValue]


def read_settings_file(
    path: str | Path, nodes: Sequence[str], namespace: str = "", known: Collection[str] = ()
) -> SettingsFile:
    """Read the parameters for whichever of `nodes` the file names. Other nodes' are left alone.

    A node's own section overrides `/**`. Unlike in ROS, a key need not repeat the node's namespace;
    `namespace` only chooses between several. `known` names the settings of `nodes`, by which a
    section is recognised that has a wrong node name.

    Raises:
        InputError: the file is not a parameter file, or does not name exactly one of `nodes`.
    """
    sections = list(_sections(read_yaml(path), ()))
    ours = [each for each in sections if each.node in nodes or each.node in _WILDCARDS]
    others = [each for each in sections if each.node not in (*nodes, *_WILDCARDS)]
    chosen = _in_namespace(ours, tuple(filter(None, namespace.split("/"))))
    named = {each.node: each for each in chosen if each.node in nodes}
    if len(named) > 1:
        raise InputError(
            f"{path}: has settings for {' and '.join(named)}: "
            f"name the one you mean, as in `{next(iter(named))} params_file:=FILE`"
        )

    values: dict[str, RawValue] = {}
    for section in sorted(chosen, key=_precedence):
        shared = bool(others) and section.node in _WILDCARDS
        for name, value, place in _flatten(section.table):
            meant = resolve_path(name, value, Path(path).expanduser().parent)
            values[name] = RawValue(meant, place, shared)
    if not named and not values.keys() - {"use_sim_time"}:
        meant_for_us = sorted(others, key=lambda each: not suggestion(each.node, nodes))
    else:
        meant_for_us = [
            each
            for each in others
            if _looks_ours(each, known) or (not named and suggestion(each.node, nodes))
        ]
    for section in meant_for_us:  # ROS would ignore it in silence.
        raise InputError(
            f"{section.place}: the node key must be {', '.join(nodes)} or /**, "
            f"not {section.node}{suggestion(section.node, nodes)}"
        )
    return SettingsFile(next(iter(named), None), values)


def _sections(table: Table, above: tuple[str, ...], place: str = "") -> Iterator[_Section]:
    for key, value in table.items():
        here = table.place(key)
        if key == _PARAMETERS and above and isinstance(value, Table):
            yield _Section(above[:-1], above[-1], place, value)
        elif key == _PARAMETERS:
            cause = "holds no settings: indent them under it, or is the file cut short?"
            raise InputError(f"{here}: {key} {cause if above else 'needs a node name above it'}")
        elif isinstance(value, Table) and value and not suggestion(key, [_PARAMETERS]):
            yield from _sections(value, (*above, *filter(None, key.split("/"))), here)
        elif value is None or (isinstance(value, str) and _PARAMETERS.startswith(value)):
            raise InputError(f"{here}: {key} has no {_PARAMETERS} under it: is the file cut short?")
        else:
            raise InputError(
                f"{here}: {key} is not under {_PARAMETERS}{suggestion(key, [_PARAMETERS])}: the "
                f"file goes `walker:`, then `{_PARAMETERS}:`, then the settings, each indented more"
            )


def _in_namespace(sections: list[_Section], namespace: tuple[str, ...]) -> list[_Section]:
    """Drop the sections that are meant for a robot in another namespace."""
    specific = [each for each in sections if not _matches(each.namespace, ())]
    general = [each for each in sections if _matches(each.namespace, ())]
    matching = [each for each in specific if _is_for(each, namespace)]
    has_node = any(each.node not in _WILDCARDS for each in general + matching)
    elsewhere = [each for each in specific if each.node not in _WILDCARDS or not general]
    if matching or has_node or not elsewhere:
        return general + matching
    if not namespace and len({each.namespace for each in elsewhere}) == 1:
        return general + [each for each in specific if each.namespace == elsewhere[0].namespace]
    raise InputError(
        f"{elsewhere[0].place}: the settings are for {', '.join(each.key for each in elsewhere)}: "
        f"give namespace:={'/'.join(elsewhere[0].namespace)}, or change the key"
    )


def _is_for(section: _Section, namespace: tuple[str, ...]) -> bool:
    return _matches(section.namespace + (("**",) if section.node == "**" else ()), namespace)


def _matches(pattern: tuple[str, ...], names: tuple[str, ...]) -> bool:
    """Match as ROS does: * is one name, and ** any number."""
    reached = {0}
    for part in pattern:
        if part == "**":
            reached = set(range(min(reached, default=len(names) + 1), len(names) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(names) and part in ("*", names[at])}
    return len(names) in reached


def _precedence(section: _Section) -> tuple[bool, int]:
    return section.node not in _WILDCARDS, sum(part != "**" for part in section.namespace)


def _flatten(table: Table, prefix: str = "") -> Iterator[tuple[str, Any, str]]:
    """Name nested parameters with dots, as ROS does."""
    for key, value in table.items():
        if isinstance(value, Table) and value:
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value, table.place(key)


def _looks_ours(section: _Section, known: Collection[str]) -> bool:
    """Whether a section for an unknown node holds mostly our settings, and not just usual names."""
    ours = {name for name in section.table if name in known}
    mostly = 2 * len(ours) > len(section.table.keys() - {"use_sim_time"})
    return mostly and bool(ours - _USUAL_NAMES) and section.node not in _OUR_NODES


def format_settings(
    node: str, settings: Settings, names: Iterable[str] | None = None, heading: str = ""
) -> str:
    """Write a parameter file that says what each setting means. By default it has them all."""
    values = settings.values()
    return _format(node, settings, {name: values[name] for name in names or values}, heading)


def write_settings_file(
    path: str | Path,
    node: str,
    settings: Settings,
    names: Iterable[str] | None = None,
    heading: str = "",
) -> None:
    """Save what `format_settings` writes. A file in or below its folder is named relative to it."""
    every = settings.values()
    values = {name: every[name] for name in names or every}
    folder = Path(os.path.abspath(Path(path).expanduser().parent))
    for name, value in values.items():
        if is_file_setting(name, value):
            file = Path(resolve_path(name, value, Path()))
            values[name] = str(file.relative_to(folder) if file.is_relative_to(folder) else file)
    write_text(path, _format(node, settings, values, heading))


def _format(node: str, settings: Settings, values: Mapping[str, Any], heading: str) -> str:
    lines = [*_comment(heading, ""), f"/**/{node}:", f"  {_PARAMETERS}:"]
    for name, value in values.items():
        declared = settings.declarations()[name]
        allowed = declared.allowed()
        lines += _comment(f"{declared.meaning} {allowed[0].upper()}{allowed[1:]}.", "    ")
        # ROS cannot tell the type of an empty list, and refuses it.
        lines.append(f"    {name}: {yaml_value('[]' if value == [] else value)}")
    return "\n".join(lines) + "\n"


def _comment(text: str, indent: str) -> list[str]:
    lines = ("".join(c if c.isprintable() else " " for c in line) for line in text.splitlines())
    return [f"{indent}# {part}" for line in lines for part in textwrap.wrap(line, 98 - len(indent))]
