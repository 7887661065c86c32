"""The one node that wraps any Driver: a simulator, or a bus of servos."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rclpy.node import Node

from robocn_ros.config.settings import Settings, setting
from robocn_ros.core.errors import RobocnError, SettingsError
from robocn_ros.core.state import Level, Notice
from robocn_ros.drivers.driver import Driver, Simulator
from robocn_ros.drivers.servos.calibration import BusSettings
from robocn_ros.drivers.servos.calibration_file import read_calibration
from robocn_ros.drivers.servos.checks import gait_poses
from robocn_ros.drivers.servos.servo_driver import ServoDriver
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.drivers.sim.simulators import ENGINES, open_simulator
from robocn_ros.locomotion.motion import LONGEST_STEP
from robocn_ros.machines import MACHINE_NAMES, find_machine
from robocn_ros.machines.machine import Machine
from robocn_ros.ros.io.sensors import UrdfTopic
from robocn_ros.ros.lifecycle.managed_node import ManagedNode
from robocn_ros.ros.lifecycle.rclpy_internals import parameter_overrides
from robocn_ros.ros.lifecycle.runner import run_node
from robocn_ros.ros.nodes.driver.commands import DriverCommands
from robocn_ros.ros.nodes.driver.gazebo_bridge import GazeboBridge, find_bridge
from robocn_ros.ros.nodes.driver.outputs import JointOutput, SimulatorOutputs
from robocn_ros.ros.nodes.driver.pace import SimulatorPace
from robocn_ros.runtime.loop import ControlLoop


@dataclass(frozen=True)
class DriverSettings(Settings):
    """What the driver node drives. It also takes the machine's settings, for the same body."""

    machine: str = setting("word", "walker", "The kind of robot.", choices=MACHINE_NAMES)
    sim: str = setting("word", "none", "The simulator.", choices=("none", *ENGINES))
    servos: str = setting("text", "", "A calibration file: drive the servos that it describes.")


class DriverNode(ManagedNode):
    """Takes joint_commands and publishes what is measured. Torque is on only while it is active."""

    shutdown_patience = 3.0  # to lie down

    def __init__(self, machine: Machine, **options: Any) -> None:
        groups = [machine.settings_type, DriverSettings, TrialSettings]
        super().__init__("driver", groups, **options)
        self._machine = machine
        self._urdf_topic = UrdfTopic(self)
        self._driver: Driver | None = None
        self._stopped = self._leaving = False

    def waiting_for(self, transition: str) -> str | None:
        if transition == "configure":
            return self._urdf_topic.waiting_for()
        if transition in ("deactivate", "shutdown") and isinstance(self._driver, ServoDriver):
            self._leaving = True
            self._driver.park()
            return "the robot to lie down" if self._driver.powered else None
        return None

    def configure(self) -> None:
        machine, chosen = self._machine, self.parameters[DriverSettings]
        self._settings = settings = self.parameters[machine.settings_type]
        if chosen.machine != machine.name:
            raise SettingsError("machine: is read when the process starts")
        if (chosen.sim != "none") == bool(chosen.servos):
            raise SettingsError("servos: give either a calibration file or `sim`")
        self._robot = robot = machine.robot(settings, self._urdf_topic.text())
        motion = machine.motion(robot, settings)
        self._period = min(1 / settings.rate, LONGEST_STEP)
        self._joints = JointOutput(self, robot)
        if chosen.servos:
            calibration = read_calibration(chosen.servos)
            self._watchdog = calibration.settings.watchdog
            problems, poses = motion.problems(), gait_poses(robot, motion, settings)
            self._driver = ServoDriver(calibration, robot, 1 / self._period, poses, problems)
        else:
            first = ControlLoop(robot, motion, settings).step(0.0)
            trial = self.parameters[TrialSettings]
            self._watchdog = BusSettings().watchdog
            if chosen.sim == "gazebo" and (bridge := find_bridge(trial.ros_gz)):
                self._driver = GazeboBridge(
                    self, bridge, robot, first, settings, trial, self._joints
                )
            else:
                stiffness = settings.joint_stiffness
                self._driver = open_simulator(chosen.sim, robot, first, stiffness, trial)
                self._simulated = SimulatorOutputs(self, robot, settings.frame_prefix)
                self._pace = SimulatorPace(self._period, self._simulate)
                self._under_way = False
        self.offer("~/estop", self._estop)
        self.offer("~/arm", self._arm)

    def activate(self) -> None:
        assert self._driver is not None
        if self._stopped:
            raise RobocnError("the emergency stop is latched: call ~/arm first")
        self._leaving = False
        self._measurement = self._driver.start()
        self._last_tick = time.monotonic()
        self._commands = DriverCommands(self, self._robot, self._watchdog, self._settings.control)
        if isinstance(self._driver, Simulator):
            self._commands.on_message = self._pace.on_command
            self.every(self._period, self._pace.on_timer)
        elif isinstance(bridge := self._driver, GazeboBridge):
            self._commands.on_message = lambda stamp: bridge.step(self._commands.motors(), 0.0)
            self.every(0.5, bridge.check)
        else:
            self.every(self._period, self._drive)

    def deactivate(self) -> None:
        if not isinstance(self._driver, ServoDriver):
            return
        # Servos that this process never powered may be holding the robot up: leave them.
        if self._driver.owes_release:
            self._driver.release()
        for notice in self._driver.notices():  # The process may end before the next report.
            self.diagnostics.note(notice)

    def cleanup(self) -> None:
        driver, self._driver, self._urdf_topic = self._driver, None, UrdfTopic(self)
        if driver is not None:
            driver.close()

    def settings_changed(self, settings: Any) -> None:
        raise SettingsError(f"the driver reads it at configure: set it on {self._machine.name}")

    def notices(self) -> Sequence[Notice]:
        notices = list(self._driver.notices()) if self._driver else []
        if self._stopped:
            notices.append(Notice(Level.ERROR, "emergency stop", "latched until ~/arm"))
        elif any(notice.level == Level.ERROR for notice in notices):
            notices.append(Notice(Level.WARN, "latched", "put the fault right, then call ~/arm"))
        return notices

    def _estop(self) -> str:
        assert self._driver is not None
        self._stopped = True
        self._driver.release()
        return "torque is off"

    def _arm(self) -> str:
        assert self._driver is not None
        if self.transitions.state != "active":
            self._stopped = False
            return "the emergency stop is cleared: activate the node for torque"
        if self._leaving:
            raise RobocnError("the node is stopping")
        if isinstance(self._driver, ServoDriver) and self._driver.armed:
            return "already armed"
        self._measurement = self._driver.start()
        self._stopped = False
        return "armed"

    def _drive(self) -> None:
        assert self._driver is not None
        last, self._last_tick = self._last_tick, time.monotonic()
        motors = None if self._leaving else self._commands.motors()
        measurement = self._driver.step(motors, self._last_tick - last)
        self._joints.publish(self.get_clock().now().to_msg(), measurement)

    def _simulate(self, stamp: Any) -> None:
        assert isinstance(self._driver, Simulator)
        motors = self._commands.motors()
        # The clock runs from the start, but physics waits for the gait: a biped would fall.
        self._under_way = self._under_way or motors is not None or self._stopped
        if self._under_way:
            self._measurement = self._driver.step(motors, self._period)
        self._joints.publish(stamp, self._measurement)
        self._simulated.publish(stamp, self._measurement, self._driver.truth())


def _chosen_machine() -> Machine:
    """The machine decides which parameters the node has, so a passing node reads that one first."""
    reader = Node("driver", start_parameter_services=False, enable_rosout=False)
    try:
        return find_machine(str(parameter_overrides(reader)["machine"]).strip().lower())
    except KeyError:
        return find_machine(DriverSettings().machine)
    finally:
        reader.destroy_node()


def main(arguments: Sequence[str]) -> int:
    """Run the node. It ends if it cannot start, so that whatever launched it can too."""
    return run_node(
        lambda: DriverNode(_chosen_machine()),
        arguments,
        keep_going=lambda node: not node.start_failed,
    )
