"""Parsing a user's XML within fixed limits, keeping line numbers for messages."""

from __future__ import annotations

from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from robocn_ros.core.errors import RobotError

LARGEST_TEXT = 10_000_000
"""Characters, once entities are expanded."""
DEEPEST_NESTING = 100
MOST_ELEMENTS = 200_000

_CUT_SHORT = {
    expat.errors.codes[message]
    for message in (
        expat.errors.XML_ERROR_NO_ELEMENTS,
        expat.errors.XML_ERROR_UNCLOSED_TOKEN,
        expat.errors.XML_ERROR_PARTIAL_CHAR,
        expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
    )
}


class _Placed(Element):
    line = 0


def fault(element: Element, problem: str) -> RobotError:
    """An error that says on which line the element starts."""
    return RobotError(f"line {getattr(element, 'line', '?')}: {problem}")


def parse_xml(text: str, largest: int = LARGEST_TEXT) -> Element:
    """Return the root element. Prefixes stay in the names, since URDFs often leave them undeclared.

    Raises:
        RobotError: The text is not XML, or is past a limit.
    """
    if len(text) > largest:
        raise RobotError(f"it is longer than the limit of {largest:,} characters")
    content = text.lstrip("\ufeff \t\r\n")
    if not content:
        raise RobotError("it is empty")
    skipped = text[: len(text) - len(content)].count("\n")
    builder = TreeBuilder(element_factory=_Placed)
    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = True
    open_tags: list[str] = []
    count, references = 0, content.count("&")

    def refuse(problem: str) -> RobotError:
        return RobotError(f"line {parser.CurrentLineNumber + skipped}: {problem}")

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal count
        count += 1
        open_tags.append(tag)
        if len(open_tags) > DEEPEST_NESTING:
            raise refuse(f"elements are nested deeper than the limit of {DEEPEST_NESTING}")
        if count > MOST_ELEMENTS:
            raise refuse(f"there are more elements than the limit of {MOST_ELEMENTS:,}")
        vars(builder.start(tag, attributes))["line"] = parser.CurrentLineNumber + skipped

    def end(tag: str) -> None:
        open_tags.pop()
        builder.end(tag)

    def entity(name: str, is_parameter: bool, value: str | None, *_: object) -> None:
        if is_parameter or value is None or "&" in value:
            raise refuse(f"entity {name:.40} refers to another entity or file; use xacro instead")
        if len(value) * references > largest:
            raise refuse(f"entity {name:.40} could expand past the limit of {largest:,} characters")

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.EntityDeclHandler = builder.data, entity
    parser.specified_attributes = True  # Defaults from a DTD would be copied into every element.
    try:
        parser.Parse(content.encode("utf-8", "replace"), True)
    except expat.ExpatError as error:
        problem = f"not valid XML ({expat.ErrorString(error.code)})"
        if error.code in _CUT_SHORT:
            inside = f" inside <{open_tags[-1]:.40}>" if open_tags else ""
            problem = f"the text ends{inside}: the file is truncated"
        raise RobotError(f"line {error.lineno + skipped}: {problem}") from None
    return builder.close()
