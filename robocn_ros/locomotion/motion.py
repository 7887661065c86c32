"""What every motion does, whether exact or smooth."""

from __future__ import annotations

import abc
from collections.abc import Mapping
from typing import Any, NamedTuple

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.arrays import Floats
from robocn_ros.core.errors import SettingsError
from robocn_ros.core.measurement import Measurement, is_fresh
from robocn_ros.core.state import Behaviour, Decision, RobotState, State
from robocn_ros.estimation.odometry import LegEstimate
from robocn_ros.locomotion.command import Command, Twist
from robocn_ros.terrain.terrain import FLAT, Terrain

LONGEST_STEP = 0.05
"""The largest `dt`, in seconds, that a caller may pass to Motion.step."""

NO_MOTOR_COMMANDS = "the exact motion jumps, so it cannot drive joints"

_NOTHING = Measurement()


class Situation(NamedTuple):
    """All that a motion is given at one tick.

    Attributes:
        dt: Seconds to advance, from 0 to LONGEST_STEP. It is 0 when the clock has jumped.
        estimate: What the robot believes of itself now; None if it senses nothing.
    """

    time: float
    dt: float
    command: Command
    measurement: Measurement = _NOTHING
    estimate: RobotState | None = None
    terrain: Terrain = FLAT

    @property
    def reported_joints(self) -> Floats | None:
        """The joints' positions, if a fresh reading has them."""
        joints = self.measurement.joints
        return joints.positions if joints and is_fresh(joints.stamp, self.time) else None

    @property
    def joints_measured(self) -> bool:
        """The joints are reported, and the report is not known to repeat the commands."""
        if isinstance(self.estimate, LegEstimate):
            return self.estimate.measured
        return self.reported_joints is not None


class Mobility(NamedTuple):
    """What a walking task needs to know of a gait.

    Attributes:
        speeds: The most that each part of a twist can be alone, either way; 0 if it cannot move so.
        delay: Seconds by which the robot's travel lags behind a small change of twist.
    """

    speeds: Twist
    delay: float


class Motion(abc.ABC):
    """Decides what the motors should do. It knows no ROS, thread or device.

    Attributes:
        exact: It plays a solver's pose as a pure function of the clock and the settings, so it
            takes no orders, gives no motor commands and can be scrubbed to any phase.
        drives_motors: Set it to refuse live changes that would give `problems`.
    """

    exact = False
    drives_motors = False

    @abc.abstractmethod
    def step(self, situation: Situation) -> Decision:
        """Advance by one tick.

        With a `dt` of 0 a smooth motion repeats its pose. Its first step with a `dt` of 0 gives
        the standing pose to spawn a simulated robot in.
        """

    def require_motor_commands(self) -> None:
        """Raise SettingsError if it gives none."""
        if self.exact:
            raise SettingsError(NO_MOTOR_COMMANDS, setting="smooth")

    def take_over(self, state: State) -> None:  # noqa: B027
        """Carry on, with no jump in the commands, from where another motion left the robot."""

    def check_change(self, old: MachineSettings, new: MachineSettings) -> None:  # noqa: B027
        """Raise SettingsError, with the reason, if this live change cannot take effect."""

    def gaits(self) -> tuple[str, ...]:
        """The values that `gait` may take."""
        return ()

    def resolved(self, settings: MachineSettings) -> dict[str, Any]:
        """The values that `auto` settings stand for."""
        return {}

    def mobility(self) -> Mobility | None:
        """Of the gait in force; None for a machine that cannot stop on a pose. Asked each tick."""
        return None

    def problems(self) -> list[str]:
        """Why real motors could not follow the configured motion; empty if they could."""
        return []

    def restart(self) -> None:  # noqa: B027
        """Ramp the commands from the next measured joints, and come to a stand meanwhile."""

    def manoeuvres(self) -> Mapping[Behaviour, Manoeuvre]:
        """The behaviours that this machine has besides those that every machine has."""
        return {}


class Manoeuvre(Motion):
    """The motion of a behaviour that begins at its own cue and ends in a stand, such as rearing.

    Attributes:
        steps_the_gait: It works through the gait's own `step`, which so has nothing to take over.
    """

    steps_the_gait = False

    @abc.abstractmethod
    def called_for(self, situation: Situation) -> bool:
        """Whether the orders ask for it."""

    @property
    @abc.abstractmethod
    def under_way(self) -> bool:
        """The robot is not in a pose that the gait could carry on from."""
