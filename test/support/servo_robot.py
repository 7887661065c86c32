"""The walker with twelve emulated servos, each mounted its own way, and its calibration."""

import dataclasses
import functools
import math

import numpy as np

from robocn_ros.drivers.servos.calibration import BusSettings, Calibration, Servo
from robocn_ros.machines.loading import load_setup
from support.servo_firmware import Ax, Dynamixel, Feetech
from support.servo_wire import Wire

KINDS = {"dynamixel": Dynamixel, "feetech": Feetech, "dynamixel-ax": Ax}
STEP = math.tau / 4096


@functools.cache
def walker():
    return load_setup("walker").robot()


def mountings(first_address=1, travel=5.2, robot=None):
    """Servos that sit near the middle of their travel when the robot stands."""
    robot, servos = robot or walker(), {}
    for index, name in enumerate(robot.joint_names):
        sign, off_centre = (1, -1, -1, 1, 1)[index % 5], 0.01 * (index % 13 - 6)
        stance, reach = robot.stance[index], travel / 2 - 0.1
        limits = (max(robot.lower[index], stance - reach), min(robot.upper[index], stance + reach))
        servos[name] = Servo(
            first_address + index,
            sign,
            round(float(off_centre - sign * stance), 4),
            tuple(round(float(limit), 4) for limit in limits),
        )
    return servos


class ServoRobot:
    """Converts between joints and horns on its own, without the driver's code."""

    def __init__(self, folder, bus, pose=None, **settings):
        self.robot = walker()
        self.servos = mountings()
        self.step_size, self._middle = 1 / KINDS[bus].steps_per_radian, KINDS[bus].middle
        self._sign, self._zero = np.array([(s.sign, s.zero) for s in self.servos.values()]).T
        angles = self._zero + self._sign * (self.robot.stance if pose is None else pose)
        emulated = [KINDS[bus](index + 1, angle) for index, angle in enumerate(angles)]
        self.wire = Wire(folder / "adapter", emulated)
        # The longest watchdogs, so that a busy test machine does not trip them.
        settings = {"watchdog": 1.25, "reply_timeout": 0.25, **settings}
        self.calibration = Calibration(
            BusSettings(bus=bus, port=self.wire.port, **settings), self.servos
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.wire.unplug()

    def recalibrate(self, joint, **changes):
        self.servos[joint] = dataclasses.replace(self.servos[joint], **changes)

    def goals(self, first=0):
        """Each sync write from the `first` on, as a row of joint positions."""
        steps = np.array([goals[:12] for _, goals in self.wire.frames[first:]]).reshape(-1, 12)
        return ((steps - self._middle) * self.step_size - self._zero) * self._sign

    def pose(self):
        """Where the joints really are."""
        angles = np.array([servo.angle for servo in self.wire.servos[:12]])
        return (angles - self._zero) * self._sign

    def torques(self):
        return [servo.torque for servo in self.wire.servos]

    def largest_step(self, first=0):
        """The most that any goal changed from one write to the next, in radians."""
        return float(np.abs(np.diff(self.goals(first), axis=0)).max(initial=0))

    def speeds(self, first=0):
        """For each write, the fastest joint's rad/s over the next 0.2 s, which evens out jitter."""
        goals = self.goals(first)
        times = np.array([when for when, _ in self.wire.frames[first : first + len(goals)]])
        later = np.minimum(np.searchsorted(times, times + 0.2), len(times) - 1)
        return np.abs(goals[later] - goals).max(axis=1) / np.maximum(times[later] - times, 0.2)

    def worst_lunge(self):
        """The farthest that any goal was from its horn as torque came on, in radians."""
        return self.step_size * max(lunge for servo in self.wire.servos for lunge in servo.lunges)
