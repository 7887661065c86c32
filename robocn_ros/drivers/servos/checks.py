"""What must be true before torque goes on."""

from __future__ import annotations

import numpy as np

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.arrays import Floats
from robocn_ros.drivers.servos.bus import Inspection
from robocn_ros.drivers.servos.calibration import BusSettings, Servo
from robocn_ros.locomotion.command import Command, Mode, Twist
from robocn_ros.locomotion.motion import Motion
from robocn_ros.model.robot import Robot
from robocn_ros.runtime.loop import ControlLoop

COOLED = 5.0
"""Degrees below `max_temperature` that a servo must be for torque to go on."""
STRAY = 0.5
"""How far outside its safe range a limp servo may lie, in radians, before something is amiss."""

_FLAT_OUT = 20.0
"""More than any robot can do: the motion holds it to its own limits."""
_SAMPLE_TIME = 0.025
_SECONDS_EACH = 4.0


def gait_poses(robot: Robot, motion: Motion, settings: MachineSettings) -> Floats:
    """Rows of the joint commands of a fresh motion, flat out in each direction, then resting."""
    motion.require_motor_commands()
    twists = [Twist(*(way * _FLAT_OUT * row)) for row in np.eye(3) for way in (1, -1)]
    commands = [Command(settings, twist) for twist in (Twist(*settings.cruise), *twists)]
    loop = ControlLoop(robot, motion, settings)
    poses: list[Floats] = []
    for command in (*commands, Command(settings, mode=Mode.REST)):
        for _ in range(round(_SECONDS_EACH / _SAMPLE_TIME)):
            motors = loop.step(len(poses) * _SAMPLE_TIME, command=command).motors
            assert motors is not None
            poses.append(motors.positions.copy())
    return np.array(poses)


def servo_problems(found: Inspection, servo: Servo, settings: BusSettings) -> list[str]:
    """Why this servo may not be given torque, each worded to follow its name."""
    problems = list(found.problems)
    if found.reach is None:
        return problems
    if found.reach[0] >= found.reach[1]:
        return problems or ["has position limits that leave it no room: set the lowest lower"]
    (least, most), (low, high) = found.reach, servo.angles()
    if low < least - 1e-3 or high > most + 1e-3:
        ends = sorted(map(servo.to_position, found.reach))
        problems.append(
            f"can only turn its joint over [{ends[0]:.3f}, {ends[1]:.3f}]: narrow its range, or "
            "refit its horn and calibrate it again"
        )
    if found.reading is None:
        return problems
    angle, temperature = found.reading.angle, found.reading.temperature
    if not max(least, low - STRAY) <= angle <= min(most, high + STRAY):
        problems.append(
            f"is at {servo.to_position(angle):.2f} rad, outside its range: move it by hand, or "
            "calibrate it again if its horn has slipped"
        )
    if temperature is not None and temperature > settings.max_temperature - COOLED:
        problems.append(
            f"is at {temperature:g} °C: let it cool to {settings.max_temperature - COOLED:g} °C"
        )
    return problems
