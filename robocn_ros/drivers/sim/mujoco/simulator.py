"""A free-standing robot in MuJoCo."""

from __future__ import annotations

import time
from typing import Any

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import GRAVITY, Floats, Quaternion, Vector3
from robocn_ros.core.errors import DriverError, SettingsError, require
from robocn_ros.core.state import MotorCommand, State
from robocn_ros.drivers.sim.body import PHYSICS_STEP
from robocn_ros.drivers.sim.mujoco.model import ROBOT_GROUP, write_mjcf
from robocn_ros.drivers.sim.mujoco.scene import compile_with_scene
from robocn_ros.drivers.sim.physics import PhysicsSimulator, Sample, require_display
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.model.robot import Robot

_WINDOW_PERIOD = 1 / 60
_CONTACT_ROWS = np.arange(3)


class MujocoSimulator(PhysicsSimulator):
    """The MuJoCo driver. `model` and `data` are MuJoCo's own, there for rendering.

    Args:
        visuals: Add the visual shapes too, for a model that is only to be drawn.
    """

    def __init__(
        self,
        robot: Robot,
        first_state: State,
        joint_stiffness: float | None,
        trial: TrialSettings,
        *,
        visuals: bool = False,
    ) -> None:
        self._mujoco = mujoco = require("mujoco", "A MuJoCo simulation", "pip install mujoco")
        super().__init__(robot, first_state, joint_stiffness, trial)
        body = self._body
        mjcf = write_mjcf(body, trial.friction, floor=not trial.world, visuals=visuals)
        try:
            self.model = mujoco.MjModel.from_xml_string(mjcf)
        except ValueError as error:
            raise DriverError(f"MuJoCo refused {robot.name}: {error}") from error
        if trial.world:
            self.model = compile_with_scene(mujoco, mjcf, trial)
        self.data = mujoco.MjData(self.model)
        joints = [self.model.joint(f"joint{index}") for index in range(len(robot.joint_names))]
        self._positions = np.array([joint.qposadr[0] for joint in joints], dtype=int)
        self._velocities = np.array([joint.dofadr[0] for joint in joints], dtype=int)
        self._servos = np.flatnonzero(robot.actuated)
        self._back_emf = robot.effort / robot.speed
        # MuJoCo numbers the bodies in an order of its own; their names hold Pinocchio's.
        body_joints = np.zeros(self.model.nbody, dtype=np.intp)
        for joint in range(1, body.model.njoints):
            body_joints[self.model.body(f"body{joint}").id] = joint
        self._geom_joints = body_joints[self.model.geom_bodyid]
        self._drive_bias = self.model.actuator_biasprm[: len(self._servos)]
        self._drive_input = self.data.ctrl[: len(self._servos)]
        self._q_index = np.concatenate([(0, 1, 2, 4, 5, 6, 3), self._positions])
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
        self._mujoco.mj_fwdPosition(self.model, self.data)

    def cast(self, origin: Floats, directions: Floats) -> Floats:
        """By MuJoCo's own rays, which also meet a user's scene."""
        count = len(directions)
        ranges, geoms = np.empty(count), np.empty(count, dtype=np.int32)
        groups = (np.arange(self._mujoco.mjNGROUP) != ROBOT_GROUP).astype(np.uint8)
        rays = (self.model, self.data, origin, directions.ravel(), groups, True, -1)
        self._mujoco.mj_multiRay(*rays, geoms, ranges, None, count, self._mujoco.mjMAXVAL)
        return np.where(geoms >= 0, ranges, np.inf)

    def close(self) -> None:
        """Close the window, if there is one."""
        if self._window is not None:
            self._window.close()
            self._window = None

    def _tilt_gravity(self) -> None:
        self.model.opt.gravity[:] = -GRAVITY * self._level_from_floor[2]

    def _open(self) -> None:
        self._mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[self._positions] = self._body.first_q[7:]
        self._drive(self._body.servo_command(self._body.first_targets))
        self._mujoco.mj_forward(self.model, self.data)
        if self._trial.world or any(self._trial.spawn):
            self._check_spawn()
        if self._trial.gui and self._window is None:
            require_display()
            viewer = require("mujoco.viewer", "MuJoCo's window", "pip install mujoco")
            self._window = viewer.launch_passive(
                self.model, self.data, show_left_ui=False, show_right_ui=False
            )
            self._window.opt.geomgroup[ROBOT_GROUP] = 1
            self._window.cam.type = self._mujoco.mjtCamera.mjCAMERA_TRACKING
            self._window.cam.trackbodyid = self.model.body("body1").id
            size = max(self._body.robot.description.span(), self._body.first_q[2])
            self._window.cam.distance = 3.0 * size

    def _check_spawn(self) -> None:
        size, contact = self._body.robot.size, self.data.contact
        depth = -contact.dist[self._geom_joints[contact.geom].any(axis=1)].min(initial=0.0)
        base = self._body.first_q[:3]
        drop = self.cast(base, np.array([[0.0, 0.0, -1.0]]))[0]
        if depth > 0.1 * size or drop == np.inf:
            fault = "inside something" if depth > 0.1 * size else "with no floor under it"
            spot = list(self._trial.spawn)
            raise SettingsError(f"at {spot} the robot would start {fault}", setting="spawn")

    def _drive(self, motors: MotorCommand | None) -> None:
        self.model.opt.disableflags = (
            int(self._mujoco.mjtDisableBit.mjDSBL_ACTUATION) if motors is None else 0
        )
        if motors is not None:
            positions, velocities, efforts, kp, kd, _ = motors
            self._drive_input[:] = (efforts + kp * positions + kd * velocities)[self._servos]
            self._drive_bias[:, 1] = -kp[self._servos]
            self._drive_bias[:, 2] = (self._back_emf - kd)[self._servos]

    def _push(self, velocity: Floats) -> None:
        self.data.qvel[:3] += velocity

    def _advance(self, steps: int) -> None:
        expected = self.data.time + steps * PHYSICS_STEP
        self._mujoco.mj_step(self.model, self.data, steps)
        # When its numbers blow up, MuJoCo starts again from time 0.
        if abs(self.data.time - expected) > PHYSICS_STEP / 2:
            raise DriverError(
                f"MuJoCo became unstable at {self._time:.2f} s: check the inertias and the limits"
            )
        if self._window is not None and time.monotonic() > self._drawn_at + _WINDOW_PERIOD:
            self._drawn_at = time.monotonic()
            self._window.sync()

    def _read(self) -> Sample:
        data = self.data
        contact, qvel = data.contact, data.qvel.copy()
        rows, joints = contact.efc_address, self._geom_joints[contact.geom]
        bodies = joints[:, 0] + joints[:, 1]  # One is 0: the robot does not collide with itself.
        active = ((rows >= 0) & (bodies > 0)).nonzero()[0]
        # With elliptic cones a contact has three rows: normal force, then the two frictions.
        local = data.efc_force[rows[active, None, None] + _CONTACT_ROWS]
        forces = (local @ contact.frame[active].reshape(-1, 3, 3))[:, 0]
        forces[joints[active, 0] > 0] *= -1.0  # They act on the second of the pair.
        if self._body.robot.guided:
            q = np.concatenate([self._body.first_q[:7], data.qpos[self._positions]])
            q[2] += data.qpos[0]
            linear, angular = np.array([0.0, 0.0, qvel[0]]), np.zeros(3)
        else:
            q, linear, angular = data.qpos[self._q_index], qvel[:3], qvel[3:6]
        return Sample(
            q=q,
            linear_velocity=linear,
            angular_velocity=angular,
            joint_velocities=qvel[self._velocities],
            joint_efforts=data.qfrc_actuator[self._velocities],
            bodies=bodies[active],
            points=contact.pos[active],
            forces=forces,
        )
