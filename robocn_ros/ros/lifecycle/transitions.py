"""Serves a lifecycle node's change_state requests: refusing illegal ones, and waiting for some."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import TransitionCallbackReturn

PATIENCE = 10.0
"""Seconds that a requested transition waits for the node before it is made regardless."""

_REMINDER = 3.0


@dataclass
class _Pending:
    label: str
    done: Callable[[bool], None]
    patience: float
    since: float = field(default_factory=time.monotonic)
    reminded: bool = False


class Transitions:
    """Makes one transition at a time, once `waiting_for(label)` returns nothing.

    The node goes on spinning meanwhile, and the reply is sent when the transition is over. rclpy
    alone would answer at once, and die of an illegal request.
    """

    def __init__(self, node: Any, waiting_for: Callable[[str], str | None]) -> None:
        self._node = node
        self._waiting_for = waiting_for
        self._pending: _Pending | None = None
        self._poll = node.create_timer(
            0.02, self._try, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )
        self._poll.cancel()
        # An executor hands what the callback returns to send_response, with the header that a
        # late reply needs. So the callback passes the request on untouched.
        service = node._service_change_state
        self._send_response = service.send_response
        service.callback = lambda request, _response: request
        service.send_response = self._serve

    @property
    def state(self) -> str:
        """The node's state: unconfigured, inactive, active or finalized."""
        return str(self._node._state_machine.current_state[1])

    def request(
        self, label: str, done: Callable[[bool], None] = lambda _: None, patience: float = PATIENCE
    ) -> None:
        """Make the transition if it is legal, and tell `done` whether it succeeded.

        A request that waits without limit, as autostart's does, gives way to a later one, and
        any request gives way to shutdown.
        """
        if label not in self._available().values():
            self._node.get_logger().warning(f"refused to {label}: the node is {self.state}")
            done(False)
            return
        if earlier := self._pending:
            if earlier.patience < math.inf and label != "shutdown":
                self._node.get_logger().warning(f"refused to {label}: {earlier.label} is under way")
                done(False)
                return
            earlier.done(False)
        self._pending = _Pending(label, done, patience)
        self._poll.reset()
        self._try()

    def force(self, label: str) -> None:
        """Make a legal transition now, without waiting, and fail any request that is pending."""
        if self._pending:
            self._pending.done(False)
            self._pending = None
        self.request(label, patience=0.0)

    def _available(self) -> dict[int, str]:
        return {entry[0]: entry[1] for entry in self._node._state_machine.available_transitions}

    def _serve(self, request: Any, header: Any) -> None:
        number = request.transition.id
        label = request.transition.label or self._available().get(number, f"do transition {number}")
        self.request(
            label,
            lambda success: self._send_response(ChangeState.Response(success=success), header),
        )

    def _try(self) -> None:
        pending = self._pending
        if pending is None:
            return
        waited = time.monotonic() - pending.since
        if (awaited := self._waiting_for(pending.label)) and waited < pending.patience:
            if waited > _REMINDER and not pending.reminded:
                pending.reminded = True
                self._node.get_logger().warning(f"{pending.label} is waiting for {awaited}")
            return
        self._pending = None
        self._poll.cancel()
        result = getattr(self._node, f"trigger_{pending.label}")()
        pending.done(result == TransitionCallbackReturn.SUCCESS)
