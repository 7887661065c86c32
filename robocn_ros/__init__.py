"""Gaits, balance and stability margins for legged robots."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from robocn_ros.runtime.controller import Controller

__all__ = ["Controller"]


def __getattr__(name: str) -> object:
    """Load Controller on first use, so that `solvers` and `stability` need only NumPy."""
    if name != "Controller":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from robocn_ros.runtime.controller import Controller

    return Controller
