"""The smooth motion's body wave, in metres and radians."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from robocn_ros.core.arrays import Floats
from robocn_ros.machines.spine.skeleton import SpineSkeleton
from robocn_ros.solvers.body_wave import heading, wave_angle

# A sidewinder lifts more than half of each wave: a long stretch on the floor would scrub.
_SIDEWINDING_RISE = 0.9


class Wave(NamedTuple):
    """The solver's options, and two that it lacks.

    Attributes:
        sideways: 0 lifts where the solver does, at one side's crests. 1 lifts a quarter of a wave
            later, where the body swings one way, so that the rest pushes it the same way.
        skew: How much more the nose swings than the middle, and the tail less.
    """

    swing: float
    waves: float
    taper: float
    bend: float
    lift: float
    sideways: float
    skew: float = 0.0

    def posture(self, skeleton: SpineSkeleton, phase: float) -> tuple[Floats, Floats]:
        """The headings and heights that SpineSkeleton takes."""
        length, ends = skeleton.chain.length, skeleton.yaw_stations
        swing, waves, taper, bend, lift, sideways, skew = self
        headings = [
            heading(s, phase, swing * (1.0 + skew * (1.0 - 2.0 * s)), waves, taper, bend)
            for s in ((ends[:-1] + ends[1:]) / (2.0 * length)).tolist()
        ]
        heights = np.zeros(len(skeleton.pitch_stations))
        if lift:
            angles = [
                wave_angle(station / length, phase + sideways / 4.0, waves)
                for station in skeleton.pitch_stations.tolist()
            ]
            more = sideways * _SIDEWINDING_RISE
            # Squared, so that a link leaves the floor without a jump in its speed.
            heights = lift * np.array(
                [max(0.0, (math.sin(angle) + more) / (1.0 + more)) ** 2 for angle in angles]
            )
        return skeleton.steady(np.array(headings)), heights
