"""Reading and writing users' text files, however their editor saved them."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

# Of the decoders that rosdep can install, this one tries our encodings in order and never guesses.
from bs4.dammit import UnicodeDammit

from robocn_ros.core.errors import InputError

MEBIBYTE = 1 << 20

_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]  # The last takes any byte.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0e-\x1f]")


def read_bytes(path: str | Path, limit: int = MEBIBYTE) -> bytes:
    """Return a file's content. No more than `limit` bytes are read.

    Raises:
        InputError: the file is missing, unreadable or too large.
    """
    try:
        with open(os.path.expanduser(path), "rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {_reason(error)}") from None
    except ValueError:
        raise InputError(f"{str(path)!r} is not a file name") from None
    if len(data) > limit:
        raise InputError(f"{path}: is larger than the limit of {limit / MEBIBYTE:.3g} MiB")
    return data


def read_text(path: str | Path, limit: int = MEBIBYTE) -> str:
    """Return the text of a file with a byte-order mark, or else in UTF-8 or Windows-1252.

    Raises:
        InputError: as `read_bytes` does, or the file is not text.
    """
    text = UnicodeDammit(read_bytes(path, limit), user_encodings=_ENCODINGS).unicode_markup or ""
    text = re.sub(r"\r\n?", "\n", text).removesuffix("\x1a")  # DOS ended files with Ctrl-Z
    if control := _CONTROL.search(text):
        line = text.count("\n", 0, control.start()) + 1
        raise InputError(
            f"{path}:{line}: is not text, or is cut short: it holds the byte "
            f"{ord(control[0]):#04x}. Save it as UTF-8"
        )
    return text


def write_text(path: str | Path, text: str) -> None:
    """Save `text` as UTF-8. If that fails, a file that was there is left as it was.

    Raises:
        InputError: the file cannot be written.
    """
    target = Path(os.path.expanduser(path))
    try:
        if target.exists() and not target.is_file():  # such as /dev/stdout
            target.write_text(text, encoding="utf-8")
        else:
            _replace(target.resolve(), text)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {_reason(error)}") from None


def _replace(target: Path, text: str) -> None:
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        with draft.open("w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _reason(error: OSError) -> str:
    return (error.strerror or str(error)).lower()
