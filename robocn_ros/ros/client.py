"""A blocking client of a running node, with the Controller's words."""

from __future__ import annotations

import json
import os
import time
import uuid
from collections.abc import Callable

import rclpy
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs import msg
from rclpy.executors import SingleThreadedExecutor
from rclpy.publisher import Publisher
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String

from robocn_ros.config.text_file import read_text
from robocn_ros.core.errors import InputError
from robocn_ros.ros.io.qos import RELIABLE
from robocn_ros.ros.io.task_topics import LONGEST_TEXT, STATUS_QOS
from robocn_ros.runtime.tasks.postures import Rest, Stand
from robocn_ros.runtime.tasks.routine import Drive, PoseBody, SetLive, read_routine, written
from robocn_ros.runtime.tasks.task import Job, Reason, Task
from robocn_ros.runtime.tasks.words import TaskWords

_PARTING = 2.0  # s to wait for the robot to hear a last order


class Client(TaskWords):
    """Each order returns its Task when that is done. Ctrl-C meanwhile stops the robot.

    Use it in a `with` statement, or call `close`. It has a ROS context of its own.

    Args:
        node: The machine's node, such as "walker" or "/robot1/walker".
        timeout: Seconds to wait for the node to appear, and for it to take up an order.

    Raises:
        TimeoutError: if it does not.
        ConnectionError: if the node goes away during a task.
        ValueError: for an order that is refused. The robot then carries on as it was.
    """

    def __init__(self, node: str = "walker", timeout: float = 30.0) -> None:
        self._name, self._timeout = "/" + node.strip("/"), timeout
        self._heard: dict[str, DiagnosticStatus] = {}
        self._twists: Publisher | None = None
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self._node = rclpy.create_node(
            f"robocn_client_{uuid.uuid4().hex[:8]}",
            namespace=self._name.rpartition("/")[0] or "/",
            context=self._context,
            start_parameter_services=False,
        )
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self._node)
        try:
            self._orders = self._node.create_publisher(String, f"{self._name}/task", RELIABLE)
            self._node.create_subscription(
                DiagnosticStatus, f"{self._name}/task_status", self._on_status, STATUS_QOS
            )
            self._wait(self._orders.get_subscription_count, "is not running")
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Leave the ROS graph. The robot stays as it is."""
        if self._context.ok():
            self._executor.shutdown()
            self._node.destroy_node()
            self._context.shutdown()

    def start(self, job: Job) -> Task:
        """See TaskWords.start."""
        return self._carry_out(json.dumps(written(job)), "order")

    def run(self, routine: str | os.PathLike[str]) -> Task:
        """See TaskWords.run. The file is this computer's."""
        read_routine(routine)
        return self._carry_out(read_text(os.fspath(routine)), os.fspath(routine))

    def stand(self) -> Task:
        """Stop and stand, getting up from a rest or a fall."""
        return self.start(Stand())

    def rest(self) -> Task:
        """Stop and lower the body, until `stand` or a task."""
        return self.start(Rest())

    def pose_body(
        self,
        height: float = 0.0,
        roll: float = 0.0,
        pitch: float = 0.0,
        yaw: float = 0.0,
        x: float = 0.0,
        y: float = 0.0,
    ) -> Task:
        """Stand with the body offset from its stance, which it keeps until told otherwise."""
        return self.start(PoseBody(height, roll, pitch, yaw, x, y))

    def set(self, **settings: object) -> Task:
        """Stop, and change live settings: all of them or, with a ValueError, none."""
        return self.start(SetLive(settings))

    def drive(self, vx: float = 0.0, vy: float = 0.0, wz: float = 0.0) -> None:
        """Send one cmd_vel, which lasts for `cmd_vel_timeout`. This alone does not block."""
        checked = Drive(0.0, vx, vy, wz)
        if self._twists is None:
            self._twists = self._twist_publisher()
        twist = msg.Twist()
        twist.linear.x, twist.linear.y, twist.angular.z = checked.vx, checked.vy, checked.wz
        is_plain = self._twists.msg_type is msg.Twist
        self._twists.publish(twist if is_plain else msg.TwistStamped(twist=twist))

    def _twist_publisher(self) -> Publisher:
        """Of whichever type the node listens for."""

        def types() -> list[str]:
            topic, name = self._node.resolve_topic_name("cmd_vel"), self._name.rpartition("/")[2]
            listeners = self._node.get_subscriptions_info_by_topic(topic)
            return [each.topic_type for each in listeners if each.node_name == name]

        self._wait(types, "does not listen to cmd_vel")
        kind = getattr(msg, types()[0].rpartition("/")[2])
        publisher = self._node.create_publisher(kind, "cmd_vel", RELIABLE)
        self._wait(publisher.get_subscription_count, "does not listen to cmd_vel")
        return publisher

    def _carry_out(self, text: str, source: str) -> Task:
        order_id = self._send(text, source)
        try:
            self._wait(lambda: order_id in self._heard, "did not answer")
            while self._heard[order_id].message == "running":
                if not self._orders.get_subscription_count():
                    raise ConnectionError(f"{self._name} went away")
                self._executor.spin_once(timeout_sec=0.1)
        except (KeyboardInterrupt, TimeoutError):
            stop_id, end = self._send(Stand.word, "order"), time.monotonic() + _PARTING
            while stop_id not in self._heard and time.monotonic() < end:
                self._executor.spin_once(timeout_sec=0.1)
            raise
        status = self._heard.pop(order_id)
        task = Task(status.name)
        reason = None if status.message == "succeeded" else Reason(status.message)
        task.end(reason, _values(status)["detail"])
        if reason is Reason.REFUSED:
            raise InputError(task.detail)
        return task

    def _send(self, text: str, source: str) -> str:
        order_id = uuid.uuid4().hex
        data = json.dumps({"id": order_id, "source": source, "text": text}, ensure_ascii=False)
        if len(data) > LONGEST_TEXT:
            raise InputError(
                f"{source}: is too long to send: the most is {LONGEST_TEXT} characters"
            )
        self._orders.publish(String(data=data))
        return order_id

    def _on_status(self, status: DiagnosticStatus) -> None:
        self._heard[_values(status)["id"]] = status

    def _wait(self, condition: Callable[[], object], failure: str) -> None:
        end = time.monotonic() + self._timeout
        while not condition():
            if time.monotonic() > end:
                raise TimeoutError(f"{self._name} {failure}: waited {self._timeout:g} s")
            self._executor.spin_once(timeout_sec=0.05)


def _values(status: DiagnosticStatus) -> dict[str, str]:
    return {each.key: each.value for each in status.values}
