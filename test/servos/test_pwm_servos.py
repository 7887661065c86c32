"""PWM servos: Adafruit's libraries against an emulated PCA9685."""

import dataclasses
import math

import numpy as np
import pytest

from robocn_ros.core.errors import DriverError, MissingDependencyError
from robocn_ros.core.state import Level
from robocn_ros.drivers.servos.buses import make_bus
from robocn_ros.drivers.servos.calibration import BusSettings, Calibration, Servo
from robocn_ros.drivers.servos.servo_driver import ServoDriver
from support.pca9685_chip import Chip, PwmServo
from support.servo_robot import mountings, walker
from support.stepping import aim

DT = 0.01
TRAVEL = math.radians(270)
COUNT = TRAVEL * 4.88 / 2000
"""Radians in one count at 50 Hz."""


def make_driver(first_channel=0, **settings):
    servos = {
        name: dataclasses.replace(servo, travel=TRAVEL)
        for name, servo in mountings(first_channel, TRAVEL).items()
    }
    settings = BusSettings(**{"bus": "pca9685", "port": "/dev/i2c-1", **settings})
    return ServoDriver(Calibration(settings, servos), walker(), 100)


def stand_up(driver):
    driver.start()
    for _ in range(150):
        measurement = driver.step(aim(walker().stance), 0.05)
    return measurement


def joints(horn_angles):
    mounted = mountings().values()
    return [(angle - s.zero) * s.sign for angle, s in zip(horn_angles, mounted, strict=True)]


def errors(driver):
    return [notice.text for notice in driver.notices() if notice.level == Level.ERROR]


# The data sheet: prescale = round(clock / (4096 × rate)) − 1, and a count lasts
# (prescale + 1) / clock. At 50 Hz that is 121 and 4.88 µs; at its example's 200 Hz, 0x1E and 1.24.
@pytest.mark.parametrize(
    ("rate", "clock", "pulse", "travel", "degrees", "prescale", "count"),
    [
        (50, 25e6, (500, 2500), 180, 0, 121, 307),  # 1500 µs
        (50, 25e6, (500, 2500), 180, -90, 121, 102),  # 500 µs
        (50, 25e6, (500, 2500), 180, 45, 121, 410),  # 2000 µs
        (50, 25e6, (500, 2500), 270, 45, 121, 376),  # 1833 µs
        (50, 25e6, (500, 2500), 270, 135, 121, 512),  # 2500 µs
        (50, 25e6, (1000, 2000), 90, -45, 121, 205),  # 1000 µs
        (200, 25e6, (500, 2500), 180, 0, 0x1E, 1210),
        (50, 27e6, (500, 2500), 180, 0, 131, 307),  # 4.889 µs a count
    ],
)
def test_registers_follow_the_data_sheet(i2c, rate, clock, pulse, travel, degrees, prescale, count):
    chip = i2c.chips[0x40] = Chip(clock)
    settings = BusSettings(bus="pca9685", port="1", pwm_frequency=rate, oscillator=clock)
    bus = make_bus(settings, {"knee": Servo(5, pulse=pulse, travel=math.radians(travel))})
    bus.open()
    bus.power({5: math.radians(degrees)}, {})
    assert (chip.registers[0xFE], chip.counts(5)) == (prescale, [0, count])
    assert [n for n in range(16) if chip.pulse(n)] == [5]


def test_servos_start_one_at_a_time_in_the_rest_pose_and_then_follow(i2c):
    chip, driver, robot = i2c.chips[0x40], make_driver(), walker()
    horns = [PwmServo(chip, channel, degrees=270) for channel in range(12)]
    assert driver.start().joints is None
    started = {}
    for tick in range(600):
        measurement = driver.step(aim(robot.stance), DT)
        for channel, horn in enumerate(horns):
            horn.move(DT)
            if chip.pulse(channel):
                started.setdefault(channel, (tick * DT, chip.pulse(channel)))
        assert (measurement.joints is None) == (len(started) < 12)
    times, pulses = np.array(list(started.values())).T
    assert np.diff(times).min() >= 0.25 - 1e-9
    assert joints((pulses - 1500) / 2000 * TRAVEL) == pytest.approx(robot.rest, abs=COUNT / 2)
    assert joints([horn.angle for horn in horns]) == pytest.approx(robot.stance, abs=COUNT / 2)
    assert measurement.joints.positions == pytest.approx(robot.stance, abs=COUNT / 2)

    transfers, i2c.wire_time = len(chip.history), 0.0
    driver.step(aim(robot.stance), DT)
    assert len(chip.history) == transfers + 1
    assert i2c.wire_time < DT / 2


def test_a_new_driver_takes_over_running_pulses_without_a_gap_or_a_jump(i2c):
    chip = i2c.chips[0x40]
    stand_up(make_driver())
    before = len(chip.history) - 1
    successor = make_driver()
    assert successor.start().joints.positions == pytest.approx(walker().stance, abs=COUNT)
    successor.step(None, DT)
    assert all(pulses == chip.history[before] for pulses in chip.history[before:])


def test_taking_over_at_another_frequency_sends_no_pulse_of_the_wrong_width(i2c):
    chip = i2c.chips[0x40]
    stand_up(make_driver(pwm_frequency=200))
    before, widths = len(chip.history), chip.history[-1][:12]
    make_driver(pwm_frequency=50).start()
    assert chip.history[-1][:12] == pytest.approx(widths, abs=5)
    for pulses in chip.history[before:]:
        assert all(not new or abs(new - old) < 5 for new, old in zip(pulses, widths, strict=False))


def test_channels_count_on_to_a_second_board_and_others_are_left_alone(i2c):
    first, second = i2c.chips[0x40], i2c.chips.setdefault(0x41, Chip())
    first.write(b"\x00\x20")
    first.write(b"\x06\x00\x00\x00\x08")  # someone's lamp on channel 0
    driver = make_driver(first_channel=10, boards=(0x40, 0x41))
    stand_up(driver)
    assert [n for n in range(16) if first.pulse(n)] == [0, *range(10, 16)]
    assert [n for n in range(16) if second.pulse(n)] == list(range(6))
    driver.release()
    assert [n for n in range(16) if first.pulse(n) or second.pulse(n)] == [0]
    assert first.counts(0) == [0, 2048]


def test_a_board_that_reboots_is_named_and_starts_again_one_servo_at_a_time(i2c):
    chip, driver = i2c.chips[0x40], make_driver()
    stand_up(driver)
    chip.power_on()
    writes = chip.writes
    for _ in range(3):
        assert driver.step(aim(walker().stance), DT).joints is None
    assert chip.writes == writes
    assert "(channel 0) is on the board at 0x40, which has rebooted" in errors(driver)[0]
    driver.start()
    driver.step(aim(walker().stance), DT)
    assert errors(driver) == [] and [n for n in range(16) if chip.pulse(n)] == [0]


def test_an_unplugged_board_is_named_and_arming_resumes_where_it_was(i2c):
    driver = make_driver()
    stand_up(driver)
    chip = i2c.chips.pop(0x40)
    driver.step(aim(walker().stance), DT)
    assert "lost the board at 0x40 on /dev/i2c-1: is it unplugged?" in errors(driver)[0]
    with pytest.raises(DriverError, match="board at 0x40, which does not answer"):
        driver.start()
    i2c.chips[0x40], held = chip, chip.history[-1]
    driver.start()
    driver.step(aim(walker().rest), DT)
    assert driver.armed and chip.history[-1] == held


def test_a_release_is_repeated_once_the_board_is_back(i2c):
    driver = make_driver()
    stand_up(driver)
    chip = i2c.chips.pop(0x40)
    with pytest.raises(DriverError, match="may still have torque"):
        driver.release()
    i2c.chips[0x40] = chip
    assert any(chip.history[-1])
    for _ in range(25):
        driver.step(None, 0.05)
    assert not any(chip.history[-1])
    assert not any("may still have torque" in text for text in errors(driver))


@pytest.mark.parametrize(
    ("port", "cause"),
    [
        ("/dev/i2c-7", "does not exist: enable I²C"),
        ("/dev/i2c-2", "usermod -aG i2c"),
        ("ttyUSB0", "such as /dev/i2c-1"),
    ],
)
def test_a_bus_that_cannot_be_opened_is_explained(i2c, port, cause):
    with pytest.raises(DriverError, match=cause):
        make_driver(port=port).start()


def test_a_missing_gpio_library_is_named(monkeypatch):
    def as_on_a_pi(name):
        raise RuntimeError("The platform library 'lgpio' was not found.\nTry: pip install lgpio")

    monkeypatch.setattr("importlib.import_module", as_on_a_pi)
    with pytest.raises(MissingDependencyError, match=r"rpi-lgpio.*Jetson.GPIO.*found. Try: pip"):
        make_driver()
