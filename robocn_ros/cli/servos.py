"""Bring up a bus of servos: scan it, jog a joint, calibrate, or release the torque.

  robocn servos scan --bus feetech --port /dev/ttyUSB0
  robocn servos jog --bus feetech --port /dev/ttyUSB0 --id 3 --to 0
  robocn servos calibrate my_robot.urdf --bus feetech --port /dev/ttyUSB0
  robocn servos jog front_left_knee --by 10deg
  robocn servos off

Without --bus and --port, they are those of the calibration file.
"""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import math
from collections.abc import Iterator

from robocn_ros.cli.arguments import add_robot_arguments, print_warnings, read_setup
from robocn_ros.cli.servos_arguments import USUAL_FILE, add_bus_arguments, angle, chosen_calibration
from robocn_ros.cli.signals import DeferredSignals
from robocn_ros.cli.terminal import printable, status
from robocn_ros.core.errors import DriverError, InputError, suggestion
from robocn_ros.drivers.servos.bench import BenchServo
from robocn_ros.drivers.servos.bus import Bus, Inspection
from robocn_ros.drivers.servos.buses import make_bus, search
from robocn_ros.drivers.servos.calibrating import Guide
from robocn_ros.drivers.servos.calibration import BusSettings, Calibration, Servo
from robocn_ros.drivers.servos.calibration_file import write_calibration
from robocn_ros.drivers.servos.checks import gait_poses
from robocn_ros.drivers.servos.linkage import Linkage
from robocn_ros.drivers.servos.robstride import MOTORS
from robocn_ros.model.robot import Robot


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    actions = parser.add_subparsers(dest="action", required=True)
    parsers = {}
    for action in (scan, jog, calibrate, off):
        summary = action.__doc__
        parsers[action] = each = actions.add_parser(
            action.__name__, help=summary, description=summary
        )
        each.set_defaults(act=action)
        add_bus_arguments(each)

    which = parsers[jog].add_mutually_exclusive_group(required=True)
    which.add_argument("joint", nargs="?", help="a joint in the calibration file")
    which.add_argument("--id", "--channel", type=int, help="a servo that need not be calibrated")
    where = parsers[jog].add_mutually_exclusive_group(required=True)
    where.add_argument("--to", type=angle, help="radians, or 30deg; with --id, 0 is the middle")
    where.add_argument("--by", type=angle, help="likewise; write a negative one as --by=-10deg")
    parsers[jog].add_argument(
        "--model", choices=MOTORS, type=str.lower, help="with --id, which RobStride motor it is"
    )
    add_robot_arguments(parsers[calibrate], default="walker")
    parsers[calibrate].add_argument("--joint", action="append", help="calibrate this one again")


def run(arguments: argparse.Namespace) -> int:
    """Do the action. 1 means that a servo is not fit to be driven."""
    return int(arguments.act(arguments, chosen_calibration(arguments)))


def scan(arguments: argparse.Namespace, calibration: Calibration) -> int:
    """List what is on the bus. Nothing is changed in any servo."""
    settings, found = _search(arguments, calibration)
    joints = {servo.address: name for name, servo in calibration.servos.items()}
    speed = "" if settings.is_pwm else f" at {settings.baud} baud"
    _say(f"{settings.bus} on {settings.port}{speed}")
    for address in sorted({*found, *joints}):
        each = found.get(address, Inspection(problems=("does not answer",)))
        found[address] = each
        words = [f"{settings.address_key} {address:3}", each.model]
        if (reading := each.reading) is not None:
            words.append(f"{math.degrees(reading.angle):+6.1f}°")
            if reading.voltage is not None:
                words.append(f"{reading.voltage:4.1f} V  {reading.temperature:3g} °C")
        _say("  ".join(filter(None, [*words, joints.get(address), "; ".join(each.problems)])))
    return 1 if any(each.problems for each in found.values()) else 0


def jog(arguments: argparse.Namespace, calibration: Calibration) -> int:
    """Move one joint slowly, and leave a servo holding. Any signal releases it."""
    settings, name = calibration.settings, arguments.joint
    if name is None:
        name, servo = f"{settings.address_key} {arguments.id}", _bare_servo(arguments, settings)
    elif name in calibration.servos:
        name, servo = calibration.label(name), calibration.servos[name]
    else:
        hint = suggestion(name, calibration.servos)
        raise InputError(f"{arguments.file or USUAL_FILE} has no joint {name}{hint}")
    with DeferredSignals() as signals, _opened(make_bus(settings, {name: servo})) as bus:
        if arguments.joint is None and (reach := bus.inspect([servo.address])[servo.address].reach):
            servo = dataclasses.replace(servo, range=reach)
        bench = BenchServo(bus, settings, servo, name, signals.check)
        if arguments.to is not None:
            target = arguments.to
        elif bench.angle is not None:
            target = servo.to_position(bench.angle) + arguments.by
        else:
            raise InputError(f"{name} has no pulse yet, so its position is unknown: use --to")
        low, high = servo.range
        if not low <= target <= high:
            raise InputError(
                f"{name} may go from {low:.3f} to {high:.3f} rad, not to {target:.3f} "
                "(degrees are written 30deg)"
            )
        where = f"{target:.3f} rad ({math.degrees(target):.1f}°)"
        with bench.released_on_error():
            bench.move(servo.to_angle(target))
            if settings.takes_torque:
                bench.release()
                _say(f"{name} went to {where}, and is limp: it holds only while it is commanded")
            else:
                _say(f"{name} is holding {where}: `off` releases it")
            signals.check()
    return 0


def calibrate(arguments: argparse.Namespace, calibration: Calibration) -> int:
    """Find each joint's zero and direction. Stop at any time: it resumes where it left off."""
    setup = read_setup(arguments)
    robot, path = setup.robot(for_motors=True), arguments.file or USUAL_FILE
    print_warnings(robot)
    names = robot.actuated_names
    mixed = [other for servo in calibration.servos.values() for other in servo.mix]
    for name in (*(arguments.joint or ()), *calibration.servos, *mixed):
        if name not in names:
            raise InputError(f"{robot.name} has no driven joint {name}{suggestion(name, names)}")
    with _opened(make_bus(calibration.settings, {})):
        _say("Support the robot with its legs free. Directions are the robot's own, and assume")
        _say("that the other joints of the leg are at their zeros too.")
    for count, name in enumerate(
        arguments.joint or [n for n in names if n not in calibration.servos]
    ):
        _say(f"\n{name} ({names.index(name) + 1} of {len(names)})")
        try:
            servo = _calibrate_joint(robot, calibration, name)
        except EOFError:
            raise InputError(f"the input ended at {name}: run this again to resume") from None
        calibration = Calibration(calibration.settings, {**calibration.servos, name: servo})
        write_calibration(path, calibration, backup=count == 0)
        _say(f"  Saved in {path}: zero {servo.zero:g} rad, sign {servo.sign:+}")
    if len(calibration.servos) < len(names):
        return 0
    poses = gait_poses(robot, setup.motion(robot), setup.settings)
    misfits = Linkage(calibration, robot).misfits(poses)
    _say("\n".join(misfits) or f"\nThe gait fits every range. Launch with servos:={path}")
    return 1 if misfits else 0


def _calibrate_joint(robot: Robot, calibration: Calibration, name: str) -> Servo:
    with DeferredSignals() as signals:
        guide = Guide(robot, lambda prompt: signals.input(printable(prompt)), _say, signals.check)
        servo = guide.calibrate(calibration, name)
        signals.check()
    return servo


def off(arguments: argparse.Namespace, calibration: Calibration) -> int:
    """Release the torque of every servo. The robot will drop."""
    with DeferredSignals():  # No signal may leave some of them on.
        _say(f"Released {_release_all(arguments, calibration)} servos.")
    return 0


def _release_all(arguments: argparse.Namespace, calibration: Calibration) -> int:
    listed = {servo.address for servo in calibration.servos.values()}
    if listed:  # these need not wait for a scan
        with _opened(make_bus(calibration.settings, calibration.servos)) as bus:
            bus.release(sorted(listed))
    settings, found = _search(arguments, calibration)
    # In a model that is not known, the torque's address may hold something else.
    unknown = {n for n, each in found.items() if each.model and each.problems and not each.reach}
    addresses = sorted((listed | set(found)) - unknown)
    with _opened(make_bus(settings, calibration.servos)) as bus:
        if failed := ", ".join(map(str, sorted({*bus.release(addresses), *unknown}))):
            key = settings.address_key
            raise DriverError(f"{key} {failed} may still have torque: cut the power")
    return len(addresses)


def _search(
    arguments: argparse.Namespace, calibration: Calibration
) -> tuple[BusSettings, dict[int, Inspection]]:
    with status(f"Looking for servos on {calibration.settings.port}..."):
        return search(calibration, any_baud=arguments.baud is None)


def _bare_servo(arguments: argparse.Namespace, settings: BusSettings) -> Servo:
    address = arguments.id
    if not 0 <= address <= settings.highest_address:
        raise InputError(f"the {settings.address_key} must be from 0 to {settings.highest_address}")
    if settings.takes_torque and not arguments.model:
        raise InputError(
            f"give --model, one of {', '.join(MOTORS)}: a motor cannot be asked for it"
        )
    return Servo(address, model=arguments.model or "")


@contextlib.contextmanager
def _opened(bus: Bus) -> Iterator[Bus]:
    with contextlib.closing(bus):
        bus.open()
        yield bus


def _say(text: str) -> None:
    print(printable(text))
