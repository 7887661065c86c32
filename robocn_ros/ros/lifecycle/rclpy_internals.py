"""Every use of a name that rclpy does not promise to keep. Check these on a new ROS release."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.lifecycle import LifecycleNode
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import QoSProfile
from rclpy.service import Service
from rclpy.subscription import Subscription
from rclpy.type_support import check_for_type_support

HAS_SEQUENCE_NUMBERS = hasattr(Subscription, "CallbackType")
"""Humble's rclpy does not give a message's sequence number."""


def parameter_overrides(node: Node) -> dict[str, object]:
    """The parameters that the node was started with, even those that nothing has declared."""
    return {name: item.value for name, item in node._parameter_overrides.items()}


def lifecycle_state(node: LifecycleNode) -> str:
    """Unconfigured, inactive, active or finalized."""
    return str(node._state_machine.current_state[1])


def available_transitions(node: LifecycleNode) -> dict[int, str]:
    """The label of each transition that is legal now, by its number."""
    return {entry[0]: entry[1] for entry in node._state_machine.available_transitions}


def change_state_service(node: LifecycleNode) -> Service:
    """The service that rclpy made for the node's transitions."""
    return node._service_change_state


def reply_later(service: Service, serve: Callable[[Any, Callable[[Any], None]], None]) -> None:
    """Hand each request to `serve`, with a function that sends the response, then or later."""
    # An executor hands what the callback returns to send_response, with the header that a
    # late reply needs. So the callback passes the request on untouched.
    send = service.send_response
    service.callback = lambda request, _response: request
    service.send_response = lambda request, header: serve(
        request, lambda response: send(response, header)
    )


def forget_destroyed_entities(node: Node) -> None:
    """Prune the default callback group, which never forgets a member."""
    group = node.default_callback_group
    group.entities = {member for member in group.entities if member() is not None}


def raw_sender(publisher: Publisher) -> Callable[[bytes], None]:
    """`publish` for a message that is serialised already, without the checks of its type."""
    send: Callable[[bytes], None] = publisher.handle.publish_raw
    return send


class PolledSubscription:
    """A subscription outside the executor, whose messages wait until they are asked for."""

    def __init__(self, node: Node, message_type: type, topic: str, qos: QoSProfile) -> None:
        check_for_type_support(message_type)  # That also loads it.
        self.type = message_type
        self._handle = rclpy_implementation.Subscription(
            node.handle, message_type, topic, qos.get_c_qos_profile()
        )

    def take_bytes(self) -> bytes | None:
        """The next message, still serialised, or None."""
        taken = self._handle.take_message(self.type, True)
        return bytes(taken[0]) if taken else None

    def take_sequence_number(self) -> int | None:
        """The next message's number, 0 if the middleware gives none; None if none is waiting.

        Jazzy's EventsExecutor dies of a callback that asks for it.
        """
        taken = self._handle.take_message(self.type, True)
        return int(taken[1]["publication_sequence_number"] or 0) if taken else None

    def close(self) -> None:
        """Leave the graph."""
        self._handle.destroy_when_not_in_use()
