"""Writing a PhysicsBody as an SDF model, with nothing in it that drives the joints."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pinocchio as pin
from lxml.etree import Element

from robocn_ros.core.arrays import Floats, Indices
from robocn_ros.core.state import Level, Notice
from robocn_ros.drivers.sim.body import Collider, PhysicsBody
from robocn_ros.drivers.sim.gazebo.servos import GazeboServos
from robocn_ros.drivers.sim.xml_text import child
from robocn_ros.model.description import Solid, listed
from robocn_ros.model.formats.mesh import STL_FACET
from robocn_ros.model.formats.xml_tree import parse_xml

# An unknown plugin may drive the joints, so only Gazebo's own observers are let through.
_OBSERVER = re.compile(
    r"(lib)?(gz-sim|ignition-gazebo)\d*-(air-pressure|altimeter|contact|forcetorque|imu|label"
    r"|joint-state-publisher|linearbatteryplugin|logical-camera|magnetometer|navsat"
    r"|odometry-publisher|pose-publisher|sensors)-system(\.so)?"
)
_PLAIN_NAME = re.compile(r"(?!world$|robocn_)[A-Za-z][A-Za-z0-9_.-]*")
_GREY = (0.6, 0.6, 0.62, 1.0)


def add_extras(model: Element, urdf: str, mounts: Mapping[str, tuple[Element, str]]) -> list[str]:
    """Copy sensors and plugins that only observe into `model`, and name the plugins left out.

    Args:
        mounts: For each link of the URDF, the SDF link that holds it, and its frame's name.
    """
    robot = parse_xml(urdf)
    dropped = drop_controllers(robot)
    for block in robot.findall("gazebo"):
        if "reference" not in block.attrib:
            model.extend(block.findall("plugin"))
        elif block.attrib["reference"] in mounts:
            link, frame = mounts[block.attrib["reference"]]
            for sensor in block.findall("sensor[@type]"):
                _mount(sensor, link, frame)
    return dropped


def drop_controllers(robot: Element) -> list[str]:
    """Remove from a URDF's <robot> each plugin that may drive the joints, and name them."""
    dropped = []
    for holder in robot.findall("gazebo") + robot.findall("gazebo/sensor"):
        for plugin in holder.findall("plugin"):
            if not _OBSERVER.fullmatch(plugin.get("filename", "")):
                dropped.append(plugin.get("filename", "a plugin with no file name"))
                holder.remove(plugin)
    return list(dict.fromkeys(dropped))


def _mount(sensor: Element, link: Element, frame: str) -> None:
    # A contact sensor names collisions as Gazebo's own converter would, which we do not.
    if sensor.get("type") == "contact":
        return
    name = sensor.get("name", "sensor")
    taken = any(other.get("name") == name for other in link)
    sensor.set("name", f"{name}_{len(link)}" if taken else name)
    pose = sensor.find("pose")
    if pose is None:
        pose = child(sensor, "pose", (0, 0, 0, 0, 0, 0))
    pose.attrib.pop("frame", "")
    pose.set("relative_to", frame)
    link.append(sensor)


def hull_stl(points: Floats) -> bytes:
    """The binary STL of the hull of a few hundred points, not all in one plane."""
    # Shaken far below a float's precision in the file, so that no four lie in one plane.
    shaken = points + np.random.default_rng(0).normal(0.0, 1e-8 * np.ptp(points), points.shape)
    faces = np.array([[0, 1, 2], [0, 2, 1]])
    for index in range(3, len(points)):
        seen = np.sum(_normals(shaken, faces) * (shaken[index] - shaken[faces[:, 0]]), axis=1) > 0
        edges = {(face[i - 1], face[i]) for face in faces[seen].tolist() for i in range(3)}
        horizon = [(a, b, index) for a, b in sorted(edges) if (b, a) not in edges]
        faces = np.array([*faces[~seen].tolist(), *horizon])
    facets = np.zeros(len(faces), STL_FACET)
    normals = _normals(shaken, faces)
    facets["normal"] = normals / np.linalg.norm(normals, axis=1, keepdims=True)
    facets["corners"] = points[faces]
    return bytes(80) + len(faces).to_bytes(4, "little") + facets.tobytes()


def _normals(points: Floats, faces: Indices) -> Floats:
    first, second, third = points[faces.T]
    normals: Floats = np.cross(second - first, third - first)
    return normals


class GazeboModel:
    """An SDF <model> whose origin is the root link's.

    Links that fixed joints hold together are merged, and keep their names as frames. A name that
    SDF or a Gazebo topic could not hold is replaced by a number.

    Attributes:
        element: The <model>, with no pose of its own.
        placement: Where that origin starts, in the floor's frame.
        course: The terrain that it stands on, in that frame too.
        size: Roughly how large the robot is, in metres.
        links: The link for each joint of Robot.model; the first entry is the world.
        joints: In the order of Robot.joint_names.
        hulls: The points of each collision mesh, by the file that must lie beside the SDF.
    """

    def __init__(
        self,
        body: PhysicsBody,
        friction: float,
        *,
        servos: GazeboServos | None = None,
        zeroed: bool = True,
    ) -> None:
        """Write the model.

        Args:
            servos: Adds the inertia and the damping that these need.
            zeroed: Spawn in the first pose, which becomes each joint's zero, as SDF has no other
                way to set it. If False, joints keep the URDF's zero and spawn there.
        """
        robot, description = body.robot, body.robot.description
        self._body, self._friction = body, friction
        self._model = body.model if servos is None else servos.model
        self._drag = np.zeros(len(robot.joint_names)) if servos is None else servos.drag
        self._zero = body.first_q[7:] if zeroed else np.zeros(len(robot.joint_names))
        self._data = self._model.createData()
        pin.forwardKinematics(self._model, self._data, robot.root_configuration(self._zero))
        self.placement = pin.XYZQUATToSE3(body.first_q[:7])

        self.size = max(description.span(), body.first_q[2])
        self.course = body.course
        self.hulls: dict[str, Floats] = {}
        taken: set[str] = set()
        self.joints = [_named(name, taken) for name in robot.joint_names]
        frames = {name: _named(name, taken) for name in description.links}
        heads = [robot.root_link, *(joint.child for joint in description.moving)]
        self.links = ["world", *(frames[head] for head in heads)]
        self.element = Element("model", name=_named(robot.name, set()))

        parts = {joint: self._add_link(joint) for joint in range(1, len(heads) + 1)}
        for index in range(len(self.joints)):
            self._add_joint(index)
        if robot.guided:
            guide = self._joint("robocn_guide", "prismatic", "world", self.links[1])
            child(child(guide, "axis"), "xyz", self.placement.rotation[2])
        mounts = {}
        for name, link in description.links.items():
            frame = self._model.frames[robot.link_frame(name)]
            holder = parts[frame.parentJoint]
            mounts[name] = holder, frames[name]
            if name not in heads:
                extra = child(self.element, "frame", name=frames[name])
                extra.set("attached_to", self.links[frame.parentJoint])
                add_pose(extra, frame.placement)
            for solid in link.visuals:
                add_visual(holder, solid, frame.placement)
        if not any(link.visuals for link in description.links.values()):
            for collider in body.colliders:
                add_visual(parts[collider.body], collider.solid, pin.SE3.Identity())
        self._dropped = add_extras(self.element, robot.urdf, mounts)

    def add_contact_sensors(self) -> dict[int, str]:
        """Sense what each link touches. Returns a topic by joint of Robot.model."""
        topics = {}
        for joint, link in enumerate(self.element.findall("link"), start=1):
            if collisions := link.findall("collision"):
                topics[joint] = f"/robocn/contact/body{joint}"
                sensor = child(link, "sensor", name="robocn_contact", type="contact")
                contact = child(sensor, "contact")
                child(contact, "topic", topics[joint])
                for collision in collisions:
                    child(contact, "collision", collision.get("name"))
        return topics

    def notices(self) -> list[Notice]:
        """Say which of the URDF's plugins were left out."""
        if not self._dropped:
            return []
        text = f"Left out of Gazebo, as they may drive the joints: {listed(self._dropped)}."
        return [Notice(Level.OK, "plugins", text)]

    def _add_link(self, joint: int) -> Element:
        link = child(self.element, "link", name=self.links[joint])
        add_pose(link, self._data.oMi[joint])
        inertia = self._model.inertias[joint]
        inertial = child(link, "inertial")
        child(inertial, "pose", (*inertia.lever, 0, 0, 0))
        child(inertial, "mass", inertia.mass)
        moments = child(inertial, "inertia")
        for row, column in zip(*np.triu_indices(3), strict=True):
            child(moments, f"i{'xyz'[row]}{'xyz'[column]}", inertia.inertia[row, column])
        for collider in self._body.colliders:
            if collider.body == joint:
                self._add_collision(link, collider)
        return link

    def _add_collision(self, link: Element, collider: Collider) -> None:
        collision = add_collision(link, collider.solid, self._friction)
        if collider.hull is not None:
            # DART is slow on a whole mesh, and crashes on one that has no normals.
            mesh, name = collision.findall("geometry/mesh")[0], f"robocn_hull{len(self.hulls)}.stl"
            mesh.clear()
            child(mesh, "uri", name)
            self.hulls[name] = collider.hull

    def _joint(self, name: str, kind: str, parent: str, held: str) -> Element:
        joint = child(self.element, "joint", name=name, type=kind)
        child(joint, "parent", parent)
        child(joint, "child", held)
        return joint

    def _add_joint(self, index: int) -> None:
        robot = self._body.robot
        source = robot.description.moving[index]
        parent = self.links[self._model.parents[index + 2]]
        joint = self._joint(self.joints[index], source.kind, parent, self.links[index + 2])
        axis = child(joint, "axis")
        child(axis, "xyz", source.axis)
        limit = child(axis, "limit")
        for tag, bound in (("lower", robot.lower[index]), ("upper", robot.upper[index])):
            if math.isfinite(bound):
                child(limit, tag, bound - self._zero[index])
        if source.name not in robot.passive:
            child(limit, "effort", robot.effort[index] + self._drag[index] * robot.speed[index])
        if self._drag[index]:
            child(child(axis, "dynamics"), "damping", self._drag[index])


def add_pose(parent: Element, placement: Any) -> None:
    """Add a <pose> from a Pinocchio placement."""
    numbers = pin.SE3ToXYZQUAT(placement)
    child(parent, "pose", numbers, rotation_format="quat_xyzw")


def _named(name: str, taken: set[str]) -> str:
    usable = name if _PLAIN_NAME.fullmatch(name) and name not in taken else f"robocn_{len(taken)}"
    taken.add(usable)
    return usable


def _add_shape(link: Element, role: str, solid: Solid, mount: Any) -> Element:
    element = child(link, role, name=f"{role}_{len(link)}")
    add_pose(element, mount * pin.SE3(solid.origin))
    shape = child(child(element, "geometry"), solid.kind)
    if solid.mesh is not None:
        child(shape, "uri", str(solid.mesh.absolute()))
        child(shape, "scale", solid.size)
    elif solid.kind == "box":
        child(shape, "size", solid.size)
    else:
        for tag, length in zip(("radius", "length"), solid.size, strict=False):
            child(shape, tag, length)
    return element


def add_collision(link: Element, solid: Solid, friction: float) -> Element:
    """Add a <collision>, and return it."""
    collision = _add_shape(link, "collision", solid, pin.SE3.Identity())
    surface = child(child(child(collision, "surface"), "friction"), "ode")
    child(surface, "mu", friction)
    child(surface, "mu2", friction)
    return collision


def add_visual(link: Element, solid: Solid, mount: Any) -> None:
    """Add a <visual> of a solid whose frame is at `mount` in the link's."""
    visual = _add_shape(link, "visual", solid, mount)
    # COLLADA brings its own colours; anything else without a material is drawn black.
    if solid.mesh is None or solid.mesh.suffix.lower() != ".dae":
        material = child(visual, "material")
        child(material, "ambient", solid.colour or _GREY)
        child(material, "diffuse", solid.colour or _GREY)
