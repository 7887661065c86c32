"""The bear's smooth motion: the legged planner with rolling soles, and rearing laid over it."""

from __future__ import annotations

import dataclasses
import functools
import math

from robocn_ros.core.arrays import GRAVITY
from robocn_ros.core.state import Level, Notice
from robocn_ros.locomotion.command import BodyPose, Command, Mode
from robocn_ros.locomotion.easing import Follower
from robocn_ros.locomotion.envelope.sampling import standing_pose
from robocn_ros.locomotion.gait.schedule import standard_gaits
from robocn_ros.locomotion.gait.settings import Style
from robocn_ros.locomotion.legged import LeggedMotion
from robocn_ros.locomotion.preview.pose import Pose
from robocn_ros.machines.bear.rearing import Rearing
from robocn_ros.machines.bear.settings import BearSettings
from robocn_ros.model.robot import Robot

_REAR = "rear"
_QUICKEST_RISE = 24.0  # beats


class SmoothBear(LeggedMotion):
    """Ambles to a twist. In gait `rear` it rises and comes down again, once a cycle."""

    def __init__(self, robot: Robot, settings: BearSettings) -> None:
        self._settings = settings
        self._gait = settings.gait
        self._rising, self._pause = False, 0.0
        self._rise = _QUICKEST_RISE * math.sqrt(robot.hip_height / GRAVITY)
        self._progress = Follower((0.0,), (1.0 / self._rise,), 0.1)
        standard = standard_gaits(len(robot.legs))
        # The walk is the same lateral sequence, timed so that three feet are always down.
        gaits = {"stand": standard["stand"], "amble": standard["walk"], _REAR: standard["stand"]}
        super().__init__(robot, settings, Style(heel_toe=True, gaits=gaits))

    @functools.cached_property
    def _rearing(self) -> Rearing:
        settings = self._settings
        standing = standing_pose(self.parts, self.envelope(settings).parameters)
        return Rearing(self.parts, standing, settings.rear_angle, settings.reared_height())

    @property
    def _down(self) -> bool:
        return self._progress.values == (0.0,)

    def _steer(self, dt: float, command: Command, mode: Mode) -> None:
        self._gait, frequency = command.settings.gait, command.settings.frequency
        wanted = self._gait == _REAR and mode is Mode.GO and self._rearing.possible
        if wanted or not self._down:
            command, mode = dataclasses.replace(command, body_pose=BodyPose()), Mode.STAND
        super()._steer(dt, command, mode)

        if not wanted:
            self._rising = False
        elif self._progress.arrived and frequency != 0.0:
            # The rise cannot be hurried, so a cycle's spare time is spent waiting at either end.
            self._pause -= dt
            if self._pause <= 0.0 and (self._rising or self._steering.still):
                self._rising = not self._rising
                self._pause = 0.5 / frequency - self._rise - 1.0 if frequency else 0.0
        self._progress.advance((float(self._rising),), dt)

    def _pose(self) -> Pose:
        standing = super()._pose()
        return standing if self._down else self._rearing.pose(standing, self._progress.values[0])

    def _phase(self) -> float:
        risen = self._progress.values[0] / 2
        return super()._phase() + (risen if self._rising else -risen)

    def _still(self) -> bool:
        return self._down and super()._still()

    def _notices(self) -> list[Notice]:
        cut = self._gait == _REAR and self._rearing.problem
        return super()._notices() + ([Notice(Level.WARN, "rearing", cut)] if cut else [])

    def problems(self) -> list[str]:
        """See Motion.problems."""
        unable = self._gait == _REAR and not self._rearing.possible
        return super().problems() + ([str(self._rearing.problem)] if unable else [])

    def _stand_at_once(self) -> None:
        self._rising = False
        self._progress.reset((0.0,))
        super()._stand_at_once()
