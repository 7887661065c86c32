"""Run a robot's ROS 2 nodes: what its launch file starts, without `launch`.

It takes the launch file's arguments (namespace, rviz, viewer, sim, controller, servos, clock,
params_file) and any parameter, as name:=value. Ctrl-C stops everything.

  robocn run walker gait:=trot
  robocn run monitor
  robocn run my_robot.urdf sim:=mujoco viewer:=true
"""

from __future__ import annotations

import argparse
import importlib.util
import subprocess
import sys

from robocn_ros.cli.arguments import add_robot_arguments
from robocn_ros.config.share import share_directory
from robocn_ros.core.errors import require
from robocn_ros.machines.loading import load_setup
from robocn_ros.ros.launch.bringup import GROUPS, bringup
from robocn_ros.ros.launch.monitor import monitor_bringup
from robocn_ros.ros.launch.rviz import rviz_for
from robocn_ros.ros.launch.supervisor import Supervisor, arguments_in
from robocn_ros.ros.nodes.settings import LaunchSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    add_robot_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    """Run the machine's node in this process, and the others beside it."""
    if arguments.robot == "monitor":
        setup, namespace = None, arguments.overrides.get("namespace", "")
        node, *others = monitor_bringup(arguments.overrides, namespace)
    else:
        setup = load_setup(arguments.robot, arguments.overrides, GROUPS)
        launch = setup.group(LaunchSettings)
        namespace = launch.namespace
        node, *others = bringup(setup, namespace)
        others += rviz_for(node) if launch.rviz else []
    require("rclpy", "robocn run", 'source your ROS 2 install, or pip install ".[ros]" in a clone')
    if not importlib.util.find_spec("tf2_msgs"):
        # pip cannot run this step of the set-up when it installs the rclpy wheels.
        subprocess.run([sys.executable, share_directory() / "scripts/tf_messages.py"], check=False)
        importlib.invalidate_caches()

    supervisor = Supervisor(namespace)
    try:
        for process in others:
            supervisor.start(process)

        # These need ROS, and the others can be starting while they load.
        from robocn_ros.ros.lifecycle.runner import run_node
        from robocn_ros.ros.nodes.machine.node import MachineNode
        from robocn_ros.ros.nodes.monitor import MonitorNode

        return run_node(
            lambda: MachineNode(setup.machine) if setup else MonitorNode(),
            arguments_in(node, namespace),
            keep_going=lambda node: supervisor.healthy() and not node.start_failed,
            on_stop=supervisor.interrupt,
        )
    finally:
        supervisor.close()
