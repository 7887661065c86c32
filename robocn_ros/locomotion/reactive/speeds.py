"""The reactive walker's top speeds, each with the limit that sets it."""

from __future__ import annotations

from typing import NamedTuple

from robocn_ros.core.state import Level, Notice
from robocn_ros.locomotion.command import Twist
from robocn_ros.locomotion.reactive.build import Build

# In √(gH). Trials set them: see docs/walking.md.
_RUNNING, _TROTTING, _WALKING = 1.6, 0.75, 0.55
_SIDEWAYS = 0.5  # of the forward speed's
_TURNING, _SKIDDING = 0.35, 0.5  # at the feet, and the share of it with no sideways joint
# A swinging foot moves under the body over twice as fast as it goes. On torque, and on servos:
_JOINT_SHARE = {True: 0.45, False: 0.4}


class TopSpeed(NamedTuple):
    """A top speed in m/s or rad/s, and what stops it there."""

    most: float
    limit: str


def top_speeds(build: Build) -> dict[str, TopSpeed]:
    """By direction: forward, backward, sideways and turning."""
    walking = _TROTTING if build.impedance else _WALKING
    stride = TopSpeed(walking * build.speed, "the stride of a gait with no flight")
    if build.torque:
        running = _RUNNING * min(1.0, (0.33 / build.load) ** 1.5)
        cause = (
            "the stride of a flying trot" if running == _RUNNING else "the joints' effort limits"
        )
        stride = TopSpeed(max(running, _TROTTING) * build.speed, cause)
    along, across = (
        TopSpeed(_JOINT_SHARE[build.torque] * rate, f"{joint}'s speed")
        for rate, joint in build.rates[:2]
    )
    forward = min(stride, along)
    sideways = min(
        TopSpeed(_SIDEWAYS * min(stride.most, build.speed), "the sideways stride"), across
    )
    turning = min(TopSpeed(_TURNING * build.speed, "the turning stride"), along)
    if build.sidesteps:
        turning = min(turning, across)
    else:
        sideways = TopSpeed(0.0, "legs that cannot sidestep")
        skidding = _SKIDDING * turning.most / build.skid**0.5
        turning = TopSpeed(skidding, "the skid of legs that cannot sidestep")
    turning = turning._replace(most=turning.most / max(map(abs, build.homes)))
    return {"forward": forward, "backward": forward, "sideways": sideways, "turning": turning}


def limited(twist: Twist, speeds: dict[str, TopSpeed]) -> tuple[Twist, list[Notice]]:
    """`twist`, scaled along its own direction to fit, and the notices that say so."""
    notices = []
    if twist.vy and not speeds["sideways"].most:
        twist = twist._replace(vy=0.0)
        notices.append(Notice(Level.WARN, "limit", "vy is ignored: these legs cannot sidestep"))
    bounds = [
        speeds[way] for way in ("forward" if twist.vx > 0 else "backward", "sideways", "turning")
    ]
    uses = [part and abs(part) / bound.most for part, bound in zip(twist, bounds, strict=True)]
    if (use := abs(complex(*uses[:2])) + uses[2]) > 1.001:
        cause = bounds[uses.index(max(uses))].limit
        text = f"cmd_vel is scaled to {1 / use:.0%} by {cause}"
        notices.append(Notice(Level.WARN, "limit", text, cause))
        twist = Twist(*(part / use for part in twist))
    return twist, notices
