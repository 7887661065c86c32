"""Where a leg meets the ground: a round foot or a flat sole, from its last link's shape."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from robocn_ros.core.arrays import Floats
from robocn_ros.model.description import moved
from robocn_ros.model.discovery.limbs import PARALLEL, Limb, Skeleton, across


@dataclass(frozen=True, eq=False)
class FootShape:
    """A foot in the root link's frame, in the neutral pose.

    Attributes:
        centre: The centre of a round foot, or the middle of a sole's underside.
        balls: Its shape, as in Solid.balls; no rows if the file gives none.
        sole: For a sole, the rows forward, left and up that it has when flat on the ground.
        half_sides: Half a sole's length and width.
        guess: How it was placed, if not from a shape or a frame.
        wheel: It is round about the leg's last joint, which turns freely.
    """

    link: str
    centre: Floats
    radius: float = 0.0
    balls: Floats = field(default_factory=lambda: np.empty((0, 4)))
    sole: Floats | None = None
    half_sides: tuple[float, float] = (0.0, 0.0)
    guess: str = ""
    wheel: bool = False


def find_foot(
    skeleton: Skeleton, limb: Limb, upright: Floats, biped: bool, named: str = ""
) -> FootShape:
    """Find the limb's foot. `named` is the link that the user says it is."""
    balls = skeleton.balls(limb.end)
    frames = [named] if named else skeleton.leaves(limb.end)
    places = np.array([skeleton.poses[name][:3, 3] for name in frames]).reshape(-1, 3)

    def link_at(point: Floats, within: float = 0.35) -> str:
        """The link to name the foot after: the nearest, and for choice one with a shape."""
        links = skeleton.description.links
        shaped = [name for name in limb.end if links[name].shapes]
        gaps = {
            name: float(np.linalg.norm(skeleton.poses[name][:3, 3] - point))
            - 0.02 * limb.length * (name in shaped)
            for name in shaped + frames
        }
        nearest = min(gaps, key=gaps.__getitem__, default=limb.end[0])
        near = gaps.get(nearest, 0.0) <= within * np.linalg.norm(limb.anchors[-1] - point)
        return named or (nearest if near else limb.end[0])

    last = limb.joints[-1]
    if last.upper - last.lower > 6.0 and len(limb.motors) > 2 and len(balls):
        centre, radius = _round_end(balls, limb.anchors[-1], limb.axes[-1])
        if np.linalg.norm(across(centre - limb.anchors[-1], limb.axes[-1])) < 0.05 * radius:
            return FootShape(named or limb.end[0], centre, radius, balls, wheel=True)

    if _has_ankle(limb, upright[2], biped):
        found = _sole(skeleton, limb, balls, upright)
        if found:
            centre, axes, half_sides = found
            return FootShape(link_at(centre, 1.0), centre, 0.0, balls, axes, half_sides)
        if biped and len(limb.motors) >= 5 and not len(balls):
            depth = max(0.05 * limb.length, *((limb.anchors[-1] - places) @ upright[2]), 0.0)
            centre = limb.anchors[-1] - depth * upright[2]
            sides = 0.12 * limb.length, 0.06 * limb.length
            guess = "a sole a quarter as long as the leg is assumed"
            return FootShape(link_at(centre, 1.0), centre, 0.0, balls, upright, sides, guess)

    anchor = limb.anchors[-1]
    frame_reach = np.linalg.norm(places - anchor, axis=1)
    shape_reach = (np.linalg.norm(balls[:, :3] - anchor, axis=1) + balls[:, 3]).max(initial=0.0)
    # A shape that stops far short of a frame is only the knee's housing.
    if shape_reach > 0.7 * frame_reach.max(initial=0.0):
        centre, radius = _round_end(balls, anchor, limb.axes[-1])
        return FootShape(link_at(centre), centre, radius, balls)
    if frame_reach.max(initial=0.0) > 0.05 * limb.length:
        return FootShape(frames[int(frame_reach.argmax())], places[frame_reach.argmax()])
    if np.linalg.norm(limb.tip - anchor) > 0.05 * limb.length:
        guess = "the leg is taken to end twice as far as the last link's centre of mass"
        return FootShape(link_at(limb.tip), limb.tip, guess=guess)
    guess = "the last link is taken to be as long as the one before"
    return FootShape(named or limb.end[0], 2 * anchor - limb.anchors[-2], guess=guess)


def _has_ankle(limb: Limb, up: Floats, biped: bool) -> bool:
    """The leg hangs, and has a joint to spare for keeping a sole flat."""
    parallel = int((np.abs(limb.axes @ limb.axes.T) > PARALLEL).sum(axis=1).max())
    hangs = (limb.anchors[0] - limb.anchors[-1]) @ up > 0.3 * limb.length
    return bool(hangs) and (parallel >= 3 or (biped and len(limb.joints) >= 4))


def _sole(
    skeleton: Skeleton, limb: Limb, balls: Floats, upright: Floats
) -> tuple[Floats, Floats, tuple[float, float]] | None:
    """The foot's flat underside: level in the neutral pose, along a shape's axes, or its hull's."""
    normals = [upright[2]] if len(balls) else []
    for link in (skeleton.description.links[name] for name in limb.end if len(balls)):
        for solid in link.shapes:
            axes = (skeleton.poses[link.name] @ solid.origin)[:3, :3].T
            normals += [a * np.sign(a @ upright[2]) for a in axes if abs(a @ upright[2]) > 0.72]
    best, largest = None, 0.0
    for normal in [*normals, _resting_normal(balls, upright)] if normals else ():
        forward = np.cross(upright[1], normal)
        forward /= np.linalg.norm(forward)
        pose = np.eye(4)
        pose[:3, :3] = forward, np.cross(normal, forward), normal
        flat = moved(balls, pose)
        bottom = flat[:, 2] - flat[:, 3]
        touching = flat[bottom < bottom.min() + 0.003 * limb.length, :2]
        middle, half = _inner_rectangle(touching)
        depth = normal @ limb.anchors[-1] - bottom.min()
        size = half[0] * (half[1] + 0.01 * limb.length)
        if half[0] > max(0.04 * limb.length, 0.25 * depth) and size > 1.2 * largest:
            centre = np.array([*middle, bottom.min()]) @ pose[:3, :3]
            best, largest = (centre, pose[:3, :3], (float(half[0]), float(half[1]))), size
    return best


def _resting_normal(balls: Floats, upright: Floats) -> Floats:
    """The normal of the convex hull's face under the shape's middle, on which it would rest."""
    points = balls[:, :3] @ upright.T
    points -= (points.min(axis=0) + points.max(axis=0)) / 2
    grid = np.mgrid[-1:1:7j, -1:1:7j].reshape(2, -1).T
    slope = np.zeros(2)
    for width in 0.5 ** np.arange(1, 10):  # The depth of the plane that it rests on is convex.
        slopes = slope + width * grid
        depths = slopes @ points[:, :2].T - points[:, 2] + balls[:, 3]
        slope = slopes[depths.max(axis=1).argmin()]
    normal: Floats = np.array([*-slope, 1.0]) @ upright / np.hypot(1.0, np.hypot(*slope))
    return normal


def _inner_rectangle(points: Floats) -> tuple[Floats, Floats]:
    """The middle and half sides of a large rectangle inside the points' convex hull."""
    low, high = points.min(axis=0), points.max(axis=0)
    middle, half = (low + high) / 2, (high - low) / 2
    if half.min() <= 0.05 * half.max():
        return middle, half * (half == half.max())
    angles = np.linspace(0, 2 * np.pi, 72, endpoint=False)
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    for sides in (half, half * (1.0, 0.25)):  # A sole that tapers holds only a narrow one.
        reach = ((points - middle) / sides @ directions.T).max(axis=0)
        share = max(0.0, float((reach / np.abs(directions).sum(axis=1)).min()))
        if share > 0.45:
            break
    return middle, sides * share


def _round_end(balls: Floats, anchor: Floats, axis: Floats) -> tuple[Floats, float]:
    """The centre and radius of the ball that best matches the shape's far end."""
    points, radii = balls[:, :3] - anchor, balls[:, 3]
    radial = points - np.outer(points @ axis, axis)
    reach = np.linalg.norm(radial, axis=1) + radii
    farthest = int(reach.argmax())
    if radii[farthest] > 0 or reach[farthest] < 1e-9:
        return balls[farthest, :3], float(radii[farthest])
    end = points[reach > 0.985 * reach[farthest]]
    along = end.mean(axis=0) - axis * (end.mean(axis=0) @ axis)
    if np.linalg.norm(along) < 0.3 * reach[farthest]:  # A wheel, round its own joint.
        return anchor + axis * (end.mean(axis=0) @ axis), float(reach[farthest])
    along /= np.linalg.norm(along)
    # A ball's extent along a unit vector d is centre·d + radius.
    angles = np.linspace(-0.9, 0.9, 13)
    aside = np.cross(axis, along)
    directions = np.outer(np.cos(angles), along) + np.outer(np.sin(angles), aside)
    extent = (points @ directions.T + radii[:, None]).max(axis=0)
    terms = np.column_stack([np.cos(angles), np.sin(angles), np.ones(len(angles))])
    fit = np.linalg.lstsq(terms, extent, rcond=None)[0]
    radius = float(np.clip(fit[2], 0.0, 0.25 * reach[farthest])) * (fit[2] > 1e-6)
    out, side = np.linalg.lstsq(terms[:, :2], extent - radius, rcond=None)[0]
    sideways = end @ axis
    middle = (sideways.min() + sideways.max()) / 2
    return anchor + out * along + side * aside + middle * axis, float(radius)
