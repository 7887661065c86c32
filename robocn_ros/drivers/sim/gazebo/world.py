"""The world that Gazebo loads: the user's or a level floor, with the robot standing in it."""

from __future__ import annotations

import copy
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import pinocchio as pin
from lxml import etree
from lxml.etree import Element

from robocn_ros.core.arrays import GRAVITY
from robocn_ros.core.errors import InputError, SettingsError
from robocn_ros.drivers.sim.body import PHYSICS_STEP
from robocn_ros.drivers.sim.gazebo.model import (
    GazeboModel,
    add_collision,
    add_pose,
    add_visual,
    hull_stl,
)
from robocn_ros.drivers.sim.gazebo.window import add_window
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.drivers.sim.xml_text import child
from robocn_ros.model.description import Solid
from robocn_ros.model.formats.xml_tree import read_xml
from robocn_ros.terrain.courses.course import Course

_LARGEST_WORLD = 50_000_000

_FLOOR = """<sdf version="1.9"><world name="robocn_{}">
  <scene><ambient>0.6 0.6 0.6</ambient><background>0.8 0.85 0.9</background></scene>
  <light name="sun" type="directional">
    <cast_shadows>true</cast_shadows><direction>-0.4 0.2 -0.9</direction>
    <diffuse>0.8 0.8 0.8 1</diffuse>
  </light>
  <model name="robocn_floor"><static>true</static><link name="floor">
    <collision name="floor">
      <geometry><plane><normal>0 0 1</normal><size>200 200</size></plane></geometry>
      <surface><friction><ode><mu>100</mu><mu2>100</mu2></ode></friction></surface>
    </collision>
    <visual name="floor">
      <geometry><plane><normal>0 0 1</normal><size>200 200</size></plane></geometry>
      <material><ambient>0.7 0.7 0.7 1</ambient><diffuse>0.7 0.7 0.7 1</diffuse></material>
    </visual>
  </link></model>
</world></sdf>"""


def add_system(parent: Element, file: str, name: str) -> Element:
    """Add one of Gazebo's own plugins."""
    return child(
        parent, "plugin", filename=f"gz-sim-{file}-system", name=f"gz::sim::systems::{name}"
    )


def write_world(path: Path, robot: GazeboModel, trial: TrialSettings, *, paced: bool) -> str:
    """Save the world with the robot in it, and return the world's name.

    Args:
        paced: Gazebo keeps real time and serves other programs, instead of being stepped by us.
    """
    root, model = _read(trial.world), copy.deepcopy(robot.element)
    world = root.find("world")
    if root.tag != "sdf" or world is None or not world.get("name"):
        raise SettingsError(
            f"{trial.world} is not an SDF file with a named <world> in it", setting="world"
        )

    # Gazebo's topics are named after the world, and hold only such characters.
    world.set("name", re.sub(r"[^A-Za-z0-9_.-]", "_", world.attrib["name"]))

    # The servos are tuned for this step. Gazebo reads only the first <physics>.
    physics = world.find("physics")
    if physics is None:
        physics = child(world, "physics", name="robocn", type="ignored")
    _set(physics, "max_step_size", PHYSICS_STEP)
    if not paced or physics.find("real_time_factor") is None:
        _set(physics, "real_time_factor", float(paced))
    spawn = trial.spawn_placement()
    if trial.slope or world.find("gravity") is None:
        up = spawn.rotation @ pin.exp3(np.array(trial.uphill_axis()))[2]
        _set(world, "gravity", -GRAVITY * up)

    systems = {"physics": "Physics"}
    if paced or trial.gui:
        systems |= {"user-commands": "UserCommands", "scene-broadcaster": "SceneBroadcaster"}
    for kind in ("imu", "contact"):
        if model.find(f"link/sensor[@type='{kind}']") is not None:
            systems[kind] = kind.title()
    present = [each.get("name", "") for each in world.findall("plugin") + model.findall("plugin")]
    for file, name in systems.items():
        if not any(each.endswith(f"::{name}") for each in present):
            add_system(world, file, name)

    if model.get("name") in {each.get("name") or each.findtext("name") for each in world}:
        raise SettingsError(
            f"{trial.world} already has a {model.get('name')} in it", setting="world"
        )
    _add_course(world, robot.course, spawn)
    add_pose(model, spawn * robot.placement)
    world.append(model)
    if trial.gui and world.find("gui") is None:
        add_window(world, spawn * robot.placement, robot.size)
    for file, hull in robot.hulls.items():
        path.with_name(file).write_bytes(hull_stl(hull))
    etree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)
    return world.attrib["name"]


def _add_course(world: Element, course: Course, spawn: pin.SE3) -> None:
    if not course.boxes:
        return
    model = child(world, "model", name="robocn_terrain")
    child(model, "static", "true")
    add_pose(model, spawn)
    link = child(model, "link", name="terrain")
    for box in course.boxes:
        origin = pin.XYZQUATToSE3(np.array([*box.centre, *box.orientation])).homogeneous
        solid = Solid("box", origin, box.size, colour=box.colour)
        add_collision(link, solid, 100.0)  # The lower of two coefficients applies.
        add_visual(link, solid, pin.SE3.Identity())


def _read(name: str) -> Element:
    if not name:
        # Two worlds of one name would publish their clocks on one topic.
        return etree.fromstring(_FLOOR.format(os.getpid()))
    path = Path(name).expanduser().absolute()
    try:
        root = read_xml(path, _LARGEST_WORLD)
    except InputError as error:
        raise SettingsError(str(error), setting="world") from None
    # Gazebo loads a copy from another folder.
    for address in root.iter("uri"):
        text = (address.text or "").strip().removeprefix("file://")
        if text and "://" not in text and (path.parent / text).exists():
            address.text = str(path.parent / text)
    return root


def _set(parent: Element, tag: str, value: Any) -> None:
    for old in parent.findall(tag):
        parent.remove(old)
    child(parent, tag, value)
