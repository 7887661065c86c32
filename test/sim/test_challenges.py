"""The challenges' verdicts, on a robot whose abilities are not in doubt."""

import pytest

from robocn_ros.analysis.trial.challenges import Challenger
from robocn_ros.analysis.trial.crossing import Crossing, Verdict
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.machines.loading import load_setup
from support.servo_robot import walker


class At:
    def __init__(self, x, y):
        self.base_position = (x, y, 0.2)


def test_an_obstacle_is_crossed_by_the_hind_feet_and_not_round_its_side():
    robot, conditions = walker(), TrialSettings(terrain="kerb")
    straight, crooked = Crossing(robot, conditions), Crossing(robot, conditions)
    assert straight(At(straight.finish + 0.05, 0.3)) is Verdict.NOT_YET
    assert straight(At(straight.finish + 0.4, 0.3)) is Verdict.CROSSED
    assert [crooked(At(1.0, 2.0)), crooked(At(5.0, 0.0))] == [Verdict.WENT_ROUND] * 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "size", "passes"),
    [
        ("kick", 0.02, True),
        ("kick", 4.0, False),
        ("kerb", 0.01, True),
        ("kerb", 2.0, False),
        ("speed", 5.0, False),
        ("tracking", 5.0, False),
        ("stop", 2.0, True),
        ("stop", 0.01, False),
        ("odometry", 0.0001, False),
        ("get_up", 12.0, True),
        ("get_up", 1.0, False),
    ],
)
def test_the_easy_is_passed_and_the_impossible_is_failed(name, size, passes):
    challenger = Challenger(load_setup("walker", {"gait": "trot", "reactive": False}))
    outcome = getattr(challenger, name)(size, 1)
    assert outcome.passed is passes and bool(outcome.why) is not passes
