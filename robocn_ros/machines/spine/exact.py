"""The spine solver's own pose, on the spot."""

from __future__ import annotations

from typing import Any

import numpy as np

from robocn_ros.core.arrays import Floats
from robocn_ros.core.geometry import clamp, frac
from robocn_ros.core.state import Decision, Level, Notice
from robocn_ros.locomotion.motion import Situation
from robocn_ros.machines.spine.motion import SpineMotion, change
from robocn_ros.machines.spine.settings import MOST_BEND, MOST_SWING, SOLVER_LENGTH, SpineSettings
from robocn_ros.machines.spine.skeleton import Placement
from robocn_ros.solvers.body_wave import spine_limits
from robocn_ros.solvers.spine import solve_spine

_FREQUENCY = 0.5  # Hz
_NUDGE = 1e-6  # Cycles between the two poses that a velocity is taken from.
_OUT_OF_RANGE = Notice(
    Level.WARN, "limit", "the wave bends a joint beyond its range: lower amplitude, waves or turn"
)


class ExactSpine(SpineMotion):
    """A pure function of the clock and the settings. The body's centroid stays at the origin."""

    exact = True

    def step(self, situation: Situation) -> Decision:
        time = situation.time
        settings: Any = situation.command.settings
        frequency = _FREQUENCY if settings.frequency is None else settings.frequency
        phase = frac(settings.phase + time * frequency)
        placed, heights = self._pose(settings, phase)
        rates = change(placed, self._pose(settings, phase + _NUDGE)[0]) * (frequency / _NUDGE)
        notices = [_OUT_OF_RANGE] if (abs(placed.joints) > self._robot.upper).any() else []
        return Decision(self._reference(time, phase, placed, heights, rates), None, notices)

    def resolved(self, settings: Any) -> dict[str, Any]:
        return {"frequency": _FREQUENCY}

    def problems(self) -> list[str]:
        return ["smooth: the exact motion has no ramps and heeds no limits"]

    def _pose(self, settings: SpineSettings, phase: float) -> tuple[Placement, Floats]:
        unit = settings.length / SOLVER_LENGTH
        waving = settings.gait != "stand"
        pose = solve_spine(
            segments=settings.segments,
            length=SOLVER_LENGTH,
            phase=phase,
            amplitude=waving * min(1.0, settings.amplitude / MOST_SWING),
            waves=settings.waves,
            taper=settings.taper,
            turn=clamp(settings.turn / MOST_BEND, -1.0, 1.0),
            lift=waving * min(1.0, settings.lift / unit / spine_limits.clearance),
        )
        skeleton = self._skeleton
        headings = skeleton.steady(np.radians([joint.angle for joint in pose.joints[:-1]]))
        heights = np.zeros(2)
        if skeleton.can_lift:
            heights = unit * np.array([joint.clearance for joint in pose.joints])
        joints = skeleton.joints(headings, heights)
        return skeleton.place(joints, headings, heights, (0.0, 0.0, 0.0)), heights
