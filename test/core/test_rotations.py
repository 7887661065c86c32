"""Quaternion arithmetic, against Pinocchio's."""

import numpy as np
import pinocchio as pin
import pytest

from robocn_ros.core.rotations import inverse, rotated, times, to_matrix, to_quaternion


@pytest.mark.parametrize("seed", range(8))
def test_products_inverses_and_turned_vectors_agree_with_matrices(seed):
    first, second, vector = np.random.default_rng(seed).normal(0.0, 2.0, (3, 3))
    a, b = pin.exp3(first), pin.exp3(second)
    p, q = to_quaternion(a), to_quaternion(b)
    assert to_matrix(times(p, inverse(q))) == pytest.approx(a @ b.T)
    assert rotated(p, vector) == pytest.approx(a @ vector)
