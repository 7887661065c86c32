"""Getting up, and staying up on soles, in MuJoCo with a real robot's senses."""

import math

import numpy as np
import pytest

from robocn_ros.analysis.trial.run import run_trial
from robocn_ros.core.state import Behaviour
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.locomotion.command import Twist
from robocn_ros.locomotion.recovery.fall import up_in_body
from robocn_ros.machines.loading import load_setup
from support.robot_files import PUBLISHED, published_file

pytest.importorskip("mujoco")
slow = pytest.mark.slow


def trial(name, control, seconds, operator=None, speed=0.0, reactive=None, **conditions):
    """`speed` and `kick` are in units of √(g·L), and `terrain_height` in L."""
    source = str(published_file(name)) if name in PUBLISHED else name
    setup = load_setup(
        source, {"control": control, **({"reactive": False} if reactive is False else {})}
    )
    robot = setup.robot()
    size = robot.standing_height
    unit = math.sqrt(9.81 * size)
    for key, scale in (("kick", unit), ("terrain_height", size)):
        if key in conditions:
            conditions[key] *= scale
    senses = "torque" if control == "torque" else "servo"
    return run_trial(
        (robot, setup.motion(robot)),
        setup.settings.updated(cruise=(speed * unit, 0, 0), cmd_vel_timeout=0),
        seconds,
        trial_settings=TrialSettings(senses=senses, friction=0.8, **conditions),
        operator=operator,
        through_falls=operator is not None,
    )


@pytest.mark.parametrize(
    ("name", "control", "lying"),
    [
        ("walker", "position", "left"),
        pytest.param("walker", "torque", "right", marks=slow),
        pytest.param("go2", "torque", "back", marks=slow),
        pytest.param("a1", "position", "back", marks=slow),
    ],
)
def test_it_gets_up_in_twelve_seconds_and_walks_on(name, control, lying):
    tasks, up = [], []

    def operator(run):
        if not tasks and run.time > 0.5:
            assert run.last.state.behaviour is Behaviour.FALLEN
            tasks.append(run.loop.arbiter.stand())
        elif tasks and tasks[0].done and not up:
            up.append(run.last.truth)
            run.loop.arbiter.drive(Twist(0.1))
        return bool(up) and run.time > up[0].time + 3.0

    run = trial(name, control, 16, operator, start_pose=lying)
    assert tasks[0].succeeded and up[0].time < 12.5 and not run.fell
    assert up[0].base_position[2] > 0.85 * run.robot.standing_height
    assert math.dist(up[0].base_position, run.truths[-1].base_position) > 0.1


@pytest.mark.parametrize(
    ("name", "control"),
    [("walker", "position"), pytest.param("go2", "torque", marks=slow)],
)
def test_after_an_emergency_stop_it_rises_gently_from_where_it_lies(name, control):
    def operator(run):
        if 0.3 < run.time < 0.35:
            run.simulator.release()
        elif 2.0 < run.time < 2.05:
            run.simulator.start()

    run = trial(name, control, 6.5, operator)
    size, armed = run.robot.standing_height, [truth for truth in run.truths if truth.time > 2.0]
    assert armed[0].base_position[2] < 0.6 * size
    assert min(up_in_body(run.robot, truth)[2] for truth in armed) > 0.9
    assert max(truth.linear_velocity[2] for truth in armed) < 0.35 * math.sqrt(9.81 * size)
    assert armed[-1].base_position[2] > 0.85 * size
    assert run.ticks[-1].state.behaviour is Behaviour.STAND


def test_a_biped_steps_out_of_a_kick_that_fells_it_without_feedback():
    kick = {"speed": 0.08, "kick": 0.3, "kick_time": 1.6, "kick_heading": math.pi}
    assert trial("biped", "position", 4, reactive=False, **kick).fell
    assert not trial("biped", "position", 4, **kick).fell


@slow
def test_a_standing_biped_takes_steps_when_it_must_and_then_stands_again():
    run = trial("biped", "position", 6, kick=0.25, kick_time=1.0, kick_heading=0.3)
    assert not run.fell and run.figures.steps >= 2
    assert run.ticks[-1].state.behaviour is Behaviour.STAND and run.states[-1].settled
    left, right = run.truths[-1].foot_positions
    assert np.linalg.norm(left - right) == pytest.approx(0.1, abs=0.025)


@slow
@pytest.mark.parametrize("control", ["position", "torque"])
def test_the_biped_crosses_a_kerb_that_it_has_not_seen(control):
    run = trial("biped", control, 17, speed=0.08, terrain="kerb", terrain_height=0.04)
    assert not run.fell
    assert run.truths[-1].base_position[0] > run.trial_settings.course(run.robot).finish
