"""Torque feedforward: what servos must be told beyond the planned joints, to get there."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.arrays import Floats
from robocn_ros.core.geometry import clamp
from robocn_ros.core.state import MotorCommand, State
from robocn_ros.estimation.imu import ImuErrors
from robocn_ros.estimation.servo_model import SagFit
from robocn_ros.locomotion.envelope.sampling import PlannerParts
from robocn_ros.locomotion.motor_gains import motor_gains
from robocn_ros.locomotion.preview.pose import Pose
from robocn_ros.locomotion.preview.whole_body import Forces, Frame
from robocn_ros.model.support import balanced, nearest_in

_LARGEST_SAG = 0.25  # rad: more means that joint_stiffness is wrong
# The ZMP moves toward a lean by these, in hip heights for each radian and each radian a beat.
_LEAN_GAIN, _LEAN_RATE_GAIN = 0.5, 2.0
# A swinging foot makes up this much of the height that a lean takes from it, and gives it back
# over this many beats after landing.
_GROUND_FOLLOWING, _GIVING_BACK = 0.6, 0.4
# Under the stabiliser, in beats. A torque motor's kp is cut until kd ÷ kp is this long, since a
# stiffer leg bounces; and the torque for accelerations, which then hold sensor noise, is smoothed.
_DAMPING_TIME, _SMOOTHING = 0.2, 0.06
_LARGEST_RAISE = 0.1  # of the hip height


class ServoFeedforward:
    """Adds to each joint the error that its servo needs to make the planned torque.

    Attributes:
        torques: What the last commands ask of the motors.
    """

    def __init__(self, parts: PlannerParts, settings: MachineSettings) -> None:
        self._parts, self._impedance = parts, settings.control == "torque"
        self._gains = stiffness, damping = motor_gains(parts.robot, settings)
        is_on = float(self._impedance or settings.joint_stiffness != 0.0)
        self._give, self._lag = is_on / stiffness, is_on * damping / stiffness
        self._give *= parts.robot.actuated
        # A round foot rolls on as its leg leans, and would carry the body ahead of the plan.
        self._rolls = bool(is_on) and parts.lipm.rolls
        self._raised = [0.0] * len(parts.robot.legs)
        self.torques = self._sag = self._velocity = np.zeros(len(stiffness))
        self._fit = SagFit(len(stiffness))
        self._yielding = np.minimum(stiffness, damping / (_DAMPING_TIME * parts.lipm.beat))
        self._smoothed: Floats | None = None

    def forget_lean(self) -> None:
        """Stop making up for a lean that ended with the last walk."""
        self._raised = [0.0] * len(self._raised)

    def learn(self, servo_errors: Floats, dt: float) -> None:
        """Correct the stiffness and the weight from each servo's command less its position."""
        if not self._impedance:  # Torque motors apply the gains that they are told.
            self._fit.learn(self._sag, servo_errors, dt)

    def commands(self, frame: Frame, forces: Forces, imu: ImuErrors | None) -> Floats:
        """The joint targets for a frame. With `imu`, they also push back against a lean.

        It is None while the stabiliser does that.
        """
        if self._impedance and imu is None:
            forces = self._smooth(forces, frame.dt)
        else:
            self._smoothed = None
        lean, lean_rate = (imu.lean, imu.lean_rate) if imu else (0j, 0j)
        shares = self._against_lean(frame.pose, lean, lean_rate)
        self.torques = self._parts.whole_body.planned_torques(frame, forces, shares)
        self._sag = self.torques * self._give
        sag = np.minimum(np.maximum(self._sag * self._fit.scale, -_LARGEST_SAG), _LARGEST_SAG)
        # The frame's velocity is the mean since the frame before, and so half a tick old.
        self._velocity = velocity = frame.velocity[6:] + forces.accelerations * (frame.dt / 2)
        wanted: Floats = frame.configuration[7:] + sag + self._lag * self._fit.scale * velocity
        moves = self._parts.lipm.rolled(frame.pose.reaches) if self._rolls else None
        if (lean or any(self._raised)) and not self._parts.lipm.rocks:
            raised = self._landing_on_time(frame, lean)
            moves = raised if moves is None else moves + raised
        return wanted if moves is None else wanted + self._parts.whole_body.solver.nudge(moves)

    def motors(self, targets: Floats) -> MotorCommand:
        """Servo targets as a command. Torque motors get the same torque, in its own three parts."""
        if not self._impedance:
            return MotorCommand.for_servos(targets, self._gains)
        efforts = np.clip(self.torques, -self._parts.robot.effort, self._parts.robot.effort)
        positions = targets - efforts * self._give - self._lag * self._velocity
        kp, kd = self._gains
        kp = kp if self._smoothed is None else self._yielding
        return MotorCommand(positions, self._velocity, efforts, kp, kd, impedance=True)

    def targets(self, state: State) -> Floats:
        """The servo targets that would keep up the torques of another motion's last tick."""
        motors, joints = state.motors, state.joint_positions
        if motors is None or not motors.impedance:
            return joints if motors is None else motors.positions
        targets: Floats = (
            joints + (motors.efforts + motors.kp * (motors.positions - joints)) * self._give
        )
        return targets

    def _smooth(self, forces: Forces, dt: float) -> Forces:
        was = forces.unsupported if self._smoothed is None else self._smoothed
        share = dt / (dt + _SMOOTHING * self._parts.lipm.beat)
        self._smoothed = was + (forces.unsupported - was) * share
        return forces._replace(unsupported=self._smoothed, accelerations=0.0 * was)

    def _against_lean(self, pose: Pose, lean: complex, lean_rate: complex) -> Sequence[float]:
        """Move the weight toward a lean, as far as the soles allow, so the ankles push back."""
        body, corners = self._parts.lipm, pose.contact_phase.corners
        if not (lean and body.has_soles and pose.contact_phase.support):
            return pose.shares
        push = (_LEAN_GAIN * lean + _LEAN_RATE_GAIN * body.beat * lean_rate) * body.hip_height
        planned = sum(share * corner for share, corner in zip(pose.shares, corners, strict=True))
        moved = nearest_in(pose.contact_phase.support, planned + push)
        return balanced(pose.shares, corners, planned + 0.9 * (moved - planned))

    def _landing_on_time(self, frame: Frame, lean: complex) -> Floats:
        """A foot that lands early kicks the body the other way, and a trot then rocks."""
        pose, body = frame.pose, self._parts.lipm
        most = _LARGEST_RAISE * body.hip_height
        catching = 1.0 - math.exp(-frame.dt / (0.05 * body.beat))
        giving = math.exp(-frame.dt / (_GIVING_BACK * body.beat))
        for leg, (swing, sole) in enumerate(
            zip(pose.contact_phase.swings, pose.soles, strict=True)
        ):
            raised = self._raised[leg]
            if swing:
                drop = (lean.conjugate() * (sole.place - pose.sway.place)).real
                raised += (clamp(_GROUND_FOLLOWING * drop, -most, most) - raised) * catching
            else:
                raised *= giving
            self._raised[leg] = raised if abs(raised) > 1e-9 else 0.0
        moves: Floats = np.array(self._raised)[:, None].dot(pose.rotation[2:])
        return moves
