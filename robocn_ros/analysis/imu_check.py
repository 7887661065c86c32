"""An IMU's conformance to REP 145, judged from a robot that is tilted and turned by hand."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from xml.sax.saxutils import quoteattr

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import GRAVITY, Floats
from robocn_ros.core.measurement import ImuReading
from robocn_ros.core.rotations import to_matrix
from robocn_ros.estimation.imu import mounting
from robocn_ros.model.robot import Robot

MOVES = (
    "Stand the robot level",
    "Tip its nose down by about 30°",
    "Stand it level again",
    "Raise its left side by about 30°",
    "Stand it level again",
    "Turn it to its left by about 90°, keeping it level",
)
HOLD_TIME = 0.5
"""Seconds that the robot is kept still at the end of each move."""

_SLOWEST = 45.0  # Hz
_LEAST_TILT = math.radians(12)
_BY_HAND = math.radians(20)
"""How far from the asked direction a person may move the robot."""
_OFF_LEVEL = math.radians(6)
_LARGEST_BIAS = 0.05  # rad/s


class _Move:
    """The readings of one of MOVES, in the IMU's own axes.

    Attributes:
        up, spin, orientation: The acceleration, the angular velocity and the quaternion at the end.
    """

    def __init__(self, readings: Sequence[ImuReading]) -> None:
        self.stamps = np.array([each.stamp for each in readings])
        self._spins = np.array([each.angular_velocity for each in readings])
        still = self.stamps >= self.stamps[-1] - HOLD_TIME
        self.up: Floats = np.array([each.acceleration for each in readings])[still].mean(axis=0)
        self.spin: Floats = self._spins[still].mean(axis=0)
        self.orientation = np.array(readings[-1].orientation)

    def turn(self, bias: Floats) -> Floats:
        """The rotation vector, by the gyroscope."""
        turned: Floats = np.diff(self.stamps) @ (self._spins[1:] - bias)
        return turned


def imu_problems(robot: Robot, recording: Sequence[Sequence[ImuReading]]) -> list[str]:
    """What is wrong, each with its fix. `recording` has the readings of each of MOVES."""
    rows = [(*n.orientation, *n.angular_velocity, *n.acceleration) for m in recording for n in m]
    if not np.isfinite(rows).all():
        return ["some of its numbers are NaN or infinite"]
    level, nose, _, side, ahead, left = moves = [_Move(each) for each in recording]
    problems = []
    rate = len(rows) / max(left.stamps[-1] - level.stamps[0], 1e-9)
    if rate < _SLOWEST:
        problems.append(f"it comes at {rate:.0f} Hz: walking needs 50, and is better with 100")
    weight = float(np.linalg.norm(level.up))
    if weight < 0.05 * GRAVITY:
        lack = "its acceleration leaves gravity out, or is not given: use its driver's raw topic"
        return [*problems, lack]
    if abs(weight / GRAVITY - 1) > 0.1:
        unit = "is in g" if abs(weight - 1) < 0.1 else f"is {weight:.3g} at rest"
        problems.append(f"its acceleration {unit}: it must be {GRAVITY:.3g} m/s² at rest")

    # Where the robot's forward, left and up lie in the IMU's axes, by gravity alone.
    up = level.up / weight
    pitch, roll = _angle(up, nose.up), _angle(up, side.up)
    forward, leftward = (up * (up @ nose.up) - nose.up), (side.up - up * (up @ side.up))
    if min(pitch, roll) < _LEAST_TILT or abs(_angle(forward, leftward) - math.pi / 2) > _BY_HAND:
        return [*problems, "it did not sense the two tilts: do them again, further and squarely"]
    u, _, vt = np.linalg.svd([_unit(forward), _unit(leftward), up])
    axes = u @ vt
    if np.linalg.det(axes) < 0:
        mirrored = (
            "its acceleration has the wrong sign on one axis or all three: at rest it must point "
            "up. A tilt that was made the wrong way looks the same"
        )
        return [*problems, mirrored]
    return [
        *problems,
        *_mounting_problems(robot, recording[0][0].frame, axes),
        *_gyro_problems(moves, axes, pitch, roll),
        *_orientation_problems([level, nose, side], ahead, left),
    ]


def _mounting_problems(robot: Robot, frame: str, axes: Floats) -> Iterator[str]:
    described = mounting(robot, frame)
    if described is None:
        fault = f"its frame_id {frame!r} is no link of the robot"
    elif (apart := _turn_size(described.T @ axes)) > _BY_HAND:
        fault = f"it is turned {math.degrees(apart):.0f}° from {frame or robot.root_link}"
    else:
        if (tilt := _angle(described[2], axes[2])) > _OFF_LEVEL:
            yield f"it leans {math.degrees(tilt):.0f}° when the robot is level: check its mount"
        return
    found = robot.upright.T @ axes
    square = np.round(found)
    if abs(np.linalg.det(square) - 1) < 0.1 and _turn_size(square.T @ found) < _BY_HAND:
        found = square
    angles = " ".join(f"{round(angle, 4) + 0.0:g}" for angle in pin.rpy.matrixToRpy(found))
    yield (
        f"{fault}. Set its frame_id to imu_link, and describe that link as it is mounted:\n"
        '  <link name="imu_link"/>\n'
        f'  <joint name="imu_joint" type="fixed"><parent link={quoteattr(robot.root_link)}/>'
        f'<child link="imu_link"/><origin rpy="{angles}"/></joint>'
    )


def _gyro_problems(
    moves: Sequence[_Move], axes: Floats, pitch: float, roll: float
) -> Iterator[str]:
    bias = moves[0].spin
    turns = {"roll": moves[3].turn(bias), "pitch": moves[1].turn(bias), "yaw": moves[5].turn(bias)}
    scale = float(np.linalg.norm(turns["roll"]) + np.linalg.norm(turns["pitch"])) / (roll + pitch)
    if scale < 0.005:
        yield "its angular velocity stayed at zero: walking needs a gyroscope"
        return
    if abs(scale - 1) > 0.2:
        unit = "is in degrees" if 45 < scale < 70 else f"is {scale:.2g} times the true one"
        yield f"its angular velocity {unit}: it must be in rad/s"
    if (drift := float(np.linalg.norm(bias)) / scale) > _LARGEST_BIAS:
        yield f"its angular velocity is {drift:.2f} rad/s at rest: calibrate the gyroscope"
    for (name, turn), axis in zip(turns.items(), axes, strict=True):
        if np.linalg.norm(turn) < scale * _LEAST_TILT / 2:
            yield f"its angular velocity did not show the {name}"
        elif _angle(turn, axis) > 1.5 * _BY_HAND:
            yield (
                f"its angular velocity shows the {name} about {_axis_name(turn)}, where the "
                f"acceleration's axes need {_axis_name(axis)}"
            )


def _orientation_problems(tilts: Sequence[_Move], ahead: _Move, left: _Move) -> Iterator[str]:
    if not tilts[0].orientation.any():
        return  # robocn filters one of its own
    if abs(np.linalg.norm(tilts[0].orientation) - 1) > 0.1:
        yield "its orientation is not a unit quaternion"
        return

    def agrees(order: Sequence[int] = (0, 1, 2, 3), w: float = 1.0, z: float = 1.0) -> bool:
        turned = [_rotation(each.orientation[list(order)] * (1, 1, 1, w)) for each in tilts]
        misses = [_angle(z * r[2], each.up) for r, each in zip(turned, tilts, strict=True)]
        return max(misses) < _OFF_LEVEL

    if not agrees():
        slips = {
            "has w first, where x, y, z, w are meant": agrees(order=(1, 2, 3, 0)),
            "is the inverse of what is meant": agrees(w=-1.0),
            "has z down (NED), where z up (ENU) is meant": agrees(z=-1.0),
            "does not agree with its acceleration": True,
        }
        slip = next(text for text in slips if slips[text])
        yield f"its orientation {slip}: mend it, or set orientation_covariance[0] to -1"
    elif pin.log3(_rotation(left.orientation) @ _rotation(ahead.orientation).T)[2] < _LEAST_TILT:
        yield "its orientation did not turn left with the robot: yaw must rise anticlockwise"


def _rotation(quaternion: Floats) -> Floats:
    x, y, z, w = _unit(quaternion).tolist()
    return to_matrix((x, y, z, w))


def _unit(vector: Floats) -> Floats:
    return vector / max(float(np.linalg.norm(vector)), 1e-12)


def _angle(a: Floats, b: Floats) -> float:
    return math.atan2(float(np.linalg.norm(np.cross(a, b))), float(a @ b))


def _turn_size(rotation: Floats) -> float:
    return float(np.linalg.norm(pin.log3(rotation)))


def _axis_name(vector: Floats) -> str:
    axis = int(np.abs(vector).argmax())
    return f"{'+' if vector[axis] > 0 else '-'}{'xyz'[axis]}"
