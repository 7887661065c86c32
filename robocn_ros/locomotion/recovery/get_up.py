"""Getting up: roll on to the belly, draw the feet under the hips, and rise."""

from __future__ import annotations

import enum
import math

import numpy as np

from robocn_ros.core.arrays import GRAVITY, Floats
from robocn_ros.core.rotations import to_quaternion
from robocn_ros.core.state import Decision, Level, MotorCommand, Notice, RobotState, State
from robocn_ros.estimation.leg_kinematics import LegKinematics
from robocn_ros.locomotion.envelope.sampling import Work
from robocn_ros.locomotion.motion import Motion, Situation
from robocn_ros.locomotion.motor_gains import motor_gains
from robocn_ros.locomotion.recovery.fall import (
    TOPIC,
    LegDepths,
    last_targets,
    lying,
    up_in_body,
)
from robocn_ros.locomotion.recovery.righting import LIES, Lie, RightingPolicy, plan_righting
from robocn_ros.model.robot import Robot

_PLANNING_STEPS_PER_SECOND = 1000  # about a third of a core
_UPRIGHT, _TOPPLED = math.cos(math.radians(30)), math.cos(math.radians(50))
_FREE, _PUSHING, _RISING = 0.8, 0.45, 0.25  # joint speeds, in radians a beat
_ROUNDING = 0.25  # beats: the lag that takes the corners off the joints' paths
_SETTLING = 4.0  # beats to wait at most for the body to stop rolling
_ROLLING = 0.15  # radians a beat
_NEAR = 0.3  # rad: of the roll that was foreseen, or of a joint's target
_LEAD, _ROLLING_LEAD = 0.25, 0.4  # rad: a target waits for a joint that is this far behind
# A torque motor has no top speed to soften a lead, so in the rise it gets only this many times the
# error that carries the robot. With more, the robot would hop when its power came back.
_RISING_SAGS = 2.0
_STALLED = 1.5  # s
_PATIENCE = 18.0  # s of rolling

_BY_HAND = "set the robot upright, then tell it to stand"


class _Stage(enum.Enum):
    ROLL = "rolling over"
    TUCK = "drawing the feet in"
    RISE = "rising"


class GetUp(Motion):
    """Stands the robot up from wherever it lies. It needs an IMU, and uses joint feedback if any.

    Attributes:
        done: It stands in Robot.stance.
        given_up: It cannot, or has tried for long enough. `assess` says why.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot, self._depths = robot, LegDepths(robot)
        self._beat = math.sqrt(robot.hip_height / GRAVITY)
        self._rolls = len(robot.legs) > 2
        self._planning: Work[RightingPolicy] | None = plan_righting(robot) if self._rolls else None
        self._policy: RightingPolicy | None = None
        self._failure: str | None = None
        self._gains: tuple[Floats, Floats] | None = None
        self._leads = {_Stage.ROLL: _ROLLING_LEAD, _Stage.TUCK: _LEAD, _Stage.RISE: _LEAD}
        self.done = self.given_up = False

    def assess(self, situation: Situation, seen: RobotState) -> str:
        """Do a tick's share of the planning, and say what the user of a fallen robot can do."""
        self._plan(situation.dt)
        up = up_in_body(self._robot, seen)
        if up[2] > _UPRIGHT:
            return "it is upright again, so tell it to stand"
        if obstacle := self._failure or self._obstacle(seen.joint_positions, up):
            return f"{obstacle}, so {_BY_HAND}"
        return "tell it to stand, and it will try to get up"

    def take_over(self, state: State) -> None:
        """See Motion.take_over."""
        self._seen: RobotState = state
        self._lead = self._targets = self._waypoint = last_targets(state)
        self._stage: _Stage | None = None
        self._lie: Lie | None = None
        self._tried: list[Lie] = []
        self._speed = _FREE
        self._roll, self._roll_rate = _roll(up_in_body(self._robot, state)), 0.0
        self._waited = self._rolled_for = self._stalled_for = 0.0
        self._failure = None
        self.done = self.given_up = False

    def step(self, situation: Situation) -> Decision:
        """See Motion.step."""
        robot, dt, settings = self._robot, situation.dt, situation.command.settings
        self._seen = situation.estimate or self._seen
        if self._gains is None:
            self._gains = motor_gains(robot, settings)
            if settings.control == "torque":
                needed = _RISING_SAGS * _crouched_sag(robot, self._gains[0])
                self._leads[_Stage.RISE] = min(_LEAD, needed + _RISING * _ROUNDING)
        joints = situation.reported_joints
        up = up_in_body(robot, self._seen)
        self._plan(dt)
        if self._stage is None:
            self._begin(joints, up)
        if dt > 0.0:
            turned = math.remainder(_roll(up) - self._roll, math.tau)
            self._roll_rate += (turned - self._roll_rate * dt) / (dt + _ROUNDING * self._beat)
            self._roll = _roll(up)
            self._choose(joints, up, dt)
            self._move(joints, dt)

        assert self._stage is not None
        notice = Notice(Level.WARN, TOPIC, f"getting up: {self._stage.value}")
        if self._stalled_for > _STALLED:
            text = "the legs do not follow: it will rise when the motors have power and are free"
            notice = Notice(Level.ERROR, TOPIC, text)
        motors = MotorCommand.for_servos(self._targets, self._gains)
        on_feet = self._stage is _Stage.RISE
        return Decision(
            lying(self._seen, situation.time, self._targets, on_feet=on_feet),
            motors._replace(impedance=settings.control == "torque"),
            [notice],
        )

    def _plan(self, dt: float) -> None:
        if self._planning is not None:
            try:
                for _ in range(math.ceil(dt * _PLANNING_STEPS_PER_SECOND)):
                    next(self._planning)
            except StopIteration as done:
                self._planning, self._policy = None, done.value

    def _obstacle(self, joints: Floats, up: Floats) -> str | None:
        """Why it cannot roll over from here; None if it can, or does not know yet."""
        if not self._rolls:
            return "a biped cannot get up by itself"
        if self._policy is None or self._policy.can_rise(self._policy.locate(joints, _roll(up))):
            return None
        lie = min(LIES, key=lambda name: abs(math.remainder(LIES[name] - _roll(up), math.tau)))
        return f"its joints have not the range or the strength to roll it off its {lie}"

    def _begin(self, joints: Floats | None, up: Floats) -> None:
        if joints is not None:
            self._lead = self._targets = self._waypoint = joints.copy()
        depths = self._depths(self._targets)
        if up[2] < _UPRIGHT:
            self._stage = _Stage.ROLL
        elif not self._rolls or min(depths) > min(self._depths(self._robot.rest)):
            self._head_for(_Stage.RISE, self._robot.stance, _RISING)
        else:
            self._head_for(_Stage.TUCK, self._robot.rest, _PUSHING)

    def _head_for(self, stage: _Stage, waypoint: Floats, speed: float) -> None:
        self._stage, self._waypoint, self._speed, self._waited = stage, waypoint, speed, 0.0

    def _choose(self, joints: Floats | None, up: Floats, dt: float) -> None:
        """Go on to the next waypoint, if it is time."""
        robot = self._robot
        if self._stage is not _Stage.ROLL and up[2] < _TOPPLED:
            self._stage, self._lie = _Stage.ROLL, None
        arrived = np.array_equal(self._lead, self._waypoint)
        self._waited += dt * arrived
        if self._stage is _Stage.ROLL:
            self._rolled_for += dt
            if self._rolled_for > _PATIENCE:
                self._give_up(f"it could not roll over in {_PATIENCE:g} s")
            elif self._lie is None or (arrived and self._has_settled(self._lie)):
                self._roll_on(up)
        elif self._waited > 4 * _ROUNDING * self._beat:
            lag = 0.0 if joints is None else np.abs(joints - self._waypoint)[robot.actuated].max()
            if lag < _NEAR and self._stage is _Stage.TUCK:
                self._head_for(_Stage.RISE, robot.stance, _RISING)
            elif lag < _NEAR:
                self.done = True

    def _has_settled(self, lie: Lie) -> bool:
        as_foreseen = abs(math.remainder(self._roll - lie.roll, math.tau)) < _NEAR
        is_still = abs(self._roll_rate) * self._beat < _ROLLING
        return (as_foreseen and is_still) or self._waited > _SETTLING * self._beat

    def _roll_on(self, up: Floats) -> None:
        policy, lie = self._policy, self._lie
        if obstacle := self._obstacle(self._lead, up):
            self._give_up(obstacle)
        elif policy is not None and lie is None:
            self._lie = policy.locate(self._lead, self._roll)
            self._head_for(_Stage.ROLL, policy.joints(self._lie), _FREE)
        elif policy is not None and lie is not None:
            here = policy.settle(lie.left, lie.right, self._roll)
            if up[2] > _UPRIGHT and policy.can_tuck(here):
                self._head_for(_Stage.TUCK, self._robot.rest, _PUSHING)
                return
            if abs(math.remainder(self._roll - here.roll, math.tau)) < _NEAR:
                self._lie = policy.after(here, self._tried)
            else:
                self._lie = policy.dislodged(here, self._roll, self._tried)
            self._tried.append(self._lie)
            speed = _FREE if self._lie.roll == here.roll else _PUSHING
            self._head_for(_Stage.ROLL, policy.joints(self._lie), speed)

    def _give_up(self, why: str) -> None:
        self._failure, self.given_up = why, True

    def _move(self, joints: Floats | None, dt: float) -> None:
        """Move the targets along a straight line to the waypoint, no faster than joints follow."""
        assert self._stage is not None
        robot = self._robot
        gap = self._waypoint - self._lead
        speeds = np.minimum(self._speed / self._beat, 0.7 * robot.speed)
        seconds = float(np.max(np.abs(gap) / speeds))
        lead = self._waypoint if seconds <= dt else self._lead + gap * (dt / seconds)
        held = lead
        if joints is not None:
            # Motors that get their power back must not find a target that has run far ahead.
            most = self._leads[self._stage]
            held = np.where(robot.actuated, np.clip(lead, joints - most, joints + most), lead)
        self._lead = lead if self._stage is _Stage.ROLL else held
        is_held = not np.array_equal(self._lead, lead)
        self._stalled_for = self._stalled_for + dt if is_held or self._waited > _STALLED else 0.0
        share = dt / (dt + _ROUNDING * self._beat)
        reach = robot.speed * dt
        self._targets = self._targets + np.clip((held - self._targets) * share, -reach, reach)


def _crouched_sag(robot: Robot, kp: Floats) -> float:
    """The largest error of a joint that carries its share of the weight in Robot.rest."""
    legs = LegKinematics(robot)
    legs.update(to_quaternion(robot.upright), robot.rest)
    share = robot.mass * GRAVITY / len(robot.legs)
    return float((legs.carrying_torques(share) / kp).max())


def _roll(up: Floats) -> float:
    return math.atan2(up[1], up[2])
