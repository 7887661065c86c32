"""The interface that simulators and servo buses share."""

from __future__ import annotations

import abc
from collections.abc import Sequence
from dataclasses import dataclass

from robocn_ros.core.arrays import Floats, Quaternion, Vector3
from robocn_ros.core.measurement import Measurement
from robocn_ros.core.state import MotorCommand, Notice
from robocn_ros.terrain.courses.course import Course


class Driver(abc.ABC):
    """Takes motor commands and returns what the robot senses. Failures raise DriverError."""

    @abc.abstractmethod
    def start(self) -> Measurement:
        """Connect and hold the present pose. Also clears a stop or a latched fault."""

    @abc.abstractmethod
    def step(self, motors: MotorCommand | None, dt: float) -> Measurement:
        """Apply `motors` for `dt` seconds. None keeps the last command."""

    @abc.abstractmethod
    def release(self) -> None:
        """Cut the torque at once, until the next `start`."""

    @abc.abstractmethod
    def close(self) -> None:
        """Free every device and process. Safe to call twice, and before `start`."""

    def notices(self) -> Sequence[Notice]:
        """What diagnostics should say now."""
        return ()


@dataclass(frozen=True)
class GroundTruth:
    """What only a simulator knows. Trials read it; motions never do.

    The frame is the floor's, z along its normal, and coincides with odom at the start.

    Attributes:
        foot_positions: Where each of Robot.feet is, one row each.
        contact_points, contact_forces: Each ground contact and its force on the robot, in rows.
        slip: Metres that loaded feet have slid so far, as the mean over the feet.
        body_load: The share of the weight that rests on parts other than the feet.
        linear_velocity: Of the root link's origin.
        foot_forces: The upward force on each foot, in newtons.
    """

    time: float
    base_position: Vector3
    base_orientation: Quaternion
    com: Vector3
    foot_positions: Floats
    contact_points: Floats
    contact_forces: Floats
    slip: float
    body_load: float
    linear_velocity: Vector3
    joint_positions: Floats
    foot_forces: Floats

    @property
    def body_contact(self) -> bool:
        """Something other than a foot is on the ground."""
        return self.body_load > 0.0


class Simulator(Driver):
    """A driver that owns the time: `step` advances it, and stamps count from 0.

    Attributes:
        course: The terrain, in the frame of `truth`.
    """

    course: Course

    def cast(self, origin: Floats, directions: Floats) -> Floats:
        """Metres from `origin` to the surroundings along each unit vector, or infinity."""
        return self.course.cast(origin[None], directions)

    @abc.abstractmethod
    def shove(self, vx: float, vy: float) -> None:
        """Add this velocity to the whole robot at once, in m/s and the frame of `truth`."""

    @abc.abstractmethod
    def reset(self) -> Measurement:
        """Put the robot back as it started, at rest. The clock runs on."""

    @abc.abstractmethod
    def truth(self) -> GroundTruth:
        """The simulated robot as it really is."""
