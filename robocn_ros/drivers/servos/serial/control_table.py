"""Control tables: the registers, models and error bits of a family of serial servos."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

RPM = 2 * math.pi / 60


class Register(NamedTuple):
    """A little-endian value in a servo's memory, or a run of them."""

    address: int
    size: int


@dataclass(frozen=True)
class ControlTable:
    """One family of servos.

    Attributes:
        identity: Read first. Every model of the protocol has it, even one unknown here.
        setup: Read before torque goes on, with `live`. A servo may refuse a read of an address
            that it does not define, so each block lies within what every model defines.
        live: Read while running.
        steps, travel: The encoder's steps, and the radians that they cover.
        bauds: The speeds that a scan tries, likeliest first.
        request_bytes, reply_bytes: A read request or sync packet, and a reply, without their data.
    """

    registers: Mapping[str, Register]
    identity: Register
    setup: tuple[Register, ...]
    live: Register
    models: Mapping[int, str]
    errors: Mapping[int, str]
    bauds: tuple[int, ...]
    request_bytes: int
    reply_bytes: int
    steps: int = 4096
    travel: float = math.tau

    def to_angle(self, steps: int) -> float:
        """Radians from the middle of the travel."""
        return (steps - self.steps // 2) * self.travel / self.steps

    def to_steps(self, angle: float) -> int:
        """The nearest encoder step."""
        return round(angle * self.steps / self.travel) + self.steps // 2

    def decode(self, block: Register, data: bytes) -> dict[str, int]:
        """The unsigned value of each register that lies inside `block`."""
        return {
            name: int.from_bytes(data[start : start + size], "little")
            for name, (address, size) in self.registers.items()
            if 0 <= (start := address - block.address) <= block.size - size
        }

    def describe_errors(self, bits: int) -> str:
        """Name the error bits that are set."""
        names = [name for bit, name in self.errors.items() if bits & bit]
        return "reports " + (" and ".join(names) or f"error {bits:#04x}")
