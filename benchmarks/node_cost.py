"""What the walking node costs: CPU beside two yardsticks, rate and jitter, start-up and memory.

    scripts/env python benchmarks/node_cost.py [PART ...]

The parts are cpu, reactive, torque, mapping, rate, viewer, clock, start and hour.
Every output has a reliable subscriber. CPU is user and system time of all threads. Linux only.
"""

import argparse
import contextlib
import math
import pickle
import re
import signal
import statistics
import sys
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

import rclpy
from nav_msgs.msg import Odometry
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from robocn_ros.ros.io.clouds import points_message
from robocn_ros.ros.io.qos import NEWEST
from robocn_ros.ros.lifecycle.rclpy_internals import PolledSubscription
from support.loopback import keep_dds_on_loopback
from support.ros_graph import Graph
from support.ros_messages import MOTION_TOPICS, stamp_of

WALKING = {"cruise": [0.1, 0.0, 0.0]}
ROUNDS, TURNS = 3, 8
CAMERA = """
import pickle, sys, time, rclpy
rclpy.init()
cloud = pickle.load(open(sys.argv[1], "rb"))
publisher = rclpy.create_node("camera").create_publisher(type(cloud), f"/{sys.argv[2]}/points", 1)
while not time.sleep(0.1):
    publisher.publish(cloud)
"""


@contextlib.contextmanager
def bench():
    """A graph, and a node that subscribes to every output without spending time on taking it."""
    with tempfile.TemporaryDirectory() as folder, Graph(Path(folder), echo=False) as graph:
        sink = rclpy.create_node("sink", namespace=graph.namespace, context=graph.node.context)
        for topic, kind in (MOTION_TOPICS | {"motor_commands": JointTrajectory}).items():
            sink.create_subscription(kind, topic, lambda _: None, 1)
        try:
            yield graph
        finally:
            sink.destroy_node()


def cost(graph, child, seconds):
    """The CPU seconds of a process's tick, and its ticks a second, once it is under way."""
    odom = PolledSubscription(graph.node, Odometry, "odom", NEWEST)

    def so_far():
        odom.take_sequence_number()
        ticks = graph.until(odom.take_sequence_number)
        tasks = Path(f"/proc/{child.process.pid}/task").glob("*/schedstat")
        used = 1e-9 * sum(int(task.read_text().split()[0]) for task in tasks)
        return np.array([used, ticks, time.monotonic()])

    so_far()
    time.sleep(min(4, seconds))
    before = so_far()
    time.sleep(seconds)
    used, ticks, wall = so_far() - before
    odom.close()
    return used / ticks, ticks / wall


def cpu_share(graph, child, seconds):
    return math.prod(cost(graph, child, seconds))


def megabytes(child):
    status = Path(f"/proc/{child.process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1024


def simulated(graph, **settings):
    """The node in step with MuJoCo, on the senses of a real robot."""
    senses = "torque" if settings.get("control") == "torque" else "servo"
    graph.start("driver", sim="mujoco", senses=senses, **settings)
    return graph.start("walker", use_sim_time=True, joint_source="measured", **WALKING, **settings)


def recording(leave_out=()):
    with bench() as graph:
        graph.start("walker", rate=50, **WALKING)
        kept = MOTION_TOPICS.keys() - leave_out
        topics = {topic: graph.record(MOTION_TOPICS[topic], topic) for topic in kept}
        graph.until(lambda: all(len(messages) > 50 for messages in topics.values()))
        return pickle.dumps({topic: messages[-1] for topic, messages in topics.items()})


def republisher(graph, style, messages, rate):
    (graph.folder / "messages").write_bytes(messages)
    return graph.spawn(
        *(sys.executable, Path(__file__).with_name("republisher.py"), style),
        *(graph.folder / "messages", rate, 20, "--ros-args", "-r", f"__ns:=/{graph.namespace}"),
    )


def signal_all(graph, number):
    for child in graph.children:
        child.process.send_signal(number)


def side_by_side(starters, seconds):
    """They take short turns, and each round gives a ratio, since the computer's speed drifts."""
    rounds = {name: [] for name in starters}
    for _ in range(ROUNDS):
        with contextlib.ExitStack() as benches:
            rivals = {}
            for name, start in starters.items():
                graph = benches.enter_context(bench())
                benches.callback(signal_all, graph, signal.SIGKILL)
                rivals[name] = graph, start(graph)
                cost(*rivals[name], seconds / 2)
                signal_all(graph, signal.SIGSTOP)
            for name in list(starters) * TURNS:
                signal_all(rivals[name][0], signal.SIGCONT)
                rounds[name].append(cost(*rivals[name], seconds / TURNS))
                signal_all(rivals[name][0], signal.SIGSTOP)
    ours = np.array(rounds["robocn"])[:, 0]
    for name, results in rounds.items():
        tick, rate = np.median(results, axis=0)
        least, ratio, most = np.percentile(ours / np.array(results)[:, 0], [25, 50, 75])
        print(
            f"{name:7} {tick * 1e6:5.0f} µs a tick, {tick * rate:4.0%} of a core at {rate:.0f} Hz; "
            f"robocn takes {ratio:.2f} times that (quartiles {least:.2f}, {most:.2f})"
        )


def cpu(seconds):
    """The preview planner at 500 Hz. PackedPublisher saves at least `tuned` less `bytes`."""
    starters = {"robocn": lambda graph: graph.start("walker", rate=500, **WALKING)}
    messages = recording()
    for style in ("tuned", "plain", "bytes"):
        starters[style] = partial(republisher, style=style, messages=messages, rate=500)
    side_by_side(starters, seconds)


def reactive(seconds):
    """Reactive walking on servos at 500 Hz, beside a republisher that hears the same simulator."""
    messages = recording(leave_out=["joint_states"])

    def tuned(graph):
        graph.start("driver", sim="mujoco", senses="servo", rate=500)
        return republisher(graph, "tuned", messages, 0)

    side_by_side({"robocn": partial(simulated, rate=500), "tuned": tuned}, seconds)


def torque(seconds, camera=None):
    """From the sending of each joint_states to that of its command, by the middleware's stamps."""
    with bench() as graph:
        child = simulated(graph, control="torque")
        if camera:
            camera(graph)
        tick, rate = cost(graph, child, seconds)
        sent = {JointState: {}, JointTrajectory: {}}
        for kind, topic in ((JointState, "joint_states"), (JointTrajectory, "motor_commands")):

            def note(message, info):
                sent[type(message)][stamp_of(message)] = 1e-6 * info["source_timestamp"]

            graph.node.create_subscription(kind, topic, note, 4000)
        graph.until(lambda: all(sent.values()))
        time.sleep(seconds)  # Taking them meanwhile would compete for the cores.
        child.stop(signal.SIGKILL)
        graph.spin_for(0.5 * seconds)
    measured, answered = sent.values()
    waits = [answered[stamp] - measured[stamp] for stamp in measured.keys() & answered.keys()]
    median, high, worst = np.percentile(waits, [50, 99, 100])
    print(
        f"{tick * 1e6:.0f} µs a tick, {tick * 250:.0%} of a core at 250 Hz; ran at {rate:.0f}. "
        f"{len(waits)} commands left after: median {median:.2f}, 99th percentile {high:.2f}, "
        f"worst {worst:.2f} ms"
    )


def mapping(seconds):
    """The same while mapping clouds of the floor, of a small and of a VGA camera, at 10 Hz."""
    for points in (64 * 48, 640 * 480):
        floor = np.random.default_rng(0).uniform((-1, -1, 0), (3, 1, 0), (points, 3))
        cloud = points_message(floor.T)
        cloud.header.frame_id = "odom"

        def camera(graph, cloud=cloud):
            (graph.folder / "cloud").write_bytes(pickle.dumps(cloud))
            graph.spawn(sys.executable, "-c", CAMERA, graph.folder / "cloud", graph.namespace)

        print(f"{points} points: ", end="")
        torque(seconds, camera)


def gaps(graph, count):
    """Seconds between the stamps of the next joint states."""
    joints = graph.record(JointState, "joint_states")
    graph.more(joints, 100)
    return np.diff([stamp_of(message) for message in graph.more(joints, count)])


def timing(graph, child, asked, seconds):
    share = cpu_share(graph, child, seconds)
    periods = gaps(graph, round(asked * seconds))
    error = np.abs(periods - 1 / asked) * 1e6
    return (
        f"asked {asked} Hz, got {1 / periods.mean():.1f} Hz on {share:.0%} of a core; "
        f"period error median {np.median(error):.0f}, 99th percentile "
        f"{np.percentile(error, 99):.0f}, worst {error.max():.0f} µs"
    )


def rate(seconds):
    for asked in (100, 500, 1000):
        with bench() as graph:
            print(timing(graph, graph.start("walker", rate=asked, **WALKING), asked, seconds))


def viewer(seconds):
    """A page that takes all it is sent, and one that takes nothing. Chromium would take the CPU."""
    import viser
    from websockets.sync.client import connect

    for reads in (True, False):
        with bench() as graph:
            child = graph.start("walker", viewer=True, viewer_port=0, **WALKING)
            graph.logged(child, "in a browser")
            url = re.search(r"http(://\S+)", child.output)[1]
            options = {"subprotocols": [f"viser-v{viser.__version__}"], "max_size": None}
            with connect(f"ws{url}", close_timeout=0, **options) as page:
                page.recv(timeout=30)  # A page that was turned away would cost nothing.
                if reads:
                    threading.Thread(target=drain, args=[page], daemon=True).start()
                print("page open:" if reads else "page stuck:", timing(graph, child, 100, seconds))


def drain(page):
    with contextlib.suppress(Exception):  # It ends when the page is closed.
        while True:
            page.recv()


def clock(seconds):
    with bench() as graph:
        graph.start("clock", rate=1000)
        share = cpu_share(graph, graph.start("walker", use_sim_time=True, **WALKING), seconds)
        print(f"100 Hz under a 1 kHz /clock: {share:.0%} of a core")


def start(_seconds):
    waits = []
    for _ in range(5):
        with bench() as graph:
            joints = graph.record(JointState, "joint_states")
            began = time.monotonic()
            graph.run("walker")
            graph.more(joints)
            waits.append(time.monotonic() - began)
    print(
        f"first JointState after `robocn run walker`: median {statistics.median(waits):.2f} s, "
        f"worst {max(waits):.2f} s"
    )


def hour(_seconds):
    with bench() as graph:
        graph.start("clock", speed=10)
        child = graph.start("walker", use_sim_time=True, **WALKING)
        cpu_share(graph, child, 1)
        sizes = [megabytes(child)]
        for _ in range(6):
            time.sleep(60)
            sizes.append(megabytes(child))
        print("MB after each ten minutes of clock time:", " ".join(f"{size:.1f}" for size in sizes))


def main():
    global ROUNDS
    every = (cpu, reactive, torque, mapping, rate, viewer, clock, start, hour)
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help="default: all but hour, which takes six minutes")
    parser.add_argument("--seconds", type=float, default=5.0, help="length of each measurement")
    parser.add_argument(
        "--rounds", type=int, default=ROUNDS, help="times that each rival is started"
    )
    arguments = parser.parse_args()
    ROUNDS = arguments.rounds
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no part is called {unknown.pop()}: choose from {', '.join(parts)}")
    keep_dds_on_loopback()
    for name in arguments.parts or list(parts)[:-1]:
        parts[name](arguments.seconds)


if __name__ == "__main__":
    main()
