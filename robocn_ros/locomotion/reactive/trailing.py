"""Speed governing: the body waits for feet that have fallen behind it.

A foot far behind its hip cannot be lifted over what stopped it, and a body that outruns all its
feet pitches on to its nose.
"""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence

from robocn_ros.core.geometry import ramp
from robocn_ros.core.state import Foot, Level, Notice
from robocn_ros.locomotion.command import Twist
from robocn_ros.locomotion.reactive.build import Build
from robocn_ros.locomotion.reactive.stepping import Stepper, Travel

# Lengths are in hip heights and times in beats.
_STOPPED_FOOT, _STOPPED_LAG = (0.0, 0.2), 0.2  # beyond the usual: the body slows, then stops
_RISING = 0.35  # of a swing, in which a foot still falls behind
# Sluggish servos first get a shorter stance, which leaves less to swing back. Then the body slows.
_SHORTENING, _SLOWING, _MOST_SLOWING, _SERVO_LAG = (0.08, 0.18), (0.2, 0.35), 0.6, 2.5
_NOTICEABLE = 0.05


class TrailingFeet:
    """Watches how far the feet trail the body: on torque after a stumble, and on servos always.

    Attributes:
        shortening: From 0 to 1, how much of the stance's slack to give up.
    """

    def __init__(self, build: Build) -> None:
        self._build = build
        self._asked = self._trail = self._slowing = self.shortening = 0.0

    def update(self, dt: float, feet: Sequence[Foot], travel: Travel, stepper: Stepper) -> None:
        """Take where the feet really are."""
        if not self._build.torque:
            behind = self._behind(feet, travel)
            mean = sum(behind) / len(behind)
            self._trail += (mean - self._trail) * dt / (dt + _SERVO_LAG * self._build.beat)
            self.shortening = ramp(self._trail, _SHORTENING)
            self._slowing = _MOST_SLOWING * ramp(self._trail, _SLOWING)
        elif len(feet) == 4 and (stepper.wary or self._slowing):  # More legs can spare one.
            usual = self._asked * (stepper.stance / 2 + _RISING * stepper.swing) / self._build.size
            wanted = ramp(max(self._behind(feet, travel)) - usual, _STOPPED_FOOT)
            # On a map, a foot is often left behind on purpose.
            wanted *= (1.0 - stepper.haste) * bool(stepper.wary and not stepper.map)
            share = dt / (dt + _STOPPED_LAG * self._build.beat)
            slowing = self._slowing + (wanted - self._slowing) * share
            self._slowing = slowing if wanted or slowing > 1e-3 else 0.0

    def limited(self, twist: Twist) -> tuple[Twist, list[Notice]]:
        """`twist`, slowed as the feet need, and the notice that says so."""
        self._asked = math.hypot(twist.vx, twist.vy)
        if not self._slowing:
            return twist, []
        kept = 1.0 - self._slowing
        cause = "a foot that has stumbled" if self._build.torque else "servos that fall behind"
        notice = Notice(Level.WARN, "limit", f"cmd_vel is scaled to {kept:.0%} by {cause}", cause)
        notices = [notice] if self._slowing > _NOTICEABLE else []
        return Twist(*(part * kept for part in twist)), notices

    def _behind(self, feet: Sequence[Foot], travel: Travel) -> list[float]:
        """How far each foot is behind its home, along the way that the body is told to go."""
        if not travel.wanted:
            return [0.0]
        facing = cmath.rect(1.0, travel.heading)
        way = travel.wanted / abs(travel.wanted) * self._build.size
        return [
            ((travel.place + home * facing - complex(*foot.position[:2])) / way).real
            for home, foot in zip(self._build.homes, feet, strict=True)
        ]
