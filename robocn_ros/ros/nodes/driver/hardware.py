"""The driver node on a bus of servos."""

from __future__ import annotations

import time

from robocn_ros.core.errors import RobocnError
from robocn_ros.drivers.servos.calibration_file import read_calibration
from robocn_ros.drivers.servos.checks import gait_poses
from robocn_ros.drivers.servos.servo_driver import ServoDriver
from robocn_ros.locomotion.motion import LONGEST_STEP
from robocn_ros.ros.nodes.driver.backend import Backend, DrivenRobot
from robocn_ros.ros.nodes.driver.commands import DriverCommands


class ServoBackend(Backend):
    """Steps the bus by the wall clock, and lays the robot down before it lets go."""

    driver: ServoDriver

    def __init__(self, driven: DrivenRobot, calibration_file: str) -> None:
        self._node, robot, motion, settings, self._joints = driven
        self._period = min(1 / settings.rate, LONGEST_STEP)
        calibration = read_calibration(calibration_file)
        self.watchdog = calibration.settings.watchdog
        problems, poses = motion.problems(), gait_poses(robot, motion, settings)
        self.driver = ServoDriver(calibration, robot, 1 / self._period, poses, problems)
        self._leaving = False

    def activate(self, commands: DriverCommands) -> None:
        self._commands, self._leaving = commands, False
        self.driver.start()
        self._last_tick = time.monotonic()
        self._node.every(self._period, self._drive)

    def waiting_to_stop(self) -> str | None:
        self._leaving = True
        self.driver.park()
        return "the robot to lie down" if self.driver.powered else None

    def deactivate(self) -> None:
        # Servos that this process never powered may be holding the robot up: leave them.
        if self.driver.owes_release:
            self.driver.release()
        for notice in self.driver.notices():  # The process may end before the next report.
            self._node.diagnostics.note(notice)

    def arm(self) -> str:
        if self._leaving:
            raise RobocnError("the node is stopping")
        return "already armed" if self.driver.armed else super().arm()

    def _drive(self) -> None:
        last, self._last_tick = self._last_tick, time.monotonic()
        motors = None if self._leaving else self._commands.motors()
        measurement = self.driver.step(motors, self._last_tick - last)
        self._joints.publish(self._node.get_clock().now().to_msg(), measurement)
