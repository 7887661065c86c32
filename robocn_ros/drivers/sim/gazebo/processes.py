"""Gazebo's processes, which must not outlive robocn however it ends."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from robocn_ros.core.errors import DriverError

# Reads the process groups from a pipe, which closes even when its writer is killed outright.
_JANITOR = """
groups=
while read -r group; do groups="$groups -$group"; done
[ -z "$groups" ] || kill -s KILL -- $groups
rm -rf -- "$1"
"""
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


class Processes:
    """Programs in sessions of their own, out of Ctrl-C's reach, and a `folder` for their files."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="robocn-gazebo-"))
        self._environment = dict(environment)
        self._started: dict[str, subprocess.Popen[bytes]] = {}
        self._janitor = subprocess.Popen(
            ["/bin/sh", "-c", _JANITOR, "robocn-janitor", str(self.folder)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )

    def start(self, name: str, command: Sequence[str], pass_fds: Sequence[int] = ()) -> None:
        """Start a program. What it prints is kept for `failure`."""
        assert self._janitor.stdin is not None
        try:
            with (self.folder / f"{name}.log").open("wb") as log:
                process = self._started[name] = subprocess.Popen(
                    command,
                    env=self._environment,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    pass_fds=pass_fds,
                    start_new_session=True,
                )
        except OSError as error:
            raise DriverError(f"cannot start {command[0]}: {error.strerror}") from None
        self._janitor.stdin.write(b"%d\n" % process.pid)

    def running(self, name: str) -> bool:
        """Whether it has not ended. It is not reaped, so its number cannot pass to another."""
        flags = os.WEXITED | os.WNOHANG | os.WNOWAIT
        return os.waitid(os.P_PID, self._started[name].pid, flags) is None

    def failure(self, name: str, what: str) -> DriverError:
        """An error that says `what` happened, with the program's first complaints or last words."""
        text = (self.folder / f"{name}.log").read_text(errors="replace")
        lines = [line.strip() for line in _COLOURS.sub("", text).splitlines() if line.strip()]
        told = [line for line in lines if re.search(r"(?i)\[err|error", line)][:2] or lines[-2:]
        return DriverError(f"{name} {what}" + "".join(f": {line:.300}" for line in told))

    def close(self) -> None:
        """End them all and remove the folder. They hold nothing that needs saving."""
        assert self._janitor.stdin is not None
        for process in self._started.values():
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        self._janitor.stdin.close()
        self._janitor.wait()
        for process in self._started.values():
            process.wait()
        self._started.clear()
