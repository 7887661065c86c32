"""Reading and writing users' text files, however their editor saved them."""

from __future__ import annotations

import codecs
import os
import re
import shutil
from pathlib import Path

from robocn_ros.core.errors import InputError

MEBIBYTE = 1 << 20

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_XML_ENCODING = re.compile(rb"""\s*<\?xml[^>]*\sencoding\s*=\s*["']([\w.:-]+)["']""")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0e-\x1f]")


def read_text(path: str | Path, limit: int = MEBIBYTE) -> str:
    """Return a file's text with plain newlines and no byte-order mark.

    The encoding is the one that a byte-order mark or an XML declaration names; failing those,
    UTF-8 or else Windows-1252. No more than `limit` bytes are read.

    Raises:
        InputError: the file is missing, unreadable, too large or not text.
    """
    try:
        with open(os.path.expanduser(path), "rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {_reason(error)}") from None
    except ValueError:
        raise InputError(f"{str(path)!r} is not a file name") from None
    if len(data) > limit:
        raise InputError(f"{path}: is larger than the limit of {limit / MEBIBYTE:g} MiB")

    text = _decode(data, path).replace("\r\n", "\n").replace("\r", "\n")
    text = text.lstrip("\ufeff").removesuffix("\x1a")  # DOS ended files with Ctrl-Z
    if control := _CONTROL.search(text):
        line = text.count("\n", 0, control.start()) + 1
        raise InputError(f"{path}:{line}: is not text: it holds the byte {ord(control[0]):#04x}")
    return text


def _decode(data: bytes, path: str | Path) -> str:
    for encoding in _encodings(data):
        try:
            return data.decode(encoding)
        except LookupError:
            raise InputError(f"{path}:1: the encoding {encoding} is unknown: use UTF-8") from None
        except UnicodeError:
            continue
    raise InputError(f"{path}: is not text, or is cut short: save it as UTF-8")


def _encodings(data: bytes) -> tuple[str, ...]:
    """The encodings to try, likeliest first."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return (encoding,)
    if len(data) >= 4 and data[:4].count(0) == 2 and data[0:4:2].count(0) != 1:
        return ("utf-16-le" if data[0] else "utf-16-be",)
    declared = _XML_ENCODING.match(data)
    # A declaration that could be read as ASCII is not in UTF-16, whatever it claims.
    if declared and not declared[1].lower().startswith(b"utf"):
        return (declared[1].decode(),)
    return ("utf-8", "cp1252")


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
