"""The figures of a physics trial. docs/simulation.md defines each of them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robocn_ros.analysis.trial import paths
from robocn_ros.analysis.trial.closed_loop import Tick
from robocn_ros.core.arrays import Floats, Places
from robocn_ros.core.rotations import to_matrix
from robocn_ros.core.state import Behaviour
from robocn_ros.drivers.driver import GroundTruth
from robocn_ros.locomotion.command import Mode
from robocn_ros.model.robot import Robot

_FALLEN_TILT = 45.0  # degrees
_FALLEN_HEIGHT = 0.5  # of the planned height of the centre of mass
_LONGEST_SCRAPE = 0.5  # s
_LYING = 0.25  # of the weight: more than leaning on a wall or brushing a stair puts on the body
_CHORD = 0.5  # s: long enough that trembling adds nothing to the distance
_LEAST_DISTANCE = 0.1  # m: what fractions are taken of when the robot goes nowhere
_SHORTEST_FLIGHT = 0.05  # s
_LEAST_LIFT = 0.001  # m


@dataclass(frozen=True)
class Figures:
    """How the robot really moved.

    Attributes:
        seconds: How long it ran.
        speed, sideways_speed, turn_rate: Means along its own heading, in m/s and rad/s.
        distance: Metres covered by the places where the feet stand, so that turning counts.
        drift: The furthest that it strayed from the commanded path, as a fraction of `distance`.
        slip: How far loaded feet slid, likewise.
        odometry_error: The furthest that odometry was from the truth, likewise.
        tilt: The largest error from the planned roll and pitch, in degrees.
        steps: Landings of all feet together.
    """

    fell: bool
    seconds: float
    speed: float
    sideways_speed: float
    turn_rate: float
    distance: float
    drift: float
    slip: float
    odometry_error: float
    tilt: float
    steps: int


class FallWatch:
    """Called with each tick in turn, it says whether the robot has fallen."""

    def __init__(self, robot: Robot) -> None:
        self._stands = bool(robot.legs)
        self._may_scrape = not robot.legs and not robot.guided
        self._clear_at = 0.0
        self._robot = robot

    def __call__(self, tick: Tick) -> bool:
        """True once it has tipped over, collapsed, or stayed down on something not a foot."""
        truth = tick.truth
        if self._may_scrape or tick.command.mode is Mode.REST or truth.body_load < _LYING:
            self._clear_at = truth.time
        if tick.state.behaviour in (Behaviour.FALLEN, Behaviour.GET_UP):
            # The plan is then to lie there, so it is no yardstick.
            up, height = self._robot.upright[2], self._robot.size
        else:
            plan = tick.state.reference
            up = to_matrix(plan.base_orientation)[2]
            height = plan.com[2] - min((foot.position[2] for foot in plan.feet), default=0.0)
        # Heights are above the lowest foot, so that the ground may rise and fall.
        lowest = min(truth.foot_positions[:, 2].tolist(), default=0.0)
        return (
            _tilt(up, truth) > _FALLEN_TILT
            or (self._stands and truth.com[2] - lowest < _FALLEN_HEIGHT * height)
            or truth.time - self._clear_at > _LONGEST_SCRAPE
        )


def measure(robot: Robot, ticks: Sequence[Tick], fell: bool, lead_in: float) -> Figures:
    """Sum up two or more ticks. The speeds leave out the first `lead_in` seconds."""
    states, truths = [tick.state.reference for tick in ticks], [tick.truth for tick in ticks]
    times = np.array([truth.time for truth in truths]) - truths[0].time
    true = paths.true_path(robot, states, truths).from_start()
    beliefs = [tick.state for tick in ticks]
    believed = paths.planned_path(beliefs).from_start().places
    carried = paths.true_path(robot, beliefs, truths).from_start().places
    twists = [tick.command.twist if tick.command.mode is Mode.GO else (0, 0, 0) for tick in ticks]
    commanded = paths.commanded_path(times, np.array(twists, dtype=float))

    first = min(int(np.searchsorted(times, lead_in)), len(times) - 2)
    under_way = times[-1] - times[first]
    velocity = true.own_steps()[first:].sum() / under_way
    distance = paths.travelled(true, _stance_places(robot), max(1, round(_CHORD / times[1])))
    scale = max(distance, _LEAST_DISTANCE)
    return Figures(
        fell=fell,
        seconds=round(float(times[-1]), 6),
        speed=float(velocity.real),
        sideways_speed=float(velocity.imag),
        turn_rate=float((true.headings[-1] - true.headings[first]) / under_way),
        distance=distance,
        drift=paths.furthest_from(true.places, commanded) / scale,
        slip=(truths[-1].slip - truths[0].slip) / scale,
        odometry_error=float(np.abs(carried - believed).max()) / scale,
        tilt=max(
            _tilt(to_matrix(state.base_orientation)[2], truth)
            for state, truth in zip(states, truths, strict=True)
        ),
        steps=sum(_landings(ticks, foot) for foot in range(len(robot.feet))),
    )


def _tilt(up: Floats, truth: GroundTruth) -> float:
    """Degrees between the floor's normal as the root link should see it, and as it does."""
    cosine = float(up.dot(to_matrix(truth.base_orientation)[2]))
    return math.degrees(math.acos(max(-1.0, min(1.0, cosine))))


def _stance_places(robot: Robot) -> Places:
    if not robot.legs:
        return np.zeros(1, dtype=complex)
    places = np.array([complex(*leg.home[:2]) for leg in robot.legs])
    centred: Places = places - places.mean()
    return centred


def _landings(ticks: Sequence[Tick], foot: int) -> int:
    """Count the times that a foot bears weight after a flight: chatter and dragging do not."""
    count, pressed_at, pressed_height, highest = 0, ticks[0].truth.time, math.inf, -math.inf
    for tick in ticks:
        now, height = tick.truth.time, tick.truth.foot_positions[foot, 2]
        if tick.truth.foot_forces[foot] <= 0.0:
            highest = max(highest, height)
            continue
        lift = highest - min(height, pressed_height)
        count += bool(now - pressed_at >= _SHORTEST_FLIGHT and lift >= _LEAST_LIFT)
        pressed_at, pressed_height, highest = now, height, -math.inf
    return count
