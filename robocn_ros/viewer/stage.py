"""The floor, the camera and the robot's own body."""

from __future__ import annotations

import collections
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import Floats
from robocn_ros.core.rotations import to_quaternion
from robocn_ros.core.state import State
from robocn_ros.model.robot import Robot
from robocn_ros.scene.shapes import Ellipsoid, Shape
from robocn_ros.viewer.meshes import Mesh, joined, solid_meshes
from robocn_ros.viewer.overlay import rgb

ODOM = "/odom"
_EYE = np.array([0.56, -0.72, 0.41])  # From the robot towards the camera.


class Stage:
    """Draws the robot in odom. To follow it, odom slides under a camera that stays the user's.

    Attributes:
        unreadable: Mesh files that could not be drawn.
    """

    def __init__(self, server: Any, robot: Robot) -> None:
        self._server, self._robot = server, robot
        self._data = robot.model.createData()
        self._framed_up_to = -math.inf
        self.unreadable: list[str] = []
        scene = server.scene
        # Plain lights: the default environment map is slow on a computer without a GPU.
        scene.configure_environment_map(None)
        scene.add_light_ambient("/ambient", intensity=1.1)
        scene.add_light_directional("/key", intensity=1.5, position=(1.0, -0.6, 0.5))
        self._odom = scene.add_frame(ODOM, show_axes=False)
        cell = 0.1 if robot.size < 0.4 else 0.25
        self._tile = 5 * cell
        self._floor = scene.add_grid(
            f"{ODOM}/floor",
            width=120 * cell,
            height=120 * cell,
            cell_size=cell,
            section_size=self._tile,
            cell_color=(196, 203, 213),
            section_color=(155, 164, 178),
            fade_distance=45 * cell,
            fade_from="origin",
            plane_color=(200, 210, 224),
            plane_opacity=0.45,
            shadow_opacity=0.16,
        )
        self._bodies: dict[int, Any] = {}
        self._corners: dict[int, Floats] = {}
        for joint, meshes in self._meshes().items():
            # Nodes are numbered, since a link's name may have slashes in it.
            self._bodies[joint] = scene.add_frame(f"{ODOM}/body{joint}", show_axes=False)
            points = np.vstack([mesh.vertices for mesh in meshes])
            self._corners[joint] = np.array([points.min(axis=0), points.max(axis=0)])
            for index, mesh in enumerate(meshes):
                scene.add_mesh_simple(
                    f"{ODOM}/body{joint}/part{index}",
                    mesh.vertices,
                    mesh.faces,
                    color=rgb(mesh.colour),
                    opacity=mesh.colour[3] if mesh.colour[3] < 1 else None,
                    flat_shading=mesh.faceted,
                    side="double" if mesh.faceted else "front",
                    receive_shadow=False,
                )

    def aim(self, state: State, shapes: Sequence[Shape]) -> None:
        """Fit every camera to the robot: at first, and again if it rises well out of the frame."""
        if state.com[2] <= self._framed_up_to:
            return
        self._framed_up_to = 1.15 * state.com[2] + 0.1 * self._robot.size
        poses = self._poses(state)
        points = [np.array(state.footprint) * (1, 1, 0), *(pose.translation for pose in poses[1:])]
        for joint, corners in self._corners.items():
            points += [poses[joint].act(corner) for corner in corners]
        for shape in shapes:
            if isinstance(shape, Ellipsoid):
                points += [
                    np.add(shape.centre, shape.radii),
                    np.subtract(shape.centre, shape.radii),
                ]
        low, high = np.min(points, axis=0), np.max(points, axis=0)
        middle = (low + high) / 2 + self._odom.position
        extent = max(float(np.linalg.norm(high - low)), 2.5 * self._robot.size)
        pages = self._server.get_clients().values()
        for camera in [self._server.initial_camera, *(page.camera for page in pages)]:
            camera.position = middle + 2.0 * extent * _EYE
            camera.look_at, camera.fov = middle, 0.6

    def draw(self, state: State, follow: bool) -> None:
        """Pose the robot."""
        poses = self._poses(state)
        for joint, body in self._bodies.items():
            body.position = poses[joint].translation
            x, y, z, w = to_quaternion(poses[joint].rotation)
            body.wxyz = w, x, y, z
        if follow:
            x, y, _ = state.footprint
            self._odom.position = (-x, -y, 0.0)
            self._floor.position = (*(self._tile * round(at / self._tile) for at in (x, y)), 0.0)

    def _poses(self, state: State) -> list[Any]:
        pose = np.concatenate([state.base_position, state.base_orientation, state.joint_positions])
        pin.forwardKinematics(self._robot.model, self._data, pose)
        return list(self._data.oMi)

    def _meshes(self) -> dict[int, list[Mesh]]:
        """What each joint carries, in its own frame, as one mesh for each colour."""
        model = self._robot.model
        alike: dict[tuple[Any, ...], list[Mesh]] = collections.defaultdict(list)
        for name, link in self._robot.description.links.items():
            frame = model.frames[model.getFrameId(name, pin.FrameType.BODY)]
            for solid in link.visuals or link.collisions:
                meshes = solid_meshes(solid)
                if solid.mesh and not meshes and solid.mesh.name not in self.unreadable:
                    self.unreadable.append(solid.mesh.name)
                for mesh in meshes:
                    look = (frame.parentJoint, mesh.colour, mesh.faceted)
                    alike[look].append(mesh.moved(frame.placement.homogeneous))
        carried = collections.defaultdict(list)
        for (joint, *_), meshes in alike.items():
            carried[joint].append(joined(meshes))
        return carried
