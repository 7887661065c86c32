"""Watch and steer a robot in a browser, without ROS.

It runs until Ctrl-C. With sim:=mujoco the page shows the robot in physics, and the trial settings
of `robocn sim` apply. The page is served on viewer_host (loopback) and viewer_port (8080).
"""

from __future__ import annotations

import argparse
import contextlib
import signal
import threading
from dataclasses import dataclass

from robocn_ros.cli.arguments import add_robot_arguments, print_warnings, read_setup
from robocn_ros.config.settings import Settings, setting
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.viewer.session import Session
from robocn_ros.viewer.settings import ViewerSettings


@dataclass(frozen=True)
class _Physics(Settings):
    sim: str = setting("word", "none", "The physics engine.", choices=("none", "mujoco"))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand's arguments."""
    add_robot_arguments(parser, default="walker")


def run(arguments: argparse.Namespace) -> int:
    """Serve the page until a signal comes."""
    groups = [ViewerSettings, TrialSettings, _Physics]
    setup = read_setup(arguments, groups)
    physics = setup.group(TrialSettings) if setup.group(_Physics).sim == "mujoco" else None
    stop = threading.Event()
    with contextlib.closing(Session(setup, setup.group(ViewerSettings), physics)) as session:
        print_warnings(session.robot)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        print(f"Open {session.url} in a browser. Ctrl-C stops.", flush=True)
        session.run(stop)
    return 0
