"""The built-in legged machines, standing free in MuJoCo."""

import math

import numpy as np
import pytest

from robocn_ros.analysis.trial.run import run_trial
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.locomotion.command import Command, Mode, Twist
from robocn_ros.machines.loading import load_setup
from support.walks import attitude
from support.workshop import CORNERS, Sketch, X, Y, dog_points

pytest.importorskip("mujoco")
slow = pytest.mark.slow

SPEED_AND_TILT = {"walk": (0.1, 3.0), "trot": (0.3, 6.0)}


def trial(name, seconds, twist, gait=None, orders=None, feedback="imu", **conditions):
    setup = load_setup(name, {"cruise": twist, **({"gait": gait} if gait else {})})
    return run_trial(
        setup.machine,
        setup.settings,
        seconds,
        orders and (lambda time: Command(setup.settings, Twist(*twist), mode=orders(time))),
        trial_settings=TrialSettings(**conditions),
        feedback=feedback,
    )


def assert_follows(figures, gait, slack=1):
    speed, tilt = SPEED_AND_TILT[gait]
    assert not figures.fell
    assert figures.speed == pytest.approx(speed, rel=0.1 * slack)
    assert figures.tilt < tilt * slack
    assert figures.slip < 0.05 * slack
    assert figures.drift < 0.05 * slack
    assert figures.odometry_error < 0.07 * slack


@pytest.mark.parametrize("seconds", [8, pytest.param(60, marks=slow)])
@pytest.mark.parametrize("gait", SPEED_AND_TILT)
def test_the_quadruped_walks_and_trots_at_the_commanded_speed(gait, seconds):
    assert_follows(trial("walker", seconds, (SPEED_AND_TILT[gait][0], 0, 0), gait).figures, gait)


@slow
@pytest.mark.parametrize("gait", SPEED_AND_TILT)
def test_it_needs_no_sensors_on_a_flat_floor(gait):
    twist = (SPEED_AND_TILT[gait][0], 0, 0)
    assert_follows(trial("walker", 12, twist, gait, feedback="none").figures, gait)


@slow
@pytest.mark.parametrize("error", [-0.3, 0.3])
@pytest.mark.parametrize("gait", SPEED_AND_TILT)
def test_wrong_stiffness_and_late_commands_at_most_double_the_errors(gait, error):
    twist = (SPEED_AND_TILT[gait][0], 0, 0)
    run = trial("walker", 20, twist, gait, stiffness_error=error, command_delay=0.02)
    assert_follows(run.figures, gait, slack=2)


@slow
@pytest.mark.parametrize(
    "conditions",
    [
        {"friction": 0.4},
        {"payload": 0.2},
        *({"slope": math.radians(10), "slope_heading": way} for way in (0, math.pi / 2, math.pi)),
    ],
    ids=str,
)
@pytest.mark.parametrize("gait", SPEED_AND_TILT)
def test_it_stays_up_and_on_its_heading_when_slippery_laden_or_on_a_slope(gait, conditions):
    if "payload" in conditions:
        conditions = {"payload": conditions["payload"] * load_setup("walker", {}).robot().mass}
    run = trial("walker", 12, (SPEED_AND_TILT[gait][0], 0, 0), gait, **conditions)
    assert not run.fell
    assert run.figures.speed > 0.8 * SPEED_AND_TILT[gait][0]
    assert abs(attitude(run.truths[-1])[2]) < math.radians(5)


@slow
@pytest.mark.parametrize(
    ("name", "gait", "twist"),
    [
        *(("walker", "walk", twist) for twist in [(-0.1, 0, 0), (0, 0.1, 0), (0, 0, 0.4)]),
        *(("walker", "trot", twist) for twist in [(-0.3, 0, 0), (0, -0.2, 0), (0, 0, -0.8)]),
        ("walker", "creep", (0.04, 0, 0)),
        *(("biped", "walk", twist) for twist in [(-0.1, 0, 0), (0, 0.03, 0), (0.05, 0, 0.2)]),
        ("bear", "amble", (0.05, 0, 0.2)),
    ],
)
def test_it_goes_backward_sideways_and_round(name, gait, twist):
    run = trial(name, 12, twist, gait)
    assert not run.fell
    figures = run.between(4, 12)
    went = (figures.speed, figures.sideways_speed, figures.turn_rate)
    assert went == pytest.approx(twist, rel=0.1, abs=0.01)
    assert run.figures.tilt < 3.0


@slow
def test_the_biped_takes_forty_steps_then_stops_and_stands():
    run = trial("biped", 28, (0.12, 0, 0), orders=lambda time: Mode.GO if time < 22 else Mode.STAND)
    assert not run.fell
    assert run.figures.steps >= 40
    assert run.between(3, 22).speed == pytest.approx(0.12, rel=0.15)
    assert run.figures.tilt < 6.0
    assert run.states[-1].settled
    assert math.dist(run.truths[-1].com, run.truths[-100].com) < 0.002


@slow
@pytest.mark.parametrize("name", ["bear", "polar", "panda"])
def test_each_bear_ambles(name):
    run = trial(name, 12, (0.1, 0, 0))
    assert not run.fell
    assert run.figures.speed == pytest.approx(0.1, rel=0.15)
    assert run.figures.slip < 0.05


@slow
@pytest.mark.parametrize("name", ["polar", "panda"])
def test_the_narrow_bears_sidestep_and_turn(name):
    run = trial(name, 8, (0, 0.04, 0.25))
    figures = run.between(4, 8)
    assert not run.fell
    assert (figures.sideways_speed, figures.turn_rate) == pytest.approx((0.04, 0.25), rel=0.15)


@slow
def test_the_brown_bear_rears_and_comes_down():
    run = trial("bear", 11, (0, 0, 0), "rear", lambda time: Mode.GO if time < 6 else Mode.STAND)
    assert not run.fell
    pitches = np.degrees([attitude(truth)[1] for truth in run.truths])
    assert -pitches.min() > 45
    assert run.measurements[pitches.argmin()].foot_forces.forces[:2].max() == 0.0
    assert abs(pitches[-1]) < 1
    assert run.measurements[-1].foot_forces.forces.min() > 5.0


@slow
@pytest.mark.parametrize("name", ["walker", "biped", "bear"])
def test_it_rests_and_gets_up_again(name):
    run = trial(name, 9, (0, 0, 0), orders=lambda time: Mode.REST if time < 4.5 else Mode.STAND)
    heights = [truth.base_position[2] for truth in run.truths]
    assert not run.fell
    assert min(heights) < 0.85 * heights[0]
    assert heights[-1] == pytest.approx(heights[0], abs=0.003)


@pytest.mark.parametrize("twist", [(0.05, 0, 0), pytest.param((0, 0.05, 0), marks=slow)])
def test_large_round_feet_do_not_roll_the_robot_ahead_of_its_command(twist, tmp_path):
    dog = Sketch("dog", 'effort="10" velocity="10"')
    dog.link("base", 1.5, np.zeros(3), (0.3, 0.08, 0.05))
    for name, (x, y) in CORNERS.items():
        dog.leg(name, dog_points(x, y, 2.2), [X, Y, Y], [(-3, 3)] * 3, 0.05, 0.003, 0.03)
    (path := tmp_path / "dog.urdf").write_text(dog.text())
    figures = trial(str(path), 8, twist).figures
    assert math.hypot(figures.speed, figures.sideways_speed) == pytest.approx(0.05, rel=0.07)
