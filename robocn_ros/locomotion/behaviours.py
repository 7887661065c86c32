"""The behaviour state machine: what the robot is doing, and which motion does it."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from robocn_ros.core.state import Behaviour, Decision, State
from robocn_ros.locomotion.command import Mode
from robocn_ros.locomotion.motion import Motion, Situation
from robocn_ros.model.robot import Robot


class Transition(NamedTuple):
    """Go from any of `sources` to `target` when `guard` holds, given the tick before."""

    sources: frozenset[Behaviour]
    target: Behaviour
    guard: Callable[[Situation, State], bool]


def _told_to_rest(now: Situation, last: State) -> bool:
    return now.command.mode is Mode.REST


def _told_to_rise(now: Situation, last: State) -> bool:
    return now.command.mode is not Mode.REST


def _under_way(now: Situation, last: State) -> bool:
    told = now.command.mode is Mode.GO and any(now.command.twist)
    return told or not all(foot.contact for foot in last.reference.feet)


def _stopped(now: Situation, last: State) -> bool:
    return last.settled and not _under_way(now, last)


_STAND, _WALK, _REST = Behaviour.STAND, Behaviour.WALK, Behaviour.REST
TRANSITIONS = (
    Transition(frozenset({_STAND, _WALK}), _REST, _told_to_rest),
    Transition(frozenset({_REST}), _STAND, _told_to_rise),
    Transition(frozenset({_STAND}), _WALK, _under_way),
    Transition(frozenset({_WALK}), _STAND, _stopped),
)
"""In order of priority: the first that holds is taken, and at most one a tick."""


class BehaviourMachine:
    """Takes the transitions, and steps the motion of the behaviour that it is in.

    Args:
        gait: The motion that stands, walks and rests.
    """

    def __init__(self, robot: Robot, gait: Motion) -> None:
        self.behaviour = Behaviour.STAND
        self._motions = dict.fromkeys(Behaviour, gait)

    def step(self, now: Situation, last: State | None) -> Decision:
        """Decide one tick. `last` is None at the first."""
        if last is not None:
            for sources, target, guard in TRANSITIONS:
                if self.behaviour in sources and guard(now, last):
                    self._enter(target, last)
                    break
        return self._motions[self.behaviour].step(now)

    def _enter(self, behaviour: Behaviour, last: State) -> None:
        if self._motions[behaviour] is not self._motions[self.behaviour]:
            self._motions[behaviour].take_over(last)
        self.behaviour = behaviour
