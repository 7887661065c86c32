"""A wave that motors can follow: it grows from a straight body, and travels as cmd_vel asks."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

import numpy as np

from robocn_ros.core.arrays import Floats
from robocn_ros.core.geometry import clamp, frac
from robocn_ros.core.measurement import ImuReading
from robocn_ros.core.state import Decision, Level, MotorCommand, Notice
from robocn_ros.locomotion.command import Mode, Twist
from robocn_ros.locomotion.easing import Follower
from robocn_ros.locomotion.joint_guard import CommandGuard, JointGuard
from robocn_ros.locomotion.motion import Situation
from robocn_ros.machines.spine.motion import SpineMotion, change
from robocn_ros.machines.spine.odometry import Odometry
from robocn_ros.machines.spine.settings import SpineSettings
from robocn_ros.machines.spine.skeleton import Placement
from robocn_ros.machines.spine.steering import Pace, WaveSteering
from robocn_ros.machines.spine.traction import Traction
from robocn_ros.machines.spine.wave import Wave
from robocn_ros.model.robot import Robot

_SHAPING = ("gait", "frequency", "amplitude", "waves", "taper", "turn", "lift")
_LAG = 0.1  # s
_ACCELERATION = 0.6  # cycles/s²
_GROWN = 0.7  # The share of its size at which the wave starts to travel.
_NEARLY = 0.002  # Seconds from a target.
_SAG = 0.05  # Of the lift: links sag, so those lifted by less than this still touch.
_HOLD_DISTANCE = 0.4  # Body lengths in which a heading error falls by 1/e.
_MOST_OFF_COURSE = 0.3  # rad: more than this is let go.
_STALE_IMU = Notice(Level.WARN, "imu", "the IMU is silent: the heading is the no-slip model's")


class SmoothSpine(SpineMotion):
    """Grows the wave before moving it, and stops it before letting it go."""

    def __init__(self, robot: Robot, settings: SpineSettings) -> None:
        super().__init__(robot, settings)
        self._traction = Traction(self._skeleton, self._foot_stations, bool(self._chain.wheels))
        self._odometry = Odometry(self._skeleton, self._foot_stations)
        self._settings = settings
        self._steering = WaveSteering(self._skeleton, self._traction, settings)
        self._joint_guard, self._command_guard = JointGuard(robot), CommandGuard(robot)
        # Growing a wave skids the wheels. As an S about the body's middle, they skid in balance.
        self._phase = frac(settings.waves / 2.0 - 0.5)
        self.restart()

    def restart(self) -> None:
        self._command_guard.ramp.restart()
        self._joint_guard.forget()
        self._odometry.forget_imu()
        self._odometry.twist = (0.0, 0.0, 0.0)
        # Slow joints reshape the body slowly, so that this never takes much of their speed.
        slowest = float(self._robot.speed[[hinge.joint for hinge in self._chain.hinges]].min())
        haste, length = min(1.0, slowest / 5.0), self._chain.length
        speeds = Wave(0.5, 0.2, 0.5, 1.5, 0.03 * length, 0.5, 0.5)
        self._shape = Follower(self._steering.steered(0.0), [haste * v for v in speeds], _LAG)
        self._size = Follower([0.0], [haste], _LAG)
        self._frequency = Follower([0.0], [_ACCELERATION], _LAG)
        self._steer, self._course = 0.0, self._odometry.heading
        self._headings, self._heights = self._wave().posture(self._skeleton, self._phase)
        self._placed = self._lay_down(self._joint_guard.limit(self._robot.stance, 0.0))
        self._rates = np.zeros(6 + len(self._robot.stance))

    def step(self, situation: Situation) -> Decision:
        time, dt, command, measurement = situation[:4]
        settings: Any = command.settings
        if settings is not self._settings:
            self._steering, self._settings = self._steering_for(settings), settings
        ramp = self._command_guard.ramp
        may_go = command.mode is Mode.GO and settings.gait != "stand" and not ramp.active
        pace = self._steering.pace(command.twist if may_go else Twist())
        imu = measurement.fresh(time).imu
        if dt > 0.0:
            self._follow(pace, dt)
            # While the joints ramp, the IMU's link is not where the plan has it.
            self._move(None if ramp.active else imu, dt)
        commands = self._command_guard.limit(self._placed.joints, measurement, dt)
        is_still = self._frequency.distance((0.0,)) + self._size.distance((0.0,)) < _NEARLY
        heights = np.maximum(self._heights - _SAG * self._wave().lift, 0.0)
        stale = (_STALE_IMU,) if measurement.imu and not imu else ()
        reference = dataclasses.replace(
            self._reference(time, self._phase, self._placed, heights, self._rates),
            footprint=self._odometry.footprint(),
            footprint_twist=self._odometry.twist,
            settled=is_still and not ramp.active,
        )
        motors = MotorCommand.for_servos(
            commands, self._robot.servo_gains(settings.joint_stiffness)
        )
        return Decision(reference, motors, self._steering.notices + pace.notices + stale)

    def resolved(self, settings: Any) -> dict[str, Any]:
        return {"frequency": self._steering_for(settings).top_frequency}

    def problems(self) -> list[str]:
        if self._steering.moves or self._settings.gait == "stand":
            return []
        return ["amplitude: this wave goes nowhere; raise amplitude or lift"]

    def _steering_for(self, settings: SpineSettings) -> WaveSteering:
        if all(getattr(settings, name) == getattr(self._settings, name) for name in _SHAPING):
            return self._steering
        return WaveSteering(self._skeleton, self._traction, settings)

    def _follow(self, pace: Pace, dt: float) -> None:
        wobble = self._size.values[0] * self._steering.wobble(self._phase)
        heading, length = self._odometry.heading - wobble, self._chain.length
        if self._settings.turn or not self._size.values[0]:
            self._course = heading
        if pace.frequency:  # A body that is stopping keeps its curve.
            self._course += pace.turn_per_cycle * self._frequency.values[0] * dt
            off_course = clamp(self._course - heading, -_MOST_OFF_COURSE, _MOST_OFF_COURSE)
            self._course = heading + off_course
            direction = math.copysign(1.0, pace.frequency * self._steering.stride)
            correction = direction * off_course / (_HOLD_DISTANCE * length)
            self._steer = self._steering.steer_for(pace.curvature + correction)
        self._shape.advance(self._steering.steered(self._steer), dt)
        is_travelling = self._frequency.distance((0.0,)) > 10 * _NEARLY
        self._size.advance((1.0 if pace.frequency or is_travelling else 0.0,), dt)
        self._frequency.advance((pace.frequency if self._size.values[0] > _GROWN else 0.0,), dt)
        self._phase = frac(self._phase + self._frequency.values[0] * dt)

    def _wave(self) -> Wave:
        wave, size = Wave(*self._shape.values), self._size.values[0]
        return wave._replace(swing=size * wave.swing, bend=size * wave.bend, lift=size * wave.lift)

    def _move(self, imu: ImuReading | None, dt: float) -> None:
        wave, before, odometry = self._wave(), self._placed, self._odometry
        headings, heights = wave.posture(self._skeleton, self._phase)
        halfway = (self._heights + heights) / 2
        x, y, turn = self._traction.move(self._headings, headings, halfway, wave.sideways).tolist()
        odometry.advance(x, y, turn + odometry.veer(imu, before, dt), dt)
        self._headings, self._heights = headings, heights
        joints = self._joint_guard.limit(self._skeleton.joints(headings, heights), dt)
        self._placed = self._lay_down(joints)
        odometry.roll_wheels(before, self._placed, headings)
        self._placed.joints[odometry.wheels] = odometry.wheel_angles
        self._rates = change(before, self._placed) / dt

    def _lay_down(self, joints: Floats) -> Placement:
        joints = joints.copy()
        joints[self._odometry.wheels] = self._odometry.wheel_angles
        self._heights = self._heights - self._heights.min()
        footprint = self._odometry.footprint()
        return self._skeleton.place(joints, self._headings, self._heights, footprint)
