"""The warning for a margin that stays low."""

from __future__ import annotations

import math
from dataclasses import dataclass

from robocn_ros.config.settings import Settings, setting
from robocn_ros.core.state import Level, Notice, RobotState


@dataclass(frozen=True)
class StabilitySettings(Settings):
    """What the machines and the monitor share."""

    margin_warning: float = setting(
        "real",
        0.0,
        "Warn when the margin stays under this.",
        unit="m",
        low=-1,
        high=1,
        live=True,
    )
    margin_patience: float = setting(
        "real",
        1.0,
        "How long the margin must stay low before the warning; 0 is never.",
        unit="s",
        low=0,
        high=3600,
        live=True,
    )
    contact_force: float | None = setting(
        "real",
        None,
        "With foot_forces: a foot is down above this. Auto is 2% of the weight.",
        unit="N",
        low=0,
        high=1e5,
    )
    contact_height: float | None = setting(
        "real",
        None,
        "Without foot_forces: a foot is down this near the floor. Auto is 2% of the hip height.",
        unit="m",
        low=1e-4,
        high=0.2,
    )
    filter_time: float = setting(
        "real",
        0.005,
        "Time constant of the filter on measured accelerations. Raise it for noisy sensors.",
        unit="s",
        low=0.001,
        high=1,
    )


class MarginWatch:
    """Tells when a robot has been near tipping for longer than a step would explain.

    A trot balances on a line, so its margin is low most of the time. It is let off because each
    landing starts the wait again. A biped is let off only when it regains its margin.
    """

    def __init__(self) -> None:
        self._low_since = math.inf
        self._down = 0

    def update(self, state: RobotState, settings: StabilitySettings) -> Notice | None:
        """Take each state in turn, and return the warning for as long as it holds."""
        before, self._down = self._down, sum(foot.contact for foot in state.feet)
        if len(state.feet) > 2 and before < 3 and self._down > max(before, 1):
            self._low_since = math.inf
        # One or two points have no inside: a hopper's margin is 0 at best.
        if state.margin >= settings.margin_warning - 1e-6 or not settings.margin_patience:
            self._low_since = math.inf
            return None
        self._low_since = min(self._low_since, state.time)
        if state.time - self._low_since < settings.margin_patience:
            return None
        if not state.support:
            return Notice(Level.WARN, "margin", "no foot is on the ground")
        text = (
            f"{1000 * state.margin:.0f} mm, and under {1000 * settings.margin_warning:g} mm for "
            f"{state.time - self._low_since:.1f} s: the robot is close to tipping"
        )
        return Notice(Level.WARN, "margin", text)
