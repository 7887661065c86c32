"""`robocn servos`, with a scripted builder at the keyboard."""

import itertools
import math
import re
import signal
import sys

import numpy as np
import pytest
import serial

from robocn_ros.cli.main import main
from robocn_ros.drivers.servos.calibration_file import read_calibration, write_calibration
from robocn_ros.drivers.servos.directions import directions, reference_pose
from support.motor_bench import Clock, InstantWire
from support.servo_firmware import Dynamixel, Feetech
from support.servo_robot import KINDS, STEP, ServoRobot, walker
from support.servo_wire import READ, Wire


@pytest.fixture
def servos(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = main(["servos", *map(str, words)])
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture
def wire(tmp_path):
    wires = []
    yield lambda *emulated: wires.append(Wire(tmp_path / "adapter", emulated)) or wires[-1]
    for each in wires:
        each.unplug()


def test_scan_finds_the_baud_rate_lists_the_servos_and_writes_nothing(servos, wire):
    bus = wire(*(Dynamixel(n, angle, 57600) for n, angle in [(1, 0.5), (7, 0), (7, -1), (252, 0)]))
    bus[252].put(0, 2, 350)
    status, said = servos("scan", "--bus", "dynamixel", "--port", bus.port)
    assert status == 1 and "at 57600 baud" in said
    assert re.search(r"id   1  XL430-W250 +\+28.7°  11.9 V   35 °C\n", said)
    assert re.search("id   7 .*two servos share this id", said)
    assert re.search("id 252 .*model number 350", said)
    assert {packet.instruction for packet in bus.packets} == {READ}


def test_scan_reads_a_pwm_board_and_changes_no_register(servos, i2c):
    board = ("--bus", "pca9685", "--port", "/dev/i2c-1")
    assert servos("jog", *board, "--channel", 3, "--to", "45deg")[0] == 0
    writes = i2c.chips[0x40].writes
    status, said = servos("scan", *board, "--boards", "0x40,0x41")
    assert status == 1 and "channel   3  PWM, 2001 µs" in said and "channel   4  PWM, off" in said
    assert "board at 0x41, which does not answer" in said
    assert i2c.chips[0x40].writes == writes
    assert servos("off", *board)[0] == 0 and i2c.chips[0x40].pulse(3) is None


def test_a_missing_port_or_permission_is_explained(servos, tmp_path, monkeypatch):
    scan = ("scan", "--bus", "feetech", "--port")
    status, said = servos(*scan, tmp_path / "gone")
    assert status == 2 and "gone does not exist: plug the adapter in" in said
    (tmp_path / "notes").write_text("")
    assert "cannot be used as a serial port" in servos(*scan, tmp_path / "notes")[1]
    assert "give --bus and --port" in servos("scan")[1]

    def forbidden(*_, **__):  # file modes do not stop root, who may be running this
        raise serial.SerialException(13, "could not open port")

    monkeypatch.setattr(serial, "Serial", forbidden)
    assert "usermod -aG dialout" in servos(*scan, tmp_path / "notes")[1]


@pytest.mark.parametrize("bus", KINDS)
def test_jog_moves_one_joint_slowly_within_its_range_and_off_releases_it(servos, tmp_path, bus):
    with ServoRobot(tmp_path, bus) as rig:
        write_calibration("calibration.yaml", rig.calibration)
        name = rig.robot.joint_names[1]
        assert servos("jog", name, "--by=-6deg")[0] == 0
        rig.wire.settle()
        assert rig.torques() == [False, True] + [False] * 10
        path = rig.goals()[:, 1]
        assert path[-1] - path[0] == pytest.approx(math.radians(-6), abs=rig.step_size)
        assert np.abs(np.diff(path)).max() <= 0.5 * 0.02 + rig.step_size
        status, said = servos("jog", name, "--to", 30)
        assert status == 2 and "degrees are written 30deg" in said
        assert f"did you mean {name}" in servos("jog", name[:-1], "--to", 0)[1]
        rig.wire.servos.append(spare := KINDS[bus](40))
        spare.write(spare.torque_address, b"\x01")
        assert servos("off") == (0, "Released 13 servos.\n")
        assert not any(rig.torques())


def signal_at(instant, number, action):
    """Run `action` with a signal at that function call and each one after, once it is handled."""
    calls, default = itertools.count(), signal.getsignal(number)

    def trace(*_):
        if signal.getsignal(number) is not default and next(calls) >= instant:
            signal.raise_signal(number)

    sys.setprofile(trace)
    try:
        return action(), next(calls)
    finally:
        sys.setprofile(None)


@pytest.mark.parametrize("bus", KINDS)
def test_a_signal_at_any_instant_of_jog_or_off_leaves_no_torque(servos, monkeypatch, bus):
    servo = KINDS[bus](4)
    InstantWire(monkeypatch, [servo], Clock(monkeypatch))
    port = ("--bus", bus, "--port", "adapter")

    def jog():
        servo.angle = 0.0
        return servos("jog", *port, "--id", 4, "--to", 0.03)

    jog()  # The first also imports.
    (status, _), calls = signal_at(math.inf, signal.SIGINT, jog)
    assert status == 0 and servo.torque
    signal_at(0, signal.SIGTERM, lambda: servos("off", *port))
    assert not servo.torque
    numbers = itertools.cycle([signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT])
    for instant, number in zip(np.linspace(0, calls, 16), numbers, strict=False):
        servo.reboot()
        (status, said), _ = signal_at(instant, number, jog)
        finished = status == 0 and "is holding" in said and instant > 0.95 * calls
        assert finished or (status == 130 and not servo.torque)


def test_a_hang_up_at_a_prompt_stops_the_pulses(servos, i2c, monkeypatch):
    def builder(prompt):
        if "Degrees to turn it" in prompt:
            assert i2c.chips[0x40].pulse(0)
            signal.raise_signal(signal.SIGHUP)
        return ""

    monkeypatch.setattr("builtins.input", builder)
    assert servos("calibrate", "--bus", "pca9685", "--port", "1")[0] == 130
    assert i2c.chips[0x40].pulse(0) is None


def test_jog_lets_go_of_a_blocked_servo(servos, wire):
    bus = wire(Feetech(4))
    bus[4].top_speed = 0.0
    status, said = servos("jog", "--bus", "feetech", "--port", bus.port, "--id", 4, "--to", 0.4)
    assert status == 2 and "is it blocked?" in said and not bus[4].torque


def test_off_works_beside_a_corrupt_file(servos, wire, tmp_path):
    bus = wire(Feetech(4), Feetech(9))
    for servo in bus.servos:
        servo.put(40, 1, 1)
    (tmp_path / "calibration.yaml").write_text("version: 1\njoints: {")
    assert servos("off", "--bus", "feetech", "--port", bus.port) == (0, "Released 2 servos.\n")
    assert not any(servo.torque for servo in bus.servos)


def test_directions_describe_the_walkers_leg():
    roll, _, knee = (directions(walker(), name) for name in walker().joint_names[:3])
    assert roll.pose == "the line to front_left_shin points straight down"
    assert roll.positive.endswith("seen from in front, so that front_left_shin moves left")
    assert knee.pose == "the line to front_left_foot points down, turned 3° forward"
    assert knee.positive.endswith("seen from the left, so that front_left_foot moves backward")


class Builder:
    """Does by hand what the prompts say, and walks away after `stamina` joints."""

    def __init__(self, rig, stamina):
        self.rig, self.stamina, self.ids = rig, stamina, []

    def __call__(self, prompt):
        if offered := re.search(r"Its id \[(\d+)\]", prompt):
            if len(self.ids) == self.stamina:
                raise KeyboardInterrupt
            self.ids.append(int(offered[1]))
            return ""
        index = self.ids[-1] - 1
        mounted = list(self.rig.servos.values())[index]
        position = reference_pose(walker())[index] + (0.3 if "Now turn" in prompt else 0)
        self.rig.wire.servos[index].angle = mounted.zero + mounted.sign * position
        return ""


def test_calibrate_finds_each_zero_and_sign_and_resumes(servos, tmp_path, monkeypatch):
    with ServoRobot(tmp_path, "dynamixel") as rig:
        monkeypatch.setattr("builtins.input", Builder(rig, stamina=5))
        assert servos("calibrate", "--bus", "dynamixel", "--port", rig.wire.port)[0] == 130
        unfinished = (tmp_path / "calibration.yaml").read_text()
        monkeypatch.setattr("builtins.input", builder := Builder(rig, stamina=99))
        status, said = servos("calibrate")
        assert status == 0 and "The gait fits every range" in said
        assert builder.ids == list(range(6, 13))
        assert (tmp_path / "calibration.yaml.bak").read_text() == unfinished
        assert not any(servo.lunges for servo in rig.wire.servos)
        for name, found in read_calibration("calibration.yaml").servos.items():
            mounted = rig.servos[name]
            assert (found.address, found.sign) == (mounted.address, mounted.sign)
            assert found.zero == pytest.approx(mounted.zero, abs=STEP)


def test_calibrate_nudges_a_pwm_servo_to_its_zero(servos, i2c, monkeypatch):
    hip = walker().joint_names[1]
    answers = iter(["99", "4", "2400, 600", "600, 2400", "270", "", "5", "-2", "", "", "?", "y"])
    monkeypatch.setattr("builtins.input", lambda prompt: next(answers))
    status, said = servos("calibrate", "--bus", "pca9685", "--port", "1", "--joint", hip)
    assert status == 0 and "from 0 to 15" in said and "The shortest comes first" in said
    servo = read_calibration("calibration.yaml").servos[hip]
    assert (servo.address, servo.pulse, servo.sign) == (4, (600, 2400), -1)
    assert (servo.zero, servo.travel) == pytest.approx(np.radians([3, 270]), abs=1e-4)
    pulses = [row[4] for row in i2c.chips[0x40].history if row[4]]
    assert min(pulses) == pytest.approx(1500 - 7 * 1800 / 270, abs=2.5)
    assert np.abs(np.diff(pulses)).max() < 10 and i2c.chips[0x40].pulse(4) is None
