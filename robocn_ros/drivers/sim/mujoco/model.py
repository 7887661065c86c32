"""Writing a PhysicsBody as MJCF. Parts are numbered, so a user's names never reach MuJoCo."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import pinocchio as pin
from lxml import etree
from lxml.etree import Element

from robocn_ros.core.rotations import to_quaternion
from robocn_ros.drivers.sim.body import PHYSICS_STEP, Collider, PhysicsBody, link_shapes
from robocn_ros.drivers.sim.xml_text import child
from robocn_ros.terrain.courses.course import Course

# Contacts and joint stops are as hard as the step allows. A high impratio then keeps a foot inside
# its friction cone from creeping, which MuJoCo's soft contacts otherwise do.
_SOLREF = (4 * PHYSICS_STEP, 1.0)
_SOLIMP = (0.95, 0.99, 0.001)
_IMPRATIO = 10
VISUAL_GROUP, ROBOT_GROUP = 4, 5
"""The geom groups of the robot's looks and of its colliders. MuJoCo shows neither unasked."""
_FOOT, _BODY, _GREY = (0.9, 0.5, 0.15, 1.0), (0.3, 0.45, 0.65, 1.0), (0.45, 0.47, 0.5, 1.0)


def write_mjcf(body: PhysicsBody, friction: float, *, floor: bool, visuals: bool) -> str:
    """The robot in its first pose, on its course. It collides with that and not with itself."""
    root = Element("mujoco")
    child(root, "compiler", angle="radian", inertiafromgeom="false", balanceinertia="true")
    child(
        root,
        "option",
        timestep=PHYSICS_STEP,
        integrator="implicitfast",
        cone="elliptic",
        impratio=_IMPRATIO,
    )
    defaults = child(root, "default")
    child(defaults, "geom", friction=(friction, 0, 0), solref=_SOLREF, solimp=_SOLIMP)
    child(defaults, "joint", solreflimit=_SOLREF, solimplimit=_SOLIMP)
    child(defaults, "equality", solref=_SOLREF, solimp=_SOLIMP)
    assets, world = child(root, "asset"), child(root, "worldbody")
    _add_scenery(root, assets, world)
    if floor:
        plane = {"pos": (0, 0, body.course.floor), "size": (0, 0, 1), "material": "floor"}
        child(world, "geom", type="plane", **plane)
    _add_course(world, body.course)

    elements = [world]
    for joint in range(1, body.model.njoints):
        elements.append(_add_link(elements[body.model.parents[joint]], body, joint))
    for collider in body.colliders:
        colour = _FOOT if body.foot_of[collider.body] >= 0 else _BODY
        _add_geom(elements[collider.body], assets, collider, group=ROBOT_GROUP, rgba=colour)
    for shape in (list(link_shapes(body.robot, "visuals")) or body.colliders) if visuals else ():
        looks = {"group": VISUAL_GROUP, "rgba": shape.solid.colour or _GREY}
        _add_geom(elements[shape.body], assets, shape, contype=0, **looks)
    couplings = child(root, "equality")
    for mimic in body.robot.mimics:
        child(
            couplings,
            "joint",
            joint1=f"joint{mimic.joint}",
            joint2=f"joint{mimic.source}",
            polycoef=(mimic.offset, mimic.multiplier, 0, 0, 0),
        )
    for loop in body.robot.loops:
        for joint, point in zip(loop.passive, loop.pins, strict=True):
            child(elements[2 + joint], "site", name=f"pin{joint}", pos=point)
        child(couplings, "connect", site1=f"pin{loop.passive[0]}", site2=f"pin{loop.passive[1]}")
    _add_motors(child(root, "actuator"), body)
    return etree.tostring(root, encoding="unicode")


def placed(placement: pin.SE3) -> dict[str, Any]:
    """A placement as the attributes of a body, a geom or a frame."""
    x, y, z, w = to_quaternion(placement.rotation)
    return {"pos": placement.translation, "quat": (w, x, y, z)}


def _add_scenery(root: Element, assets: Element, world: Element) -> None:
    child(child(root, "visual"), "headlight", ambient=(0.4, 0.4, 0.4), diffuse=(0.5, 0.5, 0.5))
    tiles = {"rgb1": (0.8, 0.8, 0.8), "rgb2": (0.7, 0.7, 0.72), "width": 64, "height": 64}
    child(assets, "texture", name="tiles", type="2d", builtin="checker", **tiles)
    child(assets, "material", name="floor", texture="tiles", texuniform="true", texrepeat=(5, 5))
    sky = {"rgb1": (0.6, 0.72, 0.88), "rgb2": (1, 1, 1), "width": 16, "height": 96}
    child(assets, "texture", type="skybox", builtin="gradient", **sky)
    sun = {"dir": (0.3, 0.3, -1), "diffuse": (0.3, 0.3, 0.3)}
    child(world, "light", directional="true", castshadow="false", **sun)


def _add_course(world: Element, course: Course) -> None:
    if course.boxes:
        # In a body of their own, which the broad phase passes over until the robot is near.
        holder = child(world, "body")
        for box in course.boxes:
            place = placed(pin.XYZQUATToSE3(np.array([*box.centre, *box.orientation])))
            half = np.multiply(box.size, 0.5)
            child(holder, "geom", type="box", size=half, rgba=box.colour, **place)


def _add_link(parent: Element, body: PhysicsBody, joint: int) -> Element:
    is_root = joint == 1
    placement = pin.XYZQUATToSE3(body.first_q[:7]) if is_root else body.model.jointPlacements[joint]
    link = child(parent, "body", name=f"body{joint}", **placed(placement))
    inertia = body.model.inertias[joint]
    moments, axes = np.linalg.eigh(inertia.inertia)
    principal = pin.SE3(axes * np.linalg.det(axes), inertia.lever)
    child(link, "inertial", mass=inertia.mass, diaginertia=moments, **placed(principal))
    if not is_root:
        _add_joint(link, body, joint - 2)
    elif body.robot.guided:
        child(link, "joint", type="slide", axis=placement.rotation[2])
    else:
        child(link, "freejoint")
    return link


def _add_joint(link: Element, body: PhysicsBody, index: int) -> None:
    robot = body.robot
    details: dict[str, Any] = {}
    if math.isfinite(robot.lower[index]) and robot.lower[index] < robot.upper[index] < math.inf:
        details["range"] = (robot.lower[index], robot.upper[index])
    if robot.actuated[index]:
        details["actuatorfrcrange"] = (-robot.effort[index], robot.effort[index])
        # A rotor's inertia: just enough that the servo's gains suit the step on the lightest link.
        details["armature"] = PHYSICS_STEP * (
            body.damping[index] + PHYSICS_STEP * body.stiffness[index]
        )
    elif spring := robot.passive.get(robot.joint_names[index]):
        details.update(stiffness=spring.stiffness, damping=spring.damping)
    joint = robot.description.moving[index]
    kind = "slide" if joint.kind == "prismatic" else "hinge"
    child(link, "joint", name=f"joint{index}", type=kind, axis=joint.axis, **details)


def _add_geom(link: Element, assets: Element, collider: Collider, **details: object) -> None:
    solid = collider.solid
    shape = placed(pin.SE3(solid.origin))
    if collider.hull is not None:
        shape["mesh"] = f"mesh{len(assets)}"
        child(assets, "mesh", name=shape["mesh"], vertex=collider.hull)
    else:
        halves = {"box": (0.5, 0.5, 0.5), "sphere": (1.0,)}.get(solid.kind, (1.0, 0.5))
        shape["size"] = np.multiply(solid.size, halves)
    child(link, "geom", type=solid.kind, conaffinity=0, **shape, **details)


def _add_motors(actuators: Element, body: PhysicsBody) -> None:
    """Give each joint a motor whose torque falls in a line from `effort` to 0 at `speed`.

    As in a DC motor, a drive that saturates at `effort` works against a back-EMF. The drive also
    cancels the back-EMF while it can, which leaves the plain PD law inside the curve. That law is
    the drive's bias, set with each command, so that MuJoCo integrates its damping implicitly.
    """
    robot = body.robot
    back_emf = robot.effort / robot.speed
    servos = np.flatnonzero(robot.actuated)
    for index in servos:
        limits = (-robot.effort[index], robot.effort[index])
        child(actuators, "general", joint=f"joint{index}", biastype="affine", forcerange=limits)
    for index in servos:
        bias = (0, 0, -back_emf[index])
        child(actuators, "general", joint=f"joint{index}", biastype="affine", biasprm=bias)
