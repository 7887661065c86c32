"""Contact phases: the stretches of a walking plan in which the support does not change."""

from __future__ import annotations

import cmath
from collections.abc import Sequence
from typing import NamedTuple

from robocn_ros.core.geometry import Point
from robocn_ros.locomotion.command import Twist
from robocn_ros.locomotion.gait.schedule import GaitSchedule
from robocn_ros.locomotion.gait.swing import Foothold, Swing


class GaitParameters(NamedTuple):
    """A gait with every figure settled, in Hz and metres.

    However slowly it walks, it finishes its steps at `stopping_frequency` or more.
    """

    schedule: GaitSchedule
    frequency: float
    top_frequency: float
    stopping_frequency: float
    step: float
    lift: float
    height: float
    inset: float


class Goal(NamedTuple):
    """What the plan should come to.

    Attributes:
        twist: Already within the robot's limits.
        full_speed: The size of each part of a twist at those limits, which sets the acceleration.
        trim: The total turn to add to the commanded one, to make up for slipping.
    """

    parameters: GaitParameters
    twist: Twist
    full_speed: Twist
    trim: float = 0.0


class Knot(NamedTuple):
    """The plan at the instant between two contact phases.

    Attributes:
        phase: Unwrapped.
        place, heading: The steady path about which the body sways.
        twist: The commanded part of that path's speed.
        trim, trim_rate: The turn added so far to hold the heading, and its rate.
        footholds: Each leg's present foothold, or the one it is swinging to.
        swings: Each leg's swing, or None if it has landed.
        lifting: The legs that leave the ground now.
        zmp: Where the ZMP should be.
        shares: The share of the weight on each corner of each foot's patch.
        body_zmp: The point that the body's pendulum leans on: the ZMP, less the feet's own weight.
    """

    time: float
    phase: float
    frequency: float
    place: complex
    heading: float
    twist: Twist
    trim: float
    trim_rate: float
    footholds: tuple[Foothold, ...]
    swings: tuple[Swing | None, ...]
    lifting: Sequence[int] = ()
    zmp: complex = 0j
    shares: Sequence[float] = ()
    body_zmp: complex = 0j


class ContactPhase(NamedTuple):
    """The plan between two knots. Frequency, twist, pressure and shares change linearly.

    Attributes:
        schedule: The gait being walked; None while standing.
        swings: Each leg's swing, or None if it is down.
        corners: Every corner of every foot's patch.
        patches: For each leg, the corners that are down.
        support: Their convex hull.
    """

    start: Knot
    end: Knot
    schedule: GaitSchedule | None
    swings: tuple[Swing | None, ...]
    corners: Sequence[complex]
    patches: Sequence[Sequence[Point]]
    support: Sequence[Point]

    def phase(self, elapsed: float) -> float:
        """The unwrapped phase `elapsed` seconds in."""
        start, end = self.start, self.end
        through = elapsed / (end.time - start.time)
        if not start.frequency:
            return start.phase + (end.phase - start.phase) * through
        mean = start.frequency + (end.frequency - start.frequency) * through / 2
        return start.phase + mean * elapsed


def travelled(start: Knot, twist: Twist, trim_rate: float, seconds: float) -> tuple[complex, float]:
    """The path's place and heading after its speed has gone evenly from the knot's to `twist`."""
    old = start.twist
    turn = (old.wz + twist.wz + start.trim_rate + trim_rate) * seconds / 2
    move = complex(old.vx + twist.vx, old.vy + twist.vy) * (seconds / 2)
    return start.place + move * cmath.rect(1.0, start.heading + turn / 2), start.heading + turn


def blended(old: Twist, new: Twist, share: float) -> Twist:
    """The twist that is `share` of the way from `old` to `new`."""
    if share >= 1.0:
        return new
    return Twist(
        old.vx + (new.vx - old.vx) * share,
        old.vy + (new.vy - old.vy) * share,
        old.wz + (new.wz - old.wz) * share,
    )
