"""`points` in, and a height map out: to the loop, and to RViz as `height_map`."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pinocchio as pin
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import PointCloud2

from robocn_ros.core.errors import InputError
from robocn_ros.core.state import Level, Notice, State
from robocn_ros.ros.io.clouds import points_message, read_points
from robocn_ros.ros.io.frame_tree import FrameTree
from robocn_ros.ros.io.qos import EVERY, NEWEST, RELIABLE
from robocn_ros.ros.io.transforms import FOOTPRINT, ODOM
from robocn_ros.ros.lifecycle.managed_node import ManagedNode
from robocn_ros.ros.lifecycle.rclpy_internals import PolledSubscription
from robocn_ros.ros.lifecycle.ticker import as_stamp, seconds
from robocn_ros.ros.nodes.machine.attachments import Attachment
from robocn_ros.runtime.loop import ControlLoop
from robocn_ros.terrain.height_map import HeightMap
from robocn_ros.terrain.mapping.mapper import Mapper, PastState

MOST_POINTS = 6000
"""A larger cloud is thinned to this."""
MOST_BYTES = 10_000_000
"""A larger cloud is refused: merely taking it from the middleware would hold up a tick."""
_CLOUD_PERIOD = 0.1  # s: between the clouds that are taken
_REST_AFTER_REFUSAL = 5.0  # s
_SHARE = 0.05  # of a period, after which no further slice is begun
_ALL_STATIC = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Mapping(Attachment):
    """Works a little after each tick's command has left, so that no tick waits for a cloud.

    For that, its subscriptions are polled: the executor would take a cloud at any moment, and
    every cloud of a fast camera.
    """

    def __init__(self, node: ManagedNode, loop: ControlLoop) -> None:
        self._node, self._loop, self._robot = node, loop, loop.robot
        self._prefix = loop.arbiter.settings.frame_prefix
        self._mapper, self._tree = Mapper(loop.robot), FrameTree()
        self._points = PolledSubscription(node, PointCloud2, "points", NEWEST)
        self._fixed = _tf_subscription(node, "/tf_static", _ALL_STATIC)
        self._moving: PolledSubscription | None = None
        self._wanted: set[bytes] = set()
        self._publisher = node.create_publisher(PointCloud2, "height_map", RELIABLE)
        self._random = np.random.default_rng(0)
        self._work: Iterator[None] = iter(())
        self._due = -math.inf
        self._refusal: Notice | None = None

    def activate(self) -> None:
        self._work = iter(())
        self._mapper.forget()

    def between_ticks(self, state: State) -> None:
        self._mapper.remember(state)
        deadline = time.monotonic() + _SHARE / self._loop.arbiter.settings.rate
        try:
            for _ in self._work:
                if time.monotonic() > deadline:
                    break
            else:
                self._take_cloud(state.time)
        except InputError as error:
            self._refusal = Notice(Level.WARN, "points", str(error))
        self._read_tf(self._moving, static=False)
        self._loop.terrain = self._mapper.terrain

    def notices(self) -> Sequence[Notice]:
        return [*self._mapper.notices(), *filter(None, [self._refusal])]

    def close(self) -> None:
        for subscription in filter(None, (self._points, self._fixed, self._moving)):
            subscription.close()

    def _take_cloud(self, now: float) -> None:
        if 0.0 < self._due - now <= _REST_AFTER_REFUSAL:
            return
        if (raw := self._points.take_bytes()) is None:
            self._due = now + 0.2 * _CLOUD_PERIOD
        elif len(raw) <= MOST_BYTES:
            self._due, self._work = now + 0.8 * _CLOUD_PERIOD, self._absorb(raw, now)
        else:
            self._due = now + _REST_AFTER_REFUSAL
            raise InputError(
                f"dropped a cloud of {len(raw) / 1e6:.1f} MB: thin it to "
                f"{MOST_BYTES / 1e6:g} MB or less, as with the camera's decimation filter"
            )

    def _absorb(self, raw: bytes, now: float) -> Iterator[None]:
        cloud = deserialize_message(raw, PointCloud2)
        taken = seconds(cloud.header.stamp) or now
        yield
        points = read_points(cloud, MOST_POINTS, self._random)
        locate = partial(self._locate, cloud.header.frame_id.lstrip("/"), taken)
        yield
        self._read_tf(self._fixed, static=True)
        yield from self._mapper.absorb(taken, points, locate)
        self._refusal, terrain = None, self._mapper.terrain
        if isinstance(terrain, HeightMap) and self._publisher.get_subscription_count():
            yield
            known = np.nonzero(np.isfinite(terrain.grid))
            places = np.array(terrain.origin)[:, None] + terrain.resolution * np.array(known)
            message = points_message(np.vstack([places, terrain.grid[known]]))
            message.header.stamp = as_stamp(round(taken * 1e9))
            message.header.frame_id = self._prefix + ODOM
            self._publisher.publish(message)

    def _locate(self, frame: str, taken: float, state: PastState, data: pin.Data) -> pin.SE3:
        """The robot's own frames come from its state, and only others from TF."""
        robot, has_odom = self._robot, self._loop.arbiter.settings.publish_odom_tf

        def known(name: str) -> pin.SE3 | None:
            link = name.removeprefix(self._prefix)
            if link in robot.description.links:
                return data.oMf[robot.link_frame(link)]
            if name == self._prefix + FOOTPRINT:
                x, y, heading = state.footprint
                place = np.array([x, y, state.ground_height])
                return pin.SE3(pin.rpy.rpyToMatrix(0.0, 0.0, heading), place)
            return pin.SE3.Identity() if has_odom and name == self._prefix + ODOM else None

        top = self._prefix + (ODOM if has_odom else robot.root_link)
        if (pose := self._tree.locate(frame, taken, known, top)) is not None:
            return pose
        # /tf is dear to read, so it is tried last, and only for the frames that may lead there.
        names = {frame, *self._tree.frames}
        self._wanted = {f"{name}\0".encode() for name in names if known(name) is None}
        self._moving = self._moving or _tf_subscription(self._node, "/tf", EVERY)
        raise InputError(f"dropped a cloud: TF does not join its frame {frame!r:.80} to {top}")

    def _read_tf(self, subscription: PolledSubscription | None, *, static: bool) -> None:
        while subscription and (raw := subscription.take_bytes()):
            if static or any(name in raw for name in self._wanted):
                for transform in deserialize_message(raw, subscription.type).transforms:
                    self._tree.add(transform, static=static)


def _tf_subscription(node: ManagedNode, topic: str, qos: QoSProfile) -> PolledSubscription | None:
    try:
        from tf2_msgs.msg import TFMessage
    except ImportError:
        return None
    return PolledSubscription(node, TFMessage, topic, qos)
