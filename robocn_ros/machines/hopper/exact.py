"""The hopper solver's own hop and drop, in metres and seconds."""

from __future__ import annotations

import math
from typing import Any

from robocn_ros.core.arrays import GRAVITY
from robocn_ros.core.geometry import frac
from robocn_ros.core.state import Decision, Level, Notice
from robocn_ros.locomotion.motion import Situation
from robocn_ros.machines.hopper.motion import Hop, HopperMotion
from robocn_ros.machines.hopper.settings import TALLEST, HopperSettings
from robocn_ros.solvers.hopper import solve_drop, solve_hop


class ExactHop(HopperMotion):
    """A hop is a pure function of the clock, and a drop of the time since its release."""

    exact = True
    _released_at: float | None = None

    def step(self, situation: Situation) -> Decision:
        time = situation.time
        settings: Any = situation.command.settings
        self._settings = settings
        period = settings.period(settings.height)
        frequency = 1.0 / period if settings.frequency is None else settings.frequency
        # In this unit of length every hopper has the solver's stiffest spring.
        unit = TALLEST * settings.sag
        spring = {"height": min(1.0, settings.height / unit), "stiffness": TALLEST}
        if settings.gait == "hop":
            self._released_at = None
            cycles = settings.phase + time * frequency
            solved = solve_hop(phase=cycles, **spring)
        else:
            if self._released_at is None or time < self._released_at:
                self._released_at = time
            cycles = max(0.0, settings.phase + (time - self._released_at) * frequency)
            solved = solve_drop(
                time=cycles * period * math.sqrt(GRAVITY / unit),
                restitution=settings.restitution,
                rest_height=settings.rest_height / unit,
                **spring,
            )
        speed_unit = math.sqrt(GRAVITY * unit) * frequency * period
        hop = Hop(solved.altitude * unit, solved.velocity * speed_unit)
        return self._decision(time, frac(cycles), hop, None, True, _bottoming_out(settings))

    def problems(self) -> list[str]:
        return ["smooth: the exact motion has no thrust, so a real hopper would come to rest"]

    def restart(self) -> None:
        self._release()

    def _release(self) -> None:
        self._released_at = None


def _bottoming_out(settings: HopperSettings) -> list[Notice]:
    depth = settings.depth(settings.height)
    if depth <= settings.travel:
        return []
    text = (
        f"it bottoms out: a landing needs {depth:.3f} m of travel and has {settings.travel:.3f}; "
        "lower height or raise stiffness"
    )
    return [Notice(Level.WARN, "spring", text)]
