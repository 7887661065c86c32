"""The leg that the walker and the bear share, on a ball or on a sole.

Every motor sits at the hip or just under it, and drives its joint by belt or rod, so that the
lower leg stays light. All the hip's axes meet in one point, and a leg hangs straight at zero.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

from robocn_ros.core.arrays import Vector3
from robocn_ros.core.errors import SettingsError
from robocn_ros.core.geometry import elbow
from robocn_ros.machines.parts import ACCENT, FRAME, METAL, MOTOR, RUBBER, SHELL, motor
from robocn_ros.model.formats.urdf_writer import (
    ORIGIN,
    Paint,
    Part,
    UrdfWriter,
    X,
    Y,
    Z,
    box,
    cylinder,
    rod,
    sphere,
)
from robocn_ros.model.load import load_legged_robot
from robocn_ros.model.robot import Robot

BASE = "base_link"
BALL_RADIUS = 0.008
_KNEE_BEND = (0.05, 2.8)  # rad: never quite straight, so that a knee cannot flip
_BEARING = 0.062  # From a hip to the middle of a motor that stands clear of the pitch motor.


class Sole(NamedTuple):
    """A flat foot, in metres: from `heel` behind the ankle to `toe` ahead, `ankle` below it."""

    heel: float
    toe: float
    width: float
    ankle: float


@dataclass(frozen=True)
class LegDesign:
    """One leg, in metres. The foot link's origin is the ball's centre, or under the ankle.

    Attributes:
        hip: Where its axes meet, in the base link.
        knee: +1 if the knee points forward, -1 if aft.
        sole: Adds ankle pitch and roll.
        turns: Adds a hip yaw.
        girth: The radius of the shin; the thigh is thicker.
    """

    name: str
    hip: Vector3
    femur: float
    tibia: float
    knee: int
    sole: Sole | None = None
    turns: bool = False
    paint: Paint = SHELL
    girth: float = 0.008

    @property
    def foot(self) -> str:
        """The name of the foot link."""
        return f"{self.name}_foot"

    def stance(self, height: float) -> dict[str, float]:
        """Joint positions that put the foot, level, on a floor `height` below the hip."""
        below = self.sole.ankle if self.sole else BALL_RADIUS
        low, high = (self._span(bend) + below for bend in (_KNEE_BEND[1] - 0.2, 0.35))
        if not low <= height <= high:
            raise SettingsError(
                f"these legs stand from {low:.3f} to {high:.3f} m, not {height:.3g}",
                setting="height",
            )
        ankle = below - height
        x, z = elbow((0.0, 0.0), (0.0, ankle), self.femur, self.tibia, self.knee)
        thigh, shin = math.atan2(-x, -z), math.atan2(x, z - ankle)
        angles = {"hip_yaw": 0.0} if self.turns else {}
        angles.update(hip_roll=0.0, hip_pitch=thigh, knee=shin - thigh)
        if self.sole:
            angles.update(ankle_pitch=-shin, ankle_roll=0.0)
        return {f"{self.name}_{joint}": angle for joint, angle in angles.items()}

    def base_parts(self) -> list[Part]:
        """The motor that the base link carries for this leg."""
        x, y, z = self.hip
        if self.turns:
            return motor((x, y, z + _BEARING), Z)
        return motor((x - _BEARING if x > 0 else x + _BEARING, y, z), X)

    def write(self, urdf: UrdfWriter) -> None:
        """Add the leg's links and joints to a description that has BASE."""
        parent, at = BASE, self.hip

        def add(
            joint: str, axis: Vector3, limits: tuple[float, float], link: str, parts: list[Part]
        ) -> None:
            nonlocal parent, at
            link = f"{self.name}_{link}"
            urdf.link(link, parts)
            urdf.joint(f"{self.name}_{joint}", parent, link, at, axis, MOTOR, limits)
            parent, at = link, ORIGIN

        if self.turns:
            yoke = box((0.08, 0.04, 0.006), METAL, (-0.03, 0.0, 0.033), mass=0.03)
            add("hip_yaw", Z, (-0.9, 0.9), "yoke", [yoke, *motor((-_BEARING, 0.0, 0.0), X)])
        side = math.copysign(1.0, self.hip[1])
        inboard = min(0.037, max(0.0, abs(self.hip[1]) - MOTOR.length / 2 - 0.008))
        add("hip_roll", X, (-1.0, 1.0), "hip", motor((0.0, -side * inboard, 0.0), Y))
        add("hip_pitch", Y, (-2.8, 2.8), "thigh", self._thigh(side))
        at = (0.0, 0.0, -self.femur)
        least, most = _KNEE_BEND
        add("knee", Y, (least, most) if self.knee > 0 else (-most, -least), "shin", self._shin())
        at = (0.0, 0.0, -self.tibia)
        if self.sole:
            cross = cylinder(0.011, 2 * self.girth + 0.014, METAL, axis=Y, mass=0.02)
            add("ankle_pitch", Y, (-2.3, 2.3), "ankle", [cross])
            add("ankle_roll", X, (-0.8, 0.8), "instep", self._instep(self.sole))
            at, foot = (0.0, 0.0, -self.sole.ankle), self._plate(self.sole)
        else:
            foot = [sphere(BALL_RADIUS, RUBBER, mass=0.015, collides=True)]
        urdf.link(self.foot, foot)
        urdf.fixed(f"{self.foot}_mount", parent, self.foot, at)

    def _span(self, bend: float) -> float:
        return math.hypot(self.femur + self.tibia * math.cos(bend), self.tibia * math.sin(bend))

    def _thigh(self, side: float) -> list[Part]:
        knee, thick = (0.0, 0.0, -self.femur), 2 * self.girth + 0.006
        short = (0.0, 0.0, -0.85 * self.femur)
        top, bottom = MOTOR.diameter / 2 + 0.003, self.girth + 0.008
        # Two slabs lean in from the hip's disc to the knee's, and make a taper.
        lean, shift = math.atan2(top - bottom, self.femur), (top - bottom) / 2
        slab = (2 * bottom, thick, self.femur)
        parts = [
            *motor((0.0, side * 0.037, 0.0), Y),
            cylinder(top, thick + 0.001, self.paint, axis=Y),
            box(slab, self.paint, (shift, 0.0, -self.femur / 2), rpy=(0.0, lean, 0.0)),
            box(slab, self.paint, (-shift, 0.0, -self.femur / 2), rpy=(0.0, -lean, 0.0)),
            cylinder(bottom, thick + 0.001, self.paint, knee, axis=Y),
            cylinder(0.009, thick + 0.007, ACCENT, knee, axis=Y),
            rod(ORIGIN, short, 0.012, None, mass=0.6 * self.femur, collides=True),
        ]
        if self.sole:
            down = min(0.056, 0.6 * self.femur)
            for x in (-MOTOR.diameter / 2, MOTOR.diameter / 2):
                parts += motor((x, 0.0, -down), Y, FRAME, self.paint)
        return parts

    def _shin(self) -> list[Part]:
        # The collision shape stops short, so that only the foot meets the floor in a crouch.
        short, end = (0.0, 0.0, -0.75 * self.tibia), (0.0, 0.0, -self.tibia)
        return [
            rod(ORIGIN, short, 0.007, None, mass=0.35 * self.tibia, collides=True),
            rod(ORIGIN, short, self.girth, FRAME if self.paint is SHELL else self.paint),
            rod(short, end, 0.75 * self.girth, METAL),
        ]

    def _instep(self, sole: Sole) -> list[Part]:
        size = (0.7 * (sole.heel + sole.toe), 0.75 * sole.width, 0.45 * sole.ankle)
        return [
            cylinder(0.009, 0.04, FRAME, axis=X, mass=0.02),
            box(size, self.paint, (0.4 * (sole.toe - sole.heel), 0.0, -0.55 * sole.ankle)),
        ]

    @staticmethod
    def _plate(sole: Sole) -> list[Part]:
        size = (sole.heel + sole.toe, sole.width, 0.3 * sole.ankle)
        middle = ((sole.toe - sole.heel) / 2, 0.0, size[2] / 2)
        return [box(size, RUBBER, middle, mass=9.0 * size[0] * size[1], collides=True)]


def write_body(name: str, trunk: list[Part], limbs: list[LegDesign], imu: Vector3) -> str:
    """The URDF of a rigid trunk on those legs, with an `imu_link` at `imu`."""
    urdf = UrdfWriter(name)
    urdf.link(BASE, trunk + [part for limb in limbs for part in limb.base_parts()], trim=True)
    urdf.link("imu_link")
    urdf.fixed("imu_mount", BASE, "imu_link", imu)
    for limb in limbs:
        limb.write(urdf)
    return urdf.text()


def load_body(urdf: str, limbs: list[LegDesign], height: float) -> Robot:
    """Load a description from `write_body`, standing with its hips `height` above the floor."""
    stance = {joint: angle for limb in limbs for joint, angle in limb.stance(height).items()}
    feet = tuple(limb.foot for limb in limbs)
    return load_legged_robot(urdf, feet=feet, forward="x", stance=stance)
