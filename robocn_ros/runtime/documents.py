"""Checks that routines and gamepad mappings share. Each raises InputError with the line."""

from __future__ import annotations

from collections.abc import Sequence

from robocn_ros.config.yaml_file import Table
from robocn_ros.core.errors import InputError, suggestion


def require_version(table: Table, version: int, what: str) -> None:
    """Refuse a document that does not say it is of this version."""
    if "version" not in table:
        raise InputError(f"{table.place()}: {what} begins with `version: {version}`")
    if str(table["version"]) not in (str(version), f"{version}.0"):
        given = f"{table['version']!r:.20}"
        raise InputError(f"{table.place('version')}: version: must be {version}, not {given}")


def refuse_others(table: Table, known: Sequence[str]) -> None:
    """Refuse a key that would otherwise be ignored."""
    for key in table:
        if key not in known:
            hint = suggestion(key[:100], known) or f": expected {', '.join(known)}"
            raise InputError(f"{table.place(key)}: {key:.60} is not known here{hint}")
