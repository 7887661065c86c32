"""Force distribution: the ground forces that best give the body a wrench, by a quadratic program.

    minimise  ‖W (Σ [f; r × f] − wrench)‖² + ε Σ ‖f‖²
    with each f inside a friction pyramid, and each joint's torque, bias − Jᵀf, inside its limit.

See Focchi and others, "High-slope terrain locomotion for torque-controlled quadruped robots", 2017.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from operator import le
from typing import NamedTuple

import eigenpy
import numpy as np

from robocn_ros.core.arrays import GRAVITY, Floats, Indices, within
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

    axes: Indices  # the feet's rows in the Jacobian of all
    joints: Indices
    evenness: Floats
    rows: Floats
    slopes: Indices  # where the friction stands in `rows`
    upper: Floats
    lower: Floats


class ForceDistribution:
    """Solves for the forces on the feet that are down; with DAQP, if a constraint binds."""

    def __init__(self, build: Build) -> None:
        self._daqp = require("daqp", "control:=torque", "pip install daqp").solve
        self._robot, self._most_effort = build.robot, build.robot.effort.tolist()
        self._weight = build.robot.mass * GRAVITY
        self._moment_weights = [weight / build.size for weight in _MOMENT_WEIGHTS]
        self._cholesky = eigenpy.LLT(3)
        self._problems: dict[tuple[int, ...], _Problem] = {}

    def solve(
        self,
        ramps: dict[int, float],
        arms: Sequence[Sequence[float]],
        wrench: Sequence[float],
        heading: float,
        jacobians: Floats,
        bias: Floats,
        friction: float,
    ) -> tuple[list[float], Floats] | None:
        """The upward force on each leg of `ramps` in weights, and the torques; None if it failed.

        Args:
            ramps: For each leg that is down, the share of the most force that it may take.
            arms: Their contact points, from the centre of mass.
            wrench: The force, and its moment about the centre of mass.
            jacobians: Of all the feet, stacked: three rows each, and a column for each joint.
            bias: The joints' torques with nothing under the feet.
            friction: The coefficient along x and y, which allows √2 times as much between them.
        """
        down = tuple(ramps)
        if down not in self._problems:
            self._problems[down] = self._problem(down)
        problem, effort = self._problems[down], self._robot.effort
        mapping, wanted = self._weighted(arms, wrench, heading)
        hessian, target = mapping.dot(mapping.T) + problem.evenness, mapping.dot(wanted)
        jacobians = jacobians.take(problem.axes, 0)

        # In a steady trot no constraint binds at 19 ticks in 20, and least squares is the answer.
        forces = self._cholesky.compute(hessian).solve(target)
        torques = bias - forces.dot(jacobians)
        loads = self._loads_in_pyramids(forces, ramps, friction)
        if loads and all(map(le, abs(torques).tolist(), self._most_effort)):
            return loads, torques

        _, joints, _, rows, slopes, upper, lower = problem
        rows.put(slopes, -friction)
        rows[-len(joints) :] = (jacobians * (self._weight / effort)).take(joints, axis=1).T
        # Little force must always be allowed, or a leg that is being flung would leave no answer.
        held = np.minimum(np.maximum((bias / effort).take(joints), -0.7), 0.7)
        upper[-len(joints) :], lower[-len(joints) :] = held + 1.0, held - 1.0
        upper[2 : len(mapping) : 3] = [ramp * _MOST_PUSH for ramp in ramps.values()]
        shares, cost, status, _ = self._daqp(
            hessian, target / -self._weight, rows, upper, lower, iter_limit=_MOST_ITERATIONS
        )
        if status <= 0 or not math.isfinite(cost):
            return None
        torques = bias - shares.dot(jacobians) * self._weight
        return shares.tolist()[2::3], within(torques, -effort, effort)

    def _loads_in_pyramids(
        self, forces: Floats, ramps: dict[int, float], friction: float
    ) -> list[float] | None:
        """The upward forces in weights, if every foot may take its force."""
        parts, loads = iter(forces.tolist()), []
        for most in ramps.values():
            x, y, z = next(parts), next(parts), next(parts)
            load, grip = z / self._weight, friction * z
            if not (_LEAST_PUSH <= load <= most * _MOST_PUSH and abs(x) <= grip >= abs(y)):
                return None
            loads.append(load)
        return loads

    def _weighted(
        self, arms: Sequence[Sequence[float]], wrench: Sequence[float], heading: float
    ) -> tuple[Floats, Floats]:
        """The weighted wrench of each unknown, in rows, and the one that is wanted."""
        (level, upward), (roll, pitch, yaw) = _FORCE_WEIGHTS, self._moment_weights
        cos, sin = math.cos(heading), math.sin(heading)
        ax, ay, bx, by = roll * cos, roll * sin, -pitch * sin, pitch * cos
        entries: list[float] = []
        for x, y, z in arms:
            entries += level, 0.0, 0.0, ay * z, by * z, -yaw * y
            entries += 0.0, level, 0.0, -ax * z, -bx * z, yaw * x
            entries += 0.0, 0.0, upward, ax * y - ay * x, bx * y - by * x, 0.0
        fx, fy, fz, mx, my, mz = wrench
        entries += level * fx, level * fy, upward * fz
        entries += ax * mx + ay * my, bx * mx + by * my, yaw * mz
        rows = np.array(entries).reshape(-1, 6)
        return rows[:-1], rows[-1]

    def _problem(self, down: tuple[int, ...]) -> _Problem:
        """The unknowns are the forces, in weights. Their bounds come first, as DAQP has it."""
        feet = len(down)
        axes = np.array([3 * leg + axis for leg in down for axis in range(3)])
        joints = np.array([joint for leg in down for joint in self._robot.legs[leg].joints])
        faces = np.array([[1.0, 0.0, 0.0], [-1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, -1.0, 0.0]])
        rows = np.vstack([np.kron(np.eye(feet), faces), np.zeros((len(joints), 3 * feet))])
        slopes = np.flatnonzero(np.kron(np.eye(feet), np.tile((0, 0, 1), (4, 1))))
        upper = np.concatenate([np.full(3 * feet, _MOST_PUSH), np.zeros(len(rows))])
        least = np.tile((-_MOST_PUSH, -_MOST_PUSH, _LEAST_PUSH), feet)
        lower = np.concatenate([least, np.full(len(rows), -1e9)])
        evenness = np.diag(np.tile((4.0, 4.0, 1.0), feet)) * _EVENNESS
        return _Problem(axes, joints, evenness, rows, slopes, upper, lower)
