"""Both engines against closed forms."""

import dataclasses
import math

import numpy as np
import pinocchio as pin
import pytest

from robocn_ros.core.arrays import GRAVITY
from robocn_ros.core.errors import DriverError
from support import benches
from support.engines import BOTH_ENGINES, running
from support.stepping import aim

pytestmark = BOTH_ENGINES

ARM_TORQUE = 0.5 * GRAVITY * 0.2


def test_the_floor_bears_the_weight_and_the_payload_under_the_centre_of_mass(engine):
    robot = benches.bench()
    with running(engine, robot, benches.still_state(robot), 50.0, payload=3.0) as simulator:
        measurement = simulator.step(None, 0.6)
        truth = simulator.truth()
    forces = truth.contact_forces[:, 2]
    assert forces.sum() == pytest.approx((robot.mass + 3.0) * GRAVITY, rel=0.005)
    assert measurement.foot_forces.forces == pytest.approx([forces.sum()])
    assert truth.com[0] == pytest.approx(0.5 * 0.2 / (robot.mass + 3.0), abs=1e-4)
    assert forces @ truth.contact_points[:, :2] / forces.sum() == pytest.approx(
        truth.com[:2], abs=3e-4
    )
    assert truth.base_position == pytest.approx((0.0, 0.0, 0.05), abs=5e-4)
    assert not truth.body_contact


@pytest.mark.parametrize("error", [0.0, -0.3])
def test_a_servo_sags_by_its_load_over_its_true_stiffness(engine, error):
    robot = benches.bench()
    with running(
        engine, robot, benches.still_state(robot), 50.0, stiffness_error=error
    ) as simulator:
        joints = simulator.step(None, 1.0).joints
    assert joints.positions[0] == pytest.approx(ARM_TORQUE / (50.0 * (1 + error)), rel=0.01)
    assert joints.efforts[0] == pytest.approx(-ARM_TORQUE, rel=0.01)


def test_torque_falls_in_a_line_from_stall_to_the_top_speed(engine):
    robot = benches.bench(effort=0.2, speed=8.0)
    with running(engine, robot, benches.still_state(robot), 50.0) as simulator:
        readings = [simulator.step(aim(np.array([0.0, 100.0])), 0.05).joints for _ in range(20)]
    speeds = np.array([reading.velocities[1] for reading in readings])
    torques = [reading.efforts[1] for reading in readings]
    assert torques == pytest.approx(0.2 * (1 - speeds / 8.0), abs=0.002)
    assert speeds[0] < 2.0 and 7.5 < speeds[-1] <= 8.0


def test_a_strong_slow_motor_follows_the_same_pd_law(engine):
    robot = benches.bench(effort=20.0, speed=2.0)
    with running(engine, robot, benches.still_state(robot), 10.0) as simulator:
        assert simulator.step(aim([0.0, 0.1]), 0.7).joints.positions[1] == pytest.approx(
            0.1, abs=0.002
        )


def test_a_stiff_sliding_servo_is_steady_under_a_light_link(engine):
    robot, _ = benches.pogo(thrust=True)
    robot = dataclasses.replace(robot, stiffness=np.full(2, 3e5), damping=np.full(2, 900.0))
    with running(engine, robot, benches.still_state(robot, 1.5)) as simulator:
        joints = simulator.step(aim([0.01, 0.0]), 0.3).joints
    assert joints.positions[0] == pytest.approx(0.01, abs=1e-5)
    assert abs(joints.velocities[0]) < 0.002  # The undamped foot rings on.


def test_a_command_arrives_as_late_as_it_is_told_to(engine):
    robot = benches.bench()
    with running(engine, robot, benches.still_state(robot), 5.0, command_delay=0.023) as simulator:
        speeds = [
            simulator.step(aim(np.array([0, 1.0])), 0.001).joints.velocities[1] for _ in range(30)
        ]
    assert np.flatnonzero(np.abs(speeds) > 0.1)[0] == 23


def test_inside_its_friction_cone_a_foot_does_not_creep(engine):
    robot = benches.bench()
    with running(engine, robot, benches.still_state(robot), slope=0.3, friction=0.5) as simulator:
        simulator.step(None, 0.5)
        before = simulator.truth().base_position
        simulator.step(None, 2.0)
        assert math.dist(simulator.truth().base_position, before) < 1e-4


def test_outside_it_a_foot_slides_as_coulomb_says_and_that_is_the_slip(engine):
    robot = benches.bench()
    with running(engine, robot, benches.still_state(robot), slope=0.3, friction=0.2) as simulator:
        simulator.step(None, 1.0)
        truth = simulator.truth()
    slid = 0.5 * GRAVITY * (math.sin(0.3) - 0.2 * math.cos(0.3))
    assert truth.base_position[0] == pytest.approx(-slid, rel=0.03)
    assert truth.slip == pytest.approx(slid, rel=0.05)


def test_free_wheels_roll_downhill_and_that_is_not_slip(engine):
    robot = benches.cart()
    with running(engine, robot, benches.still_state(robot), slope=0.1) as simulator:
        simulator.step(None, 1.0)
        truth = simulator.truth()
    rolled = 0.5 * GRAVITY * math.sin(0.1) * robot.mass / (robot.mass + 4 * 0.01)
    assert truth.base_position[0] == pytest.approx(-rolled, rel=0.02)
    assert truth.slip < 0.01 * rolled


def test_the_imu_knows_gravity_and_the_truth_knows_the_floor(engine):
    robot = benches.bench()
    state = benches.still_state(robot)
    with running(engine, robot, state, slope=0.2, slope_heading=math.pi / 2) as simulator:
        simulator.step(None, 0.5)
        imu = simulator.step(None, 0.01).imu
        truth = simulator.truth()
    attitude = pin.rpy.matrixToRpy(pin.Quaternion(np.array(imu.orientation)).matrix())
    assert attitude == pytest.approx((0.2, 0.0, 0.0), abs=1e-3)
    expected = GRAVITY * np.array([0.0, math.sin(0.2), math.cos(0.2)])
    assert imu.acceleration == pytest.approx(expected, abs=0.02)
    assert truth.base_orientation == pytest.approx((0, 0, 0, 1), abs=1e-3)


def test_a_mimic_joint_follows_its_source(engine):
    robot = benches.bench_with_follower()
    targets = np.where(np.array(robot.joint_names) == "shoulder", -0.4, 0.0)
    with running(engine, robot, benches.still_state(robot), 200.0) as simulator:
        positions = simulator.step(aim(targets), 1.0).joints.positions
    angles = dict(zip(robot.joint_names, positions, strict=True))
    assert angles["shoulder"] == pytest.approx(-0.4, abs=0.01)
    assert angles["follower"] == pytest.approx(-2 * angles["shoulder"] + 0.1, abs=0.015)


def test_a_guided_spring_bounces_for_the_time_and_to_the_depth_of_the_closed_form(engine):
    robot, rate = benches.pogo()
    drop, sag = 0.1, GRAVITY / rate**2
    with running(engine, robot, benches.still_state(robot, 0.32 + drop)) as simulator:
        heights = []
        for _ in range(400):
            simulator.step(None, 0.001)
            heights.append(simulator.truth().base_position[2] - 0.32)
        assert simulator.truth().base_position[:2] == pytest.approx((0, 0), abs=1e-9)
    swing = math.hypot(sag, math.sqrt(2 * GRAVITY * drop) / rate)
    assert -min(heights) == pytest.approx(sag + swing, rel=0.01)
    contact_time = (math.pi + 2 * math.asin(sag / swing)) / rate
    assert 0.001 * np.sum(np.less(heights, 0)) == pytest.approx(contact_time, rel=0.015)


def test_released_joints_go_limp_and_start_holds_them_where_they_are(engine):
    robot = benches.bench()
    with running(engine, robot, benches.still_state(robot), 200.0) as simulator:
        simulator.release()
        sunk = simulator.step(aim(np.zeros(2)), 0.1).joints
        assert sunk.positions[0] > 0.15 and not sunk.efforts.any()
        simulator.start()
        held = simulator.step(None, 0.5).joints
    assert held.positions[0] == pytest.approx(sunk.positions[0], abs=0.01)


def test_a_joint_stops_at_its_limit(engine):
    robot = benches.bench()
    with running(engine, robot, benches.still_state(robot, joints=[0.5, 0.0])) as simulator:
        assert simulator.start().joints.positions[0] == pytest.approx(0.5, abs=1e-3)
        joints = simulator.step(aim(np.array([2.0, 0.0])), 0.8).joints
    assert joints.positions[0] == pytest.approx(1.0, abs=0.01)


def test_odd_ticks_add_up_to_the_right_time(engine):
    robot = benches.bench()
    with running(engine, robot, benches.still_state(robot, 1.0)) as simulator:
        for _ in range(900):
            measurement = simulator.step(None, 1 / 3000)
        fallen = 1.0 - simulator.truth().base_position[2]
    assert measurement.joints.stamp == pytest.approx(0.3)
    assert fallen == pytest.approx(0.5 * GRAVITY * 0.3**2, rel=0.015)


def test_bad_targets_are_refused_and_the_run_goes_on(engine):
    robot = benches.bench()
    with running(engine, robot, benches.still_state(robot)) as simulator:
        with pytest.raises(DriverError, match="not finite for spindle"):
            simulator.step(aim(np.array([0.0, math.nan])), 0.01)
        with pytest.raises(DriverError, match="3 targets for 2 joints"):
            simulator.step(aim(np.zeros(3)), 0.01)
        with pytest.raises(DriverError, match="cannot advance"):
            simulator.step(None, -0.01)
        assert simulator.step(None, 0.01).joints.stamp == 0.01
