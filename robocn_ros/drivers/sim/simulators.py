"""Choosing a physics engine by name."""

from __future__ import annotations

from robocn_ros.core.errors import InputError, suggestion
from robocn_ros.core.state import State
from robocn_ros.drivers.driver import Simulator
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.model.robot import Robot

ENGINES = ("mujoco", "gazebo")


def open_simulator(
    engine: str,
    robot: Robot,
    first_state: State,
    joint_stiffness: float | None = None,
    trial_settings: TrialSettings | None = None,
) -> Simulator:
    """Put `robot` on the floor in the pose of `first_state`. Call `start` next, and `close` last.

    Args:
        joint_stiffness: The machine's setting of that name, which the servos then really have.
    """
    trial = trial_settings or TrialSettings()
    if engine == "mujoco":
        from robocn_ros.drivers.sim.mujoco.simulator import MujocoSimulator

        return MujocoSimulator(robot, first_state, joint_stiffness, trial)
    if engine == "gazebo":
        from robocn_ros.drivers.sim.gazebo.simulator import GazeboSimulator

        return GazeboSimulator(robot, first_state, joint_stiffness, trial)
    raise InputError(
        f"no engine is called {engine!r}{suggestion(engine, ENGINES)}: choose {', '.join(ENGINES)}"
    )
