"""Signals and faults at seeded instants of a walk, with emulated motors moving a body in MuJoCo."""

import collections
import itertools
import os
import random

import pytest

from robocn_ros.machines.loading import load_setup
from support.motor_bench import MotorBench
from support.ways_out import EVENTS, TOPPLED, WALKERS, way_out

pytest.importorskip("mujoco")

BUSES = ("feetech", "dynamixel", "dynamixel-ax", "robstride")
UNREACHABLE = ("replugged_adapter", "frozen_driver")
"""No command reaches the motors, which stop in mid-step."""
ON_TWO_FEET = ("trot", "reactive", "biped")
"""Walkers with no margin in mid-step. The reactive one trots at the speed that it is given."""
LAME = ("silent_servo", "rebooted_servo")


def may_topple(walker, bus, event):
    if walker == "torque biped":  # Motors that only damp let a quadruped sink, and a biped fall.
        return event in (*UNREACHABLE, *LAME, "killed_gait")
    if event in UNREACHABLE:
        return walker in ON_TWO_FEET or bus == "robstride"
    return event in LAME and walker == "biped"


@pytest.mark.parametrize(
    ("walker", "bus", "event", "seed"),
    [
        ("trot", "feetech", "signal", 0),
        ("trot", "dynamixel-ax", "killed_gait", 5),
        ("biped", "dynamixel", "overheating", 1),
    ],
)
def test_the_feet_come_down_and_then_the_body(walker, bus, event, seed):
    outcome = way_out(walker, bus, event, seed)
    assert outcome.tilt < TOPPLED / 3 and outcome.off_rest < 0.15 and outcome.seconds < 6.5
    assert not outcome.unreported_torque


@pytest.mark.slow
@pytest.mark.parametrize(
    ("walker", "event", "seed"),
    [("bear", "signal", 0), ("trot", "silent_servo", 2), ("trot", "rebooted_servo", 0)],
)
def test_torque_motors_that_follow_positions_keep_a_quadruped_upright(walker, event, seed):
    assert way_out(walker, "robstride", event, seed).tilt < TOPPLED


@pytest.mark.slow
@pytest.mark.timeout(3600)
def test_no_way_out_hides_torque_or_topples_a_robot_that_can_be_commanded():
    runs, toppled, failures = collections.Counter(), collections.Counter(), []
    cases = list(itertools.product(WALKERS, BUSES, EVENTS))
    random.Random(0).shuffle(cases)
    chosen = itertools.islice(itertools.cycle(cases), int(os.getenv("RUNS", 16)))
    for seed, (walker, bus, event) in enumerate(chosen):
        walker = "torque biped" if (walker, bus) == ("biped", "robstride") else walker
        bus = "robstride" if "torque" in walker else bus
        outcome = way_out(walker, bus, event, 100 + seed)
        fell = outcome.tilt > TOPPLED
        runs[event] += 1
        toppled.update([(event, walker, bus)] * fell)
        if outcome.unreported_torque or (fell and not may_topple(walker, bus, event)):
            failures.append((walker, bus, event, seed, outcome))
    print(f"runs: {dict(runs)}\ntoppled: {dict(toppled)}")
    assert failures == []


@pytest.mark.parametrize("bus", ["feetech", "dynamixel-ax"])
def test_reactive_walking_passes_through_the_driver_from_a_stand(monkeypatch, bus):
    bench = MotorBench(monkeypatch, load_setup("walker", {"gait": "trot"}), bus)
    bench.loop.arbiter.stand()
    bench.run(0.5)
    bench.loop.arbiter.change(bench.settings.updated(cruise=[0.35, 0, 0]))
    bench.run(2.0)
    assert bench.worst_tilt < 0.08 and bench.body.truth().com[0] > 0.45
    assert not bench.state.notices


def test_a_foot_that_is_held_up_on_purpose_stays_up_when_commands_stop(monkeypatch):
    bench = MotorBench(monkeypatch, load_setup("walker", {"rate": 20}), "feetech")
    bench.gait_alive, pose = False, bench.robot.stance.copy()
    pose[1:3] += 0.3 * (bench.robot.rest - pose)[1:3]
    for tick in range(60):
        bench.driver.step(bench.state.motors._replace(positions=pose) if tick < 40 else None, 0.05)
    frames = [goals for _, goals in bench.wire.frames]
    assert frames[0] != frames[38] == frames[-1]
