"""What the hopper's two motions share."""

from __future__ import annotations

import abc
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import Floats
from robocn_ros.core.errors import InputError
from robocn_ros.core.state import Decision, Foot, MotorCommand, Notice, Reference
from robocn_ros.locomotion.motion import Motion
from robocn_ros.machines.hopper.body import free_height
from robocn_ros.machines.hopper.settings import GAITS, HopperSettings
from robocn_ros.model.robot import Robot


class Hop(NamedTuple):
    """The hopper along its guide, in metres and seconds.

    Attributes:
        altitude: Of the hull, above where it is when the unloaded foot touches with no thrust.
        thrust: How far the rack is pushed out. The spring is compressed by thrust - altitude.
    """

    altitude: float
    velocity: float
    thrust: float = 0.0
    thrust_velocity: float = 0.0


class HopperMotion(Motion):
    """A motion that has a drop to release, and makes a Decision of a Hop."""

    def __init__(self, robot: Robot, settings: HopperSettings) -> None:
        self._settings = settings
        self._gains = robot.servo_gains(settings.joint_stiffness)
        self._free_height = free_height(settings)
        self._model, self._data = robot.model, robot.model.createData()

    def gaits(self) -> tuple[str, ...]:
        return GAITS

    def resolved(self, settings: Any) -> dict[str, Any]:
        return {"frequency": 1.0 / settings.period(settings.height)}

    def release(self) -> str:
        """Start the drop again. A smooth hop has nothing to restart, but may have been standing."""
        settings = self._settings
        if settings.gait == "hop" and self.exact:
            raise InputError("gait is hop: set it to drop, then release")
        self._release()
        doing = "hopping to" if settings.gait == "hop" else "dropping from"
        return f"{doing} {settings.height:g} m"

    @abc.abstractmethod
    def _release(self) -> None:
        """Forget how far the drop has gone."""

    def _decision(
        self,
        time: float,
        phase: float,
        hop: Hop,
        commands: Floats | None,
        settled: bool,
        notices: Sequence[Notice],
    ) -> Decision:
        settings = self._settings
        wanted = hop.thrust - hop.altitude
        contact, bottomed_out = wanted >= 0.0, wanted > settings.travel
        compression = min(max(wanted, 0.0), settings.travel)
        if bottomed_out:
            hop = hop._replace(altitude=hop.thrust - compression, velocity=hop.thrust_velocity)
        force = settings.stiffness * compression
        base = (0.0, 0.0, self._free_height + hop.altitude)
        joints = np.array([hop.thrust, compression])
        configuration = np.concatenate([base, (0.0, 0.0, 0.0, 1.0), joints])
        com_height = float(pin.centerOfMass(self._model, self._data, configuration)[2])
        patch = [(0.0, 0.0)] if contact else []
        compressing = hop.thrust_velocity - hop.velocity if contact else 0.0
        reference = Reference(
            time=time,
            phase=phase,
            base_position=base,
            base_orientation=(0.0, 0.0, 0.0, 1.0),
            linear_velocity=(0.0, 0.0, hop.velocity),
            angular_velocity=(0.0, 0.0, 0.0),
            footprint=(0.0, 0.0, 0.0),
            joint_positions=joints,
            joint_velocities=np.array([hop.thrust_velocity, compressing]),
            joint_efforts=np.array([force, -force]),
            feet=(Foot((0.0, 0.0, max(0.0, -wanted)), contact, compression / settings.sag, patch),),
            com=(0.0, 0.0, com_height),
            zmp=(0.0, 0.0) if contact else None,
            settled=settled,
            extras={"compression": compression, "bottomed_out": float(bottomed_out)},
        )
        motors = None if commands is None else MotorCommand.for_servos(commands, self._gains)
        return Decision(reference, motors, notices)
