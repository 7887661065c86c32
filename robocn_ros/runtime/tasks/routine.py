"""Routines: a list of tasks, commands and waits, read from YAML and checked whole."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from robocn_ros.config.yaml_file import Items, Table, read_yaml
from robocn_ros.core.errors import InputError, RobocnError, suggestion
from robocn_ros.core.state import Behaviour
from robocn_ros.locomotion.command import BodyPose, Mode, Twist
from robocn_ros.locomotion.envelope.sampling import Work, finish
from robocn_ros.runtime.documents import refuse_others, require_version
from robocn_ros.runtime.tasks.postures import LieDown, Reach, Rest, Sit, Stand, WaveFoot
from robocn_ros.runtime.tasks.task import (
    Intent,
    Job,
    Reason,
    Steps,
    TaskContext,
    TaskError,
    angle,
    argument,
    meanwhile,
    require_upright,
    settle,
)
from robocn_ros.runtime.tasks.walking import Follow, Turn, Walk, WalkTo

VERSION = 1
MOST_STEPS = 1000
"""In one list, as written."""

_LARGEST_BARE_ANGLE = math.tau + 0.01


@dataclasses.dataclass(frozen=True)
class Wait(Job):
    """Keep still, in whatever pose."""

    word = "wait"
    seconds: float = argument("s", 0.0, 86400.0)

    def steps(self, context: TaskContext) -> Steps:
        yield from _keep(context, context.intent, self.seconds)


@dataclasses.dataclass(frozen=True)
class Drive(Job):
    """Follow a twist for a time."""

    word = "drive"
    seconds: float = argument("s", 0.0, 86400.0)
    vx: float = argument("m/s", -20.0, 20.0, 0.0)
    vy: float = argument("m/s", -20.0, 20.0, 0.0)
    wz: float = argument("rad/s", -20.0, 20.0, 0.0)

    def steps(self, context: TaskContext) -> Steps:
        yield from _keep(context, Intent(Mode.GO, Twist(self.vx, self.vy, self.wz)), self.seconds)


@dataclasses.dataclass(frozen=True)
class PoseBody(Job):
    """Stand with the body offset. The offset stays until the next."""

    word = "pose_body"
    height: float = argument("m", -2.0, 2.0, 0.0)
    roll: float = angle(0.0)
    pitch: float = angle(0.0)
    yaw: float = angle(0.0)
    x: float = argument("m", -2.0, 2.0, 0.0)
    y: float = argument("m", -2.0, 2.0, 0.0)

    def steps(self, context: TaskContext) -> Steps:
        context.hold_pose(BodyPose(*dataclasses.astuple(self)))
        yield from settle(context, Intent(), Behaviour.STAND)


@dataclasses.dataclass(frozen=True)
class SetLive(Job):
    """Change live settings."""

    word = "set"
    values: Mapping[str, Any]

    def admit(self, context: TaskContext) -> None:
        if "cruise" in self.values:
            raise InputError("cruise: would take over from the routine: use drive")
        context.motion.check_change(context.settings, context.settings.changed_live(**self.values))

    def steps(self, context: TaskContext) -> Steps:
        try:
            context.change_live(self.values)
        except RobocnError as error:
            raise TaskError(Reason.REFUSED, str(error)) from None
        yield context.intent


def _keep(context: TaskContext, intent: Intent, seconds: float) -> Steps:
    while seconds > 1e-9:
        yield intent
        require_upright(context)
        seconds -= context.dt


class PlacedJob(NamedTuple):
    """One step of a routine, and its "file:line"."""

    job: Job
    place: str


@dataclasses.dataclass(frozen=True)
class Routine(Job):
    """Steps in turn. The first that fails ends it, with its own reason.

    Attributes:
        rehearsed_first: Over its first ticks, and not at once when it is admitted.
    """

    word = "repeat"
    jobs: Sequence[PlacedJob]
    times: int = argument("", 1, 1e6, 1, kind="whole")
    title: str = "routine"
    rehearsed_first: bool = False

    @property
    def name(self) -> str:
        return self.title

    def unhurried(self) -> Routine:
        return dataclasses.replace(self, rehearsed_first=True)

    def admit(self, context: TaskContext) -> None:
        for job, place in self._leaves():
            with _at(place, job.word):
                job.admit(context)
        if not self.rehearsed_first:
            try:
                finish(self.rehearse(context))
            except TaskError as error:
                raise InputError(str(error)) from None

    def rehearse(self, context: TaskContext) -> Work[None]:
        tried: list[Job] = []
        for job, place in self._leaves():
            if job not in tried:
                tried.append(job)
                with _at(place, job.word):
                    yield from job.rehearse(context)

    def steps(self, context: TaskContext) -> Steps:
        if self.rehearsed_first:
            yield from meanwhile(context, self.rehearse(context))
        for _ in range(self.times):
            for job, place in self.jobs:
                with contextlib.nullcontext() if isinstance(job, Routine) else _at(place, job.word):
                    yield from job.steps(context)
            yield context.intent  # Or a loop of steps that take no time would hold up the tick.

    def _leaves(self) -> Iterator[PlacedJob]:
        for each in self.jobs:
            yield from each.job._leaves() if isinstance(each.job, Routine) else [each]


@contextlib.contextmanager
def _at(place: str, word: str) -> Iterator[None]:
    """Put a step's place before its errors."""
    try:
        yield
    except TaskError as error:
        raise TaskError(error.reason, f"{place}: {word}: {error}") from None
    except InputError as error:
        raise InputError(f"{place}: {word}: {error}") from None


_TASKS = (WalkTo, Walk, Turn, Follow, Sit, LieDown, Stand, Rest, Reach, WaveFoot)
JOBS = {kind.word: kind for kind in (*_TASKS, Wait, Drive, PoseBody, SetLive)}


def read_routine(path: str | os.PathLike[str]) -> Routine:
    """Read a routine's file. Raises InputError with the line and the cause."""
    return routine_of(read_yaml(os.fspath(path)), Path(path).stem)


def routine_of(table: Table, title: str) -> Routine:
    """The routine that a whole document describes."""
    require_version(table, VERSION, "a routine")
    refuse_others(table, ("version", "steps"))
    return Routine(_jobs(table), title=title)


def job_of(step: object, place: str) -> Job:
    """The job of one step: a word, or a word with its arguments."""
    if isinstance(step, Table) and "repeat" in step:
        refuse_others(step, ("repeat", "steps"))
        jobs = _jobs(step)
        with _at(step.place("repeat"), "repeat"):
            return Routine(jobs, step["repeat"])
    if isinstance(step, str):
        step = {step: None}
    if not isinstance(step, dict) or len(step) != 1:
        raise InputError(
            f"{place}: expected one step, as in `- sit` or `- walk: 0.5`: "
            "give each a dash, and indent its arguments"
        )
    ((word, given),) = step.items()
    if (kind := JOBS.get(word.lower())) is None:
        first, *others = word.replace(":", " ").split() or [""]
        hint = suggestion(word[:100], [*JOBS, "repeat"])
        if others and first.lower() in JOBS:
            hint = f" (write `{first}: {' '.join(others):.40}`)"
        raise InputError(f"{place}: {word!r:.60} is no step{hint or ': choose ' + ', '.join(JOBS)}")
    with _at(place, word):
        return kind(**_arguments(kind, given))


def written(job: Job) -> dict[str, dict[str, Any]]:
    """The step that `job_of` reads back as this job, which is not a routine."""
    if isinstance(job, SetLive):
        return {job.word: dict(job.values)}
    values = {name: value for name, value in vars(job).items() if value is not None}
    angles = {name: f"{values[name]!r} rad" for name in _angles(type(job)) if name in values}
    return {job.word: values | angles}


def _jobs(table: Table) -> list[PlacedJob]:
    steps = table.get("steps")
    if not (isinstance(steps, Items) and 1 <= len(steps) <= MOST_STEPS):
        raise InputError(
            f"{table.place('steps')}: steps: must be a list of 1 to {MOST_STEPS}, "
            "each on a line that begins with a dash and a space"
        )
    return [PlacedJob(job_of(*each), each[1]) for each in zip(steps, steps.places, strict=True)]


def _angles(kind: type[Job]) -> list[str]:
    declared = {each.name: each.metadata.get("declaration") for each in dataclasses.fields(kind)}
    return [name for name, each in declared.items() if each and each.unit == "rad"]


def _arguments(kind: type[Job], given: object) -> dict[str, Any]:
    """By name, from a mapping, a list in order, or the first alone."""
    if kind is SetLive:
        if not isinstance(given, dict):
            raise InputError("takes settings by name, as in {gait: trot}")
        return {"values": given}
    fields = dataclasses.fields(kind)
    names = [each.name for each in fields]
    takes = f"takes {', '.join(names) or 'nothing'}"
    if not isinstance(given, dict):
        values = given if isinstance(given, list) and kind is not Follow else [given]
        values = [] if given is None else values
        if len(values) > len(names):
            raise InputError(f"{takes}, but has {len(values)} values")
        given = dict(zip(names, values, strict=False))
    for name, value in given.items():
        if name not in names:
            raise InputError(f"{takes}, not {name:.60}{suggestion(name[:100], names)}")
        if value is None:
            raise InputError(f"{name}: has no value")
        bare = abs(value) if isinstance(value, (int, float)) and name in _angles(kind) else 0.0
        if _LARGEST_BARE_ANGLE < bare < math.inf:
            raise InputError(f"{name}: write `{value} deg`, or `{value} rad` if that is meant")
    needed = [each.name for each in fields if each.default is dataclasses.MISSING]
    if missing := [name for name in needed if name not in given]:
        raise InputError(f"needs {' and '.join(missing)}")
    if kind is Walk and not given:
        raise InputError("needs forward or left")
    return given
