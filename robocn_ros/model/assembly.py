"""From a Description to a Robot: the Pinocchio model, joint limits and servo gains."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import GRAVITY, Floats
from robocn_ros.core.errors import RobotError
from robocn_ros.model.description import Description, Joint, listed
from robocn_ros.model.robot import Mimic, Robot, Spring

_FASTEST = 200.0  # rad/s or m/s: anything faster is a placeholder.
_MOST_JOINTS = 100  # Pinocchio's workspace grows as their cube.


def _joint_model(joint: Joint) -> pin.JointModel:
    family = "R" if joint.kind == "revolute" else "P"
    for letter, axis in zip("XYZ", np.eye(3), strict=True):
        if np.array_equal(joint.axis, axis):
            return getattr(pin, f"JointModel{family}{letter}")()
    if joint.kind == "revolute":
        return pin.JointModelRevoluteUnaligned(*joint.axis)
    return pin.JointModelPrismaticUnaligned(*joint.axis)


def _pinocchio_model(description: Description) -> pin.Model:
    model = pin.Model()
    model.name = description.name
    flyer = model.addJoint(0, pin.JointModelFreeFlyer(), pin.SE3.Identity(), "<floating base>")
    mounts = {description.root: (flyer, pin.SE3.Identity())}
    for joint in description.joints:
        parent, mount = mounts[joint.parent]
        mount = mount * pin.SE3(joint.origin)
        if joint.kind != "fixed":
            parent = model.addJoint(parent, _joint_model(joint), mount, joint.name)
            mount = pin.SE3.Identity()
        mounts[joint.child] = parent, mount
    for name, (parent, mount) in mounts.items():
        link = description.links[name]
        inertia = pin.Inertia(link.mass, link.com, (link.inertia + link.inertia.T) / 2)
        model.appendBodyToJoint(parent, inertia, mount)
        model.addFrame(pin.Frame(name, parent, 0, mount, pin.FrameType.BODY))
    return model


def joint_ranges(description: Description) -> dict[str, tuple[float, float]]:
    """Each moving joint's range, narrowed so that the joints that mimic it stay in theirs."""
    ranges = {joint.name: (joint.lower, joint.upper) for joint in description.moving}
    for joint in description.moving:
        if joint.follows and joint.follows.multiplier:
            source, multiplier, offset = joint.follows
            low, high = sorted((end - offset) / multiplier for end in ranges[joint.name])
            low, high = max(low, ranges[source][0]), min(high, ranges[source][1])
            if low < high:
                ranges[source] = low, high
    return ranges


def neutral_pose(description: Description, chosen: Mapping[str, float]) -> dict[str, float]:
    """Joint positions: as chosen, or else as near zero as keeps clear of the limits."""
    pose = {}
    for name, (lower, upper) in joint_ranges(description).items():
        clear = 0.02 * min(upper - lower, math.pi)
        pose[name] = chosen.get(name, min(max(0.0, lower + clear), upper - clear))
    for joint in description.moving:
        if joint.follows:
            source, multiplier, offset = joint.follows
            pose[joint.name] = multiplier * pose[source] + offset
    return pose


def assemble(
    description: Description,
    *,
    lever: float,
    firmness: float = 3.0,
    damping_time: float = 0.02,
    feet: Sequence[str] = (),
    passive: Mapping[str, Spring] | None = None,
    guided: bool = False,
) -> Robot:
    """Build a Robot that has no legs yet, standing in its neutral pose.

    Args:
        lever: The length at which the weight loads a joint, such as a leg's.
        firmness: The servos' stiffness, in weights × levers per radian.
        damping_time: Their damping over their stiffness, in seconds.
    """
    joints, passive = description.moving, dict(passive or {})
    if len(joints) > _MOST_JOINTS:
        raise RobotError(
            f"{len(joints)} joints would have to move, and the most is {_MOST_JOINTS}: "
            "write some as fixed"
        )
    names = tuple(joint.name for joint in joints)
    mass = sum(link.mass for link in description.links.values())
    # Metres per unit of each joint, to size sliding and turning joints alike.
    arm = np.array([lever if joint.kind == "revolute" else 1.0 for joint in joints])
    load = mass * GRAVITY * arm
    actuated = np.array([not (j.follows or j.passive or j.name in passive) for j in joints], bool)
    assumptions = list(description.assumptions)

    def usable(
        given: Floats, most: float | Floats, assumed: Floats, what: str, unit: Sequence[str]
    ) -> Floats:
        missing = (given <= 0) | (given > most)
        told = np.flatnonzero(missing & actuated)
        if len(told):
            assumptions.append(
                f"No usable {what} limit is given for {listed([names[i] for i in told])}: "
                f"taken as {assumed[told[0]]:.3g} {unit[joints[told[0]].kind != 'revolute']}."
            )
        return np.where(missing, assumed, given)

    brisk = max(10.0, 2.0 * math.sqrt(GRAVITY / lever)) * lever / arm
    speed = usable(np.array([j.speed for j in joints]), _FASTEST, brisk, "speed", ("rad/s", "m/s"))
    trusted = [j.kind == "revolute" and "effort" in description.vouched_for for j in joints]
    strongest = np.where(trusted, math.inf, 50 * load)
    effort = usable(
        np.array([j.effort for j in joints]), strongest, 2 * load, "effort", ("N·m", "N")
    )
    stiffness = firmness * load * arm / lever
    ranges, pose = joint_ranges(description), neutral_pose(description, {})
    stance = np.array([pose[name] for name in names])
    return Robot(
        name=description.name,
        description=description,
        root_link=description.root,
        model=_pinocchio_model(description),
        joint_names=names,
        lower=np.array([ranges[name][0] for name in names]),
        upper=np.array([ranges[name][1] for name in names]),
        speed=speed,
        effort=effort,
        actuated=actuated,
        stance=stance,
        rest=stance.copy(),
        stiffness=stiffness,
        damping=damping_time * stiffness,
        mass=mass,
        feet=tuple(feet),
        mimics=tuple(
            Mimic(index, names.index(joint.follows.source), *joint.follows[1:])
            for index, joint in enumerate(joints)
            if joint.follows
        ),
        passive=passive,
        guided=guided,
        assumptions=tuple(assumptions),
        warnings=description.warnings,
    )
