"""The CPU time of a step of the planner and of whole ticks, beside one step of Pink's IK.

    python -m venv /tmp/bench && /tmp/bench/bin/pip install ".[sim]" pin-pink quadprog
    /tmp/bench/bin/python benchmarks/motion_step.py path/to/a1.urdf

They take turns in short bursts, so that each sees the same machine. Pink gets only the four feet's
positions to solve. A whole tick is the estimator, the planner and, on torque, the force QP. It is
given what the sensors read in a MuJoCo trot, again.
"""

import itertools
import statistics
import sys
import time

import numpy as np
import pink
import pinocchio as pin

from robocn_ros.analysis.trial.run import run_trial
from robocn_ros.core.measurement import ImuReading, JointReading, Measurement
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.locomotion.command import Command, Twist
from robocn_ros.locomotion.motion import Situation
from robocn_ros.machines.loading import load_setup
from robocn_ros.runtime.loop import ControlLoop

DT, BURST, ROUNDS = 0.002, 150, 25


def preview_step(setup, robot, sensors):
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


def reactive_tick(path, control, senses, rate):
    setup = load_setup(path, {"control": control, "rate": rate, "cruise": (0.4, 0.0, 0.0)})
    robot, settings = setup.robot(), setup.settings
    seconds, conditions = BURST * (ROUNDS + 2) / rate, TrialSettings(senses=senses)
    trial = run_trial((robot, setup.motion(robot)), settings, seconds, trial_settings=conditions)
    loop = ControlLoop(robot, setup.motion(robot), settings)
    loop.step(0.0)
    readings = iter([(tick.truth.time, tick.measurement) for tick in trial.ticks])
    loop.step(*next(readings), 0.0)
    return lambda: loop.step(*next(readings), 1.0 / rate)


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


def burst(step):
    start = time.process_time()
    for _ in range(BURST):
        step()
    return (time.process_time() - start) / BURST * 1e6


def main(path):
    setup = load_setup(path, {})
    robot = setup.robot()
    steps = {
        "Preview step": preview_step(setup, robot, sensors=False),
        "Preview step, joints and IMU": preview_step(setup, robot, sensors=True),
        "Whole tick, servos": reactive_tick(path, "position", "servo", 100),
        "Whole tick, torque": reactive_tick(path, "torque", "torque", 250),
        "Pink": pink_step(path, robot),
    }
    rounds = [{name: burst(step) for name, step in steps.items()} for _ in range(ROUNDS + 2)][2:]
    for name in steps:
        cost = statistics.median(costs[name] for costs in rounds)
        ratio = statistics.median(costs[name] / costs["Pink"] for costs in rounds)
        print(f"{name:30} {cost:6.0f} µs  {ratio:5.2f} × Pink")


if __name__ == "__main__":
    main(sys.argv[1])
