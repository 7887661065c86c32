"""A house at its real size, in metres, whatever the robot's.

The robot starts in the living room and faces the door to the hall, beyond which stairs rise to a
landing. The kitchen is on the right, with a door to each. The walls are cut low, to be seen over.
"""

from __future__ import annotations

from robocn_ros.core.errors import SettingsError
from robocn_ros.terrain.courses.course import Box, Course

_RISE, _TREAD, _RISERS, _FIRST_RISER = 0.17, 0.28, 6, 4.3
_STEEPEST = 0.3
_WALL = 1.2
_PLASTER, _OAK, _WALNUT = (0.88, 0.86, 0.8, 1.0), (0.72, 0.55, 0.34, 1.0), (0.45, 0.3, 0.2, 1.0)
_RED, _BLUE, _STEEL = (0.66, 0.25, 0.22, 1.0), (0.27, 0.42, 0.55, 1.0), (0.62, 0.66, 0.68, 1.0)

_FIXTURES = (
    ("wall", (-1.6, -1.5), (-3.6, 2.6), _WALL, _PLASTER),
    ("wall", (7.5, 7.6), (-3.6, 2.6), _WALL, _PLASTER),
    ("wall", (-1.5, 7.5), (2.5, 2.6), _WALL, _PLASTER),
    ("wall", (-1.5, 7.5), (-3.6, -3.5), _WALL, _PLASTER),
    ("wall", (2.5, 2.6), (0.55, 2.5), _WALL, _PLASTER),
    ("sill", (2.5, 2.6), (-0.55, 0.55), 0.02, _OAK),
    ("wall", (2.5, 2.6), (-1.8, -0.55), _WALL, _PLASTER),
    ("sill", (2.5, 2.6), (-2.9, -1.8), 0.04, _OAK),
    ("wall", (2.5, 2.6), (-3.5, -2.9), _WALL, _PLASTER),
    ("wall", (2.6, 2.9), (-1.0, -0.9), _WALL, _PLASTER),
    ("sill", (2.9, 4.0), (-1.0, -0.9), 0.02, _OAK),
    ("wall", (4.0, 7.5), (-1.0, -0.9), _WALL, _PLASTER),
    ("rug", (0.7, 2.0), (-0.9, 1.4), 0.01, _RED),
    ("sofa", (-0.6, 1.6), (1.65, 2.25), 0.45, _BLUE),
    ("sofa", (-0.6, 1.6), (2.25, 2.5), 0.85, _BLUE),
    ("chest", (0.0, 0.9), (-2.0, -1.4), 0.5, _WALNUT),
    ("bookcase", (-1.5, -1.15), (-3.2, -1.6), 1.1, _WALNUT),
    ("cupboard", (5.0, 6.6), (2.0, 2.5), 0.9, _WALNUT),
    ("counter", (6.9, 7.5), (-3.5, -1.0), 0.9, _STEEL),
    ("counter", (4.6, 5.8), (-3.5, -2.8), 0.9, _STEEL),
)


def house(rise: float | None = None) -> Course:
    """The house, with stairs of that rise."""
    rise = _RISE if rise is None else rise
    if not 0.0 < rise <= _STEEPEST:
        raise SettingsError(
            f"is the rise of the house's stairs in metres, and must be above 0 and "
            f"at most {_STEEPEST}, not {rise:g}",
            setting="terrain_height",
        )
    boxes = [Box.on_floor(*fixture) for fixture in _FIXTURES]
    for index in range(_RISERS):
        near, is_top = _FIRST_RISER + index * _TREAD, index == _RISERS - 1
        kind, far = ("landing", 7.5) if is_top else ("stair", near + _TREAD)
        shade = 0.8 + 0.05 * index
        colour = (_OAK[0] * shade, _OAK[1] * shade, _OAK[2] * shade, 1.0)
        boxes.append(Box.on_floor(kind, (near, far), (-0.9, 0.9), (index + 1) * rise, colour))
    return Course(tuple(boxes), finish=_FIRST_RISER + (_RISERS - 1) * _TREAD, half_width=0.9)
