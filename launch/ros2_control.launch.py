"""Starts ros2_control and robocn from a folder that `robocn ros2_control --write` has made.

It uses only the standard packages' own programs, so a copy is a fair start for your own bring-up.
"""

import shlex
from pathlib import Path
from xml.etree import ElementTree

import yaml
from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
)
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node, SetRemap
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

from robocn_ros.ros.ros2_control.controller_files import INTERFACES, controller_names


def generate_launch_description():
    return LaunchDescription(
        [
            DeclareLaunchArgument("folder", description="What `robocn ros2_control` wrote."),
            DeclareLaunchArgument(
                "controller", default_value="auto", choices=["auto", *INTERFACES]
            ),
            DeclareLaunchArgument("world", default_value="empty.sdf", description="Gazebo's."),
            DeclareLaunchArgument("gui", default_value="false", description="Gazebo's window."),
            DeclareLaunchArgument(
                "step_rate", default_value="auto", description="Gazebo's steps per wall second."
            ),
            OpaqueFunction(function=start),
        ]
    )


def start(context):
    arguments = context.launch_configurations
    folder = Path(arguments["folder"]).expanduser().absolute()
    urdf = (folder / "robot.urdf").read_text(encoding="utf-8")
    controllers, settings = str(folder / "controllers.yaml"), folder / "robocn.yaml"
    machine = next(iter(yaml.safe_load(settings.read_bytes()))).rpartition("/")[2]
    robot = ElementTree.fromstring(urdf)
    simulated = robot.findtext("ros2_control/hardware/plugin", "").startswith("gz_ros2_control")

    kind = arguments["controller"]
    if kind == "auto":
        taken = {each.get("name") for each in robot.iterfind("ros2_control//command_interface")}
        kind = "impedance" if "kp" in taken else "effort" if taken == {"effort"} else "position"

    names = ["joint_state_broadcaster", *controller_names(kind).values()]
    if robot.find("ros2_control/sensor") is not None:
        names.append("imu_sensor_broadcaster")
    description = {"robot_description": ParameterValue(urdf, value_type=str)}
    robocn = {
        "params_file": str(settings),
        "controller": kind,
        "use_sim_time": str(simulated),
    }
    return [
        Node(
            package="robot_state_publisher",
            executable="robot_state_publisher",
            parameters=[description, {"use_sim_time": simulated}],
        ),
        *(gazebo(robot, arguments) if simulated else manager(controllers)),
        Node(
            package="controller_manager",
            executable="spawner",
            arguments=[*names, "--param-file", controllers],
        ),
        GroupAction(
            [
                SetRemap("imu/data", "imu_sensor_broadcaster/imu"),
                include("robocn", f"{machine}.launch.py", robocn),
            ]
        ),
    ]


def manager(controllers):
    return [
        Node(
            package="controller_manager",
            executable="ros2_control_node",
            parameters=[controllers],
            remappings=[("~/robot_description", "robot_description")],
        )
    ]


def gazebo(robot, arguments):
    """Gazebo runs the controller manager itself, as a plugin of the robot."""
    headless = [] if arguments["gui"].lower() == "true" else ["-s"]
    pace = [] if arguments["step_rate"] == "auto" else ["-z", arguments["step_rate"]]
    options = shlex.join(["-r", *headless, *pace, arguments["world"]])
    x, y, z, roll, pitch, yaw = robot.findall("gazebo/pose")[-1].text.split()
    pose = ["-x", x, "-y", y, "-z", z, "-R", roll, "-P", pitch, "-Y", yaw]
    # ros_gz starts Gazebo from a shell, which passes no signal on. `exec` puts Gazebo in its place.
    simulator = {"gz_args": options, "launch-prefix": "exec"}
    return [
        GroupAction([include("ros_gz_sim", "gz_sim.launch.py", simulator)]),
        Node(
            package="ros_gz_sim",
            executable="create",
            arguments=["-topic", "robot_description", *pose],
        ),
        Node(
            package="ros_gz_bridge",
            executable="parameter_bridge",
            arguments=["/clock@rosgraph_msgs/msg/Clock[gz.msgs.Clock"],
        ),
    ]


def include(package, file, arguments):
    source = PythonLaunchDescriptionSource([FindPackageShare(package), f"/launch/{file}"])
    return IncludeLaunchDescription(source, launch_arguments=arguments.items())
