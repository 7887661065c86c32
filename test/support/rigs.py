"""A machine's motion stepped by hand, and checks that hold for every State of one."""

import dataclasses
import math
import operator

import numpy as np
import pinocchio as pin
import pytest

from robocn_ros.core.measurement import Measurement
from robocn_ros.locomotion.command import Command, Mode, Twist
from robocn_ros.machines.loading import load_setup
from robocn_ros.scene.scene import scene_shapes
from robocn_ros.scene.shapes import Arrow, Ellipsoid, Line, Surface
from support.plane import brute_force_margin
from support.stepping import stepped


class Rig:
    def __init__(self, name, **overrides):
        setup = load_setup(str(name), overrides)
        self.machine, self.settings = setup.machine, setup.settings
        self.robot = setup.robot()
        self.motion = setup.motion(self.robot)
        self.time, self.dt = 0.0, 1 / self.settings.rate
        self._data = self.robot.model.createData()

    def change(self, **changes):
        new = self.settings.updated(**changes)
        self.motion.check_change(self.settings, new)
        self.settings = new

    def at(self, time, dt=0.0, twist=(), mode=Mode.GO, measurement=None):
        command = Command(self.settings, Twist(*twist), mode=mode)
        self.time = time
        return stepped(self.motion, time, dt, command, measurement or Measurement())

    def run(self, seconds, twist=(), **more):
        ticks = range(round(seconds / self.dt))
        return [self.at(self.time + self.dt, self.dt, twist, **more) for _ in ticks]

    def link(self, state, name):
        """A link's pose in odom, from the state's base and joints."""
        model = self.robot.model
        q = np.concatenate([state.base_position, state.base_orientation, state.joint_positions])
        pin.framesForwardKinematics(model, self._data, q)
        return self._data.oMf[model.getFrameId(name, pin.BODY)].copy()

    def shapes(self, state):
        return self.machine.shapes(self.robot, self.settings, state)

    def assert_sound(self, state):
        """Every number is finite, the margin is true, and RViz would take every shape."""
        shapes = scene_shapes(self.robot, state) + self.shapes(state)
        assert all(map(math.isfinite, _numbers([state, state.margin, state.zmp_margin, shapes])))
        assert 0 <= state.phase < 1 and len(state.feet) == len(self.robot.feet)
        assert all(foot.contact or foot.load == 0 for foot in state.feet)
        corners = [corner for foot in state.feet for corner in foot.patch]
        assert set(state.support) <= set(corners)
        margin = brute_force_margin(state.com[:2], corners) if corners else -1
        assert state.margin == pytest.approx(margin, abs=1e-9)
        assert len({shape.name for shape in shapes}) == len(shapes)
        for shape in shapes:
            assert not isinstance(shape, Ellipsoid) or min(shape.radii) > 0
            assert not isinstance(shape, Line) or (len(shape.points) > 1 and shape.width > 0)
            assert not isinstance(shape, Surface) or len(shape.corners) > 2
            assert not isinstance(shape, Arrow) or (shape.start != shape.end and shape.width > 0)

    def assert_within_limits(self, states):
        robot = self.robot
        for stream in ("joint_positions", "motors.positions"):
            joints = np.array([operator.attrgetter(stream)(state) for state in states])
            inside = (robot.lower <= joints) & (joints <= robot.upper)
            slow = abs(np.diff(joints, axis=0)) <= robot.speed * self.dt + 1e-12
            assert inside[:, robot.actuated].all() and slow[:, robot.actuated].all()

    def sharpest_bend(self, states):
        """The largest change of a motor's velocity between ticks, as a share of its top speed."""
        joints = np.array([state.motors.positions for state in states])
        bends = abs(np.diff(joints, 2, axis=0)) / self.dt / self.robot.speed
        return bends[:, self.robot.actuated].max()


def _numbers(value):
    if dataclasses.is_dataclass(value):
        value = [getattr(value, field.name) for field in dataclasses.fields(value)]
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, (list, tuple, np.ndarray)):
        for member in value:
            yield from _numbers(member)
    elif isinstance(value, float):
        yield value


def said(state):
    return " | ".join(notice.text for notice in state.notices)
