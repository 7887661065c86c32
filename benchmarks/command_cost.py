"""How long `check` takes, how a step's cost grows with the joints, and whether `export` streams.

scripts/env python benchmarks/command_cost.py [URDF ...]
"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from robocn_ros.locomotion.command import Command, Twist
from robocn_ros.locomotion.motion import Situation
from robocn_ros.machines.loading import load_setup

HEXAPOD = str(Path(__file__).parents[1] / "examples" / "hexapod.urdf.xacro")
DT, STEPS = 0.01, 1000


def robocn(*arguments):
    """Run a subcommand, and return the seconds and the peak megabytes that it took."""
    start = time.monotonic()
    command = [sys.executable, "-m", "robocn_ros", *arguments]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, child.returncode, usage = os.wait4(child.pid, 0)
    if child.returncode:
        sys.exit(f"robocn {' '.join(arguments)} failed")
    return time.monotonic() - start, usage.ru_maxrss / 1024


def step_cost(robot_name, **overrides):
    setup = load_setup(robot_name, overrides)
    robot = setup.robot()
    motion, command = setup.motion(robot), Command(setup.settings, Twist(0.05))
    for _ in range(2):  # The first pass gets it under way.
        start = time.process_time()
        for tick in range(STEPS):
            motion.step(Situation(tick * DT, DT, command))
    cost, joints = (time.process_time() - start) / STEPS * 1e6, len(robot.joint_names)
    print(
        f"step, {Path(robot_name).name}: {joints} joints, {cost:.0f} µs, {cost / joints:.0f} each"
    )


def main(urdfs):
    for robot in ("walker", "biped", "bear", HEXAPOD, *urdfs):
        seconds = statistics.median(robocn("check", robot)[0] for _ in range(3))
        print(f"check, {Path(robot).name}: {seconds:.1f} s")
    for seconds in ("1", "200"):
        print(
            f"export of {seconds} s: {robocn('export', 'walker', '--seconds', seconds)[1]:.0f} MB"
        )
    for robot in ("walker", HEXAPOD):
        step_cost(robot)
    for segments in (6, 12, 24):
        step_cost("spine", segments=segments)


if __name__ == "__main__":
    main(sys.argv[1:])
