"""The worlds that a simulated robot walks in, described once for every engine and view."""

from __future__ import annotations

import numpy as np

from robocn_ros.core.errors import InputError, suggestion
from robocn_ros.model.robot import Robot
from robocn_ros.terrain.courses import obstacles
from robocn_ros.terrain.courses.course import Course
from robocn_ros.terrain.courses.house import house

OBSTACLES: dict[str, obstacles.Builder] = {
    "kerb": obstacles.kerb,
    "rubble": obstacles.rubble,
    "stairs": obstacles.stairs,
    "ramp": obstacles.ramp,
}
"""The courses that are there to be crossed."""
_BUILDERS: dict[str, obstacles.Builder] = {
    "flat": lambda plot, height: Course(),
    **OBSTACLES,
    "house": lambda plot, height: house(height),
}
COURSES = tuple(_BUILDERS)


def build_course(
    name: str, robot: Robot, height: float | None = None, seed: int = 0, tread: float | None = None
) -> Course:
    """Lay a course out ahead of a robot that stands at the origin and faces along x.

    Args:
        height: In metres: the kerb's, the highest tile's, a stair's rise or the whole ramp's.
        tread: In metres, for `stairs`.
    """
    if name not in _BUILDERS:
        raise InputError(
            f"no terrain is called {name!r}{suggestion(name, COURSES)}: choose {', '.join(COURSES)}"
        )
    plot = obstacles.Plot.ahead_of(robot, np.random.default_rng(seed))
    return _BUILDERS[name](plot._replace(tread=tread), height)
