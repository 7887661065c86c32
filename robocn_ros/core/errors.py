"""The errors that robocn raises. Their messages are written for the user."""

from __future__ import annotations

import difflib
import importlib
from collections.abc import Iterable
from typing import Any, NamedTuple


class RobocnError(Exception):
    """Base of every error that robocn raises on purpose."""


class InputError(RobocnError, ValueError):
    """An argument or a file is not acceptable."""


class SettingProblem(NamedTuple):
    """What is wrong with one setting, and the "file:line" that gave it, if a file did."""

    setting: str
    text: str
    place: str = ""

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.place, self.setting[:100], self.text)))


class SettingsError(InputError):
    """One or more settings are not acceptable. Problems given as text are about `setting`."""

    def __init__(self, problems: str | Iterable[str | SettingProblem], setting: str = "") -> None:
        self.details = tuple(
            SettingProblem(setting, each) if isinstance(each, str) else each
            for each in ([problems] if isinstance(problems, str) else problems)
        )
        super().__init__("; ".join(self.problems))

    @property
    def problems(self) -> tuple[str, ...]:
        """A line for each of `details`."""
        return tuple(map(str, self.details))


class RobotError(InputError):
    """A robot description cannot be read, or describes nothing that can move."""


class DriverError(RobocnError):
    """A simulator or a servo bus failed."""


class MissingDependencyError(RobocnError, ImportError):
    """An optional package is not installed."""


def require(module: str, purpose: str, install: str) -> Any:
    """Import an optional module, or say in one line how to get it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingDependencyError(f"{purpose} needs {module}: {install}") from error


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return " (did you mean X?)" for the known name nearest to `word`, or nothing."""
    close = difflib.get_close_matches(word.lower(), list(known), n=1)
    return f" (did you mean {close[0]}?)" if close else ""
