"""The built-in walkers and bears, and where their links are."""

import functools

import numpy as np
import pinocchio as pin

from robocn_ros.core.measurement import Measurement
from robocn_ros.locomotion.command import Command
from robocn_ros.machines.loading import load_setup
from support.stepping import stepped


class Exact:
    """A preset in its exact motion, with the phase set by hand."""

    def __init__(self, preset, **overrides):
        setup = load_setup(preset, {"smooth": False, "frequency": 0, **overrides})
        self.machine, self.settings = setup.machine, setup.settings
        self.robot = setup.robot()
        self.motion = setup.motion(self.robot)

    def at(self, phase):
        return self.step(0.0, self.settings.updated(phase=phase))

    def step(self, time, settings=None):
        return stepped(self.motion, time, 0.0, Command(settings or self.settings), Measurement())


@functools.lru_cache(maxsize=1)
def _model(urdf):
    return pin.buildModelFromXML(urdf, pin.JointModelFreeFlyer())


def link_poses(robot, state):
    """Every link's pose in odom, from a model read afresh from the URDF by Pinocchio."""
    model = _model(robot.urdf)
    pose = np.zeros(model.nq)
    pose[:7] = [*state.base_position, *state.base_orientation]
    for name, position in zip(robot.joint_names, state.joint_positions, strict=True):
        pose[model.joints[model.getJointId(name)].idx_q] = position
    data = model.createData()
    pin.framesForwardKinematics(model, data, pose)
    return {
        frame.name: data.oMf[index].copy()
        for index, frame in enumerate(model.frames)
        if frame.type == pin.FrameType.BODY
    }
