"""The smooth spine follows cmd_vel within its limits, on built-in bodies and on users' chains."""

import math
import random

import numpy as np
import pinocchio as pin
import pytest

from robocn_ros.core.errors import RobotError
from robocn_ros.core.measurement import ImuReading, JointReading, Measurement
from robocn_ros.locomotion.command import Mode
from support.chains import ALTERNATING, CHAINS, YAWS, chain_urdf
from support.rigs import Rig, said

PRESETS = ["spine", "fish", "sidewinder"]


@pytest.fixture
def rig_of(tmp_path):
    def build(name, **settings):
        if name in PRESETS:
            return Rig(name, **settings)
        (path := tmp_path / "chain.urdf").write_text(CHAINS.get(name, name))
        if name in ("alternating", "modules along z"):
            settings = {"gait": "sidewind", "lift": 0.02, "waves": 2, **settings}
        return Rig("spine", urdf=str(path), **settings)

    return build


def mean_twist(rig, states):
    x, y, heading = np.array([state.footprint for state in states]).T
    heading, seconds = np.unwrap(heading), (len(states) - 1) * rig.dt
    own = (np.diff(x + 1j * y) * np.exp(-1j * heading[1:])).sum() / seconds
    return own.real, own.imag, (heading[-1] - heading[0]) / seconds


@pytest.mark.parametrize(
    ("name", "twist"),
    [
        ("spine", (0.1, 0, 0)),
        ("spine", (-0.15, 0, 0.2)),
        ("spine", (0.2, 0, -0.5)),
        ("fish", (0.15, 0, 0.2)),
        ("sidewinder", (0, 0.05, 0.02)),
        ("sidewinder", (0, -0.05, 0)),
        ("root in the middle", (0.1, 0, 0.1)),
        ("alternating", (0, 0.05, 0)),
    ],
)
def test_odometry_follows_the_command(rig_of, name, twist):
    rig = rig_of(name, rate=25)
    rig.run(4, twist)
    states = rig.run(15, twist)
    laps = np.flatnonzero(abs(np.diff([state.phase for state in states])) > 0.5)
    axis, made = (1 if twist[1] else 0), mean_twist(rig, states[laps[0] : laps[-1] + 1])
    assert made[axis] == pytest.approx(twist[axis], rel=0.03)
    assert made[2] == pytest.approx(twist[2], rel=0.05, abs=0.003)
    assert not states[-1].notices


def test_wheels_roll_along_the_floor_and_hardly_slide():
    rig = Rig("spine")
    rig.run(3, (0.2, 0, 0))
    states = rig.run(2, (0.2, 0, 0))[::2]
    for wheel in ("wheel_0_left", "wheel_6_right", "wheel_11_left"):
        poses = [rig.link(state, wheel) for state in states]
        rim = [pose.actInv(pose.translation * (1, 1, 0)) for pose in poses]
        slid = sum(
            np.linalg.norm((after.act(point) - before.act(point))[:2])
            for before, after, point in zip(poses, poses[1:], rim, strict=False)
        )
        assert slid < 0.05 * 0.4


@pytest.mark.parametrize(
    "name",
    PRESETS
    + [pytest.param(name, marks=pytest.mark.slow) for name in ("narrow and slow", "alternating")],
)
def test_random_commands_and_changes_keep_limits_and_smooth_velocities(rig_of, name):
    rig, rng = rig_of(name, rate=50), random.Random(name)
    ranges = {"amplitude": (0, 0.9), "waves": (0.5, 2.5), "taper": (-1, 1), "turn": (-3, 3)}
    states = [rig.at(0)]
    for _ in range(14):
        changed = rng.choice(list(ranges))
        rig.change(**{changed: rng.uniform(*ranges[changed])})
        if rig.settings.lift:
            rig.change(gait=rng.choice(["slither", "sidewind"]), lift=rng.uniform(0.005, 0.03))
        twist = [rng.choice([0.1, 1, 20]) * rng.uniform(-1, 1) for _ in range(3)]
        mode = rng.choice([Mode.GO] * 5 + [Mode.STAND])
        states += rig.run(rng.uniform(0.1, 2), twist, mode=mode)
        rig.assert_sound(states[-1])
    rig.assert_within_limits(states)
    assert 0.001 < rig.sharpest_bend(states) < 0.1


@pytest.mark.parametrize("name", PRESETS)
def test_the_wave_grows_from_a_straight_body_and_dies_away(name):
    rig = Rig(name, rate=50)
    motors, cruise = rig.robot.actuated, rig.settings.cruise
    assert rig.at(0).settled and not rig.at(0).joint_positions.any()
    going = rig.run(4, cruise)
    assert abs(going[0].motors.positions[motors]).max() < 1e-3
    assert abs(going[-1].motors.positions[motors]).max() > 0.1 and not going[-1].settled
    stopping = rig.run(5)
    assert stopping[-1].settled and not stopping[-1].motors.positions[motors].any()
    assert stopping[-1].footprint == pytest.approx(stopping[-2].footprint)
    for state in (going + stopping)[::25]:
        rig.assert_sound(state)


def test_too_much_speed_is_scaled_down_along_the_same_curve():
    rig = Rig("spine", rate=50)
    rig.run(5, (5, 0, 5))
    states = rig.run(6, (5, 0, 5))
    forward, _, turning = mean_twist(rig, states)
    assert 0.2 < forward < 1 and turning / forward == pytest.approx(1, rel=0.1)
    assert "speed is held" in said(states[-1])


@pytest.mark.parametrize(
    ("settings", "twist", "told"),
    [
        ({}, (0, 0, 1), "cannot turn on the spot"),
        ({}, (0.1, 0.1, 0), "vy is ignored"),
        ({}, (0.05, 0, 3), "turn is held"),
        ({"amplitude": 0}, (0.1, 0, 0), "goes nowhere"),
        ({"frequency": 0.1}, (0.3, 0, 0), "by frequency"),
        ({"segments": 4, "waves": 2, "amplitude": 0.9}, (0.1, 0, 0), "amplitude is held"),
    ],
)
def test_what_cannot_be_done_is_told(settings, twist, told):
    assert told in said(Rig("spine", **settings).run(0.05, twist)[-1])


def test_a_clock_jump_repeats_the_pose():
    rig = Rig("spine")
    before = rig.run(2, (0.2, 0, 0))[-1]
    after = rig.at(-50, 0, (0.2, 0, 0))
    assert (after.motors.positions == before.motors.positions).all()
    assert after.base_position == before.base_position


def test_activation_ramps_from_the_measured_pose_before_setting_off():
    rig = Rig("spine")
    motors = rig.robot.actuated
    found = Measurement(JointReading(0, np.where(motors, 0.5, 0.0)))
    states = [rig.at(0, measurement=found), *rig.run(0.8, (0.1, 0, 0), measurement=found)]
    assert states[0].motors.positions[motors] == pytest.approx(0.5)
    assert states[-1].footprint == (0, 0, 0) and not states[-1].settled
    states += rig.run(3, (0.1, 0, 0), measurement=found)
    assert states[-1].footprint[0] > 0.05 and rig.sharpest_bend(states) < 0.02


def test_odometry_turns_with_an_imu_on_any_link_and_a_silent_one_is_told():
    rig = Rig("spine", rate=25)

    def hear(yaw):
        attitude = pin.Quaternion(pin.rpy.rpyToMatrix(0, 0, yaw)).coeffs()
        imu = ImuReading(rig.time, tuple(attitude), (0, 0, 0), (0, 0, 9.81), "segment_5")
        return Measurement(imu=imu)

    for yaw, heading in ((3.0, 0.0), (3.4, 0.4)):  # Its own zero does not matter.
        for _ in range(120):
            state = rig.run(rig.dt, measurement=hear(yaw))[-1]
        assert state.footprint[2] == pytest.approx(heading, abs=0.005) and not state.notices
    assert "IMU is silent" in said(rig.run(1, measurement=hear(3.4))[-1])


def test_it_sets_off_the_way_that_it_was_lying():
    states = Rig("spine", rate=25).run(16, (0.1, 0, 0))
    x, y, heading = np.subtract(states[-1].footprint, states[200].footprint)
    assert abs(y) < 0.01 * x and abs(heading) < 0.03
    assert abs(states[-1].footprint[1]) < 0.05  # Growing the wave shifts it once.


@pytest.mark.parametrize("name", CHAINS)
def test_a_users_chain_lies_on_the_floor_and_carries_the_wave(rig_of, name):
    rig = rig_of(name, rate=25)
    count = 21 if rig.settings.lift else 10
    assert rig.robot.actuated.sum() == count - 1

    def middles(state):
        links = rig.robot.description.links
        return np.array([rig.link(state, f"m{i}").act(links[f"m{i}"].com) for i in range(count)])

    lying = middles(rig.at(0))
    assert lying[:, 2] == pytest.approx(0.026 if rig.robot.passive else 0.02)
    assert lying[:, 1] == pytest.approx(0, abs=1e-9)
    assert (lying[0, 0] > 0) == (name != "root at the tail")
    state = rig.run(10, (0.05, 0.05, 0))[-1]
    rig.assert_sound(state)
    waving = middles(state)
    rise = waving[:, 2] - lying[:, 2]
    assert np.ptp(waving[:, 1]) > 0.03 and math.hypot(*state.footprint[:2]) > 0.15
    assert rise.min() == pytest.approx(0, abs=0.003)
    assert rise.max() == pytest.approx(rig.settings.lift, rel=0.5, abs=1e-9)


def test_a_chain_without_wheels_is_warned_that_it_will_not_slither(rig_of):
    assert "no passive wheels" in " ".join(rig_of("along y").robot.warnings)
    assert not rig_of("wheeled").robot.warnings


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (chain_urdf(["0 0 1"]), "two or more revolute joints"),
        (chain_urdf(["1 0 0"] * 4), "each turns about its length"),
        (chain_urdf(ALTERNATING[:2]), "bend it sideways"),
        (chain_urdf(YAWS).replace('lower="-1.5"', 'lower="0"', 1), "j1 must bend both ways"),
        (chain_urdf(YAWS).replace('rpy="0.0 0.0 0.0"', 'rpy="0 0 0.3"'), "must lie straight"),
    ],
    ids=["short", "rolling", "one yaw", "one way", "curled"],
)
def test_what_is_not_a_usable_chain_is_refused_with_the_reason(rig_of, text, message):
    with pytest.raises(RobotError, match=message):
        rig_of(text)
