"""How one leg would naturally stand: under the body or sprawled, and which way its knee points."""

from __future__ import annotations

import itertools
import math

import numpy as np

from robocn_ros.core.arrays import Floats
from robocn_ros.model.discovery.chain import LegChain, Poses
from robocn_ros.model.discovery.limbs import PARALLEL, across

_BEND, _BEND_OVER_SOLE = math.radians(82), math.radians(56)
# Enough room for a foot, in leg lengths: along, across, up and down.
_STRIDES, _STRIDES_ON_SOLES = (0.16, 0.07, 0.12, 0.036), (0.08, 0.04, 0.05, 0.05)
_X, _Y, _Z = np.eye(3)


class LegPosture:
    """A leg's natural pose, in the body frame.

    Attributes:
        front, side: Whether it is in the front half; and +1 on the left, -1 on the right.
        sprawled: The leg swings about an upright first joint, and stands out from the body.
        knee, thigh: Which of the leg's joints is the knee, if any, and which starts the thigh.
        outward: The level direction in which the foot would move to widen the stance.
        target: Where the foot would stand.
    """

    def __init__(self, chain: LegChain, middle: Floats, biped: bool) -> None:
        """`middle` is the mean of the hips."""
        self.chain = chain
        self.front = bool(chain.anchors[0, 0] > middle[0] - 0.02 * chain.length)
        self.side = math.copysign(1.0, chain.anchors[0, 1] - middle[1])
        on_sole = chain.foot.sole is not None
        swings = abs(chain.axes[0, 2]) > 0.8 and not chain.slides[0]
        flat = abs(chain.axes[1] @ chain.axes[:3][-1]) > PARALLEL
        self.sprawled = bool(swings and flat) and not on_sole and not biped
        self._end = chain.anchors[-1] if on_sole else chain.tip
        self.knee, self.thigh = self._find_knee()
        self.outward: Floats = self.side * _Y
        self.target = self._sprawled_target(middle) if self.sprawled else self._hanging_target()
        if len(chain.neutral) == 2 or (np.abs(chain.axes @ chain.axes[0]) > PARALLEL).all():
            free = self.outward if self.sprawled else chain.axes[~chain.slides][-1:].sum(axis=0)
            chain.task[:3, :3] -= np.outer(free, free)
        if on_sole and np.sum(np.abs(chain.axes[:, 0]) > 0.7) < 2:
            chain.task[1, 1] = 0.0  # With no ankle roll, the sole is flat at only one width.
        if np.abs(chain.axes[:, 2]).max() < 0.7:
            chain.task[5, 5] = 0.0

    def _find_knee(self) -> tuple[int | None, int]:
        """The knee is the joint with the most leg on both sides of it."""
        chain = self.chain
        best: tuple[int | None, int] = None, len(chain.axes) - 1
        most = 0.08 * chain.length
        for knee, (anchor, axis) in enumerate(zip(chain.anchors, chain.axes, strict=True)):
            earlier = [i for i in range(knee) if abs(chain.axes[i] @ axis) > PARALLEL]
            earlier = earlier or list(range(int(self.sprawled), knee))[-1:]
            if earlier and not chain.slides[knee] and not chain.slides[earlier[0]]:
                links = across(np.array([chain.anchors[earlier[0]], self._end]) - anchor, axis)
                if np.linalg.norm(links, axis=1).min() > most:
                    best, most = (knee, earlier[0]), 1.001 * np.linalg.norm(links, axis=1).min()
        return best

    def _links(self, knee: int) -> tuple[float, float]:
        """The lengths above and below the knee."""
        chain = self.chain
        last = len(chain.axes) if chain.foot.sole is None else knee + 1
        path = np.vstack([chain.anchors[self.thigh : last], self._end])
        lengths = np.linalg.norm(across(np.diff(path, axis=0), chain.axes[knee]), axis=1)
        return float(lengths[: knee - self.thigh].sum()), float(lengths[knee - self.thigh :].sum())

    def _hanging_target(self) -> Floats:
        chain = self.chain
        if self.knee is None:
            foot: Floats = chain.poses(chain.middle[None]).foot[0]
            return foot
        upper, lower = self._links(self.knee)
        bend = _BEND if chain.foot.sole is None else _BEND_OVER_SOLE
        drop = math.sqrt(upper**2 + lower**2 + 2 * upper * lower * math.cos(bend))
        axis = chain.axes[self.knee] * math.copysign(1.0, chain.axes[self.knee, 1])
        target: Floats = chain.anchors[self.thigh] - drop * _Z + chain.tip - self._end
        if abs(axis[1]) > 0.5:
            target[1] = chain.anchors[0, 1] + (chain.tip - chain.anchors[0]) @ axis
        return target

    def _sprawled_target(self, middle: Floats) -> Floats:
        chain, hip = self.chain, self.chain.anchors[0]
        # Point the leg near the middle of its swing, and enough to the side to stride forward.
        swings = np.tile(chain.neutral, (73, 1))
        centre = chain.middle[0]
        half = min(0.6 * (chain.upper[0] - chain.lower[0]) / 2, math.pi)
        swings[:, 0] = centre + np.linspace(-half, half, 73)
        poses = chain.poses(swings)
        lines = np.cross(poses.axes[:, self.thigh], _Z)
        lines /= np.maximum(np.linalg.norm(lines, axis=1, keepdims=True), 1e-9)
        lean = (poses.anchors[36, self.thigh] + 0.1 * poses.foot[36] - 1.1 * hip) @ lines[36]
        lines *= math.copysign(1.0, lean if abs(lean) > 1e-6 else lines[36] @ (hip - middle))
        wanted = math.atan2(hip[0] - middle[0], abs(hip[1] - middle[1]))
        most = math.radians(35 if self.knee is not None else 15)
        wanted = min(max(wanted, -most), most)
        turned = np.arctan2(lines[:, 0], self.side * lines[:, 1])
        best = int(((turned - wanted) ** 2 + 0.3 * (swings[:, 0] - centre) ** 2).argmin())
        self.outward = lines[best]
        axis, pivot = poses.axes[best, self.thigh], poses.anchors[best, self.thigh]
        pivot = pivot + axis * ((poses.foot[best] - pivot) @ axis)
        if self.knee is None:
            lever = float(np.linalg.norm(poses.foot[best] - pivot))
            out, down = lever * math.cos(0.7), lever * math.sin(0.7)
        else:  # The thigh slopes a little down, and the shin a little out.
            upper, lower = self._links(self.knee)
            out, down = 0.98 * upper + 0.1 * lower, 0.1 * upper + 0.95 * lower
        target: Floats = pivot + out * self.outward - down * _Z
        return target

    def knee_offsets(self, poses: Poses) -> Floats:
        """How far the knee stands out from the straight leg, as a vector in leg lengths."""
        if self.knee is None:
            return np.zeros_like(poses.foot)
        end = poses.foot if self.chain.foot.sole is None else poses.anchors[:, -1]
        top, axis = poses.anchors[:, self.thigh], poses.axes[:, self.knee]
        line = across(end - top, axis)
        line /= np.maximum(np.linalg.norm(line, axis=1, keepdims=True), 1e-9)
        return across(across(poses.anchors[:, self.knee] - top, axis), line) / self.chain.length

    def branches(self) -> dict[bool, tuple[float, Floats]]:
        """The best way to reach `target` with the knee ahead (sprawled: up), and with it not.

        Each is a cost and motor positions. It is low near the middle of the ranges, and near the
        neutral pose, so limits and a bent zero pose both tell which way the knee was meant to go.
        """
        chain, middle = self.chain, self.chain.middle
        signs = np.array(list(itertools.product((-0.7, 0.7), repeat=len(middle)))) * chain.unit
        starts = np.vstack(
            [chain.neutral + signs, middle + (2 if len(middle) < 5 else 0.5) * signs]
        )
        if len(middle) > 3:  # Spare joints keep what they start with, so start them all alike.
            starts = np.vstack([starts, middle + 0.2 * signs])
        found, misses = chain.solve(starts, self.target, steps=16)
        free = (chain.upper - chain.lower >= math.tau) & (chain.unit == 1.0)
        wrapped = found - free * math.tau * np.round((found - chain.neutral) / math.tau)
        found = np.where((chain.lower <= wrapped) & (wrapped <= chain.upper), wrapped, found)

        way = _Z + self.outward if self.sprawled else _X
        poses = chain.poses(found)
        ahead = self.knee_offsets(poses) @ way > 0
        off_centre = ((found - middle) / (chain.upper - chain.lower)) ** 2
        travel = ((found - chain.neutral) / chain.unit) ** 2
        cost = 20 * misses + 4 * off_centre.sum(axis=1) + 0.15 * travel.sum(axis=1)
        if self.sprawled and self.knee is None:  # Leaning in is as level as leaning out.
            cost += 10 * np.abs((poses.foot - self.target) @ self.outward) / chain.length
        costs = {side: np.where(ahead == side, cost, math.inf) for side in (True, False)}
        return {side: (float(each.min()), found[each.argmin()]) for side, each in costs.items()}

    def room(self, positions: Floats) -> Floats:
        """For each row, about how far the foot can move its tightest way, as a share of enough."""
        chain = self.chain
        poses = chain.poses(positions)
        rates = np.linalg.pinv(chain.task @ poses.jacobian, 1e-4) @ chain.task[:, :3]
        along, aside, up, down = _STRIDES if chain.foot.sole is None else _STRIDES_ON_SOLES
        aside *= len(chain.neutral) > 2
        moves = rates @ np.hstack([np.diag([along, aside, up]), -np.diag([along, aside, down])])
        ahead = np.where(
            moves > 0, (chain.upper - positions)[..., None], (positions - chain.lower)[..., None]
        )
        # Far more than a radian for one stride means that the leg is near a singularity.
        ahead = np.minimum(ahead, 0.9 * chain.unit[:, None])
        room: Floats = (ahead / np.maximum(np.abs(moves), 1e-9)).min(axis=(1, 2))
        return room
