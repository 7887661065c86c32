"""Every machine moves in real Gazebo. The quadruped's run goes through ROS, with the ROS tests."""

import numpy as np
import pytest

from robocn_ros.analysis.trial.run import run_trial
from robocn_ros.machines.loading import load_setup
from robocn_ros.model.description import moved
from support.engines import need_gazebo
from support.robot_files import published_file

pytestmark = pytest.mark.slow


def in_gazebo(robot, seconds, speed=0.0, **settings):
    need_gazebo()
    setup = load_setup(str(robot), {"cruise": (speed, 0, 0), **settings})
    trial = run_trial(setup.machine, setup.settings, seconds, engine="gazebo")
    print(trial.figures)
    assert not trial.fell
    return trial


def body_lengths_covered(trial):
    """The body is everything that is drawn, from nose to tail, with a snake laid straight."""
    robot = trial.robot
    poses = robot.description.poses(dict(zip(robot.joint_names, robot.stance, strict=True)))
    balls = np.vstack(
        [
            moved(solid.balls(), poses[name])
            for name, link in robot.description.links.items()
            for solid in link.visuals
        ]
    )
    length = (balls[:, 0] + balls[:, 3]).max() - (balls[:, 0] - balls[:, 3]).min()
    covered = trial.truths[-1].com[0] - trial.truths[0].com[0]
    print(f"{covered:.2f} m, with a body of {length:.2f} m")
    return covered / length


def test_the_a1_walks_for_30_seconds():
    figures = in_gazebo(published_file("a1"), 30, 0.1).figures
    assert figures.speed == pytest.approx(0.1, rel=0.1)
    assert max(figures.slip, figures.drift) < 0.05


def test_the_a1_trots():
    assert in_gazebo(published_file("a1"), 8, 0.5, gait="trot").figures.speed == pytest.approx(
        0.5, rel=0.1
    )


def test_the_biped_takes_20_steps():
    figures = in_gazebo("biped", 12, 0.1).figures
    assert figures.steps >= 20
    assert figures.speed == pytest.approx(0.1, rel=0.15)


def test_the_bear_covers_two_body_lengths():
    assert body_lengths_covered(in_gazebo("bear", 13, 0.1)) >= 2


def test_the_snake_covers_two_body_lengths():
    assert body_lengths_covered(in_gazebo("spine", 9, 0.2)) >= 2


def test_the_hopper_hops_ten_times_to_its_apex():
    trial = in_gazebo("hopper", 6.5)
    true = np.array([truth.base_position[2] for truth in trial.truths])
    apexes = true[1:-1][(true[1:-1] > true[:-2]) & (true[1:-1] >= true[2:])]
    assert trial.figures.steps >= 10
    planned = max(state.base_position[2] for state in trial.states[-100:])
    assert apexes[-5:] == pytest.approx(planned, abs=0.015)
