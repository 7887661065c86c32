"""Torque control: whole-body inverse dynamics, with ground forces from a QP.

A PD law gives the body's acceleration and the swing curves give the legs'. Inverse dynamics turns
those into a wrench and joint torques, the QP shares the wrench among the feet that are down, and
the motors' own kp and kd hold each swinging foot to its curve between ticks.
"""

from __future__ import annotations

import cmath
import math
from typing import TypeVar

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import GRAVITY, Floats, Vector3, within
from robocn_ros.core.geometry import clamp
from robocn_ros.core.state import Level, MotorCommand, Notice, RobotState
from robocn_ros.estimation.odometry import LegEstimate
from robocn_ros.locomotion.motor_gains import joint_inertias, stable_damping
from robocn_ros.locomotion.reactive.build import Build
from robocn_ros.locomotion.reactive.force_qp import ForceDistribution
from robocn_ros.locomotion.reactive.step import Contact
from robocn_ros.locomotion.reactive.stepping import Stepper, Touch
from robocn_ros.locomotion.reactive.targets import Actuation, BodyTarget, Sensed, within_reach
from robocn_ros.model.support import balanced

# The body's stiffness and damping, in beats.
_TRAVEL, _STOPPING, _STANDING = (0.5, 2.0), (0.5, 4.0), (2.0, 2.0)
_HEIGHT, _TILT, _YAW = (6.0, 4.0), (6.0, 4.5), (3.0, 3.0)
# Braking hard against a shove would trip the robot over its feet, so the travel and the height
# give up these shares of their gains to the tilt.
_TRAVEL_YIELDS, _HEIGHT_YIELDS = 0.42, 0.3
# A swinging leg's bandwidth in radians a beat, and twice its damping ratio. It is stiff only in a
# hurry, since a stiff foot bounces off a stair's edge.
_EASY_SWING, _HURRIED_SWING = (7.0, 1.4), (10.0, 1.15)
_LEAD = 0.008  # s from a reading to the middle of the tick in which its answer acts
_STANCE_DAMPING, _STANCE_YIELDS = 0.5, 0.3
_FRICTION, _DARED_FRICTION = 0.46, 0.15  # more in a shove, when a slip is the lesser risk
_LARGEST_MOVE = 0.6  # rad
_SOON = 0.03  # s
_IDLE = 0.2  # of the weight
_LAGGING, _FLAT_OUT = 0.03, 0.95  # of the hip height, and of a joint's speed
_FAILED = Notice(Level.WARN, "force qp", "the force QP failed: the weight is shared evenly instead")

_Axis = TypeVar("_Axis", float, complex)


def _swing_gains(build: Build, bandwidth: float, ratio: float) -> tuple[Floats, Floats]:
    """The kp and kd that hold a swinging leg to its curve."""
    inertia = np.diag(joint_inertias(build.robot)).copy()
    bandwidth /= build.beat
    for leg in build.robot.legs:
        # A light shin is turned by a rotor as heavy as the hip's.
        joints = list(leg.joints)
        inertia[joints] = np.sqrt(inertia[joints] * inertia[joints].max())
    damping = np.minimum(ratio * inertia * bandwidth, stable_damping(build.robot))
    return inertia * bandwidth**2, damping


class TorqueActuation(Actuation):
    """For motors that apply an effort, with kp and kd. It needs a LegEstimate."""

    def __init__(self, build: Build) -> None:
        robot = build.robot
        self._build, self._data = build, robot.model.createData()
        self._qp = ForceDistribution(build)
        self._kp, self._kd = _swing_gains(build, *_EASY_SWING)
        hurried_kp, hurried_kd = _swing_gains(build, *_HURRIED_SWING)
        in_legs = np.isin(range(len(robot.stance)), [j for leg in robot.legs for j in leg.joints])
        self._more = (hurried_kp - self._kp) * in_legs, (hurried_kd - self._kd) * in_legs
        # Any other joint, such as an arm's, is held where it stands.
        self._kp = np.where(in_legs, self._kp, robot.stiffness)
        self._lower = np.where(in_legs, build.lower, build.stance)
        self._upper = np.where(in_legs, build.upper, build.stance)
        # Of a joint's move, velocity and acceleration.
        self._most = np.array(np.broadcast_arrays(_LARGEST_MOVE, robot.speed, math.inf))
        self._least, self._least_effort = -self._most, -robot.effort
        self._hips = np.array([np.isin(range(len(in_legs)), leg.joints[:-1]) for leg in robot.legs])
        self._weight = robot.mass * GRAVITY
        self._shoulders: list[list[float]] = []
        self.forget()

    def forget(self) -> None:
        """Start afresh, after another motion has had the robot."""
        self._extra_weight = 0.0
        self._jacobians: Floats | None = None
        self.loads = [0.0] * len(self._build.radii)
        self._outrun = [False] * len(self.loads)

    def touches(self, sensed: Sensed, stepper: Stepper) -> list[Touch]:
        build, touches = self._build, []
        ahead = sensed.position + sensed.velocity * _LEAD
        self._shoulders = (build.shoulders.dot(sensed.rotation.T) + ahead).tolist()
        stops = self._at_stops(sensed.state) if stepper.haste else [False] * len(self.loads)
        for leg, (foot, step) in enumerate(zip(sensed.state.feet, stepper.steps, strict=True)):
            if step.contact is Contact.STANCE:
                # A foot that is given no load cannot be told from one in the air.
                idle, snag, self._outrun[leg] = self.loads[leg] < _IDLE, 0j, False
            else:
                idle, snag = False, self._snag(leg, step.place, sensed.state)
            stretch = math.dist(self._shoulders[leg], foot.position) / build.reach
            touches.append(Touch(foot.position, foot.contact, snag, stretch, idle, stops[leg]))
        return touches

    def _snag(self, leg: int, place: complex, state: RobotState) -> complex:
        """How far a foot lags. Once its curve has outrun a joint, that is no sign of a stumble."""
        robot, lag = self._build.robot, place - complex(*state.feet[leg].position[:2])
        if abs(lag) > _LAGGING * self._build.size and not self._outrun[leg]:
            self._outrun[leg] = any(
                abs(state.joint_velocities[joint]) > _FLAT_OUT * robot.speed[joint]
                for joint in robot.legs[leg].joints
            )
        return 0j if self._outrun[leg] else lag

    def _at_stops(self, state: RobotState) -> list[bool]:
        """Which legs are about to run a hip joint against its stop."""
        soon = state.joint_positions + state.joint_velocities * _SOON
        stopped: list[bool] = self._hips.dot((soon < self._lower) | (soon > self._upper)).tolist()
        return stopped

    def command(
        self, dt: float, sensed: Sensed, body: BodyTarget, stepper: Stepper
    ) -> MotorCommand:
        state, robot = sensed.state, self._build.robot
        assert isinstance(state, LegEstimate)
        legs = state.kinematics
        wanted = legs.joint_rates(self._feet(dt, sensed, state, stepper))
        moves, rates, gains = within(wanted, self._least, self._most)
        goals = state.joint_positions + moves
        self.joints = within(goals, self._lower, self._upper)
        swinging = stiff = legs.joints_of(
            [step.contact is not Contact.STANCE for step in stepper.steps]
        )
        self.rates = rates
        if np.count_nonzero(beyond := goals - self.joints):
            self.rates, stiff = np.where(beyond, 0.0, rates), np.where(beyond, 1.0, swinging)

        in_odom = self._body_acceleration(dt, sensed, body, stepper)
        change = np.empty(len(state.motion))
        change[:6], change[6:] = np.array(in_odom).dot(sensed.rotation).ravel(), gains
        needed = pin.rnea(legs.model, self._data, legs.configuration, state.motion, change)
        torques = legs.at_motors(needed[6:]) + state.rotors.torques(gains, self.rates)
        torques -= self._from_ground(state, needed[:6], torques, stepper)
        self.torques = within(torques, self._least_effort, robot.effort)

        kp, kd = self._kp, self._kd
        if urgency := stepper.urgency:
            kp, kd = kp + self._more[0] * urgency, kd + self._more[1] * urgency
        kp = kp * stiff
        kd = kd * np.maximum(swinging, _STANCE_DAMPING * (1.0 - _STANCE_YIELDS * urgency))
        return MotorCommand(self.joints, self.rates, self.torques, kp, kd, impedance=True)

    def _feet(self, dt: float, sensed: Sensed, state: LegEstimate, stepper: Stepper) -> Floats:
        """What the joints must give each foot: a move, a velocity and an acceleration."""
        jacobians, before = state.kinematics.jacobians, self._jacobians
        self._jacobians = jacobians
        # J̇q̇: a leg that turns fast would otherwise fling its foot up.
        flung = (jacobians - (jacobians if before is None else before)).dot(state.motion / dt)
        (ox, oy, oz), (ux, uy, uz) = state.base_position, sensed.velocity.tolist()
        (wx, wy, wz), rows = sensed.spin.tolist(), []
        for step, foot, (sx, sy, sz), (jx, jy, jz, _, _, _) in zip(
            stepper.steps, state.feet, self._shoulders, flung.tolist(), strict=True
        ):
            fx, fy, fz = foot.position
            # The velocity that the body's motion alone gives the foot.
            x, y, z = fx - ox, fy - oy, fz - oz
            cx, cy, cz = ux + wy * z - wz * y, uy + wz * x - wx * z, uz + wx * y - wy * x
            if step.contact is Contact.STANCE:
                rows.append((0.0, 0.0, 0.0, -cx, -cy, -cz, -jx, -jy, -jz))
                continue
            (vx, vy, vz), (ax, ay, az) = step.velocity, step.acceleration
            x, y = step.place.real + vx * _LEAD - sx, step.place.imag + vy * _LEAD - sy
            x, y, z = within_reach(self._build, x, y, step.height + vz * _LEAD - sz)
            move = (sx + x - ux * _LEAD - fx, sy + y - uy * _LEAD - fy, sz + z - uz * _LEAD - fz)
            rate = (vx + ax * _LEAD - cx, vy + ay * _LEAD - cy, vz + az * _LEAD - cz)
            rows.append((*move, *rate, ax - jx, ay - jy, az - jz))
        return np.array(rows).reshape(-1, 3, 3).transpose(1, 0, 2)

    def _body_acceleration(
        self, dt: float, sensed: Sensed, body: BodyTarget, stepper: Stepper
    ) -> tuple[Vector3, Vector3]:
        """Linear and angular, in odom."""
        build, (vx, vy, vz) = self._build, sensed.velocity.tolist()

        def pd(gains: tuple[float, float], error: _Axis, rate: _Axis) -> _Axis:
            stiffness, damping = gains[0] / build.beat**2, gains[1] / build.beat
            return error * stiffness + rate * (damping + stiffness * _LEAD)

        stopping = not (body.velocity or stepper.shove)
        gains = _STANDING if stepper.standing else _STOPPING if stopping else _TRAVEL
        gains = gains[0], gains[1] * (1.0 - _TRAVEL_YIELDS * stepper.shove)
        level = pd(gains, body.place - sensed.com, body.velocity - complex(vx, vy))
        low = body.height - sensed.position.item(2)
        # A payload shows as a lasting sag. In a flying gait the feet make up for their time aloft.
        self._extra_weight = clamp(
            self._extra_weight + dt * low / build.size / build.beat, -0.2, 0.5
        )
        aloft = max(0.5 / stepper.duty - 1.0, 0.0) if stepper.stepping else 0.0
        upward = pd(_HEIGHT, low, body.climb - vz) * (1.0 - _HEIGHT_YIELDS * stepper.shove)
        upward += GRAVITY * (self._extra_weight + aloft)
        x, y, z = pin.log3(body.rotation.dot(sensed.rotation.T)).tolist()
        dx, dy, dz = (body.spin - sensed.spin).tolist()
        level += body.acceleration
        return (level.real, level.imag, upward), (
            pd(_TILT, x, dx),
            pd(_TILT, y, dy),
            pd(_YAW, z, dz),
        )

    def _from_ground(
        self, state: LegEstimate, needed: Floats, bias: Floats, stepper: Stepper
    ) -> Floats:
        """The joint torques that the ground gives, when it supplies the root link's wrench."""
        build, legs = self._build, state.kinematics
        ramps = {leg: ramp for leg, ramp in enumerate(stepper.load_ramps()) if ramp}
        self.loads, self.notices = [0.0] * len(build.radii), ()
        if not ramps:
            return np.zeros(len(bias))
        (fx, fy, fz), (mx, my, mz) = needed.reshape(2, 3).dot(state.rotation.T).tolist()
        x, y, z = legs.com.tolist()
        wrench = (fx, fy, fz, mx - y * fz + z * fy, my - z * fx + x * fz, mz - x * fy + y * fx)
        feet = legs.feet.tolist()
        arms = [(feet[i][0] - x, feet[i][1] - y, feet[i][2] - z - build.radii[i]) for i in ramps]
        jacobians = legs.driven.take(list(ramps), axis=0).reshape(3 * len(ramps), -1)
        facing = cmath.rect(1.0, state.footprint[2])
        friction = _FRICTION + _DARED_FRICTION * stepper.shove
        forces = self._qp.forces(ramps, arms, wrench, facing, jacobians, bias, friction)
        if forces is None:
            self.notices = (_FAILED,)
            even = balanced(list(ramps.values()), [complex(x, y) for x, y, _ in arms], 0j)
            forces = np.outer(even, (0.0, 0.0, self._weight)).ravel()
        for leg, push in zip(ramps, forces[2::3].tolist(), strict=True):
            self.loads[leg] = push / self._weight
        torques: Floats = forces.dot(jacobians)
        return torques
