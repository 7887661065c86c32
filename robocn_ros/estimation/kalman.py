"""A linear Kalman filter for the base's position and velocity, from an IMU and the legs.

The state is the base's position and velocity in odom, and each foot's offset from it. The
accelerometer predicts; the legs measure the offsets, and the velocity from planted feet. With
the attitude taken from the IMU the three axes are alike, and share one covariance. See Bloesch and
others, "State estimation for legged robots", 2012, and Bledt and others, "MIT Cheetah 3", 2018.
"""

from __future__ import annotations

import itertools
import math

import numpy as np

from robocn_ros.core.arrays import GRAVITY, Floats, Split
from robocn_ros.core.geometry import clamp, ramp

# Noise, in units of the hip height H, the speed √(gH) and the time √(H/g).
_ACCELERATION = 0.022  # velocity gained in one unit of time
_UNFELT_ACCELERATION = 0.3  # the same with no accelerometer
_ALIASING = 0.35  # of the change between two samples
_PLANTED_FOOT = 0.002  # distance crept in one unit of time
_FREE_FOOT = 10.0
_REACH = 0.006
_LEG_VELOCITY = 0.04
_SLIPPING, _LIFTING = 0.1, 0.15  # A foot that moves this fast is trusted half as much.
# With ticks this long a small robot's accelerometer is aliased, and would soon have it doubt every
# foot. Measured legs are then allowed to lift this fast.
_COARSE_TICK, _COARSE_LIFTING = (0.07, 0.11), 0.5
_RUNNING = (0.6, 1.0)  # the speeds between which a walk turns into a run
_REBOUND_GAIN, _REBOUND_LAG = 1.5, 0.5
_SKIDDING, _DRAGGED, _SLIDING_ASIDE = 0.1, 0.2, 0.5  # of a foot's load
_LEAST_LOAD = 0.2  # of the weight
_AGREEING, _LASTING, _SURPRISE, _LONE = 0.4, 1.3, 0.5, 0.1


class BaseFilter:
    """Follows the base.

    Attributes:
        state: Rows of x, y and z: the position, the velocity, then each foot's offset.
        covariance: Of one column of `state`.
    """

    def __init__(self, size: float, position: Floats, velocity: Floats, feet: Floats) -> None:
        """`size` is the hip height, and `feet` are offsets from the base."""
        count = len(feet)
        self._size, self._speed = size, math.sqrt(GRAVITY * size)
        self._beat = size / self._speed
        self.state: Floats = np.vstack([position, velocity, feet])
        self.covariance: Floats = np.diag([0.0, 0.01 * self._speed**2, *[size**2] * count])
        self._inputs, self._wander = np.zeros((count + 2, 3)), np.zeros((count + 2, count + 2))
        self._wanders = self._wander.ravel()[count + 3 :: count + 3]
        self._model_for(0.0)
        self._climb_miss, self._slips = 0.0, _SlipRejection()
        self._acceleration, self._roughness = [0.0, 0.0, 0.0], 0.0
        self._measured = np.zeros((count + 1, 3))
        self._noise = np.eye(count + 1) * (_REACH * size) ** 2

    def lower(self, metres: float) -> None:
        """Move the base and the feet down together."""
        self.state[0, 2] -= metres

    def _model_for(self, dt: float) -> None:
        """The transition over `dt`, and the effect of the acceleration and the feet's rolling."""
        size = len(self.state)
        carried = np.array([1.0, 0.0, *[-1.0] * (size - 2)])
        self._period, self._transition, self._driven = dt, np.eye(size), np.eye(size) * dt
        self._transition[:, 1] += carried * dt
        self._driven[:, 1] += carried * (dt * dt / 2)

    def update(
        self,
        dt: float,
        acceleration: Floats | None,
        feet: Floats,
        strides: Floats,
        rolling: Floats,
        planted: list[bool],
        measured: bool,
        forces: list[Split],
    ) -> None:
        """Advance by `dt` seconds and correct by the legs.

        Args:
            acceleration: Of the base, without gravity.
            feet: Offsets from the base.
            strides: The base's velocity as each leg has it, if its foot is not slipping.
            rolling: The velocity that each foot has from rolling.
            planted: Which feet are on the ground.
            measured: The joints are, and are not just taken to be where they were sent.
            forces: The ground's on each foot, in weights.
        """
        speed, share, inputs = self._speed, dt / self._beat, self._inputs
        if abs(dt - self._period) > 1e-9:
            self._model_for(dt)
        gained = _UNFELT_ACCELERATION
        if acceleration is not None:
            gained = self._accelerometer_noise(share, acceleration)
        inputs[1], inputs[2:] = 0.0 if acceleration is None else acceleration, rolling
        state = self._transition.dot(self.state) + self._driven.dot(inputs)

        vx, vy, vz = state[1].tolist()
        misses = [
            (complex(x - vx, y - vy) / speed, (z - vz) / speed) for x, y, z in strides.tolist()
        ]
        lifting = _LIFTING + (_COARSE_LIFTING - _LIFTING) * ramp(share, _COARSE_TICK) * measured
        trust, surprise = self._slips.judge(misses, forces, planted, lifting)
        wanders = [(gained * gained + surprise * surprise) * speed * speed * share]
        for sure in trust:
            creep = self._size * min(_PLANTED_FOOT / (sure * sure + 1e-9), _FREE_FOOT)
            wanders.append(creep * creep * share)
        self._wanders[:] = wanders
        covariance = self._transition.dot(self.covariance).dot(self._transition.T) + self._wander

        total = sum(trust) + 1e-9
        self._measured[0] = np.array([sure / total for sure in trust]).dot(strides)
        self._measured[1:] = feet
        self._noise[0, 0] = (_LEG_VELOCITY * speed) ** 2 / total
        seen = covariance[1:]
        gain = np.linalg.solve(seen[:, 1:] + self._noise, seen).T
        correction = gain.dot(self._measured - state[1:])
        if running := ramp(math.hypot(vx, vy) / speed, _RUNNING):
            correction[1, 2] += running * (self._climb(share, misses, planted) - correction[1, 2])
        self.state = state + correction
        covariance -= gain.dot(seen)
        self.covariance = (covariance + covariance.T) * 0.5

    def _accelerometer_noise(self, share: float, acceleration: Floats) -> float:
        """More if it jumps from one sample to the next, since it then misses what lies between."""
        before, self._acceleration = self._acceleration, acceleration.tolist()
        jolt = math.dist(before, self._acceleration) / GRAVITY
        self._roughness += (jolt * jolt - self._roughness) * share / (share + 1.0)
        return math.sqrt(_ACCELERATION**2 + _ALIASING**2 * self._roughness * share)

    def _climb(self, share: float, misses: list[Split], planted: list[bool]) -> float:
        """In a run, the correction to the vertical velocity over `share` of a unit of time.

        A running foot sinks fast into soft ground, and comes back slowly. Slip rejection would
        believe only the rebound, so here every instant of a stance counts alike.
        """
        miss = sum(up for _, up in itertools.compress(misses, planted)) / (sum(planted) or 1)
        self._climb_miss += (miss - self._climb_miss) * share / (share + _REBOUND_LAG)
        return _REBOUND_GAIN * self._climb_miss * self._speed * share


class _SlipRejection:
    """Judges how far to trust each foot, and by how much to doubt the prediction.

    A foot that disagrees with the prediction is slipping, unless friction says that it cannot be.
    Then it is the prediction that is wrong, as after a knock too sharp for the accelerometer. That
    must hold for two ticks: a pair of feet that bounces as it lands passes for one.
    """

    def __init__(self) -> None:
        self._claimed = 0j

    def judge(
        self, misses: list[Split], forces: list[Split], planted: list[bool], lifting: float
    ) -> tuple[list[float], float]:
        """Each foot's trust from 0 to 1, and the velocity by which the prediction may be out.

        `misses` are the legs' velocities of the base less the predicted one, in √(gH).
        """
        firm, sizes, feet = [], [], []
        for leg, (miss, up) in enumerate(misses):
            firm.append(1.0 / (1.0 + (up / lifting) ** 4) if planted[leg] else 0.0)
            if firm[leg] > 0.2:
                sizes.append(abs(miss))
                feet.append((miss, *forces[leg]))
        doubted = bool(sizes) and max(sizes) > _SLIPPING
        before, self._claimed = self._claimed, _proven(feet) if doubted else 0j
        if agreed := self._claimed:
            agreed *= clamp(_LASTING * (before / agreed).real, 0.0, 1.0)
        slipping = _SLIPPING + 0.3 * abs(agreed)
        trust = [
            sure and sure / (1.0 + (abs(misses[leg][0] - agreed) / slipping) ** 2)
            for leg, sure in enumerate(firm)
        ]
        return trust, _SURPRISE * abs(agreed) + _LONE * min(min(sizes, default=0.0), 1.0)


def _proven(feet: list[tuple[complex, complex, float]]) -> complex:
    """The largest miss, if the feet that show it must be still; else 0.

    A foot slips only against its friction. So one that the ground pushes the way of its miss may be
    skidding, and one that it pushes the other way is not. Feet that show less must be dragged.

    Args:
        feet: Each one's miss, and the ground's level and upward force on it.
    """
    claim = max((miss for miss, _, _ in feet), key=abs)
    agreeing, traction, load = [], 0j, 0.0
    for miss, level, up in feet:
        if abs(slip := claim - miss) < _AGREEING * abs(claim):
            agreeing.append(miss)
            traction, load = traction + level, load + up
        elif _along(level, slip) > -_DRAGGED * up:
            return 0j
    allowed = _SKIDDING if len(agreeing) > 1 else -_SKIDDING
    sliding_aside = abs(_along(traction, 1j * claim)) > _SLIDING_ASIDE * load
    if load < _LEAST_LOAD or sliding_aside or _along(traction, claim) > allowed * load:
        return 0j
    return sum(agreeing) / len(agreeing)


def _along(vector: complex, way: complex) -> float:
    return (vector * way.conjugate()).real / abs(way)
