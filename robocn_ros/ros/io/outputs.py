"""A State as topics. Each message is made once, and then only its numbers change."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point32, PolygonStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.arrays import Vector3
from robocn_ros.core.state import RobotState, State
from robocn_ros.model.robot import Robot
from robocn_ros.ros.io.fields import fill, joint_state, per_foot
from robocn_ros.ros.io.packed import PackedPublisher, number_publisher
from robocn_ros.ros.io.qos import RELIABLE
from robocn_ros.ros.io.transforms import FOOTPRINT, ODOM

# For odometry that only repeats the plan: deviations of 5 cm and 0.1 rad in position and heading,
# and 2 cm/s and 0.05 rad/s in speed. Height and attitude do not drift.
_PLAN_VARIANCES = (2.5e-3, 2.5e-3, 1e-4, 2.5e-3, 2.5e-3, 1e-2) + (4e-4,) * 3 + (2.5e-3,) * 3


class StabilityOutputs:
    """The margins, the support polygon and the loads, in `frame`."""

    def __init__(self, node: Node, robot: Robot, frame: str) -> None:
        self._margin = number_publisher(node, "stability/margin")
        self._zmp_margin = number_publisher(node, "stability/zmp_margin")
        self._support = node.create_publisher(PolygonStamped, "support_polygon", RELIABLE)
        self._polygon = partial(_polygon, frame)
        self._by_size: dict[int, PackedPublisher] = {}
        self._loads = PackedPublisher(
            node.create_publisher(Float64MultiArray, "foot_loads", RELIABLE),
            len(robot.feet),
            lambda _stamp, loads: per_foot(robot.feet, loads),
        )

    def publish(self, stamp: Time, state: RobotState, support: Sequence[Vector3] = ()) -> None:
        """Send one tick's messages. `support` has the corners if the frame is not the state's."""
        self._margin.publish(stamp, [state.margin])
        self._zmp_margin.publish(stamp, [state.zmp_margin])
        corners = support or [(x, y, state.ground_height) for x, y in state.support]
        numbers = [number for corner in corners for number in corner]
        if (size := len(numbers)) not in self._by_size:
            self._by_size[size] = PackedPublisher(self._support, size, self._polygon)
        self._by_size[size].publish(stamp, numbers)
        self._loads.publish(stamp, [foot.load for foot in state.feet])


class MotionOutputs:
    """The planned joints, the odometry and the phase."""

    def __init__(self, node: Node, robot: Robot, settings: MachineSettings) -> None:
        self._states = None
        if settings.joint_source == "plan":
            self._states = PackedPublisher(
                node.create_publisher(JointState, "joint_states", RELIABLE),
                3 * len(robot.joint_names),
                partial(joint_state, robot.joint_names),
            )
        self._phase = number_publisher(node, "phase")
        odom = node.create_publisher(Odometry, "odom", RELIABLE)
        self._root_odom, self._footprint_odom = (
            PackedPublisher(odom, 25, partial(_odometry, settings.frame_prefix, child))
            for child in (robot.root_link, FOOTPRINT)
        )
        # A base_footprint in the URDF is bolted to a link, and swings with it.
        self._has_footprint = FOOTPRINT not in robot.description.links

    def publish(self, stamp: Time, state: State) -> None:
        """Send one tick's messages. The joints are the reference, and the odometry the estimate."""
        if self._states is not None:
            plan = state.reference
            fields = plan.joint_positions, plan.joint_velocities, plan.joint_efforts
            self._states.publish(stamp, np.concatenate(fields).tolist())
        variances = _PLAN_VARIANCES if state.variances is None else state.variances
        if state.footprint_twist is not None and self._has_footprint:
            (x, y, heading), (vx, vy, wz) = state.footprint, state.footprint_twist
            attitude = (0.0, 0.0, math.sin(heading / 2), math.cos(heading / 2))
            pose, twist = (x, y, state.ground_height, *attitude), (vx, vy, 0.0, 0.0, 0.0, wz)
            self._footprint_odom.publish(stamp, (*pose, *twist, *variances))
        else:
            pose = (*state.base_position, *state.base_orientation)
            twist = (*state.linear_velocity, *state.angular_velocity)
            self._root_odom.publish(stamp, (*pose, *twist, *variances))
        self._phase.publish(stamp, [state.phase])


def _polygon(frame: str, stamp: Time, numbers: list[float]) -> PolygonStamped:
    message = PolygonStamped()
    message.header.stamp, message.header.frame_id = stamp, frame
    corners = zip(numbers[::3], numbers[1::3], numbers[2::3], strict=True)
    message.polygon.points = [Point32(x=x, y=y, z=z) for x, y, z in corners]
    return message


def _odometry(prefix: str, child: str, stamp: Time, numbers: list[float]) -> Odometry:
    message = Odometry(child_frame_id=prefix + child)
    message.header.stamp, message.header.frame_id = stamp, prefix + ODOM
    message.pose.covariance = np.diag(numbers[13:19]).ravel()
    message.twist.covariance = np.diag(numbers[19:]).ravel()
    fill(message.pose.pose.position, numbers[:3])
    fill(message.pose.pose.orientation, numbers[3:7])
    fill(message.twist.twist.linear, numbers[7:10])
    fill(message.twist.twist.angular, numbers[10:13])
    return message
