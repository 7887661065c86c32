"""Calibration files, and the map that they give from joints to servos."""

import dataclasses
import os
import re

import numpy as np
import pytest

from robocn_ros.config.share import share_directory
from robocn_ros.core.errors import InputError
from robocn_ros.drivers.servos.calibration import BusSettings, Calibration, Servo
from robocn_ros.drivers.servos.calibration_file import read_calibration, write_calibration
from robocn_ros.drivers.servos.checks import gait_poses
from robocn_ros.drivers.servos.linkage import Linkage
from robocn_ros.machines.loading import load_setup
from support.servo_robot import mountings, walker

CLEAN = """\
version: 1
bus: feetech
port: adapter
joints:
  hip: {id: 1, sign: 1, zero: 0.02, range: [-1, 1]}
  knee: {id: 2, sign: -1, zero: -0.5, ratio: 2, range: [0, 1.5], mix: {hip: 1}}
"""


def read(folder, text):
    path = folder / "calibración 1.yml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_calibration(path)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-16"),
        f"# 90° à gauche\n{CLEAN}".encode("latin-1"),
        CLEAN.replace("0.02", "2e-2").replace("feetech", "Feetech").replace("n: 1,", "n: +1,"),
        CLEAN.replace("id: 1", "id: 01").replace("version: 1", "version: '1'"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, text):
    assert read(tmp_path, text) == Calibration(
        BusSettings(bus="feetech", port="adapter"),
        {"hip": Servo(1, 1, 0.02, (-1, 1)), "knee": Servo(2, -1, -0.5, (0, 1.5), 2, {"hip": 1})},
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("id: 2", "id: 1", ":6: knee: id 1 is also that of hip, on line 5"),
        ("knee:", "hip:", ":6: hip is repeated"),
        ("version: 1\n", "", "is not a calibration file"),
        ("version: 1", "version: 2", ":1: version 2 is unknown"),
        ("feetech", "fetech", ":2: bus: .*did you mean feetech"),
        ("port:", "prot:", ":3: prot: no such setting .did you mean port"),
        ("zero: 0.02", "zeor: 0.02", ":5: hip: zeor is not a key .*did you mean zero"),
        ("zero: 0.02", "zero: .nan", ":5: hip: zero must be a number"),
        ("zero: 0.02", "zero: 45", ":5: hip: zero .*if that is degrees, write 0.7854"),
        ("zero: 0.02", "zero: 0,02", ":5: zero: 0,02 has a decimal comma"),
        ("[-1, 1]", "[-60, 60]", r":5: hip: range must be .*\(rad\)"),
        ("[-1, 1]", "[1, -1]", ":5: hip: range must have the smaller value first"),
        ("sign: 1", "sign: 0", ":5: hip: sign must be one of 1, -1"),
        ("id: 1", "id: 254", ":5: hip: id must be a whole number from 0 to 252"),
        ("{hip: 1}", "{knee: 1}", ":6: knee: mix must give a factor for each other joint"),
        ("feetech", "pca9685", ":5: hip: channel is missing.*travel is missing"),
        ("0.02", "\0\0\0\0", ":5: is not text"),
    ],
)
def test_a_corrupt_file_is_refused_with_the_cause_and_the_line(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, CLEAN.replace(old, new))


def test_a_file_cut_short_anywhere_is_refused(tmp_path):
    whole = Calibration(BusSettings(port="adapter", max_speed=12.5), mountings())
    write_calibration(tmp_path / "whole.yaml", whole)
    text = (tmp_path / "whole.yaml").read_text().rstrip()
    assert read(tmp_path, text) == whole
    for length in [*range(0, 500, 3), *range(len(text) - 100, len(text))]:
        with pytest.raises(InputError):
            Linkage(read(tmp_path, text[:length]), walker())


def test_names_stay_text_through_saving(tmp_path):
    names = ["no", "1e3", "a: {b}", "#x\nversion: 2", "<<", "épaule"]
    servos = {name: Servo(16 + n, mix={names[n - 1]: 0.5}) for n, name in enumerate(names)}
    saved = Calibration(BusSettings(bus="pca9685", port="1", boards=(0x40, 0x41)), servos)
    write_calibration(tmp_path / "c.yaml", saved)
    assert read_calibration(tmp_path / "c.yaml") == saved


def test_saving_keeps_the_previous_file_and_a_failed_save_loses_nothing(tmp_path, monkeypatch):
    path = tmp_path / "c.yaml"
    path.write_text(CLEAN)
    changed = Calibration(BusSettings(port="other"), mountings())
    write_calibration(path, changed)
    assert (tmp_path / "c.yaml.bak").read_text() == CLEAN

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(InputError, match="no space left"):
        write_calibration(path, Calibration(changed.settings), backup=False)
    assert read_calibration(path) == changed
    assert sorted(os.listdir(tmp_path)) == ["c.yaml", "c.yaml.bak"]


def test_calibrating_again_and_again_keeps_the_users_comments(tmp_path):
    text = f"# Rex, épaule gauche\n{CLEAN}".replace("]}\n", "]}  # worn gear\n", 1)
    text = text.replace("joints:", "baud: 1000000  # the usual\njoints:") + "# the end\n"
    path = tmp_path / "calibración 1.yml"
    saved = read(tmp_path, text.replace("\n", "\r\n").encode("cp1252"))
    for zero in (0.1, 0.2):
        servos = {**saved.servos, "hip": Servo(1, zero=zero), "tail": Servo(3)}
        write_calibration(path, changed := Calibration(saved.settings, servos))
        assert read_calibration(path) == changed
    for file in (path, tmp_path / f"{path.name}.bak"):
        comments = re.findall("#.*", file.read_text(encoding="utf-8"))
        assert comments == re.findall("#.*", text)


def linkage(**changes):
    servos = mountings()
    for name, values in changes.items():
        servos[name] = dataclasses.replace(servos.get(name, Servo(99)), **values)
    return Linkage(Calibration(BusSettings(), servos), walker())


def test_a_geared_knee_driven_from_the_hip_follows_both_joints():
    _, hip, knee = walker().joint_names[:3]
    mixed = linkage(**{knee: {"sign": -1, "zero": 0.1, "ratio": 2.0, "mix": {hip: 0.5}}})
    joints = walker().stance.copy()
    joints[1:3] = 0.4, -0.7
    angles = mixed.to_servos(joints)
    assert angles[2] == pytest.approx(0.1 - 2 * (-0.7 + 0.5 * 0.4))
    assert mixed.to_joints(angles) == pytest.approx(joints)
    assert mixed.to_joint_speeds(np.eye(12)[2])[:3] == pytest.approx([0, 0, -0.5])


def test_the_robot_to_plan_for_is_as_fast_as_its_servos_may_be_told_to_turn():
    _, hip, knee = walker().joint_names[:3]
    mixed = linkage(**{knee: {"ratio": 2.0, "mix": {hip: 0.5}}})
    speed = mixed.slowed_robot().speed
    assert walker().speed.min() > 8 and speed[0] == pytest.approx(8)
    assert abs(mixed.to_servo_speeds(speed)[2]) == pytest.approx(8, rel=1e-6)


def test_a_calibration_that_does_not_match_the_robot_is_refused():
    _, hip, knee = walker().joint_names[:3]
    with pytest.raises(InputError, match="same sum of joints"):
        linkage(**{knee: {"mix": {hip: 1}}, hip: {"mix": {knee: 1}}})
    with pytest.raises(InputError, match=f"mix of {knee} names {hip}x.*did you mean.*names tail"):
        linkage(**{knee: {"mix": {f"{hip}x": 1}}, "tail": {}})


def test_the_example_holds_the_walkers_gait_and_a_narrower_range_does_not():
    setup = load_setup("walker")
    poses = gait_poses(walker(), setup.motion(walker()), setup.settings)
    example = read_calibration(share_directory() / "config/servos/walker.yaml")
    assert Linkage(example, walker()).misfits(poses) == []
    hip = walker().joint_names[1]
    standing = sorted([walker().stance[1], walker().rest[1]])
    (misfit,) = linkage(**{hip: {"range": (standing[0] - 0.05, standing[1] + 0.05)}}).misfits(poses)
    assert misfit.startswith(f"{hip} (id 2) has the range")
