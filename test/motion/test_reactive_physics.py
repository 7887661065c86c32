"""Reactive walking in MuJoCo, with a real robot's senses: a seeded sample of the benchmark."""

import dataclasses
import functools
import math

import numpy as np
import pytest
from lxml import etree

from robocn_ros.analysis.trial.challenges import Challenger
from robocn_ros.analysis.trial.run import run_trial
from robocn_ros.core.state import Behaviour
from robocn_ros.drivers.sim.senses import Senses
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.estimation.margin_watch import MarginWatch, StabilitySettings
from robocn_ros.locomotion.command import Twist
from robocn_ros.locomotion.reactive.force_qp import ForceDistribution
from robocn_ros.machines.loading import load_setup
from robocn_ros.runtime.loop import ControlLoop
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
        ("walker", "position", "tracking", 0.5),  # This seed turns on the spot.
        slow("solo12", "position", "tracking", 0.5),
        slow("hyq", "torque", "tracking", 0.7),
        slow("go2", "torque", "rubble", 0.3),
        slow("go2", "torque", "odometry", 0.03),
        slow("solo12", "torque", "kick", 1.0),
        slow("anymal_b", "torque", "stop", 0.5),
        slow("hyq", "torque", "stop", 0.5),
        slow("anymal_c", "torque", "kerb", 0.2),
        slow("anymal_c", "torque", "speed", 0.7),
        slow("solo8", "torque", "kick", 1.0),
        slow("solo8", "torque", "speed", 0.7),
        slow("solo8", "position", "stop", 0.5),
        slow("g1", "torque", "kerb", 0.04),
        slow("go1", "position", "rubble", 0.12),
        slow("pocket_dog", "position", "kick", 0.6),
        slow("walker", "position", "odometry", 0.05),
    ],
)
def test_a_sample_of_the_table(setup_of, name, control, challenge, size):
    outcome = getattr(Challenger(setup_of(name, control)), challenge)(size, 0)
    assert outcome.passed, (outcome.why, outcome.value)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "control", "challenge", "size", "seed"),
    [
        pytest.param(
            "solo12", "position", "kerb", 0.18, 21, id="both feet skid as one meets a kerb"
        ),
        pytest.param("anymal_c", "torque", "kick", 1.0, 1012, id="a kick drags the lighter foot"),
        pytest.param("anymal_c", "torque", "kick", 1.0, 590044, id="a kick that slow joints trail"),
        pytest.param("go2", "torque", "kick", 1.4, 44, id="a kick as the body drops"),
        pytest.param("hyq", "torque", "kerb", 0.2, 1005, id="a foot slides back off an edge"),
        pytest.param("anymal_c", "torque", "tracking", 0.7, 918768, id="joints at full speed"),
        pytest.param("anymal_c", "torque", "stop", 0.5, 918765, id="a stop at full joint speed"),
        pytest.param("hyq", "torque", "stop", 0.5, 911552, id="a step home from off the diagonal"),
        pytest.param("b1", "torque", "stop", 0.5, 911555, id="a stop that lands fast"),
        pytest.param("anymal_c", "torque", "stop", 0.5, 3040, id="a stop told at a lift"),
        pytest.param("solo12", "position", "stop", 0.5, 95862, id="the same, on servos"),
    ],
)
def test_hard_cases_of_the_table(setup_of, name, control, challenge, size, seed):
    slowed = {"joint_speed": 6} if control == "position" else {}
    assert getattr(Challenger(setup_of(name, control, **slowed)), challenge)(size, seed).passed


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


@pytest.mark.slow
def test_with_a_map_a_go2_goes_up_and_down_a_buildings_stairs(setup_of):
    flight = {"terrain_height": 0.17, "terrain_tread": 0.28}
    challenger = Challenger(setup_of("go2", "torque"), flight, sight="seen")
    assert sum(challenger.stairs(0.5, seed).passed for seed in range(3)) >= 2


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


@pytest.mark.parametrize(
    ("speed", "stiffness_error"), [(-0.45, -0.45), slow(0.7, -0.3), slow(-0.1, -0.5)]
)
def test_servos_that_lag_more_than_was_thought_are_not_taken_for_a_wall(
    setup_of, speed, stiffness_error
):
    trial = walk(setup_of("walker", "position"), 5, speed, stiffness_error=stiffness_error)
    assert first_told(trial, "blocked") == math.inf
    assert trial.between(3, 5).speed == pytest.approx(speed, rel=0.05)


@pytest.mark.parametrize(
    ("name", "settings"), [("narrow_dog", {}), slow("solo12", {"joint_speed": 6})]
)
def test_servos_that_cannot_keep_up_slow_the_robot_and_say_so(setup_of, name, settings):
    trial = walk(setup_of(name, "position", **settings), 5, 9.0, stiffness_error=-0.5)
    assert not trial.fell and first_told(trial, "by servos that fall behind") < 2.5
    assert trial.between(3, 5).speed > 0.2


@pytest.mark.slow
def test_a_shove_that_runs_a_hip_to_its_stop_does_not_vault_the_body_over(setup_of):
    shoves = [{"kick": 2.9, "kick_heading": 1.57, "kick_time": 1.0 + 0.08 * n} for n in range(4)]
    assert not any(walk(setup_of("hyq", "torque"), 3, 0.4, **shove).fell for shove in shoves)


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


@pytest.mark.parametrize(("name", "speed"), [("walker", 0.2), ("biped", 0.12)])
def test_a_pwm_drivers_late_and_rounded_echo_counts_as_no_feedback(name, speed):
    setup, sent, step = load_setup(name, {}), [], 0.0077

    def echoed(joints, run):
        sent.append(repeated(joints, run).positions)
        return dataclasses.replace(joints, positions=np.round(sent[-3:][0] / step) * step)

    echo, none = walk(setup, 4, speed, reporting(echoed)), walk(setup, 4, speed, senses="pwm")
    assert not echo.fell and echo.between(2, 4).tilt < 3
    assert echo.between(2, 4).speed == pytest.approx(none.between(2, 4).speed, rel=0.05)


def test_once_its_servos_carry_nothing_it_says_that_it_is_lifted(setup_of):
    hanging = reporting(lambda joints, run: repeated(joints, run) if run.time > 1 else joints)
    assert 1.0 < first_told(walk(setup_of("walker", "position"), 3, 0.0, hanging), "lifted") < 3.0


def test_a_lifted_robot_soon_forgets_a_wrong_velocity(setup_of):
    hanging = reporting(lambda joints, run: repeated(joints, run) if run.time > 1 else joints)

    def operator(run):
        hanging(run)
        if 2.995 < run.time < 3.005:
            run.loop._estimator._odometry._filter.state[1, 0] = 1.5

    trial = walk(setup_of("walker", "position"), 3.05, 0.0, operator)
    assert first_told(trial, "lifted") < 2.9
    assert abs(beliefs(trial)[-1].linear_velocity[0]) < 0.05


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
            monkeypatch.setattr(ForceDistribution, "solve", lambda *arguments: None)
        else:
            monkeypatch.undo()

    trial = walk(setup_of("go2", "torque"), 2.5, 0.3, operator)
    assert not trial.fell and 1.0 < first_told(trial, "QP failed") < 1.1


def test_standing_it_steps_out_of_a_shove_and_stands_again(setup_of):
    trial = walk(setup_of("go2", "torque"), 4, 0.0, kick=1.2, kick_time=0.5, kick_heading=1.5)
    assert not trial.fell and trial.figures.steps >= 4
    assert beliefs(trial)[-1].behaviour is Behaviour.STAND


@pytest.mark.parametrize(("name", "control"), [("walker", "position"), slow("go2", "torque")])
def test_told_to_rest_in_mid_walk_it_is_not_settled_until_it_is_down(setup_of, name, control):
    def operator(run):
        if run.time >= 1.5 and run.last.state.behaviour is not Behaviour.REST:
            run.loop.arbiter.rest()

    states = beliefs(walk(setup_of(name, control), 5, 0.3, operator))
    first = next(state for state in states if state.time > 1.5 and state.settled)
    assert first.base_position[2] < 0.85 * states[0].base_position[2]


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
def test_with_no_joint_feedback_it_takes_a_shove_and_a_kerb(setup_of, condition):
    setup = setup_of("walker", "position")
    trials = [walk(setup, 14, 0.12, senses="pwm", seed=seed, **condition) for seed in range(3)]
    assert not any(trial.fell for trial in trials)
    speed = np.mean([trial.between(4, 14).speed for trial in trials])
    assert speed == pytest.approx(0.12, rel=0.25)


@pytest.mark.parametrize(
    ("name", "speed"), [("walker", 0.2), slow("walker", -0.2), slow("go1", 0.2), slow("go1", 0.5)]
)
def test_with_no_joint_feedback_it_keeps_its_speed_on_servos_of_known_gain(setup_of, name, speed):
    trial = walk(setup_of(name, "position"), 5, speed, senses="pwm", stiffness_error=1e-9)
    assert trial.between(2, 5).speed == pytest.approx(speed, rel=0.06)


@pytest.mark.parametrize(
    "missing", [("efforts",), slow(("velocities",)), slow(("efforts", "velocities"))]
)
def test_torque_motors_need_report_only_their_positions(setup_of, monkeypatch, missing):
    read = Senses.read

    def partly(senses, joints, *rest):
        return read(senses, dataclasses.replace(joints, **dict.fromkeys(missing)), *rest)

    monkeypatch.setattr(Senses, "read", partly)
    trial = walk(setup_of("go2", "torque"), 3, 0.5)
    assert not trial.fell and trial.between(1.5, 3).speed == pytest.approx(0.5, rel=0.1)


@pytest.mark.parametrize("twist", [(0, 0.04, 0), slow((0, 0, 0.3))])
def test_slow_servos_keep_the_body_level_at_a_crawl(setup_of, twist):
    def operator(run):
        run.loop.arbiter.drive(Twist(*twist))

    trial = walk(setup_of("pocket_dog", "position", joint_speed=3.2), 5, 0.0, operator)
    assert trial.figures.tilt < 6 and trial.figures.steps > 20


@pytest.mark.parametrize(
    ("name", "velocity"), [slow("walker", 0.03), ("walker", 0.3j), slow("go1", -0.35j)]
)
def test_on_servos_the_body_neither_wobbles_at_a_crawl_nor_surges_sideways(
    setup_of, name, velocity
):
    def operator(run):
        run.loop.arbiter.drive(Twist(velocity.real, velocity.imag))

    trial = walk(setup_of(name, "position"), 6, 0.0, operator)
    strays = [complex(*t.com[:2]) - velocity * t.time for t in trial.truths if t.time > 2]
    assert not trial.fell and np.std(strays) < 0.04 * trial.robot.standing_height


@pytest.mark.parametrize("name", ["cat", slow("solo8")])
def test_legs_with_no_sideways_joint_turn_at_the_rate_asked(setup_of, name):
    def operator(run):
        run.loop.arbiter.drive(Twist(0.05, 0, 0.4))

    trial = walk(setup_of(name, "position"), 5, 0.0, operator)
    assert not trial.fell and trial.between(2, 5).turn_rate == pytest.approx(0.4, rel=0.1)


def stopped_after(twist, seconds):
    return lambda run: run.loop.arbiter.drive(twist if run.time < seconds else Twist())


@pytest.mark.parametrize(
    ("name", "control", "twist", "seconds"),
    [
        ("cat", "position", Twist(-0.25, 0, -0.3), 1.1),
        slow("solo8", "torque", Twist(wz=0.35), 1.5),
        slow("octopod", "torque", Twist(wz=-1.3), 0.6),
    ],
)
def test_it_comes_to_a_stand_after_a_turn(setup_of, name, control, twist, seconds):
    trial = walk(setup_of(name, control), seconds + 2.5, 0.0, stopped_after(twist, seconds))
    assert not trial.fell and trial.figures.steps > 2
    assert all(state.reference.settled for state in beliefs(trial)[-20:])


@pytest.mark.parametrize(("name", "sense"), [("go2", "imu"), slow("anymal_c", "joints")])
def test_a_torque_robot_that_loses_a_sense_is_not_kicked_at_the_hand_over(setup_of, name, sense):
    def operator(run):
        if not run.time:
            step = run.loop.step
            run.loop.step = lambda time, sensed, *rest: step(
                time, dataclasses.replace(sensed, **{sense: None}) if time > 1.5 else sensed, *rest
            )

    trial = walk(setup_of(name, "torque"), 2.2, 0.5, operator)
    limit, demands = trial.robot.effort, []
    for tick in trial.ticks:
        motors, joints = tick.state.motors, tick.measurement.joints
        assert (np.abs(motors.efforts) <= limit).all()
        if 1.5 < tick.truth.time < 1.53:
            springs = motors.kp * (motors.positions - joints.positions)
            dampers = motors.kd * (motors.velocities - joints.velocities)
            demands.append(np.abs((motors.efforts + springs + dampers) / limit).max())
    assert not trial.fell and max(demands) < 2


def test_torque_legs_with_no_sideways_joint_ease_into_their_stance(setup_of):
    setup = setup_of("solo8", "torque")
    robot, sensed = setup.robot(), walk(setup, 0.05, 0.0).ticks[-1].measurement
    loop, crouch = ControlLoop(robot, setup.motion(robot), setup.settings), 1.5 * robot.stance
    for tick in range(5):
        time = 0.004 * tick
        joints = dataclasses.replace(sensed.joints, stamp=time, positions=crouch)
        imu = dataclasses.replace(sensed.imu, stamp=time)
        now = dataclasses.replace(sensed, joints=joints, imu=imu)
        motors = loop.step(time, now, 0.004 * bool(tick)).motors
        assert np.abs(motors.positions - crouch).max() < 0.1


@pytest.mark.slow
def test_heavy_feet_on_weak_servos_do_not_run_away_with_it(tmp_path):
    description = etree.parse(file_of("go2", tmp_path))
    for mass in description.xpath("//link[contains(@name, '_foot')]/inertial/mass"):
        mass.set("value", "1.0")
    for ball in description.xpath("//link[contains(@name, '_foot')]//sphere"):
        ball.set("radius", "0.086")
    for limit in description.xpath("//limit"):
        limit.attrib.update({"velocity": "10", "effort": "23.7"})
    description.write(tmp_path / "booted.urdf")
    trial = walk(load_setup(str(tmp_path / "booted.urdf"), {}), 10, 0.12, senses="ideal")
    assert not trial.fell and trial.between(6, 10).speed == pytest.approx(0.12, rel=0.2)


def test_a_long_trot_on_servos_does_not_creep_past_its_command():
    trial = walk(load_setup("walker", {"gait": "trot"}), 16, 0.3)
    assert not trial.fell and trial.between(12, 16).speed == pytest.approx(0.3, rel=0.015)
