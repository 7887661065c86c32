"""The hopper's settings."""

from __future__ import annotations

import math
from dataclasses import dataclass

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.config.settings import Conflicts, setting
from robocn_ros.core.arrays import GRAVITY
from robocn_ros.solvers.bounce import contact_time, landing_depth
from robocn_ros.solvers.spring import MOST_SQUEEZE

GAITS = ("hop", "drop")
CORE_RADIUS = 0.04
"""Metres: the hard middle of the ball, which holds its motor."""

TALLEST = 400.0
"""The solver's highest hop, as a multiple of the spring's sag at rest."""

_LEAST_TRAVEL = 3.0  # Sags. Leaving the ground takes two.
_SOFTEST_SERVO = 20.0  # Times the spring's stiffness.


@dataclass(frozen=True)
class HopperSettings(MachineSettings):
    """A spring leg, or a ball, on a vertical guide."""

    gait: str = setting(
        "word", "hop", "hop: keep the height. drop: bounce to rest.", choices=GAITS, live=True
    )
    frequency: float | None = setting(
        "real",
        None,
        "Hops per second follow from the spring. 0 holds still; the exact motion takes any rate.",
        unit="Hz",
        low=0,
        high=10,
        live=True,
    )
    joint_stiffness: float | None = setting(
        "real", None, "The thrust servo's position gain in simulation.", unit="N/m", low=0, high=1e7
    )
    height: float = setting(
        "real", 0.15, "How high the foot rises.", unit="m", low=0, high=2, live=True
    )
    restitution: float = setting(
        "real",
        0.8,
        "Gait drop: the share of its speed that a bounce keeps.",
        low=0,
        high=1,
        live=True,
    )
    rest_height: float = setting(
        "real",
        0.0012,
        "Gait drop: it ends when a bounce would be lower than this.",
        unit="m",
        low=0,
        high=2,
        live=True,
    )
    body: str = setting("word", "leg", "What it bounces on.", choices=("leg", "ball"))
    mass: float = setting("real", 1.5, "Of the whole hopper.", unit="kg", low=0.5, high=15)
    stiffness: float = setting(
        "real", 2000.0, "Of the spring, or the ball.", unit="N/m", low=20, high=1e5
    )
    length: float = setting("real", 0.14, "The spring's free length.", unit="m", low=0.02, high=1)
    turns: float = setting("real", 8.0, "The spring's coils.", low=1, high=40)
    wire: float = setting("real", 0.003, "Their thickness.", unit="m", low=0.0003, high=0.02)
    radius: float = setting("real", 0.12, "The ball's.", unit="m", low=0.06, high=1)

    def conflicts(self) -> Conflicts:
        yield from super().conflicts()
        if self.travel < _LEAST_TRAVEL * self.sag:
            size = "radius" if self.body == "ball" else "length"
            yield (
                "stiffness",
                f"the weight alone takes {self.sag:.3g} m of the {max(self.travel, 0.0):.3g} m "
                f"of travel; raise stiffness or {size}, or lower mass",
            )
        if self.height > TALLEST * self.sag:
            yield ("height", f"must be at most {TALLEST * self.sag:.3g} m on this spring")
        if self.smooth and self.frequency:
            yield ("frequency", "follows from the spring; use auto, or 0 to stand")
        if self.joint_stiffness and self.joint_stiffness < _SOFTEST_SERVO * self.stiffness:
            yield (
                "joint_stiffness",
                "the thrust servo needs at least "
                f"{_SOFTEST_SERVO * self.stiffness:g} N/m to hold this spring",
            )

    @property
    def sag(self) -> float:
        """Metres that the spring gives under the hopper's weight."""
        return self.mass * GRAVITY / self.stiffness

    @property
    def omega(self) -> float:
        """The natural frequency on the ground, in rad/s."""
        return math.sqrt(self.stiffness / self.mass)

    @property
    def travel(self) -> float:
        """Metres that the spring can give before it bottoms out."""
        if self.body == "ball":
            return min(MOST_SQUEEZE * self.radius, self.radius - CORE_RADIUS)
        return self.length - self.turns * self.wire

    def depth(self, height: float) -> float:
        """Metres that the spring gives after a fall from `height`."""
        return landing_depth(math.sqrt(2.0 * height), 1.0 / self.sag)

    def contact(self, height: float) -> float:
        """Seconds on the ground after a fall from `height`."""
        return contact_time(math.sqrt(2.0 * height), 1.0 / self.sag) / math.sqrt(GRAVITY)

    def period(self, height: float) -> float:
        """Seconds from one landing to the next."""
        return self.contact(height) + math.sqrt(8.0 * height / GRAVITY)
