"""The bundled clock, and a node without one."""

import time

import pytest
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState

from support.ros_messages import Diagnosed, stamp_of

pytestmark = pytest.mark.ros


def test_the_bundled_clock_slows_and_pauses_the_robot_live(graph):
    graph.run("walker", "smooth:=false")
    heard, clocks = [], graph.record(Clock, "clock")
    graph.node.create_subscription(
        JointState, "joint_states", lambda m: heard.append((stamp_of(m), time.monotonic())), 1
    )

    def promptest(speed):
        """A busy machine delays messages and never hastens one, so this one tells the time."""
        return min(graph.more(heard, 30), key=lambda each: each[1] - each[0] / speed)

    for speed in (1, 0.25, 2):
        assert graph.set("clock", "speed", speed).successful
        graph.more(heard, 10)
        start, began = promptest(speed)
        graph.spin_for(1.0)
        end, ended = promptest(speed)
        assert (end - start) / (ended - began) == pytest.approx(speed, rel=0.03)

    assert graph.set("clock", "speed", 0).successful
    graph.until(lambda: clocks[-1] == clocks[-10], "the clock to pause")
    paused = clocks[-1].clock
    assert all(message.clock == paused for message in graph.more(clocks, 50))
    assert heard[-1][0] <= paused.sec + paused.nanosec * 1e-9
    assert not graph.set("clock", "speed", -1.0).successful


def test_the_bundled_clock_refuses_a_topic_that_has_a_publisher(graph):
    graph.node.create_publisher(Clock, "clock", 1)
    clock = graph.start("clock")
    graph.until(lambda: not clock.alive, "the clock to refuse")
    assert clock.process.returncode == 2 and "already has a publisher" in clock.output


def test_a_clock_that_never_comes_is_logged_with_the_fix(graph):
    node = graph.start("walker", use_sim_time=True, smooth=False)
    joints = graph.record(JointState, "joint_states")
    Diagnosed(graph).says(f"nothing has come on /{graph.namespace}/clock")
    graph.logged(node, "clock:=own")
    assert not joints
    assert graph.transition("walker", "deactivate")
