"""Finding the chain of yaw and pitch joints, and any wheels, in a description.

Everything is measured with all joints at zero, where the chain must be straight.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robocn_ros.core.arrays import Floats
from robocn_ros.core.errors import RobotError
from robocn_ros.model.description import Description, Joint, moved

_PARALLEL = 0.98  # Cosine.
_STRAIGHT = 0.03  # Of the chain's length.


class Hinge(NamedTuple):
    """A joint that bends the body.

    Attributes:
        joint: Its index in Robot.joint_names.
        sign: +1 if a positive position turns the link behind it about up (yaw) or left (pitch).
        station: Its distance behind the nose.
        link: The link just behind it.
    """

    joint: int
    is_pitch: bool
    sign: float
    station: float
    link: str


@dataclass(frozen=True, eq=False)
class SpineChain:
    """A straight body lying on the floor.

    Attributes:
        upright: The rotation from the root link's frame to x forward, y left, z up.
        nose: The front of the centre line, in the root link's frame.
        height: Of the centre line above the floor.
        half_width: Of the widest part.
    """

    hinges: tuple[Hinge, ...]
    head: str
    wheels: tuple[Joint, ...]
    upright: Floats
    nose: Floats
    length: float
    height: float
    half_width: float

    def station(self, point: Floats) -> float:
        """How far behind the nose a point of the root link's frame is."""
        return float(self.upright[0] @ (self.nose - point))

    def above_floor(self, point: Floats) -> float:
        """How high a point of the root link's frame is: for a wheel's middle, its radius."""
        return max(self.height + float(self.upright[2] @ (point - self.nose)), 1e-3)


def find_chain(description: Description, length: float | None = None) -> SpineChain:
    """Measure the longest run of joints. With `length`, the nose is the root link's origin."""
    poses, wheels = description.poses(), _wheels(description)
    head, path = _longest_path(description, wheels)
    path = [step for step in path if step.joint.kind == "revolute" and not step.joint.follows]
    if len(path) < 2:
        raise RobotError(f"{description.name} needs a chain of two or more revolute joints")
    places = np.array([poses[step.joint.child][:3, 3] for step in path])
    axes = np.array([poses[step.joint.child][:3, :3] @ step.joint.axis for step in path])
    forward, left, up = upright = _upright(description.name, places, axes)
    if forward[0] < -_PARALLEL:  # A chain along x has its head at +x, wherever the root is.
        forward, left, up = upright = np.array([-forward, -left, up])
        head, path = path[-1].behind, [step.reversed() for step in path[::-1]]
        places, axes = places[::-1], axes[::-1]

    is_yaw, is_pitch = abs(axes @ up) > _PARALLEL, abs(axes @ left) > _PARALLEL
    if is_yaw.sum() < 2:
        raise RobotError(f"{description.name} needs two or more joints that bend it sideways")
    x, y, z = upright @ places.T
    span = float(x[0] - x[-1])
    balls = [
        moved(solid.balls(), poses[name])
        for name, link in description.links.items()
        for solid in link.shapes
    ]
    # Bare joints stand in for a file that has no shapes.
    balls.append(np.insert(places, 3, 1e-3 * span, axis=1))
    centres, radii = np.vstack(balls)[:, :3] @ upright.T, np.vstack(balls)[:, 3:]
    low, high = (centres - radii).min(axis=0), (centres + radii).max(axis=0)
    middle_y = float(np.median(y[is_yaw]))
    middle_z = float(np.median(z[is_pitch] if is_pitch.any() else z))
    stray = np.where(is_yaw, abs(y - middle_y), np.where(is_pitch, abs(z - middle_z), 0.0))
    stray[1:] = np.maximum(stray[1:], np.diff(x))
    if stray.max() > _STRAIGHT * span:
        raise RobotError(
            f"{description.name} must lie straight when its joints are at zero, but "
            f"{path[int(stray.argmax())].joint.name} is {stray.max():.3g} m out of line"
        )

    stub = 0.5 * span / (len(path) - 1)
    front = 0.0 if length else max(float(high[0]), x[0] + stub)
    index = {joint.name: number for number, joint in enumerate(description.moving)}
    hinges = tuple(
        Hinge(
            index[step.joint.name],
            bool(pitches),
            math.copysign(1.0, axis @ (left if pitches else up)) * step.direction,
            float(front - along),
            step.behind,
        )
        for step, axis, along, yaws, pitches in zip(path, axes, x, is_yaw, is_pitch, strict=True)
        if yaws or pitches
    )
    return SpineChain(
        hinges=hinges,
        head=head,
        wheels=wheels,
        upright=upright,
        nose=upright.T @ (front, middle_y, middle_z),
        length=length or float(front - min(low[0], x[-1] - stub)),
        height=float(middle_z - low[2]),
        half_width=float(high[1] - low[1]) / 2,
    )


class _Step(NamedTuple):
    """Crossing a joint: `direction` is +1 from its parent to its child, and -1 the other way."""

    joint: Joint
    direction: float

    @property
    def behind(self) -> str:
        return self.joint.child if self.direction > 0 else self.joint.parent

    def reversed(self) -> _Step:
        return _Step(self.joint, -self.direction)


def _wheels(description: Description) -> tuple[Joint, ...]:
    """Endless joints that carry nothing that moves, and nothing off their axis."""
    bodies, poses = description.bodies(), description.poses()
    carriers, span = {joint.parent for joint in description.moving}, description.span()

    def is_balanced(joint: Joint) -> bool:
        links = [description.links[name] for name in bodies[joint.child]]
        moment = sum(link.mass * (poses[link.name] @ (*link.com, 1.0)) for link in links)
        local = np.linalg.solve(poses[joint.child], moment)
        return bool(np.linalg.norm(np.cross(local[:3], joint.axis)) < 2e-3 * span * local[3])

    return tuple(
        joint
        for joint in description.moving
        if joint.kind == "revolute"
        and joint.upper == math.inf
        and carriers.isdisjoint(bodies[joint.child])
        and is_balanced(joint)
    )


def _longest_path(description: Description, wheels: tuple[Joint, ...]) -> tuple[str, list[_Step]]:
    """The first link and the steps of the path with the most moving joints, from the root's end."""
    ways: dict[str, list[_Step]] = {name: [] for name in description.links}
    for joint in description.joints:
        if joint not in wheels:
            ways[joint.parent].append(_Step(joint, 1.0))
            ways[joint.child].append(_Step(joint, -1.0))

    def furthest(start: str) -> tuple[str, list[_Step]]:
        paths: dict[str, list[_Step]] = {start: []}
        pending = [start]
        while pending:
            here = pending.pop()
            for step in ways[here]:
                if step.behind not in paths:
                    paths[step.behind] = paths[here] + [step] * (step.joint.kind != "fixed")
                    pending.append(step.behind)
        return max(paths.items(), key=lambda item: len(item[1]))

    tail = furthest(description.root)[0]
    head, path = furthest(tail)
    return head, [step.reversed() for step in path[::-1]]


def _upright(name: str, places: Floats, axes: Floats) -> Floats:
    """Rows of forward, left and up. Up is the root link's z if a joint turns about that."""
    forward = places[0] - places[-1]
    across = [axis for axis in axes if abs(axis @ forward) < 0.5 * np.linalg.norm(forward)]
    if not across:
        raise RobotError(f"{name} has no joints that bend it: each turns about its length")
    up = np.array([0.0, 0.0, 1.0])
    if abs(np.array(across) @ up).max() < _PARALLEL:
        up = across[0]
    # A joint's origin may be anywhere along its axis.
    for axis in [up, *(axis for axis in across if abs(axis @ up) < 1.0 - _PARALLEL)][:2]:
        forward = forward - (forward @ axis) * axis
    forward /= np.linalg.norm(forward)
    return np.array([forward, np.cross(up, forward), up])
