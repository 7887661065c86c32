"""The bear's settings. The defaults are the brown bear."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from robocn_ros.config.settings import setting
from robocn_ros.locomotion.gait.settings import GaitSettings


def _length(default: float, meaning: str, low: float, high: float = 1.0) -> Any:
    return setting("real", default, meaning, unit="m", low=low, high=high)


@dataclass(frozen=True)
class BearSettings(GaitSettings):
    """A bear on four flat soles, with its shoulders level with its hips."""

    gait: str = setting(
        "word", "amble", "The gait.", choices=("stand", "amble", "rear", "custom"), live=True
    )
    coat: str = setting("word", "brown", "The colours.", choices=("brown", "polar", "panda"))
    trunk: float = _length(0.28, "From the hips to the shoulders.", 0.19, 2.0)
    half_width: float = _length(0.075, "Half the distance between left and right legs.", 0.04)
    femur: float = _length(0.12, "Hind leg: from hip to knee.", 0.06)
    tibia: float = _length(0.11, "Hind leg: from knee to ankle.", 0.06)
    heel: float = _length(0.045, "Hind sole: its length behind the ankle.", 0.005, 0.5)
    toe: float = _length(0.07, "Hind sole: its length ahead of the ankle.", 0.005, 0.5)
    fore_femur: float = _length(0.115, "Foreleg: from shoulder to elbow.", 0.06)
    fore_tibia: float = _length(0.11, "Foreleg: from elbow to wrist.", 0.06)
    fore_heel: float = _length(0.025, "Fore sole: its length behind the wrist.", 0.005, 0.5)
    fore_toe: float = _length(0.05, "Fore sole: its length ahead of the wrist.", 0.005, 0.5)
    ankle: float = _length(0.025, "From each sole up to its ankle or wrist.", 0.015, 0.2)
    sole_width: float = _length(0.062, "The width of each sole.", 0.01, 0.3)
    rear_angle: float = setting(
        "real", 1.117, "How far the trunk rises in gait rear.", unit="rad", low=0, high=1.39
    )
    rear_height: float | None = setting(
        "real", None, "Height of the hips when fully reared.", unit="m", low=0.05, high=2
    )

    def standing_height(self) -> float:
        """The hips' height in the stance, in metres."""
        if self.height is not None:
            return self.height
        return self.ankle + 0.8 * min(self.femur + self.tibia, self.fore_femur + self.fore_tibia)

    def reared_height(self) -> float:
        """The hips' height when fully reared, in metres."""
        if self.rear_height is not None:
            return self.rear_height
        return self.ankle + 0.87 * (self.femur + self.tibia)
