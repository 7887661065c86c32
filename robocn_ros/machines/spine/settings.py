"""The spine's settings."""

from __future__ import annotations

import math
from dataclasses import dataclass

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.config.settings import Conflicts, setting
from robocn_ros.solvers.body_wave import spine_limits

GAITS = ("stand", "slither", "sidewind")
SOLVER_LENGTH = 120.0
"""The body's length in the solver's units, against which its clearance is measured."""

MOST_SWING = math.radians(spine_limits.swing)
MOST_BEND = math.radians(spine_limits.turn)
_BUILT_IN = ("body", "segments", "length")


@dataclass(frozen=True)
class SpineSettings(MachineSettings):
    """A built-in snake or fish, or any chain of joints from a URDF."""

    gait: str = setting(
        "word",
        "slither",
        "slither goes forward on wheels; sidewind goes sideways, and needs lift.",
        choices=GAITS,
        live=True,
    )
    frequency: float | None = setting(
        "real",
        None,
        "Waves per second; 0 holds still. The smooth motion follows cmd_vel, up to this.",
        unit="Hz",
        low=0,
        high=10,
        live=True,
    )
    amplitude: float = setting(
        "real",
        0.55,
        "How far a link's heading swings either way.",
        unit="rad",
        low=0,
        high=round(MOST_SWING, 3),
        live=True,
    )
    waves: float = setting("real", 1.0, "Wavelengths along the body.", low=0.25, high=3, live=True)
    taper: float = setting(
        "real", 0.0, "Positive calms the nose, negative the tail.", low=-1, high=1, live=True
    )
    turn: float = setting(
        "real",
        0.0,
        "A steady curve from nose to tail; positive veers right. It adds to cmd_vel's.",
        unit="rad",
        low=-round(MOST_BEND, 3),
        high=round(MOST_BEND, 3),
        live=True,
    )
    lift: float = setting(
        "real",
        0.0,
        "How high half of each wave rises. A built-in body that starts with some has pitch joints.",
        unit="m",
        low=0,
        high=0.3,
        live=True,
    )
    body: str = setting(
        "word", "wheeled", "Built-in body: its kind.", choices=("wheeled", "plain", "finned")
    )
    segments: int = setting("whole", 12, "Built-in body: how many links.", low=3, high=24)
    length: float = setting(
        "real", 0.6, "Built-in body: from nose to tail.", unit="m", low=0.05, high=5
    )
    urdf: str = setting(
        "text", "", "Your chain: a URDF, xacro, SDF or MJCF file, or `topic` for robot_description."
    )
    xacro_args: str = setting("text", "", "Arguments for a xacro file, as name:=value words.")

    def conflicts(self) -> Conflicts:
        yield from super().conflicts()
        if self.gait == "sidewind" and not self.lift:
            yield ("lift", "gait sidewind needs some: start it with gait:=sidewind lift:=0.01")
        if self.urdf:
            for name in _BUILT_IN:
                if getattr(self, name) != self.declarations()[name].default:
                    yield (name, "describes the built-in body, not a urdf")
            if not self.smooth:
                yield ("smooth", "the exact motion is the built-in body's; unset urdf")
            return
        if self.xacro_args:
            yield ("xacro_args", "needs urdf")
        # A link cannot bridge a rise longer than itself.
        steepest = min(1.0, math.tau * self.waves / self.segments)
        highest = self.length * min(
            spine_limits.clearance / SOLVER_LENGTH, 0.9 / (self.segments * steepest)
        )
        if self.lift > highest + 1e-12:
            yield ("lift", f"must be at most {highest:.4g} m for this length and waves")
