"""Turning a description into a Robot that stands on its legs."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import GRAVITY, Floats
from robocn_ros.core.errors import RobotError
from robocn_ros.core.geometry import clamp
from robocn_ros.model.assembly import assemble, neutral_pose
from robocn_ros.model.description import Description, listed, moved
from robocn_ros.model.discovery import body_frame
from robocn_ros.model.discovery.chain import LegChain
from robocn_ros.model.discovery.knees import check_knees, knee_ahead, natural_positions
from robocn_ros.model.discovery.leg_search import find_legs
from robocn_ros.model.discovery.limbs import Skeleton
from robocn_ros.model.discovery.linkages import (
    SERIAL_INSTEAD,
    CutLoop,
    assemble_loop,
    closed_loop,
    find_loops,
)
from robocn_ros.model.discovery.placeholders import without_placeholders
from robocn_ros.model.discovery.posture import LegPosture
from robocn_ros.model.discovery.stance import Stance
from robocn_ros.model.discovery.trunk import with_spare_joints_fixed
from robocn_ros.model.robot import KNEE_LEVER, Leg, Robot

# In weights × leg lengths for each radian. Stiffer legs kick when they land early in a trot. Six
# legs never balance on a line, and with two joints each they must push through a skid.
_FIRMNESS = {2: 8.0, 4: 2.0, 6: 6.0, 8: 6.0}
_SHAPES_APART = 0.08  # leg lengths


class Choices(NamedTuple):
    """What the user has settled. They are load_legged_robot's arguments, already checked."""

    feet: tuple[str, ...]
    forward: str | None
    up: str | None
    knee: str | None
    height: float | None
    stance: Mapping[str, float]
    file_limits: bool


def stand_on_legs(description: Description, choices: Choices) -> Robot:
    """Find the legs and a stance."""
    skeleton, cuts, upright, postures = _search(description, choices, choices.stance)
    motors = [name for posture in postures for name in posture.chain.limb.motors]
    is_whole = all(name in choices.stance for name in motors)
    is_partial = not is_whole and any(name in choices.stance for name in motors)
    # Some of the legs' angles are laid over the usual stance, which must be found without them.
    pose = {n: value for n, value in choices.stance.items() if not (is_partial and n in motors)}
    linked = [joint.name for cut in cuts for joint in cut.drive.joints]
    pose = _home_pose(description, motors + linked) | pose
    if pose != choices.stance:
        skeleton, cuts, upright, postures = _search(description, choices, pose)
    chains = [posture.chain for posture in postures]
    cuts = [cut for cut in cuts if cut.passive[0].name in motors]
    robot = _assembled(skeleton, chains, cuts, choices.file_limits)
    robot = replace(robot, upright=upright)
    names, data = robot.joint_names, robot.model.createData()

    def joints_at(positions: Sequence[Floats]) -> Floats:
        angles = dict(skeleton.neutral)
        for chain, values in zip(chains, positions, strict=True):
            angles.update(zip(chain.limb.motors, values, strict=True))
        joints = np.array(list(neutral_pose(robot.description, angles).values()))
        for loop in robot.loops:
            assemble_loop(loop, joints, names)
        return joints

    def centre_of_mass(positions: Sequence[Floats]) -> Floats:
        configuration = robot.upright_configuration(joints_at(positions))
        return np.array(pin.centerOfMass(robot.model, data, configuration))

    belly = _belly(skeleton, postures, upright)
    if is_whole:
        stance = Stance(postures, [chain.neutral for chain in chains])
        stance.level(choices.height)
    else:
        knees = [cut.passive[0].name for cut in cuts]
        stance = Stance(postures, natural_positions(postures, choices.knee, knees))
        if choices.knee:
            check_knees(postures, stance.positions, choices.knee)
        stance.search(belly, choices.height)
        stance.centre(centre_of_mass)
        if is_partial:
            given = [[choices.stance.get(name, math.nan) for name in c.limb.motors] for c in chains]
            stance.adopt(list(map(np.array, given)), choices.height)
            stance.level(choices.height)

    standing = joints_at(stance.positions)
    pin.forwardKinematics(robot.model, data, robot.upright_configuration(standing))
    legs = tuple(
        _leg(robot, data, chain, positions)
        for chain, positions in zip(chains, stance.positions, strict=True)
    )
    if not choices.feet:
        _refuse_arms(robot, data, legs)
    robot = replace(robot, stance=standing, feet=tuple(leg.foot for leg in legs), legs=legs)
    try:
        rest = joints_at(stance.lowered(belly))
    except RobotError:  # A loop that cannot fold so far.
        rest = standing
    return replace(
        robot,
        rest=rest,
        warnings=(
            *robot.warnings,
            *_cramped(stance),
            *_crossed_knees(stance),
            *_misshapen(robot, data),
        ),
        assumptions=(*robot.assumptions, *_assumptions(robot, stance, choices.forward)),
    )


def _home_pose(description: Description, walking: Sequence[str]) -> dict[str, float]:
    """Where a pose that the file calls home or stand has the joints that do not walk."""
    pose = description.keyframes.get("home") or description.keyframes.get("stand") or {}
    return {
        joint.name: clamp(pose[joint.name], joint.lower, joint.upper)
        for joint in description.moving
        if pose.get(joint.name) and joint.name not in walking
    }


def _search(
    description: Description, choices: Choices, pose: Mapping[str, float]
) -> tuple[Skeleton, list[CutLoop], Floats, list[LegPosture]]:
    """The closed loops, Robot.upright and the legs, as they are found in a pose."""
    neutral = neutral_pose(description, pose)
    cuts = find_loops(Skeleton(description, neutral), choices.feet)
    # A mimic tag in a loop is a straight line through what the geometry gives exactly.
    passive = [joint for cut in cuts for joint in cut.passive]
    joints = (
        replace(j, follows=None, passive=True) if j in passive else j for j in description.joints
    )
    cranks = [cut.drive.joints[0].name for cut in cuts]
    skeleton = Skeleton(replace(description, joints=tuple(joints)), neutral, cranks)
    return skeleton, cuts, *find_legs(skeleton, choices.feet, choices.forward, choices.up)


def _assembled(
    skeleton: Skeleton, chains: Sequence[LegChain], cuts: Sequence[CutLoop], file_limits: bool
) -> Robot:
    """The Robot for those legs, with its limits, gains and loops, but not yet standing."""
    passive = [joint.name for cut in cuts for joint in cut.passive]
    needed = [name for chain in chains for name in chain.limb.motors]
    unpowered = [joint.name for joint in skeleton.description.moving if joint.passive]
    if loose := [name for name in unpowered if name in needed and name not in passive]:
        raise RobotError(
            f"{listed(loose)}: a leg's joint needs a motor, or a closed loop of one crank and one "
            f"rod in its own plane. {SERIAL_INSTEAD}"
        )
    needed += [joint.name for cut in cuts for joint in cut.drive.joints]
    length, biped = float(np.mean([chain.length for chain in chains])), len(chains) == 2
    description = with_spare_joints_fixed(skeleton, needed)
    motors = [name for name in needed if name not in passive]
    robot = assemble(
        without_placeholders(description, motors, length, biped, file_limits),
        lever=length,
        firmness=_FIRMNESS[len(chains)],
        # With less damping, long legs rock.
        damping_time=max(0.02, 0.05 * length if biped else 0.16 * math.sqrt(length / GRAVITY)),
    )
    if sliders := [i for i, j in enumerate(description.moving) if j.kind == "prismatic"]:
        # As firm as a knee, whose lever on the foot is about a third of the leg.
        for gains in (robot.stiffness, robot.damping):
            gains[sliders] /= KNEE_LEVER**2
    loops = tuple(closed_loop(skeleton, cut, robot.joint_names) for cut in cuts)
    return replace(robot, loops=loops)


def _belly(skeleton: Skeleton, postures: Sequence[LegPosture], upright: Floats) -> float:
    """The height in the body frame of the lowest point of the part that carries the legs."""
    limbs = [posture.chain.limb for posture in postures]
    links = skeleton.bodies[skeleton.body_of[limbs[0].joints[0].parent]]
    hips = min(float(limb.anchors[0] @ upright[2]) for limb in limbs)
    balls = skeleton.balls(links) if len(limbs) > 2 else np.empty((0, 4))
    lowest = float((balls[:, :3] @ upright[2] - balls[:, 3]).min(initial=hips))
    return max(lowest, hips - 0.4 * postures[0].chain.length)


def _leg(robot: Robot, data: pin.Data, chain: LegChain, positions: Floats) -> Leg:
    """Add the foot's frame to the model. `data` holds the stance, in the body frame."""
    foot, poses = chain.foot, chain.poses(positions[None])
    joint = 2 + robot.joint_names.index(chain.limb.joints[-1].name)
    placement = data.oMi[joint].actInv(pin.SE3(np.eye(3), poses.foot[0]))
    frame = pin.Frame(f"<contact of {foot.link}>", joint, 0, placement, pin.FrameType.OP_FRAME)
    x, y = foot.half_sides
    corners = ((x, y), (-x, y), (-x, -y), (x, -y))
    return Leg(
        foot=foot.link,
        frame=robot.model.addFrame(frame),
        joints=tuple(robot.joint_names.index(name) for name in chain.limb.motors),
        hip=chain.anchors[0],
        home=poses.foot[0],
        length=chain.length,
        radius=foot.radius,
        patch=tuple(dict.fromkeys((a + 0.0, b + 0.0) for a, b in corners)),
    )


def _refuse_arms(robot: Robot, data: pin.Data, legs: Sequence[Leg]) -> None:
    """Two limbs are arms if they end in wrists, or the body hangs below them."""
    floor = legs[0].home[2] - legs[0].radius
    bodies = zip(robot.model.inertias, data.oMi, strict=False)
    low = any(b.mass > 0.1 * robot.mass and pose.act(b.lever)[2] < floor for b, pose in bodies)
    if len(legs) == 2 and (low or (len(legs[0].joints) == 6 and len(legs[0].patch) == 1)):
        raise RobotError(
            f"no legs were found: the limbs ending in {listed([leg.foot for leg in legs])} "
            "look like arms. If they are legs, name the foot links with feet:=[...]"
        )


def _cramped(stance: Stance) -> list[str]:
    pairs = zip(stance.postures, stance.positions, strict=True)
    feet = [each.chain.foot.link for each, pose in pairs if each.room(pose[None])[0] < 0.2]
    text = f"There is little room for {listed(feet)} to step: the leg is straight or at a limit."
    return [text] if feet else []


def _misshapen(robot: Robot, data: pin.Data) -> list[str]:
    """Feet that collide well outside what is drawn, or far above it. `data` holds the stance."""
    ways = np.insert(np.vstack([np.eye(3)[:2], -np.eye(3)]), 3, 1.0, axis=1)  # The last is down.
    gaps = {}
    for leg in robot.legs:
        body = robot.model.frames[robot.link_frame(leg.foot)].parentJoint
        extents: dict[str, list[Floats]] = {"visuals": [], "collisions": []}
        for name, link in robot.description.links.items():
            frame = robot.model.frames[robot.link_frame(name)]
            for kind in extents if frame.parentJoint == body else ():
                pose = (data.oMi[body] * frame.placement).homogeneous
                extents[kind] += [
                    (moved(solid.balls(), pose) @ ways.T).max(axis=0)
                    for solid in getattr(link, kind)
                ]
        if all(extents.values()):
            beyond = np.max(extents["collisions"], axis=0) - np.max(extents["visuals"], axis=0)
            if (gap := max(beyond.max(), -beyond[-1])) > _SHAPES_APART * leg.length:
                gaps[leg.foot] = gap
    text = (
        f"The collision and visual shapes of {listed(list(gaps))} disagree, by up to "
        f"{1000 * max(gaps.values(), default=0):.0f} mm. The robot stands on the collision shapes: "
        "check their origins."
    )
    return [text] if gaps else []


def _crossed_knees(stance: Stance) -> list[str]:
    pairs = zip(stance.postures, stance.positions, strict=True)
    bends = [0.0 if each.sprawled else knee_ahead(each, pose) for each, pose in pairs]
    knees = [each.chain.limb.joints[each.knee or 0].name for each in stance.postures]
    return [
        f"{knees[left]} and {knees[left + 1]} bend opposite ways. If they should not, negate and "
        "swap the lower and upper limits of the one that is wrong."
        for left in range(0, len(knees), 2)
        if bends[left] * bends[left + 1] < -0.002
    ]


def _assumptions(robot: Robot, stance: Stance, forward: str | None) -> list[str]:
    said, upright, names = [], robot.upright, robot.joint_names
    pairs = zip(stance.postures, stance.positions, strict=True)
    knees = [0.0 if each.sprawled else knee_ahead(each, pose) for each, pose in pairs]
    limbs = [posture.chain.limb for posture in stance.postures]
    if not np.allclose(upright, np.eye(3)):
        ahead, up = body_frame.axis_name(upright[0]), body_frame.axis_name(upright[2])
        hint = "" if forward else " If it walks backward, set forward."
        said.append(f"In {robot.root_link}, {up} is taken as up and {ahead} as forward.{hint}")
    elif not forward and len(stance.postures) > 2 and min(knees) > 0 and not robot.loops:
        said.append("Every knee points along x, taken as forward. If not, set forward:=-x.")
    elif not forward and body_frame.front_is_a_guess(limbs, upright):
        said.append("The legs do not show the front: x is taken as forward. If not, set forward.")
    feet = [posture.chain.foot for posture in stance.postures]
    for guess in dict.fromkeys(foot.guess for foot in feet if foot.guess):
        links = listed([foot.link for foot in feet if foot.guess == guess])
        said.append(f"There is no shape for {links}: {guess}.")
    if passive := [joint for loop in robot.loops for joint in loop.passive]:
        said.append(
            f"Each leg's closed loop is driven at the joints nearest the body. These are passive, "
            f"and get no commands: {listed([names[joint] for joint in passive])}."
        )
    if wheels := [foot.link for foot in feet if foot.wheel]:
        said.append(f"These wheels are held, and walked on as feet: {listed(wheels)}.")
    walking = {joint for leg in robot.legs for joint in leg.joints}
    walking |= {joint for loop in robot.loops for joint in loop.followers}
    carrying = [
        set(robot.model.supports[robot.model.frames[leg.frame].parentJoint]) for leg in robot.legs
    ]
    shared = [
        f"{names[mimic.source]} and {names[mimic.joint]}"
        for mimic in robot.mimics
        if mimic.source not in walking and any(2 + mimic.joint in each for each in carrying)
    ]
    if shared:
        said.append(f"Two legs share the motor of {listed(shared)}, so it is held still.")
    held = [names[joint] for joint in np.flatnonzero(robot.actuated) if joint not in walking]
    if held:
        said.append(f"These joints take no part in walking, and are held still: {listed(held)}.")
    return said
