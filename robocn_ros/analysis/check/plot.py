"""Drawing a check: a column for each gait, with its footfalls, margins and joint use."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from robocn_ros.analysis.check.gaits import Check, GaitCheck, Samples
from robocn_ros.analysis.plotting import literal
from robocn_ros.core.state import NO_SUPPORT

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_BLUE, _ORANGE, _GREEN, _RED, _GREY = "#3274a1", "#e1812c", "#3a923a", "#c03d3e", "#555b66"
_MOST_JOINTS = 18


def draw_check(figure: Figure, check: Check) -> None:
    """Draw the configured gait, and the others that motors can follow."""
    gaits = [
        (name, gait, gait.samples)
        for name, gait in check.gaits.items()
        if gait.samples is not None
        and (name == check.gait or (not gait.problems and np.ptp(gait.samples.contacts) > 0))
    ]
    uses = check.gaits[check.gait].joints
    in_legs = [check.robot.joint_names[j] for leg in check.robot.legs for j in leg.joints]
    busiest = sorted(uses, key=lambda name: -uses[name].speed - (uses[name].torque or 0.0))
    joints = [name for name in dict.fromkeys([*in_legs, *uses]) if name in busiest[:_MOST_JOINTS]]
    heights = [0.6 + 0.2 * len(check.robot.feet), 1.8, 0.8 + 0.28 * len(joints)]
    figure.set_size_inches(2.5 + 4.0 * len(gaits), 1.4 + sum(heights))
    columns = figure.subplots(
        3, len(gaits), squeeze=False, sharey="row", gridspec_kw={"height_ratios": heights}
    ).T
    figure.suptitle(literal(check.robot.name) + (": FAILED" if check.problems else ""))
    for (name, gait, samples), (feet, margins, use) in zip(gaits, columns, strict=True):
        fastest = max((gait.speeds[w].most for w in gait.speeds if w != "turning"), default=0.0)
        ahead = gait.speeds["forward"].most if "forward" in gait.speeds else 0.0
        feet.set_title(f"{name} at {ahead or fastest:.3f} m/s" if fastest else name)
        _footfalls(feet, samples, check.robot.feet)
        _margins(margins, samples)
        margins.set_xlim(feet.get_xlim())
        _joint_use(use, gait, joints)
        for axes in (feet, margins, use):
            axes.spines[["top", "right"]].set_visible(False)
    columns[0][0].set_ylabel("foot down")
    columns[0][1].set_ylabel("margin (mm)")
    for axes in columns[0][1:]:
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncol=3, frameon=False, fontsize=8)


def _footfalls(axes: Axes, samples: Samples, feet: tuple[str, ...]) -> None:
    times = samples.seconds if len(samples.seconds) > 1 else np.array([0.0, 1.0])
    for row, down in enumerate(samples.contacts.T):
        edges = np.flatnonzero(np.diff(np.concatenate([[0.0], down, [0.0]])))
        spans = times[np.minimum(edges, len(times) - 1)].reshape(-1, 2)
        axes.broken_barh([(a, b - a) for a, b in spans], (row - 0.35, 0.7), color=_GREY)
    axes.set_yticks(range(len(feet)))
    axes.set_yticklabels([literal(foot) for foot in feet], fontsize=8)
    axes.set(xlim=(0, times[-1]), ylim=(len(feet) - 0.4, -0.6))


def _margins(axes: Axes, samples: Samples) -> None:
    for margins, label, colour, width in (
        (samples.margins, "centre of mass", _BLUE, 3.0),
        (samples.zmp_margins, "ZMP", _ORANGE, 1.3),
    ):
        millimetres = np.where(margins == NO_SUPPORT, np.nan, 1000 * margins)
        marker = "o" if len(margins) == 1 else ""
        axes.plot(samples.seconds, millimetres, color=colour, label=label, marker=marker, lw=width)
    axes.axhline(0, color=_RED, linewidth=0.8)
    axes.update_datalim([(0, -5), (0, 5)])  # A margin that stays at zero has no scale of its own.
    axes.set_xlabel("time (s)")


def _joint_use(axes: Axes, gait: GaitCheck, joints: list[str]) -> None:
    rows = np.arange(len(joints))
    kinds = (("range", _GREEN), ("speed", _BLUE), ("torque", _ORANGE))
    for index, (kind, colour) in enumerate(kinds):
        if all(getattr(use, kind) is None for use in gait.joints.values()):
            continue
        shares = [100 * (getattr(gait.joints[name], kind) or 0.0) for name in joints]
        axes.barh(rows + 0.26 * (index - 1), shares, 0.26, color=colour, label=kind)
    axes.axvline(100, color=_RED, linewidth=0.8)
    axes.set_yticks(rows)
    axes.set_yticklabels([literal(name) for name in joints], fontsize=8)
    axes.set(xlabel="share of the joint's limit (%)", ylim=(len(joints) - 0.4, -0.6))
