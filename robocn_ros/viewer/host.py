"""What the view needs from the program that runs the robot: `robocn view`, or the ROS node."""

from __future__ import annotations

import abc
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from robocn_ros.core.arrays import Floats, Quaternion, Vector3
from robocn_ros.core.state import Notice
from robocn_ros.machines.machine import Machine
from robocn_ros.runtime.loop import ControlLoop
from robocn_ros.terrain.courses.course import Course


class SimulatedWorld(NamedTuple):
    """The ground truth that is drawn: the course, and the robot's pose in the course's frame.

    `joint_positions` is None where only the robot's own readings of them are known.
    """

    course: Course
    base_position: Vector3
    base_orientation: Quaternion
    joint_positions: Floats | None = None


class ViewHost(abc.ABC):
    """Each method is called on the thread that ticks, and refuses by raising a RobocnError."""

    machine: Machine
    loop: ControlLoop

    @abc.abstractmethod
    def change(self, values: Mapping[str, object]) -> None:
        """Take new values of live settings, by name."""

    @abc.abstractmethod
    def pause(self, paused: bool) -> None:
        """Stop the clock, or start it again."""

    @abc.abstractmethod
    def world(self) -> SimulatedWorld | None:
        """None if the robot is not in a simulator. `shove` and `restart` are then not called."""

    @abc.abstractmethod
    def shove(self, vx: float, vy: float) -> None:
        """See Simulator.shove."""

    @abc.abstractmethod
    def restart(self) -> None:
        """Put the simulated robot back at its start, and start the loop again."""

    def obstacle(self) -> str:
        """Why the robot can take no orders now; empty if it can."""
        return ""

    def warnings(self) -> Sequence[Notice]:
        """What a page should be told besides the state's own notices."""
        return ()
