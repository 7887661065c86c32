"""The real controller manager and controllers, on mock hardware and in Gazebo."""

import cmath
import math
import os
import re
import shutil
import signal
import uuid
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from geometry_msgs.msg import Twist, Vector3
from nav_msgs.msg import Odometry
from sensor_msgs.msg import JointState

from robocn_ros.cli.main import main
from robocn_ros.config.share import share_directory
from robocn_ros.ros.ros2_control.controller_files import CONTROLLER_NAMES
from support.robot_files import published_file
from support.ros_packages import need_packages

pytestmark = [pytest.mark.ros, pytest.mark.slow]

BOTH_KINDS = pytest.mark.parametrize("kind", CONTROLLER_NAMES)
TRUE_POSE = """<gazebo>
  <plugin filename="gz-sim-odometry-publisher-system" name="gz::sim::systems::OdometryPublisher">
    <odom_topic>/truth</odom_topic><dimensions>3</dimensions>
    <odom_publish_frequency>20</odom_publish_frequency>
  </plugin>
</gazebo>"""


@pytest.fixture(autouse=True)
def _ros2_control():
    need_packages(
        "controller_manager",
        "forward_command_controller",
        "joint_state_broadcaster",
        "robot_state_publisher",
    )


def generate(graph, robot, hardware, *settings):
    folder = graph.folder / "my robot"
    words = [robot, *settings, "--hardware", hardware, "--write", str(folder)]
    assert main(["ros2_control", *words]) == 0
    return folder


def launch(graph, folder, kind, *arguments, machine="walker"):
    if kind == "trajectory":
        need_packages("joint_trajectory_controller")
    words = [f"folder:={folder}", f"controller:={kind}", "rviz:=false", *arguments]
    child = graph.spawn("ros2", "launch", "robocn", "ros2_control.launch.py", *words)
    graph.logged(child, f"[{machine}]: active")
    return child


def driver(graph, speed=0.1):
    publisher = graph.publisher(Twist, "/cmd_vel")
    return lambda: publisher.publish(Twist(linear=Vector3(x=speed)))


def by_name(message):
    return dict(zip(message.name, message.position, strict=True))


def seconds(message):
    return message.header.stamp.sec + message.header.stamp.nanosec * 1e-9


def swing(messages):
    return np.ptp([message.position for message in messages], axis=0).max() if messages else 0.0


def assert_the_joints_follow(graph, machine="walker"):
    """They move on cmd_vel, and come to rest each at its own command."""
    states = graph.record(JointState, "/joint_states")
    commands = graph.record(JointState, "/joint_commands")
    graph.until(lambda: swing(states[-30:]) > 0.05, "the joints to move", meanwhile=driver(graph))
    graph.more(commands, 200, meanwhile=driver(graph))
    assert graph.trigger(f"/{machine}/stand").success
    graph.until(lambda: swing(commands[-30:]) + swing(states[-30:]) < 1e-4, "it to stand")
    wanted, found = by_name(commands[-1]), by_name(states[-1])
    assert {name: found[name] for name in wanted} == pytest.approx(wanted, abs=1e-3)
    assert all(np.isfinite(message.position).all() for message in states)


@BOTH_KINDS
def test_mock_hardware_follows(graph, kind):
    child = launch(graph, generate(graph, "walker", "mock"), kind)
    assert_the_joints_follow(graph)
    assert "[ERROR]" not in child.output
    for topic in ("/joint_states", "/robot_description"):
        publishers = graph.node.get_publishers_info_by_topic(topic)
        assert len(publishers) == 1
        assert publishers[0].node_name != "walker"


@pytest.mark.parametrize("machine", ["bear", "spine"])
def test_mock_hardware_follows_other_machines(graph, machine):
    launch(graph, generate(graph, machine, "mock"), "position", machine=machine)
    assert_the_joints_follow(graph, machine)


def test_a_users_robot_is_taken_from_the_description_topic(graph):
    hexapod = str(share_directory() / "examples" / "hexapod.urdf.xacro")
    launch(graph, generate(graph, hexapod, "mock"), "position", "urdf:=topic")
    assert graph.get("/walker", "urdf") == "topic"
    assert_the_joints_follow(graph)


def test_a_slow_trajectory_controller_at_its_defaults_and_in_another_order_follows(graph):
    folder = generate(graph, "walker", "mock")
    controllers = yaml.safe_load((folder / "controllers.yaml").read_text())
    controllers["controller_manager"]["ros__parameters"]["update_rate"] = 10
    del controllers["joint_state_broadcaster"]
    parameters = controllers["joint_trajectory_controller"]["ros__parameters"]
    del parameters["open_loop_control"], parameters["interpolate_from_desired_state"]
    parameters["joints"].reverse()
    (folder / "controllers.yaml").write_text(yaml.safe_dump(controllers))
    launch(graph, folder, "trajectory")
    # Each update finds a new message, and must make progress all the same.
    states, drive = graph.record(JointState, "/joint_states"), driver(graph)
    graph.until(lambda: swing(states[-30:]) > 0.05, "the joints to move", meanwhile=drive)
    poses = [message.position for message in graph.more(states, 30, meanwhile=drive)]
    assert np.diff(poses, axis=0).any(axis=1).mean() > 0.7
    assert_the_joints_follow(graph)


def test_a_controller_that_is_switched_off_and_on_makes_no_jump(graph):
    from controller_manager_msgs.srv import SwitchController

    child = launch(graph, generate(graph, "walker", "mock"), "position")
    states = graph.record(JointState, "/joint_states")
    commands = graph.record(JointState, "/joint_commands")
    drive = driver(graph)

    def switch(**change):
        request = SwitchController.Request(strictness=SwitchController.Request.STRICT, **change)
        service = "/controller_manager/switch_controller"
        assert graph.call(SwitchController, service, request, meanwhile=drive).ok

    def silent():
        return seconds(states[-1]) > seconds(commands[-1]) + 1.0

    graph.until(lambda: swing(states[-30:]) > 0.2, "the joints to move", meanwhile=drive)
    switch(deactivate_controllers=["forward_position_controller"])
    graph.logged(child, "not moving while /forward_position_controller is inactive")
    graph.until(silent, "the commands to stop", meanwhile=drive)
    frozen, count = by_name(states[-1]), len(commands)
    assert by_name(commands[-1]) != pytest.approx(frozen, abs=0.01)
    switch(activate_controllers=["forward_position_controller"])
    graph.until(lambda: len(commands) > count)
    assert by_name(commands[count]) == pytest.approx(frozen, abs=1e-9)


@pytest.mark.parametrize("flags", [[], ["--impedance"]], ids=["effort", "impedance"])
def test_mock_hardware_loses_its_effort_when_the_node_is_killed(graph, flags):
    child = launch(graph, generate(graph, "walker", "mock", "control:=torque", *flags), "auto")
    graph.logged(child, "[torque_watchdog]: active")
    states = graph.record(JointState, "/joint_states")
    graph.until(lambda: states and np.abs(states[-1].effort).max() > 0.1, "efforts")
    graph.more(states, 250)
    started = re.search(r"\[walker-\d+\]: process started with pid \[(\d+)", child.output)
    os.kill(int(started[1]), signal.SIGKILL)
    graph.logged(child, "the effort was set to zero")
    graph.until(lambda: not any(states[-1].effort), "no effort")


@pytest.fixture
def gazebo(monkeypatch):
    need_packages("gz_ros2_control", "imu_sensor_broadcaster", "ros_gz_bridge", "ros_gz_sim")
    if not shutil.which("gz"):
        pytest.skip("needs Gazebo's `gz` on the PATH")
    monkeypatch.setenv("GZ_IP", "127.0.0.1")
    monkeypatch.setenv("GZ_PARTITION", uuid.uuid4().hex)


def test_gazebo_ends_when_only_the_launch_is_interrupted(graph, gazebo):
    child = launch(graph, generate(graph, "walker", "gazebo"), "position")
    graph.more(graph.record(JointState, "/joint_states"))
    assert child.stop(signal.SIGINT) == 0
    assert not child.survivors()


def assert_it_walks(graph, folder, kind, speed, *arguments):
    urdf = folder / "robot.urdf"
    urdf.write_text(urdf.read_text().replace("</robot>", f"{TRUE_POSE}</robot>"))
    bridge = "/truth@nav_msgs/msg/Odometry[gz.msgs.Odometry"
    graph.spawn("ros2", "run", "ros_gz_bridge", "parameter_bridge", bridge)
    child = launch(graph, folder, kind, *arguments)
    truth = graph.record(Odometry, "/truth")
    graph.until(lambda: truth, "Gazebo")
    graph.until(lambda: graph.trigger("/walker/stand").success, "it to stand")
    drive = driver(graph, speed)

    def walk(duration):
        first = len(truth) - 1
        end = seconds(truth[first]) + duration
        graph.until(lambda: seconds(truth[-1]) >= end, "the walk", timeout=450, meanwhile=drive)
        return truth[first:]

    # A torque robot has first got up from the floor, which turns it a little.
    facing = walk(3.0)[0].pose.pose.orientation
    path = walk(10.0)
    first, last = path[0].pose.pose.position, path[-1].pose.pose.position
    way = complex(last.x - first.x, last.y - first.y)
    way *= cmath.rect(1.0, -2 * math.atan2(facing.z, facing.w))
    reached, drift = way.real / (seconds(path[-1]) - seconds(path[0])), way.imag / way.real
    print(f"speed {reached:.4f} m/s, drift {drift:.3f}")
    assert reached == pytest.approx(speed, rel=0.1)
    assert abs(drift) < 0.05
    spawned = float(ElementTree.parse(urdf).findall("gazebo/pose")[-1].text.split()[2])
    assert min(each.pose.pose.position.z for each in path) > 0.9 * spawned
    listeners = graph.node.get_subscriptions_info_by_topic("/imu_sensor_broadcaster/imu")
    assert "walker" in [each.node_name for each in listeners]
    assert "[ERROR]" not in child.output


@BOTH_KINDS
def test_it_walks_in_gazebo(graph, gazebo, kind):
    assert_it_walks(graph, generate(graph, "walker", "gazebo"), kind, 0.1)


def test_a_go2_walks_on_torque_in_gazebo(graph, gazebo):
    folder = generate(graph, str(published_file("go2")), "gazebo", "control:=torque")
    # Gazebo does not wait for a command: on a busy computer only a slow one keeps the delay short.
    assert_it_walks(graph, folder, "auto", 0.5, "step_rate:=100")
