"""What the driver node does with one kind of driver."""

from __future__ import annotations

import abc
from typing import NamedTuple

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.drivers.driver import Driver
from robocn_ros.drivers.servos.calibration import BusSettings
from robocn_ros.locomotion.motion import Motion
from robocn_ros.model.robot import Robot
from robocn_ros.ros.lifecycle.managed_node import ManagedNode
from robocn_ros.ros.nodes.driver.commands import DriverCommands
from robocn_ros.ros.nodes.driver.outputs import JointOutput


class DrivenRobot(NamedTuple):
    """What every backend is made from. `motion` has not been stepped."""

    node: ManagedNode
    robot: Robot
    motion: Motion
    settings: MachineSettings
    joints: JointOutput


class Backend(abc.ABC):
    """Joins one Driver to the node's timers and topics. Make it in `configure`.

    Attributes:
        watchdog: Seconds without a command after which the motors hold.
    """

    driver: Driver
    watchdog = BusSettings().watchdog

    @abc.abstractmethod
    def activate(self, commands: DriverCommands) -> None:
        """Start the driver, and step it from now on."""

    def waiting_to_stop(self) -> str | None:
        """Name what must happen before the node may deactivate. Polled until None."""
        return None

    def deactivate(self) -> None:  # noqa: B027
        """Undo `activate`, even one that failed half way."""

    def may_have_torque(self) -> bool:
        """Whether real motors were given torque, and have not confirmed that it is off."""
        return False

    def release(self) -> None:
        """The emergency stop."""
        self.driver.release()

    def arm(self) -> str:
        """Give an active node's motors their torque back, and say what happened."""
        self.driver.start()
        return "armed"
