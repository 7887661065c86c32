"""Teleoperation from a page: a twist that holds for as long as that page is there."""

from __future__ import annotations

import math
from typing import NamedTuple

from robocn_ros.core.arrays import GRAVITY
from robocn_ros.core.errors import InputError
from robocn_ros.core.geometry import clamp
from robocn_ros.core.state import Behaviour
from robocn_ros.locomotion.command import Mode, Twist
from robocn_ros.runtime.arbiter import Commander
from robocn_ros.runtime.loop import ControlLoop
from robocn_ros.runtime.tasks.task import Task

_NOTCHES = 10  # Key presses from zero to a slider's end.


class _Hold(NamedTuple):
    page: int
    twist: Twist
    task_before: Task | None


class PageSteering:
    """At most one page steers. It gives way to any order that comes later, from anywhere."""

    def __init__(self, loop: ControlLoop) -> None:
        self._loop, self._arbiter = loop, loop.arbiter
        self._hold: _Hold | None = None

    @property
    def page(self) -> int | None:
        """The page that steers."""
        return self._hold.page if self._hold else None

    def ends(self) -> Twist:
        """How far each slider goes: to the gait's own limit, where it has one."""
        fast = max(0.1, 0.35 * math.sqrt(GRAVITY * self._loop.robot.size))
        mobility = self._loop.motion.mobility()
        limits = zip(mobility.speeds if mobility else Twist(), (fast, fast / 2, 1.5), strict=True)
        return Twist(*(math.floor(100 * own) / 100 or round(usual, 2) for own, usual in limits))

    def set_axis(self, page: int, axis: str, speed: float) -> None:
        """Change one part of the twist, within its slider's ends."""
        end = getattr(self.ends(), axis)
        self.steer(page, self._own()._replace(**{axis: clamp(speed, -end, end)}))

    def nudge(self, page: int, axis: str, sign: float) -> None:
        """Change one part by a notch. It stops at zero on its way through."""
        now, notch = getattr(self._own(), axis), getattr(self.ends(), axis) / _NOTCHES
        speed = round(now + sign * notch, 3)
        self.set_axis(page, axis, 0.0 if now * speed < 0.0 or abs(speed) < notch / 2 else speed)

    def steer(self, page: int, twist: Twist) -> None:
        """Follow a twist, or stop for a zero one."""
        if any(twist):
            self.go(page, twist)
        else:
            self.stop()

    def go(self, page: int, twist: Twist) -> None:
        """Get up from a rest and follow a twist. Hopping and rearing go even at a zero one."""
        self._loop.motion.require_motor_commands()
        if self._behaviour is Behaviour.FALLEN:
            raise InputError("the robot has fallen: press Stand first")
        if self._arbiter.command().mode is Mode.REST:
            self._arbiter.stand()
        self._arbiter.drive(twist, Commander.BROWSER)
        self._hold = _Hold(page, twist, self._arbiter.task)

    def stop(self) -> None:
        """Stop, whoever commands. A robot that is lying or sitting stays down."""
        self._hold, arbiter = None, self._arbiter
        command, is_down = (
            arbiter.command(),
            self._behaviour in (Behaviour.FALLEN, Behaviour.GET_UP),
        )
        if is_down or command.mode is Mode.REST:
            arbiter.drive(Twist(), Commander.BROWSER)
        elif command.gesture is None or arbiter.commander is Commander.TASK:
            arbiter.stand()

    def keep_up(self, *, may_go_on: bool) -> None:
        """Repeat the twist, as cmd_vel must be. A page that is not steering says nothing."""
        if (hold := self._hold) is None:
            return
        arbiter = self._arbiter
        is_ours = arbiter.commander in (Commander.BROWSER, Commander.NOBODY)
        if not is_ours or arbiter.task is not hold.task_before:
            self._hold = None
        elif may_go_on and self._behaviour is not Behaviour.FALLEN:
            arbiter.drive(hold.twist, Commander.BROWSER)
        else:
            self.stop()

    @property
    def _behaviour(self) -> Behaviour | None:
        return self._loop.state.behaviour if self._loop.state else None

    def _own(self) -> Twist:
        """What a slider or a key starts from. A task's turning, say, is not to be kept up."""
        is_steady = self._arbiter.commander in (Commander.BROWSER, Commander.CRUISE)
        return self._arbiter.command().twist if is_steady else Twist()
