"""A State as topics. Each message is made once, and then only its numbers change."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import Point32, PolygonStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Float64MultiArray

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.arrays import Vector3
from robocn_ros.core.state import RobotState, State
from robocn_ros.locomotion.motion import Motion
from robocn_ros.model.robot import Robot
from robocn_ros.ros.io.fields import fill, per_foot
from robocn_ros.ros.io.packed import PackedPublisher
from robocn_ros.ros.io.qos import RELIABLE
from robocn_ros.ros.io.transforms import FOOTPRINT, ODOM

# Odometry is the plan, not a measurement: these are deviations of 5 cm and 0.1 rad in position
# and heading, and 2 cm/s and 0.05 rad/s in speed. Height and attitude do not drift.
_POSE_VARIANCE = (2.5e-3, 2.5e-3, 1e-4, 2.5e-3, 2.5e-3, 1e-2)
_TWIST_VARIANCE = (4e-4, 4e-4, 4e-4, 2.5e-3, 2.5e-3, 2.5e-3)


class StabilityOutputs:
    """The margins, the support polygon and the loads, in `frame`."""

    def __init__(self, node: Any, robot: Robot, frame: str) -> None:
        self._margin = node.create_publisher(Float64, "stability/margin", RELIABLE)
        self._zmp_margin = node.create_publisher(Float64, "stability/zmp_margin", RELIABLE)
        self._number = Float64()
        self._support = node.create_publisher(PolygonStamped, "support_polygon", RELIABLE)
        self._polygon = partial(_polygon, frame)
        self._by_size: dict[int, PackedPublisher] = {}
        self._loads = PackedPublisher(
            node.create_publisher(Float64MultiArray, "foot_loads", RELIABLE),
            len(robot.feet),
            lambda _stamp, loads: per_foot(robot.feet, loads),
        )

    def publish(self, stamp: Any, state: RobotState, support: Sequence[Vector3] = ()) -> None:
        """Send one tick's messages. `support` has the corners if the frame is not the state's."""
        self._number.data = float(state.margin)
        self._margin.publish(self._number)
        self._number.data = float(state.zmp_margin)
        self._zmp_margin.publish(self._number)
        corners = support or [(x, y, 0.0) for x, y in state.support]
        numbers = [number for corner in corners for number in corner]
        if (size := len(numbers)) not in self._by_size:
            self._by_size[size] = PackedPublisher(self._support, size, self._polygon)
        self._by_size[size].publish(stamp, numbers)
        self._loads.publish(stamp, [foot.load for foot in state.feet])


class MotionOutputs:
    """The joints, their commands, the odometry and the phase."""

    def __init__(self, node: Any, robot: Robot, settings: MachineSettings, motion: Motion) -> None:
        self._states = self._commands = None
        self._actuated = np.flatnonzero(robot.actuated)
        if settings.joint_source == "plan":
            self._states = _joint_publisher(node, "joint_states", robot.joint_names, fields=3)
        if not motion.exact:
            names = robot.actuated_names
            self._commands = _joint_publisher(node, "joint_commands", names, fields=2)
        self._phase = node.create_publisher(Float64, "phase", RELIABLE)
        self._number = Float64()
        odom = node.create_publisher(Odometry, "odom", RELIABLE)
        self._root_odom, self._footprint_odom = (
            PackedPublisher(odom, 13, partial(_odometry, settings.frame_prefix, child))
            for child in (robot.root_link, FOOTPRINT)
        )
        # A base_footprint in the URDF is bolted to a link, and swings with it.
        self._has_footprint = FOOTPRINT not in robot.description.links

    def command(self, stamp: Any, state: State) -> None:
        """Send joint_commands, unless the motion has none."""
        if self._commands is not None and state.motors is not None:
            speeds = state.reference.joint_velocities
            fields = state.motors.positions[self._actuated], speeds[self._actuated]
            self._commands.publish(stamp, np.concatenate(fields).tolist())

    def publish(self, stamp: Any, state: State) -> None:
        """Send the rest of one tick's messages."""
        if self._states is not None:
            fields = state.joint_positions, state.joint_velocities, state.joint_efforts
            self._states.publish(stamp, np.concatenate(fields).tolist())
        if state.footprint_twist is not None and self._has_footprint:
            (x, y, heading), (vx, vy, wz) = state.footprint, state.footprint_twist
            attitude = (0.0, 0.0, math.sin(heading / 2), math.cos(heading / 2))
            self._footprint_odom.publish(stamp, (x, y, 0.0, *attitude, vx, vy, 0.0, 0.0, 0.0, wz))
        else:
            pose = (*state.base_position, *state.base_orientation)
            self._root_odom.publish(stamp, (*pose, *state.linear_velocity, *state.angular_velocity))
        self._number.data = float(state.phase)
        self._phase.publish(self._number)


def _joint_publisher(node: Any, topic: str, names: Sequence[str], fields: int) -> PackedPublisher:
    """It takes the positions, the velocities and, if `fields` is 3, the efforts, in one row."""
    count = len(names)

    def build(stamp: Any, numbers: list[float]) -> Any:
        message = JointState(
            name=list(names),
            position=numbers[:count],
            velocity=numbers[count : 2 * count],
            effort=numbers[2 * count :],
        )
        message.header.stamp = stamp
        return message

    return PackedPublisher(
        node.create_publisher(JointState, topic, RELIABLE), fields * count, build
    )


def _polygon(frame: str, stamp: Any, numbers: list[float]) -> Any:
    message = PolygonStamped()
    message.header.stamp, message.header.frame_id = stamp, frame
    corners = zip(numbers[::3], numbers[1::3], numbers[2::3], strict=True)
    message.polygon.points = [Point32(x=x, y=y, z=z) for x, y, z in corners]
    return message


def _odometry(prefix: str, child: str, stamp: Any, numbers: list[float]) -> Any:
    message = Odometry(child_frame_id=prefix + child)
    message.header.stamp, message.header.frame_id = stamp, prefix + ODOM
    message.pose.covariance = np.diag(_POSE_VARIANCE).ravel()
    message.twist.covariance = np.diag(_TWIST_VARIANCE).ravel()
    fill(message.pose.pose.position, numbers[:3])
    fill(message.pose.pose.orientation, numbers[3:7])
    fill(message.twist.twist.linear, numbers[7:10])
    fill(message.twist.twist.angular, numbers[10:])
    return message
