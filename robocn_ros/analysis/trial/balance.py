"""A physics trial's stability, from what only the simulator knows."""

from __future__ import annotations

import math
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


def _touching(pressed: list[Floats], index: int, reach: int) -> Floats:
    """One tick's contacts, with those that the engine's solver has let go of for an instant."""
    before = np.concatenate([pressed[index][:0], *pressed[max(0, index - reach) : index]])
    after = np.concatenate([pressed[index][:0], *pressed[index + 1 : index + 1 + reach]])

    def among(others: Floats) -> Any:
        return (np.linalg.norm(before[:, None] - others, axis=2) < _SAME_PLACE).any(axis=1)

    return np.concatenate([pressed[index], before[among(after) & ~among(pressed[index])]])
