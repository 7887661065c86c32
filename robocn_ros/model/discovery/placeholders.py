"""Placeholder limits: an exporter's or a tutorial's, which no robot of this size has."""

from __future__ import annotations

import math
import statistics
from collections.abc import Collection
from dataclasses import replace

from robocn_ros.core.arrays import GRAVITY
from robocn_ros.core.geometry import clamp
from robocn_ros.model.description import Description, listed

_USUAL_SERVO = 7.0  # rad/s: 0.15 s per 60°
_SLOWEST, _SLOWEST_RANGE = 0.45, (2.1, 3.2)  # of √(g / leg length), and rad/s
_WEAKEST, _AMPLE = 0.25, 2.0  # of weight × leg length


def without_placeholders(
    description: Description, motors: Collection[str], length: float, biped: bool, keep: bool
) -> Description:
    """Give a usual servo's limits to joints that have placeholders; with `keep`, only warn.

    They are judged on the legs' `motors` together, since one slow joint may well be meant.
    """
    turning = [j for j in description.moving if j.kind == "revolute" and not j.follows]
    in_legs = [joint for joint in turning if joint.name in motors]
    load = sum(link.mass for link in description.links.values()) * GRAVITY * length
    slowest = clamp(_SLOWEST * math.sqrt(GRAVITY / length), *_SLOWEST_RANGE)
    speed = statistics.median_low([joint.speed for joint in in_legs] or [0.0])
    effort, *other_efforts = {joint.effort for joint in in_legs} or {0.0}
    is_slow = 0.0 < speed <= slowest and "velocity" not in description.vouched_for
    is_weak = (
        0.0 < effort < _WEAKEST * (1 + biped) * load
        and (is_slow or effort in (1.0, 10.0))
        and not (other_efforts or "effort" in description.vouched_for)
    )
    slow = [joint.name for joint in turning if is_slow and 0.0 < joint.speed <= slowest]
    weak = [joint.name for joint in turning if is_weak and joint.effort == effort]
    if not (slow or weak):
        return description

    def told(*parts: str) -> str:
        return " and ".join(part for part, found in zip(parts, (slow, weak), strict=True) if found)

    given = told(f"velocity {speed:g}", f"effort {effort:g}")
    fault = f"The limit of {listed(slow or weak)}, {given}, looks like a placeholder"
    fix = f"write the motors' own, or set {told('joint_speed', 'joint_effort')}"
    if keep:
        text = f"{fault}. It is obeyed, so the robot will {told('crawl', 'sag')}: {fix}."
        return replace(description, warnings=(*description.warnings, text))
    usual = told(f"{_USUAL_SERVO:g} rad/s", f"{_AMPLE * load:.3g} N·m")
    text = (
        f"{fault}: a usual servo's {usual} is assumed. With real motors, a controller or "
        f"file_limits:=true the file's is kept: {fix}."
    )
    joints = tuple(
        replace(
            joint,
            speed=_USUAL_SERVO if joint.name in slow else joint.speed,
            effort=_AMPLE * load if joint.name in weak else joint.effort,
        )
        for joint in description.joints
    )
    return replace(description, joints=joints, assumptions=(*description.assumptions, text))
