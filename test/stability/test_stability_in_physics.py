"""The estimates against MuJoCo's truth. `-s` prints the figures that docs/stability.md gives."""

import dataclasses
import functools
import json
import math

import numpy as np
import pinocchio as pin
import pytest

from robocn_ros import stability
from robocn_ros.analysis.trial.run import run_trial
from robocn_ros.cli.main import main
from robocn_ros.core.measurement import Measurement
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.drivers.sim.simulators import open_simulator
from robocn_ros.estimation.balance import BalanceEstimator
from robocn_ros.locomotion.command import Command
from robocn_ros.machines.loading import load_setup
from support.robot_files import published_file
from support.stepping import stepped

mujoco = pytest.importorskip("mujoco")

MISSING = {"forces and imu": (), "imu": ("foot_forces",), "joints alone": ("foot_forces", "imu")}


def setup_of(name, **overrides):
    return load_setup(str(published_file(name)) if name == "a1" else name, overrides)


@functools.cache
def walked(name):
    """Each tick of a walk, with the centre of mass that MuJoCo itself computed."""
    # Forces are sampled at the end of each held command, which reads high at a low rate.
    setup = setup_of(name, cruise=[0.1, 0, 0], rate=200)
    robot = setup.robot()
    trial = run_trial((robot, setup.motion(robot)), setup.settings, 5)
    assert not trial.fell
    assert trial.figures.steps > 8
    engine = open_simulator("mujoco", robot, trial.ticks[0].state)
    names = [f"joint{index}" for index in range(len(robot.joint_names))]
    addresses = [engine.model.joint(name).qposadr[0] for name in names]
    centres = []
    for tick in trial.ticks:
        x, y, z, w = tick.truth.base_orientation
        engine.data.qpos[:7] = *tick.truth.base_position, w, x, y, z
        engine.data.qpos[addresses] = tick.measurement.joints.positions
        mujoco.mj_kinematics(engine.model, engine.data)
        mujoco.mj_comPos(engine.model, engine.data)
        centres.append(engine.data.subtree_com[1].copy())
    return robot, list(zip(trial.ticks, centres, strict=True))


def pose(of):
    return pin.XYZQUATToSE3(np.array([*of.base_position, *of.base_orientation]))


def errors(name, sensors):
    """The centre of mass's worst error, the mean force in weights, and the ZMP's RMS error."""
    robot, ticks = walked(name)
    estimator, rows = BalanceEstimator(robot), []
    for tick, centre in ticks:
        truth = tick.truth
        seen = dataclasses.replace(tick.measurement, **dict.fromkeys(MISSING[sensors]))
        state = estimator.update(truth.time, seen)
        if truth.time < 1:
            continue
        # No sensor tells where on the floor the robot is, so place and heading are the truth's.
        offset = pose(truth) * pose(state).inverse()
        turn = pin.rpy.rpyToMatrix(0, 0, pin.rpy.matrixToRpy(offset.rotation)[2])
        shift = np.subtract(truth.base_position, turn @ state.base_position) * (1, 1, 0)
        pushes = truth.contact_forces[:, 2]
        pressure = pushes @ truth.contact_points / pushes.sum()
        rows.append(
            (
                np.linalg.norm(turn @ state.com + shift - centre),
                state.extras["ground_force"] / (robot.mass * 9.81),
                np.linalg.norm((turn @ (*state.zmp, 0) + shift - pressure)[:2]),
            )
        )
    com, force, zmp = np.array(rows).T
    result = com.max(), force.mean(), math.sqrt((zmp**2).mean())
    print(
        f"\n{name}, {sensors}: {1e3 * result[0]:.1f} mm, {result[1]:.1%}, {1e3 * result[2]:.1f} mm"
    )
    return result


@pytest.mark.parametrize("name", ["walker", pytest.param("a1", marks=pytest.mark.slow)])
def test_a_walking_quadruped_is_measured_truly(name):
    com, force, zmp = errors(name, "forces and imu")
    robot, ticks = walked(name)
    pushes = [tick.truth.contact_forces[:, 2].sum() for tick, _ in ticks if tick.truth.time >= 1]
    assert com < 0.001
    assert force == pytest.approx(np.mean(pushes) / (robot.mass * 9.81), abs=0.005)
    assert zmp < 0.010


@pytest.mark.slow
@pytest.mark.parametrize("name", ["walker", "a1"])
@pytest.mark.parametrize(("sensors", "zmp_bound"), [("imu", 0.02), ("joints alone", 0.05)])
def test_fewer_sensors_give_a_rougher_estimate(name, sensors, zmp_bound):
    com, force, zmp = errors(name, sensors)
    assert com < 0.004
    assert force == pytest.approx(1, abs=0.02)
    assert zmp < zmp_bound


@pytest.mark.parametrize(
    ("name", "degrees"),
    [
        ("walker", 90),
        pytest.param("walker", 0, marks=pytest.mark.slow),
        pytest.param("a1", 90, marks=pytest.mark.slow),
        pytest.param("a1", -130, marks=pytest.mark.slow),
        pytest.param("biped", 180, marks=pytest.mark.slow),
    ],
)
def test_a_rigid_robot_tips_at_the_predicted_angle(name, degrees):
    setup, downhill = setup_of(name, joint_stiffness=0), math.radians(degrees)
    robot = setup.robot()
    standing = stepped(setup.motion(robot), 0, 0, Command(setup.settings), Measurement())
    engine = open_simulator("mujoco", robot, standing, 5000.0, TrialSettings(friction=3))
    engine.start()
    state = BalanceEstimator(robot).update(0.5, engine.step(None, 0.5))
    corners = [(x, y, 0.0) for x, y in state.support]
    predicted = math.degrees(stability.tip_angle(state.com, corners, towards=downhill))
    assert state.extras["tip_angle"] <= math.radians(predicted) + 1e-3

    # The floor tilts by a degree a second, until the body has turned by a degree on it.
    first, slope = pose(engine.truth()).rotation, 0.0
    while np.linalg.norm(pin.log3(pose(engine.truth()).rotation @ first.T)) < math.radians(1):
        slope += 0.05
        engine.set_slope(math.radians(slope), downhill + math.pi)
        engine.step(None, 0.05)
    print(f"\n{name} towards {degrees}°: predicted {predicted:.1f}°, tipped at {slope:.1f}°")
    assert slope == pytest.approx(predicted, abs=1.5)


def test_sim_reports_the_summary_and_draws_it(tmp_path, capsys):
    pytest.importorskip("matplotlib")
    words = ["sim", "walker", "--seconds", "3", "--json", "cruise:=[0.1,0,0]", "payload:=1"]
    assert main([*words, "--plot", str(tmp_path / "run.svg")]) == 0
    summary = json.loads(capsys.readouterr().out)["stability"]
    weight = (setup_of("walker").robot().mass + 1) * 9.81
    assert summary["mean_ground_reaction_force"] == pytest.approx(weight, rel=0.02)
    assert weight / 4 < summary["peak_contact_force"] < summary["peak_ground_reaction_force"]
    assert summary["min_tip_over_margin"] < summary["mean_tip_over_margin"] < 0.11
    assert 0.03 < summary["mean_speed"] < 0.11
    assert summary["airborne_fraction"] == 0
    picture = (tmp_path / "run.svg").read_text()
    for label in ("margin (mm)", "ZMP", "normal force (N)", "front_left_foot"):
        assert label in picture


@pytest.mark.slow
@pytest.mark.parametrize("name", ["biped", "spine", "hopper"])
def test_every_kind_of_machine_has_a_summary_and_a_plot(name, tmp_path, capsys):
    pytest.importorskip("matplotlib")
    assert main(["sim", name, "--seconds", "4", "--json", "--plot", str(tmp_path / "a.png")]) == 0
    summary = json.loads(capsys.readouterr().out)["stability"]
    assert all(map(math.isfinite, summary.values()))
    assert (summary["airborne_fraction"] > 0.3) == (name == "hopper")
    assert (tmp_path / "a.png").stat().st_size > 20_000


@pytest.mark.parametrize(("name", "told"), [("run.xyz", ".png"), ("nowhere/run.png", "no folder")])
def test_a_plot_that_cannot_be_written_is_refused_before_the_run(name, told, tmp_path, capsys):
    assert main(["sim", "walker", "--seconds", "3000", "--plot", str(tmp_path / name)]) == 2
    assert told in capsys.readouterr().err
