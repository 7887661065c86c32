"""run_trial and `robocn sim`."""

import json
import math
import re
import subprocess
import sys

import numpy as np
import pytest

from robocn_ros.analysis.trial.run import run_trial
from robocn_ros.cli.main import main
from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.locomotion.command import Command, Twist
from robocn_ros.machines.loading import load_setup
from support import benches


@pytest.mark.parametrize(
    ("feedback", "given"),
    [("none", []), ("imu", ["joints", "imu"]), ("forces", ["joints", "imu", "foot_forces"])],
)
def test_the_motion_gets_only_the_chosen_sensors_and_the_record_gets_all(feedback, given):
    robot = benches.bench()
    motion = benches.Hold(robot, 0.05)
    trial = run_trial((robot, motion), MachineSettings(rate=50), 0.1, feedback=feedback)
    assert [name for name, value in vars(motion.given[-1]).items() if value] == given
    assert all(vars(trial.measurements[-1]).values())
    times = [0.0, 0.02, 0.04, 0.06, 0.08, 0.1]
    assert [state.time for state in trial.states] == pytest.approx(times)
    assert [each.joints.stamp for each in trial.measurements] == pytest.approx(times)


def test_the_command_may_change_and_the_figures_are_the_bodys_own():
    setup = load_setup("walker")

    def command(time):
        return Command(setup.settings, Twist(0.1 if time < 3 else 0.0))

    trial = run_trial(setup.machine, setup.settings, 6.0, command)
    gone = trial.truths[-1].base_position[0] - trial.truths[0].base_position[0]
    assert gone > 0.15
    assert trial.figures.distance == pytest.approx(gone, rel=0.1)
    assert trial.between(5.5, 6.0).steps == 0 < trial.between(0.0, 3.0).steps


def test_json_has_the_figures_and_the_same_run_repeats_exactly(capsys):
    words = ["sim", "walker", "--seconds", "2", "--json", "cruise:=[0.1,0,0]", "payload:=0.5"]
    assert main(words) == 0
    text = capsys.readouterr().out
    report = json.loads(text)
    assert report["fell"] is False and report["speed"] > 0.03
    assert all(0 < report[name] < math.inf for name in ("drift", "slip", "tilt"))
    assert main(words) == 0 and capsys.readouterr().out == text


def test_a_fall_ends_the_trial_with_status_1(capsys):
    assert main(["sim", "biped", "--seconds", "60", "stiffness_error:=-0.95"]) == 1
    assert float(re.search(r"FELL after (\S+) s", capsys.readouterr().out)[1]) < 5


@pytest.mark.parametrize(
    ("words", "told"),
    [
        (["slope:=10"], "if that is degrees, write 0.1745"),
        (["frictoin:=0.4"], "did you mean friction"),
        (["--engine", "bullet"], "gazebo"),
        (["--seconds", "1e8"], "seconds: must be from 0.01 to 86400"),
        (["terrain:=kreb"], "did you mean kerb"),
        (["terrain:=kerb", "terrain_height:=5"], "is in metres"),
        (["start_pose:=back"], "cannot lie down"),
        (["gui:=true"], "no display"),
    ],
)
def test_bad_input_is_told_in_a_line(words, told, capsys, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    assert main(["sim", "hopper", *words]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert told in line


def test_without_mujoco_one_line_says_what_to_install(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco", None)
    assert main(["sim", "hopper"]) == 2
    assert "pip install mujoco" in capsys.readouterr().err


@pytest.mark.slow
def test_frames_show_the_robot_moving(tmp_path):
    image = pytest.importorskip("matplotlib.image")
    words = ["sim", "hopper", "--seconds=3", f"--frames={tmp_path / 'frames.png'}"]
    result = subprocess.run([sys.executable, "-m", "robocn_ros", *words], capture_output=True)
    if b"needs OpenGL" in result.stderr:
        pytest.skip("needs OpenGL")
    assert result.returncode == 0, result.stderr
    red, _, blue, _ = image.imread(tmp_path / "frames.png").transpose(2, 0, 1)
    foot = red > blue + 0.3
    tiles = [tile for row in np.array_split(foot, 3) for tile in np.array_split(row, 4, axis=1)]
    heights = [np.nonzero(tile)[0].mean() for tile in tiles]
    assert np.ptp(heights) > 30
