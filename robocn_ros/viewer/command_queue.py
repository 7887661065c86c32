"""Carries a page's orders to the thread that ticks, without either waiting for the other."""

from __future__ import annotations

import collections
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from robocn_ros.core.errors import RobocnError
from robocn_ros.locomotion.command import Twist
from robocn_ros.runtime.arbiter import CommandArbiter

LEASE = 1.5
"""Seconds for which a page's twist is followed after the page was last heard from."""


@dataclass(frozen=True)
class Controls:
    """What the view's owner lets a page do. Each is called from `obey`, and may raise RobocnError.

    Attributes:
        change: Takes new values of live settings, by name.
        pause: Stops the clock, or starts it again.
    """

    arbiter: CommandArbiter
    change: Callable[[Mapping[str, Any]], None]
    pause: Callable[[bool], None]


class CommandQueue:
    """Any thread may give orders. Only `obey` touches the Controls.

    Attributes:
        refusal: Why the last order failed; empty if it did not.
        obeyed: How many orders have been dealt with.
    """

    def __init__(self, controls: Controls) -> None:
        self.refusal = ""
        self.obeyed = 0
        self._controls = controls
        self._orders: collections.deque[tuple[str, Callable[[Controls], object]]]
        self._orders = collections.deque(maxlen=256)
        self._steering: tuple[Twist | None, float] = (None, 0.0)
        self._driving = False

    def order(self, name: str, action: Callable[[Controls], object]) -> None:
        """Queue an action. It supersedes a waiting one of the same name, as a slider's do."""
        self._orders.append((name, action))

    def steer(self, twist: Twist | None) -> None:
        """Follow `twist` for the next LEASE seconds; None lets go."""
        self._steering = (twist, time.monotonic() + LEASE)

    def obey(self) -> None:
        """Carry out what has been ordered."""
        twist, until = self._steering
        driving = twist is not None and time.monotonic() < until
        # A page that is not steering says nothing, and leaves the robot to cmd_vel.
        if driving or self._driving:
            self._controls.arbiter.drive(twist if twist and driving else Twist())
        self._driving = driving

        waiting: dict[str, Callable[[Controls], object]] = {}
        while self._orders:
            name, action = self._orders.popleft()
            waiting.pop(name, None)
            waiting[name] = action
        refusals = []
        for action in waiting.values():
            try:
                action(self._controls)
            except RobocnError as error:
                refusals.append(str(error))
        if waiting:
            self.refusal = "; ".join(refusals)
            self.obeyed += len(waiting)
