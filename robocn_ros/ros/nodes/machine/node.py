"""The one lifecycle node that runs any machine."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from builtin_interfaces.msg import Time
from std_msgs.msg import Empty, String

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.config.settings import Settings
from robocn_ros.core.errors import RobocnError
from robocn_ros.core.measurement import STALE_AFTER, Measurement
from robocn_ros.core.state import Behaviour, Level, MotorCommand, Notice, State
from robocn_ros.drivers.servos.calibration_file import read_calibration
from robocn_ros.drivers.servos.linkage import Linkage
from robocn_ros.estimation.margin_watch import StabilitySettings
from robocn_ros.machines.machine import Machine
from robocn_ros.ros.io.markers import MarkerPublisher
from robocn_ros.ros.io.motor_commands import CommandPublisher
from robocn_ros.ros.io.orders import Orders
from robocn_ros.ros.io.outputs import MotionOutputs, StabilityOutputs
from robocn_ros.ros.io.qos import LATCHED, RELIABLE
from robocn_ros.ros.io.sensors import Sensors, UrdfTopic
from robocn_ros.ros.io.transforms import ODOM, Transforms
from robocn_ros.ros.lifecycle.managed_node import ManagedNode
from robocn_ros.ros.lifecycle.ticker import Ticker, seconds
from robocn_ros.ros.nodes.machine.attachments import Attachment
from robocn_ros.ros.nodes.machine.delay_watch import DelayWatch
from robocn_ros.ros.nodes.machine.mapping import Mapping
from robocn_ros.ros.nodes.machine.stability import MeasuredStability
from robocn_ros.ros.nodes.settings import NodeSettings
from robocn_ros.ros.ros2_control.link import ControllerLink
from robocn_ros.ros.ros2_control.query import ControllerQuery
from robocn_ros.runtime.loop import ControlLoop, bounded_step
from robocn_ros.scene.scene import scene_shapes
from robocn_ros.scene.shapes import Shape


class MachineNode(ManagedNode):
    """Steps a machine's motion on each tick and publishes the state.

    While configured it has a `robot`, a `loop` and its `arbiter`, whose `settings` are current.
    """

    def __init__(self, machine: Machine, **options: Any) -> None:
        groups = [machine.settings_type, NodeSettings, StabilitySettings]
        super().__init__(machine.name, groups, **options)
        self.machine = machine
        self.controller_query = ControllerQuery(self)
        self._urdf_topic = UrdfTopic(self)
        self._attachments: list[Attachment] = []
        self._ticker: Ticker | None = None
        self._state: State | None = None
        self._stepping = self._stopping = False

    def shapes(self, state: State) -> list[Shape]:
        """The scene of a state."""
        own = self.machine.shapes(self.robot, self.arbiter.settings, state)
        return scene_shapes(self.robot, state) + own

    def waiting_for(self, transition: str) -> str | None:
        if transition == "configure" and (topic := self._urdf_topic.waiting_for()):
            return topic
        if transition == "configure" and self.parameters.value("controller") != "none":
            return self.controller_query.waiting_for()
        if transition in ("deactivate", "shutdown") and self._ticker is not None:
            if self._lies_down and not self._stopping:
                self.arbiter.rest()
            self._stopping = True
            if self._ticker.paused() or not self._stepping or self._state is None:
                return None
            if self._lies_down and self._state.behaviour not in (Behaviour.REST, Behaviour.FALLEN):
                return "the robot to lie down"
            if self._moving():
                return "the feet to come down"
        return None

    def configure(self) -> None:
        settings, wiring = (
            self.parameters[self.machine.settings_type],
            self.parameters[NodeSettings],
        )
        text = self._urdf_topic.text()
        wired = wiring.refuse_infeasible or wiring.controller != "none"
        self.robot = self.machine.robot(settings.for_motors() if wired else settings, text)
        if wiring.calibration and self.robot.legs:
            self.robot = Linkage(read_calibration(wiring.calibration), self.robot).slowed_robot()
        # gz_ros2_control's position joints do not give at all, and reactive steps chatter on them.
        rigid = wiring.controller in ("position", "trajectory") and settings.joint_stiffness == 0.0
        if rigid and settings.reactive is None:
            settings = settings.updated(reactive=False)
        motion = self.machine.motion(self.robot, settings)
        self.loop = ControlLoop(self.robot, motion, settings, self.parameters[StabilitySettings])
        self.arbiter = self.loop.arbiter
        self.arbiter.motion.drives_motors = wiring.refuse_infeasible
        # Real motors hold the last command, so the feet must be down by then. A torque controller
        # goes limp, so the body must be down too.
        streams = wiring.controller != "none"
        self._lies_down = streams and settings.control == "torque"
        patience = 4.0 if streams or wiring.refuse_infeasible else ManagedNode.shutdown_patience
        self.shutdown_patience = 7.0 if self._lies_down else patience
        for warning in self.robot.warnings:
            self.get_logger().warning(warning)
        if problems := "; ".join(self.arbiter.motion.problems()):
            if wiring.refuse_infeasible:
                raise RobocnError(f"motors could not follow this motion: {problems}")
            if not motion.exact:  # That never claimed to suit them.
                self.get_logger().warning(f"motors could not follow this motion: {problems}")

        if wiring.publish_description and text is None:
            description = self.create_publisher(String, "robot_description", LATCHED)
            description.publish(String(data=self.robot.urdf))
        self._transforms: Transforms | None = None
        try:
            self._transforms = Transforms(self, self.robot, settings)
        except ImportError:
            self.get_logger().warning("tf2_msgs is not installed, so there will be no TF")
        self._commands = (
            None if motion.exact else CommandPublisher(self, self.robot, settings.control)
        )
        self._motion_outputs = MotionOutputs(self, self.robot, settings)
        self._stability_outputs = StabilityOutputs(self, self.robot, settings.frame_prefix + ODOM)
        self._markers = MarkerPublisher(self, settings.frame_prefix + ODOM)
        self._orders = Orders(self, self.arbiter)
        for name in self.machine.actions:
            self.offer(f"~/{name}", partial(self._act, name))
        self._measured = settings.joint_source == "measured"
        self._needs_joints = self._measured and not (motion.exact or wiring.open_loop)
        if self.get_parameter("use_sim_time").value:
            self.subscribe(Empty, "sim_reset", self._start_again, RELIABLE)
        self._attach(wiring)

    def _attach(self, wiring: NodeSettings) -> None:
        add = self._attachments.append
        if self.robot.feet:
            add(MeasuredStability(self))
        if self.robot.legs and not self.loop.motion.exact:
            add(Mapping(self, self.loop))
        if self.robot.legs and self.arbiter.settings.control == "torque":
            add(DelayWatch(self.robot, lambda: self._ticker.now() if self._ticker else 0.0))
        if wiring.controller != "none":
            self.loop.motion.require_motor_commands()
            add(ControllerLink(self, self.robot, self.arbiter.settings, self.controller_query))
        if wiring.viewer:
            from robocn_ros.ros.nodes.machine.browser import Browser

            add(Browser(self, self.machine, self.loop, self.refresh))

    def activate(self) -> None:
        settings = self.arbiter.settings
        self._ticker = Ticker(self, settings.rate, self._tick)
        self._sensors = Sensors(
            self,
            self.robot,
            self._ticker.now,
            frame_prefix=settings.frame_prefix,
            joints=self._measured,
        )
        if settings.control == "torque":
            self._sensors.on_measurement = self._ticker.on_measurement
        self.every(0.25, self._answer_without_ticks)
        self._stopping = False
        self._ticks_waited = 0
        self._joints_lost = self._needs_joints
        self._time = -math.inf
        if not self._needs_joints:
            # With nothing measured, the robot is where the plan left it.
            self._resume(restart=self._state is None)

    def deactivate(self) -> None:
        self._ticker = None
        self._stop_stepping()

    def cleanup(self) -> None:
        self._urdf_topic, self._state = UrdfTopic(self), None
        self.controller_query = ControllerQuery(self)
        while self._attachments:
            self._attachments.pop().close()

    def settings_changed(self, settings: Settings) -> None:
        if isinstance(settings, MachineSettings):
            self.arbiter.change(settings)
            self.refresh()

    def refresh(self) -> None:
        """Publish again if the clock is paused, to show a changed setting."""
        if self._ticker is not None:
            self._ticker.repeat()

    def notices(self) -> Sequence[Notice]:
        notices = self._orders.notices()
        if self._ticker is not None:
            notices += self._ticker.notices()
            if self._needs_joints and self._ticks_waited > self.arbiter.settings.rate / 2:
                silent = ", ".join(self._sensors.silent_joints())
                text = (
                    f"not moving until {self.resolve_topic_name('joint_states')} reports {silent}. "
                    "For hardware without feedback, set open_loop:=true"
                )
                notices += [Notice(Level.WARN, "joint feedback", text)] if silent else []
        return notices + [notice for part in self._attachments for notice in part.notices()]

    def _act(self, name: str) -> str:
        self._orders.require_active()
        return self.arbiter.act(self.machine.actions[name])

    def _start_again(self, _message: Empty) -> None:
        """The simulator has put the robot back at its start."""
        motion = self.machine.motion(self.robot, self.arbiter.settings)
        motion.drives_motors = self.loop.motion.drives_motors
        self.loop.start_again(motion)
        self._stop_stepping()
        self._state, self._joints_lost = None, True
        if self._ticker is not None:
            self._sensors.forget()

    def _answer_without_ticks(self) -> None:
        if self._ticker is not None and self._ticker.paused():
            self.replies.answer_all(True, "ordered, for when the clock runs")
        elif self._joints_lost and not self._stepping:
            self.replies.answer_all(False, "the robot is not being driven: see /diagnostics")

    def _moving(self) -> bool:
        stepping = self._stepping and not self.loop.motion.exact
        if not stepping or self._state is None:
            return False
        return not self._state.settled or self._state.behaviour is Behaviour.GESTURE

    def _resume(self, *, restart: bool) -> None:
        self.loop.resume(restart=restart)
        for attachment in self._attachments:
            attachment.activate()

    def _stop_stepping(self) -> None:
        if self._stepping:
            self._stepping = False
            for attachment in self._attachments:
                attachment.stop()

    def _may_step(self, now: float, measurement: Measurement) -> bool:
        """Without fresh joints: put the feet down, fall silent, and later ramp from the truth."""
        joints = measurement.joints
        stale = self._needs_joints and (joints is None or now - joints.stamp > STALE_AFTER)
        if stale or not all(part.ready() for part in self._attachments):
            self._joints_lost = True
            self._ticks_waited += 1
        elif self._joints_lost:
            self._joints_lost, self._ticks_waited = False, 0
            self._resume(restart=self._needs_joints or self._state is None)
        self.arbiter.halted = self._stopping or self._joints_lost
        return not self._joints_lost or self._moving()

    def _tick(self, stamp: Time, elapsed: float) -> None:
        now = seconds(stamp)
        if now < self._time:
            self._sensors.forget()
        measurement = self._sensors.measurement()
        for attachment in self._attachments:
            measurement = attachment.sense(measurement)
        self._time = now
        # Judged as of the last tick: after a stall of our own, newer readings are still queued.
        if not self._may_step(now - max(elapsed, 0.0), measurement):
            self._stop_stepping()
            return
        self._stepping = True
        self._state = state = self.loop.step(now, measurement, elapsed)
        if state.motors is not None and not _is_finite(state.motors):
            raise RobocnError("the motion gave a joint command that is not finite")
        if self._commands is not None:
            self._commands.publish(stamp, state)
        for attachment in self._attachments:
            attachment.send(state, measurement)

        settings = self.arbiter.settings
        self._motion_outputs.publish(stamp, state)
        if self._transforms is not None:
            joints = (
                measurement.joints.positions
                if measurement.joints
                else state.reference.joint_positions
            )
            self._transforms.publish(stamp, state, joints, settings.publish_odom_tf)
        self._stability_outputs.publish(stamp, state)
        self._markers.publish(stamp, settings.marker_rate, partial(self.shapes, state))
        for notice in state.notices:
            self.diagnostics.note(notice)
        self.replies.check(state, bounded_step(elapsed, 1.0 / settings.rate))
        for attachment in self._attachments:
            attachment.between_ticks(state)


def _is_finite(motors: MotorCommand) -> bool:
    """A NaN or an infinity spoils any product that it is in, even with zero."""
    positions, velocities, efforts, kp, kd, _ = motors
    return math.isfinite(positions.dot(kp) + velocities.dot(kd) + efforts.dot(efforts))
