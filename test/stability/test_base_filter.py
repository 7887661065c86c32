"""The Kalman filter of the base, when the feet and the accelerometer disagree."""

import numpy as np
import pytest

from robocn_ros.estimation.kalman import BaseFilter

DT, SIZE = 0.01, 0.1
FEET = np.array([(x, y, -SIZE) for x in (0.06, -0.06) for y in (0.04, -0.04)])
DIAGONAL = [True, False, False, True]


def speeds(strides, accelerations, tractions=(0, 0), shown=1.0):
    """The forward speed believed at each tick, from a stand, as the legs and the IMU give these.

    The second foot that is down shows only the share `shown` of each stride.
    """
    forces = [(complex(tractions[leg > 0]), 0.5 * down) for leg, down in enumerate(DIAGONAL)]
    base, feet, found = BaseFilter(SIZE, np.zeros(3), np.zeros(3), FEET), FEET.copy(), []
    for stride, felt in zip([0.0] * 30 + strides, [0.0] * 30 + accelerations, strict=True):
        moving = np.outer((1.0, 1.0, 1.0, shown), (stride, 0.0, 0.0))
        feet -= moving * DT
        legs = feet, moving, 0.0 * moving, DIAGONAL
        base.update(DT, (felt, 0.0, 0.0), *legs, True, forces)
        found.append(base.state[1, 0])
    return np.array(found[30:])


def test_a_pair_of_feet_that_bounces_together_does_not_throw_the_estimate():
    assert np.abs(speeds([1.0, -0.8, 0.0, 0.0], [0.0] * 4)).max() < 0.2


def test_a_knock_that_the_accelerometer_missed_is_believed_by_the_third_tick():
    assert speeds([0.6] * 3, [0.0] * 3)[-1] == pytest.approx(0.6, abs=0.05)


def test_a_pair_of_feet_that_skids_as_it_pushes_is_not_taken_for_a_knock():
    assert np.abs(speeds([0.6] * 3, [0.0] * 3, tractions=(0.3, 0.3))).max() < 0.2


def test_one_foot_that_holds_proves_a_knock_if_the_other_is_dragged():
    assert speeds([0.6] * 3, [0.0] * 3, tractions=(-0.2, -0.3), shown=0.0)[-1] > 0.45


def test_one_foot_proves_no_knock_against_another_that_friction_holds_still():
    assert np.abs(speeds([0.6] * 3, [0.0] * 3, tractions=(-0.2, 0), shown=0.0)).max() < 0.1


def test_feet_at_the_edge_of_their_grip_across_a_claim_do_not_prove_it():
    assert np.abs(speeds([0.6] * 3, [0.0] * 3, tractions=(-0.1 + 0.3j,) * 2)).max() < 0.2


def test_an_accelerometer_that_aliases_footfalls_gives_way_to_the_legs():
    footfalls = [-8.0, 4.0, -6.0, 2.0] * 25  # The body is still, but these average -2 m/s².
    assert abs(speeds([0.0] * 100, footfalls)[20:].mean()) < 0.015


@pytest.mark.parametrize("dt", [0.002, 0.004, 0.01])
def test_at_any_rate_the_legs_take_out_a_small_bias_of_the_accelerometer(dt):
    base, still = BaseFilter(SIZE, np.zeros(3), np.zeros(3), FEET), np.zeros((4, 3))
    for jitter in np.random.default_rng(0).uniform(0.9, 1.1, round(2.0 / dt)):
        base.update(
            dt * jitter, (0.2, 0, 0), FEET, still, still, [True] * 4, True, [(0j, 0.25)] * 4
        )
    assert np.abs(base.state[:2, 0]).max() < 0.01  # Alone, it would be at 0.4 m and 0.4 m/s.
