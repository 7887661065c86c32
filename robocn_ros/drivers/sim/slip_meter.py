"""How far loaded feet slide over the floor."""

from __future__ import annotations

import math
from typing import Any

from robocn_ros.core.arrays import GRAVITY, Floats, Indices
from robocn_ros.drivers.sim.body import PhysicsBody

_CHATTER = 0.08
"""Seconds. A foot that is seen loaded again sooner has not stepped but skipped, as sliders do."""

_LOADED = 0.05  # of an even share of the weight


class SlipMeter:
    """Follows the bits of each foot that touch the floor, so rolling does not count as sliding.

    Attributes:
        metres: The distance slid so far, as the mean over the feet.
    """

    def __init__(self, body: PhysicsBody) -> None:
        feet = len(body.foot_frames)
        self._foot_of: list[int] = body.foot_of.tolist()
        self._least_force = _LOADED * body.robot.mass * GRAVITY / max(feet, 1)
        self._loaded_at = [-math.inf] * feet
        self._marks: list[list[tuple[int, Floats, Floats, float]]] = [[] for _ in range(feet)]
        self.metres = 0.0

    def forget(self) -> None:
        """The robot has been moved, and that is no slide."""
        self._loaded_at = [-math.inf] * len(self._marks)

    def update(
        self, time: float, poses: Any, bodies: Indices, points: Floats, normal_forces: Floats
    ) -> None:
        """Add the sliding since the last call. `poses` holds each joint's Pinocchio placement."""
        pressing: list[list[tuple[int, Floats, float]]] = [[] for _ in self._marks]
        for body, point, force in zip(bodies.tolist(), points, normal_forces.tolist(), strict=True):
            if force > 0.0 and self._foot_of[body] >= 0:
                pressing[self._foot_of[body]].append((body, point, force))
        totals = [sum(force for _, _, force in contacts) for contacts in pressing]
        for foot, total in enumerate(totals):
            if total < self._least_force:
                continue
            if time - self._loaded_at[foot] < _CHATTER:
                for body, on_foot, on_floor, share in self._marks[foot]:
                    x, y, _ = (poses[body].act(on_foot) - on_floor).tolist()
                    self.metres += share * math.hypot(x, y) / len(totals)
            self._loaded_at[foot] = time
            self._marks[foot] = [
                (body, poses[body].actInv(point), point, force / total)
                for body, point, force in pressing[foot]
            ]
