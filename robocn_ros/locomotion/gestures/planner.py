"""Finding a gesture's keyframes, by trying poses from the best looking to the most modest."""

from __future__ import annotations

import cmath
import itertools
import math
from collections.abc import Iterable, Sequence

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import Floats
from robocn_ros.core.errors import RobocnError
from robocn_ros.core.geometry import signed_distance
from robocn_ros.locomotion.command import BodyPose, Keyframe
from robocn_ros.locomotion.envelope.limit_usage import Binding, Limit
from robocn_ros.locomotion.envelope.sampling import Work
from robocn_ros.locomotion.gestures.planted_body import Offsets, PlantedBody
from robocn_ros.model.description import moved
from robocn_ros.model.robot import Robot
from robocn_ros.model.support import pressure_point

# Lengths are in hip heights.
_INSETS = (0.2, 0.1)
_LEAST_MARGIN = 0.04
_LARGEST_MISS = 0.03
_TRUNK_CLEARANCE, _JOINT_CLEARANCE = 0.06, 0.14
_RANGE_RESERVE = 0.05  # rad
_LEAST_DEXTERITY = 0.15
_TORQUE_ALLOWED = 0.9
_BALANCING_ROUNDS = 6
_SAMPLES = 3  # along each stretch of a route
_HIND_DROPS, _FORE_RISES = (0.6, 0.5, 0.4, 0.3, 0.2), (0.1, 0.0)
_STEEPEST_SIT = 0.6  # rad
_WAVE_ANGLES = (1.3, 1.05, 0.8, 0.55)  # rad, by which the leg swings forward from its stance
_STROKE = 0.18  # rad, each way
_LOWEST_WAVE = 0.06
_CROUCHES = (0.0, 0.12, 0.25, 0.4)


class UnreachablePoseError(RobocnError):
    """No pose does what was asked. The message names a limit that stood in the way."""


class GesturePlanner:
    """Each search starts from the keyframe that is held now, and checks the whole way from it.

    Attributes:
        body: Plant it in the stand that the keyframes will be offsets from.
    """

    def __init__(self, robot: Robot) -> None:
        self.body = PlantedBody(robot)
        self._robot, self._size = robot, robot.hip_height
        self._data = robot.model.createData()
        self._trunk = int(robot.model.parents[robot.legs[0].joints[0] + 2])
        frames = {
            link: robot.model.frames[robot.link_frame(link.name)]
            for link in robot.description.links.values()
        }
        balls = [
            moved(solid.balls(), frame.placement.homogeneous)
            for link, frame in frames.items()
            if frame.parentJoint == self._trunk
            for solid in link.shapes
        ]
        self._balls = np.vstack([np.zeros((1, 4)), *balls])
        self._leg_joints = [joint + 2 for leg in robot.legs for joint in leg.joints]
        stance = robot.upright_configuration(robot.stance)
        stance[2] = robot.standing_height
        wanted = np.array([_TRUNK_CLEARANCE] + [_JOINT_CLEARANCE] * len(self._leg_joints))
        # What stands near the ground, such as an ankle, may stay there.
        self._least_heights = np.minimum(wanted * self._size, self._heights(stance) / 2)

    def sit(self, start: Keyframe) -> Work[Keyframe]:
        """Lower the hind hips as far as they go, with every foot down."""
        hips = np.array([leg.hip for leg in self._robot.legs])
        hind, span = hips[-2:].mean(axis=0), float(hips[:2, 0].mean() - hips[-2:, 0].mean())
        if len(hips) < 4 or span < 0.2 * self._size:
            raise UnreachablePoseError("it has no fore and hind legs")

        def attempt(drop: float, rise: float) -> Work[list[Keyframe]]:
            pitch = -min(math.atan((drop + rise) * self._size / span), _STEEPEST_SIT)
            x, _, z = (hind - pin.rpy.rpyToMatrix(0.0, pitch, 0.0) @ hind).tolist()
            body = BodyPose(z - drop * self._size, pitch=pitch, x=x - drop * self._size / 3)
            keyframe = yield from self._balanced(Keyframe(body), _INSETS[0])
            return (yield from self._rehearsed(start, [keyframe]))

        tries = itertools.starmap(attempt, itertools.product(_HIND_DROPS, _FORE_RISES))
        return (yield from _first(tries))[0]

    def reach(self, start: Keyframe, leg: int, point: Floats) -> Work[Keyframe]:
        """Put the underside of a foot at a point in base_footprint."""
        offset = self.body.foot_offset(leg, point)
        if np.linalg.norm(offset) > 2.0 * self._robot.legs[leg].length:
            raise _broke(Limit.REACH, self._robot.feet[leg])
        if point[2] < 0.0 and offset[2] < -_LARGEST_MISS * self._size:
            raise UnreachablePoseError("the point is under the floor")
        tries = (
            self._lifting(start, body, leg, [offset], inset, exact=True)
            for inset, body in itertools.product(_INSETS, self._bodies(start))
        )
        return (yield from _first(tries))[0]

    def wave(self, start: Keyframe, leg: int) -> Work[list[Keyframe]]:
        """The two ends of a stroke of a raised foot. A robot that sits stays seated if it can."""
        limb = self._robot.legs[leg]
        hanging, root = limb.home - limb.hip, np.array([0.0, 0.0, self._robot.standing_height])
        # A hind foot is raised backward, where it has room.
        forward = -1.0 if leg >= max(2, len(self._robot.legs) - 2) else 1.0
        sideways = float(self.body.parts.lipm.sidesteps)

        def attempt(body: BodyPose, angle: float, inset: float) -> Work[list[Keyframe]]:
            hip = root + np.array([body.x, body.y, body.height])
            hip += pin.rpy.rpyToMatrix(body.roll, body.pitch, body.yaw) @ limb.hip
            points = [
                hip
                + pin.rpy.rpyToMatrix(0.0, -forward * (angle + stroke), stroke * sideways) @ hanging
                for stroke in (_STROKE, -_STROKE)
            ]
            feet = [self.body.foot_offset(leg, point - (0, 0, limb.radius)) for point in points]
            if min(foot[2] for foot in feet) < _LOWEST_WAVE * self._size:
                raise _broke(Limit.RANGE, f"the leg of {limb.foot}")
            return (yield from self._lifting(start, body, leg, feet, inset, exact=False))

        choices = itertools.product(self._bodies(start), _WAVE_ANGLES, _INSETS)
        return (yield from _first(itertools.starmap(attempt, choices)))

    def _bodies(self, start: Keyframe) -> list[BodyPose]:
        """Offsets to lift a foot in. A lower body can lean further from that foot."""
        bodies = [
            body._replace(
                height=body.height - crouch * self._size / (2.0 if body.pitch else 1.0),
                pitch=body.pitch * (1.0 - 1.5 * crouch),
            )
            for body in (start.body, BodyPose())
            for crouch in _CROUCHES
        ]
        return list(dict.fromkeys(bodies))

    def _lifting(
        self,
        start: Keyframe,
        body: BodyPose,
        leg: int,
        feet: Sequence[Floats],
        inset: float,
        *,
        exact: bool,
    ) -> Work[list[Keyframe]]:
        """A keyframe for each offset of a foot. Unless `exact`, a leg of few joints may miss."""
        unloaded = (yield from self._balanced(Keyframe(body, leg), inset)).body
        keyframes = []
        for foot in feet:
            lifted = Keyframe(unloaded, leg, tuple(foot.tolist()), unloaded)
            keyframes.append((yield from self._balanced(lifted, inset)))
        if exact:
            self._solve(self.body.offsets(keyframes[0]), self.body.joints, exact=True)
        return (yield from self._rehearsed(start, keyframes))

    def _balanced(self, keyframe: Keyframe, inset: float) -> Work[Keyframe]:
        """Shift the body until the centre of mass is `inset` inside the feet that are down."""
        corners, joints = self.body.corners(keyframe.leg), self.body.joints
        facing, lipm = cmath.rect(1.0, self.body.heading), self.body.parts.lipm
        for _ in range(_BALANCING_ROUNDS):
            joints, com = self._solve(self.body.offsets(keyframe), joints)
            yield
            wanted = pressure_point(
                corners, com, inset * self._size, None if lipm.sidesteps else facing
            )
            shift, body = (wanted - com) / facing / lipm.body_mass, keyframe.body
            if abs(shift) < 2e-3 * self._size:
                break
            body = body._replace(x=body.x + shift.real, y=body.y + shift.imag)
            keyframe = keyframe._replace(body=body)
        return keyframe

    def _rehearsed(self, start: Keyframe, keyframes: list[Keyframe]) -> Work[list[Keyframe]]:
        """Check the way through the keyframes and back to the stand, and return them."""
        joints, here = self.body.joints, self.body.offsets(start)
        for before, after in itertools.pairwise([start, *keyframes, Keyframe()]):
            unloaded = {} if before.leg is None else {before.leg: before.unloaded}
            for there in self.body.route(here, after, unloaded):
                for offsets in np.linspace(here, there, _SAMPLES + 1)[1:].tolist():
                    joints, com = self._solve(tuple(offsets), joints)
                    support = self.body.pose(offsets).contact_phase.support
                    if signed_distance((com.real, com.imag), support) < _LEAST_MARGIN * self._size:
                        raise UnreachablePoseError("the feet that stay down could not balance it")
                    yield
                here = there
        return keyframes

    def _solve(
        self, offsets: Offsets, guess: Floats, *, exact: bool = False
    ) -> tuple[Floats, complex]:
        """The joints and the centre of mass of a pose that is within the robot's limits."""
        robot, whole_body = self._robot, self.body.parts.whole_body
        pose = self.body.pose(offsets)
        joints, reached = whole_body.reach(pose, guess, steps=20)
        frame = whole_body.frame(pose, joints, None, 0.0)
        pin.framesForwardKinematics(robot.model, self._data, frame.configuration)
        feet = np.array([self._data.oMf[leg.frame].translation for leg in robot.legs])
        lost = np.linalg.norm(feet - pose.feet, axis=1) > _LARGEST_MISS * self._size
        if not exact and (raised := self.body.raised(offsets)) is not None:
            lost[raised] = False
        lost |= whole_body.solver.dexterity() < _LEAST_DEXTERITY
        if not reached:
            lost |= whole_body.solver.missed()
        if lost.any():
            raise _broke(Limit.REACH, robot.feet[int(lost.argmax())])
        lower = np.minimum(robot.lower + _RANGE_RESERVE, robot.stance - 1e-6)
        upper = np.maximum(robot.upper - _RANGE_RESERVE, robot.stance + 1e-6)
        if (beyond := (joints < lower) | (joints > upper)).any():
            raise _broke(Limit.RANGE, robot.joint_names[int(beyond.argmax())])
        if (low := self._heights(frame.configuration) < self._least_heights).any():
            names = ["the body", *(robot.joint_names[joint - 2] for joint in self._leg_joints)]
            raise UnreachablePoseError(f"{names[int(low.argmax())]} would strike the floor")
        forces = whole_body.forces(frame, frame, frame)
        strain = np.abs(whole_body.exact_torques(frame, forces)) / robot.effort
        if strain.max() > _TORQUE_ALLOWED:
            raise _broke(Limit.TORQUE, robot.joint_names[int(strain.argmax())])
        return joints, complex(*forces.com[:2])

    def _heights(self, configuration: Floats) -> Floats:
        """Of the trunk's lowest point, then of each joint of the legs."""
        pin.forwardKinematics(self._robot.model, self._data, configuration)
        placed = self._data.oMi
        trunk = moved(self._balls, placed[self._trunk].homogeneous) @ (0.0, 0.0, 1.0, -1.0)
        return np.array([trunk.min(), *(placed[j].translation[2] for j in self._leg_joints)])


def _broke(limit: Limit, part: str) -> UnreachablePoseError:
    return UnreachablePoseError(f"it would exceed {Binding(limit, part)}")


def _first(tries: Iterable[Work[list[Keyframe]]]) -> Work[list[Keyframe]]:
    """The result of the first attempt that works; or the error of the first, which was the best."""
    errors = []
    for attempt in tries:
        try:
            return (yield from attempt)
        except UnreachablePoseError as error:
            errors.append(error)
        yield
    raise errors[0]
