"""Work that is asked for faster than it can be done."""

import sys
from unittest.mock import Mock

import pytest
from builtin_interfaces.msg import Time
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Int32

from robocn_ros.ros.lifecycle.pacing import Metronome, unhurried
from robocn_ros.ros.lifecycle.ticker import Ticker

pytestmark = pytest.mark.ros


@pytest.fixture
def queue(monkeypatch):
    """Runs calls that fall due each millisecond; gives how many ran, and the longest wait."""
    now = [0.0]
    monkeypatch.setattr("time.monotonic", lambda: now[0])

    def run(lengths, **options):
        done, waits = [], []

        def work(length):
            done.append(length)
            now[0] += length

        call = unhurried(work, **options)
        for index, length in enumerate(lengths):
            now[0] = max(now[0], index * 1e-3) + 1e-5
            waits.append(now[0] - index * 1e-3)
            call(length)
        return len(done), max(waits)

    return run


def test_ticks_that_fell_due_during_a_long_one_are_skipped(queue):
    assert queue([0.0055] + [1e-4] * 9, period=1e-3)[0] == 4


def test_with_credit_they_are_made_up_for(queue):
    assert queue(([0.0055] + [6e-4] * 49) * 20, period=1e-3, credit=2e-3)[0] == 1000


@pytest.mark.parametrize("length", [1.1e-3, 3e-3, 8e-3])
def test_the_queue_does_not_grow_behind_work_that_cannot_keep_up(queue, length):
    done, wait = queue([length] * 5000, credit=2e-3)
    assert wait < 0.03 and done * length > 0.5 * 5.0


def test_a_metronome_keeps_to_its_grid_and_drops_what_it_missed(monkeypatch):
    now, calls = [0.0], []
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    metronome = Metronome(10.0, lambda: calls.append(now[0]))
    for now[0] in (9.0, 12.0, 19.0, 20.0, 55.0, 59.0):
        metronome.poll()
    assert (calls, metronome.time_left()) == ([12.0, 20.0, 55.0], 1.0)


def test_a_flood_of_messages_slows_a_metronome_but_does_not_stop_it(monkeypatch):
    now, calls = [0.0], []
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    metronome = Metronome(0.01, lambda: calls.append(now[0]))
    for millisecond in range(1000):
        now[0] = 1e-3 * millisecond
        metronome.poll(busy=True)
    assert 30 <= len(calls) <= 50


def test_a_period_that_the_timer_drops_is_made_up_for_but_a_long_stall_is_not(monkeypatch):
    now, ticks, node = [0.0], [], Mock()
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    node.get_parameter().value = False
    Ticker(node, 1000, lambda *_: ticks.append(round(1000 * now[0])))
    for millisecond in (1, 2, 4, 5, 105, 106):
        now[0] = 1e-3 * millisecond + 1e-5
        node.keep_time.call_args.args[1]()
    assert ticks == [1, 2, 4, 4, 5, 105, 106]


SLOW = """
import sys, time
from robocn_ros.ros.lifecycle.managed_node import ManagedNode
from robocn_ros.ros.lifecycle.runner import run_node
from robocn_ros.ros.lifecycle.ticker import Ticker

class Slow(ManagedNode):
    def activate(self):
        Ticker(self, 1000, lambda *_: print("tick", flush=True) or time.sleep(0.005))

sys.exit(run_node(lambda: Slow("slow", []), sys.argv[1:]))
"""


@pytest.mark.parametrize("use_sim_time", ["true", "false"])
def test_a_node_that_cannot_keep_up_with_its_clock_still_answers(graph, use_sim_time):
    graph.start("clock", rate=1000)
    options = ("-r", f"__ns:=/{graph.namespace}", "-r", "/clock:=clock")
    options += ("-p", f"use_sim_time:={use_sim_time}")
    node = graph.spawn(sys.executable, "-c", SLOW, "--ros-args", *options)
    graph.reach("slow")
    graph.until(lambda: node.output.count("tick") > 300)
    before = node.output.count("tick")
    assert graph.state("slow") == "active"
    # Behind every tick that had fallen due, the question would wait for over a thousand.
    assert node.output.count("tick") - before < 300


def test_messages_that_came_during_a_long_tick_do_not_wait_for_a_tick_each(graph):
    listening = SLOW.replace("0.005", "0.2").replace(
        "        Ticker(",
        "        from std_msgs.msg import Int32\n"
        "        hear = lambda n: time.sleep(0.002) or print(f'heard {n.data}.', flush=True)\n"
        "        self.subscribe(Int32, 'count', hear, 100)\n"
        "        Ticker(",
    )
    count = graph.node.create_publisher(Int32, "count", 100)
    node = graph.spawn(
        sys.executable, "-c", listening, "--ros-args", "-r", f"__ns:=/{graph.namespace}"
    )
    graph.until(lambda: "heard 0." in node.output, meanwhile=lambda: count.publish(Int32(data=0)))
    for number in range(1, 21):
        count.publish(Int32(data=number))
    graph.logged(node, "heard 20.")
    between = node.output.partition("heard 1.")[2].partition("heard 20.")[0]
    assert between.count("tick") < 5


def test_a_clock_message_that_comes_during_a_rest_is_followed_after_it(graph):
    """A simulator in step with the node sends no other until it has been answered."""
    stall = SLOW.replace('print("tick", flush=True)', 'print("tick", _[0].sec, "s", flush=True)')
    clock = graph.node.create_publisher(Clock, "clock", 10)
    options = ("-r", f"__ns:=/{graph.namespace}", "-r", "/clock:=clock", "-p", "use_sim_time:=true")
    node = graph.spawn(sys.executable, "-c", stall.replace("0.005", "0.2"), "--ros-args", *options)
    graph.reach("slow")
    graph.until(lambda: clock.publish(Clock(clock=Time(sec=1))) or "tick 1 s" in node.output)
    for second in range(2, 6):
        clock.publish(Clock(clock=Time(sec=second)))
        graph.logged(node, f"tick {second} s")
