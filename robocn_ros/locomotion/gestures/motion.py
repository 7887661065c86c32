"""The motion that takes a gesture's keyframes, and returns to the stand that it began in."""

from __future__ import annotations

import dataclasses
import functools
import math

import numpy as np

from robocn_ros.core.arrays import GRAVITY, Floats
from robocn_ros.core.state import Decision, MotorCommand, Reference, State
from robocn_ros.estimation.imu import ImuErrors
from robocn_ros.locomotion.command import BodyPose, Keyframe
from robocn_ros.locomotion.easing import Follower
from robocn_ros.locomotion.gestures.planted_body import Offsets, PlantedBody
from robocn_ros.locomotion.joint_guard import CommandGuard
from robocn_ros.locomotion.motion import Manoeuvre, Situation
from robocn_ros.locomotion.motor_gains import stable_damping
from robocn_ros.locomotion.preview.reporting import Reporter
from robocn_ros.locomotion.preview.servo_feedforward import ServoFeedforward
from robocn_ros.locomotion.recovery.fall import last_targets
from robocn_ros.model.robot import Robot

# Speeds are in √(g × hip height). The body's keeps the ZMP within 0.05 hip heights of the weight.
_BODY_SPEED, _BIPED_SPEED, _FOOT_SPEED = 0.09, 0.03, 0.4
_JOINT_SPEED_SHARE = 0.25
_LAG = 0.6  # beats
_AT_CORNER, _AT_HOME = 0.02, 0.001  # seconds from a target


class GestureMotion(Manoeuvre):
    """Follows Command.gesture. It is `settled` when it is there. Begin with `take_over`."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._commands = CommandGuard(robot)
        self._target: Keyframe | None = None
        self._settled = False

    @functools.cached_property
    def _body(self) -> PlantedBody:
        return PlantedBody(self._robot)

    @functools.cached_property
    def _most_damping(self) -> Floats:
        return stable_damping(self._robot)

    def called_for(self, situation: Situation) -> bool:
        """See Manoeuvre.called_for."""
        return situation.command.gesture is not None

    @property
    def under_way(self) -> bool:
        """See Manoeuvre.under_way."""
        return self._target is not None or not self._settled

    def take_over(self, state: State) -> None:
        """See Motion.take_over. The robot must be standing still."""
        body = self._body
        body.plant(state)
        self._stand = body.offsets(Keyframe())
        lag = _LAG * body.parts.lipm.beat
        self._follower = Follower(self._stand, self._speeds(), lag)
        self._route: list[Offsets] = [self._stand]
        self._unloaded: dict[int, BodyPose] = {}
        self._target, self._settled = None, False
        self._imu, self._reporter = ImuErrors(self._robot), Reporter(body.parts)
        self._feedforward: ServoFeedforward | None = None
        pose, whole_body = body.pose(self._stand), body.parts.whole_body
        self._frame = whole_body.frame(pose, whole_body.reach(pose, body.joints)[0], None, 0.0)
        self._forces = whole_body.forces(self._frame, self._frame, self._frame)
        self._sent = last_targets(state)

    def restart(self) -> None:
        """See Motion.restart."""
        self._commands.ramp.restart()

    def step(self, situation: Situation) -> Decision:
        """See Motion.step."""
        time, dt, command, measurement = situation[:4]
        settings, is_first = command.settings, self._feedforward is None
        if self._feedforward is None:
            self._feedforward = ServoFeedforward(self._body.parts, settings)
        if command.gesture != self._target:
            self._head_for(command.gesture)
        ramp = self._commands.ramp
        if dt > 0.0 or is_first:
            self._imu.update(measurement.imu, time, dt, self._frame.pose.rotation)
            self._move(0.0 if is_first or ramp.active else dt, dt)
        wanted = self._feedforward.commands(self._frame, self._forces, self._imu)
        impedance = settings.control == "torque"
        if impedance:
            wanted = self._frame.configuration[7:]
        if is_first:
            self._commands.start_from(self._sent, wanted)
        self._sent = self._commands.limit(wanted, measurement, dt)

        near = _AT_HOME if self._target is None else _AT_CORNER
        there = len(self._route) == 1 and self._follower.distance(self._route[0]) < near
        self._settled = there and not ramp.active
        torques = self._feedforward.torques
        gains = self._robot.servo_gains(settings.joint_stiffness)
        motors = MotorCommand.for_servos(self._sent, gains)
        if impedance:
            kp, kd = gains[0], np.minimum(gains[1], self._most_damping)
            motors = MotorCommand(self._sent, self._frame.velocity[6:], torques, kp, kd, True)
        return Decision(self._reference(time, torques), motors)

    def _speeds(self) -> list[float]:
        """Of each of the Offsets."""
        robot, lipm = self._robot, self._body.parts.lipm
        natural = math.sqrt(GRAVITY * lipm.hip_height)
        slowest = min(float(np.min(robot.speed[list(leg.joints)])) for leg in robot.legs)
        foot = min(_FOOT_SPEED * natural, _JOINT_SPEED_SHARE * slowest * lipm.hip_height)
        body = min((_BODY_SPEED if len(robot.legs) > 2 else _BIPED_SPEED) * natural, foot)
        turn = 2.0 * body / max(lipm.stroke_speed(0j, 1.0), lipm.hip_height)
        unloading = 0.5 / lipm.beat
        legs = (foot, foot, foot, unloading) * len(robot.legs)
        return [*BodyPose(1.5 * body, turn, turn, turn, body, body), *legs]

    def _head_for(self, target: Keyframe | None) -> None:
        self._target, end = target, target or Keyframe()
        self._route = self._body.route(self._follower.values, end, self._unloaded)
        if end.leg is not None:
            self._unloaded[end.leg] = end.unloaded

    def _move(self, travel: float, dt: float) -> None:
        """Go `travel` seconds along the route, in a tick of `dt`."""
        corner, raised = self._route[0], self._body.raised
        is_near = len(self._route) > 1 and self._follower.distance(corner) < _AT_CORNER
        # No weight goes onto a foot until it is down.
        if is_near and raised(self._follower.values) == raised(corner):
            del self._route[0]
        self._follower.advance(self._route[0], travel)
        whole_body, before = self._body.parts.whole_body, self._frame
        pose = self._body.pose(self._follower.values, complex(*self._forces.com[:2]))
        joints = whole_body.reach(pose, before.configuration[7:])[0]
        self._frame = whole_body.frame(pose, joints, before if dt else None, dt)
        self._forces = whole_body.forces(self._frame, before, self._frame)

    def _reference(self, time: float, torques: Floats) -> Reference:
        """On the ground's own height, where the planted body has it at 0."""
        flat = self._reporter.reference(
            time, 0.0, self._frame, self._forces, torques, self._settled
        )
        ground = self._body.ground_height

        def lifted(point: tuple[float, float, float]) -> tuple[float, float, float]:
            return point[0], point[1], point[2] + ground

        return dataclasses.replace(
            flat,
            base_position=lifted(flat.base_position),
            com=lifted(flat.com),
            feet=[dataclasses.replace(foot, position=lifted(foot.position)) for foot in flat.feet],
            ground_height=ground,
        )
