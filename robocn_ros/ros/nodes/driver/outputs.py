"""A driver's measurements as topics."""

from __future__ import annotations

import numpy as np
import pinocchio as pin
from builtin_interfaces.msg import Time
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Float64MultiArray

from robocn_ros.core.measurement import Measurement
from robocn_ros.drivers.driver import GroundTruth
from robocn_ros.model.robot import Robot
from robocn_ros.ros.io.fields import doubles, fill, per_foot
from robocn_ros.ros.io.qos import RELIABLE
from robocn_ros.ros.io.transforms import ODOM


class JointOutput:
    """joint_states, whenever the joints are known."""

    def __init__(self, node: Node, robot: Robot) -> None:
        self._publisher = node.create_publisher(JointState, "joint_states", RELIABLE)
        self._message = JointState(name=list(robot.joint_names))

    def publish(self, stamp: Time, measurement: Measurement) -> None:
        """Send one tick's message."""
        if (joints := measurement.joints) is None:
            return
        message, nothing = self._message, np.zeros(0)
        message.header.stamp = stamp
        message.position = doubles(joints.positions)
        message.velocity = doubles(nothing if joints.velocities is None else joints.velocities)
        message.effort = doubles(nothing if joints.efforts is None else joints.efforts)
        self._publisher.publish(message)


class SimulatorOutputs:
    """What only a simulator has: an IMU, foot forces, the true pose and the clock."""

    def __init__(self, node: Node, robot: Robot, frame_prefix: str) -> None:
        self._imu = node.create_publisher(Imu, "imu/data", RELIABLE)
        self._forces = node.create_publisher(Float64MultiArray, "foot_forces", RELIABLE)
        self._truth = node.create_publisher(Odometry, "ground_truth", RELIABLE)
        self._clock = node.create_publisher(Clock, "/clock", RELIABLE)
        self._prefix, self._root = frame_prefix, robot.root_link
        self._imu_message, self._odometry = Imu(), Odometry()
        self._odometry.header.frame_id = frame_prefix + ODOM
        self._odometry.child_frame_id = frame_prefix + robot.root_link
        self._forces_message = per_foot(robot.feet)
        self._last: tuple[float, pin.SE3] | None = None

    def publish(self, stamp: Time, measurement: Measurement, truth: GroundTruth) -> None:
        """Send one tick's messages, but for the clock."""
        if (imu := measurement.imu) is not None:
            message = self._imu_message
            message.header.stamp = stamp
            message.header.frame_id = self._prefix + (imu.frame or self._root)
            fill(message.orientation, imu.orientation)
            fill(message.angular_velocity, imu.angular_velocity)
            fill(message.linear_acceleration, imu.acceleration)
            self._imu.publish(message)
        if measurement.foot_forces is not None:
            self._forces_message.data = doubles(measurement.foot_forces.forces)
            self._forces.publish(self._forces_message)
        self._publish_truth(stamp, truth)

    def publish_clock(self, stamp: Time) -> None:
        """Announce the tick."""
        self._clock.publish(Clock(clock=stamp))

    def forget(self) -> None:
        """The robot has been moved, and that is no velocity."""
        self._last = None

    def _publish_truth(self, stamp: Time, truth: GroundTruth) -> None:
        message = self._odometry
        message.header.stamp = stamp
        fill(message.pose.pose.position, truth.base_position)
        fill(message.pose.pose.orientation, truth.base_orientation)
        pose = pin.XYZQUATToSE3(np.array([*truth.base_position, *truth.base_orientation]))
        if self._last is not None and truth.time > self._last[0]:
            twist = pin.log6(self._last[1].actInv(pose)).vector / (truth.time - self._last[0])
            fill(message.twist.twist.linear, twist[:3])
            fill(message.twist.twist.angular, twist[3:])
        self._last = truth.time, pose
        self._truth.publish(message)
