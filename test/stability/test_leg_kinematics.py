"""The feet's Jacobians, against Pinocchio's own for each frame."""

import numpy as np
import pinocchio as pin
import pytest

from robocn_ros.estimation.leg_kinematics import LegKinematics
from support.robot_files import robot_of


@pytest.mark.parametrize(
    "name", ["hexapod", "y_up_dog", "sliding_dog", "rod_knee_dog", "shared_hip_biped"]
)
def test_jacobians_are_those_of_the_feets_frames(name):
    robot, chance = robot_of(name), np.random.default_rng(0)
    legs, data = LegKinematics(robot), robot.model.createData()
    for _ in range(3):
        turn = chance.normal(size=4)
        joints = robot.stance + chance.uniform(-0.3, 0.3, len(robot.stance))
        legs.update(tuple(turn / np.linalg.norm(turn)), joints)
        frames = np.array(
            [
                pin.computeFrameJacobian(
                    robot.model, data, legs.configuration, leg.frame, pin.LOCAL_WORLD_ALIGNED
                )
                for leg in robot.legs
            ]
        )
        due = np.vstack([*frames[:, :3], *frames[:, 3:]])
        assert legs.jacobians == pytest.approx(due, abs=1e-12)
