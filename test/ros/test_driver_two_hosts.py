"""The gait on one host and the servos on another: two network namespaces joined by a veth pair."""

import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from robocn_ros.drivers.servos.calibration_file import write_calibration
from robocn_ros.ros.launch.bringup import Process
from support.loopback import PROFILE_VARIABLES
from support.servo_robot import STEP, ServoRobot

pytestmark = [pytest.mark.ros, pytest.mark.slow]
pytest.importorskip("scservo_sdk")

WATCHDOG = 0.25


class Host:
    """A namespace that lasts as long as its first process, with no route to this machine's."""

    def __init__(self, graph):
        self._graph = graph
        self.pid = graph.spawn("unshare", "--net", "sleep", "3600").process.pid
        ours = os.readlink("/proc/self/ns/net")
        graph.until(lambda: os.readlink(f"/proc/{self.pid}/ns/net") != ours, "a namespace")
        self._enter = ["nsenter", f"--net=/proc/{self.pid}/ns/net"]
        self.ip("link set lo up")

    def ip(self, words):
        subprocess.run([*self._enter, "ip", *words.split()], check=True)

    def has_link(self):
        show = [*self._enter, "ip", "link", "show", "cable"]
        return "state UP" in subprocess.check_output(show, text=True)

    def start(self, executable, **parameters):
        environment = dict(os.environ, ROS_AUTOMATIC_DISCOVERY_RANGE="SUBNET")
        for name in PROFILE_VARIABLES:
            del environment[name]
        environment["FASTDDS_BUILTIN_TRANSPORTS"] = "UDPv4"  # shared memory would skip the link
        words = Process(executable, parameters=parameters).command_line()
        program = [sys.executable, "-m", "robocn_ros.ros.executables", executable]
        return self._graph.spawn(*self._enter, *program, *words, env=environment)


@pytest.fixture
def hosts(graph):
    if not all(map(shutil.which, ("ip", "unshare", "nsenter"))):
        pytest.skip("needs iproute2 and util-linux")
    probe = ["unshare", "--net", "ip", "link", "add", "type", "veth"]
    if subprocess.run(probe, capture_output=True, check=False).returncode:
        pytest.skip("needs root, to make network namespaces and a veth pair")
    desk, robot = Host(graph), Host(graph)
    desk.ip(f"link add cable type veth peer name cable netns {robot.pid}")
    for number, host in enumerate((desk, robot), 1):
        host.ip(f"address add 192.0.2.{number}/24 dev cable")
        host.ip("link set cable up")
    # The kernel may take a second to report a carrier, and DDS lists the interfaces only once.
    graph.until(lambda: desk.has_link() and robot.has_link(), "the link")
    return desk, robot


def test_the_robot_holds_and_resumes_when_the_link_or_either_process_dies(graph, hosts, tmp_path):
    desk, robot = hosts
    with ServoRobot(tmp_path, "feetech", watchdog=WATCHDOG, reply_timeout=2.0) as rig:
        frames, file = rig.wire.frames, str(tmp_path / "calibration.yaml")
        write_calibration(file, rig.calibration)

        def start_gait():
            return desk.start("walker", joint_source="measured", cruise=[0.05, 0.0, 0.0])

        def walks():
            first = len(frames)

            def has_stepped_twice():
                knee = rig.goals(first)[:, 2::3] if len(frames) > first + 50 else np.zeros((1, 1))
                return np.abs(np.diff(knee, axis=0)).sum() - np.ptp(knee, axis=0).sum() > 1.0

            graph.until(lambda: has_stepped_twice() or graph.spin_for(0.1), "a walk")

        def holds_then_resumes(fault, repair):
            """Returns what `repair` does."""
            walks()
            fault()
            began, first = time.monotonic(), len(frames) - 1
            graph.spin_for(4 * WATCHDOG)
            moves = np.flatnonzero(np.abs(np.diff(rig.goals(first), axis=0)).max(axis=1, initial=0))
            stopped_after = frames[first + 1 + moves[-1]][0] - began if len(moves) else 0.0
            assert stopped_after < WATCHDOG and all(rig.torques())

            first, repaired = len(frames) - 1, repair()
            walks()
            goals = rig.goals(first)
            away = np.abs(goals - goals[0]).max(axis=1)
            set_off = np.argmax(away > 2 * STEP)
            speed = rig.speeds(first)[set_off - 1]
            print(
                f"held in {stopped_after:.3f} s; left by {away[set_off]:.4f}, at {speed:.2f} rad/s"
            )
            assert away[set_off] < 0.05 and speed < 2.5
            assert all(rig.torques()) and rig.worst_lunge() <= STEP
            return repaired

        driver, gait = robot.start("driver", servos=file), start_gait()
        holds_then_resumes(
            lambda: desk.ip("link set cable down"), lambda: desk.ip("link set cable up")
        )
        assert "holding: /joint_commands has stopped for over 0.25 s" in driver.output
        holds_then_resumes(lambda: gait.stop(signal.SIGKILL), start_gait)
        assert "only one may" not in driver.output
        holds_then_resumes(
            lambda: driver.stop(signal.SIGKILL), lambda: robot.start("driver", servos=file)
        )
