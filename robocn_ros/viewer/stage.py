"""The 3D scene, and its two frames.

The world is the simulator's frame, in which the course and the robot's body are drawn as they
really are. What the robot believes is drawn in its odom, which is placed in the world so that the
estimate lies on the true robot. With no simulator the two are one.
"""

from __future__ import annotations

import collections
import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import Floats
from robocn_ros.core.rotations import to_matrix, to_quaternion, turn_between
from robocn_ros.core.state import State
from robocn_ros.model.robot import Robot
from robocn_ros.scene.shapes import Colour, Ellipsoid, Shape
from robocn_ros.terrain.terrain import FLAT, Terrain
from robocn_ros.viewer.camera import Cameras
from robocn_ros.viewer.ground import Ground
from robocn_ros.viewer.history import Snapshot
from robocn_ros.viewer.host import SimulatedWorld
from robocn_ros.viewer.meshes import Mesh, joined, solid_meshes
from robocn_ros.viewer.overlay import Overlay, rgb

if TYPE_CHECKING:
    from viser import FrameHandle, ViserServer

_WORLD, _BODY, _ODOM = "/world", "/world/body", "/world/odom"
_CLIMB = 0.15  # The share of a step in the ground that the picture rises by at each frame.


class Stage:
    """To follow the robot, the world slides under a camera that stays the user's.

    Attributes:
        body: The node that holds the robot.
        overlay: Draws shapes in odom.
        odom: Its pose in the world.
        middle: The point of the world that is at viser's origin.
        ground: The terrain of the world, and the height to assume where that is unknown.
        unreadable: Mesh files that could not be drawn.
    """

    def __init__(self, server: ViserServer, robot: Robot) -> None:
        self._robot, self._data = robot, robot.model.createData()
        self._cameras, self._following = Cameras(server, robot.size), True
        self.odom, self.middle, self._under = pin.SE3.Identity(), np.zeros(3), np.zeros(3)
        self.ground: tuple[Terrain, float] = (FLAT, 0.0)
        self.unreadable: list[str] = []
        scene = server.scene
        # Plain lights: the default environment map is slow on a computer without a GPU.
        scene.configure_environment_map(None)
        scene.add_light_ambient("/ambient", intensity=1.1)
        scene.add_light_directional("/key", intensity=1.5, position=(1.0, -0.6, 0.5))
        self._world, self.body, self._odom = (
            scene.add_frame(name, show_axes=False) for name in (_WORLD, _BODY, _ODOM)
        )
        self._ground = Ground(scene, robot.size, _WORLD, _ODOM)
        self.overlay = Overlay(scene, f"{_ODOM}/scene")
        self._links: dict[int, FrameHandle] = {}
        self._corners: dict[int, Floats] = {}
        for joint, meshes in self._meshes().items():
            # Nodes are numbered, since a link's name may have slashes in it.
            self._links[joint] = scene.add_frame(f"{_BODY}/{joint}", show_axes=False)
            points = np.vstack([mesh.vertices for mesh in meshes])
            spans = zip(points.min(axis=0), points.max(axis=0), strict=True)
            self._corners[joint] = np.array(list(itertools.product(*spans)))
            for index, mesh in enumerate(meshes):
                scene.add_mesh_simple(
                    f"{_BODY}/{joint}/part{index}",
                    mesh.vertices,
                    mesh.faces,
                    color=rgb(mesh.colour),
                    opacity=mesh.colour[3] if mesh.colour[3] < 1 else None,
                    flat_shading=mesh.faceted,
                    side="double" if mesh.faceted else "front",
                    receive_shadow=False,
                )

    def draw(self, shown: Snapshot, terrain: Terrain, *, follow: bool) -> None:
        """Pose the robot and lay the ground. `terrain` is what the robot knows of it."""
        state, _, world = shown
        base, joints = world or state, world.joint_positions if world else None
        joints = state.joint_positions if joints is None else joints
        pose = np.concatenate([base.base_position, base.base_orientation, joints])
        pin.forwardKinematics(self._robot.model, self._data, pose)
        for joint, node in self._links.items():
            _place(node, self._data.oMi[joint])
        if world:
            self.odom = odom_in_world(state, world)
            _place(self._odom, self.odom)
            if world.course.boxes:
                self._cameras.look_ahead()
        self.ground = (world.course if world else terrain, state.ground_height)
        under = self.odom.act(np.array([*state.footprint[:2], state.ground_height]))
        under[2] = self._under[2] + _CLIMB * (under[2] - self._under[2])
        self._under = under
        if follow:
            if not self._following:
                self._cameras.recentre()
            self.middle = under
            self._world.position = -under
        self._following = follow
        self._ground.draw_course(world.course if world else None, self.middle)
        self._ground.draw_map(terrain, state.ground_height)

    def frame(self, shapes: Sequence[Shape]) -> None:
        """Fit the cameras to the robot as last drawn, with those shapes that are its body's."""
        poses = self._data.oMi
        points = [self._under, *(pose.translation for pose in list(poses)[1:])]
        for joint, corners in self._corners.items():
            points.append(corners @ poses[joint].rotation.T + poses[joint].translation)
        for shape in shapes:
            if isinstance(shape, Ellipsoid):
                reach = np.vstack([np.diag(shape.radii), -np.diag(shape.radii)])
                points.append(self.odom.act(np.array(shape.centre)) + reach)
        self._cameras.keep_in_view(np.vstack(points) - self._under, self._under - self.middle)

    def ground_height(self, x: float, y: float) -> float:
        """The z of the drawn ground at a point, all in odom."""
        (terrain, level), there = self.ground, self.odom.act(np.array([x, y, 0.0]))
        return float(np.nan_to_num(terrain.height(*there[:2]) - there[2], nan=level))

    def _meshes(self) -> dict[int, list[Mesh]]:
        """What each joint carries, in its own frame, as one mesh for each colour."""
        model = self._robot.model
        alike: dict[tuple[int, Colour, bool], list[Mesh]] = collections.defaultdict(list)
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


def odom_in_world(state: State, world: SimulatedWorld) -> pin.SE3:
    """The level frame in which the estimated base is where the true one is, and faces its way."""
    turn = turn_between(to_matrix(state.base_orientation), to_matrix(world.base_orientation))
    rotation = pin.exp3(np.array([0.0, 0.0, turn]))
    return pin.SE3(rotation, world.base_position - rotation @ state.base_position)


def _place(node: FrameHandle, pose: pin.SE3) -> None:
    x, y, z, w = to_quaternion(pose.rotation)
    node.position, node.wxyz = pose.translation, (w, x, y, z)
