"""Pass-or-fail trials sized by the robot itself. docs/simulation.md defines each of them.

L is the standing height and V is √(g·L). Each runs on friction 0.8, with the senses and delays of
a real robot of its kind.
"""

from __future__ import annotations

import cmath
import dataclasses
import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from robocn_ros.analysis.trial.closed_loop import SimulatedLoop
from robocn_ros.analysis.trial.crossing import Crossing, Verdict
from robocn_ros.analysis.trial.run import Trial, run_trial
from robocn_ros.core.arrays import GRAVITY
from robocn_ros.core.geometry import clamp
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.locomotion.command import Twist
from robocn_ros.locomotion.reactive.speeds import limited, top_speeds
from robocn_ros.locomotion.reactive.switch import reactive_build
from robocn_ros.machines.loading import Setup
from robocn_ros.model.robot import Robot
from robocn_ros.terrain.height_map import HeightMap

Sight = Literal["blind", "fixed", "seen"]
"""No map; the true map, given once; or that map kept true relative to the robot, as by a camera."""

_PACE = {"torque": 0.2, "position": 0.08}  # V
_BRISK = 2.5  # paces
_SPEED_ERROR = 0.05
_CRAWL = 0.1  # of the top speed
_STILL = 0.05  # V
_LYING, _WALKING_ON = 0.5, 3.0  # s
_MAP_CELL, _MAP_PERIOD = 0.06, 0.2  # L, s


class Outcome(NamedTuple):
    """`why` is a word or two if it failed, and `value` is what was measured, if anything was."""

    passed: bool
    why: str
    value: float | None
    trial: Trial


@dataclass(frozen=True, eq=False)
class Challenger:
    """A robot that takes challenges. Each method takes a size and a seed.

    Attributes:
        conditions: Values of TrialSettings that replace the challenge's own.
    """

    setup: Setup
    conditions: Mapping[str, object] = field(default_factory=dict)
    engine: str = "mujoco"
    sight: Sight = "blind"

    @functools.cached_property
    def robot(self) -> Robot:
        """The body, which is built once."""
        return self.setup.robot()

    @property
    def unit_length(self) -> float:
        """L, in metres."""
        return self.robot.unit_length

    @property
    def unit_speed(self) -> float:
        """V, in m/s."""
        return math.sqrt(GRAVITY * self.unit_length)

    @property
    def pace(self) -> float:
        """The speed at which obstacles and kicks are met, in m/s."""
        return _PACE[self.setup.settings.control] * self.unit_speed

    def speed(self, size: float, seed: int) -> Outcome:
        """Told to go at `size` V, it does so within 5%. The value is its speed ÷ V."""
        asked = size * self.unit_speed
        settled = _settling_time(asked)
        trial = self._run(self._conditions(seed), settled + 2.0, lambda run: Twist(asked))
        if trial.fell:
            return _judged(trial, None)
        made = trial.between(settled, math.inf).speed
        off = abs(made / asked - 1.0) > _SPEED_ERROR
        return _judged(trial, made / self.unit_speed, off and ("slow" if made < asked else "fast"))

    def tracking(self, size: float, seed: int) -> Outcome:
        """Its velocity is right within 5%, from a crawl to `size` V. The value is the error.

        Each seed draws a direction, and a share of the top speed that way. Every fifth turns on
        the spot instead.
        """
        conditions = self._conditions(seed)
        chance, arm = conditions.chance("tracking"), abs(complex(*self.robot.legs[0].home[:2]))
        way, share = chance.uniform(-math.pi, math.pi), _CRAWL ** chance.random()
        most = cmath.rect(size * self.unit_speed, way)
        twist = (
            Twist(most.real, most.imag)
            if seed % 5
            else Twist(wz=math.copysign(abs(most) / arm, way))
        )
        twist = Twist(*(share * part for part in self._within_limits(twist)))
        asked = np.array(twist) * (1.0, 1.0, arm)
        speed = float(np.linalg.norm(asked))
        settled = _settling_time(speed)
        seconds = settled + clamp(3.0 * self.unit_length / speed, 3.0, 10.0)
        trial = self._run(conditions, seconds, lambda run: twist)
        if trial.fell:
            return _judged(trial, None)
        made = trial.between(settled, math.inf)
        # cmd_vel is the velocity of the middle of the feet, which may not be under the root link.
        middle = complex(*np.mean([leg.home[:2] for leg in self.robot.legs], axis=0))
        velocity = complex(made.speed, made.sideways_speed) + 1j * made.turn_rate * middle
        miss = asked - (velocity.real, velocity.imag, made.turn_rate * arm)
        error = float(np.linalg.norm(miss)) / speed
        return _judged(trial, error, error > _SPEED_ERROR and "off")

    def stop(self, size: float, seed: int) -> Outcome:
        """From a brisk walk it is still within `size` seconds. The value is how long it took."""
        conditions, asked = self._conditions(seed), _BRISK * self.pace
        told = conditions.chance("stop").uniform(2.5, 3.0)
        trial = self._run(conditions, told + 2.5, lambda run: Twist(asked * (run.time < told)))
        if trial.fell:
            return _judged(trial, None)
        if trial.between(told - 0.5, told).speed < 0.5 * asked:
            return _judged(trial, None, "slow")
        times = np.array([truth.time for truth in trial.truths])
        places = np.array([complex(*truth.com[:2]) for truth in trial.truths])
        half = max(1, round(0.05 / times[1]))  # A tenth of a second smooths out the footfalls.
        speeds = abs(places[2 * half :] - places[: -2 * half]) / times[2 * half]
        moving = times[half:-half][speeds > _STILL * self.unit_speed]
        took = float(moving.max(initial=told) - told)
        return _judged(trial, took, took > size and "late")

    def kick(self, size: float, seed: int) -> Outcome:
        """Walking, it stays up for 3 s after a kick of `size` V."""
        conditions = self._conditions(seed, kick=size * self.unit_speed).drawn()
        seconds = (conditions.kick_time or 0.0) + 3.0
        return _judged(self._run(conditions, seconds, lambda run: Twist(self.pace)), None)

    def kerb(self, size: float, seed: int) -> Outcome:
        """It crosses a kerb of `size` L."""
        return self.cross("kerb", size, seed)

    def rubble(self, size: float, seed: int) -> Outcome:
        """It crosses tiles of up to `size` L."""
        return self.cross("rubble", size, seed)

    def stairs(self, size: float, seed: int) -> Outcome:
        """It goes up and down stairs that rise by `size` L."""
        return self.cross("stairs", size, seed)

    def cross(self, terrain: str, size: float, seed: int) -> Outcome:
        """Unsteered, it gets over in twice the time due. The value is the share that it crossed."""
        height = size * self.unit_length
        conditions = self._conditions(seed, terrain=terrain, terrain_height=height)
        crossing = Crossing(self.robot, conditions)

        def orders(run: SimulatedLoop) -> Twist | None:
            under_way = run.last is None or crossing(run.last.truth) is Verdict.NOT_YET
            return Twist(self.pace) if under_way else None

        seconds = 2.0 * (crossing.finish + 2.0 * self.unit_length) / self.pace
        trial, verdict = self._run(conditions, seconds, orders), crossing.verdict
        share = min(1.0, max(truth.base_position[0] for truth in trial.truths) / crossing.finish)
        return _judged(trial, share, verdict is not Verdict.CROSSED and verdict.value)

    def odometry(self, size: float, seed: int) -> Outcome:
        """Over rubble of 0.05 L and through a kick of 0.1 V, it errs by under `size` of the way.

        Seeds take turns to go forward, backward, and round a quarter circle.
        """
        seconds = 8.0 * self.unit_length / self.pace
        heading, twist = (
            (0.0, Twist(self.pace)),
            (math.pi, Twist(-self.pace)),
            (-math.pi / 4, Twist(self.pace, 0.0, math.pi / 2 / seconds)),
        )[seed % 3]
        conditions = self._conditions(
            seed,
            terrain="rubble",
            terrain_height=0.05 * self.unit_length,
            kick=0.1 * self.unit_speed,
            spawn=(0.0, 0.0, 0.0, heading),
        )
        trial = self._run(conditions, seconds, lambda run: twist)
        error = None if trial.fell else trial.figures.odometry_error
        return _judged(trial, error, error is not None and error > size and "lost")

    def get_up(self, size: float, seed: int) -> Outcome:
        """It is up within `size` seconds of the order, and walks on. The value is how long it took.

        Seeds take turns to lie on the left side, the right side and the back.
        """
        conditions = self._conditions(seed, start_pose=("left", "right", "back")[seed % 3])
        task, up_at = None, math.inf

        def orders(run: SimulatedLoop) -> Twist | Literal["hands off"] | None:
            nonlocal task, up_at
            if task is None and run.time >= _LYING:
                task = run.loop.arbiter.stand()
            if task is None or not task.done:
                return "hands off"
            up_at = min(up_at, run.time)
            return Twist(self.pace) if task.succeeded and run.time < up_at + _WALKING_ON else None

        trial = self._run(conditions, _LYING + size + _WALKING_ON, orders)
        if task is None or not task.succeeded or up_at > _LYING + size:
            return Outcome(False, "down", None, trial)
        slow = trial.between(up_at + _WALKING_ON / 2, math.inf).speed < 0.5 * self.pace
        return _judged(trial, up_at - _LYING, slow and "slow")

    def _within_limits(self, twist: Twist) -> Twist:
        """By the reactive walker's top speeds. The preview planner's are not allowed for."""
        build = reactive_build(self.robot, self.setup.settings)
        return twist if build is None else limited(twist, top_speeds(build))[0]

    def _conditions(self, seed: int, **own: object) -> TrialSettings:
        senses = "torque" if self.setup.settings.control == "torque" else "servo"
        usual = {"friction": 0.8, "senses": senses, "seed": seed}
        return TrialSettings.from_values({**usual, **own, **self.conditions})

    def _run(
        self,
        conditions: TrialSettings,
        seconds: float,
        orders: Callable[[SimulatedLoop], Twist | Literal["hands off"] | None],
    ) -> Trial:
        """Drive as cmd_vel does, until `orders` gives None."""
        true_map: HeightMap | None = None
        if self.sight != "blind":
            unit = self.unit_length
            true_map = conditions.course(self.robot).height_map(_MAP_CELL * unit, 4.0 * unit)
        next_map = 0.0

        def operator(run: SimulatedLoop) -> bool:
            nonlocal next_map
            if true_map is not None and run.last is not None and run.time >= next_map:
                next_map = run.time + _MAP_PERIOD if self.sight == "seen" else math.inf
                drift = np.subtract(run.last.state.base_position, run.last.truth.base_position)
                run.loop.terrain = HeightMap(
                    true_map.grid + drift[2], true_map.resolution, true_map.origin + drift[:2]
                )
            twist = orders(run)
            if twist != "hands off":
                run.loop.arbiter.drive(twist or Twist())
            return twist is None

        settings = self.setup.settings.updated(cruise=(0.0, 0.0, 0.0))
        motion = dataclasses.replace(self.setup, settings=settings).motion(self.robot)
        return run_trial(
            (self.robot, motion),
            settings,
            seconds,
            trial_settings=conditions,
            engine=self.engine,
            operator=operator,
        )


def _settling_time(speed: float) -> float:
    return 2.0 + 2.0 * speed / GRAVITY / 0.3  # twice what 0.3 g would take


def _judged(trial: Trial, value: float | None, fault: str | Literal[False] = False) -> Outcome:
    why = "fell" if trial.fell else fault or ""
    return Outcome(not why, why, value, trial)
