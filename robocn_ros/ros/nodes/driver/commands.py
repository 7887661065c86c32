"""Motor commands as a driver may use them: complete, fresh, and from one publisher."""

from __future__ import annotations

import time
from collections.abc import Callable

import numpy as np
from builtin_interfaces.msg import Time
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from robocn_ros.core.errors import InputError
from robocn_ros.core.state import Level, MotorCommand, Notice
from robocn_ros.locomotion.motor_gains import stable_damping
from robocn_ros.model.robot import Robot
from robocn_ros.ros.io.motor_commands import TOPICS, read_command
from robocn_ros.ros.io.qos import EVERY
from robocn_ros.ros.lifecycle.managed_node import ManagedNode
from robocn_ros.ros.lifecycle.rclpy_internals import HAS_SEQUENCE_NUMBERS, PolledSubscription


class DuplicatePublisherDetector:
    """The publishers of a topic, when there are several.

    One that was killed stays in the graph for some seconds. So that its successor is not refused
    meanwhile, one that fell silent does not count, unless two streams are then seen to interleave.
    """

    def __init__(self, node: ManagedNode, message_type: type, topic: str) -> None:
        self._node, self._type, self._topic = node, message_type, topic
        self._speakers: set[bytes] = set()
        self._fallen_silent: set[bytes] = set()
        self._probe: PolledSubscription | None = None
        self._sequence = 0

    def names(self, flowing: bool) -> list[str]:
        """Their nodes, or nothing if there is only one. `flowing`: commands are coming."""
        if not flowing:
            self._fallen_silent |= self._speakers if HAS_SEQUENCE_NUMBERS else set()
            self._speakers = set()
        if self._node.count_publishers(self._topic) < 2:
            self._probe = None
            if flowing and (not self._speakers or self._fallen_silent):
                self._speakers, self._fallen_silent = set(self._publishers()), set()
            return []
        if self._fallen_silent and self._interleaved():
            self._fallen_silent, self._probe = set(), None
        counted = {k: v for k, v in self._publishers().items() if k not in self._fallen_silent}
        if len(counted) > 1:
            self._speakers = set()
            return sorted(counted.values())
        self._speakers = set(counted) if flowing else set()
        return []

    def _publishers(self) -> dict[bytes, str]:
        return {
            bytes(each.endpoint_gid): f"{each.node_namespace.rstrip('/')}/{each.node_name}"
            for each in self._node.get_publishers_info_by_topic(self._topic)
        }

    def _interleaved(self) -> bool:
        """Whether a sequence number has failed to rise, as one publisher's always does."""
        if self._probe is None:
            self._sequence, self._probe = (
                0,
                PolledSubscription(self._node, self._type, self._topic, EVERY),
            )
        while (taken := self._probe.take_sequence_number()) is not None:
            last, self._sequence = self._sequence, taken
            if 0 < self._sequence <= last:
                return True
        return False


class DriverCommands:
    """Make it in `activate`. It reports each reason for holding to the node's diagnostics.

    Attributes:
        on_message: Called with the stamp of each message, once it has been taken.
    """

    def __init__(self, node: ManagedNode, robot: Robot, watchdog: float, control: str) -> None:
        self.on_message: Callable[[Time], object] = lambda stamp: None
        self._node = node
        self._robot = robot
        self._watchdog = watchdog
        self._hold = robot.stiffness, np.minimum(robot.damping, stable_damping(robot))
        message_type, topic = TOPICS[control]
        self._topic = node.resolve_topic_name(topic)
        self._newest: MotorCommand | None = None
        self._given: MotorCommand | None = None
        self._refusal = ""
        self._heard_at: float | None = None
        self._duplicates = DuplicatePublisherDetector(node, message_type, self._topic)
        node.subscribe(message_type, topic, self._take)

    def motors(self) -> MotorCommand | None:
        """The command to apply now, or None to keep the last."""
        if (fresh := self.fresh()) is not None:
            return fresh
        if self._given is None or not self._given.impedance:
            return None
        # An effort that nothing corrects would throw the robot over, so it holds as on servos.
        return MotorCommand.for_servos(self._given.positions, self._hold)._replace(impedance=True)

    def fresh(self) -> MotorCommand | None:
        """The newest command, or None if there is none to follow."""
        heard_at, topic = self._heard_at, self._topic
        flowing = heard_at is not None and time.monotonic() - heard_at <= self._watchdog
        if rivals := self._duplicates.names(flowing):
            self._newest = None  # it may be the intruder's
            self._say(Level.ERROR, f"{' and '.join(rivals)} publish {topic}, and only one may")
        elif heard_at is None:
            self._node.diagnostics.note(Notice(Level.OK, "commands", f"waiting for {topic}"))
        elif not flowing:
            self._say(Level.WARN, f"{topic} has stopped for over {self._watchdog:g} s")
        elif self._refusal:
            self._say(Level.ERROR, self._refusal)
        elif self._newest is not None:
            self._given = self._newest
            return self._given
        return None

    def _say(self, level: Level, reason: str) -> None:
        self._node.diagnostics.note(Notice(level, "commands", f"holding: {reason}"))

    def _take(self, message: JointState | JointTrajectory) -> None:
        self._heard_at = time.monotonic()
        try:
            self._newest, self._refusal = read_command(self._robot, message), ""
        except InputError as error:
            self._refusal = str(error)
            self._say(Level.ERROR, self._refusal)
        self.on_message(message.header.stamp)
