"""The behaviour state machine: what the robot is doing, and which motion does it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from robocn_ros.core.state import Behaviour, Decision, State
from robocn_ros.locomotion.command import Mode
from robocn_ros.locomotion.gestures.motion import GestureMotion
from robocn_ros.locomotion.motion import Manoeuvre, Motion, Situation
from robocn_ros.locomotion.recovery.fall import FallDetector, Limp
from robocn_ros.locomotion.recovery.get_up import GetUp
from robocn_ros.model.robot import Robot

_STAND, _WALK, _REST = Behaviour.STAND, Behaviour.WALK, Behaviour.REST
_FALLEN, _GET_UP = Behaviour.FALLEN, Behaviour.GET_UP
_UP = frozenset(Behaviour) - {_FALLEN, _GET_UP}


class Transition(NamedTuple):
    """Go from any of `sources` to `target` when `guard` holds, given the tick before."""

    sources: Collection[Behaviour]
    target: Behaviour
    guard: Callable[[Situation, State], bool]


class BehaviourMachine:
    """Takes the transitions, and steps the motion of the behaviour that it is in.

    The transitions are in order of priority: the first that holds is taken, and at most one a tick.

    Args:
        gait: The motion that stands, walks and rests.
    """

    def __init__(self, robot: Robot, gait: Motion) -> None:
        self._gait = gait
        self._motions = dict.fromkeys((_STAND, _WALK, _REST), gait)
        self._transitions: list[Transition] = []
        if robot.legs and not gait.exact:
            self._transitions += self._recovery(robot)
            self._transitions += self._manoeuvre(Behaviour.GESTURE, GestureMotion(robot))
        for behaviour, manoeuvre in gait.manoeuvres().items():
            self._transitions += self._manoeuvre(behaviour, manoeuvre)
        self._transitions += [
            Transition({_STAND, _WALK}, _REST, lambda now, last: now.command.mode is Mode.REST),
            Transition({_REST}, _STAND, lambda now, last: now.command.mode is not Mode.REST),
            Transition({_STAND}, _WALK, self._under_way),
            Transition({_WALK}, _STAND, self._stopped),
        ]
        self._become(_STAND)

    def step(self, now: Situation, last: State | None) -> Decision:
        """Decide one tick. `last` is None at the first."""
        if last is not None:
            for _, target, guard in self._ways_out:
                if guard(now, last):
                    self._enter(target, last)
                    break
        return self._motion.step(now)

    def restart(self) -> None:
        """See Motion.restart."""
        for motion in {self._gait, self._motion}:
            motion.restart()

    def _recovery(self, robot: Robot) -> Iterator[Transition]:
        detector, get_up = FallDetector(robot), GetUp(robot)
        self._motions |= {_FALLEN: Limp(robot, get_up.assess), _GET_UP: get_up}
        yield Transition(_UP, _GET_UP, detector.told_while_down)
        yield Transition(_UP, _FALLEN, detector.fell)
        # Legs that gave way, as at an emergency stop, rise again as soon as they have power.
        yield Transition(_UP, _GET_UP, detector.collapsed)
        yield Transition({_FALLEN}, _GET_UP, lambda now, last: now.command.get_up)
        yield Transition({_GET_UP}, _FALLEN, lambda now, last: get_up.given_up)
        yield Transition({_GET_UP}, _STAND, lambda now, last: get_up.done)

    def _manoeuvre(self, behaviour: Behaviour, manoeuvre: Manoeuvre) -> Iterator[Transition]:
        def is_over(now: Situation, last: State) -> bool:
            return not (manoeuvre.called_for(now) or manoeuvre.under_way)

        self._motions[behaviour] = manoeuvre
        yield Transition({_STAND, _WALK}, behaviour, lambda now, last: manoeuvre.called_for(now))
        yield Transition({behaviour}, _STAND, is_over)

    def _under_way(self, now: Situation, last: State) -> bool:
        if self._gait.exact:
            return now.command.settings.gait != "stand"
        told = now.command.mode is Mode.GO and any(now.command.twist)
        return told or not all(foot.contact for foot in last.reference.feet)

    def _stopped(self, now: Situation, last: State) -> bool:
        return (last.settled or self._gait.exact) and not self._under_way(now, last)

    def _enter(self, behaviour: Behaviour, last: State) -> None:
        old, new = self._motion, self._motions[behaviour]
        kept_in_step = new is self._gait and isinstance(old, Manoeuvre) and old.steps_the_gait
        if new is not old and not kept_in_step:
            new.take_over(last)
        self._become(behaviour)

    def _become(self, behaviour: Behaviour) -> None:
        self.behaviour, self._motion = behaviour, self._motions[behaviour]
        self._ways_out = [each for each in self._transitions if behaviour in each.sources]
