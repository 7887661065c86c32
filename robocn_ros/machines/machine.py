"""What a machine supplies to the node, the viewer and the command line."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.state import State
from robocn_ros.locomotion.motion import Motion
from robocn_ros.model.robot import Robot
from robocn_ros.scene.shapes import Shape


@dataclass(frozen=True)
class Machine:
    """One kind of robot. Each callable is given an instance of `settings_type`.

    Attributes:
        robot: Builds the body from the settings. Its second argument is the text of the
            robot_description topic when the `urdf` setting is "topic", and otherwise None.
        motion: Builds the exact or the smooth motion, as the settings choose.
        shapes: What to draw besides the support, the centre of mass and the loads.
        actions: Extra Trigger services by name. Each acts on the motion and returns a reply,
            or raises a RobocnError.
    """

    name: str
    settings_type: type[MachineSettings]
    robot: Callable[[Any, str | None], Robot]
    motion: Callable[[Robot, Any], Motion]
    shapes: Callable[[Robot, Any, State], list[Shape]] = lambda robot, settings, state: []
    actions: Mapping[str, Callable[[Any], str]] = field(default_factory=dict)
