"""From the arrays that a user's program passes to a checked Measurement."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robocn_ros.core.arrays import Floats
from robocn_ros.core.errors import InputError
from robocn_ros.core.measurement import ForceReading, ImuReading, JointReading, Measurement
from robocn_ros.core.state import Level, Notice
from robocn_ros.model.robot import Robot

_BEYOND_ANY_SENSOR = 1e6


class Readings:
    """Keeps the newest usable reading of each sensor, so that sensors may come at their own rates.

    Attributes:
        notices: What was left out of the last call to `take`, and why.
    """

    def __init__(self, robot: Robot) -> None:
        joints = (len(robot.joint_names), "one for each of joint_names")
        self._shapes = {
            "positions": joints,
            "velocities": joints,
            "efforts": joints,
            "orientation": (4, "x, y, z, w"),
            "angular_velocity": (3, "x, y, z"),
            "acceleration": (3, "x, y, z"),
            "foot_forces": (len(robot.feet), "one for each foot"),
        }
        self._newest = Measurement()
        self.notices: list[Notice] = []

    def take(self, time: float, **given: ArrayLike | None) -> Measurement:
        """Add the readings at `time`. A wrong shape raises InputError, and changes nothing."""
        usable, faults = {}, {}
        for name, values in given.items():
            if values is not None:
                array = self._array(name, values)
                if fault := _fault(name, array):
                    faults[name] = fault
                else:
                    usable[name] = array
        if given.get("positions") is None and {"velocities", "efforts"} & {*usable, *faults}:
            raise InputError("positions: must be given with velocities or efforts")
        self.notices = [
            Notice(Level.WARN, "sensors", f"{name} was left out: {fault}")
            for name, fault in faults.items()
        ]

        joints, imu, forces = self._newest.joints, self._newest.imu, self._newest.foot_forces
        if "positions" in usable:
            joints = JointReading(
                time, usable["positions"], usable.get("velocities"), usable.get("efforts")
            )
        parts: dict[str, Any] = {
            name: tuple(usable[name].tolist())
            for name in ("orientation", "angular_velocity", "acceleration")
            if name in usable
        }
        if parts and "orientation" not in faults and "angular_velocity" not in faults:
            imu = ImuReading(time, **parts)
        if "foot_forces" in usable:
            forces = ForceReading(time, usable["foot_forces"])
        self._newest = Measurement(joints, imu, forces)
        return self._newest

    def _array(self, name: str, values: ArrayLike) -> Floats:
        count, meaning = self._shapes[name]
        try:
            array = np.array(values, dtype=float)
        except (TypeError, ValueError) as error:
            raise InputError(f"{name}: must be {count} numbers, {meaning}: {error}") from None
        if array.shape != (count,):
            raise InputError(
                f"{name}: must be {count} numbers, {meaning}, not an array of shape {array.shape}"
            )
        return array


def _fault(name: str, values: Floats) -> str:
    size = math.hypot(*values.tolist())
    if not math.isfinite(size):
        return "it is not finite"
    if size > _BEYOND_ANY_SENSOR:
        return f"no sensor reads {size:.3g}"
    if name == "orientation" and abs(size - 1.0) > 0.05:
        return "it is not a unit quaternion"
    return ""
