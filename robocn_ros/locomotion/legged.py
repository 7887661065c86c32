"""Preview walking: a linear inverted pendulum whose DCM follows footsteps planned a second ahead.

It needs no sensor. See Englsberger, Ott and Albu-Schäffer, "Three-dimensional bipedal walking
control based on divergent component of motion", 2015.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Protocol, cast

import numpy as np

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.arrays import Floats
from robocn_ros.core.errors import SettingsError
from robocn_ros.core.state import Behaviour, Decision, Level, Notice, State
from robocn_ros.estimation.imu import ImuErrors
from robocn_ros.locomotion.command import Mode, Twist
from robocn_ros.locomotion.envelope.envelope import Envelope
from robocn_ros.locomotion.envelope.limiter import CommandLimiter
from robocn_ros.locomotion.envelope.sampling import PlannerParts, check_height, finish, rest_height
from robocn_ros.locomotion.footsteps.planner import FootstepPlanner
from robocn_ros.locomotion.gait.schedule import ROCKING, standard_gaits
from robocn_ros.locomotion.gait.settings import CUSTOM, GaitSettings, Style
from robocn_ros.locomotion.joint_guard import CommandGuard, JointGuard
from robocn_ros.locomotion.motion import Manoeuvre, Mobility, Motion, Situation
from robocn_ros.locomotion.preview.feedback.stabilizer import Stabilizer
from robocn_ros.locomotion.preview.lipm import LipmModel
from robocn_ros.locomotion.preview.pose import Pose, Poser
from robocn_ros.locomotion.preview.reporting import Reporter
from robocn_ros.locomotion.preview.servo_feedforward import ServoFeedforward
from robocn_ros.locomotion.preview.steering import Steering
from robocn_ros.locomotion.preview.whole_body import WholeBody
from robocn_ros.model.robot import Robot

_AT_REST = 0.02  # rad/s
_OFF_PLAN = 0.15  # rad
_SLIVER = 0.05  # of the step before


class PoseOverlay(Protocol):
    """Reshapes the walk's pose, for a manoeuvre that starts and ends in the stance."""

    def reshape(self, pose: Pose, dt: float, still: bool) -> Pose:
        """The pose to take `dt` later, in place of `pose`. `still`: that one has come to rest."""

    def drop(self) -> None:
        """Go back to the stance at once: the robot was found somewhere else."""


class LeggedMotion(Motion):
    """Walks to a twist, with planted feet and a body that sways to stay balanced.

    Attributes:
        parts: The planner's parts, for rehearsals.
    """

    def __init__(self, robot: Robot, settings: GaitSettings, style: Style | None = None) -> None:
        style = style or Style()
        body = LipmModel(robot)
        roll, pitch = settings.roll_limit, settings.pitch_limit
        self._attitude_limits = {
            "roll_limit": style.roll_limit if roll is None else roll,
            "pitch_limit": style.pitch_limit if pitch is None else pitch,
        }
        poser = Poser(robot, body, **self._attitude_limits)
        self.parts = PlannerParts(
            robot, body, FootstepPlanner(body, style.heel_toe), poser, WholeBody(robot, body)
        )
        self._gaits = style.gaits or standard_gaits(len(robot.legs))
        if body.rocks:
            self._gaits = {**self._gaits, "walk": ROCKING}
        self._limiter = CommandLimiter(
            self.parts, settings, self._gaits, style.heel_toe and body.has_soles
        )
        self._check_height(settings)
        lowest = finish(self._limiter.search(settings).lowest_height())
        self._steering = Steering(self.parts, self._limiter, max(lowest, rest_height(robot)))
        self._imu = ImuErrors(robot)
        self._reporter = Reporter(self.parts)
        self._commands = CommandGuard(robot)
        self._feedforward = ServoFeedforward(self.parts, settings)
        self._may_react = settings.reactive is not False and body.has_soles and not body.rocks
        self._manoeuvres: dict[Behaviour, Manoeuvre] = {}
        self._owed = 0.0
        self._stand()
        self._sent = self._wanted

    def _stand(self) -> None:
        robot, body = self.parts.robot, self.parts.whole_body
        self._joints = JointGuard(robot)
        self._stabilizer: Stabilizer | None = None
        pose = self._steering.pose()
        joints = self._joints.limit(body.reach(pose, robot.stance, steps=30)[0], 0.0)
        body.reach(pose, joints)
        self._frame = body.frame(pose, joints, None, 0.0)
        self._forces = body.forces(self._frame, self._frame, self._frame)
        self._wanted = self._feedforward.commands(self._frame, self._forces, self._imu)

    def offer(self, behaviour: Behaviour, manoeuvre: Manoeuvre) -> None:
        """Add one of the machine's own behaviours."""
        self._manoeuvres[behaviour] = manoeuvre

    def manoeuvres(self) -> Mapping[Behaviour, Manoeuvre]:
        """See Motion.manoeuvres."""
        return self._manoeuvres

    def step(self, situation: Situation, overlay: PoseOverlay | None = None) -> Decision:
        """See Motion.step."""
        time, dt, _, measurement = situation[:4]
        joints = measurement.joints
        if joints and self._commands.ramp.starts_at(measurement):
            self._rejoin(joints.positions, overlay)
        # A sliver of a step after a long one would turn the solver's rounding into acceleration.
        self._owed += dt
        if dt > 0.0 and self._owed > _SLIVER * self._frame.dt:
            self._advance(situation, self._owed, overlay)
            self._owed = 0.0
        self._sent = self._commands.limit(self._wanted, measurement, dt)
        settled = self._still() and not self._commands.ramp.active
        plan = self._steering.plan
        phase = plan.contact_phase.phase(plan.elapsed)
        reference = self._reporter.reference(
            time, phase, self._frame, self._forces, self._feedforward.torques, settled
        )
        return Decision(reference, self._feedforward.motors(self._sent), self._notices())

    def take_over(self, state: State) -> None:
        """See Motion.take_over. It comes to a stand where the robot is."""
        x, y, heading = state.footprint
        self._steering.stand_at_once()
        self._steering.stand_at(complex(x, y), heading)
        self._imu, self._reporter = ImuErrors(self.parts.robot), Reporter(self.parts)
        self._feedforward.forget_lean()
        self._stand()
        self._sent = self._feedforward.targets(state)
        self._commands.start_from(self._sent, self._wanted)

    def _advance(self, situation: Situation, dt: float, overlay: PoseOverlay | None) -> None:
        time, _, command, measurement = situation[:4]
        steering = self._steering
        self._imu.update(measurement.imu, time, dt, self._frame.pose.rotation)
        self._reporter.slipped(self._imu.slip, self._frame.pose.sway.place)
        ramping = self._commands.ramp.active or self._commands.ramp.starts_at(measurement)
        joints, felt = measurement.joints, situation.joints_measured
        if joints and felt and not ramping:
            self._feedforward.learn(self._sent - joints.positions, dt)
        self._limiter.look_into(cast(GaitSettings, command.settings), dt, self.drives_motors)
        if self._limiter.changing:
            self._limiter.bring_in(steering.plan.coming_twist, steering.in_posture)
        mode = Mode.STAND if ramping else command.mode
        estimate, errors = situation.estimate, None
        if self._may_react and estimate and self._imu.fresh and not (ramping or overlay):
            if self._stabilizer is None:
                torque = command.settings.control == "torque"
                self._stabilizer = Stabilizer(self.parts, steering.plan, torque=torque)
            if steering.plan.standing:
                free = command.settings.frequency is None
                self._stabilizer.choose_pace(self._limiter.envelope.parameters, free=free)
            errors = self._stabilizer.measure(estimate, self._frame, dt, felt=felt)
        steering.advance(dt, command.twist, command.body_pose, mode, self._imu, self._stabilizer)
        pose = steering.pose()
        if self._stabilizer is not None:
            pose = self._stabilizer.reshape(steering.plan, pose, errors, dt)
        if overlay is not None:
            pose = overlay.reshape(pose, dt, steering.still and not ramping)
        self._move(pose, dt)
        imu = self._imu if errors is None else None
        self._wanted = self._feedforward.commands(self._frame, self._forces, imu)

    def _rejoin(self, found: Floats, overlay: PoseOverlay | None) -> None:
        """A robot that is still on its plan finishes its step. One that is not starts afresh."""
        astray = np.abs(found - self._frame.configuration[7:])[self.parts.robot.actuated].max()
        if astray > _OFF_PLAN:
            if overlay is not None:
                overlay.drop()
            self._steering.stand_at_once()
            self._stand()

    def _still(self) -> bool:
        if self._stabilizer is not None:  # which never quite holds the joints still
            return self._steering.still and self._stabilizer.calm
        # The plan stands from the instant of the last landing; the joints show it a tick later.
        return self._steering.still and bool(np.abs(self._frame.velocity[6:]).max() < _AT_REST)

    def _move(self, pose: Pose, dt: float) -> None:
        body, before = self.parts.whole_body, self._frame
        previous = before.configuration[7:]
        joints, reached = body.reach(pose, previous + before.velocity[6:] * dt)
        if not reached:
            joints = self._nearest_reach(pose, previous)
        self._frame = body.frame(pose, self._joints.limit(joints, dt), before, dt)
        self._forces = body.forces(self._frame, before, self._frame)

    def _nearest_reach(self, pose: Pose, previous: Floats) -> Floats:
        """Out of reach, a leg waits where it is: Newton's steps there could fold it backward."""
        body = self.parts.whole_body
        joints = body.reach(pose, previous)[0]
        lost = body.solver.missed() | (body.solver.dexterity() <= 0.0)
        for leg, is_lost in zip(self.parts.robot.legs, lost, strict=True):
            if is_lost:
                joints[list(leg.joints)] = previous[list(leg.joints)]
        return joints

    def _notices(self) -> list[Notice]:
        envelope = self._limiter.envelope
        notices = list(self._steering.notices)
        for text in envelope.problems + envelope.adjustments + self._limiter.refusals:
            notices.append(Notice(Level.WARN, "gait", text))
        if self._imu.notice:
            notices.append(self._imu.notice)
        return notices

    def envelope(self, settings: GaitSettings) -> Envelope:
        """What the robot can follow with these settings."""
        return finish(self._limiter.searched(settings))

    def _check_height(self, settings: GaitSettings) -> None:
        height = settings.height or self.parts.lipm.hip_height
        check_height(self.parts, self._limiter.envelope.parameters._replace(height=height))

    def check_change(self, old: MachineSettings, new: MachineSettings) -> None:
        """See Motion.check_change."""
        if new.phase != old.phase:
            raise SettingsError(
                "the smooth motion keeps its own; scrub with smooth:=false", setting="phase"
            )
        show_only = self._limiter.search(cast(GaitSettings, new)).show_only()
        if show_only and self.drives_motors:
            raise SettingsError(f"motors could not follow this: {show_only}", setting="gait")
        self._check_height(cast(GaitSettings, new))

    def gaits(self) -> tuple[str, ...]:
        """See Motion.gaits."""
        return (*self._gaits, CUSTOM)

    def resolved(self, settings: MachineSettings) -> dict[str, Any]:
        """See Motion.resolved."""
        parameters = self.envelope(cast(GaitSettings, settings)).parameters
        names = ("frequency", "height", "step", "lift", "inset")
        robot = self.parts.robot
        stiffness = float(robot.stiffness[robot.legs[0].joints[0]])
        fitted = {name: getattr(parameters, name) for name in names}
        return {**fitted, **self._attitude_limits, "joint_stiffness": stiffness}

    def mobility(self) -> Mobility:
        """See Motion.mobility. The plan is fixed some way ahead, and then for a part of a cycle."""
        envelope = self._limiter.envelope
        speeds = Twist(*(min(ahead.most, back.most) for ahead, back in envelope.twist))
        cycle = 1.0 / (envelope.parameters.frequency or 1.0)
        return Mobility(speeds, 2.0 * self.parts.lipm.beat + 0.28 * cycle)

    def problems(self) -> list[str]:
        """See Motion.problems."""
        own = [problem for each in self._manoeuvres.values() for problem in each.problems()]
        return [*self._limiter.envelope.problems, *own]

    def restart(self) -> None:
        """See Motion.restart."""
        self._commands.ramp.restart()
