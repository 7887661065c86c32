"""Closed kinematic loops in a plane: five-bar legs, and knees that are driven through a rod."""

from __future__ import annotations

import cmath
from dataclasses import dataclass
from typing import NamedTuple

from robocn_ros.core.arrays import Floats

_LARGEST_TURN = 0.4  # rad per Newton step, so that an elbow cannot flip
_STEPS = 20


class Bar(NamedTuple):
    """A link of a loop, as a complex number in the loop's plane.

    Attributes:
        joint: The joint that it starts at, as an index into Robot.joint_names.
        sign: -1 if that joint's axis is against the plane's normal.
        zero: The joint's position at which `span` was measured.
        span: To the next joint, or to the pin.
    """

    joint: int
    sign: float
    zero: float
    span: complex


@dataclass(frozen=True, eq=False)
class ClosedLoop:
    """Two chains that start on one body and are pinned together at their ends.

    The last joint of each has no motor. Planning moves `leg` as if it were a serial chain, and
    `drive`, a crank and a rod, follows.

    Attributes:
        gap: From the start of `drive` to the start of `leg`.
        pins: The pin in the frame of each passive joint.
    """

    leg: tuple[Bar, ...]
    drive: tuple[Bar, Bar]
    gap: complex
    pins: tuple[Floats, Floats]

    @property
    def passive(self) -> tuple[int, int]:
        """The knee and the rod's joint."""
        return self.leg[-1].joint, self.drive[1].joint

    @property
    def followers(self) -> tuple[int, int]:
        """The crank's joint and the rod's."""
        return self.drive[0].joint, self.drive[1].joint

    def close(self, joints: Floats, free: tuple[int, int]) -> bool:
        """Move two joints, in place, until the ends meet. Returns whether they do."""
        for _ in range(_STEPS):
            miss, rates = self._miss(joints)
            first, second = _shares(-miss, rates[free[0]], rates[free[1]])
            size = max(abs(first), abs(second))
            scale = _LARGEST_TURN / max(size, _LARGEST_TURN)
            joints[free[0]] += first * scale
            joints[free[1]] += second * scale
            if size < 1e-5:
                return abs(miss) < 1e-3 * abs(self.drive[1].span)
        return False

    def follow(self, joints: Floats, change: Floats) -> None:
        """Complete a small change of the leg's joints with the crank's and the rod's, in place."""
        rates, (crank, rod) = self._miss(joints)[1], self.followers
        opening = sum(rates[bar.joint] * change[bar.joint] for bar in self.leg)
        change[crank], change[rod] = _shares(-opening, rates[crank], rates[rod])

    def unload(self, joints: Floats, torques: Floats) -> None:
        """Move the passive joints' torques to the motors, in place, by virtual work."""
        rates, (knee, rod) = self._miss(joints)[1], self.passive
        at_knee, at_rod = torques[knee], torques[rod]
        for joint, rate in rates.items():
            by_knee, by_rod = _shares(-rate, rates[knee], rates[rod])
            torques[joint] += by_knee * at_knee + by_rod * at_rod

    def transmission(self, joints: Floats) -> tuple[float, float]:
        """The sines of the rod's angles to the crank and to the shin. At 0 the loop is singular."""
        rates, (knee, rod) = self._miss(joints)[1], self.passive
        others = rates[self.drive[0].joint] - rates[rod] * self.drive[0].sign * self.drive[1].sign
        crank, shin = (
            _cross(each, rates[rod]) / (abs(each * rates[rod]) or 1.0)
            for each in (others, rates[knee])
        )
        return crank, shin

    def _miss(self, joints: Floats) -> tuple[complex, dict[int, complex]]:
        """From the rod's end to the leg's pin, and its derivative by each joint."""
        miss, rates = self.gap, dict[int, complex]()
        for side, bars in ((1.0, self.leg), (-1.0, self.drive)):
            angle, spans = 0.0, []
            for joint, sign, zero, span in bars:
                angle += sign * (float(joints[joint]) - zero)
                spans.append(side * span * cmath.rect(1.0, angle))
            miss += sum(spans)
            rates |= {bar.joint: 1j * bar.sign * sum(spans[i:]) for i, bar in enumerate(bars)}
        return miss, rates


def _cross(first: complex, second: complex) -> float:
    return (first.conjugate() * second).imag


def _shares(wanted: complex, first: complex, second: complex) -> tuple[float, float]:
    """How much of each of two vectors makes up `wanted`."""
    area = _cross(first, second) or 1e-12
    return _cross(wanted, second) / area, _cross(first, wanted) / area
