"""From a URDF, xacro, SDF or MJCF file to URDF text."""

from __future__ import annotations

import os
from pathlib import Path

from robocn_ros.core.errors import RobotError, SettingsError
from robocn_ros.model.formats.mjcf import read_mjcf
from robocn_ros.model.formats.packages import find_mesh
from robocn_ros.model.formats.sdf import read_sdf
from robocn_ros.model.formats.urdf_reader import read_tree
from robocn_ros.model.formats.urdf_repair import new_urdf
from robocn_ros.model.formats.xacro_process import expand_xacro
from robocn_ros.model.formats.xml_tree import parse_xml, read_xml, xml_text

SUFFIXES = (".urdf", ".xacro", ".xml", ".sdf", ".mjcf", ".world")
"""Of robot descriptions. Which format one is in, its root element says."""


def read_description(path: str | Path, xacro_args: str = "") -> str:
    """Return a file's robot as URDF, with each mesh given an address that works anywhere.

    Raises:
        InputError: naming the file, the line and the cause.
    """
    root = read_xml(path)
    file = Path(os.path.abspath(os.path.expanduser(path)))
    try:
        is_xacro = any(e.prefix == "xacro" or str(e.tag).startswith("xacro:") for e in root.iter())
        if is_xacro or file.suffix.lower() == ".xacro":
            root, path = parse_xml(expand_xacro(file, xacro_args)), f"{path}, once expanded"
        elif xacro_args.strip():
            raise SettingsError(f"{path} is not a xacro file", setting="xacro_args")
        if root.tag == "mujoco":
            root = new_urdf(read_mjcf(file))
        elif root.tag == "sdf":
            root = new_urdf(read_sdf(root, file.parent))
        for element in root.iter("mesh", "texture"):
            address = element.get("filename", "")
            installed = address.startswith("package://") and find_mesh(address)
            if not installed and (found := find_mesh(address, file.parent)):
                element.set("filename", found.as_uri())
        read_tree(root, "")  # Here, faults still have the file's own line numbers.
    except RobotError as error:
        raise RobotError(f"{path}: {error}") from None
    return xml_text(root)


def users_urdf(urdf: str, xacro_args: str, topic_text: str | None) -> str:
    """The URDF that the `urdf` setting names: a file's, or what a node heard on the topic."""
    if topic_text is not None:
        root = parse_xml(topic_text)
        return xml_text(new_urdf(read_sdf(root, Path.cwd()))) if root.tag == "sdf" else topic_text
    if urdf == "topic":
        raise SettingsError("only a ROS node can read the topic; give a file here", setting="urdf")
    return read_description(urdf, xacro_args)
