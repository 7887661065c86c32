"""The gamepad and its mapping."""

import math

import pytest

from robocn_ros.config.share import share_directory
from robocn_ros.core.state import Behaviour
from robocn_ros.locomotion.command import BodyPose, Mode, Twist
from robocn_ros.runtime.arbiter import Commander
from robocn_ros.runtime.gamepad import Gamepad, read_mapping
from support.jobs import DT, controller, wait

A, B, X, START, DEADMAN, POSE = 0, 1, 2, 6, 9, 10


class Player:
    def __init__(self, *name, **settings):
        self.robot = controller(*name, **settings)
        self.arbiter = self.robot._loop.arbiter
        self.pad = Gamepad(self.arbiter, read_mapping())
        self.hold(DT)

    def hold(self, seconds, *down, axes=(0, 0, 0, 0)):
        buttons = [int(index in down) for index in range(21)]
        return wait(self.robot, seconds, lambda: self.pad.update([*axes, 0, 0], buttons))[-1]


def test_the_sticks_count_only_with_the_dead_man_button():
    player = Player()
    assert player.hold(2, axes=(1, 1, 1, 1)).settled
    for axes, signs in [
        ((0, 1, 0, 0), (1, 0, 0)),
        ((1, -1, -1, 0), (-1, 1, -1)),
        ((0.04,) * 4, (0, 0, 0)),
    ]:
        state = player.hold(0.2, DEADMAN, axes=axes)
        assert tuple((v > 0) - (v < 0) for v in player.arbiter.command().twist) == signs
        assert not state.notices
    player.hold(DT, DEADMAN, POSE, axes=(0, -1, 1, 0))
    command = player.arbiter.command()
    assert command.twist == Twist() and command.body_pose.height < 0 > command.body_pose.roll
    player.hold(DT, POSE, axes=(0, -1, 1, 0))
    command = player.arbiter.command()
    assert (command.mode, command.body_pose) == (Mode.STAND, BodyPose())


def test_it_outranks_twists_and_tasks_but_not_a_rest():
    player = Player()
    robot, walk = player.robot, player.robot.walk(1.0)
    player.hold(DT, DEADMAN)
    robot.drive(0.1)
    assert player.arbiter.commander is Commander.GAMEPAD and not any(player.arbiter.command().twist)
    assert walk.reason == robot.sit().reason == "cancelled"
    robot.rest()
    assert player.hold(1, DEADMAN, axes=(0, 1, 0, 0)).behaviour is Behaviour.REST


def test_buttons_act_once_when_pressed():
    player = Player()
    assert player.hold(1, X).behaviour is Behaviour.STAND
    player.hold(DT, DEADMAN)
    assert player.hold(3, DEADMAN, X).behaviour is Behaviour.GESTURE
    assert player.robot.task.succeeded
    assert player.hold(3, B).behaviour is Behaviour.REST
    assert player.hold(1, A).behaviour is Behaviour.STAND
    for gait in ("trot", "walk"):
        player.hold(0.2, DEADMAN, START)
        player.hold(DT, DEADMAN)
        assert player.arbiter.settings.gait == gait


@pytest.mark.parametrize(
    ("name", "gait"), [("walker", "walk"), ("walker", "trot"), ("biped", "walk")]
)
def test_a_lost_gamepad_stops_the_robot_within_its_height(name, gait):
    player = Player(name, gait=gait, cmd_vel_timeout=0)
    size = player.arbiter.robot.standing_height
    for seconds in (3.0, 3.2, 3.4):
        start = player.hold(seconds, DEADMAN, axes=(0, 1, 0, 0)).footprint[0]
        wait(player.robot, 0.3)
        assert player.arbiter.command().mode is Mode.STAND
        end = wait(player.robot, 4)[-1]
        assert end.settled and 0.2 * size < end.footprint[0] - start < size


@pytest.mark.parametrize(
    ("axes", "count", "cause"), [([0] * 6, 8, "8 buttons"), ([math.nan] * 6, 21, "not finite")]
)
def test_a_message_that_does_not_fit_lets_go(axes, count, cause):
    player = Player()
    player.hold(DT, DEADMAN, axes=(0, 1, 0, 0))
    with pytest.raises(ValueError, match=cause):
        player.pad.update(axes, [1] * count)
    assert player.arbiter.command().mode is Mode.STAND


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("version: 1", "version: 2", ":3: version"),
        ("deadman: 9", "deadmen: 9", ":5: deadmen .*did you mean deadman"),
        ("  deadman: 9", "#", ":4: buttons: needs a deadman"),
        ("rest: 1", "rest: 9", ":8: deadman and rest may not share"),
        ("vx: 1", "vx: -1", ":13: vx: must be a whole number"),
        ("[roll]", "[rol]", ":20: inverted: rol"),
        ("speed: auto", "speed: fast", ":22: speed"),
    ],
)
def test_a_bad_mapping_names_its_line(tmp_path, old, new, cause):
    standard = (share_directory() / "config/gamepads/standard.yaml").read_text()
    (tmp_path / "pad.yaml").write_text(standard.replace(old, new))
    with pytest.raises(ValueError, match=cause):
        read_mapping(tmp_path / "pad.yaml")
