"""Stepping a motion without physics, and measuring what it gave from the outside."""

import itertools
import math
import operator

import numpy as np
import pinocchio as pin

from robocn_ros.core.measurement import Measurement
from robocn_ros.locomotion.command import BodyPose, Command, Mode, Twist
from robocn_ros.machines.loading import load_setup
from support.stepping import stepped


class Walk:
    """A robot's smooth motion, with every state that it has given."""

    def __init__(self, name="walker", dt=0.01, **overrides):
        setup = load_setup(str(name), overrides)
        self.settings, self.robot = setup.settings, setup.robot()
        self.motion = setup.motion(self.robot)
        self.dt = dt
        self.states = [stepped(self.motion, 0.0, 0.0, Command(self.settings), Measurement())]

    @property
    def last(self):
        return self.states[-1]

    def change(self, **changes):
        settings = self.settings.updated(**changes)
        self.motion.check_change(self.settings, settings)
        self.settings = settings

    def go(self, seconds, *twist, pose=(), mode=Mode.GO, sense=lambda time, last: Measurement()):
        """Step for a while, and return the new states."""
        command = Command(self.settings, Twist(*twist), BodyPose(*pose), mode)
        count = round(seconds / self.dt)
        for _ in range(count):
            time = self.last.time + self.dt
            self.states.append(stepped(self.motion, time, self.dt, command, sense(time, self.last)))
        return self.states[-count:]

    def says(self):
        return " | ".join(notice.text for notice in self.last.notices)


def configuration(state):
    return np.array([*state.base_position, *state.base_orientation, *state.joint_positions])


def attitude(state):
    """Roll, pitch and yaw of the root link."""
    x, y, z, w = state.base_orientation
    return pin.rpy.matrixToRpy(pin.Quaternion(w, x, y, z).matrix())


def mean_twist(states):
    """vx, vy and wz of the footprint, in its own heading."""
    x, y, heading = np.array([state.footprint for state in states]).T
    steps = np.diff(x + 1j * y) * np.exp(-1j * (heading[1:] + heading[:-1]) / 2)
    seconds = states[-1].time - states[0].time
    return np.array([steps.sum().real, steps.sum().imag, heading[-1] - heading[0]]) / seconds


def foot_corners(robot, states):
    """Forward kinematics of each foot's contact corners: [state, leg, corner, xyz]."""
    data = robot.model.createData()
    rows = []
    for state in states:
        pin.framesForwardKinematics(robot.model, data, configuration(state))
        rows.append(
            [
                [data.oMf[leg.frame].act(np.array([x, y, 0.0])) for x, y in leg.patch]
                for leg in robot.legs
            ]
        )
    corners = np.array(rows)
    corners[..., 2] -= np.array([leg.radius for leg in robot.legs])[:, None]
    return corners


def stance_creep(robot, states, corners=None):
    """The furthest that any corner moves while it stays on the ground."""
    corners = foot_corners(robot, states) if corners is None else corners
    contact = np.array([[foot.contact for foot in state.feet] for state in states])
    # A rolling sole has one edge down; a flat one or a point foot has all of its corners.
    down = contact[:, :, None] & (corners[..., 2] < corners[..., 2].min(2, keepdims=True) + 1e-4)
    anchors, worst = corners[0].copy(), 0.0
    for now, is_down, was_down in zip(corners[1:], down[1:], down, strict=False):
        anchors[~was_down] = now[~was_down]
        worst = max(worst, (np.linalg.norm(now - anchors, axis=-1) * is_down).max())
    return worst


def zero_moment_points(model, configurations, dt):
    """The ZMP of every sample but the first and last, from the change of centroidal momentum."""
    data, points = model.createData(), []
    weight = pin.computeTotalMass(model) * 9.81
    momenta = [
        pin.computeCentroidalMomentum(
            model, data, pin.interpolate(model, a, b, 0.5), pin.difference(model, a, b) / dt
        ).vector.copy()
        for a, b in itertools.pairwise(configurations)
    ]
    for q, before, after in zip(configurations[1:], momenta, momenta[1:], strict=False):
        fx, fy, fz, mx, my, _ = (after - before) / dt
        x, y, z = pin.centerOfMass(model, data, q)
        points.append((x - (z * fx + my) / (fz + weight), y - (z * fy - mx) / (fz + weight)))
    return points


def largest_acceleration(rows, dt):
    """The greatest second difference. It grows as `dt` shrinks if a velocity jumps."""
    return np.abs(np.diff(np.array(rows), 2, axis=0)).max() / dt**2


def velocity_jumps(rows, dt):
    """The largest change of velocity in one tick that the ticks around it do not account for.

    A smooth motion accelerates over several ticks. A jump shows in two at most.
    """
    changes = np.abs(np.diff(np.array(rows), 2, axis=0)).max(axis=1) / dt
    windows = np.lib.stride_tricks.sliding_window_view(changes, 9)
    return (windows[:, 4] - 3 * windows[:, [0, 1, 2, 6, 7, 8]].max(axis=1)).max()


def assert_within_limits(robot, states, dt):
    for name in ("joint_positions", "motors.positions"):
        rows = np.array([operator.attrgetter(name)(state) for state in states])
        assert (rows >= robot.lower - 1e-9).all(), name
        assert (rows <= robot.upper + 1e-9).all(), name
        assert (np.abs(np.diff(rows, axis=0)) <= robot.speed * dt + 1e-9).all(), name
    assert all(math.isfinite(state.margin + state.zmp_margin) for state in states)


def landings(states, foot):
    """The index of the last state in the air before each landing of a foot."""
    down = np.array([state.feet[foot].contact for state in states], dtype=int)
    return np.flatnonzero(np.diff(down) == 1)
