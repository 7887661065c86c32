"""The bear's body: a rigid trunk on four five-joint legs.

The base link's origin is midway between the hips and the shoulders. The battery is in the rump
and the head is hollow, so that the weight comes over the hind soles with a short shift.
"""

from __future__ import annotations

from typing import NamedTuple

from robocn_ros.machines.bear.settings import BearSettings
from robocn_ros.machines.limbs import LegDesign, Sole, write_body
from robocn_ros.machines.parts import GLASS, RUBBER
from robocn_ros.model.formats.urdf_writer import Paint, Part, X, box, cylinder, rod, sphere


class _Coat(NamedTuple):
    body: Paint
    points: Paint  # Legs, shoulders and ears.
    muzzle: Paint
    neck: float  # From the shoulders to the middle of the head, in metres.


_WHITE = Paint("white_fur", 0.93, 0.92, 0.87)
_CREAM = Paint("cream_fur", 0.84, 0.81, 0.72)
_BLACK = Paint("black_fur", 0.12, 0.12, 0.13)
_COATS = {
    "brown": _Coat(
        Paint("brown_fur", 0.5, 0.32, 0.18),
        Paint("dark_fur", 0.38, 0.23, 0.13),
        Paint("tan_fur", 0.76, 0.6, 0.42),
        neck=0.11,
    ),
    "polar": _Coat(_WHITE, _CREAM, _WHITE, neck=0.14),
    "panda": _Coat(_WHITE, _BLACK, _WHITE, neck=0.1),
}
_SPINE = 0.035  # The trunk's axis above the hips.
_GIRTH = 0.078  # Its radius.
_HEAD = 0.054


def bear_limbs(settings: BearSettings) -> list[LegDesign]:
    """The legs, front to back and left before right: elbows point aft, and knees forward."""
    x, y, paint = settings.trunk / 2, settings.half_width, _COATS[settings.coat].points
    fore = Sole(settings.fore_heel, settings.fore_toe, settings.sole_width, settings.ankle)
    hind = Sole(settings.heel, settings.toe, settings.sole_width, settings.ankle)
    ends = (
        ("front", x, settings.fore_femur, settings.fore_tibia, -1, fore),
        ("hind", -x, settings.femur, settings.tibia, 1, hind),
    )
    return [
        LegDesign(
            f"{end}_{side}", (at, across, 0.0), femur, tibia, knee, sole, paint=paint, girth=0.017
        )
        for end, at, femur, tibia, knee, sole in ends
        for side, across in (("left", y), ("right", -y))
    ]


def bear_urdf(settings: BearSettings) -> str:
    """The description of the body that the settings size."""
    coat, x = _COATS[settings.coat], settings.trunk / 2
    rump, chest = (0.015 - x, 0.0, _SPINE), (x - 0.025, 0.0, _SPINE)
    trunk = [
        rod(rump, chest, _GIRTH, coat.body, mass=0.7),
        sphere(_GIRTH, coat.body, rump),
        sphere(_GIRTH + 0.006, coat.points, (chest[0], 0.0, _SPINE + 0.008)),
        sphere(0.018, coat.body, (rump[0] - _GIRTH, 0.0, _SPINE + 0.015)),
        box((settings.trunk + 0.06, 0.11, 0.11), None, (0.0, 0.0, _SPINE), collides=True),
        box((0.07, 0.1, 0.08), None, (rump[0] - 0.025, 0.0, _SPINE), mass=2.2),
    ]
    trunk += _head(coat, x)
    return write_body("bear", trunk, bear_limbs(settings), imu=(0.0, 0.0, _SPINE))


def _head(coat: _Coat, shoulder: float) -> list[Part]:
    x, z = shoulder + coat.neck, _SPINE + 0.035
    parts = [
        rod((shoulder, 0.0, _SPINE + 0.01), (x, 0.0, z), 0.044, coat.body, mass=0.04),
        sphere(_HEAD, coat.body, (x, 0.0, z), mass=0.1, collides=True),
        cylinder(0.024, 0.04, coat.muzzle, (x + 0.048, 0.0, z - 0.014), axis=X),
        sphere(0.024, coat.muzzle, (x + 0.068, 0.0, z - 0.014)),
        sphere(0.01, RUBBER, (x + 0.086, 0.0, z - 0.004)),
    ]
    for side in (1, -1):
        parts += [
            cylinder(0.018, 0.012, coat.points, (x - 0.01, side * 0.038, z + 0.046), axis=X),
            sphere(0.014, coat.points, (x + 0.036, side * 0.02, z + 0.016)),
            sphere(0.006, GLASS, (x + 0.045, side * 0.024, z + 0.02)),
        ]
    return parts
