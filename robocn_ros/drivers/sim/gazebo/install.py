"""Finding Gazebo. Its Python bindings are seldom built for the Python that runs robocn."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from robocn_ros.core.errors import MissingDependencyError
from robocn_ros.drivers.sim.settings import TrialSettings

PREFIX_VARIABLE = "ROBOCN_GAZEBO"
WORKER = Path(__file__).with_name("worker.py")

_INSTALL = (
    "micromamba create -p ~/gazebo -c conda-forge python=3.11 gz-sim gz-sim-python gz-math-python"
    f" gz-msgs-python gz-transport-python && export {PREFIX_VARIABLE}=~/gazebo"
)


class Installation(NamedTuple):
    """A Python that can import Gazebo, and the environment to start it and `gz` in."""

    python: str
    environment: dict[str, str]


def find_gazebo() -> Installation:
    """Look in $ROBOCN_GAZEBO if it is set; else in this Python, beside `gz`, and in the system's.

    Raises:
        MissingDependencyError: saying in one line how to install it.
    """
    chosen = os.environ.get(PREFIX_VARIABLE)
    if chosen:
        pythons = [Path(chosen).expanduser().absolute() / "bin" / "python3"]
    else:
        tool = shutil.which("gz")
        beside = [Path(tool).with_name("python3")] if tool else []
        pythons = [Path(sys.executable), *beside, Path("/usr/bin/python3")]
    for python in dict.fromkeys(pythons):
        found = Installation(str(python), _environment(python.parent.parent))
        if os.access(python, os.X_OK) and _has_bindings(found):
            return found
    where = f"are not in {PREFIX_VARIABLE}={chosen}" if chosen else "were not found"
    raise MissingDependencyError(f"Gazebo's Python bindings {where}: {_INSTALL}")


def run_environment(base: dict[str, str], trial: TrialSettings) -> dict[str, str]:
    """Keep Gazebo's traffic on this computer unless told otherwise, and let it find models."""
    environment = {"GZ_IP": "127.0.0.1", **base}
    if trial.world:
        folder = Path(trial.world).expanduser().absolute().parent
        paths = [base.get("GZ_SIM_RESOURCE_PATH", ""), str(folder), str(folder / "models")]
        environment["GZ_SIM_RESOURCE_PATH"] = os.pathsep.join(filter(None, paths))
    return environment


def _environment(prefix: Path) -> dict[str, str]:
    environment = dict(os.environ)
    if (prefix / "conda-meta").is_dir() and prefix != Path(sys.prefix):
        # A conda environment is complete in itself, and ROS's libraries would shadow its own.
        for name in ("PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH", "GZ_CONFIG_PATH"):
            environment.pop(name, None)
        environment |= {
            "PATH": os.pathsep.join([str(prefix / "bin"), os.environ.get("PATH", os.defpath)]),
            "PYTHONNOUSERSITE": "1",
            "OGRE_RESOURCE_PATH": str(prefix / "lib" / "OGRE"),
            "OGRE2_RESOURCE_PATH": str(prefix / "lib" / "OGRE-Next"),
        }
    return environment


def _has_bindings(candidate: Installation) -> bool:
    probe = subprocess.run(
        [candidate.python, str(WORKER)],
        env=candidate.environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    return probe.returncode == 0
