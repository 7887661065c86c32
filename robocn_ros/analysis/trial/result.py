"""A trial that is summed up as it runs, in memory that does not grow with its length."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from robocn_ros.analysis.trial.balance import BalanceTally
from robocn_ros.analysis.trial.closed_loop import SimulatedLoop, Tick
from robocn_ros.analysis.trial.crossing import Crossing, Verdict
from robocn_ros.analysis.trial.figures import Figures, FigureTally
from robocn_ros.analysis.trial.paths import Thinned
from robocn_ros.analysis.trial.run import Trial, run_trial
from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.drivers.driver import GroundTruth
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.locomotion.motion import Motion
from robocn_ros.model.robot import Robot
from robocn_ros.runtime.tasks.task import Task
from robocn_ros.terrain.courses import OBSTACLES

_STRETCH, _SHORTEST = 1000, 100  # ticks that are summed at once, and the least that are left


class TrialResult(NamedTuple):
    """What is left of a run.

    Attributes:
        tail: Its last ticks.
        truths: A few hundred or more, evenly picked from the whole of it.
        stability: The summary of BalanceSeries, if it was asked for.
        crossing: None unless the terrain is an obstacle.
    """

    figures: Figures
    tail: Trial
    truths: Sequence[GroundTruth]
    stability: dict[str, float] | None
    crossing: Verdict | None
    routine: Task | None

    @property
    def failure(self) -> str:
        """A few words for how it failed; empty if it did not."""
        if self.figures.fell:
            return "fell"
        if self.routine is not None:
            return "" if self.routine.succeeded else f"routine {self.routine.status}"
        return (
            "" if self.crossing is None or self.crossing is Verdict.CROSSED else self.crossing.value
        )


def summed_trial(
    subject: tuple[Robot, Motion],
    settings: MachineSettings,
    seconds: float,
    conditions: TrialSettings,
    *,
    engine: str = "mujoco",
    feedback: str = "imu",
    watch: Callable[[Tick], None] | None = None,
    keep: int = 2,
    until_done: bool = False,
    balance: bool = False,
) -> TrialResult:
    """Do as `run_trial`, keeping only the last `keep` ticks.

    Args:
        until_done: End with the `routine`, if there is one.
        balance: Sum up the stability too, which costs as much as the physics.
    """
    robot = subject[0]
    figures, stability = FigureTally(robot), BalanceTally()
    crossing = Crossing(robot, conditions) if conditions.terrain in OBSTACLES else None
    truths: Thinned[GroundTruth] = Thinned()
    waiting: list[Tick] = []
    routine: Task | None = None

    def add(ticks: list[Tick]) -> None:
        figures.add(ticks)
        if balance:
            stability.add(Trial(robot, conditions, ticks, fell=False))

    def take(tick: Tick) -> None:
        waiting.append(tick)
        truths.extend([tick.truth])
        if len(waiting) > _STRETCH + _SHORTEST:
            add(waiting[: _STRETCH + 1])
            del waiting[:_STRETCH]
        if crossing is not None:
            crossing(tick.truth)
        if watch is not None:
            watch(tick)

    def operator(run: SimulatedLoop) -> bool:
        nonlocal routine
        routine = run.loop.arbiter.task if settings.routine else None
        return until_done and routine is not None and routine.done

    tail = run_trial(
        subject,
        settings,
        seconds,
        trial_settings=conditions,
        engine=engine,
        feedback=feedback,
        watch=take,
        operator=operator,
        keep=keep,
    )
    add(waiting)
    return TrialResult(
        figures.figures(tail.fell),
        tail,
        truths.items(),
        stability.metrics() if balance else None,
        None if crossing is None else crossing.verdict,
        routine,
    )
