"""The built-in spine: a head and a chain of equal links behind it, each framed at its front."""

from __future__ import annotations

import math

from robocn_ros.machines.parts import ACCENT, FRAME, GLASS, METAL, RUBBER, SHELL
from robocn_ros.machines.spine.settings import SpineSettings
from robocn_ros.model.formats.urdf_writer import (
    Actuator,
    Part,
    UrdfWriter,
    X,
    Y,
    Z,
    box,
    cylinder,
    sphere,
)

SERVO = Actuator("Dynamixel XL330-M288", effort=0.52, speed=10.8, mass=0.018, length=0.034)
"""Its stall torque, and its no-load speed of 103 rpm, at 5 V."""

_NO_MOTOR = Actuator("free wheel", effort=1.0, speed=200.0)
_RANGE = (-math.radians(100), math.radians(100))
_DENSITY = 0.8  # kg per metre, besides the servos
_WHEEL_SHARE = 0.08  # Of a link's mass.


def radius(settings: SpineSettings) -> float:
    """Half the body's greatest width."""
    if settings.body == "finned":
        return settings.length / 12
    return min(settings.length / 30, 0.45 * settings.length / settings.segments)


def half_width(settings: SpineSettings, s: float) -> float:
    """Half the body's width at `s`, from 0 at the nose to 1 at the tail."""
    if settings.body == "finned":
        fullness = math.pow(math.sin(math.pi * math.pow(s, 0.65)), 1.3)
        return radius(settings) * (0.12 + 0.88 * fullness)
    return radius(settings) * (1.0 - 0.55 * max(0.0, (s - 0.7) / 0.3) ** 2)


def spine_urdf(settings: SpineSettings) -> str:
    """The description. The root link is the head, with its origin at the nose."""
    count, size = settings.segments, radius(settings)
    link = settings.length / count
    mass = _DENSITY * link
    names = ["base_link", *(f"segment_{index}" for index in range(1, count))]
    writer = UrdfWriter("fish" if settings.body == "finned" else "snake")
    for index, name in enumerate(names):
        weight = cylinder(size, link, None, (-link / 2, 0, -0.3 * size), axis=X, mass=mass)
        servo = sphere(0.5 * size, None, (-link / 2, 0, 0), mass=SERVO.mass)
        look = _fish_link if settings.body == "finned" else _snake_link
        parts = [weight, servo, *look(settings, index), *_belly(settings, index)]
        writer.link(name, parts, trim=not index)
        if index:
            parent, at = names[index - 1], (-link, 0.0, 0.0)
            child = f"knuckle_{index}" if settings.lift else name
            writer.joint(f"yaw_{index}", parent, child, at, Z, SERVO, _RANGE)
            if settings.lift:
                writer.link(child, [sphere(0.5 * size, None, mass=SERVO.mass)])
                writer.joint(f"pitch_{index}", child, name, (0, 0, 0), Y, SERVO, _RANGE)
        if settings.body == "wheeled":
            _add_wheels(writer, name, index, link, size)
    return writer.text()


def _add_wheels(writer: UrdfWriter, parent: str, index: int, link: float, size: float) -> None:
    wheel = 0.7 * size
    parts = [
        cylinder(wheel, 0.25 * size, RUBBER, axis=Y, mass=_WHEEL_SHARE * _DENSITY * link),
        cylinder(0.6 * wheel, 0.3 * size, METAL, axis=Y),
        box((1.1 * wheel, 0.34 * size, 0.2 * wheel), ACCENT),
        sphere(wheel, None, collides=True),  # Touches at one point, as a thin wheel does.
    ]
    for side, sign in (("left", 1), ("right", -1)):
        name = f"wheel_{index}_{side}"
        writer.link(name, parts)
        at = (-link / 2, sign * 1.2 * size, -0.55 * size)
        writer.joint(f"{name}_axle", parent, name, at, Y, _NO_MOTOR, None)


def _belly(settings: SpineSettings, index: int) -> list[Part]:
    """What meets the floor: a ball at each joint, the nose and the tail."""
    link, size = settings.length / settings.segments, radius(settings)
    ends = [0.0, -link] if index == settings.segments - 1 else [0.0]
    return [sphere(size, None, (x, 0, 0), collides=True) for x in ends]


def _snake_link(settings: SpineSettings, index: int) -> list[Part]:
    count, size = settings.segments, radius(settings)
    link, middle = settings.length / count, -settings.length / count / 2
    width = half_width(settings, (index + 0.5) / count)
    parts = []
    if settings.body == "wheeled":
        parts.append(cylinder(0.12 * size, 2.4 * size, METAL, (middle, 0, -0.55 * size), axis=Y))
    if index == 0:
        back = min(0.6 * size, 0.3 * link)
        eyes = [(-back + 0.5 * size, side * 0.55 * size, 0.5 * size) for side in (-1, 1)]
        return [
            *parts,
            sphere(1.08 * size, ACCENT, (-back, 0, 0.08 * size)),
            cylinder(
                1.08 * size,
                0.8 * link - back,
                ACCENT,
                (-0.4 * link - back / 2, 0, 0.08 * size),
                axis=X,
            ),
            *(sphere(0.3 * size, GLASS, eye) for eye in eyes),
        ]
    parts += [
        sphere(0.88 * half_width(settings, index / count), FRAME),
        cylinder(width, 0.62 * link, SHELL, (middle, 0, 0), axis=X),
        cylinder(1.03 * width, 0.12 * link, ACCENT, (middle, 0, 0), axis=X),
    ]
    if index == count - 1:
        parts.append(sphere(0.95 * width, ACCENT, (-0.81 * link, 0, 0)))
    return parts


def _fish_link(settings: SpineSettings, index: int) -> list[Part]:
    count, size = settings.segments, radius(settings)
    link = settings.length / count
    balls = max(2, round(48 / count))
    parts = []
    for ball in range(balls):
        along = (ball + 0.5) / balls
        width = half_width(settings, (index + along) / count)
        parts.append(sphere(width, GLASS if index % 2 else SHELL, (-along * link, 0, 0)))

    def within(s: float) -> float | None:
        return (index / count - s) * settings.length if int(s * count) == index else None

    thin = 0.06 * size
    if (x := within(0.08)) is not None:
        out = 0.93 * half_width(settings, 0.08)
        parts += [sphere(0.16 * size, RUBBER, (x, side * out, 0.2 * size)) for side in (-1, 1)]
    if (x := within(0.3)) is not None:
        for side in (-1, 1):
            at, turn = (x, side * 1.15 * size, -0.3 * size), (0.0, 0.0, -side * 0.7)
            parts.append(box((1.3 * size, 0.55 * size, thin), ACCENT, at, rpy=turn))
    if (x := within(0.42)) is not None:
        parts.append(box((1.5 * size, thin, size), ACCENT, (x, 0, 0.8 * size), rpy=(0, 0.5, 0)))
    if (x := within(0.99)) is not None:
        for side in (-1, 1):
            at, turn = (x - 0.2 * size, 0, side * 0.38 * size), (0.0, side * 0.65, 0.0)
            parts.append(box((1.4 * size, thin, 0.45 * size), ACCENT, at, rpy=turn))
    return parts
