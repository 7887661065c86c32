"""What every task has: a Job that says what to do, and a Task that reports how it went."""

from __future__ import annotations

import abc
import dataclasses
import enum
import math
import re
from collections.abc import Callable, Generator, Mapping
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.config.settings import Declaration, Kind
from robocn_ros.core.errors import InputError, RobocnError
from robocn_ros.core.state import Behaviour, State
from robocn_ros.locomotion.command import BodyPose, Keyframe, Mode, Twist
from robocn_ros.locomotion.envelope.sampling import Work
from robocn_ros.locomotion.gestures.planner import GesturePlanner
from robocn_ros.locomotion.motion import Motion
from robocn_ros.locomotion.recovery import fall
from robocn_ros.model.robot import Robot

_Result = TypeVar("_Result")
_STILL_FOR = 0.1  # s
_WORK_A_TICK = 3  # pieces: about a millisecond
_ANGLE = re.compile(r"(.*?)\s*(°|deg|degrees?|rad|radians?)\s*", re.IGNORECASE)


class Reason(str, enum.Enum):
    """Why a task did not succeed. Each equals its text."""

    BLOCKED = "blocked"
    OUT_OF_REACH = "out of reach"
    FALLEN = "fallen"
    CANCELLED = "cancelled"
    UNABLE = "unable"
    REFUSED = "refused"

    def __str__(self) -> str:
        return self.value

    def __repr__(self) -> str:
        return repr(self.value)


class TaskError(RobocnError):
    """Ends the task whose job raises it."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


class Task:
    """The progress of one order.

    Attributes:
        name: The word that ordered it, such as "walk_to", or a routine's name.
        reason: Why it failed; None while it runs, and if it succeeded.
        detail: The same as a sentence, with the joint, the distance or the routine's line.
        goal: Where it is walking to: x and y in odom.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.done = False
        self.reason: Reason | None = None
        self.detail = ""
        self.goal: tuple[float, float] | None = None
        self._watchers: list[Callable[[Task], None]] = []

    @property
    def succeeded(self) -> bool:
        """It is done, and did what was asked."""
        return self.done and self.reason is None

    @property
    def status(self) -> str:
        """One of "running", "succeeded" and the reasons."""
        return str(self.reason or ("succeeded" if self.done else "running"))

    def cancel(self) -> None:
        """End it, if it is still running. The robot comes to a stand."""
        self.end(Reason.CANCELLED, "it was cancelled")

    def when_done(self, watcher: Callable[[Task], None]) -> None:
        """Call `watcher` with this task when it ends, or now if it has."""
        if self.done:
            watcher(self)
        else:
            self._watchers.append(watcher)

    def end(self, reason: Reason | None = None, detail: str = "") -> None:
        """Give the outcome. Only the first counts."""
        if not self.done:
            self.done, self.reason, self.detail = True, reason, detail
            for watcher in self._watchers:
                watcher(self)

    def __repr__(self) -> str:
        return ": ".join(filter(None, (f"{self.name} {self.status}", self.detail)))


class Intent(NamedTuple):
    """A job's part of one tick's Command. All but the twist stays in force after the job."""

    mode: Mode = Mode.STAND
    twist: Twist = Twist()
    gesture: Keyframe | None = None


Steps = Generator[Intent, None, None]
"""A job under way. It yields once a tick, and fails by raising TaskError."""


class TaskContext(Protocol):
    """What a job may read and do. The CommandArbiter is one.

    Attributes:
        state: The result of the last tick.
        dt: Seconds since then.
        intent: The one in force, without its twist.
    """

    robot: Robot
    motion: Motion
    settings: MachineSettings
    state: State
    dt: float
    intent: Intent
    task: Task | None
    change_live: Callable[[Mapping[str, Any]], None]

    @property
    def gestures(self) -> GesturePlanner:
        """For a robot with legs."""

    def hold_pose(self, body_pose: BodyPose) -> None:
        """Offset the body until told otherwise."""

    def get_up(self) -> None:
        """Try to rise, if fallen."""


def argument(
    unit: str, low: float, high: float, default: Any = dataclasses.MISSING, kind: Kind = "real"
) -> Any:
    """Declare a Job's number. An angle may also be text with a unit, as in "90 deg"."""
    declared = Declaration(kind, None if default is None else 0.0, "", unit, low, high)
    return dataclasses.field(default=default, metadata={"declaration": declared})


def angle(default: Any = dataclasses.MISSING) -> Any:
    """Declare a Job's angle."""
    return argument("rad", -1000.0, 1000.0, default)


def _radians(value: object) -> object:
    if not (isinstance(value, str) and (match := _ANGLE.fullmatch(value))):
        return value
    try:
        return float(match[1]) * (1.0 if match[2].lower().startswith("rad") else math.pi / 180)
    except ValueError:
        return value


@dataclasses.dataclass(frozen=True)
class Job(abc.ABC):
    """An order and its checked arguments. Making one raises InputError for a bad argument.

    Attributes:
        word: Its name in Python and in a routine.
    """

    word: ClassVar[str]

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if declared := field.metadata.get("declaration"):
                value = getattr(self, field.name)
                try:
                    value = declared.convert(_radians(value) if declared.unit == "rad" else value)
                except ValueError as error:
                    raise InputError(f"{field.name}: {error}") from None
                vars(self)[field.name] = value

    @property
    def name(self) -> str:
        """What its Task is called."""
        return self.word

    def unhurried(self) -> Job:
        """The same job for a robot whose ticks must not wait while it is admitted."""
        return self

    def admit(self, context: TaskContext) -> None:  # noqa: B027
        """Raise InputError if it makes no sense for this robot, as with a foot that it lacks."""

    def rehearse(self, context: TaskContext) -> Work[None]:
        """Raise TaskError if this robot could not do it, even from its usual stance."""
        yield from ()

    @abc.abstractmethod
    def steps(self, context: TaskContext) -> Steps:
        """Do it."""


def require_upright(context: TaskContext) -> None:
    """Raise TaskError if the robot has fallen."""
    if context.state.behaviour is Behaviour.FALLEN:
        raise TaskError(Reason.FALLEN, fall_text(context.state))


def fall_text(state: State) -> str:
    """What a fallen robot says of itself."""
    told = (notice.text for notice in state.notices if notice.topic == fall.TOPIC)
    return next(told, "the robot has fallen")


def meanwhile(context: TaskContext, work: Work[_Result]) -> Generator[Intent, None, _Result]:
    """Do a computation a little at each tick, while the robot keeps still."""
    try:
        while True:
            for _ in range(_WORK_A_TICK):
                next(work)
            yield context.intent
    except StopIteration as done:
        result: _Result = done.value
        return result


def settle(context: TaskContext, intent: Intent, behaviour: Behaviour) -> Steps:
    """Keep to an intent until the robot is still in that behaviour."""
    still = 0.0
    while still < _STILL_FOR:
        yield intent
        require_upright(context)
        state = context.state
        still = still + context.dt if state.behaviour is behaviour and state.settled else 0.0
