"""Keeps the whole robot in every page's picture, whatever the shape of its window."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from robocn_ros.core.arrays import Floats

if TYPE_CHECKING:
    from viser import ViserServer
    from viser._viser import CameraHandle, InitialCameraConfig

# From the robot to the camera, in distances at which it just fits.
_CLOSE_UP = np.array([0.56, -0.72, 0.41])
_LOOKING_AHEAD = np.array([-0.8, -0.95, 0.65])
_FIELD = 0.6  # rad, vertical
_ROOM = 1.2  # The picture's half-size, in radii of the ball that holds the robot.


class Cameras:
    """A camera is the user's, and is moved only when the robot would not fit in it."""

    def __init__(self, server: ViserServer, size: float) -> None:
        self._server, self._least_radius = server, 1.25 * size
        self._middle, self._radius = np.zeros(3), 0.0
        self._aspects: dict[int, float] = {}
        self._eye = _CLOSE_UP

    def look_ahead(self) -> None:
        """From now on, stand back and behind, so that the ground in front shows."""
        if self._eye is not _LOOKING_AHEAD:
            self._eye = _LOOKING_AHEAD
            self.recentre()

    def recentre(self) -> None:
        """Put every camera back where it started."""
        self._aspects = {}

    def keep_in_view(self, points: Floats, under: Floats) -> None:
        """`points` bound the robot, and are measured from the point `under` it in viser's frame."""
        grown = np.linalg.norm(points - self._middle, axis=1).max() > _ROOM * self._radius / 1.05
        if grown:
            low, high = points.min(axis=0), points.max(axis=0)
            # Above the point that is followed, so that turning does not swing the robot out.
            self._middle = np.array([0.0, 0.0, max((low[2] + high[2]) / 2, self._middle[2])])
            reach = float(np.linalg.norm(points - self._middle, axis=1).max())
            self._radius = max(reach, self._radius, self._least_radius)
            self._aim(self._server.initial_camera, under, self._eye, 1.0)
        known, self._aspects = self._aspects, {}
        for page, client in self._server.get_clients().items():
            camera = client.camera
            self._aspects[page] = aspect = camera.aspect
            if not 0.0 < aspect < math.inf:  # A hidden canvas.
                continue
            if known.get(page) != aspect:
                self._aim(camera, under, self._eye, aspect)
            elif grown:
                eye = camera.position - camera.look_at
                eye *= np.linalg.norm(self._eye) / np.linalg.norm(eye)
                self._aim(camera, under, eye, aspect)

    def _aim(
        self, camera: CameraHandle | InitialCameraConfig, under: Floats, eye: Floats, aspect: float
    ) -> None:
        narrowest = math.atan(math.tan(_FIELD / 2) * min(aspect, 1.0))
        distance = _ROOM * self._radius / math.sin(narrowest)
        camera.position = under + self._middle + distance * eye
        camera.look_at, camera.fov = under + self._middle, _FIELD
