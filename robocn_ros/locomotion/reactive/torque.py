"""Torque control: whole-body inverse dynamics, with ground forces from a QP.

A PD law gives the body's acceleration and the swing curves give the legs'. Inverse dynamics turns
those into a wrench and joint torques, the QP shares the wrench among the feet that are down, and
the motors' own kp and kd hold each swinging foot to its curve between ticks.
"""

from __future__ import annotations

import math

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import GRAVITY, Floats
from robocn_ros.core.state import Level, MotorCommand, Notice
from robocn_ros.estimation.leg_kinematics import LegKinematics
from robocn_ros.locomotion.reactive.build import Build
from robocn_ros.locomotion.reactive.force_qp import ForceDistribution
from robocn_ros.locomotion.reactive.step import Contact
from robocn_ros.locomotion.reactive.stepping import Stepper, Touch
from robocn_ros.locomotion.reactive.targets import Actuation, BodyTarget, Sensed, within_reach
from robocn_ros.model.robot import Robot
from robocn_ros.model.support import balanced

# For x, y, z, roll, pitch and yaw, in beats.
_STIFFNESS = (0.5, 0.5, 6.0, 6.0, 6.0, 3.0)
_DAMPING = (1.5, 1.5, 4.0, 4.0, 4.0, 3.0)
_STANDING_STIFFNESS = 2.0
_SWING_BANDWIDTH = 7.0  # radians a beat
_MOTOR_PERIOD = 0.002  # s: kd must be stable in a motor's loop that runs no faster than this
_LEAD = 0.008  # s from a reading to the middle of the tick in which its answer acts
_STANCE_DAMPING = 0.5
_SJ = 0.0
_FAILED = Notice(Level.WARN, "force qp", "the force QP failed: the weight is shared evenly instead")


def _joint_inertias(robot: Robot) -> Floats:
    """The joints' block of the mass matrix in the stance."""
    full = pin.crba(robot.model, robot.model.createData(), robot.root_configuration(robot.stance))
    upper = np.triu(full[6:, 6:])
    matrix: Floats = upper + np.triu(upper, 1).T
    return matrix


def stable_damping(robot: Robot) -> Floats:
    """The largest kd that a motor's own loop can apply to each joint without ringing."""
    most: Floats = 1.0 / np.diag(np.linalg.inv(_joint_inertias(robot))) / _MOTOR_PERIOD
    return most


def _swing_gains(build: Build) -> tuple[Floats, Floats]:
    """The kp and kd that hold a swinging leg to its curve."""
    inertia = np.diag(_joint_inertias(build.robot)).copy()
    bandwidth = _SWING_BANDWIDTH / build.beat
    for leg in build.robot.legs:
        # A light shin is turned by a rotor as heavy as the hip's.
        joints = list(leg.joints)
        inertia[joints] = np.sqrt(inertia[joints] * inertia[joints].max())
    damping = np.minimum(1.4 * inertia * bandwidth, stable_damping(build.robot))
    return inertia * bandwidth**2, damping


class TorqueActuation(Actuation):
    """For motors that apply an effort, with kp and kd."""

    def __init__(self, build: Build) -> None:
        robot = build.robot
        self._build, self._legs = build, LegKinematics(robot)
        self._data = robot.model.createData()
        self._qp = ForceDistribution(build)
        self._kp, self._kd = _swing_gains(build)
        self._in_legs = self._legs.owns.any(axis=0)
        self._stiffness = np.array(_STIFFNESS) / build.beat**2
        self._damping = np.array(_DAMPING) / build.beat
        self._under = np.array([(0.0, 0.0, radius) for radius in build.radii])
        self._weight = robot.mass * GRAVITY
        self._pushed = [0.0] * len(robot.legs)
        self._extra_weight = 0.0
        self._jacobians: Floats | None = None

    def touches(self, sensed: Sensed, stepper: Stepper) -> list[Touch]:
        touches = []
        shoulders = (
            self._build.shoulders.dot(self._build.robot.upright).dot(sensed.rotation.T)
            + sensed.position
            + sensed.velocity * _LEAD
        ).tolist()
        for foot, step, pushed, shoulder in zip(
            sensed.state.feet, stepper.steps, self._pushed, shoulders, strict=True
        ):
            x, y, _ = foot.position
            # A foot that is given no load cannot be told from one in the air.
            idle = step.contact is Contact.STANCE and pushed < 0.2
            snag = step.place - complex(x, y)
            touches.append(
                Touch(
                    foot.position,
                    foot.contact or idle,
                    snag,
                    math.dist(shoulder, foot.position) / self._build.reach,
                )
            )
        return touches

    def command(
        self, dt: float, sensed: Sensed, body: BodyTarget, stepper: Stepper
    ) -> MotorCommand:
        build, legs, state, rotation = self._build, self._legs, sensed.state, sensed.rotation
        positions, steps = state.joint_positions, stepper.steps
        legs.update(state.base_orientation, positions)
        acceleration = self._body_acceleration(dt, sensed, body, stepper)

        # Each foot's place, velocity and acceleration, as the root link sees them.
        ahead = sensed.position + sensed.velocity * _LEAD
        curves = np.array(
            [((s.place.real, s.place.imag, s.height), s.velocity, s.acceleration) for s in steps]
        )
        targets = curves[:, 0] + curves[:, 1] * _LEAD - ahead
        swinging = np.array([step.contact is not Contact.STANCE for step in steps], dtype=float)
        wanted = np.array(
            [
                (within_reach(build, targets, rotation) - legs.feet) * swinging[:, None],
                curves[:, 1] + curves[:, 2] * _LEAD,
                curves[:, 2],
            ]
        )
        wanted[1] -= sensed.velocity + legs.jacobians[:, :3, 3:6].dot(state.angular_velocity)
        velocity = np.concatenate([(0.0, 0.0, 0.0), state.angular_velocity, state.joint_velocities])
        if self._jacobians is not None:
            # J̇q̇: a leg that swings fast would otherwise fling its foot up.
            wanted[2] -= (legs.jacobians - self._jacobians)[:, :3].dot(velocity) * (
                (swinging * (1 - _SJ) + _SJ)[:, None] / dt
            )
        self._jacobians = legs.jacobians
        moves, rates, gains = legs.joint_rates(wanted)
        goals = positions + moves.clip(-0.6, 0.6)
        self.joints = np.where(self._in_legs, goals.clip(build.lower, build.upper), build.stance)
        self.rates = rates.clip(-build.robot.speed, build.robot.speed) * (self.joints == goals)

        change = np.concatenate([acceleration.reshape(2, 3).dot(rotation).ravel(), gains])
        needed = pin.rnea(legs.model, self._data, legs.configuration, velocity, change)
        torques = legs.at_motors(needed[6:])
        if state.joint_drag is not None:
            torques = torques + state.joint_drag[0] * gains + state.joint_drag[1] * self.rates
        torques = torques - self._from_ground(needed[:6], torques, rotation, stepper)
        self.torques = torques.clip(-build.robot.effort, build.robot.effort)

        free = swinging.dot(legs.owns)
        held = free + (self.joints != goals)
        kp = np.where(self._in_legs, self._kp * (held > 0.0), build.robot.stiffness)
        kd = self._kd * (_STANCE_DAMPING + (1.0 - _STANCE_DAMPING) * free)
        return MotorCommand(self.joints, self.rates, self.torques, kp, kd, impedance=True)

    def _body_acceleration(
        self, dt: float, sensed: Sensed, body: BodyTarget, stepper: Stepper
    ) -> Floats:
        """Linear, then angular, in odom."""
        beat, away = self._build.beat, body.place - sensed.com
        away *= _STANDING_STIFFNESS / _STIFFNESS[0] if stepper.standing else 1.0
        low = body.height - float(sensed.position[2])
        turned = pin.log3(body.rotation.dot(sensed.rotation.T))
        error = np.array([away.real, away.imag, low, *turned.tolist()])
        slower = np.concatenate(
            [
                (body.velocity.real, body.velocity.imag, body.climb) - sensed.velocity,
                body.spin - sensed.spin,
            ]
        )
        acceleration: Floats = self._stiffness * (error + slower * _LEAD) + self._damping * slower
        # A payload shows as a lasting sag. In a flying gait the feet make up for their time aloft.
        self._extra_weight += dt * low / self._build.size / beat
        self._extra_weight = min(max(self._extra_weight, -0.2), 0.5)
        aloft = max(0.5 / stepper.duty - 1.0, 0.0) if stepper.stepping else 0.0
        extra = GRAVITY * (self._extra_weight + aloft)
        acceleration[:3] += body.acceleration.real, body.acceleration.imag, extra
        return acceleration

    def _from_ground(
        self, needed: Floats, bias: Floats, rotation: Floats, stepper: Stepper
    ) -> Floats:
        """The joint torques that the ground gives, when it supplies the root link's wrench."""
        legs, ramps = self._legs, stepper.load_ramps()
        down = [leg for leg, ramp in enumerate(ramps) if ramp]
        self._pushed, self.notices = [0.0] * len(ramps), ()
        self.loads = self._pushed
        if not down:
            return np.zeros(len(bias))
        (fx, fy, fz), (mx, my, mz) = needed.reshape(2, 3).dot(rotation.T).tolist()
        x, y, z = legs.com.tolist()
        wrench = np.array(
            [fx, fy, fz, mx - y * fz + z * fy, my - z * fx + x * fz, mz - x * fy + y * fx]
        )
        arms = (legs.feet - self._under - legs.com)[down]
        jacobians = legs.driven[down].reshape(3 * len(down), -1)
        shares = [ramps[leg] for leg in down]
        forces = self._qp.forces(
            tuple(down),
            shares,
            arms,
            wrench,
            jacobians,
            bias,
            rotation.dot(self._build.robot.upright[0]),
        )
        if forces is None:
            self.notices = (_FAILED,)
            even = balanced(shares, [complex(x, y) for x, y, _ in arms.tolist()], 0j)
            forces = np.outer(even, (0.0, 0.0, self._weight))
        for leg, push in zip(down, forces[:, 2].tolist(), strict=True):
            self._pushed[leg] = push / self._weight
        torques: Floats = forces.ravel().dot(jacobians)
        return torques
