"""Choosing the wave, its frequency and its steering for a twist, within the body's limits."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from robocn_ros.core.arrays import GRAVITY, Floats
from robocn_ros.core.geometry import clamp
from robocn_ros.core.state import Level, Notice
from robocn_ros.locomotion.command import Twist
from robocn_ros.machines.spine.settings import SpineSettings
from robocn_ros.machines.spine.skeleton import SpineSkeleton
from robocn_ros.machines.spine.traction import Traction
from robocn_ros.machines.spine.wave import Wave

_PHASES = np.linspace(0.0, 1.0, 25)
_STEERS = (-1.0, -0.5, 0.0, 0.5, 1.0)
_FOR_WAVE, _FOR_ALL = 0.7, 0.95  # Of each joint's range.
_USABLE_SPEED = 0.5  # Of a joint's: under load a servo is slower, and ramps add to it.
_MOST_BEND, _MOST_SKEW = 2.4, 0.3
_GRIP = 0.1 * GRAVITY  # m/s²: the sideways acceleration asked of a contact.
_LEAST_STRIDE = 0.01  # Of the body's length.


class Pace(NamedTuple):
    """Cycles per second, radians per metre and per cycle, and why they fall short of the twist."""

    frequency: float = 0.0
    curvature: float = 0.0
    turn_per_cycle: float = 0.0
    notices: tuple[Notice, ...] = ()


class WaveSteering:
    """What one set of settings can do on one body, measured with the no-slip model.

    Attributes:
        wave: The settings' wave, made smaller if the joints' ranges need that.
        top_frequency: The most cycles per second.
        stride: Metres per cycle along the gait's own axis, when going straight.
    """

    def __init__(
        self, skeleton: SpineSkeleton, traction: Traction, settings: SpineSettings
    ) -> None:
        self._skeleton, self._traction = skeleton, traction
        self._sideways = settings.gait == "sidewind"
        self.notices: tuple[Notice, ...] = ()
        wave = Wave(
            settings.amplitude, settings.waves, settings.taper, 0.0, settings.lift, self._sideways
        )
        self.wave, room = self._fit(wave)
        self._most_bend = room
        self._trim = clamp(settings.turn, -room, room)
        if self._trim != settings.turn:
            self.notices += (_limit(f"turn is held to {self._trim:.2f} rad by the joints' range"),)

        moves = np.array([self._moves(self.steered(steer, trim=False)) for steer in _STEERS])
        strides, turns = moves.sum(axis=1), moves[len(_STEERS) // 2, :, 2]
        wobble = np.append(0.0, np.cumsum(turns - turns.mean()))
        self._wobble = wobble - wobble[1:].mean()
        self._strides = strides[:, 1 if self._sideways else 0]
        self.stride = float(self._strides[len(_STEERS) // 2])
        self.moves = bool(
            (self._strides * np.sign(self.stride)).min() > _LEAST_STRIDE * skeleton.chain.length
        )
        curvatures = strides[:, 2] / self._strides if self.moves else np.zeros(len(_STEERS))
        order = np.argsort(curvatures)
        self._curvatures, self._steers = curvatures[order], np.array(_STEERS)[order]
        self.top_frequency, self._bound = self._top_frequency(settings)

    def steered(self, steer: float, trim: bool = True) -> Wave:
        """The steered wave: a slithering body curves, and a sidewinder's ends swing unevenly."""
        bend = self._trim if trim else 0.0
        if self._sideways:
            return self.wave._replace(bend=bend, skew=steer * _MOST_SKEW)
        most = self._most_bend
        return self.wave._replace(bend=clamp(bend + steer * most, -most, most))

    def wobble(self, phase: float) -> float:
        """How far the body's heading is from its mean over a cycle, which steering must ignore."""
        return float(np.interp(phase, _PHASES, self._wobble))

    def steer_for(self, curvature: float) -> float:
        """The steering, from -1 to 1, that comes nearest to so many radians per metre."""
        return float(np.interp(curvature, self._curvatures, self._steers))

    def pace(self, twist: Twist) -> Pace:
        """The nearest that the gait comes to `twist`. Slowing down keeps the path's curve."""
        speed, other = (twist.vy, twist.vx) if self._sideways else (twist.vx, twist.vy)
        axis, other_axis = ("vy", "vx") if self._sideways else ("vx", "vy")
        notices = [_limit(f"{other_axis} is ignored: this gait follows {axis}")] if other else []
        if not speed:
            if twist.wz:
                notices.append(_limit(f"it cannot turn on the spot: give it {axis} too"))
            return Pace(notices=tuple(notices))
        if not self.moves:
            return Pace(notices=(_limit("this wave goes nowhere: raise amplitude or lift"),))
        curvature = twist.wz / speed
        possible = clamp(curvature, float(self._curvatures[0]), float(self._curvatures[-1]))
        if abs(possible - curvature) > 1e-6:
            notices.append(_limit(f"the turn is held to {abs(possible):.2f} rad per metre"))
        stride = float(np.interp(self.steer_for(possible), _STEERS, self._strides))
        frequency = clamp(speed / stride, -self.top_frequency, self.top_frequency)
        if frequency != speed / stride:
            text = f"speed is held to {abs(frequency * stride):.2f} m/s by {self._bound}"
            notices.append(_limit(text, self._bound))
        return Pace(frequency, possible, possible * stride, tuple(notices))

    def _joints(self, wave: Wave) -> Floats:
        skeleton = self._skeleton
        return np.array([skeleton.joints(*wave.posture(skeleton, phase)) for phase in _PHASES])

    def _fit(self, wave: Wave) -> tuple[Wave, float]:
        """Shrink the wave to the joints' ranges; return it and the bend that there is room for."""
        robot, hinges = self._skeleton.robot, self._skeleton.chain.hinges
        joints = [hinge.joint for hinge in hinges]
        is_pitch = np.array([hinge.is_pitch for hinge in hinges])
        reach = np.minimum(np.minimum(-robot.lower, robot.upper)[joints], math.pi / 2)
        for name, which in (("swing", ~is_pitch), ("lift", is_pitch)):
            used = (abs(self._joints(wave)[:, joints]) / reach)[:, which].max(initial=0.0)
            if used > _FOR_WAVE:
                held = getattr(wave, name) * _FOR_WAVE / float(used)
                wave = wave._replace(**{name: held})
                shown = "amplitude" if name == "swing" else name
                self.notices += (_limit(f"{shown} is held to {held:.3g} by the joints' range"),)
        spare = _FOR_ALL * reach - abs(self._joints(wave)[:, joints]).max(axis=0)
        bent = self._skeleton.joints(*Wave(0.0, 1.0, 0.0, 1.0, 0.0, 0.0).posture(self._skeleton, 0))
        room = (spare[~is_pitch] / np.maximum(abs(bent[joints][~is_pitch]), 1e-9)).min()
        return wave, clamp(float(room), 0.0, _MOST_BEND)

    def _moves(self, wave: Wave) -> Floats:
        """A row of forward, leftward and anticlockwise motion for each step through a cycle."""
        postures = [wave.posture(self._skeleton, phase) for phase in _PHASES]
        headings, heights = (np.array(part) for part in zip(*postures, strict=True))
        halfway = (heights[:-1] + heights[1:]) / 2
        return self._traction.move(headings[:-1], headings[1:], halfway, wave.sideways)

    def _top_frequency(self, settings: SpineSettings) -> tuple[float, str]:
        robot, wave = self._skeleton.robot, self.wave
        per_cycle = abs(np.diff(self._joints(self.steered(1.0)), axis=0)).max(axis=0) / _PHASES[1]
        by_speed = _USABLE_SPEED * float((robot.speed / np.maximum(per_cycle, 1e-9)).min())
        sway = wave.swing * self._skeleton.chain.length / (math.tau * wave.waves)
        by_grip = math.sqrt(_GRIP / max(sway, 1e-9)) / math.tau
        by_setting = math.inf if settings.frequency is None else settings.frequency
        return min(
            (by_speed, "the joints' speed"),
            (by_grip, "the grip on the floor"),
            (by_setting, "frequency"),
            (10.0, "frequency"),
        )


def _limit(text: str, cause: str = "") -> Notice:
    return Notice(Level.WARN, "limit", text, cause)
