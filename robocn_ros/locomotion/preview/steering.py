"""Reference generation: from commands and the IMU to the next Pose."""

from __future__ import annotations

import cmath
from collections.abc import Sequence

import numpy as np

from robocn_ros.core.state import Level, Notice
from robocn_ros.estimation.imu import ImuErrors
from robocn_ros.locomotion.command import BodyPose, Mode, Twist
from robocn_ros.locomotion.easing import Follower
from robocn_ros.locomotion.envelope.limiter import CommandLimiter
from robocn_ros.locomotion.envelope.sampling import MARCH, PlannerParts
from robocn_ros.locomotion.footsteps.contact_phase import Goal
from robocn_ros.locomotion.footsteps.planner import STILL
from robocn_ros.locomotion.preview.dcm_planner import DcmPlanner
from robocn_ros.locomotion.preview.feedback.stabilizer import Stabilizer
from robocn_ros.locomotion.preview.pose import Pose, Posture

_LEVELLING_RATE = 0.1  # for each beat: any quicker, and it feeds the slow roll of a trot
_TRIM_RESOLUTION = 0.005  # rad: a smaller change of heading is not worth a new plan
_STEEP = 0.1  # rise over run
_WALKING_SHIFT = 0.03  # of the hip height; half as much for a biped
_CENTRED = Notice(
    Level.WARN, "body_pose", "body_pose's x and y are cut while it walks, for balance"
)


class Steering:
    """Runs the plan and the posture toward a command.

    Attributes:
        notices: Which limits are binding.
    """

    def __init__(self, parts: PlannerParts, limiter: CommandLimiter, rest_height: float) -> None:
        self._parts, self._limiter, self._rest_height = parts, limiter, rest_height
        parameters, body = limiter.envelope.parameters, parts.lipm
        # A change of posture takes a small part of the slowest joint's speed.
        slowest = min(
            float(np.min(parts.robot.speed[list(leg.joints)])) for leg in parts.robot.legs
        )
        rise = min(0.3, 0.04 * slowest) * body.hip_height
        turn = min(0.5, rise / body.stroke_speed(0j, 1.0))
        speeds = Posture(rise, turn, turn, turn, rise, rise, turn, turn)
        self._posture = Follower(Posture(parameters.height), speeds, 0.1)
        self._target = Posture(parameters.height)
        self._walking_shift = _WALKING_SHIFT * body.hip_height / (1 + (len(body.homes) == 2))
        self._slope = 0j
        self._goal = Goal(parameters, STILL, limiter.envelope.full_speed)
        self.plan = self._new_plan(body.origin, 0.0)
        self.notices: Sequence[Notice] = ()
        self._resting = False

    def _new_plan(self, place: complex, heading: float) -> DcmPlanner:
        footsteps = self._parts.footsteps
        self._goal = self._goal._replace(twist=STILL)
        first = footsteps.standing(place, heading, self._goal.parameters)
        return DcmPlanner(footsteps, first, self._goal, self._omega())

    def _omega(self) -> float:
        return self._parts.whole_body.omega(self._posture.values[0])

    def stand_at_once(self) -> None:
        """Drop a walk that was cut short, keeping the place on the floor."""
        self._slope = 0j
        if not self.plan.standing:
            self.plan = self._new_plan(*self.plan.path())

    def stand_at(self, under_root: complex, heading: float) -> None:
        """Start a new plan, standing with the root link over a place."""
        place = under_root + self._parts.lipm.origin * cmath.rect(1.0, heading)
        self.plan = self._new_plan(place, heading)

    def _step_at_once(self, leg: int) -> None:
        """From a stand, lift a leg with no shift of weight first, if the gait has steps."""
        if self._goal.parameters.schedule.steps and not self._resting:
            footsteps, self._goal = self._parts.footsteps, self._goal._replace(twist=MARCH)
            first = footsteps.stumbling(self.plan.contact_phase, leg, self._goal.parameters)
            self.plan = DcmPlanner(footsteps, first, self._goal, self._omega())

    @property
    def in_posture(self) -> bool:
        """The body has all but reached its height and attitude."""
        return self._posture.distance(self._target) < 0.15

    @property
    def still(self) -> bool:
        """Every foot is down, and the body has stopped."""
        body = self._parts.lipm
        return (
            self.plan.standing
            and abs(self.plan.body_velocity) < 1e-3 * body.hip_height / body.beat
            and self._posture.distance(self._target) < 0.02
        )

    def pose(self) -> Pose:
        """The targets now."""
        return self._parts.poser.pose(self.plan, Posture._make(self._posture.values), self._omega())

    def advance(
        self,
        dt: float,
        twist: Twist,
        offset: BodyPose,
        mode: Mode,
        imu: ImuErrors,
        stabilizer: Stabilizer | None,
    ) -> None:
        """Move on by `dt`, which is positive."""
        if stabilizer is not None and stabilizer.stumbling is not None:
            self._step_at_once(stabilizer.stumbling)
        envelope = self._limiter.envelope
        if mode is Mode.REST:
            self._resting = self._resting or self.plan.standing
        if mode is not Mode.GO or self._resting:
            twist = STILL
        twist, self._target = self._limited(dt, twist, self._centred(offset, twist), imu)
        if twist != STILL and abs(complex(offset.x, offset.y)) > self._walking_shift:
            self.notices = [*self.notices, _CENTRED]
        posture = Posture._make(self._posture.values)
        if self.plan.standing and abs(complex(posture.x, posture.y)) > 1.5 * self._walking_shift:
            twist = STILL  # until the weight is back where a foot can be lifted
        if mode is Mode.REST and self._resting:
            self._target = Posture(self._rest_height)
            self._slope = 0j
        elif self._resting and self.in_posture:
            self._resting = False

        if stabilizer is not None and stabilizer.unsettled and twist == STILL:
            twist = MARCH if envelope.parameters.schedule.steps and not self._resting else STILL

        if stabilizer is not None and twist != STILL:
            twist = Twist(*(part / stabilizer.pace for part in twist))

        trim = -imu.slip if abs(imu.slip + self._goal.trim) > _TRIM_RESOLUTION else self._goal.trim
        if (envelope.parameters, twist, trim) != (
            self._goal.parameters,
            self._goal.twist,
            self._goal.trim,
        ):
            self._goal = Goal(envelope.parameters, twist, envelope.full_speed, trim)
        self._posture.advance(self._target, dt)
        self.plan.advance(dt * (stabilizer.rate if stabilizer else 1.0), self._goal, self._omega())

    def _centred(self, offset: BodyPose, twist: Twist) -> BodyPose:
        """The plan does not know of a shift of the body, so little is left while it steps."""
        shift = abs(complex(offset.x, offset.y))
        if shift <= self._walking_shift or (twist == STILL and self.plan.standing):
            return offset
        share = self._walking_shift / shift
        return offset._replace(x=offset.x * share, y=offset.y * share)

    def _limited(
        self, dt: float, twist: Twist, offset: BodyPose, imu: ImuErrors
    ) -> tuple[Twist, Posture]:
        """Fit the twist, the body's offset and the levelling into the envelope together."""
        height = self._limiter.envelope.parameters.height
        learning = _LEVELLING_RATE * dt / self._parts.lipm.beat
        if imu.fresh:
            self._slope -= imu.lean * learning
        elif self._slope:
            self._slope = self._slope * (1.0 - learning) if abs(self._slope) > 1e-4 else 0j
        if not self._slope:
            twist, offset, self.notices = self._limiter.limit(twist, offset)
            return twist, Posture(height + offset.height, *offset[1:])

        # To the legs, a floor that rises ahead is the same as a body that pitches down.
        facing = cmath.rect(1.0, self.plan.contact_phase.start.heading)
        uphill = self._slope / facing
        levelling = BodyPose(0.0, -uphill.imag, uphill.real)
        use = self._limiter.envelope.posture_use(levelling)[0]
        self._slope /= max(use, 1.0)
        # Coarse, so that the speed is not replanned at every tick. Legs that can hardly tilt the
        # body use all that they have on a slope too slight to slow down for.
        taken = round(min(use, 1.0, abs(self._slope) / _STEEP), 1)
        twist, offset, self.notices = self._limiter.limit(twist, offset, taken)
        slope = self._slope
        return twist, Posture(height + offset.height, *offset[1:], slope.real, slope.imag)
