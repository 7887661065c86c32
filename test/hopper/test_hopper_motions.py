"""The hopper's exact and smooth motions, without physics."""

import math
import random

import numpy as np
import pytest

from robocn_ros.core.errors import InputError, SettingsError
from robocn_ros.core.measurement import JointReading, Measurement
from robocn_ros.locomotion.command import Mode
from robocn_ros.solvers import hop_timings, solve_drop, solve_hop
from robocn_ros.solvers.bounce import coast
from support.rigs import Rig, said

PRESETS = ["hopper", "ball"]
ROOT_G = math.sqrt(9.81)


def spring(settings):
    """The solver's options with a metre as its unit of length."""
    return {"height": settings.height, "stiffness": settings.stiffness / (settings.mass * 9.81)}


def altitude(rig, state):
    """Of the hull, from the link poses alone."""
    thrust, compression = state.joint_positions
    return rig.link(state, "foot").translation[2] + thrust - compression


def apexes(rig, states):
    z = np.array([altitude(rig, state) for state in states])
    return z[1:-1][(z[1:-1] > z[:-2]) & (z[1:-1] >= z[2:]) & (z[1:-1] > 0)]


def shape(rig, state, name):
    return next((each for each in rig.shapes(state) if each.name == f"body/{name}"), None)


def test_coasting_in_any_steps_agrees_with_the_solver():
    rng = random.Random(1)
    for _ in range(100):
        hop = {"height": rng.choice([0, rng.random()]), "stiffness": rng.uniform(4, 400)}
        timings, time = hop_timings(**hop), 0
        now = (0.0, -timings.takeoff)
        for _ in range(8):
            time += (step := rng.uniform(0, 2) ** 3)
            now = coast(*now, step, hop["stiffness"])
            solved = solve_hop(phase=time / timings.cycle, **hop)
            assert now == pytest.approx((solved.altitude, solved.velocity), abs=1e-6)


@pytest.mark.parametrize("preset", PRESETS)
def test_the_exact_hop_and_drop_are_the_solvers_in_metres_and_seconds(preset):
    rig = Rig(preset, smooth=False)
    options, cycle = spring(rig.settings), hop_timings(**spring(rig.settings)).cycle
    loss = {"restitution": rig.settings.restitution, "rest_height": rig.settings.rest_height}
    for gait in rig.motion.gaits():
        rig.change(gait=gait)
        for time in np.linspace(0, 6, 90):
            state = rig.at(time)
            solved = solve_hop(phase=time * ROOT_G / cycle, **options)
            if gait == "drop":
                solved = solve_drop(time=time * ROOT_G, **options, **loss)
            assert altitude(rig, state) == pytest.approx(solved.altitude, abs=1e-8)
            assert state.linear_velocity[2] == pytest.approx(solved.velocity * ROOT_G, abs=1e-8)
            assert state.feet[0].load == pytest.approx(solved.load, abs=1e-6)
            assert state.feet[0].contact == solved.contact and state.motors is None
            rig.assert_sound(state)
    assert solved.resting


def test_release_restarts_the_exact_drop_and_is_refused_in_a_hop():
    rig = Rig("hopper", smooth=False)
    release = rig.machine.actions["release"]
    with pytest.raises(InputError, match="set it to drop"):
        release(rig.motion)
    rig.change(gait="drop")
    assert altitude(rig, rig.at(100)) == pytest.approx(0.15)
    assert rig.at(200).feet[0].load == pytest.approx(1)
    assert "0.15 m" in release(rig.motion)
    assert altitude(rig, rig.at(201)) == pytest.approx(0.15)
    assert altitude(rig, rig.at(3)) == pytest.approx(0.15)  # The clock ran backward.


def test_phase_scrubs_a_hop_at_frequency_zero():
    rig = Rig("hopper", smooth=False, frequency=0, phase=0.6)
    expected = solve_hop(phase=0.6, **spring(rig.settings)).altitude
    assert [altitude(rig, rig.at(time)) for time in (0, 1.3)] == pytest.approx([expected] * 2)


def test_the_coils_are_drawn_as_they_compress():
    rig = Rig("hopper", smooth=False, frequency=1)
    for phase in (0.02, 0.1, 0.5):
        state = rig.at(phase)
        points = np.array(shape(rig, state, "spring").points)
        assert np.ptp(points[:, 2]) == pytest.approx(0.14 - state.joint_positions[1])
        assert np.hypot(points[:, 0], points[:, 1]) == pytest.approx(0.02)


def test_the_ball_squashes_onto_the_floor_at_constant_volume():
    rig = Rig("ball", smooth=False, frequency=1)
    for phase in (0.02, 0.06, 0.1):
        ball = shape(rig, rig.at(phase), "ball")
        assert math.prod(ball.radii) == pytest.approx(0.12**3)
        assert ball.centre[2] == pytest.approx(ball.radii[2]) and ball.radii[2] < 0.11


@pytest.mark.parametrize("preset", PRESETS)
def test_bottoming_out_is_reported_and_nothing_goes_through_the_floor(preset):
    assert not Rig(preset, smooth=False).at(0).notices
    rig = Rig(preset, smooth=False, height=1.5, frequency=1)
    states = [rig.at(phase) for phase in np.linspace(0, 0.1, 20)]
    assert all("bottoms out" in said(state) for state in states)
    assert {bool(shape(rig, state, "bottomed_out")) for state in states} == {True, False}
    for state in states:
        rig.assert_sound(state)
        assert state.joint_positions[1] <= rig.robot.upper[1] + 1e-9
        assert rig.link(state, "foot").translation[2] > -1e-9


@pytest.mark.parametrize("rate", [20, 100, 1000])
def test_the_smooth_hopper_climbs_from_rest_to_its_apex_and_stops_when_told(rate):
    rig = Rig("hopper", rate=rate)
    assert rig.at(0).settled and rig.at(0).feet[0].load == pytest.approx(1)
    rig.run(4)
    flying = [state for state in rig.run(1) if not state.feet[0].contact]
    tops = [altitude(rig, state) + state.linear_velocity[2] ** 2 / 19.62 for state in flying]
    assert tops and tops == pytest.approx([0.15] * len(tops), rel=0.01)
    last = rig.run(4, mode=Mode.STAND)[-1]
    assert last.settled and last.feet[0].load == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("preset", PRESETS)
def test_random_changes_keep_limits_and_smooth_velocities(preset):
    rig, rng = Rig(preset, rate=500), random.Random(preset)
    states = [rig.at(0)]
    for _ in range(12):
        rig.change(
            height=rng.choice([0.01, 0.3, 1.5]) * rng.random(),
            gait=rng.choice(["hop", "hop", "drop"]),
            restitution=rng.random(),
        )
        states += rig.run(rng.uniform(0.1, 3), mode=rng.choice([Mode.GO] * 4 + [Mode.STAND]))
    rig.assert_within_limits(states)
    assert 0.001 < rig.sharpest_bend(states) < 0.15
    # The hull obeys Newton: nothing but the spring and gravity changes its speed or its height.
    z, speed = (
        np.array([getattr(s, name)[2] for s in states])
        for name in ("base_position", "linear_velocity")
    )
    push = 9.81 * (np.array([state.feet[0].load for state in states]) - 1)
    assert np.diff(z) == pytest.approx((speed[1:] + speed[:-1]) / 2 * rig.dt, abs=1e-5)
    assert np.diff(speed) == pytest.approx((push[1:] + push[:-1]) / 2 * rig.dt, abs=0.01)
    assert not any(state.extras["bottomed_out"] for state in states)
    for state in states[::100]:
        rig.assert_sound(state)


def test_a_smooth_drop_climbs_then_loses_its_restitution_until_released_again():
    rig = Rig("hopper", gait="drop", rate=400)
    for _ in range(2):
        states = rig.run(8)
        tops = apexes(rig, states)
        falling = tops[tops.argmax() :][:4]
        assert falling[0] == pytest.approx(0.15, rel=0.03) and states[-1].settled
        assert np.sqrt(falling[1:] / falling[:-1]) == pytest.approx([0.8] * 3, abs=0.02)
        rig.machine.actions["release"](rig.motion)


def test_a_height_that_would_bottom_out_is_held_down_and_told():
    rig = Rig("hopper", height=1.5)
    states = rig.run(12)
    assert "would bottom out" in said(states[-1]) and rig.motion.problems()
    assert 0.8 < max(state.joint_positions[1] for state in states) / rig.robot.upper[1] < 1


def test_a_clock_jump_repeats_the_pose():
    rig = Rig("hopper")
    before, after = rig.run(2)[-1], rig.at(-50)
    assert after.base_position == before.base_position
    assert (after.motors.positions == before.motors.positions).all()


def test_activation_ramps_from_the_measured_pose():
    rig = Rig("hopper")
    found = Measurement(JointReading(0, np.array([0.02, rig.settings.sag])))
    states = [rig.at(0, measurement=found), *rig.run(0.1, measurement=found)]
    assert states[0].motors.positions[0] == pytest.approx(0.02)
    assert states[-1].motors.positions[0] < 0.02 and rig.sharpest_bend(states) < 0.1


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"stiffness": 40}, "stiffness: the weight alone"),
        ({"turns": 40, "wire": 0.01}, "of the 0 m of travel"),
        ({"height": 150}, "millimetres"),
        ({"stiffness": 1e5}, "height: must be at most"),
        ({"frequency": 2}, "frequency: follows from the spring"),
        ({"joint_stiffness": 20}, "joint_stiffness: the thrust servo needs"),
        ({"gait": "walk"}, "hop, drop"),
    ],
)
def test_bad_settings_are_refused_with_the_reason(given, message):
    with pytest.raises(SettingsError, match=message):
        Rig("hopper", **given)
