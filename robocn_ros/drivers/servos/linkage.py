"""From a robot's joints to its servos' angles, and back."""

from __future__ import annotations

import dataclasses

import numpy as np

from robocn_ros.core.arrays import Flags, Floats
from robocn_ros.core.errors import SettingsError, suggestion
from robocn_ros.drivers.servos.bus import Rating
from robocn_ros.drivers.servos.calibration import Calibration
from robocn_ros.model.robot import Robot


class Linkage:
    """A calibration fitted to a robot. Arrays of servos follow `names`.

    Attributes:
        names: The actuated joints.
        lower, upper: The safe servo angles.
        speed: The fastest that each servo may be told to turn, in rad/s.

    Raises:
        SettingsError: the calibration does not give each actuated joint, and only those, a servo.
    """

    def __init__(self, calibration: Calibration, robot: Robot) -> None:
        self.names = robot.actuated_names
        _check_names(calibration, self.names, robot.name)
        self._calibration = calibration
        self._robot = robot
        self._servos = [calibration.servos[name] for name in self.names]
        self.addresses = [servo.address for servo in self._servos]
        self.lower, self.upper = np.array([servo.angles() for servo in self._servos]).T

        mix = np.eye(len(self.names))
        for row, servo in enumerate(self._servos):
            for name, factor in servo.mix.items():
                mix[row, self.names.index(name)] = factor
        if np.linalg.cond(mix) > 1e4:
            raise SettingsError(
                "two servos follow the same sum of joints, so one is left free", setting="mix"
            )
        self._zero = np.array([servo.zero for servo in self._servos])
        self._forward = np.array([[s.sign * s.ratio] for s in self._servos]) * mix
        self._backward = np.linalg.inv(self._forward)
        self.speed: Floats = np.minimum(
            np.abs(self._forward) @ robot.speed[robot.actuated], calibration.settings.max_speed
        )

    def slowed_robot(self) -> Robot:
        """The robot to plan for: no joint is faster than `speed` lets its servos be told to turn.

        A gait whose commands the driver has to hold back puts its feet down late, and topples.
        """
        robot, speed = self._robot, self._robot.speed.copy()
        shares = self.speed / (np.abs(self._forward) @ speed[robot.actuated])
        speed[robot.actuated] *= np.where(self._forward != 0, shares[:, None], 1.0).min(axis=0)
        return dataclasses.replace(robot, speed=speed)

    def label(self, index: int) -> str:
        """How messages name a servo."""
        return self._calibration.label(self.names[index])

    def not_finite(self, rows: Floats) -> Flags:
        """Which servos' own joints are NaN or infinite in any of these rows."""
        sound: Flags = np.asarray(np.isfinite(rows[:, self._robot.actuated]).all(axis=0))
        return ~sound

    def ratings(self, kp: Floats, kd: Floats) -> list[Rating]:
        """Each servo's limits, and its share of these joint gains."""
        efforts = np.abs(self._backward.T) @ self._robot.effort[self._robot.actuated]
        rows = np.array([self.speed, efforts, self.to_servo_gains(kp), self.to_servo_gains(kd)])
        return [Rating(*row) for row in rows.T.tolist()]

    def to_servos(self, joints: Floats) -> Floats:
        """Servo angles for joint positions in the order of Robot.joint_names, or rows of them."""
        angles: Floats = joints[..., self._robot.actuated] @ self._forward.T + self._zero
        return angles

    def to_servo_speeds(self, speeds: Floats) -> Floats:
        """Servo speeds for joint speeds."""
        servo_speeds: Floats = self._forward @ speeds[self._robot.actuated]
        return servo_speeds

    def to_joints(self, angles: Floats) -> Floats:
        """Positions of every joint. One that no servo moves is given its place in the stance."""
        joints = self._robot.stance.copy()
        joints[self._robot.actuated] = self._backward @ (angles - self._zero)
        self._robot.couple(joints)
        return joints

    def to_joint_speeds(self, speeds: Floats) -> Floats:
        """Velocities of every joint."""
        return self.to_joints(self._zero + speeds) - self.to_joints(self._zero)

    def to_servo_efforts(self, efforts: Floats) -> Floats:
        """The servos' torques that give these joint efforts."""
        torques: Floats = efforts[self._robot.actuated] @ self._backward
        return torques

    def to_joint_efforts(self, torques: Floats) -> Floats:
        """Efforts of every joint, which are 0 where there is no servo."""
        efforts = np.zeros(len(self._robot.joint_names))
        efforts[self._robot.actuated] = torques @ self._forward
        return efforts

    def to_servo_gains(self, gains: Floats) -> Floats:
        """The stiffness or damping that each servo feels of the joints', while the others hold."""
        own: Floats = gains[self._robot.actuated] @ self._backward**2
        return own

    def misfits(self, poses: Floats) -> list[str]:
        """Name each servo whose safe range does not hold all these rows of joint positions."""
        angles = self.to_servos(poses)
        problems = []
        for index, servo in enumerate(self._servos):
            least, most = angles[:, index].min(), angles[:, index].max()
            if least < self.lower[index] - 1e-3 or most > self.upper[index] + 1e-3:
                low, high = sorted(map(servo.to_position, (least, most)))
                problems.append(
                    f"{self.label(index)} has the range [{servo.range[0]:.3f}, "
                    f"{servo.range[1]:.3f}], but the gait and the rest pose need "
                    f"[{low:.3f}, {high:.3f}]"
                )
        return problems


def _check_names(calibration: Calibration, names: list[str], robot: str) -> None:
    problems = []
    if missing := [name for name in names if name not in calibration.servos]:
        problems.append(
            f"the calibration has no servo for {', '.join(missing)}: it is unfinished or cut "
            "short, and `robocn servos calibrate` continues it"
        )
    for joint, servo in calibration.servos.items():
        for name in (joint, *servo.mix):
            if name not in names:
                where = "the calibration" if name == joint else f"the mix of {joint}"
                hint = suggestion(name, missing or names)
                problems.append(f"{where} names {name}, not a driven joint of {robot}{hint}")
    if problems or not names:
        raise SettingsError(problems or f"{robot} has no driven joint")
