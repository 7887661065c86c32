"""The control loop as a library, for a user's own simulator or robot program."""

from __future__ import annotations

import dataclasses
import math
import os
from typing import TYPE_CHECKING

from robocn_ros.core.errors import InputError
from robocn_ros.core.state import State
from robocn_ros.estimation.margin_watch import StabilitySettings
from robocn_ros.locomotion.command import BodyPose, Twist
from robocn_ros.machines.loading import load_setup
from robocn_ros.runtime.loop import ControlLoop
from robocn_ros.runtime.readings import Readings
from robocn_ros.runtime.tasks.task import Job, Task
from robocn_ros.runtime.tasks.words import TaskWords
from robocn_ros.terrain.height_map import HeightMap

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Controller(TaskWords):
    """Drives one robot: give it readings at each tick, and it gives motor commands.

    It starts standing, and loads no ROS. docs/controller.md is its manual, and docs/tasks.md that
    of `walk_to` and the other tasks.

    Args:
        robot: A machine or preset, or the path of a settings file or a robot description.
        settings: As on the command line, such as `control="torque"` or `rate=250`.

    Attributes:
        joint_names: The order of every joint array.
        actuated: Which of those joints have a motor.
        feet: The order of `foot_forces` and of a state's `feet`.
        urdf: The description as robocn uses it, with whatever it had to assume.

    Raises:
        ValueError: with the cause, for a robot or a setting that cannot be used.
    """

    def __init__(self, robot: str | os.PathLike[str] = "walker", **settings: object) -> None:
        setup = load_setup(os.fspath(robot), settings, [StabilitySettings])
        if "cruise" not in setup.given:
            setup = dataclasses.replace(setup, settings=setup.settings.updated(cruise=(0, 0, 0)))
        body = setup.robot()
        stability = setup.group(StabilitySettings)
        self._loop = ControlLoop(body, setup.motion(body), setup.settings, stability)
        if not (any(setup.settings.cruise) or setup.settings.routine or self._loop.motion.exact):
            self._loop.arbiter.stand()
        self._readings = Readings(body)
        self._time = 0.0
        self.joint_names = list(body.joint_names)
        self.actuated = body.actuated.copy()
        self.feet = list(body.feet)
        self.urdf = body.urdf

    def step(
        self,
        dt: float,
        *,
        positions: ArrayLike | None = None,
        velocities: ArrayLike | None = None,
        efforts: ArrayLike | None = None,
        orientation: ArrayLike | None = None,
        angular_velocity: ArrayLike | None = None,
        acceleration: ArrayLike | None = None,
        foot_forces: ArrayLike | None = None,
    ) -> State:
        """Advance by `dt` seconds. The first call takes no time, and gives the pose to spawn in.

        The IMU's values are the root link's, as REP 145 has them, with the orientation as x, y, z,
        w. A reading that is not finite is left out, with a notice.

        Raises:
            ValueError: for a wrong shape or a negative `dt`. Nothing has then changed.
        """
        (dt,) = _numbers(dt=dt)
        if dt < 0.0:
            raise InputError(f"dt: must not be negative, but is {dt:g}")
        measurement = self._readings.take(
            self._time + dt,
            positions=positions,
            velocities=velocities,
            efforts=efforts,
            orientation=orientation,
            angular_velocity=angular_velocity,
            acceleration=acceleration,
            foot_forces=foot_forces,
        )
        self._time += dt
        state = self._loop.step(self._time, measurement, dt)
        if self._readings.notices:
            return dataclasses.replace(state, notices=[*state.notices, *self._readings.notices])
        return state

    def drive(self, vx: float = 0.0, vy: float = 0.0, wz: float = 0.0) -> None:
        """Walk forward and leftward in m/s and turn left in rad/s, for `cmd_vel_timeout`."""
        self._loop.arbiter.drive(Twist(*_numbers(vx=vx, vy=vy, wz=wz)))

    def start(self, job: Job) -> Task:
        """See TaskWords.start."""
        return self._loop.arbiter.start(job)

    @property
    def task(self) -> Task | None:
        """The task that is running, or else the last."""
        return self._loop.arbiter.task

    def stand(self) -> Task:
        """Stop and stand, getting up from a rest or a fall."""
        return self._loop.arbiter.stand()

    def rest(self) -> Task:
        """Stop and lower the body, until `stand` or a task."""
        return self._loop.arbiter.rest()

    def pose_body(
        self,
        height: float = 0.0,
        roll: float = 0.0,
        pitch: float = 0.0,
        yaw: float = 0.0,
        x: float = 0.0,
        y: float = 0.0,
    ) -> None:
        """Offset the body from its stance, in metres and radians, until told otherwise."""
        pose = _numbers(height=height, roll=roll, pitch=pitch, yaw=yaw, x=x, y=y)
        self._loop.arbiter.hold_pose(BodyPose(*pose))

    def set(self, **settings: object) -> None:
        """Change live settings: all of them or, with a ValueError, none."""
        arbiter = self._loop.arbiter
        arbiter.change(arbiter.settings.changed_live(**settings))

    def set_terrain(self, heights: ArrayLike, resolution: float, origin: ArrayLike) -> None:
        """Replace the map: `heights[i, j]` is z in odom at `origin` + (i, j) × `resolution`.

        NaN marks a cell that is unknown.
        """
        self._loop.terrain = HeightMap(heights, resolution, origin)


def _numbers(**values: float) -> list[float]:
    for name, value in values.items():
        try:
            is_finite = math.isfinite(value)
        except TypeError:
            is_finite = False
        if not is_finite:
            raise InputError(f"{name}: must be a finite number, not {value!r}")
    return [float(value) for value in values.values()]
