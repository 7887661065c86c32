"""The paints and the motor that the built-in machines are made of."""

from __future__ import annotations

from robocn_ros.core.arrays import Vector3
from robocn_ros.model.formats.urdf_writer import Actuator, Paint, Part, cylinder

UNIT = 0.005
"""Metres in one of the solvers' units of length."""

SHELL = Paint("shell", 0.86, 0.87, 0.88)
FRAME = Paint("frame", 0.2, 0.22, 0.26)
METAL = Paint("metal", 0.52, 0.55, 0.6)
ACCENT = Paint("accent", 0.96, 0.45, 0.1)
RUBBER = Paint("rubber", 0.07, 0.07, 0.08)
GLASS = Paint("glass", 0.1, 0.62, 0.85)

MOTOR = Actuator("RobStride 00", effort=14.0, speed=33.0, mass=0.31, diameter=0.057, length=0.051)
"""A 10:1 quasi-direct drive: its peak torque, and its no-load speed of 315 rpm at 48 V."""


def motor(at: Vector3, axis: Vector3, hub: Paint = ACCENT, case: Paint = FRAME) -> list[Part]:
    """One MOTOR, with a hub showing at each end."""
    radius = MOTOR.diameter / 2
    return [
        cylinder(radius, MOTOR.length, case, at, axis=axis, mass=MOTOR.mass),
        cylinder(0.55 * radius, MOTOR.length + 0.004, hub, at, axis=axis),
    ]
