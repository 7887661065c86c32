"""Leg-inertial odometry: the base's pose and twist, and the contacts, of a robot with an IMU."""

from __future__ import annotations

import cmath
import math

import numpy as np
import pinocchio as pin

from robocn_ros import stability
from robocn_ros.core.arrays import GRAVITY, Floats, Vector3
from robocn_ros.core.geometry import convex_hull, signed_distance
from robocn_ros.core.measurement import JointReading, Measurement
from robocn_ros.core.rotations import to_matrix, to_quaternion, turn_between
from robocn_ros.core.state import NO_SUPPORT, Behaviour, Foot, RobotState, State
from robocn_ros.estimation.foot_forces import USUAL_DELAY, ForceObserver, ServoLag
from robocn_ros.estimation.kalman import BaseFilter
from robocn_ros.estimation.leg_kinematics import LegKinematics
from robocn_ros.estimation.margin_watch import StabilitySettings
from robocn_ros.estimation.stall import StallWatch
from robocn_ros.model.robot import Robot
from robocn_ros.stability.spatial import FREE_FALL

_TOUCHING, _LEAVING = 0.4, 0.15  # of a foot's even share of the weight
_OLDEST_ACCELERATION = 0.025  # s
_SAME_FLOOR = 0.04  # of the hip height
_TIP_ANGLE_PERIOD = 0.045  # s: it costs a fifth of the estimate
# Standard deviations: of the position for each metre walked, the tilt, the heading after a second
# of walking, and the gyro.
_DRIFT, _TILT, _HEADING, _SPIN = 0.03, 0.005, 0.002, 0.02
_GRAVITY = np.array([0.0, 0.0, GRAVITY])
_LEVEL_SPIN = np.array([[0.0, -1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, 0.0]])


class LegInertialOdometry:
    """Estimates a RobotState from an IMU and whatever is known of the joints.

    Contacts come from foot sensors, else from the joints' efforts, else from the servos' tracking
    error. With no joint feedback the joints and the contacts are the reference's, a little late.

    Args:
        mount: The IMU's pose in the root link's frame.
        last: The tick before the first. Odom carries on from its pose.
    """

    def __init__(
        self, robot: Robot, settings: StabilitySettings, mount: pin.SE3, last: State
    ) -> None:
        self._robot, self._legs = robot, LegKinematics(robot)
        self._mount, self._lever = mount.rotation.T.copy(), mount.translation.copy()
        self._weight = robot.mass * GRAVITY
        share = self._weight / max(len(robot.legs), 3)
        self._thresholds = (_TOUCHING * share, _LEAVING * share)
        given = settings.contact_force
        self._least_force = 0.02 * self._weight if given is None else given
        self._radii = np.array([[leg.radius] for leg in robot.legs])
        self._patches = [np.array([(x, y, 0.0) for x, y in leg.patch]) for leg in robot.legs]
        self._has_soles = any(len(patch) > 1 for patch in self._patches)
        near = np.minimum(0.01, (robot.upper - robot.lower) / 100)
        self._lower, self._upper = robot.lower + near, robot.upper - near
        self._clear = 0.02 * robot.size
        self._observer = ForceObserver(robot)
        motors, reference = last.motors, last.reference
        assert motors is not None
        own_lag = float(np.median(motors.kd / np.maximum(motors.kp, 1e-9)))
        self._targets = ServoLag(motors.positions, USUAL_DELAY + own_lag)
        self._intent = ServoLag(self._intended(last), USUAL_DELAY)
        self._filter: BaseFilter | None = None
        self._to_odom = np.eye(3)
        self._joints = JointReading(-math.inf, reference.joint_positions)
        self._speeds: Floats = np.zeros(len(robot.stance))
        self._down = [foot.contact for foot in reference.feet]
        self._footholds = [last.ground_height] * len(robot.legs)
        self._floor, self._walked, self._walking_time = last.ground_height, 0.0, 0.0
        self._tip_angle: tuple[float, float | None] = (-math.inf, None)
        self._push, self._carried = 0j, 1.0

    @staticmethod
    def _intended(last: State) -> Floats:
        reference = last.reference
        return np.concatenate([reference.joint_positions, [f.contact for f in reference.feet]])

    def update(
        self, time: float, dt: float, sensed: Measurement, last: State, stall: StallWatch
    ) -> RobotState:
        """The estimate at `time`, from fresh readings that include the IMU's."""
        imu, legs, count = sensed.imu, self._legs, len(self._speeds)
        assert imu is not None
        self._intent.remember(self._intended(last), dt)
        intent = self._intent.delayed()
        joints = sensed.joints or JointReading(time, intent[:count].copy())
        self._take_joints(joints)
        rotation = to_matrix(imu.orientation).dot(self._mount)
        if self._filter is None:
            turn = turn_between(rotation, to_matrix(last.base_orientation))
            self._to_odom = pin.rpy.rpyToMatrix(0.0, 0.0, turn)
        rotation = self._to_odom.dot(rotation)
        orientation = to_quaternion(rotation)
        if sum(a * b for a, b in zip(orientation, last.base_orientation, strict=True)) < 0.0:
            orientation = (-orientation[0], -orientation[1], -orientation[2], -orientation[3])
        legs.update(orientation, joints.positions)

        spin = np.dot(imu.angular_velocity, self._mount)
        velocity = np.concatenate([(0.0, 0.0, 0.0), spin, self._speeds])
        acceleration = None
        if any(imu.acceleration) and time - imu.stamp < _OLDEST_ACCELERATION:
            acceleration = rotation.dot(np.dot(imu.acceleration, self._mount)) - _GRAVITY
        planned = [
            late > 0.5 and foot.contact
            for late, foot in zip(intent[count:].tolist(), last.reference.feet, strict=True)
        ]
        pushes, planted = self._contacts(
            dt, sensed, last, planned, velocity, rotation, acceleration
        )

        motions = legs.jacobians.dot(velocity)
        rolling = self._rolling(motions[:, 3:])
        feet, strides = legs.feet, rolling - motions[:, :3]
        # The filter follows the IMU's own point, whose acceleration is the one that is sensed.
        lever, swing = rotation.dot(self._lever), None
        if self._lever.any():
            swing = rotation.dot(np.cross(spin, self._lever))
            feet, strides = feet - lever, strides + swing
        if self._filter is None:
            start = np.array(last.base_position) + lever
            if standing := [leg for leg, down in enumerate(planned) if down]:
                start[2] = last.ground_height + (self._radii[:, 0] - feet[:, 2])[standing].mean()
            moving = rotation.dot(last.linear_velocity)
            self._filter = BaseFilter(self._robot.size, start, moving, feet)
        down = last.behaviour in (Behaviour.FALLEN, Behaviour.GET_UP) and not any(planted)
        if down or stall.lifted or (stall.pushing and not (last.motors and last.motors.impedance)):
            # The legs' motion is then not the body's.
            rolling, strides, planted = rolling - strides, 0.0 * strides, [1.0] * len(planted)
        if dt > 0.0:
            self._filter.update(dt, acceleration, feet, strides, rolling, planted)
        position, moving = self._filter.state[0] - lever, self._filter.state[1]
        if swing is not None:
            moving = moving - swing

        state = self._state(time, last, rotation, position, moving, spin, pushes)
        self._keep_floor(state, planted, dt)
        if not last.settled:
            self._walked += math.hypot(moving[0], moving[1]) * dt
            self._walking_time += dt
        if last.behaviour in (Behaviour.FALLEN, Behaviour.GET_UP):
            stall.update(dt, 0j, 0j, 0j, 1.0)
        elif sensed.joints is not None:
            intended = to_matrix(last.reference.base_orientation).dot(
                last.reference.linear_velocity
            )
            drift = cmath.rect(1.0, state.footprint[2] - last.reference.footprint[2])
            made = complex(moving[0], moving[1])
            stall.update(dt, complex(*intended[:2]) * drift, made, self._push, self._carried)
        return state

    def _take_joints(self, joints: JointReading) -> None:
        before, self._joints = self._joints, joints
        if joints.velocities is not None:
            self._speeds = joints.velocities
        elif joints.stamp > before.stamp:
            self._speeds = (joints.positions - before.positions) / (joints.stamp - before.stamp)

    def _contacts(
        self,
        dt: float,
        sensed: Measurement,
        last: State,
        planned: list[bool],
        velocity: Floats,
        rotation: Floats,
        acceleration: Floats | None,
    ) -> tuple[list[float], list[float]]:
        """Set which feet are down. Return each one's upward force, and how firm its place is."""
        joints, motors = sensed.joints, last.motors
        assert motors is not None
        even = self._weight / max(sum(planned), 1)
        pushes, down = [even * each for each in planned], planned
        if joints is not None and dt > 0.0:
            efforts = joints.efforts
            if efforts is None:
                efforts = self._servo_efforts(dt, joints, last)
            felt = np.zeros(3) if acceleration is None else acceleration
            dynamic = joints.efforts is not None and joints.velocities is not None
            free = self._free(last) if dynamic else None
            self._observer.update(dt, self._legs, velocity, felt.dot(rotation), efforts, free)
            forces = self._observer.forces.tolist()
            # A tracking error says little of a leg that is swinging.
            known = [True] * len(planned) if dynamic else planned
            # Nor does one whose joint is against its stop.
            stopped = (joints.positions < self._lower) | (joints.positions > self._upper)
            if stopped.any():
                known = np.logical_and(known, self._legs.owns.dot(stopped) == 0.0).tolist()
            pushes = [force[2] * each for force, each in zip(forces, known, strict=True)]
            down = [
                push > self._thresholds[was] for push, was in zip(pushes, self._down, strict=True)
            ]
            level = sum(
                complex(x, y) for (x, y, _), each in zip(forces, planned, strict=True) if each
            )
            self._push = level / self._weight - complex(felt[0], felt[1]) / GRAVITY
            self._carried = sum(pushes) / self._weight
            if dynamic and motors.impedance:
                planned = [foot.contact for foot in last.reference.feet]
        if sensed.foot_forces is not None:
            pushes = sensed.foot_forces.forces.tolist()
            down, self._carried = (
                [p > self._least_force for p in pushes],
                sum(pushes) / self._weight,
            )
        self._down = down
        both = [float(a and b) for a, b in zip(down, planned, strict=True)]
        return pushes, both

    def _free(self, last: State) -> list[bool]:
        """The legs whose feet are on their way up, and have left the ground."""
        heights = (self._legs.feet[:, 2] - self._radii[:, 0] + last.base_position[2]).tolist()
        return [
            not meant.contact
            and meant.position[2] > was.position[2]
            and height > ground + self._clear
            for meant, was, height, ground in zip(
                last.reference.feet, last.feet, heights, self._footholds, strict=True
            )
        ]

    def _servo_efforts(self, dt: float, joints: JointReading, last: State) -> Floats:
        motors = last.motors
        assert motors is not None
        if motors.impedance:
            efforts: Floats = motors.kp * (motors.positions - joints.positions)
            return efforts + motors.efforts + motors.kd * (motors.velocities - self._speeds)
        self._targets.remember(motors.positions, dt)
        swinging = [not foot.contact for foot in last.reference.feet]
        if any(swinging):
            self._targets.learn(joints.positions, np.dot(swinging, self._legs.owns), dt)
        return motors.kp * (self._targets.delayed() - joints.positions)

    def _rolling(self, spins: Floats) -> Floats:
        """Each foot's velocity from turning about the point where it touches the ground."""
        if not self._has_soles:
            rolling: Floats = spins.dot(_LEVEL_SPIN) * self._radii
            return rolling
        arms = []
        for pose, patch in zip(self._legs.poses, self._patches, strict=True):
            corners = patch.dot(pose.rotation.T)
            lowest = corners[:, 2] < corners[:, 2].min() + 0.002 * self._robot.size
            arms.append(-corners[lowest].mean(axis=0))
        return np.cross(spins, arms) + spins.dot(_LEVEL_SPIN) * self._radii

    def _keep_floor(self, state: RobotState, planted: list[float], dt: float) -> None:
        """Feet sink a little at each step. While they are level, take the floor to stay put."""
        assert self._filter is not None
        footholds, tolerance = self._footholds, _SAME_FLOOR * self._robot.size
        for leg, foot in enumerate(state.feet):
            if planted[leg]:
                footholds[leg] = foot.position[2] - self._robot.legs[leg].radius
        if max(footholds) - min(footholds) < tolerance:
            above = state.ground_height - self._floor
            if abs(above) > 1.5 * tolerance:
                self._floor = state.ground_height
            else:
                self._filter.lower(above * min(1.0, dt / 0.3))

    def _state(
        self,
        time: float,
        last: State,
        rotation: Floats,
        position: Floats,
        moving: Floats,
        spin: Floats,
        pushes: list[float],
    ) -> RobotState:
        assert self._filter is not None
        legs, reference = self._legs, last.reference
        x, y, z = position.tolist()
        places: list[Vector3] = list(map(tuple, (legs.feet + position).tolist()))
        pushes = [max(push, 0.0) * down for push, down in zip(pushes, self._down, strict=True)]
        total = sum(pushes)
        feet = [
            Foot(place, down, push / (total or 1.0), [place[:2]] if down else ())
            for place, down, push in zip(places, self._down, pushes, strict=True)
        ]
        com = tuple((legs.com + position).tolist())
        support = convex_hull(foot.patch[0] for foot in feet if foot.contact)
        zmp = None
        if total > FREE_FALL * self._weight:
            zmp = (
                sum(foot.load * foot.position[0] for foot in feet),
                sum(foot.load * foot.position[1] for foot in feet),
            )
        extras = {"ground_force": total}
        if not 0.0 <= time - self._tip_angle[0] < _TIP_ANGLE_PERIOD:
            touching = [
                (*foot.position[:2], foot.position[2] - leg.radius)
                for foot, leg in zip(feet, self._robot.legs, strict=True)
                if foot.contact
            ]
            self._tip_angle = time, stability.tip_angle(com, touching)
        if self._tip_angle[1] is not None:
            extras["tip_angle"] = self._tip_angle[1]

        # The footprint keeps the place and heading about the body that the reference gives it.
        turned = turn_between(to_matrix(reference.base_orientation), rotation)
        heading = last.footprint[2]
        heading += math.remainder(reference.footprint[2] + turned - heading, math.tau)
        aside = complex(*reference.footprint[:2]) - complex(*reference.base_position[:2])
        aside *= cmath.rect(1.0, turned)
        spread = self._filter.covariance
        place = float(spread[0, 0]) + (_DRIFT * self._walked) ** 2
        yaw = _TILT**2 + _HEADING**2 * self._walking_time
        joints = self._joints
        return RobotState(
            time=time,
            base_position=(x, y, z),
            base_orientation=tuple(legs.configuration[3:7].tolist()),
            linear_velocity=tuple(moving.dot(rotation).tolist()),
            angular_velocity=tuple(spin.tolist()),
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
            joint_drag=self._observer.rotors.drag,
            variances=(
                *[place] * 3,
                *(_TILT**2, _TILT**2, yaw),
                *[float(spread[1, 1]) + _DRIFT**2 * float(moving.dot(moving))] * 3,
                *[_SPIN**2] * 3,
            ),
        )
