"""The ground plane: a least-squares fit through the place where each foot last stood."""

from __future__ import annotations

import math
from collections.abc import Sequence

from robocn_ros.core.arrays import Floats, Vector3
from robocn_ros.terrain.terrain import Terrain


class FeltGround(Terrain):
    """The ground as the feet have felt it. Places are x + iy in odom.

    Attributes:
        middle, level: The mean place and height of the footholds.
        slope: The gradient: it points uphill, and its size is the rise in a metre.
    """

    def __init__(self, places: Sequence[complex], heights: Sequence[float]) -> None:
        self.middle, self.level = sum(places) / len(places), sum(heights) / len(heights)
        spread, skew, rise = 1e-9, 0j, 0j
        for place, height in zip(places, heights, strict=True):
            arm = place - self.middle
            spread += arm.real * arm.real + arm.imag * arm.imag
            skew += arm * arm
            rise += arm * (height - self.level)
        spread *= 1.02  # Feet in a line say nothing of the slope across it.
        self.slope = 2.0 * (spread * rise - skew * rise.conjugate()) / (spread**2 - abs(skew) ** 2)

    def at(self, place: complex) -> float:
        """The plane's height at a place."""
        return self.level + ((place - self.middle) * self.slope.conjugate()).real

    def heights(self, x: Floats, y: Floats) -> Floats:
        return self.at(0j) + self.slope.real * x + self.slope.imag * y

    def normal(self, x: float, y: float) -> Vector3:
        length = math.hypot(abs(self.slope), 1.0)
        return (-self.slope.real / length, -self.slope.imag / length, 1.0 / length)
