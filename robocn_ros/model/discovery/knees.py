"""Which way each knee points."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence

from robocn_ros.core.arrays import Floats
from robocn_ros.core.errors import SettingsError
from robocn_ros.model.discovery.posture import LegPosture

KNEES = ("fore", "aft", "inward", "outward")

# What it costs to go against the usual way, in the units of LegPosture.branches.
_HABIT, _SPRAWLED_HABIT = 0.15, 3.0
_OUT_OF_REACH = 1.5  # A knee bends against its twin only if its limits keep it from the floor.
_LEAST_BEND = 0.03  # leg lengths


def _points_ahead(knee: str, posture: LegPosture) -> bool:
    return {"fore": True, "aft": False, "inward": not posture.front, "outward": posture.front}[knee]


def natural_positions(
    postures: Sequence[LegPosture], knee: str | None, linked: Collection[str] = ()
) -> list[Floats]:
    """Each leg's motor positions near its target, left and right knees alike.

    Unless `knee` or the file says otherwise, knees point aft; over a biped's soles they point
    fore, and on sprawled legs up. One of the `linked` knees, of closed loops, stays bent as drawn.
    """
    positions = []
    for pair in zip(postures[::2], postures[1::2], strict=True):
        first, branches = pair[0], [posture.branches() for posture in pair]
        if knee and (first.sprawled or first.knee is None):
            raise SettingsError("these legs have no knee that points fore or aft", setting="knee")
        usual = first.sprawled or (len(postures) == 2 and first.chain.foot.sole is not None)
        habit = _SPRAWLED_HABIT if first.sprawled else _HABIT
        costs = {
            ahead: sum(each[ahead][0] + habit * (ahead != usual) for each in branches)
            for ahead in (usual, not usual)
        }
        ahead = _points_ahead(knee, first) if knee else min(costs, key=costs.__getitem__)
        for posture, each in zip(pair, branches, strict=True):
            way, drawn = ahead, knee_ahead(posture, posture.chain.neutral)
            if abs(drawn) > _LEAST_BEND and set(linked) & set(posture.chain.limb.motors):
                way = drawn > 0 or posture.sprawled
            barred = math.inf if knee or first.sprawled else each[not way][0] + _OUT_OF_REACH
            positions.append(each[way if each[way][0] < barred else not way][1])
    return positions


def knee_ahead(posture: LegPosture, positions: Floats) -> float:
    """How far the knee is ahead of the straight leg, in leg lengths."""
    return float(posture.knee_offsets(posture.chain.poses(positions[None]))[0, 0])


def check_knees(postures: Sequence[LegPosture], positions: Sequence[Floats], knee: str) -> None:
    """Raise SettingsError unless every knee is clearly bent the way that was asked."""
    for posture, pose in zip(postures, positions, strict=True):
        if knee_ahead(posture, pose) * (1 if _points_ahead(knee, posture) else -1) < _LEAST_BEND:
            joint = posture.chain.limb.joints[posture.knee or 0].name
            raise SettingsError(f"the limits of {joint} do not let it point {knee}", setting="knee")
