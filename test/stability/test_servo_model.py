"""Identifying servos from their commands and positions."""

import numpy as np
import pytest

from robocn_ros.estimation.servo_model import SagFit, ServoResponse

DT = 0.01


def follow(response, delay, lag, pace, seconds, free=1.0, sag=0.0):
    """Run three first-order servos after a sine. Returns the deflections that are found."""
    sent, joints, found = [np.zeros(3)] * (round(delay / DT) + 1), np.zeros(3), []
    for time in np.arange(0.0, seconds, DT):
        sent.append(0.3 * np.sin(pace * time * np.array([1.0, 1.3, 0.7])))
        before, due = joints, sent[-1 - round(delay / DT)] - sag
        joints = due + (joints - due) * np.exp(-DT / lag)
        velocities = (joints - before) / DT
        response.update(DT, sent[-1], joints, velocities, np.full(3, free))
        found.append(response.deflections(joints, velocities))
    return np.array(found)


@pytest.mark.parametrize("delay", [0.01, 0.02, 0.05])
@pytest.mark.parametrize("lag", [0.01, 0.03, 0.07])
def test_half_a_second_of_swinging_gives_the_delay_and_the_lag(delay, lag):
    response = ServoResponse(np.zeros(3), lag=0.03)
    follow(response, delay, lag, pace=25.0, seconds=0.5)
    assert response.delay == pytest.approx(delay, abs=0.006)
    # The velocity is half a tick old.
    assert response.lag == pytest.approx(lag - DT / 2, abs=0.002)


@pytest.mark.parametrize("sag", [0.0, 0.03])
def test_a_slow_stroke_then_shows_its_load_and_nothing_else(sag):
    response = ServoResponse(np.zeros(3), lag=0.03)
    follow(response, 0.02, 0.07, pace=25.0, seconds=0.5)
    found = follow(response, 0.02, 0.07, pace=5.0, seconds=2.0, free=0.0, sag=sag)
    assert found[20:] == pytest.approx(sag, abs=0.002)


def test_a_leg_that_is_all_but_stuck_is_given_no_endless_lag():
    response = ServoResponse(np.zeros(3), lag=0.03)
    follow(response, 0.02, 5.0, pace=1.0, seconds=3.0)
    assert response.lag == 0.15


def test_joints_that_are_still_or_loaded_teach_nothing():
    response = ServoResponse(np.zeros(3), lag=0.03)
    follow(response, 0.05, 0.07, pace=0.0, seconds=0.5)
    follow(response, 0.05, 0.07, pace=25.0, seconds=0.5, free=0.0)
    assert (response.delay, response.lag) == (0.02, 0.03)


@pytest.mark.parametrize(("real", "believed"), [(0.7, 0.7), (1.6, 1.6), (0.0, 0.5), (9.0, 2.0)])
def test_the_sag_is_fitted_within_a_factor_of_two_through_the_ripple_of_a_lag(real, believed):
    fit, sag = SagFit(3), np.array([0.01, -0.02, 0.04])
    for time in np.arange(0.0, 6.0, DT):
        fit.learn(sag, real * sag + 0.1 * np.cos(20.0 * time), DT)
    assert fit.scale == pytest.approx(believed, rel=0.03)
