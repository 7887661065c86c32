"""cmd_vel, body_pose and the services, passed on to the CommandArbiter."""

from __future__ import annotations

import math
from typing import Any

from geometry_msgs import msg

from robocn_ros.core.errors import InputError
from robocn_ros.core.state import Level, Notice
from robocn_ros.locomotion.command import BodyPose, Twist
from robocn_ros.ros.lifecycle.managed_node import ManagedNode
from robocn_ros.runtime.arbiter import CommandArbiter


class Orders:
    """Listens to the operator. Make it in `configure`: while inactive, it obeys nothing."""

    def __init__(self, node: ManagedNode, arbiter: CommandArbiter) -> None:
        self._node, self._arbiter = node, arbiter
        self._stamped = arbiter.settings.enable_stamped_cmd_vel
        node.subscribe(msg.TwistStamped if self._stamped else msg.Twist, "cmd_vel", self._on_twist)
        node.subscribe(msg.Pose, "body_pose", self._on_pose)
        node.offer("~/stand", self._stand)
        node.offer("~/rest", self._rest)

    def notices(self) -> list[Notice]:
        """Warn of a cmd_vel publisher of the other type, which DDS would ignore in silence."""
        other = "Twist" if self._stamped else "TwistStamped"
        publishers = self._node.get_publishers_info_by_topic(
            self._node.resolve_topic_name("cmd_vel")
        )
        return [
            Notice(
                Level.WARN,
                "cmd_vel type",
                f"{publisher.node_name} publishes {other}, which is ignored: "
                f"set enable_stamped_cmd_vel to {str(not self._stamped).lower()}",
            )
            for publisher in publishers
            if publisher.topic_type == f"geometry_msgs/msg/{other}"
        ]

    def require_active(self) -> None:
        """Raise InputError unless the node is active."""
        if (state := self._node.transitions.state) != "active":
            raise InputError(f"the node is {state}: activate it first")

    def _stand(self) -> str:
        self.require_active()
        self._arbiter.stand()
        return "standing; the next cmd_vel walks"

    def _rest(self) -> str:
        self.require_active()
        self._arbiter.rest()
        return "resting until ~/stand"

    def _on_twist(self, message: Any) -> None:
        if self._node.transitions.state != "active":
            return
        twist = message.twist if self._stamped else message
        try:
            self._arbiter.drive(Twist(twist.linear.x, twist.linear.y, twist.angular.z))
        except InputError as error:
            self._node.diagnostics.note(Notice(Level.WARN, "cmd_vel", str(error)))

    def _on_pose(self, message: Any) -> None:
        if self._node.transitions.state != "active":
            return
        q = message.orientation
        try:
            self._arbiter.hold_pose(
                BodyPose(message.position.z, *_roll_pitch_yaw(q.x, q.y, q.z, q.w))
            )
        except InputError as error:
            self._node.diagnostics.note(Notice(Level.WARN, "body_pose", str(error)))


def _roll_pitch_yaw(x: float, y: float, z: float, w: float) -> tuple[float, float, float]:
    """The angles of a quaternion of any length. All zeros, as some senders leave it, is level."""
    size = math.hypot(x, y, z, w) or 1.0
    x, y, z, w = x / size, y / size, z / size, w / size
    sine = 2.0 * (w * y - z * x)
    return (
        math.atan2(2.0 * (w * x + y * z), 1.0 - 2.0 * (x * x + y * y)),
        math.asin(max(-1.0, min(sine, 1.0))),
        math.atan2(2.0 * (w * z + x * y), 1.0 - 2.0 * (y * y + z * z)),
    )
