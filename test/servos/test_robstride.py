"""RobStride motors: python-can against emulated ones."""

import dataclasses
import math

import can
import numpy as np
import pytest

from robocn_ros.cli.main import main
from robocn_ros.core.errors import DriverError
from robocn_ros.core.state import Level, MotorCommand
from robocn_ros.drivers.servos.calibration import BusSettings, Calibration
from robocn_ros.drivers.servos.calibration_file import read_calibration
from robocn_ros.drivers.servos.directions import reference_pose
from robocn_ros.drivers.servos.servo_driver import ServoDriver
from robocn_ros.machines.loading import load_setup
from support.motor_bench import Clock, MotorBench
from support.robot_files import published_file
from support.robstride_motor import CanWire, Motor
from support.servo_robot import mountings, walker

DT = 0.005
ZEROS = np.zeros(12)


class Rig:
    """The motors do not move, so that their laws can be compared with the commands."""

    def __init__(self, monkeypatch):
        self.robot, self.clock = walker(), Clock(monkeypatch)
        self.driver = None
        self.servos = {n: dataclasses.replace(s, model="rs02") for n, s in mountings().items()}
        self.wire = CanWire(monkeypatch, map(Motor, range(1, 13)), self.clock.monotonic)
        self.put(self.robot.stance)
        for motor in self.wire.servos:
            motor.reboot()

    def put(self, joints):
        named = dict(zip(self.robot.joint_names, joints, strict=True))
        for (name, servo), motor in zip(self.servos.items(), self.wire.servos, strict=False):
            mixed = sum(factor * named[other] for other, factor in servo.mix.items())
            motor.angle = servo.zero + servo.sign * servo.ratio * (named[name] + mixed)

    def start(self, rate=1 / DT, port="emulated:0"):
        calibration = Calibration(BusSettings(bus="robstride", port=port), self.servos)
        self.driver = ServoDriver(calibration, self.robot, rate)
        return self.driver.start()

    def run(self, motors, seconds):
        for _ in range(round(seconds / DT)):
            self.measurement = self.driver.step(motors, DT)
            self.clock.sleep(DT)

    def laws(self):
        return np.array([motor.law(self.clock.now) for motor in self.wire.servos]).T

    def efforts(self):
        goals, speeds, efforts, kp, kd = self.laws()
        angles, actual = np.array([(motor.angle, motor.speed) for motor in self.wire.servos]).T
        return efforts + kp * (goals - angles) + kd * (speeds - actual)

    def push(self, effort=0.5):
        return MotorCommand(self.robot.stance + 0.02, ZEROS, ZEROS + effort, ZEROS, ZEROS, True)

    def said(self, level=Level.ERROR):
        return " ".join(notice.text for notice in self.driver.notices() if notice.level == level)

    def assert_damps(self):
        _, speeds, efforts, kp, kd = self.laws()[:, [n.torque for n in self.wire.servos]]
        assert np.abs([speeds, efforts, kp]).max() < 1e-3 and kd.min() > 0.01


@pytest.fixture
def rig(monkeypatch):
    yield (rig := Rig(monkeypatch))
    if rig.driver:
        rig.driver.close()


def test_the_emulator_reproduces_the_read_in_the_manual():
    motor = Motor(0x7F)
    motor.parameters[0x701C] = 30.0
    request = can.Message(arbitration_id=0x1100FD7F, data=bytes.fromhex("1C70000000000000"))
    answer = motor.answer(request, 0.0)
    assert (answer.arbitration_id, answer.data.hex()) == (0x11007FFD, "1c7000000000f041")


def test_torque_goes_on_where_it_lies_whichever_turn_the_encoder_woke_in(rig):
    rig.wire[3].parameters[0x7005] = 2
    rig.wire[4].command = (3.0, 0.0, 5.0, 100.0, 0.0)
    assert {round(motor.turns / math.tau) for motor in rig.wire.servos} == {0, 1}
    assert rig.start().joints.positions == pytest.approx(rig.robot.stance, abs=1e-3)
    assert all(motor.torque for motor in rig.wire.servos)
    assert np.abs(rig.efforts()).max() < 0.05
    limits = [motor.parameters[0x700B] for motor in rig.wire.servos]
    assert limits == pytest.approx(np.minimum(rig.robot.effort, 17))
    rig.run(None, 0.1)
    assert "(id 1): 35 °C, 48.0 V" in rig.said(Level.OK)


def test_an_impedance_fades_in_and_is_applied_through_gears_and_a_mix(rig):
    _, hip, knee = rig.robot.joint_names[:3]
    geared = {"sign": -1, "zero": 0.0, "ratio": 1.5, "mix": {hip: 1.0}, "range": (-2.0, 2.0)}
    rig.servos[knee] = dataclasses.replace(rig.servos[knee], **geared)
    rig.put(rig.robot.stance)
    rig.start()
    command = rig.push()._replace(velocities=ZEROS + 0.5, kp=ZEROS + 20, kd=ZEROS + 0.4)
    rig.run(command, 0.02)
    assert np.abs(rig.efforts()).max() < 0.05
    rig.run(command, 0.6)
    wanted = (0.5 + 20 * 0.02 + 0.4 * 0.5) * np.array([s.sign for s in rig.servos.values()])
    wanted[1:3] = 0.0, -1.1 / 1.5  # The knee's motor gives the hip all that it needs.
    assert rig.efforts() == pytest.approx(wanted, abs=0.02)
    assert rig.laws()[3, :3] == pytest.approx([20, 40, 20 / 1.5**2], abs=0.01)
    for motor, effort in zip(rig.wire.servos, rig.efforts(), strict=True):
        motor.effort = effort
    rig.run(command, 3 * DT)
    assert rig.measurement.joints.efforts == pytest.approx(ZEROS + 1.1, abs=0.03)


def test_effort_is_held_to_the_limit_and_refused_beyond_the_range_or_the_speed(rig):
    rig.start()
    rig.run(rig.push(1e6), 0.6)
    assert np.abs(rig.efforts()) == pytest.approx(np.minimum(rig.robot.effort, 17), abs=0.02)
    pose, names = rig.robot.stance.copy(), rig.robot.joint_names
    pose[0] = rig.servos[names[0]].range[1] + 0.05
    rig.put(pose)
    rig.wire[4].speed = 1.1 * rig.robot.speed[3]
    rig.run(rig.push(), 3 * DT)
    assert abs(rig.efforts()[0]) < 0.01 and rig.efforts()[3] < 0
    assert f"safe range: {names[0]}" in rig.said(Level.WARN)
    assert f"speed limit: {names[3]}" in rig.said(Level.WARN)
    rig.run(rig.push(-0.5), 3 * DT)
    assert rig.efforts()[0] == pytest.approx(-0.5, abs=0.02)


@pytest.mark.parametrize("cause", ["stopped", "nan", "silent", "error", "reboot"])
def test_the_motors_damp_and_never_keep_the_last_effort(rig, cause):
    rig.start()
    rig.run(command := rig.push(), 0.6)
    rig.wire[6].silent = cause == "silent"
    if cause == "error":
        rig.wire[6].shut_down(0x11)
    elif cause == "reboot":
        rig.wire[6].reboot()
    commands = {"stopped": None, "nan": command._replace(kd=ZEROS + math.nan)}
    rig.run(commands.get(cause, command), DT if cause in commands else 0.15)
    rig.assert_damps()
    told = {"silent": "does not answer", "error": "reports a low supply voltage and an overload"}
    if cause not in commands:
        assert f"(id 6) {told.get(cause, 'has switched off')}" in rig.said()
        rig.wire[6].silent = False
        rig.driver.start()
    rig.run(command, 0.6)
    assert np.abs(rig.efforts()) == pytest.approx(ZEROS + 0.5, abs=0.02)


def test_a_joint_that_is_driven_past_half_a_turn_is_not_read_a_turn_away(rig):
    rig.start()
    rig.wire[1].angle += 3.5
    rig.run(rig.push(), 3 * DT)
    assert rig.measurement.joints.positions[0] == pytest.approx(rig.robot.stance[0] + 3.5, abs=1e-3)
    assert rig.laws()[0, 0] == pytest.approx(rig.wire[1].angle, abs=1e-3)


def test_the_motors_switch_themselves_off_if_the_driver_dies(rig):
    rig.start()
    rig.run(rig.push(), 0.6)
    rig.clock.sleep(0.11)
    assert not rig.laws().any()


def test_the_others_hold_while_a_refused_arming_waits_for_a_silent_motor(rig):
    rig.start()
    rig.wire[6].silent = True
    rig.run(None, 0.2)
    with pytest.raises(DriverError, match=r"id 6\) does not answer"):
        rig.driver.start()
    assert np.count_nonzero(rig.laws()[3]) == 11


def test_every_problem_is_named_and_no_torque_goes_on(rig):
    wire = rig.wire
    wire[1].silent = True
    wire.servos.append(Motor(2))
    wire[3].shut_down(0x08)
    wire[4].temperature = 88
    wire[5].parameters[0x700B] = 60.0
    del wire[6].parameters[0x7028]
    with pytest.raises(DriverError) as refusal:
        rig.start(rate=500)
    for expected in (
        "(id 1) does not answer",
        "(id 2) shares its id",
        "(id 3) reports an encoder fault",
        "(id 4) is at 88 °C",
        "(id 5) can give 60 N·m, so its `model` is wrong",
        "(id 6) has no CAN timeout",
        "too slow for 11 motors at 500 Hz",
    ):
        assert expected in str(refusal.value)
    assert {message.arbitration_id >> 24 for _, message in wire.sent} == {0, 17, 18}


def test_two_interfaces_share_the_motors_and_double_the_rate(rig):
    for motor in rig.wire.servos[6:]:
        motor.channel = "1"
    rig.start(rate=450, port="emulated:0, emulated:1")
    rig.wire.sent.clear()
    rig.run(None, DT)
    commands = [channel for channel, message in rig.wire.sent if message.arbitration_id >> 24 == 1]
    assert commands == ["0"] * 6 + ["1"] * 6


def test_motors_that_another_program_commands_are_refused(rig):
    answer = rig.wire[2].answer

    def also_commanded(*given):
        rig.wire.inboxes["0"].append(can.Message(arbitration_id=0x017FFF02, data=bytes(8)))
        return answer(*given)

    rig.wire[2].answer = also_commanded
    with pytest.raises(DriverError, match=r"^\w+ \(id 2\) is being commanded by another program$"):
        rig.start()


def test_an_unplugged_adapter_is_named_and_its_release_is_not_claimed(rig):
    rig.start()
    rig.wire.unplug()
    rig.run(None, DT)
    assert "lost emulated:0: is the adapter unplugged?" in rig.said()
    with pytest.raises(DriverError, match=r"cannot be used as a CAN.*may still have torque"):
        rig.driver.release()


def test_scan_calibrate_jog_and_off(rig, monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)
    bus, (name, mounted) = ("--bus", "robstride", "--port", "emulated:0"), [*rig.servos.items()][1]
    motor, before = rig.wire[2], dict(rig.wire[2].parameters)
    assert main(["servos", "scan", *bus]) == 0 and motor.parameters == before
    assert "id   2  RobStride    -2.9°  48.0 V   35 °C" in capsys.readouterr().out

    def builder(prompt):
        rig.put(reference_pose(rig.robot) + 0.3 * ("Now turn" in prompt))
        return "2" if "Its id" in prompt else "RS02" if "Its model" in prompt else ""

    monkeypatch.setattr("builtins.input", builder)
    assert main(["servos", "calibrate", *bus, "--joint", name]) == 0
    found = read_calibration("calibration.yaml").servos[name]
    assert (found.address, found.sign, found.model) == (2, mounted.sign, "rs02")
    assert found.zero == pytest.approx(mounted.zero, abs=1e-3)

    start = motor.angle
    assert main(["servos", "jog", *bus, "--id", "2", "--by", "0.1"]) == 2
    assert "give --model" in capsys.readouterr().err
    assert main(["servos", "jog", name, "--by", "0.1"]) == 0
    assert motor.command[0] - motor.turns == pytest.approx(start + 0.1 * mounted.sign, abs=1e-3)
    assert not motor.torque and motor.parameters[0x700B] == pytest.approx(17 / 5)
    motor.torque = True
    assert main(["servos", "off"]) == 0 and not motor.torque


@pytest.mark.slow
def test_a_go2_walks_on_torque_through_the_motors_and_lies_down(monkeypatch):
    pytest.importorskip("mujoco")
    setup = load_setup(str(published_file("go2")), {"control": "torque", "cruise": [0, 0, 0]})
    bench = MotorBench(
        monkeypatch, setup, "robstride", model="rs03", sensor_noise=1.0, friction=0.8
    )
    bench.run(1.0)
    bench.loop.arbiter.change(setup.settings.updated(cruise=[0.5, 0, 0]))
    bench.run(1.5)
    start = bench.body.truth()
    bench.body.shove(0.0, 0.5)
    bench.run(3.0)
    end = bench.body.truth()
    print(f"speed {(end.com[0] - start.com[0]) / 3:.3f} m/s, tilt {bench.worst_tilt:.2f} rad")
    assert (end.com[0] - start.com[0]) / 3 == pytest.approx(0.5, rel=0.15)
    assert bench.driver.armed and bench.state.motors.impedance and not end.body_contact
    bench.driver.park()
    bench.run(7.0, until=lambda: not bench.driver.parking)
    bench.driver.close()
    assert not any(bench.torques()) and bench.worst_tilt < 0.3
    assert bench.body.truth().joint_positions == pytest.approx(bench.robot.rest, abs=0.2)
