"""The <ros2_control> block for a robot, and its URDF with that block in it."""

from __future__ import annotations

from pathlib import Path

import pinocchio as pin
from lxml import etree
from lxml.etree import Element

from robocn_ros.core.errors import InputError
from robocn_ros.core.state import State
from robocn_ros.drivers.sim.body import physics_body
from robocn_ros.drivers.sim.gazebo.model import drop_controllers
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.drivers.sim.xml_text import child
from robocn_ros.model.formats.packages import find_mesh
from robocn_ros.model.formats.xml_tree import parse_xml
from robocn_ros.model.robot import Robot
from robocn_ros.ros.ros2_control.controller_files import (
    IMU_SENSOR,
    INTERFACES,
    TORQUE_KINDS,
    position_gain,
)

HARDWARE = {"mock": "mock_components/GenericSystem", "gazebo": "gz_ros2_control/GazeboSimSystem"}
"""The plugin for each kind of hardware."""

_IMU_FIELDS = {"orientation": "xyzw", "angular_velocity": "xyz", "linear_acceleration": "xyz"}


def control_block(robot: Robot, first_state: State, hardware: str, kind: str) -> Element:
    """The <ros2_control> element. Joints start as in `first_state`; passive ones only report."""
    if hardware not in HARDWARE:
        raise InputError(f"no hardware is called {hardware!r}: choose {', '.join(HARDWARE)}")
    block = Element("ros2_control", name="robocn", type="system")
    child(child(block, "hardware"), "plugin", HARDWARE[hardware])
    for index, name in enumerate(robot.joint_names):
        joint = child(block, "joint", name=name)
        for interface in INTERFACES[kind] if robot.actuated[index] else ():
            child(joint, "command_interface", name=interface)
        position = child(joint, "state_interface", name="position")
        child(position, "param", first_state.joint_positions[index], name="initial_value")
        if hardware == "gazebo" or kind in TORQUE_KINDS:
            child(joint, "state_interface", name="velocity")
            # Gazebo applies exactly the effort that it is sent, and some releases report zero.
            if (hardware, kind) != ("gazebo", "effort"):
                child(joint, "state_interface", name="effort")
    if hardware == "gazebo":
        sensor = child(block, "sensor", name=IMU_SENSOR)
        for field, axes in _IMU_FIELDS.items():
            for axis in axes:
                child(sensor, "state_interface", name=f"{field}.{axis}")
    return block


def controlled_urdf(
    robot: Robot, first_state: State, hardware: str, kind: str, rate: float, controllers: Path
) -> tuple[str, list[str]]:
    """The URDF with our block in it, and the names of the blocks and plugins that made way.

    Args:
        controllers: Where Gazebo will find what `controllers_yaml` wrote.
    """
    root = parse_xml(robot.urdf)
    replaced = []
    for block in root.findall("ros2_control"):
        replaced.append(f"<ros2_control> {block.get('name', '')}".strip())
        root.remove(block)
    root.append(control_block(robot, first_state, hardware, kind))
    if hardware == "gazebo":
        replaced += drop_controllers(root)
        _locate_meshes(root)
        _add_gazebo(root, robot, first_state, rate, controllers)
    return as_xml(root), replaced


def as_xml(element: Element) -> str:
    """Indented text."""
    etree.indent(element)
    return etree.tostring(element, encoding="unicode") + "\n"


def _locate_meshes(root: Element) -> None:
    """Gazebo does not look in ROS packages, and spawns no robot that has a mesh it cannot find."""
    for element in list(root.iter("mesh", "texture")):
        if found := find_mesh(element.get("filename", "")):
            element.set("filename", f"file://{found}")  # It would not decode a %20.
    for link in root.findall("link"):
        for shape in link.findall("*/geometry/mesh/../.."):
            if not find_mesh(shape.findall("geometry/mesh")[0].get("filename", "")):
                link.remove(shape)


def _add_gazebo(root: Element, robot: Robot, first: State, rate: float, controllers: Path) -> None:
    model = child(root, "gazebo")
    standing = pin.XYZQUATToSE3(physics_body(robot, first, None, TrialSettings()).first_q[:7])
    child(model, "pose", (*standing.translation, *pin.rpy.matrixToRpy(standing.rotation)))
    plugin = child(
        model,
        "plugin",
        filename="gz_ros2_control-system",
        name="gz_ros2_control::GazeboSimROS2ControlPlugin",
    )
    child(plugin, "parameters", str(controllers.absolute()))
    child(plugin, "position_proportional_gain", position_gain(rate))
    if root.find("gazebo/plugin[@name='gz::sim::systems::Imu']") is None:
        child(model, "plugin", filename="gz-sim-imu-system", name="gz::sim::systems::Imu")
    if robot.guided:
        guide = child(model, "joint", name="robocn_guide", type="prismatic")
        child(guide, "parent", "world")
        child(guide, "child", robot.root_link)
        child(child(guide, "axis"), "xyz", robot.upright[2])

    imu = child(
        child(root, "gazebo", reference=robot.root_link), "sensor", name=IMU_SENSOR, type="imu"
    )
    child(imu, "always_on", "true")
    child(imu, "update_rate", rate)
    # Gazebo's default reference is the pose at spawn, which need not be level.
    child(child(child(imu, "imu"), "orientation_reference_frame"), "localization", "ENU")
    joints = {joint.get("name"): joint for joint in root.findall("joint")}
    for name, spring in robot.passive.items():
        if spring.damping and joints[name].find("dynamics") is None:
            child(joints[name], "dynamics", damping=spring.damping)
        if spring.stiffness:
            child(child(root, "gazebo", reference=name), "springStiffness", spring.stiffness)
