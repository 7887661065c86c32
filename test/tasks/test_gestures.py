"""Sitting, reaching and waving, on the plan alone."""

import math

import numpy as np
import pytest

from robocn_ros.core.state import Behaviour
from support.jobs import DT, carry_out, controller, feet, wait
from support.robot_files import file_of
from support.walks import assert_within_limits, attitude, foot_corners, stance_creep


def assert_sound(robot, states):
    body = robot._loop.robot
    assert min(min(state.margin, state.zmp_margin) for state in states) > 0.02 * body.hip_height
    assert stance_creep(body, states) < 0.01 * body.hip_height
    assert_within_limits(body, states, DT)


def test_no_command_steps_as_a_gesture_begins_lifts_a_foot_sets_it_down_or_ends():
    robot = controller("bear")
    commands = []
    for order in (robot.sit, lambda: robot.wave(times=1), robot.stand):
        task = order()
        while not task.done:
            commands.append(robot.step(0.01).motors.positions)
    speeds = np.diff(commands, axis=0) / 0.01
    usual = np.median([speeds[:-2], speeds[1:-1], speeds[2:]], axis=0)
    assert np.abs(speeds).max() > 1.0 and np.abs(speeds[1:-1] - usual).max() < 0.3


@pytest.mark.parametrize("name", ["walker", "hexapod", "pocket_dog", "y_up_dog"])
def test_it_sits_waves_and_stands_as_it_stood(name, tmp_path):
    robot = controller(name if name == "walker" else file_of(name, tmp_path))
    body, before = robot._loop.robot, robot.step(DT)
    sitting = carry_out(robot, sit := robot.sit()) + wait(robot, 0.5)
    waving = carry_out(robot, wave := robot.wave(times=2))
    rising = carry_out(robot, robot.stand())
    assert sit.succeeded and wave.succeeded
    assert_sound(robot, sitting + waving + rising)

    for state in (sitting[-1], waving[-1]):
        assert state.behaviour is Behaviour.GESTURE
        assert state.com[2] < before.com[2] - 0.05 * body.hip_height
    heights = np.array([feet(state)[1, 2] for state in waving]) - feet(before)[1, 2]
    assert heights.max() > 0.3 * body.hip_height
    assert all(not state.feet[1].load for state in waving if not state.feet[1].contact)
    assert rising[-1].behaviour is Behaviour.STAND
    assert rising[-1].motors.positions == pytest.approx(before.motors.positions, abs=2e-3)


def test_a_foot_is_held_at_its_point_in_the_robots_own_frame():
    robot = controller()
    carry_out(robot, robot.walk_to(0.1, 0.0, math.pi / 2))
    for leg, (x, y, z) in [(0, (0.3, 0.15, 0.1)), (0, (0.25, 0.1, 0.0)), (3, (-0.3, -0.1, 0.05))]:
        task = robot.reach(robot.feet[leg], x, y, z)
        states = carry_out(robot, task) + wait(robot, 0.5)
        assert task.succeeded
        assert_sound(robot, states)
        east, north, heading = states[-1].footprint
        place = complex(east, north) + complex(x, y) * np.exp(1j * heading)
        underside = foot_corners(robot._loop.robot, states[-1:])[0, leg, 0]
        assert underside == pytest.approx((place.real, place.imag, z), abs=1e-3)


def test_what_cannot_be_done_names_the_cause_and_moves_nothing():
    robot = controller()
    before = robot.step(DT)
    for point, cause in [((0.9, 0.1, 0.1), "reach of the leg"), ((0.2, 0.1, -0.05), "under the")]:
        states = carry_out(robot, task := robot.reach("front_left_foot", *point))
        assert task.reason == "out of reach" and cause in task.detail
        assert all(state.base_position == pytest.approx(before.base_position) for state in states)
    for name, cause in [("biped", "no fore and hind legs"), ("hopper", "no legs")]:
        robot = controller(name)
        carry_out(robot, task := robot.sit())
        assert task.reason == "unable" and cause in task.detail


@pytest.mark.parametrize("seed", range(3))
def test_orders_at_any_moment_keep_the_margin(seed):
    random, robot = np.random.default_rng(seed), controller()
    orders = [robot.sit, robot.wave, robot.stand, lambda: robot.task.cancel()]
    orders += [
        lambda: robot.wave("hind_left_foot"),
        lambda: robot.reach(robot.feet[0], 0.3, 0.1, 0.1),
    ]
    states = []
    for index in random.integers(len(orders), size=10):
        orders[index]()
        states += wait(robot, random.uniform(0.2, 3.0))
    assert any(not foot.contact for state in states for foot in state.feet)
    assert_sound(robot, states)
    assert wait(robot, 6, lambda: robot.drive(0.1))[-1].footprint[0] > 0.05


def test_torque_motors_get_an_impedance_that_carries_the_weight():
    robot = controller(control="torque")
    state = (carry_out(robot, robot.sit()) + wait(robot, 1))[-1]
    motors = state.motors
    assert attitude(state)[1] < -0.2
    assert motors.impedance and motors.kp.min() > 0 and motors.kd.min() > 0
    assert motors.positions == pytest.approx(state.joint_positions)

    servos = controller()
    sagged = (carry_out(servos, servos.sit()) + wait(servos, 1))[-1].motors
    assert not sagged.impedance and np.abs(motors.efforts).max() > 0.1
    sag = sagged.positions - motors.positions
    assert sagged.kp * sag == pytest.approx(motors.efforts, abs=0.02 * np.abs(motors.efforts).max())
