"""Expanding xacro in a process of its own, where its time and memory can be limited.

Run as a module, this prints the URDF of the file that it is given.
"""

from __future__ import annotations

import os
import re
import resource
import shlex
import subprocess
import sys
from pathlib import Path

from robocn_ros.core.errors import RobocnError, RobotError, SettingsError, require
from robocn_ros.model.formats.packages import package_folders
from robocn_ros.model.formats.xml_tree import LARGEST_TEXT, read_xml, xml_text

MOST_SECONDS = 10
"""Of processor time."""
MOST_MEMORY = 500_000_000
"""Bytes."""

_SUBSTITUTION = re.compile(r"\$\([^()]*\)")


def expand_xacro(path: Path, arguments: str) -> bytes:
    """Return the URDF that a file gives with "name:=value ..." arguments."""
    try:
        # The space in $(find dog) does not end a word.
        words = shlex.split(
            _SUBSTITUTION.sub(lambda found: found[0].replace(" ", "\xa0"), arguments)
        )
    except ValueError as error:
        raise SettingsError(str(error), setting="xacro_args") from None
    for word in words:
        if ":=" not in word or "\0" in word:
            raise SettingsError(
                f"write each as name:=value, not {word!r:.60}", setting="xacro_args"
            )
    try:
        result = subprocess.run(
            [sys.executable, "-m", __name__, str(path), *(w.replace("\xa0", " ") for w in words)],
            stdin=subprocess.DEVNULL,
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
    return result.stdout


def _expand(path: Path, words: list[str]) -> str:
    xacro = require("xacro", "A xacro file", "pip install xacro")
    substitutions = require("xacro.substitution_args", "A xacro file", "pip install xacro")

    # xacro wraps an Exception in its own words, once for each level. SystemExit passes through.
    def find(package: str) -> str:
        for folder in package_folders(package, path.parent):
            if folder.is_dir():
                return str(folder)
        sys.exit(f"package {package} was not found: source its workspace")

    def argument(name: str, args: dict[str, str]) -> str:
        if name not in args:
            sys.exit(f'argument {name} has no value: give xacro_args:="{name}:=VALUE"')
        return args[name]

    def parse(source: str | None, filename: str | None = None) -> object:
        try:
            return parse_text(source or xml_text(read_xml(path.parent / str(filename))))
        except RobocnError as error:
            sys.exit(f"included file {error}")

    parse_text, xacro.parse = xacro.parse, parse
    substitutions._eval_find = substitutions._eval_dict["find"] = find
    substitutions._eval_arg = argument
    xacro.init_stacks(str(path))
    document = xacro.parse(None, str(path))
    given = dict(word.split(":=", 1) for word in words)
    mappings = {name: substitutions.resolve_args(value) for name, value in given.items()}
    xacro.process_doc(document, mappings=mappings)
    urdf: str = document.toprettyxml(indent="  ")
    if len(urdf) > LARGEST_TEXT:
        raise RobotError(f"the result is longer than the limit of {LARGEST_TEXT:,} characters")
    return urdf


def _main() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    try:
        sys.stdout.write(_expand(Path(sys.argv[1]), sys.argv[2:]))
    except Exception as error:  # xacro passes on whatever an expression raises.
        cause = getattr(error, "exc", None) or error
        if isinstance(cause, MemoryError):
            sys.exit(f"it needs more memory than the limit of {MOST_MEMORY // 10**6} MB")
        if isinstance(cause, RecursionError):
            sys.exit("macros or includes are nested past the limit: does one use itself?")
        sys.exit(" ".join(str(error).split()))


if __name__ == "__main__":
    _main()
