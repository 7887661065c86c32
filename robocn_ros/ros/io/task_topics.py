"""Goals, paths and tasks as text come in, and each task's status goes out."""

from __future__ import annotations

import cmath
import dataclasses
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import Pose, PoseStamped, Quaternion
from nav_msgs.msg import Path
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from robocn_ros.config.yaml_file import parse_yaml
from robocn_ros.core.errors import InputError
from robocn_ros.core.rotations import to_matrix
from robocn_ros.core.state import Level, Notice
from robocn_ros.ros.io.qos import RELIABLE
from robocn_ros.ros.io.transforms import FOOTPRINT, ODOM
from robocn_ros.ros.lifecycle.managed_node import ManagedNode
from robocn_ros.runtime.arbiter import CommandArbiter
from robocn_ros.runtime.tasks.routine import job_of, routine_of
from robocn_ros.runtime.tasks.task import Job, Reason, Task
from robocn_ros.runtime.tasks.walking import MOST_POINTS, Follow, WalkTo

STATUS_QOS = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
LONGEST_TEXT = 20_000
"""Characters. They are parsed between two ticks."""

_TF_PATIENCE = 4.0  # s: discovery alone can take 3


@dataclasses.dataclass(frozen=True)
class _Plane:
    """A frame on the floor, by its origin and heading in odom."""

    origin: complex = 0j
    heading: float = 0.0

    def point(self, pose: Pose) -> tuple[float, float]:
        place = self.origin + complex(pose.position.x, pose.position.y) * cmath.rect(
            1, self.heading
        )
        return place.real, place.imag

    def yaw(self, pose: Pose) -> float | None:
        """An orientation of all zeros, as some senders leave it, asks for none."""
        q = pose.orientation
        return self.heading + _heading(q) if any((q.x, q.y, q.z, q.w)) else None


def _heading(q: Quaternion) -> float:
    (xx, _, _), (yx, _, _), _ = to_matrix((q.x, q.y, q.z, q.w)).tolist()
    return math.atan2(yx, xx)


class TaskTopics:
    """Make it in `configure`. An order that is refused leaves the robot to its last."""

    def __init__(
        self, node: ManagedNode, arbiter: CommandArbiter, require_active: Callable[[], None]
    ) -> None:
        self._node, self._arbiter, self._require_active = node, arbiter, require_active
        self._prefix = arbiter.settings.frame_prefix
        self._status = node.create_publisher(DiagnosticStatus, "~/task_status", STATUS_QOS)
        self._id = ""
        self._stop_listening: Callable[[], None] = lambda: None
        node.subscribe(PoseStamped, "~/goal_pose", self._on_goal, RELIABLE)
        node.subscribe(Path, "~/path", self._on_path, RELIABLE)
        node.subscribe(String, "~/task", self._on_text, RELIABLE)
        arbiter.on_task.append(self._follow)
        if arbiter.task is not None:
            self._follow(arbiter.task)

    def _follow(self, task: Task) -> None:
        if not task.done:
            self._publish(self._id, task)
        task.when_done(partial(self._publish, self._id))

    def _publish(self, order_id: str, task: Task) -> None:
        is_trouble = task.reason not in (None, Reason.CANCELLED)
        if is_trouble:
            self._node.diagnostics.note(Notice(Level.WARN, "task", repr(task)))
        values = [KeyValue(key="detail", value=task.detail), KeyValue(key="id", value=order_id)]
        level = bytes([Level.WARN if is_trouble else Level.OK])
        self._status.publish(
            DiagnosticStatus(level=level, name=task.name, message=task.status, values=values)
        )

    def _order(self, name: str, make: Callable[[], Job | None]) -> None:
        """Start the job that `make` gives, if it gives one yet; or say why not."""
        try:
            if (job := make()) is not None:
                self._require_active()
                self._arbiter.start(job)
        except InputError as error:
            self._refuse(name, str(error))
        finally:
            self._id = ""

    def _refuse(self, name: str, cause: str) -> None:
        task = Task(name)
        task.end(Reason.REFUSED, cause)
        self._publish(self._id, task)

    def _on_text(self, message: String) -> None:
        self._order("task", partial(self._read, message.data, "task"))

    def _read(self, text: str, source: str) -> Job:
        if len(text) > LONGEST_TEXT:
            raise InputError(f"{source}: is longer than {LONGEST_TEXT} characters")
        if ":" not in text:
            return job_of(text.strip(), source)
        table = parse_yaml(text, source)
        if "id" in table and not self._id:  # A Client's wrapper, to know its own task's status.
            self._id = str(table["id"])
            return self._read(str(table.get("text", "")), str(table.get("source", source)))
        if "steps" in table and "repeat" not in table:
            job: Job = routine_of(table, "routine")
        else:
            job = job_of(table, source)
        return job.unhurried()

    def _on_goal(self, message: PoseStamped) -> None:
        def job(plane: _Plane) -> Job:
            return WalkTo(*plane.point(message.pose), plane.yaw(message.pose))

        self._order(
            WalkTo.word, lambda: self._placed(message.header.frame_id, [message], job, WalkTo.word)
        )

    def _on_path(self, message: Path) -> None:
        poses = message.poses

        def job(plane: _Plane) -> Job:
            return Follow([plane.point(each.pose) for each in poses], plane.yaw(poses[-1].pose))

        self._order(
            Follow.word, lambda: self._placed(message.header.frame_id, poses, job, Follow.word)
        )

    def _placed(
        self, frame: str, poses: Sequence[PoseStamped], job: Callable[[_Plane], Job], name: str
    ) -> Job | None:
        """The job in odom, unless its frame must first be looked for on TF."""
        if not 1 <= len(poses) <= MOST_POINTS:
            raise InputError(f"a path needs from 1 to {MOST_POINTS} poses, not {len(poses)}")
        for each in poses:
            p, q = each.pose.position, each.pose.orientation
            if not math.isfinite(p.x + p.y + p.z + q.x + q.y + q.z + q.w):
                raise InputError("a pose holds a number that is not finite")
        frames = {frame, *(each.header.frame_id for each in poses)} - {""}
        if len(frames) > 1:
            raise InputError(f"a path must be in one frame, not {', '.join(sorted(frames)):.200}")
        self._stop_listening()
        frame, robot = next(iter(frames), ODOM).lstrip("/"), self._arbiter.robot
        own = frame.removeprefix(self._prefix)
        if own == ODOM:
            return job(_Plane())
        is_body = own == robot.root_link and np.allclose(robot.upright, np.eye(3))
        if own == FOOTPRINT or is_body:
            x, y, heading = self._arbiter.footprint
            return job(_Plane(complex(x, y), heading))
        self._listen_for(frame, job, name)
        return None

    def _listen_for(self, frame: str, job: Callable[[_Plane], Job], name: str) -> None:
        """Wait for a localiser's transform (REP 105). TF is too costly to hear all the time."""
        node, arbiter, odom = self._node, self._arbiter, self._prefix + ODOM
        unknown = (
            f"the frame {frame!r:.100} is unknown: use {odom}, {self._prefix}{FOOTPRINT}, "
            f"or the parent of {odom} on TF"
        )
        try:
            from tf2_msgs.msg import TFMessage
        except ImportError:
            raise InputError(unknown) from None
        task_before = arbiter.task

        def on_transforms(message: Any) -> None:
            for each in message.transforms:
                if (each.header.frame_id, each.child_frame_id) == (frame, odom):
                    self._stop_listening()
                    shift, turn = each.transform.translation, -_heading(each.transform.rotation)
                    plane = _Plane(-complex(shift.x, shift.y) * cmath.rect(1.0, turn), turn)
                    if arbiter.task is task_before:
                        self._order(name, partial(job, plane))
                    else:
                        self._refuse(name, "a newer order came while its frame was looked for")
                    return

        def give_up() -> None:
            self._stop_listening()
            self._refuse(name, unknown)

        def stop() -> None:
            self._stop_listening = lambda: None
            node.destroy_timer(timer)
            for subscription in subscriptions:
                node.destroy_subscription(subscription)

        subscriptions = [
            node.subscribe(TFMessage, "/tf", on_transforms, RELIABLE),
            node.subscribe(TFMessage, "/tf_static", on_transforms, STATUS_QOS),
        ]
        timer = node.every(_TF_PATIENCE, give_up)
        self._stop_listening = stop
