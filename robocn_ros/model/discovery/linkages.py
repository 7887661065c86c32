"""Loop closure: finding the five-bar legs and linked knees that a tree of links has cut open."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from robocn_ros.core.arrays import Floats
from robocn_ros.core.errors import RobotError
from robocn_ros.model.description import Joint
from robocn_ros.model.discovery.limbs import PARALLEL, Limb, Skeleton, across
from robocn_ros.model.loops import Bar, ClosedLoop

_LEAST_SINE = 0.1  # of a transmission angle
SERIAL_INSTEAD = (
    "Describe it as a serial leg with a motor at each joint, or have the passive joints mimic "
    "the motors"
)


class CutLoop(NamedTuple):
    """A leg's last one or two joints, and a crank whose rod ends on its shin.

    `pins` are where the shin and the rod are joined, in the root link's frame.
    """

    leg: Limb
    drive: Limb
    pins: tuple[Floats, Floats]

    @property
    def passive(self) -> tuple[Joint, Joint]:
        """The knee and the rod's joint: the motors are taken to be those nearest the body."""
        return self.leg.joints[-1], self.drive.joints[-1]


def find_loops(skeleton: Skeleton, feet: Sequence[str]) -> list[CutLoop]:
    """Every planar loop. Of two chains that meet at their tips, the leg is the one with a foot."""

    def reach(loop: CutLoop) -> float:
        rod = loop.drive
        shaped = any(skeleton.description.links[link].collisions for link in rod.end)
        return round(float(np.linalg.norm(rod.tip - rod.anchors[-1])) * (1 + 0.01 * shaped), 6)

    loops: list[CutLoop] = []
    for loop in sorted(_candidates(skeleton), key=reach):
        taken = {joint for each in loops for joint in (*each.leg.joints, *each.drive.joints)}
        is_free = taken.isdisjoint((*loop.leg.joints, *loop.drive.joints))
        if is_free and set(feet).isdisjoint(loop.drive.end):
            loops.append(loop)
    return loops


def _candidates(skeleton: Skeleton) -> Iterator[CutLoop]:
    below = skeleton.below
    for siblings in below.values():
        for crank in siblings if len(siblings) > 1 else ():
            rods = below[crank.child]
            if len(rods) != 1 or below[rods[0].child] or crank.follows:
                continue
            drive = skeleton.limb((crank, rods[0]))
            for first in (joint for joint in siblings if joint is not crank):
                for path in [(first,), *((first, knee) for knee in below[first.child])]:
                    # A leg that mimics the crank already has its closure written out.
                    leg = skeleton.limb(path)
                    tied = crank.name in leg.motors or (len(path) == 2 and first.follows)
                    if not tied and (pins := _pins(skeleton, leg, drive)):
                        yield CutLoop(leg, drive, pins)


def _pins(skeleton: Skeleton, leg: Limb, drive: Limb) -> tuple[Floats, Floats] | None:
    """Where the file joins the rod to the shin; or else the rod's tip, if that is on the shin."""
    axis = drive.axes[0]
    hinges = all(joint.kind == "revolute" for joint in (*leg.joints, *drive.joints))
    if not hinges or np.abs(np.vstack([leg.axes, drive.axes]) @ axis).min() < PARALLEL:
        return None
    for loop in skeleton.description.loops:
        ends = {
            skeleton.body_of[link]: (skeleton.poses[link] @ [*point, 1.0])[:3]
            for link, point in zip(loop.links, loop.points, strict=True)
        }
        if ends.keys() == {leg.end[0], drive.end[0]}:
            return ends[leg.end[0]], ends[drive.end[0]]
    knee, ankles = leg.anchors[-1], skeleton.below[leg.end[0]]
    end = skeleton.poses[ankles[0].child][:3, 3] if ankles else leg.tip
    shin, pin = across(end - knee, axis), across(drive.tip - knee, axis)
    length, lever = float(np.linalg.norm(shin)), float(np.linalg.norm(pin))
    if skeleton.description.loops or lever < 0.05 * length or not length:
        return None
    off_shin = np.linalg.norm(pin - shin * np.clip(pin @ shin / length**2, 0.0, 1.0))
    # Near the knee, the rod may be on a lever that stands out from the shin.
    meets = off_shin < 0.08 * length or (lever < 0.4 * length and drive.length > 0.6 * length)
    beside = abs((drive.tip - knee) @ axis) < 0.25 * length
    near = np.linalg.norm(drive.anchors[0] - leg.anchors[0]) < 0.7 * drive.length
    return (drive.tip, drive.tip) if meets and beside and near else None


def closed_loop(skeleton: Skeleton, loop: CutLoop, names: Sequence[str]) -> ClosedLoop:
    """The loop in its own plane. `names` are Robot.joint_names."""
    normal = loop.drive.axes[0]
    along = across(np.eye(3)[np.abs(normal).argmin()], normal)
    plane = (along + 1j * np.cross(normal, along)) / np.linalg.norm(along)
    sides, pins = [], []
    for limb, pin in zip((loop.leg, loop.drive), loop.pins, strict=True):
        spans = np.diff(np.vstack([limb.anchors, pin]), axis=0) @ plane
        signs = np.sign(limb.axes @ normal).tolist()
        sides.append(
            [
                Bar(names.index(joint.name), sign, skeleton.neutral[joint.name], complex(span))
                for joint, sign, span in zip(limb.joints, signs, spans, strict=True)
            ]
        )
        in_plane = pin + normal * ((loop.pins[0] - pin) @ normal)
        pins.append(np.linalg.solve(skeleton.poses[limb.end[0]], [*in_plane, 1.0])[:3])
    leg, (crank, rod) = sides
    gap = complex((loop.leg.anchors[0] - loop.drive.anchors[0]) @ plane)
    return ClosedLoop(tuple(leg), (crank, rod), gap, (pins[0], pins[1]))


def assemble_loop(loop: ClosedLoop, joints: Floats, names: Sequence[str]) -> None:
    """Set the crank and the rod, in place, to meet a leg that has moved far from neutral."""
    bars = (*loop.leg, *loop.drive)
    pose = joints.copy()
    pose[[bar.joint for bar in bars]] = [bar.zero for bar in bars]
    moved = [bar.joint for bar in loop.leg]
    step = (joints[moved] - pose[moved]) / 8
    if abs(loop.transmission(pose)[0]) > _LEAST_SINE:
        for _ in range(8):
            pose[moved] += step
            closed = loop.close(pose, loop.followers)
    else:  # It is drawn straight: fold the crank and the rod as the leg's mirror image.
        pose[moved] = joints[moved]
        for bar, mirrored in zip(loop.drive[::-1], loop.leg[::-1], strict=False):
            pose[bar.joint] -= bar.sign * mirrored.sign * (pose[mirrored.joint] - mirrored.zero)
        closed = loop.close(pose, loop.followers)
    if not closed or min(map(math.fabs, loop.transmission(pose))) < _LEAST_SINE:
        raise RobotError(
            f"the closed loop of {names[loop.passive[0]]} and {names[loop.passive[1]]} does not "
            f"close in the stance. Try another height. Or: {SERIAL_INSTEAD.lower()}"
        )
    joints[list(loop.followers)] = pose[list(loop.followers)]
