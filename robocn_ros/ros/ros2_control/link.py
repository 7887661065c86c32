"""Streaming joint commands to a ros2_control controller."""

from __future__ import annotations

import importlib
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from rclpy.duration import Duration
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.errors import DriverError, SettingsError
from robocn_ros.core.measurement import Measurement
from robocn_ros.core.state import Level, Notice, State
from robocn_ros.model.description import listed
from robocn_ros.model.robot import Robot
from robocn_ros.ros.io.fields import doubles
from robocn_ros.ros.io.qos import RELIABLE
from robocn_ros.ros.lifecycle.managed_node import ManagedNode
from robocn_ros.ros.nodes.machine.attachments import Attachment
from robocn_ros.ros.nodes.settings import NodeSettings
from robocn_ros.ros.ros2_control.query import ControllerQuery

_POLL_PERIOD = 0.2
_REPLY_TIMEOUT = 2.0


class ControllerLink(Attachment):
    """Sends each tick's commands, in the controller's order, while the controller takes them."""

    def __init__(
        self, node: ManagedNode, robot: Robot, settings: MachineSettings, query: ControllerQuery
    ) -> None:
        wiring = node.parameters[NodeSettings]
        if settings.joint_source != "measured" and not wiring.open_loop:
            raise SettingsError(
                "a controller needs `measured`, so that motion starts from the real "
                "pose. For hardware without feedback, set open_loop:=true",
                setting="joint_source",
            )
        if awaited := query.waiting_for():
            raise SettingsError(f"gave up waiting for {awaited}", setting="controller")
        query.check_kind(wiring.controller)
        self._name = query.name
        self._order = np.array(query.joint_order(robot))
        self._joints = [robot.joint_names[i] for i in self._order]
        self._left_out = [name for name in robot.actuated_names if name not in self._joints]
        self._status = _ControllerStatus(node, query.name)
        self._made_at = time.monotonic()

        self._stream: _Positions | _Trajectories
        if wiring.controller == "position":
            self._stream = _Positions()
        else:
            self._stream = _Trajectories(self._joints, settings.rate, query.values)
        topic = f"{query.name}/{self._stream.topic}"
        self._publisher = node.create_publisher(type(self._stream.message), topic, RELIABLE)

    def ready(self) -> bool:
        return self._obstacle() is None

    def activate(self) -> None:
        self._stream.restart()

    def send(self, state: State, measurement: Measurement) -> None:
        if state.motors is None or not self.ready():
            return
        positions = state.motors.positions[self._order]
        # Some releases of the controllers would pass NaN on to the motors.
        if not (finite := np.isfinite(positions)).all():
            names = [self._joints[i] for i in np.flatnonzero(~finite)]
            raise DriverError(f"the command is not finite for {', '.join(names)}")
        self._stream.fill(doubles(positions))
        self._publisher.publish(self._stream.message)

    def notices(self) -> Sequence[Notice]:
        if obstacle := self._obstacle():
            level = Level.WARN if time.monotonic() > self._made_at + _REPLY_TIMEOUT else Level.OK
            return [Notice(level, "controller", f"not moving while {obstacle}")]
        text = f"{self._name} drives {len(self._joints)} joints"
        if self._left_out:
            text += f" and not {listed(self._left_out)}, which the plan assumes follow it too"
        return [Notice(Level.WARN if self._left_out else Level.OK, "controller", text)]

    def _obstacle(self) -> str | None:
        if not self._publisher.get_subscription_count():
            return f"nothing listens on {self._publisher.topic_name}"
        return self._status.obstacle


class _Positions:
    """Messages for forward_command_controller."""

    topic = "commands"

    def __init__(self) -> None:
        self.message = Float64MultiArray()

    def restart(self) -> None:
        """Nothing carries over from one message to the next."""

    def fill(self, positions: Any) -> None:
        self.message.data = positions


class _Trajectories:
    """Messages for joint_trajectory_controller: start now, and arrive one period later.

    The controller begins each message from where it believes the joints are. By default that is
    the measured pose, which takes a loaded servo's torque away, and in older releases the first
    update makes no progress, so that one no faster than the stream never moves. Unless it is set
    up for streaming, each message therefore begins with a point of its own: the last command.
    """

    topic = "joint_trajectory"

    def __init__(self, joints: list[str], rate: float, values: dict[str, Any]) -> None:
        flags = [values["open_loop_control"], values["interpolate_from_desired_state"]]
        from_measured = False in flags and True not in flags
        # An update_rate of 0 stands for the manager's, which is 100 Hz by default.
        slow = values["update_rate"] is not None and values["update_rate"] < 3 * rate
        self._start = JointTrajectoryPoint()
        self._end = JointTrajectoryPoint(time_from_start=Duration(seconds=1 / rate).to_msg())
        points = [self._start, self._end] if from_measured or slow else [self._end]
        self.message = JointTrajectory(joint_names=joints, points=points)

    def restart(self) -> None:
        self._end.positions = []

    def fill(self, positions: Any) -> None:
        self._start.positions = self._end.positions or positions
        self._end.positions = positions


class _ControllerStatus:
    """Asks the controller manager whether a controller is active.

    An inactive one listens and discards, so the ramp would run on without the robot, which would
    jump on activation. With no manager beside the controller, or without controller_manager_msgs,
    listening has to be enough.
    """

    def __init__(self, node: ManagedNode, controller: str) -> None:
        self.obstacle: str | None = None
        try:
            self._type = importlib.import_module("controller_manager_msgs.srv").ListControllers
        except ImportError:
            return
        self._controller = controller
        namespace, _, self._short_name = controller.rpartition("/")
        service = f"{namespace}/controller_manager/list_controllers"
        self._client = node.create_client(self._type, service)
        self._request: Any = None
        self._asked_at = 0.0
        if ("controller_manager", namespace or "/") in node.get_node_names_and_namespaces():
            self.obstacle = f"{service} has not answered"
        node.every(_POLL_PERIOD, self._poll)

    def _poll(self) -> None:
        if self._request is not None and not self._request.done():
            if time.monotonic() < self._asked_at + _REPLY_TIMEOUT:
                return
            self._client.remove_pending_request(self._request)
            self._request = None
        if self._client.service_is_ready():
            self._request = self._client.call_async(self._type.Request())
            self._request.add_done_callback(self._on_reply)
            self._asked_at = time.monotonic()

    def _on_reply(self, request: Any) -> None:
        states = {each.name: each.state for each in request.result().controller}
        state = states.get(self._short_name, "not loaded")
        self.obstacle = None if state == "active" else f"{self._controller} is {state}"
