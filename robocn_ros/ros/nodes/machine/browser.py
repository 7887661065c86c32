"""The browser view, attached to a machine's node."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter

from robocn_ros.core.errors import InputError, SettingsError
from robocn_ros.core.measurement import Measurement
from robocn_ros.core.state import Level, Notice, State
from robocn_ros.machines.machine import Machine
from robocn_ros.ros.lifecycle.managed_node import ManagedNode
from robocn_ros.ros.nodes.machine.attachments import Attachment
from robocn_ros.ros.nodes.settings import NodeSettings
from robocn_ros.runtime.loop import ControlLoop
from robocn_ros.viewer.command_queue import Controls
from robocn_ros.viewer.viewer import PERIOD, Viewer


class Browser(Attachment):
    """A page's settings go through the node's parameters, and its pause through the clock's."""

    def __init__(
        self, node: ManagedNode, machine: Machine, loop: ControlLoop, refresh: Callable[[], None]
    ) -> None:
        """`refresh` makes the node publish again while its clock is paused."""
        self._node, self._loop, self._refresh = node, loop, refresh
        self._get = node.create_client(GetParameters, "clock/get_parameters")
        self._set = node.create_client(SetParameters, "clock/set_parameters")
        self._speed = 1.0
        self._paused = False
        self._shown = loop.arbiter.settings
        controls = Controls(loop.arbiter, self._change, self._pause)
        self._viewer = Viewer(machine, loop.robot, controls, node.parameters[NodeSettings])
        node.every(PERIOD, self._obey)
        print(f"Open {self._viewer.url} in a browser to see and steer the robot.", flush=True)

    def send(self, state: State, measurement: Measurement) -> None:
        self._shown = self._loop.arbiter.settings
        self._viewer.show(state)

    def notices(self) -> Sequence[Notice]:
        failure = self._viewer.failure
        return [Notice(Level.WARN, "viewer", failure)] if failure else []

    def close(self) -> None:
        self._viewer.close()

    def _obey(self) -> None:
        self._viewer.obey()
        if self._shown is not self._loop.arbiter.settings:
            self._refresh()

    def _change(self, values: Mapping[str, Any]) -> None:
        checked = self._loop.arbiter.settings.updated(**values).values()
        # ROS cannot give an empty list a type.
        shown = {name: "[]" if checked[name] == [] else checked[name] for name in values}
        parameters = [Parameter(name, value=value) for name, value in shown.items()]
        result = self._node.set_parameters_atomically(parameters)
        if not result.successful:
            raise SettingsError(result.reason)

    def _pause(self, paused: bool) -> None:
        node, measured = self._node, self._loop.arbiter.settings.joint_source != "plan"
        if node.parameters[NodeSettings].open_loop or measured:
            raise InputError("pause: a robot that is being driven cannot freeze; use Stand")
        if not (node.get_parameter("use_sim_time").value and self._set.service_is_ready()):
            raise InputError("pause: only the bundled clock can be paused; launch with clock:=own")
        self._paused = paused
        if paused:
            request = GetParameters.Request(names=["speed"])
            self._get.call_async(request).add_done_callback(self._stop_clock)
        else:
            self._set_speed(self._speed)

    def _stop_clock(self, reply: Any) -> None:
        for value in reply.result().values:
            self._speed = float(value.double_value or value.integer_value or self._speed)
        if self._paused:
            self._set_speed(0.0)

    def _set_speed(self, speed: float) -> None:
        parameter = Parameter("speed", value=speed).to_parameter_msg()
        self._set.call_async(SetParameters.Request(parameters=[parameter]))
