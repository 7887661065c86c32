"""Which parts of a robot's feet are on the ground."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import GRAVITY, Flags, Floats
from robocn_ros.core.state import RobotState
from robocn_ros.estimation.ground_plane import FloorFinder, fitted_normal
from robocn_ros.estimation.margin_watch import StabilitySettings
from robocn_ros.model.robot import Robot

_AUTO_FORCE = 0.02  # of the weight
_AUTO_HEIGHT = 0.02  # of the hip height
_DOUBT = 4.0  # how many times nearer the floor a foot must be to count while it should swing


class Contacts(NamedTuple):
    """The feet in the root link's frame. Arrays have a row for each foot, then one for each corner.

    Attributes:
        normal: The floor's.
        links: The origin of each foot's link.
        corners: The points that can touch the ground: under a round foot, or round a sole.
        down: Which corners do.
        firmness: From 0 to 1, how sure it is that a corner is planted.
    """

    normal: Floats
    links: Floats
    corners: Floats
    down: Flags
    firmness: Floats


class ContactFinder:
    """Finds the contacts from foot forces, or else from the plane of the lowest feet."""

    def __init__(self, robot: Robot, settings: StabilitySettings) -> None:
        self._robot = robot
        self._links = [robot.link_frame(name) for name in robot.feet]
        self._frames = [leg.frame for leg in robot.legs] or self._links
        patches = [leg.patch for leg in robot.legs] or [((0.0, 0.0),)] * len(robot.feet)
        width = max(map(len, patches), default=1)
        self._patches = np.array(
            [
                [(*patch[index % len(patch)], 0.0, 1.0) for index in range(width)]
                for patch in patches
            ]
        ).reshape(len(patches), width, 4)
        self._radii = np.array([leg.radius for leg in robot.legs] or [0.0] * len(robot.feet))
        self._on_soles = len(patches) < 3 and width > 2
        given = settings.contact_force
        self._least_force = _AUTO_FORCE * robot.mass * GRAVITY if given is None else given
        self._tolerance = settings.contact_height or _AUTO_HEIGHT * robot.size
        self._floor = FloorFinder(len(patches), robot.upright[2], self._tolerance)

    def find(
        self,
        time: float,
        data: Any,
        forces: Floats | None,
        attitude: Floats | None,
        plan: RobotState | None,
    ) -> Contacts:
        """Find the contacts, given Pinocchio's `data` after forward kinematics.

        Args:
            attitude: The rotation from the root link to a level frame, if it is known.
        """
        model, tolerance = self._robot.model, self._tolerance
        place = pin.updateFramePlacement
        poses = np.array([place(model, data, frame).homogeneous for frame in self._frames])
        links = np.array([place(model, data, frame).translation for frame in self._links])
        centres = self._patches @ poses[:, :3].transpose(0, 2, 1)

        feet_down = None if forces is None else forces > self._least_force
        if plan is not None and not self._robot.legs:
            # Wheels and pads have no Leg to describe them, but the motion knows them.
            planned = np.array([foot.contact for foot in plan.feet])
            self._radii[planned] = [foot.position[2] for foot in plan.feet if foot.contact]
            feet_down = planned if feet_down is None else feet_down

        normal = self._floor.expected(attitude)
        corners = centres - self._radii[:, None, None] * normal
        if feet_down is None:
            lowest = corners[np.arange(len(corners)), (corners @ normal).argmin(axis=1)]
            soles = poses[:, :3, 2] if self._on_soles else np.zeros((0, 3))
            normal = self._floor.find(time, lowest, soles, attitude)
            heights = corners @ normal
            heights -= heights.min()
            if plan is not None:
                heights[[not foot.contact for foot in plan.feet]] *= _DOUBT
        else:
            heights = corners @ normal
            heights -= heights.min(axis=1, keepdims=True)
            heights[~feet_down] = np.inf
        down = heights < tolerance
        if feet_down is not None:
            normal = fitted_normal(corners[down], normal, tolerance)
            self._floor.remember(time, normal, attitude)
        firmness = np.maximum(0.0, 1.0 - heights / tolerance) ** 2
        if forces is not None:
            firmness *= np.maximum(forces, 0.0)[:, None] / (self._robot.mass * GRAVITY)
        return Contacts(
            normal, links, centres - self._radii[:, None, None] * normal, down, firmness
        )
