"""MJCF, held to what MuJoCo itself makes of the same file."""

import numpy as np
import pinocchio as pin
import pytest

from robocn_ros import Controller
from robocn_ros.core.errors import RobotError
from robocn_ros.model.formats.files import read_description
from robocn_ros.model.load import load_robot
from support import workshop

mujoco = pytest.importorskip("mujoco")

ODDITIES = """<mujoco model="odd"><compiler meshdir="parts"/>
<default><joint damping="0.1"/>
<default class="thin"><geom type="capsule" size=".01"/></default></default>
<asset><mesh file="block.stl" scale="1 2 1"/></asset>
<worldbody><geom type="plane" size="1 1 1"/><body name="ball"><freejoint/><geom size=".1"/></body>
<body name="trunk" childclass="thin"><freejoint/><geom type="box" size=".1 .05 .02"/>
 <body name="arm" pos=".1 0 0" euler="10 90 30"><geom fromto="0 0 0 .1 0 .1"/>
  <joint name="a" pos="0 .02 0" axis="1 1 0" range="-45 90" ref="20"/>
  <joint name="b" type="slide" pos=".01 0 0" range="0 .1"/>
  <body name="hand" pos=".1 0 .1"><joint name="c" pos="0 0 .03" actuatorfrcrange="-3 3"/>
   <geom type="mesh" mesh="block" pos=".02 0 0" euler="0 30 0"/>
   <body pos="0 .1 0"><geom type="sphere" size=".02" contype="0" conaffinity="0"/></body>
 </body></body>
 <body name="rod" pos="0 .05 0"><joint name="d" ref="10"/><geom size=".01 .05" group="3"/>
  <body name="link" pos="0 0 .1"><joint name="e" pos="0 .01 0"/><geom size=".01 .05"/></body></body>
</body></worldbody>
<equality><joint joint1="d" joint2="a" polycoef=".1 -2 0 0 0"/>
 <connect name="pin" body1="link" body2="hand" anchor="0 0 .05"/></equality>
<actuator><motor joint="a" gear="4" ctrlrange="-2 2"/><position joint="b" forcerange="-9 9"/>
 <position joint="c" ctrlrange="-1 1"/></actuator>
<keyframe><key name="home" qpos="0 0 0 1 0 0 0  0 0 0 1 0 0 0  .5 .05 -.4 .2 .7"/></keyframe>
</mujoco>"""


def write(folder, text=ODDITIES, name="odd.xml"):
    workshop.write_stl(folder / "parts/block.stl", (0.02, 0.03, 0.08))
    (folder / name).write_text(text)
    return folder / name


def test_links_masses_shapes_and_loops_are_where_mujoco_has_them(tmp_path):
    robot = load_robot(read_description(file := write(tmp_path)))
    description, model = robot.description, mujoco.MjModel.from_xml_path(str(file))
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_forward(model, data)
    poses = description.poses(description.keyframes["home"])
    for body in range(2, model.nbody):
        name = model.body(body).name or f"body_{body}"
        link, pose, axes = description.links[name], poses[name], data.ximat[body].reshape(3, 3)
        assert link.mass == pytest.approx(model.body_mass[body])
        assert pose[:3] @ [*link.com, 1] == pytest.approx(data.xipos[body], abs=1e-8)
        inertia = axes @ np.diag(model.body_inertia[body]) @ axes.T
        assert pose[:3, :3] @ link.inertia @ pose[:3, :3].T == pytest.approx(inertia, abs=1e-10)

    block = data.geom(model.body("hand").geomadr[0])
    theirs = model.mesh_vert @ block.xmat.reshape(3, 3).T + block.xpos
    ours = description.links["hand"].collisions[0].balls()[:, :3]
    ours = ours @ poses["hand"][:3, :3].T + poses["hand"][:3, 3]
    assert np.linalg.norm(ours[:, None] - theirs, axis=2).min(axis=1).max() < 1e-6
    assert not description.links["rod"].visuals and not description.links["body_5"].collisions

    (loop,) = description.loops
    first, second = (poses[n][:3] @ [*p, 1] for n, p in zip(loop.links, loop.points, strict=True))
    assert first - second == pytest.approx(data.efc_pos[data.efc_id == 1][:3], abs=1e-8)
    assert pin.buildModelFromXML(robot.urdf).nv == 5


def test_joints_take_their_limits_from_the_actuators(tmp_path):
    description = load_robot(read_description(write(tmp_path, name="odd.mjcf"))).description
    a, b, c, d, e = description.moving
    assert (a.lower, a.upper, a.damping) == pytest.approx((-np.pi / 4, np.pi / 2, 0.1))
    assert (a.effort, b.effort, c.effort, b.kind) == (8, 9, 3, "prismatic")
    assert d.follows == ("a", -2, pytest.approx(0.1 + np.radians(10 + 2 * 20)))
    assert [joint.name for joint in description.moving if joint.passive] == [e.name]


def test_a_missing_mesh_is_a_warning_as_in_a_urdf(tmp_path):
    file = write(tmp_path, ODDITIES.replace("block.stl", "gone/block.obj"))
    assert "block.obj" in load_robot(read_description(file)).warnings[0]


def test_a_mistake_is_told_in_mujocos_words_with_its_line(tmp_path):
    with pytest.raises(RobotError, match=r"odd\.xml: MuJoCo .*'rnage'.*line 8"):
        read_description(write(tmp_path, ODDITIES.replace('range="-45', 'rnage="-45')))


def test_a_controller_walks_a_dog_from_a_scene_that_includes_it(tmp_path):
    legs = "".join(
        f'<body pos="{x} {y} 0"><joint axis="1 0 0" range="-40 40"/><geom size=".02"/>'
        '<body><joint range="-90 90"/><geom fromto="0 0 0 0 0 -.1" type="capsule" size=".01"/>'
        '<body pos="0 0 -.1"><joint range="-150 -10"/><geom pos="0 0 -.1" size=".02"/>'
        "</body></body></body>"
        for x in (0.12, -0.12)
        for y in (0.06, -0.06)
    )
    (tmp_path / "dog.xml").write_text(
        '<mujoco><default><joint axis="0 1 0"/></default><worldbody><body name="trunk"><freejoint/>'
        f'<geom type="box" size=".12 .05 .02"/>{legs}</body></worldbody></mujoco>'
    )
    (tmp_path / "scene.xml").write_text('<mujoco><include file="dog.xml"/></mujoco>')
    dog = Controller(str(tmp_path / "scene.xml"))
    for _ in range(300):
        dog.drive(0.1, 0.0, 0.0)
        state = dog.step(0.01)
    assert len(dog.joint_names) == 12
    assert state.base_position[0] > 0.15
