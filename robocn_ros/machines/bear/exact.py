"""A whole bear from the sole, step and support solvers, in metres and REP 103."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

from robocn_ros.core.errors import SettingsError
from robocn_ros.core.geometry import clamp
from robocn_ros.core.state import Foot
from robocn_ros.locomotion.gait.schedule import chosen_gait
from robocn_ros.locomotion.gait.settings import CUSTOM
from robocn_ros.machines.bear.body import bear_limbs
from robocn_ros.machines.bear.settings import BearSettings
from robocn_ros.machines.exact import ExactMotion, SolverPose
from robocn_ros.machines.limbs import LegDesign
from robocn_ros.machines.parts import UNIT
from robocn_ros.model.robot import Robot
from robocn_ros.solvers import Vec2, plantigrade_step, sole_limits, solve_sole, solve_support
from robocn_ros.solvers.gait_table import GaitPlan

_PLANTED = GaitPlan(1.0, (0.0,) * 4)
# In the amble each forefoot lands just after the hind foot on its side.
_GAITS = {"stand": _PLANTED, "amble": GaitPlan(0.62, (0.12, 0.62, 0.0, 0.5)), "rear": _PLANTED}
_DEFAULTS = {"frequency": 0.4, "step": 0.12, "lift": 0.045}
_SHIFT = 0.12  # Of a rearing cycle: spent at each end, moving the weight between the soles.
_PAW_PITCH = -52.0  # Degrees, toe-up, of a raised forepaw.
_BALANCE_STEPS = 4

_Placing = tuple[Vec2, str, float]
"""The sole solver's `plant` in metres, `pivot`, and `pitch` in degrees toe-up."""


class ExactBear(ExactMotion):
    """Stands, ambles on the spot, or rears once a cycle."""

    def __init__(self, robot: Robot, settings: BearSettings) -> None:
        self._limbs = bear_limbs(settings)
        self._middles = [limb.hip[0] + _middle(limb) for limb in self._limbs]
        super().__init__(robot, settings)

    def pose(self, settings: BearSettings, phase: float) -> SolverPose:
        if settings.gait == "rear":
            pose = self._rear(settings, phase)
        else:
            placings = self._steps(settings, phase)
            pose = self._place(-settings.trunk / 2, settings.standing_height(), 0.0, placings)
        spans = {
            limb.name: (foot.patch[0][0] / UNIT, foot.patch[-1][0] / UNIT) if foot.patch else None
            for limb, foot in zip(self._limbs, pose.feet, strict=True)
        }
        loads = solve_support(spans, pose.com[0] / UNIT).loads.values()
        feet = [
            dataclasses.replace(foot, load=load)
            for foot, load in zip(pose.feet, loads, strict=True)
        ]
        return pose._replace(feet=feet)

    def corners(self, settings: BearSettings) -> list[float]:
        if settings.gait in ("stand", "rear"):
            return [_SHIFT]
        duty, offsets = self._plan(settings)
        stages = (0.0, sole_limits.down, sole_limits.lift, 1.0)
        return [offset + duty * stage for offset in offsets for stage in stages]

    def gaits(self) -> tuple[str, ...]:
        return (*_GAITS, CUSTOM)

    def resolved(self, settings: Any) -> dict[str, Any]:
        heights = {"height": settings.standing_height(), "rear_height": settings.reared_height()}
        return {**_DEFAULTS, **heights}

    def _plan(self, settings: BearSettings) -> GaitPlan:
        if settings.gait == CUSTOM and not 0.35 <= settings.duty <= 0.9:
            raise SettingsError(
                f"the exact motion takes 0.35 to 0.9, not {settings.duty}", setting="duty"
            )
        return chosen_gait(_GAITS, settings, len(self._limbs))

    def _planted(self) -> list[_Placing]:
        return [(Vec2(middle, 0.0), "flat", 0.0) for middle in self._middles]

    def _steps(self, settings: BearSettings, phase: float) -> list[_Placing]:
        if settings.gait == "stand":
            return self._planted()
        duty, offsets = self._plan(settings)
        stroke = _DEFAULTS["step"] if settings.step is None else settings.step
        lift = _DEFAULTS["lift"] if settings.lift is None else settings.lift
        placings = []
        for middle, offset in zip(self._middles, offsets, strict=True):
            step = plantigrade_step(phase - offset, reach=stroke / 2, clearance=lift, duty=duty)
            placings.append((Vec2(middle + step.plant.x, step.plant.y), step.pivot, step.pitch))
        return placings

    def _rear(self, settings: BearSettings, phase: float) -> SolverPose:
        """Bring the weight over the hind soles, then rise with it held there."""
        edge = min(phase, 1.0 - phase)
        shifted = 0.5 - 0.5 * math.cos(math.pi * min(1.0, edge / _SHIFT))
        risen = math.sin(math.pi * clamp((edge - _SHIFT) / (1 - 2 * _SHIFT), 0.0, 1.0)) ** 0.7
        height = (1 - risen) * settings.standing_height() + risen * settings.reared_height()
        angle, rest = risen * settings.rear_angle, -settings.trunk / 2
        leg = settings.fore_femur + settings.fore_tibia

        def at(hip: float) -> SolverPose:
            placings = self._planted()
            paw_x = hip + settings.trunk * math.cos(angle) + 0.3 * leg
            paw_z = height + settings.trunk * math.sin(angle) - 0.85 * leg
            # A paw follows its shoulder up at once, and swings in towards the chest as it goes.
            x = self._middles[0] + risen * (paw_x - self._middles[0])
            z = settings.trunk * math.sin(angle) * (1 - risen) + risen * max(0.0, paw_z)
            placings[:2] = [(Vec2(x, z), "flat", risen * _PAW_PITCH)] * 2
            return self._place(hip, height, angle, placings)

        # The legs stay behind as the trunk slides, so the mass moves less than the hips do.
        hip = rest
        for _ in range(_BALANCE_STEPS):
            hip += (self._middles[-1] - at(hip).com[0]) / 0.93
        return at(rest + shifted * (hip - rest))

    def _place(
        self, hip: float, height: float, angle: float, placings: list[_Placing]
    ) -> SolverPose:
        """The pose with the hips at x = `hip` and the trunk raised by `angle`. Loads are unset."""
        half = self._limbs[0].hip[0]
        along, up = half * math.cos(angle), half * math.sin(angle)
        feet = [_foot(limb, placing) for limb, placing in zip(self._limbs, placings, strict=True)]
        pitches = [-math.radians(pitch) for _, _, pitch in placings]
        base = (hip + along, 0.0, height + up)
        pose = SolverPose(base, 0.0, -angle, base, feet, pitches)
        return pose._replace(com=self.centre_of_mass(pose, self.joints_for(pose)[0]))


def _middle(limb: LegDesign) -> float:
    """How far the middle of the sole is ahead of the ankle."""
    assert limb.sole
    return (limb.sole.toe - limb.sole.heel) / 2


def _foot(limb: LegDesign, placing: _Placing) -> Foot:
    """Where the sole solver puts a sole, with the corners of it that are on the floor."""
    assert limb.sole
    (x, z), pivot, pitch = placing
    heel, toe, width, ankle = (length / UNIT for length in limb.sole)
    # A leg that always reaches: the solver would otherwise drag the sole off its place, where
    # the real leg's inverse kinematics reports the shortfall.
    reach = 10 * (heel + toe + ankle)
    solved = solve_sole(
        hip=(x / UNIT, z / UNIT + reach),
        plant=(x / UNIT, z / UNIT),
        pivot=pivot,
        pitch=pitch,
        femur=reach,
        tibia=reach,
        heel=heel,
        toe=toe,
        ankle=ankle,
    )
    under_x, under_z = (
        UNIT * (back + (front - back) * heel / (heel + toe))
        for back, front in zip(solved.heel, solved.toe, strict=True)
    )
    y, half = limb.hip[1], width * UNIT / 2
    ends = sorted(set(solved.span or ()))
    patch = [(end * UNIT, y + side) for end in ends for side in (-half, half)]
    return Foot((under_x, y, under_z), bool(patch), 0.0, patch)
