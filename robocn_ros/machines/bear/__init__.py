"""The bear: four flat soles that strike with the heel and roll off the toe."""

from __future__ import annotations

from robocn_ros.locomotion.motion import Motion
from robocn_ros.machines.bear.body import bear_limbs, bear_urdf
from robocn_ros.machines.bear.exact import ExactBear
from robocn_ros.machines.bear.settings import BearSettings
from robocn_ros.machines.bear.smooth import smooth_bear
from robocn_ros.machines.limbs import load_body
from robocn_ros.machines.machine import Machine
from robocn_ros.model.robot import Robot


def _robot(settings: BearSettings, topic_text: str | None) -> Robot:
    return load_body(bear_urdf(settings), bear_limbs(settings), settings.standing_height())


def _motion(robot: Robot, settings: BearSettings) -> Motion:
    return smooth_bear(robot, settings) if settings.smooth else ExactBear(robot, settings)


MACHINE = Machine("bear", BearSettings, _robot, _motion)
