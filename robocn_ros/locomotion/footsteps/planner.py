"""Footstep planning: from one contact phase to the next, for any number of legs."""

from __future__ import annotations

import cmath
import math

from robocn_ros.core.arrays import GRAVITY
from robocn_ros.core.geometry import clamp, convex_hull
from robocn_ros.locomotion.command import Twist
from robocn_ros.locomotion.footsteps.contact_phase import (
    ContactPhase,
    GaitParameters,
    Goal,
    Knot,
    blended,
    travelled,
)
from robocn_ros.locomotion.gait.schedule import SAME_PHASE, GaitSchedule
from robocn_ros.locomotion.gait.swing import Foothold, FootPose, Swing
from robocn_ros.locomotion.preview.lipm import LipmModel
from robocn_ros.model.support import balanced, pressure_point
from robocn_ros.solvers.sole_roll import sole_limits

STILL = Twist()

# A foot is placed for the speed expected when it lifts, so speed may change only over cycles.
_CYCLES_TO_FULL_SPEED = 1.5
_CYCLES_TO_STOP = 0.8
_LARGEST_ACCELERATION = 0.12 * GRAVITY
_FREQUENCY_SLEW = 0.8  # of the frequency, per cycle, or per _SLOWEST_SLEW if that is shorter
_TRIM_SHARE = 0.15  # of the full turning speed
# In beats:
_STANDING = 0.5
_WEIGHT_SHIFT = 3.0
_LONGEST = 4.0
_SLOWEST_SLEW = 7.0


class FootstepPlanner:
    """Footstep planner. It keeps no state, so a plan can be cut at any knot and made again."""

    def __init__(self, lipm: LipmModel, heel_toe: bool) -> None:
        self._body = lipm
        self._heel_toe = heel_toe and lipm.has_soles

    def standing(self, place: complex, heading: float, parameters: GaitParameters) -> ContactPhase:
        """A contact phase of no length that ends standing at home, for a plan to start from."""
        turn = cmath.rect(1.0, heading)
        footholds = tuple(Foothold(place + turn * home, heading) for home in self._body.homes)
        swings = (None,) * len(footholds)
        knot = Knot(0.0, 0.0, 0.0, place, heading, STILL, 0.0, 0.0, footholds, swings)
        return self._contact_phase(knot, knot, None, swings, parameters)

    def after(self, previous: ContactPhase, goal: Goal) -> ContactPhase:
        """The contact phase that follows `previous` on the way to `goal`."""
        start, schedule = previous.end, previous.schedule
        if schedule is not None:
            if schedule != goal.parameters.schedule or goal.twist == STILL:
                if not (start.lifting or any(start.swings) or self._restless(start)):
                    return self._pause(start, goal, _WEIGHT_SHIFT)
                return self._walk(start, schedule, goal._replace(twist=STILL))
            return self._walk(start, schedule, goal)
        return self._pause(start, goal, _STANDING)

    def stumbling(self, now: ContactPhase, leg: int, parameters: GaitParameters) -> ContactPhase:
        """Cut a stand short: a contact phase that ends with `leg` about to lift."""
        schedule, start = parameters.schedule, now.end
        phase = math.ceil(start.phase) + schedule.lifts[leg]
        end = start._replace(
            phase=phase, frequency=parameters.frequency, lifting=schedule.lifting(phase)
        )
        return self._contact_phase(start, end, schedule, start.swings, parameters)

    def _pause(self, start: Knot, goal: Goal, beats: float) -> ContactPhase:
        """Stand, or shift the weight for a first step."""
        start = start._replace(frequency=0.0, trim_rate=0.0)
        parameters = goal.parameters
        if goal.twist == STILL:
            end = start._replace(time=start.time + beats * self._body.beat, trim=goal.trim)
            return self._contact_phase(start, end, None, start.swings, parameters)
        phase = parameters.schedule.next_lift(start.phase)
        end = start._replace(
            time=start.time + _WEIGHT_SHIFT * self._body.beat,
            phase=phase,
            frequency=parameters.frequency,
            lifting=parameters.schedule.lifting(phase),
        )
        return self._contact_phase(start, end, parameters.schedule, start.swings, parameters)

    def _walk(self, start: Knot, schedule: GaitSchedule, goal: Goal) -> ContactPhase:
        """Lift the legs that are due, and go on to the gait's next event."""
        footholds, swings = list(start.footholds), list(start.swings)
        for leg in start.lifting:
            patch = self._body.patches[leg]
            new = self._foothold(leg, start, schedule, goal)
            ends = footholds[leg].pose(start.phase, patch), new.pose(new.landing, patch)
            swings[leg] = Swing(*ends, start.phase, new.landing, goal.parameters.lift)
            footholds[leg] = new

        # A contact phase cannot be replanned once begun, so a slow gait's are cut up.
        cycles = schedule.next_event(start.phase) - start.phase
        cycles /= math.ceil(cycles / (start.frequency * _LONGEST * self._body.beat))
        phase = start.phase + cycles
        twist = self._approach(start, goal, cycles / start.frequency)[0]
        frequency = start.frequency
        if schedule == goal.parameters.schedule:
            slew = math.exp(
                _FREQUENCY_SLEW
                * cycles
                * max(1.0, 1 / (frequency * _SLOWEST_SLEW * self._body.beat))
            )
            needed = self.frequency_for(twist, goal.parameters)
            if goal.twist == STILL:
                needed = max(needed, goal.parameters.stopping_frequency)
            frequency = clamp(needed, frequency / slew, frequency * slew)
        seconds = 2 * cycles / (start.frequency + frequency)
        trim_rate = 0.0
        if twist != STILL:
            most = _TRIM_SHARE * goal.full_speed.wz
            trim_rate = clamp((goal.trim - start.trim) * frequency / 2, -most, most)
        end = Knot(
            start.time + seconds,
            phase,
            frequency,
            *travelled(start, twist, trim_rate, seconds),
            twist,
            start.trim + (start.trim_rate + trim_rate) * seconds / 2,
            trim_rate,
            tuple(footholds),
            tuple(s if s and s.landing > phase + SAME_PHASE else None for s in swings),
        )
        going = goal.twist != STILL or twist != STILL
        lifting = [leg for leg in schedule.lifting(phase) if going or self._astray(leg, end)]
        return self._contact_phase(
            start, end._replace(lifting=lifting), schedule, tuple(swings), goal.parameters
        )

    def frequency_for(self, twist: Twist, parameters: GaitParameters) -> float:
        """The gait's own frequency until the step is full, and then as much as the speed needs."""
        speed = self._body.stroke_speed(complex(twist.vx, twist.vy), twist.wz)
        needed = speed * parameters.schedule.duty / max(parameters.step, 1e-9)
        return clamp(needed, parameters.frequency, parameters.top_frequency)

    def _approach(self, start: Knot, goal: Goal, seconds: float) -> tuple[Twist, float]:
        """The twist after `seconds` on the way to the goal's, and how long it was changing."""
        old, new = start.twist, goal.twist
        if old == new:
            return new, 0.0
        size = sum(abs(b - a) / full for a, b, full in zip(old, new, goal.full_speed, strict=True))
        cycles = _CYCLES_TO_STOP if new == STILL else _CYCLES_TO_FULL_SPEED
        change = self._body.stroke_speed(complex(new.vx - old.vx, new.vy - old.vy), new.wz - old.wz)
        needed = max(min(size, 2.0) * cycles / start.frequency, change / _LARGEST_ACCELERATION)
        if needed < seconds + 0.01 / start.frequency:
            return new, min(needed, seconds)
        return blended(old, new, seconds / needed), seconds

    def _foothold(self, leg: int, start: Knot, schedule: GaitSchedule, goal: Goal) -> Foothold:
        """The leg's home under where the body will be half way through the coming stance."""
        duty = schedule.duty
        seconds = (1.0 - duty / 2) / start.frequency
        twist, changing = self._approach(start, goal, seconds)
        place, heading = travelled(start, twist, start.trim_rate, changing)
        steady = start._replace(place=place, heading=heading, twist=twist)
        rate = start.trim_rate if twist != STILL else -start.trim_rate
        place, heading = travelled(steady, twist, rate, seconds - changing)
        landing = start.phase + 1.0 - duty
        # A sole rolls in proportion to its step, and stays flat when not going forward.
        stroke = twist.vx * duty / start.frequency
        roll = clamp(stroke / max(goal.parameters.step, 1e-9), 0.0, 1.0) if self._heel_toe else 0.0
        return Foothold(
            place + cmath.rect(1.0, heading) * self._body.homes[leg],
            heading,
            landing,
            landing + duty * sole_limits.down,
            landing + duty * sole_limits.lift,
            landing + duty,
            roll * math.radians(sole_limits.strike),
            roll * math.radians(sole_limits.off),
        )

    def _astray(self, leg: int, knot: Knot) -> bool:
        """Whether a foot needs one more step before the robot can stand."""
        foothold = knot.footholds[leg]
        home = knot.place + cmath.rect(1.0, knot.heading) * self._body.homes[leg]
        return bool(
            foothold.off
            or abs(foothold.place - home) > 0.02 * self._body.hip_height
            or abs(foothold.heading - knot.heading) > 0.03
        )

    def _restless(self, knot: Knot) -> bool:
        legs = range(len(knot.footholds))
        return knot.twist != STILL or any(self._astray(leg, knot) for leg in legs)

    def _contact_phase(
        self,
        start: Knot,
        end: Knot,
        schedule: GaitSchedule | None,
        swings: tuple[Swing | None, ...],
        parameters: GaitParameters,
    ) -> ContactPhase:
        """Work out the support, and put the weight at `end` on what stays down across it."""
        body = self._body
        corners: list[complex] = []
        bearing: list[bool] = []
        patches, feet = [], []
        feet_moment = 0j
        for leg, (foothold, swing) in enumerate(zip(end.footholds, swings, strict=True)):
            patch = body.patches[leg]
            placed = foothold.corners(patch)
            corners += placed
            off = [False] * len(patch)
            during = off if swing else foothold.touching((start.phase + end.phase) / 2, patch)
            patches.append(
                [(c.real, c.imag) for c, down in zip(placed, during, strict=True) if down]
            )
            bearing += off if swing or leg in end.lifting else foothold.touching(end.phase, patch)
            place = (swing.pose(end.phase) if swing else foothold).place
            feet.append(FootPose(place, 0.0, 0.0, 0.0))
            feet_moment += body.foot_masses[leg] * place

        facing = cmath.rect(1.0, end.heading)
        points = [corner for corner, down in zip(corners, bearing, strict=True) if down]
        zmp = end.place + body.centre * facing
        if points:
            only_along = None if body.sidesteps else facing
            zmp = pressure_point(points, zmp, parameters.inset, only_along)
        end = end._replace(
            zmp=zmp,
            shares=balanced([float(down) for down in bearing], corners, zmp),
            body_zmp=(zmp - feet_moment) / body.body_mass + body.recoil(feet, end.place, facing),
        )
        support = convex_hull(corner for patch in patches for corner in patch)
        return ContactPhase(start, end, schedule, swings, corners, patches, support)
