"""Reactive walking in MuJoCo, with a real robot's senses: a seeded sample of the benchmark."""

import dataclasses
import functools
import math

import numpy as np
import pytest

from robocn_ros.analysis.trial.challenges import Challenger
from robocn_ros.analysis.trial.run import run_trial
from robocn_ros.core.state import Behaviour
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.estimation.margin_watch import MarginWatch, StabilitySettings
from robocn_ros.locomotion.command import Twist
from robocn_ros.locomotion.reactive.force_qp import ForceDistribution
from robocn_ros.machines.loading import load_setup
from robocn_ros.terrain.height_map import HeightMap
from support.robot_files import file_of

pytest.importorskip("mujoco")


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.fixture(scope="module")
def setup_of(tmp_path_factory):
    folder = tmp_path_factory.mktemp("robots")

    @functools.cache
    def setup(name, control, **settings):
        source = name if name == "walker" else str(file_of(name, folder))
        return load_setup(source, {"control": control, **settings})

    return setup


@pytest.mark.parametrize(
    ("name", "control", "challenge", "size"),
    [
        ("go2", "torque", "speed", 1.5),
        ("go2", "torque", "kick", 1.0),
        ("go2", "torque", "kerb", 0.35),
        ("go2", "torque", "stop", 0.5),
        ("walker", "position", "kick", 0.6),
        ("walker", "position", "kerb", 0.18),
        slow("go2", "torque", "rubble", 0.3),
        slow("go2", "torque", "odometry", 0.03),
        slow("solo12", "torque", "kick", 1.0),
        slow("anymal_c", "torque", "kerb", 0.2),
        slow("anymal_c", "torque", "speed", 0.7),
        slow("solo8", "torque", "kick", 1.0),
        slow("go1", "position", "rubble", 0.12),
        slow("pocket_dog", "position", "kick", 0.6),
        slow("walker", "position", "odometry", 0.05),
    ],
)
def test_a_sample_of_the_table(setup_of, name, control, challenge, size):
    outcome = getattr(Challenger(setup_of(name, control)), challenge)(size, 0)
    assert outcome.passed, (outcome.why, outcome.value)


@pytest.mark.slow
def test_stepping_off_a_kerb_it_never_lifts_all_four_feet(setup_of):
    outcome = Challenger(setup_of("go1", "torque")).kerb(0.35, 1)
    assert outcome.passed
    assert all(state.reference.support for state in beliefs(outcome.trial))


@pytest.mark.slow
def test_the_preview_planner_alone_does_not_cross_that_kerb(setup_of):
    assert not Challenger(setup_of("walker", "position", reactive=False)).kerb(0.18, 0).passed


@pytest.mark.slow
def test_with_a_map_a_go2_takes_stairs(setup_of):
    assert Challenger(setup_of("go2", "torque"), sight="seen").stairs(0.35, 0).passed


def walk(setup, seconds, speed, operator=None, **conditions):
    robot, settings = setup.robot(), setup.settings
    senses = "torque" if settings.control == "torque" else "servo"
    return run_trial(
        (robot, setup.motion(robot)),
        settings.updated(cruise=(speed, 0, 0), cmd_vel_timeout=0),
        seconds,
        trial_settings=TrialSettings.from_values({"senses": senses, "friction": 0.8, **conditions}),
        operator=operator,
    )


def beliefs(trial):
    return [tick.state for tick in trial.ticks]


def first_told(trial, words):
    times = (s.time for s in beliefs(trial) if any(words in notice.text for notice in s.notices))
    return next(times, math.inf)


@pytest.mark.parametrize(
    ("name", "control", "speed"), [("walker", "position", 0.12), slow("go2", "torque", 0.35)]
)
def test_at_a_wall_it_says_blocked_and_its_odometry_stops(setup_of, name, control, speed):
    trial = walk(setup_of(name, control), 9, speed, terrain="kerb", terrain_height=0.6)
    size, stopped_at = trial.robot.standing_height, trial.truths[-1].base_position[0]
    met = next(t.time for t in trial.truths if t.base_position[0] > stopped_at - 0.1 * size)
    assert not trial.fell and met - 0.5 < first_told(trial, "blocked") < met + 2.0
    assert beliefs(trial)[-1].base_position[0] - stopped_at < size


def reporting(change):
    """An operator under which the joints report `change(joints, run)`."""

    def operator(run):
        if not run.time:
            step = run.loop.step
            run.loop.step = lambda time, sensed, *rest: step(
                time, dataclasses.replace(sensed, joints=change(sensed.joints, run)), *rest
            )

    return operator


def padded(joints, run):
    zeros = np.zeros(len(joints.positions))
    return dataclasses.replace(joints, velocities=zeros, efforts=zeros)


def repeated(joints, run):
    sent = run.last.state.motors.positions if run.last else joints.positions
    return dataclasses.replace(joints, positions=sent)


def test_zeros_for_what_a_driver_does_not_measure_are_not_believed(setup_of):
    trial = walk(setup_of("walker", "position"), 4, 0.2, reporting(padded))
    assert not trial.fell and first_told(trial, "blocked") == math.inf
    assert trial.between(2, 4).speed == pytest.approx(0.2, rel=0.05)


def test_a_driver_that_repeats_its_commands_is_not_taken_to_be_lifted(setup_of):
    trial = walk(setup_of("walker", "position"), 4, 0.2, reporting(repeated))
    assert not trial.fell and first_told(trial, "blocked") == math.inf
    assert trial.between(2, 4).speed > 0.19  # With no feedback it runs fast: see docs/walking.md.


def test_once_its_servos_carry_nothing_it_says_that_it_is_lifted(setup_of):
    hanging = reporting(lambda joints, run: repeated(joints, run) if run.time > 1 else joints)
    assert 1.0 < first_told(walk(setup_of("walker", "position"), 3, 0.0, hanging), "lifted") < 3.0


@pytest.mark.parametrize("rise", [0.5, -0.5])
def test_it_stops_before_a_wall_or_a_drop_on_the_map(setup_of, rise):
    def operator(run):
        heights = np.zeros((100, 100))
        heights[75:] = rise
        run.loop.terrain = HeightMap(heights, 0.02, (-1.0, -1.0))

    trial = walk(setup_of("walker", "position"), 4, 0.12, operator)
    assert first_told(trial, "stopped at a " + ("wall" if rise > 0 else "drop")) < 4
    assert 0.3 < trial.truths[-1].foot_positions[:, 0].max() < 0.5


@pytest.mark.parametrize("control", ["position", slow("torque")])
def test_losing_the_imu_in_mid_walk_hands_over_without_a_jump(setup_of, control):
    def operator(run):
        if not run.time:
            step = run.loop.step
            run.loop.step = lambda time, sensed, *rest: step(
                time, dataclasses.replace(sensed, imu=None) if time > 2.0 else sensed, *rest
            )

    trial = walk(setup_of("walker", control), 7, 0.12, operator)
    assert not trial.fell and 2.0 < first_told(trial, "IMU is lost") < 2.2
    moves = np.abs(np.diff([s.motors.positions for s in beliefs(trial)], axis=0)).max(axis=1)
    lost = len(moves) * 2 // 7
    assert moves[lost:].max() <= max(moves[:lost].max(), 0.3 * (control == "torque"))
    assert np.abs(np.diff([s.base_position for s in beliefs(trial)], axis=0)).max() < 0.01
    assert trial.between(5.5, 7.0).speed == pytest.approx(0.12, rel=0.2)


def test_a_qp_that_fails_gives_a_notice_and_the_robot_stays_up(setup_of, monkeypatch):
    def operator(run):
        if 1.0 < run.time < 1.1:
            monkeypatch.setattr(ForceDistribution, "forces", lambda *arguments: None)
        else:
            monkeypatch.undo()

    trial = walk(setup_of("go2", "torque"), 2.5, 0.3, operator)
    assert not trial.fell and 1.0 < first_told(trial, "QP failed") < 1.1


def test_standing_it_steps_out_of_a_shove_and_stands_again(setup_of):
    trial = walk(setup_of("go2", "torque"), 4, 0.0, kick=1.2, kick_time=0.5, kick_heading=1.5)
    assert not trial.fell and trial.figures.steps >= 4
    assert beliefs(trial)[-1].behaviour is Behaviour.STAND


def test_a_flying_trot_is_not_said_to_be_tipping(setup_of):
    states, watch = beliefs(walk(setup_of("go2", "torque"), 3.5, 2.2)), MarginWatch()
    assert any(not state.support for state in states)
    assert not any(watch.update(state, StabilitySettings()) for state in states)


def test_a_new_command_shows_within_a_tenth_of_a_second(setup_of):
    def operator(run):
        run.loop.arbiter.drive(Twist(0.8 * (run.time > 1.0)))

    trial = walk(setup_of("go2", "torque"), 1.1, 0.0, operator)
    assert trial.truths[-1].linear_velocity[0] > 0.05


@pytest.mark.parametrize(
    ("name", "control", "speed", "condition"),
    [
        slow("walker", "position", 0.2, {"payload": 1.41}),
        slow("walker", "position", 0.2, {"friction": 0.4}),
        slow("go2", "torque", 0.8, {"payload": 3.2}),
        slow("go2", "torque", 0.8, {"friction": 0.4}),
    ],
)
def test_it_walks_where_its_model_is_wrong(setup_of, name, control, speed, condition):
    trial = walk(setup_of(name, control), 8, speed, **condition)
    assert not trial.fell and trial.between(6, 8).speed == pytest.approx(speed, rel=0.1)
    assert first_told(trial, "tipping") == first_told(trial, "blocked") == math.inf


@pytest.mark.slow
@pytest.mark.parametrize("condition", [{"kick": 0.8}, {"terrain": "kerb", "terrain_height": 0.04}])
def test_with_no_joint_feedback_it_stays_up_though_its_speed_is_rough(setup_of, condition):
    trial = walk(setup_of("walker", "position"), 14, 0.12, senses="pwm", **condition)
    assert not trial.fell and trial.between(4, 14).speed == pytest.approx(0.12, rel=0.5)


@pytest.mark.parametrize("twist", [(0, 0.04, 0), slow((0, 0, 0.3))])
def test_slow_servos_keep_the_body_level_at_a_crawl(setup_of, twist):
    def operator(run):
        run.loop.arbiter.drive(Twist(*twist))

    trial = walk(setup_of("pocket_dog", "position", joint_speed=3.2), 5, 0.0, operator)
    assert trial.figures.tilt < 6 and trial.figures.steps > 20
