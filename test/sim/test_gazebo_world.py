"""What Gazebo is given, how it is found, and that it leaves nothing behind."""

import math
import os
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from robocn_ros.cli.main import main
from robocn_ros.core.errors import DriverError, SettingsError
from robocn_ros.drivers.sim.body import physics_body
from robocn_ros.drivers.sim.gazebo.model import GazeboModel
from robocn_ros.drivers.sim.gazebo.processes import Processes
from robocn_ros.drivers.sim.gazebo.world import write_world
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.model.load import load_robot
from support import benches
from support.engines import descendants, is_running, need_gazebo, running, wait_until
from support.stepping import aim

OWN_TAGS = """
<link name="lidar"/>
<joint name="lidar_mount" type="fixed"><parent link="slab"/><child link="lidar"/>
  <origin xyz="0.1 0 0.2"/></joint>
<gazebo reference="lidar"><sensor name="scan" type="gpu_lidar"><topic>scan</topic>
  <plugin name="old" filename="libgazebo_ros_ray_sensor.so"/></sensor></gazebo>
<gazebo>
  <plugin filename="gz_ros2_control-system" name="gz_ros2_control::GazeboSimROS2ControlPlugin"/>
  <plugin filename="gz-sim-joint-controller-system" name="gz::sim::systems::JointController">
    <joint_name>spindle</joint_name><initial_velocity>3</initial_velocity></plugin>
  <plugin filename="gz-sim-pose-publisher-system" name="gz::sim::systems::PosePublisher"/>
</gazebo>"""

TABLE = """<sdf version="1.9"><world name="workshop">
  <physics name="coarse" type="ode"><max_step_size>0.01</max_step_size></physics>
  <include><uri>models/table</uri><pose>3 -2 0.25 0 0 0</pose></include>
</world></sdf>"""


def sdf_model(robot):
    body = physics_body(robot, benches.still_state(robot), None, TrialSettings())
    return GazeboModel(body, 1.0)


def workshop(folder):
    """A world with no floor, only a table whose top is 0.5 m up, from a model beside the file."""
    table = folder / "mön monde" / "models" / "table"
    table.mkdir(parents=True)
    (table / "model.config").write_text('<model><sdf version="1.9">model.sdf</sdf></model>')
    (table / "model.sdf").write_text(
        """<sdf version="1.9"><model name="table"><static>true</static><link name="top">
        <collision name="top"><geometry><box><size>2 2 0.5</size></box></geometry></collision>
        </link></model></sdf>"""
    )
    world = folder / "mön monde" / "workshop.sdf"
    world.write_bytes(TABLE.replace("\n", "\r\n").encode("utf-8-sig"))
    return str(world)


def test_sensors_and_observers_are_kept_and_other_plugins_are_named_and_dropped():
    model = sdf_model(benches.bench(extra=OWN_TAGS))
    plugins = [plugin.get("filename") for plugin in model.element.iter("plugin")]
    assert plugins == ["gz-sim-pose-publisher-system"]
    assert model.element.find("link[@name='slab']/sensor/pose").get("relative_to") == "lidar"
    assert model.element.findtext("frame[@name='lidar']/pose") == "0.1 0 0.2 0 0 0 1"
    assert "gz_ros2_control-system" in model.notices()[0].text


@pytest.mark.slow
def test_a_controller_in_the_urdf_does_not_fight_ours():
    robot = benches.bench(extra=OWN_TAGS)
    with running("gazebo", robot, benches.still_state(robot)) as simulator:
        assert simulator.step(None, 0.3).joints.positions[1] == pytest.approx(0.0, abs=1e-3)


@pytest.mark.parametrize("engine", ["mujoco", pytest.param("gazebo", marks=pytest.mark.slow)])
def test_names_that_an_engine_reserves_or_would_misread_do_no_harm(engine):
    text = benches.bench_urdf().replace('"arm"', '"world"').replace('"slab"', '"a::b &lt;é&gt;"')
    text = text.replace('"spindle"', '"flywheel"').replace('"bench"', '"__my robot__"')
    robot = load_robot(text, feet=("a::b <é>",))
    with running(engine, robot, benches.still_state(robot, 0.2)) as simulator:
        joints = simulator.step(aim([0.0, 0.3]), 0.8).joints
        assert simulator.truth().base_position[2] == pytest.approx(0.05, abs=0.003)
    assert joints.positions[1] == pytest.approx(0.3, abs=0.01)


@pytest.mark.slow
def test_the_robot_stands_where_it_is_put_in_the_users_world(tmp_path):
    robot = benches.cart()
    spot = {"world": workshop(tmp_path), "spawn": (3.2, -2.1, 0.5, math.pi / 2), "slope": 0.05}
    with running("gazebo", robot, benches.still_state(robot), **spot) as simulator:
        simulator.step(None, 1.0)
        truth = simulator.truth()
    assert truth.base_position == pytest.approx((-0.24, 0.0, 0.06), abs=0.01)
    assert truth.contact_points[:, 2] == pytest.approx(0.0, abs=0.002)


def test_the_users_world_keeps_its_contents_and_gets_our_step(tmp_path):
    trial = TrialSettings(world=workshop(tmp_path), spawn=(1, 2, 3, 0))
    name = write_world(tmp_path / "out.sdf", sdf_model(benches.bench()), trial, paced=True)
    world = ElementTree.parse(tmp_path / "out.sdf").find("world")
    assert name == "workshop"
    assert world.findtext("physics/max_step_size") == "0.001"
    assert Path(world.findtext("include/uri"), "model.sdf").is_file()
    assert world.findtext("model/pose") == "1 2 3.05 0 0 0 1"


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (None, "world: .*bad.sdf"),
        (TABLE[:70], "bad.sdf: line 2: .*truncated"),
        ('<sdf version="1.9"><model name="m"/></sdf>', "not an SDF file with a named <world>"),
        ('<sdf><world name="w"><model name="bench"/></world></sdf>', "already has a bench"),
    ],
)
def test_a_bad_world_is_named_with_its_fault(tmp_path, text, told):
    if text is not None:
        (tmp_path / "bad.sdf").write_text(text)
    trial = TrialSettings(world=str(tmp_path / "bad.sdf"))
    with pytest.raises(SettingsError, match=told):
        write_world(tmp_path / "out.sdf", sdf_model(benches.bench()), trial, paced=False)


@pytest.mark.slow
def test_what_gazebo_refuses_is_told_in_its_own_words(tmp_path):
    robot = benches.bench()
    (tmp_path / "bad.sdf").write_text(TABLE)
    with (
        pytest.raises(DriverError, match=r"Gazebo stopped.*models/table"),
        running("gazebo", robot, benches.still_state(robot), world=str(tmp_path / "bad.sdf")),
    ):
        pass


def test_without_gazebo_one_line_says_how_to_install_it(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("ROBOCN_GAZEBO", str(tmp_path))
    assert main(["sim", "walker", "--engine", "gazebo"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "micromamba create" in line and "gz-sim-python" in line


def test_closing_ends_grandchildren_too_and_removes_the_folder():
    processes = Processes(os.environ)
    before = descendants(os.getpid())
    processes.start("shell", ["sh", "-c", "sleep 600 & sleep 600"])
    wait_until(lambda: len(descendants(os.getpid()) - before) >= 2)
    started = descendants(os.getpid()) - before
    processes.close()
    wait_until(lambda: not any(map(is_running, started)))
    assert not processes.folder.exists()


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_after_ctrl_c_or_even_a_kill(number, tmp_path):
    need_gazebo()
    command = [sys.executable, "-m", "robocn_ros", "sim", "walker", "--engine=gazebo"]
    robocn = subprocess.Popen(
        [*command, "--seconds=600"],
        env={**os.environ, "TMPDIR": str(tmp_path)},
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    try:
        wait_until(lambda: list(tmp_path.glob("*/Gazebo.log")) and len(descendants(robocn.pid)) > 1)
        started = descendants(robocn.pid)
        os.killpg(robocn.pid, number)
        _, errors = robocn.communicate(timeout=60)
    finally:
        robocn.kill()
    assert b"Traceback" not in errors
    wait_until(lambda: not any(map(is_running, started)) and not list(tmp_path.iterdir()))
