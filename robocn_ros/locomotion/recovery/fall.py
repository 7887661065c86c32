"""Fall detection, and the damping that a fallen robot's legs go into."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Sequence

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import Floats
from robocn_ros.core.rotations import rotated, to_matrix
from robocn_ros.core.state import (
    Behaviour,
    Decision,
    Level,
    MotorCommand,
    Notice,
    Reference,
    RobotState,
    State,
    robot_state_fields,
)
from robocn_ros.locomotion.motion import Motion, Situation
from robocn_ros.locomotion.motor_gains import motor_gains
from robocn_ros.model.robot import Robot

TOPIC = "fallen"
"""Of the notices of a robot that is down. At Level.ERROR it will not get up as things are."""

# A tilt in radians, and the seconds for which it must last. Stairs pitch a body by 35°, and a
# shove that is being caught may roll it past the smaller tilt for a moment.
_TILTS = ((math.radians(65), 0.03), (math.radians(50), 0.7))
_UPRIGHT = max(math.cos(tilt) for tilt, _ in _TILTS)
_GIVEN_WAY = 0.65  # of the commanded depth of the lowest foot
_SUNK = 0.5  # of the height meant for the hips
_GIVING_WAY, _LOOK_EVERY = 0.1, 0.035  # s
_LEANING = (Behaviour.REAR, Behaviour.GESTURE)
_YIELDING = 0.15  # s: how fast a servo's target follows a joint that is pushed


def up_in_body(robot: Robot, state: RobotState) -> Floats:
    """The unit vector away from the ground, in the body frame."""
    up: Floats = robot.upright @ to_matrix(state.base_orientation)[2]
    return up


def last_targets(state: State) -> Floats:
    """Where to start commanding the joints from, after the motion that gave `state`."""
    holding = state.motors is not None and not state.motors.impedance
    return state.motors.positions if state.motors and holding else state.joint_positions


def lying(state: RobotState, time: float, joints: Floats, *, on_feet: bool) -> Reference:
    """The Reference of a robot that intends nothing but its joints, wherever its body is."""
    load = on_feet / len(state.feet)
    return dataclasses.replace(
        Reference(*robot_state_fields(state)),
        time=time,
        linear_velocity=(0.0, 0.0, 0.0),
        angular_velocity=(0.0, 0.0, 0.0),
        joint_positions=joints,
        joint_velocities=np.zeros(len(joints)),
        joint_efforts=np.zeros(len(joints)),
        feet=[dataclasses.replace(foot, contact=on_feet, load=load) for foot in state.feet],
        variances=None,
    )


class LegDepths:
    """Forward kinematics of how far each foot is below its hip, in the body frame."""

    def __init__(self, robot: Robot) -> None:
        self._robot, self._data = robot, robot.model.createData()

    def __call__(self, joints: Floats) -> Sequence[float]:
        """In metres, for each leg."""
        robot, data = self._robot, self._data
        pin.framesForwardKinematics(robot.model, data, robot.upright_configuration(joints))
        return [leg.hip[2] - data.oMf[leg.frame].translation[2] + leg.radius for leg in robot.legs]


class FallDetector:
    """Decides that the robot is down, once it is sure. It needs an IMU."""

    def __init__(self, robot: Robot) -> None:
        self._robot, self._depths = robot, LegDepths(robot)
        self._tilted = [0.0] * len(_TILTS)
        self._low, self._since_look = 0.0, math.inf
        self._up = robot.upright[2].tolist()

    def _level(self, now: Situation, last: State) -> float:
        """The cosine of the tilt, less any that is meant."""
        if now.estimate is None or now.measurement.imu is None:
            return 1.0
        if last.behaviour in _LEANING:
            up = up_in_body(self._robot, now.estimate)
            return float(max(up[2], up @ up_in_body(self._robot, last.reference)))
        return rotated(now.estimate.base_orientation, self._up)[2]

    def told_while_down(self, now: Situation, last: State) -> bool:
        """Whether the order to stand has come sooner than `fell` could be sure."""
        return now.command.get_up and self._level(now, last) < math.cos(_TILTS[0][0])

    def fell(self, now: Situation, last: State) -> bool:
        """Whether the body has been tilted too far for too long. Ask once a tick."""
        level, tilted = self._level(now, last), self._tilted
        if level > _UPRIGHT and not any(tilted):
            return False
        for index, (tilt, least) in enumerate(_TILTS):
            tilted[index] = tilted[index] + now.dt if level < math.cos(tilt) else 0.0
            if tilted[index] >= least:
                self._tilted = [0.0] * len(_TILTS)
                return True
        return False

    def collapsed(self, now: Situation, last: State) -> bool:
        """Whether every leg has folded far past what was meant. Ask once a tick."""
        self._since_look += now.dt
        if not self._low and self._since_look < _LOOK_EVERY:
            return False
        joints, self._since_look = now.reported_joints, 0.0
        is_low = (
            joints is not None
            and now.measurement.imu is not None
            and len(self._robot.legs) > 2
            and (self._past_command(joints, last) or self._sunk(now, joints, last))
        )
        self._low = self._low + now.dt if is_low else 0.0
        if self._low >= _GIVING_WAY:
            self._low = 0.0
            return True
        return False

    def _past_command(self, joints: Floats, last: State) -> bool:
        return (
            last.motors is not None
            and np.abs(joints - last.motors.positions)[self._robot.actuated].max() > 0.3
            and max(self._depths(joints)) < _GIVEN_WAY * max(self._depths(last.motors.positions))
        )

    def _sunk(self, now: Situation, joints: Floats, last: State) -> bool:
        """Under force control the targets follow the joints down, so ask where the body is."""
        if now.estimate is None or last.behaviour not in (Behaviour.STAND, Behaviour.WALK):
            return False
        robot, meant = self._robot, last.reference
        hips = meant.base_position[2] - meant.ground_height
        hips += robot.hip_height - robot.standing_height
        low = meant.base_position[2] - now.estimate.base_position[2] > 0.2 * hips
        return low and max(self._depths(joints)) < _SUNK * hips


class Limp(Motion):
    """Damping mode: torque motors only resist motion, and servos yield to what pushes them.

    Args:
        advice: Says what the user can do about it.
    """

    def __init__(self, robot: Robot, advice: Callable[[Situation, RobotState], str]) -> None:
        self._robot, self._advice = robot, advice
        self._targets = robot.stance
        self._gains: tuple[Floats, Floats] | None = None

    def take_over(self, state: State) -> None:
        """See Motion.take_over."""
        self._seen: RobotState = state
        self._targets = last_targets(state)

    def step(self, situation: Situation) -> Decision:
        """See Motion.step."""
        robot, settings = self._robot, situation.command.settings
        self._seen = situation.estimate or self._seen
        self._gains = self._gains or motor_gains(robot, settings)
        joints = situation.reported_joints
        if joints is not None:
            reach = robot.speed * situation.dt
            pull = np.clip(joints, robot.lower, robot.upper) - self._targets
            pull *= situation.dt / (situation.dt + _YIELDING)
            self._targets = self._targets + np.clip(pull, -reach, reach)
        kp, kd = self._gains
        motors = MotorCommand.for_servos(self._targets, (kp, kd))
        if settings.control == "torque":
            motors = motors._replace(kp=0.0 * kp, impedance=True)
        text = f"tipped over and stopped: {self._advice(situation, self._seen)}"
        reference = lying(self._seen, situation.time, self._targets, on_feet=False)
        return Decision(reference, motors, [Notice(Level.ERROR, TOPIC, text)])
