"""Loading a spine, built-in or a user's. Its feet are its free wheels, or else its links."""

from __future__ import annotations

import dataclasses
import functools

import numpy as np

from robocn_ros.core.errors import RobotError
from robocn_ros.machines.spine.body import SERVO, spine_urdf
from robocn_ros.machines.spine.chain import SpineChain, find_chain
from robocn_ros.machines.spine.settings import SpineSettings
from robocn_ros.model.load import load_robot, users_urdf
from robocn_ros.model.robot import Robot, Spring

_COASTING_TIME = 0.6  # s for the wheels' drag to slow the body by 1/e, if the file gives none
_FULL_EFFORT_AT = 0.1  # rad of error, for the servos of a simulated chain
_DAMPING_TIME = 0.02  # s


def spine_robot(settings: SpineSettings, topic_text: str | None = None) -> Robot:
    """Build the body that the settings describe."""
    if settings.urdf:
        text = users_urdf(settings.urdf, settings.xacro_args, topic_text)
    else:
        text = spine_urdf(settings)

    # Which joints are wheels is only known once the file has been read.
    draft = load_robot(text)
    chain = chain_of(draft, settings)
    poses = draft.description.poses()
    passive = {}
    for wheel in chain.wheels:
        radius = chain.above_floor(poses[wheel.child][:3, 3])
        drag = draft.mass * radius**2 / (_COASTING_TIME * len(chain.wheels))
        passive[wheel.name] = Spring(damping=wheel.damping or drag)
    links = [chain.head, *(hinge.link for hinge in chain.hinges)]
    feet = [wheel.child for wheel in chain.wheels] or [links[i] for i in long_links(chain)]
    robot = load_robot(text, feet=feet, passive=passive)

    hinges = [hinge.joint for hinge in chain.hinges]
    for joint in hinges:
        if not robot.lower[joint] < 0.0 < robot.upper[joint]:
            raise RobotError(f"joint {robot.joint_names[joint]} must bend both ways from zero")
    stance, stiffness = robot.stance.copy(), robot.stiffness.copy()
    stance[hinges] = 0.0
    stiffness[hinges] = np.maximum(stiffness, robot.effort / _FULL_EFFORT_AT)[hinges]
    return dataclasses.replace(
        robot,
        upright=chain.upright,
        stance=stance,
        rest=stance,
        stiffness=stiffness,
        damping=_DAMPING_TIME * stiffness,
        warnings=robot.warnings + _warnings(chain, settings),
    )


def chain_of(robot: Robot, settings: SpineSettings) -> SpineChain:
    """The robot's chain of joints."""
    return _chain(robot, None if settings.urdf else settings.length)


@functools.lru_cache(maxsize=1)  # Shapes ask on every frame.
def _chain(robot: Robot, length: float | None) -> SpineChain:
    return find_chain(robot.description, length)


def long_links(chain: SpineChain) -> list[int]:
    """The links from the head back, as indices, leaving out the knuckles of two-axis joints."""
    stations = [0.0, *(hinge.station for hinge in chain.hinges), chain.length]
    return [int(index) for index in np.flatnonzero(np.diff(stations) > 1e-3 * chain.length)]


def _warnings(chain: SpineChain, settings: SpineSettings) -> tuple[str, ...]:
    if settings.urdf and not chain.wheels and settings.gait == "slither":
        return ("The chain has no passive wheels: on a plain floor, slither will barely move it.",)
    if not settings.urdf and settings.length / settings.segments < SERVO.length:
        return (f"A link is too short to hold a {SERVO.name}: raise length or lower segments.",)
    return ()
