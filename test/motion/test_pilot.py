"""The CommandArbiter's orders and time steps, as a motion receives them."""

import math

import pytest

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.errors import InputError, SettingsError
from robocn_ros.core.measurement import Measurement
from robocn_ros.locomotion.command import BodyPose, Mode, Twist
from robocn_ros.locomotion.motion import LONGEST_STEP, Motion
from robocn_ros.runtime.arbiter import CommandArbiter

CRUISE = (0.1, 0.0, 0.2)


class Recorder(Motion):
    def __init__(self):
        self.steps, self.faults_cleared = [], 0

    def step(self, time, dt, command, measurement):
        self.steps.append(dt)
        return command

    def check_change(self, old, new):
        if new.gait == "gallop":
            raise SettingsError("gait: no")

    def clear_fault(self):
        self.faults_cleared += 1


def pilot_with(**settings):
    return CommandArbiter(Recorder(), MachineSettings(cruise=CRUISE, **settings))


def orders(arbiter, *times):
    command = [arbiter.step(time, Measurement()) for time in times][-1]
    return command.mode, command.twist


def test_it_cruises_until_the_first_twist_which_then_times_out():
    arbiter = pilot_with()
    assert orders(arbiter, 0, 100, 200) == (Mode.GO, CRUISE)
    arbiter.drive(Twist(0.3))
    assert orders(arbiter, 200.2, 200.4) == (Mode.GO, Twist(0.3))
    assert orders(arbiter, 200.6, 200.61) == (Mode.STAND, Twist())


def test_a_timeout_of_zero_never_ends_a_twist():
    arbiter = pilot_with(cmd_vel_timeout=0)
    arbiter.drive(Twist(0.3))
    assert orders(arbiter, 0, 1000, 2000) == (Mode.GO, Twist(0.3))


def test_a_clock_that_jumps_back_does_not_keep_a_twist_alive():
    arbiter = pilot_with()
    arbiter.drive(Twist(0.3))
    assert orders(arbiter, 1000, 0, 0.3, 0.6, 0.61)[0] is Mode.STAND


def test_rest_holds_until_stand_and_the_next_twist_walks():
    arbiter = pilot_with()
    arbiter.rest()
    arbiter.drive(Twist(0.3))
    assert orders(arbiter, 0) == (Mode.REST, Twist())
    arbiter.stand()
    assert orders(arbiter, 0.01) == (Mode.STAND, Twist()) and arbiter.motion.faults_cleared == 1
    arbiter.drive(Twist(0.2))
    assert orders(arbiter, 0.02) == (Mode.GO, Twist(0.2))


def test_a_new_cruise_is_followed_and_a_refused_change_is_not():
    arbiter = pilot_with()
    arbiter.stand()
    with pytest.raises(SettingsError):
        arbiter.change(arbiter.settings.updated(gait="gallop", cruise=(1, 0, 0)))
    assert orders(arbiter, 0)[0] is Mode.STAND and arbiter.settings.gait == "walk"
    arbiter.change(arbiter.settings.updated(cruise=(0.05, 0, 0)))
    assert orders(arbiter, 0.01) == (Mode.GO, Twist(0.05))


def test_a_twist_from_before_a_break_is_forgotten():
    arbiter = pilot_with()
    arbiter.drive(Twist(0.3))
    arbiter.resume(restart=False)
    assert orders(arbiter, 0)[0] is Mode.STAND


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_orders_that_are_not_finite_change_nothing(bad):
    arbiter = pilot_with()
    with pytest.raises(InputError):
        arbiter.drive(Twist(0, 0, bad))
    with pytest.raises(InputError):
        arbiter.hold_pose(BodyPose(roll=bad))
    assert orders(arbiter, 0) == (Mode.GO, CRUISE) and arbiter.command().body_pose == BodyPose()


def test_the_exact_motion_refuses_to_stand_or_rest():
    with pytest.raises(InputError, match="smooth:=true"):
        pilot_with(smooth=False).rest()


def test_a_jump_of_the_clock_takes_no_time_and_a_stall_little():
    arbiter = pilot_with()
    orders(arbiter, 5, 5.01, 5.01, 4, 900, 900.3)
    assert arbiter.motion.steps == pytest.approx([0, 0.01, 0, 0, 0, LONGEST_STEP])


def test_a_slow_rate_keeps_time_in_several_steps():
    arbiter = pilot_with(rate=2)
    orders(arbiter, 0, 0.5, 1.0)
    assert (
        sum(arbiter.motion.steps) == pytest.approx(1) and max(arbiter.motion.steps) <= LONGEST_STEP
    )
