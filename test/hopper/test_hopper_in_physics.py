"""The hopper in MuJoCo, against the closed form. Run with -s to see the figures."""

import contextlib
import itertools
import math

import numpy as np
import pytest

from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.drivers.sim.simulators import open_simulator
from robocn_ros.locomotion.command import Mode
from robocn_ros.solvers import hop_timings
from support.rigs import Rig

pytest.importorskip("mujoco")

SAMPLE = 0.001  # s
CLIMB = 5.0  # s allowed for getting up to height


def simulate(rig, seconds, mode=lambda time: Mode.GO, sample=SAMPLE, **conditions):
    """Rows of time, the hull's true altitude, the spring's compression and the ground's force."""
    state, rows = rig.at(0), []
    free = state.base_position[2] + state.joint_positions[1]
    simulator = open_simulator("mujoco", rig.robot, state, None, TrialSettings(**conditions))
    with contextlib.closing(simulator):
        sensed = simulator.start()
        for tick in range(round(seconds / rig.dt)):
            time = tick * rig.dt
            state = rig.at(time, rig.dt * bool(tick), mode=mode(time), measurement=sensed)
            for _ in range(round(rig.dt / sample)):
                sensed = simulator.step(state.motors, sample)
                altitude = simulator.data.xpos[1][2] - free
                force = sensed.foot_forces.forces[0]
                rows.append((sensed.joints.stamp, altitude, sensed.joints.positions[1], force))
    return np.array(rows), state


def hops(rows, after=CLIMB):
    """Each whole hop's apex, depth and contact time."""
    time, altitude, compression, force = rows[rows[:, 0] > after].T
    landings = np.flatnonzero(np.diff(1 * (force > 0)) > 0)
    pieces = [slice(a, b) for a, b in itertools.pairwise(landings)]
    step = time[1] - time[0]
    return np.array(
        [(altitude[p].max(), compression[p].max(), step * (force[p] > 0).sum()) for p in pieces]
    ).T


@pytest.mark.parametrize("preset", ["hopper", pytest.param("ball", marks=pytest.mark.slow)])
def test_it_holds_its_apex_for_30_hops_with_the_closed_forms_contact_time_and_depth(preset):
    rig = Rig(preset)
    settings = rig.settings
    closed = hop_timings(
        height=settings.height, stiffness=settings.stiffness / settings.mass / 9.81
    )
    second = math.sqrt(9.81)
    apex, depth, contact = hops(simulate(rig, CLIMB + 32 * closed.cycle / second)[0])[:, :30]
    print(
        f"\n{preset}: apex {apex.min():.4f} to {apex.max():.4f} m for {settings.height};",
        f"depth {depth.mean():.4f} m for {closed.depth:.4f};",
        f"contact {contact.mean():.4f} s for {closed.contact / second:.4f}",
    )
    assert apex == pytest.approx([settings.height] * 30, rel=0.05)
    assert depth.mean() == pytest.approx(closed.depth, rel=0.02)
    assert contact.mean() == pytest.approx(closed.contact / second, rel=0.02)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "conditions"),
    [({}, {"command_delay": 0.02}), ({}, {"payload": 0.3}), ({"height": 0.4}, {})],
    ids=["late commands", "payload", "high"],
)
def test_it_holds_its_apex_in_conditions_that_it_is_not_told_of(settings, conditions):
    rig = Rig("hopper", **settings)
    apex = hops(simulate(rig, 22, sample=0.01, **conditions)[0], after=8)[0]
    print(f"\n{settings or conditions}: apex {apex.min():.4f} to {apex.max():.4f} m")
    assert len(apex) > 15 and apex == pytest.approx([rig.settings.height] * len(apex), rel=0.05)


def test_told_to_stand_it_damps_itself_to_rest():
    rig = Rig("hopper")
    rows, last = simulate(rig, 6, lambda time: Mode.GO if time < 3 else Mode.STAND, sample=0.01)
    assert rows[:, 1].max() > 0.14 and last.settled
    assert np.ptp(rows[-30:, 1]) < 0.001


@pytest.mark.slow
def test_a_drop_loses_about_its_restitution_and_comes_to_rest():
    rig = Rig("hopper", gait="drop")
    rows, last = simulate(rig, 10, sample=0.005)
    apex = hops(rows, after=0.5)[0]
    falling = apex[apex.argmax() :][:4]
    kept = np.sqrt(falling[1:] / falling[:-1])
    print(f"\ndrop from {falling[0]:.4f} m, keeping {kept.round(3)}")
    assert falling[0] == pytest.approx(0.15, rel=0.05) and last.settled
    assert kept == pytest.approx([0.8] * 3, abs=0.04)
