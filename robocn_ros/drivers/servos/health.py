"""What is known of each servo, what has gone wrong, and how diagnostics put it."""

from __future__ import annotations

import collections
from collections.abc import Mapping

from robocn_ros.core.state import Level, Notice
from robocn_ros.drivers.servos.bus import Feedback, Reading
from robocn_ros.drivers.servos.calibration import Calibration
from robocn_ros.drivers.servos.checks import COOLED

_HOT_READINGS = 3
"""In a row, so that one bad sample does not lay the robot down."""
_WARNING_TIME = 3.0
"""Seconds that a warning outlasts its cause: diagnostics are published only once a second."""


class Health:
    """The record since torque last went on.

    Attributes:
        time: Seconds of ticks so far.
        readings: The newest of each servo that still answers, by address.
        faults: Latched, by address; None is the port.
        failed: The servos that must be sent no more goals. A hot one still follows them.
        unreleased: The servos that were told to cut their torque, and have not confirmed it.
    """

    def __init__(self, calibration: Calibration) -> None:
        self.time = 0.0
        self.readings: dict[int, Reading] = {}
        self.faults: dict[int | None, str] = {}
        self.failed: set[int] = set()
        self.unreleased: list[int] = []
        self._overheated: set[int] = set()
        self._calibration = calibration
        self._joints = {servo.address: name for name, servo in calibration.servos.items()}
        self._hot: collections.Counter[int] = collections.Counter()
        self._warnings: dict[str, tuple[float, str]] = {}

    @property
    def sound(self) -> bool:
        """Whether commands may be followed: nothing has gone wrong but heat."""
        return not self.failed and self.faults.keys() <= self._overheated

    @property
    def overheated(self) -> bool:
        """Whether a servo has reached `max_temperature`."""
        return bool(self._overheated)

    def clear(self) -> None:
        """Forget the faults."""
        self.faults.clear()
        self.failed.clear()
        self.unreleased = []
        self._hot.clear()
        self._overheated.clear()

    def take(self, feedback: Feedback, powered: bool) -> None:
        """Note one tick's feedback. Without torque nothing is a fault."""
        for address, fault in feedback.faults.items():
            self.readings.pop(address, None)
            if powered:
                self.failed |= {address}.difference(feedback.stalled)
                self.faults.setdefault(address, fault)
        self.readings.update(feedback.readings)
        limit = self._calibration.settings.max_temperature
        for address, reading in feedback.readings.items():
            is_hot = powered and (reading.temperature or 0) >= limit
            self._hot[address] = self._hot[address] + 1 if is_hot else 0
            if self._hot[address] >= _HOT_READINGS:
                self._overheated.add(address)
                self.faults.setdefault(address, f"is overheating, at {reading.temperature:g} °C")

    def warn(self, topic: str, text: str) -> None:
        """Show a warning for the next few seconds."""
        self._warnings[topic] = self.time + _WARNING_TIME, text

    def unreleased_text(self) -> str:
        """What to say while any servo is `unreleased`."""
        names = [self._calibration.label(self._joints[address]) for address in self.unreleased]
        which = ", ".join(names) if len(names) < len(self._joints) else "the servos"
        return f"{which} may still have torque: cut the power"

    def notices(self, garbled: Mapping[int, int]) -> list[Notice]:
        """The port's fault, the warnings, and a line for each servo."""
        notices = [Notice(Level.ERROR, "port", self.faults[None])] if None in self.faults else []
        if self.unreleased:
            notices.append(Notice(Level.ERROR, "release", self.unreleased_text()))
        for topic, (until, text) in self._warnings.items():
            if self.time < until:
                notices.append(Notice(Level.WARN, topic, text))
        return notices + [self._notice(n, garbled.get(n, 0)) for n in self._joints]

    def _notice(self, address: int, garbled: int) -> Notice:
        joint, reading = self._joints[address], self.readings.get(address)
        level, facts = Level.OK, []
        if reading is None:
            level = Level.OK if None in self.faults else Level.WARN  # the port's fault says it all
            facts.append("position unknown")
        elif reading.temperature is None:
            facts.append("pulsing")
        else:
            facts.append(f"{reading.temperature:g} °C, {reading.voltage:.1f} V")
            if reading.temperature > self._calibration.settings.max_temperature - COOLED:
                level = Level.WARN
        if garbled:
            facts.append(f"{garbled} bad checksum{'s' * (garbled > 1)}")
        label = self._calibration.label(joint)
        if address in self.faults:
            return Notice(Level.ERROR, joint, f"{label} {self.faults[address]}")
        return Notice(level, joint, f"{label}: {', '.join(facts)}")
