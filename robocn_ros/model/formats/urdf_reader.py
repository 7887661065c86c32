"""From URDF text to a Description."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import Floats
from robocn_ros.core.errors import RobotError, suggestion
from robocn_ros.model.description import Description, Follows, Joint, Link, Solid, listed
from robocn_ros.model.formats.packages import find_mesh
from robocn_ros.model.formats.xml_tree import fault, parse_xml
from robocn_ros.model.inertia import with_usable_inertias

Notes = dict[str, list[str]]
"""Sentences with a {} in them, and the names that go there."""

LONGEST_OFFSET = 10.0
"""Metres between a joint and its parent link. A longer one was written in millimetres."""

_KINDS: Mapping[str, Any] = {
    "revolute": "revolute",
    "continuous": "revolute",
    "prismatic": "prismatic",
    "fixed": "fixed",
    "floating": "fixed",
    "planar": "fixed",
}
_SIZES: Mapping[Any, tuple[tuple[str, tuple[float, ...]], ...]] = {
    "box": (("size", (0, 0, 0)),),
    "sphere": (("radius", (0,)),),
    "cylinder": (("radius", (0,)), ("length", (0,))),
    "capsule": (("radius", (0,)), ("length", (0,))),
    "mesh": (("scale", (1, 1, 1)),),
}
MOST_LINKS = 2000
MOST_MOVING_JOINTS = 250


def numbers(element: Element | None, attribute: str, *default: float) -> tuple[float, ...]:
    """As many finite numbers as `default` has, which stands in for a missing attribute."""
    text = "" if element is None else element.get(attribute, "").strip()
    if element is None or not text:
        return default
    try:
        values = tuple(float(word) for word in text.split())
    except ValueError:
        values = ()
    largest = math.inf if element.tag == "limit" else 1e12
    if len(values) != len(default) or not all(abs(value) <= largest for value in values):
        wanted = "a finite number" if len(default) == 1 else f"{len(default)} finite numbers"
        hint = " (use points for decimals and spaces between numbers)" if "," in text else ""
        raise fault(
            element, f"<{element.tag}> {attribute} must be {wanted}, not {text!r:.60}{hint}"
        )
    return values


def name_of(element: Element) -> str:
    """The element's name, which it must have."""
    if not element.get("name"):
        raise fault(element, f"a <{element.tag}> has no name")
    return element.attrib["name"]


def _origin(parent: Element | None) -> Floats:
    element = None if parent is None else parent.find("origin")
    pose = np.eye(4)
    pose[:3, :3] = pin.rpy.rpyToMatrix(*numbers(element, "rpy", 0.0, 0.0, 0.0))
    pose[:3, 3] = numbers(element, "xyz", 0, 0, 0)
    return pose


def _solids(
    link: Element, tag: str, palette: Mapping[str, Element], warnings: Notes
) -> tuple[Solid, ...]:
    solids = []
    for element in link.findall(tag):
        shape = element.find("geometry/*")
        if shape is None or shape.tag not in _SIZES:
            continue
        kind: Any = shape.tag
        size = sum((numbers(shape, name, *default) for name, default in _SIZES[kind]), ())
        mesh = None
        if kind == "mesh":
            mesh = find_mesh(shape.get("filename", ""))
            if mesh is None:
                note = "These meshes were not found, and are left out: {}."
                warnings.setdefault(note, []).append(shape.get("filename", ""))
                continue
        elif min(size) <= 0:
            continue
        paint, material = element.find("material/color"), element.find("material")
        if paint is None and material is not None:
            paint = palette.get(material.get("name", ""))
        colour: Any = None
        if paint is not None and len(paint.get("rgba", "").split()) == 4:
            colour = tuple(min(max(part, 0.0), 1.0) for part in numbers(paint, "rgba", 1, 1, 1, 1))
        solids.append(Solid(kind, _origin(element), size, mesh, colour))
    return tuple(solids)


def read_link(element: Element, palette: Mapping[str, Element], warnings: Notes) -> Link:
    """Read a <link>. `palette` has the <color> of each named material."""
    origin, tensor = _origin(element.find("inertial")), element.find("inertial/inertia")
    inertia = np.array(
        [[numbers(tensor, "i" + min(a, b) + max(a, b), 0.0)[0] for b in "xyz"] for a in "xyz"]
    )
    return Link(
        name_of(element),
        max(0.0, *numbers(element.find("inertial/mass"), "value", 0.0)),
        origin[:3, 3],
        origin[:3, :3] @ inertia @ origin[:3, :3].T,
        _solids(element, "visual", palette, warnings),
        _solids(element, "collision", palette, warnings),
    )


def _range(element: Element, assumptions: Notes, warnings: Notes) -> tuple[float, float]:
    name, kind, limit = name_of(element), element.get("type"), element.find("limit")
    if kind not in ("revolute", "prismatic"):
        return -math.inf, math.inf
    (lower,), (upper,) = numbers(limit, "lower", 0.0), numbers(limit, "upper", 0.0)
    if lower > upper:
        note = "The lower limit is above the upper, so they are swapped: {}."
        warnings.setdefault(note, []).append(name)
        lower, upper = upper, lower
    farthest = max(-lower, upper)
    if upper - lower < 1e-6 or farthest > 360:
        assumptions.setdefault("No usable range is given for {}: taken as free.", []).append(name)
        return -math.inf, math.inf
    if kind == "revolute" and farthest >= 20 and farthest % 5 == 0:
        note = "The range of {} is read as degrees. URDF uses radians."
        warnings.setdefault(note, []).append(name)
        return math.radians(lower), math.radians(upper)
    return lower, upper


def read_joint(element: Element, assumptions: Notes, warnings: Notes) -> Joint:
    """Read a <joint>. Its mimic tag is not yet traced back."""
    name, kind = name_of(element), element.get("type", "")
    if kind not in _KINDS:
        raise fault(element, f"joint {name}: type must be one of {', '.join(_KINDS)}, not {kind!r}")
    if kind in ("floating", "planar"):
        assumptions.setdefault("Floating and planar joints are held fixed: {}.", []).append(name)
    ends = [element.find(f"{tag}[@link]") for tag in ("parent", "child")]
    if ends[0] is None or ends[1] is None:
        raise fault(element, f"joint {name} needs a <parent link=...> and a <child link=...>")
    origin = _origin(element)
    offset = float(np.linalg.norm(origin[:3, 3]))
    if offset > LONGEST_OFFSET:
        raise fault(
            element,
            f"joint {name} is {offset:g} m from its parent. URDF lengths are metres: "
            f"if that is millimetres, write {offset / 1000:g}",
        )
    parent, child = ends[0].attrib["link"], ends[1].attrib["link"]
    if _KINDS[kind] == "fixed":
        return Joint(name, "fixed", parent, child, origin, np.array([1.0, 0.0, 0.0]))
    axis = np.array(numbers(element.find("axis"), "xyz", 1.0, 0.0, 0.0))
    if np.linalg.norm(axis) < 1e-9:
        raise fault(element, f"joint {name} has an axis of zero length")
    limit, dynamics, mimic = (element.find(tag) for tag in ("limit", "dynamics", "mimic"))
    follows = None
    if mimic is not None:
        factors = numbers(mimic, "multiplier", 1.0) + numbers(mimic, "offset", 0.0)
        follows = Follows(mimic.get("joint", ""), *factors)
    lower, upper = _range(element, assumptions, warnings)
    return Joint(
        name,
        _KINDS[kind],
        parent,
        child,
        origin,
        axis / np.linalg.norm(axis),
        lower,
        upper,
        speed=abs(numbers(limit, "velocity", 0.0)[0]),
        effort=abs(numbers(limit, "effort", 0.0)[0]),
        damping=abs(numbers(dynamics, "damping", 0.0)[0]),
        friction=abs(numbers(dynamics, "friction", 0.0)[0]),
        follows=follows,
    )


def parse_urdf(text: str) -> Description:
    """Read and repair a URDF.

    Raises:
        RobotError: naming the cause and the line.
    """
    return with_usable_inertias(_with_meshes_in_metres(read_tree(parse_xml(text), text)))


def read_tree(robot: Element, text: str) -> Description:
    """Read the links and joints under a <robot> as they are written, checking that they connect."""
    if robot.tag != "robot":
        raise fault(robot, f"a URDF starts with <robot>, not <{robot.tag:.40}>")
    for element in robot:
        if element.tag.startswith("xacro:"):
            raise fault(element, f"<{element.tag:.40}> is xacro: expand it first")
    assumptions: Notes = {}
    warnings: Notes = {}
    palette = {
        material.get("name", ""): colour
        for material in robot.iter("material")
        for colour in material.findall("color")
    }
    link_tags, joint_tags = _by_name(robot, "link"), _by_name(robot, "joint")
    if not link_tags:
        raise fault(robot, "the robot has no links")
    links = {name: read_link(tag, palette, warnings) for name, tag in link_tags.items()}
    joints = {name: read_joint(tag, assumptions, warnings) for name, tag in joint_tags.items()}
    if sum(joint.kind != "fixed" for joint in joints.values()) > MOST_MOVING_JOINTS:
        raise RobotError(f"there are more moving joints than the limit of {MOST_MOVING_JOINTS}")
    for name, joint in joints.items():
        if joint.follows and joint.follows.source not in joints:
            note = "The joint that is mimicked does not exist, so these have their own motors: {}."
            warnings.setdefault(note, []).append(name)
            joints[name] = replace(joint, follows=None)
    root, ordered = _walk(links, joints, joint_tags)
    return Description(
        robot.get("name") or "robot",
        text,
        root,
        {name: links[name] for name in (root, *(joint.child for joint in ordered))},
        tuple(_traced(joint, joints, joint_tags[joint.name]) for joint in ordered),
        _sentences(assumptions),
        _sentences(warnings),
    )


def _sentences(notes: Notes) -> tuple[str, ...]:
    """Fill each note with its names."""
    return tuple(note.format(listed(list(dict.fromkeys(names)))) for note, names in notes.items())


def _by_name(robot: Element, tag: str) -> dict[str, Element]:
    found: dict[str, Element] = {}
    for element in robot.findall(tag):
        if found.setdefault(name_of(element), element) is not element:
            raise fault(element, f"there are two {tag}s called {name_of(element):.80}")
        if len(found) > MOST_LINKS:
            raise fault(element, f"there are more {tag}s than the limit of {MOST_LINKS}")
    return found


def _walk(
    links: Mapping[str, Link], joints: Mapping[str, Joint], tags: Mapping[str, Element]
) -> tuple[str, list[Joint]]:
    """Return the root link, and the joints depth first."""
    below: dict[str, list[Joint]] = {name: [] for name in links}
    above: dict[str, str] = {}
    for name, joint in joints.items():
        for link in (joint.parent, joint.child):
            if link not in links:
                problem = f"joint {name}: no link is called {link:.80}{suggestion(link, links)}"
                raise fault(tags[name], problem)
        if above.setdefault(joint.child, name) != name:
            problem = f"link {joint.child} is the child of both {above[joint.child]} and {name}"
            raise fault(tags[name], f"{problem}: a URDF cannot have a closed loop")
        below[joint.parent].append(joint)
    roots = [name for name in links if name not in above]
    if len(roots) > 1:
        raise RobotError(f"a URDF has one root link, but no joint connects {listed(roots)}")
    ordered, pending = [], below[roots[0]][::-1] if roots else []
    while pending:
        ordered.append(pending.pop())
        pending += below[ordered[-1].child][::-1]
    if len(ordered) < len(joints):
        looped = sorted(set(joints) - {joint.name for joint in ordered})
        raise RobotError(f"a URDF cannot have a closed loop, as these joints do: {listed(looped)}")
    return roots[0], ordered


def _traced(joint: Joint, joints: Mapping[str, Joint], tag: Element) -> Joint:
    follows, seen = joint.follows, {joint.name}
    while follows:
        name = follows.source
        if name in seen:
            raise fault(tag, f"joint {joint.name} mimics in a circle, through {name}")
        if joints[name].kind == "fixed":
            return replace(
                joint, kind="fixed", origin=joint.transform(follows.offset), follows=None
            )
        seen.add(name)
        further = joints[name].follows
        if further is None:
            break
        offset = follows.multiplier * further.offset + follows.offset
        follows = Follows(further.source, follows.multiplier * further.multiplier, offset)
    return replace(joint, follows=follows)


def _with_meshes_in_metres(description: Description) -> Description:
    """Shrink unscaled meshes if the smallest file dwarfs the robot, as a CAD export's may."""

    def unscaled(solid: Solid) -> bool:
        return solid.mesh is not None and abs(solid.size[0]) == 1.0

    def shrunk(solids: tuple[Solid, ...]) -> tuple[Solid, ...]:
        return tuple(
            replace(solid, size=tuple(1e-3 * part for part in solid.size))
            if unscaled(solid)
            else solid
            for solid in solids
        )

    links, span = description.links, description.span()
    meshes = [s for link in links.values() for s in link.visuals + link.collisions if unscaled(s)]
    if not meshes or not span:
        return description
    sample = min(meshes, key=lambda solid: solid.mesh.stat().st_size if solid.mesh else 0)
    if np.abs(sample.vertices()).max(initial=0.0) < 15 * span:
        return description
    warning = 'The meshes are read as millimetres. Give each scale="0.001 0.001 0.001".'
    return replace(
        description,
        links={
            name: replace(link, visuals=shrunk(link.visuals), collisions=shrunk(link.collisions))
            for name, link in links.items()
        },
        warnings=(*description.warnings, warning),
    )
