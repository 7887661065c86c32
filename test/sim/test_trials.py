"""run_trial and `robocn sim`."""

import gc
import json
import math
import re
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from robocn_ros.analysis.trial import figures, paths, result
from robocn_ros.analysis.trial.balance import trial_balance
from robocn_ros.analysis.trial.batch import SuccessRate
from robocn_ros.analysis.trial.paths import Thinned
from robocn_ros.analysis.trial.run import Trial, run_trial
from robocn_ros.cli.main import main
from robocn_ros.cli.progress import Progress
from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.drivers.sim.settings import TrialSettings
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
        (["--trials", "0"], "from 1 to 10000"),
        (["--trials", "2", "--video", "a.mp4"], "show one trial"),
        (["--video", "a.avi"], "must end in .mp4"),
        (["world:=nowhere.xml"], "nowhere.xml"),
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
    ran = subprocess.run([sys.executable, "-m", "robocn_ros", *words], capture_output=True)
    if b"needs OpenGL" in ran.stderr:
        pytest.skip("needs OpenGL")
    assert ran.returncode == 0, ran.stderr
    red, _, blue, _ = image.imread(tmp_path / "frames.png").transpose(2, 0, 1)
    foot = red > blue + 0.3
    tiles = [tile for row in np.array_split(foot, 3) for tile in np.array_split(row, 4, axis=1)]
    heights = [np.nonzero(tile)[0].mean() for tile in tiles]
    assert np.ptp(heights) > 30


@pytest.mark.slow
def test_a_video_lasts_as_long_as_the_trial_and_shows_it_moving(tmp_path):
    ffmpeg = pytest.importorskip("imageio_ffmpeg")
    words = ["sim", "hopper", "--seconds=1", "--video=a:b c.mp4"]
    command = [sys.executable, "-m", "robocn_ros", *words]
    ran = subprocess.run(command, capture_output=True, cwd=tmp_path)
    if b"needs OpenGL" in ran.stderr:
        pytest.skip("needs OpenGL")
    assert ran.returncode == 0, ran.stderr
    about, *frames = ffmpeg.read_frames(str(tmp_path / "a:b c.mp4"))
    assert len(frames) == about["fps"] + 1
    pictures = np.array([np.frombuffer(frame, np.uint8) for frame in frames[::5]], dtype=int)
    assert (np.ptp(pictures, axis=0) > 50).mean() > 0.002


@pytest.mark.parametrize(
    ("successes", "trials", "interval"),
    [(19, 20, (0.7639, 0.9911)), (0, 10, (0.0, 0.2775)), (81, 263, (0.2553, 0.3662))],
)
def test_a_success_rate_has_wilsons_interval(successes, trials, interval):
    assert SuccessRate(successes, trials).interval == pytest.approx(interval, abs=1e-4)


@pytest.mark.slow
def test_a_batch_gives_each_seed_what_it_gives_alone(capsys, tmp_path):
    words = [
        "sim",
        "walker",
        "--seconds=1.5",
        "--json",
        "senses:=servo",
        "kick:=6",
        "kick_time:=.2",
    ]
    assert main([*words, "seed:=4", "--trials=2", f"--plot={tmp_path / 'paths.png'}"]) == 1
    batch = json.loads(capsys.readouterr().out)
    main([*words, "seed:=5"])
    alone = json.loads(capsys.readouterr().out)
    first, second = batch["runs"]
    assert (first["seed"], second["seed"], batch["trials"]) == (4, 5, 2)
    assert first["drift"] != second["drift"] == alone["drift"]
    assert batch["successes"] == 2 - first["fell"] - second["fell"] < 2
    assert (tmp_path / "paths.png").stat().st_size > 5000


def test_summing_up_in_stretches_gives_the_figures_of_the_whole_record(monkeypatch):
    monkeypatch.setattr(result, "_STRETCH", 100)
    monkeypatch.setattr(result, "_SHORTEST", 10)
    setup = load_setup("walker", {"gait": "trot", "cruise": [0.2, 0, 0.8]})
    robot, conditions, ticks = setup.robot(), TrialSettings(), []
    subject = (robot, setup.motion(robot))
    summed = result.summed_trial(
        subject, setup.settings, 3.5, conditions, watch=ticks.append, balance=True
    )
    whole = Trial(robot, conditions, ticks, fell=False)
    assert len(summed.tail.ticks) == 2 and whole.figures.steps > 10
    assert vars(summed.figures) == pytest.approx(vars(whole.figures))
    metrics = trial_balance(whole).summary_metrics()
    assert summed.stability == pytest.approx(metrics, rel=0.05, abs=1e-3)


@pytest.mark.slow
def test_a_long_trial_keeps_nothing_for_each_tick(monkeypatch):
    """The bounded stores are made small, to fill within seconds. A whole tick is 14 KB."""
    monkeypatch.setattr(result, "_STRETCH", 100)
    monkeypatch.setattr(result, "_SHORTEST", 10)
    monkeypatch.setattr(paths, "MOST_SEGMENTS", 8)
    monkeypatch.setattr(figures, "_LONGEST_LEAD_IN", 0.5)
    held = {}

    def weigh(self, now, state):
        tick = round(100 * now)
        if tick == 100:
            tracemalloc.start()
        elif tick % 50 == 0:
            gc.collect()  # Empties the free lists, whose untraced blocks would pass for growth.
            held[tick] = tracemalloc.get_traced_memory()[0]

    monkeypatch.setattr(Progress, "update", weigh)
    try:
        words = ["walker", "--seconds=15.3", "--json", "senses:=servo", "cruise:=[0.1,0,0.2]"]
        assert main(["sim", *words]) == 0
    finally:
        tracemalloc.stop()
    assert np.mean([held[tick + 500] - held[tick] for tick in (800, 900, 1000)]) < 500 * 40


def test_a_thinned_series_stays_short_and_even_and_keeps_its_ends():
    series = Thinned()
    for start in range(0, 100_000, 777):
        series.extend(range(start, start + 777))
    items = series.items()
    assert 500 < len(items) <= 1001 and (items[0], items[-1]) == (0, start + 776)
    assert len(set(np.diff(items[:-1]))) == 1


def test_a_routine_runs_to_its_end_and_its_outcome_is_the_status(capsys, tmp_path):
    (tmp_path / "nap.yaml").write_text("version: 1\nsteps: [wait: 0.3]")
    words = ["sim", "walker", "--json", f"routine:={tmp_path / 'nap.yaml'}"]
    assert main(words) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["routine"]["status"] == "succeeded" and 0.3 <= report["seconds"] < 2
    assert main([*words, "--seconds=0.1"]) == 1
