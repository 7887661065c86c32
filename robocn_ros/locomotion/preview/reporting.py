"""Reference state: the planner's frames, moved from the plan's own frame to odom."""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence

from robocn_ros.core.arrays import Floats
from robocn_ros.core.geometry import Point, frac
from robocn_ros.core.state import Foot, Reference
from robocn_ros.locomotion.envelope.sampling import PlannerParts
from robocn_ros.locomotion.preview.whole_body import Forces, Frame


class Reporter:
    """Odom is the plan's frame, turned about the robot whenever the IMU shows that it slipped."""

    def __init__(self, parts: PlannerParts) -> None:
        self._parts = parts
        self._slip = 0.0
        self._turn, self._shift = 1 + 0j, 0j
        self._orientation = (0.0, 0.0, 0.0, 1.0)

    def slipped(self, slip: float, about: complex) -> None:
        """Take in the total turn that the plan did not make."""
        if slip != self._slip:
            turn = cmath.rect(1.0, slip)
            self._shift += (self._turn - turn) * about
            self._slip, self._turn = slip, turn

    def _point(self, x: float, y: float) -> Point:
        if not (self._slip or self._shift):
            return x, y
        moved = self._turn * complex(x, y) + self._shift
        return moved.real, moved.imag

    def _points(self, points: Sequence[Point]) -> Sequence[Point]:
        return [self._point(*point) for point in points] if self._slip or self._shift else points

    def _turned(self, x: float, y: float, z: float, w: float) -> tuple[float, float, float, float]:
        """Turn a quaternion into odom, keeping the sign of the last one."""
        cos, sin = math.cos(self._slip / 2), math.sin(self._slip / 2)
        a, b, c, d = self._orientation
        x, y, z, w = cos * x - sin * y, cos * y + sin * x, cos * z + sin * w, cos * w - sin * z
        sign = -1.0 if a * x + b * y + c * z + d * w < 0.0 else 1.0
        self._orientation = (sign * x, sign * y, sign * z, sign * w)
        return self._orientation

    def reference(
        self,
        time: float,
        phase: float,
        frame: Frame,
        forces: Forces,
        torques: Floats,
        settled: bool,
    ) -> Reference:
        """The Reference of one tick."""
        pose, contact_phase = frame.pose, frame.pose.contact_phase
        x, y, z, *quaternion = frame.configuration[:7].tolist()
        vx, vy, vz, wx, wy, wz = frame.velocity[:6].tolist()
        com = self._point(*forces.com[:2])
        zmp = None if forces.zmp is None else self._point(forces.zmp.real, forces.zmp.imag)
        loads = self._parts.whole_body.foot_loads(forces.shares)
        feet = []
        for (foot_x, foot_y, foot_z), patch, load in zip(
            pose.feet.tolist(), contact_phase.patches, loads, strict=True
        ):
            place = self._point(foot_x, foot_y)
            # A point foot is its own patch.
            touching = [place] if len(patch) == 1 else self._points(patch)
            feet.append(Foot((*place, foot_z), bool(patch), load, touching))
        under_root = pose.sway.place - self._parts.lipm.origin * cmath.rect(1.0, pose.sway.heading)
        return Reference(
            time=time,
            phase=frac(phase),
            base_position=(*self._point(x, y), z),
            base_orientation=self._turned(*quaternion),
            linear_velocity=(vx, vy, vz),
            angular_velocity=(wx, wy, wz),
            footprint=(
                *self._point(under_root.real, under_root.imag),
                pose.sway.heading + self._slip,
            ),
            joint_positions=frame.configuration[7:],
            joint_velocities=frame.velocity[6:],
            joint_efforts=torques,
            feet=feet,
            com=(*com, forces.com[2]),
            zmp=zmp,
            settled=settled,
        )
