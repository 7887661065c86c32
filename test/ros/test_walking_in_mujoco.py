"""All the way through ROS: cmd_vel in, and the simulated robot's true distance out."""

import pytest
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry

from support.ros_messages import stamp_of

pytestmark = [pytest.mark.ros, pytest.mark.slow]


def test_cmd_vel_moves_the_simulated_robot_and_odometry_agrees_with_the_truth(graph):
    pytest.importorskip("mujoco")
    graph.run("walker", "sim:=mujoco", "clock:=own", "cruise:=[0,0,0]", "cmd_vel_timeout:=5")
    truth, odom = graph.record(Odometry, "ground_truth"), graph.record(Odometry, "odom")
    commands, forward = graph.publisher(Twist, "cmd_vel"), Twist()
    forward.linear.x = 0.1
    graph.until(lambda: truth and odom)

    def after(seconds):
        end = stamp_of(truth[-1]) + seconds
        graph.until(
            lambda: stamp_of(truth[-1]) >= end,
            meanwhile=lambda: commands.publish(forward),
            timeout=300,
        )
        return truth[-1].pose.pose.position, odom[-1].pose.pose.position

    (start, believed_start), (end, believed_end) = after(4), after(8)
    distance = end.x - start.x
    print(f"true {distance:.3f} m, odometry {believed_end.x - believed_start.x:.3f} m of 0.8")
    assert distance == pytest.approx(0.8, rel=0.1)
    assert believed_end.x - believed_start.x == pytest.approx(distance, rel=0.07)
    assert abs(end.y - start.y) < 0.05 * distance + 0.03  # The body sways.
