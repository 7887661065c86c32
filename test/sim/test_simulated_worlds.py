"""Torque motors, terrain, shoves, senses and scenes, in the engines."""

import math

import numpy as np
import pytest

from robocn_ros.core.arrays import GRAVITY
from robocn_ros.core.errors import DriverError, InputError
from robocn_ros.core.rotations import to_matrix
from robocn_ros.core.state import MotorCommand
from robocn_ros.drivers.sim.range_sensors import depth_camera
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.model.load import load_legged_robot
from support import benches
from support.engines import BOTH_ENGINES, running
from support.servo_robot import walker
from support.workshop import pocket_dog


def impedance(positions=0.0, velocities=0.0, efforts=0.0, kp=0.0, kd=0.0, joints=2):
    fields = (np.zeros(joints) + each for each in (positions, velocities, efforts, kp, kd))
    return MotorCommand(*fields, impedance=True)


def standing(robot, height=0.0):
    return benches.still_state(robot, robot.standing_height + height)


@BOTH_ENGINES
def test_a_torque_motor_applies_all_five_fields_within_its_limits(engine):
    robot = benches.bench(effort=0.2, speed=8.0)
    weight = 0.5 * GRAVITY * 0.2
    with running(engine, robot, benches.still_state(robot), 1.0) as simulator:
        command = impedance((0.1, 0), (0, 2.0), (-weight, 0.01), (2.0, 0), (0.3, 0.05))
        joints = simulator.step(command, 1.0).joints
        assert joints.positions[0] == pytest.approx(0.1, abs=0.005)
        assert joints.velocities[1] == pytest.approx(2.0 + 0.01 / 0.05, rel=0.01)
        joints = simulator.step(command._replace(efforts=np.array([-weight, 50.0])), 0.1).joints
        assert joints.efforts[1] == pytest.approx(0.2 * (1 - joints.velocities[1] / 8), abs=0.002)
        assert 7.5 < simulator.step(None, 0.7).joints.velocities[1] <= 8.0
        with pytest.raises(DriverError, match="negative for spindle"):
            simulator.step(impedance(kd=(0, -1)), 0.01)
        with pytest.raises(DriverError, match="not finite for shoulder"):
            simulator.step(impedance(efforts=(math.inf, 0)), 0.01)


@BOTH_ENGINES
@pytest.mark.parametrize("damping", [0.2, 4.0])
def test_light_legs_are_steady_under_impedance_control(engine, damping):
    robot = load_legged_robot(pocket_dog())
    command = impedance(
        robot.stance, kp=robot.stiffness, kd=damping * robot.damping, joints=len(robot.stance)
    )
    with running(engine, robot, standing(robot, 0.01)) as simulator:
        simulator.step(command, 0.8)
        speeds = [simulator.step(command, 0.003).joints.velocities for _ in range(10)]
        assert simulator.truth().foot_forces.sum() == pytest.approx(robot.mass * GRAVITY, rel=0.05)
    assert np.abs(speeds).max() < 0.1


@BOTH_ENGINES
def test_a_shove_moves_the_whole_robot_unfelt_and_a_reset_undoes_it(engine):
    robot = benches.bench()
    with running(engine, robot, benches.still_state(robot, 1.0), spawn=(1, 2, 0, 1)) as simulator:
        simulator.step(None, 0.01)
        simulator.shove(0.3, -0.4)
        sensed = simulator.step(None, 0.01)
        assert simulator.truth().linear_velocity[:2] == pytest.approx((0.3, -0.4), abs=1e-3)
        assert sensed.imu.acceleration == pytest.approx((0, 0, 0), abs=0.1)
        assert sensed.imu.angular_velocity == pytest.approx((0, 0, 0), abs=1e-3)
        with pytest.raises(InputError, match="at most 20 m/s"):
            simulator.shove(math.nan, 0.0)
        simulator.step(None, 0.08)
        assert simulator.reset().joints.stamp == pytest.approx(0.1)
        truth = simulator.truth()
    assert truth.base_position == pytest.approx((0, 0, 1), abs=1e-3)
    assert truth.linear_velocity == pytest.approx((0, 0, 0), abs=0.02)


def test_a_kick_comes_once_at_its_time_and_the_seed_chooses_which_way():
    robot = benches.bench()

    def velocities(seed):
        conditions = {"kick": 0.5, "kick_time": 0.05, "seed": seed}
        with running("mujoco", robot, benches.still_state(robot, 1.0), **conditions) as simulator:
            truths = [simulator.step(None, 0.02) and simulator.truth() for _ in range(6)]
        return [complex(*truth.linear_velocity[:2]) for truth in truths]

    assert np.abs(velocities(1)) == pytest.approx([0, 0, 0, 0.5, 0.5, 0.5], abs=1e-3)
    assert velocities(1) == velocities(1) != velocities(2)


@BOTH_ENGINES
def test_a_robot_stands_on_a_box_of_the_terrain(engine):
    robot = walker()
    with running(engine, robot, standing(robot), terrain="house", spawn=(6.5, 0, 1.02, 1)) as sim:
        sim.step(None, 0.5)
        truth = sim.truth()
    assert truth.foot_forces.sum() == pytest.approx(robot.mass * GRAVITY, rel=0.03)
    assert abs(truth.contact_points[:, 2]).max() < 0.002 and not truth.body_contact


@pytest.mark.parametrize(("pose", "left_is_up"), [("left", -1), ("right", 1), ("back", 0)])
def test_a_robot_can_start_lying_down(pose, left_is_up):
    robot = walker()
    with running("mujoco", robot, standing(robot), start_pose=pose) as simulator:
        simulator.step(None, 0.5)
        truth = simulator.truth()
    up = to_matrix(truth.base_orientation)[2]
    assert up == pytest.approx((0, left_is_up, abs(left_is_up) - 1), abs=0.4)
    assert truth.body_load > 0.25


def test_real_senses_have_noise_steps_and_gaps():
    robot = benches.bench()

    def readings(count, **conditions):
        with running("mujoco", robot, benches.still_state(robot), 50.0, **conditions) as simulator:
            simulator.step(None, 0.5)
            return [simulator.step(None, 0.001) for _ in range(count)]

    servo = readings(300, senses="servo")
    imus = [
        [2 * m.imu.orientation[0], m.imu.angular_velocity[1], m.imu.acceleration[2]] for m in servo
    ]
    assert np.std(imus, axis=0) == pytest.approx((0.002, 0.01, 0.1), rel=0.15)
    steps = servo[-1].joints.positions[0] / 0.0015
    assert steps == pytest.approx(round(steps)) and steps > 5
    assert servo[-1].joints.efforts is None and servo[-1].foot_forces is None
    (torque,), (pwm,) = readings(1, senses="torque"), readings(1, senses="pwm")
    assert torque.joints.efforts is not None and torque.foot_forces is None
    assert pwm.joints is None and pwm.imu == readings(1, senses="pwm")[0].imu
    delays = [TrialSettings(senses="torque", seed=seed).drawn().command_delay for seed in range(50)]
    assert 0.004 <= min(delays) < 0.005 and 0.009 < max(delays) <= 0.01


@pytest.mark.parametrize("terrain", ["rubble", "ramp", "house"])
def test_mujocos_rays_and_the_courses_own_meet_the_same_ground(terrain):
    robot, conditions = walker(), {"terrain": terrain, "spawn": (0.0, 0.1, 0.0, 0.3)}
    camera = depth_camera(robot, TrialSettings())
    origin, rays = np.array([0.0, 0.0, 0.25]), camera.rays @ camera.mount.rotation.T
    with running("mujoco", robot, standing(robot), **conditions) as simulator:
        seen, course = simulator.cast(origin, rays), simulator.course
    assert seen == pytest.approx(course.cast(origin[None], rays), abs=1e-6)
    assert (origin[2] + seen * rays[:, 2]).max() > 0.005


SCENE = """<mujoco><option timestep="0.1"/><include file="floor.xml"/>
<asset><mesh name="wedge" file="wedge.obj"/></asset>
<worldbody><geom type="mesh" mesh="wedge" pos="9 9 0"/>
<geom type="box" pos="2 3 0.1" size="0.5 0.5 0.1" friction="0.2" condim="1"/>
<body pos="2 5 0.1"><freejoint/><geom size="0.1"/></body></worldbody></mujoco>"""


@pytest.fixture
def scene(tmp_path):
    floor = '<mujoco><worldbody><geom type="box" size="9 9 .1" pos="0 0 -.1"/></worldbody></mujoco>'
    (tmp_path / "floor.xml").write_text(floor)
    corners = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\n"
    (tmp_path / "wedge.obj").write_text(corners + "f 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n")
    (tmp_path / "scene.xml").write_text(SCENE)
    return tmp_path / "scene.xml"


def test_a_users_scene_bears_the_robot_with_its_own_friction_and_is_seen(scene):
    robot, spawn = walker(), (2, 3, 0.2, math.pi / 2)
    with running("mujoco", robot, standing(robot), world=str(scene), spawn=spawn) as simulator:
        simulator.step(None, 0.4)
        assert simulator.truth().foot_forces.sum() == pytest.approx(robot.mass * GRAVITY, rel=0.03)
        ball = simulator.cast(np.array([1.0, 0.0, -0.1]), np.array([[1.0, 0.0, 0.0]]))
        assert ball == pytest.approx([0.9], abs=0.002)
        simulator.shove(1.0, 0.0)
        simulator.step(None, 0.25)
        speed = simulator.truth().linear_velocity[0]
    assert speed == pytest.approx(1.0 - 0.2 * GRAVITY * 0.25, abs=0.1)


MOTOR = '<worldbody><body><joint name="j"/><geom size="1"/></body></worldbody>'
MOTOR += '<actuator><motor joint="j"/></actuator>'


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (SCENE[:-30], "world: .*truncated"),
        (SCENE.replace("wedge.obj", "gone.obj"), "world: .*gone.obj"),
        (SCENE.replace("floor.xml", "gone.xml"), "world: .*gone.xml"),
        (SCENE.replace("<geom size", "<gem size"), "world: .*gem"),
        ("<sdf><world/></sdf>", "SDF world is for Gazebo"),
        (f"<mujoco>{MOTOR}</mujoco>", "leave its robot out"),
        ("<mujoco/>", "spawn: .*no floor"),
        (SCENE.replace("2 3 0.1", "0 0 0.1"), "spawn: .*inside something"),
    ],
    ids=lambda value: value[-12:],
)
def test_a_bad_scene_is_refused_with_its_cause(scene, text, told):
    scene.write_text(text)
    robot = walker()
    with (
        pytest.raises(InputError, match=told),
        running("mujoco", robot, standing(robot), world=str(scene)),
    ):
        pass
