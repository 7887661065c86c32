"""Gaits, balance and stability margins for legged robots."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from robocn_ros.ros.client import Client as Client
    from robocn_ros.runtime.controller import Controller

__all__ = ["Controller"]  # Not Client, or `import *` would need ROS.


def __getattr__(name: str) -> object:
    """Load each on first use, so that `solvers` and `stability` need only NumPy."""
    if name == "Client":
        from robocn_ros.ros.client import Client

        return Client
    if name != "Controller":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from robocn_ros.runtime.controller import Controller

    return Controller
