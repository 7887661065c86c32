"""The C++ libraries' heap, which Python's own tools do not see, stays level from tick to tick."""

import contextlib
import ctypes
import dataclasses

import pytest

from robocn_ros.drivers.sim.simulators import open_simulator
from robocn_ros.estimation.balance import BalanceEstimator
from robocn_ros.locomotion.command import Command, Twist
from robocn_ros.scene.scene import scene_shapes
from support.stepping import stepped
from support.walks import Walk

pytest.importorskip("mujoco")
TICKS = 150


class HeapReport(ctypes.Structure):
    _fields_ = [("before", ctypes.c_size_t * 7), ("used", ctypes.c_size_t)]
    _fields_ += [("after", ctypes.c_size_t * 2)]


@pytest.fixture
def heap_used():
    report = getattr(ctypes.CDLL(None), "mallinfo2", None)
    if report is None:
        pytest.skip("needs glibc 2.33")
    report.restype = HeapReport
    return lambda: report().used


@pytest.mark.parametrize("imu", [True, False])
@pytest.mark.parametrize("name", ["walker", "biped", "bear", "spine", "hopper"])
def test_planning_physics_and_measuring_leak_nothing(heap_used, name, imu):
    walk = Walk(name)
    robot, command = walk.robot, Command(walk.settings, Twist(0.05))
    estimator, sizes = BalanceEstimator(robot), []
    with contextlib.closing(open_simulator("mujoco", robot, walk.last)) as simulator:
        sensed = simulator.start()
        for tick in range(6 * TICKS):
            time = simulator.truth().time
            sensed = sensed if imu else dataclasses.replace(sensed, imu=None)
            state = stepped(walk.motion, time, walk.dt, command, sensed)
            scene_shapes(robot, estimator.update(time, sensed, state))
            sensed = simulator.step(state.motors, walk.dt)
            sizes += [heap_used()] if tick % TICKS == 0 else []
    # Caches fill at first. After that, malloc's least block of 32 bytes in every second tick shows.
    assert sizes[-1] - sizes[2] < 16 * 3 * TICKS
