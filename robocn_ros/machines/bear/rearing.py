"""Rearing: the bear sits back over its hind soles, then lifts its trunk about its hips.

It is slow enough to be static, so the centre of mass is simply kept over the support.
"""

from __future__ import annotations

import cmath
import math

import numpy as np
import pinocchio as pin
from numpy.polynomial import Polynomial

from robocn_ros.core.arrays import Floats
from robocn_ros.core.geometry import convex_hull
from robocn_ros.locomotion.easing import ease
from robocn_ros.locomotion.envelope.sampling import PlannerParts
from robocn_ros.locomotion.gait.swing import FootPose
from robocn_ros.locomotion.preview.pose import Pose
from robocn_ros.model.support import balanced

_FORE, _HIND = (0, 1), (2, 3)
_SITTING = 0.45  # the part of the progress that is spent sitting back
_CROUCH = 0.85  # of the standing height, so that the forelegs still reach the floor
_SAMPLES = 9


class RearingPath:
    """The poses from standing, at progress 0, to fully reared, at 1.

    Attributes:
        angle: How far the trunk rises: the angle asked for, or as much of it as the legs allow.
        problem: Why that is less than was asked, if it is.
        possible: False if it cannot even sit back.
    """

    def __init__(self, parts: PlannerParts, standing: Pose, angle: float, height: float) -> None:
        self._parts, self._height = parts, height
        self._hips = np.mean([parts.robot.legs[leg].hip for leg in _HIND], axis=0)
        self._hind_soles = float(np.mean([parts.lipm.homes[leg].real for leg in _HIND]))
        self._crouch = _CROUCH * parts.lipm.hip_height
        self._slide = Polynomial([self._hind_soles])  # by how far the trunk is lifted
        self.angle = angle
        self.problem: str | None = None
        while (cause := self._fit(standing)) and self.angle > 0.0:
            self.angle = max(0.0, self.angle - 0.1)
            self.problem = f"rearing is cut to {math.degrees(self.angle):.0f}° by {cause}"
        self.possible = cause is None
        if cause:
            self.problem = f"this bear cannot rear, because of {cause}"

    def _fit(self, standing: Pose) -> str | None:
        """Find where the hips must be at each stage of the lift; or say what prevents it."""
        robot, body = self._parts.robot, self._parts.whole_body
        stages = np.linspace(0.0, 1.0, _SAMPLES)
        joints, slide = robot.stance, self._hind_soles
        slides: list[float] = []
        for lifted in stages.tolist():
            for _ in range(5):
                pose = self._posed(standing, 1.0, lifted, slide, slides[0] if slides else slide)
                joints, reached = body.reach(pose, joints, steps=20)
                frame = body.frame(pose, joints, None, 0.0)
                forces = body.forces(frame, frame, frame)
                slide += (self._hind_soles - forces.com[0]) / self._parts.lipm.body_mass
            beyond = (joints < robot.lower + 0.05) | (joints > robot.upper - 0.05)
            strain = np.abs(body.exact_torques(frame, forces)) / robot.effort
            if not reached or body.solver.dexterity().min() < 0.1:
                return "the reach of its legs"
            if beyond.any():
                return f"the range of {robot.joint_names[int(beyond.argmax())]}"
            if strain.max() > 0.9:
                return f"the effort limit of {robot.joint_names[int(strain.argmax())]}"
            slides.append(slide)
        self._slide = Polynomial.fit(stages, slides, 5)
        return None

    def pose(self, standing: Pose, progress: float) -> Pose:
        """The pose at some progress, from wherever the bear is standing."""
        lifted = ease((progress - _SITTING) / (1.0 - _SITTING))
        slide, first_slide = float(self._slide(lifted)), float(self._slide(0.0))
        return self._posed(standing, ease(progress / _SITTING), lifted, slide, first_slide)

    def _posed(
        self, standing: Pose, seated: float, lifted: float, slide: float, first_slide: float
    ) -> Pose:
        """The hips are `slide` ahead of where they stand, and were `first_slide` as it rose."""
        facing = cmath.rect(1.0, standing.sway.heading)
        forward = np.array([facing.real, facing.imag, 0.0])
        upright = standing.position + standing.rotation @ self._hips

        def hips_at(slid: float, height: float) -> Floats:
            target = upright + slid * forward
            target[2] = height
            return np.asarray(upright + (target - upright) * seated)

        hips = hips_at(slide, self._crouch + (self._height - self._crouch) * lifted)
        pitch = -self.angle * lifted
        rotation = standing.rotation @ pin.rpy.rpyToMatrix(0.0, pitch, 0.0)
        contact_phase, feet, soles = (
            standing.contact_phase,
            standing.feet.copy(),
            list(standing.soles),
        )
        if lifted > 0.0:
            # The forefeet go up with the trunk, held as they were when it began to rise.
            seat = hips_at(first_slide, self._crouch)
            turn = rotation @ standing.rotation.T
            for leg in _FORE:
                x, y, z = feet[leg] = hips + turn @ (feet[leg] - seat)
                soles[leg] = FootPose(complex(x, y), z, soles[leg].heading, pitch)
            patches = [
                [] if leg in _FORE else patch for leg, patch in enumerate(contact_phase.patches)
            ]
            support = convex_hull(corner for patch in patches for corner in patch)
            contact_phase = contact_phase._replace(patches=patches, support=support)

        fore_corners = sum(len(self._parts.lipm.patches[leg]) for leg in _FORE)
        behind = [float(index >= fore_corners) for index in range(len(contact_phase.corners))]
        behind = balanced(
            behind, contact_phase.corners, standing.sway.place + self._hind_soles * facing
        )
        shares = [a + (b - a) * seated for a, b in zip(standing.shares, behind, strict=True)]
        return standing._replace(
            position=hips - rotation @ self._hips,
            rotation=rotation,
            feet=feet,
            soles=soles,
            contact_phase=contact_phase,
            shares=shares,
        )
