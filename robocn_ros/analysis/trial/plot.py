"""A physics trial's margins, ZMP and forces, as a picture."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pinocchio as pin

from robocn_ros.analysis.plotting import literal
from robocn_ros.analysis.trial.run import Trial
from robocn_ros.core.arrays import GRAVITY, Floats
from robocn_ros.stability import BalanceSeries
from robocn_ros.terrain.courses.course import Course

_MASS, _ZMP, _INK = "#8a3ffc", "#e5488f", "#333333"
_FEET = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#7f7f7f")
_DETAIL = 4.0  # s of forces, few enough steps to tell apart


def draw_trial(figure: Any, trial: Trial, series: BalanceSeries, title: str) -> None:
    """Draw on a Matplotlib figure that has the constrained layout."""
    grid = figure.add_gridspec(2, 2, width_ratios=(3, 2))
    times = np.array([each.time for each in series.snapshots])
    _margins(figure.add_subplot(grid[0, 0]), times, trial, series)
    _forces(figure.add_subplot(grid[1, 0]), times, trial, series)
    (_heights if trial.robot.guided else _footprints)(figure.add_subplot(grid[:, 1]), trial, series)
    figure.suptitle(literal(title), fontweight="bold")
    for axes in figure.axes:
        axes.grid(alpha=0.25)
        axes.set_axisbelow(True)
        for side in ("top", "right"):
            axes.spines[side].set_visible(False)


def draw_batch(
    figure: Any, course: Course, paths: Sequence[tuple[str, Floats]], title: str
) -> None:
    """Each trial's path from above, over the first one's terrain, by how it failed if it did."""
    axes = figure.add_subplot()
    if course.boxes:
        ground = course.height_map(float(np.ptp(course.bounds[:, :2], axis=0).max()) / 400, 0.0)
        low = np.subtract(ground.origin, ground.resolution / 2)
        high = low + np.multiply(ground.grid.shape, ground.resolution)
        extent, top = (low[0], high[0], low[1], high[1]), course.bounds[1, 2]
        shading = {"cmap": "Greys", "vmin": course.floor, "vmax": 2.5 * top - 1.5 * course.floor}
        axes.imshow(ground.grid.T, origin="lower", extent=extent, **shading)
    failures = [failure for failure, _ in paths]
    colours = itertools.cycle(("#d55e00", "#e69f00", _MASS, _ZMP))
    for kind in sorted(set(failures)):
        colour = next(colours) if kind else _FEET[0]
        own = [path for failure, path in paths if failure == kind]
        for path in own:
            axes.plot(*path.T, color=colour, linewidth=1.0, alpha=0.6)
        ends = np.array([path[-1] for path in own]).T
        label = f"{kind or 'succeeded'}: {len(own)}"
        axes.plot(*ends, "x" if kind else "o", color=colour, label=label)
    axes.use_sticky_edges = False
    axes.autoscale()
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(xlabel="x (m)", ylabel="y (m)")
    _legend(axes, 4)
    figure.suptitle(literal(title), fontweight="bold")


def _legend(axes: Any, columns: int) -> None:
    axes.legend(
        loc="lower left", bbox_to_anchor=(0, 1), ncol=columns, frameon=False, fontsize="small"
    )


def _margins(axes: Any, times: Floats, trial: Trial, series: BalanceSeries) -> None:
    every = series.snapshots
    static = [1000 * each.margin if each.support else np.nan for each in every]
    zmp = [1000 * each.zmp_margin if each.zmp and each.support else np.nan for each in every]
    planned = [1000 * state.margin if state.support else np.nan for state in trial.states]
    planned = planned[-len(times) :]
    axes.axhline(0.0, color=_INK, linewidth=0.8)
    axes.plot(times, static, color=_MASS, linewidth=1.0, label="centre of mass", zorder=3)
    axes.plot(times, zmp, color=_ZMP, linewidth=0.9, label="ZMP")
    axes.plot(times, planned, color="#999999", linewidth=0.9, linestyle="--", label="as planned")
    low, high = axes.get_ylim()
    low, high = min(low, -5.0), max(high, 5.0)
    axes.axhspan(low, 0.0, color="#e5332e", alpha=0.07, linewidth=0)
    axes.set(xlim=(times[0], times[-1]), ylim=(low, high), xlabel="time (s)", ylabel="margin (mm)")
    _legend(axes, 3)


def _foot_forces(trial: Trial) -> Floats:
    return np.array([truth.foot_forces for truth in trial.truths])


def _forces(axes: Any, times: Floats, trial: Trial, series: BalanceSeries) -> None:
    robot, shown = trial.robot, times >= times[-1] - _DETAIL
    total = np.array([each.ground_force[2] for each in series.snapshots])
    axes.plot(times[shown], total[shown], color=_INK, linewidth=1.2, label="total")
    weight = (robot.mass + trial.trial_settings.payload) * GRAVITY
    axes.axhline(weight, color="#999999", linewidth=0.9, linestyle="--", label="weight")
    for index, forces in enumerate(_foot_forces(trial)[-len(times) :].T):
        label = literal(robot.feet[index]) if len(robot.feet) <= len(_FEET) else None
        colour = _FEET[index % len(_FEET)]
        axes.plot(times[shown], forces[shown], color=colour, linewidth=0.9, label=label)
    axes.set(xlim=(times[shown][0], times[-1]), xlabel="time (s)", ylabel="normal force (N)")
    axes.set_ylim(bottom=0.0)
    _legend(axes, 4)


def _heights(axes: Any, trial: Trial, _series: BalanceSeries) -> None:
    """For a robot on a guide, whose footprints are one point."""
    times = [truth.time for truth in trial.truths]
    axes.plot(times, [truth.com[2] for truth in trial.truths], color=_MASS, label="centre of mass")
    for index, name in enumerate(trial.robot.feet):
        heights = [truth.foot_positions[index, 2] for truth in trial.truths]
        axes.plot(times, heights, color=_FEET[index % len(_FEET)], label=literal(name))
    axes.set(xlabel="time (s)", ylabel="height (m)")
    _legend(axes, 2)


def _footprints(axes: Any, trial: Trial, series: BalanceSeries) -> None:
    """Seen from above, with x up the page, the way the robot sets off."""
    truths, pressed = trial.truths, _foot_forces(trial) > 0.0
    for foot in range(len(trial.robot.feet)):
        colour = _FEET[foot % len(_FEET)]
        places = np.array([truth.foot_positions[foot] for truth in truths])
        if not trial.robot.legs:  # A wheel leaves a track.
            places[~pressed[:, foot]] = np.nan
            axes.plot(places[:, 1], places[:, 0], color=colour, linewidth=2, alpha=0.25)
            continue
        edges = np.flatnonzero(np.diff(pressed[:, foot], prepend=False, append=False))
        for middle in (edges[::2] + edges[1::2] - 1) // 2:
            x, y = _footprint(trial, foot, int(middle)).T
            if len(x) > 1:
                axes.fill(y, x, facecolor=colour + "22", edgecolor=colour + "99", linewidth=0.8)
            else:
                axes.plot(y, x, "o", color=colour, markersize=7, alpha=0.55, markeredgewidth=0)
    zmp = np.array([each.zmp or (np.nan, np.nan) for each in series.snapshots])
    com = np.array([each.com for each in series.snapshots])
    axes.plot(zmp[:, 1], zmp[:, 0], color=_ZMP, linewidth=0.7, label="ZMP")
    axes.plot(com[:, 1], com[:, 0], color=_MASS, linewidth=1.6, label="centre of mass")
    axes.set_aspect("equal", adjustable="datalim")
    axes.invert_xaxis()
    axes.locator_params(axis="x", nbins=5)
    axes.set(xlabel="y (m)", ylabel="x (m)")
    _legend(axes, 2)


def _footprint(trial: Trial, foot: int, index: int) -> Floats:
    """The (x, y) corners of a foot's patch, where it really was at one tick."""
    robot, tick = trial.robot, trial.ticks[index]
    joints = tick.truth.joint_positions
    data, leg = robot.model.createData(), robot.legs[foot]
    q = np.concatenate([tick.truth.base_position, tick.truth.base_orientation, joints])
    pin.framesForwardKinematics(robot.model, data, q)
    return np.array([data.oMf[leg.frame].act(np.array([x, y, 0.0]))[:2] for x, y in leg.patch])
