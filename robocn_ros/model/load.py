"""Loading a robot from a URDF or xacro file, or from the text of one."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree

from robocn_ros.config.text_file import read_text
from robocn_ros.core.errors import RobotError, SettingsError, suggestion
from robocn_ros.model.assembly import assemble, joint_ranges
from robocn_ros.model.description import Description
from robocn_ros.model.discovery.body_frame import AXES, LEG_COUNTS
from robocn_ros.model.discovery.knees import KNEES
from robocn_ros.model.discovery.legs import stand_on_legs
from robocn_ros.model.formats.motor_limits import with_motor_limits
from robocn_ros.model.formats.packages import find_mesh
from robocn_ros.model.formats.urdf_reader import parse_urdf, read_tree
from robocn_ros.model.formats.xacro_process import expand_xacro
from robocn_ros.model.formats.xml_tree import LARGEST_TEXT, parse_xml
from robocn_ros.model.robot import Robot, Spring


def read_description(path: str | Path, xacro_args: str = "") -> str:
    """Return a file's URDF, with xacro expanded and each mesh given an address that works anywhere.

    Raises:
        InputError: naming the file, the line and the cause.
    """
    text = read_text(path, LARGEST_TEXT)
    file = Path(os.path.abspath(os.path.expanduser(path)))
    try:
        robot = parse_xml(text)
        is_xacro = any(tag.tag.startswith("xacro:") for tag in robot.iter())
        if is_xacro or file.suffix.lower() == ".xacro":
            text, path = expand_xacro(file, text, xacro_args), f"{path}, once expanded"
            robot = parse_xml(text)
        elif xacro_args.strip():
            raise SettingsError(f"{path} is not a xacro file", setting="xacro_args")
        for element in (*robot.iter("mesh"), *robot.iter("texture")):
            address = element.get("filename", "")
            installed = address.startswith("package://") and find_mesh(address)
            if not installed and (found := find_mesh(address, file.parent)):
                element.set("filename", found.as_uri())
        read_tree(robot, text)  # Here, faults still have the file's own line numbers.
    except RobotError as error:
        raise RobotError(f"{path}: {error}") from None
    return ElementTree.tostring(robot, encoding="unicode") + "\n"


def users_urdf(urdf: str, xacro_args: str, topic_text: str | None) -> str:
    """The text that the `urdf` setting names: a file's, or what a node heard on the topic."""
    if topic_text is not None:
        return topic_text
    if urdf == "topic":
        raise SettingsError("only a ROS node can read the topic; give a file here", setting="urdf")
    return read_description(urdf, xacro_args)


def load_robot(
    urdf_text: str,
    *,
    feet: Sequence[str] = (),
    passive: Mapping[str, Spring] | None = None,
    guided: bool = False,
) -> Robot:
    """Load a robot without looking for legs, such as a snake. The arguments are Robot's fields."""
    description = parse_urdf(urdf_text)
    _check_names("feet", feet, description.links, "link")
    _check_names("passive", passive or (), [joint.name for joint in description.moving], "joint")
    lever = max(description.span() / 4, 0.05)
    return assemble(description, lever=lever, feet=feet, passive=passive, guided=guided)


def load_legged_robot(
    urdf_text: str,
    *,
    feet: Sequence[str] = (),
    forward: str | None = None,
    up: str | None = None,
    knee: str | None = None,
    height: float | None = None,
    stance: Mapping[str, float] | None = None,
    speed: float | None = None,
    effort: float | None = None,
) -> Robot:
    """Load a robot, find its legs from their geometry, and choose how it stands.

    Args:
        feet: The foot links, in any order.
        forward, up: The root link's axes that point those ways, such as "x" or "-y".
        knee: Which way the knees point: "fore", "aft", "inward" or "outward".
        height: The hips' height above the ground, in metres.
        stance: Joint positions by name. Leg joints are then moved only to level the feet.
        speed, effort: Limits for every turning joint, in place of the file's.

    Raises:
        RobotError: The text is no URDF, or its legs cannot be found.
        SettingsError: An argument does not fit this robot.
    """
    for name, value, choices in (
        ("forward", forward, AXES),
        ("up", up, AXES),
        ("knee", knee, KNEES),
    ):
        if value is not None and value not in choices:
            raise SettingsError(
                f"must be one of {', '.join(choices)}, not {value!r:.60}", setting=name
            )
    if forward and up and forward[-1] == up[-1]:
        raise SettingsError(f"{forward} is along up, which is {up}", setting="forward")
    if feet and (len(feet) not in LEG_COUNTS or len(set(feet)) < len(feet)):
        raise SettingsError(
            f"name 2, 4 or 6 different links, not {list(feet)!r:.200}", setting="feet"
        )
    description = with_motor_limits(parse_urdf(urdf_text), speed, effort)
    _check_names("feet", feet, description.links, "link")
    _check_stance(description, stance or {})
    return stand_on_legs(description, tuple(feet), forward, up, knee, height, stance or {})


def _check_names(setting: str, names: Iterable[str], known: Iterable[str], kind: str) -> None:
    for name in names:
        if name not in known:
            hint = suggestion(name, known)
            raise SettingsError(
                f"the robot has no {kind} called {name!r:.80}{hint}", setting=setting
            )


def _check_stance(description: Description, stance: Mapping[str, float]) -> None:
    motors = [joint.name for joint in description.moving if not joint.follows]
    _check_names("stance", stance, motors, "driven joint")
    ranges = joint_ranges(description)
    for name, position in stance.items():
        lower, upper = max(ranges[name][0], -10.0), min(ranges[name][1], 10.0)
        if not lower <= position <= upper:
            raise SettingsError(
                f"{name} must be from {lower:.3f} to {upper:.3f} rad, not {position:g}",
                setting="stance",
            )
