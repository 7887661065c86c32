"""The walker: a built-in quadruped or biped, or any legged URDF."""

from __future__ import annotations

from robocn_ros.locomotion.gait.settings import Style
from robocn_ros.locomotion.legged import LeggedMotion
from robocn_ros.locomotion.motion import Motion
from robocn_ros.machines.limbs import load_body
from robocn_ros.machines.machine import Machine
from robocn_ros.machines.walker.body import standing_height, walker_limbs, walker_urdf
from robocn_ros.machines.walker.exact import ExactWalker
from robocn_ros.machines.walker.settings import WalkerSettings
from robocn_ros.model.load import load_legged_robot, users_urdf
from robocn_ros.model.robot import Robot


def _robot(settings: WalkerSettings, topic_text: str | None) -> Robot:
    if not settings.urdf:
        return load_body(walker_urdf(settings), walker_limbs(settings), standing_height(settings))
    return load_legged_robot(
        users_urdf(settings.urdf, settings.xacro_args, topic_text),
        feet=settings.feet,
        forward=settings.forward,
        up=settings.up,
        knee=settings.knee,
        height=settings.height,
        stance=settings.stance_positions() or None,
        speed=settings.joint_speed,
        effort=settings.joint_effort,
        file_limits=bool(settings.file_limits),
    )


def _motion(robot: Robot, settings: WalkerSettings) -> Motion:
    if not settings.smooth:
        return ExactWalker(robot, settings)
    if settings.urdf:
        return LeggedMotion(robot, settings, Style())
    roll, pitch = settings.size("roll_limit"), settings.size("pitch_limit")
    return LeggedMotion(robot, settings, Style(roll_limit=roll, pitch_limit=pitch))


MACHINE = Machine("walker", WalkerSettings, _robot, _motion)
