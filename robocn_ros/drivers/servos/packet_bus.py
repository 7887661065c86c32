"""What Dynamixel and Feetech buses share: servos with ids and a control table, on one wire."""

from __future__ import annotations

import abc
from collections.abc import Mapping, Sequence

from robocn_ros.core.errors import DriverError
from robocn_ros.drivers.servos.bus import Bus, Feedback, Inspection, Reading
from robocn_ros.drivers.servos.calibration import HIGHEST_ID, BusSettings
from robocn_ros.drivers.servos.control_tables import ControlTable, to_angle, to_steps
from robocn_ros.drivers.servos.packet_link import PacketLink, Reply
from robocn_ros.drivers.servos.poll_schedule import PollSchedule

Values = Mapping[str, int]
"""A servo's registers by name."""

SILENT = "does not answer: check its cable, its power, its id and the baud rate"
GARBLED = "sends replies that fail their checksum: two servos share this id, or the line is noisy"
REBOOTED = "has rebooted: its supply probably dipped"
SPEED_HEADROOM = 1.25
"""A servo's own speed limit is this much above the driver's, so that it can catch up."""
_WIRE_SHARE = 0.85
"""How much of a tick the wire may be busy. The rest absorbs USB's 1 ms frames."""


class PacketBus(Bus):
    """Each tick is one sync write of goals and one sync read, whose replies are taken later."""

    table: ControlTable
    goal_size: int

    def __init__(self, settings: BusSettings, link: PacketLink) -> None:
        self._settings = settings
        self._link = link
        self._inspected: dict[int, Values] = {}
        self._polls: PollSchedule | None = None

    def open(self) -> None:
        self._link.open()

    def close(self) -> None:
        self._link.close()

    def garbled(self) -> Mapping[int, int]:
        return self._link.garbled

    def scan(self) -> dict[int, Inspection]:
        found = self._link.ask(range(HIGHEST_ID + 1), self.table.identity, tries=1)
        return self.inspect(sorted(found))

    def inspect(self, addresses: Sequence[int]) -> dict[int, Inspection]:
        table = self.table
        replies = self._link.ask(addresses, table.identity)
        unknown = {
            servo: number
            for servo, reply in replies.items()
            if reply.intact
            and (number := table.decode(table.identity, reply.data)["model"]) not in table.models
        }
        replies = self._link.ask([servo for servo in replies if servo not in unknown], table.whole)
        return {
            servo: _unknown_model(unknown[servo])
            if servo in unknown
            else self._inspection(replies.get(servo))
            for servo in addresses
        }

    def _inspection(self, reply: Reply | None) -> Inspection:
        if reply is None or not reply.intact:
            return Inspection(problems=(GARBLED if reply else SILENT,))
        values = self.table.decode(self.table.whole, reply.data)
        self._inspected[reply.servo] = values
        self._link.reply_delays[reply.servo] = self._reply_delay(values)
        problems = self._unfit(values)
        if values["error"]:
            problems.append(self.table.describe_errors(values["error"]))
        return Inspection(
            self.table.models[values["model"]],
            self._reading(reply.servo, values),
            (to_angle(values["lowest"]), to_angle(values["highest"])),
            tuple(problems),
        )

    def watch(self, addresses: Sequence[int], period: float) -> list[str]:
        link, count = self._link, len(addresses)
        fixed = link.wire_time(2 * self.table.request_bytes + count * (1 + self.goal_size))
        each = link.wire_time(1) + max(link.reply_time(n, self.table.live) for n in addresses)
        per_tick = int((_WIRE_SHARE * period - fixed) / each)
        self._polls = PollSchedule(addresses, max(per_tick, 1), self._settings.reply_timeout)
        if per_tick >= 1:
            return []
        return [
            f"{self._settings.baud} baud is too slow for {count} servos at {1 / period:g} Hz: set "
            f"them and `baud` to 1000000, or `rate` to {int(_WIRE_SHARE / (fixed + each))} or less"
        ]

    def power(self, goals: Mapping[int, float], speeds: Mapping[int, float]) -> None:
        self._prepare(speeds)
        self._send_goals(goals)
        self._confirm("goal", {servo: to_steps(angle) for servo, angle in goals.items()})
        self._set("torque", dict.fromkeys(goals, 1))

    def exchange(self, goals: Mapping[int, float], dt: float) -> Feedback:
        assert self._polls is not None, "watch comes first"
        live, readings, faults = self.table.live, {}, {}
        for reply in self._link.replies(live):
            self._polls.heard(reply.servo, reply.intact)
            if reply.intact and reply.servo in self._inspected:
                values = self.table.decode(live, reply.data)
                readings[reply.servo] = self._reading(reply.servo, values)
                if fault := self._fault(reply, values):
                    faults[reply.servo] = fault
        for servo, garbled in self._polls.lost().items():
            faults[servo] = GARBLED if garbled else SILENT
        self._send_goals({servo: goals[servo] for servo in goals if servo not in faults})
        self._link.request(self._polls.next_group(dt), live)
        return Feedback(readings, faults)

    def release(self, addresses: Sequence[int]) -> list[int]:
        off = dict.fromkeys(addresses, 0)
        for _ in range(2):  # nothing acknowledges a sync write, and noise may take one
            self._write("torque", off)
        return self._differing("torque", off, tries=1)

    def _send_goals(self, goals: Mapping[int, float]) -> None:
        data = {servo: self._goal_bytes(servo, to_steps(angle)) for servo, angle in goals.items()}
        self._link.write(self.table.registers["goal"].address, data)

    def _write(self, name: str, values: Mapping[int, int]) -> None:
        address, size = self.table.registers[name]
        self._link.write(
            address, {n: value.to_bytes(size, "little") for n, value in values.items()}
        )

    def _set(self, name: str, values: Mapping[int, int]) -> None:
        self._write(name, values)
        self._confirm(name, values)

    def _confirm(self, name: str, values: Mapping[int, int]) -> None:
        if refused := self._differing(name, values):
            raise DriverError(f"id {', '.join(map(str, refused))} did not accept a new {name}")

    def _differing(self, name: str, values: Mapping[int, int], tries: int = 3) -> list[int]:
        held = self._held(name, list(values), tries)
        return [servo for servo, value in values.items() if held.get(servo) != value]

    def _held(self, name: str, servos: Sequence[int], tries: int = 3) -> dict[int, int]:
        """A register's value in each servo that gives a sound reply."""
        replies = self._link.ask(servos, self.table.registers[name], tries)
        return {n: int.from_bytes(r.data, "little") for n, r in replies.items() if r.intact}

    @abc.abstractmethod
    def _unfit(self, values: Values) -> list[str]:
        """What is wrong with how a servo is set up."""

    @abc.abstractmethod
    def _reply_delay(self, values: Values) -> float:
        """Seconds that a servo lets pass before it answers."""

    @abc.abstractmethod
    def _reading(self, servo: int, values: Values) -> Reading:
        """Convert the `live` registers."""

    @abc.abstractmethod
    def _prepare(self, speeds: Mapping[int, float]) -> None:
        """Set what must be set before the first goal, including the sign that shows a reboot."""

    @abc.abstractmethod
    def _goal_bytes(self, servo: int, steps: int) -> bytes:
        """What to write at the goal's address: `goal_size` bytes."""

    @abc.abstractmethod
    def _fault(self, reply: Reply, values: Values) -> str:
        """What has gone wrong with a servo that should be running, or nothing."""


def _unknown_model(number: int) -> Inspection:
    problem = f"is model number {number}, whose control table robocn does not know"
    return Inspection(f"model {number}", problems=(problem,))
