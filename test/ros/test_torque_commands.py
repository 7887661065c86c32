"""Torque control over ROS: the whole command on the wire, sent as soon as a measurement comes."""

import dataclasses
import math
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu, JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from robocn_ros.core.errors import InputError
from robocn_ros.core.measurement import ImuReading, JointReading, Measurement
from robocn_ros.core.state import Level, MotorCommand
from robocn_ros.machines.loading import load_setup
from robocn_ros.ros.io.motor_commands import CommandPublisher, read_command
from robocn_ros.ros.io.sensors import Sensors
from robocn_ros.ros.lifecycle.ticker import Ticker, seconds
from robocn_ros.ros.nodes.driver.commands import DriverCommands
from robocn_ros.ros.nodes.machine.delay_watch import DelayWatch
from support import benches
from support.ros_messages import Diagnosed, stamp_of

pytestmark = pytest.mark.ros

ROBOT = load_setup("walker").robot()
NAMES = list(ROBOT.joint_names)


def at(milliseconds):
    return Time(sec=1 + milliseconds // 1000, nanosec=milliseconds % 1000 * 10**6)


def stamped(message, milliseconds):
    message.header.stamp = at(milliseconds)
    return message


def whole_command(**changes):
    rows = {"q": 0.1, "dq": 0.2, "effort": 0.3, "kp": 4.0, "kd": 0.5}
    q, dq, effort, kp, kd = ({k: [v] * len(NAMES) for k, v in rows.items()} | changes).values()
    points = [
        JointTrajectoryPoint(positions=q, velocities=dq, effort=effort),
        JointTrajectoryPoint(positions=kp, velocities=kd),
    ]
    return JointTrajectory(joint_names=NAMES, points=points)


@pytest.mark.parametrize("impedance", [True, False])
def test_a_command_arrives_whole_whatever_the_order_of_its_joints(graph, impedance):
    sent = MotorCommand(*np.random.default_rng(0).random((5, len(NAMES))), impedance)
    state = dataclasses.replace(benches.still_state(ROBOT), motors=sent)
    heard = graph.record(JointTrajectory, "motor_commands")
    publisher = CommandPublisher(graph.node, ROBOT, "torque")
    message = graph.more(heard, meanwhile=lambda: publisher.publish(at(4), state))[0]
    assert message.header.stamp == at(4)
    message.joint_names.reverse()
    for point in message.points:
        for values in (point.positions, point.velocities, point.effort):
            values.reverse()
    taken, count = read_command(ROBOT, message), 5 if impedance else 1
    assert taken.impedance == impedance and np.array_equal(taken[:count], sent[:count])


@pytest.mark.parametrize("given", [[], [1.0], [math.nan] + [2.0] * 11])
def test_a_servos_velocities_are_a_hint_that_may_be_missing(given):
    message = JointState(name=NAMES[::-1], position=[0.1] * 12, velocity=given)
    expected = [2.0] * 11 + [0.0] if len(given) == 12 else [0.0] * 12
    assert read_command(ROBOT, message).velocities.tolist() == expected


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (JointTrajectory(joint_names=NAMES), "one or two points, not 0"),
        (whole_command(effort=[]), "give each an effort"),
        (whole_command(dq=[0.0] * 11 + [math.inf]), f"for {NAMES[-1]} is NaN or infinite"),
        (whole_command(kd=[-1.0] + [0.0] * 11), f"for {NAMES[0]} has a negative gain"),
    ],
)
def test_a_flawed_command_is_refused_with_the_cause(message, cause):
    with pytest.raises(InputError, match=cause):
        read_command(ROBOT, message)


def test_when_commands_stop_the_driver_holds_the_pose_and_drops_the_efforts(monkeypatch):
    now, node = [0.0], Mock()
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    node.count_publishers.return_value, node.get_publishers_info_by_topic.return_value = 1, []
    commands = DriverCommands(node, ROBOT, 0.25, "torque")
    assert commands.motors() is None
    node.subscribe.call_args.args[2](whole_command())
    assert commands.motors().efforts == pytest.approx(0.3)
    now[0] = 0.3
    held = commands.motors()
    assert held.impedance and held.positions == pytest.approx(0.1)
    assert not held.efforts.any() and not held.velocities.any()
    assert np.array_equal(held.kp, ROBOT.stiffness)


class Listening:
    """Sensors that lead a 250 Hz ticker, and the milliseconds at which it has ticked."""

    def __init__(self, monkeypatch, use_sim_time):
        self.wall, self.ticks, self.node = 1.0, [], Mock()
        monkeypatch.setattr("time.monotonic", lambda: self.wall)
        monkeypatch.setattr("time.time", lambda: self.wall)
        monkeypatch.setattr("time.time_ns", lambda: round(self.wall * 1e9))
        self.node.get_parameter().value = use_sim_time
        ticker = Ticker(
            self.node, 250, lambda t, _: self.ticks.append(round(1e3 * seconds(t)) - 1000)
        )
        self.sensors = Sensors(self.node, ROBOT, ticker.now)
        self.sensors.on_measurement = ticker.on_measurement
        self._callbacks = {c.args[0]: c.args[2] for c in self.node.subscribe.call_args_list}

    def hear(self, kind, milliseconds):
        self.wall += 1e-3
        joints = JointState(name=NAMES, position=ROBOT.stance.tolist())
        if kind is Clock:
            self.node.follow_clock.call_args.args[0](Clock(clock=at(milliseconds)))
        else:
            self._callbacks[kind](stamped(joints if kind is JointState else Imu(), milliseconds))


@pytest.mark.parametrize("every", [1, 2, 4])
def test_measurements_lead_the_ticks_at_no_more_than_the_rate(monkeypatch, every):
    robot = Listening(monkeypatch, use_sim_time=False)
    timer = robot.node.keep_time.call_args.args[1]
    for millisecond in range(1, 1040):
        robot.wall = 1 + 1e-3 * (millisecond - 1)
        if millisecond % every == 0 and millisecond <= 1000:
            robot.hear(JointState, millisecond)
        if millisecond % 4 == 3 and millisecond > 4:
            robot.wall = 1 + 1e-3 * millisecond
            timer()
    led = [tick for tick in robot.ticks if tick <= 1000]
    assert len(led) == pytest.approx(250, abs=1) and all(tick % every == 0 for tick in led)
    assert robot.ticks[-3:] == [1031, 1035, 1039], "the timer takes over when they stop"


@pytest.mark.parametrize("order", [(Imu, JointState, Clock), (Clock, JointState, Imu)])
def test_a_tick_waits_for_the_whole_measurement_and_not_for_the_clock(monkeypatch, order):
    robot = Listening(monkeypatch, use_sim_time=True)
    robot.hear(Clock, 0)
    for millisecond in range(4, 40, 4):
        for kind in order:
            before = len(robot.ticks)
            robot.hear(kind, millisecond)
            if millisecond > 4 and len(robot.ticks) > before:
                measurement = robot.sensors.measurement()
                assert measurement.imu.stamp == measurement.joints.stamp == seconds(at(millisecond))
    assert robot.ticks == list(range(0, 40, 4))


def test_an_imu_without_an_orientation_is_passed_on_with_zeros():
    node, message = Mock(), Imu()
    sensors = Sensors(node, ROBOT, lambda: 0.0, joints=False)
    message.orientation_covariance[0], message.orientation.w = -1.0, math.nan
    message.angular_velocity.z = 0.5
    node.subscribe.call_args_list[0].args[2](message)
    imu = sensors.measurement().imu
    assert (imu.orientation, imu.angular_velocity) == ((0, 0, 0, 0), (0, 0, 0.5))


def test_a_whole_joint_state_in_any_order_is_kept_when_the_next_is_a_part():
    node, values = Mock(), np.arange(len(NAMES)) / 100
    sensors = Sensors(node, ROBOT, lambda: 0.0)
    hear = node.subscribe.call_args_list[0].args[2]
    backward = [*values[::-1].tolist(), 9.0]
    hear(JointState(name=[*NAMES[::-1], "gripper"], position=backward, effort=backward))
    whole = sensors.measurement().joints
    assert whole.velocities is None and whole.efforts.tolist() == values.tolist()
    hear(JointState(name=NAMES[:2], position=[math.nan, 0.5]))
    assert sensors.measurement().joints.positions.tolist() == [0.0, 0.5, *values[2:]]
    assert whole.positions.tolist() == values.tolist()


def test_no_joint_is_lost_when_each_has_a_publisher_and_the_node_is_busy(graph):
    def subscribe(kind, topic, callback, qos=1):
        graph.node.create_subscription(kind, topic, callback, qos)

    sensors = Sensors(Mock(subscribe=subscribe), ROBOT, lambda: 0.0)
    publishers = [graph.publisher(JointState, "joint_states") for _ in NAMES]
    for name, publisher in zip(NAMES, publishers, strict=True):
        publisher.publish(JointState(name=[name], position=[0.5]))
    joints = graph.until(lambda: sensors.measurement().joints, "every joint", timeout=10)
    assert joints.positions == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("age", "period", "shown", "level"),
    [(2, 4, "4.0 ms", Level.OK), (18, 4, "20.0 ms", Level.WARN), (0, 40, "20.0 ms", Level.WARN)],
)
def test_old_readings_or_slow_ticks_give_a_warning(age, period, shown, level):
    watch = DelayWatch(ROBOT, lambda: 0.0)
    for time in np.arange(0, 5, 1e-3 * period):
        late = Measurement(JointReading(time, ROBOT.stance), ImuReading(time - 1e-3 * age))
        watch.send(SimpleNamespace(time=time), late)
    (notice,) = watch.notices()
    assert shown in notice.text and notice.level == level


def test_the_node_answers_each_measurement_with_a_command_of_its_stamp(graph):
    graph.start("walker", control="torque", joint_source="measured", use_sim_time=True)
    commands = graph.record(JointTrajectory, "motor_commands")
    clock, joints = graph.publisher(Clock, "clock"), graph.publisher(JointState, "joint_states")
    message, times = (
        JointState(name=NAMES, position=ROBOT.stance.tolist()),
        iter(range(4, 10**6, 4)),
    )

    def measure(with_clock):
        now = next(times)
        joints.publish(stamped(message, now))
        if with_clock:
            clock.publish(Clock(clock=at(now)))
        return seconds(at(now))

    graph.more(commands, 5, meanwhile=lambda: measure(with_clock=True))
    for _ in range(10):
        now = measure(with_clock=False)
        graph.until(lambda: stamp_of(commands[-1]) == now)  # noqa: B023
    Diagnosed(graph).says("commands answer readings")
    assert graph.get("walker", "rate") == 250
    assert not graph.node.count_publishers(f"/{graph.namespace}/joint_commands")
