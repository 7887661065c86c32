"""A free-standing robot in MuJoCo."""

from __future__ import annotations

import time
from typing import Any

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import GRAVITY, Floats, Quaternion, Vector3
from robocn_ros.core.errors import DriverError, SettingProblem, SettingsError, require
from robocn_ros.core.state import State
from robocn_ros.drivers.sim.body import PHYSICS_STEP, physics_body
from robocn_ros.drivers.sim.mujoco.model import write_mjcf
from robocn_ros.drivers.sim.physics import PhysicsSimulator, Sample, require_display
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.model.robot import Robot

_WINDOW_PERIOD = 1 / 60


class MujocoSimulator(PhysicsSimulator):
    """The MuJoCo driver. `model` and `data` are MuJoCo's own, there for rendering."""

    def __init__(
        self, robot: Robot, first_state: State, joint_stiffness: float | None, trial: TrialSettings
    ) -> None:
        if unused := [name for name in ("world", "spawn") if any(getattr(trial, name))]:
            raise SettingsError(
                SettingProblem(name, "only Gazebo takes this setting") for name in unused
            )
        self._mujoco = mujoco = require("mujoco", "A MuJoCo simulation", "pip install mujoco")
        body = physics_body(robot, first_state, joint_stiffness, trial)
        super().__init__(body, trial)
        try:
            self.model = mujoco.MjModel.from_xml_string(write_mjcf(body, trial.friction))
        except ValueError as error:
            raise DriverError(f"MuJoCo refused {robot.name}: {error}") from error
        self.data = mujoco.MjData(self.model)
        joints = [self.model.joint(f"joint{index}") for index in range(len(robot.joint_names))]
        self._positions = np.array([joint.qposadr[0] for joint in joints], dtype=int)
        self._velocities = np.array([joint.dofadr[0] for joint in joints], dtype=int)
        self._servos = np.flatnonzero(robot.actuated)
        # MuJoCo numbers the bodies in an order of its own; their names hold Pinocchio's.
        names = [self.model.body(index).name for index in range(1, self.model.nbody)]
        body_joints = np.array([0] + [int(name.removeprefix("body")) for name in names])
        self._geom_joints = body_joints[self.model.geom_bodyid]
        self._wants_window = trial.gui
        self._window: Any = None
        self._drawn_at = 0.0
        self._tilt_gravity()

    def set_slope(self, slope: float, heading: float = 0.0) -> None:
        """Tilt the floor during a run, as the `slope` and `slope_heading` settings do."""
        axis = TrialSettings(slope=slope, slope_heading=heading).uphill_axis()
        self._level_from_floor = pin.exp3(np.array(axis))
        self._tilt_gravity()

    def place(self, position: Vector3, orientation: Quaternion, joints: Floats) -> None:
        """Pose the robot, to draw it."""
        if self._body.robot.guided:
            self.data.qpos[0] = position[2] - self._body.first_q[2]
        else:
            self.data.qpos[:7] = (*position, orientation[3], *orientation[:3])
        self.data.qpos[self._positions] = joints
        self._mujoco.mj_forward(self.model, self.data)

    def close(self) -> None:
        """Close the window, if there is one."""
        if self._window is not None:
            self._window.close()
            self._window = None

    def _tilt_gravity(self) -> None:
        self.model.opt.gravity[:] = -GRAVITY * self._level_from_floor[2]

    def _open(self) -> Sample:
        self.data.qpos[self._positions] = self._body.first_q[7:]
        self.data.ctrl[: len(self._servos)] = self._body.first_targets[self._servos]
        sample = self._read()
        if self._wants_window:
            require_display()
            viewer = require("mujoco.viewer", "MuJoCo's window", "pip install mujoco")
            self._window = viewer.launch_passive(
                self.model, self.data, show_left_ui=False, show_right_ui=False
            )
            self._window.cam.type = self._mujoco.mjtCamera.mjCAMERA_TRACKING
            self._window.cam.trackbodyid = 1
            self._window.cam.distance = 3.0 * max(self._body.robot.description.span(), sample.q[2])
        return sample

    def _advance(self, targets: Floats | None, steps: int) -> Sample:
        limp = int(self._mujoco.mjtDisableBit.mjDSBL_ACTUATION)
        if targets is None:
            self.model.opt.disableflags |= limp
        else:
            self.model.opt.disableflags &= ~limp
            self.data.ctrl[: len(self._servos)] = targets[self._servos]
        expected = self.data.time + steps * PHYSICS_STEP
        self._mujoco.mj_step(self.model, self.data, steps)
        # When its numbers blow up, MuJoCo starts again from time 0.
        if abs(self.data.time - expected) > PHYSICS_STEP / 2:
            raise DriverError(
                f"MuJoCo became unstable at {expected:.2f} s: check the inertias and the limits"
            )
        if self._window is not None and time.monotonic() > self._drawn_at + _WINDOW_PERIOD:
            self._drawn_at = time.monotonic()
            self._window.sync()
        return self._read()

    def _read(self) -> Sample:
        data = self.data
        self._mujoco.mj_forward(self.model, data)
        contact = data.contact
        active = contact.efc_address >= 0
        # With elliptic cones a contact has three rows: normal force, then the two frictions.
        local = data.efc_force[contact.efc_address[active, None] + np.arange(3)]
        forces = np.einsum("ci,cij->cj", local, contact.frame[active].reshape(-1, 3, 3))
        w, x, y, z = data.xquat[1]
        if self._body.robot.guided:
            linear, angular = np.array([0.0, 0.0, data.qvel[0]]), np.zeros(3)
        else:
            linear, angular = data.qvel[:3].copy(), data.qvel[3:6].copy()
        return Sample(
            q=np.concatenate([data.xpos[1], (x, y, z, w), data.qpos[self._positions]]),
            linear_velocity=linear,
            angular_velocity=angular,
            joint_velocities=data.qvel[self._velocities],
            joint_efforts=data.qfrc_actuator[self._velocities],
            bodies=self._geom_joints[contact.geom2[active]],
            points=contact.pos[active],
            forces=forces,
        )
