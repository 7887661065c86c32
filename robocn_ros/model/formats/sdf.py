"""SDFormat 1.4 to 1.12: one model's links, joints and frames.

No library would do. libsdformat has Python bindings on neither Humble nor Jazzy, nor on PyPI, and
Pinocchio is built without it. `rod` 0.5 has no rosdep key, needs Gazebo for files before 1.7, and
ignores `degrees` and `expressed_in`. The tests hold this reader to what libsdformat writes.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pinocchio as pin
from lxml.etree import Element

from robocn_ros.core.arrays import Floats
from robocn_ros.core.errors import RobotError, suggestion
from robocn_ros.model.description import Description, Follows, Joint, Link, Loop, Solid
from robocn_ros.model.formats.packages import find_mesh
from robocn_ros.model.formats.urdf_reader import MOST_LINKS, SIZES, quaternion_rotation
from robocn_ros.model.formats.xml_tree import fault, name_of, numbers, read_xml

_MODEL = "__model__"
_DEEPEST = 8
_AXES = {
    "fixed": (),
    "revolute": ("axis",),
    "continuous": ("axis",),
    "prismatic": ("axis",),
    "universal": ("axis", "axis2"),
    "revolute2": ("axis", "axis2"),
    "ball": ("x", "y", "z"),
}


class _Entity(NamedTuple):
    """A model, link, joint or frame. Names in it are relative to `scope`, such as "arm::"."""

    element: Element
    scope: str
    folder: Path
    is_old: bool = False  # Version 1.4, where every axis is in the model's frame.


def read_sdf(root: Element, folder: Path) -> Description:
    """The file's model; of a world's, the one with most joints. `folder` is the file's.

    Raises:
        RobotError: naming the cause and the line.
    """
    models = root.findall("model") + root.findall("world/model")
    if not models:
        raise fault(root, "this SDF has no <model>: give the robot's own file, such as model.sdf")
    model = max(models, key=lambda each: len(each.findall(".//joint")))
    graph = _FrameGraph(_Entity(model, "", folder, root.get("version") == "1.4"))
    return graph.description(name_of(model))


def _text(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()


def _number(element: Element | None, path: str, default: float = 0.0) -> float:
    return numbers(None if element is None else element.find(path), None, default)[0]


def _is_true(text: str | None) -> bool:
    return (text or "").strip().lower() in ("true", "1")


def _seen_from(frame: Floats, pose: Floats) -> Floats:
    return np.asarray(np.linalg.solve(frame, pose), dtype=np.float64)


def _local_pose(parent: Element | None) -> Floats:
    element, pose = None if parent is None else parent.find("pose"), np.eye(4)
    if element is not None and element.get("rotation_format") == "quat_xyzw":
        values = numbers(element, None, 0, 0, 0, 0, 0, 0, 1)
        pose[:3, :3] = quaternion_rotation(element, values[3:])
    else:
        values = numbers(element, None, 0, 0, 0, 0, 0, 0)
        unit = math.pi / 180 if element is not None and _is_true(element.get("degrees")) else 1.0
        pose[:3, :3] = pin.rpy.rpyToMatrix(unit * np.array(values[3:]))
    pose[:3, 3] = values[:3]
    return pose


class _FrameGraph:
    """Everything that has a name in a model, with nested and included models flattened."""

    def __init__(self, model: _Entity) -> None:
        self._entities: dict[str, _Entity] = {}
        self._poses: dict[str, Floats] = {_MODEL: np.eye(4)}
        self._links: dict[str, _Entity] = {}
        self._joints: dict[str, _Entity] = {}
        self._collect(model)

    def _collect(self, model: _Entity) -> None:
        if model.scope.count("::") > _DEEPEST:
            raise fault(model.element, f"models are nested deeper than the limit of {_DEEPEST}")
        for element in model.element.iterchildren("link", "joint", "frame", "model", "include"):
            entity = inner = model._replace(element=element)
            if element.tag == "include":
                inner = self._included(entity)
                if element.find("pose") is None:
                    entity = model._replace(element=inner.element)
            name = model.scope + (_text(element, "name") or name_of(inner.element))
            if len(self._entities) > 3 * MOST_LINKS:
                raise fault(element, f"there are more links than the limit of {MOST_LINKS}")
            if element.tag in ("link", "joint"):
                kind = self._links if element.tag == "link" else self._joints
                if kind.setdefault(name, entity) is not entity:
                    raise fault(element, f"there are two {element.tag!s}s called {name:.80}")
            if name not in self._entities or element.tag == "link":  # Before 1.7 names could clash.
                self._entities[name] = entity
            if inner.element.tag == "model":
                self._entities[f"{name}::{_MODEL}"] = entity
                self._collect(inner._replace(scope=f"{name}::"))

    def _included(self, include: _Entity) -> _Entity:
        element, address = include.element, _text(include.element, "uri")
        if _is_true(element.get("merge")) or element.find("placement_frame") is not None:
            raise fault(element, "expand a merged or placed <include> first, with `gz sdf -p`")
        file = find_mesh(f"{address}/model.sdf", include.folder) or find_mesh(
            address, include.folder
        )
        root = read_xml(file) if file else None
        if not file or root is None or (model := root.find("model")) is None:
            raise fault(element, f"{address:.200} was not found: set GZ_SIM_RESOURCE_PATH")
        return _Entity(model, "", file.parent, root.get("version") == "1.4")

    def _find(self, entity: _Entity, name: str) -> _Entity:
        if (found := self._entities.get(entity.scope + name)) is None:
            hint = suggestion(entity.scope + name, self._entities)
            raise fault(entity.element, f"no link or frame is called {name:.80}{hint}")
        return found

    def _frame(self, entity: _Entity, name: str) -> Floats:
        """The pose in the model of a frame that `entity` names."""
        if name == "world":
            return np.eye(4)
        if entity.scope + name not in self._poses:
            self._poses[entity.scope + name] = self._pose(self._find(entity, name))
        return self._poses[entity.scope + name]

    def _pose(self, entity: _Entity, default: str = "") -> Floats:
        element = entity.element
        pose = element.find("pose")
        base = "" if pose is None else pose.get("relative_to") or pose.get("frame")
        base = base or default or _text(element, "child") or element.get("attached_to") or _MODEL
        return self._frame(entity, base) @ _local_pose(element)

    def _link_at(self, entity: _Entity, name: str) -> str:
        """The link that a frame is attached to."""
        if name == "world" or entity.scope + name in self._links:
            return name if name == "world" else entity.scope + name
        found = None if name == _MODEL else self._find(entity, name)
        if found is None or found.element.tag in ("model", "include"):
            scope = entity.scope + ("" if found is None else f"{name}::")
            return next((link for link in self._links if link.startswith(scope)), "world")
        above = _text(found.element, "child") or found.element.get("attached_to") or _MODEL
        return self._link_at(found, above)

    def description(self, name: str) -> Description:
        try:
            return self._description(name)
        except RecursionError:
            raise RobotError("frames are placed relative to each other in a circle") from None

    def _description(self, name: str) -> Description:
        ends = {
            joint: [self._link_at(each, _text(each.element, end)) for end in ("parent", "child")]
            for joint, each in self._joints.items()
        }
        ends = {joint: pair for joint, pair in ends.items() if set(pair) <= self._links.keys()}
        if not self._links:
            raise RobotError("the model has no links")
        root = min(self._links, key={child for _, child in ends.values()}.__contains__)
        # A link's frame is that of the joint that carries it, as URDF has it.
        frames = {root: self._pose(self._links[root])}
        links, joints, loops = {}, [], []
        while ready := [joint for joint, pair in ends.items() if frames.keys() & pair]:
            ready = [joint for joint in ready if ends[joint][0] in frames] or ready[:1]
            for joint in ready:
                pose, (parent, child) = self._pose(self._joints[joint]), ends.pop(joint)
                if parent in frames and child in frames:
                    a, b = (_seen_from(frames[end], pose)[:3, 3] for end in (parent, child))
                    loops.append(Loop(joint, (parent, child), (a, b)))
                    continue
                chain = list(self._chain(joint, pose))
                if child in frames:  # The joint points at the root, so it is turned round.
                    parent, child = child, parent
                    chain = [replace(each, axis=-each.axis) for each in chain[::-1]]
                origin, frames[child] = _seen_from(frames[parent], pose), pose
                for each in chain:
                    below = child if each is chain[-1] else f"{each.name}_frame"
                    joints.append(replace(each, parent=parent, child=below, origin=origin))
                    links[below], parent, origin = Link(below), below, np.eye(4)
        links |= {link: self._link(link, frames.get(link, np.eye(4))) for link in self._links}
        return Description(name, "", root, links, tuple(joints), loops=tuple(loops))

    def _chain(self, name: str, pose: Floats) -> Iterator[Joint]:
        """A joint for each axis, yet to be given its links and its origin."""
        entity = self._joints[name]
        element, kind = entity.element, entity.element.get("type", "")
        if kind not in _AXES:
            raise fault(element, f"joint {name}: type must be one of {', '.join(_AXES)}")
        blank = Joint(name, "fixed", "", "", np.eye(4), np.eye(3)[0])
        if kind == "fixed":
            yield blank
        for index, tag in enumerate(_AXES[kind]):
            axis, direction = element.find(tag), np.eye(3)[index if kind == "ball" else 2]
            follows = None
            if axis is not None:
                xyz, mimic = axis.find("xyz"), axis.find("mimic")
                direction = np.array(numbers(xyz, None, 0, 0, 1))
                in_model = entity.is_old or _is_true(axis.findtext("use_parent_model_frame"))
                if frame := _MODEL if in_model else xyz is not None and xyz.get("expressed_in"):
                    direction = pose[:3, :3].T @ self._frame(entity, frame)[:3, :3] @ direction
                if mimic is not None:
                    factor = _number(mimic, "multiplier", 1.0)
                    offset = _number(mimic, "offset") - factor * _number(mimic, "reference")
                    follows = Follows(entity.scope + mimic.get("joint", ""), factor, offset)
            lower, upper = _number(axis, "limit/lower", -1e16), _number(axis, "limit/upper", 1e16)
            is_free = kind == "continuous" or upper - lower >= 1e16
            effort, speed = _number(axis, "limit/effort"), _number(axis, "limit/velocity")
            yield replace(
                blank,
                name=name if tag == "axis" else f"{name}_{tag}",
                kind="prismatic" if kind == "prismatic" else "revolute",
                axis=direction,
                lower=-math.inf if is_free else lower,
                upper=math.inf if is_free else upper,
                speed=speed if 0 < speed < math.inf else 0.0,
                effort=effort if 0 < effort < math.inf else 0.0,
                damping=_number(axis, "dynamics/damping"),
                friction=_number(axis, "dynamics/friction"),
                follows=follows,
                passive=kind == "ball",
            )

    def _link(self, name: str, frame: Floats) -> Link:
        entity = self._links[name]
        inertial = entity.element.find("inertial")
        centre = _seen_from(frame, self._pose(entity) @ _local_pose(inertial))
        inertia = np.array(
            [[_number(inertial, f"inertia/i{min(a, b)}{max(a, b)}") for b in "xyz"] for a in "xyz"]
        )
        return Link(
            name,
            _number(inertial, "mass"),
            centre[:3, 3],
            centre[:3, :3] @ inertia @ centre[:3, :3].T,
            tuple(self._solids(entity, "visual", frame)),
            tuple(self._solids(entity, "collision", frame)),
        )

    def _solids(self, link: _Entity, tag: str, frame: Floats) -> Iterator[Solid]:
        for element in link.element.findall(tag):
            shape = element.find("geometry/*")
            if shape is None or shape.tag not in SIZES:
                continue
            kind: Any = shape.tag
            size = sum((numbers(shape.find(part), None, *usual) for part, usual in SIZES[kind]), ())
            mesh = None
            if address := _text(shape, "uri"):
                missing = link.folder / address.rpartition("://")[2]
                mesh = find_mesh(address, link.folder) or missing
            colour: Any = None
            if count := len(_text(element, "material/diffuse").split()):
                colour = (*numbers(element.find("material/diffuse"), None, *[1.0] * count), 1.0)[:4]
            pose = self._pose(link._replace(element=element), name_of(link.element))
            yield Solid(kind, _seen_from(frame, pose), size, mesh, colour)
