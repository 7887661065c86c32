"""Joint states, an IMU and foot forces from topics, as a Measurement."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Float64MultiArray, String

from robocn_ros.core.errors import SettingsError, suggestion
from robocn_ros.core.measurement import (
    STALE_AFTER,
    ForceReading,
    ImuReading,
    JointReading,
    Measurement,
)
from robocn_ros.core.state import Level, Notice
from robocn_ros.model.robot import Robot
from robocn_ros.ros.io.qos import LATCHED, NEWEST
from robocn_ros.ros.lifecycle.managed_node import ManagedNode
from robocn_ros.ros.lifecycle.ticker import seconds


class DescriptionListener:
    """Holds the newest `text` of the robot_description topic; None until one has come."""

    def __init__(self, node: ManagedNode) -> None:
        self.text: str | None = None
        node.subscribe(String, "robot_description", self._on_description, LATCHED)

    def _on_description(self, message: Any) -> None:
        self.text = message.data


class UrdfTopic:
    """What `urdf:=topic` asks of one configure. With another `urdf`, or none, it does nothing."""

    def __init__(self, node: ManagedNode) -> None:
        self._node = node
        self._listener: DescriptionListener | None = None

    def waiting_for(self) -> str | None:
        """The topic's name, until the description has come."""
        if not self._wanted():
            return None
        self._listener = self._listener or DescriptionListener(self._node)
        return None if self._listener.text else self._node.resolve_topic_name("robot_description")

    def text(self) -> str | None:
        """The description, if `urdf` is `topic`. Raises SettingsError if it has not come."""
        if topic := self.waiting_for():
            raise SettingsError(
                f"nothing has come on {topic}; is robot_state_publisher up?", setting="urdf"
            )
        return self._listener.text if self._listener and self._wanted() else None

    def _wanted(self) -> bool:
        node = self._node
        return bool(node.has_parameter("urdf") and node.parameters.value("urdf") == "topic")


class Sensors:
    """Subscribes to the sensors, and keeps the newest sound reading of each.

    Joints may come in any order and in several messages; there is a reading once every actuated
    one has been heard, and it is as old as the oldest. `joints_qos` None leaves them out.
    """

    def __init__(
        self,
        node: ManagedNode,
        robot: Robot,
        now: Callable[[], float],
        *,
        frame_prefix: str = "",
        joints_qos: Any = NEWEST,
    ) -> None:
        self._node, self._robot, self._now, self._prefix = node, robot, now, frame_prefix
        self._index = {name: i for i, name in enumerate(robot.joint_names)}
        self._values = np.zeros((3, len(self._index)))
        self._values[0] = robot.stance
        self.forget()
        if joints_qos is not None:
            node.subscribe(JointState, "joint_states", self._on_joints, joints_qos)
        node.subscribe(Imu, "imu/data", self._on_imu)
        node.subscribe(Float64MultiArray, "foot_forces", self._on_forces)

    def forget(self) -> None:
        """Drop every reading, as after a jump of the clock."""
        self._joints: JointReading | None = None
        self._imu: ImuReading | None = None
        self._forces: ForceReading | None = None
        self._heard = np.full(len(self._index), -math.inf)
        self._last_stamps: dict[object, float] = {}

    def measurement(self) -> Measurement:
        """The newest readings, however old."""
        return Measurement(self._joints, self._imu, self._forces)

    def silent_joints(self) -> list[str]:
        """The actuated joints that have no fresh reading."""
        silent = self._robot.actuated & (self._now() - self._heard > STALE_AFTER)
        return [self._robot.joint_names[i] for i in np.flatnonzero(silent)]

    def _stamp(self, source: object, message: Any) -> float | None:
        """When a reading was taken, on our clock; None if it only repeats the one before.

        A stamp far from our time is unset or from a clock that is not ours: arrival is used.
        """
        stamp, now = seconds(message.header.stamp), self._now()
        if stamp and self._last_stamps.get(source) == stamp:
            return None
        self._last_stamps[source] = stamp
        return stamp if abs(now - stamp) < STALE_AFTER / 2 else now

    def _warn(self, topic: str, text: str) -> None:
        self._node.diagnostics.note(Notice(Level.WARN, topic, text))

    def _on_joints(self, message: Any) -> None:
        names = message.name
        theirs = [i for i, name in enumerate(names) if name in self._index]
        if not theirs or (stamp := self._stamp(names[theirs[0]], message)) is None:
            return
        if len(message.position) != len(names):
            self._warn("joint_states", "dropped a message without a position for each name")
            return
        ours = np.array([self._index[names[i]] for i in theirs])
        positions = np.asarray(message.position)[theirs]
        sound = np.isfinite(positions)
        if not sound.all():
            bad = ", ".join(self._robot.joint_names[i] for i in ours[~sound])
            self._warn("joint_states", f"dropped positions that are not finite: {bad}")
        self._values[0, ours[sound]] = positions[sound]
        self._heard[ours[sound]] = stamp
        # ros2_control sends NaN for what the hardware does not measure.
        rates = []
        for row, field in ((1, message.velocity), (2, message.effort)):
            values = np.asarray(field)[theirs] if len(field) == len(names) else np.array(math.nan)
            if known := bool(np.isfinite(values).all()):
                self._values[row, ours] = values
            rates.append(self._values[row].copy() if known else None)
        oldest = float(self._heard[self._robot.actuated].min(initial=stamp))
        if oldest > -math.inf:
            self._robot.couple(self._values[0])
            self._joints = JointReading(oldest, self._values[0].copy(), *rates)

    def _on_imu(self, message: Any) -> None:
        if (stamp := self._stamp(Imu, message)) is None:
            return
        q, w, a = message.orientation, message.angular_velocity, message.linear_acceleration
        size = math.hypot(q.x, q.y, q.z, q.w)
        if message.orientation_covariance[0] == -1.0 or size < 1e-6:
            self._warn("imu/data", "ignored: it has no orientation; run an orientation filter")
            return
        if not math.isfinite(size + w.x + w.y + w.z + a.x + a.y + a.z):
            self._warn("imu/data", "dropped a message that is not finite")
            return
        model = self._robot.model
        frame = message.header.frame_id.lstrip("/")
        if not model.existFrame(frame):
            frame = frame.removeprefix(self._prefix)
        if frame and not model.existFrame(frame):
            hint = suggestion(frame, (known.name for known in model.frames))
            self._warn(
                "imu/data",
                f"its frame {frame!r} is not a link of the robot{hint}, so it is taken to be "
                f"aligned with {self._robot.root_link}",
            )
            frame = ""
        orientation = (q.x / size, q.y / size, q.z / size, q.w / size)
        self._imu = ImuReading(stamp, orientation, (w.x, w.y, w.z), (a.x, a.y, a.z), frame)

    def _on_forces(self, message: Any) -> None:
        forces, feet = np.array(message.data), self._robot.feet
        if len(forces) == len(feet) and np.isfinite(forces).all():
            self._forces = ForceReading(self._now(), forces)
        else:
            self._warn(
                "foot_forces", f"dropped: it needs a finite force for each of {', '.join(feet)}"
            )
