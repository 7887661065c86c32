"""TF: odom to the root link, base_footprint, and every link."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pinocchio as pin
from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from rclpy.publisher import Publisher

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.arrays import Floats
from robocn_ros.core.rotations import inverse, rotated, times
from robocn_ros.core.state import State
from robocn_ros.model.description import Joint
from robocn_ros.model.robot import Robot
from robocn_ros.ros.io.fields import fill
from robocn_ros.ros.io.packed import PackedPublisher
from robocn_ros.ros.io.qos import LATCHED, RELIABLE

ODOM = "odom"
FOOTPRINT = "base_footprint"


def _publisher(node: Node, *, static: bool) -> Publisher:
    """That of tf2_ros's broadcaster, or one like it where tf2_ros is not installed."""
    try:
        from tf2_ros import StaticTransformBroadcaster, TransformBroadcaster
    except ImportError:
        from tf2_msgs.msg import TFMessage

        topic, qos = ("/tf_static", LATCHED) if static else ("/tf", RELIABLE)
        return node.create_publisher(TFMessage, topic, qos)
    return (StaticTransformBroadcaster if static else TransformBroadcaster)(node).pub_tf


def publish_mounts(node: Node, prefix: str, parent: str, mounts: Mapping[str, pin.SE3]) -> None:
    """Latch frames that are fixed to `parent`, given their placements by name."""
    publisher = _publisher(node, static=True)
    frames = [(parent, name) for name in mounts]
    numbers = [number for each in mounts.values() for number in pin.SE3ToXYZQUAT(each).tolist()]
    now = node.get_clock().now().to_msg()
    publisher.publish(_message(publisher.msg_type, prefix, frames, now, numbers))


class Transforms:
    """Publishes the fixed frames when made, and the moving ones on each `publish`.

    Raises:
        ImportError: if tf2_msgs is not installed.
    """

    def __init__(self, node: Node, robot: Robot, settings: MachineSettings) -> None:
        publisher = _publisher(node, static=False)
        build = partial(_message, publisher.msg_type, settings.frame_prefix)
        description = robot.description
        moving = description.moving if settings.publish_link_tf else ()
        if settings.publish_link_tf:
            fixed = [joint for joint in description.joints if joint.kind == "fixed"]
            frames = [(joint.parent, joint.child) for joint in fixed]
            numbers = [number for joint in fixed for number in _origin(joint)]
            now = node.get_clock().now().to_msg()
            _publisher(node, static=True).publish(build(frames, now, numbers))

        # A row of x, y, z and a quaternion for each frame: the links, the footprint, the root.
        # tf2 calls whoever waits for odom the moment it reads the root, so the rest must be in.
        frames = [(joint.parent, joint.child) for joint in moving]
        self._has_footprint = FOOTPRINT not in description.links
        frames += [(robot.root_link, FOOTPRINT)] * self._has_footprint + [(ODOM, robot.root_link)]
        self._terms = np.array([_terms(joint) for joint in moving]).reshape(-1, 4, 7)
        self._factors = np.ones((len(moving), 1, 4))
        self._angles, self._cosines, self._sines = self._factors[:, 0, 1:].T
        self._with_odom = PackedPublisher(publisher, 7 * len(frames), partial(build, frames))
        self._without_odom = None
        if moving:
            inner = partial(build, frames[:-1])
            self._without_odom = PackedPublisher(publisher, 7 * len(frames) - 7, inner)

    def publish(self, stamp: Time, state: State, joints: Floats, with_odom: bool) -> None:
        """Send the frames for one tick; `joints` follows Robot.joint_names."""
        numbers: list[float] = []
        if len(self._terms):
            self._angles[:], half = joints, 0.5 * joints
            np.cos(half, self._cosines)
            np.sin(half, self._sines)
            numbers = (self._factors @ self._terms).ravel().tolist()
        if self._has_footprint:
            (x, y, heading), (px, py, pz) = state.footprint, state.base_position
            back = inverse(state.base_orientation)
            numbers += rotated(back, (x - px, y - py, state.ground_height - pz))
            numbers += times(back, (0.0, 0.0, math.sin(0.5 * heading), math.cos(0.5 * heading)))
        if with_odom:
            numbers += (*state.base_position, *state.base_orientation)
            self._with_odom.publish(stamp, numbers)
        elif self._without_odom is not None:
            self._without_odom.publish(stamp, numbers)


def _message(
    kind: type, prefix: str, frames: Sequence[tuple[str, str]], stamp: Time, numbers: list[float]
) -> object:
    transforms = []
    for index, (parent, child) in enumerate(frames):
        transform = TransformStamped(child_frame_id=prefix + child)
        transform.header.stamp, transform.header.frame_id = stamp, prefix + parent
        fill(transform.transform.translation, numbers[7 * index : 7 * index + 3])
        fill(transform.transform.rotation, numbers[7 * index + 3 : 7 * index + 7])
        transforms.append(transform)
    return kind(transforms=transforms)


def _origin(joint: Joint) -> list[float]:
    numbers: list[float] = pin.SE3ToXYZQUAT(pin.SE3(joint.origin)).tolist()
    return numbers


def _terms(joint: Joint) -> Floats:
    """Four rows that, weighted by 1, q, cos(q/2) and sin(q/2), add up to the joint's row."""
    x, y, z, qx, qy, qz, qw = _origin(joint)
    rotation, (ax, ay, az) = (qx, qy, qz, qw), joint.axis.tolist()
    terms = np.zeros((4, 7))
    terms[0, :3] = x, y, z
    if joint.kind == "prismatic":
        terms[0, 3:], terms[1, :3] = rotation, rotated(rotation, (ax, ay, az))
    else:
        terms[2, 3:], terms[3, 3:] = rotation, times(rotation, (ax, ay, az, 0.0))
    return terms
