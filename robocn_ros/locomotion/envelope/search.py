"""Envelope search: a gait's top speeds, by sampling its cycle faster and faster."""

from __future__ import annotations

import math

import numpy as np

from robocn_ros.core.arrays import GRAVITY, Floats
from robocn_ros.core.geometry import clamp, signed_distance
from robocn_ros.locomotion.command import BodyPose, Twist
from robocn_ros.locomotion.envelope.envelope import Bound, Envelope, Span
from robocn_ros.locomotion.envelope.limit_usage import Binding, Limit, LimitUsage
from robocn_ros.locomotion.envelope.sampling import (
    MARCH,
    PlannerParts,
    Work,
    sample_gait_cycle,
    standing_pose,
)
from robocn_ros.locomotion.footsteps.contact_phase import GaitParameters
from robocn_ros.locomotion.gait.schedule import GaitSchedule, schedule_of
from robocn_ros.locomotion.gait.settings import GaitSettings
from robocn_ros.locomotion.preview.lipm import LipmModel
from robocn_ros.locomotion.preview.pose import Pose, Posture
from robocn_ros.model.support import hull_of
from robocn_ros.solvers.gait_table import GaitPlan

SLOWEST = 0.02
"""Hz. Rehearsing a cycle takes time in proportion to its length."""

# Lengths are in hip heights, times in beats, and speeds in √(g × hip height).
_STEP, _LIFT, _INSET = 0.55, 0.16, 0.13
_SWING_ON_AREA, _SWING_ON_LINE, _SWING_OF_BIPED = 1.7, 1.0, 2.2
# A biped that rocks falls out of step with its gait unless its steps are low and quick: the taller
# it is for its track, the quicker. Its swing is this many beats for each radian of `straddle`.
_SWING_OF_ROCK, _QUICKEST_ROCK, _LIFT_OF_ROCK = 2.4, 0.5, 0.045
_STOPPING = 0.5  # of the frequency that `auto` would give
_SHORTEST_SWING = 0.75
_LONGEST_ON_LINE, _LONGEST_ROCK = 2.2, 1.5
# A cycle's samples show the joints' limits, but not a fall. With no foot placement to catch one,
# the plan is trusted up to these speeds, which hold in physics. Sideways and turning, it is half.
_SPEED_CAP, _SPEED_CAP_OF_BIPED = 0.52, 0.12
_LEAST_CLEARANCE = 0.01  # of the hip height, for lift and inset
_LIFT_GRID = 0.01
_USERS_SHARE = 0.9  # of a limit, when it is a user's own value that takes it
_MARCHING_SHARE = 0.7  # of a limit, so that some is left for going somewhere
_LEAST_LIFT = 0.3  # of what `auto` starts from, unless the legs cannot fold even so far
_FITTING_ROUNDS = 5
_SEARCH_ROUNDS = 4
_HALVINGS = 4  # more rounds, for as long as no speed has fitted
_LARGEST_ATTITUDE = 0.6  # rad
_FOLDING = 4.0  # times less dexterity than a step needs
_FIXES = {
    Limit.TORQUE: "; if the motor is stronger, correct the file or set joint_effort",
    Limit.SPEED: "; if the motor is faster, correct the file or set joint_speed",
}


def _thin_supports(schedule: GaitSchedule, body: LipmModel) -> list[tuple[list[complex], float]]:
    """Each support that has no area, about the weight, and its fraction of the cycle."""
    supports = [
        ([body.homes[leg] + c - body.centre for leg in down for c in body.patches[leg]], span)
        for down, span in schedule.supports()
    ]
    return [(points, span) for points, span in supports if len(hull_of(points)) < 3]


def needs_quick_steps(schedule: GaitSchedule, body: LipmModel) -> bool:
    """Whether the robot is starting to fall during each step, until the next foot catches it."""
    return body.rocks or bool(_thin_supports(schedule, body))


def _auto_lift(body: LipmModel) -> float:
    return _LIFT_OF_ROCK if body.rocks else _LIFT


def first_parameters(
    settings: GaitSettings, schedule: GaitSchedule, body: LipmModel
) -> GaitParameters:
    """The settings, with each `auto` as it suits a robot of this size that has motors to spare."""
    height = settings.height or body.hip_height
    swing = _SWING_ON_AREA
    if body.rocks:
        swing = clamp(_SWING_OF_ROCK * body.straddle, _QUICKEST_ROCK, _SWING_ON_LINE)
    elif needs_quick_steps(schedule, body):
        swing = _SWING_ON_LINE
    elif len(body.homes) == 2:
        swing = _SWING_OF_BIPED
    in_air = (1.0 - schedule.duty) / body.beat
    frequency = in_air / swing
    if settings.frequency is not None:
        frequency = settings.frequency and max(settings.frequency, SLOWEST)
    return GaitParameters(
        schedule,
        frequency,
        max(frequency, in_air / max(_SHORTEST_SWING, swing / 1.6)),
        0.0 if settings.frequency is None else _STOPPING * in_air / swing,
        _STEP * height if settings.step is None else settings.step,
        _auto_lift(body) * height if settings.lift is None else settings.lift,
        height,
        _INSET * body.hip_height if settings.inset is None else settings.inset,
    )


def _speed_cap(body: LipmModel, axis: int) -> Bound:
    """The most that one part of a twist is trusted with, whatever the motors could do."""
    froude = (_SPEED_CAP_OF_BIPED if len(body.homes) == 2 else _SPEED_CAP) / (2 if axis else 1)
    radius = max(body.stroke_speed(0j, 1.0), 0.8 * body.hip_height) if axis == 2 else 1.0
    most = math.sqrt(GRAVITY * body.hip_height) * froude / radius
    return Bound(most, Binding(Limit.FROUDE, f"{froude:g}"))


def balance_problem(parameters: GaitParameters, body: LipmModel) -> str | None:
    """Why a gait is for show only, if it is: a position-controlled robot would fall."""
    for points, span in _thin_supports(parameters.schedule, body):
        if not points:
            return "every foot is in the air at once"
        if signed_distance((0.0, 0.0), hull_of(points)) < -0.1 * body.hip_height:
            fix = ": a biped needs ankles and flat soles" * (len(body.homes) == 2)
            return f"the feet that are down make no area, and are to one side of the weight{fix}"
        if span / parameters.frequency > _LONGEST_ON_LINE * body.beat:
            least = span / (_LONGEST_ON_LINE * body.beat)
            return f"it balances on a line, which needs a frequency of {least:.2g} Hz or more"
    least = (1.0 - parameters.schedule.duty) / (_LONGEST_ROCK * body.beat)
    if body.rocks and parameters.frequency < least:
        return f"with no ankle roll it must step quickly, at {least:.2g} Hz or more"
    least = _LEAST_CLEARANCE * body.hip_height
    if parameters.lift < least:
        return f"the feet would drag: it needs a lift of {least:.2g} m or more"
    if len(body.homes) == 2 and parameters.inset < least:
        return f"it would tip over a sole's edge: it needs an inset of {least:.2g} m or more"
    return None


def balances(gait: GaitPlan, body: LipmModel) -> bool:
    """Whether the robot would stay up in a gait, with `auto` settings."""
    schedule = schedule_of(gait)
    parameters = first_parameters(GaitSettings(), schedule, body)
    return not (schedule.steps and balance_problem(parameters, body))


class EnvelopeSearch:
    """Works out one gait's envelope."""

    def __init__(self, parts: PlannerParts, settings: GaitSettings, schedule: GaitSchedule) -> None:
        self._parts, self._settings = parts, settings
        self._usage = LimitUsage(parts.robot, parts.lipm)
        self._parameters = first_parameters(settings, schedule, parts.lipm)
        self._least_lift = _LEAST_LIFT * (_auto_lift(parts.lipm) * self._parameters.height)
        self._heeded = np.ones(len(self._usage.bindings))
        self._frames: list[tuple[Pose, Floats]] = []
        self._adjustments: dict[str, str] = {}
        if settings.frequency and settings.frequency < SLOWEST:
            self._adjustments["frequency"] = f"frequency is raised to the least, {SLOWEST} Hz"

    def run(self) -> Work[Envelope]:
        """Fit the gait, then find each bound."""
        parameters = self._parameters
        if not (parameters.schedule.steps and parameters.frequency):
            self._parameters = parameters._replace(schedule=GaitSchedule(1.0, (), ()))
        marching = yield from self._fit()
        problems = self._problems(marching)
        # A motion that is too weak or off balance can still be shown; one that does not fit cannot.
        self._heeded[(marching > 1.0) & (self._usage.of_kind(Limit.TORQUE, Limit.MARGIN) > 0)] = 0
        twist = []
        for axis in range(3):
            positive = yield from self._fastest(axis, 1.0, marching)
            negative = yield from self._fastest(axis, -1.0, marching)
            twist.append(Span(positive, negative))
        posture = []
        for axis in range(len(BodyPose())):
            positive = yield from self._furthest(self._frames, axis, 1.0)
            negative = yield from self._furthest(self._frames, axis, -1.0)
            posture.append(Span(positive, negative))
        adjustments = tuple(self._adjustments.values())
        return Envelope(self._parameters, tuple(twist), tuple(posture), adjustments, problems)

    def show_only(self) -> str | None:
        """Why a real robot would fall in this gait, if it would. It needs no rehearsal."""
        parameters, body = self._parameters, self._parts.lipm
        reason = (
            balance_problem(parameters, body)
            if parameters.schedule.steps and parameters.frequency
            else None
        )
        return reason and f"gait {self._settings.gait} is for show only: {reason}"

    def lowest_height(self) -> Work[float]:
        """How low the hips can go while standing."""
        pose = standing_pose(self._parts, self._parameters)
        joints = self._parts.whole_body.reach(pose, self._parts.robot.stance)[0]
        bound = yield from self._furthest([(pose, joints)], 0, -1.0, resting=True)
        return self._parameters.height - bound.most

    def _ratios(self, twist: Twist) -> Work[Floats]:
        sample = yield from sample_gait_cycle(self._parts, self._parameters, twist)
        ratios = self._usage.ratios(sample.cycle, sample.planned_margin)
        if twist == MARCH:
            cycle = sample.cycle
            # Posture is tried where a leg is most folded and where it is most stretched.
            lifted = np.array([frame.pose.feet[:, 2] for frame in sample.frames])
            rows = sorted({*lifted.argmax(axis=0), *cycle.dexterity.argmin(axis=0)})
            self._frames = [(sample.frames[i].pose, cycle.positions[i]) for i in rows]
        if sample.cycle.dexterity.min() <= 0.0:
            ratios *= self._usage.of_kind(Limit.REACH)  # The rest was measured on nonsense.
        return ratios * self._heeded

    def _worst(self, ratios: Floats, *limits: Limit) -> tuple[float, Binding]:
        among = ratios * self._usage.of_kind(*limits) if limits else ratios
        return float(among.max()), self._usage.bindings[int(among.argmax())]

    def _fit(self) -> Work[Floats]:
        """Lower the lift and the frequency until stepping on the spot leaves something to spare."""
        quick = needs_quick_steps(self._parameters.schedule, self._parts.lipm)
        if self._settings.lift is not None and self._parameters.schedule.steps:
            yield from self._cap_lift(quick or self._settings.frequency is not None)
        ratios = yield from self._ratios(MARCH)
        for _ in range(_FITTING_ROUNDS if self._parameters.schedule.steps else 0):
            before = self._parameters
            room, binding = self._worst(ratios, Limit.RANGE, Limit.REACH)
            self._reduce("lift", room, binding, 0.75)
            speed, binding = self._worst(ratios, Limit.SPEED)
            spare = _MARCHING_SHARE / max(speed, _MARCHING_SHARE) * 0.95
            lift = self._parameters.lift
            self._reduce("lift", speed, binding, spare if quick else max(spare**0.4, 0.7))
            kept = self._parameters.lift == lift
            if not quick or (kept and (self._settings.lift is None or speed > _USERS_SHARE)):
                alone = quick or self._settings.lift is not None
                self._reduce("frequency", speed, binding, min(0.9, spare if alone else spare**0.6))
            strain, binding = self._worst(ratios, Limit.MARGIN)
            self._reduce("frequency", strain, binding, 0.8)
            if self._parameters == before:
                break
            ratios = yield from self._ratios(MARCH)
        return ratios

    def _cap_lift(self, keep_frequency: bool) -> Work[None]:
        """Cut a user's lift to the most that fits, so that asking for more never gives less."""
        asked, unit = self._parameters, _LIFT_GRID * self._parameters.height
        good, binding = 0, None
        bad = 1 + (count := math.ceil(asked.lift / unit))
        while bad - good > 1:
            self._parameters = asked._replace(lift=count * unit)
            limits = [Limit.RANGE, Limit.REACH]
            limits += [Limit.SPEED] * (keep_frequency and count * unit > self._least_lift)
            ratio, tightest = self._worst((yield from self._ratios(MARCH)), *limits)
            if ratio > _USERS_SHARE:
                bad, binding = count, tightest
            else:
                good = count
            count = (good + bad) // 2
        self._parameters = asked._replace(lift=min(asked.lift, good * unit))
        if binding:
            self._adjustments["lift"] = f"lift is cut to {good * unit:.3g} by {binding}"

    def _reduce(self, name: str, ratio: float, binding: Binding, factor: float) -> None:
        """Scale a setting down if `ratio` calls for it. A user's own value goes only if it must."""
        is_auto = getattr(self._settings, name) is None
        if name == "lift" and not is_auto:
            return  # _cap_lift has seen to it.
        old = getattr(self._parameters, name)
        value = old * factor
        if name == "lift" and (binding.limit is Limit.SPEED or ratio < 1.0):
            value = max(value, self._least_lift)
        if ratio <= (_MARCHING_SHARE if is_auto else _USERS_SHARE) or value >= old:
            return
        if not is_auto and name == "frequency" and binding.limit is Limit.MARGIN:
            return  # Only the joints' limits overrule a user.
        self._parameters = self._parameters._replace(**{name: value})
        if not is_auto:
            self._adjustments[name] = f"{name} is cut to {value:.3g} by {binding}"

    def _problems(self, marching: Floats) -> tuple[str, ...]:
        if reason := self.show_only():
            return (reason,)
        gait = self._settings.gait
        doing = "stepping on the spot" if self._parameters.schedule.steps else "standing"
        worst = (self._worst(marching, limit) for limit in Limit)
        fixes = _FIXES if self._settings.values().get("urdf") else {}
        return tuple(
            f"gait {gait}: {doing} already exceeds {binding}{fixes.get(binding.limit, '')}"
            for ratio, binding in worst
            if ratio > 1
        )

    def _fastest(self, axis: int, sign: float, marching: Floats) -> Work[Bound]:
        """The greatest steady speed along one part of the twist."""
        body, parameters = self._parts.lipm, self._parameters
        if axis == 1 and not body.sidesteps:
            return Bound(0.0, Binding(Limit.SIDESTEP))
        if axis == 2 and not body.turns:
            return Bound(0.0, Binding(Limit.TURN))
        if not (parameters.schedule.steps and parameters.step):
            return Bound(0.0, Binding(Limit.STRIDE))
        slow_ratios = marching * self._heeded
        if slow_ratios.max() > 1.0:
            return Bound(0.0, self._worst(slow_ratios)[1])
        stride = parameters.step * parameters.top_frequency / parameters.schedule.duty
        stride /= body.stroke_speed(0j, 1.0) if axis == 2 else 1.0
        cap = _speed_cap(body, axis)
        speed, binding = Bound(stride, Binding(Limit.STRIDE)) if stride < cap.most else cap

        slow, fast, fast_ratios = 0.0, speed, None
        for tries in range(_SEARCH_ROUNDS + _HALVINGS):
            ratios = yield from self._ratios(Twist(*(sign * speed * np.eye(3)[axis]).tolist()))
            worst, tightest = self._worst(ratios)
            if worst > 1.0:
                fast, fast_ratios, binding = speed, ratios, tightest
            else:
                slow, slow_ratios = speed, ratios
                if fast_ratios is None or worst > 0.96 or slow > 0.9 * fast:
                    break
            if slow and tries >= _SEARCH_ROUNDS:
                break
            speed = _next_speed(slow, slow_ratios, fast, fast_ratios)
            if tries and not slow:
                # What depends on the step alone stays level once that is full: no guess finds it.
                speed = min(speed, fast / 2)
        return Bound(slow, binding)

    def _furthest_shift(self, direction: complex) -> Bound:
        """How far a standing body can move over its feet, and keep its weight inside them."""
        body = self._parts.lipm
        if direction.imag and not body.sidesteps:
            return Bound(0.0, Binding(Limit.SIDESTEP))
        feet = zip(body.homes, body.patches, strict=True)
        room = max(((home + c - body.centre) / direction).real for home, cs in feet for c in cs)
        return Bound(max(room - self._parameters.inset, room / 2, 0.0), Binding(Limit.MARGIN))

    def _furthest(
        self, frames: list[tuple[Pose, Floats]], axis: int, sign: float, *, resting: bool = False
    ) -> Work[Bound]:
        """The greatest offset in one part of a BodyPose that these frames allow."""
        parts, height = self._parts, self._parameters.height
        most = _LARGEST_ATTITUDE if axis else (0.9 if resting else 0.5) * height
        binding = Binding(Limit.POSTURE, f"{most:.3g} {'rad' if axis else 'm'}")
        if (part := BodyPose._fields[axis]) in ("x", "y"):
            most, binding = self._furthest_shift(sign * (1.0 if part == "x" else 1j))
        for pose, joints in frames:
            # Try the bound so far, which most frames allow; bisect where one does not.
            good, bad, offset = 0.0, most, most
            for _ in range(8 if resting else 6):
                values = list(Posture(height))
                values[axis] += sign * offset
                moved = parts.poser.with_posture(pose, Posture(*values))
                solved, reached = parts.whole_body.reach(moved, joints, steps=6)
                dexterity = parts.whole_body.solver.dexterity()
                if resting:  # A leg that will not step may fold until it is all but singular.
                    dexterity = dexterity * _FOLDING
                ratios = self._usage.posture_ratios(solved[None], dexterity[None])
                yield
                if reached and ratios.max() <= 1.0:
                    good, joints = offset, solved
                    if good == most:
                        break
                else:
                    bad, binding = offset, self._usage.bindings[int(ratios.argmax())]
                offset = (good + bad) / 2
            most = good
        return Bound(most, binding)


def _next_speed(slow: float, slow_ratios: Floats, fast: float, fast_ratios: Floats) -> float:
    """Guess the speed, between one that fits and one that does not, that is just within limits.

    Stepping and travelling add roughly as the sides of a right triangle, so squares are linear.
    """
    over = fast_ratios > 1.0
    low, high = slow_ratios[over] ** 2, fast_ratios[over] ** 2
    crossing = clamp(float(((0.985**2 - low) / (high - low)).min()), 0.03, 0.85)
    return math.sqrt(slow**2 + (fast**2 - slow**2) * crossing)
