"""Trigger services that answer once the robot has done what they asked, while ticks go on."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from robocn_ros.core.errors import RobocnError
from robocn_ros.core.state import State

Reply = Callable[[bool, str], None]
"""Sends a Trigger's response: whether it succeeded, and its message."""


class Later(NamedTuple):
    """What a service's action returns in place of its reply.

    Attributes:
        outcome: Given each later tick's state, it returns the reply, or None to go on waiting, or
            raises a RobocnError to fail.
        patience: Seconds of the robot's clock after which the service fails.
    """

    outcome: Callable[[State], str | None]
    patience: float = 30.0


class PendingReplies:
    """The requests that have not been answered yet."""

    def __init__(self) -> None:
        self._waiting: list[tuple[Later, Reply, float]] = []

    def add(self, later: Later, reply: Reply) -> None:
        """Wait for the outcome, from the next state on."""
        self._waiting.append((later, reply, 0.0))

    def check(self, state: State, elapsed: float) -> None:
        """Answer those that this state settles. It came `elapsed` seconds after the last."""
        waiting, self._waiting = self._waiting, []
        for later, reply, waited in waiting:
            try:
                if (text := later.outcome(state)) is not None:
                    reply(True, text)
                elif waited < later.patience:
                    self._waiting.append((later, reply, waited + elapsed))
                else:
                    reply(False, f"still {state.behaviour.value} after {later.patience:g} s")
            except RobocnError as error:
                reply(False, str(error))

    def answer_all(self, success: bool, text: str) -> None:
        """Stop waiting, because no more states are coming."""
        while self._waiting:
            self._waiting.pop()[1](success, text)
