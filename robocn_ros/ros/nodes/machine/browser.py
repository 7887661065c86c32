"""The browser view, attached to a machine's node."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence

from geometry_msgs.msg import Vector3
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter
from rclpy.task import Future
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker, MarkerArray

from robocn_ros.core.errors import InputError
from robocn_ros.core.measurement import Measurement
from robocn_ros.core.state import Level, Notice, State
from robocn_ros.machines.machine import Machine
from robocn_ros.ros.io.qos import LATCHED, RELIABLE
from robocn_ros.ros.lifecycle.managed_node import ManagedNode
from robocn_ros.ros.nodes.machine.attachments import Attachment
from robocn_ros.ros.nodes.settings import NodeSettings
from robocn_ros.runtime.loop import ControlLoop
from robocn_ros.terrain.courses.course import Box, Course
from robocn_ros.viewer.host import SimulatedWorld, ViewHost
from robocn_ros.viewer.viewer import PERIOD, Viewer

_xyz, _xyzw, _rgba = (operator.attrgetter(*parts) for parts in ("xyz", "xyzw", "rgba"))


class Browser(Attachment, ViewHost):
    """A page's settings go through the node's parameters, and its pause through the clock's.

    A simulator is known by the driver's `terrain` and `ground_truth`, which are only drawn.
    """

    def __init__(
        self, node: ManagedNode, machine: Machine, loop: ControlLoop, refresh: Callable[[], None]
    ) -> None:
        """`refresh` makes the node publish again while its clock is paused."""
        self._node, self.machine, self.loop, self._refresh = node, machine, loop, refresh
        self._course: Course | None = None
        self._truth: Odometry | None = None
        self._shoves = node.create_publisher(Vector3, "shove", RELIABLE)
        self._reset = node.create_client(Trigger, "driver/reset")
        node.subscribe(MarkerArray, "terrain", self._on_terrain, LATCHED)
        node.subscribe(Odometry, "ground_truth", self._on_truth)
        self._get = node.create_client(GetParameters, "clock/get_parameters")
        self._set = node.create_client(SetParameters, "clock/set_parameters")
        self._speed = 1.0
        self._paused = False
        self._shown = loop.arbiter.settings
        self._viewer = Viewer(self, node.parameters[NodeSettings])
        node.every(PERIOD, self._obey)
        print(f"Open {self._viewer.url} in a browser to see and steer the robot.", flush=True)

    def send(self, state: State, measurement: Measurement) -> None:
        self._shown = self.loop.arbiter.settings
        self._viewer.show(state)

    def notices(self) -> Sequence[Notice]:
        failure = self._viewer.failure
        return [Notice(Level.WARN, "viewer", failure)] if failure else []

    def close(self) -> None:
        self._viewer.close()

    def obstacle(self) -> str:
        state = self._node.transitions.state
        return "" if state == "active" else f"the node is {state}: activate it first"

    def warnings(self) -> Sequence[Notice]:
        return [notice for notice in self._node.notices() if notice.level > Level.OK]

    def world(self) -> SimulatedWorld | None:
        if self._course is None or self._truth is None:
            return None
        pose = self._truth.pose.pose
        return SimulatedWorld(self._course, _xyz(pose.position), _xyzw(pose.orientation))

    def shove(self, vx: float, vy: float) -> None:
        self._shoves.publish(Vector3(x=vx, y=vy))

    def restart(self) -> None:
        if not self._reset.service_is_ready():
            raise InputError("this simulator has no driver/reset: start it again")
        self._reset.call_async(Trigger.Request())

    def change(self, values: Mapping[str, object]) -> None:
        self.loop.arbiter.settings.changed_live(**values)  # Its advice needs no ROS tools.
        self.loop.arbiter.change_live(values)

    def pause(self, paused: bool) -> None:
        node, measured = self._node, self.loop.arbiter.settings.joint_source != "plan"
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

    def _on_truth(self, message: Odometry) -> None:
        self._truth = message

    def _on_terrain(self, message: MarkerArray) -> None:
        boxes = tuple(
            Box(
                cube.ns,
                _xyz(cube.pose.position),
                _xyz(cube.scale),
                _rgba(cube.color),
                _xyzw(cube.pose.orientation),
            )
            for cube in message.markers
            if cube.type == Marker.CUBE
        )
        # The floor has no marker, but the upright boxes stand on it.
        feet = [box.centre[2] - box.size[2] / 2 for box in boxes if not any(box.orientation[:2])]
        self._course = Course(boxes, floor=min(feet, default=0.0))

    def _obey(self) -> None:
        self._viewer.obey()
        if self._shown is not self.loop.arbiter.settings:
            self._refresh()

    def _stop_clock(self, reply: Future) -> None:
        for value in reply.result().values:
            self._speed = float(value.double_value or value.integer_value or self._speed)
        if self._paused:
            self._set_speed(0.0)

    def _set_speed(self, speed: float) -> None:
        parameter = Parameter("speed", value=speed).to_parameter_msg()
        self._set.call_async(SetParameters.Request(parameters=[parameter]))
