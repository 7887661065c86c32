"""Streaming joint commands to ros2_control's controllers."""

from __future__ import annotations

import dataclasses
import importlib
import math
import time
from collections.abc import Sequence

import numpy as np
from rclpy.duration import Duration
from rclpy.task import Future
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.errors import DriverError, SettingsError
from robocn_ros.core.measurement import JointReading, Measurement
from robocn_ros.core.state import Level, MotorCommand, Notice, State
from robocn_ros.locomotion.motor_gains import stable_damping
from robocn_ros.model.description import listed
from robocn_ros.model.robot import Robot
from robocn_ros.ros.io.fields import doubles
from robocn_ros.ros.io.qos import RELIABLE
from robocn_ros.ros.lifecycle.managed_node import ManagedNode
from robocn_ros.ros.nodes.machine.attachments import Attachment
from robocn_ros.ros.nodes.settings import NodeSettings
from robocn_ros.ros.ros2_control.controller_files import INTERFACES, TORQUE_KINDS
from robocn_ros.ros.ros2_control.effort import EffortLaw
from robocn_ros.ros.ros2_control.query import ControllerQuery, RemoteController

_POLL_PERIOD = 0.2
_REPLY_TIMEOUT = 2.0
_BLIND_AFTER = 0.05
"""Seconds without a new reading, after which a torque would be a guess."""
_STILL, _STILL_FOR = 1.0, 0.2  # rad/s, s


class ControllerLink(Attachment):
    """Sends each tick's commands, in the controllers' order, while the controllers take them.

    A controller keeps its last command. So torque motors are left damping, or limp if they take
    no kd, whenever the stream ends or has no fresh joints behind it. They are limp before it too,
    so it begins only once the robot has stopped sinking: the estimator starts from rest.
    """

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
        kind = wiring.controller
        if (kind in TORQUE_KINDS) != (settings.control == "torque"):
            kinds = "effort or impedance" if kind not in TORQUE_KINDS else "position or trajectory"
            problem = f"{kind} does not go with control:={settings.control}, which takes {kinds}"
            raise SettingsError(problem, setting="controller")
        if kind in TORQUE_KINDS and wiring.open_loop:
            raise SettingsError("torque control needs joint states", setting="open_loop")
        for each in query.controllers:
            each.check_kind(kind)
        self._outlets = [
            _Outlet(node, robot, each, kind, settings.rate) for each in query.controllers
        ]
        first = query.controllers[0]
        if odd := [each.name for each in query.controllers if {*each.joints} != {*first.joints}]:
            raise SettingsError(f"{odd[0]} and {first.name} differ in joints", setting="controller")
        self._robot, self._name, self._joints = robot, first.name, first.joints
        self._left_out = [name for name in robot.actuated_names if name not in self._joints]
        self._status = _ControllerStatus(node, [each.name for each in query.controllers])
        self._made_at = time.monotonic()
        self._effort_law = EffortLaw(robot, settings.rate) if kind == "effort" else None
        self._is_torque, self._streaming = kind in TORQUE_KINDS, False
        self._reading: JointReading | None = None
        self._is_new, self._read_at = False, 0.0
        self._has_begun, self._moved_at = False, -math.inf

    def ready(self) -> bool:
        return self._obstacle() is None

    def activate(self) -> None:
        for outlet in self._outlets:
            outlet.stream.restart()

    def sense(self, measurement: Measurement) -> Measurement:
        joints = measurement.joints
        self._is_new = self._is_new or joints is not self._reading
        self._reading = joints
        if joints is None:
            return measurement
        if self._is_torque and not self._has_begun and joints.velocities is not None:
            if np.abs(joints.velocities[self._robot.actuated]).max() > _STILL:
                self._moved_at = joints.stamp
            elif abs(joints.stamp - self._moved_at) > _STILL_FOR:
                self._moved_at = -math.inf
        if self._effort_law is None:
            return measurement
        return dataclasses.replace(measurement, joints=self._effort_law.with_efforts(joints))

    def send(self, state: State, measurement: Measurement) -> None:
        motors, joints = state.motors, measurement.joints
        if self._is_new:
            self._is_new, self._read_at = False, state.time
        blind = joints is None or state.time - self._read_at > _BLIND_AFTER
        if motors is None or not self.ready() or (self._is_torque and blind):
            self.stop()
            return
        if self._effort_law is not None and joints is not None:
            if joints.velocities is None:
                raise DriverError("torque control needs velocities in joint_states")
            efforts = self._effort_law.efforts(motors, joints.positions, joints.velocities)
            motors = motors._replace(efforts=efforts)
        self._publish(motors)
        self._streaming = self._has_begun = True

    def stop(self) -> None:
        if self._is_torque and self._streaming and self._reading is not None:
            kd = np.minimum(self._robot.damping, stable_damping(self._robot))
            self._publish(MotorCommand.for_servos(self._reading.positions, (0 * kd, kd)))
        if self._effort_law is not None:
            self._effort_law.release()
        self._streaming = False

    def _publish(self, motors: MotorCommand) -> None:
        # Some releases of the controllers would pass NaN on to the motors.
        if not (finite := np.isfinite(motors[:5]).all(axis=0)).all():
            names = [self._robot.joint_names[i] for i in np.flatnonzero(~finite)]
            raise DriverError(f"the command is not finite for {', '.join(names)}")
        for outlet in self._outlets:
            outlet.send(motors)

    def notices(self) -> Sequence[Notice]:
        if obstacle := self._obstacle():
            level = Level.WARN if time.monotonic() > self._made_at + _REPLY_TIMEOUT else Level.OK
            return [Notice(level, "controller", f"not moving while {obstacle}")]
        text = f"{self._name} drives {len(self._joints)} joints"
        if self._left_out:
            text += f" and not {listed(self._left_out)}, which the plan assumes follow it too"
        return [Notice(Level.WARN if self._left_out else Level.OK, "controller", text)]

    def _obstacle(self) -> str | None:
        for outlet in self._outlets:
            if not outlet.publisher.get_subscription_count():
                return f"nothing listens on {outlet.publisher.topic_name}"
        sinking = "the limp joints have not come to rest" if self._moved_at > -math.inf else None
        return self._status.obstacle or sinking


class _Outlet:
    """Sends one field of a MotorCommand to one controller."""

    def __init__(
        self, node: ManagedNode, robot: Robot, controller: RemoteController, kind: str, rate: float
    ) -> None:
        self._order = np.array(controller.joint_order(robot))
        self._field = INTERFACES["impedance"].index(controller.interface)
        self.stream = _Trajectories(controller, rate) if kind == "trajectory" else _Numbers()
        topic = f"{controller.name}/{self.stream.topic}"
        self.publisher = node.create_publisher(type(self.stream.message), topic, RELIABLE)

    def send(self, motors: MotorCommand) -> None:
        self.stream.fill(doubles(motors[:5][self._field][self._order]))
        self.publisher.publish(self.stream.message)


class _Numbers:
    """Messages for forward_command_controller."""

    topic = "commands"

    def __init__(self) -> None:
        self.message = Float64MultiArray()

    def restart(self) -> None:
        """Nothing carries over from one message to the next."""

    def fill(self, values: Sequence[float]) -> None:
        self.message.data = values


class _Trajectories:
    """Messages for joint_trajectory_controller: start now, and arrive one period later.

    The controller begins each message from where it believes the joints are. By default that is
    the measured pose, which takes a loaded servo's torque away, and in older releases the first
    update makes no progress, so that one no faster than the stream never moves. Unless it is set
    up for streaming, each message therefore begins with a point of its own: the last command.
    """

    topic = "joint_trajectory"

    def __init__(self, controller: RemoteController, rate: float) -> None:
        values = controller.values
        flags = [values["open_loop_control"], values["interpolate_from_desired_state"]]
        from_measured = False in flags and True not in flags
        # An update_rate of 0 stands for the manager's, which is 100 Hz by default.
        slow = values["update_rate"] is not None and values["update_rate"] < 3 * rate
        self._start = JointTrajectoryPoint()
        self._end = JointTrajectoryPoint(time_from_start=Duration(seconds=1 / rate).to_msg())
        points = [self._start, self._end] if from_measured or slow else [self._end]
        self.message = JointTrajectory(joint_names=controller.joints, points=points)

    def restart(self) -> None:
        self._end.positions = []

    def fill(self, positions: Sequence[float]) -> None:
        self._start.positions = self._end.positions or positions
        self._end.positions = positions


class _ControllerStatus:
    """Asks the controller manager whether the controllers are active.

    An inactive one listens and discards, so the ramp would run on without the robot, which would
    jump on activation. With no manager beside the controller, or without controller_manager_msgs,
    listening has to be enough.
    """

    def __init__(self, node: ManagedNode, controllers: Sequence[str]) -> None:
        self.obstacle: str | None = None
        try:
            self._type = importlib.import_module("controller_manager_msgs.srv").ListControllers
        except ImportError:
            return
        self._controllers = controllers
        namespace = controllers[0].rpartition("/")[0]
        service = f"{namespace}/controller_manager/list_controllers"
        self._client = node.create_client(self._type, service)
        self._request: Future | None = None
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

    def _on_reply(self, request: Future) -> None:
        states = {each.name: each.state for each in request.result().controller}
        self.obstacle = None
        for name in self._controllers:
            if (state := states.get(name.rpartition("/")[2], "not loaded")) != "active":
                self.obstacle = f"{name} is {state}"
