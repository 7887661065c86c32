"""Writing a URDF from boxes, cylinders and spheres, with inertias that follow from them."""

from __future__ import annotations

import math
import xml.etree.ElementTree as ET
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import Vector3
from robocn_ros.core.errors import RobotError
from robocn_ros.model.formats.xml_tree import spaced

ORIGIN: Vector3 = (0.0, 0.0, 0.0)
X: Vector3 = (1.0, 0.0, 0.0)
Y: Vector3 = (0.0, 1.0, 0.0)
Z: Vector3 = (0.0, 0.0, 1.0)


class Paint(NamedTuple):
    """A named colour; each channel runs from 0 to 1."""

    name: str
    red: float
    green: float
    blue: float


class Actuator(NamedTuple):
    """A real motor: peak effort (N·m or N), top speed (rad/s or m/s), mass (kg) and size (m)."""

    name: str
    effort: float
    speed: float
    mass: float = 0.0
    diameter: float = 0.0
    length: float = 0.0


@dataclass(frozen=True)
class Part:
    """A uniform solid in its link's frame. It is drawn if it has paint, and weighs `mass` kg."""

    shape: Literal["box", "cylinder", "sphere"]
    size: tuple[float, ...]
    paint: Paint | None
    at: Vector3 = ORIGIN
    rpy: Vector3 = ORIGIN
    mass: float = 0.0
    collides: bool = False


def box(
    size: Vector3,
    paint: Paint | None,
    at: Vector3 = ORIGIN,
    *,
    rpy: Vector3 = ORIGIN,
    mass: float = 0.0,
    collides: bool = False,
) -> Part:
    """A box with those full edge lengths, centred on `at`."""
    return Part("box", size, paint, at, rpy, mass, collides)


def sphere(
    radius: float,
    paint: Paint | None,
    at: Vector3 = ORIGIN,
    *,
    mass: float = 0.0,
    collides: bool = False,
) -> Part:
    """A sphere centred on `at`."""
    return Part("sphere", (radius,), paint, at, ORIGIN, mass, collides)


def cylinder(
    radius: float,
    length: float,
    paint: Paint | None,
    at: Vector3 = ORIGIN,
    *,
    axis: Vector3 = Z,
    mass: float = 0.0,
    collides: bool = False,
) -> Part:
    """A cylinder centred on `at` and lying along `axis`."""
    x, y, z = axis
    rpy = (0.0, math.atan2(math.hypot(x, y), z), math.atan2(y, x))
    return Part("cylinder", (radius, length), paint, at, rpy, mass, collides)


def rod(
    start: Vector3,
    end: Vector3,
    radius: float,
    paint: Paint | None,
    *,
    mass: float = 0.0,
    collides: bool = False,
) -> Part:
    """A cylinder from one point to another."""
    (ax, ay, az), (bx, by, bz) = start, end
    middle, axis = ((ax + bx) / 2, (ay + by) / 2, (az + bz) / 2), (bx - ax, by - ay, bz - az)
    length = math.dist(start, end)
    return cylinder(radius, length, paint, middle, axis=axis, mass=mass, collides=collides)


class UrdfWriter:
    """Collects links and joints. Names are escaped, so any text will do."""

    def __init__(self, name: str) -> None:
        self._robot = ET.Element("robot", name=name)

    def link(self, name: str, parts: Iterable[Part] = (), *, trim: bool = False) -> None:
        """Add a link made of `parts`; with none it is only a frame.

        RViz 2 gives a whole link the colour of its first shape, so the paint that covers most
        comes first. With `trim`, each other paint gets a weightless link of its own.
        """
        link = ET.SubElement(self._robot, "link", name=name)
        parts = list(parts)
        if any(min(part.size) <= 0 or part.mass < 0 for part in parts):
            raise RobotError(f"link {name} has a part with no size or a negative mass")
        if any(part.mass for part in parts):
            _add_inertial(link, parts)
        for index, (paint, painted) in enumerate(_by_paint(parts)):
            holder = link
            if trim and index:
                cover = f"{name}_{paint.name}"
                holder = ET.SubElement(self._robot, "link", name=cover)
                self.fixed(f"{cover}_mount", name, cover)
            for part in painted:
                visual = _add_shape(holder, "visual", part)
                material = ET.SubElement(visual, "material", name=paint.name)
                ET.SubElement(material, "color", rgba=_numbers(*paint[1:], 1))
        for part in parts:
            if part.collides:
                _add_shape(link, "collision", part)

    def fixed(
        self, name: str, parent: str, child: str, at: Vector3 = ORIGIN, rpy: Vector3 = ORIGIN
    ) -> None:
        """Bolt `child` to `parent`."""
        self._joint(name, "fixed", parent, child, at, rpy)

    def joint(
        self,
        name: str,
        parent: str,
        child: str,
        at: Vector3,
        axis: Vector3,
        actuator: Actuator,
        limits: tuple[float, float] | None,
        *,
        slides: bool = False,
        rpy: Vector3 = ORIGIN,
    ) -> None:
        """Add a revolute joint, a continuous one if it has no `limits`, or one that `slides`."""
        kind = "prismatic" if slides else "revolute" if limits else "continuous"
        joint = self._joint(name, kind, parent, child, at, rpy)
        ET.SubElement(joint, "axis", xyz=_numbers(*axis))
        bounds = {"lower": _numbers(limits[0]), "upper": _numbers(limits[1])} if limits else {}
        effort, speed = _numbers(actuator.effort), _numbers(actuator.speed)
        ET.SubElement(joint, "limit", bounds, effort=effort, velocity=speed)

    def text(self) -> str:
        """The finished description."""
        ET.indent(self._robot)
        return f'<?xml version="1.0"?>\n{ET.tostring(self._robot, encoding="unicode")}\n'

    def _joint(
        self, name: str, kind: str, parent: str, child: str, at: Vector3, rpy: Vector3
    ) -> ET.Element:
        joint = ET.SubElement(self._robot, "joint", name=name, type=kind)
        ET.SubElement(joint, "parent", link=parent)
        ET.SubElement(joint, "child", link=child)
        ET.SubElement(joint, "origin", xyz=_numbers(*at), rpy=_numbers(*rpy))
        return joint


def _by_paint(parts: list[Part]) -> list[tuple[Paint, list[Part]]]:
    """The parts that have each paint, from the paint with the most surface to the least."""
    groups: dict[Paint, list[Part]] = {}
    for part in parts:
        if part.paint:
            groups.setdefault(part.paint, []).append(part)
    return sorted(groups.items(), key=lambda group: -sum(map(_surface, group[1])))


def _surface(part: Part) -> float:
    if part.shape == "box":
        x, y, z = part.size
        return 2 * (x * y + y * z + z * x)
    radius = part.size[0]
    return math.tau * radius * (radius + part.size[-1])  # A sphere's too, whose size is one number.


def _numbers(*values: float) -> str:
    return spaced(values)


def _add_shape(link: ET.Element, role: str, part: Part) -> ET.Element:
    element = ET.SubElement(link, role)
    ET.SubElement(element, "origin", xyz=_numbers(*part.at), rpy=_numbers(*part.rpy))
    if part.shape == "box":
        sizes = {"size": _numbers(*part.size)}
    else:
        sizes = dict(zip(("radius", "length"), map(_numbers, part.size), strict=False))
    ET.SubElement(ET.SubElement(element, "geometry"), part.shape, sizes)
    return element


def _add_inertial(link: ET.Element, parts: list[Part]) -> None:
    solids = {
        "box": pin.Inertia.FromBox,
        "cylinder": pin.Inertia.FromCylinder,
        "sphere": pin.Inertia.FromSphere,
    }
    total = pin.Inertia.Zero()
    for part in parts:
        if part.mass:
            pose = pin.SE3(pin.rpy.rpyToMatrix(*part.rpy), np.array(part.at, dtype=float))
            total += pose.act(solids[part.shape](part.mass, *part.size))
    inertial = ET.SubElement(link, "inertial")
    ET.SubElement(inertial, "origin", xyz=_numbers(*total.lever), rpy="0 0 0")
    ET.SubElement(inertial, "mass", value=_numbers(total.mass))
    moments = {
        f"i{'xyz'[row]}{'xyz'[column]}": _numbers(total.inertia[row, column])
        for row in range(3)
        for column in range(row, 3)
    }
    ET.SubElement(inertial, "inertia", moments)
