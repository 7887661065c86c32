"""The reactive walker: from the estimate to the body's target, the steps and the motors."""

from __future__ import annotations

import cmath
import math
from typing import cast

import numpy as np

from robocn_ros.core.decimation import AT_50_HZ, Decimator
from robocn_ros.core.rotations import to_quaternion
from robocn_ros.core.state import Decision, Foot, Level, Notice, Reference, State
from robocn_ros.locomotion.command import BodyPose, Command, Mode, Twist
from robocn_ros.locomotion.envelope.envelope import Envelope
from robocn_ros.locomotion.envelope.sampling import rest_height
from robocn_ros.locomotion.gait.schedule import (
    GaitSchedule,
    chosen_gait,
    schedule_of,
    standard_gaits,
)
from robocn_ros.locomotion.gait.settings import GaitSettings
from robocn_ros.locomotion.motion import Mobility, Motion, Situation
from robocn_ros.locomotion.reactive.body import BodyPlanner
from robocn_ros.locomotion.reactive.build import Build
from robocn_ros.locomotion.reactive.footholds import MapReader, Outlook
from robocn_ros.locomotion.reactive.servo import ServoActuation
from robocn_ros.locomotion.reactive.speeds import TopSpeed, limited, top_speeds
from robocn_ros.locomotion.reactive.step import STANCE
from robocn_ros.locomotion.reactive.stepping import Stepper, Travel
from robocn_ros.locomotion.reactive.targets import Actuation, BodyTarget, Sensed
from robocn_ros.locomotion.reactive.torque import TorqueActuation
from robocn_ros.locomotion.reactive.trailing import TrailingFeet
from robocn_ros.terrain.terrain import FLAT, Terrain

# Lengths are in hip heights, times in beats and speeds in √(gH).
_SHOVED = 0.15  # this far from the wanted velocity
_STROLL = 0.065  # above this, any gait breaks into the quickest until the robot next stands
_TOPPLING = 1.7  # the longest swing on three feet
_UNTIDY = 0.12  # A foot this far from its home takes one more step; standing, three times as far.
_ON_STAIRS = {True: 0.16, False: 0.1}  # the top speed there, on torque and on servos
_LOOK_EVERY = 0.25
_QUICKEST = {4: "trot", 6: "tripod", 8: "tetrapod"}
_OPEN = Outlook(rough=False, barrier=0.0)
_NO_STEPS = Notice(Level.OK, "limit", "cmd_vel is ignored: no steps are being taken")


class ReactiveWalker(Motion):
    """Walks a robot with four or more point feet by what it senses.

    It starts with `take_over`. If the estimate is lost, it comes to a stand by dead reckoning.
    Footholds and motors are answered at every tick. In a steady walk under one twist, the limits,
    the gait's timing and the lie of the ground are reviewed only at about 50 Hz.

    Args:
        envelope: The preview planner's, which has the bounds of the body's offset.
    """

    def __init__(self, build: Build, settings: GaitSettings, envelope: Envelope) -> None:
        self._build, self._envelope = build, envelope
        robot = build.robot
        self._gaits = standard_gaits(len(robot.legs))
        self._quickest = schedule_of(self._gaits[_QUICKEST[len(robot.legs)]])
        self._speeds = top_speeds(build)
        stairs = TopSpeed(_ON_STAIRS[build.torque] * build.speed, "the steps ahead")
        self._stair_speeds = self._speeds | {
            way: min(self._speeds[way], stairs) for way in ("forward", "backward", "sideways")
        }
        ways = ("forward", "sideways", "turning")
        self._mobility = Mobility(Twist(*(self._speeds[way].most for way in ways)), build.beat)
        # What to add to a height of the hips, to have the body's offset from its stance.
        self._from_hips = robot.standing_height - robot.hip_height - build.height
        self._resting = BodyPose(rest_height(robot) + self._from_hips)
        self._torque = TorqueActuation(build) if build.torque else None
        self._settings = settings
        self._schedule = self._chosen(settings)

    def mobility(self) -> Mobility:
        return self._mobility

    def take_over(self, state: State) -> None:
        build = self._build
        self._sensed, self._last = Sensed.of(state), Decision(state.reference, state.motors)
        if self._torque is not None:
            self._torque.forget()
        self._actuation: Actuation = self._torque or self._servos()
        feet = [foot.position for foot in state.feet]
        self._stepper = Stepper(build, feet)
        self._body = BodyPlanner(build, state, self._stepper)
        self._trailing = TrailingFeet(build)
        self._hurried, self._since_look = False, 0.0
        self._outlook, self._review = _OPEN, Decimator(AT_50_HZ)
        self._steady_under: tuple[Twist, Mode] | None = None

    def step(self, situation: Situation) -> Decision:
        dt, command, stepper = situation.dt, situation.command, self._stepper
        if not dt:
            return self._last
        self._sensed = sensed = self._sense(situation)
        stood = stepper.standing  # A rest begins only now, so the first tick of a stand is not it.
        told = command.twist, command.mode
        if elapsed := self._review.due(dt, urgent=told != self._steady_under):
            if command.settings is not self._settings:
                self._settings = cast(GaitSettings, command.settings)
                self._schedule = self._chosen(self._settings)
            self._notices = list[Notice]()
            self._orders = self._twist(elapsed, situation, sensed), self._pose(command)
        twist, pose = self._orders
        body, travel = self._body.advance(dt, elapsed, sensed, twist, pose)
        if elapsed:
            self._review_gait(elapsed, sensed, twist, travel)
        touches = self._actuation.touches(sensed, stepper)
        stepper.advance(dt, self._gait, self._wanted, travel, touches)
        astray = abs(travel.velocity - travel.wanted) / self._build.speed
        steady = stepper.stepping and not travel.stopping and astray < _SHOVED
        self._steady_under = told if steady else None
        motors = self._actuation.command(dt, sensed, body, stepper)
        settled = stood and stepper.standing and self._body.still
        settled = settled and (abs(travel.velocity) < 0.03 * self._build.speed or not self._torque)
        reference = self._reference(situation.time, sensed, body, settled)
        self._last = Decision(reference, motors, [*self._notices, *self._actuation.notices])
        return self._last

    def _review_gait(self, dt: float, sensed: Sensed, twist: Twist, travel: Travel) -> None:
        """Decide whether to step, in which gait and how fast."""
        stepper = self._stepper
        stepper.slope, stepper.least_lift = self._body.slope, self._settings.lift or 0.0
        self._trailing.update(dt, sensed.state.feet, travel, stepper)
        stepper.shortening = self._trailing.shortening
        self._wanted = self._wants_steps(twist, travel)
        hurried = self._hurried or stepper.wary or self._outlook.rough or not self._schedule.steps
        self._gait = self._quickest if hurried else self._schedule
        stepper.retime(dt, self._gait, travel)

    def _chosen(self, settings: GaitSettings) -> GaitSchedule:
        build = self._build
        schedule = schedule_of(chosen_gait(self._gaits, settings, len(build.homes)))
        # On three feet the body does not sway: only ground forces and a short swing keep it up.
        steady = build.torque and build.swing_time(build.lift) <= _TOPPLING * build.beat
        topples = len(build.homes) == 4 and not steady
        return self._quickest if topples and schedule.steps else schedule

    def _servos(self) -> ServoActuation:
        return ServoActuation(self._build, self._settings.joint_stiffness, self._last)

    def _sense(self, situation: Situation) -> Sensed:
        """The estimate or its stand-in. Torque motors act as servos while joints go unreported."""
        estimate, measured = situation.estimate, situation.joints_measured
        if self._torque and estimate and measured:
            self._actuation = self._torque
            return Sensed.of(estimate)
        if not isinstance(self._actuation, ServoActuation):
            self._actuation = self._servos()
        self._actuation.measured = measured
        if estimate:
            return Sensed.of(estimate)
        return self._actuation.reckoned(self._sensed, situation.dt)

    def _twist(self, dt: float, situation: Situation, sensed: Sensed) -> Twist:
        """The twist to follow, within what the legs and the ground ahead allow."""
        command = situation.command
        twist = command.twist if command.mode is Mode.GO and situation.estimate else Twist()
        self._look(dt, situation.terrain, sensed, twist)
        if not any(twist):
            return twist
        if not self._schedule.steps or self._settings.frequency == 0.0:
            self._notices.append(_NO_STEPS)
            return Twist()
        if barrier := self._outlook.barrier:
            what = "wall" if barrier > 0.0 else "drop"
            text = f"blocked: stopped at a {what} of {abs(barrier):.2f} m, beyond the legs' reach"
            self._notices.append(Notice(Level.WARN, "blocked", text))
            twist = Twist(wz=twist.wz)
        twist, notices = limited(twist, self._stair_speeds if self._outlook.rough else self._speeds)
        twist, waiting = self._trailing.limited(twist)
        self._notices += [*notices, *waiting]
        return twist

    def _look(self, dt: float, terrain: Terrain, sensed: Sensed, twist: Twist) -> None:
        stepper = self._stepper
        if terrain is FLAT:
            stepper.map, self._outlook = None, _OPEN
            return
        stepper.map = reader = stepper.map or MapReader(self._build, terrain)
        reader.terrain = terrain
        self._since_look += dt
        if self._since_look >= _LOOK_EVERY * self._build.beat:
            self._since_look, heading = 0.0, self._body.heading
            reader.feel(stepper.steps, _LOOK_EVERY / 2)
            way = complex(twist.vx, twist.vy) * cmath.rect(1.0, heading)
            self._outlook = reader.look(sensed.com, heading, way) if way else _OPEN

    def _pose(self, command: Command) -> BodyPose:
        if command.mode is Mode.REST and self._stepper.standing:
            return self._resting
        pose, height = command.body_pose, self._settings.height
        if any(pose):
            use, binding = self._envelope.posture_use(pose)
            if use > 1.001:
                text = f"body_pose is scaled to {1 / use:.0%} by {binding}"
                self._notices.append(Notice(Level.WARN, "limit", text))
                pose = BodyPose(*(part / use for part in pose))
            if not self._stepper.standing:
                pose = pose._replace(x=0.0, y=0.0)
        return (
            pose if height is None else pose._replace(height=pose.height + height + self._from_hips)
        )

    def _wants_steps(self, twist: Twist, travel: Travel) -> bool:
        build, stepper, arm = self._build, self._stepper, abs(self._build.homes[0])
        astray = abs(travel.velocity - travel.wanted) / build.speed
        pace = max(
            abs(travel.wanted) + abs(travel.turn) * arm,
            math.hypot(twist.vx, twist.vy) + abs(twist.wz) * arm,
        )
        hurry = astray > _SHOVED or pace > _STROLL * build.speed
        self._hurried = hurry or (self._hurried and stepper.stepping)
        if pace or astray > (_SHOVED / 2 if stepper.stepping else _SHOVED):
            return True
        facing, middle = cmath.rect(1.0, travel.heading), travel.place
        untidy = max(
            abs(step.foothold - middle - home * facing)
            for step, home in zip(stepper.steps, build.homes, strict=True)
        )
        loose = (stepper.map is not None and abs(self._body.slope) > 0.1) or not stepper.stepping
        return untidy > _UNTIDY * build.size * (3.0 if loose else 1.0)

    def _reference(self, time: float, sensed: Sensed, body: BodyTarget, settled: bool) -> Reference:
        actuation, stepper, state = self._actuation, self._stepper, sensed.state
        loads, feet, zmp = actuation.loads, [], 0j
        total = sum(loads) or 1.0
        for leg, step in enumerate(stepper.steps):
            x, y, load = step.place.real, step.place.imag, loads[leg] / total
            down = step.contact is STANCE
            feet.append(Foot((x, y, step.height), down, load, [(x, y)] if down else ()))
            zmp += step.place * load
        (x, y, _), place = sensed.position, body.place
        root = place + complex(x, y) - sensed.com
        under, velocity = root - self._body.lean, body.velocity
        twist = np.array([(velocity.real, velocity.imag, body.climb), body.spin])
        (vx, vy, vz), (wx, wy, wz) = twist.dot(body.rotation).tolist()
        return Reference(
            time=time,
            base_position=(root.real, root.imag, body.height),
            base_orientation=to_quaternion(body.rotation),
            linear_velocity=(vx, vy, vz),
            angular_velocity=(wx, wy, wz),
            footprint=(under.real, under.imag, self._body.heading),
            joint_positions=actuation.joints,
            joint_velocities=actuation.rates,
            joint_efforts=actuation.torques,
            feet=feet,
            com=(place.real, place.imag, body.height + state.com[2] - state.base_position[2]),
            zmp=(zmp.real, zmp.imag) if any(loads) else None,
            ground_height=self._body.level,
            phase=stepper.phase % 1.0,
            settled=settled,
        )
