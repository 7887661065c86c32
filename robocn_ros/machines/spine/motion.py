"""What the spine's two motions share: its contacts with the floor, and making a State."""

from __future__ import annotations

from typing import Any

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import Floats
from robocn_ros.core.errors import SettingsError
from robocn_ros.core.state import Foot, Reference
from robocn_ros.locomotion.motion import Motion
from robocn_ros.machines.spine.robot import chain_of, long_links
from robocn_ros.machines.spine.settings import GAITS, SpineSettings
from robocn_ros.machines.spine.skeleton import Placement, SpineSkeleton
from robocn_ros.model.robot import Robot

_TOUCHING = 1e-9  # Of the body's length.


class SpineMotion(Motion):
    """A motion of a chain. Its feet are its wheels or, without any, its links."""

    def __init__(self, robot: Robot, settings: SpineSettings) -> None:
        self._robot = robot
        self._chain = chain = chain_of(robot, settings)
        self._skeleton = SpineSkeleton(robot, chain)
        self._links = long_links(chain)
        stations, poses = self._skeleton.stations, robot.description.poses()
        self._foot_stations = np.array(
            [chain.station(poses[wheel.child][:3, 3]) for wheel in chain.wheels]
            or [(stations[link] + stations[link + 1]) / 2 for link in self._links]
        )
        self._apart = abs(self._foot_stations[:, None] - self._foot_stations)
        self._no_efforts = np.zeros(len(robot.joint_names))
        self.check_change(settings, settings)

    def gaits(self) -> tuple[str, ...]:
        return tuple(gait for gait in GAITS if gait != "sidewind" or self._skeleton.can_lift)

    def check_change(self, old: Any, new: Any) -> None:
        if new.lift and not self._skeleton.can_lift:
            cure = (
                "" if new.urdf else f"; start it with lift:={new.lift:g}, and it is built with them"
            )
            raise SettingsError(f"this body has no pitch joints{cure}", setting="lift")

    def _feet(self, placed: Placement, heights: Floats) -> list[Foot]:
        skeleton = self._skeleton
        wheeled = bool(self._chain.wheels)
        where = self._foot_stations if wheeled else skeleton.stations
        clear = np.interp(where, skeleton.pitch_stations, heights)
        down = (clear < _TOUCHING * self._chain.length).tolist()
        points = np.column_stack([(placed.wheels if wheeled else placed.spine)[:, :2], clear])
        corners = [(x, y) for x, y, _ in points.tolist()]
        if wheeled:
            patches = [[corner] * is_down for corner, is_down in zip(corners, down, strict=True)]
        else:
            patches = [[corners[i] for i in (link, link + 1) if down[i]] for link in self._links]
            points = ((points[:-1] + points[1:]) / 2)[self._links]
        loads = self._loads([bool(patch) for patch in patches])
        return [
            Foot((x, y, z), bool(patch), load, patch)
            for (x, y, z), patch, load in zip(points.tolist(), patches, loads, strict=True)
        ]

    def _loads(self, down: list[bool]) -> list[float]:
        """Even shares, with a lifted foot's handed to the nearest that are down."""
        if all(down) or not any(down):
            return [is_down / len(down) for is_down in down]
        apart = np.where(down, self._apart, np.inf)
        nearest = apart <= apart.min(axis=1, keepdims=True) + 1e-9
        loads: list[float] = (nearest / nearest.sum(axis=1, keepdims=True)).mean(axis=0).tolist()
        return loads

    def _reference(
        self,
        time: float,
        phase: float,
        placed: Placement,
        heights: Floats,
        rates: Floats,
    ) -> Reference:
        """A Reference on the spot. `rates` holds the root link's twist, then the joints'."""
        feet = self._feet(placed, heights)
        x, y, z = placed.com.tolist()
        pose = pin.SE3ToXYZQUAT(placed.root).tolist()
        return Reference(
            time=time,
            phase=phase,
            base_position=tuple(pose[:3]),
            base_orientation=tuple(pose[3:]),
            linear_velocity=tuple(rates[:3].tolist()),
            angular_velocity=tuple(rates[3:6].tolist()),
            footprint=(0.0, 0.0, 0.0),
            footprint_twist=(0.0, 0.0, 0.0),
            joint_positions=placed.joints,
            joint_velocities=rates[6:],
            joint_efforts=self._no_efforts,
            feet=feet,
            com=(x, y, z),
            # The mass is too low for it to differ much.
            zmp=(x, y) if any(foot.patch for foot in feet) else None,
        )


def change(before: Placement, after: Placement) -> Floats:
    """How far the root link moved and turned, in its own frame, and then how far each joint did."""
    moved: Floats = np.concatenate(
        [pin.log6(before.root.actInv(after.root)).vector, after.joints - before.joints]
    )
    return moved
