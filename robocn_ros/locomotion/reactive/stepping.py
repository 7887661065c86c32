"""Footstep planning by Raibert's rule, replanned at each tick, and each leg's contact state.

A foot aims at  home + v·stance/2 + k·√(H/g)·(v − wanted):  the neutral point, and beyond it when
the robot is too fast. See Raibert, "Legged robots that balance", 1986, and Bledt and others,
"Contact model fusion for event-based locomotion in unstructured terrains", 2018.
"""

from __future__ import annotations

import cmath
import enum
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from robocn_ros.core.arrays import Vector3
from robocn_ros.core.geometry import clamp, frac
from robocn_ros.locomotion.gait.schedule import GaitSchedule
from robocn_ros.locomotion.reactive.build import Build
from robocn_ros.locomotion.reactive.footholds import MapReader

# Lengths are in hip heights, times in beats and speeds in √(gH).
_CATCH = 1.0
_HORIZON = 1.2
_STROKE = 0.75  # the furthest that a foot travels under the body while it is down
_FURTHEST = 0.6  # from its home
_STANCE = 1.15  # swings, in the quickest gait
_SEARCH_SPEED, _SEARCH_CLOCK, _LONGEST_WAIT = 0.35, 0.3, 1.2
_EXTRA_LIFT, _WARY_FOR = 0.22, 25.0
_SNAGGED = 0.07
_LANDING = 0.88
_EARLIEST = 0.55  # of a swing: before this a touch is a stumble, not a landing
_UNLOADED = 0.2
_BRISK, _RUNNING_LIFT, _HURRY, _USABLE = (0.25, 0.7), 0.15, 0.0, 0.8
_STRETCHED = 0.96
_SKID = 0.4


class Contact(enum.Enum):
    """A leg's state. It searches, straight down, when the ground is not where it was expected."""

    STANCE = enum.auto()
    SWING = enum.auto()
    SEARCH = enum.auto()


@dataclass(slots=True)
class Step:
    """One leg's plan. Places are of the foot's frame in odom, as x + iy with a height.

    Attributes:
        foothold, ground: Where the foot last stood, and the ground's height there.
        through: How much of the swing is done.
        since: Seconds in this contact state.
        delay: The share of the swing for which the foot only rises, or only falls.
    """

    place: complex
    height: float
    foothold: complex
    ground: float
    contact: Contact = Contact.STANCE
    velocity: Vector3 = (0.0, 0.0, 0.0)
    acceleration: Vector3 = (0.0, 0.0, 0.0)
    start: complex = 0j
    start_height: float = 0.0
    goal: complex = 0j
    goal_height: float = 0.0
    apex: float = 0.0
    delay: float = 0.0
    duration: float = 1.0
    through: float = 0.0
    since: float = 1.0
    unloaded: float = 0.0


class Travel(NamedTuple):
    """How the centre of mass moves over the ground, and how it should. Vectors are x + iy."""

    place: complex
    velocity: complex
    wanted: complex
    heading: float
    turn: float
    behind: complex


class Touch(NamedTuple):
    """What one foot senses.

    Attributes:
        pressed: Whether it carries load; None if that cannot be told.
        snag: How far it is from where it should be, over the ground.
    """

    position: Sequence[float]
    pressed: bool | None
    snag: complex
    stretch: float = 0.0


def _smoothstep(u: float, seconds: float) -> Vector3:
    """A cubic from 0 to 1 with its first two time derivatives. It asks least speed of a joint."""
    if not 0.0 < u < 1.0:
        return float(u >= 1.0), 0.0, 0.0
    return u * u * (3.0 - 2.0 * u), 6.0 * u * (1.0 - u) / seconds, (6.0 - 12.0 * u) / seconds**2


class Stepper:
    """Runs the gait's clock and each leg's Step.

    Attributes:
        stepping: The clock runs. It stops when no step is wanted at the next lift.
        wary: Seconds for which feet are still lifted higher, after a stumble.
        duty: The share of the cycle that a foot is down at this speed.
    """

    def __init__(self, build: Build, feet: Sequence[Sequence[float]]) -> None:
        self._build = build
        self.steps = [
            Step(complex(x, y), z, complex(x, y), z - radius)
            for (x, y, z), radius in zip(feet, build.radii, strict=True)
        ]
        self.stepping = False
        self.phase, self.wary, self.duty = 0.0, 0.0, 1.0
        self.least_lift = self.haste = 0.0
        self.slope = 0j
        self.map: MapReader | None = None
        self._schedule: GaitSchedule | None = None
        self._swing = self._stance = 1.0
        self._line: tuple[complex, float, float] | None = None

    @property
    def standing(self) -> bool:
        """Every foot is down, and none is about to lift."""
        return not self.stepping and all(step.contact is Contact.STANCE for step in self.steps)

    def advance(
        self,
        dt: float,
        schedule: GaitSchedule,
        wanted: bool,
        travel: Travel,
        touches: Sequence[Touch],
    ) -> None:
        """Move on by `dt`. Steps are begun only while they are `wanted`."""
        self.wary = max(self.wary - dt, 0.0)
        self._time(schedule, travel)
        if wanted and (not self.stepping or schedule is not self._schedule):
            self._join(schedule, travel, touches)
        if self.stepping:
            self._run_clock(dt, wanted, travel, touches)
        down = [step.place for step in self.steps if step.contact is Contact.STANCE]
        self._line = None
        if len(down) == 2:
            normal = 1j * (down[1] - down[0]) / (abs(down[1] - down[0]) + 1e-9)
            away, speed = (travel.place - down[0]) / normal, travel.velocity / normal
            self._line = normal, away.real, speed.real * self._build.beat
        for leg, (step, touch) in enumerate(zip(self.steps, touches, strict=True)):
            step.since += dt
            if step.contact is Contact.SWING:
                self._swing_on(dt, leg, travel, touch)
            elif step.contact is Contact.SEARCH:
                self._search(dt, leg, touch)
            else:
                self._stand(dt, leg, touch)

    def _lift(self) -> float:
        build = self._build
        extra = _EXTRA_LIFT * build.size if self.wary else 0.0
        lift = min(max(min(build.lift + extra, build.wary_lift), self.least_lift), build.highest_lift)
        return lift + (_RUNNING_LIFT * build.size - lift) * self.haste

    def _time(self, schedule: GaitSchedule, travel: Travel) -> None:
        """The swing takes what the joints need, and the stance what the legs' stroke allows."""
        build = self._build
        fastest = max(abs(travel.velocity), abs(travel.wanted))
        fastest += abs(travel.turn) * abs(build.homes[0])
        self.haste = clamp((fastest / build.speed - _BRISK[0]) / (_BRISK[1] - _BRISK[0]), 0.0, 1.0)
        self._swing = build.swing_time(self._lift()) * (1.0 - _HURRY * self.haste)
        # A longer stride at this speed would need more of the joints than they have.
        rate = build.rates[0][0] * _USABLE
        self._swing = max(self._swing, 1.5 * _STROKE * build.size / max(rate - fastest / 2, 0.6 * rate) * min(self.haste * 2, 1.0))
        ratio = schedule.duty / (1.0 - schedule.duty) if schedule.duty > 0.61 else _STANCE
        stance = min(ratio * self._swing, _STROKE * build.size / (fastest + 1e-9))
        flying = build.torque * clamp((fastest / build.speed - 0.5) / 0.5, 0.0, 1.0)
        self._stance = max(stance, self._swing * (1.08 - 0.68 * flying))
        self.duty = self._stance / (self._stance + self._swing)

    def _join(self, schedule: GaitSchedule, travel: Travel, touches: Sequence[Touch]) -> None:
        """Set the clock to where this schedule best carries on from the legs as they are."""
        self._schedule, self.stepping, steps = schedule, True, self.steps
        swinging = [leg for leg, step in enumerate(steps) if step.contact is Contact.SWING]
        if not swinging:
            first = max(range(len(steps)), key=lambda leg: steps[leg].since)
            self.phase = schedule.lifts[first] - 1e-6
            return
        leader = steps[swinging[0]]
        self.phase = schedule.lifts[swinging[0]] + leader.through * (1.0 - self.duty)
        if leader.through < 0.45:
            for leg in schedule.lifting(schedule.lifts[swinging[0]]):
                if steps[leg].contact is Contact.STANCE:
                    self._take_off(leg, travel, touches[leg])

    def _run_clock(self, dt: float, wanted: bool, travel: Travel, touches: Sequence[Touch]) -> None:
        assert self._schedule is not None
        steps, patience = self.steps, _LONGEST_WAIT * self._build.beat
        late = any(step.contact is Contact.SEARCH and step.since < patience for step in steps)
        advance = dt / (self._swing + self._stance) * (_SEARCH_CLOCK if late else 1.0)
        lifts = self._schedule.lifts
        spent = [
            leg
            for leg, (step, touch) in enumerate(zip(steps, touches, strict=True))
            if step.contact is not Contact.SWING
            and touch.stretch > _STRETCHED
            and self.haste > 0.3
            and ((step.place - self._home(leg, travel)) * travel.velocity.conjugate()).real < 0.0
        ]
        if spent:
            # A trailing leg has run out of reach: its turn comes now.
            self.phase = frac(lifts[spent[0]] - advance / 2)
        due = [leg for leg, lift in enumerate(lifts) if frac(lift - self.phase) < advance]
        if due and not wanted:
            self.stepping = False
            return
        if due and not spent and self.duty > 0.5 and len(due) * 2 >= len(steps):
            # With no flight in the gait, the other legs must be down first.
            if late or any(step.contact is Contact.SWING for step in steps):
                return
        for leg in due:
            if steps[leg].contact is not Contact.SWING:
                self._take_off(leg, travel, touches[leg])
        self.phase = frac(self.phase + advance)

    def _take_off(self, leg: int, travel: Travel, touch: Touch) -> None:
        step, build = self.steps[leg], self._build
        x, y, z = touch.position
        step.contact, step.since, step.through = Contact.SWING, 0.0, 0.0
        step.start, step.start_height, step.duration = complex(x, y), z, self._swing
        stride = max(abs(travel.velocity), abs(travel.wanted)) / build.speed
        step.delay = clamp(0.5 - stride, 0.0, 0.25) * (1.0 if self.wary else 0.5)
        step.goal = self._neutral(leg, travel)
        rise = (self.slope.conjugate() * (step.goal - step.start)).real / 2
        step.goal_height = z + rise
        step.apex = z + max(rise, 0.0) + self._lift()
        if self.map is not None:
            self.map.plan(step, build.radii[leg])
            climb = max(step.apex - z, step.apex - step.goal_height)
            step.duration = max(self._swing, build.swing_time(climb))

    def _home(self, leg: int, travel: Travel) -> complex:
        return travel.place + self._build.homes[leg] * cmath.rect(1.0, travel.heading)

    def _neutral(self, leg: int, travel: Travel) -> complex:
        step, build = self.steps[leg], self._build
        left = (1.0 - step.through) * step.duration
        beat, half = build.beat, self._stance / 2
        place, velocity = travel.place + travel.velocity * left, travel.velocity
        if self._line is not None:
            # Across a line of two feet, the body falls as a linear inverted pendulum.
            normal, away, speed = self._line
            beats = min(left / beat, _HORIZON)
            cosh, sinh = math.cosh(beats), math.sinh(beats)
            place += normal * (away * (cosh - 1.0) + speed * (sinh - beats)) * (1.0 - self.haste)
            velocity += normal * (away * sinh + speed * (cosh - 1.0)) / beat * (1.0 - self.haste)
        steady = 1.0 - self._stance / beat / math.expm1(self._stance / beat)
        steady += (half / beat - steady) * self.haste
        offset = beat * (steady * travel.wanted + _CATCH * (velocity - travel.wanted))
        offset -= 1j * travel.turn * velocity * build.beat**2 + 0.3 * travel.behind
        if not build.sidesteps:
            facing = cmath.rect(1.0, travel.heading)
            offset = (offset / facing).real * facing
        if abs(offset) > _FURTHEST * build.size:
            offset *= _FURTHEST * build.size / abs(offset)
        home = build.homes[leg] * cmath.rect(1.0, travel.heading + travel.turn * (left + half))
        return place + home + offset

    def _swing_on(self, dt: float, leg: int, travel: Travel, touch: Touch) -> None:
        step, build = self.steps[leg], self._build
        if self.haste > 0.5:
            step.duration = min(step.duration, self._swing)
        step.through = through = step.through + dt / step.duration
        if touch.pressed and through > _EARLIEST:
            if touch.position[2] > step.goal_height + 0.1 * build.size and self.map is None:
                self.wary = _WARY_FOR * build.beat
            self._land(leg, touch)
            return
        stride = step.goal - step.start
        if (touch.snag * stride.conjugate()).real > _SNAGGED * build.size * abs(stride):
            if abs(travel.velocity) < 0.35 * build.speed and abs(travel.wanted) < 0.35 * build.speed:
                self.wary = _WARY_FOR * build.beat
        if through < 1.0 - step.delay:
            goal = self._neutral(leg, travel)
            step.goal = goal if self.map is None else self.map.adjusted(step, goal)

        span = 1.0 - 1.6 * step.delay
        along, rate, gain = _smoothstep((through - step.delay) / span, span * step.duration)
        # At speed, a foot has no time to match the ground's: it lands still moving forward.
        drift = travel.velocity * (_SKID * self.haste)
        stride = step.goal - step.start - drift * step.duration * 0.5
        eased = min(through, 1.0)
        step.place = step.start + stride * along + drift * step.duration * eased * eased * 0.5
        velocity, acceleration = stride * rate + drift * eased, stride * gain + drift / step.duration
        if through < 0.5:
            base, climb, part = step.start_height, step.apex - step.start_height, 1.0
            up, rising, lifting = _smoothstep(2.0 * through, step.duration / 2)
        else:
            # The descent is cut short of its end, so that the foot is still falling as it lands.
            part = _LANDING if build.torque else 1.0
            base, climb = step.apex, (step.goal_height - step.apex) / _smoothstep(part, 1.0)[0]
            up, rising, lifting = _smoothstep((2.0 * through - 1.0) * part, step.duration / 2 / part)
        step.height = base + climb * up
        step.velocity = (velocity.real, velocity.imag, climb * rising)
        step.acceleration = (acceleration.real, acceleration.imag, climb * lifting)
        if through >= 1.0:
            if touch.pressed is not None and self.haste > 0.5 and touch.position[2] < step.goal_height + 0.04 * build.size:
                self._land(leg, touch)
            elif touch.pressed is None:
                self._land(leg, Touch((step.place.real, step.place.imag, step.height), None, 0j))
            else:
                step.contact, step.since = Contact.SEARCH, 0.0

    def _search(self, dt: float, leg: int, touch: Touch) -> None:
        step, build = self.steps[leg], self._build
        if touch.pressed is not False:
            self._land(leg, touch)
            return
        # The foot may not follow: it is at the end of its reach.
        speed = _SEARCH_SPEED * build.speed
        step.height = max(step.height - speed * dt, touch.position[2] - 0.15 * build.size)
        step.velocity, step.acceleration = (0.0, 0.0, -speed), (0.0, 0.0, 0.0)
        step.ground = min(step.ground, touch.position[2] - build.radii[leg])
        if step.since > 0.5 * build.beat and self.map is None:
            self.wary = max(self.wary, 0.0)

    def _land(self, leg: int, touch: Touch) -> None:
        step = self.steps[leg]
        step.contact, step.since, step.unloaded = Contact.STANCE, 0.0, 0.0
        step.velocity = step.acceleration = (0.0, 0.0, 0.0)
        self._stand(0.0, leg, touch)

    def _stand(self, dt: float, leg: int, touch: Touch) -> None:
        step, build = self.steps[leg], self._build
        x, y, step.height = touch.position
        step.place = step.foothold = complex(x, y)
        step.ground = step.height - build.radii[leg]
        step.unloaded = step.unloaded + dt if touch.pressed is False else 0.0
        if step.unloaded > _UNLOADED * build.beat:
            step.contact, step.since = Contact.SEARCH, 0.0

    def load_ramps(self) -> list[float]:
        """From 0 to 1, how much of the weight each leg may take as it lands and before it lifts."""
        ramp, cycle = 0.1 * self._stance, self._swing + self._stance
        shares = []
        for leg, step in enumerate(self.steps):
            left = math.inf
            if self.stepping and self._schedule is not None:
                left = frac(self._schedule.lifts[leg] - self.phase) * cycle
            down = step.contact is Contact.STANCE
            shares.append(down * clamp(min(step.since, left) / ramp, 0.1, 1.0))
        return shares
