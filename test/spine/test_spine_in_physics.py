"""Snakes in MuJoCo, against their no-slip model. Run with -s to see the figures."""

import numpy as np
import pytest

from robocn_ros.analysis.trial.paths import planned_path, true_path
from robocn_ros.analysis.trial.run import run_trial
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.locomotion.command import Command, Twist
from support.chains import CHAINS
from support.rigs import Rig

pytest.importorskip("mujoco")
slow = pytest.mark.slow


def figures(rig, twist, seconds, feedback="none", **conditions):
    """The figures over whole waves, after the first, in which it recovers from setting off.

    The plan moves at the command, so that is the no-slip speed.
    """
    order = Command(rig.settings, Twist(*twist))
    trial = run_trial(
        (rig.robot, rig.motion),
        rig.settings,
        seconds,
        lambda time: order,
        trial_settings=TrialSettings(**conditions),
        feedback=feedback,
    )
    phases = np.unwrap([state.phase for state in trial.states], period=1.0)
    waves = abs(phases - phases[0])
    assert waves[-1] > 2
    found = trial.between(*np.searchsorted(waves, [1, int(waves[-1])]) * rig.dt)
    print(f"\n{twist} {conditions}:", {name: round(v, 3) for name, v in vars(found).items()})
    assert not trial.fell and not trial.ticks[-1].state.notices
    return found


@pytest.mark.parametrize(
    "twist",
    [
        (0.2, 0, 0.3),
        pytest.param((0.2, 0, -0.3), marks=slow),
        pytest.param((0.06, 0, 0), marks=slow),
        pytest.param((-0.2, 0, 0), marks=slow),
    ],
)
def test_the_snake_makes_its_no_slip_speed_and_turns_both_ways(twist):
    found = figures(Rig("spine"), twist, 2 + 1.15 / abs(twist[0]))
    assert found.speed == pytest.approx(twist[0], rel=0.1)
    assert found.turn_rate == pytest.approx(twist[2], rel=0.15, abs=0.02)
    assert found.slip < 0.05 and found.odometry_error < 0.1


def test_the_heading_is_the_whole_bodys_and_not_its_wagging_heads():
    """While the wave grows the wheels skid, and the servos near the head give by 0.06 rad."""
    rig = Rig("spine", cruise=(0.1, 0, 0))
    trial = run_trial((rig.robot, rig.motion), rig.settings, 1.0, feedback="none")
    true = true_path(rig.robot, trial.states, trial.truths)
    assert true.headings == pytest.approx(planned_path(trial.states).headings, abs=0.02)


@slow
def test_an_imu_keeps_it_on_course_across_a_slope():
    found = figures(Rig("spine"), (0.2, 0, 0), 9, "imu", slope=0.09, slope_heading=1.57)
    assert found.speed == pytest.approx(0.2, rel=0.1) and found.drift < 0.05


@slow
def test_the_sidewinder_goes_sideways_without_wheels():
    found = figures(Rig("sidewinder"), (0, 0.05, 0), 12)
    assert found.sideways_speed == pytest.approx(0.05, rel=0.2)


@slow
@pytest.mark.parametrize(
    ("name", "settings", "twist", "least"),
    [
        ("root in the middle", {}, (0.15, 0, 0), 0.9),
        ("modules along z", {"gait": "sidewind", "lift": 0.04, "waves": 2}, (0, 0.05, 0), 0.5),
    ],
)
def test_a_users_chain_moves_from_its_urdf_alone(tmp_path, name, settings, twist, least):
    """Coarse square modules rock on their edges, so they sidewind well short of the model."""
    (path := tmp_path / "chain.urdf").write_text(CHAINS[name])
    found = figures(Rig("spine", urdf=str(path), **settings), twist, 14 if twist[1] else 10)
    made = found.sideways_speed if twist[1] else found.speed
    assert least < made / max(twist) < 1.1
