"""What a real robot could sense. Stamps are seconds on the clock that Motion.step is given."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeVar

from robocn_ros.core.arrays import Floats, Quaternion, Vector3

STALE_AFTER = 0.25
"""Seconds after which a reading is no longer trusted."""


def is_fresh(stamp: float, time: float) -> bool:
    """Whether a reading can be trusted. One from the future predates a reset of the clock."""
    return abs(time - stamp) <= STALE_AFTER


@dataclass(frozen=True)
class JointReading:
    """Finite values for every joint, in the order of Robot.joint_names."""

    stamp: float
    positions: Floats
    velocities: Floats | None = None
    efforts: Floats | None = None


@dataclass(frozen=True)
class ImuReading:
    """An IMU's output in its own frame (REP 145): at rest, acceleration points up.

    A part that the IMU does not give is all zeros. `frame` is the link that it is mounted on;
    empty means the root link.
    """

    stamp: float
    orientation: Quaternion = (0.0, 0.0, 0.0, 0.0)
    angular_velocity: Vector3 = (0.0, 0.0, 0.0)
    acceleration: Vector3 = (0.0, 0.0, 0.0)
    frame: str = ""


@dataclass(frozen=True)
class ForceReading:
    """The ground's normal force on each foot in newtons, in the order of Robot.feet."""

    stamp: float
    forces: Floats


@dataclass(frozen=True)
class Measurement:
    """The newest reading of each sensor that the robot has."""

    joints: JointReading | None = None
    imu: ImuReading | None = None
    foot_forces: ForceReading | None = None

    def fresh(self, time: float) -> Measurement:
        """Only the readings that are not stale at `time`."""
        joints, imu, forces = self.joints, self.imu, self.foot_forces
        for reading in (joints, imu, forces):
            if reading and not is_fresh(reading.stamp, time):
                return Measurement(_fresh(joints, time), _fresh(imu, time), _fresh(forces, time))
        return self


_Reading = TypeVar("_Reading", JointReading, ImuReading, ForceReading)


def _fresh(reading: _Reading | None, time: float) -> _Reading | None:
    return reading if reading and is_fresh(reading.stamp, time) else None
