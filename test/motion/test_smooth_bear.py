"""The bear's rolling soles, and its rearing."""

import itertools

import numpy as np
import pytest

from robocn_ros.core.state import Behaviour
from robocn_ros.locomotion.command import Twist
from robocn_ros.runtime.loop import ControlLoop
from support.walks import (
    Walk,
    assert_within_limits,
    attitude,
    foot_corners,
    landings,
    stance_creep,
)


def test_choosing_to_rear_starts_it_even_after_a_command_has_timed_out():
    walk = Walk("bear")
    loop = ControlLoop(walk.robot, walk.motion, walk.settings)
    arbiter = loop.arbiter
    arbiter.drive(Twist())
    for tick in range(120):
        if tick == 20:
            arbiter.change(walk.settings.updated(gait="rear"))
        state = loop.step(0.05 * tick)
    assert attitude(state)[1] < -1.0


def test_a_bear_rolls_from_heel_to_toe_without_skid_or_drag():
    walk = Walk("bear")
    walk.go(3, 0.13)
    states = walk.go(2.5, 0.13)
    corners = foot_corners(walk.robot, states)
    assert stance_creep(walk.robot, states, corners) < 0.5e-3
    assert corners[..., 2].min() > -1e-4
    landing = landings(states, 2)[0] + 1
    toe_up = np.sign([x for x, _ in walk.robot.legs[2].patch])
    stance = list(itertools.takewhile(lambda i: states[i].feet[2].contact, range(landing, 250)))
    tilts = np.sign(np.round(corners[stance, 2, :, 2] @ toe_up, 4))
    assert [sign for sign, _ in itertools.groupby(tilts)] == [1, 0, -1]
    assert min(sum(foot.contact for foot in state.feet) for state in states) == 3


@pytest.mark.parametrize("name", ["bear", "polar", "panda"])
def test_a_bear_rears_with_its_weight_inside_its_hind_soles_and_comes_down_when_told(name):
    walk = Walk(name, dt=0.02, gait="rear")
    loop = ControlLoop(walk.robot, walk.motion, walk.settings)
    states = [loop.step(tick * walk.dt) for tick in range(251)]
    assert states[-1].behaviour is Behaviour.REAR and not states[-1].notices
    assert min(attitude(state)[1] for state in states) == pytest.approx(
        -walk.settings.rear_angle, abs=0.01
    )
    loop.arbiter.stand()
    states += [loop.step(tick * walk.dt) for tick in range(251, 551)]
    assert min(min(state.margin, state.zmp_margin) for state in states) > 0.02
    assert states[-1].settled and states[-1].behaviour is Behaviour.STAND
    assert states[-1].joint_positions == pytest.approx(states[0].joint_positions, abs=1e-6)
    assert_within_limits(walk.robot, states, walk.dt)
