"""The gait diagram and the margins on one time axis, as SVG."""

from __future__ import annotations

import html
import itertools
import math
from collections.abc import Callable, Sequence

from robocn_ros.core.state import State

WINDOW = 4.0
"""Seconds that the charts show."""

_LEFT, _RIGHT = 88, 296  # The plots' edges, in a picture 300 wide.
_MARGIN_HEIGHT = 76
_INK, _FAINT = "#495057", "#e9ecef"
_FOOT, _MASS, _ZMP = "#268cfa", "#9c36d6", "#f259a6"


def charts_svg(history: Sequence[State], feet: Sequence[str], now: float) -> str:
    """A bar while each foot is down, over the two margins. `now` is marked with a line."""
    end = history[-1].time
    states = [state for state in history if state.time >= end - WINDOW]

    def across(time: float) -> float:
        return round(_RIGHT - (_RIGHT - _LEFT) * min(1.0, (end - time) / WINDOW), 1)

    row = min(13.0, 80.0 / max(1, len(feet)))
    parts = []
    for index, name in enumerate(feet[: len(states[-1].feet)]):
        top = 2 + index * row
        if row > 10:
            name = name.removesuffix("_foot")
            parts.append(_text(_LEFT - 5, top + 8, name if len(name) < 16 else f"…{name[-14:]}"))
        parts.append(_bar(_LEFT, _RIGHT, top, row, _FAINT))
        for down, group in itertools.groupby(states, lambda state: state.feet[index].contact):  # noqa: B023
            if down:
                times = [state.time for state in group]
                parts.append(_bar(across(times[0]), across(times[-1]), top, row, _FOOT))
    if row <= 10:
        parts.append(_text(_LEFT - 5, 44, "contacts"))
    top = 12 + row * len(feet)
    bottom = top + _MARGIN_HEIGHT
    parts += _margins(states, across, top)
    parts += [_text(_LEFT + 20, bottom + 12, f"-{WINDOW:g} s"), _text(_RIGHT, bottom + 12, "now")]
    if now < end:
        parts.append(f'<path d="M{across(now)} 0V{bottom}" stroke="{_INK}"/>')
    return f'<svg viewBox="0 0 300 {bottom + 14:.0f}" font-size="10">{"".join(parts)}</svg>'


def _margins(states: Sequence[State], across: Callable[[float], float], top: float) -> list[str]:
    # In the air there is no margin, and the line has a gap.
    series = {
        _ZMP: [1000 * s.zmp_margin if s.support and s.zmp else math.nan for s in states],
        _MASS: [1000 * s.margin if s.support else math.nan for s in states],
    }
    values = [0.0, *(value for line in series.values() for value in line if math.isfinite(value))]
    low, high = 10 * math.floor(min(values) / 10), 10 * max(1, math.ceil(max(values) / 10))

    def down(value: float) -> float:
        return round(top + _MARGIN_HEIGHT * (high - value) / (high - low), 1)

    width, zero = _RIGHT - _LEFT, down(0)
    parts = [
        f'<path d="M{_LEFT} {top}h{width}V{zero}H{_LEFT}z" fill="#ebfbee"/>',
        f'<path d="M{_LEFT} {zero}h{width}V{down(low)}H{_LEFT}z" fill="#ffe3e3"/>',
        _text(_LEFT - 5, top + 7, f"{high} mm"),
        _text(_LEFT - 5, top + 33, "margin", _MASS),
        _text(_LEFT - 5, top + 46, "ZMP margin", _ZMP),
        _text(_LEFT - 5, down(low), f"{low} mm"),
    ]
    for colour, line in series.items():
        path, pen = [], "M"
        for state, value in zip(states, line, strict=True):
            if math.isfinite(value):
                path.append(f"{pen}{across(state.time)} {down(value)}")
            pen = "L" if math.isfinite(value) else "M"
        parts.append(f'<path d="{"".join(path)}" fill="none" stroke="{colour}"/>')
    return parts


def _bar(left: float, right: float, top: float, row: float, colour: str) -> str:
    size = f'width="{max(0.6, right - left):.1f}" height="{0.75 * row:.1f}"'
    return f'<rect x="{left}" y="{top:.1f}" {size} fill="{colour}"/>'


def _text(right: float, y: float, text: str, colour: str = _INK) -> str:
    place = f'x="{right}" y="{y:.1f}" text-anchor="end"'
    return f'<text {place} fill="{colour}">{html.escape(text)}</text>'
