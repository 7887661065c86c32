"""One leg's kinematics for many poses at once, for searching out a stance."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from robocn_ros.core.arrays import Floats
from robocn_ros.model.discovery.feet import FootShape
from robocn_ros.model.discovery.limbs import Limb

_LARGEST_TURN = 0.5  # rad per step
_CROSS = np.array([np.cross(np.eye(3), axis) for axis in np.eye(3)])


def skew(vectors: Floats) -> Floats:
    """The matrices that take the cross product with each vector."""
    matrices: Floats = (vectors @ _CROSS.reshape(3, 9)).reshape(*vectors.shape, 3)
    return matrices


class Poses(NamedTuple):
    """A leg in the body frame. Each field's first axis counts the poses.

    `turn` is the foot's rotation since the neutral pose. `jacobian` has the foot's velocity in leg
    lengths and then its angular velocity, with a column for each motor.
    """

    anchors: Floats
    axes: Floats
    foot: Floats
    turn: Floats
    jacobian: Floats


class LegChain:
    """A leg in the body frame, with a coordinate for each motor.

    Attributes:
        neutral, lower, upper: For each motor.
        middle: The middle of each motor's range, or neutral if it can turn right round.
        unit: What each motor's motion is compared to: a radian, or the leg's length.
        task: Weights on the foot's six errors. Callers zero what the leg cannot control.
    """

    def __init__(
        self,
        limb: Limb,
        foot: FootShape,
        upright: Floats,
        neutral: Mapping[str, float],
        ranges: Mapping[str, tuple[float, float]],
    ) -> None:
        self.limb, self.foot = limb, foot
        self.anchors, self.axes = limb.anchors @ upright.T, limb.axes @ upright.T
        self.tip: Floats = upright @ foot.centre
        path = np.vstack([self.anchors, self.tip])
        self.length = float(np.linalg.norm(np.diff(path, axis=0), axis=1).sum())
        self.neutral = np.array([neutral[name] for name in limb.motors])
        self.lower, self.upper = np.array([ranges[name] for name in limb.motors]).T
        bounded = self.upper - self.lower < 6.0
        self.middle = np.where(bounded, [self.lower, self.upper], self.neutral).mean(axis=0)
        self.slides = np.array([joint.kind == "prismatic" for joint in limb.joints])
        self._drive = np.zeros((len(limb.joints), len(limb.motors)))
        for row, joint in zip(self._drive, limb.joints, strict=True):
            source, multiplier, _ = joint.follows or (joint.name, 1.0, 0.0)
            row[limb.motors.index(source)] = multiplier
        self.unit = np.where(self.slides @ np.abs(self._drive) > 0, self.length, 1.0)
        self._skews = skew(self.axes)
        self._squares = self._skews @ self._skews
        self._sole = None if foot.sole is None else upright @ foot.sole.T
        self.task = np.diag([1.0] * 3 + ([0.0] * 3 if foot.sole is None else [1.0, 1.0, 0.1]))

    def poses(self, positions: Floats) -> Poses:
        """Forward kinematics for each row of motor positions."""
        count = len(positions)
        moves = (positions - self.neutral) @ self._drive.T
        angles = (moves * ~self.slides)[..., None, None]
        turns = np.eye(3) + np.sin(angles) * self._skews + (1 - np.cos(angles)) * self._squares
        anchors, axes = np.empty((2, count, len(self.axes), 3))
        turn, place = np.tile(np.eye(3), (count, 1, 1)), self.anchors[0]
        for index, link in enumerate(np.diff(np.vstack([self.anchors, self.tip]), axis=0)):
            anchors[:, index], axes[:, index] = place, turn @ self.axes[index]
            turn = turn @ turns[:, index]
            place = place + turn @ link
            if self.slides[index]:
                place = place + axes[:, index] * moves[:, index, None]
        swept = (skew(axes) @ (place[:, None] - anchors)[..., None])[..., 0]
        linear = np.where(self.slides[:, None], axes, swept) / self.length
        columns = np.concatenate([linear, axes * ~self.slides[:, None]], axis=2)
        return Poses(anchors, axes, place, turn, columns.transpose(0, 2, 1) @ self._drive)

    def errors(self, poses: Poses, targets: Floats) -> Floats:
        """How far each foot is from its target and, for a sole, from lying flat; weighted."""
        error = np.zeros((len(poses.foot), 6))
        error[:, :3] = (targets - poses.foot) / self.length
        if self._sole is not None:
            tilt = poses.turn @ self._sole
            error[:, 3:] = (tilt[:, [1, 2, 0], [2, 0, 1]] - tilt[:, [2, 0, 1], [1, 2, 0]]) / 2
        weighted: Floats = error @ self.task.T
        return weighted

    def solve(self, starts: Floats, targets: Floats, steps: int = 12) -> tuple[Floats, Floats]:
        """Move each start toward its target within the limits. Returns positions and misses."""
        positions = np.clip(starts, self.lower, self.upper)
        identity = np.eye(len(self.neutral))
        for _ in range(steps):
            poses = self.poses(positions)
            error = self.errors(poses, targets)[..., None]
            rows = (self.task @ poses.jacobian * self.unit).transpose(0, 2, 1)
            push = (rows @ error)[..., 0]
            stuck = np.where(push > 0, positions >= self.upper, positions <= self.lower)
            rows = rows * ~stuck[..., None]
            damping = 1e-6 + 0.1 * (error**2).sum(axis=1, keepdims=True)
            change = np.linalg.solve(
                rows @ rows.transpose(0, 2, 1) + damping * identity, rows @ error
            )
            largest = np.abs(change).max(axis=1)
            change = change[..., 0] * _LARGEST_TURN / np.maximum(largest, _LARGEST_TURN)
            positions = np.clip(positions + change * self.unit, self.lower, self.upper)
            if largest.max() < 1e-7:
                break
        return positions, np.linalg.norm(self.errors(self.poses(positions), targets), axis=1)
