"""The guided IMU check, on sound IMUs and on each usual slip."""

import math

import numpy as np
import pytest

from robocn_ros.analysis.imu_check import imu_problems
from robocn_ros.model.load import load_legged_robot
from support.robot_files import robot_of
from support.servo_robot import walker
from support.tilting import tilted


@pytest.mark.parametrize("seed", range(8))
def test_a_sound_imu_passes_with_or_without_an_orientation(seed):
    options = {"orientation": np.zeros_like} if seed % 2 else {}
    assert imu_problems(walker(), tilted(seed, **options)) == []


@pytest.mark.parametrize(
    ("slip", "told"),
    [
        ({"rate": 20}, "comes at 20 Hz"),
        ({"frame": "bno055"}, "frame_id 'bno055' is no link"),
        ({"mount": (0, 0, math.pi / 2)}, "it is turned"),
        ({"mount": (0, 0.2, 0)}, "when the robot is level"),
        ({"acceleration": lambda a: a / 9.81}, "is in g"),
        ({"acceleration": lambda a: a * 100}, "at rest"),
        ({"acceleration": lambda a: 0.01 * a}, "leaves gravity out"),
        ({"acceleration": lambda a: -a}, "wrong sign"),
        ({"acceleration": lambda a: a * (1, -1, 1)}, "wrong sign"),
        ({"acceleration": lambda a: (0, 0, 9.81)}, "did not sense the two tilts"),
        ({"acceleration": lambda a: a * math.nan}, "NaN"),
        ({"angular_velocity": np.degrees}, "is in degrees"),
        ({"angular_velocity": np.radians}, "times the true one"),
        ({"angular_velocity": np.zeros_like}, "needs a gyroscope"),
        ({"angular_velocity": lambda w: w + 0.1}, "calibrate the gyroscope"),
        ({"angular_velocity": lambda w: w * (1, 1, -1)}, "yaw about -z"),
        ({"angular_velocity": lambda w: w * (1, 1, 0)}, "did not show the yaw"),
        ({"angular_velocity": lambda w: w[[1, 0, 2]]}, "where the acceleration's axes need +"),
        ({"orientation": lambda q: np.roll(q, 1)}, "has w first"),
        ({"orientation": lambda q: q * (1, 1, 1, -1)}, "is the inverse"),
        ({"orientation": lambda q: (q[3], -q[2], q[1], -q[0])}, "z down"),
        ({"orientation": lambda q: (0, 0, 0, 1)}, "does not agree"),
        ({"orientation": lambda q: q * 16384}, "not a unit quaternion"),
    ],
)
def test_each_slip_is_named_and_nothing_else(slip, told):
    problems = imu_problems(walker(), tilted(**slip))
    assert problems and all(told in problem for problem in problems)


@pytest.mark.parametrize("name", ["pocket_dog", "y_up_dog"])
@pytest.mark.parametrize("mount", [(math.pi, 0, math.pi / 2), (0, math.pi / 2, 0), (0, 0, 0.8)])
def test_the_link_that_it_offers_mends_a_wrong_frame(name, mount):
    robot, recording = robot_of(name), tilted(3, mount, frame="imu_link")
    (problem,) = imu_problems(robot, recording)
    mended = robot.urdf.replace("</robot>", problem.partition("\n")[2] + "</robot>")
    assert imu_problems(load_legged_robot(mended), recording) == []
