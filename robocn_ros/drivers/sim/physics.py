"""What the simulators share: the clock, late commands, the sensors and the truth."""

from __future__ import annotations

import abc
import collections
import math
import os
import sys
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import GRAVITY, Floats, Indices, Quaternion, Vector3
from robocn_ros.core.errors import DriverError
from robocn_ros.core.measurement import ForceReading, ImuReading, JointReading, Measurement
from robocn_ros.core.rotations import to_quaternion
from robocn_ros.core.state import MotorCommand
from robocn_ros.drivers.driver import GroundTruth, Simulator
from robocn_ros.drivers.sim.body import PHYSICS_STEP, PhysicsBody
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.drivers.sim.slip_meter import SlipMeter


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

    steps_per_sample = 5
    """Slip is summed this often, so that it does not depend on the caller's rate."""

    def __init__(self, body: PhysicsBody, trial: TrialSettings) -> None:
        self._body = body
        self._data = body.model.createData()
        self._slip = SlipMeter(body)
        self._delay_steps = round(trial.command_delay / PHYSICS_STEP)
        self._level_from_floor: Floats = pin.exp3(np.array(trial.uphill_axis()))
        self._time = 0.0
        self._steps = 0
        self._powered = True
        self._targets = body.first_targets
        self._on_the_way: collections.deque[tuple[int, Floats]] = collections.deque()
        self._acceleration = np.zeros(3)
        self._latest: Sample | None = None

    @abc.abstractmethod
    def _open(self) -> Sample:
        """Start the engine with the robot in its first pose."""

    @abc.abstractmethod
    def _advance(self, targets: Floats | None, steps: int) -> Sample:
        """Take `steps` steps with the servos aiming at `targets`, or limp for None."""

    def start(self) -> Measurement:
        """Start the engine, or after `release` hold the pose that the robot has sunk to."""
        if self._latest is None:
            self._take(self._open())
        if not self._powered:
            self._targets = self._sample().q[7:]
            self._powered = True
        return self._measure()

    def step(self, motors: MotorCommand | None, dt: float) -> Measurement:
        """Advance by `dt` seconds. Time passes after `release` too."""
        before, first = self._sample(), self._steps
        if not 0.0 <= dt < math.inf:
            raise DriverError(f"a simulator cannot advance by {dt} s")
        if motors is not None and self._powered:
            self._on_the_way.append((first + self._delay_steps, self._checked(motors.positions)))
        # The engine keeps its own step and stays within half of one of this clock.
        self._time += dt
        last = round(self._time / PHYSICS_STEP)
        while self._steps < last:
            while self._on_the_way and self._on_the_way[0][0] <= self._steps:
                self._targets = self._on_the_way.popleft()[1]
            next_command = self._on_the_way[0][0] if self._on_the_way else last
            steps = min(last, next_command, self._steps + self.steps_per_sample) - self._steps
            self._steps += steps
            self._take(self._advance(self._targets if self._powered else None, steps))
        if last > first:
            gained = self._sample().linear_velocity - before.linear_velocity
            self._acceleration = gained / ((last - first) * PHYSICS_STEP)
        return self._measure()

    def release(self) -> None:
        """Let the joints go limp."""
        self._powered = False
        self._on_the_way.clear()

    def truth(self) -> GroundTruth:
        """The simulated robot as it really is."""
        sample, model = self._sample(), self._body.model
        feet = [
            pin.updateFramePlacement(model, self._data, frame).translation
            for frame in self._body.foot_frames
        ]
        pressing = sample.bodies[sample.forces[:, 2] > 0.0]
        return GroundTruth(
            time=self._time,
            base_position=_vector(sample.q[:3]),
            base_orientation=_quaternion(sample.q[3:7]),
            com=_vector(pin.centerOfMass(model, self._data, sample.q, False)),
            foot_positions=np.array(feet).reshape(-1, 3),
            contact_points=sample.points,
            contact_forces=sample.forces,
            slip=self._slip.metres,
            body_contact=bool((self._body.foot_of[pressing] < 0).any()),
        )

    def _sample(self) -> Sample:
        if self._latest is None:
            raise DriverError("the simulator is not running: call start first")
        return self._latest

    def _checked(self, targets: Floats) -> Floats:
        robot = self._body.robot
        if np.shape(targets) != robot.stance.shape:
            raise DriverError(f"{np.size(targets)} targets for {len(robot.joint_names)} joints")
        checked = np.where(robot.actuated, targets, 0.0)
        if not np.isfinite(checked).all():
            names = [robot.joint_names[i] for i in np.flatnonzero(~np.isfinite(checked))]
            raise DriverError(f"the target is not finite for {', '.join(names)}")
        return checked

    def _take(self, sample: Sample) -> None:
        self._latest = sample
        pin.forwardKinematics(self._body.model, self._data, sample.q)
        now = self._steps * PHYSICS_STEP
        self._slip.update(now, self._data.oMi, sample.bodies, sample.points, sample.forces[:, 2])

    def _measure(self) -> Measurement:
        sample, now = self._sample(), self._time
        rotation = self._data.oMi[1].rotation
        felt = rotation.T @ (self._acceleration + GRAVITY * self._level_from_floor[2])
        attitude = to_quaternion(self._level_from_floor @ rotation)
        return Measurement(
            JointReading(now, sample.q[7:], sample.joint_velocities, sample.joint_efforts),
            ImuReading(now, attitude, _vector(sample.angular_velocity), _vector(felt)),
            ForceReading(now, self._slip.foot_forces),
        )


def require_display() -> None:
    """Refuse a window where there is no screen: the engines' own windows abort the process."""
    screens = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if sys.platform == "linux" and not screens:
        raise DriverError("gui: there is no display to open a window on; use gui:=false")


def _vector(values: Floats) -> Vector3:
    x, y, z = values.tolist()
    return (x, y, z)


def _quaternion(values: Floats) -> Quaternion:
    x, y, z, w = values.tolist()
    return (x, y, z, w)
