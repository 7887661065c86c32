"""Building the engines' XML from numbers and text."""

from __future__ import annotations

from typing import Any

import numpy as np
from lxml.etree import Element, SubElement


def as_text(value: Any) -> str:
    """Text as it is, and a number or several of them separated by spaces."""
    if isinstance(value, str):
        return value
    return " ".join(f"{number:.12g}" for number in np.ravel(value).tolist())


def child(parent: Element, tag: str, content: Any = None, /, **attributes: Any) -> Element:
    """Add an element to `parent` and return it."""
    element = SubElement(parent, tag, {name: as_text(value) for name, value in attributes.items()})
    if content is not None:
        element.text = as_text(content)
    return element
