"""Choosing between the preview planner and the reactive walker, and handing over between them."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.arrays import Floats
from robocn_ros.core.state import Behaviour, Decision, Level, MotorCommand, Notice, State
from robocn_ros.locomotion.command import Mode
from robocn_ros.locomotion.gait.settings import GaitSettings
from robocn_ros.locomotion.legged import LeggedMotion
from robocn_ros.locomotion.motion import Manoeuvre, Mobility, Motion, Situation
from robocn_ros.locomotion.reactive.build import Build
from robocn_ros.locomotion.reactive.torque import stable_damping
from robocn_ros.locomotion.reactive.walker import ReactiveWalker
from robocn_ros.model.robot import Robot

_WAITING = Notice(Level.WARN, "imu", "reactive is true, but no IMU is heard: standing until one is")
_LOST = Notice(Level.WARN, "imu", "the IMU is lost: stopping, to walk on with the preview planner")


def reactive_build(robot: Robot, settings: MachineSettings) -> Build | None:
    """The robot's measures, if the reactive walker can and may walk it."""
    point_feet = all(len(leg.patch) == 1 for leg in robot.legs)
    if settings.reactive is False or len(robot.legs) < 4 or not (point_feet and robot.serial_legs):
        return None
    build = Build(robot, settings.control == "torque")
    return build if build.can_step else None


def with_reflexes(robot: Robot, motion: Motion, settings: MachineSettings) -> Motion:
    """`motion`, with the reactive walker beside it if it is the preview planner."""
    if isinstance(motion, LeggedMotion) and isinstance(settings, GaitSettings):
        return GaitSwitch(robot, motion, settings)
    return motion


class GaitSwitch(Motion):
    """Walks reactively while there is an estimate, and by preview while there is none.

    On servos, each hands over to the other at a stand. Torque motors do not wait to be reactive.
    """

    def __init__(self, robot: Robot, preview: LeggedMotion, settings: GaitSettings) -> None:
        self._robot, self._preview, self._settings = robot, preview, settings
        self._torque = settings.control == "torque"
        self._active: Motion = preview
        self._last: Decision | None = None

    @functools.cached_property
    def _reactive(self) -> ReactiveWalker | None:
        """Made when an IMU is first heard, so that a robot with none starts no slower."""
        if build := reactive_build(self._robot, self._settings):
            return ReactiveWalker(build, self._settings, self._preview.envelope(self._settings))
        return None

    @property
    def drives_motors(self) -> bool:  # type: ignore[override]
        """See Motion."""
        return self._preview.drives_motors

    @drives_motors.setter
    def drives_motors(self, value: bool) -> None:
        self._preview.drives_motors = value

    def step(self, situation: Situation) -> Decision:
        last, estimate, notice = self._last, situation.estimate, None
        if self._active is not self._preview:
            if estimate is None:
                notice = _LOST
                if last is not None and last.reference.settled:
                    self._hand_to(self._preview, State.of(last))
        elif estimate is not None and last is not None and self._reactive is not None:
            if self._torque or last.reference.settled:
                self._hand_to(self._reactive, State.of(last, estimate))
            else:
                situation = _standing(situation)
        elif estimate is None and self._settings.reactive:
            situation, notice = _standing(situation), _WAITING
        decision = self._active.step(situation)
        if self._torque and decision.motors is not None and not decision.motors.impedance:
            decision = decision._replace(motors=self._as_impedance(decision.motors))
        if notice is not None:
            decision = decision._replace(notices=[*decision.notices, notice])
        self._last = decision
        return decision

    def _hand_to(self, motion: Motion, state: State) -> None:
        self._active = motion
        motion.take_over(state)

    def _as_impedance(self, servos: MotorCommand) -> MotorCommand:
        kd = np.minimum(servos.kd, self._most_damping)
        return servos._replace(kd=kd, impedance=True)

    @functools.cached_property
    def _most_damping(self) -> Floats:
        return stable_damping(self._robot)

    def take_over(self, state: State) -> None:
        self._last = Decision(state.reference, state.motors)
        sensed = state.variances is not None
        self._hand_to((self._reactive if sensed else None) or self._preview, state)

    def restart(self) -> None:
        if self._active is not self._preview and self._last is not None:
            self._hand_to(self._preview, State.of(self._last))
        self._last = None
        self._preview.restart()

    def mobility(self) -> Mobility | None:
        return self._active.mobility()

    def manoeuvres(self) -> Mapping[Behaviour, Manoeuvre]:
        return self._preview.manoeuvres()

    def check_change(self, old: MachineSettings, new: MachineSettings) -> None:
        self._preview.check_change(old, new)

    def gaits(self) -> tuple[str, ...]:
        return self._preview.gaits()

    def resolved(self, settings: MachineSettings) -> dict[str, Any]:
        return self._preview.resolved(settings)

    def problems(self) -> list[str]:
        return self._preview.problems()


def _standing(situation: Situation) -> Situation:
    command = situation.command
    if command.mode is not Mode.GO:
        return situation
    return situation._replace(command=dataclasses.replace(command, mode=Mode.STAND))
