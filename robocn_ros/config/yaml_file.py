"""YAML that remembers its line numbers, and is safe to read from anyone.

Values follow YAML 1.2, so `2e-2` is a number while `y`, `no` and `1:30` are text. Keys are always
text, and so is a number with a leading zero, which older YAML reads as octal.
"""

from __future__ import annotations

import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from robocn_ros.config.text_file import read_text
from robocn_ros.core.errors import InputError

MOST_LEVELS = 32
MOST_VALUES = 100_000
"""Counted with every alias expanded."""

_TAG = "tag:yaml.org,2002:"
_KINDS = ("str", "int", "float", "bool", "null", "seq", "map")
_NOT_A_NUMBER = re.compile(r"[-+]?(0[0-9_]|[0-9]{19}|_)")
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


class Items(list[Any]):
    """A YAML list, with the "file:line" of each item in `places`."""

    places: list[str]


def read_yaml(path: str | Path) -> Table:
    """Read a file that holds one mapping. The mappings inside it are Tables too.

    Raises:
        InputError: naming the file, the line and the cause.
    """
    return parse_yaml(read_text(path), str(path))


def parse_yaml(text: str, source: str) -> Table:
    """Do as `read_yaml` does with text from `source`, a name for messages."""
    text = _plain_spaces(text)
    try:
        nodes = [node for node in YAML(typ="safe", pure=True).compose_all(text) if node.value != ""]
        if len(nodes) > 1:
            raise _fault(source, nodes[1], "a second document begins: remove the ---")
        if not nodes:
            raise InputError(f"{source}: is empty")
        if not isinstance(nodes[0], MappingNode):
            raise _fault(source, nodes[0], f"expected lines such as `name: value`: {_CUT_SHORT}")
        _check_size(nodes[0], source)
        table: Table = _value(nodes[0], source, YAML(typ="safe", pure=True).constructor)
    except RecursionError:
        raise InputError(f"{source}: is {_TOO_DEEP}") from None
    except MarkedYAMLError as error:
        raise InputError(_explain(error, text, source)) from None
    except (YAMLError, AssertionError) as error:  # An unknown %YAML version is asserted.
        raise InputError(f"{source}: is not YAML: {str(error).splitlines()[0]}") from None
    return table


def edited_yaml(text: str, values: Mapping[str, Any]) -> str:
    """Return `text`, which `parse_yaml` accepts, changed to hold exactly `values`.

    Comments, order and the spelling of unchanged values are kept. What is new takes one line.
    """
    editor = YAML()
    editor.preserve_quotes, editor.width = True, 1 << 30

    def edit(written: Any, old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
        keys = {str(key): key for key in written}
        for name in old.keys() - new.keys():
            written.pop(keys.get(name), None)
        for name, value in new.items():
            key = keys.get(name, name)
            if isinstance(value, Mapping) and isinstance(old.get(name), Table) and name in keys:
                if not old[name]:
                    written[key].fa.set_block_style()
                edit(written[key], old[name], value)
            elif name not in old or old[name] != editor.load(yaml_value(value)):
                written[key] = editor.load(yaml_value(value))

    document, result = editor.load(_plain_spaces(text)), io.StringIO()
    edit(document, parse_yaml(text, "the file"), values)
    editor.dump(document, result)
    return result.getvalue()


def yaml_value(value: Any) -> str:
    """Write a number, flag, text, list or mapping on one line, for any YAML reader to read back.

    PyYAML writes it, because `ros2 launch` reads with that, and takes `no` for false.
    """
    if isinstance(value, (list, tuple)):
        return "[" + ", ".join(map(yaml_value, value)) + "]"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{yaml_value(k)}: {yaml_value(v)}" for k, v in value.items()) + "}"
    style = None
    if isinstance(value, str):
        is_word = re.fullmatch(r"[A-Za-z_/][\w./-]+", value) and not re.match("(?i)inf|nan", value)
        style = None if is_word else '"'
    elif isinstance(value, float):
        value = float(value)  # NumPy's floats have no plain YAML form
    text: str = yaml.safe_dump(value, default_style=style, allow_unicode=True, width=1 << 30)
    return text.removesuffix("...\n").strip()


def _plain_spaces(text: str) -> str:
    """Text copied from a web page is often indented with no-break spaces."""
    return re.sub(r"(?m)^[ \xa0]+|(?<=:)\xa0", lambda match: " " * len(match[0]), text)


def _fault(source: str, node: Node, problem: str) -> InputError:
    return InputError(f"{source}:{node.start_mark.line + 1}: {problem}")


def _check_size(top: Node, source: str) -> None:
    pending, count = [(top, 0)], 0
    while pending:
        node, level = pending.pop()
        if isinstance(node, ScalarNode):
            count += len(node.value) // 100  # Or aliases could multiply long text without bound.
        else:
            count += len(node.value)
            inside = (
                [pair[1] for pair in node.value] if isinstance(node, MappingNode) else node.value
            )
            pending += [(each, level + 1) for each in inside]
        if level > MOST_LEVELS:
            raise _fault(source, node, _TOO_DEEP)
        if count > MOST_VALUES:
            raise _fault(source, node, f"more than {MOST_VALUES} values, with aliases expanded")


def _value(node: Node, source: str, constructor: SafeConstructor) -> Any:
    kind = str(node.tag).removeprefix(_TAG)
    if kind not in (*_KINDS, "timestamp", "value"):
        raise _fault(source, node, f"the tag {node.tag!s:.60} is not supported")
    if isinstance(node, ScalarNode):
        if kind not in _KINDS or _NOT_A_NUMBER.match(node.value):
            return node.value
        try:
            return constructor.construct_object(node)
        except (ValueError, KeyError, IndexError):
            return node.value
    if not isinstance(node, MappingNode):
        items = Items(_value(each, source, constructor) for each in node.value)
        items.places = [f"{source}:{each.start_mark.line + 1}" for each in node.value]
        return items
    table, merged = Table(source, node.start_mark.line + 1), []
    for index, (key, value) in enumerate(node.value):
        if not isinstance(key, ScalarNode):
            raise _fault(source, key, "a key must be a name")
        if index and key.value.isdigit() and value.value == "" and node.flow_style:
            name, whole = (each.value for each in node.value[index - 1])
            written = f"{name:.60}: {whole!s:.20},{key.value:.20}"
            raise _fault(source, key, f"{written} has a decimal comma: write a point")
        if key.value in table:
            first = table.lines[key.value]
            raise _fault(source, key, f"{key.value:.60} is repeated: see line {first}")
        content = _value(value, source, constructor)
        if key.tag == f"{_TAG}merge":
            merged += content if isinstance(content, list) else [content]
        else:
            table[key.value], table.lines[key.value] = content, key.start_mark.line + 1
    for other in merged:
        if not isinstance(other, Table):
            raise _fault(source, node, "<< must merge a mapping")
        for name in (name for name in other if name not in table):
            table[name], table.lines[name] = other[name], other.lines[name]
    return table


def _explain(error: MarkedYAMLError, text: str, source: str) -> str:
    """Give the place of the parser's complaint, and the likely cause from what is written there."""
    lines = text.rstrip().split("\n")
    mark, opened = error.problem_mark, error.context_mark
    index = min(mark.line if mark else 0, len(lines) - 1)
    if re.match(r" *\t", lines[index]):
        cause = "is indented with a tab: use spaces"
    elif lines[index].startswith("```"):
        cause = "a Markdown fence is not YAML: remove the ``` lines"
    elif mark and opened and mark.index >= len(text.rstrip()):
        index, cause = min(opened.line, index), f"what begins here never ends: {_CUT_SHORT}"
    elif opened and re.fullmatch(r" *[\w./]+(:\S.*|[^:]*)", lines[min(opened.line, index)]):
        index, cause = opened.line, "expected `name: value`, with a space after the colon"
    else:
        cause = (
            f"{error.problem}: check the indentation and the colons, here and on the line before"
        )
    return f"{source}:{index + 1}: {cause}"
