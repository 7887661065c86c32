"""The walker's settings."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from robocn_ros.config.settings import Conflicts, setting
from robocn_ros.core.errors import suggestion
from robocn_ros.locomotion.gait.schedule import standard_gaits
from robocn_ros.locomotion.gait.settings import CUSTOM, GaitSettings
from robocn_ros.machines.parts import UNIT
from robocn_ros.solvers.walker_pose import walker_limits

_LENGTHS = ("half_width", "half_length", "femur", "tibia", "hull")
FOR_BUILT_IN = ("legs", *_LENGTHS, "lean")
"""The settings that mean nothing for a user's own robot."""
_FOR_URDF = ("xacro_args", "feet", "forward", "up", "stance", "joint_speed", "joint_effort")


def _length(meaning: str, low: float) -> Any:
    return setting("real", None, f"Built-in body: {meaning}.", unit="m", low=low, high=2)


@dataclass(frozen=True)
class WalkerSettings(GaitSettings):
    """A built-in quadruped or biped, or any legged URDF."""

    legs: int = setting("whole", 4, "Built-in body: how many legs.", choices=(2, 4))
    half_width: float | None = _length("half the distance between left and right hips", 0.035)
    half_length: float | None = _length("half the distance between front and hind hips", 0)
    femur: float | None = _length("from hip to knee", 0.06)
    tibia: float | None = _length("from knee to foot, a biped's ankle included", 0.06)
    hull: float | None = _length("how far above the hips the hull's mass is", 0.02)
    knee: str | None = setting(
        "word",
        None,
        "Which way the knees point; inward and outward are for a urdf.",
        choices=("fore", "aft", "inward", "outward"),
    )
    lean: tuple[float, float] = setting(
        "reals",
        (0.0, 0.0),
        "Exact motion: extra [roll, pitch], as fractions of roll_limit and pitch_limit.",
        low=-1,
        high=1,
        length=2,
        live=True,
    )
    urdf: str = setting(
        "text", "", "Your robot: a URDF, xacro, SDF or MJCF file, or `topic` for robot_description."
    )
    xacro_args: str = setting("text", "", "Arguments for a xacro file, as name:=value words.")
    feet: tuple[str, ...] = setting(
        "texts", (), "With urdf: the foot links, if they are not found from the geometry."
    )
    forward: str | None = setting(
        "word",
        None,
        "With urdf: the root link's axis that points forward.",
        choices=("x", "-x", "y", "-y", "z", "-z"),
    )
    up: str | None = setting(
        "word",
        None,
        "With urdf: the root link's axis that points up.",
        choices=("x", "-x", "y", "-y", "z", "-z"),
    )
    stance: tuple[str, ...] = setting(
        "texts", (), "With urdf: joint positions for standing, each written joint=radians."
    )
    joint_speed: float | None = setting(
        "real",
        None,
        "With urdf: the motors' top speed, in place of the file's velocity limits.",
        unit="rad/s",
        low=0.1,
        high=200,
    )
    joint_effort: float | None = setting(
        "real",
        None,
        "With urdf: their stall torque, in place of the file's effort limits.",
        unit="N·m",
        low=0.001,
        high=1e5,
    )

    file_limits: bool | None = setting(
        "flag",
        None,
        "With urdf: keep placeholder limits. Auto does with real motors or a controller.",
    )

    def for_motors(self) -> WalkerSettings:
        """See MachineSettings.for_motors."""
        return self.updated(file_limits=self.file_limits is not False)

    def conflicts(self) -> Conflicts:
        yield from super().conflicts()
        known = [*standard_gaits(self.legs), CUSTOM]
        if self.gait not in known and not self.urdf:  # A urdf's legs have yet to be counted.
            hint = suggestion(self.gait, known)
            yield ("gait", f"must be one of {', '.join(known)}, not {self.gait!r:.60}{hint}")
        if self.urdf:
            misplaced = [name for name in _LENGTHS if getattr(self, name) is not None]
            for name in misplaced:
                yield (name, "sizes the built-in body, not a urdf")
            if not self.smooth:
                yield ("smooth", "the exact motion is the built-in body's; unset urdf")
        else:
            for name in _FOR_URDF:
                if getattr(self, name):
                    yield (name, "needs urdf")
            if self.knee in ("inward", "outward"):
                yield ("knee", "the built-in body's point fore or aft")
            if self.legs == 2 and self.half_length:
                yield ("half_length", "a biped has only one pair of hips")
            if self.legs == 4 and self.size("half_length") < 0.09:
                yield ("half_length", "the hip motors need at least 0.09 m")
        if self.smooth and any(self.lean):
            yield ("lean", "is for smooth:=false; publish body_pose to lean a smooth motion")
        for entry in self.stance:
            if not _stance_entry(entry):
                yield ("stance", f"write each as joint=radians, not {entry!r:.60}")

    def size(self, name: str) -> float:
        """A length (m) or an attitude limit (rad) of the built-in body, with `auto` filled in."""
        value: float | None = getattr(self, name)
        if value is not None:
            return value
        default: float = getattr(walker_limits[self.legs], name)
        return math.radians(default) if name.endswith("_limit") else default * UNIT

    def stance_positions(self) -> dict[str, float]:
        """`stance` by joint name."""
        return dict(filter(None, map(_stance_entry, self.stance)))


def _stance_entry(entry: str) -> tuple[str, float] | None:
    joint, _, text = entry.rpartition("=")
    try:
        position = float(text)
    except ValueError:
        return None
    return (joint.strip(), position) if joint.strip() and math.isfinite(position) else None
