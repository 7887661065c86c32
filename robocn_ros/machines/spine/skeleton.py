"""From a centre line's headings and heights to joint positions and a place on the floor."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import Floats, Vector3
from robocn_ros.machines.spine.chain import SpineChain
from robocn_ros.model.robot import Robot


class Placement(NamedTuple):
    """The body in odom.

    Attributes:
        root: The root link's pose, as a Pinocchio SE3.
        spine: The centre line at each of SpineSkeleton.stations.
        wheels: The middle of each wheel.
    """

    root: Any
    joints: Floats
    spine: Floats
    wheels: Floats
    com: Floats


class SpineSkeleton:
    """A chain's centre line. A station is a distance behind the nose.

    Attributes:
        stations: The nose, each hinge and the tail.
        yaw_stations, pitch_stations: The nose, the hinges of that kind and the tail. A posture has
            a heading for each piece between two of the first, and a height at each of the second.
    """

    def __init__(self, robot: Robot, chain: SpineChain) -> None:
        self.robot, self.chain = robot, chain

        def stations(*kinds: bool) -> Floats:
            inner = [hinge.station for hinge in chain.hinges if hinge.is_pitch in kinds]
            return np.array([0.0, *inner, chain.length])

        self.stations = stations(False, True)
        self.yaw_stations, self.pitch_stations = stations(False), stations(True)
        self.can_lift = len(self.pitch_stations) > 2
        self._yaws = [hinge.joint for hinge in chain.hinges if not hinge.is_pitch]
        self._yaw_signs = np.array([hinge.sign for hinge in chain.hinges if not hinge.is_pitch])
        self._runs = np.maximum(np.diff(self.pitch_stations), 1e-9)
        behind = self.stations[:-1] + 1e-6 * chain.length
        self._yaw_piece = np.searchsorted(self.yaw_stations, behind) - 1
        self._pitch_piece = np.searchsorted(self.pitch_stations, behind) - 1
        lengths = np.diff(self.stations)
        self._weights = (np.append(lengths, 0.0) + np.append(0.0, lengths)) / (2 * chain.length)

        model = self._model = robot.model
        self._data = model.createData()
        self._configuration = robot.root_configuration(np.zeros(len(robot.stance)))
        pin.forwardKinematics(model, self._data, self._configuration)
        poses = robot.description.poses()
        links = [chain.head, *(hinge.link for hinge in chain.hinges)]
        links += [links[-1], *(wheel.child for wheel in chain.wheels)]
        points = [chain.nose - station * chain.upright[0] for station in self.stations]
        points += [poses[wheel.child][:3, 3] for wheel in chain.wheels]
        carriers = [model.frames[robot.link_frame(link)].parentJoint for link in links]
        self._carriers = [self._data.oMi[carrier] for carrier in carriers]
        self._points = [
            carrier.actInv(point) for carrier, point in zip(self._carriers, points, strict=True)
        ]
        self._nose_in_head = self._carriers[0].inverse() * pin.SE3(chain.upright.T, chain.nose)

    def joints(self, headings: Floats, heights: Floats) -> Floats:
        """The joint positions for a posture. No link stretches: a rising one covers less floor."""
        joints = self.robot.stance.copy()
        if not heights.any():
            joints[self._yaws] = self._yaw_signs * np.diff(headings)
            return joints
        # Walk back from the head, turning each joint to aim the link behind it.
        slopes = np.arcsin(np.clip(-np.diff(heights) / self._runs, -1.0, 1.0))[self._pitch_piece]
        turns = headings[self._yaw_piece]
        flat = np.cos(slopes)
        aims = np.column_stack([flat * np.cos(turns), flat * np.sin(turns), np.sin(slopes)])
        forward, left, up = pin.rpy.rpyToMatrix(0.0, -slopes[0], turns[0]).T.tolist()
        for hinge, aim in zip(self.chain.hinges, aims[1:].tolist(), strict=True):
            if hinge.is_pitch:
                rise, forward, up = _turn_towards(aim, forward, up)
                joints[hinge.joint] = -hinge.sign * rise
            else:
                turn, forward, left = _turn_towards(aim, forward, left)
                joints[hinge.joint] = hinge.sign * turn
        return joints

    def place(
        self, joints: Floats, headings: Floats, heights: Floats, footprint: Vector3
    ) -> Placement:
        """Lay the body down with its centroid on `footprint`; `headings` are relative to that."""
        points = self._points_in_root(joints)
        slope = math.asin(max(-1.0, min(1.0, (heights[0] - heights[1]) / self._runs[0])))
        attitude = pin.rpy.rpyToMatrix(0.0, -slope, footprint[2] + headings[0])
        nose = pin.SE3(attitude, np.array([0.0, 0.0, self.chain.height + heights[0]]))
        root = nose * (self._carriers[0] * self._nose_in_head).inverse()
        points = points @ root.rotation.T + root.translation
        count = len(self.stations)
        shift = np.append(footprint[:2] - self._weights @ points[:count, :2], 0.0)
        root.translation += shift
        points += shift
        return Placement(root, joints, points[:count], points[count:-1], points[-1])

    def centre_line(self, joints: Floats, root: Any) -> Floats:
        """Where each of `stations` is, given the root link's pose."""
        line: Floats = self._points_in_root(joints)[: len(self.stations)] @ root.rotation.T
        line += root.translation
        return line

    def _points_in_root(self, joints: Floats) -> Floats:
        """The centre line, then the wheels, then the centre of mass."""
        self._configuration[7:] = joints
        com = pin.centerOfMass(self._model, self._data, self._configuration, False)
        pairs = zip(self._carriers, self._points, strict=True)
        return np.array([*(carrier.act(point) for carrier, point in pairs), com])

    def steady(self, headings: Floats) -> Floats:
        """Headings measured from their own mean, which hardly swings as the nose does."""
        mean = headings @ np.diff(self.yaw_stations) / self.chain.length
        steady: Floats = headings - np.expand_dims(mean, -1)
        return steady


def _turn_towards(
    aim: Sequence[float], a: Sequence[float], b: Sequence[float]
) -> tuple[float, list[float], list[float]]:
    """Turn the axes `a` and `b` in their plane until `a` is nearest `aim`; return the angle too."""
    (x, y, z), (ax, ay, az), (bx, by, bz) = aim, a, b
    angle = math.atan2(x * bx + y * by + z * bz, x * ax + y * ay + z * az)
    cos, sin = math.cos(angle), math.sin(angle)
    return (
        angle,
        [cos * ax + sin * bx, cos * ay + sin * by, cos * az + sin * bz],
        [cos * bx - sin * ax, cos * by - sin * ay, cos * bz - sin * az],
    )
