"""The bear's smooth motion: the legged planner with rolling soles, and the behaviour of rearing."""

from __future__ import annotations

import dataclasses
import functools

from robocn_ros.core.geometry import frac
from robocn_ros.core.state import Behaviour, Decision, Level, Notice, State
from robocn_ros.locomotion.command import BodyPose, Mode
from robocn_ros.locomotion.easing import Follower
from robocn_ros.locomotion.envelope.sampling import standing_pose
from robocn_ros.locomotion.gait.schedule import standard_gaits
from robocn_ros.locomotion.gait.settings import Style
from robocn_ros.locomotion.legged import LeggedMotion
from robocn_ros.locomotion.motion import Manoeuvre, Situation
from robocn_ros.locomotion.preview.pose import Pose
from robocn_ros.machines.bear.rearing import RearingPath
from robocn_ros.machines.bear.settings import BearSettings
from robocn_ros.model.robot import Robot

_REAR = "rear"
_QUICKEST_RISE = 24.0  # beats


def smooth_bear(robot: Robot, settings: BearSettings) -> LeggedMotion:
    """A motion that ambles to a twist, and rears in gait `rear`."""
    standard = standard_gaits(len(robot.legs))
    # The walk is the same lateral sequence, timed so that three feet are always down.
    gaits = {"stand": standard["stand"], "amble": standard["walk"], _REAR: standard["stand"]}
    walk = LeggedMotion(robot, settings, Style(heel_toe=True, gaits=gaits))
    walk.offer(Behaviour.REAR, Rearing(walk, settings))
    return walk


class Rearing(Manoeuvre):
    """Rises on the hind legs and comes down again, once a cycle, as an overlay on the stance."""

    steps_the_gait = True

    def __init__(self, walk: LeggedMotion, settings: BearSettings) -> None:
        self._walk, self._settings = walk, settings
        self._wanted = self._rising = False
        self._frequency, self._pause = settings.frequency, 0.0
        self._rise = _QUICKEST_RISE * walk.parts.lipm.beat
        self._progress = Follower((0.0,), (1.0 / self._rise,), 0.1)

    @functools.cached_property
    def _path(self) -> RearingPath:
        settings, parts = self._settings, self._walk.parts
        standing = standing_pose(parts, self._walk.envelope(settings).parameters)
        return RearingPath(parts, standing, settings.rear_angle, settings.reared_height())

    def called_for(self, situation: Situation) -> bool:
        """See Manoeuvre.called_for."""
        return situation.command.settings.gait == _REAR and situation.command.mode is Mode.GO

    @property
    def under_way(self) -> bool:
        """See Manoeuvre.under_way."""
        return self._progress.values != (0.0,)

    def step(self, situation: Situation) -> Decision:
        """See Motion.step."""
        self._wanted = self.called_for(situation) and self._path.possible
        self._frequency = situation.command.settings.frequency
        standing = dataclasses.replace(situation.command, body_pose=BodyPose(), mode=Mode.STAND)
        reference, motors, notices = self._walk.step(situation._replace(command=standing), self)
        risen = self._progress.values[0] / 2
        reference = dataclasses.replace(
            reference,
            phase=frac(reference.phase + (risen if self._rising else -risen)),
            settled=reference.settled and not self.under_way,
        )
        if self._path.problem:
            notices = [*notices, Notice(Level.WARN, "rearing", self._path.problem)]
        return Decision(reference, motors, notices)

    def reshape(self, pose: Pose, dt: float, still: bool) -> Pose:
        """See PoseOverlay.reshape."""
        frequency = self._frequency
        if not self._wanted:
            self._rising = False
        elif self._progress.arrived and frequency != 0.0:
            # The rise cannot be hurried, so a cycle's spare time is spent waiting at either end.
            self._pause -= dt
            if self._pause <= 0.0 and (self._rising or still):
                self._rising = not self._rising
                self._pause = 0.5 / frequency - self._rise - 1.0 if frequency else 0.0
        self._progress.advance((float(self._rising),), dt)
        return self._path.pose(pose, self._progress.values[0]) if self.under_way else pose

    def drop(self) -> None:
        """See PoseOverlay.drop."""
        self._rising = False
        self._progress.reset((0.0,))

    def take_over(self, state: State) -> None:
        """See Motion.take_over. It starts from the stance, even if a fall cut the last short."""
        self.drop()

    def problems(self) -> list[str]:
        """See Motion.problems."""
        unable = self._settings.gait == _REAR and not self._path.possible
        return [str(self._path.problem)] if unable else []
