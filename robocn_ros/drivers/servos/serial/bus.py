"""What the serial buses share: servos with ids and a control table, on one wire."""

from __future__ import annotations

import abc
from collections.abc import Mapping, Sequence

from robocn_ros.core.errors import DriverError
from robocn_ros.drivers.servos.bus import Bus, Feedback, Inspection, Rating, Reading
from robocn_ros.drivers.servos.calibration import HIGHEST_ID, BusSettings
from robocn_ros.drivers.servos.poll_schedule import PollSchedule
from robocn_ros.drivers.servos.serial.control_table import ControlTable
from robocn_ros.drivers.servos.serial.link import PacketLink, Reply

Values = Mapping[str, int]
"""A servo's registers by name."""

SILENT = "does not answer: check its cable, its power, its id and the baud rate"
GARBLED = "sends replies that fail their checksum: two servos share this id, or the line is noisy"
REBOOTED = "has rebooted: its supply probably dipped"
_STALLED = "was stopped by its bus watchdog: packets did not reach it in time"
_SPEED_HEADROOM = 1.25
"""A servo's own speed limit is this much above the driver's, so that it can catch up."""
_IN_PLACE = 0.3
"""Radians that a load may hold a servo from its goal. Further off, it is not holding that goal."""


class PacketBus(Bus):
    """Each tick is one sync write of goals and one request, whose replies are taken later."""

    table: ControlTable
    goal_size: int
    wire_share = 0.85
    """How much of a tick the wire may be busy. The rest absorbs USB's 1 ms frames."""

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
        found: dict[int, Inspection] = {}
        values: dict[int, dict[str, int]] = {servo: {} for servo in addresses}
        for block in (table.identity, *table.setup, table.live):
            asked = [servo for servo in addresses if servo not in found]
            replies = self._link.ask(asked, block)
            for servo in asked:
                reply = replies.get(servo)
                if reply is None or not reply.intact:
                    found[servo] = Inspection(problems=(GARBLED if reply else SILENT,))
                    continue
                values[servo].update(table.decode(block, reply.data), status=reply.error)
                if (number := values[servo]["model"]) not in table.models:
                    found[servo] = _unknown_model(number)
        return {n: found[n] if n in found else self._inspection(n, values[n]) for n in addresses}

    def _inspection(self, servo: int, values: Values) -> Inspection:
        table = self.table
        self._inspected[servo] = values
        self._link.reply_delays[servo] = self._reply_delay(values)
        problems = self._unfit(values)
        if errors := self._error_bits(values):
            problems.append(table.describe_errors(errors))
        reading, goal = self._reading(servo, values), table.to_angle(values["goal"])
        held = goal if abs(goal - reading.angle) < _IN_PLACE else reading.angle
        return Inspection(
            table.models[values["model"]],
            reading,
            (table.to_angle(values["lowest"]), table.to_angle(values["highest"])),
            tuple(problems),
            held if values["torque"] == 1 and values.get("torque_limit") != 0 else None,
        )

    def watch(self, addresses: Sequence[int], period: float) -> list[str]:
        link, count = self._link, len(addresses)
        fixed = link.wire_time(2 * self.table.request_bytes + count * (1 + self.goal_size))
        each = max(link.request_time(servo, self.table.live) for servo in addresses)
        per_tick = int((self.wire_share * period - fixed) / each)
        self._polls = PollSchedule(addresses, max(per_tick, 1), self._settings.reply_timeout)
        if per_tick >= 1:
            return []
        fastest = int(self.wire_share / (fixed + each))
        return [
            f"{self._settings.baud} baud is too slow for {count} servos at {1 / period:g} Hz: set "
            f"them and `baud` to 1000000, or `rate` to {fastest} or less"
        ]

    def power(self, goals: Mapping[int, float], ratings: Mapping[int, Rating]) -> None:
        self._prepare({servo: _SPEED_HEADROOM * rating.speed for servo, rating in ratings.items()})
        self._send_goals(goals)
        self._confirm("goal", {n: self.table.to_steps(angle) for n, angle in goals.items()})
        self._set("torque", dict.fromkeys(goals, 1))

    def exchange(self, goals: Mapping[int, float], dt: float) -> Feedback:
        assert self._polls is not None, "watch comes first"
        live, readings, faults = self.table.live, {}, {}
        silences: dict[int, float] = {}
        for reply in self._link.replies(live):
            silence = self._polls.quiet_for(reply.servo)
            self._polls.heard(reply.servo, reply.intact)
            if reply.intact and reply.servo in self._inspected:
                values = self.table.decode(live, reply.data)
                readings[reply.servo] = self._reading(reply.servo, values)
                if fault := self._fault(reply, values):
                    faults[reply.servo] = fault
                else:
                    silences.setdefault(reply.servo, silence)
        stalled = self._stalled(silences)
        faults.update(dict.fromkeys(stalled, _STALLED))
        for servo, garbled in self._polls.lost().items():
            faults[servo] = GARBLED if garbled else SILENT
        self._send_goals({servo: goals[servo] for servo in goals if servo not in faults})
        self._link.request(self._polls.next_group(dt), live)
        return Feedback(readings, faults, stalled)

    def release(self, addresses: Sequence[int]) -> list[int]:
        off = dict.fromkeys(addresses, 0)
        for _ in range(2):  # nothing acknowledges a sync write, and noise may take one
            self._write("torque", off)
        return self._differing("torque", off, tries=1)

    def _send_goals(self, goals: Mapping[int, float]) -> None:
        data = {n: self._goal_bytes(n, self.table.to_steps(angle)) for n, angle in goals.items()}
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

    def _error_bits(self, values: Values) -> int:
        """The faults that an inspected servo reports."""
        return values["error"]

    def _stalled(self, silences: Mapping[int, float]) -> list[int]:
        """Which of these servos, heard again after so many seconds, their watchdog has stopped."""
        return []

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
        """Set the speed limits and all else before the first goal, and a sign to show a reboot."""

    @abc.abstractmethod
    def _goal_bytes(self, servo: int, steps: int) -> bytes:
        """What to write at the goal's address: `goal_size` bytes."""

    @abc.abstractmethod
    def _fault(self, reply: Reply, values: Values) -> str:
        """What has gone wrong with a servo that should be running, or nothing."""


def _unknown_model(number: int) -> Inspection:
    problem = f"is model number {number}, whose control table robocn does not know"
    return Inspection(f"model {number}", problems=(problem,))
