"""Contacts from the joints' efforts, for a leg whose knee is against its stop."""

import numpy as np
import pinocchio as pin
import pytest

from robocn_ros.core.measurement import JointReading, Measurement
from robocn_ros.estimation.leg_contacts import LegContacts, LegMotion
from robocn_ros.estimation.leg_kinematics import LegKinematics
from robocn_ros.estimation.margin_watch import StabilitySettings
from robocn_ros.machines.loading import load_setup
from robocn_ros.runtime.loop import ControlLoop
from support.robot_files import published_file


@pytest.mark.parametrize("knee_effort", [0.0, 8.0, -8.0])
@pytest.mark.parametrize("push", [0.0, 100.0])
def test_a_straight_leg_feels_the_ground_and_not_its_stop(push, knee_effort):
    setup = load_setup(str(published_file("go2")), {"control": "torque"})
    robot = setup.robot()
    last = ControlLoop(robot, setup.motion(robot), setup.settings).step(0.0)
    legs, joints, knee = LegKinematics(robot), robot.stance.copy(), robot.legs[0].joints[-1]
    joints[knee] = robot.upper[knee]
    legs.update((0.0, 0.0, 0.0, 1.0), joints)
    hanging = pin.computeGeneralizedGravity(legs.model, legs.data, legs.configuration)[6:]
    efforts = hanging - push * legs.driven[2]
    efforts[knee] = knee_effort  # The stop takes the rest.

    contacts = LegContacts(robot, StabilitySettings(), legs, last.motors)
    down = [True] * 4
    still = LegMotion(np.zeros(robot.model.nv), (0.0, 0.0, 0.0), {}, {}, down, down)
    sensed = Measurement(JointReading(0.0, joints, 0.0 * joints, efforts))
    contacts.update(0.004, sensed, still, last)
    assert contacts.down == [bool(push), False, False, False]
