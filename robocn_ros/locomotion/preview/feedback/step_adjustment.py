"""Step adjustment: where and how soon the next two steps must land to capture a measured DCM.

The DCM of a walk that stays bounded is the mean of its future ZMP, weighted by ω·exp(-ωt). That is
linear in the footholds, so for each of a few clock rates the steps follow in closed form. See
Khadiv, Herzog, Moosavian and Righetti, "Walking control based on step timing adaptation", 2020.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robocn_ros.core.geometry import clamp
from robocn_ros.locomotion.envelope.sampling import PlannerParts
from robocn_ros.locomotion.footsteps.contact_phase import GaitParameters, Knot
from robocn_ros.locomotion.gait.schedule import SAME_PHASE
from robocn_ros.locomotion.preview.dcm_planner import DcmPlanner

_RATES = (0.5, 0.65, 0.8, 1.2, 1.45, 1.75, 2.1, 2.6)  # of the pace
# No step can catch a fall over the outer edge of a biped's stance foot, as the legs would cross.
# So it keeps its DCM clear of that edge: by brisk steps, and by standing on the inside of the sole.
_BRISK_SWING = {False: 1.45, True: 1.1}  # beats: on servos, and on torque, which is less late
_INSIDE = 0.4  # of the way from the middle of the sole to its edge
_ANKLE_SHARE = 0.55  # of the sole: the error that is left to the ankles
_QUICKEST_SWING = {False: 0.85, True: 0.65}  # beats
_SWING_TRAVEL = {False: 1.7, True: 1.05}  # rad that a joint could turn in the quickest swing
# Of the hip height:
_LONGEST = 0.55
_NARROWEST = 0.15
# Costs, as against 1 for moving a foothold by the hip height:
_HURRY = 0.03  # for changing the clock's rate by a factor of e
_SHORTFALL = 400.0  # for leaving an error of the hip height


class Adjustment(NamedTuple):
    """A change of plan.

    Attributes:
        rate: How fast the plan's clock should run.
        shift: Of the next foothold, beyond that of the last.
        dcm: Where the DCM should be now, for the walk so changed.
        needed: The ankles alone would not do.
    """

    rate: float
    shift: complex
    dcm: complex
    needed: bool


class Bounds(NamedTuple):
    """Bounds on a shift, ahead and to the left."""

    low: complex
    high: complex

    def nearest(self, point: complex) -> complex:
        """The point in the box that is nearest to one."""
        return complex(
            clamp(point.real, self.low.real, self.high.real),
            clamp(point.imag, self.low.imag, self.high.imag),
        )


class _Future(NamedTuple):
    """A knot: when, its ZMP, and the weight on footholds from the next on and from the second."""

    time: float
    zmp: complex
    first: float
    second: float


class StepAdjuster:
    """Chooses the cheapest adjustment that captures the DCM, or comes nearest to."""

    def __init__(self, parts: PlannerParts, torque: bool) -> None:
        self._body, self._loads = parts.lipm, parts.whole_body.foot_loads
        patch = np.array(parts.lipm.patches[0])
        self._sole = complex(patch.real.max(), patch.imag.max())
        self._ankle = Bounds(-_ANKLE_SHARE * self._sole, _ANKLE_SHARE * self._sole)
        speed = np.median(parts.robot.speed[list(parts.robot.legs[0].joints)])
        beat = parts.lipm.beat
        self._quickest = max(_QUICKEST_SWING[torque] * beat, _SWING_TRAVEL[torque] / float(speed))
        self._brisk = max(_BRISK_SWING[torque] * beat, 1.3 * self._quickest)

    def pace(self, parameters: GaitParameters) -> float:
        """How much quicker than planned to step, with steps that are as much shorter."""
        if len(self._body.homes) > 2 or not (parameters.frequency and parameters.schedule.steps):
            return 1.0
        swing = (1.0 - parameters.schedule.duty) / parameters.frequency
        return max(1.0, swing / self._brisk)

    def reach(self, way: complex) -> float:
        """How far a sole extends from its middle in a direction, ahead and to the left."""
        return abs(Bounds(-self._sole, self._sole).nearest(way / abs(way) * abs(self._sole)))

    def insides(self, facing: complex) -> list[complex]:
        """Where on each sole to bear the weight, from its middle."""
        homes = self._body.homes
        inside = _INSIDE * self._sole.imag * (len(homes) == 2) * facing
        return [inside * (-1j if home.imag > 0.0 else 1j) for home in homes]

    def adjust(
        self,
        plan: DcmPlanner,
        pace: float,
        dcm: complex,
        omega: float,
        facing: complex,
        shifts: Sequence[complex],
        latest: complex,
    ) -> Adjustment:
        """`shifts` are those of the footholds in use, and `latest` that of the last one made."""
        future, steps = self._future(plan, shifts, latest, self.insides(facing))
        omega /= pace  # by the plan's clock
        planned = _mean(future, omega, 1.0, 0.0)[0]
        error = (dcm - planned) / facing
        if not steps or self._ankle.nearest(error) == error:
            return Adjustment(pace, 0j, planned, False)

        now = plan.contact_phase.start.time + plan.elapsed
        boxes = [self._room(leg, knot, facing) for leg, knot in steps]
        until = next((each.time for each in future if each.second), future[-1].time) - now
        schedule, knot = plan.contact_phase.schedule, steps[0][1]
        swing = (1.0 - schedule.duty) / knot.frequency if schedule and knot.frequency else 0.0
        size, choices = self._body.hip_height, []
        for rate in (1.0, *(rate for rate in _RATES if rate * pace * self._quickest < swing)):
            planned, *weights = _mean(future, omega, rate, until)
            error = (dcm - planned) / facing
            left, moves = error - self._ankle.nearest(error), []
            for box, weight in zip(boxes, weights, strict=False):
                moves.append(box.nearest(left / max(weight, 1e-3)))
                left -= moves[-1] * weight
                planned += moves[-1] * weight * facing
            cost = sum(abs(move) ** 2 for move in moves) + _SHORTFALL * abs(left) ** 2
            cost = cost / size**2 + _HURRY * math.log(rate) ** 2
            choices.append((cost, Adjustment(rate * pace, moves[0] * facing, planned, True)))
        return min(choices, key=lambda choice: choice[0])[1]

    def _future(
        self,
        plan: DcmPlanner,
        shifts: Sequence[complex],
        latest: complex,
        insides: Sequence[complex],
    ) -> tuple[list[_Future], list[tuple[int, Knot]]]:
        """The knots from now on; and the leg of each of the next two steps, with a knot of it."""
        start = plan.contact_phase.start
        knots = [start, *(each.end for each in plan.contact_phases)]
        steps: dict[float, tuple[int, Knot]] = {}
        for knot in knots:
            for leg, foothold in enumerate(knot.footholds):
                if foothold.landing > start.phase + SAME_PHASE:
                    steps.setdefault(foothold.landing, (leg, knot))
        landings = sorted(steps)[:2]
        first, second = (*landings, math.inf, math.inf)[:2]
        future = []
        for knot in knots:
            zmp, on_first, on_second = knot.body_zmp, 0.0, 0.0
            for load, foothold, shift, inside in zip(
                self._loads(knot.shares), knot.footholds, shifts, insides, strict=True
            ):
                zmp += load * (inside + (latest if foothold.landing >= first else shift))
                on_first += load * (foothold.landing >= first)
                on_second += load * (foothold.landing >= second)
            future.append(_Future(knot.time, zmp, on_first, on_second))
        future[0] = _Future._make(
            a + (b - a) * plan.through for a, b in zip(*future[:2], strict=True)
        )
        return future, [steps[landing] for landing in landings]

    def _room(self, leg: int, knot: Knot, facing: complex) -> Bounds:
        """How far a foothold may move: within reach, and clear of the leg beside it."""
        body = self._body
        most = _LONGEST * body.hip_height * 2 / len(body.homes)
        if not body.sidesteps:
            return Bounds(complex(-most), complex(most))
        apart = (knot.footholds[leg].place - knot.footholds[leg ^ 1].place) / facing
        clear = max(2.3 * self._sole.imag, _NARROWEST * body.hip_height)
        inward = max(abs(apart.imag) - clear, 0.0)
        stride = apart.real / 2  # A step that is long already has less to add.
        low, high = (-inward, most) if apart.imag > 0.0 else (-most, inward)
        return Bounds(complex(-most - stride, low), complex(most - stride, high))


def _mean(
    future: Sequence[_Future], omega: float, rate: float, hurried: float
) -> tuple[complex, float, float]:
    """The weighted means of ZMP and loads, if the plan's next `hurried` seconds run at `rate`."""
    zmp, first, second = 0j, 0.0, 0.0
    left, carried = 1.0, 0.0
    for knot, following in zip(future, [*future[1:], None], strict=True):
        weight = carried + left
        if following is not None:
            span = omega * max(following.time - knot.time, 1e-9)
            span /= rate if knot.time - future[0].time < hurried else 1.0
            decay = math.exp(-span)
            spread = (1.0 - decay) / span
            weight -= left * spread
            carried, left = left * (spread - decay), left * decay
        zmp += weight * knot.zmp
        first += weight * knot.first
        second += weight * knot.second
    return zmp, first, second
