"""Inverse kinematics for every leg at once, by Newton steps from a nearby pose."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import Flags, Floats
from robocn_ros.model.robot import Leg, Robot

_X, _Y, _Z, _ROLL, _PITCH, _YAW = range(6)
_LARGEST_TURN = 0.5  # rad per Newton step, so that a far target cannot flip a knee


def controlled_axes(jacobian: Floats, length: float) -> tuple[int, ...]:
    """Choose as many of a foot's six axes (x, y, z, roll, pitch, yaw) as its leg has joints.

    Position comes first. The spare joints take the rotations that they move most freely.
    """
    joints = jacobian.shape[1]
    scaled = jacobian / np.array([length] * 3 + [1.0] * 3)[:, None]

    def freedom(axes: tuple[int, ...]) -> float:
        return float(np.linalg.svd(scaled[list(axes)], compute_uv=False)[-1])

    places: tuple[int, ...] = (_X, _Y, _Z)
    if joints < 3 or freedom(places) < 1e-2:
        places = max([(_X, _Z), (_Y, _Z)], key=freedom)
    turns = itertools.combinations((_PITCH, _ROLL, _YAW), min(3, joints - len(places)))
    choices: list[tuple[int, ...]] = [places + extra for extra in turns]
    # The bonus keeps a sole flat in preference to keeping its heading.
    merits = [freedom(axes) * (1.0 if _YAW in axes else 3.0) for axes in choices]
    return choices[merits.index(max(merits))]


def _by_cofactors(matrices: Floats) -> Floats:
    """Invert a few 3×3 matrices, in half the time that it takes to call LAPACK."""
    entries: list[float] = []
    for (a, b, c), (d, e, f), (g, h, i) in matrices.tolist():
        u, v, w = e * i - f * h, f * g - d * i, d * h - e * g
        k = 1.0 / (a * u + b * v + c * w)
        entries += k * u, k * (c * h - b * i), k * (b * f - c * e)
        entries += k * v, k * (a * i - c * g), k * (c * d - a * f)
        entries += k * w, k * (b * g - a * h), k * (a * e - b * d)
    return np.array(entries).reshape(matrices.shape)


class LegSolver:
    """Puts each foot on its target as far as its joints allow. Joint limits are not applied.

    Targets are in the body frame, whose origin is the root link's.

    Attributes:
        axes: For each leg, which of the foot's six axes it controls.
        steers: For each leg, whether one of them is yaw.
        turns_feet: Some leg controls its foot's orientation.
    """

    def __init__(self, robot: Robot) -> None:
        self._model, self._loops = robot.model, robot.loops
        self._solved = robot.stance
        self._transmissions = [np.array(loop.transmission(robot.stance)) for loop in robot.loops]
        self._looped = [
            next(i for i, leg in enumerate(robot.legs) if loop.passive[0] in leg.joints)
            for loop in robot.loops
        ]
        self._open: list[int] = []
        self._data = robot.model.createData()
        self._frames = [leg.frame for leg in robot.legs]
        self._configuration = robot.upright_configuration(robot.stance)
        self._poses = [self._data.oMf[frame] for frame in self._frames]
        count, joints = len(robot.legs), len(robot.joint_names)
        width = max(len(leg.joints) for leg in robot.legs)

        # Column j of a leg's block moves its joint j, and the joints that mimic it.
        self._spread = np.zeros((count, 6 + joints, width))
        for block, leg in zip(self._spread, robot.legs, strict=True):
            for column, joint in enumerate(leg.joints):
                block[6 + joint, column] = 1.0
                for mimic in robot.mimics:
                    if mimic.source == joint:
                        block[6 + mimic.joint, column] = mimic.multiplier
        self._gather = np.concatenate(self._spread[:, 6:], axis=1)

        self._evaluate()
        full = self.jacobians @ self._spread
        self.axes = [self._axes_of(leg, full[index]) for index, leg in enumerate(robot.legs)]
        self.turns_feet = any(axis > _Z for axes in self.axes for axis in axes)
        self.steers = [_YAW in axes for axes in self.axes]
        self._levels = [axes[3:] == (_PITCH, _ROLL) for axes in self.axes]
        self._lengths = [leg.length for leg in robot.legs]
        self._select = np.zeros((count, width, 6))
        self._padding = np.zeros((count, width, width))
        for index, (leg, axes) in enumerate(zip(robot.legs, self.axes, strict=True)):
            for row, axis in enumerate(axes):
                self._select[index, row, axis] = 1.0 if axis <= _Z else leg.length
            # Spare rows hold still the joints that a shorter or redundant leg does not need.
            spare = np.linalg.svd(self._select[index] @ full[index])[2][len(axes) :]
            self._padding[index, len(axes) :] = spare
        # Most robots have three joints for x, y and z, and then the products only pick entries.
        self._picks = None
        if width == 3 and not robot.mimics and set(self.axes) == {(_X, _Y, _Z)}:
            places = np.arange(self.jacobians.size).reshape(self.jacobians.shape)
            self._picks = (places[:, :3] @ self._spread).astype(np.intp)
        self._error = np.zeros((count, 6, 1))
        self._matrix = self._select @ full + self._padding
        self._inverse = np.linalg.pinv(self._matrix)
        self._stance_determinant = np.linalg.det(self._matrix)
        self._close = 3e-3 * min(leg.length for leg in robot.legs)

    @staticmethod
    def _axes_of(leg: Leg, jacobian: Floats) -> tuple[int, ...]:
        return controlled_axes(jacobian[:, : len(leg.joints)], leg.length)

    def _evaluate(self) -> None:
        model, data, aligned = self._model, self._data, pin.LOCAL_WORLD_ALIGNED
        pin.computeJointJacobians(model, data, self._configuration)
        # getFrameJacobian also brings the frame's pose up to date.
        self.jacobians: Floats = np.array(
            [pin.getFrameJacobian(model, data, frame, aligned) for frame in self._frames]
        )

    def solve(
        self,
        guess: Floats,
        positions: Floats,
        rotations: Sequence[Floats] | None = None,
        steps: int = 8,
    ) -> tuple[Floats, bool]:
        """Return the joint positions, and whether every foot reached its target.

        Args:
            guess: Joint positions to start from; those outside the legs are kept.
            positions: A row for each leg's frame.
            rotations: A 3×3 matrix for each leg's frame; by default as in the stance.
            steps: The most Newton steps to take.
        """
        joints, reached = self._solve_chains(guess, positions, rotations, steps)
        if self._loops:
            pairs = zip(self._looped, self._loops, strict=True)
            self._open = [leg for leg, loop in pairs if not loop.close(joints, loop.followers)]
            self._solved = joints.copy()
        return joints, reached and not self._open

    def _solve_chains(
        self, guess: Floats, positions: Floats, rotations: Sequence[Floats] | None, steps: int
    ) -> tuple[Floats, bool]:
        joints = self._configuration[7:]
        joints[:] = guess
        error = self._error
        for _ in range(steps):
            self._evaluate()
            error[:, :3, 0] = positions - np.array([pose.translation for pose in self._poses])
            if self.turns_feet:
                for leg in range(len(error)):
                    self._aim(leg, np.eye(3) if rotations is None else rotations[leg])
            wanted = self._select @ error if self._picks is None else error[:, :3]
            try:
                self._invert()
            except (np.linalg.LinAlgError, ZeroDivisionError):
                break
            change = self._gather.dot((self._inverse @ wanted).ravel())
            size, miss = math.sqrt(change.dot(change)), wanted.ravel()
            if size < 0.04 and miss.dot(miss) < self._close**2:
                # Newton's method squares the error, so this last step needs no check.
                return joints + change, True
            joints += change * min(1.0, _LARGEST_TURN / max(abs(change).max(), 1e-9))
        return joints.copy(), False

    def _invert(self) -> None:
        if self._picks is None:
            self._matrix = self._select @ self.jacobians @ self._spread + self._padding
            self._inverse = np.linalg.inv(self._matrix)
        else:
            self._matrix = self.jacobians.take(self._picks)
            self._inverse = _by_cofactors(self._matrix)

    def _aim(self, leg: int, target: Floats) -> None:
        """Set the error of a foot's orientation."""
        rotation = self._poses[leg].rotation
        if not self._levels[leg]:
            self._error[leg, 3:, 0] = pin.log3(target @ rotation.T)
            return
        # Only the sole's normal is held. It may turn about that, however the body is tilted.
        (x, y, z), (u, v, w) = rotation[:, 2].tolist(), target[:, 2].tolist()
        self._error[leg, 3:, 0] = y * w - z * v, z * u - x * w, x * v - y * u
        across = [[-y * x, 1.0 - y * y, -y * z], [1.0 - x * x, -x * y, -x * z]]
        self._select[leg, 3:5, 3:] = np.array(across) * self._lengths[leg]

    def nudge(self, moves: Floats) -> Floats:
        """The change of the joints that moves each foot a short way, a row for each leg."""
        wanted = moves[:, :, None]
        if self._picks is None:
            wanted = self._select[:, :, :3] @ wanted
        change: Floats = self._gather.dot((self._inverse @ wanted).ravel())
        for loop in self._loops:
            loop.follow(self._solved, change)
        return change

    def missed(self) -> Flags:
        """Which feet the last `solve` left off their targets."""
        off: Flags = abs(self._select @ self._error).max(axis=(1, 2)) >= self._close / 4
        off[self._open] = True
        return off

    def dexterity(self) -> Floats:
        """Each leg's freedom after `solve`: 1 in the stance, 0 straight, negative flipped."""
        ratio: Floats = np.linalg.det(self._matrix) / self._stance_determinant
        for leg, loop, usual in zip(self._looped, self._loops, self._transmissions, strict=True):
            ratio[leg] = min(ratio[leg], *(loop.transmission(self._solved) / usual))
        return ratio
