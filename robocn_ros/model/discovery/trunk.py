"""The floating base: rooting the tree of links at the trunk, and trimming what is not needed."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import numpy as np

from robocn_ros.model.assembly import neutral_pose
from robocn_ros.model.description import Description, Joint, Link, listed
from robocn_ros.model.discovery.limbs import FEWEST_JOINTS, Skeleton

MOST_MOVING = 64
"""Joints that stay movable. Pinocchio's workspace grows as their cube: 540 MB each at 250."""

_WEIGHTLESS = 0.02  # of the robot's mass


def rooted_at_trunk(description: Description) -> Description:
    """Move a root that lies in a leg to the trunk, or drop a virtual base or a test rail."""
    skeleton = Skeleton(description, neutral_pose(description, {}))
    below, root = skeleton.below, description.root
    if len(below[root]) > 2:
        return description
    masses = {
        head: sum(description.links[link].mass for link in links)
        for head, links in skeleton.bodies.items()
    }
    stem, fork = [], root
    while len(below[fork]) == 1:
        stem += below[fork]
        fork = stem[-1].child
    forks = [head for head in below if len(below[head]) > 1][:3]
    for head in dict.fromkeys([max(masses, key=masses.__getitem__), *forks]):
        trunk = max(skeleton.bodies[head], key=lambda link: description.links[link].mass)
        if head != root and _lies_in_a_leg(turned := _rerooted(description, trunk), root):
            text = f"The root link {root} is part of a leg, so {trunk} is taken as the root."
            return replace(turned, assumptions=(*description.assumptions, text))

    def is_virtual(joint: Joint) -> bool:
        head = skeleton.body_of[joint.parent]
        shaped = any(description.links[link].shapes for link in skeleton.bodies[head])
        return not shaped and masses[head] < _WEIGHTLESS * sum(masses.values())

    if not any(joint.kind == "prismatic" for joint in stem):
        stem = stem[: [*map(is_virtual, stem), False].index(False)]
    if not stem or not below[fork]:
        return description
    text = (
        f"{listed([joint.name for joint in stem])}: taken for a virtual base or a test rig, and "
        f"left out. {stem[-1].child} is the root."
    )
    free = _tree(description, stem[-1].child, description.joints, description.links)
    return replace(free, assumptions=(*description.assumptions, text))


def _lies_in_a_leg(description: Description, link: str) -> bool:
    skeleton = Skeleton(description, neutral_pose(description, {}))
    limbs = [limb for limb in skeleton.limbs() if len(limb.motors) >= FEWEST_JOINTS]
    return any(
        limb is not other and limb.resembles(other, 0.15) and limb.is_built_like(other)
        for limb in limbs
        if any(joint.child == skeleton.body_of[link] for joint in limb.joints)
        for other in limbs
    )


def _rerooted(description: Description, root: str) -> Description:
    """The same mechanism from another link. Links keep their frames, and joints their signs."""
    above = {joint.child: joint for joint in description.joints}
    joints, links, link = list(description.joints), dict(description.links), root
    while joint := above.get(link):
        joints.remove(joint)
        back = np.linalg.inv(joint.origin).astype(float)
        turned = replace(joint, parent=joint.child, child=joint.parent, axis=-joint.axis)
        if joint.kind == "fixed" or np.allclose(back, np.eye(4)):
            joints.append(replace(turned, origin=back))
        else:  # A joint turns about its child's origin, which the old parent's is not.
            pivot, speck = f"{joint.name}_pivot", 1e-7 * links[root].mass
            links[pivot] = Link(pivot, speck, inertia=1e-4 * speck * np.eye(3))
            joints.append(replace(turned, child=pivot, origin=np.eye(4)))
            joints.append(Joint(f"{pivot}_mount", "fixed", pivot, joint.parent, back, joint.axis))
        link = joint.parent
    return _tree(description, root, joints, links)


def _tree(
    description: Description, root: str, joints: Iterable[Joint], links: Mapping[str, Link]
) -> Description:
    """What hangs from `root`, depth first."""
    children: dict[str, list[Joint]] = {name: [] for name in links}
    for joint in joints:
        children[joint.parent].insert(0, joint)
    ordered, waiting = [], list(children[root])
    while waiting:
        ordered.append(waiting.pop())
        waiting += children[ordered[-1].child]
    kept = {name: links[name] for name in (root, *(joint.child for joint in ordered))}
    return replace(description, root=root, joints=tuple(ordered), links=kept)


def with_spare_joints_fixed(skeleton: Skeleton, needed: Collection[str]) -> Description:
    """Fix the passive joints that walking does not move, and the others past MOST_MOVING."""
    description = skeleton.description
    sources = {joint.name: joint.follows.source for joint in description.moving if joint.follows}
    # A joint and its mimics stay or go together.
    groups: dict[str, list[Joint]] = {}
    for joint in sorted(description.moving, key=lambda joint: len(skeleton.path_to(joint.child))):
        groups.setdefault(sources.get(joint.name, joint.name), []).append(joint)
    spare = {source: group for source, group in groups.items() if source not in needed}
    room = MOST_MOVING - len(description.moving) + sum(map(len, spare.values()))
    passive = {joint.name for joint in description.moving if joint.passive}
    loose, surplus = [], []
    for source, group in spare.items():
        if source in passive:
            loose += [joint.name for joint in group]
        elif (room := room - len(group)) < 0:
            surplus += [joint.name for joint in group]

    def fixed(joint: Joint) -> Joint:
        origin = joint.transform(skeleton.neutral[joint.name])
        return Joint(joint.name, "fixed", joint.parent, joint.child, origin, joint.axis)

    assumptions, warnings = description.assumptions, description.warnings
    if loose:
        assumptions += (f"These passive joints are in no leg, and are fixed: {listed(loose)}.",)
    if surplus:
        warnings += (
            f"At most {MOST_MOVING} joints can move, so these are taken as fixed and get no "
            f"commands: {listed(surplus)}. To choose others, write those as fixed.",
        )
    joints = tuple(
        fixed(j) if j.name in loose or j.name in surplus else j for j in description.joints
    )
    return replace(description, joints=joints, assumptions=assumptions, warnings=warnings)
