"""Telling a servo's own position from a repeat of its command."""

import numpy as np
import pytest

from robocn_ros.estimation.echo import EchoDetector
from robocn_ros.machines.loading import load_setup

DT = 0.01


@pytest.fixture(scope="module")
def robot():
    return load_setup("walker", {}).robot()


def verdicts(detector, robot, lag, swing=0.4):
    """Of each tick in a second, for joints that follow a sine after `lag` seconds of easing."""
    joints, found = robot.stance.copy(), []
    for time in np.arange(0.0, 1.0, DT):
        command = robot.stance + swing * np.sin(20 * time + np.arange(len(joints)))
        detector.update(DT, command, joints)
        joints = joints + (command - joints) * DT / (DT + lag)
        found.append(detector.echoing)
    return found


def test_an_echo_is_known_within_a_fifth_of_a_second_and_remembered_at_rest(robot):
    detector = EchoDetector(robot, robot.stance)
    assert all(verdicts(detector, robot, lag=0.0)[20:])
    assert all(verdicts(detector, robot, lag=0.0, swing=0.0))


@pytest.mark.parametrize(("lag", "swing"), [(0.015, 0.4), (0.05, 0.4), (0.015, 0.0)])
def test_a_servo_is_no_echo_even_when_it_rests_at_its_command(robot, lag, swing):
    assert not any(verdicts(EchoDetector(robot, robot.stance), robot, lag, swing))


def test_joints_that_begin_to_lag_are_believed_again(robot):
    detector = EchoDetector(robot, robot.stance)
    assert verdicts(detector, robot, lag=0.0)[-1]
    assert not any(verdicts(detector, robot, lag=0.03)[20:])
