"""Expanding xacro in a process of its own, where its time and memory can be limited.

Run as a module, this reads the file's text on standard input and prints the URDF.
"""

from __future__ import annotations

import os
import resource
import shlex
import subprocess
import sys
from pathlib import Path

from robocn_ros.config.text_file import read_text
from robocn_ros.core.errors import RobocnError, RobotError, require
from robocn_ros.model.formats.packages import package_folders
from robocn_ros.model.formats.xml_tree import LARGEST_TEXT, parse_xml

MOST_SECONDS = 10
"""Of processor time."""
MOST_MEMORY = 500_000_000
"""Bytes."""


def expand_xacro(path: Path, text: str, arguments: str) -> str:
    """Return the URDF that `text`, read from `path`, gives with "name:=value ..." arguments."""
    try:
        words = shlex.split(arguments)
    except ValueError as error:
        raise RobotError(f"xacro_args: {error}") from None
    for word in words:
        if ":=" not in word or "\0" in word:
            raise RobotError(f"xacro_args: write each as name:=value, not {word!r:.60}")
    try:
        result = subprocess.run(
            [sys.executable, "-m", __name__, str(path), *words],
            input=text.encode(),
            capture_output=True,
            check=False,
            timeout=12 * MOST_SECONDS,
            cwd=Path(__file__).parents[3],
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "PYTHONUTF8": "1"},
        )
    except subprocess.TimeoutExpired:
        raise RobotError("xacro is stuck waiting for a file that it includes") from None
    if result.returncode < 0:
        raise RobotError(f"xacro ran past the limit of {MOST_SECONDS} s")
    if result.returncode:
        reason = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise RobotError(f"xacro: {reason:.400}")
    return result.stdout.decode()


def _expand(path: Path, text: str, words: list[str]) -> str:
    xacro = require("xacro", "A xacro file", "pip install xacro")
    substitutions = require("xacro.substitution_args", "A xacro file", "pip install xacro")

    def find(package: str) -> str:
        for folder in package_folders(package, path.parent):
            if folder.is_dir():
                return str(folder)
        raise RobotError(f"package {package} was not found: source its workspace")

    def parse(source: str | None, filename: str | None = None) -> object:
        if source is None:
            try:
                source = read_text(path.parent / str(filename), LARGEST_TEXT)
                parse_xml(source)
            except RobocnError as error:
                raise RobotError(f"included file {filename}: {error}") from None
        return parse_text(source.lstrip())

    parse_text, xacro.parse, substitutions._eval_find = xacro.parse, parse, find
    substitutions._eval_dict["find"] = find
    xacro.init_stacks(str(path))
    document = xacro.parse(text)
    xacro.process_doc(document, mappings=dict(word.split(":=", 1) for word in words))
    urdf: str = document.toprettyxml(indent="  ")
    if len(urdf) > LARGEST_TEXT:
        raise RobotError(f"the result is longer than the limit of {LARGEST_TEXT:,} characters")
    return urdf


def _main() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    try:
        sys.stdout.write(_expand(Path(sys.argv[1]), sys.stdin.read(), sys.argv[2:]))
    except Exception as error:  # xacro passes on whatever an expression raises.
        cause = getattr(error, "exc", None) or error
        if isinstance(cause, MemoryError):
            sys.exit(f"it needs more memory than the limit of {MOST_MEMORY // 10**6} MB")
        if isinstance(cause, RecursionError):
            sys.exit("macros or includes are nested past the limit: does one use itself?")
        sys.exit(" ".join(str(error).split()))


if __name__ == "__main__":
    _main()
