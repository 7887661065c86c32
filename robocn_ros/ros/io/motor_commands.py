"""A MotorCommand on the wire, at both its ends.

Position control sends `joint_commands`, a JointState. Torque control sends `motor_commands`, a
JointTrajectory: no standard message has a field for kp or kd, and gains on a topic of their own
could meet the wrong command. Its first point has the positions, velocities and efforts. Its
second has kp as positions and kd as velocities, and is left out if the motors should be servos.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
from builtin_interfaces.msg import Time
from rclpy.node import Node
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from robocn_ros.core.errors import InputError
from robocn_ros.core.state import MotorCommand, State
from robocn_ros.model.robot import Robot
from robocn_ros.ros.io.fields import joint_state
from robocn_ros.ros.io.packed import PackedPublisher
from robocn_ros.ros.io.qos import RELIABLE

TOPICS = {
    "position": (JointState, "joint_commands"),
    "torque": (JointTrajectory, "motor_commands"),
}
"""The message type and the topic, by the `control` setting."""
_FIELDS = ("a position", "a velocity", "an effort", "a kp", "a kd")


class CommandPublisher:
    """Sends the actuated joints' part of each tick's MotorCommand."""

    def __init__(self, node: Node, robot: Robot, control: str) -> None:
        publisher = node.create_publisher(*TOPICS[control], RELIABLE)
        self._actuated, self._is_torque = np.flatnonzero(robot.actuated), control == "torque"
        names = robot.actuated_names
        build = partial(_trajectory if self._is_torque else joint_state, names)
        self._servos = PackedPublisher(publisher, 2 * len(names), build)
        if self._is_torque:
            self._impedance = PackedPublisher(publisher, 5 * len(names), build)

    def publish(self, stamp: Time, state: State) -> None:
        """Send nothing if the state has no command."""
        if (motors := state.motors) is None:
            return
        if self._is_torque and motors.impedance:
            packed, rows = self._impedance, np.array(motors[:5])
        else:
            packed = self._servos
            rows = np.array([motors.positions, state.reference.joint_velocities])
        packed.publish(stamp, rows.take(self._actuated, axis=1).ravel().tolist())


def _trajectory(names: Sequence[str], stamp: Time, numbers: list[float]) -> JointTrajectory:
    q, dq, effort, kp, kd = (numbers[i * len(names) : (i + 1) * len(names)] for i in range(5))
    points = [JointTrajectoryPoint(positions=q, velocities=dq, effort=effort)]
    points += [JointTrajectoryPoint(positions=kp, velocities=kd)] if kp else []
    message = JointTrajectory(joint_names=list(names), points=points)
    message.header.stamp = stamp
    return message


def read_command(robot: Robot, message: JointState | JointTrajectory) -> MotorCommand:
    """The command in a message, whose joints may come in any order.

    Raises:
        InputError: unless it has a whole and finite command for each actuated joint.
    """
    if isinstance(message, JointState):
        names, fields, speeds = message.name, [message.position], message.velocity
    elif len(message.points) in (1, 2):
        targets, gains = message.points[0], message.points[-1]
        names, fields, speeds = message.joint_names, [targets.positions], targets.velocities
        if gains is not targets:
            fields += [targets.velocities, targets.effort, gains.positions, gains.velocities]
    else:
        raise InputError(f"a command must have one or two points, not {len(message.points)}")
    column = {name: index for index, name in enumerate(names)}
    for what, values in zip(_FIELDS, fields, strict=False):
        if not len(names) == len(values) == len(column):
            raise InputError(f"a command must name each joint once, and give each {what}")
    needed = robot.actuated_names
    if missing := [name for name in needed if name not in column]:
        raise InputError(f"a command leaves out {', '.join(missing)}")
    given = np.array(fields)[:, [column[name] for name in needed]]
    for sound, flaw in (
        (np.isfinite(given), "is NaN or infinite"),
        (given[3:] >= 0, "has a negative gain"),
    ):
        if not sound.all():
            flawed = ", ".join(needed[index] for index in np.flatnonzero(~sound.all(axis=0)))
            raise InputError(f"the command for {flawed} {flaw}")
    rows = np.zeros((5, len(robot.stance)))
    rows[0] = robot.stance
    rows[: len(given), robot.actuated] = given
    if len(given) == 1 and len(speeds) == len(names):  # To a servo they are only a hint.
        hints = [speeds[column[name]] for name in needed]
        rows[1, robot.actuated] = np.nan_to_num(hints, posinf=0.0, neginf=0.0)
    positions, velocities, efforts, kp, kd = rows
    return MotorCommand(positions, velocities, efforts, kp, kd, impedance=len(given) > 1)
