"""Finding the floor under a robot from where its feet are.

Vectors are in the root link's frame. A robot rests on a face of the hull of its feet, or balances
on the edge between two faces, as in a trot. Which it is follows from where the floor was before.
"""

from __future__ import annotations

import itertools
import math

import numpy as np

from robocn_ros.core.arrays import Floats
from robocn_ros.core.measurement import STALE_AFTER

_MOST_FEET = 12  # With more, as on a snake, trying every three of them is too slow.
_SLEW = 0.1  # rad/s: ground changes its slope slowly, and a face made by a lifted foot quickly
_REACH_WITH_ATTITUDE = math.radians(3)
_REACH_WITHOUT = math.radians(40)
_ON_A_FACE = 0.25  # of the angle between two faces
_UNMOVED = math.cos(math.radians(0.3))
_ONE_PLANE = math.radians(1)
_DISTINCT = math.radians(8)  # Nearer faces may be a trot's, whose feet are only just lifting.


class FloorFinder:
    """Tracks the floor's normal.

    Args:
        up: The normal in the stance.
        tolerance: Metres within which feet count as level with each other.
    """

    def __init__(self, feet: int, up: Floats, tolerance: float) -> None:
        triples = list(itertools.combinations(range(feet if feet <= _MOST_FEET else 0), 3))
        self._triples = np.array(triples, dtype=np.intp).reshape(-1, 3).T
        self._tolerance = tolerance
        self._up = self._in_body = up
        self._in_world = np.array([0.0, 0.0, 1.0])
        self._time = -math.inf

    def expected(self, attitude: Floats | None) -> Floats:
        """The normal as it was last seen, given the rotation from the root link to the world."""
        return self._in_body if attitude is None else self._in_world @ attitude

    def remember(self, time: float, normal: Floats, attitude: Floats | None) -> None:
        """Take a normal that is known some other way."""
        self._time, self._in_body = time, normal
        if attitude is not None:
            self._in_world = attitude @ normal

    def find(self, time: float, feet: Floats, soles: Floats, attitude: Floats | None) -> Floats:
        """Return the floor's normal.

        Args:
            feet: The lowest point of each foot, in rows.
            soles: The normal of each foot's sole, when there are too few feet to make a face.
            attitude: The rotation from the root link to a level frame, if it is known.
        """
        elapsed = time - self._time
        is_first = not 0.0 <= elapsed <= STALE_AFTER
        if is_first:
            self._in_body, self._in_world = self._up, np.array([0.0, 0.0, 1.0])
        guess = self.expected(attitude)
        faces = self._faces(feet, soles, guess)
        if not len(faces):
            self.remember(time, guess, attitude)
            return guess

        reach = _REACH_WITHOUT if attitude is None else _REACH_WITH_ATTITUDE
        nearness = faces @ guess
        if attitude is not None and (faces @ self._in_body).max() > max(nearness.max(), _UNMOVED):
            # The feet have not moved under the body, so it is the floor that has tilted.
            guess, nearness = self._in_body, faces @ self._in_body
        order = np.argsort(-nearness)
        normal: Floats = faces[order[0]]
        is_clear = True
        if len(order) > 1 and not len(soles):
            normal, is_clear = _face_or_edge(normal, faces[order[1]], guess)

        angle = math.acos(min(1.0, float(normal @ guess)))
        if is_first and len(feet) > 3 and np.ptp(feet @ normal) < self._tolerance:
            reach = _REACH_WITHOUT  # Four feet in one plane are standing on a slope.
        if is_first or (is_clear and attitude is None):
            share = float(angle < reach)
        else:
            share = min(1.0, _SLEW * elapsed / max(angle, 1e-9))
        if angle < _REACH_WITHOUT:
            guess = _unit(guess + share * (normal - guess))
        self.remember(time, guess, attitude)
        return normal if angle < reach else guess

    def _faces(self, feet: Floats, soles: Floats, guess: Floats) -> Floats:
        """The upward normals of the planes that touch the feet and have none below them."""
        if len(soles):
            normals, corners, slack = soles, feet, self._tolerance
        else:
            corners, second, third = feet[self._triples]
            (ax, ay, az), (bx, by, bz) = (second - corners).T, (third - corners).T
            normals = np.array([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx]).T
            lengths = np.sqrt((normals * normals).sum(axis=1))
            wide = lengths > 25.0 * self._tolerance**2  # Feet in a row make no plane.
            normals, corners, slack = normals[wide] / lengths[wide, None], corners[wide], 1e-9
            normals *= np.where(normals @ guess < 0.0, -1.0, 1.0)[:, None]
        heights = normals @ feet.T - (normals * corners).sum(axis=1)[:, None]
        faces: Floats = normals[(heights >= -slack).all(axis=1)]
        return faces


def _face_or_edge(nearest: Floats, other: Floats, guess: Floats) -> tuple[Floats, bool]:
    """The nearest face, unless the guess lies well between the two; and whether that is sure."""
    apart = other - nearest
    angle = math.sqrt(apart @ apart)
    if angle < _ONE_PLANE:
        return _unit(nearest + other), True
    share = float((guess - nearest) @ apart) / angle**2
    if share < _ON_A_FACE:
        return nearest, angle > _DISTINCT
    return _unit(nearest + share * apart), False


def fitted_normal(contacts: Floats, guess: Floats, tolerance: float) -> Floats:
    """The normal of the plane through the contacts. Where they leave it free, it is `guess`."""
    if len(contacts) < 2:
        return guess
    spread = (contacts - contacts.mean(axis=0)) / tolerance
    return _unit(np.linalg.solve(np.eye(3) + spread.T @ spread, guess))


def _unit(vector: Floats) -> Floats:
    unit: Floats = vector / math.sqrt(vector @ vector)
    return unit
