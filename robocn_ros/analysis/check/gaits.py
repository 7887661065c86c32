"""What a robot can do before it moves: for each gait, its safe speeds and what they cost."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from robocn_ros.analysis.check.physics import PhysicsCheck, physics_check, remedies
from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.arrays import Floats
from robocn_ros.core.errors import SettingsError
from robocn_ros.core.state import Level, State
from robocn_ros.locomotion.command import Command, Twist
from robocn_ros.locomotion.envelope.envelope import Bound, Envelope
from robocn_ros.locomotion.envelope.sampling import MARCH, finish, sample_gait_cycle
from robocn_ros.locomotion.gait.settings import CUSTOM, GaitSettings
from robocn_ros.locomotion.legged import LeggedMotion
from robocn_ros.locomotion.motion import LONGEST_STEP, Motion
from robocn_ros.locomotion.reactive.speeds import TopSpeed, top_speeds
from robocn_ros.locomotion.reactive.switch import reactive_build
from robocn_ros.locomotion.recovery.righting import plan_righting
from robocn_ros.machines.machine import Machine
from robocn_ros.model.robot import Robot
from robocn_ros.runtime.loop import ControlLoop

_TOO_FAST = 20.0  # m/s or rad/s
_SETTLING = 6.0  # s
_LONGEST_CYCLE = 10.0  # s
_CRAWL = 0.1  # leg lengths a second


class Samples(NamedTuple):
    """One cycle, a row for each sample. Columns follow Robot.feet and Robot.joint_names."""

    seconds: Floats
    contacts: Floats
    positions: Floats
    velocities: Floats
    efforts: Floats
    margins: Floats
    zmp_margins: Floats


def rehearsed(motion: LeggedMotion, envelope: Envelope) -> tuple[dict[str, TopSpeed], Samples]:
    """A legged gait's speeds as its envelope has them, and a cycle at the forward one."""

    def speed(*bounds: Bound) -> TopSpeed:
        least = min(bounds, key=lambda bound: bound.most)
        return TopSpeed(float(least.most), str(least.binding))

    along, across, turning = envelope.twist
    speeds = {
        "forward": speed(along.positive),
        "backward": speed(along.negative),
        "sideways": speed(*across),
        "turning": speed(*turning),
    }
    twist = Twist(along.positive.most) if along.positive.most and not envelope.problems else MARCH
    cycle = finish(sample_gait_cycle(motion.parts, envelope.parameters, twist, per_swing=16)).cycle
    return speeds, Samples(*(getattr(cycle, name) for name in Samples._fields))


def observed(
    machine: Machine, robot: Robot, settings: MachineSettings, exact: bool
) -> tuple[dict[str, TopSpeed], Samples, tuple[str, ...]]:
    """The same for any motion, by asking too much of it and watching; and what it warns of."""
    travels = not (exact or robot.guided) and settings.gait != "stand"
    ahead = _last_cycle(machine, robot, settings, Twist(_TOO_FAST * travels), travels)
    speeds = {}
    if travels:
        speeds["forward"] = _speed(ahead, 0)
        aside = _last_cycle(machine, robot, settings, Twist(vy=_TOO_FAST), travels)
        if (sideways := _speed(aside, 1)).most > speeds["forward"].most:
            speeds["sideways"], ahead = sideways, aside
    samples = Samples(
        np.array([state.time - ahead[0].time for state in ahead]),
        np.array([[float(foot.contact) for foot in state.feet] for state in ahead]),
        np.array([state.joint_positions for state in ahead]),
        np.array([state.joint_velocities for state in ahead]),
        np.array([state.joint_efforts for state in ahead]),
        np.array([state.margin for state in ahead]),
        np.array([state.zmp_margin for state in ahead]),
    )
    notes = [n.text for n in ahead[-1].notices if n.level > Level.OK and n.topic != "limit"]
    return speeds, samples, tuple(notes)


def _last_cycle(
    machine: Machine, robot: Robot, settings: MachineSettings, twist: Twist, travels: bool
) -> list[State]:
    motion, command = machine.motion(robot, settings), Command(settings, twist)
    frequency = motion.resolved(settings).get("frequency") or settings.frequency or 1.0
    period = min(1.0 / frequency, _LONGEST_CYCLE)
    if robot.guided and not motion.exact:
        period = _SETTLING  # It takes many hops to pump itself up, and those ask the most.
    dt = min(period / 60 if travels or motion.exact else 1.0 / settings.rate, LONGEST_STEP)
    lead_in = math.ceil(_SETTLING / LONGEST_STEP) * travels
    loop, time, states = ControlLoop(robot, motion, settings), 0.0, []
    for step in [0.0] + [LONGEST_STEP] * lead_in + [dt] * min(math.ceil(period / dt), 2000):
        time += step
        states.append(loop.step(time, elapsed=step, command=command))
    return states[lead_in:]


def _speed(cycle: Sequence[State], axis: int) -> TopSpeed:
    (x, y, heading), (to_x, to_y, _) = cycle[0].footprint, cycle[-1].footprint
    direction = heading + axis * math.pi / 2
    distance = (to_x - x) * math.cos(direction) + (to_y - y) * math.sin(direction)
    limit = next((notice.cause for notice in cycle[-1].notices if notice.cause), "the gait")
    return TopSpeed(max(0.0, distance / (cycle[-1].time - cycle[0].time)), limit)


class JointUse(NamedTuple):
    """The largest share of each limit that a joint uses.

    `range` is the share of the way from the stance to a limit, and None for a joint with none.
    `torque` is None if the motion does not model efforts.
    """

    range: float | None
    speed: float
    torque: float | None


@dataclass(frozen=True)
class GaitCheck:
    """One gait, measured at its safe forward speed.

    Attributes:
        problems: Why real motors could not follow it. It then has no safe speed.
        notes: How the settings had to be changed to fit.
        resolved: What the `auto` settings stand for.
        speeds: By direction: forward, backward, sideways and turning.
        samples: One cycle; None if the gait cannot be set up at all.
        joints: By name, for the joints that have motors.
    """

    problems: tuple[str, ...]
    notes: tuple[str, ...]
    resolved: Mapping[str, float]
    speeds: Mapping[str, TopSpeed]
    samples: Samples | None
    joints: Mapping[str, JointUse]

    @property
    def moves(self) -> bool:
        """Whether it has a safe speed in any direction."""
        return any(speed.most for speed in self.speeds.values())


@dataclass(frozen=True)
class Check:
    """A robot and every gait that it has. `gait` is the configured one, which `trial` walked.

    Attributes:
        reactive: The speeds with an IMU; None if the reactive walker would not walk it.
        gets_up: For each way of lying, whether it can; None if it has under four legs.
    """

    robot: Robot
    gait: str
    gaits: Mapping[str, GaitCheck]
    trial: PhysicsCheck | None = None
    reactive: Mapping[str, TopSpeed] | None = None
    gets_up: Mapping[str, bool] | None = None

    @property
    def problems(self) -> tuple[str, ...]:
        """Why the configured gait fails the check; empty if it passes."""
        return (*self.gaits[self.gait].problems, *(self.trial.problems() if self.trial else ()))

    @property
    def cautions(self) -> list[str]:
        """What a user would not expect of a robot that passes."""
        said = self.trial.cautions() if self.trial else []
        ahead, legs = self.gaits[self.gait].speeds.get("forward"), self.robot.legs
        if legs and ahead and 0.0 < ahead.most < _CRAWL * legs[0].length:
            said.append(f"It will crawl, at {ahead.most:.2g} m/s, held by {ahead.limit}.")
        return [] if self.problems else said


def check_robot(
    machine: Machine, robot: Robot, motion: Motion, settings: MachineSettings, trial: bool = True
) -> Check:
    """Try every gait with these settings, and with `trial` walk the configured one in physics.

    `motion` is the machine's for these settings, not yet stepped. The trial uses it up.
    """
    names = [name for name in motion.gaits() if name != CUSTOM]
    gaits = {}
    for name in dict.fromkeys([settings.gait, *names]):
        try:
            gaits[name] = _check_gait(machine, robot, motion, settings, name)
        except SettingsError as error:
            gaits[name] = GaitCheck(error.problems, (), {}, {}, None, {})
    build = reactive_build(robot, settings) if isinstance(motion, LeggedMotion) else None
    reactive = top_speeds(build) if build else None
    if reactive and (settings.control == "torque" or settings.reactive):
        # It will not walk by preview, so those speeds would mislead.
        gaits = {
            name: replace(gait, speeds=reactive) if gait.moves else gait
            for name, gait in gaits.items()
        }
    gait, walked = gaits[settings.gait], None
    if trial and robot.legs and (ahead := gait.speeds.get("forward")) and ahead.most:
        speed = min(ahead, reactive["forward"]).most if reactive else ahead.most
        walked = physics_check(robot, motion, settings, speed, gait.resolved["frequency"])
        if walked and walked.problems() and isinstance(motion, LeggedMotion):
            changes = remedies(gait.resolved, reactive is not None)
            fixes = (_fix(machine, robot, settings, change) for change in changes)
            walked = walked._replace(fix=next(filter(None, fixes), ""))
    gets_up = finish(plan_righting(robot)).rises_from() if len(robot.legs) > 2 else None
    return Check(robot, settings.gait, gaits, walked, reactive, gets_up)


def _fix(
    machine: Machine, robot: Robot, configured: MachineSettings, change: Mapping[str, float | bool]
) -> str | None:
    """Words that offer a change of settings, if the robot then passes the check."""
    try:
        settings = configured.updated(**change)
        motion = machine.motion(robot, settings)
    except SettingsError:
        return None
    gait = _check_gait(machine, robot, motion, settings, settings.gait)
    if not (speed := gait.speeds["forward"].most):
        return None
    walked = physics_check(robot, motion, settings, speed, gait.resolved["frequency"])
    if walked is None or walked.speed is None or walked.problems():
        return None
    words = " ".join(f"{name}:={str(value).lower()}" for name, value in change.items())
    return f"with {words} it made {walked.speed:.3g} m/s"


def _check_gait(
    machine: Machine, robot: Robot, motion: Motion, configured: MachineSettings, gait: str
) -> GaitCheck:
    settings = configured.updated(gait=gait)
    if isinstance(motion, LeggedMotion) and isinstance(settings, GaitSettings):
        envelope = motion.envelope(settings)
        problems, notes = envelope.problems, envelope.adjustments
        speeds, samples = rehearsed(motion, envelope)
    else:
        problems = tuple(machine.motion(robot, settings).problems())
        speeds, samples, notes = observed(machine, robot, settings, motion.exact)
    if gait == configured.gait:
        problems = tuple(motion.problems())  # Exactly what a node's configure step is told.
    asked = settings.values()
    meant_to_go = gait != "stand" and 0 not in (asked.get("step"), asked["frequency"])
    if not problems and robot.legs and meant_to_go and (ahead := speeds.get("forward")):
        steps = np.ptp(samples.contacts) > 0
        stuck = f"gait {gait} goes nowhere, held by {ahead.limit}"
        problems = (stuck,) if steps and not ahead.most else ()
    if problems:
        speeds = {way: TopSpeed(0.0, problems[0]) for way in speeds}
    resolved = motion.resolved(settings)
    return GaitCheck(problems, notes, resolved, speeds, samples, _joint_use(robot, samples))


def _joint_use(robot: Robot, samples: Samples) -> dict[str, JointUse]:
    away = samples.positions - robot.stance
    room = np.where(away > 0, robot.upper - robot.stance, robot.stance - robot.lower)
    ranges = (np.abs(away) / np.maximum(room, 1e-6)).max(axis=0)
    speeds = np.abs(samples.velocities).max(axis=0) / robot.speed
    torques = np.abs(samples.efforts).max(axis=0) / robot.effort
    modelled = samples.efforts.any()  # A motion that has no model leaves them all at 0.
    bounded = np.isfinite(robot.upper - robot.lower)
    return {
        robot.joint_names[index]: JointUse(
            float(ranges[index]) if bounded[index] else None,
            float(speeds[index]),
            float(torques[index]) if modelled else None,
        )
        for index in np.flatnonzero(robot.actuated)
    }
