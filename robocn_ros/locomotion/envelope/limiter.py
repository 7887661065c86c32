"""Command limiter: a twist and a body pose, scaled into the envelope of the gait in force."""

from __future__ import annotations

import math
from collections.abc import Mapping

from robocn_ros.core.state import Level, Notice
from robocn_ros.locomotion.command import BodyPose, Twist
from robocn_ros.locomotion.envelope.envelope import Envelope
from robocn_ros.locomotion.envelope.limit_usage import Binding
from robocn_ros.locomotion.envelope.sampling import PlannerParts, Work, finish
from robocn_ros.locomotion.envelope.search import EnvelopeSearch, balances
from robocn_ros.locomotion.footsteps.planner import STILL
from robocn_ros.locomotion.gait.schedule import chosen_gait, schedule_of
from robocn_ros.locomotion.gait.settings import CUSTOM, GaitSettings
from robocn_ros.solvers.gait_table import GaitPlan

_SEARCH_STEPS_PER_SECOND = 2000  # about a third of a core
_REMEMBERED = 32
_FREE_POSTURE = 0.15  # of the budget: the reserves in the limits cover this much

Limited = tuple[Twist, BodyPose, list[Notice]]


class CommandLimiter:
    """Keeps the envelope up to date with the live settings, without holding up a tick.

    A change is searched a little each tick. The robot then slows to a speed that suits both the
    old settings and the new, and only then are the new ones in force.

    Attributes:
        envelope: The one in force.
        refusals: Why the latest settings are not, if motors could not follow them.
    """

    def __init__(
        self,
        parts: PlannerParts,
        settings: GaitSettings,
        gaits: Mapping[str, GaitPlan],
        heel_toe: bool,
    ) -> None:
        self._parts, self._gaits, self._heel_toe = parts, gaits, heel_toe
        self._known: dict[tuple[object, ...], Envelope] = {}
        self._settings = settings
        self.envelope = finish(self.searched(settings))
        self.refusals: tuple[str, ...] = ()
        self._work: Work[Envelope] | None = None
        self._coming: Envelope | None = None
        self._former: Envelope | None = None
        self._answer: tuple[tuple[Twist, BodyPose, float], Limited] | None = None

    def search(self, settings: GaitSettings) -> EnvelopeSearch:
        """A search of the gait that the settings name. Raises SettingsError if there is none."""
        gaits, body = self._gaits, self._parts.lipm
        if settings.gait not in (*gaits, CUSTOM):  # Offer only those that it would not fall in.
            gaits = {name: gait for name, gait in gaits.items() if balances(gait, body)}
        gait = chosen_gait(gaits, settings, len(body.homes))
        return EnvelopeSearch(self._parts, settings, schedule_of(gait, self._heel_toe))

    def searched(self, settings: GaitSettings) -> Work[Envelope]:
        """The envelope for some settings, from memory if they have been seen."""
        names = ("gait", "duty", "offsets", "frequency", "height", "step", "lift")
        key = tuple(getattr(settings, name) for name in names)
        if key not in self._known:
            envelope = yield from self.search(settings).run()
            if len(self._known) >= _REMEMBERED:
                del self._known[next(iter(self._known))]
            self._known[key] = envelope
        return self._known[key]

    def look_into(self, settings: GaitSettings, dt: float, drives_motors: bool) -> None:
        """Do one tick's share of the search for new settings."""
        if settings is not self._settings and settings != self._settings:
            self._work = self.searched(settings)
        self._settings = settings
        if self._work is not None:
            try:
                for _ in range(math.ceil(dt * _SEARCH_STEPS_PER_SECOND)):
                    next(self._work)
            except StopIteration as done:
                problems = done.value.problems if drives_motors else ()
                self.refusals = tuple(f"the new settings are not in force: {p}" for p in problems)
                self._work, self._answer = None, None
                self._coming = None if problems else done.value

    @property
    def changing(self) -> bool:
        """Two sets of settings are in play."""
        return self._former is not None or self._coming is not None

    def bring_in(self, twist: Twist, in_posture: bool) -> None:
        """Put searched settings in force once the plan's twist and posture allow."""
        self._answer = None
        if self._former is not None:
            self._former = None if in_posture else self._former
        elif self._coming is not None and self._coming.twist_use(twist)[0] < 1.01:
            self._former, self.envelope, self._coming = self.envelope, self._coming, None

    def limit(self, twist: Twist, pose: BodyPose, levelling: float = 0.0) -> Limited:
        """Scale a twist and a body offset, each along its own direction, to fit together.

        `levelling` is the share of the posture's budget that a slope has already taken.
        """
        asked = (twist, pose, levelling)
        if self._answer is None or self._answer[0] != asked:
            self._answer = asked, self._scale(*asked)
        return self._answer[1]

    def _scale(self, twist: Twist, pose: BodyPose, levelling: float) -> Limited:
        notices, body = [], self._parts.lipm
        for part, able, verb in (("vy", body.sidesteps, "sidestep"), ("wz", body.turns, "turn")):
            if getattr(twist, part) and not able:
                twist = twist._replace(**{part: 0.0})
                text = f"{part} is ignored: these legs cannot {verb}"
                notices.append(Notice(Level.WARN, "limit", text))
        if pose.y and not body.sidesteps:
            pose = pose._replace(y=0.0)
            text = "body_pose's y is ignored: these legs cannot move sideways"
            notices.append(Notice(Level.WARN, "limit", text))
        envelopes = [e for e in (self.envelope, self._coming, self._former) if e is not None]
        moving, by_twist = max((e.twist_use(twist) for e in envelopes), key=lambda use: use[0])
        leaning, by_pose = max((e.posture_use(pose) for e in envelopes), key=lambda use: use[0])
        going = min(moving, 1.0) if moving < math.inf else 0.0
        together = max(1.0, going + min(leaning, 1.0) + levelling - _FREE_POSTURE)
        twist_scale = 1.0 / (max(moving, 1.0) * together)
        pose_scale = 1.0 / (max(leaning, 1.0) * together)
        if moving and not self.envelope.parameters.schedule.steps:
            notices.append(
                Notice(Level.OK, "limit", "cmd_vel is ignored: no steps are being taken")
            )
        elif twist_scale < 0.999 and moving:
            notices.append(_scaled("cmd_vel", twist_scale, by_twist, levelling))
        if pose_scale < 0.999 and leaning:
            notices.append(_scaled("body_pose", pose_scale, by_pose, levelling))
        return (
            Twist(*(part * twist_scale for part in twist)) if twist_scale else STILL,
            BodyPose(*(part * pose_scale for part in pose)),
            notices,
        )


def _scaled(what: str, scale: float, binding: Binding | None, levelling: float) -> Notice:
    also = ", and by levelling on a slope" if levelling > _FREE_POSTURE else ""
    text = f"{what} is scaled to {scale:.0%} by {binding}{also}"
    return Notice(Level.WARN, "limit", text, str(binding))
