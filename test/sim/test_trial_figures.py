"""The figures, on records whose right answers are known."""

import cmath
import dataclasses
import math

import numpy as np
import pinocchio as pin
import pytest

from robocn_ros.analysis.trial.closed_loop import Tick
from robocn_ros.analysis.trial.figures import FallWatch
from robocn_ros.analysis.trial.run import Trial
from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.errors import InputError
from robocn_ros.core.measurement import Measurement
from robocn_ros.core.state import Decision, State
from robocn_ros.drivers.driver import GroundTruth
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.locomotion.command import Command, Mode, Twist
from robocn_ros.model.robot import Leg
from support import benches

SETTINGS = MachineSettings()
BODY = benches.bench()
LEGS = tuple(
    Leg("slab", 0, (), np.zeros(3), np.array([0.3 + x, 0.0, -0.2]), 0.3) for x in (-0.2, 0.2)
)
LEGGED = dataclasses.replace(BODY, legs=LEGS)


def arc(twist, time):
    """The place and heading after holding a twist."""
    velocity, turn = complex(twist[0], twist[1]), twist[2]
    return velocity * (
        (cmath.exp(1j * turn * time) - 1) / (1j * turn) if turn else time
    ), turn * time


def root_pose(place, heading, sway, roll=0.0, mount=None):
    place += 0.03j * sway * cmath.exp(1j * heading)
    rotation = pin.rpy.rpyToMatrix(roll + 0.1 * sway, 0.0, heading + 0.5 * sway)
    rotation = rotation if mount is None else rotation @ mount
    return (place.real, place.imag, 0.2), tuple(pin.Quaternion(rotation).coeffs())


def tick(time, asked=(0, 0, 0), real=None, *, roll=0.0, mount=None, force=1.0, foot=0.0, **truth):
    """The body sways 3 cm and 29 degrees about its path, as planned."""
    sway = math.sin(7 * time)
    place, heading = arc(asked, time)
    position, orientation = root_pose(place, heading, sway, mount=mount)
    reference = dataclasses.replace(
        benches.still_state(BODY, 0.2, time=time).reference,
        base_position=position,
        base_orientation=orientation,
        footprint=(place.real, place.imag, math.remainder(heading, math.tau)),
    )
    state = State.of(Decision(reference, None))
    pose = root_pose(*arc(real or asked, time), sway, roll, mount)
    nothing = np.zeros((0, 3))
    feet, still = np.array([[0, 0, foot]]), (0.0, 0.0, 0.0)
    whole = GroundTruth(
        time,
        *pose,
        pose[0],
        feet,
        nothing,
        nothing,
        0.0,
        0.0,
        still,
        BODY.stance,
        np.array([force]),
    )
    return Tick(
        Command(SETTINGS, Twist(*asked)), state, Measurement(), dataclasses.replace(whole, **truth)
    )


def record(make, seconds=10.0, robot=BODY):
    ticks = [make(time) for time in np.linspace(0.0, seconds, round(seconds * 50) + 1)]
    return Trial(robot, TrialSettings(), ticks, fell=False)


@pytest.mark.parametrize("twist", [(0.2, 0, 0), (-0.1, 0.05, 0), (0.2, -0.05, 0.9)])
@pytest.mark.parametrize("mount", [None, pin.rpy.rpyToMatrix(0.3, math.pi / 2, 1.0)])
def test_a_perfect_run_has_its_command_for_speed_and_no_errors(twist, mount):
    figures = record(lambda time: tick(time, twist, mount=mount)).figures
    speeds = (figures.speed, figures.sideways_speed, figures.turn_rate)
    assert speeds == pytest.approx(twist, abs=1e-4)
    assert figures.distance == pytest.approx(10 * math.hypot(*twist[:2]), rel=0.01)
    assert max(figures.drift, figures.odometry_error, figures.tilt) < 1e-4


@pytest.mark.parametrize("share", [0.8, 1.25])
def test_the_wrong_speed_on_the_right_circle_is_odometry_error_and_not_drift(share):
    figures = record(lambda time: tick(time, (0.2, 0, 0.2), (0.2 * share, 0, 0.2 * share))).figures
    assert figures.speed == pytest.approx(0.2 * share, rel=1e-3)
    assert figures.drift < 1e-4
    chord = 2 * math.sin(abs(1 - share))
    assert figures.odometry_error == pytest.approx(chord / (2 * share), rel=0.01)


def test_veering_is_drift_although_the_speed_along_the_heading_is_right():
    figures = record(lambda time: tick(time, (0.2, 0, 0), (0.2, 0, 0.02))).figures
    assert (figures.speed, figures.turn_rate) == pytest.approx((0.2, 0.02), rel=1e-3)
    assert figures.drift == pytest.approx(10 * (1 - math.cos(0.2)) / 2, rel=1e-3)
    assert figures.tilt < 1e-4


def test_too_tight_a_circle_is_drift_even_when_it_closes():
    turn = math.tau / 10
    figures = record(lambda time: tick(time, (0.2, 0, turn), (0.15, 0, turn))).figures
    assert figures.drift == pytest.approx(2 * 0.05 / turn / 1.5, rel=0.01)


def test_turning_on_the_spot_covers_the_distance_that_the_feet_do():
    trial = record(lambda time: tick(time, (0, 0, 0.5), slip=0.01 * time), robot=LEGGED)
    assert trial.figures.distance == pytest.approx(0.2 * 0.5 * 10, rel=0.01)
    assert trial.figures.slip == pytest.approx(0.1, rel=0.01)


def test_standing_still_gives_finite_fractions():
    figures = record(lambda time: tick(time, slip=0.0001 * time)).figures
    assert (figures.distance, figures.slip) == pytest.approx((0.0, 0.01), abs=1e-9)


def test_tilt_is_the_worst_moment_and_a_window_leaves_the_rest_out():
    trial = record(lambda time: tick(time, (0.1, 0, 0.3), roll=0.1 * (abs(time - 2) < 0.01)))
    assert trial.figures.tilt == pytest.approx(math.degrees(0.1))
    later = trial.between(4.0, 9.0)
    assert (later.seconds, later.speed) == pytest.approx((5.0, 0.1), rel=1e-3)
    assert max(later.tilt, later.drift, later.odometry_error) < 1e-4
    with pytest.raises(InputError, match="ran from 0 to 10 s"):
        trial.between(11.0, 12.0)


@pytest.mark.parametrize(
    ("flight", "lift", "steps"), [(0.3, 0.02, 10), (0.3, 0.0002, 0), (0.015, 0.02, 0)]
)
def test_a_step_is_a_landing_after_a_real_flight(flight, lift, steps):
    def make(time):
        flying = 0.49 < time % 1 < 0.49 + flight
        return tick(time, force=float(not flying), foot=lift * flying)

    assert record(make).figures.steps == steps


def test_a_fall_is_tipping_or_collapsing_or_lying_on_the_body():
    assert not FallWatch(LEGGED)(tick(0.0, roll=0.7))
    assert FallWatch(LEGGED)(tick(0.0, roll=0.9))
    assert FallWatch(LEGGED)(tick(0.0, com=(0.0, 0.0, 0.09)))
    scraping = [tick(time, body_load=0.5) for time in (0.1, 0.4, 0.7)]
    assert list(map(FallWatch(LEGGED), scraping)) == [False, False, True]


def test_a_resting_robot_and_a_snake_may_lie_on_their_bodies():
    lying = tick(5.0, body_load=0.5)
    assert not FallWatch(BODY)(lying)
    assert not FallWatch(LEGGED)(lying._replace(command=Command(SETTINGS, mode=Mode.REST)))
