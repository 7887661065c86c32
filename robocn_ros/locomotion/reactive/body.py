"""The body's reference: it follows the command, and rises and pitches with the ground."""

from __future__ import annotations

import cmath
import math

import numpy as np
import pinocchio as pin

from robocn_ros.core.geometry import clamp
from robocn_ros.core.state import RobotState
from robocn_ros.locomotion.command import BodyPose, Twist
from robocn_ros.locomotion.easing import Follower
from robocn_ros.locomotion.reactive.build import Build
from robocn_ros.locomotion.reactive.step import Contact
from robocn_ros.locomotion.reactive.stepping import Stepper, Travel, shortened
from robocn_ros.locomotion.reactive.targets import BodyTarget, Sensed
from robocn_ros.terrain.felt import FeltGround

# Lengths are in hip heights, times in beats and speeds in √(gH).
_ACCELERATION = 0.25
_SERVO_ACCELERATION = 0.07  # of the speed that the joints can give a foot
_BRAKING, _IMPEDANCE_BRAKING, _SERVO_BRAKING = 2.2, 6.0, 2.5  # times as hard
_LEASH, _RUNNING_LEASH = 0.2, 0.45  # how far the target may run ahead; more at speed, on torque
_TURN_LEASH = 0.3  # rad
_GROUND_LAG, _VELOCITY_LAG, _STOPPING_LAG = 0.7, 0.07, 0.08
_FOLLOWING, _MAPPED_FOLLOWING = 0.8, 0.95  # of the ground's slope: as felt, and on a map
_RUNNING_CROUCH = 0.12  # which leaves the legs room for a long stroke
_DEEPEST_CROUCH = 0.3
_EASY_REACH = 0.93  # of the reach


class BodyPlanner:
    """Gives each tick's BodyTarget. It starts from where the robot is.

    Attributes:
        level, slope: The ground's height under the body and its gradient, smoothed.
        lean: How far the body is shifted over its feet.
        still: Nothing is asked that would move the body.
    """

    def __init__(self, build: Build, state: RobotState, stepper: Stepper) -> None:
        self._build, self._stepper = build, stepper
        self.heading = state.footprint[2]
        self._place = complex(*state.com[:2])
        self._velocity = self._mean_velocity = self.lean = 0j
        self._turn = self._crouch = 0.0
        ground = self._ground()
        self.level, self.slope = ground.level, ground.slope
        sunk = state.base_position[2] - ground.level - build.height
        rise, turn = min(0.25 * build.speed, 0.2 * build.rates[2][0]), 0.25 / build.beat
        self._posture = Follower(BodyPose(sunk), (rise, turn, turn, turn, rise, rise), 0.06)
        self._before: tuple[float, float, float] | None = None
        self.still = False

    def _ground(self) -> FeltGround:
        """The plane of the footholds. A swing to a mapped one counts for as much as is done."""
        steps, places, heights = self._stepper.steps, [], []
        for step in steps:
            done = min(step.through, 1.0) * (
                step.contact is Contact.SWING and bool(self._stepper.map)
            )
            places.append(step.foothold + (step.goal - step.start) * done)
            heights.append(step.ground + (step.goal_height - step.start_height) * done)
        self._footholds = list(zip(places, heights, strict=True))
        return FeltGround(places, heights)

    def advance(
        self, dt: float, sensed: Sensed, twist: Twist, pose: BodyPose
    ) -> tuple[BodyTarget, Travel]:
        """Move on by `dt`, toward a twist and an offset from the stance."""
        build, stepper = self._build, self._stepper
        change = self._accelerate(dt, twist)
        self._posture.advance(pose, dt)
        rise, roll, pitch, yaw, forward, left = self._posture.values
        nose_x, nose_y, _ = sensed.rotation.dot(build.robot.upright[0]).tolist()
        heading = math.atan2(nose_y, nose_x) - yaw
        astray = math.remainder(self.heading + self._turn * dt - heading, math.tau)
        self.heading += self._turn * dt + clamp(astray, -_TURN_LEASH, _TURN_LEASH) - astray
        stopping = stepper.stepping and not any(twist)
        letting_go = min(1.0, dt / (_STOPPING_LAG * build.beat))
        if stopping and not build.sidesteps:
            # Such legs turn by skidding, which keeps the feet from ever coming home.
            self.heading -= math.remainder(self.heading - heading, math.tau) * letting_go
        facing = cmath.rect(1.0, self.heading)
        wanted, lean = self._velocity * facing, complex(forward, left) * facing

        ground, place, self.lean = self._ground(), sensed.com - lean, lean
        # The robot stands a steady way off its target. That turns with it, or it would pivot there.
        self._place += (wanted + 1j * self._turn * (self._place - place)) * dt
        if not (self._velocity or self._turn):
            home = ground.middle if stepper.standing else place
            self._place += (home - self._place) * min(1.0, dt / build.beat)
        if stopping:
            # A robot that is stopping stays where it gets to, and does not step back.
            self._place += (place + stepper.shift - self._place) * letting_go
        leash = _LEASH + _RUNNING_LEASH * build.torque * abs(wanted) / build.speed
        self._place = place + shortened(self._place - place, leash * build.size)

        share = dt / (dt + _GROUND_LAG * build.beat)
        self.slope += (ground.slope - self.slope) * share
        level = ground.at(place + wanted * _GROUND_LAG * build.beat)
        self.level += (level - self.level) * share
        crouch = self._wanted_crouch(sensed, level + build.height + rise)
        self._crouch += (crouch - self._crouch) * share
        uphill = (_MAPPED_FOLLOWING if stepper.map else _FOLLOWING) * self.slope / facing
        roll, pitch = roll + math.atan(uphill.imag), pitch - math.atan(uphill.real)
        rotation = pin.rpy.rpyToMatrix(roll, pitch, self.heading + yaw).dot(build.robot.upright)
        height = self.level + build.height + rise - self._crouch
        was_height, was_roll, was_pitch = self._before or (height, roll, pitch)
        self._before = height, roll, pitch
        tilting = complex(roll - was_roll, pitch - was_pitch) * facing / dt

        vx, vy, _ = sensed.velocity.tolist()
        smoothing = dt / (dt + _VELOCITY_LAG * build.beat)
        self._mean_velocity += (complex(vx, vy) - self._mean_velocity) * smoothing
        self.still = not (self._velocity or self._turn) and self._posture.distance(pose) < 0.02
        target = BodyTarget(
            self._place + lean,
            wanted,
            change * facing / dt + 1j * self._turn * wanted,
            height,
            (height - was_height) / dt,
            rotation,
            np.array([tilting.real, tilting.imag, self._turn]),
        )
        behind, velocity = self._place - place, self._mean_velocity
        return target, Travel(place, velocity, wanted, heading, self._turn, behind, not any(twist))

    def _accelerate(self, dt: float, twist: Twist) -> complex:
        """Bring the twist nearer, and return the change of velocity."""
        build, asked = self._build, complex(twist.vx, twist.vy)
        most, braking = _ACCELERATION * build.speed, _BRAKING
        if not build.torque:
            most = _SERVO_ACCELERATION * min(build.rates[0][0], 2.0 * build.speed)
            braking = _IMPEDANCE_BRAKING if build.impedance else _SERVO_BRAKING
        most /= build.beat
        self._turn += clamp(twist.wz - self._turn, -(spin := most * dt / abs(build.homes[0])), spin)
        if abs(asked) < abs(self._velocity):
            most *= braking
        else:
            most /= 1.0 + abs(self._velocity) / build.speed
        before = self._velocity
        self._velocity = asked - shortened(
            asked - before, max(abs(asked - before) - most * dt, 0.0)
        )
        return self._velocity - before

    def _wanted_crouch(self, sensed: Sensed, height: float) -> float:
        """Lower for a run, if the motors can bear it, and for a foot far below the others."""
        build, stepper = self._build, self._stepper
        strong = clamp(2.0 - build.load / 0.35, 0.0, 1.0)
        # Not in a shove, when the legs are already slow to catch the body as it drops.
        crouch = stepper.haste * (1.0 - stepper.shove) * _RUNNING_CROUCH * build.size * strong
        grounds = [ground for _, ground in self._footholds]
        if max(grounds) - min(grounds) < 0.05 * build.size:
            return crouch
        root, reach = complex(*sensed.position[:2].tolist()), _EASY_REACH * build.reach
        shoulders = build.shoulders.dot(sensed.rotation.T).tolist()
        for (x, y, z), (place, ground), radius in zip(
            shoulders, self._footholds, build.radii, strict=True
        ):
            aside = min(abs(root + complex(x, y) - place), 0.5 * reach)
            crouch = max(crouch, height + z - ground - radius - math.sqrt(reach**2 - aside**2))
        return min(crouch, _DEEPEST_CROUCH * build.size)
