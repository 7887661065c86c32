"""The one node that wraps any Driver: a simulator, or a bus of servos."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rclpy.node import Node

from robocn_ros.config.settings import Settings, setting
from robocn_ros.core.errors import RobocnError, SettingsError
from robocn_ros.core.state import Level, Notice
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.drivers.sim.simulators import ENGINES
from robocn_ros.machines import MACHINE_NAMES, find_machine
from robocn_ros.machines.machine import Machine
from robocn_ros.ros.io.sensors import UrdfTopic
from robocn_ros.ros.lifecycle.managed_node import ManagedNode
from robocn_ros.ros.lifecycle.rclpy_internals import parameter_overrides
from robocn_ros.ros.lifecycle.runner import run_node
from robocn_ros.ros.nodes.driver.backend import Backend, DrivenRobot
from robocn_ros.ros.nodes.driver.commands import DriverCommands
from robocn_ros.ros.nodes.driver.gazebo_bridge import BridgeBackend, find_bridge
from robocn_ros.ros.nodes.driver.hardware import ServoBackend
from robocn_ros.ros.nodes.driver.outputs import JointOutput
from robocn_ros.ros.nodes.driver.simulation import SimulatorBackend


@dataclass(frozen=True)
class DriverSettings(Settings):
    """What the driver node drives. It also takes the machine's settings, for the same body."""

    machine: str = setting("word", "walker", "The kind of robot.", choices=MACHINE_NAMES)
    sim: str = setting("word", "none", "The simulator.", choices=("none", *ENGINES))
    servos: str = setting("text", "", "A calibration file: drive the servos that it describes.")


class DriverNode(ManagedNode):
    """Takes joint_commands and publishes what is measured. Torque is on only while it is active."""

    shutdown_patience = 7.0  # to finish a step and lie down
    left_torque_on = False

    def __init__(self, machine: Machine, **options: Any) -> None:
        groups = [machine.settings_type, DriverSettings, TrialSettings]
        super().__init__("driver", groups, **options)
        self._machine = machine
        self._urdf_topic = UrdfTopic(self)
        self._backend: Backend | None = None
        self._stopped = False

    def waiting_for(self, transition: str) -> str | None:
        if transition == "configure":
            return self._urdf_topic.waiting_for()
        if transition in ("deactivate", "shutdown") and self._backend is not None:
            return self._backend.waiting_to_stop()
        return None

    def configure(self) -> None:
        machine, chosen = self._machine, self.parameters[DriverSettings]
        self._settings = settings = self.parameters[machine.settings_type]
        if chosen.machine != machine.name:
            raise SettingsError("is read when the process starts", setting="machine")
        if (chosen.sim != "none") == bool(chosen.servos):
            raise SettingsError("give either a calibration file or `sim`", setting="servos")
        wired = settings.for_motors() if chosen.servos else settings
        self._robot = robot = machine.robot(wired, self._urdf_topic.text())
        motion, trial = machine.motion(robot, settings), self.parameters[TrialSettings]
        driven = DrivenRobot(self, robot, motion, settings, JointOutput(self, robot))
        if chosen.servos:
            self._backend = ServoBackend(driven, chosen.servos)
        elif chosen.sim == "gazebo" and (bridge := find_bridge(trial, settings)):
            self._backend = BridgeBackend(driven, bridge, trial)
        else:
            self._backend = SimulatorBackend(driven, chosen.sim, trial)
        self.offer("~/estop", self._estop)
        self.offer("~/arm", self._arm)

    def activate(self) -> None:
        assert self._backend is not None
        if self._stopped:
            raise RobocnError("the emergency stop is latched: call ~/arm first")
        watchdog, control = self._backend.watchdog, self._settings.control
        self._backend.activate(DriverCommands(self, self._robot, watchdog, control))

    def deactivate(self) -> None:
        if self._backend is not None:
            self._backend.deactivate()

    def cleanup(self) -> None:
        backend, self._backend, self._urdf_topic = self._backend, None, UrdfTopic(self)
        if backend is not None:
            self.left_torque_on = backend.may_have_torque()
            backend.driver.close()

    def settings_changed(self, settings: Settings) -> None:
        raise SettingsError(f"the driver reads it at configure: set it on {self._machine.name}")

    def notices(self) -> Sequence[Notice]:
        notices = list(self._backend.driver.notices()) if self._backend else []
        if self._stopped:
            notices.append(Notice(Level.ERROR, "emergency stop", "latched until ~/arm"))
        elif any(notice.level == Level.ERROR for notice in notices):
            notices.append(Notice(Level.WARN, "latched", "put the fault right, then call ~/arm"))
        return notices

    def _estop(self) -> str:
        assert self._backend is not None
        self._stopped = True
        self._backend.release()
        return "torque is off"

    def _arm(self) -> str:
        assert self._backend is not None
        if self.transitions.state != "active":
            self._stopped = False
            return "the emergency stop is cleared: activate the node for torque"
        reply = self._backend.arm()
        self._stopped = False
        return reply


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
    """Run the node. It ends if it cannot start, so that whatever launched it can too.

    The status is 3 if real motors may still have torque.
    """
    nodes: list[DriverNode] = []

    def make() -> DriverNode:
        nodes.append(DriverNode(_chosen_machine()))
        return nodes[0]

    status = run_node(make, arguments, keep_going=lambda node: not node.start_failed)
    return 3 if any(node.left_torque_on for node in nodes) else status
