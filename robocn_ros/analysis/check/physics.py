"""The physics trial that ends a check: a few seconds in MuJoCo at the safe forward speed."""

from __future__ import annotations

import importlib.util
import math
from collections.abc import Mapping
from typing import NamedTuple

from robocn_ros.analysis.trial.run import run_trial
from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.arrays import GRAVITY
from robocn_ros.locomotion.motion import Motion
from robocn_ros.model.robot import Robot

_STEADY, _LONGEST = 2.5, 16.0  # s
_LEAST_SHARE, _NEAR = 0.5, 0.2  # of the command
_MOST_SLIP = 0.35  # of the distance


class PhysicsCheck(NamedTuple):
    """What the robot did when it was told to walk at `command` m/s.

    Attributes:
        speed: Its steady speed; None if it fell, or a cycle is too long to wait for.
        slip: How far loaded feet slid, as a fraction of the distance.
        fix: For one that failed, words that name settings with which it did walk.
    """

    command: float
    seconds: float
    fell: bool
    speed: float | None
    slip: float
    fix: str = ""

    def problems(self) -> list[str]:
        """Why the speed is not safe after all."""
        told = f"in MuJoCo, told to walk at {self.command:.3g} m/s, it"
        advice = self.fix or "`robocn sim` shows how"
        if self.fell:
            return [f"{told} fell after {self.seconds:.1f} s; {advice}"]
        if self.speed is not None and self.speed < _LEAST_SHARE * self.command:
            return [f"{told} made only {self.speed:.3g} m/s; {advice}"]
        return []

    def cautions(self) -> list[str]:
        """What it did poorly."""
        said = []
        if self.speed is not None and abs(self.speed / self.command - 1.0) > _NEAR:
            said.append(f"In MuJoCo it makes {self.speed / self.command:.0%} of the command.")
        if self.slip > _MOST_SLIP:
            said.append(f"In MuJoCo its feet slide {self.slip:.0%} of the distance that it walks.")
        return said


def remedies(resolved: Mapping[str, float], reactive: bool) -> list[dict[str, float | bool]]:
    """Changes of settings to try on a gait that failed its trial, the mildest first."""
    factors = [
        {"step": 0.4},
        {"frequency": 1.6, "lift": 0.5},
        {"frequency": 0.6},
        {"joint_stiffness": 3.0},
        {"frequency": 1.6, "lift": 0.5, "step": 0.4, "joint_stiffness": 3.0},
    ]
    # Rounded, so that what is tried is what the user is told to type.
    changes: list[dict[str, float | bool]] = [
        {name: float(f"{resolved[name] * factor:.2g}") for name, factor in each.items()}
        for each in factors
    ]
    return [{"reactive": False, **change} for change in [{}, *changes]] if reactive else changes


def physics_check(
    robot: Robot, motion: Motion, settings: MachineSettings, command: float, frequency: float
) -> PhysicsCheck | None:
    """Walk a motion that has not been stepped, at `frequency` Hz. None if there is no MuJoCo."""
    if not importlib.util.find_spec("mujoco"):
        return None
    under_way = 2.0 / frequency + 6.0 * math.sqrt(robot.hip_height / GRAVITY)
    end = under_way + math.ceil(_STEADY * frequency) / frequency
    cruising = settings.updated(cruise=(command, 0.0, 0.0))
    trial = run_trial((robot, motion), cruising, min(end, _LONGEST))
    speed = None if trial.fell or end > _LONGEST else trial.between(under_way, end).speed
    return PhysicsCheck(command, trial.figures.seconds, trial.fell, speed, trial.figures.slip)
