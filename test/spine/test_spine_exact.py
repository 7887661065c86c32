"""With smooth off, the spine is the solver's pose in metres."""

import itertools
import math

import numpy as np
import pinocchio as pin
import pytest

from robocn_ros.core.errors import SettingsError
from robocn_ros.solvers import solve_spine
from support.rigs import Rig, said

PRESETS = ["spine", "fish", "sidewinder"]
PHASES = np.linspace(0.013, 1.013, 16, endpoint=False)


def solved(settings, phase):
    return solve_spine(
        segments=settings.segments,
        phase=phase,
        amplitude=math.degrees(settings.amplitude) / 52,
        waves=settings.waves,
        taper=settings.taper,
        turn=settings.turn / math.pi,
        lift=settings.lift * 120 / settings.length / 7,
    )


def centre_line(rig, state):
    count = rig.settings.segments
    links = [rig.link(state, f"segment_{i}" if i else "base_link") for i in range(count)]
    tail = links[-1].act(np.array([-rig.settings.length / count, 0, 0]))
    return np.array([link.translation for link in links] + [tail])


@pytest.mark.parametrize(
    ("preset", "more"),
    [(name, {}) for name in PRESETS]
    + [("spine", {"segments": 3, "turn": 1.0}), ("spine", {"segments": 24, "lift": 0.03})],
)
def test_links_have_the_solvers_headings_and_heights_and_do_not_stretch(preset, more):
    rig = Rig(preset, smooth=False, frequency=1, **more)
    settings = rig.settings
    for phase in PHASES:
        state, pose = rig.at(phase), solved(settings, phase)
        line = centre_line(rig, state)
        links = line[:-1] - line[1:]
        assert np.linalg.norm(links, axis=1) == pytest.approx(settings.length / settings.segments)
        headings = np.radians([joint.angle for joint in pose.joints[:-1]])
        assert np.arctan2(links[:, 1], links[:, 0]) == pytest.approx(headings - headings.mean())
        floor = line[:, 2] - [joint.clearance * settings.length / 120 for joint in pose.joints]
        assert np.ptp(floor) < 1e-9
        assert state.motors is None


def test_without_wheels_the_contacts_are_the_solvers():
    rig = Rig("sidewinder", smooth=False, frequency=1)
    for phase in PHASES:
        state, pose = rig.at(phase), solved(rig.settings, phase)
        touching = centre_line(rig, state)[[joint.contact for joint in pose.joints], :2]
        corners = dict.fromkeys(corner for foot in state.feet for corner in foot.patch)
        assert np.array(list(corners)) == pytest.approx(touching)
        assert sum(foot.load for foot in state.feet) == pytest.approx(1)


def test_the_body_stays_put_while_the_nose_swings():
    rig = Rig("spine", smooth=False, frequency=1)
    states = [rig.at(phase) for phase in PHASES]
    nose = [pin.rpy.matrixToRpy(rig.link(state, "base_link").rotation)[2] for state in states]
    assert np.ptp(nose) > 1.9 * rig.settings.amplitude
    assert {state.footprint for state in states} == {(0, 0, 0)}
    assert max(math.hypot(*state.com[:2]) for state in states) < 1e-6


def test_the_pose_depends_on_the_clock_alone_and_phase_scrubs_it():
    rig = Rig("sidewinder", smooth=False, frequency=0.5)
    first = rig.at(0.6)
    rig.at(1e6, 0.01, (1, 0, 1))
    assert rig.at(4.6).joint_positions == pytest.approx(first.joint_positions)
    rig.change(frequency=0, phase=0.3)
    assert rig.at(77).joint_positions == pytest.approx(first.joint_positions)
    assert not rig.at(78).joint_velocities.any()


def test_velocities_are_the_derivatives_of_the_pose():
    rig = Rig("fish", smooth=False)
    before, now, after = (rig.at(0.3 + dt) for dt in (-1e-4, 0, 1e-4))
    rates = (after.joint_positions - before.joint_positions) / 2e-4
    velocity = np.subtract(after.base_position, before.base_position) / 2e-4
    assert now.joint_velocities == pytest.approx(rates, abs=1e-4)
    turned = rig.link(now, "base_link").rotation @ now.linear_velocity
    assert turned == pytest.approx(velocity, abs=1e-4)


@pytest.mark.parametrize("preset", PRESETS)
def test_every_output_is_sound_through_a_cycle_of_every_gait(preset):
    rig = Rig(preset, smooth=False, frequency=1, lift=0.015)
    for gait, phase in itertools.product(rig.motion.gaits(), PHASES[::2]):
        rig.change(gait=gait)
        rig.assert_sound(rig.at(phase))


def test_outputs_are_sound_with_no_contact_one_two_and_several_in_a_line():
    rig = Rig("sidewinder", smooth=False, frequency=1, waves=0.25, amplitude=0, segments=6)
    seen = set()
    for phase in np.linspace(0.001, 1, 60):
        rig.assert_sound(state := rig.at(phase))
        seen.add(len({corner for foot in state.feet for corner in foot.patch}))
    assert {0, 1, 2, 7} <= seen


def test_a_wave_beyond_the_joints_range_is_reported():
    assert "range" in said(Rig("spine", smooth=False, segments=6, waves=3, amplitude=0.9).at(0))
    assert not Rig("spine", smooth=False).at(0).notices


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"amplitude": 30}, "degrees"),
        ({"length": 600}, "millimetres"),
        ({"lift": 0.1}, "lift: must be at most 0.035"),
        ({"gait": "sidewind"}, "lift: gait sidewind needs"),
        ({"gait": "walk"}, "stand, slither, sidewind"),
        ({"xacro_args": "a:=1"}, "needs urdf"),
        ({"urdf": "snake.urdf", "segments": 5}, "segments: describes the built-in body"),
        ({"urdf": "snake.urdf", "smooth": False}, "smooth: the exact motion"),
    ],
)
def test_bad_settings_are_refused_with_the_reason(given, message):
    with pytest.raises(SettingsError, match=message):
        Rig("spine", **given)


def test_lift_is_refused_live_on_a_body_without_pitch_joints():
    with pytest.raises(SettingsError, match="no pitch joints"):
        Rig("spine").change(lift=0.01)
