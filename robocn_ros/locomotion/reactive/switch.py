"""Choosing between the preview planner and the reactive walker, and handing over between them."""

from __future__ import annotations

import dataclasses
from typing import Any

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.state import Decision, State
from robocn_ros.locomotion.command import Mode
from robocn_ros.locomotion.gait.settings import GaitSettings
from robocn_ros.locomotion.legged import LeggedMotion
from robocn_ros.locomotion.motion import Motion, Situation
from robocn_ros.locomotion.reactive.build import Build
from robocn_ros.locomotion.reactive.walker import ReactiveWalker
from robocn_ros.model.robot import Robot


def with_reflexes(robot: Robot, motion: Motion, settings: MachineSettings) -> Motion:
    """`motion`, backed by the reactive walker if the robot and the settings allow it."""
    if not (isinstance(motion, LeggedMotion) and isinstance(settings, GaitSettings)):
        return motion
    if settings.reactive is False or len(robot.legs) < 4 or any(len(leg.patch) > 1 for leg in robot.legs):
        return motion
    return GaitSwitch(robot, motion, settings)


class GaitSwitch(Motion):
    def __init__(self, robot: Robot, preview: LeggedMotion, settings: GaitSettings) -> None:
        self._preview = preview
        self._reactive = ReactiveWalker(Build(robot, settings.control == "torque"), settings, lambda p: (p, ()))
        self._active: Motion = preview
        self._last = None
        self._torque = settings.control == "torque"

    def step(self, situation: Situation) -> Decision:
        if self._active is self._preview and situation.estimate and self._last:
            if self._torque or self._last.reference.settled:
                self._active = self._reactive
                self._reactive.take_over(State.of(self._last, situation.estimate))
            else:
                situation = situation._replace(command=dataclasses.replace(situation.command, mode=Mode.STAND))
        self._last = self._active.step(situation)
        return self._last
