"""The driver node around a simulator."""

import math

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Vector3
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu, JointState, LaserScan, PointCloud2
from std_msgs.msg import Float64MultiArray
from visualization_msgs.msg import MarkerArray

from robocn_ros.core.rotations import to_matrix
from robocn_ros.ros.lifecycle.ticker import seconds
from robocn_ros.ros.nodes.driver.pace import SimulatorPace
from robocn_ros.terrain.courses.house import house
from support.engines import BOTH_ENGINES, need_gazebo
from support.servo_robot import walker

pytestmark = pytest.mark.ros


def test_the_simulator_waits_for_a_gait_that_answers_every_tick():
    stamps = []
    pace = SimulatorPace(0.01, stamps.append)
    for _ in range(3):
        pace.on_timer()
        pace.on_command(stamps[-1])
    for _ in range(3):
        pace.on_timer()
    assert len(stamps) == 4
    pace.on_command(stamps[-1])
    assert [stamp.nanosec for stamp in stamps] == [n * 10**7 for n in range(1, 6)]


@pytest.mark.parametrize("stamp", [lambda now: now, lambda _: Time(), lambda _: Time(sec=2**30)])
def test_the_simulator_does_not_wait_for_a_slower_or_unstamped_publisher(stamp):
    stamps = []
    pace = SimulatorPace(0.01, stamps.append)
    for tick in range(20):
        pace.on_timer()
        if tick % 3 == 2:
            pace.on_command(stamp(stamps[-1]))
    assert len(stamps) == 20


def test_the_walker_walks_in_mujoco_and_collapses_on_an_emergency_stop(graph):
    pytest.importorskip("mujoco")
    truth, imu = graph.record(Odometry, "ground_truth"), graph.record(Imu, "imu/data")
    forces = graph.record(Float64MultiArray, "foot_forces")
    joints = graph.record(JointState, "joint_states")
    child = graph.run("walker", "sim:=mujoco", "clock:=own", "cruise:=[0.1,0,0]", "payload:=1")

    def after(duration):
        end = seconds(graph.more(truth)[-1].header.stamp) + duration
        graph.until(lambda: seconds(truth[-1].header.stamp) >= end, "simulated time")
        return truth[-1].pose.pose.position, seconds(truth[-1].header.stamp)

    graph.until(lambda: truth and truth[-1].pose.pose.position.x > 0.1, "the first steps")
    (start, began), (end, ended) = after(0), after(3)
    assert (end.x - start.x) / (ended - began) == pytest.approx(0.1, rel=0.2)
    speeds = [message.twist.twist.linear.x for message in truth[-300:]]
    assert sum(speeds) / 300 == pytest.approx(0.1, rel=0.2)
    assert graph.trigger("walker/stand").success
    after(0.5)
    assert sum(forces[-1].data) == pytest.approx((walker().mass + 1) * 9.81, rel=0.03)
    assert imu[-1].linear_acceleration.z == pytest.approx(9.81, rel=0.03)
    assert truth[-1].header.frame_id == f"{graph.namespace}/odom"
    assert joints[-1].name == list(walker().joint_names)
    assert graph.node.count_publishers(f"/{graph.namespace}/joint_states") == 1

    assert graph.trigger("driver/estop").success
    assert after(1)[0].z < 0.6 * end.z
    assert child.stop() == 0


@BOTH_ENGINES
def test_the_house_is_drawn_and_seen_and_the_robot_is_shoved_and_put_back(graph, engine):
    need_gazebo() if engine == "gazebo" else pytest.importorskip("mujoco")
    tf2 = pytest.importorskip("tf2_msgs.msg")
    terrain = graph.record(MarkerArray, "terrain", latched=True)
    fixed = graph.record(tf2.TFMessage, "/tf_static", latched=True)
    clouds, scans = graph.record(PointCloud2, "points"), graph.record(LaserScan, "scan")
    truth, odom = graph.record(Odometry, "ground_truth"), graph.record(Odometry, "odom")
    senses = ["terrain:=house", "depth_camera:=true", "lidar:=true"]
    control = "control:=torque" if engine == "gazebo" else "control:=position"
    graph.run("walker", f"sim:={engine}", control, "clock:=own", "cruise:=[0,0,0]", *senses)

    def mounts():
        return {each.child_frame_id: each for message in fixed for each in message.transforms}

    graph.until(
        lambda: terrain and odom and clouds and scans and clouds[-1].header.frame_id in mounts()
    )
    assert len(terrain[0].markers) == len(house().boxes)
    behind, left = scans[-1].ranges[0], scans[-1].ranges[180 + 90]
    assert (behind, left) == pytest.approx((1.5, 1.65), abs=0.03)
    assert scans[-1].header.frame_id in mounts()
    mount = mounts()[clouds[-1].header.frame_id].transform
    up = to_matrix([getattr(mount.rotation, axis) for axis in "xyzw"])[2]
    heights = np.frombuffer(clouds[-1].data, "<f4").reshape(-1, 3) @ up + mount.translation.z
    assert np.nanmedian(heights) == pytest.approx(-truth[-1].pose.pose.position.z, abs=0.01)

    shoves = graph.publisher(Vector3, "shove")
    shoves.publish(Vector3(x=math.nan))
    shoves.publish(Vector3(y=-3.0))
    graph.until(lambda: truth[-1].pose.pose.position.y < -0.3, "the shove")
    assert graph.trigger("driver/reset").success
    graph.until(lambda: abs(truth[-1].pose.pose.position.y) < 0.01, "the reset")
    graph.more(truth, 100)
    for pose in (truth[-1].pose.pose, odom[-1].pose.pose):
        assert (pose.position.x, pose.position.y) == pytest.approx((0, 0), abs=0.03)
        assert pose.orientation.w == pytest.approx(1, abs=0.001)
