"""What `ros2 run robocn NAME` runs."""

from __future__ import annotations

import importlib
import os
import signal
import sys
from collections.abc import Sequence

_NODES = {
    "clock": "clock",
    "driver": "driver.node",
    "monitor": "monitor",
    "rviz": "rviz",
    "torque_watchdog": "torque_watchdog",
}


def main(name: str, arguments: Sequence[str]) -> int:
    """Run a machine's node, or one of the other nodes."""
    # The matrices are tiny: a pool of BLAS threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Until the node has its own handlers there is nothing to put away.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: os._exit(0))
    if name in _NODES:
        return int(importlib.import_module(f"{__package__}.nodes.{_NODES[name]}").main(arguments))

    from robocn_ros.machines import find_machine
    from robocn_ros.ros.lifecycle.runner import run_node
    from robocn_ros.ros.nodes.machine.node import MachineNode

    return run_node(lambda: MachineNode(find_machine(name)), arguments)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
