"""The `robocn` command as a shell sees it."""

import csv
import io
import os
import pty
import select
import signal
import subprocess
import sys
import xml.etree.ElementTree as ElementTree

import numpy as np
import pytest

from robocn_ros.cli.main import SUBCOMMANDS, main
from support.walks import Walk

ROBOCN = [sys.executable, "-m", "robocn_ros"]


@pytest.fixture
def robocn(capsys):
    def robocn(*words, status=0):
        result = main(list(map(str, words)))
        captured = capsys.readouterr()
        assert result == status, captured.err
        return captured.err if status else captured.out

    return robocn


def columns(text):
    header, *rows = csv.reader(io.StringIO(text))
    assert len(set(header)) == len(header)
    return dict(zip(header, np.array(rows, dtype=float).T, strict=True))


def test_the_overview_lists_every_subcommand_without_loading_any():
    code = "import sys, robocn_ros.cli.main as m; m.main(['-h']); sys.exit('numpy' in sys.modules)"
    text = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    for name in SUBCOMMANDS:
        assert f"\n  {name} " in text.stdout
    assert "Print the motion as CSV" in text.stdout


@pytest.mark.parametrize("name", SUBCOMMANDS)
def test_each_subcommand_has_help(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])
    assert capsys.readouterr().out.startswith(f"usage: robocn {name}")


def test_the_version_is_the_packages(robocn):
    assert robocn("--version").split()[1].count(".") == 2


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ("exprot walker", "did you mean export?"),
        ("export", "required: ROBOT"),
        ("export walker --seconds nan", "positive number of seconds"),
        ("export walker --seconds -1", "positive number of seconds"),
        ("export walker gait=trot", "written gait:=trot"),
        ("export walker --gait trot", "written gait:=trot"),
        ("export walker gait:=gallop", "gallop"),
        ("export walker viewer:=true", "viewer: no such setting"),
        ("export walker cruise:=[0.1, 0, 0]", "quote"),
        ("urdf nowhere.yaml", "nowhere.yaml: cannot be read"),
        ("urdf nowhere.urdf", "nowhere.urdf"),
        ("urdf walker urdf:=topic", "topic"),
        ("urdf \x1b[2J.yaml", r"\x1b[2J.yaml"),
    ],
)
def test_bad_input_exits_with_2_and_one_line(robocn, words, told):
    message = robocn(*words.split(), status=2)
    assert told in message
    assert message.startswith("robocn: ")
    assert message.count("\n") == 1


def test_settings_and_flags_come_in_any_order(robocn):
    first = robocn("export", "walker", "--seconds", 0.1, "rate:=50", "legs:=2")
    assert robocn("export", "legs:=4", "--seconds", 0.1, "rate:=50", "walker", "legs:=2") == first


def test_a_file_for_the_launch_serves_the_other_subcommands(robocn, tmp_path):
    path = tmp_path / "my.yaml"
    path.write_text("walker: {ros__parameters: {legs: 2, viewer: true, margin_warning: 0.01}}")
    assert robocn("urdf", path) == robocn("urdf", "biped")


def test_export_is_the_motion_from_standing_a_row_a_tick(robocn):
    table = columns(robocn("export", "walker", "--seconds", 2, "cruise:=[0.1,0,0]"))
    walk = Walk(cruise=[0.1, 0, 0])
    last = walk.go(2, 0.1)[-1]
    assert table["time"] == pytest.approx(np.arange(201) / 100)
    expected = {
        "time": 2,
        "phase": last.phase,
        "margin": last.margin,
        "zmp_margin": last.zmp_margin,
    }
    axes = ("x", "y", "z", "qx", "qy", "qz", "qw")
    for axis, value in zip(axes, last.base_position + last.base_orientation, strict=True):
        expected[f"base.{axis}"] = value
    for index, name in enumerate(walk.robot.joint_names):
        expected[name] = last.joint_positions[index]
        expected[f"{name}.command"] = last.motors.positions[index]
    for name, foot in zip(walk.robot.feet, last.feet, strict=True):
        expected |= {f"{name}.contact": int(foot.contact), f"{name}.load": foot.load}
    assert {name: values[-1] for name, values in table.items()} == pytest.approx(expected, abs=1e-8)
    assert table["base.x"][-1] > 0.03


def test_a_low_rate_samples_the_same_motion(robocn):
    slow, quick = (
        columns(robocn("export", "walker", "--seconds", 2, f"rate:={rate}")) for rate in (4, 20)
    )
    assert slow["base.x"] == pytest.approx(quick["base.x"][::5])


@pytest.mark.parametrize("smooth", ["true", "false"])
@pytest.mark.parametrize("name", ["biped", "bear", "spine", "hopper"])
def test_every_machine_exports_finite_numbers(robocn, name, smooth):
    table = columns(robocn("export", name, "--seconds", 0.3, f"smooth:={smooth}"))
    assert np.isfinite(list(table.values())).all()
    assert any(np.ptp(values) > 0 for column, values in table.items() if column != "time")


def test_names_from_a_urdf_stay_text_in_the_csv(robocn, tmp_path):
    robot = ElementTree.fromstring(robocn("urdf", "walker"))
    moving = [joint for joint in robot.findall("joint") if joint.get("type") != "fixed"]
    for joint, name in zip(moving, ["=1+1", 'a,"b"', "time", "genou é", "@x"], strict=False):
        joint.set("name", name)
    path = tmp_path / "mon robot é.URDF"
    path.write_bytes(ElementTree.tostring(robot))
    table = columns(robocn("export", path, "--seconds", 0.02))
    assert table.keys() >= {"'=1+1", "'=1+1.command", 'a,"b"', "time_", "genou é", "'@x"}
    assert table["time"].tolist() == [0, 0.01, 0.02]


@pytest.mark.parametrize(("ending", "status"), [("reader leaves", 0), ("ctrl-c", 130)])
def test_an_endless_export_streams_and_ends_quietly(ending, status):
    with subprocess.Popen(
        [*ROBOCN, "export", "walker", "--seconds", "1e8"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert process.stdout.readline().startswith(b"time,phase,base.x,")
            if ending == "ctrl-c":
                process.send_signal(signal.SIGINT)
                process.stdout.read()
            process.stdout.close()
            assert (process.wait(60), process.stderr.read()) == (status, b"")
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("words", "shown"),
    [("export walker --seconds 1e8", b" s of 1e+08"), ("check walker", b"rehearsing each gait")],
)
def test_long_work_shows_progress_on_a_terminal(words, shown):
    screen, terminal = pty.openpty()
    command = [*ROBOCN, *words.split()]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=terminal) as process:
        try:
            seen = b""
            while shown not in seen:
                assert select.select([screen], [], [], 60)[0], seen
                seen += os.read(screen, 1024)
        finally:
            process.kill()
            os.close(screen)
            os.close(terminal)


def test_a_full_disk_is_told():
    with open("/dev/full", "w") as full:
        result = subprocess.run([*ROBOCN, "urdf", "walker"], stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 2
    assert result.stderr.decode().splitlines() == ["robocn: [Errno 28] No space left on device"]
