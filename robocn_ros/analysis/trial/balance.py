"""A physics trial's stability, from what only the simulator knows."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pinocchio as pin

from robocn_ros import stability
from robocn_ros.analysis.trial.paths import true_path
from robocn_ros.analysis.trial.run import Trial
from robocn_ros.core.arrays import GRAVITY, Floats
from robocn_ros.core.rotations import to_matrix

_SETTLING = 0.1  # s: a robot that has just been put down touches with a foot or two
_CHATTER = 0.02  # s
_SAME_PLACE = 0.003  # m
_EXTREMES: dict[str, Callable[[float, float], float]] = {
    **dict.fromkeys(("min_tip_over_margin", "min_zmp_margin", "min_tip_angle"), min),
    **dict.fromkeys(("support_excursion", "peak_ground_reaction_force", "peak_contact_force"), max),
}


def trial_balance(trial: Trial) -> stability.BalanceSeries:
    """A snapshot for each tick once the robot has settled. The ZMP is the centre of pressure."""
    robot, truths = trial.robot, trial.truths
    mass = robot.mass + trial.trial_settings.payload
    down = -pin.exp3(np.array(trial.trial_settings.uphill_axis()))[2]
    times, places = [truth.time for truth in truths], np.array([truth.com for truth in truths])
    velocities = np.gradient(places, times, axis=0)
    headings = true_path(robot, trial.states, truths).headings
    speeds = velocities[:, 0] * np.cos(headings) + velocities[:, 1] * np.sin(headings)
    # Contact forces ripple with each held command, and a sample once a tick is biased by some
    # percent. The change of momentum gives their true mean over the tick.
    accelerations = np.zeros_like(places)
    accelerations[1:-1] = np.diff(places, 2, axis=0) / (times[1] - times[0]) ** 2
    accelerations[-1] = accelerations[-2]
    pressed = [truth.contact_points[truth.contact_forces[:, 2] > 0.0] for truth in truths]
    reach = max(1, round(_CHATTER / (times[1] - times[0])))

    series = stability.BalanceSeries()
    for index, truth in enumerate(truths):
        if truth.time < min(_SETTLING, times[-2]):
            continue
        pushes = truth.contact_forces[:, 2]
        contacts = _touching(pressed, index, reach)
        support = stability.support_polygon(contacts)
        zmp = stability.centre_of_pressure(truth.contact_points, pushes, mass * GRAVITY)
        upright = float(to_matrix(truth.base_orientation)[2] @ robot.upright[2])
        series.snapshots.append(
            stability.BalanceSnapshot(
                time=truth.time,
                com=truth.com,
                speed=float(speeds[index]),
                zmp=zmp,
                support=support,
                margin=stability.static_margin(truth.com, support, down),
                zmp_margin=stability.point_margin(zmp, support),
                tip_angle=stability.tip_angle(truth.com, contacts, down),
                body_angle=math.acos(max(-1.0, min(1.0, upright))),
                ground_force=stability.ground_reaction(mass, accelerations[index], down),
                peak_contact_force=float(truth.foot_forces.max(initial=0.0)),
            )
        )
    return series


class BalanceTally:
    """BalanceSeries.summary_metrics of a whole run, from stretches that overlap by a tick."""

    def __init__(self) -> None:
        self._metrics: dict[str, float] = {}
        self._counts: dict[str, int] = {}
        self._zmp_corners = np.zeros((0, 2))

    def add(self, stretch: Trial) -> None:
        """Take the next one."""
        every = trial_balance(stretch).snapshots[bool(self._metrics) :]
        metrics = stability.BalanceSeries(every).summary_metrics()
        # Their squares have a mean that can be pooled.
        metrics["speed_variance"] += metrics["mean_speed"] ** 2
        metrics["angular_stability"] **= 2
        supported = sum(bool(each.support) for each in every)
        with_zmp = sum(bool(each.zmp and each.support) for each in every)
        counts = {
            **dict.fromkeys(("mean_tip_over_margin", "min_tip_over_margin"), supported),
            **dict.fromkeys(("mean_zmp_margin", "min_zmp_margin"), with_zmp),
            "min_tip_angle": sum(each.tip_angle is not None for each in every),
        }
        for name, new in metrics.items():
            before, count = self._counts.get(name, 0), counts.get(name, len(every))
            self._counts[name] = before + count
            if not before:
                self._metrics[name] = new
            elif count:
                old = self._metrics[name]
                mean = old + (new - old) * count / (before + count)
                self._metrics[name] = _EXTREMES[name](old, new) if name in _EXTREMES else mean
        zmps = np.array([*self._zmp_corners, *(each.zmp for each in every if each.zmp)])
        if len(zmps):
            self._zmp_corners = np.array([zmps.min(axis=0), zmps.max(axis=0)])

    def metrics(self) -> dict[str, float]:
        """The summary so far."""
        metrics = dict(self._metrics)
        metrics["speed_variance"] = max(0.0, metrics["speed_variance"] - metrics["mean_speed"] ** 2)
        metrics["angular_stability"] **= 0.5
        metrics["zmp_excursion"] = math.dist(*self._zmp_corners) if self._zmp_corners.size else 0.0
        return metrics


def _touching(pressed: list[Floats], index: int, reach: int) -> Floats:
    """One tick's contacts, with those that the engine's solver has let go of for an instant."""
    before = np.concatenate([pressed[index][:0], *pressed[max(0, index - reach) : index]])
    after = np.concatenate([pressed[index][:0], *pressed[index + 1 : index + 1 + reach]])

    def among(others: Floats) -> Any:
        return (np.linalg.norm(before[:, None] - others, axis=2) < _SAME_PLACE).any(axis=1)

    return np.concatenate([pressed[index], before[among(after) & ~among(pressed[index])]])
