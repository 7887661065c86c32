"""The ground as a height field over odom's x and y."""

from __future__ import annotations

import abc

import numpy as np

from robocn_ros.core.arrays import Floats, Vector3


class Terrain(abc.ABC):
    """Gives the ground's height and normal, and says where it does not know them."""

    @abc.abstractmethod
    def heights(self, x: Floats, y: Floats) -> Floats:
        """The ground's z at each point, NaN where it is unknown."""

    @abc.abstractmethod
    def normal(self, x: float, y: float) -> Vector3:
        """The upward unit normal at a point; straight up where the ground is unknown."""

    def height(self, x: float, y: float) -> float:
        """The ground's z at one point, NaN if it is unknown."""
        return float(self.heights(np.array([x]), np.array([y]))[0])


class FlatGround(Terrain):
    """The floor z = 0."""

    def heights(self, x: Floats, y: Floats) -> Floats:
        return np.zeros(np.shape(x))

    def normal(self, x: float, y: float) -> Vector3:
        return (0.0, 0.0, 1.0)


FLAT = FlatGround()
