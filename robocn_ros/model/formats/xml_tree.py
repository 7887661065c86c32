"""Parsing a user's XML within fixed limits, and reading and writing the numbers in it."""

from __future__ import annotations

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NoReturn

from lxml import etree
from lxml.etree import Element, ErrorTypes

from robocn_ros.config.text_file import read_bytes
from robocn_ros.core.errors import RobotError

LARGEST_TEXT = 10 << 20
"""Bytes."""
MOST_TAGS = 400_000

# ROS's own parser takes these, so descriptions have them: blank lines before the declaration,
# version="0.0" in it, -- or a stray byte in a comment. An undeclared prefix is not even fatal.
_HARMLESS = (
    ErrorTypes.ERR_RESERVED_XML_NAME,
    ErrorTypes.ERR_UNKNOWN_VERSION,
    ErrorTypes.ERR_HYPHEN_IN_COMMENT,
    ErrorTypes.ERR_INVALID_ENCODING,
)
_UNFINISHED = (
    ErrorTypes.ERR_TAG_NOT_FINISHED,
    ErrorTypes.ERR_COMMENT_NOT_FINISHED,
    ErrorTypes.ERR_CDATA_NOT_FINISHED,
)
_NOT_UTF8 = "a byte here is not UTF-8 text: save the file as that, or declare its encoding"
_AFTER_AMPERSAND = (ErrorTypes.ERR_NAME_REQUIRED, ErrorTypes.ERR_ENTITYREF_SEMICOL_MISSING)


class _NoOtherFiles(etree.Resolver):
    def resolve(self, system_url: Any, public_id: Any, context: Any, /) -> NoReturn:
        raise RobotError(f"an entity refers to the file {system_url!s:.80}: use xacro instead")


def fault(element: Element, problem: str) -> RobotError:
    """An error that says on which line the element is."""
    return RobotError(f"line {element.sourceline}: {problem}" if element.sourceline else problem)


def read_xml(path: str | Path, largest: int = LARGEST_TEXT) -> Element:
    """Do as `parse_xml` does with a file. Raises InputError, which names the file."""
    data = read_bytes(path, largest)
    try:
        return parse_xml(data, largest)
    except RobotError as error:
        raise RobotError(f"{path}: {error}") from None


def parse_xml(source: bytes | str, largest: int = LARGEST_TEXT) -> Element:
    """Return the root element, with no comments and no default namespace.

    Raises:
        RobotError: It is not XML, or is past a limit.
    """
    data = source.encode("utf-8", "replace") if isinstance(source, str) else source
    if len(data) > largest:
        raise RobotError(f"it is longer than the limit of {largest:,} bytes")
    if data.count(b"<") > MOST_TAGS:
        raise RobotError(f"it has more tags than the limit of {MOST_TAGS:,}")
    if not data.strip():
        raise RobotError("it is empty")
    parser = etree.XMLParser(
        encoding="utf-8" if isinstance(source, str) else None,
        recover=True,  # Every fatal error is still raised, below, unless it is harmless.
        resolve_entities=True,
        remove_comments=True,
        remove_pis=True,
    )
    parser.resolvers.add(_NoOtherFiles())
    try:
        root = etree.fromstring(data, parser)
    except etree.XMLSyntaxError:
        root = None
    fatal = [each for each in parser.error_log.filter_from_fatals() if each.type not in _HARMLESS]
    if fatal or root is None:
        raise _explain(fatal, data)
    for element in root.iter(etree.Element):
        if element.prefix is None:
            if (name := str(element.tag)).startswith("{"):
                element.tag = name.partition("}")[2]
            if "\ufffd" in "".join(map(str, element.values())):
                raise fault(element, _NOT_UTF8)
    return root


def _explain(errors: list[Any], data: bytes) -> RobotError:
    if not errors:
        return RobotError("it is not XML")
    first = errors[0]
    lines = data.split(b"\n")
    line = lines[min(max(first.line, 1), len(lines)) - 1]
    if first.type in _AFTER_AMPERSAND and b"&" in line:
        problem = "a bare & is not valid XML: write &amp;"
    elif first.line == 1 and b"encoding" in line and first.column <= line.find(b"?>") + 2:
        problem = "the file is not in the encoding that this line declares, or that is unknown"
    elif first.type in _UNFINISHED or not data.rstrip(b" \t\r\n\0").endswith(b">"):
        problem = f"the file is truncated, or is not XML ({' '.join(first.message.split()):.200})"
    elif first.type == ErrorTypes.ERR_INVALID_CHAR:  # Humble's lxml takes no stray byte.
        problem = _NOT_UTF8
    else:
        problem = f"not valid XML ({' '.join(first.message.split()):.200})"
    return RobotError(f"line {first.line}: {problem}")


def xml_text(root: Element) -> str:
    """A document as text."""
    return etree.tostring(root, encoding="unicode") + "\n"


def numbers(element: Element | None, attribute: str | None, *default: float) -> tuple[float, ...]:
    """As many finite numbers as `default` has, which stands in for missing ones.

    With no `attribute`, they are the element's text. A limit may be infinite.
    """
    if element is None:
        return default
    text = ((element.get(attribute) if attribute else element.text) or "").strip()
    try:
        values = tuple(float(word) for word in text.split()) or default
    except ValueError:
        values = ()
    is_limit = element.tag in ("limit", "lower", "upper", "effort", "velocity")
    largest = math.inf if is_limit else 1e12
    if len(values) != len(default) or not all(abs(value) <= largest for value in values):
        wanted = "a finite number" if len(default) == 1 else f"{len(default)} finite numbers"
        hint = " (no decimal commas: use points, and spaces between numbers)" if "," in text else ""
        what = f"<{element.tag!s}> {attribute or ''}".strip()
        raise fault(element, f"{what} must be {wanted}, not {text!r:.60}{hint}")
    return values


def spaced(values: Iterable[float]) -> str:
    """Numbers as XML has them."""
    # Rounding drops float noise; adding zero drops the sign of -0.
    return " ".join(f"{round(float(value), 14) + 0.0:.10g}" for value in values)


def name_of(element: Element) -> str:
    """The element's name, which it must have."""
    if not (name := element.get("name")):
        raise fault(element, f"a <{element.tag!s}> has no name")
    return name
