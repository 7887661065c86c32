"""Swing trajectory and foothold: where a foot stands, how its sole rolls, and its path onward."""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

from robocn_ros.locomotion.easing import ease
from robocn_ros.locomotion.gait.schedule import SAME_PHASE


class FootPose(NamedTuple):
    """A foot's place on the floor, its height above it, its heading, and its pitch (toe down)."""

    place: complex
    height: float
    heading: float
    pitch: float


class Foothold(NamedTuple):
    """A place to stand. Phases are unwrapped.

    Attributes:
        landing, flat, rising, leaving: The phases of touchdown, of the sole coming flat, of the
            heel starting to rise, and of lift-off.
        strike, off: The sole's angle at touchdown and at lift-off; 0 for a foot that stays flat.
    """

    place: complex
    heading: float
    landing: float = 0.0
    flat: float = 0.0
    rising: float = 0.0
    leaving: float = 0.0
    strike: float = 0.0
    off: float = 0.0

    def pitch(self, phase: float) -> float:
        """The sole's angle at a phase of its stance."""
        if self.strike and phase < self.flat:
            return -self.strike * ease((self.flat - phase) / (self.flat - self.landing))
        if self.off and phase > self.rising:
            return self.off * ease((phase - self.rising) / (self.leaving - self.rising))
        return 0.0

    def pose(self, phase: float, patch: Sequence[complex]) -> FootPose:
        """The foot's pose in stance. A rolling sole turns about the edge that is down."""
        pitch = self.pitch(phase)
        if not pitch:
            return FootPose(self.place, 0.0, self.heading, 0.0)
        edge = (max if pitch > 0.0 else min)(corner.real for corner in patch)
        forward = cmath.rect(edge * (1.0 - math.cos(pitch)), self.heading)
        return FootPose(self.place + forward, edge * math.sin(pitch), self.heading, pitch)

    def touching(self, phase: float, patch: Sequence[complex]) -> list[bool]:
        """Which corners of the patch are down, both just before and just after a phase."""
        if self.strike and phase < self.flat + SAME_PHASE:
            return [corner.real < 0.0 for corner in patch]
        if self.off and phase > self.rising - SAME_PHASE:
            return [corner.real > 0.0 for corner in patch]
        return [True] * len(patch)

    def corners(self, patch: Sequence[complex]) -> list[complex]:
        """Where the patch's corners are when the foot is flat."""
        turn = cmath.rect(1.0, self.heading)
        return [self.place + turn * corner for corner in patch]


class Swing(NamedTuple):
    """A foot in the air between two unwrapped phases."""

    start: FootPose
    end: FootPose
    lifted: float
    landing: float
    lift: float

    def pose(self, phase: float) -> FootPose:
        """The foot's pose. It leaves and meets the ground with no speed or acceleration."""
        start, end = self.start, self.end
        through = (phase - self.lifted) / (self.landing - self.lifted)
        along, arch = ease(through), (4.0 * through * (1.0 - through)) ** 3
        return FootPose(
            start.place + (end.place - start.place) * along,
            start.height + (end.height - start.height) * along + self.lift * arch,
            start.heading + (end.heading - start.heading) * along,
            start.pitch + (end.pitch - start.pitch) * along,
        )
