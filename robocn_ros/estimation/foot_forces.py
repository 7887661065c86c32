"""Ground reaction forces without foot sensors, from the residual of the legs' inverse dynamics.

The torque that a leg's motion needs, less what its motors give, is Jᵀf. A servo that reports no
effort gives its stiffness times its tracking error.
"""

from __future__ import annotations

import math

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import GRAVITY, Flags, Floats, Vector3
from robocn_ros.estimation.leg_kinematics import LegKinematics
from robocn_ros.model.robot import Robot

_ROTOR_MEMORY, _BATCH = 3.0, 0.1  # s of swinging
_FIRST_STEPS = 5.0  # of √(H/g)
_SMOOTHING = 0.006  # s


class RotorModel:
    """Learns what descriptions leave out: each motor's own inertia and viscous friction.

    Unlearned, they would look like a force on every swinging foot.

    Attributes:
        inertias, frictions: For each joint.
    """

    def __init__(self, robot: Robot) -> None:
        self._beat = beat = math.sqrt(robot.size / GRAVITY)
        self._surprise = 0.015 * robot.mass * GRAVITY * robot.size
        self._seen = np.zeros(len(robot.stance))
        # Sums of products for least squares, among acceleration, velocity and torque.
        self._sums = np.zeros((2, 3, len(robot.stance)))
        self._doubt = np.array([[0.02 / beat**3], [0.02 / beat]])
        self._samples: list[tuple[Floats, ...]] = []
        self._waited = self._learned_for = 0.0
        self.inertias, self.frictions = np.zeros((2, len(robot.stance)))

    def torques(self, accelerations: Floats, velocities: Floats) -> Floats:
        """What the motors spend on themselves."""
        spent: Floats = self.inertias * accelerations + self.frictions * velocities
        return spent

    def learn(
        self, dt: float, accelerations: Floats, velocities: Floats, lacking: Floats, free: Floats
    ) -> None:
        """Take the joints' motion, and the torque that the links' motion lacks for it.

        `free` is 1 for a joint whose leg touches nothing.
        """
        self._samples.append((accelerations, velocities, lacking, free))
        self._waited += dt
        # In the first steps an unlearned rotor would pass for a stumble, so none of them waits.
        if self._waited >= _BATCH or self._learned_for < _FIRST_STEPS * self._beat:
            self._learned_for += self._waited
            self._fit(np.array(self._samples), self._waited / len(self._samples))
            self._samples, self._waited = [], 0.0

    def _fit(self, samples: Floats, dt: float) -> None:
        motion, weights = samples[:, :2], samples[:, 3] * dt
        seconds = weights.sum(axis=0)
        self._seen += seconds
        # A foot that scrapes something must not be learned from.
        known = self.torques(motion[:, 0], motion[:, 1])
        most = self._surprise * (1.0 + 1.0 / (self._seen / self._beat + 0.1))
        samples[:, 2] = known - (samples[:, 2] + known).clip(-most, most)
        self._sums *= 1.0 - seconds / _ROTOR_MEMORY
        self._sums += np.einsum("sj,saj,sbj->abj", weights, motion, samples[:, :3])
        (aa, av, at), (_, vv, vt) = self._sums
        aa, vv = aa + self._doubt[0], vv + self._doubt[1]
        self.inertias, self.frictions = np.maximum(
            np.array([at * vv - vt * av, vt * aa - at * av]) / (aa * vv - av * av), 0.0
        )


class ForceObserver:
    """Estimates the ground's force on each foot.

    Attributes:
        forces: In level axes, x, y and z for each leg in turn, in newtons.
    """

    def __init__(self, robot: Robot) -> None:
        self._data = robot.model.createData()
        self._before: tuple[Floats, Floats] | None = None
        self.rotors = RotorModel(robot)
        self.forces: Floats = np.zeros(3 * len(robot.legs))

    def update(
        self,
        dt: float,
        legs: LegKinematics,
        velocity: Floats,
        acceleration: Vector3,
        efforts: Floats,
        feeling: Flags | None,
        free: list[bool] | None,
    ) -> None:
        """Take one reading.

        Args:
            velocity: Pinocchio's v, with the root link's origin at rest.
            acceleration: Of that origin, in its own frame, without gravity.
            feeling: The joints whose torque says anything of the ground; None for all.
            free: Which legs surely touch nothing. None if the readings are too coarse to take
                the joints' accelerations from.
        """
        before, self._before = self._before, (velocity, efforts)
        if dynamic := before is not None and free is not None:
            change, efforts = (velocity - before[0]) / dt, (efforts + before[1]) * 0.5
        else:
            change = np.zeros(len(velocity))
        change[:3] = acceleration
        needed = pin.rnea(legs.model, self._data, legs.configuration, velocity, change)
        residual = legs.at_motors(needed[6:]) - efforts
        if dynamic:
            gains, rates = change[6:], velocity[6:]
            if free and any(free):
                self.rotors.learn(dt, gains, rates, residual, legs.joints_of(free))
            residual = residual + self.rotors.torques(gains, rates)
        forces = legs.inverses.dot(residual if feeling is None else residual * feeling)
        self.forces += (forces - self.forces) * (dt / (dt + _SMOOTHING) if before else 1.0)
