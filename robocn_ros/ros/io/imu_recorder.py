"""Recording an IMU topic as it is, for a command that is busy asking its user questions."""

from __future__ import annotations

import queue
import threading
import time

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Imu

from robocn_ros.core.errors import InputError
from robocn_ros.core.measurement import ImuReading
from robocn_ros.ros.lifecycle.ticker import seconds

_PATIENCE = 10.0


class ImuRecorder:
    """Listens in a thread of its own, until `close`."""

    def __init__(self, topic: str) -> None:
        self._topic, self._context = topic, rclpy.Context()
        self._heard: queue.SimpleQueue[ImuReading] = queue.SimpleQueue()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self._node = rclpy.create_node("imu_check", context=self._context)
        qos = QoSProfile(depth=1000, reliability=ReliabilityPolicy.BEST_EFFORT)
        try:
            self._node.create_subscription(Imu, topic, self._take, qos)
        except rclpy.exceptions.InvalidTopicNameException:
            self._context.shutdown()
            raise InputError(f"{topic!r} is not a topic's name") from None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def readings(self, further: float) -> list[ImuReading]:
        """All that have come since the last call, and those of the next `further` seconds."""
        readings = [self._next() for _ in range(max(self._heard.qsize(), 1))]
        end, give_up = readings[-1].stamp + further, time.monotonic() + further + _PATIENCE
        while readings[-1].stamp < end:
            readings.append(self._next())
            if time.monotonic() > give_up:
                raise InputError(f"the stamps on {self._topic} do not advance")
        return readings

    def close(self) -> None:
        """Stop listening."""
        self._closing.set()
        self._thread.join()
        self._node.destroy_node()
        self._context.shutdown()

    def _next(self) -> ImuReading:
        try:
            return self._heard.get(timeout=_PATIENCE)
        except queue.Empty:
            topics = self._node.get_topic_names_and_types()
            others = [name for name, kinds in topics if "sensor_msgs/msg/Imu" in kinds]
            others = [name for name in others if self._node.count_publishers(name)]
            hint = f"; there is an IMU on {', '.join(others)}" if others else ""
            raise InputError(
                f"nothing comes on {self._topic}: start the IMU's driver, with its topic remapped "
                f"to that{hint}"
            ) from None

    def _spin(self) -> None:
        executor = SingleThreadedExecutor(context=self._context)
        executor.add_node(self._node)
        while not self._closing.is_set():
            executor.spin_once(timeout_sec=0.1)
        executor.shutdown()

    def _take(self, message: Imu) -> None:
        q, w, a = message.orientation, message.angular_velocity, message.linear_acceleration
        given = message.orientation_covariance[0] != -1.0
        reading = ImuReading(
            seconds(message.header.stamp) or time.monotonic(),
            (q.x, q.y, q.z, q.w) if given else (0.0, 0.0, 0.0, 0.0),
            (w.x, w.y, w.z),
            (a.x, a.y, a.z),
            message.header.frame_id.lstrip("/"),
        )
        self._heard.put(reading)
