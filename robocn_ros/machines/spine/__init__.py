"""The spine: a snake or a fish, built in or from a URDF."""

from robocn_ros.locomotion.motion import Motion
from robocn_ros.machines.machine import Machine
from robocn_ros.machines.spine.exact import ExactSpine
from robocn_ros.machines.spine.robot import spine_robot
from robocn_ros.machines.spine.settings import SpineSettings
from robocn_ros.machines.spine.shapes import spine_shapes
from robocn_ros.machines.spine.smooth import SmoothSpine
from robocn_ros.model.robot import Robot


def _motion(robot: Robot, settings: SpineSettings) -> Motion:
    return SmoothSpine(robot, settings) if settings.smooth else ExactSpine(robot, settings)


MACHINE = Machine(
    name="spine",
    settings_type=SpineSettings,
    robot=spine_robot,
    motion=_motion,
    shapes=spine_shapes,
)
