"""Pictures of a trial: a contact sheet of the shapes that the physics sees, and a video."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robocn_ros.analysis.plotting import writable_file
from robocn_ros.core.errors import DriverError, InputError, require
from robocn_ros.core.state import State
from robocn_ros.drivers.driver import GroundTruth
from robocn_ros.drivers.sim.mujoco.model import ROBOT_GROUP, VISUAL_GROUP
from robocn_ros.drivers.sim.mujoco.simulator import MujocoSimulator
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.model.robot import Robot

_PIXELS = (640, 480)
_ROWS, _COLUMNS = 3, 4
_FRAME_RATE = 25
_FOLLOWS_IN = 0.5  # s: slower than a stride, so that the picture does not sway with the body
_PALETTE = "split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1:dither=none"
_ENCODINGS: dict[str, dict[str, Any]] = {
    ".mp4": {"codec": "libx264", "output_params": ["-preset", "veryfast"]},
    ".webm": {"codec": "libvpx-vp9", "output_params": ["-deadline", "realtime", "-crf", "32"]},
    ".gif": {"codec": "gif", "pix_fmt_out": "pal8", "output_params": ["-vf", _PALETTE]},
}


def prepare_rendering() -> None:
    """Let MuJoCo draw without a screen. Call it before MuJoCo is imported."""
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        os.environ.setdefault("MUJOCO_GL", "egl")


class Studio:
    """Draws the robot on its terrain, whichever engine ran the trial. Call `close` last.

    Attributes:
        camera: MuJoCo's. It looks from the robot's right as it stood at the start.
    """

    def __init__(
        self,
        robot: Robot,
        first: State,
        conditions: TrialSettings,
        pixels: tuple[int, int] = _PIXELS,
    ) -> None:
        mujoco = require("mujoco", "Drawing a trial", "pip install mujoco")
        self._model = MujocoSimulator(robot, first, None, conditions, visuals=True)
        self.course = self._model.course
        self._shown = mujoco.MjvOption()
        self.camera = mujoco.MjvCamera()
        self.camera.azimuth, self.camera.elevation = 115.0, -15.0
        self.camera.distance = 2.2 * max(robot.description.span(), 1.6 * first.com[2])
        if conditions.terrain == "house" or conditions.world:  # over the walls
            self.camera.azimuth, self.camera.elevation = 40.0, -40.0
            self.camera.distance *= 1.6
        size = self._model.model.vis.global_
        size.offwidth, size.offheight = pixels
        try:
            self._renderer = mujoco.Renderer(self._model.model, *reversed(pixels))
        except Exception as error:  # Each of the OpenGL back ends fails in a way of its own.
            raise DriverError(f"drawing needs OpenGL (apt install libegl1): {error}") from None

    def picture(self, truth: GroundTruth, centre: Sequence[float], group: int) -> NDArray[np.uint8]:
        """Rows of red, green and blue, looking at `centre`, with that group of the robot's."""
        self._shown.geomgroup[[VISUAL_GROUP, ROBOT_GROUP]] = 0
        self._shown.geomgroup[group] = 1
        self._model.place(truth.base_position, truth.base_orientation, truth.joint_positions)
        self.camera.lookat[:] = centre
        self._renderer.update_scene(self._model.data, self.camera, self._shown)
        return np.asarray(self._renderer.render())

    def close(self) -> None:
        """Free OpenGL's context."""
        self._renderer.close()


def draw_frames(figure: Any, stage: Studio, truths: Sequence[GroundTruth]) -> None:
    """Fill a Matplotlib figure with twelve pictures, evenly picked."""
    places = np.array([truth.com for truth in truths])
    ground = stage.course.heights(places[:, 0], places[:, 1])
    above = 0.7 * (places[:, 2] - ground).max()
    picked = np.linspace(0, len(truths) - 1, _ROWS * _COLUMNS).round().astype(int)
    for axes, index in zip(figure.subplots(_ROWS, _COLUMNS).flat, picked, strict=True):
        centre = (*places[index, :2], ground[index] + above)
        axes.imshow(stage.picture(truths[index], centre, ROBOT_GROUP))
        axes.set_title(f"{truths[index].time:.2f} s", fontsize=9)
        axes.set_axis_off()


class Video:
    """Films a trial as it runs, in real time. Make it before any long work, so as to fail early."""

    def __init__(self, path: str) -> None:
        self._path = path
        file = writable_file(path, "a video", tuple(_ENCODINGS))
        ffmpeg = require("imageio_ffmpeg", "A video", "pip install imageio-ffmpeg")
        self._frames = ffmpeg.write_frames(
            f"file:{file}",
            _PIXELS,
            fps=_FRAME_RATE,
            quality=None,
            ffmpeg_log_level="error",
            **_ENCODINGS[file.suffix.lower()],
        )
        self._count = 0

    def add(self, stage: Studio, truth: GroundTruth) -> None:
        """Call with each tick's truth. It takes the frames that are due."""
        try:
            if not self._count:
                self._centre = np.array(truth.com)
                self._frames.send(None)
            while self._count <= truth.time * _FRAME_RATE + 1e-6:
                self._count += 1
                self._centre += (truth.com - self._centre) / (_FOLLOWS_IN * _FRAME_RATE)
                picture = stage.picture(truth, self._centre.tolist(), VISUAL_GROUP)
                self._frames.send(np.ascontiguousarray(picture))
        except OSError:
            raise InputError(f"{self._path}: cannot be written: ffmpeg stopped") from None

    def close(self) -> None:
        """Finish the file."""
        self._frames.close()
