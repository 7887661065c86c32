"""Tasks in MuJoCo with noisy senses, judged by the truth, over fresh seeds.

    python benchmarks/task_trials.py ROBOT [name:=value ...] [--seeds 5] [--only NAME ...]

Prints each figure's worst and median. docs/tasks.md gives the results.
"""

import argparse
import contextlib
import dataclasses
import math
import statistics
from pathlib import Path

import numpy as np

from robocn_ros.analysis.trial.closed_loop import SimulatedLoop
from robocn_ros.config.raw_values import parse_overrides
from robocn_ros.core.geometry import convex_hull, signed_distance
from robocn_ros.core.rotations import to_matrix, turn_between
from robocn_ros.core.state import Behaviour
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.machines.loading import load_setup
from robocn_ros.runtime.gamepad import Gamepad, read_mapping

SQUARE = Path(__file__).parents[1] / "examples" / "square.yaml"


class Field:
    """A simulated robot that has stood for a second."""

    def __init__(self, name, overrides, seed, **conditions):
        setup = load_setup(str(name), overrides, [TrialSettings])
        senses = "torque" if setup.settings.control == "torque" else "servo"
        given = {"senses": senses, "friction": 0.8, "seed": seed, **conditions}
        given = {key: value for key, value in given.items() if key not in overrides}
        self.robot, self.seed = setup.robot(), seed
        self.size = self.robot.standing_height
        trial = dataclasses.replace(setup.group(TrialSettings), **given)
        self.run = SimulatedLoop(self.robot, setup.motion(self.robot), setup.settings, trial)
        self.arbiter = self.run.loop.arbiter
        self.arbiter.stand()
        self.wait(1.0)

    def close(self):
        self.run.close()

    def wait(self, seconds):
        end = self.run.time + seconds
        while self.run.time < end:
            self.run.tick()

    def carry_out(self, task, each_tick=lambda tick: None):
        end = self.run.time + 300.0
        while not task.done and self.run.time < end:
            each_tick(self.run.tick())
        return task

    def pose(self):
        """The root link's true place and heading."""
        truth = self.run.last.truth
        heading = turn_between(self.robot.upright, to_matrix(truth.base_orientation))
        return complex(*truth.base_position[:2]), heading


def degrees_between(a, b):
    return abs(math.degrees(math.remainder(a - b, math.tau)))


def corner(field):
    """Three goals, 3 L apart, round a corner."""
    side, misses, turns, failures = 3.0 * field.size, [], [], 0
    for goal, yaw in ((side, 0.0), (side + side * 1j, math.pi / 2), (side * 1j, math.pi)):
        failures += not field.carry_out(field.arbiter.walk_to(goal.real, goal.imag, yaw)).succeeded
        place, heading = field.pose()
        misses.append(abs(place - goal) / field.size)
        turns.append(degrees_between(heading, yaw))
    return {"goals failed": failures, "goal miss, L": max(misses), "goal miss, °": max(turns)}


def measures(field):
    """One metre, then a right angle."""
    start, _ = field.pose()
    walked = field.carry_out(field.arbiter.walk(1.0))
    place, heading = field.pose()
    turned = field.carry_out(field.arbiter.turn(math.pi / 2))
    return {
        "measures failed": 2 - walked.succeeded - turned.succeeded,
        "1 m is off by, %": 100 * abs(abs(place - start) - 1.0),
        "90° is off by, %": degrees_between(field.pose()[1] - heading, math.pi / 2) / 0.9,
    }


def square(field):
    """examples/square.yaml. The margin is the true centre of mass's, over the true contacts."""
    margins, heights = [], []

    def watch(tick):
        if tick.state.behaviour is Behaviour.GESTURE:
            truth = tick.truth
            support = convex_hull(map(tuple, truth.contact_points[:, :2].tolist()))
            inside = signed_distance(truth.com[:2], support) if support else -math.inf
            margins.append(-math.inf if truth.body_contact else inside)
            heights.append(np.ptp(truth.foot_positions[:, 2]))

    task = field.carry_out(field.arbiter.run(SQUARE), watch)
    return {
        "routine failed": int(not task.succeeded),
        "square closes to, L": abs(field.pose()[0]) / field.size,
        "least margin in gestures, L": min(margins, default=-math.inf) / field.size,
        "least height of the wave, L": max(heights, default=0.0) / field.size,
    }


def wall(field):
    """A goal behind the wall of the house that is 1 m ahead."""
    task = field.carry_out(field.arbiter.walk_to(3.0, 0.0))
    return {"not ended as blocked": int(task.reason != "blocked")}


def gamepad(field):
    """Full stick, then silence. It has stopped when it stays within 0.15 L of where it ends."""
    pad, buttons = Gamepad(field.arbiter, read_mapping()), [int(n == 9) for n in range(21)]
    end = field.run.time + 3.0 + np.random.default_rng(field.seed).uniform()
    while field.run.time < end:
        pad.update([0.0, 1.0, 0.0, 0.0], buttons)
        field.run.tick()
    ticks = [field.run.tick() for _ in range(round(4.0 * field.arbiter.settings.rate))]
    ahead = np.array([tick.truth.base_position[0] for tick in ticks]) / field.size
    moving = np.flatnonzero(np.abs(ahead - ahead[-1]) > 0.15)
    return {
        "lost gamepad: goes on, L": ahead.max() - ahead[0],
        "lost gamepad: stops after, s": ticks[moving.max(initial=0)].truth.time - end,
    }


TRIALS = {each.__name__: each for each in (corner, measures, square, wall, gamepad)}
CONDITIONS = {"wall": {"terrain": "house", "spawn": (-0.5, 0.0, 0.0, math.pi)}}


def figures(trial, name, overrides, seed):
    """One trial's figures, by name."""
    field = Field(name, overrides, seed, **CONDITIONS.get(trial, {}))
    with contextlib.closing(field):
        return TRIALS[trial](field)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("robot")
    parser.add_argument("settings", nargs="*", metavar="name:=value")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=TRIALS, default=list(TRIALS))
    arguments = parser.parse_args()
    overrides = parse_overrides(arguments.settings)
    for trial in arguments.only:
        seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
        rows = [figures(trial, arguments.robot, overrides, seed) for seed in seeds]
        for name in rows[0]:
            values = [row[name] for row in rows]
            worst = min(values) if name.startswith("least") else max(values)
            print(f"{name:<32}{worst:8.2f} worst{statistics.median(values):8.2f} median")


if __name__ == "__main__":
    main()
