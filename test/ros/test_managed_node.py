"""A failure in each transition and callback, under both executors."""

import sys

import pytest
from std_msgs.msg import String

from support.ros_messages import Diagnosed

pytestmark = pytest.mark.ros

FRAGILE = """
import sys
from dataclasses import dataclass
from std_msgs.msg import String
from robocn_ros.config.settings import Settings, setting
from robocn_ros.ros.lifecycle.managed_node import ManagedNode
from robocn_ros.ros.lifecycle.runner import run_node

if sys.argv[1] == "without events":
    sys.modules["rclpy.experimental"] = None

@dataclass(frozen=True)
class Faults(Settings):
    fail: str = setting("text", "", "Where to fail.", live=True)
    autostart: bool = setting("flag", False, "")

class Fragile(ManagedNode):
    def check(self, place):
        if self.parameters.value("fail") == place:
            raise ZeroDivisionError(f"broke in {place}")
        return "fine"
    def configure(self):
        self.create_publisher(String, "configured", 1)
        self.offer("~/poke", lambda: self.check("service"))
        self.check("configure")
    def activate(self):
        self.create_publisher(String, "activated", 1)
        self.every(0.01, lambda: self.check("timer"))
        self.subscribe(String, "news", lambda message: self.check("subscription"))
        self.check("activate")
    def deactivate(self):
        self.check("deactivate")
    def cleanup(self):
        self.check("cleanup")
    def settings_changed(self, settings):
        if settings.fail == "parameter":
            raise ZeroDivisionError("broke in parameter")
    def waiting_for(self, transition):
        self.check("waiting")

sys.exit(run_node(lambda: Fragile("fragile", [Faults]), sys.argv[2:]))
"""


@pytest.mark.parametrize("executor", ["with events", "without events"])
def test_every_failure_is_reported_leaks_nothing_and_is_survived(graph, executor):
    home = f"/{graph.namespace}"
    remappings = ("-r", f"__ns:={home}", "-r", "/diagnostics:=diagnostics")
    node = graph.spawn(sys.executable, "-c", FRAGILE, executor, "--ros-args", *remappings)

    def fail_in(place):
        assert graph.set("fragile", "fail", place).successful

    def ends(state, place, publishers):
        graph.logged(node, f"broke in {place}")
        graph.reach("fragile", state)
        topics = (f"{home}/configured", f"{home}/activated")
        graph.until(lambda: sum(map(graph.node.count_publishers, topics)) == publishers)

    fail_in("configure")
    assert not graph.transition("fragile", "configure")
    ends("unconfigured", "configure", 0)
    fail_in("activate")
    assert graph.transition("fragile", "configure") and not graph.transition("fragile", "activate")
    ends("inactive", "activate", 1)

    fail_in("service")
    assert graph.transition("fragile", "activate")
    assert not graph.trigger("fragile/poke").success
    assert "broke in parameter" in graph.set("fragile", "fail", "parameter").reason
    ends("active", "service", 2)
    fail_in("timer")
    ends("inactive", "timer", 1)
    assert Diagnosed(graph).says("broke in timer").level == b"\x02"

    fail_in("subscription")
    assert graph.transition("fragile", "activate")
    news = graph.publisher(String, "news")
    graph.until(lambda: "in subscription" in node.output, meanwhile=lambda: news.publish(String()))
    ends("inactive", "subscription", 1)

    fail_in("waiting")
    assert graph.transition("fragile", "activate")
    ends("active", "waiting", 2)
    for label, state, publishers in (("deactivate", "inactive", 1), ("cleanup", "unconfigured", 0)):
        fail_in(label)
        assert graph.transition("fragile", label)
        ends(state, label, publishers)
    assert node.stop() == 0
