"""Elevation mapping for a walking robot, in slices short enough to fit between two ticks."""

from __future__ import annotations

import bisect
import collections
import math
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import Floats, Quaternion, Vector3
from robocn_ros.core.errors import InputError
from robocn_ros.core.state import Level, Notice, RobotState
from robocn_ros.model.robot import Robot
from robocn_ros.terrain.height_map import HeightMap
from robocn_ros.terrain.mapping.rolling_map import RollingMap
from robocn_ros.terrain.mapping.self_filter import SelfFilter
from robocn_ros.terrain.terrain import FLAT, Terrain

MAP_LASTS = 1.5
"""Seconds without a usable cloud after which the map is dropped."""
_OLDEST_CLOUD = 0.5  # s: poses are remembered for this long
_LEEWAY = 0.1  # s that a cloud may be older or newer than any pose
_HEADROOM = 0.8  # of L above the root link: higher points are overhangs, not ground
_SLICE = 1500  # points
_MOST_OFFSET = 0.25  # of L
_OFFSET_GAIN = 0.2  # for each cloud
_AROUND = np.array([[0, 1, -1, 0, 0], [0, 0, 0, 1, -1]])


class PastState(NamedTuple):
    """What a cloud needs of a past state. To keep whole ones would slow every tick."""

    time: float
    base_position: Vector3
    base_orientation: Quaternion
    joint_positions: Floats
    footprint: Vector3
    ground_height: float
    contacts: list[bool]


Locator = Callable[[PastState, pin.Data], pin.SE3]
_AS_THEY_ARE = attrgetter(*PastState._fields[:-1])


class Mapper:
    """Give it each tick's state, and run `absorb` to its end for each cloud.

    Attributes:
        terrain: The newest map, or FLAT while there is none.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot, self._size = robot, robot.unit_length
        self._data = robot.model.createData()
        self._filter = SelfFilter(robot)
        self._states: collections.deque[PastState] = collections.deque()
        self._mapped_at, self._has_sensor = -math.inf, False
        self.forget()

    def forget(self) -> None:
        """Drop the map."""
        self.terrain: Terrain = FLAT
        self._map = RollingMap(self._size)
        self._offset = 0.0

    def remember(self, state: RobotState) -> None:
        """Note where the robot is, and drop a map that is stale."""
        states = self._states
        if states and state.time < states[-1].time:
            states.clear()
        states.append(
            PastState._make((*_AS_THEY_ARE(state), [foot.contact for foot in state.feet]))
        )
        while states[0].time < state.time - _OLDEST_CLOUD:
            states.popleft()
        if self.terrain is not FLAT and not 0.0 <= state.time - self._mapped_at < MAP_LASTS:
            self.forget()

    def notices(self) -> list[Notice]:
        """Whether the map is in use; nothing for a robot that has never been given a cloud."""
        if not self._has_sensor:
            return []
        if self.terrain is FLAT:
            return [Notice(Level.WARN, "terrain", "the map is stale or empty: walking by feel")]
        return [Notice(Level.OK, "terrain", "walking by the map")]

    def absorb(self, time: float, points: Floats, locate: Locator) -> Iterator[None]:
        """Add a cloud, pausing after each slice of the work.

        Args:
            points: Columns of x, y and z. Those that are not finite, or all zero, are no return.
            locate: Gives the points' frame in odom, from the robot's state and frames at `time`.

        Raises:
            InputError: if the robot's pose at that time is not known.
        """
        try:
            yield from self._absorb(time, points, locate)
        finally:
            self._has_sensor = True

    def _absorb(self, time: float, points: Floats, locate: Locator) -> Iterator[None]:
        then, now, data = self._state_at(time), self._states[-1].time, self._data
        q = np.concatenate([then.base_position, then.base_orientation, then.joint_positions])
        pin.framesForwardKinematics(self._robot.model, data, q)
        pose = locate(then, data)
        x, y, z = then.base_position
        rolling = self._map  # It may be dropped as stale during a pause.
        rolling.centre_on(x, y)
        ground = [np.empty((3, 0))]
        for start in range(0, points.shape[1], _SLICE):
            yield
            part = points[:, start : start + _SLICE]
            part = part[:, np.isfinite(part).all(axis=0) & part.any(axis=0)]
            part = pose.rotation @ part + pose.translation[:, None]
            part = part[:, part[2] < z + _HEADROOM * self._size]
            ground.append(part[:, ~self._filter.covers(data, part)])
        if not any(part.size for part in ground):
            return
        yield
        survey = rolling.survey(np.hstack(ground))
        yield
        rolling.fuse(survey)
        yield
        terrain, self._map = rolling.height_map(self._offset), rolling
        self.terrain, self._mapped_at = FLAT if np.isnan(terrain.grid).all() else terrain, now
        yield
        self._meet_the_feet(terrain, then)

    def _state_at(self, time: float) -> PastState:
        states = self._states
        age = states[-1].time - time
        if not states[0].time - _LEEWAY <= time <= states[-1].time + _LEEWAY:
            raise InputError(
                f"dropped a cloud that is stamped {abs(age):.3g} s in the "
                f"{'past' if age > 0 else 'future'}: is the sensor on the robot's clock?"
            )
        after = bisect.bisect_left(states, time, hi=len(states) - 1, key=attrgetter("time"))
        return min(states[max(after - 1, 0)], states[after], key=lambda s: abs(s.time - time))

    def _meet_the_feet(self, terrain: HeightMap, state: PastState) -> None:
        """Learn how far off the map is where feet stand, as with a camera mounted askew."""
        gaps = []
        for leg, down in zip(self._robot.legs, state.contacts, strict=True):
            place = self._data.oMf[leg.frame].translation
            near = terrain.heights(*(place[:2, None] + terrain.resolution * _AROUND))
            if down and np.ptp(near) < terrain.resolution:  # An edge would mislead.
                gaps.append(place[2] - leg.radius - near[0])
        if gaps:
            most = _MOST_OFFSET * self._size
            self._offset = min(max(self._offset + _OFFSET_GAIN * min(gaps, key=abs), -most), most)
