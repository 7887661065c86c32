"""Stand-ins for two ros2_control controllers, with the hardware and the clock behind them.

Each takes only what the upstream controller takes, and records why it refused anything else.
"""

import itertools
import time

import numpy as np
import rclpy
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from robocn_ros.core.measurement import JointReading, Measurement
from support.ros_graph import PATIENCE
from support.stepping import aim

PERIOD = 0.01


class IdealJoints:
    """As much of a Driver as mock hardware is: joints are where they were last told to be."""

    def __init__(self, positions):
        self._positions = np.array(positions)

    def start(self):
        return self.step(None, 0.0)

    def step(self, motors, dt):
        if motors is not None:
            self._positions = motors.positions.copy()
        return Measurement(JointReading(0.0, self._positions))


class Controller:
    """A node in `graph` that has a controller's parameters and topic.

    Attributes:
        commands: The positions that each accepted message ends at, in the robot's joint order.
        refusals: Why messages were not accepted.
        reporting: Whether joint states are published.
    """

    def __init__(self, graph, robot, driver, name, **parameters):
        self._graph, self._robot, self._driver = graph, robot, driver
        self._parameters = parameters
        self.node = rclpy.create_node(name, namespace=graph.namespace, context=graph.node.context)
        graph.node.executor.add_node(self.node)
        for key, value in parameters.items():
            self.node.declare_parameter(key, value)
        self._states = self.node.create_publisher(JointState, "joint_states", 10)
        self._imu = self.node.create_publisher(Imu, "imu/data", 10)
        self._clock = self.node.create_publisher(Clock, "/clock", 10)
        self.commands, self.refusals = [], []
        self.reporting = True
        self.time = 0.0
        self.measurement = driver.start()
        self._streaming = False
        self.listen()

    def listen(self):
        # Upstream keeps only the newest message, but here every one is to be judged.
        self._subscription = self.node.create_subscription(
            self.message_type, self.topic, self._on_message, 100
        )

    def stop_listening(self):
        self.node.destroy_subscription(self._subscription)

    def run_until(self, condition, what="a condition", meanwhile=lambda: None):
        """Let time pass, in step with the stream so that a busy computer changes nothing."""
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, f"timed out waiting for {what}"
            meanwhile()
            self._cycle()

    def run_for(self, seconds, meanwhile=lambda: None):
        for _ in range(round(seconds / PERIOD)):
            meanwhile()
            self._cycle()

    def _cycle(self):
        self._publish()
        count, end = len(self.commands), time.monotonic() + (0.5 if self._streaming else 0.002)
        self._graph.until(lambda: len(self.commands) > count or time.monotonic() > end)
        self._streaming = len(self.commands) > count
        updates = round(self._parameters.get("update_rate", 100) * PERIOD)
        for _ in range(updates):
            self.measurement = self._driver.step(aim(self._update()), PERIOD / updates)
            self.time += PERIOD / updates

    def _publish(self):
        stamp = Time(nanoseconds=round((1.0 + self.time) * 1e9)).to_msg()
        if self.reporting:
            # The broadcaster has an order of its own, and NaN for what is not measured.
            names, positions = self._robot.joint_names, self.measurement.joints.positions
            unknown = [np.nan] * len(names)
            states = JointState(name=names[::-1], position=positions[::-1].tolist())
            states.header.stamp, states.velocity, states.effort = stamp, unknown, unknown
            self._states.publish(states)
        if reading := self.measurement.imu:
            imu = Imu()
            imu.header.stamp = stamp
            q, w, a = imu.orientation, imu.angular_velocity, imu.linear_acceleration
            q.x, q.y, q.z, q.w = reading.orientation
            (w.x, w.y, w.z), (a.x, a.y, a.z) = reading.angular_velocity, reading.acceleration
            self._imu.publish(imu)
        self._clock.publish(Clock(clock=stamp))

    def _on_message(self, message):
        if refusal := self._refusal(message):
            self.refusals.append(refusal)
        else:
            self.commands.append(self._accept(message))

    def _in_robot_order(self, names, values):
        positions = self.measurement.joints.positions.copy()
        positions[[self._robot.joint_names.index(name) for name in names]] = values
        return positions


class ForwardController(Controller):
    """forward_command_controller: a number for each of `joints`, in that order."""

    message_type, topic = Float64MultiArray, "~/commands"

    def __init__(self, graph, robot, driver, name="forward_position_controller", **parameters):
        super().__init__(graph, robot, driver, name, **{"interface_name": "position", **parameters})

    def _refusal(self, message):
        if len(message.data) != len(self._parameters["joints"]):
            return "the size does not match the joints"
        return None if np.isfinite(message.data).all() else "not finite"

    def _accept(self, message):
        return self._in_robot_order(self._parameters["joints"], message.data)

    def _update(self):
        return self.commands[-1] if self.commands else None


class TrajectoryController(Controller):
    """joint_trajectory_controller, whose defaults are upstream's."""

    message_type, topic = JointTrajectory, "~/joint_trajectory"

    def __init__(self, graph, robot, driver, name="joint_trajectory_controller", **parameters):
        defaults = {"command_interfaces": ["position"], "open_loop_control": False}
        super().__init__(
            graph, robot, driver, name, **{"update_rate": 100, **defaults, **parameters}
        )
        self._new = self._path = None
        self._target = self.measurement.joints.positions

    def _refusal(self, message):
        count, points = len(message.joint_names), message.points
        times = [_seconds(point.time_from_start) for point in points]
        start = _seconds(message.header.stamp)
        if sorted(message.joint_names) != sorted(self._parameters["joints"]):
            return "the joints are not the controller's"
        if not points:
            return "no points"
        if start and start + times[-1] < 1.0 + self.time:
            return "it ends in the past"
        if any(later <= earlier for earlier, later in itertools.pairwise(times)):
            return "times do not increase"
        if any(abs(speed) > 1.2e-7 for speed in points[-1].velocities):
            return "it ends in motion"
        for point in points:
            if {len(point.velocities), len(point.accelerations)} - {0, count} or point.effort:
                return "a field has the wrong size"
            # Upstream would pass NaN on.
            if len(point.positions) != count or not np.isfinite(point.positions).all():
                return "a position is missing or not finite"
        return None

    def _accept(self, message):
        self._new = [
            (_seconds(p.time_from_start), self._in_robot_order(message.joint_names, p.positions))
            for p in message.points
        ]
        return self._new[-1][1]

    def _update(self):
        if self._new:
            continues = self._parameters["open_loop_control"]
            before = self._target if continues else self.measurement.joints.positions
            self._path = ([(0.0, before)] if self._new[0][0] > 0 else []) + self._new
            self._began, self._new = self.time, None
        if not self._path:
            return None
        times, poses = zip(*self._path, strict=True)
        elapsed = self.time - self._began
        self._target = np.array([np.interp(elapsed, times, each) for each in np.transpose(poses)])
        return self._target


def _seconds(stamp):
    return stamp.sec + stamp.nanosec * 1e-9
