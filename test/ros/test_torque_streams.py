"""Torque through stand-ins for ros2_control's forward controllers, over DDS, in MuJoCo."""

import random
import signal
import time

import numpy as np
import pytest
import rclpy
from geometry_msgs.msg import Twist, Vector3
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Float64MultiArray

from robocn_ros.core.state import MotorCommand
from robocn_ros.drivers.sim.simulators import open_simulator
from robocn_ros.machines.loading import load_setup
from robocn_ros.ros.io.fields import fill
from robocn_ros.ros.ros2_control.controller_files import INTERFACES, controller_names
from robocn_ros.runtime.loop import ControlLoop
from support.robot_files import published_file

pytestmark = pytest.mark.ros
pytest.importorskip("mujoco")

PERIOD = 0.004


class Hardware:
    """A controller for each interface, each with its own joint order, and the robot behind them.

    Attributes:
        commands: The last values of each interface, in the robot's order.
    """

    def __init__(self, graph, robot_name, kind, efforts="measured"):
        self._efforts = {"measured": 1.0, "zeros": 0.0, "nan": np.nan}[efforts]
        setup = load_setup(robot_name, {"control": "torque"})
        self.graph, self.robot = graph, setup.robot()
        first = ControlLoop(self.robot, setup.motion(self.robot), setup.settings).step(0.0)
        self.body = open_simulator("mujoco", self.robot, first)
        self.measurement, self.time = self.body.start(), 0.0
        self.commands, self.counts = {}, dict.fromkeys(INTERFACES[kind], 0)
        for interface, name in controller_names(kind).items():
            self._add_controller(interface, name)
        self._states = graph.node.create_publisher(JointState, "joint_states", 10)
        self._imu = graph.node.create_publisher(Imu, "imu/data", 10)
        self._clock = graph.node.create_publisher(Clock, "/clock", 10)
        self._streaming = False

    def _add_controller(self, interface, name):
        graph, names = self.graph, self.robot.joint_names
        node = rclpy.create_node(name, namespace=graph.namespace, context=graph.node.context)
        graph.node.executor.add_node(node)
        joints = random.Random(interface).sample(names, len(names))
        node.declare_parameters("", [("joints", joints), ("interface_name", interface)])
        order = [joints.index(each) for each in names]

        def take(message):
            self.commands[interface] = np.array(message.data)[order]
            self.counts[interface] += 1

        node.create_subscription(Float64MultiArray, "~/commands", take, 1)

    def report(self, stamp):
        joints, reading, imu = self.measurement.joints, self.measurement.imu, Imu()
        fill(imu.orientation, reading.orientation)
        fill(imu.angular_velocity, reading.angular_velocity)
        fill(imu.linear_acceleration, reading.acceleration)
        states = JointState(name=self.robot.joint_names, position=joints.positions.tolist())
        states.velocity = joints.velocities.tolist()
        states.effort = (joints.efforts * self._efforts).tolist()
        imu.header.stamp = states.header.stamp = stamp
        self._imu.publish(imu)
        self._states.publish(states)

    def cycle(self):
        """In step with the stream, whose commands act a tick after the reading that they answer."""
        late, before = dict(self.commands), dict(self.counts)
        stamp = Time(nanoseconds=round((1.0 + self.time) * 1e9)).to_msg()
        self.report(stamp)
        self._clock.publish(Clock(clock=stamp))
        end = time.monotonic() + (1.0 if self._streaming else PERIOD)

        def answered():
            return all(self.counts[each] > before[each] for each in before)

        self.graph.until(lambda: answered() or time.monotonic() > end)
        self._streaming, self.time = answered(), self.time + PERIOD
        if late.keys() == before.keys():
            zeros = np.zeros(len(self.robot.joint_names))
            fields = (late.get(each, zeros) for each in INTERFACES["impedance"])
            self.measurement = self.body.step(MotorCommand(*fields, impedance=True), PERIOD)

    def run(self, seconds, meanwhile=lambda: None):
        for tick in range(round(seconds / PERIOD)):
            if tick % 20 == 0:
                meanwhile()
            self.cycle()

    def assert_no_effort(self):
        assert not any(
            self.commands[n].any() for n in ("effort", "velocity", "kp") if n in self.counts
        )
        assert "kd" not in self.counts or self.commands["kd"].min() > 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "efforts"),
    [("effort", "measured"), ("effort", "zeros"), ("effort", "nan"), ("impedance", "measured")],
)
def test_a_go2_walks_and_on_a_signal_lies_down_before_the_effort_ends(graph, kind, efforts):
    go2 = str(published_file("go2"))
    hardware = Hardware(graph, go2, kind, efforts)
    node = graph.run(go2, "control:=torque", f"controller:={kind}", "use_sim_time:=true")
    graph.reach("walker")
    cmd_vel = graph.publisher(Twist, "cmd_vel")
    graph.until(lambda: hardware.cycle() or hardware.commands, "the first command")

    def drive():
        cmd_vel.publish(Twist(linear=Vector3(x=0.4)))

    hardware.run(1.5, drive)
    start = hardware.body.truth()
    hardware.run(2.0, drive)
    end = hardware.body.truth()
    print(f"speed {(end.com[0] - start.com[0]) / 2:.3f} m/s")
    assert (end.com[0] - start.com[0]) / 2 == pytest.approx(0.4, rel=0.2) and not end.body_contact
    signalled = time.monotonic()
    node.process.send_signal(signal.SIGINT)
    graph.until(lambda: hardware.cycle() or not hardware.commands["effort"].any(), "the end")
    # Its patience is by the wall clock, which a busy computer's simulation cannot keep up with.
    assert hardware.body.truth().com[2] < 0.8 * end.com[2] or time.monotonic() > signalled + 7
    assert node.process.wait(30) == 0
    graph.spin_for(0.2)
    hardware.assert_no_effort()


@pytest.mark.slow
def test_a_go2_that_is_dropping_limp_is_left_to_settle_and_then_stands_up(graph):
    """An effort controller applies zero from the moment that it is activated."""
    go2 = str(published_file("go2"))
    hardware = Hardware(graph, go2, "effort", "zeros")
    standing, zeros = hardware.body.truth().com[2], np.zeros(len(hardware.robot.joint_names))
    hardware.measurement = hardware.body.step(MotorCommand(*[zeros] * 5, impedance=True), 0.18)
    node = graph.run(go2, "control:=torque", "controller:=effort", "use_sim_time:=true")
    graph.until(lambda: hardware.cycle() or "have not come to rest" in node.output, "the warning")
    assert not hardware.counts["effort"]
    hardware.commands["effort"] = zeros
    graph.until(lambda: hardware.cycle() or hardware.counts["effort"], "the first command")
    assert hardware.body.truth().com[2] < 0.5 * standing
    hardware.run(4.0)
    assert hardware.body.truth().com[2] == pytest.approx(standing, rel=0.1)


@pytest.mark.slow
def test_the_watchdog_takes_the_effort_off_when_the_node_is_killed(graph):
    hardware = Hardware(graph, "walker", "impedance")
    wiring = {"controller": "impedance"}
    watchdog = graph.start("torque_watchdog", **wiring)
    node = graph.start("walker", control="torque", joint_source="measured", **wiring)
    graph.reach("torque_watchdog")

    def pushing():
        hardware.report(graph.node.get_clock().now().to_msg())
        return hardware.counts["effort"] > 200 and hardware.commands["effort"].any()

    graph.until(pushing, "efforts")
    node.process.kill()
    graph.logged(watchdog, "the effort was set to zero")
    graph.until(lambda: not any(hardware.commands[n].any() for n in ("effort", "velocity", "kp")))
    hardware.assert_no_effort()


def test_a_controller_that_does_not_go_with_control_is_refused(graph):
    Hardware(graph, "walker", "effort")
    node = graph.start("walker", controller="effort", joint_source="measured")
    graph.logged(node, "effort does not go with control:=position")
