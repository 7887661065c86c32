"""What holds for every legged machine, whatever it is told and whenever."""

import csv
import io
import random

import numpy as np
import pinocchio as pin
import pytest

from robocn_ros.cli.main import main
from robocn_ros.locomotion.command import Mode
from robocn_ros.machines.loading import presets
from support.plane import brute_force_margin
from support.walks import (
    Walk,
    assert_within_limits,
    configuration,
    foot_corners,
    largest_acceleration,
    mean_twist,
    stance_creep,
    velocity_jumps,
    zero_moment_points,
)

slow = pytest.mark.slow
PRESETS = ["walker", "biped", "bear", "polar", "panda"]


def random_session(walk, seed, orders):
    """Commands from nothing to far too much, and live changes, at random moments."""
    rng = random.Random(seed)
    height = walk.robot.hip_height
    gaits = [gait for gait in walk.motion.gaits() if gait != "custom"]
    changes = {
        "gait": lambda: rng.choice(gaits),
        "frequency": lambda: rng.uniform(0.5, 2.5),
        "height": lambda: height * rng.uniform(0.85, 1.03),
        "step": lambda: height * rng.uniform(0.2, 0.7),
        "lift": lambda: height * rng.uniform(0.05, 0.25),
    }
    walk.go(1.5, 0.1)
    for _ in range(orders):
        if rng.random() < 0.4:
            name = rng.choice(list(changes))
            walk.change(**{name: changes[name]()})
        size = rng.choice([0.0, 0.05, 0.3, 5.0, 5.0])
        twist = [size * rng.uniform(-1, 1) * rng.choice([0, 1, 1]) for _ in range(3)]
        pose = [rng.uniform(-0.1, 0.1), *(rng.uniform(-0.5, 0.5) for _ in range(3))]
        mode = rng.choice([Mode.GO] * 8 + [Mode.STAND, Mode.REST])
        seconds = rng.choice([0.03, 0.3, 1.0, 2.5])
        walk.go(seconds, *twist, pose=pose if rng.random() < 0.3 else (), mode=mode)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=slow) for seed in (1, 2))])
@pytest.mark.parametrize("name", PRESETS)
def test_random_orders_keep_feet_planted_and_joints_smooth_and_within_limits(name, seed):
    walk = Walk(name)
    random_session(walk, f"{name}{seed}", orders=25)
    robot, states = walk.robot, walk.states
    assert_within_limits(robot, states, walk.dt)
    assert any(not foot.contact for state in states for foot in state.feet)

    corners = foot_corners(robot, states)
    planned = np.array([[foot.position for foot in state.feet] for state in states])
    centres = corners.mean(axis=2) + [[0, 0, leg.radius] for leg in robot.legs]
    assert np.linalg.norm(centres - planned, axis=-1).max() < 0.25e-3
    assert corners[..., 2].min() > -1e-3
    if name in ("walker", "biped"):  # A bear has no hip yaw, so its soles pivot in a turn.
        assert stance_creep(robot, states, corners) < 0.5e-3

    assert not np.signbit([[foot.load for foot in state.feet] for state in states]).any()
    assert velocity_jumps([state.joint_positions for state in states], walk.dt) < 0.05


@pytest.mark.parametrize(
    "name", ["walker", *(pytest.param(n, marks=slow) for n in ("biped", "bear"))]
)
def test_accelerations_do_not_grow_as_the_tick_shrinks(name):
    peaks = []
    for dt in (0.004, 0.001):
        walk = Walk(name, dt=dt)
        walk.go(1.5, 0.1)
        walk.change(height=0.93 * walk.robot.hip_height, frequency=1.0)
        walk.go(1.5, 0.05, 0.03, 0.2, pose=(0.0, 0.05, 0.0, 0.0))
        walk.go(2.5)
        peaks.append(largest_acceleration([state.joint_positions for state in walk.states], dt))
    assert peaks[1] < 1.25 * peaks[0]


@pytest.mark.parametrize("name", presets())
def test_each_preset_follows_its_own_cruise_without_a_complaint(name):
    walk = Walk(name, dt=0.02)
    walk.go(4, *walk.settings.cruise)
    states = walk.go(6, *walk.settings.cruise)
    assert walk.says() == ""
    assert mean_twist(states) == pytest.approx(walk.settings.cruise, rel=0.1, abs=0.01)


@pytest.mark.parametrize("name", PRESETS)
def test_each_preset_has_some_speed_in_every_direction(name):
    walk = Walk(name)
    spans = walk.motion.envelope(walk.settings).twist
    assert min(bound.most for span in spans for bound in span) > 0.03


def test_the_tick_rate_does_not_change_the_walk():
    fine, coarse = Walk(dt=0.002), Walk(dt=0.05)
    for walk in (fine, coarse):
        walk.go(4.0, 0.1)
    assert coarse.last.joint_positions == pytest.approx(fine.last.joint_positions, abs=2e-3)


@pytest.mark.parametrize("gait", ["walk", "creep"])
@pytest.mark.parametrize(
    "cruise",
    [
        "[5,0,0]",
        *(pytest.param(c, marks=slow) for c in ("[0.1,0,0]", "[-5,0,0]", "[0,5,0]", "[1,0,3]")),
    ],
)
def test_the_zmp_of_the_exported_joints_stays_inside_the_feet(gait, cruise, capsys):
    assert main(["export", "walker", "--seconds", "7", f"gait:={gait}", f"cruise:={cruise}"]) == 0
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    robot = Walk(gait="stand").robot
    columns = [f"base.{axis}" for axis in ("x", "y", "z", "qx", "qy", "qz", "qw")]
    samples = [np.array([float(row[c]) for c in (*columns, *robot.joint_names)]) for row in rows]
    data, margins = robot.model.createData(), []
    zmps = zero_moment_points(robot.model, samples, 0.01)
    for row, sample, zmp in zip(rows[1:], samples[1:], zmps, strict=False):
        pin.framesForwardKinematics(robot.model, data, sample)
        down = [leg for leg in robot.legs if row[f"{leg.foot}.contact"] == "1"]
        feet = [tuple(data.oMf[leg.frame].translation[:2]) for leg in down]
        margins.append(brute_force_margin(zmp, feet))
    assert min(margins) > 0.002
    assert np.linalg.norm(samples[-1][:2]) > 0.05


@pytest.mark.parametrize("name", ["walker", "biped", "bear"])
def test_the_published_zmp_is_the_real_one_and_the_loads_balance_about_it(name):
    walk = Walk(name, dt=0.002)
    states = walk.go(4.0, 0.08, 0.0, 0.1)
    zmps = zero_moment_points(walk.robot.model, [configuration(s) for s in states], walk.dt)
    errors = np.linalg.norm(np.array(zmps) - [state.zmp for state in states[1:-1]], axis=1)
    assert np.percentile(errors, 95) < 1e-3
    for state in states:
        loads = np.array([foot.load for foot in state.feet])
        assert loads.sum() == pytest.approx(1.0)
        assert loads.min() >= 0.0
        assert all(foot.contact or foot.load == 0.0 for foot in state.feet)
        if name == "walker":
            centre = loads @ [foot.position[:2] for foot in state.feet]
            assert centre == pytest.approx(state.zmp, abs=1e-6)


def test_a_small_corner_in_a_fast_motion_counts_as_a_velocity_jump():
    times = np.arange(0, 2, 0.01)[:, None]
    swinging = np.where(times < 1, np.sin(10 * np.pi * times) ** 3, 0.0)
    assert velocity_jumps(swinging, 0.01) < 0.05
    assert velocity_jumps(swinging + 0.2 * np.maximum(times - 1.5, 0), 0.01) > 0.1
