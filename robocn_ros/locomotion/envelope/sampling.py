"""Gait cycle sampling: one steady cycle with no physics, by the code that drives the motors."""

from __future__ import annotations

import cmath
from collections.abc import Generator
from typing import NamedTuple, TypeVar

import numpy as np
import pinocchio as pin

from robocn_ros.core.errors import SettingsError
from robocn_ros.core.geometry import frac, signed_distance
from robocn_ros.core.state import NO_SUPPORT
from robocn_ros.locomotion.command import Twist
from robocn_ros.locomotion.envelope.limit_usage import Cycle
from robocn_ros.locomotion.footsteps.contact_phase import GaitParameters, Goal
from robocn_ros.locomotion.footsteps.planner import STILL, FootstepPlanner
from robocn_ros.locomotion.preview.dcm_planner import DcmPlanner
from robocn_ros.locomotion.preview.lipm import LipmModel
from robocn_ros.locomotion.preview.pose import Pose, Poser, Posture
from robocn_ros.locomotion.preview.whole_body import Frame, WholeBody
from robocn_ros.model.robot import Robot

_Result = TypeVar("_Result")
Work = Generator[None, None, _Result]
"""A computation that pauses after about one tick's worth, so that a caller can spread it out."""

MARCH = Twist(vx=1e-9)
"""Stepping on the spot."""

_ANY_SPEED = Twist(1.0, 1.0, 1.0)


def check_height(parts: PlannerParts, parameters: GaitParameters) -> None:
    """Raise SettingsError unless the robot can stand at the gait's height."""
    robot, body = parts.robot, parts.whole_body
    joints, reached = body.reach(standing_pose(parts, parameters), robot.stance, steps=30)
    beyond = (joints < robot.lower - 1e-6) | (joints > robot.upper + 1e-6)
    if not reached or body.solver.dexterity().min() < 0.1:
        cause = "the legs do not reach"
    elif beyond.any():
        cause = f"{robot.joint_names[int(beyond.argmax())]} would be out of range"
    else:
        return
    usual = f"it stands at {robot.hip_height:.3g}"
    raise SettingsError(f"at {parameters.height:g} m {cause}; {usual}", setting="height")


def rest_height(robot: Robot) -> float:
    """The hips' height in the robot's rest pose."""
    data = robot.model.createData()
    pin.framesForwardKinematics(robot.model, data, robot.upright_configuration(robot.rest))
    drops = [leg.hip[2] - data.oMf[leg.frame].translation[2] + leg.radius for leg in robot.legs]
    return float(np.mean(drops))


def finish(work: Work[_Result]) -> _Result:
    """Do all of a computation now."""
    while True:
        try:
            next(work)
        except StopIteration as done:
            result: _Result = done.value
            return result


class PlannerParts(NamedTuple):
    """The parts of the planner, set up for one robot."""

    robot: Robot
    lipm: LipmModel
    footsteps: FootstepPlanner
    poser: Poser
    whole_body: WholeBody


class CycleSample(NamedTuple):
    """A cycle, the frames it was read from, and the least margin that its plan aimed for."""

    cycle: Cycle
    frames: list[Frame]
    planned_margin: float


def standing_pose(parts: PlannerParts, parameters: GaitParameters) -> Pose:
    """The robot standing at the gait's height."""
    omega = parts.whole_body.omega(parameters.height)
    first = parts.footsteps.standing(0j, 0.0, parameters)
    plan = DcmPlanner(parts.footsteps, first, Goal(parameters, STILL, _ANY_SPEED), omega)
    return parts.poser.pose(plan, Posture(parameters.height), omega)


def _steady_plan(
    parts: PlannerParts, parameters: GaitParameters, twist: Twist, omega: float
) -> Work[DcmPlanner]:
    """A plan that has walked at `twist` until its feet and its sway repeat."""
    footsteps, goal = parts.footsteps, Goal(parameters, twist, _ANY_SPEED)
    contact_phase = footsteps.after(footsteps.standing(0j, 0.0, parameters), goal)
    if parameters.schedule.steps:
        frequency = footsteps.frequency_for(twist, parameters)
        contact_phase = contact_phase._replace(
            end=contact_phase.end._replace(twist=twist, frequency=frequency)
        )
        first_phase = contact_phase.end.phase
        while contact_phase.end.phase < first_phase + parameters.schedule.duty:
            contact_phase = footsteps.after(contact_phase, goal)
            yield
    plan = DcmPlanner(footsteps, contact_phase, goal, omega)
    settled = contact_phase.end.time + 5.0 / omega
    while plan.contact_phase.start.time < settled:
        plan.advance(_left(plan), goal, omega)
        yield
    return plan


def _left(plan: DcmPlanner) -> float:
    """Seconds until just inside the next segment."""
    return plan.contact_phase.end.time - plan.contact_phase.start.time - plan.elapsed + 1e-9


def sample_gait_cycle(
    parts: PlannerParts, parameters: GaitParameters, twist: Twist, per_swing: int = 8
) -> Work[CycleSample]:
    """Sample one cycle at `twist`, at every change of support and `per_swing` times a swing."""
    body, schedule = parts.whole_body, parameters.schedule
    twist = twist if schedule.steps else STILL
    omega, posture = body.omega(parameters.height), Posture(parameters.height)
    goal = Goal(parameters, twist, _ANY_SPEED)
    plan = yield from _steady_plan(parts, parameters, twist, omega)

    frames: list[Frame] = []
    phases: list[float] = []
    dexterity = []
    joints, dt, planned_margin = parts.robot.stance, 0.0, parameters.inset
    # Two frames lead in and one leads out, so that every sample has central differences.
    while len(frames) < 4 or (schedule.steps and phases[-1] < phases[2] + 1.0 - 1e-4):
        contact_phase = plan.contact_phase
        pose = parts.poser.pose(plan, posture, omega)
        joints, reached = body.reach(pose, joints)
        dexterity.append(body.solver.dexterity())
        if not reached:
            dexterity[-1][dexterity[-1].argmin()] = 0.0
            joints = parts.robot.stance
        frames.append(body.frame(pose, joints, frames[-1] if frames else None, dt))
        phases.append(contact_phase.phase(plan.elapsed))
        aim = (contact_phase.end.zmp.real, contact_phase.end.zmp.imag)
        inside = (
            signed_distance(aim, contact_phase.support) if len(contact_phase.support) > 2 else 0.0
        )
        planned_margin = min(planned_margin, inside)
        swings = (contact_phase.end.phase - contact_phase.start.phase) / max(
            1.0 - schedule.duty, 1e-9
        )
        pieces = max(1, round(swings * per_swing))
        dt = min((contact_phase.end.time - contact_phase.start.time) / pieces + 1e-9, _left(plan))
        plan.advance(dt, goal, omega)
        yield

    rows = []
    for index in range(2, len(frames) - 1):
        rows.append(
            (frac(phases[index]), dexterity[index], *_read(parts, *frames[index : index + 2]))
        )
        yield
    phase, dexterous, contacts, feet, positions, velocities, efforts, margins, zmp_margins = map(
        np.array, zip(*rows, strict=True)
    )
    seconds = np.cumsum([frame.dt for frame in frames[2:-1]]) - frames[2].dt
    cycle = Cycle(
        seconds,
        phase,
        contacts,
        feet,
        dexterous,
        positions,
        velocities,
        efforts,
        margins,
        zmp_margins,
    )
    return CycleSample(cycle, frames[2:-1], planned_margin if planned_margin > 1e-6 else 0.0)


def _read(parts: PlannerParts, frame: Frame, following: Frame) -> tuple[object, ...]:
    pose, support = frame.pose, frame.pose.contact_phase.support
    forces = parts.whole_body.forces(frame, frame, following)
    margin = signed_distance(forces.com[:2], support) if support else NO_SUPPORT
    zmp = forces.zmp
    turn = cmath.rect(1.0, -pose.sway.heading)
    return (
        [float(swing is None) for swing in pose.contact_phase.swings],
        [(sole.place - pose.sway.place) * turn for sole in pose.soles],
        frame.configuration[7:],
        frame.velocity[6:],
        parts.whole_body.exact_torques(frame, forces),
        margin,
        NO_SUPPORT if zmp is None else signed_distance((zmp.real, zmp.imag), support),
    )
