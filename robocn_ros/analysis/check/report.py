"""A check as plain data, and as text for a terminal."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from robocn_ros.analysis.check.footprint import footprint
from robocn_ros.analysis.check.gaits import Check, GaitCheck
from robocn_ros.core.arrays import Floats
from robocn_ros.core.state import NO_SUPPORT
from robocn_ros.locomotion.reactive.speeds import TopSpeed
from robocn_ros.model.discovery.body_frame import axis_name
from robocn_ros.model.robot import Leg, Robot

_WIDTH = 100
_SPEED_KEYS = {
    "forward": "max_speed",
    "backward": "max_backward_speed",
    "sideways": "max_sideways_speed",
    "turning": "max_turn_rate",
}
_ENDS = {
    2: ("",),
    4: ("front ", "hind "),
    6: ("front ", "middle ", "hind "),
    8: ("front ", "second ", "third ", "hind "),
}


def check_data(check: Check) -> dict[str, Any]:
    """Everything in the check, ready for JSON, in SI units."""
    robot = check.robot
    return {
        "robot": robot.name,
        "passed": not check.problems,
        "problems": list(check.problems),
        "cautions": check.cautions,
        "trial": check.trial and check.trial._asdict(),
        "mass": robot.mass,
        "hip_height": robot.hip_height if robot.legs else None,
        "forward": axis_name(robot.upright[0]),
        "up": axis_name(robot.upright[2]),
        "legs": [
            {
                "place": place,
                "foot": leg.foot,
                "contact": _contact(leg),
                "length": leg.length,
                "joints": [robot.joint_names[joint] for joint in leg.joints],
                "stance": robot.stance[list(leg.joints)].tolist(),
            }
            for place, leg in zip(_places(robot), robot.legs, strict=True)
        ],
        "assumptions": list(robot.assumptions),
        "warnings": list(robot.warnings),
        "default_gait": check.gait,
        "footprint": _footprint(check),
        "gaits": {name: _gait_data(gait) for name, gait in check.gaits.items()},
        "reactive": check.reactive and _speed_data(check.reactive),
        "gets_up_from": check.gets_up,
    }


def _speed_data(speeds: Mapping[str, TopSpeed]) -> dict[str, Any]:
    return {
        "max_speed": 0.0,
        **{_SPEED_KEYS[way]: speed.most for way, speed in speeds.items()},
        "limited_by": {way: speed.limit for way, speed in speeds.items()},
    }


def _gait_data(gait: GaitCheck) -> dict[str, Any]:
    samples = gait.samples
    return {
        **_speed_data(gait.speeds),
        "margin": None if samples is None else _least(samples.margins),
        "zmp_margin": None if samples is None else _least(samples.zmp_margins),
        "problems": list(gait.problems),
        "notes": list(gait.notes),
        "settings": dict(gait.resolved),
        "joints": {name: use._asdict() for name, use in gait.joints.items()},
    }


def _footprint(check: Check) -> list[list[float]] | None:
    samples = check.gaits[check.gait].samples
    return footprint(check.robot, samples.positions) if samples and check.robot.legs else None


def _least(margins: Floats) -> float:
    """The least margin while anything is on the ground."""
    supported = margins[margins != NO_SUPPORT]
    return float(supported.min()) if len(supported) else NO_SUPPORT


def _places(robot: Robot) -> list[str]:
    return [end + side for end in _ENDS.get(len(robot.legs), ()) for side in ("left", "right")]


def _contact(leg: Leg) -> str:
    length, width = 1000 * np.ptp(leg.patch, axis=0)
    if len(leg.patch) > 1:
        return f"sole {length:.0f} x {width:.0f} mm"
    return f"ball, radius {1000 * leg.radius:.0f} mm" if leg.radius else "point"


def _table(rows: Iterable[Sequence[str]], align: str) -> list[str]:
    """Indented columns. `align` has < or > for each."""
    rows = list(rows)
    widths = [max(len(row[column]) for row in rows) for column in range(len(align))]
    cells = (zip(row, align, widths, strict=True) for row in rows)
    return ["  " + "  ".join(f"{c:{a}{w}}" for c, a, w in row).rstrip() for row in cells]


def _section(title: str, sentences: Iterable[str]) -> list[str]:
    # A file's path stays whole, to be copied.
    wrapper = textwrap.TextWrapper(
        _WIDTH, "  ", "    ", break_long_words=False, break_on_hyphens=False
    )
    lines = [line for text in sentences for line in wrapper.wrap(text)]
    return ["", title, *lines] if lines else []


def resolved_text(gait: GaitCheck) -> str:
    """What `auto` stands for, in a line."""
    return ", ".join(f"{name} {value:.3g}" for name, value in gait.resolved.items())


def check_text(check: Check, trial_asked: bool) -> str:
    """The check for a person to read."""
    robot, gait = check.robot, check.gaits[check.gait]
    motors = int(robot.actuated.sum())
    title = f"{robot.name}: {robot.mass:.3g} kg, {motors} motor{'s' * (motors != 1)}"
    lines = [title]
    if robot.legs:
        lines[0] += f", {len(robot.legs)} legs, hips {robot.hip_height:.3f} m above the ground"
        lines += ["", "Legs, and the joint positions for standing", *_leg_table(robot)]
    lines += _section("Assumed", robot.assumptions)
    lines += _section("To fix in the file", robot.warnings)
    lines += _gait_table(check)
    others = [text for each in check.gaits.values() if each is not gait for text in each.problems]
    notes = [f"{name}: {note}" for name, each in check.gaits.items() for note in each.notes]
    if check.gait != "stand" and not check.problems:
        stuck = [(way, speed) for way, speed in gait.speeds.items() if not speed.most]
        notes += [f"{check.gait} has no {way} speed: {speed.limit}" for way, speed in stuck]
        if len(robot.legs) >= 4 and [way for way, _ in stuck] == ["sideways"]:
            notes.append("a turn is a skid: with no IMU, expect a quarter of its rate or less")
    lines += _section("Notes", dict.fromkeys(others + notes))
    lines += _section(f"Settings for {check.gait}, in SI units", [resolved_text(gait)])
    if corners := _footprint(check):
        lines += _section(f"Footprint in {check.gait} at full speed, for Nav2", [str(corners)])
    lines += _joint_table(check)
    lines += _section("After a fall", _getting_up(check))
    if (trial := check.trial) and not check.problems:
        made = "stayed up" if trial.speed is None else f"made {trial.speed:.3f} m/s"
        told = f"Told to walk at {trial.command:.3f} m/s for {trial.seconds:.1f} s, it {made}."
        lines += _section("Trial in MuJoCo", [told])
    elif robot.legs and not check.problems:
        why = ": it takes MuJoCo, and a gait that goes forward" if trial_asked else ""
        lines += ["", f"No physics trial was run{why}."]
    lines += _section("CAUTION", check.cautions)
    verdict = f"Passed: motors can follow gait {check.gait}."
    return "\n".join(lines + (_section("FAILED", check.problems) or ["", verdict]))


def _leg_table(robot: Robot) -> list[str]:
    lines = []
    rows = [
        (place, leg.foot, _contact(leg))
        for place, leg in zip(_places(robot), robot.legs, strict=True)
    ]
    for heading, leg in zip(_table(rows, "<<<"), robot.legs, strict=True):
        pose = [f"{robot.joint_names[j]}={round(robot.stance[j], 2) + 0.0:g}" for j in leg.joints]
        lines += [
            heading,
            *textwrap.indent(textwrap.fill(", ".join(pose), _WIDTH - 6), " " * 6).split("\n"),
        ]
    return lines


def _always_reactive(check: Check) -> bool:
    return any(gait.speeds is check.reactive for gait in check.gaits.values())


def _pace(check: Check) -> str:
    """The speed of the rehearsal, which is always the preview planner's."""
    return "the preview planner's full speed" if _always_reactive(check) else "full speed"


def _getting_up(check: Check) -> list[str]:
    if check.gets_up is None:
        return ["A biped cannot get up by itself."] if check.robot.legs else []
    can = [lie for lie, rises in check.gets_up.items() if rises]
    cannot = [lie for lie in check.gets_up if lie not in can]
    said = [f"With an IMU it can get up from its {', '.join(can)}."] * bool(can)
    return said + [f"Its joints cannot roll it off its {', '.join(cannot)}."] * bool(cannot)


def _gait_table(check: Check) -> list[str]:
    ways = [way for way in _SPEED_KEYS if any(way in gait.speeds for gait in check.gaits.values())]
    rows = [["gait", *ways, "margin", "ZMP", "limited by" if ways else ""]]
    rows.append(["", *("rad/s" if way == "turning" else "m/s" for way in ways), "mm", "mm", ""])
    for name, gait in check.gaits.items():
        moves = gait.moves
        speeds = [
            f"{gait.speeds[way].most:.3f}" if moves and way in gait.speeds else "-" for way in ways
        ]
        margins, limit = ["-", "-"], "see below" if gait.problems else ""
        if gait.samples is not None:
            both = gait.samples.margins, gait.samples.zmp_margins
            margins = [str(round(1000 * _least(each))) for each in both]
        if moves:
            ahead = gait.speeds["forward"]
            limit = (ahead if ahead.most else gait.speeds["sideways"]).limit
        rows.append([name, *speeds, *margins, limit])
    reactive = check.reactive
    if reactive and ways and not (check.problems or _always_reactive(check)):
        speeds = [f"{reactive[way].most:.3f}" for way in ways]
        rows.append(["with IMU", *speeds, "-", "-", reactive["forward"].limit])
    title = f"Safe speeds, and the least margins at {_pace(check)}" if ways else "Least margins"
    return ["", title, *_table(rows, "<" + ">" * (len(ways) + 2) + "<")]


def _joint_table(check: Check) -> list[str]:
    gaits = {
        name: gait
        for name, gait in check.gaits.items()
        if gait.joints and (name == check.gait or not (gait.problems or name == "stand"))
    }
    robot = check.robot
    uses = check.gaits[check.gait].joints
    in_legs = (robot.joint_names[j] for leg in robot.legs for j in leg.joints)
    names = [name for name in in_legs if name in uses]  # A passive joint has no limits to use.
    # Another joint is worth a row only when it moves, or when holding it is hard work.
    names += [
        n
        for n, use in uses.items()
        if n not in names and (not robot.legs or use.speed or (use.torque or 0.0) > 0.5)
    ]

    def cell(gait: GaitCheck, joint: str) -> str:
        return " ".join("   -" if s is None else f"{100 * s:4.0f}" for s in gait.joints[joint])

    rows = [["", *gaits], *([name, *(cell(g, name) for g in gaits.values())] for name in names)]
    title = f"Joint use at {_pace(check)}: per cent of range, speed and torque"
    if uses and all(use.torque is None for use in uses.values()):
        title += ", which is not modelled"
    return ["", title, *_table(rows, "<" + ">" * len(gaits))] if names and gaits else []
