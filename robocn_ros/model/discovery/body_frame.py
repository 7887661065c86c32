"""Which limbs are the legs, and which ways are up and forward."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from robocn_ros.core.arrays import Floats
from robocn_ros.core.errors import RobotError, SettingsError
from robocn_ros.model.description import listed
from robocn_ros.model.discovery.limbs import FEWEST_JOINTS, MOST_JOINTS, Limb, Skeleton

LEG_COUNTS = (2, 4, 6, 8)
AXES = {
    sign + letter: factor * axis
    for sign, factor in (("", 1.0), ("-", -1.0))
    for letter, axis in zip("xyz", np.eye(3), strict=True)
}
_TRUE_TWIN = 0.02  # of the length
_SETTLE = "Name the foot links with feet:=[...]"


def axis_name(direction: Floats) -> str:
    """An axis as a user writes it, or else the direction's three numbers."""
    for name, axis in AXES.items():
        if axis @ direction > 0.9999:
            return name
    return "({:.2f}, {:.2f}, {:.2f})".format(*direction)


def paired_limbs(skeleton: Skeleton) -> list[Limb]:
    """The limbs that could be legs. A tail, a head or a single arm has no twin."""
    limbs = skeleton.limbs()
    long = [limb for limb in limbs if len(limb.motors) >= FEWEST_JOINTS and limb.length > 0]
    twins = [a for a in long if _has_twin(a, long, _TRUE_TWIN)]
    # An export may put left and right joint origins at different places along their axes.
    rough = [limb for limb in long if limb not in twins and not _is_central(limb, twins)]
    paired = [a for a in long if a in twins or (a in rough and _has_twin(a, twins + rough, 0.15))]
    _refuse_fixed_joint(skeleton, limbs)
    if not paired:
        raise RobotError(
            f"no legs were found: a leg has a twin and {FEWEST_JOINTS} to {MOST_JOINTS} moving "
            f"joints, and this robot has {_told(limbs)}. {_SETTLE}, or load one chain of joints "
            "as a spine"
        )
    return paired


def _has_twin(limb: Limb, others: Sequence[Limb], tolerance: float) -> bool:
    return any(other is not limb and limb.resembles(other, tolerance) for other in others)


def _is_central(limb: Limb, twins: Sequence[Limb]) -> bool:
    """It starts midway between each pair of twins, as a head or a tail does."""
    gaps = sorted(float(np.linalg.norm(limb.anchors[0] - twin.anchors[0])) for twin in twins)
    even = len(gaps) > 1 and len(gaps) % 2 == 0
    return even and bool((np.diff(gaps)[::2] < 0.01 * limb.length).all())


def _refuse_fixed_joint(skeleton: Skeleton, limbs: Sequence[Limb]) -> None:
    """Name the fixed joint that alone keeps one limb from being the twin of another."""

    def spans(places: Floats) -> Floats:
        return np.sort(np.linalg.norm(places[:, None] - places, axis=2), axis=None)

    unmatched = [a for a in limbs if sum(len(a.joints) == len(b.joints) for b in limbs) % 2]
    for odd, whole in itertools.permutations(unmatched, 2):
        if len(whole.joints) != len(odd.joints) + 1 or np.ptp(whole.anchors, axis=0).max() < 1e-4:
            continue
        bodies = {skeleton.body_of[odd.joints[0].parent], *(joint.child for joint in odd.joints)}
        for joint in skeleton.description.joints:
            if joint.kind == "fixed" and skeleton.body_of[joint.child] in bodies:
                places = np.vstack([odd.anchors, skeleton.poses[joint.child][:3, 3]])
                carries = joint.child not in skeleton.leaves((joint.child,))
                solid = carries or skeleton.description.links[joint.child].shapes
                gap = np.abs(spans(places) - spans(whole.anchors)).max()
                if solid and gap < 0.02 * whole.length:
                    raise RobotError(
                        f"the limb ending in {odd.end[-1]} has {len(odd.joints)} moving joints, "
                        f"and its twin, ending in {whole.end[-1]}, has {len(whole.joints)}: "
                        f"{joint.name} is fixed. Give it the type, axis and limit of its twin's, "
                        "or if it is in no leg, name the foot links with feet:=[...]"
                    )


def _told(limbs: Sequence[Limb]) -> str:
    names = [f"{limb.end[-1]} ({len(limb.motors)} joints)" for limb in limbs]
    return f"{len(limbs)} limb(s), ending in {listed(names)}" if limbs else "no moving joints"


def _lowest(limbs: Sequence[Limb], up: Floats) -> list[Limb]:
    """The limbs that can reach about as low as any, but for long arms."""
    floor = min(limb.anchors[0] @ up - limb.length for limb in limbs)
    low = [limb for limb in limbs if limb.anchors[0] @ up - 1.3 * limb.length <= floor]
    leg = min(low, key=lambda limb: float(limb.anchors[0] @ up - limb.length))
    return [
        limb
        for limb in low
        if _is_kin(limb, leg) or (limb.anchors[0] - leg.anchors[0]) @ up < 0.35 * leg.length
    ]


def _is_kin(limb: Limb, other: Limb) -> bool:
    return limb.resembles(other, 0.25) and limb.is_built_like(other)


def find_up(limbs: Sequence[Limb], forward: str | None) -> Floats:
    """Up is z, unless the legs clearly hang another way."""
    candidates = [(axis, {"z": 0.5, "y": 0.1}.get(name, 0.0)) for name, axis in AXES.items()]
    hips = np.array([limb.anchors[0] for limb in limbs])
    if len(limbs) >= 4 and all(limb.resembles(limbs[0], 0.25) for limb in limbs):
        _, spread, directions = np.linalg.svd(hips - hips.mean(axis=0))
        if spread[1] > 5 * spread[2] and np.abs(directions[2]).max() < 0.94:
            candidates += [(directions[2], 0.5), (-directions[2], 0.5)]

    def score(up: Floats) -> float:
        legs = _lowest(limbs, up)
        kin = [limb for limb in limbs if any(_is_kin(limb, leg) for leg in legs)]
        # Where the legs stick straight out, their limits still tell which way they fold.
        drops = [
            (limb.anchors[0] - 0.7 * limb.tip - 0.3 * limb.mid_tip) / limb.length for limb in kin
        ]
        hanging = np.mean(drops, axis=0) @ up
        level = np.ptp([limb.anchors[0] @ up for limb in kin]) < 0.3 * kin[0].length
        return float(hanging) - (0.0 if level else 0.75)

    if forward:
        candidates = [(up, bonus) for up, bonus in candidates if abs(up @ AXES[forward]) < 0.9]
    return max(candidates, key=lambda candidate: score(candidate[0]) + candidate[1])[0]


def choose_legs(skeleton: Skeleton, limbs: Sequence[Limb], up: Floats) -> list[Limb]:
    """The limbs that reach the ground. Joints past the sixth, such as toes, are held."""
    legs = _lowest(limbs, up)
    rises = [float((leg.tip - leg.anchors[0]) @ up) / leg.length for leg in legs]
    if min(rises) < -0.3:
        # A neck may be as long as a leg, and start as low; but it points up, and has no true twin.
        raised = [leg for leg, rise in zip(legs, rises, strict=True) if rise >= 0.2]
        legs = [leg for leg in legs if leg not in raised or _has_twin(leg, raised, _TRUE_TWIN)]
    if len(legs) not in LEG_COUNTS:
        many = len(legs) > LEG_COUNTS[-1]
        fix = "Write the joints of the others as fixed, clear of the ground" if many else _SETTLE
        raise RobotError(
            f"a robot needs 2, 4, 6 or 8 legs, and this one could stand on {_told(legs)}. {fix}"
        )
    for index, leg in enumerate(legs):
        while len(legs[index].motors) > MOST_JOINTS:
            leg = legs[index] = skeleton.limb(leg.joints[:-1])
    return legs


def _asymmetry(legs: Sequence[Limb], left: Floats) -> float:
    """How far the hips are from mirroring each other across `left`, in leg lengths."""
    hips = np.array([leg.anchors[0] for leg in legs])
    hips -= hips.mean(axis=0)
    side = hips @ left
    if 2 * np.sum(side > 1e-3 * legs[0].length) != len(legs) or np.abs(side).min() < 1e-4:
        return np.inf
    mirrored = hips - 2 * np.outer(side, left)
    gaps = np.linalg.norm(hips[:, None] - mirrored, axis=2).min(axis=1)
    return float(gaps.mean()) / legs[0].length


def find_forward(legs: Sequence[Limb], up: Floats, chosen: str | None) -> Floats:
    """Forward is x, unless the legs pair up and swing along another line. Its sign is a guess."""

    def level(direction: Floats) -> Floats:
        flat: Floats = direction - up * (direction @ up)
        return flat / max(float(np.linalg.norm(flat)), 1e-9)

    if chosen:
        if np.isinf(_asymmetry(legs, np.cross(up, level(AXES[chosen])))):
            raise SettingsError(
                f"along {chosen} the legs are not half left, half right", setting="forward"
            )
        return level(AXES[chosen])

    def cost(forward: Floats) -> float:
        left = np.cross(up, forward)
        # Legs that hang under the body have most of their axes across it.
        hanging = [leg for leg in legs if len(legs) > 2 and abs(leg.axes[0] @ up) < 0.7]
        askew = [1 - np.abs(leg.axes @ left).mean() for leg in hanging]
        return 8 * _asymmetry(legs, left) + 3 * float(sum(askew)) / len(legs)

    candidates = [
        (level(AXES[name]), extra) for name, extra in zip("xyz", (0, 0.3, 0.31), strict=True)
    ]
    for a, b in itertools.combinations(legs, 2):
        across = level(np.cross(a.anchors[0] - b.anchors[0], up))
        across *= np.sign(across @ [1.0, 1e-3, 1e-6])
        candidates.append((across, 0.6 - 0.01 * float(across @ [1.0, 0.1, 0.01])))
    forward = min(candidates, key=lambda candidate: cost(candidate[0]) + candidate[1])[0]
    if np.isinf(cost(forward)):
        raise RobotError(
            f"the legs cannot be told apart as left and right: found {_told(legs)}. "
            f"{_SETTLE}, and the front with forward:=AXIS"
        )
    return forward


def front_is_a_guess(legs: Sequence[Limb], upright: Floats) -> bool:
    """Legs that swing about upright hips could as well pair up across another line."""
    lefts = (np.array([np.cos(a), np.sin(a), 0.0]) @ upright for a in np.radians([0, 30, 45]))
    swing = all(abs(leg.axes[0] @ upright[2]) > 0.7 for leg in legs)
    return len(legs) > 2 and swing and min(_asymmetry(legs, left) for left in lefts) < 0.02


def in_order(legs: Sequence[Limb], upright: Floats) -> list[Limb]:
    """Front to back, left before right."""
    across = sorted(legs, key=lambda leg: float(-upright[1] @ leg.anchors[0]))
    left, right = (
        sorted(side, key=lambda leg: float(-upright[0] @ (leg.anchors[0] + 1e-3 * leg.tip)))
        for side in (across[: len(legs) // 2], across[len(legs) // 2 :])
    )
    return [leg for pair in zip(left, right, strict=True) for leg in pair]
