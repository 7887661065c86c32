"""The examples, with the standard packages that they are for."""

import math
import os
import pty

import numpy as np
import pytest
import yaml
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import Point, PoseStamped, Quaternion, Twist, Vector3
from nav_msgs.msg import Odometry
from rclpy.action import ActionClient
from sensor_msgs.msg import Joy, LaserScan
from tf2_msgs.msg import TFMessage

from robocn_ros.config.share import share_directory
from support.ros_messages import placement, stamp_of
from support.ros_packages import need_packages

pytestmark = [pytest.mark.ros, pytest.mark.slow]

EXAMPLES = share_directory() / "examples"


def place(odometry):
    position, q = odometry.pose.pose.position, odometry.pose.pose.orientation
    return np.array([position.x, position.y, 2 * math.atan2(q.z, q.w)])


def until_it_stands(graph, odometry, **options):
    def still():
        return np.ptp([place(each) for each in odometry[-100:]], axis=0).max() < 1e-3

    graph.more(odometry, 100, **options)
    graph.until(still, "the robot to stand", **options)


def test_the_keyboard_walks_until_its_stop_key(graph):
    need_packages("teleop_twist_keyboard")
    graph.run("walker", "cruise:=[0,0,0]", "cmd_vel_timeout:=0")
    odometry = graph.record(Odometry, "odom")
    keys, terminal = pty.openpty()
    command = 'exec ros2 run teleop_twist_keyboard teleop_twist_keyboard "$@" < "$0"'
    remap = ["--ros-args", "-r", f"__ns:=/{graph.namespace}"]
    graph.spawn("sh", "-c", command, os.ttyname(terminal), *remap)
    try:
        graph.until(
            lambda: odometry and place(odometry[-1])[0] > 0.05,
            "the robot to set off",
            meanwhile=lambda: os.write(keys, b"i"),
        )
        graph.until(lambda: place(odometry[-1])[0] > 0.6, "it to go on with no key held")
        os.write(keys, b"k")
        until_it_stands(graph, odometry)
        assert place(odometry[-1])[1:] == pytest.approx([0, 0], abs=0.02)
    finally:
        os.write(keys, b"\x03")
        os.close(keys)
        os.close(terminal)


def test_the_gamepad_walks_and_turns_only_while_its_button_is_held(graph):
    need_packages("teleop_twist_joy")
    graph.run("walker", "cruise:=[0,0,0]")
    odometry = graph.record(Odometry, "odom")
    options = ["--params-file", EXAMPLES / "gamepad.yaml", "-r", f"__ns:=/{graph.namespace}"]
    graph.spawn("ros2", "run", "teleop_twist_joy", "teleop_node", "--ros-args", *options)
    pad = graph.publisher(Joy, "joy")

    def hold(axis, button):
        axes, buttons = [float(i == axis) for i in range(6)], [int(i == button) for i in range(21)]
        return {"meanwhile": lambda: pad.publish(Joy(axes=axes, buttons=buttons))}

    graph.more(odometry)
    graph.until(lambda: place(odometry[-1])[0] > 0.2, "forward", **hold(axis=1, button=9))
    graph.until(lambda: place(odometry[-1])[1] > 0.15, "leftward", **hold(axis=0, button=9))
    graph.until(lambda: place(odometry[-1])[2] > 0.5, "a left turn", **hold(axis=2, button=9))
    until_it_stands(graph, odometry, **hold(axis=1, button=None))


def test_a_users_launch_file_shares_the_tree_with_robot_state_publisher(graph):
    need_packages("robot_state_publisher")
    child = graph.spawn("ros2", "launch", "robocn", "own_bringup.launch.py", "rviz:=false")
    graph.logged(child, "[walker]: active")
    odometry, moving = graph.record(Odometry, "/odom"), graph.record(TFMessage, "/tf")
    commands = graph.publisher(Twist, "/cmd_vel")
    graph.until(
        lambda: odometry and place(odometry[-1])[0] > 0.05,
        "the robot to walk",
        meanwhile=lambda: commands.publish(Twist(linear=Vector3(x=0.05))),
    )
    groups = {frozenset(each.child_frame_id for each in message.transforms) for message in moving}
    ours, theirs = sorted(groups, key=len)
    assert ours == {odometry[-1].child_frame_id, "base_footprint"}
    assert len(theirs) == 18
    assert not ours & theirs
    assert graph.node.count_publishers("/robot_description") == 1


def test_the_houses_scan_falls_on_its_map_by_way_of_tf_while_the_robot_walks(graph):
    pytest.importorskip("mujoco")
    described = yaml.safe_load((EXAMPLES / "house_map.yaml").read_text())
    header, _, pixels = (EXAMPLES / described["image"]).read_bytes().partition(b"\n")
    columns, rows = map(int, header.split()[1:3])
    image = np.frombuffer(pixels, "u1").reshape(rows, columns)
    cells = np.argwhere(image[::-1].T == 0)
    walls = (cells + 0.5) * described["resolution"] + described["origin"][:2]

    house = ["sim:=mujoco", "clock:=own", "terrain:=house", "lidar:=true", "cruise:=[0.1,0,0.2]"]
    graph.run("walker", *house, "frame_prefix:=")
    moving, fixed = (
        graph.record(TFMessage, "/tf"),
        graph.record(TFMessage, "/tf_static", latched=True),
    )
    odometry, scans = graph.record(Odometry, "odom"), graph.record(LaserScan, "scan")
    graph.until(lambda: odometry and place(odometry[-1])[2] > 0.6, "a turn", timeout=240)
    scan = graph.more(scans)[0]
    graph.more(moving, 20)
    then = min(moving, key=lambda each: abs(stamp_of(each.transforms[0]) - stamp_of(scan)))
    by_child = {t.child_frame_id: t for message in (then, *fixed) for t in message.transforms}
    mount = by_child[scan.header.frame_id]
    body = by_child[mount.header.frame_id]
    assert body.header.frame_id == "odom" and "base_footprint" in by_child
    lidar = placement(body) * placement(mount)

    ranges = np.array(scan.ranges)
    angles = scan.angle_min + scan.angle_increment * np.arange(len(ranges))
    near = ranges < 3.0
    rays = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])[near] * ranges[near, None]
    hits = rays @ lidar.rotation.T + lidar.translation
    hits = hits[hits[:, 2] > 0.08]
    misses = np.linalg.norm(hits[:, None, :2] - walls, axis=2).min(axis=1)
    assert len(hits) > 100 and np.percentile(misses, 95) < 0.15


def test_nav2s_controller_follows_a_path_round_a_corner(graph):
    need_packages("nav2_controller", "nav2_regulated_pure_pursuit_controller")
    from nav2_msgs.action import FollowPath

    graph.run("walker", "namespace:=/", "cruise:=[0,0,0]")
    options = ["--params-file", EXAMPLES / "nav2.yaml", "-p", "use_sim_time:=true"]
    graph.spawn("ros2", "run", "nav2_controller", "controller_server", "--ros-args", *options)
    odometry = graph.record(Odometry, "/odom")
    graph.more(odometry)
    assert graph.transition("/controller_server", "configure")
    assert graph.transition("/controller_server", "activate")

    # It must turn on the spot to set off to the left, and again at the end.
    legs = np.linspace((0, 0), (0, 0.8), 17), np.linspace((0.05, 0.8), (0.8, 0.8), 16)
    goal = FollowPath.Goal()
    goal.path.header.frame_id = "odom"
    for x, y in np.vstack(legs).tolist():
        goal.path.poses.append(PoseStamped(header=goal.path.header))
        goal.path.poses[-1].pose.position = Point(x=x, y=y)
    goal.path.poses[-1].pose.orientation = Quaternion(z=math.sqrt(0.5), w=math.sqrt(0.5))
    client = ActionClient(graph.node, FollowPath, "/follow_path")
    graph.until(client.server_is_ready, "the controller")
    accepted = client.send_goal_async(goal)
    graph.until(accepted.done, "the path to be accepted")
    result = accepted.result().get_result_async()
    graph.until(result.done, "the end of the path", timeout=300)
    assert result.result().status == GoalStatus.STATUS_SUCCEEDED
    until_it_stands(graph, odometry)

    x, y, heading = place(odometry[-1])
    miss, turn = math.hypot(x - 0.8, y - 0.8), abs(heading - math.pi / 2)
    print(f"it stopped {miss:.3f} m and {turn:.3f} rad from the goal")
    settings = yaml.safe_load((EXAMPLES / "nav2.yaml").read_text())
    tolerances = settings["controller_server"]["ros__parameters"]["goal_checker"]
    assert miss < tolerances["xy_goal_tolerance"]
    assert turn < tolerances["yaw_goal_tolerance"]
