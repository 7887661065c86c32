"""Shapes and files that people really have: each is understood and walks, or is told why not."""

import math
import re
import subprocess
import sys

import numpy as np
import pinocchio as pin
import pytest

from robocn_ros.core.errors import RobotError
from robocn_ros.machines.loading import load_setup
from robocn_ros.model.kinematics import LegSolver
from robocn_ros.model.load import load_legged_robot
from support import workshop
from support.robot_files import ODD, file_of, robot_of, urdf_of
from support.workshop import CORNERS, Sketch, X, Y, Z


def said(robot):
    return " ".join(robot.assumptions)


def homes(robot):
    return np.array([leg.home for leg in robot.legs])


def with_limits(name, effort, velocity):
    limits = f'effort="{effort}" velocity="{velocity}"'
    return re.sub(r'effort="\S+" velocity="[^"]+"', limits, urdf_of(name))


def test_a_placeholder_velocity_is_replaced_unless_motors_are_attached(tmp_path):
    (path := tmp_path / "cat.urdf").write_text(with_limits("cat", 0.3, 1))

    def loaded(attached=False, **given):
        return load_setup(str(path), given).robot(for_motors=attached)

    assumed = loaded()
    assert set(assumed.speed) == set(load_legged_robot(assumed.urdf).speed) == {7.0}
    assert said(assumed).count("placeholder") == 1 and not assumed.warnings
    for kept in (loaded(attached=True), loaded(file_limits=True)):
        assert set(kept.speed) == {1.0} and "will crawl" in kept.warnings[0]
    assert set(loaded(attached=True, file_limits=False).speed) == {7.0}


def test_limits_that_could_be_true_are_believed():
    assert set(load_legged_robot(with_limits("narrow_dog", 10, 3.1)).speed) == {3.1}
    one_slow = urdf_of("cat").replace('velocity="9"', 'velocity="1"', 1)
    assert set(load_legged_robot(one_slow).speed) == {1.0, 9.0}


def test_an_exporters_effort_of_one_is_a_placeholder_only_if_it_could_not_walk():
    assert set(load_legged_robot(with_limits("pocket_dog", 1, 20)).effort) == {1.0}
    heavy = load_legged_robot(with_limits("narrow_dog", 1, 20))
    assert heavy.effort.min() > 5.0 and "effort 1, looks like a placeholder" in said(heavy)


@pytest.mark.parametrize("leg", range(6))
@pytest.mark.parametrize("error", [0.001, 0.008])
def test_one_leg_may_be_a_little_longer(leg, error):
    sketch = Sketch("hexapod")
    sketch.link("base", 1.0, np.zeros(3), (0.2, 0.1, 0.03))
    for index in range(6):
        out, hip = Y * (-1) ** index, np.array([0.08 * (1 - index // 2), 0.05 * (-1) ** index, 0])
        knee = hip + (0.08 + error * (index == leg)) * out
        points = [hip, hip + 0.02 * out, knee, knee - 0.09 * Z]
        sketch.leg(f"leg{index}_", points, [Z, X, X], [(-1.5, 1.5)] * 3, 0.02, 0.008, 0.005)
    assert len(load_legged_robot(sketch.text()).legs) == 6


@pytest.mark.parametrize("way", [X, -Z, Z])
def test_arms_as_long_as_the_legs_may_point_any_way(way):
    robot = load_legged_robot(workshop.humanoid(arms=way))
    assert robot.feet == ("left_sole", "right_sole")
    assert robot.upright == pytest.approx(np.eye(3))


def test_a_square_spider_is_told_that_its_front_is_a_guess():
    assert "x is taken as forward" in said(robot_of("spider12"))
    assert "forward" not in said(robot_of("pocket_dog"))
    assert "forward" not in said(load_legged_robot(urdf_of("spider12"), forward="x"))


@pytest.mark.parametrize(("name", "joint"), [("pocket_dog", "c2"), ("little_biped", "left2")])
def test_a_knee_exported_as_fixed_is_named(name, joint):
    text = urdf_of(name).replace(
        f'"{joint}_joint" type="revolute"', f'"{joint}_joint" type="fixed"'
    )
    with pytest.raises(RobotError, match=f"{joint}_joint is fixed"):
        load_legged_robot(text)


def test_a_knee_whose_limits_are_not_mirrored_stands_and_is_named():
    wrong = re.sub(
        '(name="a1_joint".*?)lower="-2.4" upper="-0.1"',
        r'\1lower="0.1" upper="2.4"',
        urdf_of("cat"),
    )
    robot = load_legged_robot(wrong)
    assert np.ptp(homes(robot)[:, 2]) < 1e-5
    assert "a1_joint and b1_joint bend opposite ways" in robot.warnings[0]


def test_a_foot_sensors_play_is_not_a_joint_to_walk_with():
    sensor = 'type="prismatic">\\1<axis xyz="0 0 1"/><limit lower="0" upper="0.001" effort="9"/>'
    text = re.sub('type="fixed">(<parent link=".2"/>)', sensor, urdf_of("pocket_dog"))
    robot = load_legged_robot(text)
    assert (len(robot.joint_names), [len(leg.joints) for leg in robot.legs]) == (16, [3] * 4)


def test_upright_shins_on_one_axis_all_lean_outward():
    sketch = Sketch("spider")
    sketch.link("base", 0.3, np.zeros(3), (0.1, 0.08, 0.03))
    for name, (x, y) in CORNERS.items():
        hip = np.array([0.05 * x, 0.04 * y, 0])
        points = [hip, hip + 0.05 * x * X, hip + 0.05 * x * X - 0.06 * Z]
        bounds = [sorted((-0.3 * x * y, 2.4 * x * y)), (-0.6, 0.8)]
        sketch.leg(name, points, [Z, Y], bounds, 0.02, 0.008, 0.005)
    for leg in load_legged_robot(sketch.text()).legs:
        assert np.linalg.norm((leg.home - leg.hip)[:2]) > 0.06


def test_a_sole_that_is_tilted_in_its_mesh_is_found_and_stood_flat(tmp_path):
    tilt = pin.rpy.rpyToMatrix(0.1, 0.15, 0.0)
    corners = np.array(np.meshgrid(*[(-0.5, 0.5)] * 3)).reshape(3, -1).T * (0.11, 0.06, 0.006)
    lines = [f"v {workshop.words(corner)}" for corner in corners @ tilt.T]
    faces = [f"f {first} {first + 1} {first + 2}" for first in range(1, 7)]
    (mesh := tmp_path / "sole.obj").write_text("\n".join(lines + faces) + "\n")
    shape = f'<mesh filename="{mesh.as_uri()}"/>'
    robot = load_legged_robot(
        urdf_of("little_biped").replace('<box size="0.11 0.06 0.006"/>', shape)
    )
    leg = robot.legs[0]
    assert np.ptp(leg.patch, axis=0) == pytest.approx([0.11, 0.06], abs=0.004)
    assert robot.stance[leg.joints[-1]] == pytest.approx(-0.1, abs=0.02)


@pytest.mark.parametrize(("roll", "warned"), [(math.pi / 2, False), (0.0, True)])
def test_a_tyre_that_collides_across_the_one_drawn_is_pointed_out(roll, warned):
    def tyre(tag, roll):
        shape = '<geometry><cylinder radius="0.04" length="0.015"/></geometry>'
        return f'<{tag}><origin rpy="{roll} 0 0"/>{shape}</{tag}>'

    tyres = tyre("visual", math.pi / 2) + tyre("collision", roll)
    ball = '<collision><origin [^>]*/><geometry><sphere radius="0.03"/></geometry></collision>'
    robot = load_legged_robot(re.sub(ball, tyres, urdf_of("wheeled_dog")))
    assert any("shapes of a_wheel" in text for text in robot.warnings) == warned


def test_what_does_not_walk_is_held_in_the_files_home_pose():
    joints = '<joint name="head1_joint" value="0.4"/><joint name="a1_joint" value="-0.2"/>'
    home = f'<group_state name="home">{joints}</group_state></robot>'
    robot, usual = load_legged_robot(urdf_of("cat").replace("</robot>", home)), robot_of("cat")
    assert robot.stance[robot.joint_names.index("head1_joint")] == 0.4
    assert robot.hip_height == pytest.approx(usual.hip_height)


def test_too_many_legs_are_not_told_to_name_their_feet():
    with pytest.raises(RobotError, match="10 limb") as refusal:
        load_legged_robot(workshop.spider(degrees=(30, 60, 90, 120, 150)))
    assert "feet:=" not in str(refusal.value)


def test_wheels_are_held_and_are_the_feet():
    robot = robot_of("wheeled_dog")
    assert [(len(leg.joints), leg.radius) for leg in robot.legs] == [(3, 0.03)] * 4
    assert "wheels are held" in said(robot) and robot.serial_legs


@pytest.mark.parametrize(
    "kinds", [["prismatic"], ["prismatic"] * 3 + ["revolute"] * 3, ["revolute"]]
)
def test_a_virtual_base_or_a_rail_has_no_motors(kinds):
    rig, links = Sketch("rig"), [f"rig{index}" for index in range(len(kinds))] + ["base"]
    rig.places["rig0"] = np.zeros(3)
    for index, kind in enumerate(kinds):
        rail = (5.0, np.zeros(3), (0.02, 0.02, 1.0)) if kinds == ["prismatic"] else ()
        rig.link(links[index], *rail)
        rig.joint(*links[index : index + 2], (0, 0, 0), np.eye(3)[index % 3], (-1, 1), kind)
    text = urdf_of("pocket_dog").replace("</robot>", "".join(rig.parts) + "</robot>")
    robot, free = load_legged_robot(text), robot_of("pocket_dog")
    for each in (robot, load_legged_robot(robot.urdf)):
        assert (each.root_link, each.joint_names) == ("base", free.joint_names)
    assert robot.mass == pytest.approx(free.mass, rel=1e-3)


@pytest.mark.parametrize("depth", [1, 3])
def test_a_root_link_inside_a_leg_gives_way_to_the_trunk(depth):
    robot = load_legged_robot(workshop.humanoid(rooted=depth))
    plain = load_legged_robot(workshop.humanoid())
    assert f"left{depth - 1} is part of a leg" in said(robot)
    for each in (robot, load_legged_robot(robot.urdf)):
        assert each.root_link == "base"
        assert homes(each) == pytest.approx(homes(plain), abs=1e-4)


def test_a_motor_that_two_legs_share_is_held():
    robot = robot_of("shared_hip_biped")
    assert [len(leg.joints) for leg in robot.legs] == [5, 5]
    assert "share the motor of left0_joint and right0_joint" in said(robot)


@pytest.mark.parametrize("name", ["five_bar_dog", "straight_five_bar_dog", "rod_knee_dog"])
def test_a_closed_loop_stays_closed_and_its_passive_joints_take_no_load(name):
    robot = robot_of(name)
    assert (len(robot.legs), len(robot.loops), robot.serial_legs) == (4, 4, False)
    assert not robot.actuated[[joint for loop in robot.loops for joint in loop.passive]].any()
    solver, data = LegSolver(robot), robot.model.createData()
    joints, reached = solver.solve(robot.stance, homes(robot) + 0.02 * (X + Z), steps=20)
    pin.forwardKinematics(robot.model, data, robot.root_configuration(joints))
    assert reached
    for loop in robot.loops:
        ends = [
            data.oMi[2 + j].act(point) for j, point in zip(loop.passive, loop.pins, strict=True)
        ]
        assert ends[0] == pytest.approx(ends[1], abs=1e-6)

    measured = np.where(robot.actuated, joints, robot.stance)
    robot.couple(measured)
    assert measured == pytest.approx(joints, abs=1e-6)

    torques = np.random.default_rng(0).normal(size=len(joints))
    driven, move = torques.copy(), solver.nudge(np.tile([1.0, 0.0, 0.5], (4, 1)))
    robot.drive_by_motors(joints, driven)
    assert driven[~robot.actuated] == pytest.approx(0.0, abs=1e-9)
    assert driven @ move == pytest.approx(torques @ move)


def test_a_second_chain_that_mimics_the_first_is_not_another_leg():
    text = urdf_of("five_bar_dog")
    for name in CORNERS:
        for index in (0, 1):
            child, mimic = f'<child link="{name}_drive{index}"/>', f"{name}{index}_joint"
            text = text.replace(child, f'{child}<mimic joint="{mimic}" multiplier="-1"/>')
    robot = load_legged_robot(text)
    assert robot.feet == ("a_tip", "b_tip", "c_tip", "d_tip") and not robot.loops


def test_joint_stiffness_is_scaled_to_a_sliding_knee():
    robot = robot_of("sliding_dog")
    stiffness, leg = robot.servo_gains(30.0)[0], robot.legs[0]
    assert stiffness[list(leg.joints)] == pytest.approx([30, 30, 30 / (leg.length / 3) ** 2])


@pytest.mark.parametrize("names", ["abcd", "ab"])
def test_a_wider_stance_keeps_its_angles_and_the_height_that_they_give(names):
    hips = {f"{name}0_joint": 0.3 * math.prod(CORNERS[name]) for name in names}
    usual, wide = robot_of("pocket_dog"), load_legged_robot(urdf_of("pocket_dog"), stance=hips)
    assert {n: wide.stance[wide.joint_names.index(n)] for n in hips} == pytest.approx(hips)
    expected = (usual.hip_height - 0.006) * math.cos(0.3) - 0.02 * math.sin(0.3) + 0.006
    assert wide.hip_height == pytest.approx(expected, abs=0.002)
    assert homes(wide)[0, 1] > homes(usual)[0, 1] + 0.015


@pytest.mark.slow
def test_250_joints_are_checked_in_under_500_mb(tmp_path):
    sketch = Sketch("tail")
    points = [(-0.07 - 0.0002 * index, 0, 0.01) for index in range(239)]
    sketch.leg("tail", points, [Z] * 238, [(-1, 1)] * 238, 0.0001, 0.002)
    text = urdf_of("pocket_dog").replace("</robot>", "".join(sketch.parts) + "</robot>")
    (path := tmp_path / "long.urdf").write_text(text)
    code = (
        "import sys; from robocn_ros.cli.main import main; status = main(sys.argv[1:]); "
        "print(open('/proc/self/status').read()); sys.exit(status)"
    )
    words = [sys.executable, "-c", code, "check", path]
    printed = subprocess.run(words, capture_output=True, text=True, check=True).stdout
    assert "At most 64 joints can move" in printed
    assert int(re.search(r"VmHWM:\s+(\d+) kB", printed)[1]) < 500_000


@pytest.mark.slow
@pytest.mark.parametrize("name", ODD)
def test_an_odd_shape_walks_a_tenth_of_a_leg_a_second(name, tmp_path):
    pytest.importorskip("mujoco")
    from robocn_ros.analysis.trial.run import run_trial

    command = 0.15 * robot_of(name).legs[0].length
    setup = load_setup(str(file_of(name, tmp_path)), {"cruise": [command, 0, 0], "reactive": False})
    figures = run_trial(setup.machine, setup.settings, 6.0).figures
    assert not figures.fell
    assert figures.speed == pytest.approx(command, rel=0.15)
