"""The hopper's body: a hull, a rack that its motor drives down, and a sprung foot below that."""

from __future__ import annotations

import dataclasses
import math

import numpy as np

from robocn_ros.machines.hopper.settings import CORE_RADIUS, HopperSettings
from robocn_ros.machines.parts import ACCENT, FRAME, GLASS, METAL, MOTOR, RUBBER, SHELL, motor
from robocn_ros.model.formats.urdf_writer import (
    Actuator,
    Part,
    UrdfWriter,
    Y,
    Z,
    box,
    cylinder,
    rod,
    sphere,
)
from robocn_ros.model.load import load_robot
from robocn_ros.model.robot import Robot, Spring

THRUST, SPRING = 0, 1
"""The joints: how far the rack is pushed out, and how far the spring is compressed."""

STROKE = 0.025  # m, either way
COIL_RADIUS = 0.02
RAIL_OFFSET = 0.085  # m, to each side
SPRING_FOOT = 0.026  # m from the ground to the spring's lower seat
SPRING_HEAD = 0.08  # m from the hull's middle to its upper seat, with no thrust

_PINION = 0.025
THRUSTER = Actuator(f"{MOTOR.name} on a rack", MOTOR.effort / _PINION, MOTOR.speed * _PINION)
_NO_MOTOR = Actuator("spring", effort=1e4, speed=20.0)
_FOOT_RADIUS = 0.012
_FOOT_SHARE, _RACK_SHARE = 0.008, 0.03  # Of the mass. Each take-off loses twice the foot's.
_DAMPING_RATIO = 0.003  # The spring's own.
_SERVO_FIRMNESS = 150.0  # Times the spring's stiffness, so that the spring alone sets the timing.


def free_height(settings: HopperSettings) -> float:
    """The root link's height when the unloaded foot touches the ground, with no thrust."""
    if settings.body == "ball":
        return settings.radius
    return SPRING_HEAD + settings.length + SPRING_FOOT


def hopper_robot(settings: HopperSettings, topic_text: str | None = None) -> Robot:
    """Build the hopper, standing at rest on its spring."""
    damping = 2.0 * _DAMPING_RATIO * settings.mass * settings.omega
    spring = {"spring": Spring(settings.stiffness, damping)}
    robot = load_robot(_urdf(settings), feet=("foot",), passive=spring, guided=True)
    stance = np.array([0.0, settings.sag])
    gain = _SERVO_FIRMNESS * settings.stiffness
    return dataclasses.replace(
        robot,
        # On a light hopper the loader would take this motor's force for a placeholder.
        effort=np.array([THRUSTER.effort, _NO_MOTOR.effort]),
        assumptions=(),
        stance=stance,
        rest=stance,
        stiffness=np.full(2, gain),
        damping=np.full(2, 1.4 * math.sqrt(gain * settings.mass)),
    )


def _urdf(settings: HopperSettings) -> str:
    is_ball = settings.body == "ball"
    hull_mass = settings.mass * (1.0 - _FOOT_SHARE - _RACK_SHARE)
    rack = [cylinder(0.008, 0.06, None, mass=_RACK_SHARE * settings.mass)]
    foot = [
        sphere(
            _FOOT_RADIUS,
            None if is_ball else RUBBER,
            (0, 0, _FOOT_RADIUS),
            mass=_FOOT_SHARE * settings.mass,
            collides=True,
        )
    ]
    if is_ball:
        hull = [
            sphere(CORE_RADIUS, FRAME, mass=hull_mass, collides=True),
            cylinder(CORE_RADIUS + 0.001, 0.008, SHELL),
        ]
    else:
        hull = _hull(hull_mass)
        seat = 1.25 * COIL_RADIUS
        rack += [
            box((0.016, 0.016, 0.16), METAL),
            cylinder(seat, 0.006, FRAME, (0, 0, 0.003 - SPRING_HEAD)),
        ]
        foot += [
            cylinder(seat, 0.006, FRAME, (0, 0, SPRING_FOOT - 0.003)),
            rod((0, 0, _FOOT_RADIUS), (0, 0, SPRING_FOOT + settings.length + 0.02), 0.005, SHELL),
        ]
    writer = UrdfWriter("ball" if is_ball else "hopper")
    writer.link("base_link", hull, trim=True)
    writer.link("rack", rack)
    writer.link("foot", foot)
    down, sole = (0.0, 0.0, -1.0), (0.0, 0.0, -free_height(settings))
    stroke, travel = (-STROKE, STROKE), (0.0, settings.travel)
    writer.joint("thrust", "base_link", "rack", (0, 0, 0), down, THRUSTER, stroke, slides=True)
    writer.joint("spring", "rack", "foot", sole, Z, _NO_MOTOR, travel, slides=True)
    return writer.text()


def _hull(mass: float) -> list[Part]:
    """A drum, whose mass is taken as even, with the motor on its back and a slider on each rail."""
    behind = -(_PINION + 0.02)
    parts = [
        cylinder(0.055, 0.07, SHELL, mass=mass, collides=True),
        cylinder(0.057, 0.012, FRAME, (0, 0, -0.035)),
        cylinder(0.04, 0.012, FRAME, (0, 0, 0.038)),
        box((0.03, 0.06, 0.022), GLASS, (0.043, 0, 0.008)),
        box((0.02, 2 * RAIL_OFFSET, 0.014), FRAME),
        *(dataclasses.replace(part, mass=0.0) for part in motor((behind, 0, 0.01), Y)),
    ]
    return parts + [cylinder(0.012, 0.05, ACCENT, (0, side * RAIL_OFFSET, 0)) for side in (-1, 1)]
