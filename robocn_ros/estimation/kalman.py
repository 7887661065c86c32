"""A linear Kalman filter for the base's position and velocity, from an IMU and the legs.

The state is the base's position and velocity in odom, and each foot's offset from it. The
accelerometer predicts; the legs measure the offsets, and the velocity from planted feet. With
the attitude taken from the IMU the three axes are alike, and share one covariance. See Bloesch and
others, "State estimation for legged robots", 2012, and Bledt and others, "MIT Cheetah 3", 2018.
"""

from __future__ import annotations

import math

import eigenpy
import numpy as np

from robocn_ros.core.arrays import GRAVITY, Floats, Split, Vector3
from robocn_ros.core.decimation import AT_100_HZ, Decimator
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

    It predicts at every tick. While the legs agree with that, they correct it at about 100 Hz.

    Attributes:
        state: Rows of x, y and z: the position, the velocity, then each foot's offset.
        covariance: Of one column of `state`.
        urgent: It is running, or a foot disagrees, so it is being corrected at every tick.
    """

    def __init__(self, size: float, position: Floats, velocity: Floats, feet: Floats) -> None:
        """`size` is the hip height, and `feet` are offsets from the base."""
        count = len(feet)
        self._size, self._speed = size, math.sqrt(GRAVITY * size)
        self._beat = size / self._speed
        # The state lies above its inputs, the acceleration and the feet's rolling, so that one
        # product predicts it.
        self._known = np.vstack([position, velocity, feet, np.zeros((count + 1, 3))])
        self.state: Floats = self._known[: count + 2]
        self._rolling = self._known[count + 3 :]
        self.covariance: Floats = np.diag([0.0, 0.01 * self._speed**2, *[size**2] * count])
        self._wander = np.zeros((count + 2, count + 2))
        self._wanders = self._wander.ravel()[count + 3 :: count + 3]
        self._identity, self._coasting = np.eye(count + 2), np.zeros((count + 2, count + 2))
        self._coasting[:, 1] = 1.0, 0.0, *[-1.0] * count
        self._terms = self._prediction_terms()
        self._period, self._prediction = 0.0, self._terms[..., 0]
        self._corrections, self.urgent, self._gained = Decimator(AT_100_HZ), False, 0.0
        self._planted = [True] * count
        self._climb_miss, self._slips = 0.0, _SlipRejection()
        self._acceleration, self._roughness = (0.0, 0.0, 0.0), 0.0
        self._measured = np.zeros((count + 1, 3))
        self._noise = np.eye(count + 1) * (_REACH * size) ** 2
        self._cholesky = eigenpy.LLT(self._noise)

    def lower(self, metres: float) -> None:
        """Move the base and the feet down together."""
        self.state[0, 2] -= metres

    def _prediction_terms(self) -> Floats:
        """The matrix from the state and its inputs to the next state, by powers of the period."""
        size = len(self.state)
        terms = np.zeros((size, len(self._known), 3))
        terms[:, :size, 0], terms[:, :size, 1] = self._identity, self._coasting
        terms[1:, size:, 1], terms[:, size, 2] = np.eye(size - 1), self._coasting[:, 1] / 2
        return terms

    def update(
        self,
        dt: float,
        acceleration: Vector3 | None,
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
        if abs(dt - self._period) > 1e-9:
            self._period, self._prediction = dt, self._terms.dot((1.0, dt, dt * dt))
        self._known[len(planted) + 2], self._rolling[:] = acceleration or 0.0, rolling
        self.state[:] = self._prediction.dot(self._known)
        self._gained += self._accelerometer_variance(dt / self._beat, acceleration) * dt
        if elapsed := self._corrections.due(dt, self.urgent):
            coarse = ramp(dt / self._beat, _COARSE_TICK) if measured else 0.0
            lifting = _LIFTING + (_COARSE_LIFTING - _LIFTING) * coarse
            self._correct(elapsed, feet, strides, planted, forces, lifting)

    def _correct(
        self,
        elapsed: float,
        feet: Floats,
        strides: Floats,
        planted: list[bool],
        forces: list[Split],
        lifting: float,
    ) -> None:
        """Bring the covariance forward by `elapsed`, and take the legs' newest measurement."""
        speed, share, state = self._speed, elapsed / self._beat, self.state
        # Over skipped ticks, a foot that has only now landed may have moved far.
        stayed = self._planted if elapsed > 1.5 * self._period else planted
        self._planted = planted
        (vx, vy, vz), legs = state[1].tolist(), strides.tolist()
        misses = {
            leg: (complex(x - vx, y - vy) / speed, (z - vz) / speed)
            for leg, (x, y, z) in enumerate(legs)
            if planted[leg]
        }
        trust, surprise = self._slips.judge(misses, forces, lifting)
        area = self._size * self._size * share
        wanders = [_FREE_FOOT * _FREE_FOOT * area] * (len(legs) + 1)
        wanders[0] = (self._gained / elapsed + surprise * surprise) * speed * speed * share
        total, ux, uy, uz = 1e-9, 0.0, 0.0, 0.0
        for leg, sure in trust.items():
            if stayed[leg] and sure * sure > _PLANTED_FOOT / _FREE_FOOT:
                wanders[leg + 1] = (_PLANTED_FOOT / (sure * sure)) ** 2 * area
            x, y, z = legs[leg]
            total, ux, uy, uz = total + sure, ux + sure * x, uy + sure * y, uz + sure * z
        self._wanders[:], self._gained = wanders, 0.0
        transition = self._identity + self._coasting * elapsed
        covariance = transition.dot(self.covariance).dot(transition.T) + self._wander

        self._measured[0], self._measured[1:] = (ux / total, uy / total, uz / total), feet
        self._noise[0, 0] = (_LEG_VELOCITY * speed) ** 2 / total
        seen = covariance[1:]
        gain = self._cholesky.compute(seen[:, 1:] + self._noise).solve(seen).T
        correction = gain.dot(self._measured - state[1:])
        if running := ramp(math.hypot(vx, vy) / speed, _RUNNING):
            correction[1, 2] += running * (self._climb(share, misses) - correction[1, 2])
        state += correction
        self.urgent = bool(running) or self._slips.doubted
        covariance -= gain.dot(seen)
        self.covariance = (covariance + covariance.T) * 0.5

    def _accelerometer_variance(self, share: float, acceleration: Vector3 | None) -> float:
        """More if it jumps from one sample to the next, since it then misses what lies between."""
        if acceleration is None:
            return _UNFELT_ACCELERATION**2
        jolt = math.dist(self._acceleration, acceleration) / GRAVITY
        self._acceleration = acceleration
        self._roughness += (jolt * jolt - self._roughness) * share / (share + 1.0)
        return _ACCELERATION * _ACCELERATION + _ALIASING * _ALIASING * self._roughness * share

    def _climb(self, share: float, misses: dict[int, Split]) -> float:
        """In a run, the correction to the vertical velocity over `share` of a unit of time.

        A running foot sinks fast into soft ground, and comes back slowly. Slip rejection would
        believe only the rebound, so here every instant of a stance counts alike.
        """
        miss = sum(up for _, up in misses.values()) / (len(misses) or 1)
        self._climb_miss += (miss - self._climb_miss) * share / (share + _REBOUND_LAG)
        return _REBOUND_GAIN * self._climb_miss * self._speed * share


class _SlipRejection:
    """Judges how far to trust each foot, and by how much to doubt the prediction.

    A foot that disagrees with the prediction is slipping, unless friction says that it cannot be.
    Then it is the prediction that is wrong, as after a knock too sharp for the accelerometer. That
    must hold for two ticks: a pair of feet that bounces as it lands passes for one.

    Attributes:
        doubted: A foot disagreed when they were last judged.
    """

    def __init__(self) -> None:
        self._claimed, self.doubted = 0j, False

    def judge(
        self, misses: dict[int, Split], forces: list[Split], lifting: float
    ) -> tuple[dict[int, float], float]:
        """Each foot's trust from 0 to 1, and the velocity by which the prediction may be out.

        `misses` are the planted legs' velocities of the base less the predicted one, in √(gH).
        """
        trust, sizes = {}, {}
        for leg, (miss, up) in misses.items():
            trust[leg] = firm = 1.0 / (1.0 + (up / lifting) ** 4)
            if firm > 0.2:
                sizes[leg] = abs(miss)
        ordered = sorted(sizes.values()) or [0.0]
        before, self._claimed, agreed = self._claimed, 0j, 0j
        self.doubted = ordered[-1] > _SLIPPING
        if self.doubted:
            self._claimed = claim = _proven([(misses[leg][0], *forces[leg]) for leg in sizes])
            agreed = claim and claim * clamp(_LASTING * (before / claim).real, 0.0, 1.0)
        knock = abs(agreed)
        for leg, (miss, _) in misses.items():
            trust[leg] /= 1.0 + (abs(miss - agreed) / (_SLIPPING + 0.3 * knock)) ** 2
        return trust, _SURPRISE * knock + _LONE * clamp(ordered[0], 0.0, 1.0)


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
