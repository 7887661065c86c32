"""A URDF as plain values, checked and repaired, so that it is parsed in one place."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from robocn_ros.core.arrays import Floats
from robocn_ros.model.formats.mesh import mesh_vertices

_CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
_ANGLES = np.linspace(0.0, math.tau, 48, endpoint=False)
_RIM = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


@dataclass(frozen=True, eq=False)
class Solid:
    """One visual or collision shape of a link.

    Attributes:
        origin: Its 4×4 pose in the link's frame.
        size: A box's three sides; a sphere's (radius,); (radius, length) along z for a cylinder
            or a capsule; a mesh's three scale factors.
        mesh: The mesh's file, which can be read. Shapes whose file cannot are left out.
        colour: Red, green, blue and opacity, if the file gives them.
        number: Which of its link's <visual> or <collision> elements it is, if it was read from one.
    """

    kind: Literal["box", "sphere", "cylinder", "capsule", "mesh"]
    origin: Floats
    size: tuple[float, ...]
    mesh: Path | None = None
    colour: tuple[float, float, float, float] | None = None
    number: int | None = None

    def vertices(self) -> Floats:
        """A mesh's scaled vertices in its own frame."""
        return np.empty((0, 3)) if self.mesh is None else mesh_vertices(self.mesh) * self.size

    def balls(self) -> Floats:
        """Rows of (x, y, z, radius) in the link's frame, whose convex hull is the shape's."""
        radius = self.size[0] if self.kind in ("sphere", "capsule") else 0.0
        if self.kind == "box":
            points = _CORNERS * self.size
        elif self.kind == "sphere":
            points = np.zeros((1, 3))
        elif self.kind == "mesh":
            points = self.vertices()
        else:
            ring = _RIM * self.size[0] if self.kind == "cylinder" else np.zeros((1, 2))
            points = np.vstack([np.insert(ring, 2, end * self.size[1], 1) for end in (-0.5, 0.5)])
        return moved(np.insert(points, 3, radius, axis=1), self.origin)


@dataclass(frozen=True, eq=False)
class Link:
    """A rigid part. `com` is in its frame, and `inertia` is about `com` along its axes."""

    name: str
    mass: float = 0.0
    com: Floats = field(default_factory=lambda: np.zeros(3))
    inertia: Floats = field(default_factory=lambda: np.zeros((3, 3)))
    visuals: tuple[Solid, ...] = ()
    collisions: tuple[Solid, ...] = ()

    @property
    def shapes(self) -> tuple[Solid, ...]:
        """What stands for its bulk: the collision shapes, or failing any the visual ones."""
        return self.collisions or self.visuals


class Follows(NamedTuple):
    """A mimic tag, traced back to a joint that follows no other."""

    source: str
    multiplier: float
    offset: float


@dataclass(frozen=True, eq=False)
class Joint:
    """A joint. A continuous one is revolute with an infinite range.

    Attributes:
        origin: The child's 4×4 pose in the parent's frame, at position 0.
        axis: A unit vector in the child's frame.
        speed, effort: As in the file, or 0. Robot has the values to use.
        passive: The file says that it has no motor.
    """

    name: str
    kind: Literal["fixed", "revolute", "prismatic"]
    parent: str
    child: str
    origin: Floats
    axis: Floats
    lower: float = -math.inf
    upper: float = math.inf
    speed: float = 0.0
    effort: float = 0.0
    damping: float = 0.0
    friction: float = 0.0
    follows: Follows | None = None
    passive: bool = False

    def transform(self, position: float) -> Floats:
        """The child's 4×4 pose in the parent's frame."""
        motion = np.eye(4)
        if self.kind == "prismatic":
            motion[:3, 3] = position * self.axis
        elif self.kind == "revolute" and position:
            cross = np.cross(np.eye(3), self.axis)
            motion[:3, :3] += math.sin(position) * cross + (1 - math.cos(position)) * cross @ cross
        return self.origin @ motion


class Loop(NamedTuple):
    """A closed kinematic loop: a point of one link, in its frame, is pinned to one of another."""

    name: str
    links: tuple[str, str]
    points: tuple[Floats, Floats]


@dataclass(frozen=True, eq=False)
class Description:
    """A tree of links.

    Attributes:
        urdf: The text that it was read from.
        links: By name, parents first. In a Robot, each has a positive mass and a valid inertia.
        joints: Depth first, fixed ones included. The moving ones are in Robot.joint_names' order.
        vouched_for: Which of the turning joints' "velocity" and "effort" limits the user gave as
            settings. Those are never taken for placeholders.
        loops: The closed loops that the file declares.
        keyframes: The poses that it names: joint positions by joint name.
    """

    name: str
    urdf: str
    root: str
    links: Mapping[str, Link]
    joints: tuple[Joint, ...]
    assumptions: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    vouched_for: frozenset[str] = frozenset()
    loops: tuple[Loop, ...] = ()
    keyframes: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    @property
    def moving(self) -> tuple[Joint, ...]:
        """The joints that are not fixed."""
        return tuple(joint for joint in self.joints if joint.kind != "fixed")

    def poses(self, positions: Mapping[str, float] | None = None) -> dict[str, Floats]:
        """Each link's 4×4 pose in the root link's frame. Joints not named are at 0."""
        poses = {self.root: np.eye(4)}
        for joint in self.joints:
            position = positions.get(joint.name, 0.0) if positions else 0.0
            poses[joint.child] = poses[joint.parent] @ joint.transform(position)
        return poses

    def bodies(self) -> dict[str, list[str]]:
        """The links that fixed joints hold together, listed under the first of each group."""
        first = {self.root: self.root}
        for joint in self.joints:
            first[joint.child] = first[joint.parent] if joint.kind == "fixed" else joint.child
        groups: dict[str, list[str]] = {}
        for link, head in first.items():
            groups.setdefault(head, []).append(link)
        return groups

    def span(self) -> float:
        """The robot's rough size: twice the farthest that a moving joint is from their middle."""
        poses = self.poses()
        places = np.array([poses[joint.child][:3, 3] for joint in self.moving] or [np.zeros(3)])
        return 2.0 * float(np.linalg.norm(places - places.mean(axis=0), axis=1).max())


def moved(balls: Floats, pose: Floats) -> Floats:
    """Rows of (x, y, z, radius), carried by a 4×4 pose."""
    return np.column_stack([balls[:, :3] @ pose[:3, :3].T + pose[:3, 3], balls[:, 3]])


def listed(names: list[str], width: int = 80) -> str:
    """Names for a message: the first few, and how many more."""
    shown = ", ".join(name[:width] for name in names[:4])
    return shown if len(names) <= 4 else f"{shown} and {len(names) - 4} more"
