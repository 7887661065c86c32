"""What the legged planner does with measured joints and an IMU."""

import math

import numpy as np
import pinocchio as pin
import pytest

from robocn_ros.core.measurement import ImuReading, JointReading, Measurement
from support.walks import Walk, velocity_jumps


@pytest.fixture
def walk():
    return Walk(dt=0.02)


def sensed(turn, frame="", mount=None, age=0.0):
    """An IMU on a robot that is turned from its plan by `turn(time)`, as roll, pitch and yaw."""

    def sense(time, last):
        x, y, z, w = last.base_orientation
        rotation = pin.rpy.rpyToMatrix(*turn(time)) @ pin.Quaternion(w, x, y, z).matrix()
        rotation = rotation if mount is None else rotation @ mount
        quaternion = tuple(pin.Quaternion(rotation).coeffs())
        return Measurement(imu=ImuReading(time - age, quaternion, (0, 0, 0), (0, 0, 9.81), frame))

    return sense


def test_sag_compensation_is_torque_over_stiffness_and_zero_turns_it_off():
    state = Walk(joint_stiffness=40).last
    assert np.abs(state.joint_efforts).max() > 1.0
    assert state.motors.positions - state.joint_positions == pytest.approx(
        state.joint_efforts / 40, abs=1e-5
    )
    state = Walk(joint_stiffness=0).go(2, 0.1)[-1]
    assert state.motors.positions == pytest.approx(state.joint_positions)


def test_measured_joints_correct_a_wrong_stiffness():
    def soft_servos(time, last):
        return Measurement(JointReading(time, last.motors.positions - last.joint_efforts / 28))

    state = Walk(dt=0.02, joint_stiffness=40).go(6, sense=soft_servos)[-1]
    assert state.motors.positions - state.joint_efforts / 28 == pytest.approx(
        state.joint_positions, abs=1e-3
    )


def test_activation_ramps_from_the_measured_pose_before_the_first_step(walk):
    found = walk.robot.rest + 0.01
    walk.motion.restart()
    states = walk.go(5, 0.1, sense=lambda time, last: Measurement(JointReading(time, found)))
    commands = np.array([state.motors.positions for state in states])
    assert commands[0] == pytest.approx(found)
    first_step = next(i for i, state in enumerate(states) if not all(f.contact for f in state.feet))
    assert np.abs(np.diff(commands[:50], axis=0)).max() / walk.dt < 1.05
    assert commands[first_step] == pytest.approx(states[first_step].joint_positions, abs=0.15)


def test_a_restart_finishes_the_step_if_the_robot_is_on_its_plan_and_stands_if_not(walk):
    def following(time, last):
        return Measurement(JointReading(time, last.joint_positions))

    walk.go(2, 0.1)
    while all(foot.position[2] < 0.03 for foot in walk.last.feet):
        walk.go(0.02, 0.1)
    walk.motion.restart()
    walk.go(1, 0.1, sense=following)
    assert velocity_jumps([state.joint_positions for state in walk.states], walk.dt) < 0.05

    walk.motion.restart()
    lying = walk.go(0.02, sense=lambda time, last: Measurement(JointReading(time, walk.robot.rest)))
    assert lying[0].motors.positions == pytest.approx(walk.robot.rest)
    assert all(foot.contact for foot in lying[0].feet)


def test_levelling_is_let_go_when_the_imu_goes_stale(walk):
    walk.go(6, 5.0, sense=sensed(lambda time: (0, 0.05, 0)))
    assert "levelling" in walk.says()
    walk.go(14, sense=sensed(lambda time: (0, 0.05, 0), age=1.0))
    assert np.ptp([foot.position[2] for foot in walk.last.feet]) < 1e-4


def test_an_imu_mounted_upside_down_and_sideways_is_read_in_its_own_frame(walk, tmp_path):
    rpy = (math.pi, 0.3, math.pi / 2)
    mounted = tmp_path / "mounted.urdf"
    mounted.write_text(
        walk.robot.urdf.replace(
            "</robot>",
            '<link name="sensor"/><joint name="sensor" type="fixed"><parent link="base_link"/>'
            f'<child link="sensor"/><origin rpy="{rpy[0]} {rpy[1]} {rpy[2]}"/></joint></robot>',
        )
    )
    plain, turned = Walk(mounted, dt=0.02), Walk(mounted, dt=0.02)
    plain.go(1, sense=sensed(lambda time: (0, 0.1, 0)))
    turned.go(1, sense=sensed(lambda time: (0, 0.1, 0), "robot1/sensor", pin.rpy.rpyToMatrix(*rpy)))
    assert turned.last.joint_positions == pytest.approx(plain.last.joint_positions, abs=1e-9)
    front, _, hind, _ = (foot.position[2] for foot in plain.last.feet)
    assert front < hind - 0.005  # Nose down, so the front legs reach further.


@pytest.mark.parametrize(
    ("fault", "cause"), [({"age": 1.0}, "stale"), ({"frame": "nowhere"}, "nowhere")]
)
def test_an_unusable_imu_falls_back_to_open_loop_and_says_so(walk, fault, cause):
    walk.go(2, 0.1, sense=sensed(lambda time: (1.2, 0, time), **fault))
    assert "open loop" in walk.says()
    assert cause in walk.says()
    assert walk.last.motors.positions == pytest.approx(
        Walk(dt=0.02).go(2, 0.1)[-1].motors.positions
    )
