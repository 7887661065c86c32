"""Carries the pages' orders to the thread that ticks, without either waiting for the other."""

from __future__ import annotations

import collections
import time
from typing import NamedTuple

LEASE = 1.5
"""Seconds for which a page's twist is followed after the page was last heard from."""

EVERY_PAGE = -1
"""Stands for the page of a click or a drag, which come by another connection than the panel's."""


class PageOrder(NamedTuple):
    """One use of a control, as text: `name` is the order, and `target` its axis or setting."""

    page: int
    name: str
    target: str = ""
    value: str = ""


class CommandQueue:
    """Any thread may add to it."""

    def __init__(self) -> None:
        self._orders: collections.deque[PageOrder] = collections.deque(maxlen=256)
        self._leases: dict[int, float] = {}

    def put(self, order: PageOrder) -> None:
        """Add an order."""
        self._orders.append(order)

    def take(self) -> list[PageOrder]:
        """The waiting orders. Of those that a slider gave to one setting, only the last counts."""
        orders = [self._orders.popleft() for _ in range(len(self._orders))]
        last = {order.target: order for order in orders if order.name == "set"}
        return [order for order in orders if order.name != "set" or last[order.target] is order]

    def heard(self, page: int) -> None:
        """Renew a page's lease."""
        self._leases[page] = time.monotonic() + LEASE

    def closed(self, page: int) -> None:
        """End a page's lease at once."""
        self._leases.pop(page, None)

    @property
    def has_pages(self) -> bool:
        """Whether any page is open."""
        return bool(self._leases)

    def is_there(self, page: int) -> bool:
        """Whether a page's lease holds."""
        return time.monotonic() < self._leases.get(page, 0.0)
