"""The walker's feet through a cycle, their share of the weight, and the legs above them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from robocn_ros.core.geometry import clamp, elbow, frac
from robocn_ros.solvers.gait_table import GaitPlan
from robocn_ros.solvers.points import Vec2

_SHORTEST_HANDOVER = 0.06  # Of a cycle.
_LOAD_SOFTENING = 6.0  # Keeps a foot right under the mass from taking all of it.


class WalkerFoot(NamedTuple):
    """A foot's plan position, height, and readiness (0 to 1) to carry weight."""

    position: Vec2
    clearance: float
    readiness: float

    @property
    def contact(self) -> bool:
        """Whether it is on the ground."""
        return self.clearance <= 1e-7


def place_feet(
    homes: Sequence[Vec2], plan: GaitPlan, phase: float, travel: float, swing: float
) -> list[WalkerFoot]:
    """Each foot at `phase`: straight back along the ground, then forward on half an ellipse."""
    if plan.duty == 1.0:
        return [WalkerFoot(home, 0.0, 1.0) for home in homes]
    handover = max(_SHORTEST_HANDOVER, plan.duty - (1.0 - 1.0 / len(homes)))
    feet = []
    for home, offset in zip(homes, plan.offsets, strict=True):
        time = frac(frac(phase) - offset)
        if time < plan.duty:
            ahead, clearance = 1.0 - 2.0 * time / plan.duty, 0.0
            readiness = _ease(time / handover) * _ease((plan.duty - time) / handover)
        else:
            angle = math.pi * (time - plan.duty) / (1.0 - plan.duty)
            ahead, clearance, readiness = -math.cos(angle), swing * math.sin(angle), 0.0
        feet.append(WalkerFoot(Vec2(home.x, home.y + travel * ahead), clearance, readiness))
    return feet


def _ease(fraction: float) -> float:
    t = clamp(fraction, 0.0, 1.0)
    return t * t * (3.0 - 2.0 * t)


def share_weight(feet: Sequence[WalkerFoot], centre: Vec2) -> list[float]:
    """Loads that sum to one and favour feet near the mass. They do not balance moments."""
    shares = [
        foot.readiness / (math.dist(foot.position, centre) + _LOAD_SOFTENING) for foot in feet
    ]
    if sum(shares) <= 1e-9:
        shares = [float(foot.contact) for foot in feet]
    total = sum(shares) or 1.0
    return [share / total for share in shares]


def place_knee(
    hip: Vec2, hip_height: float, foot: WalkerFoot, femur: float, tibia: float, side: float
) -> tuple[Vec2, float, bool]:
    """Return the knee's plan position and height, and whether the leg reaches its foot.

    The knee lies in the vertical plane through hip and foot: forward if `side` is +1, else aft.
    """
    dx, dy = foot.position.x - hip.x, foot.position.y - hip.y
    reach = math.hypot(dx, dy)
    if reach < 1e-9:
        axis = (0.0, 1.0)
    else:
        # The plane's axis always points forward, so the knee keeps its side all through a step.
        reach = reach if dy >= 0.0 else -reach
        axis = (dx / reach, dy / reach)
    root, target = (0.0, hip_height), (reach, foot.clearance)
    out, height = elbow(root, target, femur, tibia, side)
    reached = abs(femur - tibia) - 1e-9 <= math.dist(root, target) <= femur + tibia + 1e-9
    return Vec2(hip.x + axis[0] * out, hip.y + axis[1] * out), height, reached
