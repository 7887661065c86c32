"""Leg-inertial odometry: the base's pose and twist, and the support, of a robot with an IMU."""

from __future__ import annotations

import cmath
import math
from dataclasses import dataclass, replace

import numpy as np
import pinocchio as pin

from robocn_ros import stability
from robocn_ros.core.arrays import GRAVITY, Floats, Quaternion, Vector3
from robocn_ros.core.geometry import convex_hull, signed_distance
from robocn_ros.core.measurement import ImuReading, JointReading, Measurement
from robocn_ros.core.rotations import (
    inverse,
    rotated,
    times,
    to_matrix,
    to_quaternion,
    turn_between,
)
from robocn_ros.core.state import NO_SUPPORT, Behaviour, Foot, RobotState, State
from robocn_ros.estimation.echo import EchoDetector
from robocn_ros.estimation.foot_forces import RotorModel
from robocn_ros.estimation.kalman import BaseFilter
from robocn_ros.estimation.leg_contacts import LegContacts, LegMotion
from robocn_ros.estimation.leg_kinematics import LegKinematics
from robocn_ros.estimation.margin_watch import StabilitySettings
from robocn_ros.estimation.servo_model import USUAL_DELAY, DelayLine
from robocn_ros.estimation.stall import StallWatch
from robocn_ros.model.robot import Robot
from robocn_ros.stability.spatial import FREE_FALL

_OLDEST_ACCELERATION = 0.025  # s
_SAME_FLOOR = 0.04  # of the hip height
_FLOOR_LAG = 0.3  # s
_TIP_ANGLE_PERIOD = 0.045  # s: it costs a fifth of the estimate
# Standard deviations: of the position for each metre walked, the tilt, the heading after a second
# of walking, and the gyro.
_DRIFT, _TILT, _HEADING, _SPIN = 0.03, 0.005, 0.002, 0.02
_DOWN = (Behaviour.FALLEN, Behaviour.GET_UP)
_ROLLING = np.array([[0.0, -1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, 0.0]])  # ω × z


@dataclass(frozen=True, kw_only=True)
class LegEstimate(RobotState):
    """An estimate, with what was worked out on the way to it. The arrays last for one tick.

    Attributes:
        rotation, velocity: The root link's attitude as a matrix, and its velocity in odom.
        motion: Pinocchio's v, with the root link's origin at rest.
        rotors: What has been learned of the motors' own inertia and friction.
        servo_lag: Position servos' damping over their stiffness, in seconds, as learned.
        measured: The joints are, and are not just taken to be where they were sent.
    """

    kinematics: LegKinematics
    rotation: Floats
    velocity: Floats
    motion: Floats
    rotors: RotorModel
    servo_lag: float
    measured: bool


class LegInertialOdometry:
    """Estimates from an IMU and whatever is known of the joints.

    With no joint feedback the joints are taken to be the reference's, a little late.

    Args:
        mount: The IMU's pose in the root link's frame.
        last: The tick before the first. Odom carries on from its pose.
    """

    def __init__(
        self, robot: Robot, settings: StabilitySettings, mount: pin.SE3, last: State
    ) -> None:
        assert last.motors is not None
        self._robot, self._legs = robot, LegKinematics(robot)
        self._mount = to_quaternion(mount.rotation)
        self._lever = mount.translation.copy() if mount.translation.any() else None
        self._radii = [leg.radius for leg in robot.legs]
        self._radius_column = np.array(self._radii)[:, None]
        self._patches = [np.array([(x, y, 0.0) for x, y in leg.patch]) for leg in robot.legs]
        self._has_soles = any(len(patch) > 1 for patch in self._patches)
        self._contacts = LegContacts(robot, settings, self._legs, last.motors)
        self._intent = DelayLine(last.reference.joint_positions)
        self._echo = EchoDetector(robot, last.motors.positions)
        self._landed_for = [math.inf] * len(robot.legs)
        self._filter: BaseFilter | None = None
        self._to_odom: Quaternion = (0.0, 0.0, 0.0, 1.0)
        self._joints = JointReading(-math.inf, last.joint_positions)
        self._speeds: Floats = np.zeros(len(robot.stance))
        self._footholds = [last.ground_height] * len(robot.legs)
        self._floor, self._walked, self._walking_time = last.ground_height, 0.0, 0.0
        self._tip_angle: tuple[float, float | None] = (-math.inf, None)
        self._measured = self._has_velocities = self._has_efforts = False
        self.stall = StallWatch(robot.size)

    def update(self, time: float, dt: float, sensed: Measurement, last: State) -> LegEstimate:
        """The estimate at `time`, from fresh readings that include the IMU's."""
        imu, legs, contacts = sensed.imu, self._legs, self._contacts
        assert imu is not None
        sensed = self._without_echo(dt, self._without_padding(sensed), last)
        self._take_joints(time, dt, sensed.joints, last)
        rotation = self._take_attitude(imu, last)
        spin, felt = (
            rotated(self._mount, imu.angular_velocity),
            rotated(self._mount, imu.acceleration),
        )
        motion = np.array([0.0, 0.0, 0.0, *spin, *self._speeds.tolist()])
        acceleration = None
        if any(imu.acceleration) and time - imu.stamp < _OLDEST_ACCELERATION:
            x, y, z = rotated(self._orientation, felt)
            acceleration = np.array([x, y, z - GRAVITY])

        twists = legs.jacobians.dot(motion)
        rolling = self._rolling(twists[:, 3:])
        strides = rolling - twists[:, :3]
        climb = 0.0 if self._filter is None else float(self._filter.state[1, 2])
        heights = [
            last.base_position[2] + z - self._radii[leg] - self._footholds[leg]
            for leg, (_, _, z) in enumerate(legs.feet.tolist())
        ]
        own = np.zeros(3) if acceleration is None else acceleration.dot(rotation)
        climbs = [climb - z for z in strides[:, 2].tolist()]
        moves = LegMotion(motion, own, heights, climbs, self._planned(dt, last))
        contacts.update(dt, sensed, moves, last)

        position, velocity = self._filtered(
            dt, rotation, spin, acceleration, strides, rolling, last
        )
        estimate = self._estimate(time, last, rotation, position, velocity, motion)
        self._keep_floor(estimate, dt)
        self._watch(dt, estimate, acceleration, last)
        return estimate

    def _without_padding(self, sensed: Measurement) -> Measurement:
        """Many drivers send zeros for what they do not measure. Leave out what has never moved."""
        joints = sensed.joints
        if joints is None or (self._has_velocities and self._has_efforts):
            return sensed
        velocities, efforts = joints.velocities, joints.efforts
        self._has_velocities |= velocities is not None and bool(velocities.any())
        self._has_efforts |= efforts is not None and bool(efforts.any())
        velocities = velocities if self._has_velocities else None
        efforts = efforts if self._has_efforts else None
        if velocities is joints.velocities and efforts is joints.efforts:
            return sensed
        return replace(sensed, joints=replace(joints, velocities=velocities, efforts=efforts))

    def _without_echo(self, dt: float, sensed: Measurement, last: State) -> Measurement:
        joints, motors = sensed.joints, last.motors
        if joints is None or motors is None or motors.impedance or self._has_efforts:
            return sensed
        self._echo.update(dt, motors.positions, joints.positions)
        return replace(sensed, joints=None) if self._echo.echoing else sensed

    def _take_joints(
        self, time: float, dt: float, joints: JointReading | None, last: State
    ) -> None:
        self._measured = joints is not None
        self._intent.remember(last.reference.joint_positions, dt)
        if joints is None:
            joints = JointReading(time, self._intent.delayed(USUAL_DELAY).copy())
        before, self._joints = self._joints, joints
        if joints.velocities is not None:
            self._speeds = joints.velocities
        elif joints.stamp > before.stamp:
            self._speeds = (joints.positions - before.positions) / (joints.stamp - before.stamp)

    def _take_attitude(self, imu: ImuReading, last: State) -> Floats:
        """Bring the kinematics up to date, and return the root link's rotation in odom."""
        attitude = times(imu.orientation, inverse(self._mount))
        if self._filter is None:
            half = turn_between(to_matrix(attitude), to_matrix(last.base_orientation)) / 2
            self._to_odom = (0.0, 0.0, math.sin(half), math.cos(half))
        (x, y, z, w), (a, b, c, d) = times(self._to_odom, attitude), last.base_orientation
        length = math.copysign(math.hypot(x, y, z, w), a * x + b * y + c * z + d * w)
        self._orientation = x / length, y / length, z / length, w / length
        self._legs.update(self._orientation, self._joints.positions)
        return to_matrix(self._orientation)

    def _planned(self, dt: float, last: State) -> list[bool]:
        self._landed_for = [
            seconds + dt if foot.contact else 0.0
            for seconds, foot in zip(self._landed_for, last.reference.feet, strict=True)
        ]
        return [seconds > 1.25 * USUAL_DELAY for seconds in self._landed_for]

    def _rolling(self, spins: Floats) -> Floats:
        """Each foot's velocity from turning about the point where it touches the ground."""
        rolling: Floats = spins.dot(_ROLLING) * self._radius_column
        if not self._has_soles:
            return rolling
        arms = []
        for pose, patch in zip(self._legs.poses, self._patches, strict=True):
            corners = patch.dot(pose.rotation.T)
            lowest = corners[:, 2] < corners[:, 2].min() + 0.002 * self._robot.size
            arms.append(-corners[lowest].mean(axis=0))
        over_edges: Floats = rolling + np.cross(spins, arms)
        return over_edges

    def _filtered(
        self,
        dt: float,
        rotation: Floats,
        spin: Vector3,
        acceleration: Floats | None,
        strides: Floats,
        rolling: Floats,
        last: State,
    ) -> tuple[Floats, Floats]:
        """The root link's position and velocity. The filter follows the IMU's own point."""
        feet, planted, forces = self._legs.feet, self._contacts.planted, self._contacts.forces
        lever: Floats | float = 0.0
        swing: Floats | float = 0.0
        if self._lever is not None:
            lever, swing = (
                rotation.dot(self._lever),
                rotation.dot(pin.skew(np.array(spin)).dot(self._lever)),
            )
            feet, strides = feet - lever, strides + swing
        if self._filter is None:
            start = np.array(last.base_position) + lever
            if any(planted):
                start[2] = last.ground_height + (self._radii - feet[:, 2])[planted].mean()
            moving = rotation.dot(last.linear_velocity)
            self._filter = BaseFilter(self._robot.size, start, moving, feet)
        skidding = self.stall.pushing and not (last.motors and last.motors.impedance)
        if skidding or self.stall.lifted or (last.behaviour in _DOWN and not any(planted)):
            # The legs' motion is then not the body's, which is taken to be still.
            rolling, strides, planted = rolling - strides, 0.0 * strides, [True] * len(planted)
            forces = [(0j, 1.0 / len(planted))] * len(planted)
        if dt > 0.0:
            legs = feet, strides, rolling, planted
            self._filter.update(dt, acceleration, *legs, self._measured, forces)
        return self._filter.state[0] - lever, self._filter.state[1] - swing

    def _keep_floor(self, state: RobotState, dt: float) -> None:
        """Feet sink a little at each step. While they are level, take the floor to stay put."""
        assert self._filter is not None
        footholds, tolerance = self._footholds, _SAME_FLOOR * self._robot.size
        for leg, planted in enumerate(self._contacts.planted):
            if planted:
                footholds[leg] = state.feet[leg].position[2] - self._radii[leg]
        if max(footholds) - min(footholds) < tolerance:
            above = state.ground_height - self._floor
            if abs(above) > 1.5 * tolerance:
                self._floor = state.ground_height
            else:
                self._filter.lower(above * min(1.0, dt / _FLOOR_LAG))

    def _watch(
        self, dt: float, state: LegEstimate, acceleration: Floats | None, last: State
    ) -> None:
        made = complex(*state.velocity[:2].tolist())
        if not last.settled:
            self._walked += abs(made) * dt
            self._walking_time += dt
        if last.behaviour in _DOWN or not self._measured:
            self.stall.update(dt, 0j, 0j, 0j, 0j, 1.0)
            return
        # The reference's velocity is in the root link's frame, which is all but this one's.
        intended = complex(*rotated(self._orientation, last.reference.linear_velocity)[:2])
        felt = 0j if acceleration is None else complex(*acceleration[:2].tolist()) / GRAVITY
        self.stall.update(dt, intended, made, self._contacts.level, felt, self._contacts.carried)

    def _estimate(
        self,
        time: float,
        last: State,
        rotation: Floats,
        position: Floats,
        velocity: Floats,
        motion: Floats,
    ) -> LegEstimate:
        assert self._filter is not None
        legs, contacts, reference, joints = self._legs, self._contacts, last.reference, self._joints
        x, y, z = position.tolist()
        pushes = [
            max(push, 0.0) * down for push, down in zip(contacts.pushes, contacts.down, strict=True)
        ]
        total, feet, touching, pressure = sum(pushes), [], [], 0j
        for (fx, fy, fz), down, push, radius in zip(
            (legs.feet + position).tolist(), contacts.down, pushes, self._radii, strict=True
        ):
            feet.append(Foot((fx, fy, fz), down, push / (total or 1.0), [(fx, fy)] if down else ()))
            if down:
                touching.append((fx, fy, fz - radius))
                pressure += complex(fx, fy) * feet[-1].load
        com: Vector3 = tuple((legs.com + position).tolist())
        support = convex_hull([point[:2] for point in touching])
        carrying = total > FREE_FALL * self._robot.mass * GRAVITY
        zmp = (pressure.real, pressure.imag) if carrying else None
        extras = {"ground_force": total}
        if not 0.0 <= time - self._tip_angle[0] < _TIP_ANGLE_PERIOD:
            self._tip_angle = time, stability.tip_angle(com, touching)
        if self._tip_angle[1] is not None:
            extras["tip_angle"] = self._tip_angle[1]

        # The footprint keeps the place and heading about the body that the reference gives it.
        (a, b, c, d), (p, q, r, s) = self._orientation, reference.base_orientation
        turned = 2.0 * math.atan2(c * s - d * r + b * p - a * q, a * p + b * q + c * r + d * s)
        heading = last.footprint[2]
        heading += math.remainder(reference.footprint[2] + turned - heading, math.tau)
        aside = complex(*reference.footprint[:2]) - complex(*reference.base_position[:2])
        aside *= cmath.rect(1.0, turned)
        vx, vy, vz = velocity.dot(rotation).tolist()
        place = self._filter.covariance.item(0, 0) + (_DRIFT * self._walked) ** 2
        speed = self._filter.covariance.item(1, 1) + _DRIFT**2 * (vx * vx + vy * vy)
        tilt, yaw = _TILT**2, _TILT**2 + _HEADING**2 * self._walking_time
        return LegEstimate(
            time=time,
            base_position=(x, y, z),
            base_orientation=self._orientation,
            linear_velocity=(vx, vy, vz),
            angular_velocity=tuple(motion[3:6].tolist()),
            footprint=(x + aside.real, y + aside.imag, heading),
            joint_positions=joints.positions,
            joint_velocities=self._speeds,
            joint_efforts=reference.joint_efforts if joints.efforts is None else joints.efforts,
            feet=feet,
            com=com,
            zmp=zmp,
            support=support,
            margin=signed_distance(com[:2], support) if support else NO_SUPPORT,
            zmp_margin=NO_SUPPORT if zmp is None else signed_distance(zmp, support),
            extras=extras,
            ground_height=sum(self._footholds) / len(self._footholds),
            variances=(place, place, place, tilt, tilt, yaw, speed, speed, speed, *[_SPIN**2] * 3),
            kinematics=legs,
            rotation=rotation,
            velocity=velocity,
            motion=motion,
            rotors=contacts.observer.rotors,
            servo_lag=contacts.servos.lag,
            measured=self._measured,
        )
