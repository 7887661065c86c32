"""Streaming to stand-ins for the ros2_control controllers, over DDS."""

import random
import signal
import sys

import numpy as np
import pytest
from geometry_msgs.msg import Twist, Vector3
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState

from robocn_ros.core.measurement import STALE_AFTER, Measurement
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.drivers.sim.simulators import open_simulator
from robocn_ros.locomotion.command import Command
from robocn_ros.machines.loading import load_setup
from support.controller_stand_in import (
    PERIOD,
    ForwardController,
    IdealJoints,
    TrajectoryController,
)
from support.stepping import stepped

pytestmark = pytest.mark.ros

KINDS = {"position": ForwardController, "trajectory": TrajectoryController}


@pytest.fixture(scope="module")
def setup():
    return load_setup("walker")


@pytest.fixture(scope="module")
def robot(setup):
    return setup.robot()


@pytest.fixture
def simulator(setup, robot):
    pytest.importorskip("mujoco")
    first = stepped(setup.motion(robot), 0.0, 0.0, Command(setup.settings), Measurement())
    return open_simulator("mujoco", robot, first, None, TrialSettings())


def shuffled(robot):
    return random.Random(1).sample(robot.joint_names, len(robot.joint_names))


def slumped(robot):
    """A pose that is not the stance, and in which no two joints agree."""
    return robot.stance + np.linspace(-0.12, 0.1, len(robot.stance))


def stream(graph, kind, *overrides):
    node = graph.run("walker", f"controller:={kind}", "use_sim_time:=true", *overrides)
    graph.reach("walker")
    return node


def forward(graph, speed=0.1):
    publisher = graph.publisher(Twist, "cmd_vel")
    return lambda: publisher.publish(Twist(linear=Vector3(x=speed)))


def largest_speed(commands):
    return np.abs(np.diff(commands, axis=0)).max() / PERIOD


@pytest.mark.parametrize("kind", KINDS)
def test_it_starts_from_the_measured_pose_in_the_controllers_order(graph, robot, kind):
    joints = IdealJoints(slumped(robot))
    controller = KINDS[kind](graph, robot, joints, "legs", joints=shuffled(robot))
    controller.reporting = False
    stream(graph, kind, "controller_name:=legs", "joint_stiffness:=0")
    controller.run_for(1.0)
    assert controller.commands == []

    controller.reporting = True
    controller.run_until(lambda: len(controller.commands) > 100)
    assert controller.commands[0] == pytest.approx(slumped(robot), abs=1e-12)
    assert largest_speed(controller.commands) < 1.5
    assert controller.measurement.joints.positions == pytest.approx(robot.stance, abs=0.02)
    assert controller.refusals == []


def test_stale_states_or_a_lost_controller_stop_the_walk_until_they_return(graph, robot):
    joints = IdealJoints(robot.stance)
    controller = ForwardController(graph, robot, joints, joints=shuffled(robot))
    commands = controller.commands
    stream(graph, "position")
    drive = forward(graph)

    def walk():
        count = len(commands)
        controller.run_until(lambda: len(commands) > count + 150, meanwhile=drive)
        assert np.ptp(commands[-50:], axis=0).max() > 0.1

    def resumes_from_where_it_was_put(restore):
        controller.commands.append(slumped(robot))
        controller.run_for(STALE_AFTER + 0.1)
        count = len(commands)
        restore()
        controller.run_until(lambda: len(commands) > count)
        assert commands[count] == pytest.approx(slumped(robot), abs=1e-12)

    walk()
    controller.reporting = False
    controller.run_for(STALE_AFTER + 3.0, meanwhile=drive)
    count = len(commands)
    controller.run_for(0.5, meanwhile=drive)
    assert len(commands) == count
    assert largest_speed(commands[-3:]) < 0.1
    resumes_from_where_it_was_put(lambda: setattr(controller, "reporting", True))

    walk()
    controller.stop_listening()
    controller.run_for(1.0, meanwhile=drive)
    resumes_from_where_it_was_put(controller.listen)
    assert controller.refusals == []


def test_a_signal_in_mid_stride_puts_the_feet_down_before_the_stream_ends(graph, robot):
    controller = ForwardController(graph, robot, IdealJoints(robot.stance), joints=shuffled(robot))
    commands, node = controller.commands, stream(graph, "position")
    controller.run_until(lambda: len(commands) > 300, meanwhile=forward(graph))
    assert largest_speed(commands[-10:]) > 0.2
    node.process.send_signal(signal.SIGINT)
    controller.run_until(lambda: not node.alive)
    assert node.process.returncode == 0 and largest_speed(commands[-3:]) < 0.1


def test_readings_from_before_the_clock_was_reset_are_not_trusted(graph, robot):
    controller = ForwardController(graph, robot, IdealJoints(robot.stance), joints=shuffled(robot))
    commands = controller.commands
    stream(graph, "position")
    controller.run_until(lambda: len(commands) > 100)
    controller.run_for(5.0)
    controller.reporting = False
    controller.time = 0.0
    controller.run_for(1.0)
    count = len(commands)
    controller.run_for(1.0)
    assert len(commands) == count


def test_open_loop_walks_without_joint_states_and_publishes_its_own(graph, robot):
    controller = ForwardController(graph, robot, IdealJoints(robot.stance), joints=shuffled(robot))
    controller.reporting = False
    states = graph.record(JointState, "joint_states")
    stream(graph, "position", "open_loop:=true")
    controller.run_until(lambda: len(controller.commands) > 150, meanwhile=forward(graph))
    assert np.ptp(controller.commands, axis=0).max() > 0.1
    assert states


def test_a_mismatch_fails_configure_by_name_and_the_same_process_recovers(graph, robot):
    good = list(robot.joint_names)
    controller = ForwardController(graph, robot, IdealJoints(robot.stance), joints=good)
    TrajectoryController(graph, robot, IdealJoints(robot.stance), joints=good)
    node = graph.start("walker", autostart=False, controller="position")

    def refused(*texts):
        seen = len(node.output)
        assert not graph.transition("walker", "configure")
        graph.until(lambda: "configure failed" in node.output[seen:])
        assert [text for text in texts if text not in node.output[seen:]] == []

    def change(name, value):
        controller.node.set_parameters([Parameter(name, value=value)])

    refused("joint_source", "open_loop:=true")
    graph.set("walker", "joint_source", "measured")
    change("joints", [*good[2:], "tail", good[1] + "x", good[2]])
    refused(f"lacks {good[0]}, {good[1]}", "tail", f"did you mean {good[1]}?", f"repeats {good[2]}")
    change("joints", good)
    change("interface_name", "effort")
    refused("commands effort")
    change("interface_name", "position")
    graph.set("walker", "controller", "trajectory")
    graph.set("walker", "controller_name", "forward_position_controller")
    refused("use controller:=position")
    graph.set("walker", "controller", "position")
    graph.set("walker", "controller_name", "joint_trajectory_controller")
    refused("use controller:=trajectory")
    graph.set("walker", "controller_name", "two words")
    refused("controller_name: 'two words'")
    graph.set("walker", "controller_name", "auto")
    assert graph.transition("walker", "configure")
    assert controller.commands == []


@pytest.mark.slow
def test_it_waits_for_a_controller_that_starts_late(graph, robot):
    node = graph.run("walker", "controller:=position", "use_sim_time:=true")
    graph.logged(node, f"waiting for the controller /{graph.namespace}/forward_position_controller")
    controller = ForwardController(graph, robot, IdealJoints(robot.stance), joints=shuffled(robot))
    controller.run_until(lambda: controller.commands)
    assert controller.commands[0] == pytest.approx(robot.stance, abs=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "parameters", "seconds"),
    [
        ("position", {}, 30),
        ("trajectory", {"update_rate": 500, "open_loop_control": True}, 30),
        ("trajectory", {}, 6),
    ],
    ids=["position", "trajectory-as-generated", "trajectory-as-it-comes"],
)
def test_it_walks_in_mujoco_through_the_controller(
    graph, simulator, robot, kind, parameters, seconds
):
    controller = KINDS[kind](graph, robot, simulator, joints=shuffled(robot), **parameters)
    stream(graph, kind)
    drive = forward(graph)
    controller.run_until(lambda: len(controller.commands) > 300, meanwhile=drive)
    start = simulator.truth()
    controller.run_for(seconds, meanwhile=drive)
    x, y, _ = np.subtract(simulator.truth().com, start.com)
    print(f"speed {x / seconds:.4f} m/s, drift {y / x:.3f}")
    assert x / seconds == pytest.approx(0.1, rel=0.1)
    assert abs(y) < 0.05 * x
    assert not simulator.truth().body_contact
    assert controller.refusals == []


@pytest.mark.slow
@pytest.mark.parametrize(("reactive", "speeds"), [("auto", (0.05, 0.25)), ("true", (0.3, 0.5))])
def test_joints_that_do_not_give_are_walked_by_preview_unless_told(
    graph, simulator, robot, reactive, speeds
):
    controller = ForwardController(graph, robot, simulator, joints=shuffled(robot))
    stream(graph, "position", "joint_stiffness:=0", f"reactive:={reactive}")
    assert graph.set("walker", "lift", 0.03).successful
    drive = forward(graph, 0.4)  # Far beyond the previewed walk.
    controller.run_until(lambda: len(controller.commands) > 300, meanwhile=drive)
    start = simulator.truth()
    controller.run_for(3.0, meanwhile=drive)
    assert speeds[0] < (simulator.truth().com[0] - start.com[0]) / 3.0 < speeds[1]


POISONED_RUN = """
import math, sys
from robocn_ros.locomotion.joint_guard import CommandGuard
from robocn_ros.ros.executables import main

sound, ticks = CommandGuard.limit, iter(range(20))
CommandGuard.limit = lambda *a: sound(*a) * (math.nan if next(ticks, None) is None else 1.0)
sys.exit(main("walker", sys.argv[1:]))
"""


def test_a_motion_that_gives_nan_deactivates_the_node_before_anything_is_sent(graph, robot):
    controller = ForwardController(graph, robot, IdealJoints(robot.stance), joints=shuffled(robot))
    options = ["-r", f"__ns:=/{graph.namespace}", "-p", "controller:=position"]
    options += ["-p", "joint_source:=measured", "-p", "use_sim_time:=true"]
    node = graph.spawn(sys.executable, "-c", POISONED_RUN, "--ros-args", *options)
    controller.run_until(lambda: "not finite" in node.output)
    graph.reach("walker", "inactive")
    assert controller.commands
    assert np.isfinite(controller.commands).all()
    assert controller.refusals == []
