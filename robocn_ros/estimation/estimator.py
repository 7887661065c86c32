"""State estimation: what the robot believes of itself, from its senses and its intent.

It degrades by steps. With an IMU, a robot on legs has leg-inertial odometry. Without one its place
is the reference's, and measured joints still give its balance. With nothing it is the reference.
"""

from __future__ import annotations

import cmath
import dataclasses
import math
from collections.abc import Sequence

import pinocchio as pin

from robocn_ros.core.decimation import AT_100_HZ
from robocn_ros.core.measurement import ImuReading, JointReading, Measurement
from robocn_ros.core.rotations import to_matrix, to_quaternion
from robocn_ros.core.state import Decision, Foot, Notice, RobotState, State
from robocn_ros.estimation.attitude import AttitudeFilter
from robocn_ros.estimation.balance import BalanceEstimator
from robocn_ros.estimation.margin_watch import StabilitySettings
from robocn_ros.estimation.odometry import LegInertialOdometry
from robocn_ros.model.robot import Robot

_OLDEST_IMU = 0.1  # s: to balance by an older attitude is worse than to have none
_BALANCE = ("feet", "com", "zmp", "extras")


class StateEstimator:
    """Gives the estimate that each tick's decision answers."""

    def __init__(self, robot: Robot, settings: StabilitySettings) -> None:
        self._robot, self._settings = robot, settings
        self._attitude = AttitudeFilter()
        self._balance = BalanceEstimator(robot, settings) if robot.feet else None
        self._has_soles = any(len(leg.patch) > 1 for leg in robot.legs)
        self._odometry: LegInertialOdometry | None = None
        self._mount: tuple[str, pin.SE3 | None] | None = None
        self._balanced: RobotState | None = None
        self._had_estimate = False
        self._to_odom: tuple[complex, complex, float] | None = None

    @property
    def notices(self) -> Sequence[Notice]:
        """That the robot is blocked or lifted."""
        notice = self._odometry and self._odometry.stall.notice
        return (notice,) if notice else ()

    def completed(self, measurement: Measurement, last: State | None) -> Measurement:
        """The measurement, with what its IMU leaves out filled in."""
        if measurement.imu is None:
            return measurement
        imu = self._attitude.complete(measurement.imu, last is None or last.settled)
        return measurement if imu is measurement.imu else dataclasses.replace(measurement, imu=imu)

    def update(
        self, time: float, dt: float, measurement: Measurement, last: State | None
    ) -> RobotState | None:
        """The estimate at `time`, given the tick before; None without legs and a usable IMU."""
        if measurement.imu is None and self._odometry is None:
            return None
        sensed = measurement.fresh(time)
        imu = sensed.imu if sensed.imu and time - sensed.imu.stamp < _OLDEST_IMU else None
        mount = self._mounting(imu) if imu and self._robot.legs else None
        if mount is None or last is None or last.motors is None:
            self._odometry = None
            return None
        if self._odometry is None:
            self._odometry = LegInertialOdometry(self._robot, self._settings, mount, last)
        self._had_estimate = True
        estimate = self._odometry.update(time, dt, sensed, last)
        return self._with_balance(estimate, sensed, placed=True) if self._has_soles else estimate

    def follow(
        self, decision: Decision, measurement: Measurement, last: State | None
    ) -> RobotState | None:
        """What stands in for a missing estimate: the reference, with any measured balance."""
        belief: RobotState = decision.reference
        if self._had_estimate and last is not None:
            # The reference has drifted from odom, which must not jump back to it.
            self._had_estimate = False
            turn = cmath.rect(1.0, last.footprint[2] - belief.footprint[2])
            shift = complex(*last.footprint[:2]) - turn * complex(*belief.footprint[:2])
            self._to_odom = turn, shift, last.ground_height - belief.ground_height
        # An exact motion stays a pure function of the clock.
        if measurement.joints or (decision.motors and (measurement.imu or measurement.foot_forces)):
            belief = self._with_balance(belief, measurement, placed=False)
        if self._to_odom is not None:
            return _moved(belief, *self._to_odom)
        return None if belief is decision.reference else belief

    def _mounting(self, imu: ImuReading) -> pin.SE3 | None:
        """The IMU's pose on the root link in the stance; None if its reading cannot be used."""
        if self._mount is None or self._mount[0] != imu.frame:
            robot, model, pose = self._robot, self._robot.model, None
            names = (imu.frame, imu.frame.rpartition("/")[2]) if imu.frame else (robot.root_link,)
            if link := next((name for name in names if model.existFrame(name, pin.BODY)), None):
                data = model.createData()
                pin.framesForwardKinematics(model, data, robot.root_configuration(robot.stance))
                pose = data.oMf[robot.link_frame(link)].copy()
            self._mount, self._odometry = (imu.frame, pose), None
        return self._mount[1] if abs(math.hypot(*imu.orientation) - 1.0) < 0.05 else None

    def _with_balance(self, state: RobotState, sensed: Measurement, placed: bool) -> RobotState:
        """`state` with the support and the margins that BalanceEstimator finds."""
        time, known = state.time, self._balanced
        # A faster loop repeats the balance, which would otherwise be most of its cost.
        if known is not None and 0.0 < time - known.time < AT_100_HZ:
            balance = {name: getattr(known, name) for name in _BALANCE}
            if not placed:
                balance["base_orientation"] = known.base_orientation
                balance["base_position"] = (*state.base_position[:2], known.base_position[2])
            return dataclasses.replace(state, **balance)
        if sensed.joints is None:
            fresh = sensed.fresh(time)
            if not (fresh.imu or fresh.foot_forces):
                return state
            joints = JointReading(time, state.joint_positions, state.joint_velocities)
            sensed = dataclasses.replace(sensed, joints=joints)
        if self._balance is not None:
            self._balanced = self._balance.update(time, sensed, state, placed=placed)
        return self._balanced or state


def _moved(state: RobotState, turn: complex, shift: complex, rise: float) -> RobotState:
    """`state`, turned about the origin by a unit complex number, shifted and raised."""

    def point(x: float, y: float) -> tuple[float, float]:
        moved = turn * complex(x, y) + shift
        return moved.real, moved.imag

    def place(x: float, y: float, z: float) -> tuple[float, float, float]:
        return (*point(x, y), z + rise)

    angle = cmath.phase(turn)
    rotation = pin.rpy.rpyToMatrix(0.0, 0.0, angle).dot(to_matrix(state.base_orientation))
    return dataclasses.replace(
        state,
        base_position=place(*state.base_position),
        base_orientation=to_quaternion(rotation),
        footprint=(*point(*state.footprint[:2]), state.footprint[2] + angle),
        feet=[
            Foot(place(*foot.position), foot.contact, foot.load, [point(*c) for c in foot.patch])
            for foot in state.feet
        ],
        com=place(*state.com),
        zmp=None if state.zmp is None else point(*state.zmp),
        ground_height=state.ground_height + rise,
    )
