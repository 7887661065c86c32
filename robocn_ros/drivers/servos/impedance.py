"""Impedance commands for torque motors: in the motors' own angles, faded in, and within limits."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from robocn_ros.core.arrays import Floats
from robocn_ros.core.state import MotorCommand
from robocn_ros.drivers.servos.bus import Impedance, Rating, Reading
from robocn_ros.drivers.servos.linkage import Linkage
from robocn_ros.locomotion.easing import ease

_FADE_TIME = 0.5
"""Seconds over which commands gain full authority, and over which a gap in them takes it away."""


class ImpedanceLimiter:
    """Gives each motor its law for one tick, about the angle at which it was last read.

    A law is sent as the effort that it gives at that reading, with the gains that change it from
    there. That is the same law, but its effort can be limited, and shared through a `mix`.

    Attributes:
        outside, hurried: Which motors were refused effort, for their range and for their speed.
        damping: The last laws only damp.
    """

    def __init__(self, linkage: Linkage, ratings: Sequence[Rating], pose: Floats) -> None:
        """Commands fade in from holding `pose`."""
        self._linkage, self._pose = linkage, pose
        self._speed, self._effort, self._kp, self._kd = np.array(ratings).T
        self._authority = 0.0
        self.outside = self.hurried = np.zeros(len(ratings), dtype=bool)
        self.damping = False

    def damp(self, dt: float) -> list[Impedance]:
        """Resist motion and nothing else, so that the robot sinks."""
        self._authority = max(self._authority - dt / _FADE_TIME, 0.0)
        self._kp, self.damping = np.zeros_like(self._kp), True
        return [Impedance(0.0, 0.0, 0.0, kd) for kd in self._kd.tolist()]

    def follow(
        self, motors: MotorCommand, readings: Sequence[Reading], dt: float
    ) -> list[Impedance]:
        """The laws that carry out a command."""
        linkage = self._linkage
        angles, speeds = np.array([(each.angle, each.speed) for each in readings]).T
        wanted = linkage.to_servo_efforts(
            motors.efforts
            + motors.kp * (motors.positions - linkage.to_joints(angles))
            + motors.kd * (motors.velocities - linkage.to_joint_speeds(speeds))
        )
        self.outside = np.where(wanted > 0, angles > linkage.upper, angles < linkage.lower)
        self.hurried = np.sign(wanted) * speeds > self._speed
        self._authority, self.damping = min(self._authority + dt / _FADE_TIME, 1.0), False
        share = np.where(self.outside | self.hurried, 0.0, ease(self._authority))

        if self._authority == 1.0:
            self._kp = np.zeros_like(self._kp)  # From now on, what is left of a command is damping.
        fallback = self._kp * (self._pose - angles) - self._kd * speeds
        efforts = np.clip(fallback + share * (wanted - fallback), -self._effort, self._effort)
        kp = self._kp + share * (linkage.to_servo_gains(motors.kp) - self._kp)
        kd = self._kd + share * (linkage.to_servo_gains(motors.kd) - self._kd)
        return [Impedance(*row) for row in np.array([speeds, efforts, kp, kd]).T.tolist()]
