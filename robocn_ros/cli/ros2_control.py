"""Write the robot's <ros2_control> block and its controllers' YAML.

Prints the block. With --write, saves all that `ros2 launch robocn ros2_control.launch.py` needs.
With control:=torque the joints take an effort, or with --impedance all that a torque motor takes.
"""

from __future__ import annotations

import argparse
import shlex
import sys
from pathlib import Path

from robocn_ros.cli.arguments import add_robot_arguments, print_warnings, read_setup
from robocn_ros.cli.terminal import tell
from robocn_ros.config.settings_file import write_settings_file
from robocn_ros.config.text_file import write_text
from robocn_ros.core.errors import InputError
from robocn_ros.core.state import State
from robocn_ros.machines.loading import Setup
from robocn_ros.model.description import listed
from robocn_ros.model.robot import Robot
from robocn_ros.ros.ros2_control import description
from robocn_ros.ros.ros2_control.controller_files import controllers_yaml
from robocn_ros.runtime.loop import ControlLoop

_FILES = ("robot.urdf", "controllers.yaml", "robocn.yaml")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand's arguments."""
    add_robot_arguments(parser)
    parser.add_argument(
        "--hardware",
        choices=list(description.HARDWARE),
        default="mock",
        help="mock: joints that go where they are told (default); gazebo: gz_ros2_control",
    )
    parser.add_argument(
        "--impedance",
        action="store_true",
        help="with control:=torque, the hardware takes position, velocity, effort, kp and kd",
    )
    output = parser.add_mutually_exclusive_group()
    output.add_argument(
        "--controllers", action="store_true", help="print the controllers' YAML instead"
    )
    output.add_argument(
        "--write", metavar="FOLDER", type=Path, help=f"save {', '.join(_FILES)} there instead"
    )
    parser.add_argument("--force", action="store_true", help="let --write replace those files")


def run(arguments: argparse.Namespace) -> int:
    """Print one part, or save them all."""
    setup = read_setup(arguments)
    kind = _kind(arguments, setup)
    robot = setup.robot(for_motors=True)
    print_warnings(robot)
    motion = setup.motion(robot)
    motion.require_motor_commands()
    first = ControlLoop(robot, motion, setup.settings).step(0.0)
    if arguments.write is not None:
        _write(arguments.write.expanduser(), setup, robot, first, kind, arguments)
        return 0
    if arguments.controllers:
        text = controllers_yaml(robot, arguments.hardware, setup.settings.rate, kind)
    else:
        text = description.as_xml(description.control_block(robot, first, arguments.hardware, kind))
    sys.stdout.buffer.write(text.encode())
    return 0


def _kind(arguments: argparse.Namespace, setup: Setup) -> str:
    is_torque = setup.settings.control == "torque"
    if not arguments.impedance:
        return "effort" if is_torque else "position"
    if not is_torque:
        raise InputError("--impedance needs control:=torque")
    if arguments.hardware == "gazebo":
        raise InputError("gz_ros2_control has no kp or kd: leave out --impedance, to send efforts")
    return "impedance"


def _write(
    folder: Path, setup: Setup, robot: Robot, first: State, kind: str, arguments: argparse.Namespace
) -> None:
    urdf, controllers, parameters = paths = [folder / name for name in _FILES]
    # These files are meant to be edited, and robot.urdf may well be the user's original.
    if not arguments.force and (present := [path.name for path in paths if path.exists()]):
        raise InputError(
            f"{folder} already has {', '.join(present)}: choose another folder, or add --force"
        )
    hardware, settings = arguments.hardware, setup.settings
    text, replaced = description.controlled_urdf(
        robot, first, hardware, kind, settings.rate, controllers
    )
    if kind == "position" and "joint_stiffness" not in setup.given:
        # Neither kind of hardware gives way under load, so there is no sag to make up for.
        settings = settings.updated(joint_stiffness=0.0)
    declared = settings.declarations()
    names = [
        name
        for name, value in vars(settings).items()
        if (value != declared[name].default and name != "cruise") or name in setup.given
    ]
    folder.mkdir(parents=True, exist_ok=True)
    write_text(urdf, text)
    write_text(controllers, controllers_yaml(robot, hardware, settings.rate, kind))
    write_settings_file(parameters, setup.machine.name, settings, names)
    if replaced:
        tell(f"left out of {urdf.name}: {listed(replaced)}")
    print(f"Wrote {', '.join(_FILES)}. Start it with:")
    print(f"  ros2 launch robocn ros2_control.launch.py folder:={shlex.quote(str(folder))}")
