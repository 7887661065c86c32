"""cmd_vel, body_pose, joy, the services and the tasks, passed on to the CommandArbiter."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from geometry_msgs import msg
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Joy

from robocn_ros.core.errors import InputError, SettingsError
from robocn_ros.core.state import Behaviour, Level, Notice, State
from robocn_ros.locomotion.command import BodyPose, Twist
from robocn_ros.ros.io.task_topics import TaskTopics
from robocn_ros.ros.lifecycle.managed_node import ManagedNode
from robocn_ros.ros.lifecycle.replies import Later
from robocn_ros.ros.nodes.settings import NodeSettings
from robocn_ros.runtime.arbiter import CommandArbiter
from robocn_ros.runtime.gamepad import Gamepad, read_mapping
from robocn_ros.runtime.tasks.task import Reason, TaskError, fall_text

_PATIENCE = 60.0  # s


class Orders:
    """Listens to the operator. Make it in `configure`: while inactive, it obeys nothing."""

    def __init__(self, node: ManagedNode, arbiter: CommandArbiter) -> None:
        arbiter.change_live = self._set_parameters
        self._node, self._arbiter = node, arbiter
        self._stamped = arbiter.settings.enable_stamped_cmd_vel
        node.subscribe(msg.TwistStamped if self._stamped else msg.Twist, "cmd_vel", self._on_twist)
        node.subscribe(msg.Pose, "body_pose", self._on_pose)
        node.offer("~/stand", self._stand)
        node.offer("~/rest", self._rest)
        TaskTopics(node, arbiter, self.require_active)
        wiring = node.parameters[NodeSettings]
        if wiring.gamepad or wiring.gamepad_mapping:
            self._gamepad = Gamepad(arbiter, read_mapping(wiring.gamepad_mapping))
            # Not just the newest message: an older one may hold a button's press.
            node.subscribe(Joy, "joy", self._on_joy, qos_profile_sensor_data)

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

    def _stand(self) -> Later:
        self.require_active()
        task = self._arbiter.stand()

        def outcome(state: State) -> str | None:
            if state.behaviour is Behaviour.FALLEN:
                raise TaskError(Reason.FALLEN, fall_text(state))
            # A stream of cmd_vel takes over at once, but the robot still gets up.
            is_up = task.done and state.behaviour is not Behaviour.GET_UP
            return "standing; the next cmd_vel walks" if is_up else None

        return Later(outcome, _PATIENCE)

    def _rest(self) -> Later:
        self.require_active()
        task = self._arbiter.rest()

        def outcome(state: State) -> str | None:
            if task.reason is not None:
                raise TaskError(task.reason, task.detail)
            return "resting until ~/stand" if task.done else None

        return Later(outcome, _PATIENCE)

    def _set_parameters(self, values: Mapping[str, Any]) -> None:
        """Change live settings through the parameters, so that those stay true."""
        checked = self._arbiter.settings.updated(**values).values()
        # ROS cannot give an empty list a type.
        shown = {name: "[]" if checked[name] == [] else checked[name] for name in values}
        parameters = [Parameter(name, value=value) for name, value in shown.items()]
        result = self._node.set_parameters_atomically(parameters)
        if not result.successful:
            raise SettingsError(result.reason)

    def _on_joy(self, message: Joy) -> None:
        if self._node.transitions.state != "active":
            return
        try:
            self._gamepad.update(message.axes, message.buttons)
        except InputError as error:
            self._node.diagnostics.note(Notice(Level.WARN, "joy", str(error)))

    def _on_twist(self, message: msg.Twist | msg.TwistStamped) -> None:
        if self._node.transitions.state != "active":
            return
        twist = message.twist if self._stamped else message
        try:
            self._arbiter.drive(Twist(twist.linear.x, twist.linear.y, twist.angular.z))
        except InputError as error:
            self._node.diagnostics.note(Notice(Level.WARN, "cmd_vel", str(error)))

    def _on_pose(self, message: msg.Pose) -> None:
        if self._node.transitions.state != "active":
            return
        p, q = message.position, message.orientation
        try:
            self._arbiter.hold_pose(BodyPose(p.z, *_roll_pitch_yaw(q.x, q.y, q.z, q.w), p.x, p.y))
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
