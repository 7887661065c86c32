"""A MuJoCo loop of your own, with robocn's Controller as its only link to robocn.

    python examples/own_mujoco_loop.py a1.urdf --control torque --speed 0.5

It builds the model from the URDF, walks for some seconds, and prints where the robot truly is
beside where it believes itself to be.
"""

import argparse
from xml.etree import ElementTree

import mujoco
import numpy as np

from robocn_ros import Controller

PHYSICS_RATE = 1000  # Hz
RATES = {"position": 100, "torque": 250}


def model_of(robot):
    """The robot's collision shapes on a floor, with a free base and an IMU on the root link."""
    urdf = ElementTree.fromstring(robot.urdf.replace("file://", ""))
    options = {"discardvisual": "true", "strippath": "false", "balanceinertia": "true"}
    ElementTree.SubElement(ElementTree.SubElement(urdf, "mujoco"), "compiler", options)
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(urdf, encoding="unicode"))
    spec.option.timestep = 1 / PHYSICS_RATE
    spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10
    for geom in spec.geoms:
        geom.conaffinity = 0  # It collides with the floor, and not with itself.
    root = spec.worldbody.first_body()
    root.add_freejoint()
    root.add_site(name="imu")
    for kind in (mujoco.mjtSensor.mjSENS_GYRO, mujoco.mjtSensor.mjSENS_ACCELEROMETER):
        spec.add_sensor(type=kind, objtype=mujoco.mjtObj.mjOBJ_SITE, objname="imu")
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1))
    return spec.compile()


def walk(robot, rate, speed, seconds):
    """Returns the root link's true position at the end, and the last state."""
    model = model_of(robot)
    data = mujoco.MjData(model)
    joints = [model.joint(name) for name in robot.joint_names]
    q, dq = [joint.qposadr[0] for joint in joints], [joint.dofadr[0] for joint in joints]
    limits = np.array([model.jnt_actfrcrange[joint.id] for joint in joints]).T

    state = robot.step(0.0)
    data.qpos[:3], data.qpos[3:7] = state.base_position, np.roll(state.base_orientation, 1)
    data.qpos[q] = state.joint_positions
    # The motors' rotors, which a URDF leaves out. They also keep the motors' damping stable.
    model.dof_armature[dq] = state.motors.kd / PHYSICS_RATE
    model.dof_damping[dq] = model.dof_frictionloss[dq] = 0.0

    for _ in range(round(seconds * rate)):
        motors = state.motors
        for _ in range(PHYSICS_RATE // rate):
            torques = motors.efforts + motors.kp * (motors.positions - data.qpos[q])
            torques += motors.kd * (motors.velocities - data.qvel[dq])
            data.qfrc_applied[dq] = torques.clip(*limits)
            mujoco.mj_step(model, data)
        robot.drive(speed, 0.0, 0.0)
        state = robot.step(
            1 / rate,
            positions=data.qpos[q],
            velocities=data.qvel[dq],
            efforts=data.qfrc_applied[dq],
            orientation=np.roll(data.qpos[3:7], -1),
            angular_velocity=data.sensordata[:3],
            acceleration=data.sensordata[3:],
        )
    return data.qpos[:3], state


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("robot", nargs="?", default="walker", help="a machine or a description")
    parser.add_argument("--control", choices=RATES, default="position")
    parser.add_argument("--speed", type=float, default=0.15, help="m/s")
    parser.add_argument("--seconds", type=float, default=6.0)
    arguments = parser.parse_args()
    rate = RATES[arguments.control]
    robot = Controller(arguments.robot, control=arguments.control, rate=rate)
    truth, state = walk(robot, rate, arguments.speed, arguments.seconds)
    print("true:     ", *(f"{value:.3f}" for value in truth))
    print("estimated:", *(f"{value:.3f}" for value in state.base_position))
    for notice in state.notices:
        print(notice.text)


if __name__ == "__main__":
    main()
