"""DCM stabiliser: a pendulum that follows the measured body, steered back to the planned walk.

Stiff joints that held a pushed body to its plan would stand it on the edge of a sole. So the
pendulum that they track is an observer of the real one. Its ZMP answers the DCM's error as far as
the soles allow, which is the ankle strategy, and steps take the rest.
"""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence
from operator import add, mul

import numpy as np

from robocn_ros.core.geometry import clamp, convex_hull
from robocn_ros.core.state import RobotState
from robocn_ros.locomotion.envelope.sampling import PlannerParts
from robocn_ros.locomotion.footsteps.contact_phase import ContactPhase, GaitParameters
from robocn_ros.locomotion.gait.swing import FootPose
from robocn_ros.locomotion.preview.dcm_planner import DcmPlanner
from robocn_ros.locomotion.preview.feedback.footing import FootCorrection
from robocn_ros.locomotion.preview.feedback.step_adjustment import StepAdjuster
from robocn_ros.locomotion.preview.feedback.tracking import Tracker, TrackingErrors
from robocn_ros.locomotion.preview.pose import Pose, Sway
from robocn_ros.locomotion.preview.whole_body import Frame
from robocn_ros.model.support import balanced, nearest_in

_DCM_GAIN = 2.2  # of the ZMP on the DCM's error
_FOLLOWING, _CATCHING = 2.8, 4.5  # the observer's gains, in ω and ω²
_RATE_TRUST = 0.8
_USABLE = 0.9  # of each sole
# Of the hip height:
_NOISE = 0.003
_STEADY, _CALM = 0.02, 0.03
_EASY_REACH = 0.33  # A foot that is further from under its hip brings the body down.
_BLENDING = 0.5  # beats


class Stabilizer:
    """Reshapes the planned poses of a robot on soles. Make a new one whenever the plan restarts.

    Attributes:
        pace: How much quicker than planned it steps. The plan's twist must be as much less.
        rate: How fast the plan's clock should run.
        unsettled: It needs more steps before it can stand.
        stumbling: The leg that must step at once, if the robot is standing and cannot go on so.
        calm: The body is all but where the plan has it.
        tilt: The slope that the loaded soles have found, beyond what was planned.
    """

    def __init__(self, parts: PlannerParts, plan: DcmPlanner, *, torque: bool) -> None:
        self._parts, self._size = parts, parts.lipm.hip_height
        self._tracker, self._adjuster = Tracker(parts), StepAdjuster(parts, torque)
        self._feet = [FootCorrection(parts.lipm) for _ in parts.robot.legs]
        self._body, self._velocity = plan.body, plan.body_velocity
        self._acceleration = self._latest = self._aside = self._edge = 0j
        self._level = self._rise = self._care = 0.0
        self._rising, self._lift = 0.0, 1.0
        speed = float(np.median(parts.robot.speed[list(parts.robot.legs[0].joints)]))
        # A careful swing travels in less of its time, which slow joints could not.
        self._most_care = clamp((speed * parts.lipm.beat - 0.8) / 0.6, 0.0, 1.0)
        self.rate = self.pace = 1.0
        self.tilt = 0j
        self.unsettled, self.calm = False, True
        self.stumbling: int | None = None

    def choose_pace(self, parameters: GaitParameters, *, free: bool) -> None:
        """Call it at a stand. `free` says that the user has not fixed the frequency."""
        self.pace = self._adjuster.pace(parameters) if free else 1.0

    def measure(
        self, estimate: RobotState, frame: Frame, dt: float, *, felt: bool
    ) -> TrackingErrors:
        """See Tracker.errors."""
        loads = self._parts.whole_body.foot_loads(frame.pose.shares)
        return self._tracker.errors(estimate, frame, loads, dt, felt)

    def reshape(
        self, plan: DcmPlanner, pose: Pose, errors: TrackingErrors | None, dt: float
    ) -> Pose:
        """The pose to take in place of the plan's, `dt` after the last."""
        parts, size, feet = self._parts, self._size, self._feet
        omega = parts.whole_body.omega(pose.posture.height)
        facing = cmath.rect(1.0, pose.sway.heading)
        dcm = self._observe(errors, omega, dt)

        for foot, swing in zip(feet, pose.contact_phase.swings, strict=True):
            if foot.swing and not swing:
                self._latest = foot.shift
        shifts = [foot.shift for foot in feet]
        adjustment = self._adjuster.adjust(
            plan, self.pace, dcm, omega, facing, shifts, self._latest
        )
        quickly = dt / (dt + 0.15 * parts.lipm.beat)
        self.rate += (adjustment.rate - self.rate) * quickly
        self._lift += (min(1.0, 1.2 * self.pace / self.rate) - self._lift) * quickly

        loads = parts.whole_body.foot_loads(pose.shares)
        soles = self._step(plan, pose, loads, adjustment.shift, errors, dt)
        contact_phase = _shifted(pose.contact_phase, shifts, parts.lipm.patches)

        # The ZMP that the plan has now, on the feet as they are, and then the ankles' part.
        shift = sum(map(mul, loads, map(add, shifts, self._adjuster.insides(facing))))
        planned = sum(map(mul, pose.shares, pose.contact_phase.corners)) + shift
        usable = _shrunk(contact_phase)
        wanted = planned + _DCM_GAIN * (dcm - adjustment.dcm)
        zmp = nearest_in([*usable], wanted) if usable else planned
        self._acceleration = omega**2 * (
            self._body - (plan.body - plan.lean + shift + zmp - planned)
        )
        push = wanted - planned
        self._edge = (
            push / abs(push) * min(abs(push) / self._adjuster.reach(push / facing), 1.0) ** 2
            if push
            else 0j
        )
        down = _down(contact_phase, parts.lipm.patches)
        shares = balanced(
            [share + 0.02 * on for share, on in zip(pose.shares, down, strict=True)],
            contact_phase.corners,
            zmp,
        )

        spread = max(abs(each - self._latest) for each in shifts)
        self.unsettled = adjustment.needed or spread > 2 * _CALM * size
        self.calm = abs(dcm - adjustment.dcm) < _CALM * size
        weight = planned + dcm - adjustment.dcm
        self.stumbling = None
        if not pose.contact_phase.start.frequency and nearest_in(usable, weight) != weight:
            away = [abs(s.place - weight) for s in soles]
            self.stumbling = away.index(max(away))

        blending = dt / (dt + _BLENDING * parts.lipm.beat)
        self._aside += (sum(shifts) / len(shifts) - self._aside) * blending
        place = pose.sway.place + self._aside
        sway = Sway(self._body, self._acceleration, self._acceleration, place, pose.sway.heading)
        self._follow_feet(soles, pose, place, facing, dt)
        posture = pose.posture._replace(height=pose.posture.height + self._rise - self._level)
        posed = parts.poser.place(soles, posture, contact_phase, shares, sway)
        posed.feet[:, 2] += [foot.ground for foot in feet]
        posed.position[2] += self._level
        return posed._replace(tilts=[foot.tilt for foot in feet])

    def _observe(self, errors: TrackingErrors | None, omega: float, dt: float) -> complex:
        """Move the pendulum on, toward the real one, and give the real one's DCM."""
        error = rate = 0j
        if errors is not None:
            error = _beyond(errors.com, _NOISE * self._size)
            rate = _beyond(errors.com_rate / omega, 3 * _NOISE * self._size)
        acceleration = self._acceleration + _CATCHING * omega**2 * error
        self._body += (self._velocity + acceleration * dt / 2 + _FOLLOWING * omega * error) * dt
        self._velocity += acceleration * dt
        # The error shrinks by as much as the pendulum has followed it.
        rate += _FOLLOWING * error
        return self._body + error + self._velocity / omega + _RATE_TRUST * rate

    def _step(
        self,
        plan: DcmPlanner,
        pose: Pose,
        loads: Sequence[float],
        shift: complex,
        errors: TrackingErrors | None,
        dt: float,
    ) -> list[FootPose]:
        """Move each foot on, and give its pose."""
        feet, phase = self._feet, pose.contact_phase.phase(plan.elapsed)
        self._level = sum(load * foot.ground for load, foot in zip(loads, feet, strict=True))
        self.tilt = sum((load * foot.tilt for load, foot in zip(loads, feet, strict=True)), 0j)
        care = self._most_care if errors and any(errors.heights) else 0.0
        self._care += (care - self._care) * dt / (dt + self._parts.lipm.beat)
        soles = []
        for leg, (foot, sole) in enumerate(zip(feet, pose.soles, strict=True)):
            too_high, tilted = (errors.heights[leg], errors.tilts[leg]) if errors else (0.0, 0j)
            if swing := pose.contact_phase.swings[leg]:
                aim = (self._latest + shift, self._level)
                feels = errors is not None and abs(errors.com) < _STEADY * self._size
                sole = foot.fly(swing, phase, aim, too_high, feels, self._care, self._lift, dt)
            else:
                tilted = _beyond(tilted, _NOISE)
                foot.bear(loads[leg], too_high, tilted, self._edge, self._level, dt)
            soles.append(sole._replace(place=sole.place + foot.shift))
        return soles

    def _follow_feet(
        self, soles: Sequence[FootPose], pose: Pose, place: complex, facing: complex, dt: float
    ) -> None:
        """Raise or lower the hips smoothly, to where every leg reaches its ground."""
        height, homes = pose.posture.height, self._parts.lipm.homes
        highest = math.inf
        for sole, foot, home in zip(soles, self._feet, homes, strict=True):
            away = min(abs(sole.place - place - home * facing) / height, 0.8)
            drop = 1.0 - math.sqrt(min(1.0 + _EASY_REACH**2 - away**2, 1.0))
            highest = min(highest, foot.ground - drop * height)
        share = dt / (dt + _BLENDING * self._parts.lipm.beat)
        self._rising += (highest - self._rising) * share
        self._rise += (self._rising - self._rise) * share


def _beyond(value: complex, noise: float) -> complex:
    """A dead band with no corner."""
    size = abs(value) ** 2
    return value * size / (size + noise * noise)


def _down(contact_phase: ContactPhase, patches: Sequence[Sequence[complex]]) -> list[bool]:
    """For each corner, whether it is on the ground."""
    corners = iter(contact_phase.corners)
    return [
        (corner.real, corner.imag) in touching
        for patch, touching in zip(patches, contact_phase.patches, strict=True)
        for _, corner in zip(patch, corners, strict=False)
    ]


def _shifted(
    contact_phase: ContactPhase, shifts: Sequence[complex], patches: Sequence[Sequence[complex]]
) -> ContactPhase:
    each = [shift for shift, patch in zip(shifts, patches, strict=True) for _ in patch]
    touching = [
        [(x + shift.real, y + shift.imag) for x, y in patch]
        for patch, shift in zip(contact_phase.patches, shifts, strict=True)
    ]
    return contact_phase._replace(
        corners=[corner + shift for corner, shift in zip(contact_phase.corners, each, strict=True)],
        patches=touching,
        support=convex_hull(corner for patch in touching for corner in patch),
    )


def _shrunk(contact_phase: ContactPhase) -> list[tuple[float, float]]:
    """The support, if each sole were only its usable part."""
    corners = []
    for patch in filter(None, contact_phase.patches):
        x, y = (sum(values) / len(patch) for values in zip(*patch, strict=True))
        corners += [(x + (a - x) * _USABLE, y + (b - y) * _USABLE) for a, b in patch]
    return convex_hull(corners)
