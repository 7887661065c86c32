"""Serial servos: the makers' libraries against emulators on a pseudo-terminal."""

import contextlib
import math
import os
import select
import threading
import time

import numpy as np
import pytest

from robocn_ros.core.errors import DriverError
from robocn_ros.core.state import Level
from robocn_ros.drivers.servos.servo_driver import ServoDriver
from support.servo_firmware import Ax, Dynamixel, Feetech
from support.servo_robot import KINDS, ServoRobot
from support.servo_wire import READ, SYNC_READ, SYNC_WRITE
from support.stepping import aim

DT = 0.01
SWAY = 0.2 * 3 * DT
"""The most that the test motion moves a joint in a tick."""
KNEE, KNEE_ID = "front_right_knee", 6
each_bus = pytest.mark.parametrize("bus", KINDS)


class Rig(ServoRobot):
    def __init__(self, folder, bus, **options):
        super().__init__(folder, bus, **options)
        self.time = 0.0
        self.driver = None

    def __exit__(self, *_):
        if self.driver:
            self.driver.close()
        super().__exit__()

    def start(self, rate=100, **options):
        self.driver = self.driver or ServoDriver(self.calibration, self.robot, rate, **options)
        return self.driver.start()

    def step(self, targets, dt=DT):
        self.measurement = self.driver.step(aim(targets), dt)
        self.wire.settle()

    def sway(self, ticks):
        for _ in range(ticks):
            self.time += DT
            self.targets = self.robot.stance + 0.2 * math.sin(3 * self.time)
            self.step(self.targets)

    def said(self, level=Level.ERROR):
        return [notice.text for notice in self.driver.notices() if notice.level == level]

    def assert_holds(self):
        self.sway(2)
        first = len(self.wire.frames)
        self.sway(5)
        assert len(self.wire.frames) == first + 5
        assert self.largest_step(first) == 0

    def assert_rearms_gently(self):
        self.start()
        first = len(self.wire.frames) - 1
        assert self.said() == []
        self.sway(10)
        assert all(self.torques()) and self.driver.armed
        assert 0 < self.largest_step(first) < 2.5 * SWAY + self.step_size
        assert self.worst_lunge() <= self.step_size


@pytest.fixture
def make(tmp_path):
    with contextlib.ExitStack() as stack:
        yield lambda bus, **options: stack.enter_context(Rig(tmp_path, bus, **options))


@pytest.fixture
def running(make, bus):
    rig = make(bus)
    rig.start()
    rig.sway(12)
    return rig


def test_the_emulators_reproduce_the_packets_in_the_manuals():
    ping = bytearray.fromhex("FFFFFD0001030001194E")
    assert Dynamixel.take_packet(ping)[:2] == (1, 1)
    assert Dynamixel(1).status(b"\x06\x04\x26").hex() == "fffffd000107005500060426655d"
    read = bytearray.fromhex("FFFF0104023802BE")
    assert Feetech.take_packet(read)[:3] == (1, 2, b"\x38\x02")
    assert Ax.take_packet(bytearray.fromhex("FFFF0104022B01CC"))[:3] == (1, 2, b"\x2b\x01")
    assert Ax(1).status(b"\x20").hex() == "ffff01030020db"
    assert Feetech(1).status(b"\x18\x05").hex() == "ffff0104001805dd"


@each_bus
def test_goals_match_commands_with_one_sync_write_a_tick_that_fits_the_wire(running):
    packets, frames, sent = len(running.wire.packets), len(running.wire.frames), []
    for _ in range(20):
        running.sway(1)
        sent.append(running.targets)
    assert np.abs(running.goals(frames) - sent).max() <= running.step_size / 2 + 1e-9
    ticks = running.wire.packets[packets:]
    reads = [READ] * 2 if isinstance(running.wire[1], Ax) else [SYNC_READ]
    assert [packet.instruction for packet in ticks] == [SYNC_WRITE, *reads] * 20
    assert (
        np.reshape([packet.wire_time for packet in ticks], (20, -1)).sum(axis=1).max() < 0.85 * DT
    )
    for _ in range(10):
        running.step(running.targets)
    assert running.measurement.joints.positions == pytest.approx(
        running.targets, abs=running.step_size
    )
    assert f"{KNEE} (id {KNEE_ID}): 35 °C, 11.9 V" in running.said(Level.OK)


@pytest.mark.parametrize(
    ("bus", "phase"), [("dynamixel", None), ("dynamixel-ax", None), ("feetech", 12), ("feetech", 8)]
)
def test_speeds_are_read_and_limited_in_the_servos_own_units(make, bus, phase):
    rig = make(bus, max_speed=2.0)
    for servo in rig.wire.servos:
        servo.move = lambda dt: None
        servo.velocity = -1000.0
        if phase:
            servo.put(18, 1, phase)
    velocities = rig.start().joints.velocities
    signs = np.array([servo.sign for servo in rig.servos.values()])
    assert velocities == pytest.approx(-1000 * rig.step_size * signs, rel=0.002)
    assert rig.wire[1].speed_limit * rig.step_size == pytest.approx(1.25 * 2.0, rel=0.02)


@each_bus
def test_torque_goes_on_where_the_robot_lies_and_it_rises_slowly(make, bus):
    rig = make(bus)
    for servo in rig.wire.servos:
        servo.angle += 0.3
    lying = rig.pose()
    assert rig.start().joints.positions == pytest.approx(lying, abs=rig.step_size)
    assert all(rig.torques()) and rig.worst_lunge() <= rig.step_size
    for _ in range(20):
        rig.step(rig.robot.stance, 0.04)
    assert rig.largest_step() <= 0.8 * 0.04 + rig.step_size
    assert rig.goals()[-1] == pytest.approx(rig.robot.stance, abs=rig.step_size)


def test_a_dynamixel_turned_right_round_by_hand_does_not_lunge(make):
    rig = make("dynamixel")
    rig.wire[3].position -= 4096
    assert rig.start().joints.positions == pytest.approx(rig.robot.stance, abs=rig.step_size)
    assert rig.worst_lunge() <= rig.step_size


@pytest.mark.parametrize("bus", ["dynamixel", "feetech"])
def test_every_problem_is_named_at_once_and_nothing_is_written(make, bus):
    rig, is_dynamixel = make(bus, reply_timeout=0.15), bus == "dynamixel"
    wire = rig.wire
    wire[1].silent = True
    wire[2].put(11 if is_dynamixel else 33, 1, 1)
    wire[3].put(0 if is_dynamixel else 3, 2, 350)
    wire[4].shut_down(0x20)
    wire[5].temperature = 62
    wire.servos.append(KINDS[bus](6, angle=1.0))
    wire[7].angle += 2.5
    wire[8].put(*((48, 4) if is_dynamixel else (11, 2)), 2200)
    stride = rig.robot.stance + np.array([[-0.3], [0.3]])
    ninth = rig.robot.joint_names[8]
    rig.recalibrate(ninth, range=(stride[0, 8] + 0.1, stride[1, 8]))
    with pytest.raises(DriverError) as refusal:
        rig.start(poses=stride, problems=["the hips are too weak"])
    for expected in (
        "(id 1) does not answer",
        "(id 2) is in operating mode 1",
        "(id 3) is model number 350",
        "(id 4) reports an overload",
        "(id 5) is at 62 °C",
        "(id 6) sends replies that fail their checksum: two servos share this id",
        "outside its range: move it by hand",
        "(id 8) can only turn its joint over",
        f"{ninth} (id 9) has the range",
        "the hips are too weak",
    ):
        assert expected in str(refusal.value)
    assert "(id 10)" not in str(refusal.value)
    assert {packet.instruction for packet in wire.packets} == {READ}


@pytest.mark.parametrize(
    ("bus", "register", "cause"),
    [
        ("dynamixel", (10, 1, 0x04), "time-based profile"),
        ("dynamixel", (10, 1, 0x08), "torque on by goal update"),
        ("dynamixel", (20, 4, -500), "homing offset"),
        ("dynamixel", (6, 1, 37), "firmware 37"),
        ("dynamixel", (52, 4, 4095), "position limits that leave it no room"),
        ("feetech", (9, 2, 4095), "position limits that leave it no room"),
        ("feetech", (11, 2, 0), "without angle limits"),
        ("feetech", (30, 1, 2), "angle resolution of 2"),
        ("feetech", (18, 1, 0x1C), "multi-turn mode"),
        ("dynamixel-ax", (8, 2, 0), "wheel mode"),
        ("dynamixel-ax", (0, 2, 29), "model number 29"),
    ],
)
def test_a_setting_that_would_change_what_a_goal_means_is_refused(make, bus, register, cause):
    rig = make(bus)
    rig.wire[KNEE_ID].put(*register)
    with pytest.raises(DriverError, match=f"{KNEE} .id 6. [^;]*{cause}"):
        rig.start()
    assert not any(rig.torques())


@pytest.mark.parametrize(
    ("bus", "number"), [("dynamixel", 1280), ("dynamixel", 1310), ("dynamixel-ax", 18)]
)
def test_other_models_of_a_family_are_driven(make, bus, number):
    rig = make(bus)
    rig.wire[KNEE_ID].put(0, 2, number)
    rig.start()
    assert all(rig.torques())


def test_a_feetechs_cap_on_acceleration_is_raised_and_written_only_where_it_is_low(make):
    rig = make("feetech")
    rig.start()
    assert [servo.get(85) for servo in rig.wire.servos] == [254] * 12
    first = len(rig.wire.packets)
    rig.start()
    assert (SYNC_WRITE, 85) not in [packet[1:3] for packet in rig.wire.packets[first:]]


def test_a_goal_that_is_not_accepted_keeps_the_torque_off(make):
    rig = make("dynamixel")
    servo, write = rig.wire[KNEE_ID], rig.wire[KNEE_ID].write
    servo.angle += 0.3
    servo.write = lambda address, data: address == 116 or write(address, data)
    with pytest.raises(DriverError, match="id 6 did not accept a new goal"):
        rig.start()
    assert not any(rig.torques())


def test_the_factory_baud_rate_is_refused_with_a_rate_that_works(make):
    rig = make("dynamixel", baud=57600)
    for servo in rig.wire.servos:
        servo.baud = 57600
    with pytest.raises(DriverError, match=r"57600 baud is too slow for 12 .* `rate` to 35 or less"):
        rig.start()
    rig.driver.close()
    rig.driver = None
    rig.start(rate=35)
    rig.step(rig.robot.stance, 1 / 35)
    assert sum(packet.wire_time for packet in rig.wire.packets[-2:]) < 1 / 35


@each_bus
def test_a_silent_servo_is_named_alone_and_does_not_stall_the_loop(running, monkeypatch):
    running.wire[KNEE_ID].silent = True
    waits, real = [], select.select
    line = "robocn_ros.drivers.servos.serial.line"
    spy = type(
        "Spy",
        (),
        {"select": lambda r, w, x, wait: waits.append(wait * len(r)) or real(r, w, x, wait)},
    )
    monkeypatch.setattr(f"{line}.select", spy)
    monkeypatch.setattr(
        f"{line}.time", type("Spy", (), {"monotonic": time.monotonic, "sleep": waits.append})
    )
    running.sway(45)
    monkeypatch.undo()
    assert 0 < max(waits) < DT
    (fault,) = running.said()
    assert fault.startswith(f"{KNEE} (id 6) does not answer")
    assert running.measurement.joints is None
    running.wire[KNEE_ID].silent = False
    running.assert_holds()
    assert running.said() == [fault]
    assert running.largest_step() < 2.5 * SWAY
    running.assert_rearms_gently()


@each_bus
def test_a_bad_checksum_is_counted_and_a_run_of_them_is_a_fault(running):
    running.wire[KNEE_ID].bad_checksums = 1
    running.sway(14)
    assert running.driver.armed
    assert f"{KNEE} (id 6): 35 °C, 11.9 V, 1 bad checksum" in running.said(Level.OK)
    running.wire[KNEE_ID].bad_checksums = 1000
    running.sway(45)
    (fault,) = running.said()
    assert fault.startswith(f"{KNEE} (id 6) sends replies that fail their checksum")
    running.assert_holds()
    assert running.largest_step() < 2.5 * SWAY


@each_bus
def test_replies_that_an_adapter_keeps_back_for_16_ms_are_still_used(running):
    running.wire.latency = 0.016
    running.wire[KNEE_ID].temperature = 50
    for _ in range(30):
        running.driver.step(aim(running.targets), DT)
        time.sleep(DT)
    assert running.driver.armed
    assert f"{KNEE} (id 6): 50 °C, 11.9 V" in running.said(Level.OK)


@each_bus
def test_an_overheating_servo_lays_the_robot_down(running):
    running.wire[KNEE_ID].temperature = 66
    running.sway(20)
    assert running.said() == [f"{KNEE} (id 6) is overheating, at 66 °C"]
    for _ in range(55):
        running.step(running.targets, 0.05)
    assert running.goals()[-1] == pytest.approx(running.robot.rest, abs=running.step_size)
    assert not any(running.torques())
    assert running.largest_step() < 1.5 * 0.05
    with pytest.raises(DriverError, match="is at 66 °C: let it cool to 60"):
        running.start()


@each_bus
def test_a_servo_that_shuts_itself_down_is_named_and_arming_clears_it(running):
    servo = running.wire[KNEE_ID]
    servo.shut_down(0x01)
    running.sway(8)
    assert running.said() == [f"{KNEE} (id 6) reports a supply voltage out of range"]
    running.assert_holds()
    if isinstance(servo, Feetech):
        servo.put(65, 1, 0)  # its flag follows the cause, where a Dynamixel's needs a reboot
    elif isinstance(servo, Ax):
        servo.alarm = 0
    running.assert_rearms_gently()


def test_arming_does_not_reboot_a_holding_servo_whose_replies_are_garbled(running_dynamixel):
    rig = running_dynamixel
    rig.wire[KNEE_ID].bad_checksums = 1000
    rig.sway(30)
    with pytest.raises(DriverError, match="fail their checksum"):
        rig.start()
    assert all(rig.torques())


@each_bus
def test_a_servo_that_reboots_is_named_and_does_not_lunge(running):
    servo = running.wire[KNEE_ID]
    servo.reboot()
    running.sway(8)
    assert running.said() == [f"{KNEE} (id 6) has rebooted: its supply probably dipped"]
    assert not servo.torque or 0 < servo.speed_limit * running.step_size <= 1.25 * 8.0 + 0.012
    servo.reboot()
    servo.angle += 0.3
    running.assert_holds()
    assert not servo.torque
    servo.lunges.clear()
    running.assert_rearms_gently()


@each_bus
def test_an_unplugged_adapter_is_named_and_arming_reopens_it(running):
    running.wire.unplug()
    running.sway(30)
    (fault,) = running.said()
    assert "is the adapter unplugged?" in fault and running.wire.port in fault
    assert running.measurement.joints is None
    with pytest.raises(DriverError, match="does not exist"):
        running.start()
    running.wire.plug()
    running.assert_rearms_gently()


@each_bus
@pytest.mark.parametrize("arming", [True, False])
def test_heat_is_watched_again_once_the_adapter_is_back_even_if_arming_is_refused(running, arming):
    running.wire.unplug()
    running.sway(3)
    running.wire.plug()
    running.wire[KNEE_ID].temperature = 62
    if arming:
        with pytest.raises(DriverError, match="let it cool"):
            running.start()
    first = len(running.wire.frames) - 1
    for _ in range(25):
        running.step(running.robot.stance, 0.05)
    assert all(running.torques()) and running.largest_step(first) == 0
    running.wire[KNEE_ID].temperature = 66
    for _ in range(70):
        running.step(running.robot.stance, 0.05)
    assert running.goals()[-1] == pytest.approx(running.robot.rest, abs=running.step_size)
    assert not any(running.torques())


def test_a_write_that_times_out_is_not_called_an_unplugged_adapter(running_dynamixel, monkeypatch):
    rig, real = running_dynamixel, select.select
    with monkeypatch.context() as patch:
        patch.setattr(select, "select", lambda r, w, x, wait: real(r, [], x, wait * len(r)))
        rig.sway(1)
    (fault,) = rig.said()
    assert "timed out" in fault and "too busy" in fault and "unplugged" not in fault


def test_a_pause_in_the_middle_of_a_write_is_no_fault(running_dynamixel, monkeypatch):
    real, pauses = os.write, [0.3]

    def slow_write(*given):
        if pauses and threading.current_thread() is threading.main_thread():
            time.sleep(pauses.pop())
        return real(*given)

    monkeypatch.setattr(os, "write", slow_write)
    running_dynamixel.sway(3)
    assert not pauses and running_dynamixel.driver.armed


@pytest.mark.parametrize("then", ["arm", "park"])
def test_dynamixels_stopped_by_their_watchdog_are_taken_over_where_they_stand(
    running_dynamixel, then
):
    rig = running_dynamixel
    assert rig.wire[1].get(98) * 0.02 == 2 * 1.25
    for servo in rig.wire.servos:
        servo.pass_time(2.6)
        servo.top_speed, servo.angle = 0.0, servo.angle + 0.05  # as under a load
    first = len(rig.wire.frames) - 1
    rig.step(rig.targets, 2.6)
    rig.assert_holds()
    assert rig.said() and all("was stopped by its bus watchdog" in text for text in rig.said())
    assert all(servo.driving for servo in rig.wire.servos) and rig.largest_step(first) == 0
    if then == "arm":
        rig.assert_rearms_gently()
        assert rig.largest_step(first) < 2.5 * SWAY + rig.step_size
    else:
        rig.driver.park()
        for _ in range(50):
            rig.step(None, 0.05)
        assert rig.goals()[-1] == pytest.approx(rig.robot.rest, abs=rig.step_size)
        assert not any(rig.torques())


@pytest.fixture
def running_dynamixel(make):
    rig = make("dynamixel")
    rig.start()
    rig.sway(12)
    return rig


@each_bus
@pytest.mark.parametrize("value", [math.nan, math.inf])
def test_a_command_that_is_not_a_number_holds_every_joint(running, value):
    first, targets = len(running.wire.frames) - 1, running.targets + 0.1
    targets[KNEE_ID - 1] = value
    running.step(targets)
    assert running.largest_step(first) == 0
    assert f"holding, as a command is not a number: {KNEE} (id 6)" in running.said(Level.WARN)
    running.sway(5)
    assert 0 < running.largest_step(first) < 2.5 * SWAY


@each_bus
def test_a_command_far_out_of_range_is_approached_slowly_and_stops_at_the_limit(make, bus):
    rig = make(bus)
    knee = rig.robot.stance[KNEE_ID - 1]
    low, high = min(knee, rig.robot.rest[KNEE_ID - 1]), max(knee, rig.robot.rest[KNEE_ID - 1]) + 0.1
    rig.recalibrate(KNEE, range=(low, high))
    rig.start()
    targets = rig.robot.stance.copy()
    for _ in range(3):
        rig.step(targets, 0.05)
    targets[KNEE_ID - 1] = 1e308
    for _ in range(60):
        rig.step(targets, 0.05 if _ else DT)
    assert rig.goals()[:, KNEE_ID - 1].max() == pytest.approx(high, abs=rig.step_size)
    assert rig.largest_step() <= 0.8 * 0.05 + rig.step_size
    assert f"told to leave the safe range: {KNEE} (id 6)" in rig.said(Level.WARN)


def test_a_stream_that_is_too_fast_is_held_to_the_speed_limit(make):
    rig = make("feetech", max_speed=1.0)
    rig.start()
    for tick in range(40):
        rig.step(rig.robot.stance + 0.02 * max(tick - 12, 0))
    assert rig.largest_step() == pytest.approx(1.0 * DT, abs=rig.step_size)
    assert any("exceed the speed limit" in text for text in rig.said(Level.WARN))


@each_bus
def test_release_cuts_the_torque_and_no_later_goal_restores_it(running):
    running.driver.release()
    assert not any(running.torques())
    running.sway(6)
    assert not any(running.torques())
    assert running.said() == [] and running.measurement.joints is not None
    running.wire[KNEE_ID].angle += 0.3
    running.assert_rearms_gently()


@each_bus
def test_a_release_that_a_servo_does_not_confirm_is_told_until_it_can_be_repeated(running):
    running.wire[KNEE_ID].silent = True
    with pytest.raises(DriverError, match=f"^{KNEE} .id 6. may still have torque"):
        running.driver.release()
    for _ in range(80):
        running.step(None, 0.05)
    assert sum(running.torques()) == 1
    assert running.said() == [f"{KNEE} (id 6) may still have torque: cut the power"]
    running.wire[KNEE_ID].silent = False
    running.sway(8)
    assert not any(running.torques()) and running.said() == []


@each_bus
def test_release_warns_with_no_adapter_and_reaches_one_that_was_plugged_in_again(running):
    running.wire.unplug()
    running.wire.plug()
    running.driver.release()
    assert not any(running.torques())
    running.start()
    running.wire.unplug()
    with pytest.raises(DriverError, match=r"does not exist.*may still have torque: cut the power"):
        running.driver.release()
    assert any("may still have torque" in text for text in running.said())


@each_bus
def test_a_release_is_repeated_once_the_adapter_is_back(running):
    running.wire.unplug()
    with pytest.raises(DriverError, match="may still have torque"):
        running.driver.release()
    for _ in range(50):
        running.driver.step(None, 0.05)
    running.wire.plug()
    assert all(running.torques())
    for _ in range(25):
        running.step(None, 0.05)
    assert not any(running.torques())
    assert not any("may still have torque" in text for text in running.said())


def test_a_second_driver_cannot_open_the_port(running_dynamixel):
    rig = running_dynamixel
    with pytest.raises(DriverError, match="is in use"):
        ServoDriver(rig.calibration, rig.robot, 100).start()
    rig.sway(3)
    assert rig.driver.armed
