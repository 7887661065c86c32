"""Matplotlib figures that go to a file, with no window and no global state."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from robocn_ros.core.errors import InputError, require

_FORMATS = (".png", ".svg", ".pdf")


def writable_file(path: str | Path, what: str, formats: tuple[str, ...]) -> Path:
    """Refuse now a file of `what`, such as "a plot", that could not be written later."""
    file = Path(path).expanduser()
    if file.suffix.lower() not in formats:
        raise InputError(f"{path}: {what}'s name must end in {', '.join(formats)}")
    if not file.parent.is_dir():
        raise InputError(f"{path}: cannot be written: there is no folder {file.parent}")
    if file.is_dir() or not os.access(file if file.exists() else file.parent, os.W_OK):
        raise InputError(f"{path}: cannot be written: it is a folder, or is read-only")
    return file


def new_figure(path: str | Path, inches: tuple[float, float]) -> Any:
    """An empty figure for `path`. Make it before any long work, so as to fail early."""
    writable_file(path, "a plot", _FORMATS)
    figures = require("matplotlib.figure", "A plot", "pip install matplotlib")
    return figures.Figure(figsize=inches, dpi=120, constrained_layout=True)


def save_figure(figure: Any, path: str | Path) -> None:
    """Write the figure in the format that its name ends in."""
    try:
        figure.savefig(Path(path).expanduser())
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None


def literal(name: str) -> str:
    """A name as a label: Matplotlib reads $ as mathematics, and hides what begins with _."""
    return (" " if name.startswith("_") else "") + name.replace("$", r"\$")
