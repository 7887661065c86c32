"""What robocn assumes is in the URDF that it publishes, as urdfdom reads it through Pinocchio."""

import re

import numpy as np
import pinocchio as pin
import pytest

from robocn_ros.model.formats.urdf_reader import parse_urdf
from robocn_ros.model.load import load_legged_robot, load_robot
from support import workshop
from support.robot_files import robot_of

CAT = workshop.cat()
BASE = '<link name="base">'
CAPSULE = '<collision><geometry><capsule radius="0.02" length="0.1"/></geometry></collision>'
FAULTS = {
    "no limits": re.sub("<limit .*?/>", "", CAT),
    "half a limit": re.sub("<limit .*?/>", '<limit velocity="5"/>', CAT),
    "degrees": re.sub('lower=".*?" upper=".*?"', 'lower="170" upper="-170"', CAT),
    "a free slider": re.sub('"revolute"(.*)<limit .*?/>', r'"prismatic"\1', CAT, count=1),
    "no masses": re.sub("<inertial>.*?</inertial>", "", CAT),
    "half an inertia": re.sub("<inertia .*?/>", '<inertia ixx="1"/>', CAT),
    "no name, a new version": CAT.replace('name="cat"', 'version="1.9"'),
    "a capsule and an empty shape": CAT.replace(BASE, f"{BASE}{CAPSULE}<visual/>"),
    "a mimic of nothing": CAT.replace("</joint>", '<mimic joint="k"/><dynamics/></joint>', 1),
    "a material twice": CAT.replace(
        BASE, 2 * '<material name="m"><color rgba="1 0 0 1"/></material>' + BASE
    ),
}


def by_urdfdom(robot, capfd):
    model = pin.buildModelFromXML(robot.urdf, pin.JointModelFreeFlyer())
    assert "Error" not in capfd.readouterr().err  # It only logs a link that it cannot read.
    return model, [model.joints[model.getJointId(name)] for name in robot.joint_names]


@pytest.mark.parametrize("fault", FAULTS)
def test_urdfdom_reads_the_robot_that_robocn_uses(fault, capfd):
    assert FAULTS[fault] != CAT
    robot = load_robot(FAULTS[fault])
    model, joints = by_urdfdom(robot, capfd)
    rates = [joint.idx_v for joint in joints]
    assert model.velocityLimit[rates] == pytest.approx(robot.speed)
    assert model.effortLimit[rates] == pytest.approx(robot.effort)
    for joint, lower, upper in zip(joints, robot.lower, robot.upper, strict=True):
        ends = model.lowerPositionLimit[joint.idx_q], model.upperPositionLimit[joint.idx_q]
        assert joint.nq == 2 or ends == pytest.approx((max(lower, -1000), min(upper, 1000)))
        assert joint.nq == 1 or upper == np.inf
    theirs, ours = (
        pin.crba(each, each.createData(), pin.neutral(each))[:6, :6]
        for each in (model, robot.model)
    )
    assert np.triu(theirs) == pytest.approx(np.triu(ours), abs=1e-5 * robot.mass)
    again = load_robot(robot.urdf)
    assert not again.warnings and again.mass == pytest.approx(robot.mass, rel=1e-5)


def test_a_sound_file_is_published_as_it_is():
    text = robot_of("cat").urdf
    assert load_robot(text).urdf == text


def test_joint_speed_is_published_without_making_up_a_range(capfd):
    model, joints = by_urdfdom(load_legged_robot(FAULTS["no limits"], speed=6.5), capfd)
    assert {(joint.nq, model.velocityLimit[joint.idx_v]) for joint in joints} == {(2, 6.5)}


@pytest.mark.parametrize("rpy", [(0.3, -0.4, 2.0), (0.3, np.pi / 2, 0), (1.0, -1.5707963, 2.0)])
def test_a_quaternion_turns_a_joint_and_is_published_as_rpy(rpy, capfd):
    rotation = pin.rpy.rpyToMatrix(*rpy)
    xyzw = workshop.words(2 * pin.Quaternion(rotation).coeffs())
    text = re.sub("(<joint .*?<origin )", rf'\1quat_xyzw="{xyzw}" ', CAT, count=1)
    robot = load_robot(text)
    model, joints = by_urdfdom(robot, capfd)
    assert "quat_xyzw" not in robot.urdf
    assert robot.description.joints[0].origin[:3, :3] == pytest.approx(rotation, abs=1e-10)
    assert model.jointPlacements[joints[0].id].rotation == pytest.approx(rotation, abs=1e-8)


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("<origin xyz", '<origin euler="0 0 1" xyz', "euler in <origin> is not URDF"),
        (" rpy=", " ryp=", r"ryp in <origin> \(did you mean rpy"),
        ("<axis ", '<axis expressed_in="base" ', "expressed_in in <axis>"),
        ("<origin ", "<orign ", r"<orign> in <inertial> \(did you mean origin"),
        ("</joint>", "<pose>0 0 1 0 0 0</pose></joint>", "<pose> in <joint>"),
        ("</joint>", '<origin xyz="0 0 1"/></joint>', "a second <origin> in <joint>"),
        ("</link>", '<origin xyz="0 0 1"/></link>', "<origin> in <link>.*see base"),
    ],
)
def test_what_would_move_a_link_but_is_not_urdf_is_a_warning(old, new, told):
    (warning,) = parse_urdf(CAT.replace(old, new, 1)).warnings
    assert re.search(told, warning)


def held(parent, child, kind="fixed"):
    return (
        f'<joint name="to_{child}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        '<origin xyz="1 0 0.5"/></joint>'
    )


@pytest.mark.parametrize(
    "fixture",
    [
        '<link name="world"/>' + held("world", "base"),
        '<link name="odom"/>' + held("odom", "base", "floating"),
        '<link name="map"/><link name="odom"/>' + held("map", "odom") + held("odom", "base"),
        '<link name="world"/><link name="desk"/>' + held("world", "desk") + held("world", "base"),
    ],
    ids=range(4),
)
def test_a_fixed_frame_at_the_root_is_no_part_of_the_robot(fixture, capfd):
    robot, plain = load_legged_robot(CAT.replace(BASE, fixture + BASE)), robot_of("cat")
    assert robot.root_link == "base"
    assert robot.description.links.keys() == plain.description.links.keys()
    assert robot.stance == pytest.approx(plain.stance)
    model, _ = by_urdfdom(robot, capfd)
    assert not any(model.existFrame(name) for name in ("world", "odom", "map", "desk"))


def test_a_trunk_with_a_fixed_frames_name_is_renamed(capfd):
    robot = load_legged_robot(CAT.replace('"base"', '"odom"'))
    assert (robot.root_link, len(robot.legs)) == ("odom_trunk", 4)
    assert not by_urdfdom(robot, capfd)[0].existFrame("odom")
