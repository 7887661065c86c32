"""Torque control: whole-body inverse dynamics, with ground forces from a QP.

A PD law gives the body's acceleration and the swing curves give the legs'. Inverse dynamics turns
those into a wrench and joint torques, the QP shares the wrench among the feet that are down, and
the motors' own kp and kd hold each swinging foot to its curve between ticks.
"""

from __future__ import annotations

import math

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import GRAVITY, Floats, Vector3, within
from robocn_ros.core.geometry import clamp
from robocn_ros.core.state import Level, MotorCommand, Notice, RobotState
from robocn_ros.estimation.leg_kinematics import LegKinematics
from robocn_ros.estimation.odometry import LegEstimate
from robocn_ros.locomotion.motor_gains import joint_inertias, stable_damping
from robocn_ros.locomotion.reactive.build import Build
from robocn_ros.locomotion.reactive.force_qp import ForceDistribution
from robocn_ros.locomotion.reactive.step import STANCE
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


def _in_seconds(build: Build, gains: tuple[float, float]) -> tuple[float, float]:
    """A stiffness and a damping, with the lead that makes up for the command's delay."""
    stiffness = gains[0] / build.beat**2
    return stiffness, gains[1] / build.beat + stiffness * _LEAD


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
        self._least, self._change = -self._most, np.zeros(robot.model.nv)
        self._of_base, self._of_joints = self._change[:6].reshape(2, 3), self._change[6:]
        self._hips = np.array([np.isin(range(len(in_legs)), leg.joints[:-1]) for leg in robot.legs])
        self._weight = robot.mass * GRAVITY
        self._shoulders: list[list[float]] = []
        self._gains_for: tuple[tuple[int, ...], float] | None = None
        self._base_motion = np.zeros(robot.model.nv)
        self._holding = [_in_seconds(build, gains) for gains in (_HEIGHT, _TILT, _YAW)]
        self.forget()

    def forget(self) -> None:
        """Start afresh, after another motion has had the robot."""
        self._extra_weight = 0.0
        self._jacobians: Floats | None = None
        self.loads = [0.0] * len(self._build.radii)
        self._outrun = [False] * len(self.loads)
        self._touches = [Touch((0.0, 0.0, 0.0)) for _ in self.loads]

    def touches(self, sensed: Sensed, stepper: Stepper) -> list[Touch]:
        state, touches = sensed.state, self._touches
        self._shoulders = self._build.shoulders.dot(sensed.rotation.T).tolist()
        for leg, step in enumerate(stepper.steps):
            foot, touch = state.feet[leg], touches[leg]
            touch.position, touch.pressed = foot.position, foot.contact
            if step.contact is STANCE:
                # A foot that is given no load cannot be told from one in the air.
                touch.idle, touch.snag, self._outrun[leg] = self.loads[leg] < _IDLE, 0j, False
            else:
                x, y, _ = foot.position
                lag = step.place - complex(x, y)
                if abs(lag) > _LAGGING * self._build.size and not self._outrun[leg]:
                    self._outrun[leg] = self._flat_out(leg, state)
                # Once a curve has outrun a joint, the foot's lag is no sign of a stumble.
                touch.idle, touch.snag = False, 0j if self._outrun[leg] else lag
        if stepper.haste:
            self._add_limits(touches, sensed)
        return touches

    def _flat_out(self, leg: int, state: RobotState) -> bool:
        robot = self._build.robot
        return any(
            abs(state.joint_velocities[joint]) > _FLAT_OUT * robot.speed[joint]
            for joint in robot.legs[leg].joints
        )

    def _add_limits(self, touches: list[Touch], sensed: Sensed) -> None:
        """How far each leg is stretched, and whether a hip joint is about to meet its stop."""
        state, (x, y, z), (vx, vy, vz) = sensed.state, sensed.position, sensed.velocity
        x, y, z = x + vx * _LEAD, y + vy * _LEAD, z + vz * _LEAD
        soon = state.joint_positions + state.joint_velocities * _SOON
        stops = self._hips.dot((soon < self._lower) | (soon > self._upper)).tolist()
        for touch, (sx, sy, sz), stop in zip(touches, self._shoulders, stops, strict=True):
            touch.stretch = math.dist((x + sx, y + sy, z + sz), touch.position) / self._build.reach
            touch.at_stop = stop

    def command(
        self, dt: float, sensed: Sensed, body: BodyTarget, stepper: Stepper
    ) -> MotorCommand:
        state = sensed.state
        assert isinstance(state, LegEstimate)
        legs, ramps = state.kinematics, stepper.load_ramps()
        wanted = self._feet(dt, sensed, state, stepper).dot(legs.inverses)
        wanted = within(wanted, self._least, self._most)
        goals, self.rates, gains = state.joint_positions + wanted[0], wanted[1], wanted[2]
        self.joints = within(goals, self._lower, self._upper)
        kp, kd = self._gains(legs, tuple(ramps), stepper.urgency)
        if goals.tolist() != self.joints.tolist():
            beyond = goals != self.joints
            self.rates = np.where(beyond, 0.0, self.rates)
            kp = np.where(beyond, self._kp + self._more[0] * stepper.urgency, kp)

        in_odom = np.array(self._body_acceleration(dt, sensed, body, stepper))
        self._of_base[:], self._of_joints[:] = in_odom.dot(sensed.rotation), gains
        needed = pin.rnea(legs.model, self._data, legs.configuration, state.motion, self._change)
        bias = legs.at_motors(needed[6:]) + state.rotors.torques(gains, self.rates)
        self.torques = self._with_ground(state, needed[:6], bias, ramps, stepper.shove)
        return MotorCommand(self.joints, self.rates, self.torques, kp, kd, True)

    def _gains(
        self, legs: LegKinematics, down: tuple[int, ...], urgency: float
    ) -> tuple[Floats, Floats]:
        """A swinging leg is held to its curve, and one that is down is only damped."""
        if (down, urgency) != self._gains_for:
            swinging = legs.joints_of([leg not in down for leg in range(len(self.loads))])
            damped = np.maximum(swinging, _STANCE_DAMPING * (1.0 - _STANCE_YIELDS * urgency))
            kp, kd = self._kp + self._more[0] * urgency, self._kd + self._more[1] * urgency
            self._gains_for, self._last_gains = (down, urgency), (kp * swinging, kd * damped)
        kp, kd = self._last_gains
        return kp.copy(), kd.copy()  # The user may scale a command in place.

    def _feet(self, dt: float, sensed: Sensed, state: LegEstimate, stepper: Stepper) -> Floats:
        """What the joints must give the feet: rows of moves, velocities and accelerations."""
        jacobians, before = state.kinematics.linear, self._jacobians
        self._jacobians = jacobians
        wanted = np.zeros((3, len(jacobians)))
        (ox, oy, oz), (ux, uy, uz) = sensed.position, sensed.velocity
        for leg, step in enumerate(stepper.steps):
            if step.contact is STANCE:
                continue
            (vx, vy, vz), (ax, ay, az) = step.velocity, step.acceleration
            (sx, sy, sz), (fx, fy, fz) = self._shoulders[leg], state.feet[leg].position
            sx, sy, sz = ox + sx, oy + sy, oz + sz
            x, y, z = within_reach(
                self._build,
                step.place.real + (vx - ux) * _LEAD - sx,
                step.place.imag + (vy - uy) * _LEAD - sy,
                step.height + (vz - uz) * _LEAD - sz,
            )
            wanted[:, 3 * leg : 3 * leg + 3] = (
                (sx + x - fx, sy + y - fy, sz + z - fz),
                (vx + ax * _LEAD, vy + ay * _LEAD, vz + az * _LEAD),
                step.acceleration,
            )
        # Less the velocity that the body's motion gives each foot, and less J̇q̇: a leg that turns
        # fast would otherwise fling its foot up.
        self._base_motion[:6] = state.linear_velocity + state.angular_velocity
        wanted[1] -= jacobians.dot(self._base_motion)
        if before is not None:
            wanted[2] -= (jacobians - before).dot(state.motion) / dt
        return wanted

    def _body_acceleration(
        self, dt: float, sensed: Sensed, body: BodyTarget, stepper: Stepper
    ) -> tuple[Vector3, Vector3]:
        """Linear and angular, in odom."""
        build, shove, (vx, vy, vz) = self._build, stepper.shove, sensed.velocity
        stopping = not (body.velocity or shove)
        kp, kd = _STANDING if stepper.standing else _STOPPING if stopping else _TRAVEL
        kp, kd = _in_seconds(build, (kp, kd * (1.0 - _TRAVEL_YIELDS * shove)))
        level = (body.place - sensed.com) * kp + (body.velocity - complex(vx, vy)) * kd
        level += body.acceleration

        (kp, kd), (tilt_kp, tilt_kd), (yaw_kp, yaw_kd) = self._holding
        low = body.height - sensed.position[2]
        upward = (low * kp + (body.climb - vz) * kd) * (1.0 - _HEIGHT_YIELDS * shove)
        # A payload shows as a lasting sag. In a flying gait the feet make up for their time aloft.
        self._extra_weight = clamp(
            self._extra_weight + dt * low / build.size / build.beat, -0.2, 0.5
        )
        aloft = 0.5 / stepper.duty - 1.0 if stepper.stepping and stepper.duty < 0.5 else 0.0
        upward += GRAVITY * (self._extra_weight + aloft)

        x, y, z = pin.log3(body.rotation.dot(sensed.rotation.T)).tolist()
        (wanted_x, wanted_y, wanted_z), (wx, wy, wz) = body.spin, sensed.spin
        return (level.real, level.imag, upward), (
            x * tilt_kp + (wanted_x - wx) * tilt_kd,
            y * tilt_kp + (wanted_y - wy) * tilt_kd,
            z * yaw_kp + (wanted_z - wz) * yaw_kd,
        )

    def _with_ground(
        self,
        state: LegEstimate,
        needed: Floats,
        bias: Floats,
        ramps: dict[int, float],
        shove: float,
    ) -> Floats:
        """The motors' torques, when the ground supplies the root link's wrench."""
        build, legs, effort = self._build, state.kinematics, self._build.robot.effort
        self.loads, self.notices = [0.0] * len(build.radii), ()
        if not ramps:
            return within(bias, -effort, effort)
        (fx, fy, fz), (mx, my, mz) = needed.reshape(2, 3).dot(state.rotation.T).tolist()
        (x, y, z), feet = legs.com.tolist(), legs.feet.tolist()
        wrench = (fx, fy, fz, mx - y * fz + z * fy, my - z * fx + x * fz, mz - x * fy + y * fx)
        arms = [(feet[i][0] - x, feet[i][1] - y, feet[i][2] - z - build.radii[i]) for i in ramps]
        friction = _FRICTION + _DARED_FRICTION * shove
        found = self._qp.solve(ramps, arms, wrench, state.footprint[2], legs.driven, bias, friction)
        if found is None:
            self.notices = (_FAILED,)
            even = balanced(list(ramps.values()), [complex(x, y) for x, y, _ in arms], 0j)
            carrying = np.dot(even, legs.driven[2::3][list(ramps)]) * self._weight
            found = even, within(bias - carrying, -effort, effort)
        loads, torques = found
        for index, leg in enumerate(ramps):
            self.loads[leg] = loads[index]
        return torques
