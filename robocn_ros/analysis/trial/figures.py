"""The figures of a physics trial. docs/simulation.md defines each of them."""

from __future__ import annotations

import copy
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
_LONGEST_LEAD_IN = 5.0  # s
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


class FigureTally:
    """Sums up a run from its stretches, each starting with the last tick of the one before."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._true, self._told, self._carried, self._believed = (paths.Trail() for _ in range(4))
        self._true_places: paths.Thinned[complex] = paths.Thinned()
        self._told_places: paths.Thinned[complex] = paths.Thinned()
        self._landings = [_Landings(foot) for foot in range(len(robot.feet))]
        self._first: GroundTruth | None = None
        self._early = np.zeros((0, 3), dtype=complex)
        self._last_twist = np.zeros(3)
        self._gone = 0j
        self._seconds = self._distance = self._slip = self._odometry_error = self._tilt = 0.0

    def add(self, ticks: Sequence[Tick]) -> None:
        """Take a stretch of two or more ticks."""
        robot, seen = self._robot, int(self._first is not None)
        beliefs, truths = [tick.state for tick in ticks], [tick.truth for tick in ticks]
        plans = [state.reference for state in beliefs]
        self._first = first = self._first or truths[0]
        times = np.array([truth.time for truth in truths]) - first.time
        twists = np.array(
            [tick.command.twist if tick.command.mode is Mode.GO else (0, 0, 0) for tick in ticks],
            dtype=float,
        )
        true = self._true.join(paths.true_path(robot, plans, truths))
        told = self._told.join(paths.commanded_path(times, twists))
        carried = self._carried.join(paths.true_path(robot, beliefs, truths))
        believed = self._believed.join(paths.planned_path(beliefs))
        self._true_places.extend(true.places[seen:].tolist())
        self._told_places.extend(told.places[seen:].tolist())
        self._last_twist = [self._last_twist, *twists[:-1][twists[:-1].any(axis=1)]][-1]

        gone = self._gone + np.concatenate([[0j], np.cumsum(true.own_steps())])
        if times[0] <= _LONGEST_LEAD_IN:
            rows = np.column_stack([times, gone, true.headings])[:-1]
            self._early = np.concatenate([self._early, rows])
        self._gone, self._seconds = complex(gone[-1]), float(times[-1])
        stride = max(1, round(_CHORD / (times[1] - times[0])))
        self._distance += paths.travelled(true, _stance_places(robot), stride)
        self._slip = truths[-1].slip - first.slip
        error = float(np.abs(carried.places - believed.places).max())
        self._odometry_error = max(self._odometry_error, error)
        for plan, truth in zip(plans[seen:], truths[seen:], strict=True):
            self._tilt = max(self._tilt, _tilt(to_matrix(plan.base_orientation)[2], truth))
            for landings in self._landings:
                landings.add(truth)

    def figures(self, fell: bool, lead_in: float | None = None) -> Figures:
        """The speeds leave out `lead_in` seconds: by default a third, and at most 5."""
        lead_in = min(_LONGEST_LEAD_IN, self._seconds / 3) if lead_in is None else lead_in
        index = min(int(np.searchsorted(self._early[:, 0].real, lead_in)), len(self._early) - 1)
        time, gone, heading = self._early[index].tolist()
        under_way = self._seconds - time.real
        velocity = (self._gone - gone) / under_way
        # The commanded path goes on past its end, for a robot that runs ahead.
        times = np.linspace(0.0, self._seconds, paths.MOST_SEGMENTS)
        beyond = paths.commanded_path(times, np.tile(self._last_twist, (len(times), 1)))
        line = np.append(self._told_places.items(), copy.copy(self._told).join(beyond).places)
        scale = max(self._distance, _LEAST_DISTANCE)
        return Figures(
            fell=fell,
            seconds=round(self._seconds, 6),
            speed=velocity.real,
            sideways_speed=velocity.imag,
            turn_rate=(self._true.heading - heading.real) / under_way,
            distance=self._distance,
            drift=paths.furthest_from(np.array(self._true_places.items()), line) / scale,
            slip=self._slip / scale,
            odometry_error=self._odometry_error / scale,
            tilt=self._tilt,
            steps=sum(landings.count for landings in self._landings),
        )


def measure(
    robot: Robot, ticks: Sequence[Tick], fell: bool, lead_in: float | None = None
) -> Figures:
    """Sum up two or more ticks at once."""
    tally = FigureTally(robot)
    tally.add(ticks)
    return tally.figures(fell, lead_in)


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


class _Landings:
    """Counts the times that a foot bears weight after a flight: chatter and dragging do not."""

    def __init__(self, foot: int) -> None:
        self._foot, self.count = foot, 0
        self._pressed_at: float | None = None
        self._pressed_height, self._highest = math.inf, -math.inf

    def add(self, truth: GroundTruth) -> None:
        height = float(truth.foot_positions[self._foot, 2])
        if self._pressed_at is None:
            self._pressed_at = truth.time
        if truth.foot_forces[self._foot] <= 0.0:
            self._highest = max(self._highest, height)
            return
        lift = self._highest - min(height, self._pressed_height)
        self.count += truth.time - self._pressed_at >= _SHORTEST_FLIGHT and lift >= _LEAST_LIFT
        self._pressed_at, self._pressed_height, self._highest = truth.time, height, -math.inf
