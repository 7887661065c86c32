"""A walking robot meets a signal or a fault at a seeded instant, and is then shut down."""

import functools
import math
from typing import NamedTuple

import numpy as np
import pytest

from robocn_ros.machines.loading import load_setup
from support.motor_bench import MotorBench

TOPPLED = math.radians(45)
_BLIND = {"reactive": False, "rate": 50, "cruise": [5, 0, 0]}
_REACTIVE = {"gait": "trot", "cruise": [0.35, 0, 0]}
WALKERS = {
    "trot": ("walker", {"gait": "trot", **_BLIND}),
    "walk": ("walker", _BLIND),
    "bear": ("bear", _BLIND),
    "biped": ("biped", _BLIND),
    "reactive": ("walker", _REACTIVE),
    "torque": ("walker", {**_REACTIVE, "control": "torque", "rate": 200}),
    "torque biped": ("biped", {"cruise": [0.1, 0, 0], "control": "torque", "rate": 200}),
}
"""Without an IMU they go flat out, and with one at a fifth of √(gL)."""


def _signal(bench, servo):
    """Ctrl-C, which reaches both nodes."""
    bench.loop.arbiter.halted = True


def _deactivation(bench, servo):
    """Or a signal to the driver alone."""


def _overheating(bench, servo):
    servo.temperature = round(bench.calibration.settings.max_temperature) + 1
    bench.run(8.0, until=lambda: not any(bench.torques()))


def _killed_gait(bench, servo):
    bench.gait_alive = False
    bench.run(1.0)


def _silent_servo(bench, servo):
    servo.silent = True
    bench.run(1.0)


def _rebooted_servo(bench, servo):
    servo.reboot()
    bench.run(1.0)


def _replugged_adapter(bench, servo):
    bench.wire.unplug()
    bench.run(0.5)
    bench.wire.plug()


def _frozen_driver(bench, servo):
    bench.driver_alive = False
    bench.run(1.0)
    bench.driver_alive = True
    bench.run(0.2)


EVENTS = {
    event.__name__[1:]: event
    for event in (
        *(_signal, _deactivation, _overheating, _killed_gait),
        *(_silent_servo, _rebooted_servo, _replugged_adapter, _frozen_driver),
    )
}


class Outcome(NamedTuple):
    """`tilt` is the worst until the release, and `seconds` how long the shutdown took."""

    tilt: float
    seconds: float
    unreported_torque: bool
    off_rest: float


@functools.cache
def _walker(name):
    machine, settings = WALKERS[name]
    setup = load_setup(machine, settings)
    return setup, setup.robot()


def way_out(walker, bus, event, seed):
    random, (setup, robot) = np.random.default_rng(seed), _walker(walker)
    with pytest.MonkeyPatch.context() as patch:
        bench = MotorBench(patch, setup, bus, robot)
        bench.run(random.uniform(1.5, 3.0))
        assert bench.driver.armed and not bench.state.settled
        EVENTS[event](bench, bench.wire.servos[random.integers(len(bench.wire.servos))])
        began = bench.clock.now
        bench.driver.park()
        bench.run(10.0, until=lambda: not bench.driver.parking)
        reported = any("may still have torque" in text for text in bench.errors())
        unreported = any(bench.torques()) and not (reported and bench.driver.owes_release)
        off_rest = np.abs(bench.body.truth().joint_positions - robot.rest).max()
        bench.driver.close()
    return Outcome(bench.worst_tilt, bench.clock.now - began, unreported, off_rest)
