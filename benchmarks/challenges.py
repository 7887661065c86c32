"""The challenges for any robots, as a table: speed, stopping, kicks, obstacles and getting up.

    scripts/env python benchmarks/challenges.py walker go2.urdf control:=torque --seeds 20

A robot is as on the command line, or a name from test/support/robot_files.py, such as go1.
name:=value sets the robots or the conditions. docs/simulation.md defines the challenges.
"""

import argparse
import collections
import functools
import random
import statistics
import sys
import tempfile
from pathlib import Path

from robocn_ros.analysis.trial.batch import run_batch
from robocn_ros.analysis.trial.challenges import Challenger
from robocn_ros.config.raw_values import parse_overrides
from robocn_ros.core.errors import RobocnError
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.drivers.sim.simulators import ENGINES
from robocn_ros.machines.loading import load_setup

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support import robot_files

# The unit of each size, and the sizes with torque control and on servos.
SIZES = {
    "speed": ("V", 0.7, 0.5),
    "tracking": ("V", 0.7, 0.5),
    "stop": ("s", 0.5, 0.5),
    "kick": ("V", 1.0, 0.6),
    "kerb": ("L", 0.2, 0.18),
    "rubble": ("L", 0.2, 0.12),
    "stairs": ("L", 0.2, 0.1),
    "odometry": ("of the way", 0.03, 0.05),
    "get_up": ("s", 12.0, 12.0),
}
MAPPED_STAIRS = ("L", 0.35, 0.25)
MEASURED = {
    "speed": "{:.2f} V",
    "tracking": "{:.1%}",
    "stop": "{:.2f} s",
    "odometry": "{:.1%}",
    "get_up": "{:.1f} s",
}


@functools.cache
def challenger(robot, words, engine, sight):
    settings = parse_overrides(words)
    conditions = {key: settings.pop(key) for key in TrialSettings.declarations() if key in settings}
    return Challenger(load_setup(robot, settings), conditions, engine, sight)


def attempt(job):
    who, name, size, seed = job
    return getattr(challenger(*who), name)(size, seed)[:3]


def cell(name, seeds, outcomes):
    text = f"{sum(passed for passed, _, _ in outcomes)}/{len(outcomes)}"
    values = [value for _, _, value in outcomes if value is not None]
    if values and name in MEASURED:
        text += ", " + MEASURED[name].format(statistics.median(values))
    failed = collections.defaultdict(list)
    for seed, (passed, why, _) in zip(seeds, outcomes, strict=True):
        if not passed:
            failed[why].append(seed)
    reasons = [f"{len(some)} {why}, as seed {some[0]}" for why, some in failed.items()]
    return f"{text} ({'; '.join(reasons)})" if reasons else text


def main(folder):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="+", metavar="ROBOT | name:=value")
    parser.add_argument("--only", help="such as kick=1.4,kerb: the challenges, with other sizes")
    parser.add_argument("--seeds", type=int, default=20, help="trials of each (default 20)")
    parser.add_argument("--first-seed", type=int, help="by default a fresh one")
    parser.add_argument("--map", choices=("fixed", "seen"), help="give a height map of the stairs")
    parser.add_argument("--engine", choices=ENGINES, default=ENGINES[0])
    parser.add_argument("--jobs", type=int, help="processes; by default one for each core")
    arguments = parser.parse_intermixed_args()
    words = tuple(word for word in arguments.words if ":=" in word)
    robots = [word for word in arguments.words if ":=" not in word]
    first = random.randrange(10**6) if arguments.first_seed is None else arguments.first_seed
    seeds = range(first, first + arguments.seeds)

    table = SIZES | ({"stairs": MAPPED_STAIRS} if arguments.map else {})
    column = 1 if parse_overrides(words).get("control") == "torque" else 2
    sizes = {}
    for item in arguments.only.split(",") if arguments.only else table:
        name, _, size = item.partition("=")
        if name not in table:
            parser.error(f"no challenge is called {name!r}: choose {', '.join(table)}")
        sizes[name] = float(size or table[name][column])

    print(f"{' '.join(words)} in {arguments.engine}, seeds {seeds[0]} to {seeds[-1]}\n".lstrip())
    print("| Robot |", *(f"{name} {size:g} {table[name][0]} |" for name, size in sizes.items()))
    print("| --- " * (len(sizes) + 1) + "|")
    known = {*robot_files.PUBLISHED, *robot_files.HOBBY, *robot_files.HOBBY_BIPEDS}
    for robot in robots:
        path = str(robot_files.file_of(robot, folder)) if robot in known else robot
        sights = {"stairs": arguments.map}
        jobs = [
            ((path, words, arguments.engine, sights.get(name) or "blind"), name, size, seed)
            for name, size in sizes.items()
            for seed in seeds
        ]
        try:
            outcomes = iter(list(run_batch(attempt, jobs, arguments.jobs)))
        except RobocnError as error:
            print(f"| {robot} | {error} |", flush=True)
            continue
        cells = [cell(name, seeds, [next(outcomes) for _ in seeds]) for name in sizes]
        print(f"| {robot} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
