"""The yardsticks for node_cost.py: nodes that only republish recorded messages.

tuned: EventsExecutor, messages made once. plain: the default executor, new messages each tick.
bytes: as tuned, but serialised once. With a RATE of 0 it hears a simulator's sensors and clock.
Usage: republisher.py tuned|plain|bytes RECORDING RATE MARKER_RATE [ROS arguments]
"""

import pickle
import sys
from functools import partial

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.serialization import serialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu, JointState

from robocn_ros.ros.io.qos import NEWEST
from robocn_ros.ros.lifecycle.runner import make_executor
from robocn_ros.ros.lifecycle.ticker import seconds


def source_of(value, classes):
    """The expression that a person would write to build `value`."""
    if hasattr(value, "get_fields_and_field_types"):
        classes[type(value).__name__] = type(value)
        blank = type(value)()
        fields = [
            f"{name}={source_of(getattr(value, name), classes)}"
            for name in value.get_fields_and_field_types()
            if repr(getattr(value, name)) != repr(getattr(blank, name))
        ]
        return f"{type(value).__name__}({', '.join(fields)})"
    if isinstance(value, list):
        return f"[{', '.join(source_of(item, classes) for item in value)}]"
    return repr(value.tolist() if hasattr(value, "tolist") else value)


def builder(message):
    classes = {}
    return eval(f"lambda: {source_of(message, classes)}", classes)


def headers(message):
    parts = getattr(message, "transforms", None) or getattr(message, "markers", None) or [message]
    return [part.header for part in parts if hasattr(part, "header")]


def main(style, recording, rate, marker_rate, *_):
    rclpy.init()
    node = rclpy.create_node(style)
    with open(recording, "rb") as file:
        messages = pickle.load(file)

    def tick(outputs, stamp=None):
        stamp = stamp or node.get_clock().now().to_msg()
        for publisher, message, stamped, build in outputs:
            if style == "plain":
                message = build()
                stamped = headers(message)
            for header in stamped:
                header.stamp = stamp
            publisher.publish(message)

    outputs = {}
    for topic, message in messages.items():
        sent = serialize_message(message) if style == "bytes" and topic != "markers" else message
        publisher = node.create_publisher(type(message), topic, 10)
        outputs[topic] = publisher, sent, headers(sent), builder(message)
    markers, rest = [outputs.pop("markers")], list(outputs.values())
    if float(rate):
        node.create_timer(1 / float(marker_rate), partial(tick, markers))
        node.create_timer(1 / float(rate), partial(tick, rest))
    else:
        slots = [None]

        def on_clock(message):
            tick(rest, message.clock)
            slots.append(int(seconds(message.clock) * float(marker_rate)))
            if slots.pop(0) != slots[0]:
                tick(markers, message.clock)

        node.create_subscription(Clock, "clock", on_clock, NEWEST)
        node.create_subscription(JointState, "joint_states", lambda _: None, NEWEST)
        node.create_subscription(Imu, "imu/data", lambda _: None, NEWEST)
    executor = make_executor() if style != "plain" else SingleThreadedExecutor()
    executor.add_node(node)
    while True:  # Without a time-out the EventsExecutor waits by spinning.
        executor.spin_once(timeout_sec=0.1)


if __name__ == "__main__":
    main(*sys.argv[1:])
