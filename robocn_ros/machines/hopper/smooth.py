"""A hop that a motor keeps going: a model of the bounce, corrected by the joints when measured."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from robocn_ros.core.arrays import GRAVITY
from robocn_ros.core.geometry import clamp, frac
from robocn_ros.core.measurement import Measurement, is_fresh
from robocn_ros.core.state import Decision
from robocn_ros.locomotion.command import Mode
from robocn_ros.locomotion.easing import Follower
from robocn_ros.locomotion.joint_guard import CommandGuard
from robocn_ros.locomotion.motion import LONGEST_STEP, Situation
from robocn_ros.machines.hopper.body import STROKE, THRUSTER
from robocn_ros.machines.hopper.motion import Hop, HopperMotion
from robocn_ros.machines.hopper.observer import FURTHEST, Observer
from robocn_ros.machines.hopper.settings import HopperSettings
from robocn_ros.machines.hopper.thrust import ApexControl, apex_of, limit_notices
from robocn_ros.model.robot import Robot
from robocn_ros.solvers.bounce import coast

_ROOT_G = math.sqrt(GRAVITY)
_MODEL_STEP = 0.2  # Radians of the spring's oscillation for which the rack is taken as still.
_STILL, _FAINT = 0.03, 0.2  # Sags of oscillation: as good as none, and too little to build on.
_CROUCH = 0.5  # Sags: the dip that sets a resting hopper bouncing.


class SmoothHop(HopperMotion):
    """Pumps itself up from rest, holds its apex, and damps itself to rest when told to stand."""

    def __init__(self, robot: Robot, settings: HopperSettings) -> None:
        super().__init__(robot, settings)
        self._guard = CommandGuard(robot)
        self._notices = limit_notices(settings)
        self._crouch_depth = min(_CROUCH * settings.sag, 0.3 * STROKE)
        self.restart()

    def restart(self) -> None:
        settings = self._settings
        self._guard.ramp.restart()
        self._observer, self._control = Observer(settings), ApexControl()
        self._hop = Hop(-settings.sag, 0.0)
        self._push = Follower([0.0], [0.2 * settings.omega], 0.5 / settings.omega)
        self._wanted_push = 0.0
        self._crouch_left = 0.0  # Radians of the spring's oscillation.
        self._since_landing = 0.0
        self._rising = False

    def step(self, situation: Situation) -> Decision:
        time, dt, command, measurement = situation[:4]
        settings: Any = command.settings
        if settings is not self._settings:
            self._settings, self._notices = settings, limit_notices(settings)
        if dt > 0.0:
            before = self._hop.thrust
            self._advance(dt)
            self._observe(time, measurement)
            may_hop = command.mode is Mode.GO and settings.frequency != 0.0
            self._decide(may_hop and not self._guard.ramp.active)
            reach = THRUSTER.speed * dt
            change = clamp(self._thrust(self._hop.velocity) - before, -reach, reach)
            self._hop = self._hop._replace(thrust=before + change, thrust_velocity=change / dt)
        hop = self._hop
        # A command acts about a tick after the reading that it answers.
        ahead = self._coast(hop.altitude, hop.velocity, hop.thrust, 1.0 / settings.rate)[1]
        commands = self._guard.limit(np.array([self._thrust(ahead), 0.0]), measurement, dt)
        settled = self._is_within(_STILL) and not self._guard.ramp.active
        phase = frac(self._since_landing / settings.period(max(self._apex(), 0.0)))
        return self._decision(time, phase, hop, commands, settled, self._notices)

    def problems(self) -> list[str]:
        settings = self._settings
        problems = [f"{notice.topic}: {notice.text}" for notice in limit_notices(settings)]
        least_rate = 2.0 * settings.omega / FURTHEST
        if settings.rate < least_rate:
            problems.append(f"rate: following this spring takes at least {least_rate:.0f} Hz")
        return problems

    def _release(self) -> None:
        self._control.release()

    def _coast(
        self, altitude: float, velocity: float, thrust: float, seconds: float
    ) -> tuple[float, float]:
        stiffness = 1.0 / self._settings.sag
        above, speed = coast(altitude - thrust, velocity / _ROOT_G, seconds * _ROOT_G, stiffness)
        return above + thrust, speed * _ROOT_G

    def _thrust(self, velocity: float) -> float:
        crouch = self._crouch_depth * math.sin(self._crouch_left / 2.0) ** 4
        pushed = self._push.values[0] * velocity / self._settings.omega
        return clamp(pushed - crouch, -STROKE, STROKE)

    def _advance(self, dt: float) -> None:
        omega = self._settings.omega
        count = math.ceil(omega * dt / _MODEL_STEP)
        altitude, velocity, step = self._hop.altitude, self._hop.velocity, dt / count
        for _ in range(count):
            self._push.advance((self._wanted_push,), step)
            self._crouch_left = max(0.0, self._crouch_left - omega * step)
            halfway = self._coast(altitude, velocity, self._thrust(velocity), step / 2.0)[1]
            thrust = self._thrust(halfway)
            was_flying = altitude > self._thrust(velocity)
            altitude, velocity = self._coast(altitude, velocity, thrust, step)
            if altitude > self._thrust(velocity) or not was_flying:
                self._since_landing += step
            else:
                self._since_landing = 0.0
        self._hop = self._hop._replace(altitude=altitude, velocity=velocity)

    def _observe(self, time: float, measurement: Measurement) -> None:
        reading = measurement.joints
        if reading is None or not is_fresh(reading.stamp, time):
            return
        seen = self._observer.look(reading)
        if seen is None:
            return
        if seen.apex is not None:
            self._control.landed(self._settings, seen.apex)
        age = clamp(time - seen.stamp, 0.0, LONGEST_STEP)
        altitude, velocity = self._coast(seen.altitude, seen.velocity, seen.thrust, age)
        self._hop = self._hop._replace(altitude=altitude, velocity=velocity)

    def _decide(self, may_hop: bool) -> None:
        """Choose the push at the top of a hop, or start from rest."""
        was_rising, self._rising = self._rising, self._hop.velocity > 0.0
        is_still = self._is_within(_STILL)
        if not (is_still or (was_rising and not self._rising)):
            return
        apex = self._apex()
        aim = self._control.aim(self._settings, apex) if may_hop else None
        self._wanted_push = self._control.push(self._settings, apex, aim)
        if is_still:
            self._since_landing = 0.0
        if is_still and aim is None:
            self._wanted_push = 0.0
        elif aim is not None and self._is_within(_FAINT):
            self._crouch_left = math.tau

    def _apex(self) -> float:
        return apex_of(self._settings, *self._hop[:3])

    def _is_within(self, sags: float) -> bool:
        """Whether it is bouncing by less than that, and not starting off."""
        hop, settings = self._hop, self._settings
        amplitude = math.hypot(hop.altitude + settings.sag, hop.velocity / settings.omega)
        return amplitude < sags * settings.sag and not self._crouch_left
