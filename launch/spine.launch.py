"""Runs the spine. `ros2 launch robocn spine.launch.py --show-args` lists the arguments."""

from robocn_ros.ros.launch.launching import machine_launch


def generate_launch_description():
    return machine_launch("spine")
