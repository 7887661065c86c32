"""The real `ros2 launch`, `ros2 lifecycle`, `ros2 param` and tf2_ros, where they are installed."""

import importlib.util
import shutil
import signal

import numpy as np
import pytest
import yaml
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64
from tf2_msgs.msg import TFMessage

from robocn_ros.config.share import share_directory
from robocn_ros.machines import MACHINE_NAMES
from support.ros_messages import Frames, placement

pytestmark = pytest.mark.ros


def needs(*modules):
    missing = [name for name in modules if importlib.util.find_spec(name) is None]
    if any(name.startswith("ros2") for name in modules) and not shutil.which("ros2"):
        missing.append("ros2")
    return pytest.mark.skipif(bool(missing), reason=f"needs a ROS install's {', '.join(missing)}")


def ros2(graph, *words):
    child = graph.spawn("ros2", *words)
    graph.until(lambda: not child.alive, f"ros2 {words[0]}")
    return child


def launch(graph, machine, *arguments):
    common = (f"namespace:={graph.namespace}", "rviz:=false")
    return graph.spawn("ros2", "launch", "robocn", f"{machine}.launch.py", *common, *arguments)


@needs("launch_ros", "ros2launch")
@pytest.mark.parametrize("machine", MACHINE_NAMES)
def test_each_launch_file_runs_its_machine_until_ctrl_c(graph, machine):
    launched = launch(graph, machine)
    joints = graph.record(JointState, "joint_states")
    graph.until(lambda: joints and joints[-1].position != joints[0].position, "movement")
    assert graph.state(machine) == "active"
    assert launched.stop(signal.SIGINT) == 0
    assert launched.output.count("process has finished cleanly") == 2
    assert not launched.survivors()


@needs("launch_ros", "ros2launch")
def test_the_launched_monitor_watches_a_launched_walker(graph):
    launch(graph, "walker")
    launched = launch(graph, "monitor", "use_sim_time:=false", "margin_warning:=0.01")
    angles = graph.record(Float64, "stability/tip_angle")
    graph.until(lambda: any(angle.data > 0.05 for angle in angles), "an angle")
    assert graph.get("monitor", "margin_warning") == 0.01
    assert launched.stop(signal.SIGINT) == 0


@needs("launch_ros", "ros2launch", "ros2lifecycle", "ros2param")
def test_ros2_lifecycle_and_ros2_param_work_on_a_launched_walker(graph, tmp_path):
    file = tmp_path / "mon réglage.yml"
    file.write_text("walker:\n  ros__parameters:\n    gait: Creep\n    cruise: [0.02, 0, 0]\n")
    launch(graph, "walker", f"params_file:={file}", "lift:=2e-2")
    graph.reach("walker")
    node = f"/{graph.namespace}/walker"

    def tool(noun, verb, *words):
        # Without its daemon the tool may look at the graph before discovery is over.
        for _ in range(5):
            output = ros2(graph, noun, verb, "--no-daemon", "--spin-time", "2", node, *words).output
            if "Node not found" not in output:
                break
        return output

    assert "successful" in tool("param", "set", "frequency", "1")
    assert "moonwalk" in tool("param", "set", "gait", "moonwalk")
    dumped = tool("param", "dump")
    values = yaml.safe_load(dumped)[node]["ros__parameters"]
    assert [values[name] for name in ("gait", "cruise", "lift")] == ["creep", [0.02, 0, 0], 0.02]
    assert "Transitioning successful" in tool("lifecycle", "set", "deactivate")
    assert "inactive" in tool("lifecycle", "get")

    file.write_text(dumped)
    exported = graph.spawn("robocn", "urdf", file, f"namespace:={graph.namespace}")
    graph.until(lambda: not exported.alive)
    assert exported.process.returncode == 0, "a dump is a settings file"


@needs("launch_ros", "ros2launch")
def test_launch_names_a_misspelled_argument_and_lists_the_right_ones(graph):
    refused = launch(graph, "walker", "hieght:=0.2")
    graph.until(lambda: not refused.alive)
    assert refused.process.returncode != 0 and "did you mean height" in refused.output
    listed = ros2(graph, "launch", "robocn", "walker.launch.py", "--show-args").output
    assert all(f"'{name}'" in listed for name in ("params_file", "sim", "clock", "gait", "urdf"))


@needs("launch_ros", "ros2launch")
def test_the_launch_ends_with_a_driver_that_cannot_start(graph):
    launched = launch(graph, "walker", "servos:=missing.yaml")
    graph.until(lambda: not launched.alive, "the launch to end")
    assert "missing.yaml: cannot be read" in launched.output and not launched.survivors()


@needs("launch_ros", "ros2launch")
def test_two_includes_do_not_leak_arguments_into_each_other(graph, tmp_path):
    walker = str(share_directory() / "launch" / "walker.launch.py")
    (tmp_path / "pair.launch.py").write_text(f"""
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription, SetLaunchConfiguration
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import PushRosNamespace

def generate_launch_description():
    def walker(**arguments):
        arguments["rate"] = LaunchConfiguration("rate")
        return IncludeLaunchDescription({walker!r}, launch_arguments=arguments.items())
    return LaunchDescription([
        SetLaunchConfiguration("rate", "25"),
        PushRosNamespace({graph.namespace!r}),
        walker(namespace="one", legs="2"),
        walker(namespace="two"),
    ])
""")
    graph.spawn("ros2", "launch", tmp_path / "pair.launch.py", "rviz:=false", "theirs:=1")
    for name, legs in (("one", 2), ("two", 4)):
        graph.more(graph.record(JointState, f"{name}/joint_states"))
        values = [graph.get(f"{name}/walker", key) for key in ("legs", "rate", "frame_prefix")]
        assert values == [legs, 25, f"{graph.namespace}/{name}/"]


@needs("tf2_ros")
def test_a_tf2_ros_listener_finds_each_foot_where_the_joints_put_it(graph):
    from rclpy.time import Time
    from tf2_ros import Buffer, TransformListener

    buffer = Buffer()
    listener = TransformListener(buffer, graph.node)
    graph.run("walker")
    frames, joints = Frames(graph), graph.record(JointState, "joint_states")
    prefix = f"{graph.namespace}/"
    graph.until(lambda: buffer.can_transform(f"{prefix}odom", f"{prefix}base_footprint", Time()))
    message = graph.more(joints, 100)[-1]
    feet = {name: pose for name, pose in frames.links(message).items() if name.endswith("_foot")}
    assert len(feet) == 4
    for name, pose in feet.items():
        query = (f"{prefix}base_link", prefix + name, Time.from_msg(message.header.stamp))
        graph.until(lambda: buffer.can_transform(*query))  # noqa: B023
        assert np.allclose(placement(buffer.lookup_transform(*query)).np, pose.np, atol=1e-6)
    listener.unregister()


def test_our_tf_message_has_the_type_hash_of_ros_2s(graph):
    graph.node.create_publisher(TFMessage, "tf", 1)
    (info,) = graph.until(lambda: graph.node.get_publishers_info_by_topic("tf"))
    if not hasattr(info, "topic_type_hash"):
        pytest.skip("this ROS has no type hashes")
    assert bytes(info.topic_type_hash.value).hex() == (
        "e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087"
    )
