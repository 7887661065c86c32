"""Turning a description into a Robot that stands on its legs."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import GRAVITY, Floats
from robocn_ros.core.errors import RobotError
from robocn_ros.model.assembly import assemble, neutral_pose
from robocn_ros.model.description import Description, listed
from robocn_ros.model.discovery import body_frame
from robocn_ros.model.discovery.chain import LegChain
from robocn_ros.model.discovery.knees import check_knees, knee_ahead, natural_positions
from robocn_ros.model.discovery.leg_search import find_legs
from robocn_ros.model.discovery.limbs import Skeleton
from robocn_ros.model.discovery.posture import LegPosture
from robocn_ros.model.discovery.stance import Stance
from robocn_ros.model.robot import Leg, Robot

_SLOWEST_SERVO = 2.0  # rad/s


def stand_on_legs(
    description: Description,
    feet: tuple[str, ...],
    forward: str | None,
    up: str | None,
    knee: str | None,
    height: float | None,
    chosen: Mapping[str, float],
) -> Robot:
    """Find the legs and a stance. The arguments are load_legged_robot's, already checked."""
    skeleton = Skeleton(description, neutral_pose(description, chosen))
    upright, postures = find_legs(skeleton, feet, forward, up)
    biped = len(postures) == 2
    chains = [posture.chain for posture in postures]
    length = float(np.mean([chain.length for chain in chains]))
    # Stiffer legs kick when they land early in a trot; with less damping, long ones rock.
    # Six legs never balance on a line, and with two joints each they must push through a skid.
    firmness = {2: 8.0, 4: 2.0, 6: 6.0}[len(postures)]
    damping_time = max(0.02, 0.05 * length if biped else 0.16 * math.sqrt(length / GRAVITY))
    robot = assemble(description, lever=length, firmness=firmness, damping_time=damping_time)
    robot = replace(robot, upright=upright)
    data = robot.model.createData()

    def joints_at(positions: Sequence[Floats]) -> Floats:
        pose = dict(skeleton.neutral)
        for chain, values in zip(chains, positions, strict=True):
            pose.update(zip(chain.limb.motors, values, strict=True))
        return np.array(list(neutral_pose(description, pose).values()))

    def configuration(positions: Sequence[Floats]) -> Floats:
        return robot.upright_configuration(joints_at(positions))

    motors = [name for chain in chains for name in chain.limb.motors]
    if all(name in chosen for name in motors):
        stance = Stance(postures, [chain.neutral for chain in chains])
    else:
        stance = Stance(postures, natural_positions(postures, knee))
    belly = _belly(skeleton, postures, upright)
    if not any(name in chosen for name in motors):
        if knee:
            check_knees(postures, stance.positions, knee)
        stance.search(belly, height)
        stance.centre(
            lambda pose: np.array(pin.centerOfMass(robot.model, data, configuration(pose)))
        )
    else:
        stance.adopt([np.array([name in chosen for name in c.limb.motors]) for c in chains])
        stance.level(height)

    pin.forwardKinematics(robot.model, data, configuration(stance.positions))
    legs = tuple(
        _leg(robot, data, chain, positions)
        for chain, positions in zip(chains, stance.positions, strict=True)
    )
    if not feet:
        _refuse_arms(robot, data, legs)
    return replace(
        robot,
        stance=joints_at(stance.positions),
        rest=joints_at(stance.lowered(belly)),
        feet=tuple(leg.foot for leg in legs),
        legs=legs,
        warnings=(*robot.warnings, *_cramped(stance), *_sluggish(robot, legs)),
        assumptions=(*robot.assumptions, *_assumptions(robot, stance, upright, forward, motors)),
    )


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


def _sluggish(robot: Robot, legs: Sequence[Leg]) -> list[str]:
    """Files often copy a tutorial's velocity limit. It is obeyed, since it may be meant."""
    joints = robot.description.moving
    turning = [joints[index] for leg in legs for index in leg.joints]
    slow = [j.name for j in turning if j.kind == "revolute" and 0 < j.speed <= _SLOWEST_SERVO]
    text = (
        f"The velocity limit of {listed(slow)} is {_SLOWEST_SERVO:g} rad/s or less, so the robot "
        "will crawl. Write the motor's own, or set joint_speed: a servo rated 0.15 s per 60° does "
        "7 rad/s."
    )
    return [text] if slow and "velocity" not in robot.description.vouched_for else []


def _assumptions(
    robot: Robot, stance: Stance, upright: Floats, forward: str | None, motors: list[str]
) -> list[str]:
    said = []
    pairs = zip(stance.postures, stance.positions, strict=True)
    knees = [0.0 if each.sprawled else knee_ahead(each, pose) for each, pose in pairs]
    if not np.allclose(upright, np.eye(3)):
        ahead, up = body_frame.axis_name(upright[0]), body_frame.axis_name(upright[2])
        hint = "" if forward else " If it walks backward, set forward."
        said.append(f"In {robot.root_link}, {up} is taken as up and {ahead} as forward.{hint}")
    elif not forward and len(stance.postures) > 2 and min(knees) > 0:
        said.append("Every knee points along x, taken as forward. If not, set forward:=-x.")
    feet = [posture.chain.foot for posture in stance.postures]
    for guess in dict.fromkeys(foot.guess for foot in feet if foot.guess):
        names = listed([foot.link for foot in feet if foot.guess == guess])
        said.append(f"There is no shape for {names}: {guess}.")
    held = [name for name in robot.actuated_names if name not in motors]
    if held:
        said.append(f"These joints are in no leg, and are held still: {listed(held)}.")
    return said
