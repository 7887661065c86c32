"""What the exact motions of legged machines share: from a solver's pose to joints and a State."""

from __future__ import annotations

import abc
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import Floats, Vector3
from robocn_ros.core.errors import SettingsError
from robocn_ros.core.geometry import frac
from robocn_ros.core.rotations import to_quaternion
from robocn_ros.core.state import (
    Decision,
    Foot,
    Level,
    Notice,
    Reference,
)
from robocn_ros.locomotion.gait.settings import GaitSettings
from robocn_ros.locomotion.motion import Motion, Situation
from robocn_ros.model.kinematics import LegSolver
from robocn_ros.model.robot import Robot

_NUDGE = 1e-5  # Cycles between the two poses that a velocity is taken from.
_JUMP = 1e-2  # A change over _NUDGE, in rad or m, that is a jump and so has no velocity.
_RESERVE = 0.03  # rad kept from each joint limit, to cover the phases between those checked.
_SAMPLES = 48
_TIMING = ("phase", "frequency", "cruise", "marker_rate", "cmd_vel_timeout", "publish_odom_tf")


class SolverPose(NamedTuple):
    """A solver's pose in odom, in metres and radians.

    Attributes:
        feet: Each with its foot link's position, in the order of Robot.feet.
        sole_pitches: Each foot's pitch, positive toe-down; empty when all are level.
    """

    base: Vector3
    roll: float
    pitch: float
    com: Vector3
    feet: Sequence[Foot]
    sole_pitches: Sequence[float] = ()

    @property
    def rotation(self) -> Floats:
        """The base's attitude."""
        rotation: Floats = pin.rpy.rpyToMatrix(self.roll, self.pitch, 0.0)
        return rotation


class ExactMotion(Motion):
    """Walks on the spot, as a pure function of the clock and the settings."""

    exact = True

    def __init__(self, robot: Robot, settings: GaitSettings) -> None:
        self._robot = robot
        self._solver = LegSolver(robot)
        self._data = robot.model.createData()
        # In the stance a foot's frame has the body's axes, as the level soles of a Pose do.
        pin.framesForwardKinematics(robot.model, self._data, robot.root_configuration(robot.stance))
        poses = self._data.oMf
        self._link_to_frame = np.array(
            [
                poses[leg.frame].translation - poses[robot.link_frame(leg.foot)].translation
                for leg in robot.legs
            ]
        )
        self._refuse_unreachable(settings)

    @abc.abstractmethod
    def pose(self, settings: Any, phase: float) -> SolverPose:
        """The pose at `phase`. Raises SettingsError for settings that the solver cannot take."""

    @abc.abstractmethod
    def corners(self, settings: Any) -> list[float]:
        """The phases at which a foot lands, lifts or changes its pivot."""

    def step(self, situation: Situation) -> Decision:
        time, settings = situation.time, situation.command.settings
        frequency = settings.frequency
        if frequency is None:
            frequency = self.resolved(settings)["frequency"]
        phase = frac(settings.phase + time * frequency)
        pose = self.pose(settings, phase)
        joints, reached = self.joints_for(pose)
        rates = np.zeros(6 + len(joints))
        if frequency and reached:
            rates = self._change(settings, phase, pose, joints) * (frequency / _NUDGE)
        short = Notice(Level.WARN, "reach", "a foot is short of the solver's: shorten step")
        reference = Reference(
            time=time,
            phase=phase,
            base_position=pose.base,
            base_orientation=to_quaternion(pose.rotation),
            linear_velocity=tuple(rates[:3].tolist()),
            angular_velocity=tuple(rates[3:6].tolist()),
            footprint=(0.0, 0.0, 0.0),
            joint_positions=joints,
            joint_velocities=rates[6:],
            joint_efforts=np.zeros(len(joints)),
            feet=pose.feet,
            com=pose.com,
            # The solvers are static.
            zmp=pose.com[:2] if any(foot.patch for foot in pose.feet) else None,
        )
        return Decision(reference, None, () if reached else (short,))

    def check_change(self, old: Any, new: Any) -> None:
        if any(
            value != vars(old)[name] for name, value in vars(new).items() if name not in _TIMING
        ):
            self._refuse_unreachable(new)

    def problems(self) -> list[str]:
        return ["smooth: the exact motion jumps, so motors cannot follow it"]

    def joints_for(self, pose: SolverPose, guess: Floats | None = None) -> tuple[Floats, bool]:
        """Joint positions for a pose, and whether every foot is reached.

        The search starts from the stance, not from the last tick, so that history plays no part.
        """
        to_body = pose.rotation.T
        pitches = pose.sole_pitches or [0.0] * len(pose.feet)
        soles = np.array([pin.rpy.rpyToMatrix(0.0, pitch, 0.0) for pitch in pitches])
        frames = np.array([foot.position for foot in pose.feet]) - pose.base
        frames += (soles @ self._link_to_frame[:, :, None])[:, :, 0]
        targets = (frames @ to_body.T, to_body @ soles)
        if guess is None:
            guess, _ = self._solver.solve(self._robot.stance, *targets, steps=30)
        return self._solver.solve(guess, *targets)

    def centre_of_mass(self, pose: SolverPose, joints: Floats) -> Vector3:
        """The centre of the links' masses, in odom."""
        configuration = np.concatenate([pose.base, to_quaternion(pose.rotation), joints])
        x, y, z = pin.centerOfMass(self._robot.model, self._data, configuration).tolist()
        return x, y, z

    def _change(self, settings: Any, phase: float, pose: SolverPose, joints: Floats) -> Floats:
        """How far the base, in its own frame, and the joints move in the next _NUDGE."""
        later = self.pose(settings, phase + _NUDGE)
        back = pose.rotation.T
        change: Floats = np.concatenate(
            [
                back @ np.subtract(later.base, pose.base),
                pin.log3(back @ later.rotation),
                self.joints_for(later, joints)[0] - joints,
            ]
        )
        return change if abs(change).max() < _JUMP else np.zeros_like(change)

    def _refuse_unreachable(self, settings: GaitSettings) -> None:
        robot = self._robot
        phases = [index / _SAMPLES for index in range(_SAMPLES)]
        phases += [corner + side for corner in self.corners(settings) for side in (-1e-6, 1e-6)]
        for phase in map(frac, phases):
            joints, reached = self.joints_for(self.pose(settings, phase))
            room = np.minimum(joints - robot.lower, robot.upper - joints)
            tightest = int(room.argmin())
            if not reached:
                fault = "a leg cannot reach its foot"
            elif room[tightest] < _RESERVE:
                degrees = math.degrees(joints[tightest])
                fault = f"{robot.joint_names[tightest]} would be out of range at {degrees:.0f}°"
            else:
                continue
            raise SettingsError(
                f"in {settings.gait}, {fault} at phase {phase:.2f}; "
                "change height, or reduce step, lift or the tilt",
                setting="gait",
            )
