"""A Robot as a physics engine needs it: rigid bodies, what touches the floor, and servos."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import Flags, Floats, Indices
from robocn_ros.core.errors import DriverError, SettingsError
from robocn_ros.core.state import MotorCommand, State
from robocn_ros.drivers.sim.settings import START_ROLLS, TrialSettings
from robocn_ros.model.description import Solid, moved
from robocn_ros.model.robot import Leg, Robot
from robocn_ros.terrain.courses.course import Course

_SHORT_BY = 0.01  # of the leg's length
_LEAST_RADIUS = 0.01  # of the leg's length
_DIRECTIONS = 600
PHYSICS_STEP = 0.001
"""Seconds in one step of either engine."""


class Collider(NamedTuple):
    """A shape on one rigid body.

    Attributes:
        body: The joint of Robot.model that moves it.
        link: The link that it belongs to.
        solid: Its `origin` is in the body's frame.
        hull: A mesh's outermost vertices, in the solid's own frame.
    """

    body: int
    link: str
    solid: Solid
    hull: Floats | None = None

    def lowest(self, body_pose: Any) -> float:
        """The height of its lowest point, given the body's Pinocchio placement."""
        if self.hull is None:
            balls = self.solid.balls()
        else:
            balls = moved(np.insert(self.hull, 3, 0.0, axis=1), self.solid.origin)
        return float((moved(balls, body_pose.homogeneous) @ (0, 0, 1, -1)).min())


def robot_colliders(robot: Robot) -> list[Collider]:
    """The file's collision shapes, or its visual ones if it has none, completed where need be.

    A foot whose shapes do not reach the ground gets the ball or the sole that its Leg describes.
    """
    model = robot.model
    colliders = list(link_shapes(robot, "collisions")) or list(link_shapes(robot, "visuals"))
    data = model.createData()
    pin.framesForwardKinematics(model, data, robot.upright_configuration(robot.stance))
    for leg in robot.legs:
        body = model.frames[leg.frame].parentJoint
        ground = data.oMf[leg.frame].translation[2] - leg.radius
        carried = set(model.subtrees[body])
        heights = [each.lowest(data.oMi[each.body]) for each in colliders if each.body in carried]
        if min(heights, default=math.inf) > ground + _SHORT_BY * leg.length:
            colliders += _from_leg(robot, leg)

    # A body that has fallen should lie on the floor, and a chain with no shapes must too.
    bare = range(1, model.njoints) if not colliders else {1} - {each.body for each in colliders}
    links = [robot.root_link, *(joint.child for joint in robot.description.moving)]
    radius = max(0.04 * robot.description.span(), 0.005)
    for body in bare:
        centre = pin.SE3(np.eye(3), model.inertias[body].lever).homogeneous
        colliders.append(Collider(body, links[body - 1], Solid("sphere", centre, (radius,))))
    return colliders


def link_shapes(robot: Robot, which: Literal["collisions", "visuals"]) -> Iterator[Collider]:
    """Those shapes of every link, a mesh as its convex hull."""
    for name, link in robot.description.links.items():
        frame = robot.model.frames[robot.link_frame(name)]
        for solid in getattr(link, which):
            placed = dataclasses.replace(solid, origin=frame.placement.homogeneous @ solid.origin)
            if solid.kind != "mesh":
                yield Collider(frame.parentJoint, name, placed)
            elif (hull := _outermost(solid.vertices())) is not None:
                yield Collider(frame.parentJoint, name, placed, hull)


def _outermost(vertices: Floats) -> Floats | None:
    """The farthest vertex in each of many directions; None for a mesh that is flat or unread."""
    vertices = np.unique(vertices, axis=0)
    if len(vertices) < 4:
        return None
    turns = np.arange(_DIRECTIONS) * math.pi * (3 - math.sqrt(5))
    heights = np.linspace(-1.0, 1.0, _DIRECTIONS)
    rings = np.sqrt(1 - heights**2)
    directions = np.column_stack([rings * np.cos(turns), rings * np.sin(turns), heights])
    hull = vertices[sorted({int((vertices @ each).argmax()) for each in directions})]
    extents = np.linalg.svd(hull - hull.mean(axis=0), compute_uv=False)
    return hull if len(hull) >= 4 and extents[2] > max(1e-3 * extents[0], 1e-4) else None


def _from_leg(robot: Robot, leg: Leg) -> Iterator[Collider]:
    frame = robot.model.frames[leg.frame]
    radius = max(leg.radius, _LEAST_RADIUS * leg.length)
    for x, y in leg.patch:
        centre = pin.SE3(np.eye(3), np.array([x, y, radius - leg.radius]))
        ball = Solid("sphere", (frame.placement * centre).homogeneous, (radius,))
        yield Collider(frame.parentJoint, leg.foot, ball)


@dataclass(frozen=True, eq=False)
class PhysicsBody:
    """Links joined by fixed joints are one body, numbered as the joint of `model` that moves it.

    Attributes:
        model: Robot.model with the payload on board.
        foot_frames: The frame of `model` for each of Robot.feet.
        foot_of: For each body, the foot that it is part of, or -1.
        stiffness, damping: The gains that the servos really have.
        first_q, first_targets: The pose to spawn in, clear of the floor, and the targets to hold.
        course: The terrain round it.
    """

    robot: Robot
    model: Any
    colliders: tuple[Collider, ...]
    foot_frames: tuple[int, ...]
    foot_of: Indices
    stiffness: Floats
    damping: Floats
    first_q: Floats
    first_targets: Floats
    course: Course

    def servo_command(self, targets: Floats) -> MotorCommand:
        """What position servos make of their targets."""
        return MotorCommand.for_servos(targets, (self.stiffness, self.damping))

    def applied(self, motors: MotorCommand) -> MotorCommand:
        """All five fields as the motors apply them. Raises DriverError for a command unfit."""
        robot = self.robot
        fields = motors[:5] if motors.impedance else motors[:1]
        for values in fields:
            if np.shape(values) != robot.stance.shape:
                raise DriverError(f"{np.size(values)} targets for {len(robot.joint_names)} joints")
        table = np.where(robot.actuated, fields, 0.0)
        if not np.isfinite(table).all():
            flawed = np.asarray(~np.isfinite(table).all(axis=0))
            raise DriverError(f"the target is not finite for {self._names(flawed)}")
        if not motors.impedance:
            return self.servo_command(table[0])
        if table[3:].min() < 0.0:
            raise DriverError(f"kp or kd is negative for {self._names(table[3:].min(axis=0) < 0)}")
        positions, velocities, efforts, kp, kd = table
        return MotorCommand(positions, velocities, efforts, kp, kd, impedance=True)

    def _names(self, joints: Flags) -> str:
        return ", ".join(self.robot.joint_names[index] for index in np.flatnonzero(joints))


def physics_body(
    robot: Robot, first_state: State, joint_stiffness: float | None, trial: TrialSettings
) -> PhysicsBody:
    """Work out what both engines are given."""
    model = pin.Model(robot.model)
    model.inertias[1].mass += trial.payload
    data = model.createData()
    q = np.concatenate(
        [first_state.base_position, first_state.base_orientation, first_state.joint_positions]
    )
    if roll := START_ROLLS[trial.start_pose]:
        if robot.guided:
            raise SettingsError("a robot on a guide cannot lie down", setting="start_pose")
        rolled = pin.SE3(pin.exp3(np.array([roll, 0.0, 0.0])), np.zeros(3))
        q[:7] = pin.SE3ToXYZQUAT(rolled * pin.XYZQUATToSE3(np.append(np.zeros(3), q[3:7])))
    pin.forwardKinematics(model, data, q)
    colliders = robot_colliders(robot)
    q[2] -= min(0.0, *(each.lowest(data.oMi[each.body]) for each in colliders))
    foot_frames = tuple(leg.frame for leg in robot.legs) or tuple(map(robot.link_frame, robot.feet))
    stiffness, damping = robot.servo_gains(joint_stiffness)
    motors = first_state.motors
    return PhysicsBody(
        robot=robot,
        model=model,
        colliders=tuple(colliders),
        foot_frames=foot_frames,
        foot_of=_foot_of(model, foot_frames),
        stiffness=stiffness * (1.0 + trial.stiffness_error),
        damping=damping,
        first_q=q,
        first_targets=q[7:] if motors is None else np.where(robot.actuated, motors.positions, 0.0),
        course=trial.course(robot),
    )


def _foot_of(model: Any, foot_frames: tuple[int, ...]) -> Indices:
    """A foot is the body that carries its frame, with any toes that hang from it."""
    own = {model.frames[frame].parentJoint: foot for foot, frame in enumerate(foot_frames)}
    foot_of = np.full(model.njoints, -1, dtype=np.intp)
    for joint in range(1, model.njoints):
        foot_of[joint] = own.get(joint, foot_of[model.parents[joint]])
    return foot_of
