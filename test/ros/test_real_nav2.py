"""The real Nav2, started by examples/nav2.launch.py, and judged by the simulator's truth."""

import math

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import Point, Quaternion
from nav_msgs.msg import Odometry
from rclpy.action import ActionClient

from support.ros_messages import stamp_of
from support.ros_packages import need_packages

pytestmark = [pytest.mark.ros, pytest.mark.slow, pytest.mark.timeout(1800)]


@pytest.fixture(autouse=True)
def _nav2():
    need_packages(
        "nav2_amcl",
        "nav2_behaviors",
        "nav2_bt_navigator",
        "nav2_controller",
        "nav2_lifecycle_manager",
        "nav2_map_server",
        "nav2_navfn_planner",
        "nav2_planner",
        "nav2_regulated_pure_pursuit_controller",
    )


def place(odometry):
    position, q = odometry.pose.pose.position, odometry.pose.pose.orientation
    return position.x, position.y, 2 * math.atan2(q.z, q.w)


class Trip:
    """Nav2 and the robot, once they are up."""

    def __init__(self, graph, frame, topic, *arguments):
        from nav2_msgs.action import NavigateToPose

        self._graph, self._frame, self._action = graph, frame, NavigateToPose
        words = ["ros2", "launch", "robocn", "nav2.launch.py", "rviz:=false", *arguments]
        self.child = graph.spawn(*words)
        graph.logged(self.child, "Managed nodes are active")
        self._poses = graph.record(Odometry, topic)
        self._client = ActionClient(graph.node, NavigateToPose, "/navigate_to_pose")
        graph.until(lambda: self._poses and self._client.server_is_ready(), "the navigator")

    def go(self, x, y, heading):
        """Returns how far from the goal it then stands, in metres and radians."""
        graph, poses, goal = self._graph, self._poses, self._action.Goal()
        goal.pose.header.frame_id = self._frame
        goal.pose.pose.position = Point(x=x, y=y)
        goal.pose.pose.orientation = Quaternion(z=math.sin(heading / 2), w=math.cos(heading / 2))
        del poses[:-1]
        accepted = self._client.send_goal_async(goal)
        graph.until(accepted.done, "the goal to be accepted")
        result = accepted.result().get_result_async()
        graph.until(result.done, "the goal", timeout=600)
        arrived = stamp_of(poses[-1])
        graph.until(lambda: stamp_of(poses[-1]) > arrived + 3.0, "it to stand")
        *spot, facing = place(poses[-1])
        miss, turn = math.dist(spot, (x, y)), abs(math.remainder(facing - heading, math.tau))
        took = arrived - stamp_of(poses[0])
        print(f"it stood {miss:.3f} m and {turn:.3f} rad from ({x}, {y}), after {took:.0f} s")
        assert result.result().status == GoalStatus.STATUS_SUCCEEDED
        heights = [each.pose.pose.position.z for each in poses]
        assert min(heights) > 0.7 * np.median(heights)
        return miss, turn


def test_it_navigates_in_odom_with_no_simulator(graph):
    miss, turn = Trip(graph, "odom", "/odom").go(0.8, 0.8, math.pi)
    assert miss < 0.15 and turn < 0.3


def test_it_navigates_from_room_to_room_of_the_house(graph):
    pytest.importorskip("mujoco")
    trip = Trip(graph, "map", "/ground_truth", "sim:=mujoco", "terrain:=house")
    # Over the rug and a sill to the hall, to the kitchen, and back over the highest sill.
    for goal in (3.4, 1.4, math.pi / 2), (4.0, -2.0, 0.0), (0.5, -2.8, math.pi):
        miss, turn = trip.go(*goal)
        assert miss < 0.12 + 0.1 and turn < 0.3 + 0.1  # the goal checker's, and the localiser's
    assert "[ERROR]" not in trip.child.output
