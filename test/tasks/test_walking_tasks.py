"""Walking tasks, and the order of precedence, on the plan alone."""

import dataclasses
import math

import numpy as np
import pytest

from robocn_ros.core.state import Behaviour, Level, Notice
from robocn_ros.locomotion.command import Twist
from robocn_ros.runtime.arbiter import Commander
from support.jobs import DT, carry_out, controller, wait
from support.robot_files import file_of

L = 0.23


def test_a_distance_an_angle_and_a_pose_are_met():
    robot = controller()
    for order, pose in [
        (lambda: robot.walk(1.0), (1.0, 0.0, 0.0)),
        (lambda: robot.turn(-1.5 * math.pi), (1.0, 0.0, -1.5 * math.pi)),
        (lambda: robot.walk(-0.1, left=0.2), (0.8, -0.1, -1.5 * math.pi)),
        (lambda: robot.walk_to(0.3, 0.4, math.pi), (0.3, 0.4, -math.pi)),
    ]:
        task = order()
        states = carry_out(robot, task)
        assert task.succeeded and task.reason is None and states[-1].settled
        assert math.dist(states[-1].footprint[:2], pose[:2]) < 0.1 * L
        assert states[-1].footprint[2] == pytest.approx(pose[2], abs=math.radians(2))
        assert not [notice for state in states for notice in state.notices]


def test_a_path_is_kept_to_even_where_it_doubles_back():
    robot = controller(gait="trot")
    arc = [(0.6 * math.sin(a), 0.6 - 0.6 * math.cos(a)) for a in np.linspace(0, math.pi / 2, 60)]
    task = robot.follow([*arc, *arc[::-1]])
    places = np.array([state.footprint[:2] for state in carry_out(robot, task)])
    gaps = np.linalg.norm(places[:, None] - np.array(arc), axis=2)
    assert task.succeeded and math.hypot(*places[-1]) < 0.05 * L
    assert gaps.min(axis=1).max() < 0.3 * L and gaps.min(axis=0).max() < 0.3 * L


def test_a_robot_whose_root_link_is_below_its_feet_walks_a_distance(tmp_path):
    robot = controller(file_of("tutorial_dog", tmp_path))
    assert robot._loop.robot.standing_height <= 0
    task = robot.walk(0.1)
    assert carry_out(robot, task)[-1].footprint[0] == pytest.approx(0.1, abs=0.01)
    assert task.succeeded


def test_legs_that_cannot_sidestep_turn_to_get_there(tmp_path):
    robot = controller(file_of("cat", tmp_path))
    assert not robot._loop.motion.mobility().speeds.vy
    size = robot._loop.robot.standing_height
    task = robot.walk_to(0.0, size, 0.0)
    x, y, heading = carry_out(robot, task)[-1].footprint
    assert task.succeeded and math.hypot(x, y - size) < 0.2 * size and abs(heading) < 0.02


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [("spine", {}, "no legs"), ("hopper", {}, "no legs"), ("walker", {"gait": "stand"}, "nowhere")],
)
def test_a_robot_that_cannot_walk_there_says_so(name, settings, cause):
    robot = controller(name, **settings)
    carry_out(robot, task := robot.walk(1.0))
    assert task.reason == "unable" and cause in task.detail


def test_bad_arguments_are_refused_and_the_running_task_goes_on():
    robot = controller()
    task = robot.walk(0.1)
    for order, cause in [
        (lambda: robot.walk_to(math.nan, 0), "x: must be a number"),
        (lambda: robot.walk_to(0, 0, math.inf), "yaw"),
        (lambda: robot.walk(1, speed=0), "speed"),
        (lambda: robot.turn(None), "angle"),
        (lambda: robot.follow([]), "points"),
        (lambda: robot.follow([(0, 0), (1,)]), "points"),
        (lambda: robot.follow([(0, 0), (1, math.nan)]), "number 2"),
        (lambda: robot.reach("front_left", 0, 0, 0), "did you mean front_left_foot"),
        (lambda: robot.wave(times=0), "times"),
    ]:
        with pytest.raises(ValueError, match=cause):
            order()
    carry_out(robot, task)
    assert task.succeeded


def test_the_newest_order_takes_over_at_once():
    robot = controller()
    arbiter = robot._loop.arbiter
    for order, commander in [
        (lambda: robot.drive(0.0), Commander.CMD_VEL),
        (lambda: robot.turn(1.0), Commander.TASK),
        (robot.stand, Commander.TASK),
        (lambda: robot.task.cancel(), Commander.NOBODY),
        (lambda: robot.set(cruise=(0, 0.01, 0)), Commander.CRUISE),
        (arbiter.resume, Commander.NOBODY),
    ]:
        task = robot.walk(5.0)
        wait(robot, 0.2)
        assert arbiter.command().twist.vx > 0.1
        order()
        assert (task.done, task.succeeded, task.reason) == (True, False, "cancelled")
        robot.step(DT)
        assert arbiter.commander is commander and abs(arbiter.command().twist.vx) < 0.01


def test_a_twist_ends_lying_down_but_only_a_task_ends_a_rest():
    robot = controller()
    low = carry_out(robot, robot.lie_down())[-1].base_position[2]
    assert low < 0.4 * L and wait(robot, 1)[-1].behaviour is Behaviour.REST
    assert wait(robot, 0.2, lambda: robot.drive(0.1))[-1].behaviour is not Behaviour.REST
    rest = robot.rest()
    assert wait(robot, 4, lambda: robot.drive(0.1))[-1].behaviour is Behaviour.REST
    assert rest.succeeded
    task = robot.walk(0.1)
    assert carry_out(robot, task)[-1].base_position[2] == pytest.approx(L, abs=1e-3)
    assert task.succeeded


def test_a_task_ends_on_what_the_state_says():
    robot = controller()
    arbiter, still = robot._loop.arbiter, robot.step(DT)
    blocked = dataclasses.replace(still, notices=[Notice(Level.WARN, "blocked", "")])

    def seconds_until_done(task, states):
        for count, state in enumerate(states):
            arbiter.update(DT, state)
            if task.done:
                assert arbiter.command().twist == Twist()
                return task.reason, round(count * DT)
        return None

    assert seconds_until_done(robot.walk(1), [still] * 25 + [blocked]) == ("blocked", 1)
    # The notice of the walk into a wall must not stop the walk away from it.
    assert seconds_until_done(robot.walk(-1), [blocked] * 25 + [still] * 25) is None
    assert seconds_until_done(robot.walk(1), [still] * 500) == ("blocked", 8)
    fallen = dataclasses.replace(still, behaviour=Behaviour.FALLEN)
    for order in (lambda: robot.walk(1), robot.sit, robot.lie_down):
        assert seconds_until_done(order(), [fallen] * 5) == ("fallen", 0)


def test_a_slow_stream_of_twists_is_named_and_a_quick_one_is_not():
    robot = controller()

    def told(period):
        states = [s for _ in range(3) for s in (robot.drive(0.05), wait(robot, period))[1]]
        return " ".join({notice.text for notice in states[-1].notices})

    assert told(0.4) == ""
    assert "after 1 s" in (text := told(1.0)) and "cmd_vel_timeout" in text
    assert not wait(robot, 4)[-1].notices
    assert told(0.4) == ""


def test_the_body_shifts_over_planted_feet_and_comes_back_before_a_step():
    robot = controller()
    robot.pose_body(x=0.04, y=-0.02)
    shifted = wait(robot, 3)[-1]
    assert shifted.base_position[:2] == pytest.approx((0.04, -0.02), abs=1e-3)
    assert shifted.footprint == (0, 0, 0) and not shifted.notices
    assert shifted.feet[1].load > 0.3 > shifted.feet[0].load
    walking = wait(robot, 5, lambda: robot.drive(0.05))
    assert walking[-1].footprint[0] > 0.1 and min(state.zmp_margin for state in walking) > 0
    assert "x and y are cut" in walking[-1].notices[0].text
    robot.pose_body(y=1.0)
    furthest = wait(robot, 5)[-1]
    assert furthest.margin > 0.1 * L and "scaled" in furthest.notices[0].text
