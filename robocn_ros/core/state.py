"""What the robot believes, what it intends and what its motors are told: the loop's values."""

from __future__ import annotations

import enum
import functools
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import NamedTuple

import numpy as np

from robocn_ros.core.arrays import Floats, Quaternion, Vector3
from robocn_ros.core.geometry import Point, convex_hull, signed_distance

NO_SUPPORT = -1.0
"""The margin when nothing is on the ground."""
_hull = functools.lru_cache(maxsize=2)(convex_hull)  # A plan keeps its support for many ticks.


class Behaviour(enum.Enum):
    """What the robot is doing: the states of the behaviour machine."""

    STAND = "standing"
    WALK = "walking"
    REST = "resting"
    REAR = "rearing"
    GESTURE = "gesturing"
    FALLEN = "fallen"
    GET_UP = "getting up"


class Level(enum.IntEnum):
    """How serious a notice is, numbered as in diagnostic_msgs."""

    OK = 0
    WARN = 1
    ERROR = 2


class Notice(NamedTuple):
    """Something the user should be told for as long as it lasts.

    `topic` is a word or two. `cause` names what holds the speed, in a notice that it is held.
    """

    level: Level
    topic: str
    text: str
    cause: str = ""


@dataclass(slots=True)
class Foot:
    """One ground contact: where it is in odom, and its share of the weight (0 in the air).

    `patch` holds the (x, y) corners that touch the ground, and is empty in the air.
    """

    position: Vector3
    contact: bool
    load: float
    patch: Sequence[tuple[float, float]] = ()


@dataclass
class RobotState:
    """The robot at one instant, in SI units. Points are in odom, which starts under the robot.

    Do not change one. It is not frozen only because that makes it four times as slow to build.

    Attributes:
        base_position, base_orientation: The pose of the URDF's root link.
        linear_velocity, angular_velocity: The root link's twist, in its own frame.
        footprint: x, y and heading of base_footprint, the body's steady place on the ground.
        joint_positions, joint_velocities, joint_efforts: In the order of Robot.joint_names.
        feet: In the order of Robot.feet.
        zmp: None when undefined, as in free fall.
        extras: Figures of one machine's own, such as a spring's compression.
        footprint_twist: vx, vy and wz of base_footprint in its own frame. A machine whose root
            link swings, as a snake's head does, gives it, and odometry then follows that frame.
        ground_height: The z of the ground under the body.
        variances: Of x, y, z, roll, pitch and yaw, then of the twist. None if nothing was sensed.
    """

    time: float
    base_position: Vector3
    base_orientation: Quaternion
    linear_velocity: Vector3
    angular_velocity: Vector3
    footprint: Vector3
    joint_positions: Floats
    joint_velocities: Floats
    joint_efforts: Floats
    feet: Sequence[Foot]
    com: Vector3
    zmp: tuple[float, float] | None
    extras: Mapping[str, float] = field(default_factory=dict)
    footprint_twist: Vector3 | None = None
    ground_height: float = 0.0
    variances: Sequence[float] | None = None

    @functools.cached_property
    def support(self) -> Sequence[Point]:
        """The corners of the support polygon, anticlockwise; may be fewer than three."""
        return list(_hull(tuple([corner for foot in self.feet for corner in foot.patch])))

    @functools.cached_property
    def margin(self) -> float:
        """The signed distance of the centre of mass inside `support`, or NO_SUPPORT."""
        return signed_distance(self.com[:2], self.support) if self.support else NO_SUPPORT

    @functools.cached_property
    def zmp_margin(self) -> float:
        """The same of the ZMP."""
        return signed_distance(self.zmp, self.support) if self.zmp and self.support else NO_SUPPORT


robot_state_fields = operator.attrgetter(*(each.name for each in fields(RobotState)))
"""The fields that make a RobotState, in order, of any value that is one."""


@dataclass
class Reference(RobotState):
    """What a motion intends.

    Attributes:
        phase: Fraction of the gait cycle, in [0, 1).
        settled: The robot is still and supported, so that ticks may stop.
    """

    phase: float = 0.0
    settled: bool = True


class MotorCommand(NamedTuple):
    """Joint impedance: a motor applies efforts + kp·(positions − q) + kd·(velocities − dq).

    Arrays follow Robot.joint_names. Entries outside Robot.actuated mean nothing.

    Attributes:
        impedance: True if the motors must apply all five fields. If false they are position
            servos with gains of their own, and `positions` is the whole command.
    """

    positions: Floats
    velocities: Floats
    efforts: Floats
    kp: Floats
    kd: Floats
    impedance: bool = False

    @classmethod
    def for_servos(
        cls, positions: Floats, gains: tuple[Floats, Floats] | None = None
    ) -> MotorCommand:
        """A command to position servos. `gains` are the kp and kd that they are taken to have."""
        zeros = np.zeros(len(positions))
        return cls(positions, zeros, zeros, *(gains or (zeros, zeros)))


class Decision(NamedTuple):
    """One step of a motion. `motors` is None if the motion is not fit for motors."""

    reference: Reference
    motors: MotorCommand | None
    notices: Sequence[Notice] = ()


@dataclass(kw_only=True)
class State(RobotState):
    """One tick of the loop, of which every output is a function.

    The fields of RobotState hold the estimate, which is the reference when nothing is sensed.
    """

    reference: Reference
    motors: MotorCommand | None
    behaviour: Behaviour
    notices: Sequence[Notice]

    @classmethod
    def of(
        cls,
        decision: Decision,
        estimate: RobotState | None = None,
        behaviour: Behaviour = Behaviour.STAND,
    ) -> State:
        """Join a decision to the estimate that it answered."""
        reference, motors, notices = decision
        return cls(
            *robot_state_fields(estimate or reference),
            reference=reference,
            motors=motors,
            behaviour=behaviour,
            notices=notices,
        )

    @property
    def phase(self) -> float:
        """See Reference."""
        return self.reference.phase

    @property
    def settled(self) -> bool:
        """See Reference."""
        return self.reference.settled
