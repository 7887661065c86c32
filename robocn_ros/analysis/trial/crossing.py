"""Whether a robot has got over an obstacle."""

from __future__ import annotations

import cmath
import enum

from robocn_ros.drivers.driver import GroundTruth
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.model.robot import Robot


class Verdict(enum.Enum):
    """How a crossing stands."""

    NOT_YET = "not crossed"
    CROSSED = "crossed"
    WENT_ROUND = "went round"


class Crossing:
    """Called with each truth in turn. It is crossed once the hind feet are clear of the far edge.

    Attributes:
        finish: The x of that edge, in the course's own frame.
    """

    def __init__(self, robot: Robot, conditions: TrialSettings) -> None:
        course = conditions.course(robot)
        self.finish, self._half_width = course.finish, course.half_width
        self._spawn = conditions.spawn
        self._tail = 0.5 * robot.size - min((leg.home[0] for leg in robot.legs), default=0.0)
        self.verdict = Verdict.NOT_YET

    def __call__(self, truth: GroundTruth) -> Verdict:
        """The first verdict that is reached stands."""
        x, y, _, yaw = self._spawn
        place = complex(x, y) + complex(*truth.base_position[:2]) * cmath.exp(1j * yaw)
        if self.verdict is Verdict.NOT_YET:
            if abs(place.imag) > self._half_width:
                self.verdict = Verdict.WENT_ROUND
            elif place.real > self.finish + self._tail:
                self.verdict = Verdict.CROSSED
        return self.verdict
