"""A gait, the real driver, emulated motors and a body in MuJoCo, on simulated time."""

import dataclasses
import math
import types

import numpy as np
import serial

from robocn_ros.core.measurement import Measurement
from robocn_ros.core.rotations import to_matrix
from robocn_ros.core.state import Level, MotorCommand
from robocn_ros.drivers.servos.calibration import BusSettings, Calibration
from robocn_ros.drivers.servos.linkage import Linkage
from robocn_ros.drivers.servos.servo_driver import ServoDriver
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.drivers.sim.simulators import open_simulator
from robocn_ros.runtime.loop import ControlLoop
from support.robstride_motor import CanWire, Motor
from support.servo_robot import KINDS, mountings
from support.servo_wire import Wire

SERVOS = "robocn_ros.drivers.servos"


class Clock:
    """Stands in for the `time` module."""

    def __init__(self, monkeypatch):
        self.now = 0.0
        for module in ("serial.line", "serial.link", "serial.dynamixel", "robstride", "bench"):
            monkeypatch.setattr(f"{SERVOS}.{module}.time", self)

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


class InstantWire(Wire):
    """Stands in for pyserial's port as well, so that it needs no thread."""

    def __init__(self, monkeypatch, servos, clock):
        self.now, self._clock = clock.monotonic, clock
        super().__init__("adapter", servos)
        monkeypatch.setattr(serial, "Serial", self._open)
        waiting = types.SimpleNamespace(select=self._select)
        monkeypatch.setattr(f"{SERVOS}.serial.line.select", waiting)

    def plug(self):
        self._plugged = True

    def unplug(self):
        self._plugged = False

    def close(self):
        self._outbox.clear()

    def set_low_latency_mode(self, on):
        pass

    def write(self, data):
        self._require_adapter()
        self._handle(*self._kind.take_packet(bytearray(data)))
        return len(data)

    def read(self, size):
        data = b"".join(reply for _, reply in self._outbox)
        self._outbox.clear()
        return data

    def _open(self, *_, **__):
        self._require_adapter()
        return self

    def _require_adapter(self):
        if not self._plugged:
            raise serial.SerialException(2, "no such device")

    def _select(self, readers, writers, _, wait):
        if readers and not self._outbox:
            self._clock.sleep(wait + 1e-6)
        return readers if self._outbox else [], writers, []

    def _baud(self):
        return 1_000_000


class MotorBench:
    """`tick` does what the two nodes do in a period, and lets that time pass for the body.

    Attributes:
        gait_alive, driver_alive: Whether each runs.
        worst_tilt: Of the body so far, in radians.
    """

    def __init__(self, monkeypatch, setup, bus, robot=None, model="rs02", **trial):
        self.robot = robot = robot or setup.robot()
        self.settings, self.clock = setup.settings, Clock(monkeypatch)
        self.period = 1 / setup.settings.rate
        servos = mountings(robot=robot)
        if bus == "robstride":
            servos = {name: dataclasses.replace(s, model=model) for name, s in servos.items()}
        port = "emulated:0,emulated:1" if bus == "robstride" else "adapter"
        self.calibration = Calibration(BusSettings(bus=bus, port=port), servos)
        slowed = Linkage(self.calibration, robot).slowed_robot()
        self.loop = ControlLoop(slowed, setup.motion(slowed), setup.settings)
        self.state = self.loop.step(0.0)
        self.body = open_simulator("mujoco", robot, self.state, None, TrialSettings(**trial))
        self._sensed, self._body_time, self._heard_at = self.body.start(), 0.0, 0.0
        self._sign, self._zero = np.array([(s.sign, s.zero) for s in servos.values()]).T
        angles = list(enumerate(self._zero + self._sign * self.state.motors.positions, 1))
        if bus == "robstride":
            motors = [Motor(n, angle, model, str(n % 2)) for n, angle in angles]
            self.wire = CanWire(monkeypatch, motors, self.clock.monotonic)
        else:
            self.wire = InstantWire(monkeypatch, [KINDS[bus](*n) for n in angles], self.clock)
            for servo in self.wire.servos:
                servo.move = lambda dt: None
        self.driver = ServoDriver(self.calibration, robot, setup.settings.rate)
        self.measurement = self.driver.start()
        self._body_time = self._last_step = self._epoch = self.clock.now
        self.gait_alive = self.driver_alive = True
        self.worst_tilt, self._command = 0.0, None

    def run(self, seconds, until=lambda: False):
        end = self.clock.now + seconds
        while self.clock.now < end and not until():
            self.tick()

    def tick(self):
        now = self.clock.now
        if self.gait_alive:
            if self.driver.parking:
                self.loop.arbiter.rest()
            imu = self._sensed.imu if self.settings.reactive is not False else None
            readings = (self.measurement.joints, imu)
            time = now - self._epoch
            stamped = [each and dataclasses.replace(each, stamp=time) for each in readings]
            self._heard_at = now
            self.state = self.loop.step(time, Measurement(*stamped))
            self._command = self.state.motors
            if not self._command.impedance:
                speeds = self.state.reference.joint_velocities
                self._command = self._command._replace(velocities=speeds)
        if self.driver_alive:
            flowing = now - self._heard_at <= self.calibration.settings.watchdog
            command = self._command if flowing else None
            self.measurement = self.driver.step(command, now - self._last_step)
            self._last_step = now
        self.clock.now = max(self.clock.now, now + self.period)
        self._move_body()

    def torques(self):
        return [servo.torque for servo in self.wire.servos]

    def errors(self):
        return [notice.text for notice in self.driver.notices() if notice.level == Level.ERROR]

    def _move_body(self):
        sign, zero, robot = self._sign, self._zero, self.robot
        goals, speeds, efforts, kp, kd = np.array([self._law(n) for n in self.wire.servos]).T
        if not isinstance(self.wire, CanWire):
            kp, kd = kp * robot.stiffness, kd * robot.damping
        motors = MotorCommand((goals - zero) * sign, speeds * sign, efforts * sign, kp, kd, True)
        self._sensed = self.body.step(motors, self.clock.now - self._body_time)
        self._body_time, joints = self.clock.now, self._sensed.joints
        rows = (zero + sign * joints.positions, sign * joints.velocities, sign * joints.efforts)
        for servo, *values in zip(self.wire.servos, *np.array(rows).tolist(), strict=True):
            servo.angle, servo.speed, servo.effort = values
        upright = (to_matrix(self.body.truth().base_orientation) @ robot.upright.T)[2, 2]
        self.worst_tilt = max(self.worst_tilt, math.acos(min(upright, 1.0)))

    def _law(self, servo):
        if isinstance(servo, Motor):
            return servo.law(self.clock.now)
        goal = (servo.goal - servo.middle) / servo.steps_per_radian
        return goal, 0.0, 0.0, servo.torque, 1.0  # A limp servo's gears still damp it.
