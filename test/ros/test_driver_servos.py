"""The driver node on emulated servos, over DDS."""

import contextlib
import math
import os
import signal
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from robocn_ros.drivers.servos.calibration_file import write_calibration
from robocn_ros.ros.lifecycle.ticker import seconds
from support.servo_robot import STEP, ServoRobot, walker

pytestmark = pytest.mark.ros
pytest.importorskip("dynamixel_sdk")
pytest.importorskip("scservo_sdk")

GENTLE = 0.8 * 0.05 + STEP
"""The approach speed over the longest tick."""


@pytest.fixture
def make(tmp_path, graph):
    with contextlib.ExitStack() as stack:

        def make(bus, **options):
            rig = stack.enter_context(ServoRobot(tmp_path, bus, reply_timeout=2.0, **options))
            rig.file = str(tmp_path / "calibration.yaml")
            write_calibration(rig.file, rig.calibration)
            return rig

        yield make


def matched_run(goals, commands):
    """The most writes in a row that each match a command, within one step and in order."""
    errors = np.abs(goals[:, None] - commands[None]).max(axis=2)
    best = run = last = 0
    for row in errors:
        matches = np.flatnonzero(row[last:] <= STEP)
        run, last = (run + 1, last + matches[0]) if len(matches) else (0, last)
        best = max(best, run)
    return best


@pytest.mark.parametrize("bus", ["dynamixel", pytest.param("feetech", marks=pytest.mark.slow)])
def test_the_walker_drives_twelve_servos_and_lies_down_on_a_signal(graph, make, bus):
    rig = make(bus, pose=walker().rest)
    commands = graph.record(JointState, "joint_commands")
    child = graph.run("walker", f"servos:={rig.file}")
    cmd_vel, forward = graph.publisher(Twist, "cmd_vel"), Twist()
    forward.linear.x = 0.05
    graph.until(lambda: np.abs(rig.pose() - rig.robot.stance).max() < 0.1, "the robot to stand")
    assert rig.worst_lunge() <= STEP and rig.speeds().max() < 2.0
    description = graph.record(String, "robot_description", latched=True)
    graph.until(lambda: description)
    planned = ElementTree.fromstring(description[0].data).iterfind("joint/limit")
    assert max(float(limit.get("velocity")) for limit in planned) == pytest.approx(8)

    def follows_a_stretch_of_the_walk():
        sent, first = len(commands), len(rig.wire.frames)
        graph.more(commands, 100, meanwhile=lambda: cmd_vel.publish(forward))
        goals, now = rig.goals(first), time.time()
        graph.until(lambda: seconds(commands[-1].header.stamp) > now, "the newest commands")
        told = np.array([message.position for message in commands[sent:]])
        return matched_run(goals, told) >= 50 and np.ptp(goals, axis=0).max() > 0.2

    graph.until(follows_a_stretch_of_the_walk, "goals that match the commands")
    child.process.send_signal(signal.SIGINT if bus == "dynamixel" else signal.SIGTERM)
    graph.until(lambda: not any(rig.torques()), "the torque to go")
    assert rig.pose() == pytest.approx(rig.robot.rest, abs=0.02)
    assert child.process.wait(30) == 0


class Sender:
    """Stands in for a user's own node: a steady stream of one pose."""

    def __init__(self, graph, positions):
        self._graph, self.names, self.positions = graph, list(walker().joint_names), positions
        self.publisher, self.sent = graph.publisher(JointState, "joint_commands"), 0

    def send(self):
        self.sent += 1
        self.publisher.publish(JointState(name=self.names, position=list(self.positions)))

    def until(self, condition, what):
        return self._graph.until(condition, what, meanwhile=self.send)


@pytest.fixture
def driven(graph, make):
    """A bare driver that is holding a pose sent by the test."""
    rig = make("feetech")
    reports = graph.record(DiagnosticArray, "diagnostics")
    rig.child = graph.start("driver", servos=rig.file)
    rig.sender = sender = Sender(graph, rig.robot.stance + 0.1)

    def reach(positions):
        sender.positions = positions
        sender.until(lambda: np.abs(rig.pose() - positions).max() <= STEP, "the servos to follow")

    def reported(text):
        first = len(reports)
        sender.until(
            lambda: any(text in s.message for r in reports[first:] for s in r.status), text
        )

    rig.reach, rig.reported = reach, reported
    reach(sender.positions)
    return rig


@pytest.mark.slow
def test_a_fault_or_an_emergency_stop_latches_until_arm(graph, driven):
    rig, stance = driven, driven.robot.stance
    assert graph.trigger("driver/arm").message == "already armed"
    rig.wire[3].reboot()
    rig.reported(f"{rig.robot.joint_names[2]} (id 3) has rebooted")
    first, rig.sender.positions = len(rig.wire.frames), stance
    rig.sender.until(lambda: len(rig.wire.frames) > first + 30, "more ticks")
    assert rig.largest_step(first) == 0

    rig.wire[5].temperature = 64
    refusal = graph.trigger("driver/arm")
    assert not refusal.success and "(id 5) is at 64 °C" in refusal.message
    rig.wire[5].temperature = 40
    assert graph.trigger("driver/arm").success
    rig.reach(stance)

    assert graph.trigger("driver/estop").success
    assert not any(rig.torques())
    rig.reported("latched until ~/arm")
    assert graph.transition("driver", "deactivate")
    assert not graph.transition("driver", "activate")
    assert not any(rig.torques())
    rig.wire[2].angle += 0.2
    assert graph.trigger("driver/arm").success and graph.transition("driver", "activate")
    rig.reach(stance)
    assert rig.worst_lunge() <= STEP

    assert rig.child.stop(signal.SIGTERM) == 0
    assert not any(rig.torques()) and rig.pose() == pytest.approx(rig.robot.rest, abs=0.02)


@pytest.mark.slow
def test_a_servo_that_may_still_have_torque_is_named_before_the_process_ends(graph, driven):
    driven.wire[3].silent = True
    assert driven.child.stop(signal.SIGTERM) == 3
    assert "(id 3) may still have torque" in driven.child.output


@pytest.mark.slow
def test_a_signal_lays_down_a_robot_whose_adapter_was_out_for_a_moment(graph, driven):
    driven.wire.unplug()
    driven.reported("unplugged")
    driven.wire.plug()
    assert all(driven.torques())
    assert driven.child.stop(signal.SIGTERM) == 0
    assert not any(driven.torques()) and driven.pose() == pytest.approx(driven.robot.rest, abs=0.02)


@pytest.mark.slow
def test_run_fails_and_says_so_if_its_frozen_driver_leaves_torque_on(graph, make):
    rig = make("feetech")
    child = graph.run("walker", f"servos:={rig.file}")
    graph.logged(child, "driver]: active")
    pid = child.process.pid
    (driver,) = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    os.kill(int(driver), signal.SIGSTOP)
    child.process.send_signal(signal.SIGINT)
    assert child.process.wait(60) == 2 and all(rig.torques())
    assert "may still have torque" in child.output and "robocn servos off" in child.output


@pytest.mark.slow
def test_deactivating_the_driver_alone_stops_the_gait_and_activating_it_resumes(graph, make):
    rig = make("feetech")
    commands = graph.record(JointState, "joint_commands")
    graph.run("walker", f"servos:={rig.file}")
    cmd_vel, forward = graph.publisher(Twist, "cmd_vel"), Twist()
    forward.linear.x = 0.1

    def until(condition, what):
        graph.until(condition, what, meanwhile=lambda: cmd_vel.publish(forward))

    def stepping():
        hips = rig.pose()[1::3]
        return all(rig.torques()) and abs(hips[0] - hips[1]) > 0.2

    until(stepping, "the walk")
    timer = graph.node.create_timer(0.05, lambda: cmd_vel.publish(forward))
    assert graph.transition("driver", "deactivate")
    graph.node.destroy_timer(timer)
    assert not any(rig.torques()) and rig.pose() == pytest.approx(rig.robot.rest, abs=0.02)
    hips = commands[-1].position[1::3]
    assert abs(hips[0] - hips[1]) < 0.05
    assert graph.transition("driver", "activate")
    until(stepping, "the walk to go on")


@pytest.mark.slow
def test_servos_refuse_torque_control(graph, make):
    rig = make("feetech")
    child = graph.start("driver", servos=rig.file, control="torque")
    assert child.process.wait(60) == 2 and "cannot apply a torque" in child.output
    assert not any(rig.torques())


@pytest.mark.slow
def test_bad_commands_and_a_second_publisher_are_refused_by_name(graph, driven):
    rig, sender, names = driven, driven.sender, list(driven.robot.joint_names)
    held, first = sender.positions, len(rig.wire.frames)
    rig.reported("35 °C, 11.9 V")
    sender.positions = np.where(np.arange(12) == 4, math.nan, held + 0.1)
    rig.reported(f"the command for {names[4]} is NaN")
    sender.names, sender.positions = names[:-1], held[:-1] + 0.1
    rig.reported(f"leaves out {names[-1]}")
    sender.names = names
    rig.reported("give each a position")

    sender.positions = held
    rival = graph.node.create_publisher(JointState, "joint_commands", 10)
    rig.reported(f"/{graph.namespace}/tester and /{graph.namespace}/tester publish")
    sender.positions = held - 0.3
    rival.publish(JointState(name=names, position=list(held + 0.3)))
    rig.reported("and only one may")
    assert rig.largest_step(first) <= STEP
    graph.node.destroy_publisher(rival)
    sender.names = names[::-1]
    sender.positions = (held - 0.3)[::-1]
    sender.until(lambda: np.abs(rig.pose() - held + 0.3).max() <= STEP, "the servos to follow")

    sender.names, sender.positions = names, np.where(np.arange(12) == 0, 100.0, held)
    rig.reported(f"told to leave the safe range: {names[0]} (id 1)")
    limit = rig.servos[names[0]].range[1]
    sender.until(lambda: abs(rig.pose()[0] - limit) <= STEP, "the limit")
    assert rig.goals()[:, 0].max() <= limit + STEP and rig.largest_step() <= GENTLE


@pytest.mark.slow
def test_a_silent_publisher_may_be_succeeded_but_not_come_back_as_a_rival(graph, driven):
    rig, old = driven, driven.sender
    while old.sent < 5000:
        old.send()
    graph.logged(rig.child, "has stopped for over 1.25 s")
    new = Sender(graph, rig.robot.stance)
    new.until(lambda: np.abs(rig.pose() - new.positions).max() <= STEP, "the successor")
    while new.sent < old.sent:  # The hardest case: their sequence numbers agree.
        new.send()
    assert "only one may" not in rig.child.output
    graph.until(
        lambda: "only one may" in rig.child.output, meanwhile=lambda: (old.send(), new.send())
    )
    assert rig.largest_step() <= GENTLE


@pytest.mark.slow
@pytest.mark.parametrize("damage", ["file", "servos"])
def test_a_launch_that_cannot_start_says_why_and_gives_no_torque(graph, make, damage):
    rig = make("dynamixel")
    if damage == "file":
        with open(rig.file, "r+") as file:
            file.truncate(len(file.read()) - 30)
    rig.wire[2].put(11, 1, 1)
    rig.wire[9].put(0, 2, 350)
    child = graph.run("walker", f"servos:={rig.file}")
    assert child.process.wait(90) == 2
    causes = ["cut short"] if damage == "file" else ["(id 2) is in operating", "model number 350"]
    assert all(cause in child.output for cause in causes) and "Traceback" not in child.output
    assert not any(servo.lunges for servo in rig.wire.servos)
