"""Joint states, an IMU and foot forces from topics, as a Measurement."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Float64MultiArray, String

from robocn_ros.core.arrays import Floats, Indices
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
from robocn_ros.ros.io.qos import EVERY, LATCHED
from robocn_ros.ros.lifecycle.managed_node import ManagedNode
from robocn_ros.ros.lifecycle.ticker import seconds


class DescriptionListener:
    """Holds the newest `text` of the robot_description topic; None until one has come."""

    def __init__(self, node: ManagedNode) -> None:
        self.text: str | None = None
        node.subscribe(String, "robot_description", self._on_description, LATCHED)

    def _on_description(self, message: String) -> None:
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
    one has been heard, and it is as old as the oldest. `joints` false leaves them out.

    Attributes:
        on_measurement: Called with its stamp when a new measurement is whole: when the joints have
            come and, if the IMU has been sharing their stamps, its reading too.
    """

    def __init__(
        self,
        node: ManagedNode,
        robot: Robot,
        now: Callable[[], float],
        *,
        frame_prefix: str = "",
        joints: bool = True,
    ) -> None:
        self._node, self._robot, self._now, self._prefix = node, robot, now, frame_prefix
        self._index = {name: i for i, name in enumerate(robot.joint_names)}
        self._values = np.zeros((3, len(self._index)))
        self._values[0] = robot.stance
        self._layouts: dict[tuple[str, ...], tuple[Indices, Indices]] = {}
        self._imu_frame = self._link_of("")
        self.on_measurement: Callable[[float], None] = lambda stamp: None
        self.forget()
        if joints:
            node.subscribe(JointState, "joint_states", self._on_joints, EVERY)
        node.subscribe(Imu, "imu/data", self._on_imu)
        node.subscribe(Float64MultiArray, "foot_forces", self._on_forces)

    def forget(self) -> None:
        """Drop every reading, as after a jump of the clock."""
        self._joints: JointReading | None = None
        self._imu: ImuReading | None = None
        self._forces: ForceReading | None = None
        self._heard = np.full(len(self._index), -math.inf)
        self._awaits_imu = False
        self._last_stamps: dict[object, float] = {}

    def measurement(self) -> Measurement:
        """The newest readings, however old."""
        return Measurement(self._joints, self._imu, self._forces)

    def silent_joints(self) -> list[str]:
        """The actuated joints that have no fresh reading."""
        silent = self._robot.actuated & (self._now() - self._heard > STALE_AFTER)
        return [self._robot.joint_names[i] for i in np.flatnonzero(silent)]

    def _stamp(self, source: object, message: JointState | Imu) -> float | None:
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

    def _layout(self, names: tuple[str, ...]) -> tuple[Indices, Indices]:
        """Where our joints are among `names`, and where those are among ours."""
        if names not in self._layouts:
            if len(self._layouts) > len(self._index):
                self._layouts.clear()
            places = {self._index[name]: i for i, name in enumerate(names) if name in self._index}
            ours = sorted(places)
            theirs = [places[joint] for joint in ours]
            self._layouts[names] = np.array(theirs, np.intp), np.array(ours, np.intp)
        return self._layouts[names]

    def _on_joints(self, message: JointState) -> None:
        names = tuple(message.name)
        theirs, ours = self._layout(names)
        if not len(ours) or (stamp := self._stamp(names[theirs[0]], message)) is None:
            return
        if len(message.position) != len(names):
            self._warn("joint_states", "dropped a message without a position for each name")
            return
        whole = len(ours) == len(self._index)
        joints = self._whole(stamp, message, theirs) if whole else None
        if (joints := joints or self._merged(stamp, message, theirs, ours)) is None:
            return
        last, self._joints, oldest = self._joints, joints, joints.stamp
        if last is None or oldest != last.stamp:
            self._awaits_imu = bool(last and self._imu and self._imu.stamp == last.stamp)
            if not self._awaits_imu:
                self.on_measurement(oldest)

    def _whole(self, stamp: float, message: JointState, order: Indices) -> JointReading | None:
        """The usual message, in a third of the time: every joint, and only finite numbers."""
        rows: list[Floats | None] = []
        for index, field in enumerate((message.position, message.velocity, message.effort)):
            if len(field) != len(message.name):
                rows.append(None)
            elif math.isfinite(sum(field)):
                rows.append(row := np.frombuffer(field).take(order))
                self._values[index] = row
            else:
                return None
        positions, velocities, efforts = rows
        assert positions is not None
        self._heard.fill(stamp)
        self._robot.couple(positions)
        return JointReading(stamp, positions, velocities, efforts)

    def _merged(
        self, stamp: float, message: JointState, theirs: Indices, ours: Indices
    ) -> JointReading | None:
        """With the joints heard before; None until every actuated one has been."""
        # ros2_control sends NaN for what the hardware does not measure.
        fields, count = (message.position, message.velocity, message.effort), len(message.name)
        given = np.array([each if len(each) == count else [math.nan] * count for each in fields])
        given = given[:, theirs]
        finite = np.isfinite(given)
        all_positions, has_velocities, has_efforts = finite.all(axis=1).tolist()
        if not all_positions:
            bad = ", ".join(self._robot.joint_names[i] for i in ours[~finite[0]])
            self._warn("joint_states", f"dropped positions that are not finite: {bad}")
        self._values[:, ours] = np.where(finite, given, self._values[:, ours])
        self._heard[ours[finite[0]]] = stamp
        oldest = float(self._heard[self._robot.actuated].min(initial=stamp))
        if oldest == -math.inf:
            return None
        self._robot.couple(self._values[0])
        positions, velocities, efforts = self._values.copy()
        return JointReading(
            oldest,
            positions,
            velocities if has_velocities else None,
            efforts if has_efforts else None,
        )

    def _on_imu(self, message: Imu) -> None:
        if (stamp := self._stamp(Imu, message)) is None:
            return
        q, w, a = message.orientation, message.angular_velocity, message.linear_acceleration
        # REP 145 marks an orientation that is not given. All zeros passes that on.
        given = message.orientation_covariance[0] != -1.0
        x, y, z, scalar = (q.x, q.y, q.z, q.w) if given else (0.0, 0.0, 0.0, 0.0)
        size = math.hypot(x, y, z, scalar)
        if not math.isfinite(size + w.x + w.y + w.z + a.x + a.y + a.z):
            self._warn("imu/data", "dropped a message that is not finite")
            return
        if message.header.frame_id != self._imu_frame[0]:
            self._imu_frame = self._link_of(message.header.frame_id)
        _, frame, complaint = self._imu_frame
        if complaint:
            self._warn("imu/data", complaint)
        scale = 1.0 / size if size > 1e-6 else 0.0
        orientation = (x * scale, y * scale, z * scale, scalar * scale)
        self._imu = ImuReading(stamp, orientation, (w.x, w.y, w.z), (a.x, a.y, a.z), frame)
        if self._awaits_imu:
            self._awaits_imu = False
            self.on_measurement(stamp)

    def _link_of(self, frame_id: str) -> tuple[str, str, str]:
        """The frame, the link that it stands for, and what is wrong with it."""
        model, frame = self._robot.model, frame_id.lstrip("/")
        if not model.existFrame(frame):
            frame = frame.removeprefix(self._prefix)
        if not frame or model.existFrame(frame):
            return frame_id, frame, ""
        hint = suggestion(frame, (known.name for known in model.frames))
        complaint = (
            f"its frame {frame!r} is not a link of the robot{hint}, so it is taken to be "
            f"aligned with {self._robot.root_link}"
        )
        return frame_id, "", complaint

    def _on_forces(self, message: Float64MultiArray) -> None:
        forces, feet = np.array(message.data), self._robot.feet
        if len(forces) == len(feet) and np.isfinite(forces).all():
            self._forces = ForceReading(self._now(), forces)
        else:
            self._warn(
                "foot_forces", f"dropped: it needs a finite force for each of {', '.join(feet)}"
            )
