"""What the topics say when the estimate differs from the reference, and the floor is not at 0."""

import dataclasses

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PolygonStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import JointState
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker

from robocn_ros.machines.loading import load_setup
from robocn_ros.ros.io.markers import MarkerWriter
from robocn_ros.ros.io.outputs import MotionOutputs, StabilityOutputs
from robocn_ros.ros.io.transforms import Transforms
from robocn_ros.runtime.loop import ControlLoop
from robocn_ros.scene.scene import scene_shapes
from support.ros_messages import placement, rviz_complaints

pytestmark = pytest.mark.ros

SETUP = load_setup("walker")
ROBOT = SETUP.robot()
LEVEL = ControlLoop(ROBOT, SETUP.motion(ROBOT), SETUP.settings).step(0.0)
FLOOR = 1.7


def raised(point):
    return (point[0], point[1], point[2] + FLOOR)


UPSTAIRS = dataclasses.replace(
    LEVEL,
    base_position=raised(LEVEL.base_position),
    com=raised(LEVEL.com),
    feet=[dataclasses.replace(foot, position=raised(foot.position)) for foot in LEVEL.feet],
    joint_positions=LEVEL.joint_positions + 0.1,
    ground_height=FLOOR,
    variances=[0.01 * n for n in range(1, 13)],
)


def heard(graph, kind, topic, publish):
    return graph.more(graph.record(kind, topic), meanwhile=publish)[0]


def test_odometry_is_the_estimate_and_planned_joints_are_the_reference(graph):
    outputs = MotionOutputs(graph.node, ROBOT, SETUP.settings)
    odom = heard(graph, Odometry, "odom", lambda: outputs.publish(Time(), UPSTAIRS))
    assert odom.pose.pose.position.z == UPSTAIRS.base_position[2]
    assert np.array_equal(odom.pose.covariance, np.diag(UPSTAIRS.variances[:6]).ravel())
    assert np.array_equal(odom.twist.covariance, np.diag(UPSTAIRS.variances[6:]).ravel())
    joints = heard(graph, JointState, "joint_states", lambda: outputs.publish(Time(), UPSTAIRS))
    assert np.array_equal(joints.position, LEVEL.reference.joint_positions)


def test_the_footprint_and_the_support_polygon_lie_on_the_ground(graph):
    frames = Transforms(graph.node, ROBOT, SETUP.settings.updated(publish_link_tf=False))
    tf = heard(
        graph, TFMessage, "/tf", lambda: frames.publish(Time(), UPSTAIRS, ROBOT.stance, True)
    )
    footprint, root = map(placement, tf.transforms)
    assert (root * footprint).translation[2] == pytest.approx(FLOOR)
    outputs = StabilityOutputs(graph.node, ROBOT, "odom")
    support = heard(
        graph, PolygonStamped, "support_polygon", lambda: outputs.publish(Time(), UPSTAIRS)
    )
    assert [point.z for point in support.polygon.points] == pytest.approx([FLOOR] * 4)


def test_every_marker_rises_with_the_ground():
    def heights(state):
        array = MarkerWriter("odom").write(Time(), scene_shapes(ROBOT, state))
        assert not rviz_complaints(array)
        return np.array([p.z for m in array.markers[1:] for p in m.points or [m.pose.position]])

    assert heights(UPSTAIRS) == pytest.approx(heights(LEVEL) + FLOOR)


def test_the_first_markers_clear_every_namespace():
    first = MarkerWriter("odom").write(Time(), scene_shapes(ROBOT, LEVEL)).markers[0]
    assert (first.action, first.ns) == (Marker.DELETEALL, "")
