"""The examples' settings fit the robot that they are written for."""

import runpy

import numpy as np
import pytest
import yaml

from robocn_ros.analysis.check.footprint import footprint
from robocn_ros.analysis.check.gaits import rehearsed
from robocn_ros.config.share import share_directory
from robocn_ros.core.measurement import Measurement
from robocn_ros.locomotion.command import Command, Twist
from robocn_ros.machines.loading import load_setup
from support.manual import ROOT
from support.stepping import stepped


def read(name):
    return yaml.safe_load((share_directory() / "examples" / name).read_text())


@pytest.fixture(scope="module")
def setup():
    return load_setup("walker")


@pytest.fixture(scope="module")
def motion(setup):
    return setup.motion(setup.robot())


def test_no_example_asks_for_more_speed_than_the_walk_has(setup, motion):
    pad = read("gamepad.yaml")["/**/teleop_twist_joy_node"]["ros__parameters"]
    nav2 = read("nav2.yaml")
    follow = nav2["controller_server"]["ros__parameters"]["FollowPath"]
    speed = follow["desired_linear_vel"]
    twists = [
        Twist(vx=pad["scale_linear"]["x"]),
        Twist(vx=-pad["scale_linear"]["x"]),
        Twist(vy=pad["scale_linear"]["y"]),
        Twist(wz=pad["scale_angular"]["yaw"]),
        Twist(wz=follow["rotate_to_heading_angular_vel"]),
        Twist(wz=nav2["behavior_server"]["ros__parameters"]["max_rotational_vel"]),
        # Pure pursuit keeps its full speed down to a radius of 0.9 m.
        Twist(vx=speed, wz=speed / 0.9),
    ]
    envelope = motion.envelope(setup.settings)
    assert [twist for twist in twists if envelope.twist_use(twist)[0] > 1] == []


def test_nav2s_footprint_holds_the_feet(setup, motion):
    nav2 = read("nav2.yaml")
    speed = nav2["controller_server"]["ros__parameters"]["FollowPath"]["desired_linear_vel"]
    local, wide = (
        nav2[name][name]["ros__parameters"] for name in ("local_costmap", "global_costmap")
    )
    corners = yaml.safe_load(local["footprint"])
    corner = np.abs(corners).min(axis=0)
    assert corners == footprint(
        setup.robot(), rehearsed(motion, motion.envelope(setup.settings))[1].positions
    )
    reach = np.zeros(2)
    for tick in range(300):
        state = stepped(
            motion, tick * 0.02, 0.02, Command(setup.settings, Twist(speed)), Measurement()
        )
        feet = np.array([foot.position[:2] for foot in state.feet]) - state.footprint[:2]
        reach = np.maximum(reach, np.abs(feet).max(axis=0))
    assert state.footprint[0] > 0.3
    assert (reach + 0.02 < corner).all()
    assert np.hypot(*np.transpose(corners)).max() <= wide["robot_radius"]


def test_the_map_is_that_of_the_house():
    script = runpy.run_path(str(ROOT / "scripts" / "house_map.py"))
    for name, content in script["files"]().items():
        assert (ROOT / "examples" / name).read_bytes() == content, "run scripts/house_map.py"
