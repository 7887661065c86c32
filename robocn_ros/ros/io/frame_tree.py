"""TF lookup for frames that are not the robot's own. The wheels have no tf2_ros to do it."""

from __future__ import annotations

import bisect
import collections
import math
from collections.abc import Callable, Iterator
from operator import itemgetter

import numpy as np
import pinocchio as pin
from geometry_msgs.msg import TransformStamped

from robocn_ros.ros.lifecycle.ticker import seconds

_KEPT = 200  # samples of each moving frame
_HOLDS_FOR = 1.0  # s before the first sample and after the last


class FrameTree:
    """Each frame's parent, and its recent poses in that parent.

    Attributes:
        frames: Every frame that has been heard of.
    """

    def __init__(self) -> None:
        self.frames: set[str] = set()
        self._parents: dict[str, str] = {}
        self._fixed: dict[str, pin.SE3] = {}
        self._moving: dict[str, collections.deque[tuple[float, pin.SE3]]] = {}

    def add(self, message: TransformStamped, *, static: bool) -> None:
        """Take one transform, unless it is not a pose."""
        child, parent = message.child_frame_id.lstrip("/"), message.header.frame_id.lstrip("/")
        t, q = message.transform.translation, message.transform.rotation
        size = math.hypot(q.x, q.y, q.z, q.w)
        if not (math.isfinite(t.x + t.y + t.z) and 0.9 < size < 1.1):
            return
        pose = pin.XYZQUATToSE3(
            np.array([t.x, t.y, t.z, q.x / size, q.y / size, q.z / size, q.w / size])
        )
        time = seconds(message.header.stamp)
        samples = self._moving.setdefault(child, collections.deque(maxlen=_KEPT))
        if self._parents.get(child) != parent or (samples and time <= samples[-1][0]):
            samples.clear()
        self._parents[child] = parent
        self.frames |= {child, parent}
        if static:
            self._fixed[child] = pose
        else:
            samples.append((time, pose))

    def ancestors(self, frame: str, time: float) -> Iterator[tuple[str, pin.SE3]]:
        """The frame itself and each one above it, with the frame's pose in that one."""
        pose = pin.SE3.Identity()
        for _ in range(len(self._parents) + 1):  # A loop in TF must not hang the node.
            yield frame, pose
            if (step := self._in_parent(frame, time)) is None:
                return
            frame, pose = self._parents[frame], step * pose

    def locate(
        self, frame: str, time: float, known: Callable[[str], pin.SE3 | None], top: str
    ) -> pin.SE3 | None:
        """A frame's pose in the coordinates of the `known` ones, of which `top` is the highest."""
        above_top = dict(self.ancestors(top, time))
        for ancestor, pose in self.ancestors(frame, time):
            if (place := known(ancestor)) is not None:
                return place * pose
            if ancestor in above_top:
                return known(top) * above_top[ancestor].actInv(pose)
        return None

    def _in_parent(self, frame: str, time: float) -> pin.SE3 | None:
        samples = self._moving.get(frame)
        if not samples:
            return self._fixed.get(frame)
        after = bisect.bisect_left(samples, time, key=itemgetter(0))
        (start, first), (end, last) = (
            samples[max(after - 1, 0)],
            samples[min(after, len(samples) - 1)],
        )
        if start == end:
            return first if abs(time - start) <= _HOLDS_FOR else None
        return pin.SE3.Interpolate(first, last, (time - start) / (end - start))
