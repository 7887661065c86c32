"""What the kinds of servo bus share.

A servo's address is its id or its channel. Its angle is that of its horn, in radians from the
middle of its travel.
"""

from __future__ import annotations

import abc
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Reading(NamedTuple):
    """One servo now. A PWM servo has only an angle: the one that it was last told."""

    angle: float
    speed: float | None = None
    voltage: float | None = None
    temperature: float | None = None
    effort: float | None = None


class Rating(NamedTuple):
    """How hard to follow a goal. A position servo takes only the `speed` limit, in rad/s.

    A torque motor takes an `effort` limit and gains. Left at 0, they are gentle ones for its size.
    """

    speed: float
    effort: float = 0.0
    kp: float = 0.0
    kd: float = 0.0


class Impedance(NamedTuple):
    """A torque motor's law about its goal: effort + kp·(goal − angle) + kd·(speed − its own)."""

    speed: float
    effort: float
    kp: float
    kd: float


@dataclass(frozen=True)
class Inspection:
    """What a servo says of itself before it is driven.

    Attributes:
        reading: None when its position is unknown.
        reach: The angles that it accepts as a goal.
        problems: Why it cannot be driven, each worded to follow its name.
        held: The goal that it is holding, if it has torque.
    """

    model: str = ""
    reading: Reading | None = None
    reach: tuple[float, float] | None = None
    problems: tuple[str, ...] = ()
    held: float | None = None


class Feedback(NamedTuple):
    """What was learnt in one tick, by address. Faults are worded to follow the servo's name.

    Attributes:
        stalled: Those of the faulty that their own watchdog has stopped. They still hold, and
            follow goals again after `power`.
    """

    readings: Mapping[int, Reading]
    faults: Mapping[int, str]
    stalled: Collection[int] = ()


class Bus(abc.ABC):
    """A port with servos on it. A failure of the port itself raises DriverError."""

    @abc.abstractmethod
    def open(self) -> None:
        """Open the port, or open it again. Sends nothing."""

    @abc.abstractmethod
    def close(self) -> None:
        """Close the port, if open, and leave the servos as they are."""

    @abc.abstractmethod
    def scan(self) -> dict[int, Inspection]:
        """Inspect everything that is on the bus."""

    @abc.abstractmethod
    def inspect(self, addresses: Sequence[int]) -> dict[int, Inspection]:
        """Report on each of these servos, changing nothing in them."""

    @abc.abstractmethod
    def power(self, goals: Mapping[int, float], ratings: Mapping[int, Rating]) -> None:
        """Give inspected servos a goal and their limits; then torque. None that has it loses it."""

    @abc.abstractmethod
    def exchange(self, goals: Mapping[int, float], dt: float) -> Feedback:
        """Send one tick's goals, if any, without waiting for an answer. `dt` is real time."""

    def set_impedances(self, impedances: Mapping[int, Impedance]) -> None:  # noqa: B027
        """Have torque motors follow their goals by these laws, and the rest by their Rating."""

    @abc.abstractmethod
    def release(self, addresses: Sequence[int]) -> list[int]:
        """Cut the torque, and return the addresses that did not confirm it."""

    def watch(self, addresses: Sequence[int], period: float) -> list[str]:
        """Have `exchange` listen to these servos. Returns why it cannot run every `period` s."""
        return []

    def reset_errors(self, addresses: Sequence[int]) -> None:  # noqa: B027
        """Clear the errors that these servos latch themselves."""

    def garbled(self) -> Mapping[int, int]:
        """How many replies of each servo have failed their checksum."""
        return {}
