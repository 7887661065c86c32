"""Gait schedule: each leg's phase and duty factor, and the instants when the support changes."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass

from robocn_ros.core.errors import SettingsError, suggestion
from robocn_ros.core.geometry import frac
from robocn_ros.locomotion.gait.settings import CUSTOM, GaitSettings
from robocn_ros.solvers.gait_table import GAITS, GaitPlan
from robocn_ros.solvers.sole_roll import sole_limits

SAME_PHASE = 1e-6
_HANDOVER = 0.02  # the least fraction of a cycle between one foot landing and the next lifting

_TROT = GaitPlan(0.56, (0.0, 0.5, 0.5, 0.0))
_SIX_LEGS = {
    "stand": GaitPlan(1.0, (0.0,) * 6),
    "walk": GaitPlan(0.72, (2 / 3, 0.0, 1 / 3, 2 / 3, 0.0, 1 / 3)),
    "tripod": GaitPlan(0.6, (0.0, 0.5, 0.5, 0.0, 0.0, 0.5)),
    "wave": GaitPlan(0.86, (2 / 6, 5 / 6, 1 / 6, 4 / 6, 0.0, 3 / 6)),
}
_EIGHT_LEGS = {
    "stand": GaitPlan(1.0, (0.0,) * 8),
    "walk": GaitPlan(0.72, (0.0, 1 / 3, 2 / 3, 0.0, 1 / 3, 2 / 3, 0.0, 1 / 3)),
    "tetrapod": GaitPlan(0.6, (0.0, 0.5, 0.5, 0.0) * 2),
    "wave": GaitPlan(0.79, (3 / 4, 1 / 4, 2 / 4, 0.0, 1 / 4, 3 / 4, 0.0, 2 / 4)),
}
ROCKING = GaitPlan(0.52, (0.5, 0.0))
"""The walk of a biped with no ankle roll, whose one foot leaves the ground as the other lands."""


def standard_gaits(legs: int) -> dict[str, GaitPlan]:
    """The named gaits for two to eight legs, with offsets in the order of Robot.legs."""
    if legs > 4:
        return dict(_SIX_LEGS if legs == 6 else _EIGHT_LEGS)
    # The solver lists right before left.
    gaits = {
        name: GaitPlan(plan.duty, tuple(plan.offsets[leg ^ 1] for leg in range(legs)))
        for name, plan in GAITS[legs].items()
    }
    return {**gaits, "trot": _TROT} if legs == 4 else gaits


def chosen_gait(gaits: Mapping[str, GaitPlan], settings: GaitSettings, legs: int) -> GaitPlan:
    """The gait that the settings name or spell out."""
    if settings.gait == CUSTOM:
        if len(settings.offsets) != legs:
            raise SettingsError(
                f"this robot has {legs} legs, so give {legs} and not {len(settings.offsets)}",
                setting="offsets",
            )
        return GaitPlan(settings.duty, settings.offsets)
    if settings.gait not in gaits:
        names = [*gaits, CUSTOM]
        raise SettingsError(
            f"for this robot it must be one of {', '.join(names)}, not "
            f"{settings.gait!r}{suggestion(settings.gait, names)}",
            setting="gait",
        )
    return gaits[settings.gait]


@dataclass(frozen=True)
class GaitSchedule:
    """A gait's timetable, in fractions of a cycle.

    Attributes:
        duty: How long a foot is down.
        lifts: When each leg lifts.
        events: Every phase at which the support changes, in order.
    """

    duty: float
    lifts: tuple[float, ...]
    events: tuple[float, ...]

    @property
    def steps(self) -> bool:
        """Whether any foot ever lifts."""
        return self.duty < 1.0

    def next_event(self, phase: float) -> float:
        """The first event after an unwrapped phase."""
        return phase + min(_ahead(event, phase) for event in self.events)

    def next_lift(self, phase: float) -> float:
        """The first time after an unwrapped phase that a leg lifts."""
        return phase + min(_ahead(lift, phase) for lift in self.lifts)

    def lifting(self, phase: float) -> list[int]:
        """The legs that lift at this phase."""
        return [leg for leg, lift in enumerate(self.lifts) if _ahead(lift, phase) > 1 - SAME_PHASE]

    def supports(self) -> list[tuple[list[int], float]]:
        """The legs that are down between each event and the next, and for what fraction."""
        spans = [(event, self.next_event(event) - event) for event in self.events]
        return [(self._down(event + span / 2), span) for event, span in spans]

    def _down(self, phase: float) -> list[int]:
        return [leg for leg, lift in enumerate(self.lifts) if frac(phase - lift) > 1 - self.duty]


def _ahead(event: float, phase: float) -> float:
    """How far on the event is: a whole cycle if it is now."""
    return frac(event - phase - SAME_PHASE) + SAME_PHASE


@functools.lru_cache(maxsize=64)
def schedule_of(gait: GaitPlan, heel_toe: bool = False) -> GaitSchedule:
    """Lay out a gait, lengthening its duty a little if the weight would have no time to move."""
    duty, lands = gait.duty, [round(offset, 4) for offset in gait.offsets]
    gaps = [frac(a - b) for a in lands for b in lands]
    for gap in sorted(gaps):
        if gap - 1e-3 < duty < min(gap + _HANDOVER, 0.98):
            duty = gap + _HANDOVER
    duty = round(duty, 4)
    moments = [0.0, duty]
    if heel_toe:
        moments += [duty * sole_limits.down, duty * sole_limits.lift]
    events = {round(frac(land + moment), 9) % 1.0 for land in lands for moment in moments}
    return GaitSchedule(duty, tuple(frac(land + duty) for land in lands), tuple(sorted(events)))
