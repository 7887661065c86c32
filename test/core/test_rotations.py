"""Quaternions and rotation matrices."""

import math

import numpy as np
import pinocchio as pin
import pytest

from robocn_ros.core.rotations import (
    inverse,
    rotated,
    times,
    to_matrix,
    to_quaternion,
    turn_between,
)


def test_a_quaternion_is_in_ros_order_and_its_length_does_not_matter():
    left_turn = to_matrix((0, 0, 1, 1))
    assert left_turn == pytest.approx(np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]]))
    assert to_quaternion(left_turn) == pytest.approx((0, 0, math.sqrt(0.5), math.sqrt(0.5)))


@pytest.mark.parametrize("pitch", [0.0, math.pi / 2])
def test_a_turn_is_found_however_the_body_is_mounted_and_tilted(pitch):
    start = pin.rpy.rpyToMatrix(0.3, pitch, 1.0)
    end = pin.rpy.rpyToMatrix(0.0, 0.0, -2.5) @ pin.exp3(np.array([0.2, 0.3, 0.0])) @ start
    assert turn_between(start, end) == pytest.approx(-2.5)


def test_both_conversions_hold_for_any_turn_including_half_ones():
    random = np.random.default_rng(3)
    half_turns = math.pi * np.vstack([np.eye(3), (1 - np.eye(3)) / math.sqrt(2)])
    for turn in [np.zeros(3), *half_turns, *random.normal(0, 2, (300, 3))]:
        rotation = pin.exp3(turn)
        quaternion = np.array(to_quaternion(rotation))
        assert abs(quaternion @ pin.Quaternion(rotation).coeffs()) == pytest.approx(1, abs=1e-12)
        assert np.linalg.norm(quaternion) == pytest.approx(1, abs=1e-12)
        assert to_matrix(tuple(-1.05 * quaternion)) == pytest.approx(rotation, abs=1e-12)


def test_products_inverses_and_turned_vectors_agree_with_matrices():
    for first, second, vector in np.random.default_rng(0).normal(0, 2, (20, 3, 3)):
        a, b = pin.exp3(first), pin.exp3(second)
        p, q = to_quaternion(a), to_quaternion(b)
        assert to_matrix(times(p, inverse(q))) == pytest.approx(a @ b.T)
        assert rotated(p, vector) == pytest.approx(a @ vector)
