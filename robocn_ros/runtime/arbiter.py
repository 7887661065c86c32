"""Command arbitration: which of the orders that a robot has been given it follows now."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable
from typing import Any

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.errors import InputError
from robocn_ros.core.state import State
from robocn_ros.locomotion.command import BodyPose, Command, Mode, Twist
from robocn_ros.locomotion.motion import Motion


class CommandArbiter:
    """Holds the standing orders for one Motion. Not thread-safe.

    It follows `cruise` until the first `drive`, `stand` or `rest`, and again when `cruise` is
    changed. A twist lasts for `cmd_vel_timeout`. Resting lasts until `stand`. A new gait
    ends a stand with a zero twist, so that one which goes nowhere, such as rearing, begins.

    Attributes:
        halted: While true the robot puts its feet down, whatever it is told.
    """

    def __init__(self, motion: Motion, settings: MachineSettings) -> None:
        self.motion = motion
        self.settings = settings
        self.halted = False
        self._cruising = True
        self._resting = self._get_up = False
        self._twist: Twist | None = None
        self._idle: Twist | None = None
        self._silence = 0.0
        self._body_pose = BodyPose()

    def change(self, settings: MachineSettings) -> None:
        """Take new live settings, or raise SettingsError and keep the old."""
        self.motion.check_change(self.settings, settings)
        if settings.cruise != self.settings.cruise:
            self._cruising = True
        if settings.gait != self.settings.gait:
            self._idle = Twist()
        self.settings = settings

    def drive(self, twist: Twist) -> None:
        """Follow `twist`, or raise InputError if it is not finite."""
        _require_finite("twist", twist)
        self._cruising = False
        self._twist, self._idle = twist, None
        self._silence = 0.0

    def hold_pose(self, body_pose: BodyPose) -> None:
        """Offset the body until told otherwise, or raise InputError if that is not finite."""
        _require_finite("body pose", body_pose)
        self._body_pose = body_pose

    def stand(self) -> None:
        """Stop, or get up from a rest or a fall. The next `drive` walks."""
        self._stop(resting=False)
        self._get_up = True

    def rest(self) -> None:
        """Stop and lower the body, until `stand`."""
        self._stop(resting=True)

    def act(self, action: Callable[[Any], str]) -> str:
        """Run one of a machine's own actions and return its reply. That ends a stand or a rest."""
        reply = action(self.motion)
        self._cruising, self._resting = True, False
        return reply

    def resume(self) -> None:
        """Carry on after a break in the ticks, without the twist from before it."""
        self.halted = False
        self._twist = None

    def command(self) -> Command:
        """The orders as they stand."""
        twist = Twist(*self.settings.cruise) if self._cruising else self._twist or self._idle
        if self._resting or self.halted or twist is None:
            mode = Mode.REST if self._resting else Mode.STAND
            return Command(self.settings, Twist(), self._body_pose, mode)
        return Command(self.settings, twist, self._body_pose, Mode.GO)

    def update(self, elapsed: float, last: State | None) -> Command:
        """The orders for a tick that comes `elapsed` seconds after the one that gave `last`."""
        if 0.0 < self.settings.cmd_vel_timeout < self._silence:
            self._twist = None
        self._silence += max(elapsed, 0.0)
        get_up, self._get_up = self._get_up, False
        return dataclasses.replace(self.command(), get_up=True) if get_up else self.command()

    def _stop(self, *, resting: bool) -> None:
        if self.motion.exact:
            raise InputError("the exact motion takes no orders: it needs smooth:=true")
        self._cruising = False
        self._twist = self._idle = None
        self._resting = resting


def _require_finite(what: str, values: tuple[float, ...]) -> None:
    if not all(map(math.isfinite, values)):
        raise InputError(f"dropped a {what} that is not finite")
