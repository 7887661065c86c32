"""Leading a builder through one joint's zero and direction."""

from __future__ import annotations

import contextlib
import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from robocn_ros.config.settings import Declaration
from robocn_ros.core.errors import DriverError
from robocn_ros.drivers.servos.bench import BenchServo
from robocn_ros.drivers.servos.bus import Bus, Inspection
from robocn_ros.drivers.servos.buses import make_bus
from robocn_ros.drivers.servos.calibration import Calibration, Servo
from robocn_ros.drivers.servos.calibration_file import KEYS
from robocn_ros.drivers.servos.directions import Directions, directions, reference_pose
from robocn_ros.model.robot import Robot

_LEAST_MOVE = math.radians(5)
_TEST_MOVE = math.radians(10)
_NUMBER = Declaration("real", 0, "", low=-1000, high=1000)
_DEGREES = Declaration("real", 0, "", "degrees", 30, 360)
_YES_OR_NO = Declaration("word", "", "", choices=("y", "n", "yes", "no"))


class Guide:
    """Asks with `ask(prompt)` and tells with `say(text)`. People answer in degrees.

    `checkpoint` is called while a servo moves, and may raise to stop it.
    """

    def __init__(
        self,
        robot: Robot,
        ask: Callable[[str], str],
        say: Callable[[str], None],
        checkpoint: Callable[[], None],
    ) -> None:
        self._robot, self._ask, self._say, self._checkpoint = robot, ask, say, checkpoint

    def calibrate(self, calibration: Calibration, name: str) -> Servo:
        """Find a joint's servo, zero and sign. A ratio, mix or range that it has is kept.

        Raises:
            DriverError: the servo cannot be used.
        """
        settings, told = calibration.settings, directions(self._robot, name)
        servo = self._identify(calibration, name)
        label = f"{name} ({settings.address_key} {servo.address})"
        with contextlib.closing(make_bus(settings, {name: servo})) as bus:
            bus.open()
            if settings.is_pwm:
                free = dataclasses.replace(servo, sign=1, zero=0.0, ratio=1.0)
                free = dataclasses.replace(free, range=(-servo.travel / 2, servo.travel / 2))
                bench = BenchServo(bus, settings, free, label, self._checkpoint)
                try:
                    angle, position, sign = self._by_nudging(bench, free, told)
                finally:
                    bench.release()
                reach = free.range
            else:
                angle, position, sign = self._by_hand(bus, servo.address, label, told)
                reach = _inspect(bus, servo.address, label).reach or (0.0, 0.0)

        pose = dict(zip(self._robot.joint_names, reference_pose(self._robot), strict=True))
        position += sum(factor * pose[other] for other, factor in servo.mix.items())
        zero = round(float(angle - sign * servo.ratio * position), 4)
        if abs(zero) > KEYS["zero"].high:
            raise DriverError(f"{label} would have its zero over a turn away: check its ratio")
        return self._within(reach, dataclasses.replace(servo, sign=sign, zero=zero), name)

    def _identify(self, calibration: Calibration, name: str) -> Servo:
        settings, index = calibration.settings, self._robot.joint_names.index(name)
        taken = {s.address: joint for joint, s in calibration.servos.items() if joint != name}
        servo = calibration.servos.get(name)
        if servo is None:
            limits = np.clip(
                [self._robot.lower[index], self._robot.upper[index]], -math.tau, math.tau
            )
            last = [Servo(-1 if settings.is_pwm else 0), *calibration.servos.values()][-1]
            servo = Servo(
                last.address + 1,
                range=tuple(limits),
                pulse=last.pulse,
                travel=last.travel,
                model=last.model,
            )
        addresses = Declaration("whole", 0, "", low=0, high=settings.highest_address)
        while (
            address := self._get(f"Its {settings.address_key}", addresses, servo.address)
        ) in taken:
            self._say(f"  That is the servo of {taken[address]}.")
        servo = dataclasses.replace(servo, address=address)
        if settings.takes_torque:
            model = self._get("Its model, such as rs02", KEYS["model"], servo.model)
            return dataclasses.replace(servo, model=model)
        if not settings.is_pwm:
            return servo
        usual = ", ".join(f"{width:g}" for width in servo.pulse)
        prompt = "Shortest and longest pulse in µs"
        while (pulse := self._get(prompt, KEYS["pulse"], usual))[0] >= pulse[1]:
            self._say("  The shortest comes first.")
        travel = self._get("Degrees between them", _DEGREES, f"{math.degrees(servo.travel):.0f}")
        return dataclasses.replace(servo, pulse=pulse, travel=round(math.radians(travel), 4))

    def _by_hand(
        self, bus: Bus, address: int, label: str, told: Directions
    ) -> tuple[float, float, int]:
        _inspect(bus, address, label)
        if bus.release([address]):
            raise DriverError(f"{label} did not release its torque")
        self._say(f"  Move it by hand to {_place(told)}, and hold it there.")
        position = self._position(told)
        angle = _angle(bus, address, label)
        while True:
            self._ask(f"  Now {told.positive}, by 20° or so. Then press Enter: ")
            moved = math.remainder(_angle(bus, address, label) - angle, math.tau)
            if abs(moved) >= _LEAST_MOVE:
                return angle, position, 1 if moved > 0 else -1
            self._say(f"  {label} has hardly moved. If that is the wrong id, Ctrl-C and run again.")

    def _by_nudging(
        self, bench: BenchServo, free: Servo, told: Directions
    ) -> tuple[float, float, int]:
        if bench.angle is None:
            self._ask("  It will jump to the middle of its travel. Keep clear, and press Enter: ")
        angle = bench.angle or 0.0
        bench.move(angle)
        self._say(f"  Bring it to {_place(told)}.")
        while nudge := self._get("Degrees to turn it, or 0 when it is there", _NUMBER, 0):
            angle = min(max(angle + math.radians(nudge), free.range[0]), free.range[1])
            bench.move(angle)
        position = self._position(told)
        way = -1 if angle > 0 else 1  # towards the middle, where there is room
        bench.move(angle + way * _TEST_MOVE)
        answer = self._get(f"Positive is to {told.positive}. Did it? (y/n)", _YES_OR_NO, "")
        bench.move(angle)
        return angle, position, way if answer.startswith("y") else -way

    def _position(self, told: Directions) -> float:
        unit, scale = ("mm", 1000) if told.slides else ("degrees", 180 / math.pi)
        prompt = f"Press Enter; or, if it cannot get there, give its position in {unit}"
        return float(self._get(prompt, _NUMBER, f"{told.reference * scale:.6g}")) / scale

    def _within(self, reach: tuple[float, float], servo: Servo, name: str) -> Servo:
        """Narrow the range to what the servo can reach."""
        least, most = sorted(map(servo.to_position, reach))
        low = math.ceil(max(servo.range[0], least) * 1e4) / 1e4
        high = math.floor(min(servo.range[1], most) * 1e4) / 1e4
        stance = self._robot.stance[self._robot.joint_names.index(name)]
        if low >= high or not (servo.mix or low <= stance <= high):
            raise DriverError(
                f"{name} cannot reach its standing position, {stance:.2f} rad: centre its servo "
                "with `robocn servos jog --to 0`, and refit the horn in that position"
            )
        return dataclasses.replace(servo, range=(low, high))

    def _get(self, prompt: str, kind: Declaration, usual: object) -> Any:
        while True:
            answer = self._ask(f"  {prompt}{f' [{usual}]' if usual != '' else ''}: ").strip()
            try:
                return kind.convert(answer or usual)
            except ValueError as error:
                self._say(f"  That {error}.")


def _place(told: Directions) -> str:
    where = (
        f"{told.reference * 1000:g} mm" if told.slides else f"{math.degrees(told.reference):.4g}°"
    )
    return f"{where}, where {told.pose}" if told.pose else where


def _inspect(bus: Bus, address: int, label: str) -> Inspection:
    found = bus.inspect([address])[address]
    if found.problems:
        raise DriverError("; ".join(f"{label} {problem}" for problem in found.problems))
    return found


def _angle(bus: Bus, address: int, label: str) -> float:
    reading = _inspect(bus, address, label).reading
    assert reading is not None
    return reading.angle
