"""Writing a Description into URDF, so that other programs see the robot that robocn does.

Only what differs is rewritten. The rest of the file, such as its <gazebo> blocks, stays.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pinocchio as pin
from lxml import etree
from lxml.etree import Element

from robocn_ros.core.arrays import Floats
from robocn_ros.model.description import Description, Joint, Link, Solid
from robocn_ros.model.formats.urdf_reader import SIZES, read_inertial, read_origin
from robocn_ros.model.formats.xml_tree import numbers, parse_xml, spaced, xml_text

_FREE_SLIDE = 1000.0  # m: URDF has no word for a slider with no ends. Read back, this is one.
_MERE_FRAME = 2e-7  # Of the robot's mass.
_MOMENTS = {f"i{'xyz'[a]}{'xyz'[b]}": (a, b) for a in range(3) for b in range(a, 3)}


def new_urdf(description: Description) -> Element:
    """The <robot> of a description that came from another format. It is not yet repaired."""
    robot = etree.Element("robot")
    _write(robot, description)
    for joint in description.joints:
        if joint.passive:
            etree.SubElement(robot, "passive_joint", name=joint.name)
    for name, positions in description.keyframes.items():
        element = etree.SubElement(robot, "group_state", name=name)
        for joint_name, position in positions.items():
            etree.SubElement(element, "joint", name=joint_name, value=spaced([position]))
    etree.indent(robot)
    return robot


def repaired_urdf(description: Description, speed: Floats, effort: Floats) -> str:
    """The description's text with every repair, and these limits on its moving joints.

    urdfdom accepts it, from Humble's on.
    """
    limits = {
        joint.name: pair for joint, *pair in zip(description.moving, speed, effort, strict=True)
    }
    joints = tuple(
        replace(joint, speed=limits[joint.name][0], effort=limits[joint.name][1])
        if joint.name in limits
        else joint
        for joint in description.joints
    )
    robot = parse_xml(description.urdf)
    before = xml_text(robot)
    _write(robot, replace(description, joints=joints))
    _conform(robot)
    after = xml_text(robot)
    return description.urdf if after == before else after


def _write(robot: Element, description: Description) -> None:
    robot.set("name", description.name)
    mass = sum(link.mass for link in description.links.values())
    for link, element in zip(
        description.links.values(), _named(robot, "link", description.links), strict=True
    ):
        if link.mass > _MERE_FRAME * mass or element.find("inertial") is not None:
            _write_inertial(element, link)
        _write_solids(element, "visual", link.visuals)
        _write_solids(element, "collision", link.collisions)
    elements = _named(robot, "joint", [joint.name for joint in description.joints])
    for joint, element in zip(description.joints, elements, strict=True):
        _write_joint(element, joint)
    elements = _named(robot, "loop_joint", [loop.name for loop in description.loops])
    for loop, element in zip(description.loops, elements, strict=True):
        for tag, name, point in zip(("link1", "link2"), loop.links, loop.points, strict=True):
            _child(element, tag).set("link", name)
            _put(_child(element, tag), "xyz", *point)


def _named(robot: Element, tag: str, names: Iterable[str]) -> list[Element]:
    """An element for each name. Missing ones are added, and any others removed."""
    found = {element.get("name"): element for element in robot.findall(tag)}
    kept = [
        found.pop(name) if name in found else etree.SubElement(robot, tag, name=name)
        for name in names
    ]
    for element in found.values():
        robot.remove(element)
    return kept


def _child(parent: Element, tag: str) -> Element:
    found = parent.find(tag)
    return etree.SubElement(parent, tag) if found is None else found


def _same(first: Floats | Sequence[float], second: Floats | Sequence[float]) -> bool:
    pairs = zip(np.ravel(first).tolist(), np.ravel(second).tolist(), strict=True)
    return all(math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-13) for a, b in pairs)


def _put(element: Element, attribute: str, *values: float) -> None:
    """Set an attribute, unless it has those numbers already."""
    if not element.get(attribute, "").strip() or not _same(
        numbers(element, attribute, *values), values
    ):
        element.set(attribute, spaced(values))


def _put_origin(parent: Element, pose: Floats) -> None:
    if parent.find("origin[@quat_xyzw]") is not None or not _same(read_origin(parent), pose):
        origin = _child(parent, "origin")
        origin.attrib.clear()
        origin.set("xyz", spaced(pose[:3, 3]))
        origin.set("rpy", spaced(_roll_pitch_yaw(pose[:3, :3])))


def _roll_pitch_yaw(rotation: Floats) -> tuple[float, float, float]:
    """Pinocchio's own can be a milliradian out at a pitch of 90°, where CAD frames often are."""
    yaw = math.atan2(round(rotation[1, 0], 14), round(rotation[0, 0], 14) + 0.0)
    rest = pin.rpy.rpyToMatrix(0.0, 0.0, -yaw) @ rotation
    return math.atan2(-rest[1, 2], rest[1, 1]), math.atan2(-rest[2, 0], rest[0, 0]), yaw


def _write_inertial(parent: Element, link: Link) -> None:
    _, com, inertia = read_inertial(parent)
    element = _child(parent, "inertial")
    _put(_child(element, "mass"), "value", link.mass)
    tensor = _child(element, "inertia")
    is_whole = all(map(tensor.get, _MOMENTS)) and element.find("origin[@quat_xyzw]") is None
    if not (is_whole and _same(com, link.com) and _same(inertia, link.inertia)):
        _put_origin(element, pin.SE3(np.eye(3), link.com).homogeneous)
        for name, index in _MOMENTS.items():
            tensor.set(name, f"{link.inertia[index]:.12g}")


def _write_solids(link: Element, tag: str, solids: Iterable[Solid]) -> None:
    elements = link.findall(tag)
    for solid in solids:
        if solid.number is not None and solid.number < len(elements):
            element = elements[solid.number]
            shape = element.findall("geometry/*")[0]
        else:
            element = etree.SubElement(link, tag)
            shape = etree.SubElement(etree.SubElement(element, "geometry"), solid.kind)
            if solid.mesh:
                shape.set("filename", solid.mesh.as_uri())
            if solid.colour:
                rgba = spaced(round(part, 4) for part in solid.colour)
                material = etree.SubElement(element, "material", name=f"rgba {rgba}")
                etree.SubElement(material, "color", rgba=rgba)
        _put_origin(element, solid.origin)
        size = list(solid.size)
        for attribute, default in SIZES[solid.kind]:
            values = [size.pop(0) for _ in default]
            if not _same(numbers(shape, attribute, *default), values):
                shape.set(attribute, spaced(values))


def _write_joint(element: Element, joint: Joint) -> None:
    bounded = math.isfinite(joint.lower) and math.isfinite(joint.upper)
    element.set("type", "continuous" if joint.kind == "revolute" and not bounded else joint.kind)
    _child(element, "parent").set("link", joint.parent)
    _child(element, "child").set("link", joint.child)
    _put_origin(element, joint.origin)
    if not joint.follows:
        etree.strip_elements(element, "mimic")
    if joint.kind == "fixed":
        etree.strip_elements(element, "limit", "safety_controller")
        return
    _put(_child(element, "axis"), "xyz", *joint.axis)
    limit = _child(element, "limit")
    if bounded or joint.kind == "prismatic":
        _put(limit, "lower", max(joint.lower, -_FREE_SLIDE))
        _put(limit, "upper", min(joint.upper, _FREE_SLIDE))
    else:
        etree.strip_attributes(limit, "lower", "upper")
    _put(limit, "effort", joint.effort)
    _put(limit, "velocity", joint.speed)
    if joint.damping or joint.friction:
        _put(_child(element, "dynamics"), "damping", joint.damping)
        _put(_child(element, "dynamics"), "friction", joint.friction)
    if joint.follows:
        mimic = _child(element, "mimic")
        mimic.set("joint", joint.follows.source)
        _put(mimic, "multiplier", joint.follows.multiplier)
        _put(mimic, "offset", joint.follows.offset)


def _conform(robot: Element) -> None:
    """Mend what robocn has no use for, but urdfdom refuses."""
    robot.attrib.pop("version", "")
    names: set[str | None] = {None}
    for material in robot.findall("material"):
        if material.get("name") in names or not len(material):
            robot.remove(material)
        names.add(material.get("name"))
    for material in robot.findall("link/visual/material"):
        material.set("name", material.get("name", ""))
    for joint in robot.findall("joint"):
        for each in joint.findall("dynamics"):
            if not {"damping", "friction"} & set(each.keys()):
                joint.remove(each)
        for each in joint.findall("safety_controller"):
            each.set("k_velocity", each.get("k_velocity", "0"))
    for link in robot.findall("link"):
        for element in (*link.findall("visual"), *link.findall("collision")):
            shape = element.find("geometry/*")
            kind = "" if shape is None else str(shape.tag)
            needs = ["filename"] if kind == "mesh" else [name for name, _ in SIZES.get(kind, ())]
            if shape is None or not needs or not all(map(shape.get, needs)):
                link.remove(element)
            elif kind == "capsule":  # URDF has none before version 1.1.
                shape.tag = "cylinder"
                for end in (-0.5, 0.5):
                    element.addnext(_cap(element, end * numbers(shape, "length", 0.0)[0]))


def _cap(cylinder: Element, along: float) -> Element:
    cap = copy.deepcopy(cylinder)
    cap.attrib.clear()
    pose = read_origin(cap)
    pose[:3, 3] += along * pose[:3, 2]
    _put_origin(cap, pose)
    shape = cap.findall("geometry/*")[0]
    shape.tag = "sphere"
    del shape.attrib["length"]
    return cap
