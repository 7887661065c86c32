"""Check a real IMU's axes, signs, units and frame, by tilting the robot by hand.

Start the IMU's ROS driver first, and leave the motors off.

  robocn imu my_robot.urdf
"""

from __future__ import annotations

import argparse
import contextlib

from robocn_ros.analysis.imu_check import HOLD_TIME, MOVES, imu_problems
from robocn_ros.cli.arguments import add_robot_arguments, print_warnings, read_setup
from robocn_ros.cli.terminal import printable
from robocn_ros.core.errors import InputError, require


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    add_robot_arguments(parser)
    parser.add_argument("--topic", default="imu/data", help="where the IMU is (default: imu/data)")


def run(arguments: argparse.Namespace) -> int:
    """Lead the user through the moves. 1 means that the robot should not walk by this IMU."""
    robot = read_setup(arguments).robot()
    print_warnings(robot)
    require("rclpy", "robocn imu", 'source your ROS 2 install, or pip install ".[ros]" in a clone')
    from robocn_ros.ros.io.imu_recorder import ImuRecorder

    recording = []
    with contextlib.closing(ImuRecorder(arguments.topic)) as recorder:
        recorder.readings(0.0)
        print("Left and right are the robot's own. Keep it still for a second after each Enter.")
        for move in MOVES:
            try:
                input(f"{move}, and press Enter: ")
            except EOFError:
                raise InputError("the input ended before the last move") from None
            recording.append(recorder.readings(HOLD_TIME))
    problems = imu_problems(robot, recording)
    for problem in problems:
        print(printable(f"The IMU is not ready: {problem}"))
    if not problems:
        filtered = not any(recording[0][0].orientation)
        print("The IMU is ready." + " It has no orientation, so robocn filters one." * filtered)
    return 1 if problems else 0
