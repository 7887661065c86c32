"""Giving every link a mass and an inertia that dynamics can use."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from robocn_ros.core.arrays import Floats
from robocn_ros.model.description import Description, Link, listed, moved

_DENSITY = 500.0  # kg/m³ of a link's bounding box: printed plastic, servos and air.
_DENSEST = 20_000.0
_LIGHTEST = 0.005  # kg: a whole robot that weighs less has placeholders for masses.
_NEGLIGIBLE = 1e-7  # Of the robot's mass: what a mere frame weighs.


def with_usable_inertias(description: Description) -> Description:
    """Estimate the masses that are missing, and replace inertias that no solid could have."""
    links, poses = dict(description.links), description.poses()
    span = max(description.span(), 0.05)
    assumptions, warnings = list(description.assumptions), list(description.warnings)

    if sum(link.mass for link in links.values()) < _LIGHTEST:
        links = {
            name: replace(link, mass=0.0, inertia=0 * link.inertia) for name, link in links.items()
        }
    bodies = description.bodies()
    massless = [head for head, body in bodies.items() if not any(links[n].mass for n in body)]
    weighed = sorted(filter(None, (sum(links[n].mass for n in body) for body in bodies.values())))
    for head in massless:
        links[head] = _estimated(description, bodies[head], poses, span)
        if weighed and head != description.root:
            # Beside weighed links, it is likely a light part; with no shape, a mere joint frame.
            shaped = any(links[name].shapes for name in bodies[head])
            most = weighed[len(weighed) // 2] if shaped else 1e-3 * sum(weighed)
            share = min(1.0, most / links[head].mass)
            links[head] = replace(
                links[head], mass=share * links[head].mass, inertia=share * links[head].inertia
            )
    mass = sum(link.mass for link in links.values())
    if massless:
        guessed = sum(links[head].mass for head in massless)
        assumptions.append(
            f"No usable mass for {listed(massless)}: {guessed:.3g} kg is estimated from size."
        )
    if mass > _DENSEST * span**3 and description.span() > 0.05:
        warnings.append(f"{mass:g} kg is too much for a robot this size. Are the masses in grams?")

    repaired = []
    for name, link in links.items():
        if link.mass < _NEGLIGIBLE * mass:
            link = replace(link, mass=_NEGLIGIBLE * mass, com=np.zeros(3))
        least, middle, most = np.linalg.eigvalsh(link.inertia) / link.mass
        if not (least > 1e-12 and least + middle >= most * (1 - 1e-9) and most < span**2):
            if link.mass > 1e-3 * mass:
                repaired.append(name)
            link = replace(link, inertia=_repaired(link, span, mass))
        links[name] = link
    if repaired:
        assumptions.append(
            f"The inertia of {listed(repaired)} is missing or impossible: estimated."
        )
    return replace(
        description, links=links, assumptions=tuple(assumptions), warnings=tuple(warnings)
    )


def _repaired(link: Link, span: float, robot_mass: float) -> Floats:
    moments, axes = np.linalg.eigh(link.inertia)
    if moments[1] > 1e-12 * link.mass and moments[2] < link.mass * span**2:
        # A rod, a plate or a rounding error: the least change that makes it a solid.
        moments[0] = max(moments[0], moments[2] - moments[1]) + 1e-3 * moments[2]
        mended: Floats = axes @ np.diag(moments) @ axes.T
        return mended
    radius = 0.25 * span * (link.mass / robot_mass) ** (1 / 3)
    return np.eye(3) * link.mass * max(radius, 0.02 * span) ** 2 * 0.4


def _estimated(
    description: Description, body: list[str], poses: Mapping[str, Floats], span: float
) -> Link:
    """The body's first link, weighing what a block round its shapes or its joints would."""
    head, links = description.links[body[0]], description.links
    to_head = np.linalg.inv(poses[head.name])
    shapes = [
        moved(solid.balls(), to_head @ poses[name]) for name in body for solid in links[name].shapes
    ]
    balls = np.vstack([np.empty((0, 4)), *shapes])
    if not len(balls):
        parents = {joint.parent for joint in description.joints}
        ends = [joint.child for joint in description.moving if joint.parent in body]
        ends += [name for name in body if name not in parents]
        places = [(to_head @ poses[name])[:3, 3] for name in ends]
        if head.name != description.root or not places:
            places.append(np.zeros(3))
        balls = np.insert(np.array(places), 3, 0.03 * span, axis=1)
    axes, sides = _block(balls, span)
    along = balls[:, :3] @ axes
    low, high = along.min(axis=0), along.max(axis=0)
    # A small shape among large ones shrinks the block, but must not make the body lighter.
    volume = max([np.prod(sides), sum(np.prod(_block(shape, span)[1]) for shape in shapes)])
    mass = _DENSITY * float(volume)
    inertia = axes @ np.diag(mass * (sides @ sides - sides**2) / 12) @ axes.T
    return replace(head, mass=mass, com=axes @ (low + high) / 2, inertia=inertia)


def _block(balls: Floats, span: float) -> tuple[Floats, Floats]:
    """Its axes and sides. It lies along the shape's own axes, so that no frame matters."""
    variances, axes = np.linalg.eigh(np.cov(balls[:, :3].T, bias=True).reshape(3, 3))
    sides = 2 * np.sqrt(np.abs(variances) + np.mean(balls[:, 3] ** 2))
    return axes, np.maximum(sides, 0.01 * span)
