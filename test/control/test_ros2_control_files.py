"""What `robocn ros2_control` writes."""

from xml.etree import ElementTree

import numpy as np
import pinocchio as pin
import pytest
import yaml

from robocn_ros.cli.main import main
from robocn_ros.machines.loading import load_setup
from robocn_ros.ros.ros2_control.controller_files import (
    CONTROLLER_NAMES,
    position_gain,
    update_rate,
)

FOREIGN = """
<ros2_control name="theirs" type="system"/>
<gazebo>
  <plugin filename="libgazebo_ros2_control.so" name="old"/>
  <plugin filename="gz-sim-imu-system" name="gz::sim::systems::Imu"/>
</gazebo>
</robot>"""


def write(folder, *words):
    assert main(["ros2_control", *map(str, words), "--write", str(folder)]) == 0
    controllers = yaml.safe_load((folder / "controllers.yaml").read_bytes())
    parameters = {node: section["ros__parameters"] for node, section in controllers.items()}
    return ElementTree.parse(folder / "robot.urdf").getroot(), parameters


def commanded(urdf):
    return [joint.get("name") for joint in urdf.findall("ros2_control/joint[command_interface]")]


@pytest.mark.parametrize("hardware", ["mock", "gazebo"])
@pytest.mark.parametrize("machine", ["walker", "biped", "spine", "hopper"])
def test_motors_are_commanded_and_every_joint_reports(tmp_path, machine, hardware):
    robot = load_setup(machine).robot()
    urdf, parameters = write(tmp_path, machine, "--hardware", hardware)
    motors = [name for name in robot.joint_names if name not in robot.passive]
    assert commanded(urdf) == motors
    for name in CONTROLLER_NAMES.values():
        assert parameters[name]["joints"] == motors
    reporting = urdf.findall("ros2_control/joint/state_interface[@name='position']/..")
    assert tuple(joint.get("name") for joint in reporting) == robot.joint_names
    declared = set(parameters["controller_manager"]) - {"update_rate"}
    assert declared == set(parameters) - {"controller_manager", "gz_ros_control"}
    assert bool(urdf.findall("gazebo/plugin")) == (hardware == "gazebo")
    assert bool(urdf.findall("gazebo/joint[@type='prismatic']")) == (
        hardware == "gazebo" and robot.guided
    )


def test_gazebo_spawns_the_robot_with_its_feet_on_the_floor(tmp_path):
    robot = load_setup("walker", {"height": 0.2}).robot()
    urdf, _ = write(tmp_path, "walker", "height:=0.2", "--hardware", "gazebo")
    x, y, z, *attitude = map(float, urdf.findtext("gazebo/pose").split())
    base = pin.SE3ToXYZQUAT(pin.SE3(pin.rpy.rpyToMatrix(*attitude), np.array([x, y, z])))
    joints = [float(each.text) for each in urdf.findall(".//param[@name='initial_value']")]
    data = robot.model.createData()
    pin.framesForwardKinematics(robot.model, data, np.append(base, joints))
    for leg in robot.legs:
        assert data.oMf[leg.frame].translation[2] == pytest.approx(leg.radius, abs=1e-3)
    assert urdf.findtext("gazebo/plugin/parameters") == str(tmp_path / "controllers.yaml")


def test_gazebo_is_told_of_the_hoppers_spring(tmp_path):
    spring = load_setup("hopper").robot().passive["spring"]
    urdf, _ = write(tmp_path, "hopper", "--hardware", "gazebo")
    stiffness = urdf.findtext("gazebo[@reference='spring']/springStiffness")
    damping = urdf.find("joint[@name='spring']/dynamics").get("damping")
    assert (float(stiffness), float(damping)) == pytest.approx(spring)


@pytest.mark.parametrize("rate", [1, 50, 100, 333, 2000])
def test_gazebo_lags_by_at_most_10_ms_and_never_overshoots(rate):
    assert 1 / (position_gain(rate) * update_rate(rate)) <= 0.01 + 1e-12
    assert position_gain(rate) <= 1
    assert min(3 * rate, 1000) <= update_rate(rate) <= 1000


def test_the_saved_settings_give_the_same_robot_with_no_sag_compensation(tmp_path):
    _, parameters = write(tmp_path, "biped", "rate:=200")
    saved = load_setup(str(tmp_path / "robocn.yaml"))
    assert saved.robot().urdf == load_setup("biped").robot().urdf
    assert (saved.settings.rate, saved.settings.joint_stiffness) == (200, 0)
    assert "cruise" not in saved.given
    assert parameters["controller_manager"]["update_rate"] == 1000


def test_a_users_names_stay_text_and_their_own_control_makes_way(tmp_path, capsys):
    robot = load_setup("walker").robot()
    renamed = {0: "yes", 1: "1e3", 2: 'a: [b], "é" #<&', 3: "007"}
    source = ElementTree.fromstring(robot.urdf.replace("</robot>", FOREIGN))
    for index, name in renamed.items():
        source.find(f"joint[@name='{robot.joint_names[index]}']").set("name", name)
    (tmp_path / "mine.urdf").write_bytes(ElementTree.tostring(source))

    urdf, parameters = write(tmp_path / "out", tmp_path / "mine.urdf", "--hardware", "gazebo")
    assert set(renamed.values()) < set(commanded(urdf))
    assert parameters["forward_position_controller"]["joints"] == commanded(urdf)
    assert len(urdf.findall("ros2_control")) == 1
    plugins = [plugin.get("filename") for plugin in urdf.findall("gazebo/plugin")]
    assert plugins == ["gz-sim-imu-system", "gz_ros2_control-system"]
    assert "theirs, libgazebo_ros2_control.so" in capsys.readouterr().err


def test_it_prints_the_block_or_the_controllers(capsys):
    assert main(["ros2_control", "walker"]) == 0
    block = ElementTree.fromstring(capsys.readouterr().out)
    assert block.findtext("hardware/plugin") == "mock_components/GenericSystem"
    assert main(["ros2_control", "walker", "--controllers", "--hardware", "gazebo"]) == 0
    gazebo = yaml.safe_load(capsys.readouterr().out)["gz_ros_control"]["ros__parameters"]
    assert gazebo == {"position_proportional_gain": 0.2}


def test_it_replaces_no_file_unless_forced(tmp_path, capsys):
    (tmp_path / "controllers.yaml").write_text("mine")
    assert main(["ros2_control", "walker", "--write", str(tmp_path)]) == 2
    assert "already has controllers.yaml" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    assert write(tmp_path, "walker", "--force")[1]["controller_manager"]["update_rate"] == 500


def test_the_exact_motion_is_refused(capsys):
    assert main(["ros2_control", "walker", "smooth:=false"]) == 2
    assert "cannot drive joints" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "interfaces"),
    [
        (["--hardware", "gazebo"], ["effort"]),
        (["--impedance"], ["position", "velocity", "effort", "kp", "kd"]),
    ],
)
def test_torque_gets_a_controller_for_each_command_interface(tmp_path, flags, interfaces):
    urdf, parameters = write(tmp_path, "walker", "control:=torque", *flags)
    for joint in urdf.findall("ros2_control/joint"):
        assert [each.get("name") for each in joint.findall("command_interface")] == interfaces
        states = [each.get("name") for each in joint.findall("state_interface")]
        assert states == ["position", "velocity"] + ["effort"] * ("gazebo" not in flags)
    forward = {name: each for name, each in parameters.items() if "joints" in each}
    assert forward == {
        f"forward_{each}_controller": {"interface_name": each, "joints": commanded(urdf)}
        for each in interfaces
    }
    assert forward.keys() < parameters["controller_manager"].keys()
    assert parameters["joint_state_broadcaster"]["update_rate"] == 250
    assert load_setup(str(tmp_path / "robocn.yaml")).settings.control == "torque"


def test_impedance_is_refused_where_it_cannot_work(capsys):
    assert main(["ros2_control", "walker", "--impedance"]) == 2
    assert "needs control:=torque" in capsys.readouterr().err
    assert main(["ros2_control", "walker", "--impedance", "control:=torque", "--hardware=gazebo"])
    assert "has no kp or kd" in capsys.readouterr().err


def test_gazebo_is_given_files_for_the_meshes_of_an_installed_package(tmp_path, monkeypatch):
    mesh = tmp_path / "my ws/share/parts/badge.obj"
    mesh.parent.mkdir(parents=True)
    mesh.write_text("v 0 0 0\nv .01 0 0\nv 0 .01 0\nv 0 0 .01\nf 1 2 3\nf 1 2 4\n")
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "my ws"))
    visual = '<visual><geometry><mesh filename="package://parts/{}.obj"/></geometry></visual>'
    shapes = visual.format("badge") + visual.format("gone")
    text = load_setup("walker").robot().urdf.replace("</link>", f"{shapes}</link>", 1)
    (tmp_path / "mine.urdf").write_text(text)
    urdf, _ = write(tmp_path / "out", tmp_path / "mine.urdf", "--hardware", "gazebo")
    assert [each.get("filename") for each in urdf.iter("mesh")] == [f"file://{mesh}"]
