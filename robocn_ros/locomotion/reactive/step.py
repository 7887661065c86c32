"""One leg's step: its contact state, and the curve that its foot follows through the air."""

from __future__ import annotations

import enum
from dataclasses import dataclass

from robocn_ros.core.arrays import Vector3


class Contact(enum.Enum):
    """A leg's state. It searches, straight down, when the ground is not where it was expected."""

    STANCE = enum.auto()
    SWING = enum.auto()
    SEARCH = enum.auto()


# Looking a member up on its class is eight times as slow, and a tick does it dozens of times.
STANCE, SWING, SEARCH = Contact


@dataclass(slots=True)
class Step:
    """Places are of the foot's frame in odom, as x + iy with a height.

    Attributes:
        foothold, ground: Where the foot last stood, and the ground's height there.
        apex, crest: The swing's greatest height, and the share of it that is then done.
        travel: The shares of the swing between which the foot moves over the ground.
        through: The share of the swing that is done.
        since: Seconds in this contact state.
        unloaded: Seconds for which a foot that should carry weight has carried none.
    """

    place: complex
    height: float
    foothold: complex
    ground: float
    contact: Contact = Contact.STANCE
    velocity: Vector3 = (0.0, 0.0, 0.0)
    acceleration: Vector3 = (0.0, 0.0, 0.0)
    start: complex = 0j
    start_height: float = 0.0
    goal: complex = 0j
    goal_height: float = 0.0
    apex: float = 0.0
    crest: float = 0.5
    travel: tuple[float, float] = (0.0, 1.0)
    duration: float = 1.0
    through: float = 0.0
    since: float = 1.0
    unloaded: float = 0.0

    def follow_curve(self, drift: complex, landing: float) -> None:
        """Set the place, the velocity and the acceleration from `through`.

        Args:
            drift: The velocity over the ground that the foot lands with.
            landing: The share of a full, gentle descent to use. Under 1 it lands still falling.
        """
        seconds, (begin, end), crest = self.duration, self.travel, self.crest
        through = self.through if self.through < 1.0 else 1.0
        along, rate, gain = _cubic((through - begin) / (end - begin), (end - begin) * seconds)
        stride = self.goal - self.start
        if drift:
            stride -= drift * seconds / 2
        place, velocity, acceleration = self.start + stride * along, stride * rate, stride * gain
        if drift:
            place += drift * seconds * through * through / 2
            velocity, acceleration = velocity + drift * through, acceleration + drift / seconds
        if through < crest:
            base, climb = self.start_height, self.apex - self.start_height
            up, rising, lifting = _cubic(through / crest, seconds * crest)
        else:
            base, span = self.apex, (1.0 - crest) / landing
            climb = (self.goal_height - base) / (landing * landing * (3.0 - 2.0 * landing))
            up, rising, lifting = _cubic((through - crest) / span, seconds * span)
        self.place = place
        self.height = base + climb * up
        self.velocity = (velocity.real, velocity.imag, climb * rising)
        self.acceleration = (acceleration.real, acceleration.imag, climb * lifting)


def _cubic(u: float, seconds: float) -> Vector3:
    """From 0 to 1, with two time derivatives. It takes a fifth less joint speed than `ease`."""
    if not 0.0 < u < 1.0:
        return 1.0 if u >= 1.0 else 0.0, 0.0, 0.0
    rate = 6.0 / seconds
    return u * u * (3.0 - 2.0 * u), rate * u * (1.0 - u), rate * (1.0 - 2.0 * u) / seconds
