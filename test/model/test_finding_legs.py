"""Legs, feet and the body frame come from geometry, and the stance is fit to walk from."""

import re
from pathlib import Path

import numpy as np
import pinocchio as pin
import pytest

import robocn_ros
from robocn_ros.core.errors import RobotError, SettingsError
from robocn_ros.machines.loading import load_setup
from robocn_ros.model.kinematics import LegSolver
from robocn_ros.model.load import load_legged_robot, read_description
from support import workshop
from support.rewriting import with_root_axes
from support.robot_files import HOBBY, HOBBY_BIPEDS, HUMANOIDS, PUBLISHED, robot_of, urdf_of
from support.workshop import CORNERS, Sketch, X, Y, Z


def placed(robot, joints):
    data = robot.model.createData()
    configuration = robot.upright_configuration(joints)
    com = pin.centerOfMass(robot.model, data, configuration).copy()
    pin.framesForwardKinematics(robot.model, data, configuration)
    return data, com


def knees_ahead(robot, thigh=-2, knee=-1):
    """For each leg, whether the knee is ahead of the middle of its thigh's joint and its foot."""
    data, _ = placed(robot, robot.stance)
    xs = [[data.oMi[2 + joint].translation[0] for joint in leg.joints] for leg in robot.legs]
    return [x[knee] > (x[thigh] + leg.home[0]) / 2 for x, leg in zip(xs, robot.legs, strict=True)]


def homes(robot):
    return np.array([leg.home for leg in robot.legs])


@pytest.mark.parametrize("name", [*PUBLISHED, *HOBBY, *HOBBY_BIPEDS])
def test_the_stance_is_level_centred_and_has_room_to_step(name):
    robot = robot_of(name)
    data, com = placed(robot, robot.stance)
    feet = np.array([data.oMf[leg.frame].translation for leg in robot.legs])
    length = robot.legs[0].length
    assert feet == pytest.approx(homes(robot), abs=1e-9)
    assert np.ptp(feet[:, 2] - [leg.radius for leg in robot.legs]) < 1e-4 * length
    assert feet.mean(axis=0)[:2] == pytest.approx(com[:2], abs=0.01 * length)
    assert (feet[::2, 1] > feet[1::2, 1]).all()
    assert (np.diff(feet[::2, 0]) < 0).all()
    assert 0.4 * length < robot.hip_height < 0.98 * length
    assert not any("little room" in text for text in robot.warnings)

    solver = LegSolver(robot)
    for step in (0.06 * X, -0.06 * X, 0.06 * Z):
        joints, reached = solver.solve(robot.stance, feet + step * length, steps=20)
        assert reached
        assert ((robot.lower <= joints) & (joints <= robot.upper)).all()

    resting, _ = placed(robot, robot.rest)
    rise = [resting.oMf[leg.frame].translation[2] - leg.home[2] for leg in robot.legs]
    assert np.ptp(rise) < 1e-3 * length < min(rise)
    assert ((robot.lower <= robot.rest) & (robot.rest <= robot.upper)).all()


@pytest.mark.parametrize(
    ("name", "feet", "radius"),
    [
        ("a1", "FL_foot FR_foot RL_foot RR_foot", 0.02),
        ("b1_with_arm", "FL_foot FR_foot RL_foot RR_foot", 0.04),
        ("solo8", "FL_FOOT FR_FOOT HL_FOOT HR_FOOT", 0.016),
        ("anymal_c", "LF_FOOT RF_FOOT LH_FOOT RH_FOOT", 0.03),
        ("bolt", "FL_FOOT FR_FOOT", 0.016),
        ("talos", "left_sole_link right_sole_link", 0.0),
        ("icub", "l_foot r_foot", 0.0),
        ("cat", "a_tip b_tip c_tip d_tip", 0.005),
        ("tutorial_dog", "a_tip b_tip c_tip d_tip", 0.02),
        ("linkage_dog", "a_shin_tip b_shin_tip c_shin_tip d_shin_tip", 0.01),
    ],
)
def test_feet_are_told_from_covers_sensors_arms_and_tails(name, feet, radius):
    robot = robot_of(name)
    assert robot.feet == tuple(feet.split())
    assert robot.legs[0].radius == pytest.approx(radius, abs=5e-4)


@pytest.mark.parametrize(
    ("name", "front", "hind"),
    [
        ("a1", False, False),
        ("hyq", False, True),
        ("cat", False, True),
        ("pocket_dog", False, False),
        ("solo12", False, False),
    ],
)
def test_knees_follow_the_limits_and_otherwise_point_aft(name, front, hind):
    assert knees_ahead(robot_of(name)) == [front, front, hind, hind]


def free_dog(bends, shapes=True, foot=None):
    """A quadruped with no limits, exported with each knee bent its own amount aft."""
    sketch = Sketch("dog")
    sketch.link("base", 1.0, np.zeros(3), (0.28, 0.1, 0.05))
    for (name, (x, y)), bend in zip(CORNERS.items(), bends, strict=True):
        points = workshop.dog_points(x, y, 2.0, bend)
        sketch.leg(name, points, [X, Y, Y], [(0, 0)] * 3, 0.06, 0.012, foot)
    return sketch.text() if shapes else re.sub("<collision>.*?</collision>", "", sketch.text())


def test_a_bent_zero_pose_sets_the_knees_and_left_and_right_agree():
    robot = load_legged_robot(free_dog([-0.5, 0.05, 0.6, -0.2]))
    assert knees_ahead(robot) == [True, True, False, False]


@pytest.mark.parametrize("name", [*HUMANOIDS, "human", *HOBBY_BIPEDS])
def test_a_humanoid_stands_on_flat_soles_with_knees_forward_and_arms_held(name):
    robot = robot_of(name)
    assert [len(leg.patch) for leg in robot.legs] == [4, 4]
    knee = 2 if name in HOBBY_BIPEDS else 3
    assert knees_ahead(robot, thigh=0, knee=knee) == [True, True]
    standing, zero = placed(robot, robot.stance)[0], placed(robot, 0 * robot.stance)[0]
    for leg in robot.legs:
        assert standing.oMf[leg.frame].rotation == pytest.approx(np.eye(3), abs=1e-9)
        assert zero.oMf[leg.frame].rotation[2, 2] > 0.9999
    assert any("held still" in text for text in robot.assumptions)


def test_a_neck_as_long_as_a_leg_is_not_one():
    robot = load_legged_robot(workshop.little_biped(neck=True))
    assert robot.feet == ("left_sole", "right_sole")


def test_a_wide_biped_stands_low_enough_to_bring_its_weight_over_one_foot():
    robot = robot_of("wide_biped")
    assert LegSolver(robot).solve(robot.stance, homes(robot) + 0.1 * Y, steps=20)[1]


def test_a_tall_narrow_quadruped_stands_wider_than_its_hips():
    robot = robot_of("narrow_dog")
    assert np.ptp(homes(robot)[:, 1]) > 0.4 * robot.hip_height


def test_a_sole_is_the_underside_of_its_shape():
    leg = robot_of("little_biped").legs[0]
    assert np.ptp(leg.patch, axis=0) == pytest.approx([0.11, 0.06])


@pytest.mark.parametrize("name", ["hexapod", "spider12", "spider8", "round_hexapod", "hexapod12"])
def test_legs_that_swing_about_an_upright_hip_are_sprawled(name):
    for leg in robot_of(name).legs:
        assert (leg.home - leg.hip)[1] * np.sign(leg.hip[1]) > 0.35 * leg.length


def test_a_knee_that_mimics_is_driven_through_its_source():
    robot = robot_of("linkage_dog")
    names = [robot.joint_names[joint] for joint in robot.legs[0].joints]
    assert names == ["a0_joint", "a1_joint", "a_horn0_joint"]
    assert robot.actuated.sum() == 12
    for mimic in robot.mimics:
        assert robot.stance[mimic.joint] == -robot.stance[mimic.source] != 0


def test_with_no_foot_link_the_leg_ends_where_its_shape_does():
    robot = robot_of("cad_dog")
    data, _ = placed(robot, robot.stance)
    pose = data.oMf[robot.model.getFrameId("a2", pin.BODY)]
    corners = robot.description.links["a2"].collisions[0].balls()[:, :3]
    lowest = min(pose.act(corner)[2] for corner in corners)
    assert robot.legs[0].home[2] - robot.legs[0].radius == pytest.approx(lowest, abs=1e-3)


def test_with_no_shapes_the_leg_ends_at_a_frame_or_twice_as_far_as_its_mass():
    framed = load_legged_robot(free_dog([0] * 4, shapes=False, foot=0.01))
    bare = load_legged_robot(free_dog([0] * 4, shapes=False))
    assert framed.legs[0].length == pytest.approx(0.24)
    assert homes(bare) == pytest.approx(homes(framed), abs=1e-4)
    assert any("centre of mass" in text for text in bare.assumptions)


def test_an_export_of_only_meshes_in_millimetres_stands_as_its_boxes_do(tmp_path):
    (tmp_path / "urdf").mkdir()
    (path := tmp_path / "urdf/dog.urdf").write_text(workshop.cad_dog(tmp_path / "meshes"))
    robot = load_legged_robot(read_description(path))
    assert homes(robot) == pytest.approx(homes(robot_of("cad_dog")), abs=1e-4)
    assert "millimetres" in robot.warnings[0]


@pytest.mark.parametrize(("forward", "up"), [(Z, Y), (-Z, Y), (X, Y), (-Y, Z), (Y, Z), (X, -Z)])
@pytest.mark.parametrize("name", ["cad_dog", "little_biped"])
def test_up_and_forward_are_found_in_a_turned_export(name, forward, up):
    robot = load_legged_robot(with_root_axes(urdf_of(name), forward, up))
    assert robot.upright == pytest.approx(np.array([forward, np.cross(up, forward), up]))
    assert homes(robot) == pytest.approx(homes(robot_of(name)), abs=1e-6)
    assert any("as forward" in text for text in robot.assumptions)


@pytest.mark.parametrize("turn", [(0, 0, np.pi / 2), (np.pi / 2, 0, 0), (0.7, 0.2, 0.4)])
def test_a_hexapod_whose_legs_stick_straight_out_is_set_upright(turn):
    rotation = pin.rpy.rpyToMatrix(*turn)
    robot = load_legged_robot(with_root_axes(urdf_of("hexapod"), rotation[:, 0], rotation[:, 2]))
    assert robot.upright[2] == pytest.approx(rotation[:, 2])
    assert homes(robot) == pytest.approx(homes(robot_of("hexapod")), abs=1e-4)


def test_each_finding_can_be_overridden():
    urdf = urdf_of("pocket_dog")
    assert knees_ahead(load_legged_robot(urdf, knee="fore")) == [True] * 4
    assert knees_ahead(load_legged_robot(urdf, knee="outward")) == [True, True, False, False]
    assert load_legged_robot(urdf, height=0.06).hip_height == pytest.approx(0.06)
    assert load_legged_robot(urdf, forward="-x").feet == ("d_tip", "c_tip", "b_tip", "a_tip")
    assert load_legged_robot(urdf, up="-z").feet == ("b_tip", "a_tip", "d_tip", "c_tip")
    assert load_legged_robot(urdf, feet=["d_tip", "c_tip"]).feet == ("c_tip", "d_tip")

    pose = {
        f"{n}{i}_joint": y * q for n, (_, y) in CORNERS.items() for i, q in enumerate((0, 1, -2))
    }
    robot = load_legged_robot(urdf, stance=pose)
    assert dict(zip(robot.joint_names, robot.stance, strict=True)) == pytest.approx(pose)
    cat = load_legged_robot(urdf_of("cat"), stance={"head1_joint": 0.4})
    assert cat.stance[cat.joint_names.index("head1_joint")] == 0.4


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ({"knee": "fore"}, "knee: the limits of a1_joint do not let it point fore"),
        ({"knee": "up"}, "knee: must be one of fore, aft"),
        ({"height": 0.3}, "height: 0.3 m is out of reach"),
        ({"feet": ["a_tip", "b_tipp"]}, r"feet: .* 'b_tipp' \(did you mean b_tip"),
        ({"feet": ["a_tip", "a_tip"]}, "feet: name 2, 4, 6 or 8 different links"),
        ({"feet": ["a0", "b0"]}, "feet: a0 has 1 moving joints"),
        ({"stance": {"a1_joint": 45}}, "stance: a1_joint must be from -2.400 to -0.100 rad"),
        ({"stance": {"knee": 0}}, "stance: the robot has no driven joint called 'knee'"),
        ({"forward": "z", "up": "-z"}, "forward: z is along up"),
    ],
)
def test_an_override_that_cannot_hold_names_its_setting(override, message):
    with pytest.raises(SettingsError, match=message):
        load_legged_robot(urdf_of("cat"), **override)


def test_a_stance_that_names_some_leg_joints_keeps_them_and_levels_the_feet():
    knees = {f"{name}2_joint": -1.8 * y for name, (_, y) in CORNERS.items()}
    robot = load_legged_robot(urdf_of("pocket_dog"), stance=knees)
    assert {n: robot.stance[robot.joint_names.index(n)] for n in knees} == pytest.approx(knees)
    assert np.ptp(homes(robot)[:, 2]) < 1e-6
    assert homes(robot)[:, :2] == pytest.approx(homes(robot_of("pocket_dog"))[:, :2], abs=0.006)


def limbs_at(*places):
    sketch = Sketch("thing")
    sketch.link("base", 1.0, np.zeros(3), (0.2, 0.2, 0.05))
    for index, (x, y) in enumerate(places):
        points = [(x, y, 0), (x, y, -0.1), (x, y, -0.2)]
        sketch.leg(f"limb{index}_", points, [X, Y], [(-2, 2)] * 2, 0.1, 0.01)
    return sketch.text()


@pytest.mark.parametrize(
    ("places", "message"),
    [
        ([], "no legs were found.*no moving joints"),
        ([(0, 0)], r"no legs were found.*limb0_1 \(2 joints\)"),
        ([(0.1, 0), (0, 0.1), (0, -0.1)], r"could stand on 3 limb\(s\)"),
        ([(0, 0), (0, 0)], "cannot be told apart"),
    ],
)
def test_a_robot_without_clear_legs_is_told_what_was_found_and_what_settles_it(places, message):
    with pytest.raises(RobotError, match=f"{message}.*feet:="):
        load_legged_robot(limbs_at(*places))


def test_two_arms_on_a_pedestal_are_not_legs():
    arms = limbs_at((0, 0.1), (0, -0.1)).replace('<origin xyz="0 0 0"', '<origin xyz="0 0 -0.5"', 1)
    with pytest.raises(RobotError, match=r"look like arms.*feet:="):
        load_legged_robot(arms)


def test_limits_that_let_no_foot_down_name_the_joint():
    folded = re.sub('(name="a1_joint".*?)upper="-0.1"', r'\1upper="-2.3"', urdf_of("cat"))
    straight = re.sub('(name="b1_joint".*?)lower="-2.4"', r'\1lower="-0.2"', folded)
    with pytest.raises(RobotError, match=r"[ab]1_joint at its limit.*stance:="):
        load_legged_robot(straight)


def test_the_motors_limits_can_be_set_without_editing_the_file(tmp_path):
    (path := tmp_path / "cat.urdf").write_text(urdf_of("cat").replace('y="9"', 'y="0.7"'))
    robot = load_setup(str(path), {"joint_speed": "7", "joint_effort": "0.2"}).robot()
    assert (set(robot.speed), set(robot.effort), robot.warnings) == ({7.0}, {0.2}, ())
    with pytest.raises(SettingsError, match="joint_speed: needs urdf"):
        load_setup("walker", {"joint_speed": "7"})


def test_limits_given_as_settings_are_never_taken_for_placeholders():
    robot = load_legged_robot(urdf_of("cat"), speed=1.5, effort=5000)
    assert (set(robot.speed), set(robot.effort), robot.warnings) == ({1.5}, {5000}, ())
    assert not any("limit" in text for text in robot.assumptions)


@pytest.mark.parametrize("kind", ["revolute", "continuous"])
def test_limits_given_as_settings_are_in_the_urdf_that_others_read(kind):
    text = urdf_of("cat").replace("revolute", kind)
    text = re.sub("<limit [^>]*>", "", text) if kind == "continuous" else text
    robot = load_legged_robot(text, speed=7, effort=0.2)
    again = load_legged_robot(robot.urdf)
    assert (set(again.speed), set(again.effort)) == ({7.0}, {0.2})
    assert list(again.lower) == list(robot.lower)


def test_no_robot_is_named_in_the_source():
    names = r"\b(a1|go1|go2|b1|solo\d*|anymal|hyq|laikago|unitree|talos|icub|romeo|g1)\b"
    for path in Path(robocn_ros.__file__).parent.rglob("*.py"):
        assert not re.search(names, path.read_text(), re.IGNORECASE), path
