"""A contact sheet of a trial: the shapes that the physics sees, at even times."""

from __future__ import annotations

import contextlib
import os
import sys
from typing import Any

import numpy as np

from robocn_ros.analysis.trial.run import Trial
from robocn_ros.core.errors import DriverError, require
from robocn_ros.drivers.sim.mujoco.simulator import MujocoSimulator

_ROWS, _COLUMNS = 3, 4
_HEIGHT, _WIDTH = 300, 400


def prepare_rendering() -> None:
    """Let MuJoCo draw without a screen. Call it before MuJoCo is imported."""
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        os.environ.setdefault("MUJOCO_GL", "egl")


def draw_frames(figure: Any, trial: Trial) -> None:
    """Fill a Matplotlib figure with twelve pictures, whichever engine ran the trial."""
    mujoco = require("mujoco", "Drawing frames", "pip install mujoco")
    stage = MujocoSimulator(
        trial.robot, trial.ticks[0].state, None, trial.trial_settings.updated(world="")
    )
    heights = [truth.com[2] for truth in trial.truths]
    camera = mujoco.MjvCamera()
    camera.azimuth, camera.elevation = 115.0, -15.0
    camera.distance = 2.0 * max(trial.robot.description.span(), 1.4 * max(heights))
    try:
        renderer = mujoco.Renderer(stage.model, _HEIGHT, _WIDTH)
    except Exception as error:  # Each of the OpenGL back ends fails in a way of its own.
        raise DriverError(f"drawing frames needs OpenGL (apt install libegl1): {error}") from None
    picked = np.linspace(0, len(trial.ticks) - 1, _ROWS * _COLUMNS).round().astype(int)
    with contextlib.closing(renderer):
        for axes, index in zip(figure.subplots(_ROWS, _COLUMNS).flat, picked, strict=True):
            truth = trial.truths[index]
            stage.place(truth.base_position, truth.base_orientation, truth.joint_positions)
            camera.lookat[:] = (*truth.com[:2], 0.7 * max(heights))
            renderer.update_scene(stage.data, camera)
            axes.imshow(renderer.render())
            axes.set_title(f"{truth.time:.2f} s", fontsize=9)
            axes.set_axis_off()
