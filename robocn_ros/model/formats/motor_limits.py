"""A user's own speed and torque limits, in place of those in a URDF."""

from __future__ import annotations

from dataclasses import replace
from xml.etree import ElementTree

from robocn_ros.model.description import Description
from robocn_ros.model.formats.xml_tree import parse_xml


def with_motor_limits(
    description: Description, speed: float | None, effort: float | None
) -> Description:
    """Give every turning joint these limits, in the text too, which ros2_control will read."""
    given = {"velocity": speed, "effort": effort}
    attributes = {name: repr(float(value)) for name, value in given.items() if value}
    if not attributes:
        return description
    turning = {joint.name for joint in description.joints if joint.kind == "revolute"}
    root = parse_xml(description.urdf)
    for element in root.findall("joint"):
        if element.get("name") not in turning:
            continue
        if (limit := element.find("limit")) is not None:
            limit.attrib.update(attributes)
        elif speed and effort:  # A continuous joint may go without, but not with half of one.
            ElementTree.SubElement(element, "limit", attributes)
    joints = tuple(
        replace(joint, speed=speed or joint.speed, effort=effort or joint.effort)
        if joint.name in turning
        else joint
        for joint in description.joints
    )
    return replace(
        description,
        urdf=ElementTree.tostring(root, encoding="unicode") + "\n",
        joints=joints,
        vouched_for=frozenset(attributes),
    )
