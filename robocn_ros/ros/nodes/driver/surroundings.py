"""The simulated robot's surroundings as topics: the terrain, a depth camera and a lidar."""

from __future__ import annotations

import math
from array import array

import numpy as np
from builtin_interfaces.msg import Time
from rclpy.node import Node
from sensor_msgs.msg import LaserScan, PointCloud2, PointField
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from robocn_ros.drivers.driver import GroundTruth, Simulator
from robocn_ros.drivers.sim.range_sensors import (
    CAMERA_SHAPE,
    RANGE_PERIOD,
    SCAN_ANGLES,
    depth_camera,
    lidar,
)
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.model.robot import Robot
from robocn_ros.ros.io.fields import fill
from robocn_ros.ros.io.qos import LATCHED, RELIABLE
from robocn_ros.ros.io.transforms import publish_mounts
from robocn_ros.ros.lifecycle.ticker import seconds
from robocn_ros.terrain.courses.course import Course

_XYZ = [
    PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
    for index, name in enumerate("xyz")
]


def publish_terrain(node: Node, course: Course, frame: str) -> None:
    """Latch a cube for each box on `terrain`."""
    markers = []
    for index, box in enumerate(course.boxes):
        marker = Marker(ns=box.kind, id=index, type=Marker.CUBE, header=Header(frame_id=frame))
        fill(marker.pose.position, box.centre)
        fill(marker.pose.orientation, box.orientation)
        fill(marker.scale, box.size)
        marker.color.r, marker.color.g, marker.color.b, marker.color.a = box.colour
        markers.append(marker)
    node.create_publisher(MarkerArray, "terrain", LATCHED).publish(MarkerArray(markers=markers))


class RangeOutputs:
    """`points` and `scan`, if the settings fit those sensors, and only while someone listens."""

    def __init__(self, node: Node, robot: Robot, trial: TrialSettings, frame_prefix: str) -> None:
        self._prefix, self._slot = frame_prefix, -1
        self._camera, self._lidar = depth_camera(robot, trial), lidar(robot, trial)
        self._clouds = self._scans = None
        mounts = {}
        if trial.depth_camera:
            self._clouds = node.create_publisher(PointCloud2, "points", RELIABLE)
            mounts[self._camera.frame] = self._camera.mount
        if trial.lidar:
            self._scans = node.create_publisher(LaserScan, "scan", RELIABLE)
            mounts[self._lidar.frame] = self._lidar.mount
        if mounts:
            publish_mounts(node, frame_prefix, robot.root_link, mounts)

    def publish(self, stamp: Time, simulator: Simulator, truth: GroundTruth) -> None:
        """Call at each tick. It sends what is due."""
        last, self._slot = self._slot, math.floor(seconds(stamp) / RANGE_PERIOD + 1e-6)
        if self._slot == last:
            return
        if self._clouds is not None and self._clouds.get_subscription_count():
            rows, columns = CAMERA_SHAPE
            points = self._camera.points(simulator, truth).astype("<f4")
            cloud = PointCloud2(height=rows, width=columns, fields=_XYZ, is_dense=False)
            cloud.header = Header(stamp=stamp, frame_id=self._prefix + self._camera.frame)
            cloud.point_step, cloud.row_step = 12, 12 * columns
            cloud.data = array("B", points.tobytes())
            self._clouds.publish(cloud)
        if self._scans is not None and self._scans.get_subscription_count():
            first, second, *_, final = SCAN_ANGLES.tolist()
            scan = LaserScan(angle_min=first, angle_max=final, angle_increment=second - first)
            scan.header = Header(stamp=stamp, frame_id=self._prefix + self._lidar.frame)
            scan.scan_time, scan.range_max = RANGE_PERIOD, self._lidar.reach
            ranges = self._lidar.ranges(simulator, truth)
            scan.ranges = array("f", ranges.astype(np.float32).tobytes())
            self._scans.publish(scan)
