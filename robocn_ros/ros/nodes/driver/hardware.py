"""The driver node on a bus of real motors."""

from __future__ import annotations

import time

from std_srvs.srv import Trigger

from robocn_ros.core.errors import RobocnError, SettingsError
from robocn_ros.drivers.servos.calibration_file import read_calibration
from robocn_ros.drivers.servos.checks import gait_poses
from robocn_ros.drivers.servos.servo_driver import ServoDriver
from robocn_ros.locomotion.motion import LONGEST_STEP
from robocn_ros.ros.nodes.driver.backend import Backend, DrivenRobot
from robocn_ros.ros.nodes.driver.commands import DriverCommands


class ServoBackend(Backend):
    """Steps the bus by the wall clock, and lays the robot down before it lets go.

    Only the gait can end a step in balance. So on the way down it asks the machine's node to rest,
    and to stand again once torque is back.
    """

    driver: ServoDriver

    def __init__(self, driven: DrivenRobot, calibration_file: str) -> None:
        self._node, robot, motion, settings, self._joints = driven
        self._period = min(1 / settings.rate, LONGEST_STEP)
        calibration = read_calibration(calibration_file)
        if settings.control == "torque" and not calibration.settings.takes_torque:
            problem = f"{calibration.settings.bus} servos take positions, and cannot apply a torque"
            raise SettingsError(problem, setting="control")
        self.watchdog = calibration.settings.watchdog
        problems, poses = motion.problems(), gait_poses(robot, motion, settings)
        self.driver = ServoDriver(
            calibration, robot, 1 / self._period, poses, problems, settings.joint_stiffness
        )
        machine = self._node.parameters.value("machine")
        self._rest = self._node.create_client(Trigger, f"{machine}/rest")
        self._stand = self._node.create_client(Trigger, f"{machine}/stand")
        self._leaving = self._asked_to_rest = False

    def activate(self, commands: DriverCommands) -> None:
        self._commands, self._leaving = commands, False
        self.driver.start()
        self._last_tick = time.monotonic()
        self._node.every(self._period, self._drive)

    def waiting_to_stop(self) -> str | None:
        self._leaving = True
        self.driver.park()
        return "the robot to lie down" if self.driver.parking else None

    def deactivate(self) -> None:
        # Servos that this process never powered may be holding the robot up: leave them.
        if self.driver.owes_release:
            try:
                self.driver.park_now()  # After an error there has been no time to lie down.
            finally:
                if self.driver.owes_release:
                    self.driver.release()
        for notice in self.driver.notices():  # The process may end before the next report.
            self._node.diagnostics.note(notice)

    def may_have_torque(self) -> bool:
        return self.driver.owes_release

    def arm(self) -> str:
        if self._leaving:
            raise RobocnError("the node is stopping")
        return "already armed" if self.driver.armed else super().arm()

    def _drive(self) -> None:
        last, self._last_tick = self._last_tick, time.monotonic()
        measurement = self.driver.step(self._commands.fresh(), self._last_tick - last)
        self._joints.publish(self._node.get_clock().now().to_msg(), measurement)
        if self.driver.parking and not self._asked_to_rest and self._rest.service_is_ready():
            self._asked_to_rest = True
            self._rest.call_async(Trigger.Request())
        elif self._asked_to_rest and self.driver.armed:
            self._asked_to_rest = False
            self._stand.call_async(Trigger.Request())
