"""A gamepad: sticks that walk and pose while a dead-man button is held, and buttons for orders."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from robocn_ros.config.settings import Declaration
from robocn_ros.config.share import share_directory
from robocn_ros.config.yaml_file import Table, read_yaml
from robocn_ros.core.arrays import GRAVITY
from robocn_ros.core.errors import InputError
from robocn_ros.locomotion.command import BodyPose, Twist
from robocn_ros.runtime.arbiter import GAMEPAD_TIMEOUT, CommandArbiter
from robocn_ros.runtime.documents import refuse_others, require_version

VERSION = 1

_BUTTONS = ("deadman", "pose", "stand", "rest", "sit", "wave", "gait")
_STOPS = ("stand", "rest")
_INDEX = Declaration("whole", 0, "", low=0, high=255)
_OPTIONS = {
    "speed": Declaration("real", None, "", "m/s", 0.001, 20.0),
    "deadzone": Declaration("real", 0.05, "", "", 0.0, 0.9),
    "inverted": Declaration("texts", (), ""),
    "gaits": Declaration("texts", (), ""),
}
_STOPPING_DELAYS = 1.7  # A stop carries on for as far as this many of the gait's delays would.
_FULL_POSE = BodyPose(0.3, 0.3, 0.3, 0.4, 0.25, 0.25)  # Lengths are in the robot's size.
_FULL_SPEED_WITHOUT_LEGS = 0.3  # √(g × size)


class GamepadMapping(NamedTuple):
    """Which of a Joy message's buttons and axes does what. config/gamepads has the standard one."""

    buttons: Mapping[str, int]
    axes: Mapping[str, int]
    speed: float | None
    deadzone: float
    inverted: Sequence[str]
    gaits: Sequence[str]


def read_mapping(path: str | Path = "") -> GamepadMapping:
    """Read a mapping, by default the standard one. Raises InputError with the line and cause."""
    table = read_yaml(path or share_directory() / "config" / "gamepads" / "standard.yaml")
    require_version(table, VERSION, "a gamepad's mapping")
    refuse_others(table, ("version", *GamepadMapping._fields))
    buttons = _indices(table, "buttons", _BUTTONS)
    axes = _indices(table, "axes", (*Twist._fields, *BodyPose._fields))
    if "deadman" not in buttons:
        raise InputError(f"{table.place('buttons')}: buttons: needs a deadman")
    if len(set(buttons.values())) < len(buttons):
        twice = [name for name in buttons if list(buttons.values()).count(buttons[name]) > 1]
        place = table["buttons"].place(twice[-1])
        raise InputError(f"{place}: {' and '.join(twice)} may not share a button")
    options = {
        name: _checked(table, name, declared) if name in table else declared.default
        for name, declared in _OPTIONS.items()
    }
    if unknown := [name for name in options["inverted"] if name not in axes]:
        raise InputError(f"{table.place('inverted')}: inverted: {unknown[0]:.60} is not under axes")
    return GamepadMapping(buttons, axes, **options)


def _indices(table: Table, key: str, names: Sequence[str]) -> dict[str, int]:
    if not isinstance(section := table.get(key), Table):
        raise InputError(f"{table.place(key)}: {key}: needs indented lines, as `{names[0]}: 1`")
    refuse_others(section, names)
    return {name: _checked(section, name, _INDEX) for name in section}


def _checked(table: Table, name: str, declared: Declaration) -> Any:
    try:
        return declared.convert(table[name])
    except ValueError as error:
        raise InputError(f"{table.place(name)}: {name}: {error}") from None


class Gamepad:
    """Turns each state of a gamepad into orders."""

    def __init__(self, arbiter: CommandArbiter, mapping: GamepadMapping) -> None:
        self._arbiter, self._mapping = arbiter, mapping
        # A button that is down in the first message was not pressed for this robot.
        self._down = set(mapping.buttons)
        self._standing_back = False
        self._actions: dict[str, Callable[[], object]] = {
            "stand": arbiter.stand,
            "rest": arbiter.rest,
            "sit": arbiter.sit,
            "wave": arbiter.wave,
            "gait": self._next_gait,
        }

    def update(self, axes: Sequence[float], buttons: Sequence[int]) -> None:
        """Obey one message. One that does not fit the mapping lets go, and raises InputError."""
        arbiter = self._arbiter
        try:
            sticks, down = self._read(axes, buttons)
        except InputError:
            arbiter.let_go()
            raise
        pressed, self._down = down - self._down, down
        is_alive = "deadman" in down
        # After an order, a dead-man button that is merely still held must not cancel it.
        self._standing_back &= is_alive and not any(sticks.values())
        for name, action in self._actions.items():
            if name in pressed and (is_alive or name in _STOPS):
                if name != "gait":
                    arbiter.let_go()
                    self._standing_back = True
                action()
        if not is_alive or self._standing_back:
            arbiter.let_go()
        elif "pose" in down:
            arbiter.steer(Twist(), self._pose(sticks))
        else:
            arbiter.steer(self._twist(sticks), BodyPose())

    def _read(
        self, axes: Sequence[float], buttons: Sequence[int]
    ) -> tuple[dict[str, float], set[str]]:
        mapping, sticks = self._mapping, {}
        for kind, given, wanted in (
            ("axes", axes, mapping.axes),
            ("buttons", buttons, mapping.buttons),
        ):
            if missing := [name for name, index in wanted.items() if index >= len(given)]:
                raise InputError(
                    f"the gamepad has {len(given)} {kind}, so none for {missing[0]}: "
                    "use joy's game_controller_node, or set gamepad_mapping"
                )
        for name, index in mapping.axes.items():
            if not math.isfinite(value := axes[index]):
                raise InputError(f"axis {index} of the gamepad is not finite")
            size = (min(abs(value), 1.0) - mapping.deadzone) / (1.0 - mapping.deadzone)
            sticks[name] = math.copysign(
                max(size, 0.0), -value if name in mapping.inverted else value
            )
        return sticks, {name for name, index in mapping.buttons.items() if buttons[index]}

    def _twist(self, sticks: Mapping[str, float]) -> Twist:
        """At most a speed from which a robot whose gamepad is lost stops within its own height."""
        size, speed = self._arbiter.robot.size, self._mapping.speed
        if (mobility := self._arbiter.motion.mobility()) is None:
            speed = speed or _FULL_SPEED_WITHOUT_LEGS * math.sqrt(GRAVITY * size)
            limits = Twist(speed, speed, math.inf)
        else:
            size, limits = self._arbiter.robot.unit_length, mobility.speeds
            speed = speed or size / (GAMEPAD_TIMEOUT + _STOPPING_DELAYS * mobility.delay)
        shares = [sticks.get(name, 0.0) for name in Twist._fields]
        together = max(1.0, sum(map(abs, shares)))
        most = map(min, limits, (speed, speed, speed / size))
        return Twist(*(share / together * top for share, top in zip(shares, most, strict=True)))

    def _pose(self, sticks: Mapping[str, float]) -> BodyPose:
        size = self._arbiter.robot.size
        units = BodyPose(size, 1.0, 1.0, 1.0, size, size)
        parts = zip(BodyPose._fields, _FULL_POSE, units, strict=True)
        return BodyPose(*(sticks.get(name, 0.0) * full * unit for name, full, unit in parts))

    def _next_gait(self) -> None:
        arbiter = self._arbiter
        gaits = [gait for gait in self._mapping.gaits if gait in arbiter.motion.gaits()]
        if not gaits:
            has = ", ".join(arbiter.motion.gaits())
            raise InputError(f"the gamepad's mapping names none of this robot's gaits: {has}")
        now = arbiter.settings.gait
        arbiter.change_live(
            {"gait": gaits[(gaits.index(now) + 1) % len(gaits) if now in gaits else 0]}
        )
