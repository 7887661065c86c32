"""Trigger services that answer when a condition on the state holds, or can no longer hold."""

import sys

import pytest
from builtin_interfaces.msg import Time
from rosgraph_msgs.msg import Clock
from std_srvs.srv import Trigger

from support.ros_messages import HandClock

pytestmark = pytest.mark.ros

WAITING = """
import sys
from robocn_ros.core.errors import RobocnError
from robocn_ros.machines import find_machine
from robocn_ros.ros.lifecycle import ticker
from robocn_ros.ros.lifecycle.replies import Later
from robocn_ros.ros.lifecycle.runner import run_node
from robocn_ros.ros.nodes.machine.node import MachineNode

ticker._PAUSED_AFTER = float(sys.argv[1])

def fail(state):
    raise RobocnError("it cannot")

def asked(later):
    print("asked", flush=True)
    return later

class Waiting(MachineNode):
    def configure(self):
        super().configure()
        self.offer("~/late", lambda: asked(Later(lambda s: "now" if s.time > 1000 else None)))
        self.offer("~/fail", lambda: asked(Later(fail)))
        self.offer("~/never", lambda: asked(Later(lambda state: None, patience=0.2)))

sys.exit(run_node(lambda: Waiting(find_machine("walker")), sys.argv[2:]))
"""


def start(graph, paused_after):
    options = ("-r", f"__ns:=/{graph.namespace}", "-r", "/clock:=clock", "-r", "/tf:=tf")
    options += ("-p", "use_sim_time:=true", "-p", "smooth:=false", "-p", "gait:=stand")
    return graph.spawn(sys.executable, "-c", WAITING, paused_after, "--ros-args", *options)


def test_ticks_go_on_while_replies_wait_and_every_request_is_answered(graph):
    node, clock, count = start(graph, "inf"), HandClock(graph), [0]

    def ask(name):
        future = graph.ask(Trigger, f"walker/{name}", Trigger.Request())
        count[0] += 1
        graph.until(lambda: node.output.count("asked") == count[0])
        return future

    def reply(future):
        graph.until(future.done)
        return future.result().success, future.result().message

    late, failing, never = map(ask, ("late", "fail", "never"))
    clock.advance(0.05, ticks=3)
    assert reply(failing) == (False, "it cannot") and not never.done()
    clock.advance(0.05, ticks=3)
    assert reply(never) == (False, "still standing after 0.2 s") and not late.done()
    clock.go_to(1001)
    assert reply(late) == (True, "now")
    never = ask("never")
    assert graph.transition("walker", "deactivate")
    assert reply(never) == (False, "the node was deactivated")


def test_a_paused_clock_is_not_waited_for_and_a_negative_one_is_ignored(graph):
    node, clock = start(graph, 0.1), HandClock(graph)
    assert "when the clock runs" in graph.trigger("walker/late").message
    negative, seen = graph.publisher(Clock, "clock"), len(clock.joints)
    graph.until(
        lambda: "ignored a negative time" in node.output,
        meanwhile=lambda: negative.publish(Clock(clock=Time(sec=-1))),
    )
    clock.advance(0.05)
    assert min(message.header.stamp.sec for message in clock.joints[seen:]) >= 0
