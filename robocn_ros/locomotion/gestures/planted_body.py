"""A robot whose feet stay where they stood, posed by offsets from that stand."""

from __future__ import annotations

import cmath
import math
from collections.abc import Mapping

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import Floats
from robocn_ros.core.geometry import convex_hull
from robocn_ros.core.rotations import to_matrix
from robocn_ros.core.state import State
from robocn_ros.locomotion.command import BodyPose, Keyframe
from robocn_ros.locomotion.easing import ease
from robocn_ros.locomotion.envelope.sampling import PlannerParts, standing_pose
from robocn_ros.locomotion.envelope.search import first_parameters
from robocn_ros.locomotion.footsteps.planner import FootstepPlanner
from robocn_ros.locomotion.gait.schedule import GaitSchedule
from robocn_ros.locomotion.gait.settings import GaitSettings
from robocn_ros.locomotion.gait.swing import FootPose
from robocn_ros.locomotion.preview.lipm import LipmModel
from robocn_ros.locomotion.preview.pose import Pose, Poser, Sway
from robocn_ros.locomotion.preview.whole_body import WholeBody
from robocn_ros.model.robot import Robot
from robocn_ros.model.support import balanced

Offsets = tuple[float, ...]
"""A BodyPose, then for each leg its foot's x, y and z offsets and its unloading, from 0 to 1."""

_BODY = len(BodyPose())
_UNLOADED = 0.95  # A follower only ever nears 1.
# In hip heights:
_TOUCHING = 0.004
_HOVER = 0.1


class PlantedBody:
    """Turns Offsets into Poses. Heights are from the ground under the body.

    Attributes:
        joints: In the stand.
        ground_height: The z of that ground in odom.
        heading: Of base_footprint, along whose axes the offsets lie.
    """

    def __init__(self, robot: Robot) -> None:
        lipm = LipmModel(robot)
        self.parts = PlannerParts(
            robot,
            lipm,
            FootstepPlanner(lipm, False),
            Poser(robot, lipm, 0.0, 0.0),
            WholeBody(robot, lipm),
        )
        self._data = robot.model.createData()
        still = first_parameters(GaitSettings(), GaitSchedule(1.0, (), ()), lipm)
        self._standing = standing_pose(self.parts, still)
        self.plant(None)

    def plant(self, state: State | None) -> None:
        """Take the stand that a robot is in; with None, its usual stance at the origin."""
        robot = self.parts.robot
        self.joints, self.ground_height = robot.stance, 0.0
        position, rotation = np.array([0.0, 0.0, robot.standing_height]), robot.upright
        x = y = self.heading = 0.0
        if state is not None:
            # Servos hold the plan, less their sag. A torque controller holds what it measures.
            stand = state if state.motors and state.motors.impedance else state.reference
            self.joints, self.ground_height = stand.joint_positions, stand.ground_height
            position = np.array(stand.base_position) - (0.0, 0.0, self.ground_height)
            rotation = to_matrix(stand.base_orientation)
            x, y, self.heading = stand.footprint
        self._origin = np.array([x, y, 0.0])
        self._axes = pin.rpy.rpyToMatrix(0.0, 0.0, self.heading)
        self._position, self._rotation = position, rotation @ robot.upright.T
        pin.framesForwardKinematics(
            robot.model, self._data, robot.upright_configuration(self.joints)
        )
        placed = [self._data.oMf[leg.frame] for leg in robot.legs]
        self._feet = position + np.array([each.translation for each in placed]) @ self._rotation.T
        turns = [self._rotation @ each.rotation for each in placed]
        self._headings = [math.atan2(turn[1, 0], turn[0, 0]) for turn in turns]
        self._patches = [
            [complex(*foot[:2]) + corner * cmath.rect(1.0, heading) for corner in patch]
            for foot, heading, patch in zip(
                self._feet, self._headings, self.parts.lipm.patches, strict=True
            )
        ]
        # Soles lie on the floor, so they tell its slope.
        up_x, up_y, up_z = turns[0][:, 2] if self.parts.lipm.has_soles else (0.0, 0.0, 1.0)
        place = complex(x, y) + self.parts.lipm.origin * cmath.rect(1.0, self.heading)
        self._standing = self._standing._replace(
            posture=self._standing.posture._replace(slope_x=-up_x / up_z, slope_y=-up_y / up_z),
            sway=Sway(place, 0j, 0j, place, self.heading),
        )

    def foot_offset(self, leg: int, point: Floats) -> Floats:
        """The offset that puts the underside of a foot at a point in base_footprint."""
        underside = self._feet[leg] - (0.0, 0.0, self.parts.robot.legs[leg].radius)
        offset: Floats = point - (underside - self._origin) @ self._axes
        return offset

    def corners(self, without: int | None) -> list[complex]:
        """Where the feet touch the ground, but for one."""
        return [c for leg, patch in enumerate(self._patches) if leg != without for c in patch]

    def offsets(self, keyframe: Keyframe) -> Offsets:
        """A keyframe in the form that can be interpolated."""
        legs = np.zeros((len(self._feet), 4))
        if keyframe.leg is not None:
            legs[keyframe.leg] = (*keyframe.foot, 1.0)
        return (*keyframe.body, *legs.ravel().tolist())

    def raised(self, offsets: Offsets) -> int | None:
        """The leg whose foot is off its place, if any."""
        away = np.abs(np.reshape(offsets[_BODY:], (-1, 4))[:, :3]).max(axis=1)
        return int(away.argmax()) if away.max() > _TOUCHING * self.parts.lipm.hip_height else None

    def route(
        self, start: Offsets, end: Keyframe, unloaded: Mapping[int, BodyPose]
    ) -> list[Offsets]:
        """The corners of a path on which a foot moves only while the others carry the robot.

        `unloaded` gives Keyframe.unloaded for the leg that is raised at the start.
        """
        hover = (0.0, 0.0, _HOVER * self.parts.lipm.hip_height)
        way = []
        if (up := self.raised(start)) != end.leg:
            if up is not None:
                way += [Keyframe(unloaded[up], up, hover), Keyframe(unloaded[up], up)]
            if end.leg is not None:
                way += [Keyframe(end.unloaded, end.leg), Keyframe(end.unloaded, end.leg, hover)]
        return [self.offsets(keyframe) for keyframe in (*way, end)]

    def pose(self, offsets: Offsets, com: complex | None = None) -> Pose:
        """The targets at some offsets, with the weight shared out about `com` if that is given."""
        body, legs = BodyPose(*offsets[:_BODY]), np.reshape(offsets[_BODY:], (-1, 4))
        turn = self._axes @ pin.rpy.rpyToMatrix(body.roll, body.pitch, body.yaw) @ self._axes.T
        feet = self._feet + legs[:, :3] @ self._axes.T
        up = self.raised(offsets)
        patches = [
            [] if leg == up else [(corner.real, corner.imag) for corner in patch]
            for leg, patch in enumerate(self._patches)
        ]
        corners = self.corners(None)
        shares = [
            0.0 if leg == up else 1.0 - ease(unloaded / _UNLOADED)
            for leg, unloaded in enumerate(legs[:, 3].tolist())
            for _ in self._patches[leg]
        ]
        return self._standing._replace(
            position=self._position + self._axes @ (body.x, body.y, body.height),
            rotation=turn @ self._rotation,
            feet=feet,
            soles=[
                FootPose(complex(x, y), rise, heading, 0.0)
                for (x, y, _), rise, heading in zip(
                    feet.tolist(), legs[:, 2].tolist(), self._headings, strict=True
                )
            ],
            contact_phase=self._standing.contact_phase._replace(
                corners=corners,
                patches=patches,
                support=convex_hull(corner for patch in patches for corner in patch),
            ),
            shares=shares if com is None else balanced(shares, corners, com),
        )
