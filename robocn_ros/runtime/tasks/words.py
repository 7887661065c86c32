"""The words that order a task, shared by the Controller, the arbiter and the ROS client."""

from __future__ import annotations

import abc
import os
from collections.abc import Sequence

from robocn_ros.runtime.tasks.postures import LieDown, Reach, Sit, WaveFoot
from robocn_ros.runtime.tasks.routine import read_routine
from robocn_ros.runtime.tasks.task import Job, Task
from robocn_ros.runtime.tasks.walking import Follow, Turn, Walk, WalkTo


class TaskWords(abc.ABC):
    """Each takes over from the task before. Units are metres, radians and seconds.

    A bad argument raises ValueError, and then nothing has changed.
    """

    @abc.abstractmethod
    def start(self, job: Job) -> Task:
        """Take over with a job."""

    def walk_to(
        self, x: float, y: float, yaw: float | None = None, speed: float | None = None
    ) -> Task:
        """Walk straight to a pose in odom. With no `yaw`, end facing the way it came."""
        return self.start(WalkTo(x, y, yaw, speed))

    def walk(self, forward: float = 0.0, left: float = 0.0, speed: float | None = None) -> Task:
        """Walk a distance from here, keeping the heading."""
        return self.start(Walk(forward, left, speed))

    def turn(self, angle: float) -> Task:
        """Turn left on the spot; right if `angle` is negative."""
        return self.start(Turn(angle))

    def follow(
        self,
        points: Sequence[Sequence[float]],
        yaw: float | None = None,
        speed: float | None = None,
    ) -> Task:
        """Walk through points (x, y) in odom, and stop on the last."""
        return self.start(Follow(points, yaw, speed))

    def sit(self) -> Task:
        """Sit, until the next order."""
        return self.start(Sit())

    def lie_down(self) -> Task:
        """Lower the body as far as it safely goes, until the next order."""
        return self.start(LieDown())

    def reach(self, foot: str, x: float, y: float, z: float) -> Task:
        """Hold the underside of a foot at a point in base_footprint, until the next order."""
        return self.start(Reach(foot, x, y, z))

    def wave(self, foot: str | None = None, times: int = 3) -> Task:
        """Wave a foot, by default the front right, and go back to the pose before."""
        return self.start(WaveFoot(foot, times))

    def run(self, routine: str | os.PathLike[str]) -> Task:
        """Check a routine's file whole, and carry out its steps."""
        return self.start(read_routine(routine))
