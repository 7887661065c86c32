"""The settings of a machine that walks on legs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.config.settings import Conflicts, setting
from robocn_ros.solvers.gait_table import GaitPlan

CUSTOM = "custom"
"""The gait that `duty` and `offsets` describe."""


@dataclass(frozen=True)
class Style:
    """A machine's own choices. The default suits any robot.

    Attributes:
        roll_limit, pitch_limit: What `auto` means for those settings, in radians.
        heel_toe: Soles strike with the heel and roll off the toe.
        gaits: Replaces the gaits that go with the number of legs. Offsets follow Robot.legs.
    """

    roll_limit: float = 0.0
    pitch_limit: float = 0.0
    heel_toe: bool = False
    gaits: Mapping[str, GaitPlan] | None = None


@dataclass(frozen=True)
class GaitSettings(MachineSettings):
    """What the footstep planner reads."""

    duty: float = setting(
        "real",
        0.78,
        "Gait `custom`: the fraction of the cycle that each foot is down.",
        low=0.3,
        high=0.95,
        live=True,
    )
    offsets: tuple[float, ...] = setting(
        "reals",
        (),
        "Gait `custom`: the phase at which each foot lands, front to back, left before right.",
        low=0,
        high=1,
        live=True,
    )
    height: float | None = setting(
        "real", None, "Height of the hips above the ground.", unit="m", low=0.005, high=2, live=True
    )
    step: float | None = setting(
        "real",
        None,
        "How far a foot travels under the body in one stance, before the frequency rises.",
        unit="m",
        low=0,
        high=1.5,
        live=True,
    )
    lift: float | None = setting(
        "real", None, "How high a foot swings.", unit="m", low=0, high=0.5, live=True
    )
    roll_limit: float | None = setting(
        "real", None, "The most roll used for balance.", unit="rad", low=0, high=1.39
    )
    pitch_limit: float | None = setting(
        "real", None, "The most pitch used for balance.", unit="rad", low=0, high=1.39
    )
    inset: float | None = setting(
        "real",
        None,
        "How far inside the support polygon to keep the weight.",
        unit="m",
        low=0,
        high=0.5,
    )

    def conflicts(self) -> Conflicts:
        yield from super().conflicts()
        if self.gait == CUSTOM and not self.offsets:
            yield ("offsets", "gait custom needs one for each leg")
