"""The reactive walker: from a command and the estimate to the body's target and the feet's steps."""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable, Sequence
from typing import cast

import numpy as np
import pinocchio as pin

from robocn_ros.core.geometry import clamp, convex_hull, signed_distance
from robocn_ros.core.rotations import to_matrix, to_quaternion
from robocn_ros.core.state import (
    NO_SUPPORT,
    Decision,
    Foot,
    Level,
    MotorCommand,
    Notice,
    Reference,
    RobotState,
    State,
)
from robocn_ros.locomotion.command import BodyPose, Command, Mode, Twist
from robocn_ros.locomotion.easing import Follower
from robocn_ros.locomotion.envelope.sampling import rest_height
from robocn_ros.locomotion.gait.schedule import GaitSchedule, chosen_gait, schedule_of, standard_gaits
from robocn_ros.locomotion.gait.settings import GaitSettings
from robocn_ros.locomotion.motion import Motion, Situation
from robocn_ros.locomotion.reactive.build import Build
from robocn_ros.locomotion.reactive.footholds import MapReader
from robocn_ros.locomotion.reactive.servo import ServoActuation
from robocn_ros.locomotion.reactive.speeds import top_speeds
from robocn_ros.locomotion.reactive.stepping import Contact, Stepper, Travel
from robocn_ros.locomotion.reactive.targets import Actuation, BodyTarget, Sensed
from robocn_ros.locomotion.reactive.torque import TorqueActuation
from robocn_ros.terrain.felt import FeltGround
from robocn_ros.terrain.height_map import HeightMap

# Lengths are in hip heights, times in beats and speeds in √(gH).
_ACCELERATION, _SERVO_ACCELERATION = 0.3, 0.2
_LEASH = 0.2  # how far the target may run ahead of the robot
_TURN_LEASH = 0.3  # rad
_SHOVED = 0.15
_STROLL = 0.065  # above this, any gait breaks into the quickest
_CALM_AFTER = 12.0
_CROUCH = 0.12
_UNTIDY = 0.12
_GROUND_LAG = 0.7
_FOLLOWING = 0.8  # of the ground's slope

PoseLimiter = Callable[[BodyPose], tuple[BodyPose, Sequence[Notice]]]


class ReactiveWalker(Motion):
    """Walks a robot with four or more point feet by what it senses.

    It starts with `take_over`. If the estimate is lost, it comes to a stand without one.

    Args:
        limit_pose: Cuts an offset of the body down to what the legs allow.
    """

    def __init__(self, build: Build, settings: GaitSettings, limit_pose: PoseLimiter) -> None:
        self._build, self._limit_pose = build, limit_pose
        robot = build.robot
        self._gaits = standard_gaits(len(robot.legs))
        quickest = min(self._gaits.values(), key=lambda gait: (gait.duty, gait.offsets[0] == gait.offsets[2]))
        self._quickest = schedule_of(self._gaits.get("trot", quickest))
        self._top = top_speeds(build)
        self._lowest = rest_height(robot) - robot.hip_height + robot.standing_height - build.height
        self._torque = TorqueActuation(build) if build.torque else None
        self._settings = settings
        self._schedule = self._chosen(settings)

    def _chosen(self, settings: GaitSettings) -> GaitSchedule:
        return schedule_of(chosen_gait(self._gaits, settings, len(self._build.homes)))

    def take_over(self, state: State) -> None:
        build = self._build
        self._last = state
        self._actuation: Actuation = self._torque or self._servos()
        self._stepper = Stepper(build, [foot.position for foot in state.feet])
        self._place, self._heading = complex(*state.com[:2]), state.footprint[2]
        self._velocity, self._turn, self._mean_velocity = 0j, 0.0, 0j
        ground = self._felt()
        self._level, self._slope = ground.level, ground.slope
        sunk = state.base_position[2] - ground.level - build.height
        rise, turn = 0.25 * build.speed, 0.25 / build.beat
        rise = min(rise, 0.2 * build.rates[2][0])
        self._posture = Follower((sunk, 0.0, 0.0, 0.0, 0.0, 0.0), (rise, *[turn] * 3, rise, rise), 0.06)
        self._rotation = None
        self._height: float | None = None
        self._shaken = self._crouch = 0.0
        self._decision: Decision | None = None

    def _servos(self) -> ServoActuation:
        return ServoActuation(self._build, self._settings.joint_stiffness, self._last)

    def _felt(self) -> FeltGround:
        steps = self._stepper.steps
        return FeltGround([step.foothold for step in steps], [step.ground for step in steps])

    def step(self, situation: Situation) -> Decision:
        time, dt, command = situation[:3]
        estimate = situation.estimate
        assert estimate is not None
        if not dt:
            if self._decision is not None:
                return self._decision
            dt = 1e-3
        if command.settings is not self._settings:
            self._settings = cast(GaitSettings, command.settings)
            self._schedule = self._chosen(self._settings)
        sensed = _sensed(estimate)
        self._notices: list[Notice] = []
        twist = self._limited(command)
        body, travel = self._target(dt, sensed, twist, command)
        stepper = self._stepper
        stepper.slope, stepper.least_lift = self._slope, self._settings.lift or 0.0
        touches = self._actuation.touches(sensed, stepper)
        wanted = self._wants_steps(dt, twist, travel)
        hurried = self._shaken or stepper.wary or not self._schedule.steps
        stepper.advance(dt, self._quickest if hurried else self._schedule, wanted, travel, touches)
        motors = self._actuation.command(dt, sensed, body, stepper)
        notices = [*self._notices, *self._actuation.notices]
        self._decision = Decision(self._reference(time, sensed, body), motors, notices)
        return self._decision

    def _limited(self, command: Command) -> Twist:
        """The twist to follow, scaled along its own direction to what the legs allow."""
        twist, settings, top = command.twist, self._settings, self._top
        if command.mode is not Mode.GO or not any(twist):
            return Twist()
        if not self._schedule.steps or settings.frequency == 0.0:
            text = "cmd_vel is ignored: no steps are being taken"
            self._notices.append(Notice(Level.OK, "limit", text))
            return Twist()
        if twist.vy and not self._build.sidesteps:
            text = "vy is ignored: these legs cannot sidestep"
            self._notices.append(Notice(Level.WARN, "limit", text))
            twist = twist._replace(vy=0.0)
        bounds = (top["forward" if twist.vx > 0.0 else "backward"], top["sideways"], top["turning"])
        uses = [abs(part) / bound.most for part, bound in zip(twist, bounds, strict=True)]
        if (use := math.hypot(*uses[:2]) + uses[2]) > 1.001:
            text = f"cmd_vel is scaled to {1 / use:.0%} by {bounds[uses.index(max(uses))].limit}"
            self._notices.append(Notice(Level.WARN, "limit", text))
            twist = twist._replace(vx=twist.vx / use, vy=twist.vy / use, wz=twist.wz / use)
        return twist

    def _target(
        self, dt: float, sensed: Sensed, twist: Twist, command: Command
    ) -> tuple[BodyTarget, Travel]:
        build, state, stepper = self._build, sensed.state, self._stepper
        most = (_ACCELERATION if build.torque else _SERVO_ACCELERATION) * build.speed / build.beat
        change = _shortened(complex(twist.vx, twist.vy) - self._velocity, most * dt)
        self._velocity += change
        spin_up = most * dt / abs(build.homes[0])
        self._turn += clamp(twist.wz - self._turn, -spin_up, spin_up)

        posture = self._posture
        posture.advance(self._wanted_posture(command), dt)
        rise, roll, pitch, yaw, forward, left = posture.values
        nose = sensed.rotation.dot(build.robot.upright[0])
        heading = math.atan2(nose[1], nose[0]) - yaw
        astray = math.remainder(self._heading + self._turn * dt - heading, math.tau)
        self._heading += self._turn * dt + clamp(astray, -_TURN_LEASH, _TURN_LEASH) - astray
        facing = cmath.rect(1.0, self._heading)
        wanted, lean = self._velocity * facing, complex(forward, left) * facing

        ground, place = self._felt(), complex(*state.com[:2]) - lean
        self._place += wanted * dt
        if stepper.standing:
            self._place += (ground.middle - self._place) * min(1.0, dt / build.beat)
            self._place = place + _shortened(self._place - place, 2 * _LEASH * build.size)
        else:
            self._place = place + _shortened(self._place - place, _LEASH * build.size)
            if not self._velocity:
                self._place += (place - self._place) * min(1.0, dt / build.beat)

        share = dt / (dt + _GROUND_LAG * build.beat)
        self._slope += (ground.slope - self._slope) * share
        self._level += (ground.level - self._level) * share
        uphill = _FOLLOWING * self._slope / facing
        rotation = pin.rpy.rpyToMatrix(
            roll + math.atan(uphill.imag), pitch - math.atan(uphill.real), self._heading + yaw
        ).dot(build.robot.upright)
        self._crouch += (stepper.haste * _CROUCH * build.size * clamp(2.0 - build.load / 0.35, 0.0, 1.0) - self._crouch) * share
        height = self._level + build.height + rise - self._crouch
        climb = 0.0 if self._height is None else (height - self._height) / dt
        spin = np.array([0.0, 0.0, self._turn])
        if self._rotation is not None:
            spin[:2] = pin.log3(rotation.dot(self._rotation.T))[:2] / dt
        self._height, self._rotation = height, rotation

        vx, vy, _ = sensed.velocity.tolist()
        acceleration = change * facing / dt + 1j * self._turn * wanted
        body = BodyTarget(self._place + lean, wanted, acceleration, height, climb, rotation, spin)
        self._mean_velocity += (complex(vx, vy) - self._mean_velocity) * (dt / (dt + 0.1 * build.beat))
        travel = Travel(place, self._mean_velocity, wanted, heading, self._turn, self._place - place)
        return body, travel

    def _wanted_posture(self, command: Command) -> tuple[float, ...]:
        """Rise, roll, pitch, yaw, and the shifts forward and left."""
        if command.mode is Mode.REST and self._stepper.standing:
            return (self._lowest, 0.0, 0.0, 0.0, 0.0, 0.0)
        pose, given = command.body_pose, self._settings.height
        if any(pose):
            pose, notices = self._limit_pose(pose)
            self._notices += notices
        robot = self._build.robot
        rise = 0.0 if given is None else given - robot.hip_height + robot.standing_height - self._build.height
        return (rise + pose.height, *pose[1:], *[0.0] * (6 - len(pose)))

    def _wants_steps(self, dt: float, twist: Twist, travel: Travel) -> bool:
        build, stepper = self._build, self._stepper
        astray = abs(travel.velocity - travel.wanted) / build.speed
        pace = (abs(travel.wanted) + abs(travel.turn * build.homes[0])) / build.speed
        asked = (math.hypot(twist.vx, twist.vy) + abs(twist.wz * build.homes[0])) / build.speed
        self._shaken = max(self._shaken - dt, 0.0)
        if astray > _SHOVED:
            self._shaken = _CALM_AFTER * build.beat
        elif max(pace, asked) > _STROLL:
            self._shaken = max(self._shaken, 3.0 * build.beat)
        if pace or asked or astray > (_SHOVED / 2 if stepper.stepping else _SHOVED):
            return True
        facing, middle = cmath.rect(1.0, travel.heading), travel.place
        untidy = max(
            abs(step.foothold - middle - home * facing)
            for step, home in zip(stepper.steps, build.homes, strict=True)
        )
        return untidy > _UNTIDY * build.size * (1.0 if stepper.stepping else 3.0)

    def _reference(self, time: float, sensed: Sensed, body: BodyTarget) -> Reference:
        state, actuation, stepper = sensed.state, self._actuation, self._stepper
        total = sum(actuation.loads) or 1.0
        feet = []
        for step, load in zip(stepper.steps, actuation.loads, strict=True):
            place, down = (step.place.real, step.place.imag), step.contact is Contact.STANCE
            feet.append(Foot((*place, step.height), down, load / total, [place] if down else ()))
        support = convex_hull(foot.patch[0] for foot in feet if foot.contact)
        zmp = sum(foot.load * step.place for foot, step in zip(feet, stepper.steps, strict=True))
        com = (body.place.real, body.place.imag)
        root = body.place + complex(*state.base_position[:2]) - complex(*state.com[:2])
        velocity = np.dot((body.velocity.real, body.velocity.imag, body.climb), body.rotation)
        still = abs(self._mean_velocity) < 0.03 * self._build.speed and not self._velocity
        return Reference(
            time=time,
            base_position=(root.real, root.imag, body.height),
            base_orientation=to_quaternion(body.rotation),
            linear_velocity=tuple(velocity.tolist()),
            angular_velocity=tuple(body.spin.dot(body.rotation).tolist()),
            footprint=(root.real, root.imag, self._heading),
            joint_positions=actuation.joints,
            joint_velocities=actuation.rates,
            joint_efforts=actuation.torques,
            feet=feet,
            com=(*com, body.height + state.com[2] - state.base_position[2]),
            zmp=(zmp.real, zmp.imag) if support else None,
            support=support,
            margin=signed_distance(com, support) if support else NO_SUPPORT,
            zmp_margin=signed_distance((zmp.real, zmp.imag), support) if support else NO_SUPPORT,
            ground_height=self._level,
            phase=stepper.phase % 1.0,
            settled=still and stepper.standing and self._posture.distance(self._posture._lead) < 0.02,
        )


def _sensed(state: RobotState) -> Sensed:
    rotation = to_matrix(state.base_orientation)
    velocity, spin = np.dot((state.linear_velocity, state.angular_velocity), rotation.T)
    return Sensed(state, np.array(state.base_position), rotation, velocity, spin)


def _shortened(vector: complex, most: float) -> complex:
    return vector * (most / abs(vector)) if abs(vector) > most else vector
