"""What the simulators share: the clock, late commands, the sensors and the truth."""

from __future__ import annotations

import abc
import cmath
import collections
import math
import os
import sys
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import GRAVITY, Floats, Indices
from robocn_ros.core.errors import DriverError, InputError
from robocn_ros.core.measurement import JointReading, Measurement
from robocn_ros.core.rotations import to_matrix
from robocn_ros.core.state import MotorCommand, State
from robocn_ros.drivers.driver import GroundTruth, Simulator
from robocn_ros.drivers.sim.body import PHYSICS_STEP, physics_body
from robocn_ros.drivers.sim.senses import Senses, as_vector
from robocn_ros.drivers.sim.settings import FASTEST_SHOVE, TrialSettings
from robocn_ros.drivers.sim.slip_meter import SlipMeter
from robocn_ros.model.robot import Robot

_SLIP_STEPS = 8
"""Slip is summed about this often, so that it depends little on the caller's rate."""


class Sample(NamedTuple):
    """An engine's state, in the floor's frame unless said.

    Attributes:
        q: As Robot.model orders it.
        linear_velocity: Of the root link's origin.
        angular_velocity: Of the root link, in its own frame.
        bodies, points, forces: For each ground contact, the joint of Robot.model that carries
            the part that touches, the place, and the force on the robot.
    """

    q: Floats
    linear_velocity: Floats
    angular_velocity: Floats
    joint_velocities: Floats
    joint_efforts: Floats
    bodies: Indices
    points: Floats
    forces: Floats


class PhysicsSimulator(Simulator):
    """A Simulator, given an engine that can take whole steps and report a Sample."""

    def __init__(
        self, robot: Robot, first_state: State, joint_stiffness: float | None, trial: TrialSettings
    ) -> None:
        self._trial = trial = trial.drawn()
        self._body = body = physics_body(robot, first_state, joint_stiffness, trial)
        self.course = body.course
        self._data = body.model.createData()
        self._slip = SlipMeter(body)
        self._senses = Senses(trial)
        self._weight = (robot.mass + trial.payload) * GRAVITY
        self._delay_steps = round(trial.command_delay / PHYSICS_STEP)
        self._level_from_floor: Floats = pin.exp3(np.array(trial.uphill_axis()))
        self._time = 0.0
        self._steps = 0
        self._powered = True
        self._on_the_way: collections.deque[tuple[int, MotorCommand]] = collections.deque()
        self._latest: Sample | None = None

    @abc.abstractmethod
    def _open(self) -> None:
        """Start the engine, or start it again, with the robot at rest in its first pose."""

    @abc.abstractmethod
    def _drive(self, motors: MotorCommand | None) -> None:
        """Apply all five fields from now on, or let the joints go limp for None."""

    @abc.abstractmethod
    def _push(self, velocity: Floats) -> None:
        """Add a velocity to every link, by the end of the next step."""

    @abc.abstractmethod
    def _advance(self, steps: int) -> None:
        """Take that many steps."""

    @abc.abstractmethod
    def _read(self) -> Sample:
        """The state now. Contacts and efforts are those of the step that led to it."""

    def start(self) -> Measurement:
        """Start the engine, or after `release` hold the pose that the robot has sunk to."""
        if self._latest is None:
            self.reset()
        if not self._powered:
            self._drive(self._body.servo_command(self._sample().q[7:]))
            self._powered = True
        return self._measure()

    def reset(self) -> Measurement:
        """Put the robot back as it started. A kick comes again, as long after."""
        self._on_the_way.clear()
        self._acceleration, self._unfelt = np.zeros(3), np.zeros(3)
        trial = self._trial
        self._kick_at = self._time + (trial.kick_time or 0.0) if trial.kick else math.inf
        self._open()
        self._drive(self._body.servo_command(self._body.first_targets) if self._powered else None)
        self._slip.forget()
        self._slip_due = self._steps
        self._take()
        return self._measure()

    def shove(self, vx: float, vy: float) -> None:
        """It falls between two of the IMU's samples, so the accelerometer does not show it."""
        self._sample()
        if not math.hypot(vx, vy) <= FASTEST_SHOVE:
            raise InputError(f"a shove must be of at most {FASTEST_SHOVE:g} m/s, not ({vx}, {vy})")
        if not self._body.robot.guided:
            velocity = np.array([vx, vy, 0.0])
            self._push(velocity)
            self._unfelt += velocity

    def step(self, motors: MotorCommand | None, dt: float) -> Measurement:
        """Advance by `dt` seconds. Time passes after `release` too."""
        before, first, waiting = self._sample(), self._steps, self._on_the_way
        if not 0.0 <= dt < math.inf:
            raise DriverError(f"a simulator cannot advance by {dt} s")
        if motors is not None and self._powered:
            waiting.append((first + self._delay_steps, self._body.applied(motors)))
        # The engine keeps its own step and stays within half of one of this clock.
        self._time += dt
        last = round(self._time / PHYSICS_STEP)
        while self._steps < last:
            if self._steps * PHYSICS_STEP >= self._kick_at:
                self._kick_at = math.inf
                kick = cmath.rect(self._trial.kick, self._trial.kick_heading or 0.0)
                self.shove(kick.real, kick.imag)
            end = last if last - self._steps < 2 * _SLIP_STEPS else self._steps + _SLIP_STEPS
            while self._steps < end:
                while waiting and waiting[0][0] <= self._steps:
                    self._drive(waiting.popleft()[1])
                until = min(end, waiting[0][0]) if waiting else end
                self._advance(until - self._steps)
                self._steps = until
            self._take()
        if last > first:
            gained = self._sample().linear_velocity - before.linear_velocity - self._unfelt
            self._acceleration = gained / ((last - first) * PHYSICS_STEP)
            self._unfelt[:] = 0.0
        return self._measure()

    def release(self) -> None:
        """Let the joints go limp."""
        self._powered = False
        self._on_the_way.clear()
        self._drive(None)

    def truth(self) -> GroundTruth:
        """The simulated robot as it really is."""
        sample, model, data = self._sample(), self._body.model, self._data
        com = pin.centerOfMass(model, data, sample.q, False)  # which also places the joints
        feet = [
            pin.updateFramePlacement(model, data, frame).translation
            for frame in self._body.foot_frames
        ]
        x, y, z, qx, qy, qz, qw = sample.q[:7].tolist()
        return GroundTruth(
            time=self._time,
            base_position=(x, y, z),
            base_orientation=(qx, qy, qz, qw),
            com=as_vector(com),
            foot_positions=np.array(feet).reshape(-1, 3),
            contact_points=sample.points,
            contact_forces=sample.forces,
            slip=self._slip.metres,
            body_load=float(self._loads[0]) / self._weight,
            linear_velocity=as_vector(sample.linear_velocity),
            joint_positions=sample.q[7:],
            foot_forces=self._loads[1:],
        )

    def _sample(self) -> Sample:
        if self._latest is None:
            raise DriverError("the simulator is not running: call start first")
        return self._latest

    def _take(self) -> None:
        self._latest = sample = self._read()
        body, upward = self._body, np.maximum(sample.forces[:, 2], 0.0)
        # On whatever is no foot, and then on each foot.
        loads = np.bincount(body.foot_of[sample.bodies] + 1, upward, len(body.foot_frames) + 1)
        self._loads: Floats = loads.astype(float, copy=False)
        if self._steps >= self._slip_due:
            self._slip_due = self._steps + _SLIP_STEPS
            pin.forwardKinematics(body.model, self._data, sample.q)
            now = self._steps * PHYSICS_STEP
            self._slip.update(now, self._data.oMi, sample.bodies, sample.points, upward)

    def _measure(self) -> Measurement:
        sample, level = self._sample(), self._level_from_floor
        rotation = to_matrix(sample.q[3:7].tolist())
        return self._senses.read(
            JointReading(self._time, sample.q[7:], sample.joint_velocities, sample.joint_efforts),
            level.dot(rotation),
            sample.angular_velocity,
            (self._acceleration + GRAVITY * level[2]).dot(rotation),
            self._loads[1:],
        )


def require_display() -> None:
    """Refuse a window where there is no screen: the engines' own windows abort the process."""
    screens = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if sys.platform == "linux" and not screens:
        raise DriverError("gui: there is no display to open a window on; use gui:=false")
