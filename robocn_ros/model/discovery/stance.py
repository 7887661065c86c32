"""How the whole robot stands: feet level, with room to step, round the centre of mass."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Callable, Sequence

import numpy as np

from robocn_ros.core.arrays import Floats
from robocn_ros.core.errors import RobotError, SettingsError
from robocn_ros.model.discovery.posture import LegPosture

_REACHED = 1e-4  # leg lengths
_NARROWEST = 0.5  # track over height


class Stance:
    """Each leg's motor positions, with the feet on one level floor. All is in the body frame."""

    def __init__(self, postures: Sequence[LegPosture], positions: Sequence[Floats]) -> None:
        self.postures, self.positions = postures, list(positions)
        self._chains = [posture.chain for posture in postures]
        self._radii = np.array([chain.foot.radius for chain in self._chains])
        self._hips = float(np.mean([chain.anchors[0, 2] for chain in self._chains]))
        self._length = float(np.mean([chain.length for chain in self._chains]))

    def feet(self) -> Floats:
        """A row for each foot's centre."""
        pairs = zip(self._chains, self.positions, strict=True)
        return np.array([chain.poses(positions[None]).foot[0] for chain, positions in pairs])

    def height(self) -> float:
        """The hips' mean height above the feet's undersides."""
        return self._hips - float(np.mean(self.feet()[:, 2] - self._radii))

    def _targets(self, feet: Floats, heights: Floats) -> Floats:
        """Put feet, given as (poses, legs, 3) or (legs, 3), on a floor for each height."""
        targets = np.broadcast_to(feet, (len(heights), len(self._chains), 3)).copy()
        targets[..., 2] = self._hips - heights[:, None] + self._radii
        return targets

    def _try(self, targets: Floats) -> tuple[list[Floats], Floats, Floats]:
        """Solve for each pose: each leg's positions, the worst miss and the least room."""
        solved, misses, rooms = [], [], []
        for index, (posture, start) in enumerate(zip(self.postures, self.positions, strict=True)):
            chain = posture.chain
            found, miss = chain.solve(np.tile(start, (len(targets), 1)), targets[:, index])
            knees = posture.knee_offsets(chain.poses(np.vstack([start, found])))
            solved.append(found)
            misses.append(miss + (knees[1:] @ knees[0] < 0))
            rooms.append(posture.room(found))
        return solved, np.max(misses, axis=0), np.min(rooms, axis=0)

    def search(self, belly: float, height: float | None) -> None:
        """Stand as near the natural pose as leaves room to step, and the belly clear."""
        natural = np.array([posture.target for posture in self.postures])
        usual = self._hips - float(np.mean(natural[:, 2] - self._radii))
        sprawled = self.postures[0].sprawled
        rises = np.linspace(-0.24, 0.24, 17) if sprawled else np.linspace(-0.24, 0.16, 21)
        spreads = np.linspace(-0.18, 0.18, 7) if sprawled else np.array([0.0, 0.06, 0.12])
        if height is not None:
            rises = np.array([(height - usual) / self._length])
        rise, spread = np.array(list(itertools.product(rises, spreads))).T
        heights = usual + rise * self._length
        outward = np.array([posture.outward for posture in self.postures]) * self._length
        feet = natural + spread[:, None, None] * outward
        solved, miss, room = self._try(self._targets(feet, heights))
        clearance = (heights + belly - self._hips) / self._length
        cost = 100 * miss + 3 * np.maximum(1 - room, 0) ** 2 + 10 * (rise**2 + spread**2)
        cost += 100 * np.maximum(0.15 - clearance, 0) ** 2 + 0.01 * (rise + 0.3 * spread)
        cost += self._sway_cost(feet, heights)
        best = int(cost.argmin())
        self.positions = [found[best] for found in solved]
        if miss[best] > _REACHED:
            self.level(height)

    def _sway_cost(self, feet: Floats, heights: Floats) -> Floats:
        """The cost of each pose's being unfit to shift the weight from side to side."""
        half_widths = (feet[:, ::2, 1] - feet[:, 1::2, 1]).mean(axis=1) / 2
        cost = np.zeros(len(heights))
        if len(self._chains) > 2:
            # A tall body on a narrow track rocks on its servos.
            cost += 30 * np.maximum(_NARROWEST - 2 * half_widths / heights, 0) ** 2
        elif self._chains[0].task[1, 1]:
            # With the body over one foot, the other must still reach the floor, knee bent.
            stretched = np.hypot(heights, half_widths) + 0.02 * self._length
            cost += 100 * self._try(self._targets(feet, stretched))[1]
        return cost

    def adopt(self, given: Sequence[Floats], height: float | None) -> None:
        """Take each leg's positions that are not NaN, and stand as high and as wide as they give.

        A hanging leg's other joints keep the foot from moving fore or aft.
        """
        feet = self.feet()
        for index, (posture, held) in enumerate(zip(self.postures, given, strict=True)):
            self._pin(index, held, feet[index], [not posture.sprawled, 0, 0])
        feet, moved = self.feet(), [not np.isnan(held).all() for held in given]
        if height is None:
            height = self._hips - float(np.mean((feet[:, 2] - self._radii)[moved]))
        for index, target in enumerate(self._targets(feet, np.array([height]))[0]):
            self._pin(index, given[index], target, [1, not moved[index], 1])

    def _pin(self, index: int, held: Floats, target: Floats, axes: Sequence[int]) -> None:
        """Move a leg's other motors, to bring its foot to `target` along some of x, y and z."""
        pinned = copy.copy(chain := self._chains[index])
        pinned.lower, pinned.upper = np.where(np.isnan(held), [chain.lower, chain.upper], held)
        pinned.task = chain.task * [*axes, 1, 1, 1]
        self.positions[index] = pinned.solve(self.positions[index][None], target)[0][0]

    def level(self, height: float | None) -> None:
        """Bring the feet to one floor, at the present height by default."""
        heights = np.array([self.height() if height is None else height])
        for _ in range(6):  # A leg that cannot keep its place as well gives way a little each time.
            solved, miss, _ = self._try(self._targets(self.feet(), heights))
            self.positions = [found[0] for found in solved]
            if miss[0] < _REACHED:
                break
        gaps = self.feet()[:, 2] - self._radii - (self._hips - heights[0])
        worst = int(np.abs(gaps).argmax())
        if abs(gaps[worst]) > 2e-3 * self._length:
            chain, positions = self._chains[worst], self.positions[worst]
            problem = f"{chain.foot.link} stays {abs(gaps[worst]):.2g} m off the floor"
            for index in np.flatnonzero((positions <= chain.lower) | (positions >= chain.upper)):
                problem += f", with {chain.limb.motors[index]} at its limit"
            if height is not None:
                raise SettingsError(f"{height:g} m is out of reach: {problem}", setting="height")
            raise RobotError(
                f"no stance puts every foot down within the joint limits: {problem}. "
                "Check that leg's axes and limits, or give a pose with stance:=[JOINT=RADIANS, ...]"
            )

    def centre(self, centre_of_mass: Callable[[Sequence[Floats]], Floats]) -> None:
        """Shift the feet until the weight is over their middle, as far as room allows."""
        heights = np.full(5, self.height())
        shares = np.array([1.0, 0.75, 0.5, 0.25, 0.0])[:, None, None]
        enough = None
        for _ in range(4):
            feet = self.feet()
            shift = centre_of_mass(self.positions) - feet.mean(axis=0)
            if np.hypot(*shift[:2]) < 1e-3 * self._length:
                break
            solved, miss, room = self._try(self._targets(feet + shares * shift, heights))
            enough = min(0.6, 0.75 * room[-1]) if enough is None else enough
            fine = (miss <= miss[-1] + _REACHED) & (room >= min(enough, room[-1]))
            self.positions = [found[fine.argmax()] for found in solved]

    def lowered(self, belly: float) -> list[Floats]:
        """The positions with the body as low as it safely goes, feet where they stand."""
        biped = len(self._chains) == 2
        heights = self.height() * np.linspace(1.0, 0.85 if biped else 0.25, 16)
        solved, miss, room = self._try(self._targets(self.feet(), heights))
        floor = self._hips - heights
        fine = (miss <= miss[0] + _REACHED) & (room > 0.15) & (belly - floor > 0.04 * self._length)
        for posture, found in zip(self.postures, solved, strict=True):
            if posture.knee is not None:
                knees = posture.chain.poses(found).anchors[:, posture.knee, 2]
                fine &= knees - floor > 0.12 * self._length
        lowest = max(int(np.cumprod(fine).sum()) - 1, 0)
        return [found[lowest] for found in solved]
