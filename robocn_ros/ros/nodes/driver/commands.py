"""joint_commands as a driver may use them: complete, fresh, and from one publisher."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from sensor_msgs.msg import JointState

from robocn_ros.core.arrays import Floats
from robocn_ros.core.state import Level, Notice
from robocn_ros.model.robot import Robot
from robocn_ros.ros.lifecycle.managed_node import ManagedNode
from robocn_ros.ros.lifecycle.rclpy_internals import HAS_SEQUENCE_NUMBERS, SequenceProbe

TOPIC = "joint_commands"


class DuplicatePublisherDetector:
    """The publishers of a JointState topic, when there are several.

    One that was killed stays in the graph for some seconds. So that its successor is not refused
    meanwhile, one that fell silent does not count, unless two streams are then seen to interleave.
    """

    def __init__(self, node: ManagedNode, topic: str) -> None:
        self._node, self._topic = node, topic
        self._speakers: set[bytes] = set()
        self._fallen_silent: set[bytes] = set()
        self._probe: SequenceProbe | None = None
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
            self._sequence, self._probe = 0, SequenceProbe(self._node, JointState, self._topic)
        while (taken := self._probe.take()) is not None:
            last, self._sequence = self._sequence, taken
            if 0 < self._sequence <= last:
                return True
        return False


class DriverCommands:
    """Make it in `activate`. It reports each reason for holding to the node's diagnostics.

    Attributes:
        on_message: Called with the stamp of each message, once it has been taken.
    """

    def __init__(self, node: ManagedNode, robot: Robot, watchdog: float) -> None:
        self.on_message: Callable[[Any], object] = lambda stamp: None
        self._node = node
        self._robot = robot
        self._watchdog = watchdog
        self._driven = np.flatnonzero(robot.actuated)
        self._needed = robot.actuated_names
        self._topic = node.resolve_topic_name(TOPIC)
        self._targets: Floats | None = None
        self._refusal = ""
        self._heard_at: float | None = None
        self._duplicates = DuplicatePublisherDetector(node, self._topic)
        node.subscribe(JointState, TOPIC, self._take)

    def targets(self) -> Floats | None:
        """Positions in the order of Robot.joint_names, or None to hold."""
        heard_at, topic = self._heard_at, self._topic
        flowing = heard_at is not None and time.monotonic() - heard_at <= self._watchdog
        if rivals := self._duplicates.names(flowing):
            self._targets = None  # it may be the intruder's
            names = " and ".join(rivals)
            return self._hold(Level.ERROR, f"{names} publish {topic}, and only one may")
        if heard_at is None:
            self._node.diagnostics.note(Notice(Level.OK, "commands", f"waiting for {topic}"))
            return None
        if not flowing:
            return self._hold(Level.WARN, f"{topic} has stopped for over {self._watchdog:g} s")
        return self._hold(Level.ERROR, self._refusal) if self._refusal else self._targets

    def _hold(self, level: Level, reason: str) -> Floats | None:
        self._node.diagnostics.note(Notice(level, "commands", f"holding: {reason}"))
        return None

    def _take(self, message: Any) -> None:
        self._heard_at = time.monotonic()
        given = dict(zip(message.name, message.position, strict=False))
        self._refusal = self._flaw(message, given)
        if self._refusal:
            self._hold(Level.ERROR, self._refusal)
        else:
            self._targets = self._robot.stance.copy()
            self._targets[self._driven] = [given[name] for name in self._needed]
        self.on_message(message.header.stamp)

    def _flaw(self, message: Any, given: dict[str, float]) -> str:
        if not len(message.name) == len(message.position) == len(given):
            return "a command must name each joint once, and give each a position"
        if missing := [name for name in self._needed if name not in given]:
            return f"a command leaves out {', '.join(missing)}"
        if invalid := [name for name in self._needed if not math.isfinite(given[name])]:
            return f"the command for {', '.join(invalid)} is NaN or infinite"
        return ""
