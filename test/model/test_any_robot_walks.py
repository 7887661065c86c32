"""From its URDF alone, each robot walks in MuJoCo at the preview planner's safe speeds."""

import math

import pytest

from robocn_ros.analysis.trial.run import run_trial
from robocn_ros.locomotion.envelope.limit_usage import Limit
from robocn_ros.machines.loading import load_setup
from support.robot_files import QUADRUPEDS, file_of

pytest.importorskip("mujoco")

slow = pytest.mark.slow
LEAST_FROUDE = {"walk": 0.04, "trot": 0.15, "tripod": 0.04}


class Subject:
    def __init__(self, name, gait, folder):
        settings = {"gait": gait, "reactive": False}
        self.gait, self.setup = gait, load_setup(str(file_of(name, folder)), settings)
        self.robot = self.setup.robot()
        self.motion = self.setup.motion(self.robot)
        assert self.motion.problems() == []
        self.safe, self.binding = self.motion.envelope(self.setup.settings).twist[0].positive

    def speed_at(self, command, seconds):
        """The speed that it reaches without falling."""
        settings = self.setup.settings.updated(cruise=(command, 0.0, 0.0))
        motion, self.motion = self.motion or self.setup.motion(self.robot), None
        figures = run_trial((self.robot, motion), settings, seconds).figures
        assert not figures.fell
        return figures.speed

    def assert_not_timid(self):
        if self.safe < LEAST_FROUDE[self.gait] * math.sqrt(9.81 * self.robot.hip_height):
            joint = next(j for j in self.robot.description.joints if j.name == self.binding.part)
            assert self.binding.limit is Limit.SPEED
            assert joint.speed in self.robot.speed, "the limit must be the file's own"


@slow
@pytest.mark.parametrize(
    ("name", "gait"),
    [(name, gait) for name in QUADRUPEDS for gait in ("walk", "trot")]
    + [("hexapod", "walk"), ("hexapod", "tripod")],
)
def test_it_follows_half_its_safe_speed_and_all_of_it(name, gait, tmp_path):
    subject = Subject(name, gait, tmp_path)
    subject.assert_not_timid()
    assert subject.speed_at(subject.safe / 2, 20.0) == pytest.approx(subject.safe / 2, rel=0.15)
    assert subject.speed_at(subject.safe, 10.0) == pytest.approx(subject.safe, rel=0.2)


@pytest.mark.parametrize(
    ("gait", "command"), [pytest.param("walk", 0.12, marks=slow), ("trot", 0.8)]
)
def test_the_a1_walks_and_trots_at_its_usual_speeds(gait, command, tmp_path):
    assert Subject("a1", gait, tmp_path).speed_at(command, 10.0) == pytest.approx(command, rel=0.1)


@pytest.mark.parametrize(
    ("name", "gait"),
    [
        ("pocket_dog", "trot"),
        *(
            pytest.param(name, gait, marks=slow)
            for name, gait in [
                ("y_up_dog", "walk"),
                ("sideways_cat", "trot"),
                ("linkage_dog", "trot"),
                ("tutorial_dog", "trot"),
                ("narrow_dog", "trot"),
                ("y_up_spider", "walk"),
                ("spider8", "walk"),
                ("round_hexapod", "tripod"),
                ("hexapod12", "tripod"),
                ("little_biped", "walk"),
                ("wide_biped", "walk"),
            ]
        ),
    ],
)
def test_a_hobby_robot_follows_half_its_safe_speed(name, gait, tmp_path):
    subject = Subject(name, gait, tmp_path)
    subject.assert_not_timid()
    assert subject.speed_at(subject.safe / 2, 6.0) == pytest.approx(subject.safe / 2, rel=0.15)


@slow
@pytest.mark.parametrize("name", ["g1", "talos", "romeo"])
def test_a_humanoid_walks_two_leg_lengths(name, tmp_path):
    subject = Subject(name, "walk", tmp_path)
    command = 0.7 * subject.safe
    seconds = 3.0 + 2.4 * subject.robot.legs[0].length / command
    assert subject.speed_at(command, seconds) == pytest.approx(command, rel=0.15)
