"""The physics trials behind docs/walking.md, printed as its table.

scripts/env python benchmarks/walking_trials.py
"""

from robocn_ros.analysis.trial.run import run_trial
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.machines.loading import load_setup

WALKS = ["walker cruise:=[0.1,0,0]", "walker gait:=trot cruise:=[0.3,0,0]"]
TRIALS = [
    *WALKS,
    *(f"{walk} reactive:=false" for walk in WALKS),
    f"{WALKS[1]} payload:=1.41 friction:=0.4",
    f"{WALKS[1]} slope:=0.1745",
    f"{WALKS[0]} senses:=pwm",
    f"{WALKS[0]} senses:=pwm reactive:=false",
    "biped cruise:=[0.12,0,0]",
    "bear cruise:=[0.1,0,0]",
]


def row(arguments):
    robot, *words = arguments.split()
    setup = load_setup(robot, dict(word.split(":=") for word in words), [TrialSettings])
    trial = run_trial(setup.machine, setup.settings, 60, trial_settings=setup.group(TrialSettings))
    found = trial.figures
    speed = "fell" if found.fell else f"{found.speed:.3f}"
    fractions = " | ".join(f"{x:.1%}" for x in (found.slip, found.drift, found.odometry_error))
    return f"| `{arguments.strip()}` | {speed} | {found.tilt:.1f}° | {fractions} |"


if __name__ == "__main__":
    print("| ARGUMENTS | Speed, m/s | Tilt | Slip | Drift | Odometry error |")
    print("| --- " * 6 + "|")
    for trial_arguments in TRIALS:
        print(row(trial_arguments), flush=True)
