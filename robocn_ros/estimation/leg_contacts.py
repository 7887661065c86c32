"""Contact estimation: which feet are down, from the best of the senses that the robot has.

That is foot sensors, else the joints' efforts, else the servos' tracking error, else the reference.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from operator import and_, le

import numpy as np

from robocn_ros.core.arrays import GRAVITY, Floats, Split, Vector3
from robocn_ros.core.measurement import JointReading, Measurement
from robocn_ros.core.state import Behaviour, MotorCommand, State
from robocn_ros.estimation.foot_forces import ForceObserver
from robocn_ros.estimation.leg_kinematics import LegKinematics
from robocn_ros.estimation.margin_watch import StabilitySettings
from robocn_ros.estimation.servo_model import ServoResponse
from robocn_ros.model.robot import Robot

_TOUCHING, _LEAVING = 0.4, 0.15  # of a foot's even share of the weight
_ARRESTED = 0.25  # of √(gH): a foot that rises or falls faster has not landed
_DOWN = (Behaviour.FALLEN, Behaviour.GET_UP)
_CLEAR = 0.02  # of the hip height H
_PROOF, _PROOF_LAG = 0.6, 0.5  # of the weight, averaged over these seconds


@dataclass(slots=True)
class LegMotion:
    """How the robot is moving, as one tick's readings have it.

    Attributes:
        velocity: Pinocchio's v, with the root link's origin at rest.
        acceleration: Of that origin in its own frame, without gravity.
        heights, climbs: Of each foot that is not meant to be down, above its last foothold.
        meant: The feet that the reference has down.
        planned: Those that it has had down for long enough to be so.
    """

    velocity: Floats
    acceleration: Vector3
    heights: dict[int, float]
    climbs: dict[int, float]
    meant: list[bool]
    planned: list[bool]


class LegContacts:
    """Follows the contacts of a robot with legs.

    Attributes:
        down, pushes: Whether each foot is on the ground, and the ground's upward force on it.
        planted: Those that are down and meant to be, which odometry may stand on.
        level: The ground's whole level force as x + iy, and `carried` its upward one, in weights.
        forces: The ground's on each foot, in weights, as the joints have them.
        servos: What has been learned of position servos.
        expectant: A foot of a robot under torque control may be about to land or to lift.
    """

    def __init__(
        self, robot: Robot, settings: StabilitySettings, legs: LegKinematics, motors: MotorCommand
    ) -> None:
        self._legs, self._weight = legs, robot.mass * GRAVITY
        share = self._weight / max(len(robot.legs), 3)
        self._touching, self._leaving = _TOUCHING * share, _LEAVING * share
        given = settings.contact_force
        self._least_force = 0.02 * self._weight if given is None else given
        self._arrested = _ARRESTED * math.sqrt(GRAVITY * robot.size)
        self._clear = _CLEAR * robot.size
        near = np.minimum(0.01, (robot.upper - robot.lower) / 100)
        self._lower, self._upper = (robot.lower + near).tolist(), (robot.upper - near).tolist()
        own_lag = float(np.median(motors.kd / np.maximum(motors.kp, 1e-9)))
        self.servos = ServoResponse(motors.positions, own_lag)
        self.observer = ForceObserver(robot)
        self.down = self.planted = [True] * len(robot.legs)
        self.pushes = [share] * len(robot.legs)
        self.forces: list[Split] = [(0j, share / self._weight)] * len(robot.legs)
        self.level, self.carried = 0j, 1.0
        self._borne, self.expectant = 0.0, True

    def update(self, dt: float, sensed: Measurement, motion: LegMotion, last: State) -> None:
        """Take one tick's fresh readings. The kinematics must be up to date."""
        planned = motion.planned
        if sensed.joints is None:
            self._assume(planned)
        elif dt > 0.0:
            planned = self._from_joints(dt, sensed.joints, motion, last)
        if sensed.foot_forces is not None:
            self.pushes = sensed.foot_forces.forces.tolist()
            self.down = [push > self._least_force for push in self.pushes]
        self.carried = sum(self.pushes) / self._weight
        self.planted = list(map(and_, self.down, planned))

    def _assume(self, planned: list[bool]) -> None:
        even = self._weight / max(sum(planned), 1)
        self.pushes, self.down, self.level = [even * each for each in planned], planned, 0j
        self.forces = [(0j, push / self._weight) for push in self.pushes]

    def _from_joints(
        self, dt: float, joints: JointReading, motion: LegMotion, last: State
    ) -> list[bool]:
        """Set the forces and the contacts, and return the feet that are meant to be down."""
        legs, motors, meant, planned = self._legs, last.motors, motion.meant, motion.planned
        assert motors is not None
        efforts, positions, climbs, free = joints.efforts, joints.positions, motion.climbs, None
        if not motors.impedance:
            unloaded = legs.joints_of([not down for down in meant])
            self.servos.update(dt, motors.positions, positions, motion.velocity[6:], unloaded)
        if efforts is None:
            efforts = self._from_tracking(positions, motion, motors)
        # A servo's tracking error says little of a leg that is swinging.
        sure = motors.impedance or (joints.efforts is not None and joints.velocities is not None)
        if sure:
            free = [False] * len(meant)
            # The legs of a robot that is down may bear on the ground anywhere along their length.
            if last.behaviour not in _DOWN:
                for leg, height in motion.heights.items():
                    free[leg] = height > self._clear and climbs[leg] > 0.0
        # A joint that is against its stop feels that. The rest of its leg still feels the ground.
        feeling, angles = None, positions.tolist()
        if not (all(map(le, self._lower, angles)) and all(map(le, angles, self._upper))):
            feeling = (positions >= self._lower) & (positions <= self._upper)
        self.observer.update(dt, legs, motion.velocity, motion.acceleration, efforts, feeling, free)

        was, weight, whole = self.down, self._weight, 0j
        self.down, self.pushes, self.forces = [], [], []
        for leg, (x, y, z) in enumerate(self.observer.forces.reshape(-1, 3).tolist()):
            self.forces.append((level := complex(x, y) / weight, z / weight))
            if planned[leg]:
                whole += level
            elif not sure:
                z = 0.0
            if was[leg]:
                self.down.append(z > self._leaving)
            else:
                landed = z > self._touching and (meant[leg] or abs(climbs[leg]) < self._arrested)
                self.down.append(landed)
            self.pushes.append(z)
        self.level = whole
        falling = len(motion.heights) > sum(free or ())
        self.expectant = motors.impedance and (falling or not motion.heights or self.down != meant)
        if joints.efforts is None and not motors.impedance and self._borne < _PROOF:
            # Some joints do not give, and some drivers only repeat the commands. So a tracking
            # error is not believed until it has once accounted for the weight.
            self._borne += (sum(self.pushes) / weight - self._borne) * dt / (dt + _PROOF_LAG)
            self._assume(planned)
        return meant if motors.impedance else planned

    def _from_tracking(self, positions: Floats, motion: LegMotion, motors: MotorCommand) -> Floats:
        """The efforts of motors that report none."""
        if motors.impedance:
            efforts: Floats = motors.efforts + motors.kp * (motors.positions - positions)
            return efforts + motors.kd * (motors.velocities - motion.velocity[6:])
        return motors.kp * self.servos.deflections(positions, motion.velocity[6:])
