"""The yardsticks for node_cost.py: nodes that only republish recorded messages.

tuned: EventsExecutor, messages made once. plain: the default executor, new messages each tick.
Usage: republisher.py tuned|plain RECORDING RATE MARKER_RATE [ROS arguments]
"""

import pickle
import sys
from functools import partial

import rclpy
from rclpy.executors import SingleThreadedExecutor

from robocn_ros.ros.lifecycle.runner import make_executor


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

    def tick(outputs):
        stamp = node.get_clock().now().to_msg()
        for publisher, message, stamped, build in outputs:
            if style == "plain":
                message = build()
                stamped = headers(message)
            for header in stamped:
                header.stamp = stamp
            publisher.publish(message)

    outputs = {
        topic: (
            node.create_publisher(type(message), topic, 10),
            message,
            headers(message),
            builder(message),
        )
        for topic, message in messages.items()
    }
    node.create_timer(1 / float(marker_rate), partial(tick, [outputs.pop("markers")]))
    node.create_timer(1 / float(rate), partial(tick, list(outputs.values())))
    executor = make_executor() if style == "tuned" else SingleThreadedExecutor()
    executor.add_node(node)
    while True:  # Without a time-out the EventsExecutor waits by spinning.
        executor.spin_once(timeout_sec=0.1)


if __name__ == "__main__":
    main(*sys.argv[1:])
