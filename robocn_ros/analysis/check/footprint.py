"""The footprint that a navigation stack should keep clear."""

from __future__ import annotations

import numpy as np

from robocn_ros.core.arrays import Floats
from robocn_ros.model.description import moved
from robocn_ros.model.robot import Robot

_SWAY = 0.15  # of the hip height: how far a crawl moves the body from its path
_POSES = 12


def footprint(robot: Robot, positions: Floats) -> list[list[float]]:
    """A rectangle in base_footprint, to the next centimetre, round every link in a gait.

    `positions` has a row of joints for each sample of one cycle.
    """
    balls = {
        name: np.vstack([np.zeros((1, 4)), *(solid.balls() for solid in link.shapes)])
        for name, link in robot.description.links.items()
    }
    upright, extents = np.eye(4), []
    upright[:3, :3] = robot.upright
    for row in positions[:: max(1, len(positions) // _POSES)]:
        poses = robot.description.poses(dict(zip(robot.joint_names, row, strict=True)))
        placed = np.vstack([moved(balls[name], upright @ pose) for name, pose in poses.items()])
        extents.append((np.hstack([placed[:, :2], -placed[:, :2]]) + placed[:, 3:]).max(axis=0))
    reach = np.max(extents, axis=0) + _SWAY * robot.hip_height
    front, left, back, right = (np.ceil(100 * reach) / 100).tolist()
    return [[front, left], [front, -right], [-back, -right], [-back, left]]
