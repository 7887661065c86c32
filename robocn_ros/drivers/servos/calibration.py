"""Which servo turns each joint, and how.

servo angle = zero + sign × ratio × (joint + Σ factor × joint in `mix`)
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from robocn_ros.config.settings import Conflicts, Settings, setting

BUSES = ("dynamixel", "dynamixel-ax", "feetech", "pca9685", "robstride")
HIGHEST_ID = 252
CHANNELS = 16
"""On one PCA9685."""
_AUTO = {"max_speed": (8.0, 50.0), "watchdog": (0.25, 0.05), "max_temperature": (65.0, 90.0)}
"""What `auto` is for position servos, and for torque motors."""


@dataclass(frozen=True)
class BusSettings(Settings):
    """The top of a calibration file."""

    bus: str = setting("word", "dynamixel", "The kind of servo.", choices=BUSES)
    port: str = setting("text", "", "The serial adapter, the I²C bus, or the CAN interfaces.")
    baud: int = setting("whole", 1_000_000, "The bus's bit rate.", low=9600, high=4_500_000)
    max_speed: float = setting(
        "real", None, "The fastest that any servo is told to turn.", unit="rad/s", low=0.1, high=50
    )
    approach_speed: float = setting(
        "real",
        0.8,
        "The speed of joining commands that begin far from the pose.",
        unit="rad/s",
        low=0.05,
        high=5,
    )
    watchdog: float = setting(
        "real", None, "Commands have stopped after this long.", unit="s", low=0.02, high=2
    )
    reply_timeout: float = setting(
        "real", 0.1, "A servo that is silent this long is a fault.", unit="s", low=0.02, high=2
    )
    max_temperature: float = setting(
        "real", None, "Lie down when a servo is this hot.", unit="°C", low=30, high=100
    )
    boards: tuple[float, ...] = setting(
        "reals", (0x40,), "The I²C address of each PCA9685.", low=0x40, high=0x7F
    )
    pwm_frequency: float = setting(
        "real", 50.0, "Pulses a second. Analogue servos need 50.", unit="Hz", low=40, high=333
    )
    oscillator: float = setting(
        "real", 25e6, "The PCA9685's clock, if you have measured it.", unit="Hz", low=2e7, high=3e7
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, values in _AUTO.items():
            if getattr(self, name) is None:
                vars(self)[name] = values[self.takes_torque]

    @property
    def takes_torque(self) -> bool:
        """Whether the motors apply an effort with gains, and are not position servos."""
        return self.bus == "robstride"

    @property
    def is_pwm(self) -> bool:
        """Whether the servos take pulses, and so tell nothing back."""
        return self.bus == "pca9685"

    @property
    def address_key(self) -> str:
        """What a servo's address is called on this bus."""
        return "channel" if self.is_pwm else "id"

    @property
    def highest_address(self) -> int:
        """Addresses count from 0 to this."""
        return CHANNELS * len(self.boards) - 1 if self.is_pwm else HIGHEST_ID

    def conflicts(self) -> Conflicts:
        whole = {board for board in self.boards if board == int(board)}
        if not self.boards or len(whole) != len(self.boards):
            yield ("boards", "must list different addresses, such as [0x40, 0x41]")


@dataclass(frozen=True)
class Servo:
    """One joint's servo.

    Attributes:
        address: Its id, or its channel.
        zero: Its angle from the middle of its travel, with the joints at 0.
        range: The safe values of the joint, plus its mix if it has one.
        ratio: Radians of the servo to one of the joint.
        pulse, travel: A PWM servo's shortest and longest pulse in µs, and the angle between them.
        model: A torque motor's, which it cannot be asked for.
    """

    address: int
    sign: int = 1
    zero: float = 0.0
    range: tuple[float, float] = (-math.pi, math.pi)
    ratio: float = 1.0
    mix: Mapping[str, float] = field(default_factory=dict)
    pulse: tuple[float, float] = (500.0, 2500.0)
    travel: float = math.pi
    model: str = ""

    def to_angle(self, position: float) -> float:
        """The servo's angle, given the joint plus its mix."""
        return self.zero + self.sign * self.ratio * position

    def to_position(self, angle: float) -> float:
        """The inverse of `to_angle`."""
        return (angle - self.zero) / (self.sign * self.ratio)

    def angles(self) -> tuple[float, float]:
        """The safe range as servo angles, least first."""
        low, high = sorted(map(self.to_angle, self.range))
        return low, high

    def angle_to_pulse(self, angle: float) -> float:
        """The pulse width in µs."""
        shortest, longest = self.pulse
        return shortest + (longest - shortest) * (0.5 + angle / self.travel)

    def pulse_to_angle(self, width: float) -> float:
        """The inverse of `angle_to_pulse`."""
        shortest, longest = self.pulse
        return ((width - shortest) / (longest - shortest) - 0.5) * self.travel


@dataclass(frozen=True)
class Calibration:
    """A bus and its servos, by joint name."""

    settings: BusSettings
    servos: Mapping[str, Servo] = field(default_factory=dict)

    def label(self, joint: str) -> str:
        """How messages name a servo."""
        return f"{joint} ({self.settings.address_key} {self.servos[joint].address})"
