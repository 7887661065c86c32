"""sim:=gazebo, by both routes."""

import os
import signal

import pytest
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu, JointState

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.ros.lifecycle.ticker import seconds
from robocn_ros.ros.nodes.driver.gazebo_bridge import find_bridge
from support.engines import descendants, is_running, need_gazebo, wait_until

pytestmark = [pytest.mark.ros, pytest.mark.slow]


@pytest.mark.parametrize("ros_gz", [False, True], ids=["bindings", "ros_gz"])
def test_cmd_vel_walks_the_quadruped_for_30_seconds_and_ctrl_c_leaves_nothing(graph, ros_gz):
    if not ros_gz:
        need_gazebo()
    elif find_bridge(TrialSettings(), MachineSettings()) is None:
        pytest.skip("needs ros_gz_bridge and `gz sim`")
    truth, odometry = graph.record(Odometry, "ground_truth"), graph.record(Odometry, "odom")
    imu, joints = graph.record(Imu, "imu/data"), graph.record(JointState, "joint_states")
    child = graph.run(
        "walker",
        "sim:=gazebo",
        f"ros_gz:={ros_gz}",
        "cruise:=[0,0,0]",
        "cmd_vel_timeout:=0",
    )
    orders, forward = graph.publisher(Twist, "cmd_vel"), Twist()
    forward.linear.x = 0.1
    graph.until(
        lambda: truth and truth[-1].pose.pose.position.x > 0.2,
        "the first steps",
        timeout=300,
        meanwhile=lambda: orders.publish(forward),
    )
    first = truth[-1]
    end = seconds(first.header.stamp) + 30
    graph.until(lambda: seconds(truth[-1].header.stamp) >= end, "30 s of walking", timeout=900)

    began, ended = first.pose.pose.position, truth[-1].pose.pose.position
    duration = seconds(truth[-1].header.stamp) - seconds(first.header.stamp)
    print(f"{(ended.x - began.x) / duration:.4f} m/s, {ended.y:.3f} m to the left")
    assert (ended.x - began.x) / duration == pytest.approx(0.1, rel=0.1)
    assert abs(ended.y) < 0.15 and ended.z == pytest.approx(began.z, abs=0.02)
    for stream in (odometry, imu, joints):
        assert seconds(stream[-1].header.stamp) == pytest.approx(end, abs=2.0)
    assert imu[-1].header.frame_id == odometry[-1].child_frame_id

    started = descendants(child.process.pid)
    os.killpg(child.process.pid, signal.SIGINT)
    assert child.process.wait(60) == 0
    wait_until(lambda: not any(map(is_running, started)))


@pytest.mark.parametrize(("machine", "speed"), [("biped", 0.1), ("spine", 0.2), ("hopper", 0.0)])
def test_other_machines_move_through_ros_gz_from_where_they_are_put(graph, machine, speed):
    if find_bridge(TrialSettings(), MachineSettings()) is None:
        pytest.skip("needs ros_gz_bridge and `gz sim`")
    truth = graph.record(Odometry, "ground_truth")
    graph.run(machine, "sim:=gazebo", f"cruise:=[{speed},0,0]", "spawn:=[2,1,0,1.5708]")
    first = graph.more(truth, timeout=300)[0].pose.pose.position
    assert (first.x, first.y) == pytest.approx((2.0, 1.0), abs=0.35)

    def has_moved():
        now = truth[-1].pose.pose.position
        return now.y - first.y > 3 * speed if speed else now.z - first.z > 0.12

    graph.until(lambda: has_moved() or seconds(truth[-1].header.stamp) > 12, timeout=600)
    assert has_moved()
    assert truth[-1].pose.pose.position.z > 0.8 * first.z
