"""A RobotState from what a robot senses, whoever moves it."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

import numpy as np
import pinocchio as pin

from robocn_ros import stability
from robocn_ros.core.arrays import GRAVITY, Floats
from robocn_ros.core.errors import RobotError
from robocn_ros.core.geometry import Point
from robocn_ros.core.measurement import STALE_AFTER, ImuReading, JointReading, Measurement
from robocn_ros.core.rotations import to_matrix, to_quaternion
from robocn_ros.core.state import Foot, RobotState
from robocn_ros.estimation.contacts import ContactFinder, Contacts
from robocn_ros.estimation.dynamics import InertialWrench, LegOdometry, Smoother
from robocn_ros.estimation.margin_watch import StabilitySettings
from robocn_ros.model.robot import Robot
from robocn_ros.model.support import balanced
from robocn_ros.stability.spatial import FREE_FALL

_FURTHEST_ZMP = 3.0  # robot sizes from the centre of mass: any further is an impact's noise
_UP = np.array([0.0, 0.0, 1.0])
_ODOMETRY_SMOOTHING = 6.0  # Positions are differentiated twice, so they need more of it.


def balance_fields(
    robot: Robot,
    found: Contacts,
    rotation: Floats,
    position: Floats,
    com: Floats,
    wrench: tuple[Floats, Floats],
    forces: Floats | None,
) -> dict[str, Any]:
    """The fields of a RobotState that tell of its balance.

    Args:
        rotation, position: The root link's pose in a level frame.
        com, wrench: The centre of mass, and the ground's force with its moment about that, in the
            root link's frame.
        forces: The normal force on each foot, if it is sensed.
    """
    weight = robot.mass * GRAVITY
    corners = found.corners @ rotation.T + position
    contacts, centre = corners[found.down], tuple((rotation @ com + position).tolist())
    patches = [
        list(dict.fromkeys((x, y) for (x, y, _), down in zip(*foot, strict=True) if down))
        for foot in zip(corners.tolist(), found.down.tolist(), strict=True)
    ]
    supported = any(patches)
    feet_down = found.down.any(axis=1)
    pushes = None if forces is None else np.where(feet_down, forces, 0.0)
    ground_force = float(wrench[0] @ found.normal if pushes is None else pushes.sum())

    zmp: Point | None = None
    if pushes is not None and corners.shape[1] == 1:
        zmp = stability.centre_of_pressure(corners[:, 0], pushes, weight)
    elif supported and ground_force > FREE_FALL * weight:
        force, moment, normal = np.array([*wrench, found.normal]) @ rotation.T
        zmp = stability.zero_moment_point(centre, force, weight, moment, contacts[0], normal)

    if zmp is not None and math.dist(zmp, centre[:2]) > _FURTHEST_ZMP * robot.size:
        zmp = None

    if pushes is None:
        places = [sum(complex(*c) for c in patch) / max(1, len(patch)) for patch in patches]
        loads = balanced(
            [float(bool(patch)) for patch in patches], places, complex(*(zmp or centre[:2]))
        )
    else:
        loads = (pushes / (ground_force or 1.0)).tolist()
    links = (found.links @ rotation.T + position).tolist()
    extras = {"ground_force": ground_force if supported else 0.0}
    if (angle := stability.tip_angle(centre, contacts)) is not None:
        extras["tip_angle"] = angle
    return {
        "feet": [
            Foot(tuple(link), bool(patch), load, patch)
            for link, patch, load in zip(links, patches, loads, strict=True)
        ],
        "com": centre,
        "zmp": zmp,
        "extras": extras,
    }


class BalanceEstimator:
    """Works out the support, the margins and the loads from joints, an IMU and foot forces.

    Its states are in a level frame, with the contacts at a mean height of 0. Without an IMU the
    floor is taken to be level. `extras` has `ground_force`, normal to the floor in newtons, and
    `tip_angle` in radians while there is a contact.
    """

    def __init__(self, robot: Robot, settings: StabilitySettings | None = None) -> None:
        if not robot.feet:
            raise RobotError(f"{robot.name} has no feet to measure its stability on")
        settings = settings or StabilitySettings()
        self._robot = robot
        self._weight = robot.mass * GRAVITY
        self._data = robot.model.createData()
        self._q = robot.root_configuration(robot.stance)
        self._mounts = {frame.name: index for index, frame in enumerate(robot.model.frames)}
        self._mounts[""] = robot.link_frame(robot.root_link)
        self._contacts = ContactFinder(robot, settings)
        self._wrench = InertialWrench(robot, settings.filter_time)
        self._odometry = LegOdometry()
        self._joints = Smoother(settings.filter_time)
        slow = _ODOMETRY_SMOOTHING * settings.filter_time
        self._root, self._com, self._com_velocity = (Smoother(slow) for _ in range(3))

    def update(
        self,
        time: float,
        measurement: Measurement,
        plan: RobotState | None = None,
        *,
        joint_timeout: float = STALE_AFTER,
        placed: bool = False,
    ) -> RobotState | None:
        """Return the state at `time`, or None without fresh joints. Stale sensors are left out.

        Args:
            plan: What the motion intends. It gives the place and heading in odom, and the fields
                that cannot be sensed.
            placed: `plan` is itself an estimate, whose height is to be kept too.
        """
        joints, fresh = measurement.joints, measurement.fresh(time)
        if joints is None or time - joints.stamp > joint_timeout:
            return None
        robot, data = self._robot, self._data
        imu = fresh.imu if fresh.imu and fresh.imu.frame in self._mounts else None
        forces = None if fresh.foot_forces is None else fresh.foot_forces.forces
        speeds = joints.velocities
        if speeds is None:
            speeds = self._joints.update(joints.stamp, joints.positions).rate

        self._q[7:] = joints.positions
        com = pin.centerOfMass(robot.model, data, self._q, False).copy()
        sensed = wrench = None
        if imu is not None:
            mount = pin.updateFramePlacement(robot.model, data, self._mounts[imu.frame]).rotation
            sensed = to_matrix(imu.orientation) @ mount.T
            if any(imu.acceleration):  # Some IMUs give an orientation alone.
                wrench = self._wrench.update(self._q, joints, speeds, imu, self._mounts[imu.frame])
        planned = None if plan is None else to_matrix(plan.base_orientation)
        found = self._contacts.find(time, data, forces, planned if sensed is None else sensed, plan)
        if forces is None and wrench and math.hypot(*wrench[0]) < FREE_FALL * self._weight:
            found = found._replace(down=np.zeros_like(found.down), firmness=0.0 * found.firmness)

        rotation = sensed if sensed is not None else _levelled(robot.upright, found.normal)
        if plan is None or wrench is None:
            points = found.corners.reshape(-1, 3) @ rotation.T
            self._odometry.update(points, found.firmness.ravel(), find_turn=sensed is None)
            rotation = pin.rpy.rpyToMatrix(0.0, 0.0, self._odometry.heading) @ rotation
        if wrench is None:
            wrench = self._kinematic_wrench(joints.stamp, rotation, com)
        position = self._odometry.position.copy()
        if plan is not None and planned is not None:
            rotation, position = _levelled(planned, rotation[2]), np.array(plan.base_position)
        if found.down.any() and not placed:
            position[2] = -(found.corners[found.down] @ rotation[2]).mean()
        elif not placed and (plan is None or robot.legs):
            position[2] = -(found.corners @ rotation[2]).min()

        fields = balance_fields(robot, found, rotation, position, com, wrench, forces)
        fields["extras"] |= {} if plan is None else plan.extras
        x, y, z = position.tolist()
        return dataclasses.replace(
            plan or self._unplanned(time, joints, speeds, rotation, position, imu),
            time=time,
            base_position=(x, y, z),
            base_orientation=to_quaternion(rotation),
            joint_positions=joints.positions,
            **fields,
        )

    def _kinematic_wrench(
        self, stamp: float, rotation: Floats, com: Floats
    ) -> tuple[Floats, Floats]:
        """With no accelerometer: the force on a point mass that the planted feet carry along."""
        velocity = self._com.update(stamp, self._odometry.position + rotation @ com).rate
        acceleration = self._com_velocity.update(stamp, velocity).rate
        force = np.array(stability.ground_reaction(self._robot.mass, acceleration))
        return force @ rotation, np.zeros(3)

    def _unplanned(
        self,
        time: float,
        joints: JointReading,
        speeds: Floats,
        rotation: Floats,
        position: Floats,
        imu: ImuReading | None,
    ) -> RobotState:
        """What takes the plan's place. `update` fills in the rest."""
        forward = rotation @ self._robot.upright[0]
        velocity = self._root.update(joints.stamp, self._odometry.position).rate @ rotation
        spin: Any = np.zeros(3)
        if imu is not None:
            spin = self._data.oMf[self._mounts[imu.frame]].rotation @ imu.angular_velocity
        zeros = np.zeros(len(joints.positions))
        return RobotState(
            time=time,
            base_position=(0.0, 0.0, 0.0),
            base_orientation=(0.0, 0.0, 0.0, 1.0),
            linear_velocity=tuple(velocity.tolist()),
            angular_velocity=tuple(spin.tolist()),
            footprint=(float(position[0]), float(position[1]), math.atan2(forward[1], forward[0])),
            joint_positions=zeros,
            joint_velocities=speeds,
            joint_efforts=zeros if joints.efforts is None else joints.efforts,
            feet=(),
            com=(0.0, 0.0, 0.0),
            zmp=None,
        )


def _levelled(rotation: Floats, up: Floats) -> Floats:
    """`rotation`, changed as little as will make `up` vertical."""
    change = pin.Quaternion.FromTwoVectors(rotation @ up, _UP).toRotationMatrix()
    levelled: Floats = change @ rotation
    return levelled
