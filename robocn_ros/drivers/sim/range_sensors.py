"""A depth camera and a planar lidar on the simulated robot. They do not see the robot itself."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import Floats
from robocn_ros.drivers.driver import GroundTruth, Simulator
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.model.robot import Robot

RANGE_PERIOD = 0.1
"""Seconds between two clouds, or two scans."""
CAMERA_SHAPE = (48, 64)
SCAN_ANGLES = np.linspace(-math.pi, math.pi, 360, endpoint=False)

_FIELD_OF_VIEW = (math.radians(58.0), math.radians(87.0))
_CAMERA_PITCH = math.radians(40.0)
_NOISE = 0.003  # of the range


@dataclass(frozen=True, eq=False)
class RangeSensor:
    """Rays from a frame on the root link, whose x is forward and z up.

    Attributes:
        mount: That frame's Pinocchio placement in the root link's.
        rays: Unit vectors in it, a row each.
        reach: The greatest range, in metres.
    """

    frame: str
    mount: pin.SE3
    rays: Floats
    reach: float
    noise: float
    chance: np.random.Generator

    def ranges(self, simulator: Simulator, truth: GroundTruth) -> Floats:
        """Metres along each ray, or infinity where nothing is in reach."""
        root = pin.XYZQUATToSE3(np.array([*truth.base_position, *truth.base_orientation]))
        pose = root * self.mount
        ranges = simulator.cast(pose.translation, self.rays @ pose.rotation.T)
        ranges *= 1.0 + self.noise * self.chance.standard_normal(len(ranges))
        return np.where(ranges <= self.reach, ranges, np.inf)

    def points(self, simulator: Simulator, truth: GroundTruth) -> Floats:
        """Where each ray ends, in `frame`; NaN where nothing is in reach."""
        ranges = self.ranges(simulator, truth)
        return self.rays * np.where(np.isfinite(ranges), ranges, np.nan)[:, None]


def depth_camera(robot: Robot, trial: TrialSettings) -> RangeSensor:
    """A pinhole camera above the nose, looking down ahead. Its rows run from the top left."""
    up, left = (
        np.linspace(1.0, -1.0, count) * math.tan(angle / 2)
        for count, angle in zip(CAMERA_SHAPE, _FIELD_OF_VIEW, strict=True)
    )
    rays = np.stack(np.broadcast_arrays(1.0, left[None, :], up[:, None]), axis=-1).reshape(-1, 3)
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    nose = max((leg.hip[0] for leg in robot.legs), default=0.0) + 0.3 * robot.size
    mount = _mount(robot, nose, 0.3 * robot.size, _CAMERA_PITCH)
    noise = _NOISE * trial.drawn().sensor_noise
    reach = 20.0 * robot.size
    return RangeSensor("sim_depth_camera", mount, rays, reach, noise, trial.chance("camera"))


def lidar(robot: Robot, trial: TrialSettings) -> RangeSensor:
    """A level scanner on the robot's back, which sees all round."""
    rays = np.column_stack([np.cos(SCAN_ANGLES), np.sin(SCAN_ANGLES), 0.0 * SCAN_ANGLES])
    noise = _NOISE * trial.drawn().sensor_noise
    mount = _mount(robot, 0.0, 0.3 * robot.size, 0.0)
    return RangeSensor("sim_lidar", mount, rays, 12.0, noise, trial.chance("lidar"))


def _mount(robot: Robot, ahead: float, above: float, pitch: float) -> pin.SE3:
    """`above` is from the highest hip, as a root link may be anywhere on the body."""
    top = max([0.0, *(leg.hip[2] for leg in robot.legs)])
    in_body = pin.SE3(pin.rpy.rpyToMatrix(0.0, pitch, 0.0), np.array([ahead, 0.0, top + above]))
    return pin.SE3(robot.upright, np.zeros(3)).actInv(in_body)
