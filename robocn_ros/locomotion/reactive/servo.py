"""Position control: a kinematic reference for each foot, steered by the IMU.

Feet that are down move under the body at the twist that would correct its attitude and height, and
yield to a shove. Feet in the air follow their curves in odom, however the body leans. Commands are
never built from measured joints, which would oscillate with a servo bus's delay; so it needs none.
"""

from __future__ import annotations

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import GRAVITY, Floats
from robocn_ros.core.rotations import to_quaternion
from robocn_ros.core.state import MotorCommand, State
from robocn_ros.estimation.foot_forces import USUAL_DELAY
from robocn_ros.estimation.leg_kinematics import LegKinematics
from robocn_ros.locomotion.joint_guard import JointGuard
from robocn_ros.locomotion.reactive.build import Build
from robocn_ros.locomotion.reactive.stepping import Contact, Stepper, Touch
from robocn_ros.locomotion.reactive.targets import Actuation, BodyTarget, Sensed, within_reach
from robocn_ros.model.support import balanced

# Rates of correction, for each beat.
_LEVELLING, _RISING, _CLOSING = 1.0, 1.0, 0.25
_QUICKEST = 8.0  # 1/s: any faster rings with the servos' delay
_YIELD = 0.7  # of the error in velocity
_FIRM = 0.1
_LARGEST_SAG = 0.25  # rad
_SAG_LAG = 0.012  # s
_LEAD = USUAL_DELAY


class ServoActuation(Actuation):
    """For position servos. It carries on from the commands of `last`."""

    def __init__(self, build: Build, joint_stiffness: float | None, last: State) -> None:
        robot = build.robot
        self._build, self._legs = build, LegKinematics(robot)
        self._data = robot.model.createData()
        self._gains = stiffness, damping = robot.servo_gains(joint_stiffness)
        is_on = float(joint_stiffness != 0.0) * robot.actuated
        self._give, self._lag = is_on / stiffness, is_on * damping / stiffness
        self._weight = robot.mass * GRAVITY
        self._guard = JointGuard(robot)
        self.joints = last.reference.joint_positions.copy()
        self._sag = np.zeros(len(self.joints))
        if last.motors is not None and not last.motors.impedance:
            self._sag = self._guard.within_speed(last.motors.positions, 0.0) - self.joints
        self._legs.update((0.0, 0.0, 0.0, 1.0), self.joints)
        self._feet = self._legs.feet

    def _ahead(self, sensed: Sensed) -> Floats:
        ahead: Floats = sensed.position + sensed.velocity * (_LEAD, _LEAD, 0.0)
        return ahead

    def touches(self, sensed: Sensed, stepper: Stepper) -> list[Touch]:
        feet = self._ahead(sensed) + self._feet.dot(sensed.rotation.T)
        return [Touch(foot, None, 0j) for foot in feet.tolist()]

    def command(
        self, dt: float, sensed: Sensed, body: BodyTarget, stepper: Stepper
    ) -> MotorCommand:
        build, legs, rotation = self._build, self._legs, sensed.rotation
        legs.update(to_quaternion(rotation), self.joints)
        feet = self._feet.dot(rotation.T)
        velocity, spin = self._twist(sensed, body, stepper)
        feet -= (velocity + (feet - legs.com).dot(pin.skew(spin).T)) * dt
        ahead = self._ahead(sensed)
        for leg, step in enumerate(stepper.steps):
            if step.contact is not Contact.STANCE or not step.since:
                feet[leg] = (step.place.real, step.place.imag, step.height) - ahead
        feet = within_reach(build, feet, rotation)
        self._feet = feet.dot(rotation)

        most = build.robot.speed * dt
        before, moves = self.joints, legs.joint_rates(feet - legs.feet).clip(-most, most)
        self.joints = (before + moves).clip(build.lower, build.upper)
        build.robot.couple(self.joints)
        self.rates = (self.joints - before) / dt

        places = [complex(x, y) for x, y, _ in (feet - legs.com).tolist()]
        self.loads = balanced(stepper.load_ramps(), places, 0j)
        hanging = pin.computeGeneralizedGravity(legs.model, self._data, legs.configuration)
        carrying = np.dot(self.loads, legs.driven[:, 2]) * self._weight
        self.torques = legs.at_motors(hanging[6:]) - carrying
        sag = (self.torques * self._give).clip(-_LARGEST_SAG, _LARGEST_SAG) + self._lag * self.rates
        self._sag = self._sag + (sag - self._sag) * (dt / (dt + _SAG_LAG))
        return MotorCommand.for_servos(self._guard.limit(self.joints + self._sag, dt), self._gains)

    def _twist(self, sensed: Sensed, body: BodyTarget, stepper: Stepper) -> tuple[Floats, Floats]:
        """How the body should move over the feet that are down, in odom."""
        beat, com = self._build.beat, sensed.state.com
        vx, vy, _ = sensed.velocity.tolist()
        velocity = body.velocity + (body.place - complex(com[0], com[1])) * (_CLOSING / beat)
        if not stepper.standing:
            error = complex(vx, vy) - body.velocity
            velocity += _YIELD * error * max(1.0 - _FIRM * self._build.speed / (abs(error) + 1e-9), 0.0)
        climb = body.climb + (body.height - float(sensed.position[2])) * min(_RISING / beat, _QUICKEST)
        turned = pin.log3(body.rotation.dot(sensed.rotation.T))
        spin = body.spin + turned * min(_LEVELLING / beat, _QUICKEST)
        return np.array([velocity.real, velocity.imag, climb]), spin
