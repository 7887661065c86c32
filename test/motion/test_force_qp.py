"""The force QP's shortcut, against the solver alone."""

import numpy as np
import pytest

from robocn_ros.core.arrays import GRAVITY
from robocn_ros.estimation.leg_kinematics import LegKinematics
from robocn_ros.locomotion.reactive.build import Build
from robocn_ros.locomotion.reactive.force_qp import ForceDistribution
from robocn_ros.machines.loading import load_setup


@pytest.mark.parametrize("down", [(0, 3), (0, 1, 2), (0, 1, 2, 3)])
def test_least_squares_is_taken_only_where_it_is_the_solvers_answer(down):
    robot = load_setup("walker").robot()
    build, legs = Build(robot, True, True), LegKinematics(robot)
    legs.update((0.0, 0.0, 0.0, 1.0), build.stance)
    quick, plain, solved = ForceDistribution(build), ForceDistribution(build), []
    plain._loads_in_pyramids = lambda *_: None
    quick._daqp = lambda *args, **options: solved.append(1) or plain._daqp(*args, **options)

    chance, weight = np.random.default_rng(0), robot.mass * GRAVITY
    arms, units = (legs.feet - legs.com)[list(down)], np.repeat([1.0, 0.2 * build.size], 3)
    for size in np.linspace(0.0, 0.8, 100):
        wrench = (np.eye(6)[2] + size * chance.uniform(-1, 1, 6) * units) * weight
        ramps = {leg: chance.uniform(1.0 - size, 1.0) for leg in down}
        bias = size * chance.uniform(-0.85, 0.85, len(robot.effort)) * robot.effort
        problem = ramps, arms, wrench, chance.uniform(-3, 3), legs.driven, bias, 0.46
        (loads, torques), (due_loads, due_torques) = quick.solve(*problem), plain.solve(*problem)
        assert loads == pytest.approx(due_loads, abs=1e-5)
        assert torques == pytest.approx(due_torques, abs=1e-4)
    assert 10 < len(solved) < 90
