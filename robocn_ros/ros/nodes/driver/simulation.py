"""The driver node round a simulator that it steps itself."""

from __future__ import annotations

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Vector3
from std_msgs.msg import Empty

from robocn_ros.analysis.trial.closed_loop import tick_period
from robocn_ros.core.errors import InputError, RobocnError
from robocn_ros.core.state import Level, Notice
from robocn_ros.drivers.driver import Simulator
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.drivers.sim.simulators import open_simulator
from robocn_ros.ros.io.qos import RELIABLE
from robocn_ros.ros.io.transforms import ODOM
from robocn_ros.ros.nodes.driver.backend import Backend, DrivenRobot
from robocn_ros.ros.nodes.driver.commands import DriverCommands
from robocn_ros.ros.nodes.driver.outputs import SimulatorOutputs
from robocn_ros.ros.nodes.driver.pace import SimulatorPace
from robocn_ros.ros.nodes.driver.surroundings import RangeOutputs, publish_terrain
from robocn_ros.runtime.loop import ControlLoop

_RESET_PAUSE = 0.1
"""Seconds of the clock in which commands may still be meant for the robot before its reset."""


class SimulatorBackend(Backend):
    """Owns the clock. It takes `shove`, serves `~/reset`, and tells of a reset on `sim_reset`."""

    driver: Simulator

    def __init__(self, driven: DrivenRobot, engine: str, trial: TrialSettings) -> None:
        node, robot, motion, settings, self._joints = driven
        self._node, self._period, prefix = node, tick_period(settings), settings.frame_prefix
        first = ControlLoop(robot, motion, settings).step(0.0)
        self.driver = open_simulator(engine, robot, first, settings.joint_stiffness, trial)
        self._outputs = SimulatorOutputs(node, robot, prefix)
        self._ranges = RangeOutputs(node, robot, trial, prefix)
        self._pace = SimulatorPace(self._period, self._simulate)
        self._under_way = self._limp = self._commanded = False
        self._pause = 0.0
        self._resets = node.create_publisher(Empty, "sim_reset", RELIABLE)
        publish_terrain(node, self.driver.course, prefix + ODOM)
        node.offer("~/reset", self._reset)

    def activate(self, commands: DriverCommands) -> None:
        self._commands = commands
        self.arm()
        commands.on_message = self._on_command
        self._node.every(self._period, self._pace.on_timer)
        self._node.subscribe(Vector3, "shove", self._shove, RELIABLE)

    def release(self) -> None:
        self._limp = True
        super().release()

    def arm(self) -> str:
        self._measurement, self._limp = self.driver.start(), False
        return "armed"

    def _reset(self) -> str:
        if self._node.transitions.state != "active":
            raise RobocnError("the driver is not active")
        self._measurement = self.driver.reset()
        self._under_way, self._commanded, self._pause = False, False, _RESET_PAUSE
        self._outputs.forget()
        self._resets.publish(Empty())
        return "the robot is back at its start"

    def _shove(self, velocity: Vector3) -> None:
        try:
            self.driver.shove(velocity.x, velocity.y)
        except InputError as error:
            self._node.diagnostics.note(Notice(Level.WARN, "shove", str(error)))

    def _on_command(self, stamp: Time) -> None:
        self._commanded = self._pause <= 0.0
        self._pace.on_command(stamp)

    def _simulate(self, stamp: Time) -> None:
        motors = self._commands.motors()
        self._pause -= self._period
        # The clock runs from the start, but physics waits for the gait: a biped would fall.
        self._under_way |= (self._commanded and motors is not None) or self._limp
        if self._under_way:
            self._measurement = self.driver.step(motors, self._period)
        truth = self.driver.truth()
        # The joints and then the clock go last, since either may set the gait's tick off.
        self._outputs.publish(stamp, self._measurement, truth)
        self._joints.publish(stamp, self._measurement)
        self._outputs.publish_clock(stamp)
        self._ranges.publish(stamp, self.driver, truth)
