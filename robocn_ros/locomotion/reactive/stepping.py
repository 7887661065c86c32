"""Footstep planning on the divergent component of motion, replanned at each tick.

With T the stance and t₀ = √(H/g), a foot aims, from where its hip will be at touchdown, at

    t₀·(v − wanted) + t₀·wanted·(1 − (T/t₀) / (exp(T/t₀) − 1)),

which brings a linear inverted pendulum to the wanted velocity in one step. It is Raibert's rule
("Legged robots that balance", 1986) with the pendulum's own gains.
"""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass

from robocn_ros.core.geometry import clamp, frac, ramp
from robocn_ros.estimation.servo_model import USUAL_DELAY
from robocn_ros.locomotion.gait.schedule import GaitSchedule
from robocn_ros.locomotion.reactive.build import STROKE, Build
from robocn_ros.locomotion.reactive.footholds import MapReader
from robocn_ros.locomotion.reactive.step import SEARCH, STANCE, SWING, Step

# Lengths are in hip heights, times in beats and speeds in √(gH).
_CATCH = 1.05  # the gain on the error in velocity
_SERVO_CATCH = (1.15, 1.7)  # less this for each beat of delay, or a small robot would rock
_CLOSING, _SERVO_CLOSING = 0.3, 0.13  # and on the error in place
_STOPPING_CATCH = 0.6  # The ground forces brake too, so the whole gain would overshoot.
# The body sways less in shorter swings. Only a quadruped lifts less too: more legs would thrash.
_STOPPING_HURRY, _STOPPING_LIFT = 0.29, 0.67
# Two feet can brake only along their line, which throws the body aside. So the last of a stop,
# between these speeds, is made on all the feet, for at most this long.
_LAST_SPEED, _LAST_BRAKING = (0.03, 0.26), 0.85
_STOPPED = 0.05
# The steps home that follow would rock a body that stands off the line of the other two feet. Past
# this speed of rocking it first moves over, for at most this long, aiming this many times as far.
_ROCKING, _LONGEST_SHIFT, _SHIFT_GAIN = 0.035, 1.5, 2.5
_DIAGONAL = 0.7
_SLUGGISH, _PLAIN_CATCH = (1.3, 2.0), 0.4  # swings too long to balance by, and the gain then
_SERVO_BRISK = (0.14, 0.4)
# Fast steps on stiff servos jolt the body, and footholds that chase the jolts make it worse. So
# between these speeds the feedback along the way fades, until an error of `_ALARM` calls it back.
_CRUISING, _ALARM = (0.1, 0.22), (0.2, 0.35)
_SIDEWAYS_CALM = 0.3  # A narrow stance needs most of that feedback, or the body surges and stalls.
_CRUISING_FADES, _ALARM_FADES = 20.0, 3.0
_CRUISING_STANCE = 0.2  # swings, added
_LONGEST_SWING = (1.65, 1.2)  # on two feet: when slow, and when cruising
_ALARM_HURRY = 0.22
_SPARE = 0.4  # of the joints' speed, which the stride takes from the lift
_HORIZON = 1.2  # how far ahead the pendulum is believed
_FURTHEST, _SERVO_FURTHEST = 0.47, 0.52  # that a foot lands from its home
_STANCE = 1.15  # swings, in the quickest gait
_BRISK = (0.25, 0.7)  # the speeds between which the walk turns into a run
_FLYING = (0.5, 1.0)  # and between which it gains a flight
_CATCHING_STROKE, _HURRY, _LEAST_STANCE = 0.25, 0.15, 0.75
_CUT_STRIDE = 0.3
_RUNNING_LIFT, _SKIMMING = 0.15, 0.2  # A shove takes the latter share off it, for a quicker step.
_SKID = 0.7  # of the body's speed: a running foot has no time to match the ground's
_LANDING = 0.88
_EARLIEST = 0.06  # below its apex: above this a touch is a stumble, not a landing
_SEARCH_SPEED, _SEARCH_CLOCK, _LONGEST_WAIT = 0.55, 0.3, 1.2
_URGENT_SEARCH = 0.23  # added
_UNLOADED = 0.2
_SNAGGED, _EXTRA_LIFT, _WARY_FOR = 0.07, 0.19, 25.0
_LEAST_LEAD, _SHOVED_LEAD = 0.5, 0.75  # of a swing, between the halves of the legs: first in a run
_STRETCHED = 0.96  # of the reach


@dataclass(slots=True)
class Travel:
    """How the centre of mass moves over the ground, and how it should. Vectors are x + iy.

    Attributes:
        behind: From where it is to where it should be.
        stopping: The command is zero, though `wanted` may still be on its way there.
    """

    place: complex
    velocity: complex
    wanted: complex
    heading: float
    turn: float
    behind: complex
    stopping: bool


@dataclass(slots=True)
class Touch:
    """What one foot senses.

    Attributes:
        pressed: Whether it carries load; None if that cannot be told.
        snag: From where it is to where it should be, over the ground.
        stretch: How much of its reach the leg is using. It and `at_stop` hold only in haste.
        idle: It is given too little load to tell whether it is on the ground.
        at_stop: A joint of its hip is at the end of its range, or all but.
    """

    position: Sequence[float]
    pressed: bool | None = None
    snag: complex = 0j
    stretch: float = 0.0
    idle: bool = False
    at_stop: bool = False


class Stepper:
    """Runs the gait's clock and each leg's Step.

    Attributes:
        stepping: The clock runs. It stops when no step is wanted at the next lift.
        wary: Seconds for which feet are still lifted higher, after a stumble.
        swing, stance: The seconds for which a foot is up, and down, at this speed.
        duty: The share of the cycle that it is down.
        haste: From 0 at a walk to 1 at a run.
        shove: From 0 near the wanted velocity to 1 when thrown far from it.
        urgency: The same, and 1 in the steps of a stop.
        alarm: On servos, the same for a smaller error. It fades slowly.
        shift: How the body should move over its feet before the next ones lift.
        least_lift, slope, map: Set these: the user's `lift`, and what is known of the ground.
        shortening: Set this: from 0 to 1, how far to cut the stance of a trot toward its swing.
    """

    def __init__(self, build: Build, feet: Sequence[Sequence[float]]) -> None:
        self._build = build
        self.steps = [
            Step(complex(x, y), z, complex(x, y), z - radius)
            for (x, y, z), radius in zip(feet, build.radii, strict=True)
        ]
        self.stepping = False
        self.phase = self.wary = self.haste = self.least_lift = self.shortening = 0.0
        self.duty, self.agility, self.slope, self.shift = 1.0, 1.0, 0j, 0j
        self.map: MapReader | None = None
        self._schedule: GaitSchedule | None = None
        self.swing = self.stance = self._lift = 1.0
        self.shove = self.urgency = self.alarm = self._cruising = self._calm = 0.0
        self._down: list[complex] = []
        self._aimed_for, self._aimed = -1.0, (0j, 0j, 0j)

    @property
    def standing(self) -> bool:
        """Every foot is down, and none is about to lift."""
        return not self.stepping and all(step.contact is STANCE for step in self.steps)

    def advance(
        self,
        dt: float,
        schedule: GaitSchedule,
        wanted: bool,
        travel: Travel,
        touches: Sequence[Touch],
    ) -> None:
        """Move on by `dt`. Steps are begun only while they are `wanted`."""
        self.shift = 0j
        if wanted and (not self.stepping or schedule is not self._schedule):
            self._join(schedule, travel, touches)
        if self.stepping:
            self._run_clock(dt, wanted, travel, touches)
        self._down = [step.place for step in self.steps if step.contact is STANCE]
        self._aimed_for = -1.0
        for leg, step in enumerate(self.steps):
            step.since += dt
            if step.contact is STANCE:
                self._stand(dt, leg, touches[leg])
            elif step.contact is SWING:
                self._swing_on(dt, leg, travel, touches[leg])
            else:
                self._search(dt, leg, touches[leg])

    def load_ramps(self) -> dict[int, float]:
        """From 0 to 1, how much weight each leg that is down may take, as it lands and lifts."""
        loading, cycle, shares = 0.1 * self.stance, self.swing + self.stance, {}
        lifts = self._schedule.lifts if self.stepping and self._schedule else None
        for leg, step in enumerate(self.steps):
            if step.contact is STANCE:
                left = (lifts[leg] - self.phase) % 1.0 * cycle if lifts else math.inf
                shares[leg] = clamp((left if left < step.since else step.since) / loading, 0.1, 1.0)
        return shares

    def retime(self, dt: float, schedule: GaitSchedule, travel: Travel) -> None:
        """The swing takes what the joints need, and the stance what the legs' stroke allows.

        Call it before the first `advance`, and then again after every few.
        """
        build, self.wary = self._build, max(self.wary - dt, 0.0)
        fastest = max(abs(travel.velocity), abs(travel.wanted)) + abs(travel.turn * build.homes[0])
        self.haste = haste = ramp(fastest / build.speed, _BRISK)
        lift = build.lift
        if self.wary:
            lift = min(lift + _EXTRA_LIFT * build.size, build.wary_lift)
        lift = min(max(lift, self.least_lift), build.highest_lift)
        self._lift = lift + (_RUNNING_LIFT * build.size - lift) * (
            haste if build.torque else ramp(fastest / build.speed, _SERVO_BRISK)
        )
        self._lift *= 1.0 - _SKIMMING * self.shove * build.torque
        hurry = _HURRY * self.shove
        if build.torque and travel.stopping:
            hurry += _STOPPING_HURRY * (1.0 - self.shove)
            if len(self.steps) == 4 and not (self.wary or self.map):
                self._lift *= _STOPPING_LIFT + (1.0 - _STOPPING_LIFT) * self.shove
        # After a shove, slow joints must cut their stride, or the other legs run out of reach.
        stride = build.stride_time(fastest) * (1.0 - _CUT_STRIDE * self.shove * build.torque)
        self.swing = max(build.swing_time(self._lift) * (1.0 - hurry), stride)
        ratio = _STANCE
        if not build.torque:
            self._fit_to_servos(dt, schedule, travel)
            ratio += _CRUISING_STANCE * self._calm
            ratio += (1.0 - ratio) * self.shortening
        if 0.61 < schedule.duty < 1.0:
            ratio = schedule.duty / (1.0 - schedule.duty)
        # A foot that lands far ahead, to catch a shove, has further to travel.
        self.shove = ramp(abs(travel.velocity - travel.wanted) / build.speed, _BRISK)
        self.urgency = 1.0 if travel.stopping and self.stepping else self.shove
        stroke = (STROKE + _CATCHING_STROKE * self.shove) * build.size
        stance = min(ratio * self.swing, stroke / (fastest + 1e-9))
        # A shove gets no flight: the legs have not thrown the body up for one.
        flying = build.torque * ramp(abs(travel.wanted) / build.speed, _FLYING)
        self.stance = max(stance, self.swing * (1.08 - 0.68 * flying))
        self.duty = self.stance / (self.stance + self.swing)

    def _fit_to_servos(self, dt: float, schedule: GaitSchedule, travel: Travel) -> None:
        """Slow joints lower the step before they lengthen it, and speed calms the feedback."""
        build, beats = self._build, dt / self._build.beat
        pace = abs(travel.wanted) + abs(travel.turn * build.homes[0])
        error = abs(travel.velocity - travel.wanted)
        self._cruising = cruising = max(
            ramp(pace / build.speed, _CRUISING), self._cruising - beats / _CRUISING_FADES
        )
        self.alarm = max(ramp(error / build.speed, _ALARM), self.alarm - beats / _ALARM_FADES)
        self._calm = cruising * (1.0 - self.alarm)
        if len(self.steps) * schedule.duty < 2.5:
            slow, quick = _LONGEST_SWING
            longest = (slow + (quick - slow) * cruising) * (1.0 - _ALARM_HURRY * self.alarm)
            self.swing = min(self.swing, longest * build.beat)
        spare = 1.0 - _SPARE * cruising * min(2.0 * pace / build.rates[0][0], 1.0)
        self._lift = min(self._lift, build.lift_rate * spare * self.swing)
        self.agility = 1.0 - ramp(self.swing / build.beat, _SLUGGISH)
        if not build.sidesteps:
            # Such legs cannot settle a sway, and would keep one going. They answer only a shove.
            self.agility *= self.alarm

    def _join(self, schedule: GaitSchedule, travel: Travel, touches: Sequence[Touch]) -> None:
        """Set the clock to where this schedule best carries on from the legs as they are."""
        self._schedule, self.stepping, steps = schedule, True, self.steps
        swinging = [leg for leg, step in enumerate(steps) if step.contact is SWING]
        if not swinging:
            first = max(range(len(steps)), key=lambda leg: steps[leg].since)
            self.phase = schedule.lifts[first] - 1e-6
            return
        leader = steps[swinging[0]]
        self.phase = schedule.lifts[swinging[0]] + leader.through * (1.0 - self.duty) + 1e-6
        if leader.through < 0.45:
            for leg in schedule.lifting(schedule.lifts[swinging[0]]):
                if steps[leg].contact is STANCE:
                    self._take_off(leg, travel, touches[leg])

    def _run_clock(self, dt: float, wanted: bool, travel: Travel, touches: Sequence[Touch]) -> None:
        assert self._schedule is not None
        steps, lifts, patience = self.steps, self._schedule.lifts, _LONGEST_WAIT * self._build.beat
        ahead, late = [(lift - self.phase) % 1.0 for lift in lifts], False
        soonest = min(ahead)
        for leg, step in enumerate(steps):
            # A foot that finds no ground holds up those that would lift before it.
            if step.contact is SEARCH and step.since < patience and ahead[leg] > soonest:
                late = True
        advance = dt / (self.swing + self.stance) * (_SEARCH_CLOCK if late else 1.0)
        # If all the legs swung together, none would land in time.
        lead = _LEAST_LEAD if self.duty <= 0.5 else _SHOVED_LEAD if self.shove > 0.5 else math.inf
        spent = self._spent(travel, touches, lead) if self.haste > 0.3 else None
        if spent is not None:
            self.phase = frac(lifts[spent] - advance / 2)
        elif soonest >= advance:
            self.phase = frac(self.phase + advance)
            return
        due = [leg for leg, lift in enumerate(lifts) if frac(lift - self.phase) < advance]
        if not wanted:
            self.stepping = False
            return
        if spent is None and self._build.torque and travel.stopping:
            speed, since = abs(travel.velocity) / self._build.speed, min(s.since for s in steps)
            if _LAST_SPEED[0] < speed < _LAST_SPEED[1] and since < _LAST_BRAKING * self._build.beat:
                return
            if speed < _STOPPED and all(step.contact is STANCE for step in steps):
                due = self._untidiest(travel)
                self.phase = frac(lifts[due[0]] - advance / 2)
                if since < _LONGEST_SHIFT * self._build.beat:
                    self.shift = self._shift_before(due, travel)
                if self.shift:
                    return
        # With no flight in the gait, one half of the legs waits for the other to land.
        waits = spent is None and self.duty > 0.5 and len(due) * 2 >= len(steps)
        if waits and (late or any(step.contact is SWING for step in steps)):
            return
        # In a run, a foot that landed late still has its push to give.
        if (
            spent is None
            and self.duty <= 0.5
            and any(
                steps[leg].contact is STANCE and steps[leg].since < _LEAST_STANCE * self.stance
                for leg in due
            )
        ):
            return
        for leg in due:
            if steps[leg].contact is not SWING:
                self._take_off(leg, travel, touches[leg])
        self.phase = frac(self.phase + advance)

    def _untidiest(self, travel: Travel) -> list[int]:
        """The legs that lift together and are furthest from home: the body would rock on them."""
        assert self._schedule is not None
        facing = cmath.rect(1.0, travel.heading)
        strays = [
            step.place - travel.place - home * facing
            for step, home in zip(self.steps, self._build.homes, strict=True)
        ]
        groups = map(self._schedule.lifting, self._schedule.lifts)
        return max(groups, key=lambda legs: abs(sum(strays[leg] for leg in legs)))

    def _line_of(
        self, feet: Sequence[complex], travel: Travel
    ) -> tuple[complex, float, float] | None:
        """For two feet: their line's normal, the body's distance along it, and its gain a beat."""
        if len(feet) != 2:
            return None
        normal = 1j * (feet[1] - feet[0]) / (abs(feet[1] - feet[0]) + 1e-9) or 1j
        away, speed = (travel.place - feet[0]) / normal, travel.velocity / normal
        return normal, away.real, speed.real * self._build.beat

    def _shift_before(self, lifting: Sequence[int], travel: Travel) -> complex:
        """Toward the line of the feet that stay down, if the body would fall off it in a swing."""
        staying = [step.place for leg, step in enumerate(self.steps) if leg not in lifting]
        if (line := self._line_of(staying, travel)) is None:
            return 0j
        (normal, away, speed), beats = line, self.swing / self._build.beat
        rocking = (away * math.sinh(beats) + speed * math.cosh(beats)) / self._build.beat
        return -_SHIFT_GAIN * away * normal if abs(rocking) > _ROCKING * self._build.speed else 0j

    def _spent(self, travel: Travel, touches: Sequence[Touch], lead: float) -> int | None:
        """A trailing leg that has run out of reach or of range, whose turn to lift must come now.

        The swinging legs must be `lead` of the way through. But a leg at its stop would vault the
        body over, which is worse than a short flight.
        """
        swinging = [step for step in self.steps if step.contact is SWING]
        landing = all(step.through >= lead for step in swinging)
        flight = max(((1.0 - step.through) * step.duration for step in swinging), default=0.0)
        short = flight <= self._build.longest_flight
        for leg, (step, touch) in enumerate(zip(self.steps, touches, strict=True)):
            is_spent = (touch.stretch > _STRETCHED and landing) or (touch.at_stop and short)
            if is_spent and step.contact is not SWING:
                home = travel.place + self._build.homes[leg] * cmath.rect(1.0, travel.heading)
                if ((step.place - home) * travel.velocity.conjugate()).real < 0.0:
                    return leg
        return None

    def _take_off(self, leg: int, travel: Travel, touch: Touch) -> None:
        step, build = self.steps[leg], self._build
        x, y, z = touch.position
        step.contact, step.since, step.through = SWING, 0.0, 0.0
        step.start, step.start_height, step.duration = complex(x, y), z, self.swing
        # A slow foot rises before it moves on, so as not to stub what it stands against.
        pace = max(abs(travel.velocity), abs(travel.wanted)) / build.speed
        delay = clamp(0.5 - pace, 0.0, 0.25) * (1.0 if self.wary else 0.5)
        step.travel, step.crest = (delay, 1.0 - 0.6 * delay), 0.5
        self._aimed_for = -1.0
        step.goal = self._neutral(leg, travel)
        rise = (self.slope.conjugate() * (step.goal - step.start)).real / 2
        own = step.ground + build.radii[leg] + rise
        # A foot that is flung about knows less of the ground than all of them do together.
        shared = sum(each.ground for each in self.steps) / len(self.steps) + build.radii[leg]
        step.goal_height = own + (shared - own) * self.shove
        step.apex = max(z, max(own - rise, step.goal_height) + self._lift)
        if self.map is not None:
            self.map.plan(leg, step, travel.heading, self._lift)

    def _neutral(self, leg: int, travel: Travel) -> complex:
        """Where the foot should land, if the ground there is good."""
        step, build = self.steps[leg], self._build
        left, home = (1.0 - step.through) * step.duration, build.homes[leg]
        if left != self._aimed_for:  # Legs that swing together share the rest.
            self._aimed_for, self._aimed = left, self._aim(left, travel)
        place, offset, facing_then = self._aimed
        if not build.sidesteps:
            facing = cmath.rect(1.0, travel.heading)
            # What counts is how far the next line of support moves, which a step ahead can do too.
            own = offset / facing
            across = _DIAGONAL * own.imag * clamp(home.real / home.imag, -2.0, 2.0)
            turning = (build.skid - 1.0) * travel.turn * self.stance / 2 * home.imag
            offset = (own.real - across - turning) * facing
        furthest = _FURTHEST if build.torque else _SERVO_FURTHEST
        return place + home * facing_then + shortened(offset, furthest * build.size)

    def _aim(self, left: float, travel: Travel) -> tuple[complex, complex, complex]:
        """The body's place in `left` seconds, a foot's offset from home, and the heading after."""
        build, haste = self._build, self.haste
        beat, half, error = build.beat, self.stance / 2, travel.velocity - travel.wanted
        if self._calm:
            way = cmath.rect(1.0, cmath.phase(travel.wanted))
            aside = math.sin(cmath.phase(way) - travel.heading) ** 2
            error -= way * (error / way).real * self._calm * (1.0 - (1.0 - _SIDEWAYS_CALM) * aside)
        velocity = travel.wanted + error
        place = travel.place + velocity * left
        if line := self._line_of(self._down, travel):
            # Across a line of two feet, the body falls as a pendulum until touchdown.
            normal, away, speed = line
            beats = min(left / beat, _HORIZON)
            cosh, sinh, normal = (
                math.cosh(beats),
                math.sinh(beats),
                normal * (1.0 - haste) * self.agility,
            )
            place += normal * (away * (cosh - 1.0) + speed * (sinh - beats))
            velocity += normal * (away * sinh + speed * (cosh - 1.0)) / beat
        steady = 1.0 - self.stance / beat / math.expm1(self.stance / beat)
        steady += (half / beat - steady) * haste
        catch = _CATCH if build.torque else _SERVO_CATCH[0] - _SERVO_CATCH[1] * USUAL_DELAY / beat
        if build.torque and not travel.wanted:
            catch = _STOPPING_CATCH + (_CATCH - _STOPPING_CATCH) * self.shove
        offset = beat * (steady * travel.wanted + catch * (velocity - travel.wanted))
        if self.agility < 1.0:
            ahead = half
            if len(self.steps) == 4:  # On two feet the body slows as it vaults over them.
                ahead += beat * math.tanh(self.swing / beat / 2) - self.swing / 2
            plain = travel.wanted * ahead + _PLAIN_CATCH * beat * error
            offset = plain + (offset - plain) * self.agility
        closing = _CLOSING if build.torque else _SERVO_CLOSING
        offset -= 1j * travel.turn * velocity * beat * beat + closing * travel.behind
        return place, offset, cmath.rect(1.0, travel.heading + travel.turn * (left + half))

    def _swing_on(self, dt: float, leg: int, travel: Travel, touch: Touch) -> None:
        step, build = self.steps[leg], self._build
        if self.haste > 0.5 or (build.torque and travel.stopping):
            step.duration = min(step.duration, self.swing)
        if self.haste > 0.5:
            step.apex += min(
                max(step.goal_height + self._lift, step.start_height) - step.apex, 0.0
            ) * min(1.0, 5.0 * dt / build.beat)
        step.through += dt / step.duration
        above = touch.position[2] - step.goal_height
        falling = step.through > step.crest and step.apex - step.height > _EARLIEST * build.size
        if touch.pressed and falling:
            if above > 0.1 * build.size:
                self._stumble()
            self._land(leg, touch)
            return
        if abs(touch.snag) > (snagged := _SNAGGED * build.size):
            stride = step.goal - step.start
            if (touch.snag * stride.conjugate()).real > snagged * abs(stride):
                self._stumble()
        if step.through < step.travel[1] - 0.05:
            goal = self._neutral(leg, travel)
            if self.map is None:
                step.goal = goal
            else:
                self.map.adjust(leg, step, goal, travel.heading)
        step.follow_curve(travel.velocity * (_SKID * self.haste), _LANDING if build.torque else 1.0)
        if step.through < 1.0:
            return
        if touch.pressed is None:
            self._land(leg, Touch((step.place.real, step.place.imag, step.height)))
        elif self.haste > 0.5 and above < 0.04 * build.size:
            self._land(leg, touch)  # A run has no time to wait for the force to be felt.
        else:
            step.contact, step.since = SEARCH, 0.0

    def _stumble(self) -> None:
        if self.haste < 0.25:
            self.wary = _WARY_FOR * self._build.beat

    def _search(self, dt: float, leg: int, touch: Touch) -> None:
        step, build = self.steps[leg], self._build
        if touch.pressed is not False:
            self._land(leg, touch)
            return
        speed = (_SEARCH_SPEED + _URGENT_SEARCH * self.urgency) * build.speed
        # The foot may be at the end of its reach, and then the body must come down with it.
        step.height = max(step.height - speed * dt, touch.position[2] - 0.15 * build.size)
        step.velocity, step.acceleration = (0.0, 0.0, -speed), (0.0, 0.0, 0.0)
        step.ground = min(step.ground, touch.position[2] - build.radii[leg])

    def _land(self, leg: int, touch: Touch) -> None:
        step = self.steps[leg]
        step.contact, step.since, step.unloaded = STANCE, 0.0, 0.0
        step.velocity = step.acceleration = (0.0, 0.0, 0.0)
        self._stand(0.0, leg, touch)

    def _stand(self, dt: float, leg: int, touch: Touch) -> None:
        step, build = self.steps[leg], self._build
        x, y, step.height = touch.position
        step.place = step.foothold = complex(x, y)
        if touch.pressed is not False:
            step.ground, step.unloaded = step.height - build.radii[leg], 0.0
        elif not touch.idle:
            step.unloaded += dt
            if step.unloaded > _UNLOADED * build.beat:
                step.contact, step.since = SEARCH, 0.0


def shortened(vector: complex, most: float) -> complex:
    """`vector`, cut to a length of at most `most`."""
    return vector * (most / length) if (length := abs(vector)) > most else vector
