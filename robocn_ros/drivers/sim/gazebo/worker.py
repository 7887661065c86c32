"""Gazebo's server in lock-step with robocn. It runs in Gazebo's Python, so imports nothing of ours.

    python worker.py SOCKET_FD

Lines of JSON pass over the socket: first the set-up, and then a state out for each
[steps, laws, shove] in. With no argument it only exits with 0 if the bindings can be imported.
"""

from __future__ import annotations

import functools
import importlib
import json
import os
import queue
import socket
import sys
import traceback
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, TextIO

# From Jetty on the modules have no number. Ionic and Harmonic follow.
_MODULES = ("math", "sim", "transport", "msgs")
_RELEASES = (("", "", "", ""), ("8", "9", "14", "11"), ("7", "8", "13", "10"))
_INSTANT = 1e-5  # s


def _bindings() -> SimpleNamespace:
    for numbers in _RELEASES:
        names = {name: f"gz.{name}{n}" for name, n in zip(_MODULES, numbers, strict=True)}
        names |= {name: f"{names['msgs']}.{name}_pb2" for name in ("clock", "contacts")}
        try:
            return SimpleNamespace(**{key: importlib.import_module(names[key]) for key in names})
        except ImportError:
            continue
    raise SystemExit("Gazebo's Python bindings cannot be imported")


def _xyz(vector: Any) -> list[float]:
    return [vector.x(), vector.y(), vector.z()]


def _seconds(stamp: Any) -> float:
    return float(stamp.sec + 1e-9 * stamp.nsec)


class _Contacts:
    """The contact sensors, which the bindings reach only through topics."""

    def __init__(self, gz: SimpleNamespace, topics: list[tuple[int, str]], clock: str) -> None:
        self._gz = gz
        self._newest: dict[int, bytes] = {}
        self._ticks: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._node = gz.transport.Node()
        for body, topic in topics:
            self._subscribe(topic, "Contacts", functools.partial(self._newest.__setitem__, body))
        self._subscribe(clock, "Clock", self._ticks.put)

    def _subscribe(self, topic: str, kind: str, keep: Callable[[bytes], None]) -> None:
        options = self._gz.transport.SubscribeOptions()
        self._node.subscribe_raw(topic, lambda data, _: keep(data), f"gz.msgs.{kind}", options)

    def at(self, now: float) -> list[list[float]]:
        """Rows of body, place and force, from the step that ended at `now`."""
        # One thread delivers in order, and the clock has already announced the next step.
        while _seconds(self._gz.clock.Clock.FromString(self._ticks.get()).sim) < now + _INSTANT:
            pass
        rows = []
        for body in sorted(self._newest):
            contacts = self._gz.contacts.Contacts.FromString(self._newest.pop(body)).contact
            for contact in contacts:
                if abs(_seconds(contact.header.stamp) - now) > _INSTANT:
                    continue
                for place, wrench in zip(contact.position, contact.wrench, strict=False):
                    force = wrench.body_1_wrench.force
                    rows.append([body, place.x, place.y, place.z, force.x, force.y, force.z])
        return rows


class _Servos:
    """Called before each physics step. It waits there whenever robocn has asked for no more."""

    def __init__(self, gz: SimpleNamespace, setup: dict[str, Any], link: TextIO) -> None:
        self._sim, self._math, self._setup, self._link = gz.sim, gz.math, setup, link
        self._root: Any = None
        self._joints: list[Any] = []
        self._contacts = _Contacts(gz, setup["contacts"], setup["clock"])
        self._laws = setup["laws"]
        self._efforts = [0.0] * len(self._laws)
        self._filtered = [0.0] * len(self._laws)
        # Gazebo reports nothing until it has taken a step.
        self._steps_left = 1

    def __call__(self, info: Any, ecm: Any) -> None:
        try:
            if self._root is None:
                self._find_parts(ecm)
            if not info.paused:
                self._step(ecm, (info.sim_time - info.dt).total_seconds(), info.dt.total_seconds())
        except Exception:
            traceback.print_exc()
            sys.stderr.flush()
            os._exit(1)

    def _find_parts(self, ecm: Any) -> None:
        sim, setup = self._sim, self._setup
        model = sim.Model(sim.World(sim.world_entity(ecm)).model_by_name(ecm, setup["model"]))
        if not model.valid(ecm):
            raise LookupError("the robot is not in the world")
        self._root = sim.Link(model.link_by_name(ecm, setup["root"]))
        self._masses = [
            (sim.Link(model.link_by_name(ecm, name)), mass) for name, mass in setup["masses"]
        ]
        self._root.enable_velocity_checks(ecm, True)
        self._joints = [sim.Joint(model.joint_by_name(ecm, name)) for name in setup["joints"]]
        for joint in self._joints:
            joint.enable_position_check(ecm, True)
            joint.enable_velocity_check(ecm, True)

    def _step(self, ecm: Any, now: float, dt: float) -> None:
        positions = [(joint.position(ecm) or [0.0])[0] for joint in self._joints]
        velocities = [(joint.velocity(ecm) or [0.0])[0] for joint in self._joints]
        if not self._steps_left:
            shove = self._exchange(ecm, now, positions, velocities)
            for link, mass in self._masses if any(shove) else ():
                link.add_world_force(ecm, self._math.Vector3d(*shove) * (mass / dt))
        self._steps_left -= 1
        for index, (steady, drag, has_motor, most, speed) in enumerate(self._setup["motors"]):
            bias, kp, kd = self._laws[index]
            velocity = velocities[index]
            effort = bias - kp * positions[index] - kd * velocity
            # More damping than `steady` would ring at this step, so the rest acts on a velocity
            # that is filtered just enough: by a few milliseconds.
            excess = max(kd - steady, 0.0)
            follows = steady / (steady + 2.0 * excess) if excess else 1.0
            self._filtered[index] += follows * (velocity - self._filtered[index])
            effort += excess * (velocity - self._filtered[index])
            if has_motor and (bias or kp or kd):
                back_emf = most * velocity / speed
                effort = min(max(effort, -most - back_emf), most - back_emf)
                effort = min(max(effort, -most), most)
            if has_motor:
                self._efforts[index] = effort
            self._joints[index].set_force(ecm, [effort + drag * velocity])

    def _exchange(
        self, ecm: Any, now: float, positions: list[float], velocities: list[float]
    ) -> list[float]:
        """Report the state and take the next request. Returns its shove."""
        pose = self._root.world_pose(ecm)
        state = {
            "pose": [*_xyz(pose.pos()), *_xyz(pose.rot()), pose.rot().w()],
            "linear": _xyz(self._root.world_linear_velocity(ecm)),
            "angular": _xyz(self._root.world_angular_velocity(ecm)),
            "positions": positions,
            "velocities": velocities,
            "efforts": self._efforts,
            "contacts": self._contacts.at(now),
        }
        self._link.write(json.dumps(state) + "\n")
        self._link.flush()
        line = self._link.readline()
        if not line:
            os._exit(0)
        self._steps_left, self._laws, shove = json.loads(line)
        return list(shove)


def main() -> None:
    """Serve one simulation."""
    gz = _bindings()
    if len(sys.argv) < 2:
        return
    link = socket.socket(fileno=int(sys.argv[1])).makefile("rw")
    setup = json.loads(link.readline())
    fixture = gz.sim.TestFixture(setup["world"])
    fixture.on_pre_update(_Servos(gz, setup, link))
    fixture.finalize()
    fixture.server().run(True, 0, False)


if __name__ == "__main__":
    main()
