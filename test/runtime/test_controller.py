"""Controller as a user's own program meets it."""

import math
import runpy
import subprocess
import sys

import numpy as np
import pytest

from robocn_ros import Controller
from support.manual import ROOT, examples
from support.robot_files import published_file

DT = 0.01
LEVEL = {"orientation": (0, 0, 0, 1), "angular_velocity": (0, 0, 0), "acceleration": (0, 0, 9.81)}


def standing(**settings):
    """The walker, whose joints are where it wants them, and its last state."""
    robot = Controller("walker", **settings)
    state = robot.step(0.0)
    for _ in range(20):
        state = robot.step(DT, positions=state.reference.joint_positions, **LEVEL)
    return robot, state


def test_it_starts_standing_and_a_twist_times_out():
    robot = Controller("walker")
    for _ in range(50):
        state = robot.step(0.02)
    assert state.behaviour.value == "standing" and state.footprint == pytest.approx((0, 0, 0))
    robot.drive(0.1)
    doings = [robot.step(0.02).behaviour.value for _ in range(300)]
    assert (doings[10], doings[-1]) == ("walking", "standing")


@pytest.mark.parametrize(
    ("dt", "readings", "cause"),
    [
        (-DT, {}, "dt: must not be negative"),
        (math.nan, {}, "dt: must be a finite number"),
        ("soon", {}, "dt: must be a finite number"),
        (DT, {"positions": np.zeros(11)}, "positions: must be 12 numbers"),
        (DT, {"positions": np.zeros((12, 1))}, r"shape \(12, 1\)"),
        (DT, {"velocities": np.zeros(12)}, "positions: must be given"),
        (DT, {"orientation": (0, 0, 0)}, "orientation: must be 4 numbers, x, y, z, w"),
        (DT, {"acceleration": "down"}, "acceleration: must be 3 numbers"),
        (DT, {"foot_forces": (1, 2)}, "foot_forces: must be 4 numbers"),
    ],
)
def test_a_bad_argument_is_named_and_changes_nothing(dt, readings, cause):
    (robot, _), (twin, _) = standing(), standing()
    with pytest.raises(ValueError, match=cause):
        robot.step(dt, **readings)
    state, expected = robot.step(DT, **LEVEL), twin.step(DT, **LEVEL)
    assert state.time == expected.time
    assert np.array_equal(state.motors.positions, expected.motors.positions)


@pytest.mark.parametrize("control", ["position", "torque"])
@pytest.mark.parametrize("wild", [math.nan, math.inf, 1e300])
@pytest.mark.parametrize("name", ["positions", *LEVEL])
def test_a_wild_reading_gets_a_notice_and_no_jump(name, wild, control):
    robot, before = standing(control=control)
    readings = {"positions": before.joint_positions, **LEVEL}
    readings[name] = (wild, *readings[name][1:])
    state = robot.step(DT, **readings)
    assert any(f"{name} was left out" in notice.text for notice in state.notices)
    assert np.isfinite(state.motors[:5]).all()
    assert state.motors.positions == pytest.approx(before.motors.positions, abs=0.01)


def test_bad_orders_and_settings_are_refused_with_their_names():
    robot, _ = standing()
    with pytest.raises(ValueError, match="wz"):
        robot.drive(0.1, 0.0, math.nan)
    with pytest.raises(ValueError, match="control"):
        robot.set(control="torque")
    with pytest.raises(ValueError, match="resolution"):
        robot.set_terrain(np.zeros((4, 4)), 0.0, (0, 0))
    with pytest.raises(ValueError, match="contol"):
        Controller("walker", contol="torque")


@pytest.mark.parametrize("control", ["position", "torque"])
def test_the_command_answers_the_gyro(control):
    (robot, state), (twin, _) = standing(control=control), standing(control=control)
    joints = state.joint_positions
    rolled = {**LEVEL, "orientation": (0.05, 0, 0, 0.99875), "angular_velocity": (1, 0, 0)}
    for _ in range(5):
        pushed = robot.step(DT, positions=joints, **rolled)
        calm = twin.step(DT, positions=joints, **LEVEL)
    assert np.abs(np.subtract(pushed.motors[:3], calm.motors[:3])).max() > 0.005


def test_it_loads_no_ros():
    code = "import sys, robocn_ros; robocn_ros.Controller().step(0); print('rclpy' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "False"


def test_the_manuals_example_walks():
    names = {}
    exec(examples("controller.md", "python")[0], names)
    assert names["state"].base_position[0] > 0.2


@pytest.mark.parametrize(
    ("name", "control", "rate", "speed"),
    [
        ("walker", "position", 100, 0.15),
        pytest.param("a1", "position", 100, 0.15, marks=pytest.mark.slow),
        ("a1", "torque", 250, 0.5),
    ],
)
def test_it_walks_in_a_mujoco_loop_that_is_not_ours(name, control, rate, speed):
    pytest.importorskip("mujoco")
    example = runpy.run_path(str(ROOT / "examples" / "own_mujoco_loop.py"))
    robot = Controller(name if name == "walker" else published_file(name), control=control)
    truth, state = example["walk"](robot, rate, speed, 4.0)
    assert truth[0] == pytest.approx(4.0 * speed, rel=0.1)
    assert math.dist(truth, state.base_position) < 0.03 * truth[0]


@pytest.mark.slow
def test_it_runs_on_the_soft_ground_of_that_loop():
    pytest.importorskip("mujoco")
    example = runpy.run_path(str(ROOT / "examples" / "own_mujoco_loop.py"))
    truth, _ = example["walk"](Controller(published_file("go2"), control="torque"), 250, 2.4, 7.0)
    assert truth[0] > 13 and truth[2] > 0.25
