"""Shows the stability of any legged robot. `--show-args` lists the arguments."""

from robocn_ros.ros.launch.launching import describe
from robocn_ros.ros.launch.monitor import GROUPS, monitor_bringup


def generate_launch_description():
    return describe("monitor", GROUPS, monitor_bringup)
