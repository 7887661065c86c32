"""The limbs of a robot: chains of joints that might be legs, told by their geometry alone."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from robocn_ros.core.arrays import Floats
from robocn_ros.core.errors import SettingsError
from robocn_ros.model.description import Description, Joint, moved

FEWEST_JOINTS, MOST_JOINTS = 2, 6
PARALLEL = 0.95
"""The least cosine between axes that count as parallel."""


def across(vectors: Floats, axis: Floats) -> Floats:
    """The part of each vector that is square to a unit axis."""
    square: Floats = vectors - axis * (vectors * axis).sum(axis=-1, keepdims=True)
    return square


@dataclass(frozen=True, eq=False)
class Limb:
    """A path of moving joints. Points are in the root link's frame, in the neutral pose.

    Attributes:
        motors: The joints that move it: its own, or those that they mimic.
        anchors, axes: A row for each joint.
        end: The links that its last joint carries.
        tip: Roughly where it ends.
        mid_tip: Where that is with every joint in the middle of its range.
    """

    joints: tuple[Joint, ...]
    motors: tuple[str, ...]
    anchors: Floats
    axes: Floats
    end: tuple[str, ...]
    tip: Floats
    mid_tip: Floats

    @property
    def length(self) -> float:
        """The sum of its links."""
        path = np.vstack([self.anchors, self.tip])
        return float(np.linalg.norm(np.diff(path, axis=0), axis=1).sum())

    def resembles(self, other: Limb, tolerance: float) -> bool:
        """It has as many motors, and is as long to within that fraction."""
        alike = abs(self.length - other.length) <= tolerance * max(self.length, other.length)
        return alike and len(self.motors) == len(other.motors)

    def is_built_like(self, other: Limb) -> bool:
        """Each joint's axis makes the same angle with the next, which no pose can change."""
        own, its = (np.abs((a[1:] * a[:-1]).sum(axis=1)) for a in (self.axes, other.axes))
        return len(own) == len(its) and bool((np.abs(own - its) < 0.3).all())


class Skeleton:
    """A description in its neutral pose, seen as rigid bodies.

    Args:
        aside: Joints from which no limb starts, such as the cranks of closed loops.

    Attributes:
        below: The moving joints on each body.
    """

    def __init__(
        self, description: Description, neutral: Mapping[str, float], aside: Collection[str] = ()
    ) -> None:
        self.description, self.neutral = description, neutral
        self.poses = description.poses(neutral)
        bounded = [j for j in description.moving if j.upper - j.lower < 6.0]
        middles = {joint.name: (joint.lower + joint.upper) / 2 for joint in bounded}
        self._mid_poses = description.poses({**neutral, **middles})
        self.bodies = description.bodies()
        self.body_of = {link: head for head, links in self.bodies.items() for link in links}
        self._above = {joint.child: joint for joint in description.moving}
        self.below: dict[str, list[Joint]] = {head: [] for head in self.bodies}
        for joint in description.moving:
            if joint.name not in aside:
                self.below[self.body_of[joint.parent]].append(joint)
        self._parents = {joint.parent for joint in description.joints}

    def balls(self, links: tuple[str, ...] | list[str]) -> Floats:
        """The links' collision shapes, or failing any their visual ones, as Solid.balls."""
        for kind in ("collisions", "visuals"):
            parts = [
                moved(solid.balls(), self.poses[link])
                for link in links
                for solid in getattr(self.description.links[link], kind)
            ]
            if sum(map(len, parts)):
                return np.vstack(parts)
        return np.empty((0, 4))

    def leaves(self, links: tuple[str, ...]) -> list[str]:
        """Those of the links that nothing is attached to."""
        return [link for link in links if link not in self._parents]

    def limb(self, path: tuple[Joint, ...]) -> Limb:
        """Measure a path of joints, without reading any mesh."""
        frames = [self.poses[joint.child] for joint in path]
        anchors = np.array([frame[:3, 3] for frame in frames])
        axes = np.array([f[:3, :3] @ joint.axis for f, joint in zip(frames, path, strict=True)])
        end = tuple(self.bodies[path[-1].child])
        links = [self.description.links[name] for name in end]
        middle = np.average(
            [(self.poses[link.name] @ [*link.com, 1.0])[:3] for link in links],
            weights=[link.mass for link in links],
            axis=0,
        )
        # A link's centre of mass is about half way along it.
        ends = [2 * middle - anchors[-1], *(self.poses[name][:3, 3] for name in self.leaves(end))]
        for link in links:
            for solid in link.shapes:
                if solid.mesh is None:
                    ends.append((self.poses[link.name] @ solid.origin)[:3, 3])
        tip = max(ends, key=lambda point: float(np.linalg.norm(point - anchors[-1])))
        motors = dict.fromkeys(j.follows.source if j.follows else j.name for j in path)
        mid_tip = self._mid_poses[end[0]] @ np.linalg.solve(frames[-1], [*tip, 1.0])
        return Limb(path, tuple(motors), anchors, axes, end, tip, mid_tip[:3])

    def limbs(self) -> list[Limb]:
        """Every limb. Fingers, linkages and other side branches are left out."""
        return self._limbs_on(self.description.root)

    def _limbs_on(self, body: str) -> list[Limb]:
        """Of two chains side by side that the same motors move, one is a linkage for the other."""
        limbs = [limb for joint in self.below[body] for limb in self._from(joint)]

        def merit(limb: Limb) -> tuple[int, bool, float]:
            shaped = any(self.description.links[link].collisions for link in limb.end)
            return len(limb.motors), shaped, limb.length

        for limb in sorted(limbs, key=merit):
            if any(
                other is not limb
                and set(limb.motors) <= set(other.motors)
                and np.linalg.norm(limb.anchors[0] - other.anchors[0]) < 0.5 * other.length
                for other in limbs
            ):
                limbs.remove(limb)
        return limbs

    def _from(self, joint: Joint) -> list[Limb]:
        """One limb that starts at `joint`; or, if it is a waist, the limbs that it carries."""
        path = [joint]
        while len(self.below[path[-1].child]) == 1:
            path += self.below[path[-1].child]
        stem = self.limb(tuple(path))
        branches = self._limbs_on(path[-1].child)
        if not branches:
            return [stem]
        stem_length = float(np.linalg.norm(stem.anchors[-1] - stem.anchors[0]))
        twins = [
            a
            for a, b in itertools.combinations(branches, 2)
            if a.resembles(b, 0.1) and len(a.motors) >= FEWEST_JOINTS
        ]
        if any(twin.length > 0.5 * stem_length for twin in twins):
            return branches
        if twins:
            return [stem]  # They are fingers or toes.
        longest = max(branches, key=lambda limb: float(np.linalg.norm(limb.tip - stem.anchors[0])))
        return [self.limb((*path, *self.path_to(longest.end[0])[len(self.path_to(stem.end[0])) :]))]

    def path_to(self, link: str) -> tuple[Joint, ...]:
        """The moving joints from the root link to this one."""
        path, body = [], self.body_of[link]
        while body in self._above:
            path.append(self._above[body])
            body = self.body_of[path[-1].parent]
        return tuple(path[::-1])

    def limbs_to(self, feet: tuple[str, ...]) -> list[Limb]:
        """The limbs that end in these links, each from where it parts from the others."""
        paths, limbs = [self.path_to(foot) for foot in feet], []
        for index, (foot, path) in enumerate(zip(feet, paths, strict=True)):
            shared = {joint for other in paths[:index] + paths[index + 1 :] for joint in other}
            own = tuple(joint for joint in path if joint not in shared)
            count = len(self.limb(own).motors) if own else 0
            if not FEWEST_JOINTS <= count <= MOST_JOINTS:
                raise SettingsError(
                    f"{foot} has {count} moving joints of its own, "
                    f"and a leg needs {FEWEST_JOINTS} to {MOST_JOINTS}",
                    setting="feet",
                )
            limbs.append(self.limb(own))
        return limbs
