"""Starts and stops processes for `robocn run`, as `launch` would."""

from __future__ import annotations

import ctypes
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

from robocn_ros.core.errors import DriverError, RobocnError
from robocn_ros.ros.launch.bringup import Process

_GRACE = (8.0, 2.0)
"""Seconds from SIGINT to SIGTERM, in which a robot ends its step and lies down; then to SIGKILL."""
_TORQUE_IS_OFF = (0, 2)
"""The statuses of a servo driver that has released its motors, or has never powered them."""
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
        """Wait for every process to end, insisting if need be.

        Raises:
            DriverError: a driver of real motors ended without releasing them.
        """
        self.interrupt()
        for insist, grace in zip((signal.SIGTERM, signal.SIGKILL), _GRACE, strict=True):
            deadline = time.monotonic() + grace
            for _, child in self._children:
                try:
                    child.wait(max(0.0, deadline - time.monotonic()))
                except subprocess.TimeoutExpired:
                    child.send_signal(insist)
        for process, child in self._children:
            if (file := process.parameters.get("servos")) and child.poll() not in _TORQUE_IS_OFF:
                raise DriverError(
                    "the driver ended without releasing the motors, so they may still have torque: "
                    "support the robot, then cut the power or run "
                    f"`robocn servos off --file {shlex.quote(file)}`"
                )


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
