"""The driver node around a simulator."""

import pytest
from builtin_interfaces.msg import Time
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Float64MultiArray

from robocn_ros.ros.lifecycle.ticker import seconds
from robocn_ros.ros.nodes.driver.pace import SimulatorPace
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
    assert (end.x - start.x) / (ended - began) == pytest.approx(0.1, rel=0.3)
    speeds = [message.twist.twist.linear.x for message in truth[-300:]]
    assert sum(speeds) / 300 == pytest.approx(0.1, rel=0.3)
    weight = sum(sum(message.data) for message in forces[-200:]) / 200
    assert weight == pytest.approx((walker().mass + 1) * 9.81, rel=0.05)
    assert sum(m.linear_acceleration.z for m in imu[-200:]) / 200 == pytest.approx(9.81, rel=0.05)
    assert truth[-1].header.frame_id == f"{graph.namespace}/odom"
    assert joints[-1].name == list(walker().joint_names)
    assert graph.node.count_publishers(f"/{graph.namespace}/joint_states") == 1

    assert graph.trigger("driver/estop").success
    assert after(1)[0].z < 0.6 * end.z
    assert child.stop() == 0
