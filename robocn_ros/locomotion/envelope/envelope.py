"""Command envelope: the twists and body poses that a robot can follow in one gait."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from robocn_ros.locomotion.command import BodyPose, Twist
from robocn_ros.locomotion.envelope.limit_usage import Binding
from robocn_ros.locomotion.footsteps.contact_phase import GaitParameters


class Bound(NamedTuple):
    """How far one part of a command can go in one direction, and what stops it there."""

    most: float
    binding: Binding


class Span(NamedTuple):
    """The bounds of one part of a command, as sizes."""

    positive: Bound
    negative: Bound


@dataclass(frozen=True)
class Envelope:
    """Each part's bounds when it is commanded alone. Parts commanded together share one budget.

    Attributes:
        parameters: The gait, with its `auto` settings fitted to the robot.
        twist: The spans of vx, vy and wz.
        posture: The spans of each part of a BodyPose, from the gait's stance.
        adjustments: How the user's settings had to be changed to fit, a sentence each.
        problems: Why real motors could not walk this gait at any speed.
    """

    parameters: GaitParameters
    twist: tuple[Span, ...]
    posture: tuple[Span, ...]
    adjustments: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()

    @property
    def full_speed(self) -> Twist:
        """The size of each part of a twist at its tighter bound; never zero."""
        return Twist(*(max(min(a.most, b.most) or a.most + b.most, 1e-9) for a, b in self.twist))

    def twist_use(self, twist: Twist) -> tuple[float, Binding | None]:
        """The share of the budget that a twist takes, and the limit that weighs most in it."""
        return _use(twist, self.twist)

    def posture_use(self, pose: BodyPose) -> tuple[float, Binding | None]:
        """The same for an offset of the body."""
        return _use(pose, self.posture)


def _use(values: Sequence[float], spans: Sequence[Span]) -> tuple[float, Binding | None]:
    total, heaviest, binding = 0.0, 0.0, None
    for value, span in zip(values, spans, strict=True):
        if value:
            bound = span.positive if value > 0.0 else span.negative
            share = abs(value) / bound.most if bound.most else math.inf
            total += share
            if share > heaviest:
                heaviest, binding = share, bound.binding
    return total, binding
