"""The loop's orders and time steps, as a motion receives them."""

import math

import pytest

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.errors import InputError, SettingsError
from robocn_ros.core.state import Decision
from robocn_ros.locomotion.command import BodyPose, Mode, Twist
from robocn_ros.locomotion.motion import LONGEST_STEP, Motion
from robocn_ros.machines.loading import load_setup
from robocn_ros.runtime.loop import ControlLoop
from support import benches

ROBOT = load_setup("hopper").robot()
CRUISE = (0.1, 0.0, 0.2)


class Recorder(Motion):
    def __init__(self):
        self.steps = []

    def step(self, situation):
        self.steps.append(situation.dt)
        self.command = situation.command
        return Decision(benches.still_state(ROBOT).reference, None)

    def check_change(self, old, new):
        if new.gait == "gallop":
            raise SettingsError("gait: no")


def loop_with(**settings):
    return ControlLoop(ROBOT, Recorder(), MachineSettings(cruise=CRUISE, **settings))


def orders(loop, *times):
    for time in times:
        loop.step(time)
    return loop.motion.command.mode, loop.motion.command.twist


def test_it_cruises_until_the_first_twist_which_then_times_out():
    loop = loop_with()
    assert orders(loop, 0, 100, 200) == (Mode.GO, CRUISE)
    loop.arbiter.drive(Twist(0.3))
    assert orders(loop, 200.2, 200.4) == (Mode.GO, Twist(0.3))
    assert orders(loop, 200.6, 200.61) == (Mode.STAND, Twist())


def test_a_timeout_of_zero_never_ends_a_twist():
    loop = loop_with(cmd_vel_timeout=0)
    loop.arbiter.drive(Twist(0.3))
    assert orders(loop, 0, 1000, 2000) == (Mode.GO, Twist(0.3))


def test_a_clock_that_jumps_back_does_not_keep_a_twist_alive():
    loop = loop_with()
    loop.arbiter.drive(Twist(0.3))
    assert orders(loop, 1000, 0, 0.3, 0.6, 0.61)[0] is Mode.STAND


def test_rest_holds_until_stand_and_the_next_twist_walks():
    loop = loop_with()
    loop.arbiter.rest()
    loop.arbiter.drive(Twist(0.3))
    assert orders(loop, 0) == (Mode.REST, Twist())
    loop.arbiter.stand()
    assert orders(loop, 0.01) == (Mode.STAND, Twist()) and loop.motion.command.get_up
    loop.arbiter.drive(Twist(0.2))
    assert orders(loop, 0.02) == (Mode.GO, Twist(0.2))


def test_a_new_cruise_is_followed_and_a_refused_change_is_not():
    loop = loop_with()
    loop.arbiter.stand()
    with pytest.raises(SettingsError):
        loop.arbiter.change(loop.arbiter.settings.updated(gait="gallop", cruise=(1, 0, 0)))
    assert orders(loop, 0)[0] is Mode.STAND and loop.arbiter.settings.gait == "walk"
    loop.arbiter.change(loop.arbiter.settings.updated(cruise=(0.05, 0, 0)))
    assert orders(loop, 0.01) == (Mode.GO, Twist(0.05))


def test_a_twist_from_before_a_break_is_forgotten():
    loop = loop_with()
    loop.arbiter.drive(Twist(0.3))
    loop.resume(restart=False)
    assert orders(loop, 0)[0] is Mode.STAND


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_orders_that_are_not_finite_change_nothing(bad):
    loop = loop_with()
    with pytest.raises(InputError):
        loop.arbiter.drive(Twist(0, 0, bad))
    with pytest.raises(InputError):
        loop.arbiter.hold_pose(BodyPose(roll=bad))
    assert orders(loop, 0) == (Mode.GO, CRUISE) and loop.arbiter.command().body_pose == BodyPose()


def test_the_exact_motion_refuses_to_stand_or_rest():
    loop = loop_with()
    loop.motion.exact = True
    with pytest.raises(InputError, match="smooth:=true"):
        loop.arbiter.rest()


def test_a_jump_of_the_clock_takes_no_time_and_a_stall_little():
    loop = loop_with()
    orders(loop, 5, 5.01, 5.01, 4, 900, 900.3)
    assert loop.motion.steps == pytest.approx([0, 0.01, 0, 0, 0, LONGEST_STEP])


def test_a_slow_rate_keeps_time_in_several_steps():
    loop = loop_with(rate=2)
    orders(loop, 0, 0.5, 1.0)
    assert sum(loop.motion.steps) == pytest.approx(1) and max(loop.motion.steps) <= LONGEST_STEP
