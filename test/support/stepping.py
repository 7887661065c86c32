"""Stepping a motion on its own, and commanding a driver by positions."""

import numpy as np

from robocn_ros.core.measurement import Measurement
from robocn_ros.core.state import MotorCommand, State
from robocn_ros.locomotion.motion import Situation


def stepped(motion, time, dt, command, measurement=None):
    return State.of(motion.step(Situation(time, dt, command, measurement or Measurement())))


def aim(positions):
    return None if positions is None else MotorCommand.for_servos(np.asarray(positions, float))
