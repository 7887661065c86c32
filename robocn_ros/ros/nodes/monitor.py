"""The node that shows the stability of a robot that something else controls."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pinocchio as pin
from builtin_interfaces.msg import Time

from robocn_ros.core.errors import RobocnError
from robocn_ros.core.measurement import Measurement
from robocn_ros.core.state import Level, Notice, RobotState
from robocn_ros.estimation.balance import BalanceEstimator
from robocn_ros.estimation.margin_watch import MarginWatch, StabilitySettings
from robocn_ros.model.load import load_legged_robot, read_description
from robocn_ros.model.robot import Robot
from robocn_ros.ros.io.markers import MarkerPublisher
from robocn_ros.ros.io.outputs import StabilityOutputs
from robocn_ros.ros.io.sensors import DescriptionListener, Sensors
from robocn_ros.ros.launch.monitor import MonitorSettings
from robocn_ros.ros.lifecycle.managed_node import ManagedNode
from robocn_ros.ros.lifecycle.runner import run_node
from robocn_ros.ros.lifecycle.ticker import Ticker, seconds
from robocn_ros.ros.nodes.machine.stability import EstimateOutputs
from robocn_ros.scene.moving import moved
from robocn_ros.scene.scene import scene_shapes


class MonitorNode(ManagedNode):
    """Publishes the support, the margins and the markers. It commands nothing and sends no TF.

    It needs no description to become active, and takes a new one whenever it comes.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__("monitor", [MonitorSettings, StabilitySettings], **options)
        self._description: DescriptionListener | None = None
        self._ticker: Ticker | None = None
        self._watcher: _Watcher | None = None
        self._robot: Robot | None = None
        self._text: str | None = None
        self._refusal: str | None = None

    def configure(self) -> None:
        settings = self.parameters[MonitorSettings]
        if settings.urdf == "topic":
            self._description = DescriptionListener(self)
        else:
            self._load(read_description(settings.urdf, settings.xacro_args))

    def activate(self) -> None:
        self._ticker = Ticker(self, self.parameters[MonitorSettings].rate, self._tick)
        self._kept_by_reload = self._entities()
        self._watcher = self._watcher_of_robot()

    def deactivate(self) -> None:
        self._ticker = self._watcher = None

    def cleanup(self) -> None:
        self._description = self._robot = self._text = self._refusal = None

    def notices(self) -> Sequence[Notice]:
        if self._ticker is None:
            return ()
        if self._ticker.paused():
            return self._ticker.notices()
        if self._refusal:
            return [Notice(Level.ERROR, "robot_description", self._refusal)]
        if self._watcher is None:
            topic = self.resolve_topic_name("robot_description")
            text = f"nothing has come on {topic}: start robot_state_publisher, or set urdf"
            return [Notice(Level.WARN, "robot_description", text)]
        return [self._watcher.notice()]

    def _load(self, text: str) -> None:
        settings = self.parameters[MonitorSettings]
        self._robot = load_legged_robot(text, feet=settings.feet, forward=settings.forward)
        frame = settings.frame_prefix + self._robot.root_link
        self.get_logger().info(
            f"watching {self._robot.name} in the frame {frame}; "
            f"foot_forces and foot_loads are in the order {', '.join(self._robot.feet)}"
        )

    def _watcher_of_robot(self) -> _Watcher | None:
        return _Watcher(self, self._robot, self._ticker) if self._robot and self._ticker else None

    def _tick(self, stamp: Time, _elapsed: float) -> None:
        if self._description and self._description.text not in (None, self._text):
            self._text, self._robot, self._refusal = str(self._description.text), None, None
            self._release(lambda: None, self._kept_by_reload)
            try:
                self._load(self._text)
            except RobocnError as error:
                self._refusal = str(error)
            self._watcher = self._watcher_of_robot()
        if self._watcher is not None:
            self._watcher.tick(stamp)


class _Watcher:
    """The subscriptions, the estimate and the publishers for one robot."""

    def __init__(self, node: MonitorNode, robot: Robot, ticker: Ticker) -> None:
        self._node, self._robot = node, robot
        prefix = node.parameters[MonitorSettings].frame_prefix
        # Only the legs are waited for. An arm that nobody reports is left in its stance.
        in_legs = np.isin(range(len(robot.stance)), [j for leg in robot.legs for j in leg.joints])
        self._sensors = Sensors(
            node,
            dataclasses.replace(robot, actuated=in_legs),
            ticker.now,
            frame_prefix=prefix,
        )
        self._estimator = BalanceEstimator(robot, node.parameters[StabilitySettings])
        self._margin_watch = MarginWatch()
        self._outputs = StabilityOutputs(node, robot, prefix + robot.root_link)
        self._estimate_outputs = EstimateOutputs(node)
        self._markers = MarkerPublisher(node, prefix + robot.root_link)
        self._time = -math.inf
        self._state: RobotState | None = None
        self._used = Measurement()

    def tick(self, stamp: Time) -> None:
        """Estimate and publish. The markers go when the joints do, so as not to mislead."""
        node, now = self._node, seconds(stamp)
        if now < self._time:
            self._sensors.forget()
        self._time = now
        settings, measurement = node.parameters[MonitorSettings], self._sensors.measurement()
        self._used = measurement.fresh(now)
        self._state = state = self._estimator.update(
            now, measurement, joint_timeout=settings.joint_timeout
        )
        if state is None:
            self._margin_watch = MarginWatch()
            self._markers.publish(stamp, settings.marker_rate, list)
            return

        # With no TF of our own, the root link is the one frame that is sure to exist.
        pose = pin.XYZQUATToSE3(np.array([*state.base_position, *state.base_orientation])).inverse()
        turn, shift = pose.rotation, pose.translation
        corners = [(turn @ (x, y, state.ground_height) + shift).tolist() for x, y in state.support]
        self._outputs.publish(stamp, state, corners)
        self._estimate_outputs.publish(state)
        self._markers.publish(
            stamp,
            settings.marker_rate,
            lambda: [moved(shape, turn, shift) for shape in scene_shapes(self._robot, state)],
        )
        if low := self._margin_watch.update(state, node.parameters[StabilitySettings]):
            node.diagnostics.note(low)

    def notice(self) -> Notice:
        """Say which sensors are in use, or which joints are missing."""
        if self._state is None:
            topic = self._node.resolve_topic_name("joint_states")
            silent = ", ".join(self._sensors.silent_joints())
            return Notice(Level.WARN, "joint_states", f"waiting for {topic} to report {silent}")
        has_attitude = self._used.imu and any(self._used.imu.orientation)
        attitude = "imu/data" if has_attitude else "the floor, taken to be level"
        contacts = "foot_forces" if self._used.foot_forces else "the lowest feet"
        return Notice(Level.OK, "sensors", f"attitude from {attitude}; contacts from {contacts}")


def main(arguments: Sequence[str]) -> int:
    """Run the node until a signal comes."""
    return run_node(MonitorNode, arguments)
