"""A scene's shapes as RViz markers."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point
from rclpy.node import Node
from visualization_msgs.msg import Marker, MarkerArray

from robocn_ros.core.arrays import Vector3
from robocn_ros.ros.io.fields import fill
from robocn_ros.ros.io.qos import RELIABLE
from robocn_ros.ros.lifecycle.ticker import seconds
from robocn_ros.scene.shapes import Arrow, Ellipsoid, Line, Shape, Surface


class MarkerWriter:
    """Keeps one marker for each shape's name, and deletes it for as long as the shape is gone.

    Each array is thus complete, and a slow RViz may skip any.
    """

    def __init__(self, frame: str) -> None:
        self._frame = frame
        self._markers: dict[str, Marker] = {}
        self._is_first = True

    def write(self, stamp: Time, shapes: Sequence[Shape]) -> MarkerArray:
        """The MarkerArray for a scene. It is valid until the next call."""
        markers = []
        for shape in shapes:
            marker = self._markers.get(shape.name)
            if marker is None:
                marker = Marker(ns=shape.name.partition("/")[0], id=len(self._markers))
                marker.header.frame_id = self._frame
                self._markers[shape.name] = marker
            marker.action = Marker.ADD
            _draw(marker, shape)
            markers.append(marker)
        if self._is_first:
            self._is_first = False
            # An earlier configuration may have left markers that we know nothing of. Given a
            # namespace, a newer RViz would clear only that one.
            markers.insert(0, Marker(id=-1, action=Marker.DELETEALL))
            markers[0].header.frame_id = self._frame
        for name in self._markers.keys() - {shape.name for shape in shapes}:
            gone = self._markers[name]
            gone.action, gone.points = Marker.DELETE, []
            markers.append(gone)
        for marker in markers:
            marker.header.stamp = stamp
        return MarkerArray(markers=markers)


class MarkerPublisher:
    """Publishes `markers`, no faster than asked, and draws nothing while nobody listens."""

    def __init__(self, node: Node, frame: str) -> None:
        self._publisher = node.create_publisher(MarkerArray, "markers", RELIABLE)
        self._writer = MarkerWriter(frame)
        self._last = -math.inf
        self._slot = -1

    def publish(self, stamp: Time, rate: float, shapes: Callable[[], Sequence[Shape]]) -> None:
        """Publish `shapes()` if it is due at `rate` per clock second, or if the clock stands."""
        now = seconds(stamp)
        slot = math.floor(now * rate)
        due = rate > 0 and (slot != self._slot or now == self._last)
        self._last, self._slot = now, slot
        if due and self._publisher.get_subscription_count():
            self._publisher.publish(self._writer.write(stamp, shapes()))


def _draw(marker: Marker, shape: Shape) -> None:
    colour = marker.color
    colour.r, colour.g, colour.b, colour.a = map(float, shape.colour)
    position: Vector3 = (0.0, 0.0, 0.0)
    points: Sequence[Vector3] = ()
    if isinstance(shape, Ellipsoid):
        marker.type, position = Marker.SPHERE, shape.centre
        scale = [2.0 * radius for radius in shape.radii]
    elif isinstance(shape, Line):
        marker.type, points, scale = Marker.LINE_STRIP, shape.points, [shape.width] * 3
    elif isinstance(shape, Surface):
        first, *others = shape.corners
        points = [p for pair in pairwise(others) for p in (first, *pair)]
        marker.type, scale = Marker.TRIANGLE_LIST, [1.0] * 3
    elif isinstance(shape, Arrow):
        marker.type, points = Marker.ARROW, (shape.start, shape.end)
        head = min(3.0 * shape.width, 0.5 * math.dist(*points))
        scale = [shape.width, 2.0 * shape.width, head]
    else:
        marker.type, position, marker.text = Marker.TEXT_VIEW_FACING, shape.position, shape.text
        # RViz takes scale.x as the width of a space.
        scale = [0.3 * shape.height, shape.height, shape.height]
    fill(marker.pose.position, position)
    fill(marker.scale, scale)
    targets = marker.points
    del targets[len(points) :]
    targets.extend(Point() for _ in points[len(targets) :])
    for target, point in zip(targets, points, strict=True):
        fill(target, point)
