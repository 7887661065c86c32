"""The CPU time of a whole Motion.step, beside one inverse-kinematics step in Pink and in PlaCo.

    python -m venv /tmp/bench && /tmp/bench/bin/pip install . pin-pink quadprog placo
    /tmp/bench/bin/python benchmarks/motion_step.py path/to/a1.urdf

PlaCo pins its own Pinocchio, hence the separate environment. The three take turns in short bursts,
so that each sees the same machine. Pink and PlaCo get only the four feet's positions to solve.
"""

import itertools
import statistics
import sys
import time
from xml.etree import ElementTree

import numpy as np
import pink
import pinocchio as pin
import placo

from robocn_ros.core.measurement import ImuReading, JointReading, Measurement
from robocn_ros.locomotion.command import Command, Twist
from robocn_ros.locomotion.motion import Situation
from robocn_ros.machines.loading import load_setup

DT, BURST, ROUNDS = 0.002, 700, 15


def robocn_step(setup, robot, sensors):
    """Walking at 0.12 m/s, on its own or with joints and an IMU that agree with the plan."""
    motion, ticks = setup.motion(robot), itertools.count(1)
    command, measurement = Command(setup.settings, Twist(0.12)), Measurement()

    def step():
        nonlocal measurement
        now = next(ticks) * DT
        state = motion.step(Situation(now, DT, command, measurement)).reference
        if sensors:
            imu = ImuReading(now, state.base_orientation, state.angular_velocity, (0, 0, 9.81))
            measurement = Measurement(JointReading(now, state.joint_positions), imu)

    return step


def foot_targets(robot):
    """The feet, bobbing about their homes."""
    homes = np.array([leg.home for leg in robot.legs])
    lifts = 0.02 * np.sin(np.linspace(0, 2 * np.pi, BURST))
    return itertools.cycle([homes + np.array([0, 0, lift]) for lift in lifts])


def pink_step(path, robot):
    model = pin.buildModelFromUrdf(path)
    stance = np.array([robot.stance[robot.joint_names.index(name)] for name in model.names[1:]])
    configuration = pink.Configuration(model, model.createData(), stance)
    tasks = [pink.tasks.FrameTask(foot, 1.0, 0.0) for foot in robot.feet]
    for task in tasks:
        task.set_target_from_configuration(configuration)
    targets = foot_targets(robot)

    def step():
        for task, target in zip(tasks, next(targets), strict=True):
            task.transform_target_to_world.translation = target
        velocity = pink.solve_ik(configuration, tasks, DT, solver="quadprog")
        configuration.integrate_inplace(velocity, DT)

    return step


def placo_step(robot):
    wrapper = placo.RobotWrapper("", placo.Flags.ignore_collisions, without_shapes(robot.urdf))
    for name, position in zip(robot.joint_names, robot.stance, strict=True):
        wrapper.set_joint(name, position)
    solver = placo.KinematicsSolver(wrapper)
    solver.mask_fbase(True)
    tasks = [solver.add_position_task(leg.foot, leg.home) for leg in robot.legs]
    targets = foot_targets(robot)

    def step():
        for task, target in zip(tasks, next(targets), strict=True):
            task.target_world = target
        wrapper.update_kinematics()
        solver.solve(True)

    return step


def without_shapes(urdf):
    root = ElementTree.fromstring(urdf)
    for link in root.iter("link"):
        for shape in link.findall("visual") + link.findall("collision"):
            link.remove(shape)
    return ElementTree.tostring(root, encoding="unicode")


def burst(step):
    start = time.process_time()
    for _ in range(BURST):
        step()
    return (time.process_time() - start) / BURST * 1e6


def main(path):
    setup = load_setup(path, {})
    robot = setup.robot()
    steps = {
        "Motion.step": robocn_step(setup, robot, sensors=False),
        "Motion.step, joints and IMU": robocn_step(setup, robot, sensors=True),
        "Pink": pink_step(path, robot),
        "PlaCo": placo_step(robot),
    }
    rounds = [{name: burst(step) for name, step in steps.items()} for _ in range(ROUNDS + 2)][2:]
    for name in steps:
        cost = statistics.median(costs[name] for costs in rounds)
        ratio = statistics.median(costs[name] / costs["Pink"] for costs in rounds)
        print(f"{name:30} {cost:6.0f} µs  {ratio:5.2f} × Pink")


if __name__ == "__main__":
    main(sys.argv[1])
