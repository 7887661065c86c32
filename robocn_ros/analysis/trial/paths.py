"""Paths over the floor. A place is a complex number x + iy, and a heading is unwrapped."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import Floats, Places
from robocn_ros.core.rotations import to_matrix, turn_between
from robocn_ros.core.state import RobotState
from robocn_ros.drivers.driver import GroundTruth
from robocn_ros.model.robot import Robot

_MOST_SEGMENTS = 1000


class Path(NamedTuple):
    """A place and a heading for each tick."""

    places: Places
    headings: Floats

    def from_start(self) -> Path:
        """The same path as seen from its own first pose."""
        turn = np.exp(-1j * self.headings[0])
        return Path((self.places - self.places[0]) * turn, self.headings - self.headings[0])

    def own_steps(self) -> Places:
        """Each tick's move as forward + i leftward."""
        middles = (self.headings[1:] + self.headings[:-1]) / 2
        steps: Places = np.diff(self.places) * np.exp(-1j * middles)
        return steps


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


def commanded_path(times: Floats, twists: Floats) -> Places:
    """Where the twists lead from the origin, and on past the end for a robot that runs ahead."""
    durations, twists = np.diff(times), twists[:-1]
    moving = np.flatnonzero(twists.any(axis=1))
    if moving.size:
        durations = np.concatenate([durations, durations])
        twists = np.concatenate([twists, np.tile(twists[moving[-1]], (len(twists), 1))])
    turns = twists[:, 2] * durations
    middles = np.cumsum(turns) - turns / 2
    steps = (twists[:, 0] + 1j * twists[:, 1]) * durations * np.exp(1j * middles)
    return np.concatenate([[0j], np.cumsum(steps)])


def furthest_from(path: Places, line: Places) -> float:
    """The largest distance from any place on `path` to the nearest point of `line`."""
    places, corners = _thinned(path), _thinned(line)
    starts, spans = corners[:-1], np.diff(corners)
    offsets = places[:, None] - starts
    along = (offsets * spans.conj()).real / np.maximum(np.abs(spans) ** 2, 1e-24)
    return float(np.abs(offsets - np.clip(along, 0.0, 1.0) * spans).min(axis=1).max())


def travelled(path: Path, carried: Places, stride: int) -> float:
    """The mean distance covered by points `carried` along, in chords of `stride` ticks."""
    picked = np.append(np.arange(0, len(path.places) - 1, stride), -1)
    tracks = path.places[picked, None] + carried * np.exp(1j * path.headings[picked, None])
    return float(np.abs(np.diff(tracks, axis=0)).sum(axis=0).mean())


def _thinned(places: Places) -> Places:
    return np.append(places[: -1 : 1 + len(places) // _MOST_SEGMENTS], places[-1])
