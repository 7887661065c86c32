"""Force distribution: the ground forces that best give the body a wrench, by a quadratic program.

    minimise  ‖W (Σ [f; r × f] − wrench)‖² + ε Σ ‖f‖²
    with each f inside a friction pyramid, and each joint's torque, bias − Jᵀf, inside its limit.

See Focchi and others, "High-slope terrain locomotion for torque-controlled quadruped robots", 2017.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from robocn_ros.core.arrays import GRAVITY, Floats
from robocn_ros.core.errors import require
from robocn_ros.locomotion.reactive.build import Build

_WEIGHTS = (1.0, 1.0, 2.0, 6.0, 6.0, 3.0)  # force in weights, then moment in weights × hip heights
_ROLL = 3.0
_FRICTION = 0.55
_EVENNESS = 1e-3
_LEAST_PUSH, _MOST_PUSH = 0.02, 2.0  # of the weight
_MOST_ITERATIONS = 100  # bounds the time that a tick can take
_CROSS = np.array([np.cross(axis, np.eye(3)).T for axis in np.eye(3)])


class ForceDistribution:
    """Solves for the forces on the feet that are down, with DAQP."""

    def __init__(self, build: Build) -> None:
        self._solve = require("daqp", "control:=torque", "pip install daqp").solve
        robot = build.robot
        self._weight, self._effort = robot.mass * GRAVITY, robot.effort
        self._scale = np.array(_WEIGHTS) / np.repeat([1.0, build.size], 3)
        self._problems: dict[tuple[int, ...], tuple[Floats, ...]] = {}
        self._joints = [list(leg.joints) for leg in robot.legs]
        self._owned: dict[tuple[int, ...], list[int]] = {}
        self.friction = _FRICTION

    def forces(
        self,
        down: tuple[int, ...],
        ramps: Sequence[float],
        arms: Floats,
        wrench: Floats,
        jacobians: Floats,
        bias: Floats,
        nose: Floats,
    ) -> Floats | None:
        """A row for each leg in `down`, in newtons; None if the solver failed.

        Args:
            ramps: The share of the most force that each of those may take.
            arms: Their contact points, from the centre of mass.
            wrench: The force, and its moment about the centre of mass.
            jacobians: Theirs, stacked: three rows each, and a column for each joint.
            bias: The joints' torques with nothing under the feet.
        """
        if down not in self._problems:
            self._problems[down] = self._problem(down)
        mapping, evenness, rows, upper, lower, cone = self._problems[down]
        count, owned = 3 * len(down), self._owned[down]
        mapping[3:] = (
            (arms.dot(_CROSS.reshape(3, 9)).reshape(-1, 3, 3) * self._scale[3:, None])
            .transpose(1, 0, 2)
            .reshape(3, count)
        )
        pyramid = 4 * len(down)
        rows[:pyramid, 2::3] = cone * self.friction
        effort, held = self._effort[owned], bias[owned]
        rows[pyramid:] = jacobians.T[owned] * (self._weight / effort)[:, None]
        # Zero force must always be allowed, or a swinging body could make it infeasible.
        held = (held / effort).clip(-0.7, 0.7)
        upper[count + pyramid :], lower[count + pyramid :] = held + 1.0, held - 1.0
        upper[2:count:3] = np.multiply(ramps, _MOST_PUSH)
        wanted = wrench * self._scale / self._weight
        x, y, _ = nose.tolist()
        weights = np.eye(6)
        weights[3:5, 3:5] += (_ROLL - 1) * np.array([[x * x, x * y], [x * y, y * y]])
        mapping, wanted = weights.dot(mapping), weights.dot(wanted)
        shares, _, status, _ = self._solve(
            mapping.T.dot(mapping) + evenness,
            -wanted.dot(mapping),
            rows,
            upper,
            lower,
            iter_limit=_MOST_ITERATIONS,
        )
        if status < 1 or not np.isfinite(shares.sum()):
            return None
        forces: Floats = shares.reshape(-1, 3) * self._weight
        return forces

    def _problem(self, down: tuple[int, ...]) -> tuple[Floats, ...]:
        """The parts that depend only on which feet are down. Forces are in weights."""
        feet = len(down)
        owned = self._owned[down] = sorted({joint for leg in down for joint in self._joints[leg]})
        mapping = np.zeros((6, 3 * feet))
        mapping[:3] = np.tile(np.diag(self._scale[:3]), feet)
        faces = np.array([[1.0, 0, 0], [-1.0, 0, 0], [0, 1.0, 0], [0, -1.0, 0]])
        rows = np.vstack([np.kron(np.eye(feet), faces), np.zeros((len(owned), 3 * feet))])
        cone = np.kron(np.eye(feet), -np.ones((4, 1)))
        upper = np.concatenate([np.full(3 * feet, 10.0), np.zeros(len(rows))])
        lower = np.concatenate(
            [np.tile((-10.0, -10.0, _LEAST_PUSH), feet), np.full(len(rows), -1e9)]
        )
        evenness = np.diag(np.tile((4.0, 4.0, 1.0), feet)) * _EVENNESS
        return mapping, evenness, rows, upper, lower, cone
