"""Comparing what an IMU senses with what the plan intends."""

from __future__ import annotations

import math

import pinocchio as pin

from robocn_ros.core.arrays import Floats
from robocn_ros.core.measurement import ImuReading, is_fresh
from robocn_ros.core.rotations import to_matrix
from robocn_ros.core.state import Level, Notice
from robocn_ros.model.robot import Robot

_HEADING_LAG = 1.0  # s: long enough to pass over the wag of each step
_LEAN_LAG = 0.02  # s


def mounting(robot: Robot, frame: str) -> Floats | None:
    """The rotation from a link's frame to the body frame in the stance; None for no such link."""
    model = robot.model
    names = (frame, frame.rpartition("/")[2]) if frame else (robot.root_link,)
    link = next((name for name in names if model.existFrame(name, pin.BODY)), None)
    if link is None:
        return None
    data = model.createData()
    pin.framesForwardKinematics(model, data, robot.root_configuration(robot.stance))
    rotation: Floats = robot.upright @ data.oMf[robot.link_frame(link)].rotation
    return rotation


class ImuErrors:
    """How the body's attitude differs from the plan's, in the plan's frame.

    Attributes:
        fresh: A usable reading is at hand.
        lean, lean_rate: The way the body leans beyond the plan, in radians, and its rate. They
            fade to zero without a reading.
        tilt: The size of that lean, unfiltered, up to π.
        slip: How far the robot has turned beyond the plan since the first reading.
        notice: What is wrong with the IMU, if anything.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._mountings: dict[str, Floats | None] = {}
        self._heading_offset: float | None = None
        self.fresh = False
        self.lean = self.lean_rate = 0j
        self.tilt = self.slip = 0.0
        self.notice: Notice | None = None

    def update(self, reading: ImuReading | None, time: float, dt: float, planned: Floats) -> None:
        """Compare a reading with `planned`, the body frame's rotation when it was taken."""
        sensed = self._body_rotation(reading, time)
        self.fresh = sensed is not None
        lean, self.tilt = 0j, 0.0
        if sensed is None:
            self._heading_offset = None
        else:
            (xx, xy, up_x), (yx, yy, up_y), (_, _, up_z) = planned.dot(sensed.T).tolist()
            lean = -complex(up_x, up_y)
            self.tilt = math.atan2(abs(lean), up_z)
            turned = math.atan2(xy - yx, xx + yy)
            if self._heading_offset is None:
                self._heading_offset = turned - self.slip
            unseen = math.remainder(turned - self._heading_offset - self.slip, math.tau)
            self.slip += unseen * dt / (dt + _HEADING_LAG)
        if self.fresh or self.lean:
            lag = _LEAN_LAG if self.fresh else 10 * _LEAN_LAG
            self.lean_rate = (lean - self.lean) / (dt + lag)
            self.lean += self.lean_rate * dt

    def _body_rotation(self, reading: ImuReading | None, time: float) -> Floats | None:
        self.notice = None
        if reading is None:
            return None
        if reading.frame not in self._mountings:
            self._mountings = {reading.frame: mounting(self._robot, reading.frame)}
        mount = self._mountings[reading.frame]
        x, y, z, w = reading.orientation
        if mount is None:
            fault = f"its frame {reading.frame!r} is no link of the robot"
        elif not is_fresh(reading.stamp, time):
            fault = "it is stale"
        elif not math.isclose(x * x + y * y + z * z + w * w, 1.0, abs_tol=0.1):
            fault = "its orientation is not a unit quaternion"
        else:
            rotation: Floats = to_matrix(reading.orientation).dot(mount.T)
            return rotation
        self.notice = Notice(Level.WARN, "imu", f"walking open loop, without the IMU: {fault}")
        return None
