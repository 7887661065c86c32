"""What a launch starts for each set of arguments."""

import os
import sys

import pytest
import yaml

from robocn_ros.core.errors import SettingsError
from robocn_ros.machines.loading import load_setup
from robocn_ros.model.formats.urdf_writer import UrdfWriter
from robocn_ros.ros.launch.bringup import GROUPS, bringup
from robocn_ros.ros.launch.monitor import monitor_bringup
from robocn_ros.ros.launch.rviz import rviz_for
from robocn_ros.ros.launch.supervisor import arguments_in

STILL = [0.0, 0.0, 0.0]


def started(**arguments):
    setup = load_setup("walker", arguments, GROUPS)
    return {
        process.executable: process for process in bringup(setup, arguments.get("namespace", ""))
    }


@pytest.mark.parametrize(
    ("arguments", "others", "clock", "joints", "cruises"),
    [
        ({}, {"clock"}, "own", "plan", True),
        ({"clock": "wall"}, set(), "wall", "plan", True),
        ({"use_sim_time": "true"}, set(), "external", "plan", True),
        ({"sim": "mujoco"}, {"driver"}, "external", "measured", True),
        ({"sim": "mujoco", "clock": "own"}, {"driver"}, "own", "measured", True),
        ({"servos": "bus.yaml"}, {"driver"}, "wall", "measured", False),
        ({"controller": "position"}, set(), "wall", "measured", False),
        ({"controller": "position", "use_sim_time": "true"}, set(), "external", "measured", False),
        ({"controller": "trajectory", "cruise": "[0.1,0,0]"}, set(), "wall", "measured", True),
    ],
)
def test_the_clock_joints_and_cruise_follow_from_what_is_attached(
    arguments, others, clock, joints, cruises
):
    processes = started(**arguments)
    node = processes.pop("walker")
    assert set(processes) == others
    assert node.parameters["use_sim_time"] == (clock != "wall")
    assert (node.remappings.get("/clock") == "clock") == (clock == "own")
    assert node.parameters.get("joint_source", "plan") == joints
    assert (node.parameters["cruise"] != STILL) == cruises


@pytest.mark.parametrize("arguments", [{"urdf": "topic"}, {"controller": "position"}])
def test_what_the_users_own_bring_up_publishes_is_left_to_it(arguments):
    parameters = started(namespace="one", **arguments)["walker"].parameters
    assert not parameters["publish_link_tf"] and not parameters["publish_description"]
    assert "frame_prefix" not in parameters


def test_a_simulated_robot_without_joint_feedback_is_not_waited_for():
    assert started(sim="mujoco", senses="pwm")["walker"].parameters["open_loop"]
    assert "open_loop" not in started(sim="mujoco", senses="servo")["walker"].parameters


def test_a_namespace_prefixes_the_frames_unless_told_otherwise():
    assert started(namespace="/a/b")["walker"].parameters["frame_prefix"] == "a/b/"
    assert not started(namespace="a", frame_prefix="")["walker"].parameters.get("frame_prefix")


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ({"sim": "mujoco", "smooth": "false"}, "smooth"),
        ({"sim": "mujoco", "servos": "bus.yaml"}, "servos"),
        ({"sim": "mujoco", "clock": "wall"}, "clock"),
        ({"servos": "bus.yaml", "controller": "position"}, "servos"),
        ({"namespace": "my robot"}, "namespace"),
    ],
)
def test_contradictory_arguments_are_refused_by_name(arguments, name):
    with pytest.raises(SettingsError, match=f"^{name}: "):
        started(**arguments)


def test_rviz_opens_on_the_robots_clock_and_frames(tmp_path, monkeypatch, capsys):
    node = started(namespace="one")["walker"]
    monkeypatch.setenv("PATH", str(tmp_path))
    assert rviz_for(node) == [] and "not installed" in capsys.readouterr().err

    (tmp_path / "rviz2").touch(mode=0o755)
    monkeypatch.setenv("DISPLAY", ":0")
    (rviz,) = rviz_for(node)
    assert rviz.parameters["use_sim_time"] and rviz.remappings == node.remappings
    with open(rviz.arguments[1]) as file:
        view = yaml.safe_load(file)["Visualization Manager"]
    assert view["Global Options"]["Fixed Frame"] == "one/odom"
    assert [d["TF Prefix"] for d in view["Displays"] if "TF Prefix" in d] == ["one"]


@pytest.mark.ros
def test_rviz_is_fitted_to_the_robot_that_is_described(graph, tmp_path, monkeypatch):
    from std_msgs.msg import String

    from robocn_ros.ros.io.qos import LATCHED

    (tmp_path / "rviz2").write_text('#!/bin/sh\ncat "$2"\n')
    (tmp_path / "rviz2").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("DISPLAY", ":0")
    urdf = UrdfWriter("mast")
    urdf.link("trunk")
    urdf.link("top")
    urdf.fixed("pole", "trunk", "top", (0.0, 1.5, 2.0))
    graph.node.create_publisher(String, "robot_description", LATCHED).publish(
        String(data=urdf.text())
    )
    _, rviz = monitor_bringup({"frame_prefix": "one/"}, graph.namespace)
    words = arguments_in(rviz, graph.namespace)
    child = graph.spawn(sys.executable, "-m", "robocn_ros.ros.executables", rviz.executable, *words)
    graph.until(lambda: not child.alive)
    view = yaml.safe_load(child.output)["Visualization Manager"]
    assert view["Global Options"]["Fixed Frame"] == "one/trunk"
    assert view["Views"]["Current"]["Distance"] == pytest.approx(6.0)


@pytest.mark.ros
@pytest.mark.parametrize(
    "text", ["y", "1e3", "007", "a: b # c", "é \"q\" 'r' \\ $(x) {z}", "[a]", ""]
)
def test_text_reaches_a_node_as_it_was_typed(graph, text):
    import rclpy

    from robocn_ros.ros.launch.bringup import Process

    words = Process("walker", parameters={"one": text, "many": [text, "b"], "small": 1e-7})
    node = rclpy.create_node(
        "reader",
        context=graph.node.context,
        cli_args=words.command_line(),
        automatically_declare_parameters_from_overrides=True,
    )
    values = [node.get_parameter(name).value for name in ("one", "many", "small")]
    node.destroy_node()
    assert values == [text, [text, "b"], 1e-7]
