"""A user's own MJCF scene, round the robot."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from robocn_ros.core.errors import InputError, SettingsError
from robocn_ros.drivers.sim.mujoco.model import ROBOT_GROUP, VISUAL_GROUP, placed
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.model.formats.xml_tree import read_xml, xml_text


def compile_with_scene(mujoco: Any, mjcf: str, trial: TrialSettings) -> Any:
    """MuJoCo's model of `mjcf` in the file `trial.world`, whose own options are left out."""
    path = Path(trial.world).expanduser().absolute()
    try:
        root = read_xml(path)
    except InputError as error:
        raise SettingsError(str(error), setting="world") from None
    if root.tag != "mujoco":
        hint = ": an SDF world is for Gazebo" if root.tag == "sdf" else ""
        raise SettingsError(f"{path} is not an MJCF scene, in <mujoco>{hint}", setting="world")
    for option in root.findall("option") + root.findall("keyframe"):
        root.remove(option)
    for include in root.iter("include"):
        include.set("file", str(path.parent / include.get("file", "")))

    spec = mujoco.MjSpec.from_string(mjcf)
    frame = spec.worldbody.add_frame(**placed(trial.spawn_placement().inverse()))
    try:
        scene = mujoco.MjSpec.from_string(xml_text(root))
        scene.modelfiledir = f"{path.parent}/"
        if len(scene.actuators):
            raise ValueError("it has actuators: leave its robot out, as robocn brings its own")
        for geom in scene.geoms:
            geom.group = min(geom.group, VISUAL_GROUP - 1)
        spec.attach(scene, prefix="scene/", frame=frame)
        model = spec.compile()
    except ValueError as error:
        reason = " ".join(str(error).removeprefix("Error: ").split())
        raise SettingsError(f"{path}: {reason:.400}", setting="world") from None
    # Of two geoms, the one of higher priority gives the contact its friction: the lower, here.
    others = model.geom_group != ROBOT_GROUP
    model.geom_priority[:] = np.where(others, 2 * (model.geom_friction[:, 0] < trial.friction), 1)
    model.geom_condim[:] = np.maximum(model.geom_condim, 3)
    return model
