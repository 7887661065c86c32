"""Finding a robot's legs and its body frame together, since each depends on the other."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from robocn_ros.core.arrays import Floats
from robocn_ros.core.errors import RobotError
from robocn_ros.model.assembly import joint_ranges
from robocn_ros.model.description import listed
from robocn_ros.model.discovery import body_frame
from robocn_ros.model.discovery.chain import LegChain
from robocn_ros.model.discovery.feet import find_foot
from robocn_ros.model.discovery.knees import knee_ahead, natural_positions
from robocn_ros.model.discovery.limbs import FEWEST_JOINTS, Limb, Skeleton
from robocn_ros.model.discovery.posture import LegPosture

_PLAY = 0.06  # rad, or leg lengths: a joint with no more travel than this is no use for walking


def find_legs(
    skeleton: Skeleton, feet: tuple[str, ...], forward: str | None, up: str | None
) -> tuple[Floats, list[LegPosture]]:
    """Return Robot.upright, and the legs front to back, left before right."""
    limbs = skeleton.limbs_to(feet) if feet else body_frame.paired_limbs(skeleton)
    named = dict(zip(limbs, feet, strict=False))
    above = body_frame.AXES[up] if up else body_frame.find_up(limbs, forward)
    legs = limbs if feet else body_frame.choose_legs(skeleton, limbs, above)
    ahead = body_frame.find_forward(legs, above, forward)
    ranges, biped = joint_ranges(skeleton.description), len(legs) == 2

    def facing(ahead: Floats) -> tuple[Floats, list[LegPosture]]:
        upright = np.array([ahead, np.cross(above, ahead), above])
        middle = upright @ np.mean([leg.anchors[0] for leg in legs], axis=0)
        postures = []
        for leg in body_frame.in_order(legs, upright):
            foot = find_foot(skeleton, leg, upright, biped, named.get(leg, ""))
            walking = _own_joints(skeleton, leg, legs, foot.wheel)
            chain = LegChain(walking, foot, upright, skeleton.neutral, ranges)
            postures.append(LegPosture(chain, middle, biped))
        return upright, postures

    upright, postures = facing(ahead)
    standard = bool(np.trace(upright) > 2.98)
    has_arms = len(skeleton.description.moving) >= sum(len(leg.joints) for leg in legs) + 6
    if not forward and _faces_backward(postures, standard, has_arms):
        return facing(-ahead)
    return upright, postures


def _own_joints(skeleton: Skeleton, leg: Limb, legs: Sequence[Limb], wheel: bool) -> Limb:
    """The leg less what is held: a wheel, a sensor's play, and motors that two legs share."""
    shared = {motor for other in legs if other is not leg for motor in other.motors}
    own = tuple(
        joint
        for joint in leg.joints[: len(leg.joints) - wheel]
        if (joint.follows.source if joint.follows else joint.name) not in shared
        and joint.upper - joint.lower > _PLAY * (leg.length if joint.kind == "prismatic" else 1.0)
    )
    if len(own) < FEWEST_JOINTS:
        held = listed([joint.name for joint in leg.joints if joint not in own])
        raise RobotError(
            f"a leg needs {FEWEST_JOINTS} joints of its own, and {held} can hardly move, or move "
            "with another leg. Widen their ranges, or remove the mimic tags between the legs"
        )
    return leg if own == leg.joints else skeleton.limb(own)


def _faces_backward(postures: Sequence[LegPosture], standard: bool, has_arms: bool) -> bool:
    """Toes and a humanoid's knees point forward, and a quadruped's knees do not all.

    It takes two such signs to overrule axes that are `standard`, as in REP 103.
    """

    def knees() -> list[float]:
        pairs = zip(postures, natural_positions(postures, None), strict=True)
        return [knee_ahead(posture, positions) for posture, positions in pairs]

    chain = postures[0].chain
    if chain.foot.sole is None or len(postures) > 2:
        return not standard and not postures[0].sprawled and min(knees()) > 0
    toes = (chain.tip - chain.anchors[-1])[0] / chain.foot.half_sides[0]
    if toes > 0.1 or (standard and toes > -0.1 and not has_arms):
        return False
    return bool(toes < -0.1 and not standard) or max(knees()) < 0
