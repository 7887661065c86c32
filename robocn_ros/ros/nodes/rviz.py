"""Fits a view to the robot on robot_description, and then becomes RViz."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import rclpy
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String

from robocn_ros.core.errors import RobocnError
from robocn_ros.model.formats.urdf_reader import parse_urdf
from robocn_ros.ros.io.qos import LATCHED
from robocn_ros.ros.launch.rviz import fit

_PATIENCE = 8.0  # s, after which the view is opened as it is


def main(arguments: Sequence[str]) -> NoReturn:
    """`arguments` are RViz's, and begin with `-d VIEW`. That file is rewritten."""
    rclpy.init(args=["robocn", *arguments], signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("rviz", start_parameter_services=False)
    heard: list[String] = []
    node.create_subscription(String, "robot_description", heard.append, LATCHED)
    deadline = time.monotonic() + _PATIENCE
    while not heard and time.monotonic() < deadline:
        rclpy.spin_once(node, timeout_sec=0.1)
    node.destroy_node()
    rclpy.shutdown()
    if heard:
        with contextlib.suppress(RobocnError):  # The robot's own node says what is wrong.
            fit(Path(arguments[1]), parse_urdf(heard[0].data))
    os.execvp("rviz2", ["rviz2", *arguments])
