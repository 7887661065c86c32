"""Position control: a kinematic reference for each foot, steered by the IMU.

Feet that are down move under the body at the twist that would correct its attitude and height, and
yield to a shove. Feet in the air follow their curves in odom, however the body leans. Commands are
never built from measured joints, which would oscillate with a servo bus's delay; so it needs none.
"""

from __future__ import annotations

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import GRAVITY, Floats, Vector3, within
from robocn_ros.core.decimation import AT_100_HZ, Decimator
from robocn_ros.core.geometry import clamp
from robocn_ros.core.rotations import to_quaternion
from robocn_ros.core.state import Decision, MotorCommand
from robocn_ros.estimation.leg_kinematics import LegKinematics
from robocn_ros.estimation.odometry import LegEstimate
from robocn_ros.estimation.servo_model import USUAL_DELAY, DelayLine, SagFit
from robocn_ros.locomotion.joint_guard import JointGuard
from robocn_ros.locomotion.motor_gains import stable_damping
from robocn_ros.locomotion.reactive.build import Build
from robocn_ros.locomotion.reactive.step import STANCE
from robocn_ros.locomotion.reactive.stepping import Stepper, Touch, shortened
from robocn_ros.locomotion.reactive.targets import Actuation, BodyTarget, Sensed, within_reach
from robocn_ros.model.support import balanced

# Rates of correction, for each beat.
_LEVELLING, _RISING, _CLOSING = 0.46, 1.0, 0.5
_QUICKEST = 8.0  # 1/s: any faster rings with the servos' delay
# Beats over which the error in height is smoothed. Answered at once, it would take the damping out
# of the body's bounce on its servos.
_HEIGHT_LAG = 0.5
_YIELD, _DAMPING, _FRICTION = 2.0, 2.0, 0.5
# A shove rolls the body over the feet that are down. It then levels and yields this much faster,
# and rises by this share of its height, which keeps those feet on the ground.
_ALARM_LEVELLING, _ALARM_YIELD, _ALARM_RISE = 0.9, 0.55, 0.13
_STEADY = 0.3
_TRIMMING = 12.0  # beats to integrate away an error in speed
_TRIM = (-0.5, 0.2)  # Its bounds. A robot that is held back must not wind up; slowing is safe.
_LARGEST_SAG = 0.25  # rad
_SAG_LAG = 0.009  # s
_LEAD = USUAL_DELAY
# With no joint feedback, the stride must be right as it is sent. The whole lead for a servo's
# damping makes a quick swing overshoot by a quarter.
_UNMEASURED_LEAD = 0.3
# With feedback it is learned: up to this share of what was assumed, and over these seconds.
_MOST_LEAD, _LEAD_LAG = 1.2, 0.15
_LANDED = 0.03  # s after which a foot that was told to land surely has
# The first ticks of a hand-over close a swinging foot's lag. Sent as a velocity, that would kick.
_HANDING_OVER = 0.05  # s


class ServoActuation(Actuation):
    """For position servos. It carries on from the commands of `last`.

    Torque motors that are driven this way are sent each velocity and effort outright.

    Attributes:
        measured: Set this: whether the estimate has joint feedback.
    """

    def __init__(self, build: Build, joint_stiffness: float | None, last: Decision) -> None:
        robot = build.robot
        self._build, self._legs = build, LegKinematics(robot)
        self._data = robot.model.createData()
        self._gains = stiffness, damping = robot.servo_gains(joint_stiffness)
        self._impedance = None
        if build.impedance:
            self._impedance = stiffness, np.minimum(damping, stable_damping(robot))
        is_on = float(joint_stiffness != 0.0) * robot.actuated
        self._give, self._lag = is_on / stiffness, is_on * damping / stiffness
        self._weight = robot.mass * GRAVITY
        self._guard = JointGuard(robot)
        self.joints = last.reference.joint_positions.copy()
        self._sag = last.reference.joint_efforts * self._give
        if last.motors is not None and not last.motors.impedance:
            self._sag = self._guard.within_speed(last.motors.positions, 0.0) - self.joints
        self._legs.update((0.0, 0.0, 0.0, 1.0), self.joints)
        self._feet = self._legs.feet
        self._velocity = self._acceleration = 0j
        self._com_height, self._trim = build.com_height, 0.0
        self._moving: tuple[Vector3, Vector3] = (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
        self._sag_range = (
            np.full(len(stiffness), -_LARGEST_SAG),
            np.full(len(stiffness), _LARGEST_SAG),
        )
        self._low = 0.0
        self._past_loads = DelayLine(np.array([foot.load for foot in last.reference.feet]))
        self._first_rates, self._age = last.reference.joint_velocities.copy(), 0.0
        self.measured = True
        self._fit, self._sent = SagFit(len(stiffness)), self.joints + self._sag
        self._learning = Decimator(AT_100_HZ)
        self._usual_lag, self._lead = float(np.median(self._lag)), 1.0

    def reckoned(self, sensed: Sensed, dt: float) -> Sensed:
        """Where the body is `dt` after `sensed`, if it has moved as it was told to."""
        velocity, spin = self._moving
        vx, vy, vz = velocity
        (x, y, z), com = sensed.position, sensed.com + complex(vx, vy) * dt
        rotation = pin.exp3(np.array(spin) * dt).dot(sensed.rotation)
        position = x + vx * dt, y + vy * dt, z + vz * dt
        return Sensed(sensed.state, com, position, rotation, velocity, spin)

    def touches(self, sensed: Sensed, stepper: Stepper) -> list[Touch]:
        (x, y, z), (vx, vy, _) = sensed.position, sensed.velocity
        self._ahead = x, y, z = x + vx * _LEAD, y + vy * _LEAD, z
        self._level_feet = self._feet.dot(sensed.rotation.T).tolist()
        return [Touch((x + fx, y + fy, z + fz)) for fx, fy, fz in self._level_feet]

    def command(
        self, dt: float, sensed: Sensed, body: BodyTarget, stepper: Stepper
    ) -> MotorCommand:
        build, legs, rotation = self._build, self._legs, sensed.rotation
        legs.update(to_quaternion(rotation), self.joints)
        com = legs.com.tolist()
        places = [complex(x - com[0], y - com[1]) for x, y, _ in self._level_feet]
        push = self._sway(dt, sensed, body, stepper, places)
        self._moving = self._twist(dt, sensed, body, stepper.alarm)
        feet = np.array(self._moved_feet(dt, rotation, com, stepper))
        self._feet = feet.dot(rotation)

        most = build.robot.speed * dt
        before, moves = self.joints, within(legs.joint_rates(feet - legs.feet), -most, most)
        self.joints = within(before + moves, build.lower, build.upper)
        build.robot.couple(self.joints)
        self.rates = (self.joints - before) / dt

        hanging = pin.computeGeneralizedGravity(legs.model, self._data, legs.configuration)
        x, y, z = push.real * self._weight, push.imag * self._weight, self._weight
        forces = np.array([load * part for load in self.loads for part in (x, y, z)])
        carrying = forces.dot(legs.driven)
        self.torques = legs.at_motors(hanging[6:]) - carrying
        if self._impedance is not None:
            return self._for_torque_motors(dt, *self._impedance)
        sag = self.torques * self._give
        learning = self._learning.due(dt)
        if learning and self.measured and isinstance(sensed.state, LegEstimate):
            self._learn(learning, sensed.state, sag)
        sag = within(sag * self._fit.scale, *self._sag_range)
        lead = self._lag * self.rates
        sag += self._lead * lead if self.measured else _UNMEASURED_LEAD * lead + self._held_back(dt)
        self._sag = self._sag + (sag - self._sag) * (dt / (dt + _SAG_LAG))
        self._sent = self._guard.limit(self.joints + self._sag, dt)
        return MotorCommand.for_servos(self._sent, self._gains)

    def _moved_feet(
        self, dt: float, rotation: Floats, com: list[float], stepper: Stepper
    ) -> list[Vector3]:
        """Where each foot should be after `dt`, in level axes about the root link."""
        build, (ox, oy, oz), (cx, cy, cz), feet = self._build, self._ahead, com, []
        (vx, vy, vz), (wx, wy, wz) = self._moving
        wz *= build.skid
        shoulders = build.shoulders.dot(rotation.T).tolist()
        for leg, step in enumerate(stepper.steps):
            if step.contact is STANCE and step.since:
                (x, y, z), unrolled = self._level_feet[leg], 1.0 - build.radii[leg] / build.size
                ax, ay, az = x - cx, y - cy, z - cz
                x -= (vx * unrolled + wy * az - wz * ay) * dt
                y -= (vy * unrolled + wz * ax - wx * az) * dt
                z -= (vz + wx * ay - wy * ax) * dt
            else:
                x, y, z = step.place.real - ox, step.place.imag - oy, step.height - oz
            sx, sy, sz = shoulders[leg]
            x, y, z = within_reach(build, x - sx, y - sy, z - sz)
            feet.append((sx + x, sy + y, sz + z))
        return feet

    def _learn(self, dt: float, state: LegEstimate, sag: Floats) -> None:
        """Fit the feedforward to the servos. Both fits are too slow to ring with their delay."""
        self._fit.learn(sag, self._sent - state.joint_positions, dt)
        found = min(state.servo_lag / (self._usual_lag + 1e-9), _MOST_LEAD)
        self._lead += (found - self._lead) * dt / (dt + _LEAD_LAG)

    def _for_torque_motors(self, dt: float, kp: Floats, kd: Floats) -> MotorCommand:
        self._age += dt
        robot, share = self._build.robot, min(self._age / _HANDING_OVER, 1.0) ** 2
        rates = self._first_rates + (self.rates - self._first_rates) * share
        rates = rates.clip(-robot.speed, robot.speed)
        efforts = self.torques.clip(-robot.effort, robot.effort)
        return MotorCommand(self.joints, rates, efforts, kp, kd, True)

    def _held_back(self, dt: float) -> Floats:
        """Delay the part of the sag that moves a foot along the ground, until the foot is down.

        A leg under a vertical load also gives sideways. To allow for that in the air would shorten
        or lengthen every step, by an amount that depends on the servos' unknown delay.
        """
        self._past_loads.remember(np.array(self.loads), dt)
        driven, gained = self._legs.driven, self.loads - self._past_loads.delayed(_LANDED)
        shifts = driven.dot(driven[2::3].sum(axis=0) * self._give).reshape(-1, 3)
        return self._legs.joint_rates(shifts * np.outer(gained, (self._weight, self._weight, 0)))

    def _sway(
        self, dt: float, sensed: Sensed, body: BodyTarget, stepper: Stepper, feet: list[complex]
    ) -> complex:
        """Share the weight, and advance the pendulum. Return its acceleration in g."""
        build = self._build
        beat, (vx, vy, _) = build.beat, sensed.velocity
        velocity = complex(vx, vy) + self._acceleration * _LEAD
        wanted = body.acceleration + (body.velocity - velocity) * (_DAMPING / beat)
        wanted += (body.place - sensed.com) * (_CLOSING / beat**2)
        wanted = shortened(wanted / GRAVITY, _FRICTION)
        if not build.sidesteps:  # Shifting the weight would only roll the body on such legs.
            wanted *= stepper.agility
        ramps = stepper.load_ramps()
        shares = [ramps.get(leg, 0.0) for leg in range(len(feet))]
        self.loads = balanced(shares, feet, -wanted * self._com_height)
        zmp = sum(load * foot for load, foot in zip(self.loads, feet, strict=True))
        push = shortened(-zmp / self._com_height, _FRICTION)
        self._acceleration = push * GRAVITY
        self._velocity += self._acceleration * dt
        yielding = min(_YIELD / beat, _QUICKEST * 2) * (1.0 + _ALARM_YIELD * stepper.alarm)
        self._velocity += (velocity - self._velocity) * yielding * dt
        steady = body.velocity + (body.place - sensed.com) * (_STEADY / beat)
        agility = 0.0 if stepper.standing else stepper.agility
        if abs(body.velocity) > 0.02 * build.speed and not body.acceleration:
            # Not the predicted velocity: its lead is biased, and would wind the trim up.
            short = clamp(1.0 - (complex(vx, vy) / body.velocity).real, -1.0, 1.0)
            self._trim = clamp(self._trim + short * dt / beat / _TRIMMING, *_TRIM)
        self._travel = steady + (self._velocity - steady) * agility + self._trim * body.velocity
        return push * agility

    def _twist(
        self, dt: float, sensed: Sensed, body: BodyTarget, alarm: float
    ) -> tuple[Vector3, Vector3]:
        """How the body should move over the feet that are down, in odom."""
        beat, velocity = self._build.beat, self._travel
        low = body.height + _ALARM_RISE * self._build.size * alarm - sensed.position[2]
        self._low += (low - self._low) * dt / (dt + _HEIGHT_LAG * beat)
        climb = body.climb + self._low * min(_RISING / beat, _QUICKEST)
        x, y, z = pin.log3(body.rotation.dot(sensed.rotation.T)).tolist()
        levelling = min(_LEVELLING / beat, _QUICKEST) * (1.0 + _ALARM_LEVELLING * alarm)
        wx, wy, wz = body.spin
        spin = wx + x * levelling, wy + y * levelling, wz + z * levelling
        return (velocity.real, velocity.imag, climb), spin
