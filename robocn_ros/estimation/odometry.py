"""Leg-inertial odometry: the base's pose and twist, and the support, of a robot with an IMU."""

from __future__ import annotations

import cmath
import math
from dataclasses import dataclass, replace

import numpy as np
import pinocchio as pin

from robocn_ros import stability
from robocn_ros.core.arrays import GRAVITY, Floats, Quaternion, Vector3
from robocn_ros.core.decimation import AT_50_HZ, AT_100_HZ, Decimator
from robocn_ros.core.measurement import ImuReading, JointReading, Measurement
from robocn_ros.core.rotations import (
    inverse,
    rotated,
    times,
    to_matrix,
    to_quaternion,
    turn_between,
)
from robocn_ros.core.state import Behaviour, Foot, RobotState, State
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
_SURELY_LANDED = 1.25 * USUAL_DELAY
_SAME_FLOOR = 0.04  # of the hip height
_FLOOR_LAG = 0.3  # s
_TIP_ANGLE_PERIOD = 0.045  # s: it costs a fifth of the estimate
# Standard deviations: of the position for each metre walked, the tilt, the heading after a second
# of walking, and the gyro.
_DRIFT, _TILT, _HEADING, _SPIN = 0.03, 0.005, 0.002, 0.02
_DOWN = (Behaviour.FALLEN, Behaviour.GET_UP)
_UNTURNED = (0.0, 0.0, 0.0, 1.0)
_ROLLING = np.array([[0.0, -1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, 0.0]])  # ω × z


@dataclass(kw_only=True)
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
    velocity: Vector3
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
        self._rollers = _rollers(self._radii)
        self._patches = [np.array([(x, y, 0.0) for x, y in leg.patch]) for leg in robot.legs]
        self._has_soles = any(len(patch) > 1 for patch in self._patches)
        self._contacts = LegContacts(robot, settings, self._legs, last.motors)
        self._intent = DelayLine(last.reference.joint_positions)
        self._echo = EchoDetector(robot, last.motors.positions)
        self._landed_for = [math.inf] * len(robot.legs)
        self._filter: BaseFilter | None = None
        self._to_odom: Quaternion = _UNTURNED
        self._joints = JointReading(-math.inf, last.joint_positions)
        self._speeds: Floats = np.zeros(len(robot.stance))
        self._footholds = [last.ground_height] * len(robot.legs)
        self._floor, self._walked, self._walking_time = last.ground_height, 0.0, 0.0
        self._slow, self._tip_angle_clock = Decimator(AT_50_HZ), Decimator(_TIP_ANGLE_PERIOD)
        self._feeling = Decimator(AT_100_HZ)
        self._tip_angle: dict[str, float] = {}
        self._variances: tuple[float, ...] = ()
        self._gained, self._least_load = 0j, FREE_FALL * robot.mass * GRAVITY
        self._measured = self._has_velocities = self._has_efforts = False
        self.stall = StallWatch(robot.size)

    def update(self, time: float, dt: float, sensed: Measurement, last: State) -> LegEstimate:
        """The estimate at `time`, from fresh readings that include the IMU's."""
        imu, legs = sensed.imu, self._legs
        assert imu is not None
        if not (self._has_velocities and self._has_efforts):
            sensed = self._without_echo(dt, self._without_padding(sensed), last)
        self._take_joints(time, dt, sensed.joints, last)
        self._take_attitude(imu, last)
        spin, felt = imu.angular_velocity, imu.acceleration
        if self._mount != _UNTURNED:
            spin, felt = rotated(self._mount, spin), rotated(self._mount, felt)
        motion = np.zeros(6 + len(self._speeds))
        motion[3:6], motion[6:] = spin, self._speeds
        acceleration, own = None, (0.0, 0.0, 0.0)
        if any(felt) and time - imu.stamp < _OLDEST_ACCELERATION:
            (x, y, z), (up_x, up_y, up_z) = felt, legs.rotation[2].tolist()
            own = x - GRAVITY * up_x, y - GRAVITY * up_y, z - GRAVITY * up_z
            acceleration = rotated(self._orientation, own)
            self._gained += complex(acceleration[0], acceleration[1]) * dt

        rolling, strides = self._rolling(legs.jacobians.dot(motion))
        feet = legs.feet.tolist()
        urgent = self._contacts.expectant or (self._filter is not None and self._filter.urgent)
        elapsed = self._feeling.due(dt, urgent)
        if elapsed or not dt:
            moves = self._moves(elapsed, motion, own, feet, strides, last)
            self._contacts.update(elapsed, sensed, moves, last)
        position, velocity = self._filtered(dt, spin, acceleration, strides, rolling, last)
        slow = self._slow.due(dt)
        if slow or not self._variances:
            self._variances = self._uncertainty(velocity)
        estimate = self._estimate(time, dt, last, feet, position, velocity, spin, motion)
        if slow:
            self._keep_floor(estimate, slow)
            self._watch(slow, estimate, last)
        return estimate

    def _without_padding(self, sensed: Measurement) -> Measurement:
        """Many drivers send zeros for what they do not measure. Leave out what has never moved."""
        joints = sensed.joints
        if joints is None:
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
        was_measured, self._measured = self._measured, joints is not None
        if joints is None:
            if was_measured:
                self._intent = DelayLine(last.reference.joint_positions)
            self._intent.remember(last.reference.joint_positions, dt)
            joints = JointReading(time, self._intent.delayed(USUAL_DELAY).copy())
        before, self._joints = self._joints, joints
        if joints.velocities is not None:
            self._speeds = joints.velocities
        elif joints.stamp > before.stamp:
            self._speeds = (joints.positions - before.positions) / (joints.stamp - before.stamp)

    def _take_attitude(self, imu: ImuReading, last: State) -> None:
        """Find the root link's orientation in odom, and bring the kinematics up to date."""
        attitude = imu.orientation
        if self._mount != _UNTURNED:
            attitude = times(attitude, inverse(self._mount))
        if self._filter is None:
            half = turn_between(to_matrix(attitude), to_matrix(last.base_orientation)) / 2
            self._to_odom = (0.0, 0.0, math.sin(half), math.cos(half))
        (x, y, z, w), (a, b, c, d) = times(self._to_odom, attitude), last.base_orientation
        length = math.copysign(math.hypot(x, y, z, w), a * x + b * y + c * z + d * w)
        self._orientation = x / length, y / length, z / length, w / length
        self._legs.update(self._orientation, self._joints.positions)

    def _moves(
        self,
        dt: float,
        motion: Floats,
        own: Vector3,
        feet: list[list[float]],
        strides: Floats,
        last: State,
    ) -> LegMotion:
        climb = 0.0 if self._filter is None else self._filter.state.item(1, 2)
        base, landed_for = last.base_position[2], self._landed_for
        meant, planned, heights, climbs = [], [], {}, {}
        for leg, foot in enumerate(last.reference.feet):
            landed_for[leg] = seconds = landed_for[leg] + dt if foot.contact else 0.0
            meant.append(foot.contact)
            planned.append(seconds > _SURELY_LANDED)
            if not foot.contact:
                heights[leg] = base + feet[leg][2] - self._radii[leg] - self._footholds[leg]
                climbs[leg] = climb - strides.item(leg, 2)
        return LegMotion(motion, own, heights, climbs, meant, planned)

    def _rolling(self, twists: Floats) -> tuple[Floats, Floats]:
        """Each foot's velocity from turning about its contact, and the base's if that is still."""
        both = self._rollers.dot(twists).reshape(2, -1, 3)
        if not self._has_soles:
            return both[0], both[1]
        arms = []
        for pose, patch in zip(self._legs.poses, self._patches, strict=True):
            corners = patch.dot(pose.rotation.T)
            lowest = corners[:, 2] < corners[:, 2].min() + 0.002 * self._robot.size
            arms.append(-corners[lowest].mean(axis=0))
        both += np.cross(twists.reshape(2, -1, 3)[1], arms)
        return both[0], both[1]

    def _filtered(
        self,
        dt: float,
        spin: Vector3,
        acceleration: Vector3 | None,
        strides: Floats,
        rolling: Floats,
        last: State,
    ) -> tuple[Vector3, Vector3]:
        """The root link's position and velocity. The filter follows the IMU's own point."""
        feet, planted, forces = self._legs.feet, self._contacts.planted, self._contacts.forces
        rotation, stall, mounted = self._legs.rotation, self.stall, None
        if self._lever is not None:
            # Where the IMU is on the root link, and how fast it swings about that.
            mounted = np.array([self._lever, pin.skew(np.array(spin)).dot(self._lever)])
            lever, swing = mounted = mounted.dot(rotation.T)
            feet, strides = feet - lever, strides + swing
        if self._filter is None:
            start = np.add(last.base_position, 0.0 if mounted is None else lever)
            if any(planted):
                start[2] = last.ground_height + (self._radii - feet[:, 2])[planted].mean()
            moving = rotation.dot(last.linear_velocity)
            self._filter = BaseFilter(self._robot.size, start, moving, feet)
        skidding = stall.pushing and not (last.motors and last.motors.impedance)
        if skidding or stall.lifted or (last.behaviour in _DOWN and not any(planted)):
            # The legs' motion is then not the body's, which is taken to be still.
            rolling, strides, planted = rolling - strides, 0.0 * strides, [True] * len(planted)
            forces = [(0j, 1.0 / len(planted))] * len(planted)
        if dt > 0.0:
            self._filter.update(
                dt, acceleration, feet, strides, rolling, planted, self._measured, forces
            )
        base = self._filter.state[:2]
        (x, y, z), (vx, vy, vz) = (base if mounted is None else base - mounted).tolist()
        return (x, y, z), (vx, vy, vz)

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

    def _watch(self, dt: float, state: LegEstimate, last: State) -> None:
        (vx, vy, _), felt = state.velocity, self._gained / (GRAVITY * dt)
        made, self._gained = complex(vx, vy), 0j
        if not last.settled:
            self._walked += abs(made) * dt
            self._walking_time += dt
        if last.behaviour in _DOWN or not self._measured:
            self.stall.update(dt, 0j, 0j, 0j, 0j, 1.0)
            return
        # The reference's velocity is in the root link's frame, which is all but this one's.
        intended = complex(*rotated(self._orientation, last.reference.linear_velocity)[:2])
        self.stall.update(dt, intended, made, self._contacts.level, felt, self._contacts.carried)

    def _uncertainty(self, velocity: Vector3) -> tuple[float, ...]:
        assert self._filter is not None
        vx, vy, _ = velocity
        place = self._filter.covariance.item(0, 0) + (_DRIFT * self._walked) ** 2
        speed = self._filter.covariance.item(1, 1) + _DRIFT**2 * (vx * vx + vy * vy)
        tilt, yaw, spin = _TILT**2, _TILT**2 + _HEADING**2 * self._walking_time, _SPIN**2
        return place, place, place, tilt, tilt, yaw, speed, speed, speed, spin, spin, spin

    def _footprint(self, x: float, y: float, last: State) -> Vector3:
        """It keeps the place and heading about the body that the reference gives it."""
        reference, before = last.reference, last.footprint[2]
        (a, b, c, d), (p, q, r, s) = self._orientation, reference.base_orientation
        turned = 2.0 * math.atan2(c * s - d * r + b * p - a * q, a * p + b * q + c * r + d * s)
        (under_x, under_y, heading), (root_x, root_y, _) = (
            reference.footprint,
            reference.base_position,
        )
        aside = complex(under_x - root_x, under_y - root_y) * cmath.rect(1.0, turned)
        heading = before + math.remainder(heading + turned - before, math.tau)
        return x + aside.real, y + aside.imag, heading

    def _estimate(
        self,
        time: float,
        dt: float,
        last: State,
        offsets: list[list[float]],
        position: Vector3,
        velocity: Vector3,
        spin: Vector3,
        motion: Floats,
    ) -> LegEstimate:
        legs, contacts, joints = self._legs, self._contacts, self._joints
        (x, y, z), (cx, cy, cz), down = position, legs.com.tolist(), contacts.down
        pushes = [push if down[i] and push > 0.0 else 0.0 for i, push in enumerate(contacts.pushes)]
        total, feet, zmp_x, zmp_y = sum(pushes), [], 0.0, 0.0
        for leg, (fx, fy, fz) in enumerate(offsets):
            fx, fy, load = x + fx, y + fy, pushes[leg] and pushes[leg] / total
            feet.append(Foot((fx, fy, z + fz), down[leg], load, [(fx, fy)] if down[leg] else ()))
            zmp_x, zmp_y = zmp_x + fx * load, zmp_y + fy * load
        com = x + cx, y + cy, z + cz
        if self._tip_angle_clock.due(dt) or not dt:
            touching = [
                (*foot.patch[0], foot.position[2] - radius)
                for foot, radius in zip(feet, self._radii, strict=True)
                if foot.contact
            ]
            angle = stability.tip_angle(com, touching)
            self._tip_angle = {} if angle is None else {"tip_angle": angle}
        efforts = joints.efforts
        return LegEstimate(
            time=time,
            base_position=position,
            base_orientation=self._orientation,
            linear_velocity=rotated(inverse(self._orientation), velocity),
            angular_velocity=spin,
            footprint=self._footprint(x, y, last),
            joint_positions=joints.positions,
            joint_velocities=self._speeds,
            joint_efforts=last.reference.joint_efforts if efforts is None else efforts,
            feet=feet,
            com=com,
            zmp=(zmp_x, zmp_y) if total > self._least_load else None,
            extras={"ground_force": total, **self._tip_angle},
            ground_height=sum(self._footholds) / len(feet),
            variances=self._variances,
            kinematics=legs,
            rotation=legs.rotation,
            velocity=velocity,
            motion=motion,
            rotors=contacts.observer.rotors,
            servo_lag=contacts.servos.lag,
            measured=self._measured,
        )


def _rollers(radii: list[float]) -> Floats:
    """From round feet's twists to their velocities from rolling, and then to those less theirs."""
    rolling = np.kron([0.0, 1.0], np.kron(np.diag(radii), _ROLLING.T))
    return np.vstack([rolling, rolling - np.eye(*rolling.shape)])
