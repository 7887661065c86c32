"""`robocn check`, as a builder runs it."""

import json
import math
import re

import numpy as np
import pytest

from robocn_ros.cli.main import main
from robocn_ros.machines.loading import load_setup
from support.robot_files import ODD, file_of, robot_of, urdf_of
from support.walks import Walk, mean_twist


def check(capsys, *words, status=0):
    assert main(["check", *map(str, words)]) == status
    return capsys.readouterr().out


def test_the_figures_are_those_of_the_motion_at_that_speed(capsys):
    result = json.loads(check(capsys, "walker", "--json", "--no-trial"))
    assert (result["passed"], result["default_gait"], len(result["legs"])) == (True, "walk", 4)
    assert result["gaits"]["pace"]["max_speed"] == 0
    assert "cap, 0.52" in result["gaits"]["trot"]["limited_by"]["forward"]
    assert "show only" in result["gaits"]["pace"]["problems"][0]

    gait, walk = result["gaits"]["walk"], Walk()
    walk.go(8.0, 10.0)
    states = walk.go(4.0, 10.0)
    assert mean_twist(states)[0] == pytest.approx(gait["max_speed"], rel=0.03)
    assert gait["limited_by"]["forward"] in walk.says()
    assert min(state.margin for state in states) == pytest.approx(gait["margin"], abs=0.004)
    uses = [gait["joints"][name] for name in walk.robot.joint_names]
    speeds = np.abs([state.joint_velocities for state in states]).max(axis=0) / walk.robot.speed
    torques = np.abs([state.joint_efforts for state in states]).max(axis=0) / walk.robot.effort
    assert [use["speed"] for use in uses] == pytest.approx(speeds, abs=0.04)
    assert [use["torque"] for use in uses] == pytest.approx(torques, abs=0.04)


def test_the_speeds_are_those_of_the_chosen_control(capsys):
    servos, torque = (
        json.loads(check(capsys, "walker", f"control:={control}", "--json", "--no-trial"))
        for control in ("position", "torque")
    )
    unit = math.sqrt(9.81 * servos["hip_height"])
    assert servos["reactive"]["max_speed"] == pytest.approx(0.55 * unit, rel=0.02)
    assert torque["gaits"]["trot"]["max_speed"] == torque["reactive"]["max_speed"] > 1.5 * unit
    assert "flying trot" in torque["gaits"]["trot"]["limited_by"]["forward"]
    assert torque["gaits"]["pace"]["max_speed"] == 0


def test_it_says_from_where_the_robot_can_get_up(capsys, tmp_path):
    assert "can get up from its left side, right side" in check(capsys, "walker", "--no-trial")
    assert "cannot roll it off its" in check(capsys, file_of("cat", tmp_path), "--no-trial")
    assert "A biped cannot get up" in check(capsys, "biped", "--no-trial")


def test_a_trial_that_was_not_asked_for_is_not_blamed_on_mujoco(capsys):
    assert "No physics trial was run.\n" in check(capsys, "biped", "--no-trial")


def test_it_names_the_joint_that_binds_and_legs_that_cannot_sidestep(capsys, tmp_path):
    slow = re.sub('(name="c1_joint".*?velocity=)"9"', r'\1"5"', urdf_of("cat"))
    (path := tmp_path / "cat.urdf").write_text(slow.replace("head0", "head&#x9b;"))
    text = check(capsys, path, "--no-trial")
    assert re.search(r"walk +0\.0\d+ .* the velocity limit of c1_joint", text)
    assert "cannot sidestep" in text and "a turn is a skid" in text
    assert r"held still: head\x9b_joint" in text
    assert text.endswith("Passed: motors can follow gait walk.\n")


@pytest.mark.slow
def test_motors_too_weak_to_walk_fail_it_as_they_fail_configure(capsys, tmp_path):
    (path := tmp_path / "cat.urdf").write_text(urdf_of("cat").replace('"0.3"', '"0.01"'))
    result = json.loads(check(capsys, path, "--json", status=1))
    assert "effort limit of" in result["problems"][0]
    assert result["gaits"]["walk"]["max_speed"] == 0
    assert result["problems"] == Walk(path).motion.problems()


@pytest.mark.parametrize("setting", ["lift", "inset"])
def test_a_biped_with_no_clearance_fails_with_the_least_that_would_do(capsys, setting):
    text = check(capsys, "biped", f"{setting}:=0", "--no-trial", status=1)
    assert re.search(rf"FAILED.*{setting} of\s+0.003 m", text, re.DOTALL)


@pytest.mark.slow
def test_a_robot_that_falls_in_physics_fails(capsys, tmp_path):
    """Nothing but the trial knows of a keel that reaches below the feet."""
    pytest.importorskip("mujoco")
    keel = '<collision><geometry><box size="0.02 0.02 0.3"/></geometry></collision></link>'
    (path := tmp_path / "cat.urdf").write_text(urdf_of("cat").replace("</link>", keel, 1))
    result = json.loads(check(capsys, path, "--json", status=1))
    assert result["trial"]["fell"] and "fell after" in result["problems"][0]
    assert ":=" not in result["problems"][0]  # No setting lifts a keel, so none is offered.


@pytest.mark.slow
def test_a_fall_comes_with_settings_that_pass(capsys, tmp_path):
    pytest.importorskip("mujoco")
    skates = urdf_of("stiff_ankled_biped").replace("0.11 0.06 0.006", "0.11 0.012 0.006")
    (path := tmp_path / "skater.urdf").write_text(skates)
    failed = json.loads(check(capsys, path, "frequency:=2.5", "lift:=0.03", "--json", status=1))
    offered = re.findall(r"\S+:=\S+", failed["problems"][0])
    assert offered and "Passed" in check(capsys, path, *offered)


@pytest.mark.slow
def test_a_biped_with_no_ankle_roll_rocks_along_at_its_safe_speed(capsys, tmp_path):
    pytest.importorskip("mujoco")
    trial = json.loads(check(capsys, file_of("stiff_ankled_biped", tmp_path), "--json"))["trial"]
    assert trial["speed"] == pytest.approx(trial["command"], rel=0.12) and trial["slip"] < 0.1


def test_motors_that_are_too_weak_fail_with_the_setting_that_says_otherwise(capsys, tmp_path):
    path = file_of("cat", tmp_path)
    result = json.loads(check(capsys, path, "joint_effort:=0.01", "--json", status=1))
    assert re.search("exceeds the effort limit.*set joint_effort", result["problems"][0])


def test_a_crawl_is_not_a_silent_pass(capsys, tmp_path):
    words = file_of("cat", tmp_path), "joint_speed:=1", "--no-trial"
    assert re.search(r"CAUTION\s+It will crawl.*velocity limit", check(capsys, *words))


@pytest.mark.parametrize("gait", [pytest.param("walk", marks=pytest.mark.slow), "trot"])
def test_asking_for_more_lift_never_gives_less(gait):
    walk = Walk(gait=gait)
    asked = [0.05, 0.1, 0.12, 0.14, 0.3]
    lifts = [walk.motion.resolved(walk.settings.updated(lift=lift))["lift"] for lift in asked]
    assert lifts == sorted(lifts)
    assert lifts[0] == 0.05 and 0.08 < lifts[-1] < 0.3


def test_an_unknown_gait_lists_those_that_this_robot_can_do(capsys, tmp_path):
    assert main(["check", str(file_of("cat", tmp_path)), "gait:=tripod"]) == 2
    assert "one of stand, walk, creep, trot, custom, not 'tripod'" in capsys.readouterr().err


@pytest.mark.slow
def test_six_legs_have_tripod_and_wave_gaits(capsys, tmp_path):
    gaits = json.loads(check(capsys, file_of("hexapod", tmp_path), "--json", "--no-trial"))["gaits"]
    assert gaits["tripod"]["max_speed"] > gaits["wave"]["max_speed"] > 0


def test_written_settings_give_the_same_robot_and_the_plot_is_drawn(capsys, tmp_path):
    pytest.importorskip("matplotlib")
    urdf = tmp_path / "my: biped.urdf"
    urdf.write_text(urdf_of("little_biped").replace("left_sole", "$x^{ #, [no]"))
    saved, plot = tmp_path / "biped.yaml", tmp_path / "biped.png"
    check(capsys, urdf, "lift:=0.02", "--no-trial", "--write", saved, "--plot", plot)
    assert plot.read_bytes().startswith(b"\x89PNG")
    assert "# walk: frequency" in saved.read_text()
    setup = load_setup(str(saved))
    assert (setup.settings.lift, setup.settings.feet) == (0.02, ("$x^{ #, [no]", "right_sole"))
    assert setup.robot().stance == pytest.approx(load_setup(str(urdf)).robot().stance)

    before = urdf.read_text(), saved.read_text()
    check(capsys, urdf, "--write", urdf, status=2)
    check(capsys, saved, "--write", saved, status=2)
    assert (urdf.read_text(), saved.read_text()) == before


def test_the_spine_is_checked_at_the_speed_it_reaches(capsys):
    gait = json.loads(check(capsys, "spine", "--json"))["gaits"]["slither"]
    assert gait["joints"]["yaw_1"]["torque"] is None
    snake = Walk("spine", dt=0.05)
    snake.go(8.0, 5.0)
    first, *_, last = snake.go(8.0, 5.0)
    speed = math.dist(first.footprint[:2], last.footprint[:2]) / (last.time - first.time)
    assert gait["max_speed"] == pytest.approx(speed, rel=0.05)


def test_the_spines_torque_is_reported_as_not_known(capsys, tmp_path):
    pytest.importorskip("matplotlib")
    text = check(capsys, "spine", "segments:=4", "--plot", tmp_path / "spine.svg")
    assert "torque, which is not modelled" in text and re.search(r"yaw_1 +\d+ +\d+ +-", text)


def test_the_hopper_passes_and_its_exact_motion_does_not(capsys):
    assert re.search(r"thrust +\d+ +\d+ +\d+", check(capsys, "hopper"))
    assert "FAILED" in check(capsys, "hopper", "smooth:=false", status=1)


def test_the_hopper_is_checked_at_its_full_height(capsys):
    use = json.loads(check(capsys, "hopper", "--json"))["gaits"]["hop"]["joints"]["thrust"]
    hopper = Walk("hopper")
    hopper.go(8.0)
    force = max(abs(state.joint_efforts[0]) for state in hopper.go(2.0))
    assert use["torque"] == pytest.approx(force / hopper.robot.effort[0], rel=0.1)


@pytest.mark.parametrize("name", ODD)
def test_joint_use_has_a_row_for_each_leg_motor_and_none_for_a_passive_joint(
    capsys, tmp_path, name
):
    robot, file = robot_of(name), file_of(name, tmp_path)
    table = check(capsys, file, "--no-trial").split("Joint use")[1].split("\n\n")[0]
    rows = {line.split()[0] for line in table.splitlines()[2:]}
    in_legs = {robot.joint_names[joint] for leg in robot.legs for joint in leg.joints}
    motors = {robot.joint_names[joint] for joint in np.flatnonzero(robot.actuated)}
    assert in_legs & motors <= rows <= motors
    assert rows == motors or "five_bar" not in name  # Half of those are on side branches.
