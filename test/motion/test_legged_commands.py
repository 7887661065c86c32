"""What the legged planner does with each command and live setting."""

import dataclasses
import re

import numpy as np
import pytest

from robocn_ros.core.errors import SettingsError
from robocn_ros.core.measurement import Measurement
from robocn_ros.locomotion.command import Command, Mode, Twist
from robocn_ros.locomotion.legged import LeggedMotion
from support.stepping import stepped
from support.walks import (
    Walk,
    assert_within_limits,
    attitude,
    foot_corners,
    landings,
    mean_twist,
)


def cycles_per_second(states):
    phases = np.unwrap([state.phase for state in states], period=1.0)
    return (phases[-1] - phases[0]) / (states[-1].time - states[0].time)


@pytest.fixture
def walk():
    return Walk(dt=0.02)


@pytest.mark.parametrize("twist", [(0.1, 0, 0), (-0.05, 0.05, 0), (0.05, 0, -0.3)])
def test_it_goes_at_the_commanded_twist_and_reports_it_in_its_own_frame(walk, twist):
    walk.go(3, *twist)
    states = walk.go(4 / walk.motion.resolved(walk.settings)["frequency"], *twist)
    assert mean_twist(states) == pytest.approx(twist, abs=1e-4)
    assert np.mean([s.linear_velocity[:2] for s in states], axis=0) == pytest.approx(
        twist[:2], abs=0.01
    )
    assert walk.says() == ""


@pytest.mark.parametrize("name", ["walker", "biped", "bear"])
def test_a_zero_command_brings_every_foot_home_and_stands(name):
    walk = Walk(name, dt=0.02)
    walk.go(3.3, 0.1, 0, 0.1)
    assert not walk.last.settled
    walk.go(4)
    assert walk.last.settled
    assert all(foot.contact for foot in walk.last.feet)
    assert walk.last.joint_positions == pytest.approx(walk.states[0].joint_positions, abs=0.05)
    assert np.abs(walk.last.joint_velocities).max() < 0.01


@pytest.mark.parametrize("seconds", [3.0, 3.04, 3.08, 3.3, 3.6])
def test_it_is_never_settled_while_a_joint_still_moves(seconds):
    walk = Walk(dt=0.04)
    walk.go(seconds, 0.1)
    settled = [state.joint_velocities for state in walk.go(5) if state.settled]
    assert np.abs(settled).max() < 0.02


def test_the_step_lengthens_first_and_only_then_the_frequency_rises():
    walk = Walk(dt=0.02, frequency=0.8, step=0.1)
    full = 0.1 * 0.8 / 0.78
    for speed, frequency in [(0.5 * full, 0.8), (full, 0.8), (1.3 * full, 1.3 * 0.8)]:
        walk.go(4, speed)
        assert cycles_per_second(walk.go(2, speed)) == pytest.approx(frequency, rel=1e-3)


def test_too_much_is_scaled_along_its_own_direction_and_the_limit_is_named(walk):
    walk.go(4, 3.0, -1.0, 2.0)
    vx, vy, wz = mean_twist(walk.go(2, 3.0, -1.0, 2.0))
    assert 0.05 < vx < 0.3
    assert (vy / vx, wz / vx) == pytest.approx((-1 / 3, 2 / 3), rel=1e-2)
    assert "cmd_vel is scaled to" in walk.says()
    assert "step and frequency" in walk.says()


def test_slow_motors_bound_the_speed_and_are_named(walk, tmp_path):
    slow = tmp_path / "slow.urdf"
    slow.write_text(re.sub(r'velocity="[^"]*"', 'velocity="2"', walk.robot.urdf))
    walk = Walk(slow, dt=0.02, file_limits=True)
    states = walk.go(12, 1.0)
    assert "the velocity limit of" in walk.says()
    assert 0.005 < mean_twist(states[300:])[0] < 0.1
    assert np.abs([state.joint_velocities for state in states]).max() < 1.95  # not by clipping


def test_body_pose_moves_the_body_over_planted_feet(walk):
    start = walk.last
    walk.go(4, pose=(-0.02, 0.1, -0.05, 0.1))
    assert walk.last.base_position[2] - start.base_position[2] == pytest.approx(-0.02, abs=1e-3)
    assert attitude(walk.last) == pytest.approx((0.1, -0.05, 0.1), abs=2e-3)
    assert [foot.position for foot in walk.last.feet] == [foot.position for foot in start.feet]
    walk.go(4, pose=(1.0, 0, 0, 0))
    assert "body_pose is scaled" in walk.says()


def test_rest_stops_then_lowers_the_body_and_it_gets_up_before_it_walks(walk):
    standing = walk.last.base_position[2]
    walk.go(2, 0.1)
    states = walk.go(7, 0.1, mode=Mode.REST)
    assert walk.last.settled
    assert walk.last.base_position[2] < 0.7 * standing
    states += walk.go(5, 0.1)
    stepping = [s for s in states if not all(foot.contact for foot in s.feet)]
    assert stepping[-1].time > walk.last.time - 1
    assert min(state.base_position[2] for state in stepping) > 0.93 * standing


def test_gait_height_and_lift_change_while_walking(walk):
    walk.go(3, 0.1)
    walk.change(gait="trot", height=0.2, lift=0.02)
    walk.go(7, 0.1)
    states = walk.go(2, 0.1)
    assert list(landings(states, 0)) == list(landings(states, 3))
    assert walk.last.base_position[2] == pytest.approx(0.2, abs=1e-3)
    assert foot_corners(walk.robot, states)[..., 2].max() == pytest.approx(0.02, abs=1e-3)
    assert mean_twist(states)[0] == pytest.approx(0.1)


def test_a_custom_gait_lands_each_foot_at_its_offset():
    offsets = (0.3, 0.8, 0.05, 0.55)
    walk = Walk(gait="custom", duty=0.85, offsets=offsets)
    walk.go(2, 0.03)
    states = walk.go(4, 0.03)
    for foot, offset in enumerate(offsets):
        assert states[landings(states, foot)[0]].phase == pytest.approx(offset, abs=0.01)


def test_feet_that_would_swap_at_one_instant_are_given_time_to():
    walk = Walk(gait="custom", duty=0.75, offsets=(0.25, 0.75, 0.0, 0.5))
    assert min(state.zmp_margin for state in walk.go(5, 0.05)) > 0.002


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"gait": "trott"}, "did you mean trot"),
        ({"gait": "trott", "step": -1}, "step: .*gait: "),
        ({"height": 0.5}, "do not reach"),
        ({"phase": 0.5}, "smooth:=false"),
        ({"gait": "custom", "offsets": (0.0, 0.5)}, "has 4 legs"),
    ],
)
def test_a_change_that_cannot_take_effect_is_refused_with_the_reason(walk, change, cause):
    with pytest.raises(SettingsError, match=cause):
        walk.change(**change)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("walker", {"gait": "pace"}),
        ("biped", {"gait": "stride"}),
        ("walker", {"gait": "trot", "frequency": 0.5}),
    ],
)
def test_a_gait_that_would_fall_says_that_it_is_for_show(name, settings):
    walk = Walk(name, dt=0.02, **settings)
    assert "for show only" in walk.motion.problems()[0]
    assert mean_twist(walk.go(6, 0.05)[-50:])[0] == pytest.approx(0.05)


@pytest.mark.parametrize("settings", [{"gait": "stand"}, {"frequency": 0}, {"step": 0}])
def test_settings_that_allow_no_step_stand_and_say_so(settings):
    walk = Walk(dt=0.02, **settings)
    assert all(state.settled for state in walk.go(2, 0.1))
    assert "cmd_vel" in walk.says()


def test_an_absurdly_slow_gait_still_gives_finite_states():
    walk = Walk(dt=0.05, frequency=1e-4)
    assert_within_limits(walk.robot, walk.go(2, 0.1), walk.dt)
    assert "raised to the least" in walk.says()


def test_a_robot_that_cannot_crouch_still_gets_up_from_rest(walk):
    robot = dataclasses.replace(walk.robot, rest=walk.robot.stance)
    walk.motion = LeggedMotion(robot, walk.settings)
    walk.go(1, mode=Mode.REST)
    assert mean_twist(walk.go(4, 0.1)[-50:])[0] == pytest.approx(0.1)


def test_the_body_buys_its_sway_with_roll_up_to_the_limit():
    for limit in (0.0, 0.05):
        states = Walk("biped", dt=0.02, roll_limit=limit, pitch_limit=0).go(4, 0.1)
        rolls = np.array([attitude(state)[0] for state in states])
        assert 0.5 * limit <= np.abs(rolls).max() <= limit + 1e-9
    alone = [
        (state, roll)
        for state, roll in zip(states, rolls, strict=True)
        if not state.feet[1].contact
    ]
    assert np.mean([roll for _, roll in alone]) < -0.02  # over the left foot


def test_with_motors_a_live_change_that_they_could_not_follow_is_not_taken():
    walk = Walk(dt=0.02)
    weak = dataclasses.replace(walk.robot, effort=np.full(12, 5.0))
    walk.motion = LeggedMotion(weak, walk.settings)
    assert walk.motion.problems() == []
    walk.motion.drives_motors = True
    with pytest.raises(SettingsError, match="for show only"):
        walk.change(gait="pace")
    walk.change(height=0.14)
    walk.go(4, 0.05)
    assert "not in force" in walk.says()
    assert "effort limit" in walk.says()
    assert walk.last.base_position[2] > 0.22


def test_a_very_slow_gait_still_stops_in_seconds():
    walk = Walk(dt=0.05, frequency=0.05)
    walk.go(12, 0.005)
    assert not all(foot.contact for foot in walk.last.feet)
    assert walk.go(9)[-1].settled


def test_slivers_of_a_tick_do_not_corrupt_the_dynamics():
    walk = Walk("biped")
    for _ in range(150):
        for walk.dt in (0.02, 1e-6):
            walk.go(walk.dt, 0.1)
    assert min(state.zmp_margin for state in walk.states) > 0.0
    assert (np.abs([state.joint_efforts for state in walk.states]) < walk.robot.effort).all()


def test_a_step_of_no_time_repeats_the_pose(walk):
    before = walk.go(2.1, 0.1)[-1]
    again = stepped(walk.motion, 1e6, 0.0, Command(walk.settings, Twist(0.1)), Measurement())
    assert again.time == 1e6
    assert (again.motors.positions == before.motors.positions).all()
