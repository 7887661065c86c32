"""Make a legged or snake-like robot move, and see how close it is to tipping."""

from __future__ import annotations

import argparse
import ast
import importlib
import io
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from robocn_ros.cli.terminal import tell
from robocn_ros.config.share import share_directory
from robocn_ros.core.errors import InputError, RobocnError, suggestion

# Each is a module here with add_arguments(parser) and run(arguments) -> exit status. Its docstring
# is its help. Only the one that is asked for is imported.
SUBCOMMANDS = ("run", "view", "urdf", "export", "check", "sim", "servos", "imu", "ros2_control")

BAD_INPUT = 2
INTERRUPTED = 130

_OVERRIDE = re.compile(r"[\w.][\w.-]*:=")


class _Parser(argparse.ArgumentParser):
    """Tells a mistake in one line, like any other bad input."""

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line. Returns 0, 1 if the robot fell or failed its check, or 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that has only ASCII
    try:
        status = _dispatch(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has had enough, as `head` does.
        _discard_output()
        return 0
    except KeyboardInterrupt:
        return INTERRUPTED
    except (RobocnError, OSError) as error:
        tell(str(error))
        try:
            sys.stdout.flush()
        except OSError:
            _discard_output()
        return BAD_INPUT
    return status


def _discard_output() -> None:
    """Python flushes again as it exits, and would complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _dispatch(words: list[str]) -> int:
    if not words or words[0] in ("-h", "--help", "help"):
        print(_overview(), file=sys.stdout if words else sys.stderr)
        return 0 if words else BAD_INPUT
    name, *rest = words
    if name == "--version":
        manifest = (share_directory() / "package.xml").read_text(encoding="utf-8")
        print("robocn", *re.findall("<version>(.*)</version>", manifest))
        return 0
    if name not in SUBCOMMANDS:
        raise InputError(
            f"no subcommand is called {name!r}{suggestion(name, SUBCOMMANDS)}: "
            f"choose {', '.join(SUBCOMMANDS)}"
        )

    from robocn_ros.config.raw_values import parse_overrides

    module = importlib.import_module(f"{__package__}.{name}")
    parser = _Parser(
        prog=f"robocn {name}",
        description=module.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    module.add_arguments(parser)
    # Taken out first, because argparse cannot mix a list of positionals with options.
    overrides = parse_overrides(filter(_OVERRIDE.match, rest))
    arguments, spare = parser.parse_known_args([w for w in rest if not _OVERRIDE.match(w)])
    if spare:
        parser.error(f"unrecognized arguments: {' '.join(spare)}{_slip(' '.join(spare))}")
    if overrides and not hasattr(arguments, "overrides"):
        parser.error(f"{next(iter(overrides))}: this subcommand takes no settings")
    arguments.overrides = overrides
    status: int = module.run(arguments)
    return status


def _slip(typed: str) -> str:
    """Guess what was meant by words that are neither an option nor a setting."""
    if found := re.search(r"(?:^| )(?:--)?([a-z_]+)[=: ](\S+)", typed):
        return f" (a setting is written {found[1]}:={found[2]})"
    return " (quote a list that has spaces in it)" if "]" in typed else ""


def _overview() -> str:
    lines = ["usage: robocn SUBCOMMAND [ROBOT] [name:=value ...]", "", str(__doc__), ""]
    for name in SUBCOMMANDS:
        source = Path(__file__).with_name(f"{name}.py").read_text(encoding="utf-8")
        summary = str(ast.get_docstring(ast.parse(source))).partition("\n")[0]
        lines.append(f"  {name:<{max(map(len, SUBCOMMANDS))}}  {summary}")
    return "\n".join([*lines, "", "`robocn SUBCOMMAND --help` tells more."])
