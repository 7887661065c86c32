"""A legged robot held still in some pose, as its sensors would report it."""

import numpy as np
import pinocchio as pin

from robocn_ros.core.measurement import ForceReading, ImuReading, JointReading, Measurement
from robocn_ros.model.kinematics import LegSolver


def posed(robot, lifted=(), lift=0.15, roll=0.0, pitch=0.0):
    """Joint positions with some feet raised, by a share of the hip height, and the body tilted."""
    turn = pin.rpy.rpyToMatrix(roll, pitch, 0.0)
    feet = np.array([leg.home for leg in robot.legs])
    feet[list(lifted), 2] += lift * robot.hip_height
    soles = np.array([turn.T] * len(feet))
    joints, reached = LegSolver(robot).solve(robot.stance, feet @ turn, soles, steps=30)
    assert reached
    return joints


def sensed(time, joints, attitude=None, forces=None, frame="", gravity=9.81):
    """A Measurement at rest. `attitude` is the IMU's rotation matrix, if there is an IMU."""
    imu = None
    if attitude is not None:
        orientation = tuple(pin.Quaternion(attitude).coeffs())
        imu = ImuReading(time, orientation, (0, 0, 0), tuple(gravity * attitude[2]), frame)
    pressing = None if forces is None else ForceReading(time, np.array(forces, dtype=float))
    return Measurement(JointReading(time, joints), imu, pressing)


def standing_geometry(urdf, names, positions, links):
    """The centre of mass and some links' places in the root link's frame, from the URDF alone."""
    model = pin.buildModelFromXML(urdf, pin.JointModelFreeFlyer())
    data, q = model.createData(), pin.neutral(model)
    for name, position in zip(names, positions, strict=True):
        q[model.joints[model.getJointId(name)].idx_q] = position
    pin.framesForwardKinematics(model, data, q)
    places = np.array([data.oMf[model.getFrameId(link, pin.BODY)].translation for link in links])
    return pin.centerOfMass(model, data, q), places
