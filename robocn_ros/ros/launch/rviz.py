"""Opens RViz with a ready view, where it can be opened."""

from __future__ import annotations

import atexit
import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from robocn_ros.config.share import share_directory
from robocn_ros.model.description import Description
from robocn_ros.ros.launch.bringup import Process

_DISTANCE = 2.4  # of the robot's diagonal
_ROOT = "base_link"  # what a view calls the root link


@contextlib.contextmanager
def _edited(view: Path) -> Iterator[dict[str, Any]]:
    layout = yaml.safe_load(view.read_text(encoding="utf-8"))
    yield layout["Visualization Manager"]
    view.write_text(yaml.safe_dump(layout, sort_keys=False), encoding="utf-8")


def add_prefix(view: Path, prefix: str) -> None:
    """Put `prefix` before every frame."""
    with _edited(view) as manager:
        for part in (manager["Global Options"], manager["Views"]["Current"], *manager["Displays"]):
            if part.get("Class") == "rviz_default_plugins/RobotModel":
                part["TF Prefix"] = prefix.rstrip("/")
            for key in ("Fixed Frame", "Target Frame", "Reference Frame"):
                if part.get(key, "<Fixed Frame>") != "<Fixed Frame>":
                    part[key] = prefix + part[key]


def fit(view: Path, robot: Description) -> None:
    """Give the root link its real name, and move the camera to suit the robot's size."""
    places = [pose[:3, 3] for pose in robot.poses().values()]
    diagonal = float(np.linalg.norm(np.ptp(places, axis=0)))
    with _edited(view) as manager:
        options, camera = manager["Global Options"], manager["Views"]["Current"]
        if options["Fixed Frame"].endswith(_ROOT):
            options["Fixed Frame"] = options["Fixed Frame"].removesuffix(_ROOT) + robot.root
        scale = _DISTANCE * diagonal / camera["Distance"] or 1.0
        camera["Distance"] *= scale
        camera["Focal Point"]["Z"] *= scale


def rviz_for(node: Process) -> list[Process]:
    """RViz on the same clock and frames as `node`; or nothing, with a line saying why."""
    if shutil.which("rviz2") is None:
        obstacle = "it is not installed"
    elif sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
        obstacle = "there is no screen"
    else:
        return [_process(node)]
    print(
        f"robocn: not opening RViz, as {obstacle}; viewer:=true needs only a browser",
        file=sys.stderr,
    )
    return []


def _process(node: Process) -> Process:
    view = share_directory() / "config" / f"{node.executable}.rviz"
    prefix = node.parameters.get("frame_prefix", "")
    is_users = node.executable == "monitor" or bool(node.parameters.get("urdf"))
    if prefix or is_users:
        view = _passing_copy(view)
        add_prefix(view, prefix)
    executable, package = ("rviz", "robocn") if is_users else ("rviz2", "rviz2")
    timing = {"use_sim_time": node.parameters.get("use_sim_time", False)}
    return Process(executable, package, timing, node.remappings, ["-d", str(view)])


def _passing_copy(view: Path) -> Path:
    """It lasts as long as this process."""
    folder = Path(tempfile.mkdtemp(prefix="robocn-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return shutil.copyfile(view, folder / view.name)
