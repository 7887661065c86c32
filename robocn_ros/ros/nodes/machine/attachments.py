"""Optional parts of a machine's node, such as a controller link or the browser view."""

from __future__ import annotations

from collections.abc import Sequence

from robocn_ros.core.measurement import Measurement
from robocn_ros.core.state import Notice, State


class Attachment:
    """Made at configure, which it fails by raising. The node destroys its ROS entities for it."""

    def ready(self) -> bool:
        """Whether commands would reach the robot. If not, the node stops as for stale joints."""
        return True

    def activate(self) -> None:
        """Ticks are about to begin, or to begin again after the joints were stale."""

    def sense(self, measurement: Measurement) -> Measurement:
        """This tick's measurement, with whatever only this part can add to it."""
        return measurement

    def send(self, state: State, measurement: Measurement) -> None:
        """Take one tick's state. It must not block."""

    def between_ticks(self, state: State) -> None:
        """Do a short slice of work that can wait, now that the tick's messages have left."""

    def stop(self) -> None:
        """No more states will be sent until `activate`. Publishers still work."""

    def notices(self) -> Sequence[Notice]:
        """What /diagnostics should say now."""
        return ()

    def close(self) -> None:
        """Free whatever is not a ROS entity."""
