"""Carrying out tasks with no physics."""

import numpy as np

from robocn_ros import Controller

DT = 0.04


def controller(robot="walker", **settings):
    made = Controller(robot, rate=1 / DT, **settings)
    made.step(0.0)
    return made


def wait(robot, seconds, each_tick=lambda: None):
    """The states of that time."""
    return [(each_tick(), robot.step(DT))[1] for _ in range(round(seconds / DT))]


def carry_out(robot, task, patience=120.0):
    """The states until the task is done."""
    states = [robot.step(DT)]
    while not task.done:
        states.append(robot.step(DT))
        assert len(states) < patience / DT, f"{task} after {patience} s"
    return states


def feet(state):
    return np.array([foot.position for foot in state.feet])
