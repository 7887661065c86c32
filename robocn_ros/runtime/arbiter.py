"""Command arbitration: which of the orders that a robot has been given it follows now."""

from __future__ import annotations

import dataclasses
import enum
import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.errors import InputError
from robocn_ros.core.state import Behaviour, Level, Notice, State
from robocn_ros.locomotion.command import BodyPose, Command, Mode, Twist
from robocn_ros.locomotion.envelope.sampling import finish
from robocn_ros.locomotion.gestures.planner import GesturePlanner
from robocn_ros.locomotion.motion import Motion
from robocn_ros.model.robot import Robot
from robocn_ros.runtime.tasks.postures import Rest, Stand
from robocn_ros.runtime.tasks.task import Intent, Job, Reason, Steps, Task, TaskError
from robocn_ros.runtime.tasks.words import TaskWords

GAMEPAD_TIMEOUT = 0.2
"""Seconds of silence after which a gamepad is lost. The joy node repeats itself every 0.05."""

_LONGEST_TICK = 0.5  # s that a task counts of one, whatever the clock did
_SLOW_STREAM = 3.0  # s past the timeout, within which the next twist is of the same stream
_STILL = Intent()


class Commander(enum.Enum):
    """Whose orders the robot is following."""

    NOBODY = "nobody"
    CRUISE = "cruise"
    CMD_VEL = "cmd_vel"
    BROWSER = "browser"
    GAMEPAD = "gamepad"
    TASK = "task"


class CommandArbiter(TaskWords):
    """Holds the standing orders for one Motion. Not thread-safe.

    From the strongest: `halted`; `rest`, which no twist ends; a gamepad while it steers; the newest
    of a twist, a task and `stand`; and `cruise`, until any of those and again when it is changed.
    A twist lasts for `cmd_vel_timeout`. A new gait ends a stand with a zero twist, so that one
    which goes nowhere, such as rearing, begins.

    Attributes:
        halted: While true the robot puts its feet down, whatever it is told.
        task: The one that is running, or else the last.
        on_task: Each is called with every task as it starts.
        change_live: Changes live settings by name. Replace it if they are also kept elsewhere.
        footprint: That of the last state.
        notices: What the user should know about the orders.
    """

    state: State

    def __init__(self, motion: Motion, settings: MachineSettings, robot: Robot) -> None:
        self.motion, self.settings, self.robot = motion, settings, robot
        self.halted = False
        self.task: Task | None = None
        self.on_task: list[Callable[[Task], None]] = []
        self.change_live: Callable[[Mapping[str, Any]], None] = self._change_live
        self.notices: Sequence[Notice] = ()
        self.intent, self.dt = _STILL, 0.0
        self.footprint = (0.0, 0.0, 0.0)
        self._steps: Steps | None = None
        self._begun = False
        self._cruising = True
        self._resting = self._get_up = False
        self._twist: Twist | None = None
        self._idle: Twist | None = None
        self._walking: Twist | None = None
        self._driver = Commander.CMD_VEL
        self._silence = self._notice_lasts = 0.0
        self._lapsed = False
        self._body_pose = self._gamepad_pose = BodyPose()
        if settings.routine:
            self.run(settings.routine)

    @functools.cached_property
    def gestures(self) -> GesturePlanner:
        """See TaskContext."""
        return GesturePlanner(self.robot)

    @property
    def commander(self) -> Commander:
        """Who commands the robot now."""
        if self.task is not None and not self.task.done:
            return Commander.TASK
        if self._cruising:
            return Commander.CRUISE if any(self.settings.cruise) else Commander.NOBODY
        return Commander.NOBODY if self._twist is None else self._driver

    def change(self, settings: MachineSettings) -> None:
        """Take new live settings, or raise SettingsError and keep the old."""
        self.motion.check_change(self.settings, settings)
        if settings.cruise != self.settings.cruise:
            if not self._resting:
                self._take_over("cruise")
            self._cruising = True
        if settings.gait != self.settings.gait:
            self._idle = Twist()
        self.settings = settings

    def drive(self, twist: Twist, by: Commander = Commander.CMD_VEL) -> None:
        """Follow `twist`, or raise InputError if it is not finite. Even a zero one ends a task."""
        _require_finite("twist", twist)
        if self._resting or (self._on_gamepad and by is not Commander.GAMEPAD):
            return
        if self._lapsed and by is Commander.CMD_VEL and any(twist):
            self._note_slow_stream()
        self._take_over(by.value)
        self._twist, self._driver, self._silence = twist, by, 0.0

    def steer(self, twist: Twist, body_pose: BodyPose) -> None:
        """Follow a gamepad, over every other twist, until `let_go` or GAMEPAD_TIMEOUT."""
        _require_finite("body pose", body_pose)
        self.drive(twist, Commander.GAMEPAD)
        self._gamepad_pose = body_pose

    def let_go(self) -> None:
        """Stop following the gamepad."""
        if self._on_gamepad:
            self._twist = None

    def hold_pose(self, body_pose: BodyPose) -> None:
        """Offset the body until told otherwise, or raise InputError if that is not finite."""
        _require_finite("body pose", body_pose)
        self._body_pose = body_pose

    def stand(self) -> Task:
        """Stop, or get up from a rest or a fall. The next `drive` walks."""
        return self.start(Stand())

    def rest(self) -> Task:
        """Stop and lower the body, until `stand` or a task."""
        return self.start(Rest())

    def get_up(self) -> None:
        """See TaskContext."""
        self._get_up = True

    def start(self, job: Job) -> Task:
        """See TaskWords.start. The task begins at the next tick."""
        if self.motion.exact:
            raise InputError("the exact motion takes no orders: it needs smooth:=true")
        job.admit(self)
        task = Task(job.name)
        if self._on_gamepad and not isinstance(job, (Stand, Rest)):
            task.end(Reason.CANCELLED, "the gamepad has control")
        else:
            held = Intent(Mode.REST) if self._resting else self.intent
            self._take_over(job.name)
            self.task, self._steps, self._begun = task, job.steps(self), False
            self.intent, self._resting = held, isinstance(job, Rest)
            if isinstance(job, Stand):  # It counts even if a twist follows before the next tick.
                self.intent, self._get_up = _STILL, True
        for watcher in self.on_task:
            watcher(task)
        return task

    def cannot(self, job: Job) -> str | None:
        """Why this robot could never do a job; None if it can. It may take a tenth of a second."""
        try:
            finish(job.rehearse(self))
        except TaskError as error:
            return str(error)
        return None

    def act(self, action: Callable[[Any], str]) -> str:
        """Run one of a machine's own actions and return its reply. That ends a stand or a rest."""
        reply = action(self.motion)
        self._take_over("an action")
        self._cruising, self._resting = True, False
        return reply

    def resume(self) -> None:
        """Carry on after a break in the ticks, without the twist or the task from before it."""
        self._interrupt()
        self.halted = False
        self._twist = None

    def command(self) -> Command:
        """The orders as they stand."""
        settings, intent = self.settings, self.intent
        if self._resting or self.halted:
            mode = Mode.REST if self._resting or intent.mode is Mode.REST else Mode.STAND
            return Command(settings, Twist(), self._body_pose, mode)
        if self._steps is not None and self._walking is not None:
            return Command(settings, self._walking, self._body_pose)
        twist = Twist(*settings.cruise) if self._cruising else self._twist or self._idle
        if twist is None or self._steps is not None or intent != _STILL:
            return Command(settings, Twist(), self._body_pose, intent.mode, gesture=intent.gesture)
        is_posed = self._on_gamepad and any(self._gamepad_pose)
        return Command(settings, twist, self._gamepad_pose if is_posed else self._body_pose)

    def update(self, elapsed: float, last: State | None) -> Command:
        """The orders for a tick that comes `elapsed` seconds after the one that gave `last`."""
        timeout = GAMEPAD_TIMEOUT if self._on_gamepad else self.settings.cmd_vel_timeout
        if self._twist is not None and 0.0 < timeout < self._silence:
            self._lapsed = self._driver is Commander.CMD_VEL and any(self._twist)
            self._twist = None
        self._silence += max(elapsed, 0.0)
        self._notice_lasts -= max(elapsed, 0.0)
        if self._notice_lasts < 0.0:
            self.notices = ()
        if last is not None:
            self.footprint = last.footprint
        if self.halted:
            self._interrupt()
        elif last is not None and elapsed > 0.0:
            self.state, self.dt = last, min(elapsed, _LONGEST_TICK)
            self._advance()
        command = self.command()
        get_up, self._get_up = self._get_up, False
        return dataclasses.replace(command, get_up=True) if get_up else command

    @property
    def _on_gamepad(self) -> bool:
        return self._twist is not None and self._driver is Commander.GAMEPAD

    def _advance(self) -> None:
        """Take the task's next step."""
        self._walking = None
        if self.intent.gesture and self.state.behaviour in (Behaviour.FALLEN, Behaviour.GET_UP):
            self.intent = _STILL
        task, steps = self.task, self._steps
        if task is None or steps is None:
            return
        if task.done:  # Its owner has cancelled it.
            self._steps, self.intent = None, _STILL
            return
        self._begun = True
        try:
            intent = next(steps)
        except StopIteration:
            self._steps = None
            task.end()
        except TaskError as error:
            self._steps = None
            task.end(error.reason, str(error))
        else:
            walks = intent.mode is Mode.GO
            self.intent, self._walking = (_STILL, intent.twist) if walks else (intent, None)

    def _take_over(self, by: str) -> None:
        """Drop every order but a rest."""
        self._cruising = self._lapsed = False
        self._twist = self._idle = self._steps = self._walking = None
        self.intent = _STILL
        if self.task is not None and not self.task.done:
            self.task.end(Reason.CANCELLED, f"{by} took over")

    def _interrupt(self) -> None:
        """A task that has yet to begin may wait for the robot, as a routine does at the start."""
        if self.task is not None and self._begun:
            self._steps, self.intent = None, self.intent._replace(gesture=None)
            self.task.end(Reason.CANCELLED, "the robot was halted")

    def _note_slow_stream(self) -> None:
        gap, timeout = self._silence, self.settings.cmd_vel_timeout
        if gap < timeout + _SLOW_STREAM:
            text = (
                f"cmd_vel came after {gap:.2g} s, but the robot stops after {timeout:g} s, so it "
                "stutters: send it more often, or raise cmd_vel_timeout"
            )
            self.notices = [Notice(Level.WARN, "cmd_vel rate", text)]
            self._notice_lasts = 2.0 * gap

    def _change_live(self, values: Mapping[str, Any]) -> None:
        self.change(self.settings.changed_live(**values))


def _require_finite(what: str, values: tuple[float, ...]) -> None:
    if not all(map(math.isfinite, values)):
        raise InputError(f"dropped a {what} that is not finite")
