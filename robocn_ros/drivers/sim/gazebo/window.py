"""The layout of Gazebo's window. Its own camera starts 8 m off, where a small robot is a speck."""

from __future__ import annotations

from typing import Any

import numpy as np
import pinocchio as pin
from lxml.etree import Element

from robocn_ros.drivers.sim.xml_text import child

_UNSEEN = ("GzSceneManager", "InteractiveViewControl", "CameraTracking", "EntityContextMenuPlugin")


def add_window(world: Element, robot_placement: Any, size: float) -> None:
    """Look at a robot of that size in metres, from its right and a little ahead."""
    gui = child(world, "gui")
    view = _add_plugin(gui, "MinimalScene", "docked")
    child(view[0], "title", "3D View")
    angles = (0.0, 0.35, 2.0)
    back = pin.rpy.rpyToMatrix(*angles) @ np.array([-3.0 * size, 0.0, 0.0])
    child(view, "engine", "ogre2")
    child(view, "scene", "scene")
    child(view, "background_color", (0.8, 0.85, 0.9))
    child(view, "camera_pose", (*(robot_placement.translation + back), *angles))
    child(child(view, "camera_clip"), "near", 0.02)
    for name in _UNSEEN:
        _add_plugin(gui, name, "floating")
    control = _add_plugin(gui, "WorldControl", "floating", width=121, height=72)
    anchors = child(control[0], "anchors", target="3D View")
    for side in ("left", "bottom"):
        child(anchors, "line", own=side, target=side)
    child(control, "play_pause", "true")
    child(control, "start_paused", "false")
    child(control, "use_event", "true")


def _add_plugin(gui: Element, name: str, state: str, width: int = 5, height: int = 5) -> Element:
    plugin = child(gui, "plugin", filename=name, name=name)
    layout = child(plugin, "gz-gui")
    child(layout, "property", state, key="state", type="string")
    child(layout, "property", "false", key="showTitleBar", type="bool")
    if state == "floating":
        child(layout, "property", "false", key="resizable", type="bool")
        child(layout, "property", width, key="width", type="double")
        child(layout, "property", height, key="height", type="double")
    return plugin
