"""What every motion does, whether exact or smooth."""

from __future__ import annotations

import abc
from typing import Any

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.measurement import Measurement
from robocn_ros.core.state import State
from robocn_ros.locomotion.command import Command

LONGEST_STEP = 0.05
"""The largest `dt`, in seconds, that a caller may pass to Motion.step."""


class Motion(abc.ABC):
    """Turns commands into states. It knows no ROS, thread or device.

    Attributes:
        drives_motors: Set it to refuse live changes that would give `problems`.
    """

    drives_motors = False

    @abc.abstractmethod
    def step(self, time: float, dt: float, command: Command, measurement: Measurement) -> State:
        """Advance by `dt` seconds, from 0 to LONGEST_STEP, and stamp the result with `time`.

        The caller passes a `dt` of 0 when the clock jumps. A smooth motion then repeats its pose;
        its first step with a `dt` of 0 gives the standing pose to spawn a simulated robot in.
        """

    def check_change(self, old: MachineSettings, new: MachineSettings) -> None:  # noqa: B027
        """Raise SettingsError, with the reason, if this live change cannot take effect."""

    def gaits(self) -> tuple[str, ...]:
        """The values that `gait` may take."""
        return ()

    def resolved(self, settings: MachineSettings) -> dict[str, Any]:
        """The values that `auto` settings stand for."""
        return {}

    def problems(self) -> list[str]:
        """Why real motors could not follow the configured motion; empty if they could."""
        return []

    def restart(self) -> None:  # noqa: B027
        """Ramp the commands from the next measured joints, and come to a stand meanwhile."""

    def clear_fault(self) -> None:  # noqa: B027
        """Move again after a latched stop, such as tipping over."""
