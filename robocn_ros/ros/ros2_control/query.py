"""Asking a ros2_control controller what it drives, and checking that against the robot."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from rclpy.task import Future

from robocn_ros.core.errors import SettingsError, suggestion
from robocn_ros.model.robot import Robot
from robocn_ros.ros.lifecycle.managed_node import ManagedNode
from robocn_ros.ros.nodes.settings import NodeSettings
from robocn_ros.ros.ros2_control.controller_files import controller_names

_ASKED = (
    "joints",
    "interface_name",
    "command_interfaces",
    "update_rate",
    "open_loop_control",
    "interpolate_from_desired_state",
)
_ASK_AGAIN_AFTER = 1.0  # s: a reply is lost if its server has not yet discovered us


class ControllerQuery:
    """Finds the controllers that the node's settings name, while the node goes on spinning.

    Attributes:
        controllers: One for each command interface, known once `waiting_for` returns None.
    """

    def __init__(self, node: ManagedNode) -> None:
        self._node = node
        self.controllers: list[RemoteController] = []

    def waiting_for(self) -> str | None:
        """Poll, and say what is still missing."""
        node, wiring = self._node, self._node.parameters[NodeSettings]
        wanted = [
            (node.resolve_topic_name(name, only_expand=True), interface)
            for interface, name in controller_names(
                wiring.controller, wiring.controller_name
            ).items()
        ]
        if wanted != [(each.name, each.interface) for each in self.controllers]:
            self.controllers = [RemoteController(node, *pair) for pair in wanted]
        missing = [each.waiting_for() for each in self.controllers]
        return next(filter(None, missing), None)


class RemoteController:
    """One controller, as its parameters describe it.

    Attributes:
        name: Its fully qualified name.
        interface: The command interface that it is expected to have.
        values: Once `waiting_for` returns None, each parameter; None for one that it lacks.
    """

    def __init__(self, node: ManagedNode, name: str, interface: str) -> None:
        self.name, self.interface = name, interface
        self.values: dict[str, Any] = {}
        self._client = node.create_client(GetParameters, f"{name}/get_parameters")
        self._requests: list[tuple[str, Future]] = []
        self._asked_at = -_ASK_AGAIN_AFTER

    @property
    def joints(self) -> list[str]:
        """The joints that it drives, in its own order. Raises SettingsError if that is no list."""
        joints = self.values["joints"]
        if not isinstance(joints, list) or not all(isinstance(name, str) for name in joints):
            problem = f"the `joints` of {self.name} are not a list of names"
            raise SettingsError(problem, setting="controller")
        return joints

    def waiting_for(self) -> str | None:
        """Poll, and say what is still missing."""
        name = self.name
        for key, request in self._requests:
            if request.done():
                found = request.result().values
                self.values[key] = parameter_value_to_python(found[0]) if found else None
        if len(self.values) == len(_ASKED) and self.values["joints"]:
            return None
        if self._client.service_is_ready() and time.monotonic() > self._asked_at + _ASK_AGAIN_AFTER:
            self._ask()
        if "joints" in self.values:
            return f"{name} to have a `joints` parameter: was it loaded with its YAML file?"
        return (
            f"the controller {name}: spawn it, or set controller_name to one that "
            "`ros2 control list_controllers` shows"
        )

    def _ask(self) -> None:
        for _, request in self._requests:
            if not request.done():
                self._client.remove_pending_request(request)
        # One name at a time, because a node that lacks any of those asked for returns none.
        self._requests = [
            (key, self._client.call_async(GetParameters.Request(names=[key]))) for key in _ASKED
        ]
        self._asked_at = time.monotonic()

    def check_kind(self, kind: str) -> None:
        """Raise SettingsError unless this is a controller of that kind, and has our interface."""
        interface = self.values["interface_name"]
        if kind != "trajectory" and self.values["command_interfaces"]:
            problem = "is a trajectory controller: use controller:=trajectory"
        elif kind == "trajectory" and interface:
            problem = "is a forward command controller: use controller:=position"
        elif interface and interface != self.interface:
            problem = f"commands {interface}, and would take our {self.interface} for that"
        else:
            return
        raise SettingsError(f"{self.name} {problem}", setting="controller")

    def joint_order(self, robot: Robot) -> list[int]:
        """The controller's joints as indices into Robot.joint_names.

        It may leave out joints that are in no leg, since another controller often has the arms.

        Raises:
            SettingsError: naming each joint that one side has and the other lacks.
        """
        theirs = self.joints
        motors = {name: i for i, name in enumerate(robot.joint_names) if robot.actuated[i]}
        needed = [robot.joint_names[i] for leg in robot.legs for i in leg.joints] or list(motors)
        faults: dict[str, Sequence[str]] = {
            "lacks": [name for name in needed if name not in theirs],
            "has joints that are not motors of the robot:": [
                name + suggestion(name, motors.keys() - theirs)
                for name in theirs
                if name not in motors
            ],
            "repeats": [name for name in motors if theirs.count(name) > 1],
        }
        if told := [f"{fault} {', '.join(names)}" for fault, names in faults.items() if names]:
            raise SettingsError(f"{self.name} {'; and '.join(told)}", setting="controller")
        return [motors[name] for name in theirs]
