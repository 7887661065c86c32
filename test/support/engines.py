"""Opening either physics engine in a test."""

import contextlib
import functools
import os
import time
from pathlib import Path

import pytest

from robocn_ros.core.errors import MissingDependencyError
from robocn_ros.drivers.sim.gazebo.install import PREFIX_VARIABLE, find_gazebo
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.drivers.sim.simulators import open_simulator

BOTH_ENGINES = pytest.mark.parametrize(
    "engine", ["mujoco", pytest.param("gazebo", marks=pytest.mark.slow)]
)


@functools.cache
def _missing():
    try:
        find_gazebo()
    except MissingDependencyError as error:
        return str(error)
    return None


def need_gazebo():
    """Skip without Gazebo, unless the environment says where it is, as CI's does."""
    if _missing() and not os.environ.get(PREFIX_VARIABLE):
        pytest.skip(_missing())


@contextlib.contextmanager
def running(engine, robot, state, joint_stiffness=None, **conditions):
    if engine == "gazebo":
        need_gazebo()
    simulator = open_simulator(engine, robot, state, joint_stiffness, TrialSettings(**conditions))
    with contextlib.closing(simulator):
        simulator.start()
        yield simulator


def wait_until(condition, timeout=90.0):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def descendants(pid):
    """The numbers of a process's children, and of theirs."""
    found = set()
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == pid:
                found |= {int(stat.parent.name)} | descendants(int(stat.parent.name))
    return found
