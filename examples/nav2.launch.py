"""The quadruped and Nav2, on one clock. Other arguments, such as sim:=mujoco, go to the robot.

With terrain:=house it also starts the lidar, the house's map and a localiser.
"""

from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription, OpaqueFunction
from launch.substitutions import PathJoinSubstitution
from launch_ros.actions import Node, SetRemap
from launch_ros.substitutions import FindPackageShare

LOCALISATION = {"map_server": "nav2_map_server", "amcl": "nav2_amcl"}
NAVIGATION = {
    "controller_server": "nav2_controller",
    "planner_server": "nav2_planner",
    "behavior_server": "nav2_behaviors",
    "bt_navigator": "nav2_bt_navigator",
}


def shared(*path):
    return PathJoinSubstitution([FindPackageShare("robocn"), *path])


def start(context):
    # robocn publishes /clock, from its clock node or its simulator, and stamps TF with it.
    clock = {"use_sim_time": True}
    servers, settings = NAVIGATION, [shared("examples", "nav2.yaml"), clock]
    robot = {"cruise": "[0, 0, 0]"}
    if context.launch_configurations.get("terrain") == "house":
        servers = LOCALISATION | NAVIGATION  # The costmaps wait for the localiser.
        house_map = {"yaml_filename": shared("examples", "house_map.yaml")}
        settings += [shared("examples", "nav2_house.yaml"), house_map]
        robot["lidar"] = "true"
    return [
        *(
            Node(package=package, executable=server, parameters=settings)
            for server, package in servers.items()
        ),
        Node(
            package="nav2_lifecycle_manager",
            executable="lifecycle_manager",
            parameters=[clock, {"autostart": True, "node_names": list(servers)}],
        ),
        # RViz's goal tool would go to the robot's own task, which avoids nothing.
        SetRemap("rviz:walker/goal_pose", "goal_pose"),
        # Last: if Nav2 is missing, launch gives up without stopping what it is starting.
        IncludeLaunchDescription(
            shared("launch", "walker.launch.py"), launch_arguments=robot.items()
        ),
    ]


def generate_launch_description():
    return LaunchDescription([OpaqueFunction(function=start)])
