"""The self filter: which points of a cloud lie on the robot itself."""

from __future__ import annotations

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import Flags, Floats
from robocn_ros.model.description import moved
from robocn_ros.model.robot import Robot

_PADDING = 0.1  # of L: for noise, cables, and a cloud that is stamped a little off
_BARE_LINK = 0.08  # of L: half the width taken for a part that has no shape


class SelfFilter:
    """A padded box around each rigid part, along the axes of the joint that carries it."""

    def __init__(self, robot: Robot) -> None:
        model, size = robot.model, robot.unit_length
        balls: dict[int, list[Floats]] = {}
        for name, link in robot.description.links.items():
            frame = model.frames[robot.link_frame(name)]
            # A camera sees the visual shapes, but their meshes take long to read.
            shapes = (*link.shapes, *(shape for shape in link.visuals if shape.kind != "mesh"))
            own = [shape.balls() for shape in shapes]
            own.append(np.array([[0.0, 0.0, 0.0, _BARE_LINK * size]]))
            pose = frame.placement.homogeneous
            balls.setdefault(frame.parentJoint, []).extend(moved(each, pose) for each in own)
        for joint in range(2, model.njoints):  # A part reaches at least to the next one.
            place = model.jointPlacements[joint].translation
            balls[model.parents[joint]].append(np.array([[*place, _BARE_LINK * size]]))
        self._joints, rows = list(balls), [np.vstack(each) for each in balls.values()]
        low = np.array([(each[:, :3] - each[:, 3:]).min(axis=0) for each in rows])
        high = np.array([(each[:, :3] + each[:, 3:]).max(axis=0) for each in rows])
        self._centres = (0.5 * (low + high))[:, :, None]
        self._halves = (0.5 * (high - low) + _PADDING * size)[:, :, None]

    def covers(self, data: pin.Data, points: Floats) -> Flags:
        """Which columns of `points` are inside a box, with the joints placed as in `data`."""
        poses = np.array([data.oMi[joint].homogeneous for joint in self._joints])
        turns = poses[:, :3, :3]
        centres, reach = poses[:, :3, 3:] + turns @ self._centres, np.abs(turns) @ self._halves
        low, high = (centres - reach).min(axis=0), (centres + reach).max(axis=0)
        covered: Flags = ((low < points) & (points < high)).all(axis=0)
        back = turns.transpose(0, 2, 1)
        local = back @ points[:, covered] - back @ centres
        covered[covered] = (np.abs(local) < self._halves).all(axis=1).any(axis=0)
        return covered
