"""Support functions of the robot seen from the front, for a lattice of poses of each side's legs.

A body that is rolled by θ about its x axis has "up" at (y, z) = (sin θ, cos θ). A part's support
function is how far it reaches below the root link at each θ. That of the whole is the greatest of
its parts', so the two sides can be tabulated apart.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import Flags, Floats, Indices
from robocn_ros.locomotion.envelope.sampling import Work
from robocn_ros.model.description import moved
from robocn_ros.model.robot import Leg, Robot

ROLLS = np.linspace(-math.pi, math.pi, 72, endpoint=False)
_UPS = np.array([np.sin(ROLLS), np.cos(ROLLS)])
_MOST_POSES = 170  # of one side: the search grows with its square
_SPANS = (1.6, math.pi, 1.4)  # rad either way from the stance, of hip roll, hip pitch and knee
_CLEARANCE = 0.06  # of the hip height, between the trunk and the middle line of a leg
_DEEPEST = 1.5  # clearances
_ALONG = np.linspace(0.0, 1.0, 7)[1:, None, None]
_DIRECTIONS = np.array([each for each in itertools.product(range(-2, 3), repeat=3) if any(each)])


class Silhouette(NamedTuple):
    """Some links, at each of ROLLS.

    Attributes:
        reach: The support function, in metres.
        rise: What their mass adds to the height of the centre of mass over the root link.
    """

    reach: Floats
    rise: Floats


class Side(NamedTuple):
    """The legs of one side, which move as one. Arrays have a row for each pose.

    Attributes:
        joints: Their indices in Robot.joint_names.
        lopsided: By roll: the legs' lowest points are all ahead of the weight, or all behind.
        neighbours: The pose that each move of one joint leads to, or -1.
        halfway: For each move, the legs when it is half made.
        work: For each move, the most that its motors can do over it, in joules.
        turns: For each move, how far it rolls the legs about the body's x axis.
        rubbing: For each move, how far the legs come inside their clearance of the trunk, of 1.
        rest: The row of the rest pose.
    """

    joints: list[int]
    poses: Floats
    part: Silhouette
    lopsided: Flags
    neighbours: Indices
    halfway: list[Silhouette]
    work: Floats
    turns: Floats
    rubbing: Floats
    rest: int

    def nearest(self, joints: Floats) -> int:
        """The pose that is least far from some positions of all the robot's joints."""
        return int(np.square(self.poses - joints[self.joints]).sum(axis=1).argmin())


class Outliner:
    """Measures a robot that has legs on both sides."""

    def __init__(self, robot: Robot) -> None:
        self._robot, self._model, self._data = robot, robot.model, robot.model.createData()
        self._balls: dict[int, Floats] = {}

    def outline(self) -> Work[tuple[Silhouette, Side, Side]]:
        """All that is not a leg, the left legs, and the right."""
        robot = self._robot
        yield from self._gather()
        self._pose(robot.rest)
        in_legs = {body for leg in robot.legs for body in self._bodies(leg)}
        trunk = self._part([body for body in range(1, self._model.njoints) if body not in in_legs])
        middle = np.mean([leg.home[1] for leg in robot.legs])
        left = yield from self._side([leg for leg in robot.legs if leg.home[1] > middle], middle)
        right = yield from self._side([leg for leg in robot.legs if leg.home[1] <= middle], middle)
        return trunk, left, right

    def _gather(self) -> Work[None]:
        """Reduce each rigid body's shapes to their outermost balls."""
        robot, model = self._robot, self._model
        found = {body: [np.zeros((1, 4))] for body in range(1, model.njoints)}
        links = robot.description.links
        has_collisions = any(link.collisions for link in links.values())
        directions = _DIRECTIONS / np.linalg.norm(_DIRECTIONS, axis=1, keepdims=True)
        for name, link in links.items():
            frame = model.frames[robot.link_frame(name)]
            for solid in link.collisions if has_collisions else link.visuals:
                balls = moved(solid.balls(), frame.placement.homogeneous)
                if len(balls):
                    outermost = (directions @ balls[:, :3].T).argmax(axis=1)
                    found[frame.parentJoint].append(balls[np.unique(outermost)])
                    yield
        for leg in robot.legs:
            frame = model.frames[leg.frame]
            patch = np.array([(x, y, 0.0, leg.radius) for x, y in leg.patch])
            found[frame.parentJoint].append(moved(patch, frame.placement.homogeneous))
        self._balls = {body: np.vstack(balls) for body, balls in found.items()}
        self._pose(robot.rest)
        solids = [moved(balls, self._data.oMi[1].homogeneous) for balls in found[1]]
        self._lows = np.array([(each[:, :3] - each[:, 3:]).min(axis=0) for each in solids])
        self._highs = np.array([(each[:, :3] + each[:, 3:]).max(axis=0) for each in solids])

    def _pose(self, joints: Floats) -> None:
        joints = joints.copy()
        self._robot.couple(joints)
        configuration = self._robot.upright_configuration(joints)
        pin.framesForwardKinematics(self._model, self._data, configuration)

    def _bodies(self, leg: Leg) -> list[int]:
        return list(self._model.subtrees[leg.joints[0] + 2])

    def _placed(self, bodies: Sequence[int]) -> Floats:
        return np.vstack([moved(self._balls[b], self._data.oMi[b].homogeneous) for b in bodies])

    def _moment(self, bodies: Sequence[int]) -> Floats:
        inertias, places = self._model.inertias, self._data.oMi
        moments = [inertias[b].mass * places[b].act(inertias[b].lever) for b in bodies]
        moment: Floats = np.sum(moments, axis=0) / self._robot.mass
        return moment

    def _part(self, bodies: Sequence[int]) -> Silhouette:
        return Silhouette(
            _depths(self._placed(bodies)).max(axis=0), self._moment(bodies)[1:] @ _UPS
        )

    def _marks(self, leg: Leg) -> Floats:
        """Points along a leg, from its second joint to its foot."""
        ends = [self._data.oMi[joint + 2].translation for joint in leg.joints[1:]]
        points = np.array([*ends, self._data.oMf[leg.frame].translation])
        between = points[:-1] + (points[1:] - points[:-1]) * _ALONG
        return np.vstack([points[0], between.reshape(-1, 3)])

    def _gaps(self, legs: Sequence[Leg]) -> Floats:
        """How far each mark is outside the boxes round the trunk's shapes."""
        marks = np.vstack([self._marks(leg) for leg in legs])[:, None]
        gaps: Floats = np.maximum(self._lows - marks, marks - self._highs).max(axis=2).min(axis=1)
        return gaps

    def _mirroring(self, legs: Sequence[Leg], count: int) -> Floats:
        """How all joints move for a radian of each of the first leg's, to look alike in front."""
        rest = self._robot.rest
        mirroring = np.zeros((count, len(rest)))

        def seen(leg: Leg, place: int, turn: float) -> Floats:
            self._pose(rest + turn * (np.arange(len(rest)) == leg.joints[place]))
            middle: Floats = self._marks(leg)[:, 1:].mean(axis=0)
            return middle

        for place, leg in itertools.product(range(count), legs):
            own, first = (seen(one, place, 0.1) - seen(one, place, -0.1) for one in (leg, legs[0]))
            mirroring[place, leg.joints[place]] = math.copysign(1.0, own @ first)
        return mirroring

    def _lattice(self, mirroring: Floats) -> list[Floats]:
        """Each joint's offsets from the rest pose, as fine as _MOST_POSES allows."""
        robot, ranges = self._robot, []
        for signs, span in zip(mirroring, _SPANS[-len(mirroring) :], strict=True):
            lower = np.maximum(robot.lower + 0.03, robot.stance - span)
            upper = np.minimum(robot.upper - 0.03, robot.stance + span)
            ends = np.sort((np.array([lower, upper]) - robot.rest) * signs, axis=0)[:, signs != 0]
            ranges.append((min(ends[0].max(), 0.0), max(ends[1].min(), 0.0)))
        for step in itertools.count(0.3, 0.02):
            axes = [
                np.unique([x for end in ends for x in np.linspace(0, end, _count(end, step))])
                for ends in ranges
            ]
            if math.prod(map(len, axes)) <= _MOST_POSES:
                break
        return axes

    def _side(self, legs: Sequence[Leg], middle: float) -> Work[Side]:
        robot = self._robot
        mirroring = self._mirroring(legs, min(len(_SPANS), *(len(leg.joints) for leg in legs)))
        axes = self._lattice(mirroring)
        self._pose(robot.rest)
        clearance = _CLEARANCE * robot.hip_height
        # A file's shapes may overlap at a hip, so what the rest pose has is allowed.
        usual = np.minimum(self._gaps(legs), clearance)
        spins = np.zeros(len(robot.rest))
        for joint in legs[0].joints:
            if (moving := robot.description.moving[joint]).kind == "revolute":
                spins[joint] = self._data.oMi[joint + 2].rotation[0] @ moving.axis
        centre = self._moment(range(1, self._model.njoints))[0]

        def rubbing() -> float:
            return max(float((usual - self._gaps(legs)).max()) / clearance, 0.0)

        def clashes() -> Flags:
            """Marks that are over on the other side, and feet that are past the next leg's."""
            marks = [self._marks(leg) for leg in legs]
            across = (np.vstack(marks)[:, 1] - middle) * (legs[0].home[1] - middle) < 0.0
            passed = [a[-1, 0] < b[-1, 0] for a, b in itertools.pairwise(marks)]
            return np.concatenate([across, passed]) > 0

        allowed, bodies = clashes(), [body for leg in legs for body in self._bodies(leg)]
        rows: dict[tuple[int, ...], int] = {}
        poses: list[Floats] = []
        parts, lopsided, rubs = [], [], []
        for node in itertools.product(*(range(len(axis)) for axis in axes)):
            pose = robot.rest + [axis[i] for axis, i in zip(axes, node, strict=True)] @ mirroring
            self._pose(pose)
            if not (clashes() & ~allowed).any() and (rub := rubbing()) < _DEEPEST:
                rows[node] = len(poses)
                rubs.append(rub)
                poses.append(pose)
                parts.append(self._part(bodies))
                ends = (self._placed(self._bodies(leg)) for leg in (legs[0], legs[-1]))
                front, hind = (balls[_depths(balls).argmax(axis=0), 0] for balls in ends)
                lopsided.append(np.minimum(front - centre, centre - hind) < 0.1 * robot.hip_height)
            yield

        moves = np.vstack([np.eye(len(axes), dtype=int), -np.eye(len(axes), dtype=int)])
        neighbours = np.array([[rows.get(tuple(m + node), -1) for m in moves] for node in rows])
        table = np.array(poses)
        middles, worst = {}, np.array(rubs)[neighbours]
        for row, move in np.argwhere(neighbours[:, : len(axes)] >= 0).tolist():
            other = neighbours[row, move]
            self._pose((table[row] + table[other]) / 2)
            middles[row, other] = middles[other, row] = self._part(bodies)
            both = [row, other], [move, move + len(axes)]
            worst[both] = np.maximum(worst[both], rubbing())
            yield
        changes = table[neighbours] - table[:, None]
        joints = [joint for leg in legs for joint in leg.joints]
        return Side(
            joints,
            table[:, joints],
            _stacked(parts),
            np.array(lopsided),
            neighbours,
            [
                _stacked([middles.get(ends, parts[0]) for ends in enumerate(to)])
                for to in neighbours.T
            ],
            np.abs(changes) @ robot.effort,
            changes @ spins,
            worst,
            int(np.abs(table - robot.rest).sum(axis=1).argmin()),
        )


def _stacked(parts: Sequence[Silhouette]) -> Silhouette:
    return Silhouette(*map(np.array, zip(*parts, strict=True)))


def _count(end: float, step: float) -> int:
    """How many points span from 0 to `end`. An end that is hardly away is left out."""
    return 1 + math.ceil(abs(end) / step - 0.25)


def _depths(balls: Floats) -> Floats:
    """How far each ball reaches below the root link, at each roll."""
    depths: Floats = balls[:, 3:] - balls[:, 1:3] @ _UPS
    return depths
