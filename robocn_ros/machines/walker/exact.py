"""The walker solver's own pose, in metres and REP 103.

The solver's frame is left-handed, with x to starboard. This is the one place that converts it.
"""

from __future__ import annotations

import math
from typing import Any

from robocn_ros.core.errors import SettingProblem, SettingsError
from robocn_ros.core.state import Foot
from robocn_ros.locomotion.gait.schedule import chosen_gait, standard_gaits
from robocn_ros.locomotion.gait.settings import CUSTOM
from robocn_ros.machines.exact import ExactMotion, SolverPose
from robocn_ros.machines.parts import UNIT
from robocn_ros.machines.walker.settings import WalkerSettings
from robocn_ros.model.robot import Robot
from robocn_ros.solvers import WalkerPose, solve_walker, walker_hull_point, walker_limits

_FREQUENCY = 0.5
_DEFAULT_FRACTIONS = {"height": 0.5, "step": 0.7, "lift": 0.55}
# The solver lists right before left, and a Robot left before right.
_SWAP = (1, 0, 3, 2)


class ExactWalker(ExactMotion):
    """The built-in walker with its hips and feet where the solver puts them."""

    def __init__(self, robot: Robot, settings: WalkerSettings) -> None:
        self._plans = standard_gaits(settings.legs)
        self._known: tuple[WalkerSettings | None, dict[str, Any]] = (None, {})
        super().__init__(robot, settings)

    def pose(self, settings: WalkerSettings, phase: float) -> SolverPose:
        solved = self._solve(settings, phase)
        feet = []
        for index in _SWAP[: solved.count]:
            leg = solved.legs[index]
            place = (leg.foot.y * UNIT, -leg.foot.x * UNIT)
            patch = (place,) if leg.contact else ()
            feet.append(Foot((*place, leg.clearance * UNIT), leg.contact, leg.load, patch))
        mass = walker_hull_point(solved, (0.0, solved.hull, 0.0))
        return SolverPose(
            base=(0.0, 0.0, solved.ride * UNIT),
            roll=math.radians(solved.roll),
            pitch=math.radians(solved.pitch),
            com=(mass.z * UNIT, -mass.x * UNIT, mass.y * UNIT),
            feet=feet,
        )

    def corners(self, settings: WalkerSettings) -> list[float]:
        duty, offsets = chosen_gait(self._plans, settings, settings.legs)
        return [offset + time for offset in offsets for time in (0.0, duty, (1 + duty) / 2)]

    def gaits(self) -> tuple[str, ...]:
        return (*self._plans, CUSTOM)

    def resolved(self, settings: Any) -> dict[str, Any]:
        ranges = _ranges(settings)
        return {
            "frequency": _FREQUENCY,
            "height": self._solve(settings, 0.0).ride * UNIT,
            **{name: ranges[name][1] * _DEFAULT_FRACTIONS[name] for name in ("step", "lift")},
            **{name: settings.size(name) for name in ("roll_limit", "pitch_limit", "inset")},
        }

    def _solve(self, settings: WalkerSettings, phase: float) -> WalkerPose:
        if settings is not self._known[0]:
            self._known = (settings, self._options(settings))
        return solve_walker(phase=phase, **self._known[1])

    def _options(self, settings: WalkerSettings) -> dict[str, Any]:
        """The solver's arguments, in its own units."""
        options: dict[str, Any] = {"legs": settings.legs, "lean": settings.lean}
        options["duty"], offsets = chosen_gait(self._plans, settings, settings.legs)
        options["offsets"] = [offsets[index] for index in _SWAP[: settings.legs]]
        for name in ("half_width", "half_length", "femur", "tibia", "hull", "inset"):
            options[name] = settings.size(name) / UNIT
        for name in ("roll_limit", "pitch_limit"):
            options[name] = math.degrees(settings.size(name))
        problems = []
        for name, (low, high) in _ranges(settings).items():
            value = getattr(settings, name)
            fraction = _DEFAULT_FRACTIONS[name] if value is None else (value - low) / (high - low)
            if not -1e-9 <= fraction <= 1 + 1e-9:
                problems.append(
                    SettingProblem(
                        name, f"the exact motion takes {low:g} to {high:g} m, not {value}"
                    )
                )
            options[name] = min(1.0, max(0.0, fraction))
        if problems:
            raise SettingsError(problems)
        tallest = solve_walker(**options).ride * UNIT
        if settings.height is not None and settings.height > tallest + 1e-9:
            raise SettingsError(
                f"with this step and these tilt limits the legs allow {tallest:.4f} m",
                setting="height",
            )
        return options


def _ranges(settings: WalkerSettings) -> dict[str, tuple[float, float]]:
    """The metres that the solver's 0 and 1 stand for. Its travel is half a step."""
    limits = walker_limits[settings.legs]
    return {
        "height": (limits.clearance.min * UNIT, limits.clearance.max * UNIT),
        "step": (0.0, 2 * limits.travel * UNIT),
        "lift": (0.0, limits.swing * UNIT),
    }
