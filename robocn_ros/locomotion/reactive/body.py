"""The body's reference: it follows the command, and rises and pitches with the ground."""

from __future__ import annotations

import cmath
import math

import pinocchio as pin

from robocn_ros.core.geometry import clamp
from robocn_ros.core.state import RobotState
from robocn_ros.locomotion.command import BodyPose, Twist
from robocn_ros.locomotion.easing import Follower
from robocn_ros.locomotion.reactive.build import Build
from robocn_ros.locomotion.reactive.step import SWING
from robocn_ros.locomotion.reactive.stepping import Stepper, Travel, shortened
from robocn_ros.locomotion.reactive.targets import BodyTarget, Sensed
from robocn_ros.terrain.felt import FeltGround

# Lengths are in hip heights, times in beats and speeds in √(gH).
_ACCELERATION = 0.25
_SERVO_ACCELERATION = 0.07  # of the speed that the joints can give a foot
_BRAKING, _IMPEDANCE_BRAKING, _SERVO_BRAKING = 2.6, 6.0, 1.9  # times as hard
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
        self._has_target = False
        self._middle, self._height, self._climb = ground.middle, 0.0, 0.0
        self._tilt = self._tilting = 0j
        self._nose = build.robot.upright[0].copy()
        self.still = False

    def _ground(self) -> FeltGround:
        """The plane of the footholds. A swing to a mapped one counts for as much as is done."""
        steps = self._stepper.steps
        places, heights = [step.foothold for step in steps], [step.ground for step in steps]
        for leg, step in enumerate(steps if self._stepper.map else ()):
            if step.contact is SWING:
                places[leg] += (step.goal - step.start) * (done := min(step.through, 1.0))
                heights[leg] += (step.goal_height - step.start_height) * done
        self._footholds = places, heights
        return FeltGround(places, heights)

    def advance(
        self, dt: float, elapsed: float, sensed: Sensed, twist: Twist, pose: BodyPose
    ) -> tuple[BodyTarget, Travel]:
        """Move on by `dt`, toward a twist and an offset from the stance.

        The height and the tilt change slowly. They move on by `elapsed`, which is mostly 0.
        """
        build, stepper, beats = self._build, self._stepper, dt / self._build.beat
        change = self._accelerate(dt, twist)
        if elapsed:
            self._posture.advance(pose, elapsed)
            self.still = not (self._velocity or self._turn) and self._posture.distance(pose) < 0.02
        _, _, _, yaw, forward, left = self._posture.values
        nose_x, nose_y, _ = sensed.rotation.dot(self._nose).tolist()
        heading, turn = math.atan2(nose_y, nose_x) - yaw, self._turn
        astray = math.remainder(self.heading + turn * dt - heading, math.tau)
        self.heading += turn * dt + clamp(astray, -_TURN_LEASH, _TURN_LEASH) - astray
        told = any(twist)
        letting_go = min(1.0, beats / _STOPPING_LAG) if stepper.stepping and not told else 0.0
        if letting_go and not build.sidesteps:
            # Such legs turn by skidding, which keeps the feet from ever coming home.
            self.heading -= math.remainder(self.heading - heading, math.tau) * letting_go
        facing = cmath.rect(1.0, self.heading)
        wanted, self.lean = self._velocity * facing, complex(forward, left) * facing
        place = sensed.com - self.lean
        if elapsed:
            self._follow_ground(elapsed, sensed, place + wanted * _GROUND_LAG * build.beat, facing)

        # The robot stands a steady way off its target. That turns with it, or it would pivot there.
        behind = self._place - place
        behind += (wanted + 1j * turn * behind) * dt
        if not (self._velocity or turn):
            home = self._middle - place if stepper.standing else 0j
            behind += (home - behind) * min(1.0, beats)
        if letting_go:
            # A robot that is stopping stays where it gets to, and does not step back.
            behind += (stepper.shift - behind) * letting_go
        leash = _LEASH + _RUNNING_LEASH * build.torque * abs(wanted) / build.speed
        behind = shortened(behind, leash * build.size)
        self._place = place + behind

        (vx, vy, _), tilt, tilting = sensed.velocity, self._tilt, self._tilting
        smoothing = beats / (beats + _VELOCITY_LAG)
        self._mean_velocity += (complex(vx, vy) - self._mean_velocity) * smoothing
        rotation = pin.rpy.rpyToMatrix(tilt.real, tilt.imag, self.heading + yaw)
        target = BodyTarget(
            self._place + self.lean,
            wanted,
            change * facing / dt + 1j * turn * wanted,
            self._height,
            self._climb,
            rotation.dot(build.robot.upright),
            (tilting.real, tilting.imag, turn),
        )
        return target, Travel(place, self._mean_velocity, wanted, heading, turn, behind, not told)

    def _follow_ground(self, dt: float, sensed: Sensed, ahead: complex, facing: complex) -> None:
        """Set the height, and the roll and pitch as one complex number, with their rates."""
        build, ground, (rise, roll, pitch, *_) = self._build, self._ground(), self._posture.values
        share, level = dt / (dt + _GROUND_LAG * build.beat), ground.at(ahead)
        self.slope += (ground.slope - self.slope) * share
        self.level += (level - self.level) * share
        crouch = self._wanted_crouch(sensed, level + build.height + rise)
        self._crouch += (crouch - self._crouch) * share
        uphill = (_MAPPED_FOLLOWING if self._stepper.map else _FOLLOWING) * self.slope / facing
        tilt = complex(roll + math.atan(uphill.imag), pitch - math.atan(uphill.real))
        height = self.level + build.height + rise - self._crouch
        if self._has_target:
            self._climb = (height - self._height) / dt
            self._tilting = (tilt - self._tilt) * facing / dt
        self._middle, self._height, self._tilt, self._has_target = ground.middle, height, tilt, True

    def _accelerate(self, dt: float, twist: Twist) -> complex:
        """Bring the twist nearer, and return the change of velocity."""
        build, asked = self._build, complex(twist.vx, twist.vy)
        if asked == self._velocity and twist.wz == self._turn:
            return 0j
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
        places, grounds = self._footholds
        if max(grounds) - min(grounds) < 0.05 * build.size:
            return crouch
        root, reach = complex(*sensed.position[:2]), _EASY_REACH * build.reach
        shoulders = build.shoulders.dot(sensed.rotation.T).tolist()
        for (x, y, z), place, ground, radius in zip(
            shoulders, places, grounds, build.radii, strict=True
        ):
            aside = min(abs(root + complex(x, y) - place), 0.5 * reach)
            crouch = max(crouch, height + z - ground - radius - math.sqrt(reach**2 - aside**2))
        return min(crouch, _DEEPEST_CROUCH * build.size)
