"""Quasi-static self-righting: a feedback policy that rolls a fallen robot on to its feet.

Seen from the front, a body at rest lies in a local minimum of the height of its centre of mass
over its roll. Moving a joint changes that curve, and the body slides or tips into a new minimum.
The minima of every pose are the states of a graph, and value iteration gives the cheapest way up
from each.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robocn_ros.core.arrays import GRAVITY, Floats, Indices
from robocn_ros.locomotion.envelope.sampling import Work
from robocn_ros.locomotion.recovery.outline import ROLLS, Outliner, Side, Silhouette
from robocn_ros.model.robot import Robot

# Of the hip height:
_DOUBT = 0.05  # How far to either side of where the file has it the weight may act.
_JOLT = 0.12  # A drop that costs as much as one more move. The cost grows with its square.
# In moves:
_LOPSIDED = 12.0  # for leaning on legs that would let the body pitch
_CHANCY = 10.0  # for each radian by which that doubt could change where a move ends
_MARGINAL = 40.0  # for each radian of a topple that the weight only just drives
_RUBBING = 20.0  # for a leg whose middle line touches the trunk, and by the square for less
_REPEATED = 4.0  # for each time that a move has been made before
_USABLE_EFFORT = 0.6
_UPRIGHT = 0.3  # rad
_STEP = math.tau / len(ROLLS)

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
    trunk: Silhouette
    left: Side
    right: Side
    basins: Indices
    states: Indices
    successors: Indices
    costs: Floats
    values: Floats

    def settle(self, left: int, right: int, roll: float) -> Lie:
        """Where a body that is let go at some roll comes to rest."""
        return self._lie(self.basins[left, right, _index(roll)])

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
        return self._best(self.successors[:, lie.number], self.costs[:, lie.number], tried)

    def dislodged(self, lie: Lie, roll: float, tried: list[Lie]) -> Lie:
        """The same for a body that hangs at `roll`, short of `lie`: a move that tips it harder."""
        possible = np.isfinite(self.costs[:, lie.number])
        lefts, rights, _ = self.states[:, self.successors[:, lie.number]]
        start = np.full(len(lefts), _index(roll))
        successors = self.basins[lefts, rights, start]
        bodies = _Bodies(self.trunk, self.left.part, lefts, self.right.part, rights)
        risk = bodies.risk(start, self.states[2, successors], _DOUBT * self.robot.hip_height)
        return self._best(successors, np.where(possible, _MARGINAL * risk, np.inf), tried)

    def _best(self, successors: Indices, costs: Floats, tried: list[Lie]) -> Lie:
        again = [sum(each.number == number for each in tried) for number in successors]
        totals = costs + self.values[successors] + _REPEATED * np.array(again)
        return self._lie(successors[totals.argmin()])

    def can_tuck(self, lie: Lie) -> bool:
        """Whether it stays upright if every joint goes straight to the rest pose at once."""
        for joints in np.linspace(self.joints(lie), self.robot.rest, 8):
            lie = self.locate(joints, lie.roll)
            if abs(lie.roll) > _UPRIGHT:
                return False
        return True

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


class _Bodies(NamedTuple):
    """Many poses of the whole robot: the trunk, with some rows of two stacks of legs."""

    trunk: Silhouette
    first: Silhouette
    firsts: Indices
    second: Silhouette
    seconds: Indices

    def heights(self, rolls: Indices, which: Indices | slice = slice(None)) -> Floats:
        """Of the centre of mass, at an index into ROLLS for each."""
        one = self.firsts[which] * len(ROLLS) + rolls
        other = self.seconds[which] * len(ROLLS) + rolls
        legs = np.maximum(self.first.reach.take(one), self.second.reach.take(other))
        rise = self.first.rise.take(one) + self.second.rise.take(other) + self.trunk.rise[rolls]
        heights: Floats = np.maximum(legs, self.trunk.reach[rolls]) + rise
        return heights

    def slide(self, rolls: Indices, way: int, push: float = 0.0) -> Indices:
        """Where each stops going downhill one way, if its weight is `push` metres further over."""
        rolls, going = rolls.copy(), np.arange(len(rolls))
        heights = self.heights(rolls)
        for _ in ROLLS:
            onward = (rolls[going] + way) % len(ROLLS)
            there = self.heights(onward, going)
            lower = there < heights + push * _STEP
            going, heights = going[lower], there[lower]
            rolls[going] = onward[lower]
            if not len(going):
                break
        return rolls

    def risk(self, start: Indices, end: Indices, doubt: float) -> Floats:
        """The radians from `start` to `end`, each counting for less the more surely it rolls on.

        The slope of the height is the weight's lever about the edge that the body is rolling on.
        """
        half = len(ROLLS) // 2
        steps = (end - start + half) % len(ROLLS) - half
        least = np.full(len(start), np.inf)
        # The last step holds the corner at which it stops.
        going = np.flatnonzero(np.abs(steps) > 1)
        heights = self.heights(start[going], going)
        for count in range(1, half):
            onward = (start[going] + count * np.sign(steps[going])) % len(ROLLS)
            there = self.heights(onward, going)
            least[going] = np.minimum(least[going], (heights - there) / _STEP)
            further = np.abs(steps[going]) > count + 1
            going, heights = going[further], there[further]
            if not len(going):
                break
        risk: Floats = np.abs(steps) * _STEP * np.exp(-np.maximum(least / doubt, -0.5))
        return risk


def plan_righting(robot: Robot) -> Work[RightingPolicy]:
    """Solve for a robot with four legs or more."""
    trunk, left, right = yield from Outliner(robot).outline()
    size = robot.hip_height
    basins = np.empty((len(left.poses), len(right.poses), len(ROLLS)), dtype=np.intp)
    found, count = [], 0
    for pose, (reach, rise) in enumerate(zip(*left.part, strict=True)):
        heights = np.maximum(np.maximum(trunk.reach, reach), right.part.reach)
        heights += trunk.rise + rise + right.part.rise
        minima, basin = np.unique(_downhill(heights), return_inverse=True)
        basins[pose] = count + basin.reshape(heights.shape)
        found.append([np.full(len(minima), pose), *np.divmod(minima, len(ROLLS))])
        count += len(minima)
        yield
    states = np.hstack(found)
    lefts, rights, rolls = states
    bodies = _Bodies(trunk, left.part, lefts, right.part, rights)
    resting = bodies.heights(rolls)
    reaches = left.part.reach[lefts, rolls], right.part.reach[rights, rolls]
    touching = np.maximum(np.maximum(*reaches), trunk.reach[rolls]) - 0.05 * size
    lopsided = left.lopsided[lefts, rolls] & (reaches[0] > touching)
    lopsided |= right.lopsided[rights, rolls] & (reaches[1] > touching)
    yield
    chancy = _turn(rolls, bodies.slide(rolls, 1, _DOUBT * size))
    yield
    chancy += _turn(rolls, bodies.slide(rolls, -1, _DOUBT * size))
    unease = _LOPSIDED * lopsided + _CHANCY * chancy

    successors, costs = [], []
    for side, poses, other, others in ((left, lefts, right, rights), (right, rights, left, lefts)):
        # A body that lies on these legs alone is carried round as they turn, and they stay put.
        carried = np.ones(count, dtype=bool)
        for beside in ((rolls - 1) % len(ROLLS), (rolls + 1) % len(ROLLS)):
            remainder = np.maximum(other.part.reach[others, beside], trunk.reach[beside])
            carried &= side.part.reach[poses, beside] > remainder
        for move, halfway in enumerate(side.halfway):
            yield
            half = np.rint(side.turns[:, move] / (2 * _STEP)).astype(np.intp)[poses] * carried
            start = (rolls - half) % len(ROLLS)
            midway = _Bodies(trunk, halfway, poses, other.part, others)
            rolled = midway.slide(midway.slide(start, 1), -1)
            rolled = (rolled - half * (rolled == start)) % len(ROLLS)
            yield
            moved = side.neighbours[poses, move]
            to = (moved, rights) if side is left else (lefts, moved)
            successor = basins[(*to, rolled)]
            lifting = 2.0 * (midway.heights(start) - resting) * (robot.mass * GRAVITY)
            possible = (moved >= 0) & (lifting < _USABLE_EFFORT * side.work[poses, move])
            jolt = np.maximum(resting - resting[successor], 0.0) / (_JOLT * size)
            yield
            ended = _Bodies(trunk, left.part, to[0], right.part, to[1])
            risk = ended.risk((start - half) % len(ROLLS), rolls[successor], _DOUBT * size)
            successors.append(successor)
            cost = 1.0 + jolt**2 + unease[successor] + _MARGINAL * risk
            cost += (_RUBBING * side.rubbing[:, move] ** 2)[poses]
            costs.append(np.where(possible, cost, np.inf))

    is_up = (lefts == left.rest) & (rights == right.rest) & (np.abs(ROLLS[rolls]) < _UPRIGHT)
    values, before = np.where(is_up, 0.0, np.inf), np.empty(0)
    while not np.array_equal(values, before):
        before = values
        for successor, cost in zip(successors, costs, strict=True):
            values = np.minimum(values, cost + values[successor])
            yield
    return RightingPolicy(
        robot, trunk, left, right, basins, states, np.array(successors), np.array(costs), values
    )


def _index(roll: float) -> int:
    return round((roll + math.pi) / _STEP) % len(ROLLS)


def _turn(start: Indices, end: Indices) -> Floats:
    """The angle between rolls, the short way round."""
    angle: Floats = np.abs((ROLLS[end] - ROLLS[start] + math.pi) % math.tau - math.pi)
    return angle


def _downhill(heights: Floats) -> Indices:
    """For each entry, the flat index of the local minimum that it slides to along its ring."""
    places = np.arange(heights.size).reshape(heights.shape)
    ahead, behind = np.roll(heights, -1, axis=1), np.roll(heights, 1, axis=1)
    lower = np.where(ahead < behind, np.roll(places, -1, axis=1), np.roll(places, 1, axis=1))
    goes: Indices = np.where(np.minimum(ahead, behind) < heights, lower, places).ravel()
    for _ in range(heights.shape[1].bit_length()):
        goes = goes[goes]
    return goes
