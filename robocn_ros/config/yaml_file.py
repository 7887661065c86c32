"""YAML that remembers its line numbers, and is safe to read from anyone.

Values follow YAML 1.2, so `2e-2` is a number while `y`, `no` and `1:30` are text. Keys are always
text, and so is a number with a leading zero, which older YAML reads as octal.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from robocn_ros.config.text_file import read_text
from robocn_ros.core.errors import InputError

MOST_LEVELS = 32
MOST_VALUES = 100_000
"""Counted with every alias expanded."""

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_WHOLE = re.compile(r"[-+]?(0|[1-9][0-9]{0,17})|0x[0-9a-fA-F]{1,16}")
_REAL = re.compile(r"[-+]?(\.[0-9]+|(0|[1-9][0-9]*)(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.inf|\.nan", re.IGNORECASE)
_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "seq", "map")}
_TOO_DEEP = f"nested more than {MOST_LEVELS} levels deep"
_CUT_SHORT = "is the file cut short?"


class Table(dict[str, Any]):
    """A YAML mapping that knows where each key was written."""

    def __init__(self, source: str, line: int) -> None:
        super().__init__()
        self.source = source
        self.line = line
        self.lines: dict[str, int] = {}

    def place(self, key: str | None = None) -> str:
        """Return "file:line" of a key; of the table itself if it has no such key."""
        return f"{self.source}:{self.lines.get(key or '', self.line)}"


def read_yaml(path: str | Path) -> Table:
    """Read a file that holds one mapping. The mappings inside it are Tables too.

    Raises:
        InputError: naming the file, the line and the cause.
    """
    return parse_yaml(read_text(path), str(path))


def parse_yaml(text: str, source: str) -> Table:
    """Do as `read_yaml` does with text from `source`, a name for messages."""
    # Text copied from a web page is often indented with no-break spaces.
    text = re.sub(r"(?m)^[ \xa0]+|(?<=:)\xa0", lambda match: " " * len(match[0]), text)
    events = yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    try:
        documents = _Builder(events, source).documents()
    except yaml.MarkedYAMLError as error:
        raise InputError(_explain(error, text, source)) from None
    except yaml.YAMLError as error:
        raise InputError(f"{source}: is not YAML: {str(error).splitlines()[0]}") from None
    if not documents:
        raise InputError(f"{source}: is empty")
    if len(documents) > 1:
        raise InputError(f"{source}:{documents[1][0]}: a second document begins: remove the ---")
    line, table = documents[0]
    if not isinstance(table, Table):
        raise InputError(f"{source}:{line}: expected lines such as `name: value`: {_CUT_SHORT}")
    return table


def yaml_value(value: Any) -> str:
    """Write a number, flag, text, list or mapping on one line, for any YAML reader to read back."""
    if isinstance(value, (list, tuple)):
        return "[" + ", ".join(map(yaml_value, value)) + "]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{yaml_value(k)}: {yaml_value(v)}" for k, v in value.items()) + "}"
    style = None
    if isinstance(value, str):
        is_word = re.fullmatch(r"[A-Za-z_/][\w./-]+", value) and not re.match("(?i)inf|nan", value)
        style = None if is_word else '"'
    elif isinstance(value, float):
        value = float(value)  # NumPy's floats have no plain YAML form
    text: str = yaml.safe_dump(value, default_style=style, allow_unicode=True, width=1 << 30)
    return text.removesuffix("...\n").strip()


class _Builder:
    """Builds values from parser events, so that a limit stops the reading as it is passed."""

    def __init__(self, events: Iterator[Any], source: str) -> None:
        self._events = events
        self._source = source
        self._count = 0
        self._deepest = 0
        self._anchors: dict[str, tuple[Any, int, int]] = {}

    def documents(self) -> list[tuple[int, Any]]:
        """The first line and the value of each document that holds something."""
        found = []
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and (value := self._value(event, 0)) is not None:
                found.append((_line(event), value))
        return found

    def _error(self, event: Any, text: str) -> InputError:
        return InputError(f"{self._source}:{_line(event)}: {text}")

    def _spend(self, event: Any, values: int, level: int) -> None:
        self._count += values
        self._deepest = max(self._deepest, level)
        if self._count > MOST_VALUES:
            raise self._error(event, f"more than {MOST_VALUES} values, with aliases expanded")
        if level > MOST_LEVELS:
            raise self._error(event, _TOO_DEEP)

    def _value(self, event: Any, level: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(event, f"*{event.anchor} names no finished anchor: quote it")
            value, count, levels = self._anchors[str(event.anchor)]
            self._spend(event, count, level + levels)
            return value
        if event.tag is not None and event.tag not in _TAGS:
            raise self._error(event, f"the tag {event.tag} is not supported")
        count, deepest, self._deepest = self._count, self._deepest, level
        # Long text counts for more, or aliases could multiply it without bound.
        self._spend(event, 1 + len(getattr(event, "value", "")) // 100, level)
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, level + 1) for item in self._children()]
        else:
            value = self._table(event, level + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._count - count, self._deepest - level
        self._deepest = max(deepest, self._deepest)
        return value

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _table(self, start: Any, level: int) -> Table:
        table = Table(self._source, _line(start))
        merged: list[Any] = []
        for event in self._children():
            if not isinstance(event, yaml.ScalarEvent):
                raise self._error(event, "a key must be a name")
            key = event.value
            if key in table:
                raise self._error(event, f"{key:.60} is repeated: see line {table.lines[key]}")
            value = self._value(next(self._events), level)
            if key == "<<" and not event.style:
                merged += value if isinstance(value, list) else [value]
            else:
                table[key], table.lines[key] = value, _line(event)
        for other in merged:
            if not isinstance(other, Table):
                raise self._error(start, "<< must merge a mapping")
            for key in (key for key in other if key not in table):
                table[key], table.lines[key] = other[key], other.lines[key]
        return table


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _scalar(event: Any) -> Any:
    text = event.value
    if event.style or str(event.tag).endswith(":str"):
        return text
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _WHOLE.fullmatch(text):
        return int(text, 0)
    if _NOT_FINITE.fullmatch(text):
        return float(text.replace(".", ""))
    return float(text) if _REAL.fullmatch(text) else text


def _explain(error: yaml.MarkedYAMLError, text: str, source: str) -> str:
    """Turn a parser's complaint into the place and the likely cause."""
    lines = text.rstrip().split("\n")
    mark, opened = error.problem_mark, error.context_mark
    index = min(mark.line if mark else 0, len(lines) - 1)
    cause = f"{error.problem} {error.context or ''}".strip()
    if re.match(r" *\t", lines[index]):
        cause = "is indented with a tab: use spaces"
    elif lines[index].startswith("```"):
        cause = "a Markdown fence is not YAML: remove the ``` lines"
    elif "nesting depth" in cause:  # The parser can run ahead into a limit of its own.
        cause = _TOO_DEEP
    elif mark and opened and mark.index >= len(text.rstrip()):
        index, cause = min(opened.line, index), f"what begins here never ends: {_CUT_SHORT}"
    elif opened and "simple key" in cause:
        index, cause = opened.line, "expected `name: value`, with a space after the colon"
    elif "mapping values" in cause or "block" in cause:
        cause += ": check the indentation and the colons, here and on the line before"
    return f"{source}:{index + 1}: {cause}"
