"""SDF in its old and new conventions, and as libsdformat writes it."""

import subprocess

import numpy as np
import pinocchio as pin
import pytest

from robocn_ros import Controller
from robocn_ros.core.errors import MissingDependencyError, RobotError
from robocn_ros.drivers.sim.gazebo.install import find_gazebo
from robocn_ros.model.formats.files import read_description, users_urdf
from robocn_ros.model.load import load_robot
from support import workshop
from support.rewriting import rewritten

QUARTER = np.pi / 2
BOB = (
    "<inertial><pose>0.1 0 0 0 0 0</pose><mass>2</mass></inertial><collision name='c'>"
    "<pose>0.2 0 0 0 0 0</pose><geometry><sphere><radius>0.03</radius></sphere></geometry>"
    "</collision>"
)
TURNED = f"<pose>0.3 0.1 0 0 0 {QUARTER}</pose>"
BACK = "<pose>-0.1 0 0 0 0 0</pose>"


def arm(version="1.7", link=TURNED, joint=BACK, axis="<xyz>0 1 0</xyz>", more="", ends=("a", "b")):
    """A hinge at (0.3, 0, 0) about -x, with a link that points along y from 0.1 m beyond it."""
    return f"""<sdf version="{version}"><model name="arm"><pose>5 5 5 1 1 1</pose>
<link name="a"/><link name="b">{link}{BOB}</link>
<joint name="j" type="revolute">{joint}<parent>{ends[0]}</parent><child>{ends[1]}</child>
<axis>{axis}<limit><lower>-1</lower><upper>2</upper><effort>5</effort></limit></axis></joint>
{more}</model></sdf>"""


def load(folder, text):
    (folder / "arm.sdf").write_text(text)
    return load_robot(read_description(folder / "arm.sdf")).description


IN_MODEL = "<xyz>-1 0 0</xyz>"
BOLT = '<joint name="k" type="fixed"><parent>{}</parent><child>{}</child></joint>'
SPELLINGS = {
    "plain": arm(),
    "1.4": arm("1.4", axis=IN_MODEL),
    "1.6": arm("1.6", axis=IN_MODEL + "<use_parent_model_frame>1</use_parent_model_frame>"),
    "expressed_in": arm(axis='<xyz expressed_in="a">-1 0 0</xyz>'),
    "degrees": arm("1.9", link='<pose degrees="true">0.3 0.1 0 0 0 90</pose>'),
    "quaternion": arm("1.9", link='<pose rotation_format="quat_xyzw">0.3 0.1 0 0 0 1 1</pose>'),
    "frames": arm(
        link='<pose relative_to="j">0.1 0 0 0 0 0</pose>',
        joint=f'<pose relative_to="f">0.1 0 0 0 0 {QUARTER}</pose>',
        more='<frame name="f" attached_to="a"><pose>0.2 0 0 0 0 0</pose></frame>',
        ends=("f", "b"),
    ),
    "bolted down": arm(more=BOLT.format("world", "a")),
    "bolted to a link": arm(more='<link name="world"/>' + BOLT.format("world", "a")),
    "in a world": arm()
    .replace("<model", '<world name="w"><model name="floor"><link name="l"/></model><model')
    .replace("</sdf>", "</world></sdf>"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_way_to_write_a_hinge_gives_the_same_motion(tmp_path, spelling):
    description = load(tmp_path, SPELLINGS[spelling])
    (joint,), link = description.joints, description.links["b"]
    pose = description.poses({"j": QUARTER})["b"]
    assert pose[:3] @ [*link.com, 1] == pytest.approx([0.3, 0, -0.2], abs=1e-8)
    assert (pose @ link.collisions[0].origin)[:3, 3] == pytest.approx([0.3, 0, -0.3], abs=1e-8)
    assert (description.root, joint.lower, joint.upper, joint.effort) == ("a", -1, 2, 5)


def test_an_included_model_is_placed_and_scoped(tmp_path):
    (tmp_path / "limb").mkdir()
    (tmp_path / "limb/model.sdf").write_text(arm())
    description = load(
        tmp_path,
        '<sdf version="1.8"><model name="top"><link name="trunk"/><include><uri>model://limb</uri>'
        f"<name>left</name><pose>0 0 1 0 0 0</pose></include>{BOLT.format('trunk', 'left')}"
        "</model></sdf>",
    )
    assert description.poses()["left::b"][:3, 3] == pytest.approx([0.3, 0, 1], abs=1e-8)


def test_a_second_way_to_a_link_is_a_loop(tmp_path):
    description = load(tmp_path, arm(more=BOLT.format("a", "b").replace("fixed", "ball")))
    (loop,) = description.loops
    assert loop.links == ("a", "b")
    assert np.ravel(loop.points) == pytest.approx([0.3, 0.1, 0, 0.1, 0, 0], abs=1e-8)


def test_a_joint_that_points_at_the_root_is_turned_round(tmp_path):
    more = f'<link name="c"/>{BOLT.format("c", "b")}'
    text = (
        arm(more=more)
        .replace('<link name="a"/>', "")
        .replace("</model>", '<link name="a"/></model>')
    )
    description = load(tmp_path, text)
    poses = description.poses({"j": QUARTER})
    com = np.linalg.solve(poses["a"], poses["b"] @ [*description.links["b"].com, 1])
    assert description.root == "c"
    assert com[:3] == pytest.approx([0, 0, -0.2], abs=1e-8)  # a now has the frame of j.


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ('<sdf version="1.7"><light/></sdf>', "has no <model>"),
        (arm(ends=("a", "bb")), r"line 3: no link or frame is called bb \(did you mean b"),
        (arm(link="<pose>0,3 0 0 0 0 0</pose>"), "line 2: <pose> must be 6 .*decimal comma"),
        (arm(link='<pose relative_to="j"/>'), "in a circle"),
        (arm().replace("revolute", "screw"), "line 3: joint j: type must be one of"),
        (arm(more="<include><uri>model://gone</uri></include>"), "line 5: model://gone was not"),
        (arm(more='<link name="loose"/>'), "no joint connects a, loose"),
    ],
    ids=range(7),
)
def test_a_mistake_is_told_with_its_line(tmp_path, text, told):
    with pytest.raises(RobotError, match=f"arm.sdf: .*{told}"):
        load(tmp_path, text)


def test_the_topic_may_carry_sdf():
    assert load_robot(users_urdf("topic", "", arm())).joint_names == ("j",)


@pytest.mark.slow
def test_what_libsdformat_makes_of_a_urdf_is_the_same_robot(tmp_path):
    try:
        environment = find_gazebo().environment
    except MissingDependencyError:
        pytest.skip("needs Gazebo")
    (urdf := tmp_path / "cat.urdf").write_text(rewritten(workshop.cat(), 3)[0])
    sdf = subprocess.check_output(["gz", "sdf", "-p", urdf], env=environment)
    (tmp_path / "cat.sdf").write_bytes(sdf)
    first, second = (load_robot(read_description(file)) for file in (urdf, tmp_path / "cat.sdf"))
    angles = dict(zip(first.joint_names, np.random.default_rng(0).normal(size=99), strict=False))

    def torques(robot):
        pose = robot.root_configuration([angles[name] for name in robot.joint_names])
        ones = np.ones(robot.model.nv)
        effort = pin.rnea(robot.model, robot.model.createData(), pose, ones, ones)
        return dict(zip([*range(6), *robot.joint_names], effort, strict=True))

    assert torques(second) == pytest.approx(torques(first), abs=1e-4)
    assert set(Controller(str(tmp_path / "cat.sdf")).joint_names) == set(first.joint_names)
