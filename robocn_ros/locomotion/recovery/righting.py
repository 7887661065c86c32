"""Quasi-static self-righting: a feedback policy that rolls a fallen robot on to its feet.

Seen from the front, a body at rest lies in a local minimum of the height of its centre of mass
over its roll. Moving a joint changes that curve, and the body slides or tips into a new minimum.
The minima of every pose are the states of a graph, and value iteration gives the cheapest way up
from each. See Kessens, Smith and Osteen, "A framework for autonomous self-righting of a generic
robot on sloped planar surfaces", 2012.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robocn_ros.core.arrays import GRAVITY, Floats, Indices
from robocn_ros.locomotion.envelope.sampling import Work
from robocn_ros.locomotion.recovery.outline import ROLLS, Outliner, Side
from robocn_ros.model.robot import Robot

# Of the hip height:
_DOUBT = 0.04  # The weight is taken to be this much further toward lying on the back than it is.
_JOLT = 0.12  # A drop that costs as much as one more move. The cost grows with its square.
_LOPSIDED = 3.0  # moves, for leaning on legs that would let the body pitch
_USABLE_EFFORT = 0.6
_UPRIGHT = 0.3  # rad

LIES = {"left side": -math.pi / 2, "right side": math.pi / 2, "back": math.pi}
"""The roll of a robot that lies on each."""


class Lie(NamedTuple):
    """A state of the graph: a pose of each side's legs, and the roll at which the body rests."""

    number: int
    left: int
    right: int
    roll: float


@dataclass(frozen=True, eq=False)
class RightingPolicy:
    """The graph and its solution.

    Attributes:
        basins: The state that the body settles in, by left pose, right pose and roll.
        states: Left pose, right pose and roll, each as a row of indices.
        successors, costs: For each move, a row by state. An impossible move costs infinity.
        values: The cost of the cheapest way up from each state.
    """

    robot: Robot
    left: Side
    right: Side
    basins: Indices
    states: Indices
    successors: Indices
    costs: Floats
    values: Floats

    def settle(self, left: int, right: int, roll: float) -> Lie:
        """Where a body that is let go at some roll comes to rest."""
        index = round((roll + math.pi) / math.tau * len(ROLLS)) % len(ROLLS)
        return self._lie(self.basins[left, right, index])

    def locate(self, joints: Floats, roll: float) -> Lie:
        """The state that is nearest to any pose."""
        return self.settle(self.left.nearest(joints), self.right.nearest(joints), roll)

    def can_rise(self, lie: Lie) -> bool:
        """Whether there is a way up."""
        return math.isfinite(self.values[lie.number])

    def is_up(self, lie: Lie) -> bool:
        """Whether that is upright, in the rest pose."""
        return not self.values[lie.number]

    def after(self, lie: Lie, tried: list[Lie]) -> Lie:
        """The best next state. One that was `tried` has led back here, so it counts for less."""
        successors = self.successors[:, lie.number]
        again = [sum(each.number == number for each in tried) for number in successors]
        totals = self.costs[:, lie.number] + self.values[successors] + 4.0 * np.array(again)
        return self._lie(successors[totals.argmin()])

    def joints(self, lie: Lie) -> Floats:
        """Every joint's position in a state."""
        joints = self.robot.rest.copy()
        joints[self.left.joints] = self.left.poses[lie.left]
        joints[self.right.joints] = self.right.poses[lie.right]
        self.robot.couple(joints)
        return joints

    def rises_from(self) -> dict[str, bool]:
        """For each of LIES, whether there is a way up with the legs as they were in the stance."""
        stance = self.robot.stance
        return {name: self.can_rise(self.locate(stance, roll)) for name, roll in LIES.items()}

    def _lie(self, number: int) -> Lie:
        left, right, roll = self.states[:, number].tolist()
        return Lie(int(number), left, right, float(ROLLS[roll]))


def plan_righting(robot: Robot) -> Work[RightingPolicy]:
    """Solve for a robot with four legs or more."""
    trunk, left, right = yield from Outliner(robot).outline()
    doubt = _DOUBT * robot.hip_height * np.abs(ROLLS)
    heights = np.empty((len(left.poses), len(right.poses), len(ROLLS)), dtype=np.float32)
    basins = np.empty(heights.shape, dtype=np.intp)
    found, count = [], 0
    for pose, (reach, rise) in enumerate(zip(*left.part, strict=True)):
        lowest = np.maximum(np.maximum(trunk.reach, reach), right.part.reach)
        heights[pose] = lowest + trunk.rise + rise + right.part.rise
        minima, basin = np.unique(_downhill(heights[pose] - doubt), return_inverse=True)
        basins[pose] = count + basin.reshape(lowest.shape)
        found.append([np.full(len(minima), pose), *np.divmod(minima, len(ROLLS))])
        count += len(minima)
        yield
    states = np.hstack(found)
    lefts, rights, rolls = states
    resting = heights[lefts, rights, rolls]
    reaches = left.part.reach[lefts, rolls], right.part.reach[rights, rolls]
    touching = np.maximum(np.maximum(*reaches), trunk.reach[rolls]) - 0.02 * robot.hip_height
    lopsided = left.lopsided[lefts, rolls] & (reaches[0] > touching)
    lopsided |= right.lopsided[rights, rolls] & (reaches[1] > touching)

    successors, costs = [], []
    for side, poses in ((left, lefts), (right, rights)):
        for move in range(side.neighbours.shape[1]):
            moved = side.neighbours[poses, move]
            to = (moved, rights, rolls) if side is left else (lefts, moved, rolls)
            successor = basins[to]
            lifting = (heights[to] - resting) * (robot.mass * GRAVITY)
            possible = (moved >= 0) & (lifting < _USABLE_EFFORT * side.work[poses, move])
            jolt = (resting - resting[successor]) / (_JOLT * robot.hip_height)
            cost = 1.0 + np.maximum(jolt, 0.0) ** 2 + _LOPSIDED * lopsided[successor]
            successors.append(successor)
            costs.append(np.where(possible, cost, np.inf))
            yield

    is_up = (lefts == left.rest) & (rights == right.rest) & (np.abs(ROLLS[rolls]) < _UPRIGHT)
    values, before = np.where(is_up, 0.0, np.inf), np.empty(0)
    while not np.array_equal(values, before):
        before = values
        for successor, cost in zip(successors, costs, strict=True):
            values = np.minimum(values, cost + values[successor])
            yield
    return RightingPolicy(
        robot, left, right, basins, states, np.array(successors), np.array(costs), values
    )


def _downhill(heights: Floats) -> Indices:
    """For each entry, the flat index of the local minimum that it slides to along its ring."""
    places = np.arange(heights.size).reshape(heights.shape)
    ahead, behind = np.roll(heights, -1, axis=1), np.roll(heights, 1, axis=1)
    lower = np.where(ahead < behind, np.roll(places, -1, axis=1), np.roll(places, 1, axis=1))
    goes: Indices = np.where(np.minimum(ahead, behind) < heights, lower, places).ravel()
    for _ in range(heights.shape[1].bit_length()):
        goes = goes[goes]
    return goes
