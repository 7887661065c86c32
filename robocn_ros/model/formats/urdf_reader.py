"""From URDF text to a Description."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

import numpy as np
import pinocchio as pin
from lxml import etree
from lxml.etree import Element

from robocn_ros.core.arrays import Floats
from robocn_ros.core.errors import RobotError, suggestion
from robocn_ros.core.rotations import to_matrix
from robocn_ros.model.description import Description, Follows, Joint, Link, Loop, Solid, listed
from robocn_ros.model.formats.mesh import mesh_reach
from robocn_ros.model.formats.packages import find_mesh
from robocn_ros.model.formats.xml_tree import fault, name_of, numbers, parse_xml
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
SIZES: Mapping[Any, tuple[tuple[str, tuple[float, ...]], ...]] = {
    "box": (("size", (0, 0, 0)),),
    "sphere": (("radius", (0,)),),
    "cylinder": (("radius", (0,)), ("length", (0,))),
    "capsule": (("radius", (0,)), ("length", (0,))),
    "mesh": (("scale", (1, 1, 1)),),
}
"""Each shape's attributes in the order of Solid.size, with their defaults."""
_GRAMMAR = {  # The attributes and the children of what says where a link is.
    "link": ("name", "inertial visual collision"),
    "joint": ("name type", "origin parent child axis limit mimic dynamics calibration"),
    "inertial": ("", "origin mass inertia"),
    "visual": ("name", "origin geometry material"),
    "collision": ("name", "origin geometry"),
    "geometry": ("", "box sphere cylinder capsule mesh"),
    "mesh": ("filename scale", ""),
    "origin": ("xyz rpy quat_xyzw", ""),
    "axis": ("xyz", ""),
    "mimic": ("joint multiplier offset", ""),
    "limit": ("lower upper effort velocity acceleration deceleration jerk", ""),
}
_PLACING = {"origin", "pose", "xyz", "rpy", "pos", "quat", "quat_xyzw", "euler", "axis", "scale"}
_FIXTURES = ("world", "map", "odom", "earth")
MOST_LINKS = 2000
MOST_MOVING_JOINTS = 250


def quaternion_rotation(element: Element, xyzw: tuple[float, ...]) -> Floats:
    """The rotation of a quaternion that `element` gives."""
    x, y, z, w = xyzw
    if math.hypot(x, y, z, w) < 1e-6:
        raise fault(element, "a quaternion cannot be all zeros: no rotation is 0 0 0 1")
    return to_matrix((x, y, z, w))


def read_origin(parent: Element | None) -> Floats:
    """The 4×4 pose of an element's <origin>."""
    element = None if parent is None else parent.find("origin")
    pose = np.eye(4)
    if element is None or element.get("quat_xyzw") is None:
        pose[:3, :3] = pin.rpy.rpyToMatrix(*numbers(element, "rpy", 0.0, 0.0, 0.0))
    elif any(numbers(element, "rpy", 0.0, 0.0, 0.0)):
        raise fault(element, "<origin> has both rpy and quat_xyzw: keep one")
    else:
        pose[:3, :3] = quaternion_rotation(element, numbers(element, "quat_xyzw", 0, 0, 0, 1))
    pose[:3, 3] = numbers(element, "xyz", 0, 0, 0)
    return pose


def _solids(
    link: Element, tag: str, palette: Mapping[str, Element], warnings: Notes
) -> tuple[Solid, ...]:
    solids = []
    for number, element in enumerate(link.findall(tag)):
        shape = element.find("geometry/*")
        if shape is None or shape.tag not in SIZES:
            continue
        kind: Any = shape.tag
        size = sum((numbers(shape, name, *default) for name, default in SIZES[kind]), ())
        mesh = None
        if kind == "mesh":
            mesh = find_mesh(shape.get("filename", ""))
            if mesh is None:
                note = "These meshes were not found, and are left out: {}."
                warnings.setdefault(note, []).append(_shortened(unquote(shape.get("filename", ""))))
                continue
        elif min(size) <= 0:
            continue
        paint, material = element.find("material/color"), element.find("material")
        if paint is None and material is not None:
            paint = palette.get(material.get("name", ""))
        colour: Any = None
        if paint is not None and len(paint.get("rgba", "").split()) == 4:
            colour = tuple(min(max(part, 0.0), 1.0) for part in numbers(paint, "rgba", 1, 1, 1, 1))
        solids.append(Solid(kind, read_origin(element), size, mesh, colour, number))
    return tuple(solids)


def read_inertial(link: Element) -> tuple[float, Floats, Floats]:
    """A <link>'s mass, centre of mass and inertia, as Link has them."""
    origin, tensor = read_origin(link.find("inertial")), link.find("inertial/inertia")
    inertia = np.array(
        [[numbers(tensor, "i" + min(a, b) + max(a, b), 0.0)[0] for b in "xyz"] for a in "xyz"]
    )
    mass = max(0.0, *numbers(link.find("inertial/mass"), "value", 0.0))
    return mass, origin[:3, 3], origin[:3, :3] @ inertia @ origin[:3, :3].T


def _link(element: Element, palette: Mapping[str, Element], warnings: Notes) -> Link:
    """Read a <link>. `palette` has the <color> of each named material."""
    return Link(
        name_of(element),
        *read_inertial(element),
        _solids(element, "visual", palette, warnings),
        _solids(element, "collision", palette, warnings),
    )


def _ignored(element: Element) -> Iterator[str]:
    """What in a link or a joint may be meant to place it, but is not URDF."""
    attributes, children = (names.split() for names in _GRAMMAR[str(element.tag)])
    for name in map(str, element.keys()):
        is_suspect = element.tag in ("origin", "axis", "mimic") or name in _PLACING
        if name not in attributes and ((hint := suggestion(name, attributes)) or is_suspect):
            yield f"{name} in <{element.tag!s}>{hint}"
    for child in element.iterchildren(etree.Element):
        tag = str(child.tag)
        if tag not in children:
            if (hint := suggestion(tag, children)) or tag in _PLACING:
                yield f"<{tag}> in <{element.tag!s}>{hint}"
        elif tag in ("origin", "axis") and element.find(tag) is not child:
            yield f"a second <{tag}> in <{element.tag!s}>"
        elif tag in _GRAMMAR:
            yield from _ignored(child)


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


def _joint(element: Element, assumptions: Notes, warnings: Notes) -> Joint:
    """Read a <joint>. Its mimic tag is not yet traced back."""
    name, kind = name_of(element), element.get("type", "")
    if kind not in _KINDS:
        raise fault(element, f"joint {name}: type must be one of {', '.join(_KINDS)}, not {kind!r}")
    if kind in ("floating", "planar"):
        assumptions.setdefault("Floating and planar joints are held fixed: {}.", []).append(name)
    ends = [element.find(f"{tag}[@link]") for tag in ("parent", "child")]
    if ends[0] is None or ends[1] is None:
        raise fault(element, f"joint {name} needs a <parent link=...> and a <child link=...>")
    origin = read_origin(element)
    offset = float(np.linalg.norm(origin[:3, 3]))
    if offset > LONGEST_OFFSET:
        raise fault(
            element,
            f"joint {name} is {offset:g} m from its parent. URDF lengths are metres: "
            f"if that is millimetres, write {offset / 1000:g}",
        )
    parent, child = ends[0].get("link", ""), ends[1].get("link", "")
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
    description = _without_fixture(read_tree(parse_xml(text), text))
    return with_usable_inertias(_with_usable_meshes(description))


def read_tree(robot: Element, text: str) -> Description:
    """Read the links and joints under a <robot> as they are written, checking that they connect."""
    if robot.tag != "robot":
        raise fault(robot, f"<{robot.tag!s:.40}> is not URDF's <robot>, <sdf> or <mujoco>")
    for element in robot:
        if element.prefix == "xacro" or str(element.tag).startswith("xacro:"):
            raise fault(element, "this is xacro: expand it first")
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
    links = {name: _link(tag, palette, warnings) for name, tag in link_tags.items()}
    joints = {name: _joint(tag, assumptions, warnings) for name, tag in joint_tags.items()}
    if sum(joint.kind != "fixed" for joint in joints.values()) > MOST_MOVING_JOINTS:
        raise RobotError(f"there are more moving joints than the limit of {MOST_MOVING_JOINTS}")
    for name, tag in (*link_tags.items(), *joint_tags.items()):
        for ignored in _ignored(tag):
            note = f"{ignored:.200} is not URDF, and is ignored".replace("{", "{{").replace(
                "}", "}}"
            )
            warnings.setdefault(note + ": see {}.", []).append(name)
    passive = {element.get("name") for element in robot.findall("passive_joint")}
    joints = {name: replace(joint, passive=name in passive) for name, joint in joints.items()}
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
        loops=tuple(_loops(robot, links)),
        keyframes={
            name_of(state): {
                name_of(joint): numbers(joint, "value", 0.0)[0] for joint in state.findall("joint")
            }
            for state in robot.findall("group_state")
        },
    )


def _sentences(notes: Notes) -> tuple[str, ...]:
    """Fill each note with its names."""
    filled = (note.format(listed([*dict.fromkeys(names)], 300)) for note, names in notes.items())
    return tuple(itertools.islice(filled, 20))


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


def _loops(robot: Element, links: Mapping[str, Link]) -> Iterator[Loop]:
    for element in robot.findall("loop_joint"):
        ends = element.findall("link1") + element.findall("link2")
        if len(ends) != 2 or any(end.get("link") not in links for end in ends):
            raise fault(element, "a <loop_joint> needs a <link1> and a <link2> that name links")
        first, second = (np.array(numbers(end, "xyz", 0, 0, 0)) for end in ends)
        names = ends[0].get("link", ""), ends[1].get("link", "")
        yield Loop(name_of(element), names, (first, second))


def _without_fixture(description: Description) -> Description:
    """Drop a root that is a fixed frame of REP 105, with all that it holds but the robot."""
    while (fixture := description.root).strip("/").lower() in _FIXTURES:
        branches: dict[str, list[Joint]] = {}
        for joint in description.joints:  # They are depth first.
            if joint.parent == fixture:
                branch = branches[joint.child] = []
            branch.append(joint)
        motors = {top: sum(j.kind != "fixed" for j in below) for top, below in branches.items()}
        if not motors:
            break
        if sum(map(bool, motors.values())) > 1:
            return _with_root_renamed(description)
        root = max(motors, key=motors.__getitem__)
        kept = [joint.child for joint in branches[root]]
        description = replace(
            description,
            root=root,
            links={name: description.links[name] for name in kept},
            joints=tuple(branches[root][1:]),
            loops=tuple(loop for loop in description.loops if set(loop.links) <= set(kept)),
            assumptions=(
                *description.assumptions,
                f"{fixture} is a fixed frame and no part of the robot, whose root is {root}.",
            ),
        )
    return description


def _with_root_renamed(description: Description) -> Description:
    """A trunk that bears a fixed frame's name: the limbs hang straight from it."""
    old, new = description.root, f"{description.root}_trunk"
    links = {new if name == old else name: link for name, link in description.links.items()}
    links[new] = replace(links[new], name=new)
    return replace(
        description,
        root=new,
        links=links,
        joints=tuple(replace(j, parent=new) if j.parent == old else j for j in description.joints),
        loops=tuple(
            loop._replace(links=(new if a == old else a, new if b == old else b))
            for loop in description.loops
            for a, b in [loop.links]
        ),
        assumptions=(*description.assumptions, f"{old} names a fixed frame: the root is {new}."),
    )


def _with_usable_meshes(description: Description) -> Description:
    """Leave out the meshes that cannot be read, and shrink those that are in millimetres."""
    links, span = description.links, description.span()
    solids = [solid for link in links.values() for solid in link.visuals + link.collisions]
    reaches, warnings = {}, dict[str, list[str]]()
    for mesh in dict.fromkeys(solid.mesh for solid in solids if solid.mesh):
        try:
            reaches[mesh] = mesh_reach(mesh)
        except RobotError as error:
            note = f"These meshes are left out, each because {error}: {{}}."
            warnings.setdefault(note, []).append(_shortened(str(mesh)))
    unscaled = {s.mesh for s in solids if s.mesh in reaches and abs(s.size[0]) == 1.0 and span}
    # Where one mesh dwarfs the robot, so that the exporter wrote millimetres, a screw's may not.
    most = 2 * span if any(reaches[mesh] > 15 * span for mesh in unscaled) else math.inf
    large = [mesh for mesh in reaches if mesh in unscaled and reaches[mesh] > most]
    if large:
        note = 'These meshes are read as millimetres: {}. Give each scale="0.001 0.001 0.001".'
        warnings[note] = [mesh.name for mesh in large]

    def usable(solids: tuple[Solid, ...]) -> tuple[Solid, ...]:
        return tuple(
            replace(solid, size=tuple(1e-3 * part for part in solid.size))
            if solid.mesh in large and abs(solid.size[0]) == 1.0
            else solid
            for solid in solids
            if solid.mesh is None or solid.mesh in reaches
        )

    return replace(
        description,
        links={
            name: replace(link, visuals=usable(link.visuals), collisions=usable(link.collisions))
            for name, link in links.items()
        },
        warnings=description.warnings + _sentences(warnings),
    )


def _shortened(address: str) -> str:
    """A mesh's address for a message. A long one loses its start, never the file's name."""
    name = re.split(r"[/\\]", address)[-1]
    return address if len(address) <= 80 else "…" + address[-max(79, len(name)) :]
