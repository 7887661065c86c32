"""Tasks that go nowhere: standing up, lying down and the gestures."""

from __future__ import annotations

import abc
import dataclasses
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from robocn_ros.core.errors import InputError, suggestion
from robocn_ros.core.state import Behaviour
from robocn_ros.locomotion.command import Keyframe, Mode
from robocn_ros.locomotion.envelope.sampling import Work
from robocn_ros.locomotion.gestures.planner import GesturePlanner, UnreachablePoseError
from robocn_ros.model.robot import Robot
from robocn_ros.runtime.tasks.task import (
    Intent,
    Job,
    Reason,
    Steps,
    TaskContext,
    TaskError,
    argument,
    meanwhile,
    settle,
)


@dataclasses.dataclass(frozen=True)
class Stand(Job):
    """Stop and stand, getting up from a rest or a fall."""

    word = "stand"

    def steps(self, context: TaskContext) -> Steps:
        context.get_up()
        yield from settle(context, Intent(), Behaviour.STAND)


@dataclasses.dataclass(frozen=True)
class LieDown(Job):
    """Stop, and lower the body as far as it safely goes."""

    word = "lie_down"

    def steps(self, context: TaskContext) -> Steps:
        yield from settle(context, Intent(Mode.REST), Behaviour.REST)


@dataclasses.dataclass(frozen=True)
class Rest(LieDown):
    """Lie down, and as an order of its own, heed no twist until `stand` or a task."""

    word = "rest"


class _Gesture(Job):
    """Plans its keyframes from a settled stand, a little at each tick, and then takes them."""

    _doing: ClassVar[str]
    _failure = Reason.UNABLE

    @abc.abstractmethod
    def _plan(
        self, planner: GesturePlanner, robot: Robot, start: Keyframe | None
    ) -> Work[Sequence[Keyframe | None]]:
        """The poses to take in turn, from the one that is held. None is the stand."""

    def rehearse(self, context: TaskContext) -> Work[None]:
        self._require_legs(context.robot)
        yield from self._planned(GesturePlanner(context.robot), context.robot, None)

    def steps(self, context: TaskContext) -> Steps:
        self._require_legs(context.robot)
        held = context.intent.gesture
        # A gesture that is still under way is not a pose to plan from.
        there = Behaviour.STAND if held is None else Behaviour.GESTURE
        yield from settle(context, Intent(gesture=held), there)
        if held is None:
            context.gestures.body.plant(context.state)
        work = self._planned(context.gestures, context.robot, held)
        for keyframe in (yield from meanwhile(context, work)):
            there = Behaviour.STAND if keyframe is None else Behaviour.GESTURE
            yield from settle(context, Intent(gesture=keyframe), there)

    def _planned(
        self, planner: GesturePlanner, robot: Robot, start: Keyframe | None
    ) -> Work[Sequence[Keyframe | None]]:
        try:
            return (yield from self._plan(planner, robot, start))
        except UnreachablePoseError as error:
            raise TaskError(self._failure, f"this robot cannot {self._doing}: {error}") from None

    def _require_legs(self, robot: Robot) -> None:
        if not robot.legs:
            raise TaskError(Reason.UNABLE, f"this machine cannot {self._doing}: it has no legs")


def _leg_of(robot: Robot, foot: str | None) -> int:
    """The index of a foot's leg, by default the front right. Raises InputError for no such foot."""
    if foot is None:
        return min(1, len(robot.feet) - 1)
    if foot not in robot.feet:
        hint = suggestion(str(foot)[:100], robot.feet)
        raise InputError(f"foot: must be one of {', '.join(robot.feet)}, not {foot!r:.60}{hint}")
    return robot.feet.index(foot)


@dataclasses.dataclass(frozen=True)
class Sit(_Gesture):
    """Lower the hindquarters, and stay so."""

    word = _doing = "sit"

    def _plan(
        self, planner: GesturePlanner, robot: Robot, start: Keyframe | None
    ) -> Work[Sequence[Keyframe | None]]:
        return [(yield from planner.sit(start or Keyframe()))]


@dataclasses.dataclass(frozen=True)
class Reach(_Gesture):
    """Hold the underside of a foot at a point in base_footprint."""

    word, _doing, _failure = "reach", "reach there", Reason.OUT_OF_REACH
    foot: str
    x: float = argument("m", -10.0, 10.0)
    y: float = argument("m", -10.0, 10.0)
    z: float = argument("m", -10.0, 10.0)

    def admit(self, context: TaskContext) -> None:
        _leg_of(context.robot, self.foot)

    def _plan(
        self, planner: GesturePlanner, robot: Robot, start: Keyframe | None
    ) -> Work[Sequence[Keyframe | None]]:
        leg, point = _leg_of(robot, self.foot), np.array([self.x, self.y, self.z])
        return [(yield from planner.reach(start or Keyframe(), leg, point))]


@dataclasses.dataclass(frozen=True)
class WaveFoot(_Gesture):
    """Wave a foot, and go back to the pose before."""

    word = _doing = "wave"
    foot: str | None = None
    times: int = argument("", 1, 100, 3, kind="whole")

    def admit(self, context: TaskContext) -> None:
        _leg_of(context.robot, self.foot)

    def _plan(
        self, planner: GesturePlanner, robot: Robot, start: Keyframe | None
    ) -> Work[Sequence[Keyframe | None]]:
        stroke = yield from planner.wave(start or Keyframe(), _leg_of(robot, self.foot))
        return [*stroke * self.times, start]
