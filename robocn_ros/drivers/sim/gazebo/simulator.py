"""A free-standing robot in Gazebo, stepped through its Python bindings in a worker process."""

from __future__ import annotations

import contextlib
import json
import os
import socket
from typing import Any

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import Floats
from robocn_ros.core.errors import DriverError, SettingsError
from robocn_ros.core.state import MotorCommand, Notice, State
from robocn_ros.drivers.sim.gazebo.install import WORKER, find_gazebo, run_environment
from robocn_ros.drivers.sim.gazebo.model import GazeboModel
from robocn_ros.drivers.sim.gazebo.processes import Processes
from robocn_ros.drivers.sim.gazebo.servos import gazebo_laws, gazebo_servos
from robocn_ros.drivers.sim.gazebo.world import write_world
from robocn_ros.drivers.sim.physics import PhysicsSimulator, Sample, require_display
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.model.robot import Robot

_PATIENCE = 300.0
"""Seconds to wait for Gazebo, which may be fetching a world's models. A window may pause it."""


class GazeboSimulator(PhysicsSimulator):
    """The Gazebo driver that needs no ROS. Gazebo waits for each command, so runs repeat."""

    def __init__(
        self, robot: Robot, first_state: State, joint_stiffness: float | None, trial: TrialSettings
    ) -> None:
        if trial.world and (trial.depth_camera or trial.lidar):
            problem = "in Gazebo, `depth_camera` and `lidar` see only a `terrain`: use MuJoCo"
            raise SettingsError(problem, setting="world")
        self._gazebo = find_gazebo()
        super().__init__(robot, first_state, joint_stiffness, trial)
        body = self._body
        self._floor_from_world = trial.spawn_placement().inverse()
        self._servos = gazebo_servos(body)
        self._sdf = GazeboModel(body, trial.friction, servos=self._servos)
        self._contact_topics = self._sdf.add_contact_sensors()
        self._processes: Processes | None = None
        self._link: Any = None

    def notices(self) -> list[Notice]:
        """Name the URDF's plugins that were left out."""
        return self._sdf.notices()

    def close(self) -> None:
        """End Gazebo and its window."""
        if self._processes is not None:
            self._processes.close()
        if self._link is not None:
            with contextlib.suppress(OSError):
                self._link.close()
        self._processes = self._link = None

    def _open(self) -> None:
        self.close()  # Its bindings cannot bring a moving model to rest.
        self._shove = np.zeros(3)
        self._drive(self._body.servo_command(self._body.first_targets))
        if self._trial.gui:
            require_display()
        environment = run_environment(self._gazebo.environment, self._trial)
        environment.setdefault("GZ_PARTITION", f"robocn_{os.getpid()}_{id(self)}")
        self._processes = processes = Processes(environment)
        try:
            world = processes.folder / "world.sdf"
            name = write_world(world, self._sdf, self._trial, paced=False)
            ours, theirs = socket.socketpair()
            with ours, theirs:
                command = [self._gazebo.python, str(WORKER), str(theirs.fileno())]
                processes.start("Gazebo", command, [theirs.fileno()])
                ours.settimeout(None if self._trial.gui else _PATIENCE)
                self._link = ours.makefile("rwb", buffering=1 << 16)
            self._ask(self._setup(str(world), name))
            if self._trial.gui:
                processes.start("window", ["gz", "sim", "-g"])
        except BaseException:
            self.close()
            raise

    def _setup(self, file: str, world: str) -> dict[str, Any]:
        robot, servos = self._body.robot, self._servos
        columns = [servos.damping, servos.drag, servos.powered]
        return {
            "world": file,
            "clock": f"/world/{world}/clock",
            "model": self._sdf.element.get("name"),
            "root": self._sdf.links[1],
            "joints": self._sdf.joints,
            "contacts": list(self._contact_topics.items()),
            "masses": [
                (link, servos.model.inertias[joint].mass)
                for joint, link in enumerate(self._sdf.links)
                if joint
            ],
            "motors": np.column_stack([*columns, robot.effort, robot.speed]).tolist(),
            "laws": self._laws,
        }

    def _drive(self, motors: MotorCommand | None) -> None:
        self._laws = gazebo_laws(self._body, self._servos, motors).tolist()

    def _push(self, velocity: Floats) -> None:
        self._shove += velocity

    def _advance(self, steps: int) -> None:
        shove, self._shove = self._shove @ self._floor_from_world.rotation, np.zeros(3)
        self._ask([steps, self._laws, shove.tolist()])

    def _ask(self, request: Any) -> None:
        if self._processes is None:
            raise DriverError("Gazebo has been closed")
        try:
            self._link.write(json.dumps(request).encode() + b"\n")
            self._link.flush()
            self._state = state = json.loads(self._link.readline())
        except TimeoutError:
            raise self._processes.failure("Gazebo", f"was silent for {_PATIENCE:g} s") from None
        except (OSError, ValueError):
            raise self._processes.failure("Gazebo", "stopped") from None
        if not np.isfinite(state["pose"] + state["positions"] + state["velocities"]).all():
            raise DriverError("Gazebo became unstable: check the inertias and the limits")

    def _read(self) -> Sample:
        state, floor = self._state, self._floor_from_world
        root = pin.XYZQUATToSE3(np.array(state["pose"]))
        contacts = np.array(state["contacts"]).reshape(-1, 7)
        return Sample(
            q=np.append(
                pin.SE3ToXYZQUAT(floor * root), self._body.first_q[7:] + state["positions"]
            ),
            linear_velocity=floor.rotation @ state["linear"],
            angular_velocity=root.rotation.T @ state["angular"],
            joint_velocities=np.array(state["velocities"]),
            joint_efforts=np.array(state["efforts"]),
            bodies=contacts[:, 0].astype(np.intp),
            points=contacts[:, 1:4] @ floor.rotation.T + floor.translation,
            forces=contacts[:, 4:] @ floor.rotation.T,
        )
