"""Declaring settings once, for ROS parameters, YAML, command lines and the docs."""

from __future__ import annotations

import dataclasses
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeVar

from robocn_ros.core.errors import SettingProblem, SettingsError, suggestion

AUTO = "auto"
"""How a user writes a value that follows from the robot. In Python it is None."""

Kind = Literal["flag", "whole", "real", "text", "word", "reals", "texts"]
"""A `word` is text that ignores case, such as a gait's name."""

Conflicts = Iterable[tuple[str, str]]
"""Pairs of a setting's name and what is wrong with it."""

_SettingsT = TypeVar("_SettingsT", bound="Settings")
_COMMA = re.compile(r"[-+]?\d{1,20},\d{1,20}([eE][-+]?\d{1,3})?")
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclasses.dataclass(frozen=True)
class Declaration:
    """What one setting is. A default of None means `auto`; bounds are inclusive."""

    kind: Kind
    default: Any
    meaning: str
    unit: str = ""
    low: float = -math.inf
    high: float = math.inf
    choices: tuple[Any, ...] = ()
    length: int | None = None
    live: bool = False

    def allowed(self) -> str:
        """Say in words which values are accepted."""
        if self.choices:
            text = "one of " + ", ".join(str(choice) for choice in self.choices)
        else:
            count = f"{self.length} " if self.length else ""
            text = {
                "flag": "true or false",
                "whole": "a whole number",
                "real": "a number",
                "text": "text",
                "word": "a name",
                "reals": f"a list of {count}numbers",
                "texts": f"a list of {count}names",
            }[self.kind]
            if math.isfinite(self.low) and math.isfinite(self.high):
                text += f" from {self.low:g} to {self.high:g}"
            elif math.isfinite(self.low):
                text += f" of at least {self.low:g}"
            if self.unit:
                text += f" ({self.unit})"
        return f"{text}, or {AUTO}" if self.default is None else text

    def typed_default(self) -> str:
        """The default as it would be typed on a command line."""
        if self.default is None:
            return AUTO
        text = str(list(self.default) if isinstance(self.default, tuple) else self.default)
        return text.lower() if self.kind == "flag" else text

    def convert(self, value: object) -> Any:
        """Return `value`, which may be text as typed, in this setting's type.

        Raises:
            ValueError: saying what is allowed and what was given.
        """
        is_auto = value is None or (isinstance(value, str) and value.strip().lower() == AUTO)
        if is_auto and self.default is None:
            return None
        try:
            converted = self._convert(value)
            if self.choices and converted not in self.choices:
                raise ValueError
        except (TypeError, ValueError, KeyError, OverflowError):
            shown = "nothing" if value is None else f"{value!r:.60}"
            raise ValueError(f"must be {self.allowed()}, not {shown}{self._hint(value)}") from None
        return converted

    def _convert(self, value: Any) -> Any:
        if self.kind == "flag":
            return value if isinstance(value, bool) else _TRUTH[_text(value).strip().lower()]
        if self.kind == "text":
            return _text(value)
        if self.kind == "word":
            return _text(value).strip().lower()
        if self.kind == "real":
            return self._number(value)
        if self.kind == "whole":
            number = self._number(value)
            if number != int(number):
                raise ValueError
            return int(number)
        items = _items(value)
        if self.length is not None and len(items) != self.length:
            raise ValueError
        return tuple(self._number(item) if self.kind == "reals" else _text(item) for item in items)

    def _number(self, value: Any) -> float:
        number = float(value)
        if isinstance(value, bool) or not math.isfinite(number):
            raise ValueError
        if not self.low <= number <= self.high:
            raise ValueError
        return number

    def _hint(self, value: Any) -> str:
        """Guess the slip behind a refused value."""
        if self.choices and isinstance(value, str):
            return suggestion(value, map(str, self.choices))
        if self.kind == "real" and isinstance(value, str) and _COMMA.fullmatch(value):
            return f" (that is a decimal comma: write {value.replace(',', '.')})"
        if self.kind == "reals" and self.length and isinstance(value, (str, list, tuple)):
            many = len(_items(value)) > self.length
            return " (is one a decimal comma? write a point)" if many else ""
        slips = {"m": (1e-3, "millimetres"), "rad": (math.pi / 180, "degrees")}
        try:
            factor, unit = slips[self.unit]
            meant = self._number(value if isinstance(value, bool) else float(value) * factor)
        except (TypeError, ValueError, KeyError, OverflowError):
            return ""
        return f" (if that is {unit}, write {meant:.4g})"


def _text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, (str, int)):
        raise TypeError
    return str(value)


def _items(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        raise TypeError
    if not isinstance(value, str):
        return list(value)
    inner = value.strip().removeprefix("[").removesuffix("]")
    return [item.strip().strip("'\"") for item in inner.split(",")] if inner.strip() else []


def setting(kind: Kind, default: Any, meaning: str, **details: Any) -> Any:
    """Declare a field of a Settings dataclass. `details` are the other fields of Declaration."""
    declaration = Declaration(kind, default, meaning, **details)
    return dataclasses.field(default=default, metadata={"declaration": declaration})


@dataclasses.dataclass(frozen=True)
class Settings:
    """Base of frozen dataclasses whose fields are made by `setting`. Instances are always valid."""

    def __post_init__(self) -> None:
        converted, problems = self._convert_all(vars(self))
        vars(self).update(converted)
        problems = problems or [SettingProblem(*each) for each in self.conflicts()]
        if problems:
            raise SettingsError(problems)

    def conflicts(self) -> Conflicts:
        """Yield what is wrong between values that are each fine alone."""
        return ()

    @classmethod
    def declarations(cls) -> Mapping[str, Declaration]:
        """Every setting by name, in the order declared."""
        return {item.name: item.metadata["declaration"] for item in dataclasses.fields(cls)}

    @classmethod
    def _convert_all(
        cls, values: Mapping[str, object]
    ) -> tuple[dict[str, Any], list[SettingProblem]]:
        declared = cls.declarations()
        converted, problems = {}, []
        for name, value in values.items():
            if name not in declared:
                problems.append(
                    SettingProblem(name, f"no such setting{suggestion(name, declared)}")
                )
                continue
            try:
                converted[name] = declared[name].convert(value)
            except ValueError as error:
                problems.append(SettingProblem(name, str(error)))
        return converted, problems

    @classmethod
    def from_values(cls: type[_SettingsT], values: Mapping[str, object]) -> _SettingsT:
        """Build from a user's values, naming every unknown name and bad value in one error."""
        converted, problems = cls._convert_all(values)
        try:
            settings = cls(**converted)
        except SettingsError as error:
            problems.extend(error.details)
        if problems:
            raise SettingsError(problems)
        return settings

    def updated(self: _SettingsT, **changes: object) -> _SettingsT:
        """Return a checked copy with some values changed."""
        return self.from_values({**vars(self), **changes})

    def changed_live(self: _SettingsT, **changes: object) -> _SettingsT:
        """Like `updated`, for a robot that is running: only live settings may differ."""
        new = self.updated(**changes)
        if fixed := [
            SettingProblem(name, "is read at the start; start again with it")
            for name, declared in self.declarations().items()
            if not declared.live and getattr(new, name) != getattr(self, name)
        ]:
            raise SettingsError(fixed)
        return new

    def values(self) -> dict[str, Any]:
        """Every value as a user would write it: lists for tuples, `auto` for None."""
        return {
            name: AUTO if value is None else list(value) if isinstance(value, tuple) else value
            for name, value in vars(self).items()
        }
