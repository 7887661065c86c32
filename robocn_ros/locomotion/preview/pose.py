"""Task-space targets: where the body and the feet should be, before any joint is solved."""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence
from operator import mul
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import Floats
from robocn_ros.locomotion.footsteps.contact_phase import ContactPhase
from robocn_ros.locomotion.gait.swing import FootPose
from robocn_ros.locomotion.preview.dcm_planner import DcmPlanner
from robocn_ros.locomotion.preview.lipm import LipmModel
from robocn_ros.model.robot import Robot
from robocn_ros.model.support import balanced
from robocn_ros.solvers.attitude import attitude_for

# Of the hip height. A mass lower than this above the hips would have the body flick from stop to
# stop for a small sway, and that costs more balance than it buys.
_SHORTEST_LEVER = 0.65


class Posture(NamedTuple):
    """What is laid over the gait: the hips' height, the body's offset, and the floor's slope.

    The slope is the floor's rise for each metre along the plan's x and y.
    """

    height: float
    roll: float = 0.0
    pitch: float = 0.0
    yaw: float = 0.0
    x: float = 0.0
    y: float = 0.0
    slope_x: float = 0.0
    slope_y: float = 0.0


class Sway(NamedTuple):
    """The pendulum's mass and its acceleration, and the steady path's place and heading.

    `planned_acceleration` leaves out the part that steps when the plan is changed.
    """

    body: complex
    acceleration: complex
    planned_acceleration: complex
    place: complex
    heading: float


class Pose(NamedTuple):
    """The whole robot's targets, in the plan's frame.

    Attributes:
        position, rotation: Of the root link's origin, and of the body frame.
        feet: A row for each leg's frame.
        soles: The feet's headings and pitches.
        contact_phase: Says what is on the ground.
        shares: The share of the weight on each of the contact phase's corners.
        sway: The pendulum, and the steady path that it sways about.
        tilts: The ground's slope under each sole, where it is not the posture's.
    """

    position: Floats
    rotation: Floats
    feet: Floats
    soles: Sequence[FootPose]
    posture: Posture
    contact_phase: ContactPhase
    shares: Sequence[float]
    sway: Sway
    tilts: Sequence[complex] = ()

    @property
    def reaches(self) -> Floats:
        """The feet in the body frame."""
        reaches: Floats = (self.feet - self.position).dot(self.rotation)
        return reaches


class Poser:
    """Turns the plan's present instant into a Pose."""

    def __init__(
        self, robot: Robot, lipm: LipmModel, roll_limit: float, pitch_limit: float
    ) -> None:
        self._body = lipm
        self._radii = [leg.radius for leg in robot.legs]
        self._limits = (roll_limit, pitch_limit)
        above_hips = float(lipm.body[2] - lipm.hips[2])
        self._lever = max(above_hips, _SHORTEST_LEVER * lipm.hip_height)
        self._sideways = self._lever * math.sin(roll_limit)
        self._forward = self._lever * math.sin(pitch_limit) * math.cos(roll_limit)
        self._centred = complex(*lipm.body[:2]) - lipm.origin
        self._marks = np.array([lipm.body, lipm.hips]).T

    def pose(self, plan: DcmPlanner, posture: Posture, omega: float) -> Pose:
        """The targets now, for a pendulum of natural frequency `omega`."""
        contact_phase, through = plan.contact_phase, plan.through
        phase = contact_phase.phase(plan.elapsed)
        soles = [
            swing.pose(phase) if swing else foothold.pose(phase, patch)
            for swing, foothold, patch in zip(
                contact_phase.swings, contact_phase.end.footholds, self._body.patches, strict=True
            )
        ]
        shares = [
            old + (new - old) * through
            for old, new in zip(contact_phase.start.shares, contact_phase.end.shares, strict=True)
        ]
        planned = omega * omega * plan.lean
        sway = Sway(plan.body, planned - omega * omega * plan.zmp_shift, planned, *plan.path())
        return self.place(soles, posture, contact_phase, shares, sway)

    def with_posture(self, pose: Pose, posture: Posture) -> Pose:
        """The same instant of the gait in another posture."""
        return self.place(pose.soles, posture, pose.contact_phase, pose.shares, pose.sway)

    def place(
        self,
        soles: Sequence[FootPose],
        posture: Posture,
        contact_phase: ContactPhase,
        shares: Sequence[float],
        sway: Sway,
    ) -> Pose:
        """Put the body's mass where the pendulum is, over the feet."""
        body, _, _, place, heading = sway
        facing = cmath.rect(1.0, heading)
        roll, pitch = posture.roll, posture.pitch
        if self._sideways or self._forward:
            aside = (body - place) / facing - self._centred
            offset = (_softly(-aside.imag, self._sideways), _softly(aside.real, self._forward))
            lean_roll, lean_pitch = attitude_for(offset, self._lever, *self._limits)
            roll, pitch = roll + lean_roll, pitch + lean_pitch
        rotation = pin.rpy.rpyToMatrix(roll, pitch, heading + posture.yaw)
        (mass_x, _), (mass_y, _), (_, hips_z) = rotation.dot(self._marks).tolist()
        crouch = self._body.crouch_shift * (posture.height - self._body.hip_height)
        root = body - complex(mass_x, mass_y) - crouch * facing
        root -= self._body.recoil(soles, place, facing)
        if shift := complex(posture.x, posture.y) * facing:
            root += shift
            zmp = sum(map(mul, shares, contact_phase.corners)) + shift * self._body.body_mass
            shares = balanced(shares, contact_phase.corners, zmp)
        uphill = complex(posture.slope_x, -posture.slope_y)
        feet = [
            (s.place.real, s.place.imag, s.height + radius + (uphill * (s.place - place)).real)
            for s, radius in zip(soles, self._radii, strict=True)
        ]
        position = np.array([root.real, root.imag, posture.height - hips_z])
        return Pose(position, rotation, np.array(feet), soles, posture, contact_phase, shares, sway)


def _softly(value: float, limit: float) -> float:
    """Approach a limit without the corner that clamping would put in the motion."""
    return limit * math.tanh(value / limit) if limit else 0.0
