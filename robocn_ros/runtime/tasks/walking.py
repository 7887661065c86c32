"""Walking tasks: pure pursuit of a path, then a proportional approach to its last pose.

A gait answers late, by up to a second. So the law acts on the pose that the robot will coast to,
as a filtered Smith predictor does, and a stop that misses is corrected.
"""

from __future__ import annotations

import cmath
import dataclasses
import itertools
import math
from collections.abc import Generator, Sequence
from typing import Any

import numpy as np

from robocn_ros.core.arrays import GRAVITY
from robocn_ros.core.errors import InputError
from robocn_ros.core.geometry import clamp
from robocn_ros.core.state import Behaviour
from robocn_ros.locomotion.command import Mode, Twist
from robocn_ros.locomotion.envelope.sampling import Work
from robocn_ros.locomotion.motion import Mobility
from robocn_ros.runtime.tasks.task import (
    Intent,
    Job,
    Reason,
    Steps,
    TaskContext,
    TaskError,
    angle,
    argument,
    require_upright,
    settle,
)

FURTHEST = 1e4
"""Metres from odom's origin."""
MOST_POINTS = 20_000

# Lengths are in L, the robot's standing height, and speeds in √(g·L).
_USUAL_SPEED = 0.2
_LIMIT_SHARE = 0.8
_LOOKAHEAD = 1.0
_SHORT_WAY = 2.0  # Less than this is sidestepped, without turning to face it.
_PASSED = 0.15
_SHARP_CORNER = math.radians(60)
# Errors are measured in these units: the length, and an angle.
_CLOSE, _CLOSE_ANGLE = 0.05, math.radians(1.0)
_AIM, _ACCEPTABLE = 0.3, 4.0
_TRIES = 3
_DELAY_SHARE, _QUICKEST = 0.6, 0.2  # The time constant is this much of the delay, plus seconds.
_SMOOTHING = 3.0  # √(L/g)
_LINGERING = 6.0  # time constants, acceptably near without arriving
_PATIENCE, _STUCK_OVER = 8.0, 2.0  # Seconds and L commanded, in which it must get somewhere.
_OLD_NOTICE = 2.5  # s for which a notice may outlast the command that caused it
_GAIT_CHANGE = 3.0  # s


def _wrapped(turn: float) -> float:
    return math.remainder(turn, math.tau)


def _mobility(context: TaskContext) -> Mobility:
    if (mobility := context.motion.mobility()) is None:
        raise TaskError(Reason.UNABLE, "this machine has no legs to walk to a pose with")
    return mobility


class _Path:
    """A polyline and a carrot on it, which waits at each sharp corner for the robot."""

    def __init__(self, points: Sequence[complex], size: float) -> None:
        self._points = np.array([point for point, _ in itertools.groupby(points)])
        sides = np.diff(self._points)
        self._along = np.concatenate([[0.0], np.cumsum(np.abs(sides))])
        sharp = np.abs(np.angle(sides[1:] / sides[:-1])) > _SHARP_CORNER
        self.length, self.end = float(self._along[-1]), points[-1]
        self._stops = [self.length, *self._along[1:-1][sharp][::-1].tolist()]
        self._size, self._at, self.carrot = size, 0.0, complex(points[0])

    def advance(self, place: complex) -> tuple[float, float]:
        """Move the carrot on. Returns the distances to the next stop and to the end."""
        gap = abs(self.carrot - place)
        if len(self._stops) > 1 and gap + self._stops[-1] - self._at < _PASSED * self._size:
            self._stops.pop()
        self._at = min(self._at + max(_LOOKAHEAD * self._size - gap, 0.0), self._stops[-1])
        self.carrot = complex(np.interp(self._at, self._along, self._points))
        behind = abs(self.carrot - place) - self._at
        return behind + self._stops[-1], behind + self.length


class _Forecast:
    """The pose that the robot would coast to, smoothed of the wobble of its steps.

    Attributes:
        lag, turn_lag: How far the smoothing trails a robot that does not go as it is told.
    """

    def __init__(self, place: complex, heading: float, size: float) -> None:
        self.place, self.heading = place, heading
        self.lag = self._coast = 0j
        self.turn_lag = self._coast_turn = 0.0
        self._smoothing = _SMOOTHING * math.sqrt(size / GRAVITY)

    def advance(
        self, dt: float, twist: Twist, delay: float, place: complex, heading: float
    ) -> None:
        """Take a tick's twist, and the pose that the robot then has."""
        move, turn = complex(twist.vx, twist.vy) * cmath.rect(dt, self.heading), twist.wz * dt
        fading, share = math.exp(-dt / delay), dt / (dt + self._smoothing)
        self._coast = self._coast * fading + move
        self._coast_turn = self._coast_turn * fading + turn
        surprise = place + self._coast - self.place - move
        turn_surprise = heading + self._coast_turn - self.heading - turn
        self.place += move + surprise * share
        self.heading += turn + turn_surprise * share
        self.lag += (surprise - self.lag) * share
        self.turn_lag += (turn_surprise - self.turn_lag) * share


class _Journey:
    """One walk, in odom. Headings are unwrapped, so that a turn may be more than half a circle."""

    def __init__(self, context: TaskContext, speed: float | None) -> None:
        self._context, self._size = context, context.robot.unit_length
        self._speed = speed or _USUAL_SPEED * math.sqrt(GRAVITY * self._size)
        self._radius = max(self._size, *(math.hypot(*leg.home[:2]) for leg in context.robot.legs))
        x, y, self.heading = context.state.footprint
        self.place = complex(x, y)
        self._notice_may_be_old = _OLD_NOTICE
        self._anchor, self._waited, self._commanded = (self.place, self.heading), 0.0, 0.0

    def go(self, points: Sequence[complex], yaw: float | None, *, held: bool = False) -> Steps:
        """Walk through the points and end facing `yaw`.

        A `held` yaw is unwrapped, and is aimed for from the start instead of facing the way.
        """
        context, self._goal = self._context, points[-1]
        self._yaw, self._held = yaw, held
        if context.task is not None:
            context.task.goal = (self._goal.real, self._goal.imag)
        _, sidesteps, turns = (yield from self._in_gait()).speeds
        turn = 0.0 if yaw is None else yaw - self.heading
        must_turn = abs(turn if held else _wrapped(turn)) > _ACCEPTABLE * _CLOSE_ANGLE
        if not turns and (must_turn or (not sidesteps and any(map(self._is_aside, points)))):
            raise TaskError(Reason.UNABLE, "these legs cannot turn")
        for _ in range(_TRIES):
            yield from self._pursue(_Path([self.place, *points], self._size))
            for intent in settle(context, Intent(), Behaviour.STAND):
                yield intent
                self._locate()
            points, miss = [self._goal], self._local(self._goal - self.place)
            if not sidesteps:  # Putting that right takes two turns.
                miss = complex(miss.real, miss.imag / _ACCEPTABLE)
            if (
                error := self._error(abs(miss), self._final_yaw(self.heading) - self.heading)
            ) <= 1.0:
                return
        if error > _ACCEPTABLE:
            raise self._blocked("it could not stop on the spot")

    def _in_gait(self) -> Generator[Intent, None, Mobility]:
        """A gait that has just been chosen takes a moment to come into force."""
        context, waited = self._context, 0.0
        while not (mobility := _mobility(context)).speeds.vx:
            if (waited := waited + context.dt) > _GAIT_CHANGE:
                raise TaskError(Reason.UNABLE, f"gait {context.settings.gait} goes nowhere")
            yield Intent()
        return mobility

    def _pursue(self, path: _Path) -> Steps:
        """Steer until the robot would coast to the end of the path."""
        context, size = self._context, self._size
        _, sidesteps, turns = _mobility(context).speeds
        faces_the_way = (
            not self._held and path.length > (_SHORT_WAY if sidesteps else _PASSED) * size
        )
        faces_the_way = bool(turns) and (
            faces_the_way or (not sidesteps and self._is_aside(path.end))
        )
        forecast, lingered = _Forecast(self.place, self.heading, size), 0.0
        while True:
            limits, delay = yield from self._in_gait()
            time_constant = _DELAY_SHARE * delay + _QUICKEST
            place, heading = forecast.place, forecast.heading
            to_stop, to_end = path.advance(place)
            way = (path.carrot - place) * cmath.rect(1.0, -heading)
            move = way * (to_stop / abs(way)) if way else 0j
            if not sidesteps:
                move = complex(move.real)
            near = to_end < (1.0 if sidesteps else 0.4) * _LOOKAHEAD * size
            if near and (sidesteps or abs(move) < _CLOSE * size):
                faces_the_way = False
            if faces_the_way:
                turn = 0.0 if near else cmath.phase(way)
            else:
                turn = self._final_yaw(heading) - heading
                behind = self._local(forecast.lag) if sidesteps else self._local(forecast.lag).real
                error = self._error(abs(move - behind) + to_end - to_stop, turn - forecast.turn_lag)
                lingered += context.dt * (error < _ACCEPTABLE)
                if error < _AIM or lingered > _LINGERING * (time_constant + delay):
                    return
            twist = self._fitted(
                move / time_constant, turn / time_constant, limits, faces_the_way * turn
            )
            yield Intent(Mode.GO, twist)
            self._locate()
            self._watch(twist)
            forecast.advance(context.dt, twist, delay, self.place, self.heading)

    def _fitted(self, velocity: complex, rate: float, limits: Twist, off_course: float) -> Twist:
        """The twist, within the gait's limits. Far off course, it only turns."""
        velocity *= self._speed / max(abs(velocity), self._speed)
        velocity /= max(1.0, _use(Twist(velocity.real, velocity.imag), limits))
        velocity *= clamp(1.5 - abs(off_course) / 0.6, 0.0, 1.0)
        most = min(self._speed / self._radius, _LIMIT_SHARE * limits.wz)
        twist = Twist(velocity.real, velocity.imag, clamp(rate, -most, most))
        over = max(1.0, _use(twist, limits))
        return Twist(*(part / over for part in twist))

    def _locate(self) -> None:
        require_upright(self._context)
        x, y, heading = self._context.state.footprint
        self.place = complex(x, y)
        self.heading += _wrapped(heading - self.heading)

    def _watch(self, twist: Twist) -> None:
        """Raise TaskError if the robot says that it is blocked, or plainly gets nowhere."""
        dt = self._context.dt
        self._notice_may_be_old -= dt
        if all(notice.topic != "blocked" for notice in self._context.state.notices):
            self._notice_may_be_old = 0.0
        elif self._notice_may_be_old <= 0.0:
            raise self._blocked("something is in the way")
        place, heading = self._anchor
        moved = abs(self.place - place) + abs(self.heading - heading) * self._radius
        if moved > _PASSED * self._size:
            self._anchor, self._waited, self._commanded = (self.place, self.heading), 0.0, 0.0
        self._waited += dt
        self._commanded += (math.hypot(twist.vx, twist.vy) + abs(twist.wz) * self._radius) * dt
        if self._waited > _PATIENCE and self._commanded > _STUCK_OVER * self._size:
            raise self._blocked("it makes no way")

    def _final_yaw(self, heading: float) -> float:
        """Settled at the first call: the shorter way round, or with no `yaw` as it then faces."""
        if self._yaw is None:
            self._yaw = heading
        elif not self._held:
            self._yaw = heading + _wrapped(self._yaw - heading)
        self._held = True
        return self._yaw

    def _local(self, offset: complex) -> complex:
        return offset * cmath.rect(1.0, -self.heading)

    def _is_aside(self, point: complex) -> bool:
        return abs(self._local(point - self.place).imag) > _ACCEPTABLE * _CLOSE * self._size

    def _error(self, distance: float, turn: float) -> float:
        turns = bool(_mobility(self._context).speeds.wz)
        return max(distance / (_CLOSE * self._size), turns * abs(turn) / _CLOSE_ANGLE)

    def _blocked(self, cause: str) -> TaskError:
        return TaskError(
            Reason.BLOCKED, f"{cause}, {abs(self._goal - self.place):.2f} m from the goal"
        )


def _use(twist: Twist, limits: Twist) -> float:
    """The share that a twist takes of the speed that tasks allow themselves."""
    shares = (abs(part) / most for part, most in zip(twist, limits, strict=True) if most)
    return sum(shares) / _LIMIT_SHARE


def _length(default: Any = dataclasses.MISSING) -> Any:
    return argument("m", -FURTHEST, FURTHEST, default)


def _speed() -> Any:
    return argument("m/s", 0.001, 20.0, None)


class _Walking(Job):
    """Begins by getting out of a gesture or a rest."""

    def rehearse(self, context: TaskContext) -> Work[None]:
        _mobility(context)
        yield

    def _journey(
        self, context: TaskContext, speed: float | None = None
    ) -> Generator[Intent, None, _Journey]:
        _mobility(context)
        if context.state.behaviour not in (Behaviour.STAND, Behaviour.WALK):
            yield from settle(context, Intent(), Behaviour.STAND)
        return _Journey(context, speed)


@dataclasses.dataclass(frozen=True)
class WalkTo(_Walking):
    """Walk to a pose in odom."""

    word = "walk_to"
    x: float = _length()
    y: float = _length()
    yaw: float | None = angle(None)
    speed: float | None = _speed()

    def steps(self, context: TaskContext) -> Steps:
        journey = yield from self._journey(context, self.speed)
        yield from journey.go([complex(self.x, self.y)], self.yaw)


@dataclasses.dataclass(frozen=True)
class Walk(_Walking):
    """Walk a distance from here, keeping the heading."""

    word = "walk"
    forward: float = _length(0.0)
    left: float = _length(0.0)
    speed: float | None = _speed()

    def steps(self, context: TaskContext) -> Steps:
        journey = yield from self._journey(context, self.speed)
        move = complex(self.forward, self.left) * cmath.rect(1.0, journey.heading)
        yield from journey.go([journey.place + move], journey.heading, held=True)


@dataclasses.dataclass(frozen=True)
class Turn(_Walking):
    """Turn left on the spot."""

    word = "turn"
    angle: float = angle()

    def steps(self, context: TaskContext) -> Steps:
        journey = yield from self._journey(context)
        yield from journey.go([journey.place], journey.heading + self.angle, held=True)


@dataclasses.dataclass(frozen=True)
class Follow(_Walking):
    """Walk through points (x, y) in odom."""

    word = "follow"
    points: Sequence[Sequence[float]]
    yaw: float | None = angle(None)
    speed: float | None = _speed()

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            points = np.array(self.points, dtype=float)
        except (TypeError, ValueError):
            points = np.empty(0)
        if points.ndim != 2 or points.shape[1] != 2 or not 1 <= len(points) <= MOST_POINTS:
            raise InputError(
                f"points: must be from 1 to {MOST_POINTS} pairs, as in [[1, 0], [1, 1]]"
            )
        if not (fine := (np.abs(points) <= FURTHEST).all(axis=1)).all():
            index = int(fine.argmin())
            raise InputError(
                f"points: number {index + 1}, {points[index].tolist()}, must be finite "
                f"and within {FURTHEST:g} m"
            )
        vars(self)["points"] = points.tolist()

    def steps(self, context: TaskContext) -> Steps:
        journey = yield from self._journey(context, self.speed)
        yield from journey.go([complex(x, y) for x, y in self.points], self.yaw)
