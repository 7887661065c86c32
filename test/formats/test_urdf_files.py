"""URDF and xacro files as people save them, and as they go wrong."""

import codecs
import re

import numpy as np
import pinocchio as pin
import pytest

from robocn_ros.core.errors import InputError, RobotError
from robocn_ros.model.load import load_legged_robot, load_robot, read_description
from support import workshop
from support.robot_files import HEXAPOD, published_file, robot_of

CAT = workshop.cat().replace("head", "tête")
XACRO = '<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">{}</robot>'


def declared(encoding):
    return f'<?xml version="1.0" encoding="{encoding}"?>\n{CAT}'.encode(encoding)


def read(tmp_path, text, name="robot.urdf", arguments=""):
    path = tmp_path / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_description(path, arguments)


def pendulum(joint='type="continuous"', inside="", link=""):
    return (
        f'<robot name="p">\n<link name="a"/>\n<link name="b">{link}</link>\n'
        f'<joint name="j" {joint}><parent link="a"/><child link="b"/>{inside}</joint>\n</robot>'
    )


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("cat.urdf", codecs.BOM_UTF8 + CAT.encode()),
        ("cat.urdf", CAT.replace("\n", "\r\n").encode()),
        ("cat.urdf", declared("ISO-8859-1")),
        ("cat.urdf", declared("UTF-16")),
        ("cat.urdf", declared("UTF-8").replace(b"1.0", b"0.0", 1)),
        ("cat.urdf", CAT.encode() + b"<!-- left -- right -->"),
        ("cat.urdf", CAT.replace("<robot ", '<robot xmlns="http://www.ros.org" ').encode()),
        ("cat.urdf", b"\n  " + declared("UTF-8")),
        ("mes robots/é 100%.URDF", CAT.encode()),
        ("cat.urdf", CAT.replace('"0.06 ', '" 6E-2\t').encode()),
        ("cat.urdf", CAT.replace("</robot>", "<gazebo><sensor:camera/></gazebo></robot>").encode()),
        ("cat.urdf", ('<!DOCTYPE r [<!ENTITY v "9">]>' + CAT.replace('"9"', '"&v;"')).encode()),
        ("é cat.XACRO", declared("ISO-8859-1").replace(b"\n", b"\r\n")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_saved_another_way_gives_the_same_robot(tmp_path, name, data):
    robot, clean = load_legged_robot(read(tmp_path, data, name)), robot_of("cat")
    assert "tête0_joint" in robot.joint_names
    assert robot.stance == pytest.approx(clean.stance)
    assert robot.speed == pytest.approx(clean.speed)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        (CAT[: CAT.index("<limit") + 9], "line 3: the file is truncated"),
        ("<launch/>", "line 1: <launch> is not URDF's <robot>, <sdf> or <mujoco>"),
        (pendulum().replace('"j"', '"hip & knee"'), "line 4: a bare & .*write &amp;"),
        (pendulum(link="R&D lab"), "line 3: a bare &"),
        (b'<?xml version="1.0" encoding="klingon"?><robot/>', "line 1: .*encoding"),
        (CAT[:400] + "\0" * 400, "line 3: the file is truncated"),
        (pendulum(inside='<origin quat_xyzw="0 0 0 0"/>'), "line 4: a quaternion cannot be"),
        (pendulum(inside='<origin rpy="1 0 0" quat_xyzw="0 0 0 1"/>'), "line 4: .*keep one"),
        ("<robot><link></robot>", r"line 1: not valid XML \(.*mismatch"),
        (pendulum(inside='<origin xyz="120 0 0"/>'), "line 4: .*millimetres, write 0.12"),
        (pendulum(inside='<origin xyz="0,1 0 0"/>'), "line 4: <origin> xyz .*use points"),
        (pendulum(inside='<origin rpy="nan 0 0"/>'), "line 4: <origin> rpy must be 3 finite"),
        (pendulum(inside='<axis xyz="0 0 0"/>'), "line 4: joint j has an axis of zero length"),
        (pendulum('type="hinge"'), "line 4: joint j: type must be one of revolute"),
        (pendulum(inside='<mimic joint="j"/>'), "line 4: joint j mimics in a circle"),
        (pendulum().replace('name="b"', 'name="a"'), "line 3: there are two links called a"),
        (pendulum().replace('link="b"', 'link="bb"'), "line 4: joint j: no link is called bb"),
        (pendulum().replace('link="a"', 'link="b"'), "closed loop"),
        ('<robot><link name="a"/><link name="b"/></robot>', "no joint connects a, b"),
    ],
    ids=range(20),
)
def test_a_broken_file_is_told_by_name_line_and_cause(tmp_path, text, message):
    with pytest.raises(RobotError, match=f"robot.urdf: .*{message}"):
        read(tmp_path, text)


@pytest.mark.parametrize("head", ["", '<?xml version="1.0" encoding="utf-16"?>'])
def test_a_name_in_another_encoding_than_declared_is_right_or_refused(tmp_path, head):
    """Which of the two depends on the version of libxml2."""
    try:
        text = read(tmp_path, (head + CAT).encode("utf-8" if head else "cp1252"))
    except RobotError as error:
        assert "encoding" in str(error)
    else:
        assert "tête0_joint" in load_robot(text).joint_names


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


@pytest.mark.parametrize("suffix", ["urdf", "xacro"])
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: "<robot>" + " " * 11_000_000, "larger than the limit"),
        (lambda: "<robot>" + "<a>" * 5000, "depth"),
        (lambda: f'<!DOCTYPE r [<!ENTITY e0 "ha">{LAUGHS}]><robot>&e9;</robot>', "entit"),
        (
            lambda: '<!DOCTYPE r [<!ENTITY e SYSTEM "other.txt">]><robot>&e;</robot>',
            "refers to the file",
        ),
        (
            lambda: f'<!DOCTYPE r [<!ENTITY e "{"a" * 9000}">]><robot name="{"&e;" * 9000}"/>',
            "entit|too long",
        ),
        (
            lambda: "<robot>{}</robot>".format("".join(f'<link name="{n}"/>' for n in range(2001))),
            "more links than the limit of 2000",
        ),
    ],
)
def test_a_file_past_a_limit_is_refused(tmp_path, make, message, suffix):
    with pytest.raises(InputError, match=message):
        read(tmp_path, make(), f"robot.{suffix}")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('<xacro:macro name="m"><xacro:m/></xacro:macro><xacro:m/>', "nested past the limit"),
        ("<link name=\"${'a' * 10**9}\"/>", "more memory than the limit"),
        ('<xacro:include filename="laughs.xacro"/>', "included file .*laughs.xacro.*entity"),
        ('<xacro:include filename="gone.xacro"/>', "gone.xacro: cannot be read"),
        (
            '<link name="$(find nowhere)"/>',
            "robot.xacro: xacro: package nowhere was not found: source its workspace$",
        ),
        ('<link name="${lenght}"/>', "'lenght' is not defined"),
        ('<link name="$(arg size)"/>', 'give xacro_args:="size:=VALUE"'),
        pytest.param('<link name="${9**9**9}"/>', "past the limit", marks=pytest.mark.slow),
    ],
)
def test_a_xacro_that_fails_or_runs_away_is_told_in_a_line(tmp_path, body, message):
    (tmp_path / "laughs.xacro").write_text(f'<!DOCTYPE r [<!ENTITY e0 "">{LAUGHS}]><r>&e9;</r>')
    with pytest.raises(RobotError, match=message) as caught:
        read(tmp_path, XACRO.format(body), "robot.xacro")
    assert "\n" not in str(caught.value)


def test_xacro_takes_arguments():
    robot = load_legged_robot(read_description(HEXAPOD, "tibia:=0.15 femur:='0.09'"))
    assert robot.legs[0].length == pytest.approx(0.05 + 0.09 + 0.15)
    with pytest.raises(InputError, match="xacro_args: write each as name:=value"):
        read_description(HEXAPOD, "tibia=0.15")


def test_xacro_finds_its_own_package_without_ros(tmp_path):
    (tmp_path / "package.xml").write_text("<package><name>my_dog</name></package>")
    part = '<?xml version="1.0" encoding="ISO-8859-1"?>' + XACRO.format('<link name="é"/>')
    (tmp_path / "part.xacro").write_bytes(part.encode("latin-1"))
    text = XACRO.format('<xacro:include filename="$(find my_dog)/part.xacro"/>')
    assert load_robot(read(tmp_path, text, "urdf/dog.urdf")).root_link == "é"


def test_a_xacro_argument_may_name_a_package(tmp_path):
    (tmp_path / "package.xml").write_text("<package><name>my_dog</name></package>")
    (tmp_path / "part.xacro").write_text(XACRO.format('<link name="found"/>'))
    text = XACRO.format('<xacro:include filename="$(arg part)"/>')
    urdf = read(tmp_path, text, "urdf/dog.xacro", "part:=$(find my_dog)/part.xacro")
    assert load_robot(urdf).root_link == "found"


def with_mesh(address):
    return pendulum(link=f'<visual><geometry><mesh filename="{address}"/></geometry></visual>')


@pytest.mark.parametrize(
    "address",
    ["../meshes/é b.stl", "package://dog/meshes/é b.stl", r"C:\Users\me\dog\meshes\é b.stl"],
)
def test_meshes_near_the_file_are_found_and_given_a_full_address(tmp_path, address):
    workshop.write_stl(mesh := tmp_path / "meshes/é b.stl", (0.1, 0.1, 0.1))
    robot = load_robot(read(tmp_path, with_mesh(address), "urdf/dog.urdf"))
    assert robot.description.links["b"].visuals[0].mesh == mesh
    assert mesh.as_uri() in robot.urdf


def test_an_installed_package_keeps_its_address(tmp_path, monkeypatch):
    (tmp_path / "share").mkdir()
    workshop.write_stl(mesh := tmp_path / "share/dog/b.stl", (0.1, 0.1, 0.1))
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    robot = load_robot(read(tmp_path, with_mesh("package://dog/b.stl")))
    assert robot.description.links["b"].visuals[0].mesh == mesh
    assert "package://dog/b.stl" in robot.urdf


def test_missing_meshes_are_a_warning_and_the_robot_still_stands(tmp_path):
    robot = load_legged_robot(workshop.cad_dog(tmp_path / "meshes"))
    assert re.match("These meshes were not found.*base.STL", robot.warnings[0])
    assert robot.hip_height == pytest.approx(robot_of("cad_dog").hip_height, rel=0.05)


@pytest.mark.parametrize(
    ("limit", "lower", "upper"),
    [
        ('lower="-1" upper="2"', -1, 2),
        ('lower="2" upper="-1"', -1, 2),
        ('lower="-90" upper="90"', -np.pi / 2, np.pi / 2),
        ('lower="0" upper="0"', -np.inf, np.inf),
        ('lower="-1e16" upper="inf"', -np.inf, np.inf),
        ("", -np.inf, np.inf),
    ],
)
def test_ranges_that_make_no_sense_are_mended_and_told(limit, lower, upper):
    robot = load_robot(pendulum('type="revolute"', f'<limit {limit} effort="0" velocity="1e3"/>'))
    assert (robot.lower[0], robot.upper[0]) == pytest.approx((lower, upper))
    told = " ".join(robot.assumptions + robot.warnings)
    assert ("range" in told or "swapped" in told) == (limit != 'lower="-1" upper="2"')
    assert 0 < robot.effort[0] < np.inf
    assert 0 < robot.speed[0] < 100


@pytest.mark.parametrize("inertia", ["", "0 0 0", "1 1 1", "1e-6 1e-6 1e-4", "-1e-6 1e-6 1e-6"])
def test_every_link_ends_with_an_inertia_that_a_solid_could_have(inertia):
    new = '<inertia ixx="{}" iyy="{}" izz="{}"/>'.format(*inertia.split()) if inertia else ""
    robot = load_robot(re.sub("<inertia .*?/>", new, CAT))
    assert robot.mass == pytest.approx(robot_of("cat").mass)
    assert "inertia" in robot.assumptions[0]
    for link in robot.description.links.values():
        least, middle, most = np.linalg.eigvalsh(link.inertia)
        assert 0 < most <= least + middle
        assert most < link.mass * 0.2**2


def test_a_mimic_of_no_joint_is_a_warning():
    robot = load_robot(pendulum(inside='<mimic joint="k"/>'))
    assert robot.actuated.all()
    assert "does not exist" in robot.warnings[0]


def test_placeholder_masses_are_estimated_like_missing_ones():
    tiny = load_robot(re.sub('<mass value=".*?"', '<mass value="1e-5"', CAT))
    missing = load_robot(re.sub("<inertial>.*?</inertial>", "", CAT))
    assert 0.05 < tiny.mass == pytest.approx(missing.mass)
    assert "No usable mass" in tiny.assumptions[0]


def test_the_model_agrees_with_pinocchios_own_reader():
    path = published_file("anymal_b")
    ours = load_robot(read_description(path)).model
    theirs = pin.buildModelFromUrdf(str(path), pin.JointModelFreeFlyer())
    joints = dict(zip(ours.names[2:], np.random.default_rng(0).normal(size=12), strict=True))

    def torques(model):
        names = list(model.names)[2:]
        q = np.array([0, 0, 0, 0, 0, 0, 1, *(joints[name] for name in names)])
        effort = pin.rnea(model, model.createData(), q, np.ones(18), np.ones(18))
        return dict(zip([*range(6), *names], effort, strict=True))

    assert torques(ours) == pytest.approx(torques(theirs), abs=2e-3)


def test_a_second_shape_adds_to_an_estimated_mass():
    def mass(*sizes):
        boxes = (f'<visual><geometry><box size="{size}"/></geometry></visual>' for size in sizes)
        return load_robot(pendulum(link="".join(boxes))).description.links["b"].mass

    assert mass("0.2 0.1 0.04") == pytest.approx(0.4)
    assert mass("0.2 0.1 0.04", "0.02 0.03 0.05") == pytest.approx(0.415)
