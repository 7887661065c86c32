import math
import random

import numpy as np
import pinocchio as pin
import pytest

from robocn_ros.core.errors import SettingsError
from robocn_ros.core.state import NO_SUPPORT
from robocn_ros.solvers import solve_walker, walker_gaits, walker_limits
from support.bodies import Exact, link_poses

UNIT = 0.005
PRESETS = {4: "walker", 2: "biped"}
NAMES = {
    "port": "left",
    "starboard": "right",
    "fore-port": "front_left",
    "fore-starboard": "front_right",
    "hind-port": "hind_left",
    "hind-starboard": "hind_right",
}


def assert_matches(walker, state, solved):
    poses, robot = link_poses(walker.robot, state), walker.robot
    for leg in solved.legs:
        name = NAMES[leg.name]
        foot, hip = poses[f"{name}_foot"], poses[f"{name}_thigh"]
        wanted = UNIT * np.array([leg.foot.y, -leg.foot.x, leg.clearance])
        assert math.dist(foot.translation, wanted) < 1e-6
        assert hip.translation == pytest.approx(
            UNIT * np.array([leg.hip.y, -leg.hip.x, leg.hip_height]), abs=1e-6
        )
        if solved.count == 2:
            assert foot.rotation == pytest.approx(np.eye(3), abs=1e-6)
        told = state.feet[robot.feet.index(f"{name}_foot")]
        assert (told.contact, told.load) == (leg.contact, pytest.approx(leg.load))
    assert state.margin == pytest.approx(NO_SUPPORT if solved.airborne else solved.margin * UNIT)
    assert (robot.lower <= state.joint_positions).all()
    assert (state.joint_positions <= robot.upper).all()
    assert not state.notices


@pytest.mark.parametrize(("legs", "gait"), [(n, g) for n in PRESETS for g in walker_gaits(n)])
def test_hips_and_feet_are_the_solvers_in_every_gait(legs, gait):
    walker = Exact(PRESETS[legs], gait=gait)
    for phase in np.arange(0.003, 1, 0.025):
        assert_matches(walker, walker.at(phase), solve_walker(legs=legs, gait=gait, phase=phase))


@pytest.mark.parametrize("count", [8, pytest.param(80, marks=pytest.mark.slow)])
def test_any_settings_are_either_matched_or_refused(count):
    dice, accepted = random.Random(count), 0
    for _ in range(count):
        legs = dice.choice([2, 4])
        limits = walker_limits[legs]
        options = {name: dice.choice([0, 1, dice.random()]) for name in ("height", "step", "lift")}
        sizes = {
            name: getattr(limits, name) * dice.uniform(0.75, 1.4)
            for name in ("half_width", "half_length", "femur", "tibia", "hull", "inset")
        }
        tilts = {name: dice.uniform(0, 30) for name in ("roll_limit", "pitch_limit")}
        same = {
            "gait": dice.choice(walker_gaits(legs)),
            "knee": dice.choice(["fore", "aft"]),
            "lean": (dice.uniform(-1, 1), dice.uniform(-1, 1)),
        }
        low, high = limits.clearance
        try:
            walker = Exact(
                PRESETS[legs],
                height=UNIT * (low + (high - low) * options["height"]),
                step=2 * UNIT * limits.travel * options["step"],
                lift=UNIT * limits.swing * options["lift"],
                **{name: UNIT * size for name, size in sizes.items()},
                **{name: math.radians(tilt) for name, tilt in tilts.items()},
                **same,
            )
        except SettingsError:
            continue
        accepted += 1
        for phase in (dice.random() for _ in range(20)):
            solved = solve_walker(legs=legs, phase=phase, **options, **sizes, **tilts, **same)
            assert_matches(walker, walker.at(phase), solved)
    assert accepted >= count / 2


@pytest.mark.parametrize("legs", PRESETS)
@pytest.mark.parametrize("height", [0, 1])
def test_the_default_bodies_take_the_solvers_whole_range(legs, height):
    limits = walker_limits[legs]
    solved = solve_walker(legs=legs, gait="walk", phase=0.3, height=height, step=1, lift=1)
    lengths = {"height": solved.ride, "step": 2 * limits.travel, "lift": limits.swing}
    walker = Exact(PRESETS[legs], **{name: UNIT * length for name, length in lengths.items()})
    assert_matches(walker, walker.at(0.3), solved)


def test_custom_offsets_run_front_to_back_and_left_before_right():
    walker = Exact("walker", gait="custom", duty=0.8, offsets=[0.0, 0.25, 0.5, 0.75])
    order = ["front_left", "front_right", "hind_left", "hind_right"]
    for index, name in enumerate(order):
        poses = link_poses(walker.robot, walker.at(index / 4 - 0.1))
        assert [leg for leg in order if poses[f"{leg}_foot"].translation[2] > 1e-3] == [name]


def test_a_trot_lifts_diagonal_pairs():
    walker = Exact("walker", gait="trot")
    seen = {tuple(foot.contact for foot in walker.at(p).feet) for p in np.arange(0.01, 1, 0.04)}
    assert seen == {(1, 1, 1, 1), (1, 0, 0, 1), (0, 1, 1, 0)}


def test_the_pose_depends_on_the_clock_and_not_on_history():
    fresh, used = (Exact("biped", frequency=0.7, phase=0.2) for _ in range(2))
    for time in (5.0, 0.3, 1e6, 2.0):
        used.step(time)
    state = used.step(12.5)
    assert state.phase == pytest.approx((0.2 + 12.5 * 0.7) % 1)
    assert np.array_equal(state.joint_positions, fresh.step(12.5).joint_positions)
    assert state.motors is None


def test_velocities_are_the_rate_of_the_pose():
    walker = Exact("biped", frequency=0.5)
    before, state, after = (walker.step(0.6 + nudge) for nudge in (-1e-4, 0, 1e-4))
    rates = (after.joint_positions - before.joint_positions) / 2e-4
    assert abs(rates).max() > 0.3
    assert state.joint_velocities == pytest.approx(rates, abs=2e-3)
    first, last = (pin.Quaternion(np.array(s.base_orientation)).matrix() for s in (before, after))
    assert state.angular_velocity == pytest.approx(pin.log3(first.T @ last) / 2e-4, abs=2e-3)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"urdf": "robot.urdf"}, "smooth: the exact motion is the built-in"),
        ({"step": 0.2}, "step: the exact motion takes 0 to 0.12 m"),
        ({"height": 0.15}, "height: the exact motion takes 0.17 to 0.29 m"),
        ({"height": 0.29}, "height: with this step"),
        ({"height": 0.5}, "height: these legs stand from"),
        ({"gait": "gallop"}, "gait: .*walk, creep"),
        ({"gait": "custom", "offsets": [0, 0.5]}, "offsets: "),
        ({"feet": ["toe"]}, "feet: needs urdf"),
        ({"legs": 2, "half_length": 0.1}, "half_length: a biped"),
        ({"smooth": True, "lean": [1, 0]}, "lean: .*body_pose"),
        ({"smooth": True, "urdf": "a.urdf", "femur": 0.1}, "femur: sizes the built-in body"),
        ({"smooth": True, "urdf": "a.urdf", "stance": ["knee=nan"]}, "stance: write each"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(overrides, message):
    with pytest.raises(SettingsError, match=message):
        Exact("walker", **overrides)


def test_a_refused_live_change_leaves_the_motion_as_it_was():
    walker = Exact("walker")
    before = walker.at(0.4).joint_positions
    with pytest.raises(SettingsError, match="lift"):
        walker.motion.check_change(walker.settings, walker.settings.updated(lift=0.2))
    assert np.array_equal(walker.at(0.4).joint_positions, before)
