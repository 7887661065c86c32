"""Starts and stops processes for `robocn run`, as `launch` would."""

from __future__ import annotations

import ctypes
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from robocn_ros.core.errors import RobocnError
from robocn_ros.ros.launch.bringup import Process

_GRACE = 5.0
"""Seconds from SIGINT to SIGTERM, as in `launch`: time for servos to come to rest."""
_PR_SET_PDEATHSIG = 1


def arguments_in(process: Process, namespace: str) -> list[str]:
    """A process's arguments, with its namespace."""
    placed = ["-r", f"__ns:=/{namespace.strip('/')}"] if process.package and namespace else []
    return process.command_line() + placed


class Supervisor:
    """Owns child processes. None outlives this one, even if it is killed."""

    def __init__(self, namespace: str) -> None:
        self._namespace = namespace
        self._children: list[tuple[Process, subprocess.Popen[bytes]]] = []
        self._next_look = 0.0
        self._interrupted = False

    def start(self, process: Process) -> None:
        """Start one. Call it before this process has threads."""
        child = subprocess.Popen(
            [*_program(process), *arguments_in(process, self._namespace)],
            env={**os.environ, **process.environment},
            stdin=subprocess.DEVNULL,
            preexec_fn=_end_with_parent if sys.platform == "linux" else None,
        )
        self._children.append((process, child))

    def healthy(self) -> bool:
        """False, with a line saying so, once an essential process has ended."""
        if (now := time.monotonic()) < self._next_look:
            return True
        self._next_look = now + 0.1
        for process, child in self._children:
            if process.essential and child.poll() is not None:
                print(f"robocn: {process.executable} ended ({child.returncode})", file=sys.stderr)
                return False
        return True

    def interrupt(self) -> None:
        """Ask every process to end, once."""
        if not self._interrupted:
            self._interrupted = True
            for _, child in self._children:
                child.send_signal(signal.SIGINT)

    def close(self) -> None:
        """Wait for every process to end, insisting if need be."""
        self.interrupt()
        for insist in (signal.SIGTERM, signal.SIGKILL):
            deadline = time.monotonic() + _GRACE
            for _, child in self._children:
                try:
                    child.wait(max(0.0, deadline - time.monotonic()))
                except subprocess.TimeoutExpired:
                    child.send_signal(insist)


def _program(process: Process) -> list[str]:
    if process.package is None:
        return [process.executable]
    if process.package == "robocn":
        return [sys.executable, "-m", "robocn_ros.ros.executables", process.executable]
    from ament_index_python import PackageNotFoundError, get_package_prefix

    try:
        prefix = Path(get_package_prefix(process.package))
    except (PackageNotFoundError, OSError):
        raise RobocnError(f"the ROS package {process.package} is not installed") from None
    return [str(prefix / "lib" / process.package / process.executable)]


def _end_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
