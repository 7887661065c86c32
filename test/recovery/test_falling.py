"""Recognising a fall, and what a robot that is down does and says. No physics."""

import dataclasses
import math

import numpy as np
import pytest

from robocn_ros import Controller
from robocn_ros.core.state import Behaviour, Level
from robocn_ros.locomotion.envelope.sampling import finish
from robocn_ros.locomotion.recovery.righting import LIES, plan_righting
from robocn_ros.machines.loading import load_setup

DT = 0.02


def held(robot, seconds, roll=0.0, pitch=0.0):
    """Step a robot whose IMU says that it is rolled or pitched by so many degrees."""
    x, y = math.sin(math.radians(roll) / 2), math.sin(math.radians(pitch) / 2)
    orientation = (x, y, 0.0, math.sqrt(max(1.0 - x * x - y * y, 0.0)))
    return [robot.step(DT, orientation=orientation) for _ in range(round(seconds / DT))]


def behaviours(states):
    return {state.behaviour for state in states}


def advice(state):
    (text,) = [notice.text for notice in state.notices if notice.level is Level.ERROR]
    return text


def test_stairs_and_a_shove_are_not_falls_but_lying_against_something_is():
    robot = Controller("walker", reactive=False)
    states = held(robot, 0.2) + held(robot, 2, pitch=-38) + held(robot, 0.4, roll=58)
    states += held(robot, 0.2) + held(robot, DT, roll=120) + held(robot, 0.2)
    assert Behaviour.FALLEN not in behaviours(states)
    assert held(robot, 1, roll=58)[-1].behaviour is Behaviour.FALLEN


def test_a_fallen_robot_holds_still_until_it_is_told_to_stand():
    robot = Controller("walker", reactive=False, cmd_vel_timeout=0)
    robot.drive(0.1)
    held(robot, 1.5)
    down = held(robot, 0.2, roll=90)[-1]
    states = held(robot, 1)
    assert behaviours(states) == {Behaviour.FALLEN} and states[-1].settled
    assert states[-1].motors.positions == pytest.approx(down.motors.positions)
    assert "tell it to stand" in advice(down) and "upright again" in advice(states[-1])

    task = robot.stand()
    states += held(robot, 3)
    assert task.succeeded and states[-1].behaviour is Behaviour.STAND
    steps = np.diff([state.motors.positions for state in states], axis=0)
    assert np.abs(steps).max() / DT < 2.0


def test_torque_motors_only_damp_after_a_fall():
    robot = Controller("biped", control="torque")
    motors = (held(robot, 0.1) + held(robot, 0.1, pitch=80))[-1].motors
    assert motors.impedance and motors.kd.all()
    assert not (motors.kp.any() or motors.efforts.any() or motors.velocities.any())


def test_a_biped_says_that_it_cannot_get_up_and_does_not_try():
    robot = Controller("biped")
    down = held(robot, 0.3, roll=90)[-1]
    task = robot.stand()
    states = held(robot, 0.3, roll=90)
    assert task.done and not task.succeeded
    assert "cannot get up by itself" in advice(states[-1])
    assert all(np.allclose(state.motors.positions, down.motors.positions) for state in states)


@pytest.mark.parametrize("lack", ["range", "strength"])
def test_no_way_up_is_found_for_joints_that_could_not_make_it(lack):
    robot = load_setup("walker").robot()
    if lack == "range":
        lower, upper = np.minimum(robot.rest, robot.stance), np.maximum(robot.rest, robot.stance)
        robot = dataclasses.replace(robot, lower=lower - 0.3, upper=upper + 0.3)
    else:
        robot = dataclasses.replace(robot, effort=robot.effort / 500)
    assert not finish(plan_righting(robot)).rises_from()["back"]


def test_every_way_up_stays_in_range_and_ends_in_the_rest_pose():
    robot = load_setup("walker").robot()
    policy = finish(plan_righting(robot))
    for roll in LIES.values():
        lie, moves = policy.locate(robot.stance, roll), 0
        while not policy.is_up(lie):
            lie, moves = policy.after(lie, []), moves + 1
            joints = policy.joints(lie)
            assert moves < 40 and ((robot.lower <= joints) & (joints <= robot.upper)).all()
        assert moves > 2 and joints == pytest.approx(robot.rest)
