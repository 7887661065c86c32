"""Choosing between the preview planner and the reactive walker, and handing over between them."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.state import Behaviour, Decision, Level, Notice, State
from robocn_ros.locomotion.command import Mode
from robocn_ros.locomotion.gait.settings import GaitSettings
from robocn_ros.locomotion.legged import LeggedMotion
from robocn_ros.locomotion.motion import Manoeuvre, Mobility, Motion, Situation
from robocn_ros.locomotion.motor_gains import stable_damping
from robocn_ros.locomotion.reactive.build import Build
from robocn_ros.locomotion.reactive.walker import ReactiveWalker
from robocn_ros.model.robot import Robot

_WAITING = Notice(Level.WARN, "imu", "reactive is true, but no IMU is heard: standing until one is")
_LOST = Notice(Level.WARN, "imu", "the IMU is lost: stopping, to walk on with the preview planner")


def reactive_build(robot: Robot, settings: MachineSettings) -> Build | None:
    """The robot's measures, if the reactive walker can and may walk it."""
    point_feet = all(len(leg.patch) == 1 for leg in robot.legs)
    if settings.reactive is False or len(robot.legs) < 4 or not (point_feet and robot.serial_legs):
        return None
    torque = settings.control == "torque"
    build = Build(robot, torque, impedance=torque)
    if build.torque and not build.sidesteps:
        # The force QP counts on feet that can push sideways.
        build = Build(robot, torque=False, impedance=True)
    return build if build.can_step else None


def with_reflexes(robot: Robot, motion: Motion, settings: MachineSettings) -> Motion:
    """`motion`, with the reactive walker beside it if it is the preview planner."""
    if isinstance(motion, LeggedMotion) and isinstance(settings, GaitSettings):
        return GaitSwitch(robot, motion, settings)
    return motion


class GaitSwitch(Motion):
    """Walks reactively while there is an estimate, and by preview while there is none.

    Each hands over to the other at a stand. Only the force QP, which starts from the measured
    joints, does not wait.
    """

    def __init__(self, robot: Robot, preview: LeggedMotion, settings: GaitSettings) -> None:
        self._preview, self._settings = preview, settings
        self._most_damping = stable_damping(robot) if settings.control == "torque" else None
        self._active: Motion = preview
        self._last: Decision | None = None
        self._reactive: ReactiveWalker | None = None
        self._at_once = False
        if build := reactive_build(robot, settings):
            self._at_once = build.torque
            self._reactive = ReactiveWalker(build, settings, preview.envelope(settings))

    @property
    def drives_motors(self) -> bool:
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
            if self._at_once or last.reference.settled:
                self._hand_to(self._reactive, State.of(last, estimate))
            else:
                situation = _standing(situation)
        elif estimate is None and self._settings.reactive:
            situation, notice = _standing(situation), _WAITING
        decision = self._active.step(situation)
        motors = decision.motors
        if self._most_damping is not None and motors is not None and not motors.impedance:
            kd = np.minimum(motors.kd, self._most_damping)
            decision = decision._replace(motors=motors._replace(kd=kd, impedance=True))
        if notice is not None:
            decision = decision._replace(notices=[*decision.notices, notice])
        self._last = decision
        return decision

    def _hand_to(self, motion: Motion, state: State) -> None:
        self._active = motion
        motion.take_over(state)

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
