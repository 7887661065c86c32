"""The State that is worked out from sensors, for poses whose answer is known."""

import dataclasses
import math

import numpy as np
import pinocchio as pin
import pytest

from robocn_ros.core.measurement import JointReading, Measurement
from robocn_ros.estimation.balance import BalanceEstimator
from robocn_ros.estimation.margin_watch import MarginWatch, StabilitySettings
from robocn_ros.machines.loading import load_setup
from robocn_ros.model.load import load_legged_robot
from support.plane import brute_force_margin
from support.poses import posed, sensed, standing_geometry
from support.robot_files import robot_of
from support.walks import Walk

LEVEL = np.eye(3)
turned = pin.rpy.rpyToMatrix


@pytest.fixture(scope="module")
def dog():
    return load_setup("walker").robot()


def contacts(state):
    return [index for index, foot in enumerate(state.feet) if foot.contact]


def estimate(robot, *reading, **options):
    return BalanceEstimator(robot).update(0.0, sensed(0.0, *reading, **options))


@pytest.mark.parametrize("has_imu", [False, True])
@pytest.mark.parametrize(
    ("lifted", "pitch"), [((), 0), ((), 0.2), ((0,), 0), ((3,), 0.04), ((0, 3), 0), ((1, 2), 0)]
)
def test_the_lowest_feet_are_the_support(dog, has_imu, lifted, pitch):
    joints, attitude = posed(dog, lifted, pitch=pitch), turned(0, pitch, 0)
    state = estimate(dog, joints, attitude if has_imu else None)
    down = [index for index in range(4) if index not in lifted]
    assert contacts(state) == down

    com, feet = standing_geometry(dog.urdf, dog.joint_names, joints, dog.feet)
    com, feet = attitude @ com, feet[down] @ attitude.T
    margin = brute_force_margin(tuple(com[:2]), [tuple(foot[:2]) for foot in feet])
    assert state.margin == pytest.approx(margin, abs=3e-4)
    assert state.zmp_margin == pytest.approx(margin, abs=3e-4)
    height = com[2] - feet[0, 2] + dog.legs[0].radius
    assert state.extras["tip_angle"] == pytest.approx(math.atan2(margin, height), abs=2e-3)
    assert state.extras["ground_force"] == pytest.approx(dog.mass * 9.81)
    assert sum(foot.load for foot in state.feet) == pytest.approx(1)


def test_on_a_slope_the_imu_takes_the_slope_off_the_angle(dog):
    estimator, angles = BalanceEstimator(dog), []
    for time, roll in enumerate([0.0, 0.0, 0.2, 0.6]):
        state = estimator.update(time / 100, sensed(time / 100, dog.stance, turned(roll, 0, 2.0)))
        assert contacts(state) == [0, 1, 2, 3]
        angles.append(state.extras["tip_angle"] + roll)
    assert angles == pytest.approx([angles[0]] * 4, abs=1e-3)
    assert state.margin < 0


def test_force_sensors_overrule_the_geometry(dog):
    weight = dog.mass * 9.81
    state = estimate(dog, dog.stance, forces=weight * np.array([0.5, 0.01, 0.25, 0.25]))
    assert contacts(state) == [0, 2, 3]
    assert [foot.load for foot in state.feet] == pytest.approx([0.5, 0, 0.25, 0.25])
    assert state.zmp == pytest.approx(sum(f.load * np.array(f.position[:2]) for f in state.feet))
    assert state.zmp_margin > state.margin + 0.02


@pytest.mark.parametrize(
    "falling",
    [{"forces": [0, 0, 0, 0]}, {"attitude": LEVEL, "gravity": 0.3}],
    ids=["forces", "imu"],
)
def test_in_the_air_there_is_no_support_and_no_zmp(dog, falling):
    state = estimate(dog, dog.stance, **falling)
    assert (state.support, state.zmp, state.margin, state.zmp_margin) == ([], None, -1, -1)
    assert state.extras == {"ground_force": 0}
    assert [foot.load for foot in state.feet] == [0, 0, 0, 0]


def test_an_imu_with_no_accelerometer_is_not_free_fall(dog):
    assert estimate(dog, dog.stance, LEVEL, gravity=0).zmp_margin > 0.05


def test_stale_sensors_are_left_out_and_stale_joints_give_nothing(dog):
    old = sensed(0.0, dog.stance, turned(0.3, 0, 0), [0, 0, 0, 0])
    assert BalanceEstimator(dog).update(1.0, old) is None
    assert BalanceEstimator(dog).update(1.0, Measurement()) is None
    state = BalanceEstimator(dog).update(1.0, old, joint_timeout=2.0)
    assert state.margin == pytest.approx(estimate(dog, dog.stance).margin)


def test_an_imu_that_is_turned_and_off_centre_reads_the_same(dog):
    mount, place = turned(math.pi, 0.3, 1.0), np.array([0.2, 0.05, 0.1])
    robot = load_legged_robot(
        dog.urdf.replace(
            "</robot>",
            f'<link name="odd"/><joint name="mount" type="fixed"><parent link="{dog.root_link}"/>'
            f'<child link="odd"/><origin xyz="0.2 0.05 0.1" rpy="{math.pi} 0.3 1"/></joint>'
            "</robot>",
        )
    )
    spin, attitude, states = np.array([0.3, -0.5, 2.0]), turned(0.1, 0, 0), []
    for frame, turn, offset in (("", LEVEL, 0 * place), ("odd", mount, place)):
        reading = sensed(0.0, robot.stance, attitude @ turn, frame=frame)
        felt = 9.81 * attitude[2] + np.cross(spin, np.cross(spin, offset))
        imu = dataclasses.replace(
            reading.imu, angular_velocity=tuple(spin @ turn), acceleration=tuple(felt @ turn)
        )
        states.append(BalanceEstimator(robot).update(0.0, dataclasses.replace(reading, imu=imu)))
    assert states[1].zmp == pytest.approx(states[0].zmp)
    assert states[1].margin == pytest.approx(states[0].margin)


def test_a_biped_stands_on_its_soles():
    biped = load_setup("biped").robot()
    both, left = (estimate(biped, posed(biped, lifted, roll=0.05)) for lifted in ((), (1,)))
    assert [len(foot.patch) for foot in both.feet] == [4, 4]
    assert [len(foot.patch) for foot in left.feet] == [4, 0]
    assert left.margin < 0 < both.margin
    assert pin.rpy.matrixToRpy(pin.Quaternion(np.array(left.base_orientation)).matrix()) == (
        pytest.approx([0.05, 0, 0], abs=1e-3)
    )


@pytest.mark.parametrize(("name", "lifted"), [("round_hexapod", (0, 3, 4)), ("y_up_dog", (1,))])
def test_six_legs_and_a_root_link_that_is_not_upright(name, lifted):
    robot = robot_of(name)
    state = estimate(robot, posed(robot, lifted))
    assert contacts(state) == [index for index in range(len(robot.legs)) if index not in lifted]
    assert [state.feet[index].patch[0] for index in contacts(state)] == [
        pytest.approx(robot.legs[index].home[:2], abs=1e-3) for index in contacts(state)
    ]


@pytest.mark.parametrize(("gait", "has_imu"), [("walk", False), ("trot", False), ("pace", True)])
def test_a_gaits_joints_alone_give_its_footfalls(gait, has_imu):
    walk = Walk(gait=gait)
    estimator, swings = BalanceEstimator(walk.robot), 0
    for plan in walk.go(4, 0.1):
        attitude = pin.Quaternion(np.array(plan.base_orientation)).matrix() if has_imu else None
        state = estimator.update(plan.time, sensed(plan.time, plan.joint_positions, attitude))
        for foot, planned in zip(state.feet, plan.feet, strict=True):
            # Near the floor either answer is fair.
            in_air = planned.position[2] - walk.robot.legs[0].radius > 0.02
            assert not (foot.contact and in_air), plan.time
            assert foot.contact or planned.load < 0.3, plan.time
            swings += in_air
    assert swings > 50


def test_with_a_plan_it_keeps_the_plans_place():
    walk = Walk()
    plan = walk.go(3, 0.1, 0.0, 0.3)[-1]
    tilted = turned(0.1, 0, -2.0) @ pin.Quaternion(np.array(plan.base_orientation)).matrix()
    state = BalanceEstimator(walk.robot).update(
        3.0, sensed(3.0, plan.joint_positions, tilted), plan
    )
    assert state.base_position[:2] == plan.base_position[:2]
    change = pin.Quaternion(np.array(state.base_orientation)) * (
        pin.Quaternion(np.array(plan.base_orientation)).inverse()
    )
    x, y, z = pin.log3(change.matrix())
    assert (math.hypot(x, y), z) == pytest.approx((0.1, 0), abs=1e-6)


def test_noise_and_uneven_stamps_never_give_a_wild_zmp(dog):
    random, estimator, time = np.random.default_rng(0), BalanceEstimator(dog), 0.0
    for gap in random.choice([0.0, 1e-9, 0.01, 0.1, -0.01, -5.0, 5.0], 300):
        time += gap
        joints = JointReading(time, dog.stance + random.normal(0, 0.002, len(dog.stance)))
        state = estimator.update(time, Measurement(joints))
        assert state.margin > 0.09
        assert state.zmp is None or math.dist(state.zmp, state.com[:2]) < 3 * dog.hip_height


@pytest.mark.parametrize(
    ("name", "gait", "warned"), [("walker", "trot", False), ("biped", "stride", True)]
)
def test_only_a_gait_that_never_regains_its_balance_is_warned_of(name, gait, warned):
    watch, states = MarginWatch(), Walk(name, gait=gait).go(3, 0.08)
    assert min(state.margin for state in states) < 0
    assert any(watch.update(state, StabilitySettings()) for state in states) == warned


def test_a_low_margin_warns_only_once_it_has_lasted(dog):
    state, watch = estimate(dog, dog.stance), MarginWatch()
    settings = StabilitySettings(margin_warning=0.01, margin_patience=0.5)
    margins = [0.0] * 4 + [0.02] + [0.005] * 8 + [0.02]
    front = max(x for x, _ in state.support)
    notices = [
        watch.update(
            dataclasses.replace(state, time=index / 8, com=(front - margin, 0.0, 0.2)), settings
        )
        for index, margin in enumerate(margins)
    ]
    assert [index for index, notice in enumerate(notices) if notice] == [9, 10, 11, 12]
    assert notices[12].text.startswith("5 mm, and under 10 mm for 0.9 s")
