"""What an IMU reads while a person makes the moves that `robocn imu` asks for."""

import dataclasses

import numpy as np
import pinocchio as pin

from robocn_ros.core.measurement import ImuReading
from robocn_ros.core.rotations import to_quaternion

POSES = np.radians([(0, 0, 0), (0, 30, 0), (0, 0, 0), (30, 0, 0), (0, 0, 0), (0, 0, 90)])


def tilted(seed=0, mount=(0, 0, 0), rate=100, frame="", **distortions):
    """The readings of each move. The hand is unsteady, and the sensors have noise and bias.

    `distortions` are functions of the ImuReading's fields of the same names.
    """
    random, mounted = np.random.default_rng(seed), pin.rpy.rpyToMatrix(*map(float, mount))
    heading, bias = pin.exp3(np.array([0, 0, random.uniform(-3, 3)])), random.normal(0, 0.01, 3)
    body, time, recording = heading, 1.0, []
    for pose in POSES:
        wanted = pose * random.uniform(0.7, 1.3) + random.normal(0, 0.04 if pose.any() else 0.01, 3)
        spin = pin.log3(body.T @ heading @ pin.exp3(wanted))
        recording.append([])
        for tick in range(2 * rate):
            moving = spin * (tick < rate)
            body, time = body @ pin.exp3(moving / rate), time + 1 / rate
            values = {
                "orientation": np.array(to_quaternion(body @ mounted)),
                "angular_velocity": moving @ mounted + bias + random.normal(0, 0.01, 3),
                "acceleration": 9.81 * (body @ mounted)[2] + random.normal(0, 0.2, 3),
            }
            values |= {name: change(values[name]) for name, change in distortions.items()}
            reading = ImuReading(time, **{name: tuple(map(float, n)) for name, n in values.items()})
            recording[-1].append(dataclasses.replace(reading, frame=frame))
    return recording
