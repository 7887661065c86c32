"""The built-in quadruped and biped: a hull carried high over a rectangle or a pair of hips.

The base link's origin is the middle of the hips.
"""

from __future__ import annotations

import math

from robocn_ros.machines.limbs import LegDesign, Sole, write_body
from robocn_ros.machines.parts import ACCENT, FRAME, GLASS, METAL, SHELL
from robocn_ros.machines.walker.settings import WalkerSettings
from robocn_ros.model.formats.urdf_writer import Paint, Part, X, Y, box, cylinder

_SOLE = Sole(heel=0.06, toe=0.06, width=0.065, ankle=0.03)
# Of the leg's length. A biped stands tall because one knee must carry all of it.
_STANDING = {2: 5 / 6, 4: 46 / 67}


def walker_limbs(settings: WalkerSettings) -> list[LegDesign]:
    """The legs, front to back and left before right."""
    x, y = settings.size("half_length"), settings.size("half_width")
    femur, tibia = settings.size("femur"), settings.size("tibia")
    knee = 1 if settings.knee == "fore" else -1
    sides = (("left", y), ("right", -y))
    if settings.legs == 2:
        shin = tibia - _SOLE.ankle
        return [
            LegDesign(side, (0.0, across, 0.0), femur, shin, knee, _SOLE, turns=True, girth=0.011)
            for side, across in sides
        ]
    return [
        LegDesign(f"{end}_{side}", (along, across, 0.0), femur, tibia, knee)
        for end, along in (("front", x), ("hind", -x))
        for side, across in sides
    ]


def standing_height(settings: WalkerSettings) -> float:
    """The hips' height in the stance, in metres."""
    if settings.height is not None:
        return settings.height
    femur, tibia = settings.size("femur"), settings.size("tibia")
    uneven = abs(femur - tibia) + min(femur, tibia)
    return max(_STANDING[settings.legs] * (femur + tibia), uneven)


def walker_urdf(settings: WalkerSettings) -> str:
    """The description of the body that the settings size."""
    name, trunk = ("biped", _cabin) if settings.legs == 2 else ("walker", _hull)
    return write_body(name, trunk(settings), walker_limbs(settings), imu=(0.0, 0.0, 0.04))


def _hull(settings: WalkerSettings) -> list[Part]:
    """A long hull on a keel, with a sensor head. The battery rides in the top of it."""
    half_length, half_width = settings.size("half_length"), settings.size("half_width")
    top = max(0.09, settings.size("hull") + 0.025)
    length, width, depth = 2 * half_length - 0.02, max(0.06, 2 * half_width - 0.06), top - 0.045
    middle, nose = 0.045 + depth / 2, length / 2
    head = (nose + 0.075, 0.0, middle - 0.01)
    parts = [
        box((2 * half_length - 0.07, width, 0.056), FRAME, mass=0.5, collides=True),
        box((0.8 * length, 0.7 * width, 0.02), METAL, (0.0, 0.0, 0.037)),
        box((length, width, depth), None, (0.0, 0.0, middle), mass=0.6, collides=True),
        box((0.15, 0.05, 0.04), None, (0.0, 0.0, settings.size("hull")), mass=1.4),
        *_bevelled(length, width, depth, (0.0, middle), SHELL),
        *_bevelled(0.035, width + 0.004, depth + 0.004, (0.27 * length, middle), ACCENT),
        box((0.45 * length, 0.5 * width, 0.012), FRAME, (-0.12 * length, 0.0, top)),
        cylinder(0.024, 0.05, FRAME, (nose + 0.015, 0.0, head[2]), axis=X),
        box((0.08, 0.09, 0.06), None, head, mass=0.15, collides=True),
        *_bevelled(0.08, 0.09, 0.06, (head[0], head[2]), SHELL),
        box((0.03, 0.092, 0.016), GLASS, (head[0] + 0.027, 0.0, head[2] + 0.004)),
    ]
    for index in range(4):
        vent = ((-0.36 + 0.06 * index) * length, 0.0, middle)
        parts.append(box((0.008, width + 0.002, 0.35 * depth), FRAME, vent))
    return parts


def _cabin(settings: WalkerSettings) -> list[Part]:
    """A cabin on a column. It sits off centre to balance the knees."""
    height, half_width = settings.size("hull"), settings.size("half_width")
    height, width = max(height, 0.16), 2 * half_width + 0.07
    x = -0.005 if settings.knee == "fore" else 0.05
    return [
        box((0.09, width, 0.012), METAL, (0.0, 0.0, 0.094), mass=0.2, collides=True),
        cylinder(0.028, height - 0.1, FRAME, (0.0, 0.0, (height + 0.1) / 2), mass=0.1),
        box((0.18, width, 0.13), None, (x, 0.0, height), mass=2.0, collides=True),
        *_bevelled(0.18, width, 0.13, (x, height), SHELL),
        *_bevelled(0.025, width + 0.004, 0.134, (x - 0.055, height), ACCENT),
        box((0.05, width + 0.002, 0.028), GLASS, (x + 0.067, 0.0, height + 0.014)),
        box((0.01, 0.5 * width, 0.02), FRAME, (x + 0.088, 0.0, height - 0.03)),
        cylinder(0.026, width + 0.016, FRAME, (x - 0.002, 0.0, height - 0.008), axis=Y),
        cylinder(0.036, 0.014, FRAME, (x + 0.01, 0.0, height + 0.068)),
    ]


def _bevelled(
    length: float, width: float, depth: float, at: tuple[float, float], paint: Paint
) -> list[Part]:
    """A box on the centre line, at (x, z), with its four long edges cut at 45°."""
    x, z = at
    cut = 0.2 * min(width, depth)
    corner = (length - 0.0004, cut * math.sqrt(2), cut * math.sqrt(2))
    return [
        box((length, width, depth - 2 * cut), paint, (x, 0.0, z)),
        box((length - 0.0002, width - 2 * cut, depth), paint, (x, 0.0, z)),
        *(
            box(corner, paint, (x, y, z + up), rpy=(math.pi / 4, 0.0, 0.0))
            for y in (width / 2 - cut, cut - width / 2)
            for up in (depth / 2 - cut, cut - depth / 2)
        ),
    ]
