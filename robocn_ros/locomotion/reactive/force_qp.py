"""Force distribution: the ground forces that best give the body a wrench, by a quadratic program.

    minimise  ‖W (Σ [f; r × f] − wrench)‖² + ε Σ ‖f‖²
    with each f inside a friction pyramid, and each joint's torque, bias − Jᵀf, inside its limit.

See Focchi and others, "High-slope terrain locomotion for torque-controlled quadruped robots", 2017.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robocn_ros.core.arrays import GRAVITY, Floats, Indices
from robocn_ros.core.errors import require
from robocn_ros.locomotion.reactive.build import Build

# Of the force in weights: level, then upward. Of the moment in weights × hip heights: roll, pitch
# and yaw. A trunk turns about its length most easily, so an error there matters most.
_FORCE_WEIGHTS, _MOMENT_WEIGHTS = (1.0, 2.0), (18.0, 6.0, 3.0)
_EVENNESS = 1e-3
_LEAST_PUSH, _MOST_PUSH = 0.02, 2.0  # of the weight
_MOST_ITERATIONS = 100  # bounds the time that a tick can take


class _Problem(NamedTuple):
    """The arrays of the program for one set of feet. Each solve writes over parts of them."""

    joints: Indices
    wrench: Floats
    evenness: Floats
    rows: Floats
    slopes: Indices  # where the friction stands in `rows`
    upper: Floats
    lower: Floats


class ForceDistribution:
    """Solves for the forces on the feet that are down, with DAQP."""

    def __init__(self, build: Build) -> None:
        self._solve = require("daqp", "control:=torque", "pip install daqp").solve
        self._robot = build.robot
        self._weight = build.robot.mass * GRAVITY
        self._moment_weights = [weight / build.size for weight in _MOMENT_WEIGHTS]
        self._problems: dict[tuple[int, ...], _Problem] = {}

    def forces(
        self,
        ramps: dict[int, float],
        arms: Sequence[Sequence[float]],
        wrench: Sequence[float],
        facing: complex,
        jacobians: Floats,
        bias: Floats,
        friction: float,
    ) -> Floats | None:
        """The forces in newtons, x, y and z for each leg of `ramps`; None if the solver failed.

        Args:
            ramps: For each leg that is down, the share of the most force that it may take.
            arms: Their contact points, from the centre of mass.
            wrench: The force, and its moment about the centre of mass.
            facing: The body's heading, as a unit x + iy.
            jacobians: Theirs, stacked: three rows each, and a column for each joint.
            bias: The joints' torques with nothing under the feet.
            friction: The coefficient along x and y, which allows √2 times as much between them.
        """
        down = tuple(ramps)
        if down not in self._problems:
            self._problems[down] = self._problem(down)
        joints, mapping, evenness, rows, slopes, upper, lower = self._problems[down]
        (roll, pitch, yaw), cos, sin = self._moment_weights, facing.real, facing.imag
        ax, ay, bx, by = roll * cos, roll * sin, -pitch * sin, pitch * cos
        columns: list[float] = []
        for x, y, z in arms:
            columns += ay * z, by * z, -yaw * y, -ax * z, -bx * z, yaw * x
            columns += ax * y - ay * x, bx * y - by * x, 0.0
        mapping[:, 3:].flat[:] = columns
        (level, upward), (fx, fy, fz, mx, my, mz) = _FORCE_WEIGHTS, wrench
        wanted = (
            level * fx,
            level * fy,
            upward * fz,
            ax * mx + ay * my,
            bx * mx + by * my,
            yaw * mz,
        )

        effort = self._robot.effort
        rows.put(slopes, -friction)
        rows[-len(joints) :] = (jacobians * (self._weight / effort)).take(joints, axis=1).T
        # Little force must always be allowed, or a leg that is being flung would leave no answer.
        held = np.minimum(np.maximum((bias / effort).take(joints), -0.7), 0.7)
        upper[-len(joints) :], lower[-len(joints) :] = held + 1.0, held - 1.0
        upper[2 : len(mapping) : 3] = [ramp * _MOST_PUSH for ramp in ramps.values()]
        hessian, gradient = mapping.dot(mapping.T) + evenness, mapping.dot(wanted) / -self._weight
        shares, cost, status, _ = self._solve(
            hessian, gradient, rows, upper, lower, iter_limit=_MOST_ITERATIONS
        )
        return shares * self._weight if status > 0 and math.isfinite(cost) else None

    def _problem(self, down: tuple[int, ...]) -> _Problem:
        """The unknowns are the forces, in weights. Their bounds come first, as DAQP has it."""
        feet, (level, upward) = len(down), _FORCE_WEIGHTS
        joints = np.array([joint for leg in down for joint in self._robot.legs[leg].joints])
        wrench = np.zeros((3 * feet, 6))
        wrench[:, :3] = np.tile(np.diag([level, level, upward]), (feet, 1))
        faces = np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]])
        rows = np.vstack([np.kron(np.eye(feet), faces), np.zeros((len(joints), 3 * feet))])
        slopes = np.flatnonzero(np.kron(np.eye(feet), np.tile((0, 0, 1), (4, 1))))
        upper = np.concatenate([np.full(3 * feet, _MOST_PUSH), np.zeros(len(rows))])
        least = np.tile((-_MOST_PUSH, -_MOST_PUSH, _LEAST_PUSH), feet)
        lower = np.concatenate([least, np.full(len(rows), -1e9)])
        evenness = np.diag(np.tile((4.0, 4.0, 1.0), feet)) * _EVENNESS
        return _Problem(joints, wrench, evenness, rows, slopes, upper, lower)
