"""The browser view's settings."""

from __future__ import annotations

from dataclasses import dataclass

from robocn_ros.config.settings import Conflicts, Settings, setting


@dataclass(frozen=True)
class ViewerSettings(Settings):
    """Whether to serve the browser view, and where."""

    viewer: bool = setting("flag", False, "Serve the browser view.")
    viewer_host: str = setting(
        "text",
        "127.0.0.1",
        "The address that the browser view listens on. Whoever can reach it can steer the robot.",
    )
    viewer_port: int = setting(
        "whole", 8080, "Its port, or the next free one; 0 is any.", low=0, high=64000
    )

    def conflicts(self) -> Conflicts:
        # An empty host would mean every interface.
        if not self.viewer_host.strip():
            yield ("viewer_host", "must not be empty")
