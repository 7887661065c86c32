"""Paths over the floor. A place is a complex number x + iy, and a heading is unwrapped."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import Floats, Places
from robocn_ros.core.rotations import to_matrix, turn_between
from robocn_ros.core.state import RobotState
from robocn_ros.drivers.driver import GroundTruth
from robocn_ros.model.robot import Robot

MOST_SEGMENTS = 1000
_Item = TypeVar("_Item")


class Path(NamedTuple):
    """A place and a heading for each tick."""

    places: Places
    headings: Floats

    def own_steps(self) -> Places:
        """Each tick's move as forward + i leftward."""
        middles = (self.headings[1:] + self.headings[:-1]) / 2
        steps: Places = np.diff(self.places) * np.exp(-1j * middles)
        return steps


class Trail:
    """Joins the stretches of one path end to end, as seen from its first pose."""

    def __init__(self) -> None:
        self.place, self.heading = 0j, 0.0

    def join(self, stretch: Path) -> Path:
        """Carry a stretch, in any frame, to start where the last one ended."""
        turn = self.heading - stretch.headings[0]
        places = self.place + (stretch.places - stretch.places[0]) * np.exp(1j * turn)
        self.place, self.heading = complex(places[-1]), float(stretch.headings[-1] + turn)
        return Path(places, stretch.headings + turn)


class Thinned(Generic[_Item]):
    """Evenly spaced items of a series of any length, with its first and its last."""

    def __init__(self) -> None:
        self._kept: list[_Item] = []
        self._last: list[_Item] = []
        self._count, self._stride = 0, 1

    def extend(self, items: Sequence[_Item]) -> None:
        """Add one or more."""
        self._kept += items[-self._count % self._stride :: self._stride]
        self._count += len(items)
        while len(self._kept) > MOST_SEGMENTS:
            self._kept, self._stride = self._kept[::2], 2 * self._stride
        self._last = [items[-1]]

    def items(self) -> list[_Item]:
        """At most MOST_SEGMENTS and one."""
        return self._kept + self._last if (self._count - 1) % self._stride else list(self._kept)


def planned_path(states: Sequence[RobotState]) -> Path:
    """Where odometry says that base_footprint went."""
    x, y, heading = np.array([state.footprint for state in states]).T
    return Path(x + 1j * y, np.unwrap(heading))


def true_path(robot: Robot, states: Sequence[RobotState], truths: Sequence[GroundTruth]) -> Path:
    """Where base_footprint really went: it is carried as the planned body is onto the true one."""
    is_chain = not robot.legs and len(robot.feet) > 2
    meant, real, veer = _by_feet(robot, states, truths) if is_chain else _by_root(states, truths)
    planned, veer = planned_path(states), np.unwrap(veer)
    return Path(real + (planned.places - meant) * np.exp(1j * veer), planned.headings + veer)


def _by_root(
    states: Sequence[RobotState], truths: Sequence[GroundTruth]
) -> tuple[Places, Places, Floats]:
    """The root link's planned and true places, and how far it is turned from the plan."""
    turns = [
        turn_between(to_matrix(state.base_orientation), to_matrix(truth.base_orientation))
        for state, truth in zip(states, truths, strict=True)
    ]
    meant = np.array([complex(*state.base_position[:2]) for state in states])
    return meant, np.array([complex(*truth.base_position[:2]) for truth in truths]), np.array(turns)


def _by_feet(
    robot: Robot, states: Sequence[RobotState], truths: Sequence[GroundTruth]
) -> tuple[Places, Places, Floats]:
    """The same for the best fit of all the feet. A chain's root link wags as its servos give."""
    data, frames = robot.model.createData(), [robot.link_frame(foot) for foot in robot.feet]

    def feet(state: RobotState) -> list[complex]:
        q = np.concatenate([state.base_position, state.base_orientation, state.joint_positions])
        pin.framesForwardKinematics(robot.model, data, q)
        return [complex(*data.oMf[frame].translation[:2]) for frame in frames]

    meant = np.array([feet(state) for state in states])
    real = np.array([truth.foot_positions @ (1.0, 1j, 0.0) for truth in truths])
    overlap = (real * (meant - meant.mean(axis=1, keepdims=True)).conj()).sum(axis=1)
    return meant.mean(axis=1), real.mean(axis=1), np.angle(overlap)


def commanded_path(times: Floats, twists: Floats) -> Path:
    """Where the twists lead from the origin, each held until the next time."""
    durations, twists = np.diff(times), twists[:-1]
    turns = twists[:, 2] * durations
    headings = np.concatenate([[0.0], np.cumsum(turns)])
    chords = (twists[:, 0] + 1j * twists[:, 1]) * durations * np.sinc(turns / math.tau)
    steps = chords * np.exp(1j * (headings[:-1] + turns / 2))
    return Path(np.concatenate([[0j], np.cumsum(steps)]), headings)


def furthest_from(path: Places, line: Places) -> float:
    """The largest distance from any place on `path` to the nearest point of `line`."""
    starts, spans = line[:-1], np.diff(line)
    squares = np.maximum(np.abs(spans) ** 2, 1e-24)
    furthest = 0.0
    for places in np.array_split(path, 1 + len(path) // 50):
        offsets = places[:, None] - starts
        along = np.clip((offsets * spans.conj()).real / squares, 0.0, 1.0)
        furthest = max(furthest, float(np.abs(offsets - along * spans).min(axis=1).max()))
    return furthest


def travelled(path: Path, carried: Places, stride: int) -> float:
    """The mean distance covered by points `carried` along, in chords of `stride` ticks."""
    picked = np.append(np.arange(0, len(path.places) - 1, stride), -1)
    tracks = path.places[picked, None] + carried * np.exp(1j * path.headings[picked, None])
    return float(np.abs(np.diff(tracks, axis=0)).sum(axis=0).mean())
