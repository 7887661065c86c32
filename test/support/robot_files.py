"""The robots that leg finding is tested on: published ones, and the workshop's."""

import functools
import sys
from pathlib import Path

import pytest

from robocn_ros.model.load import load_legged_robot, read_description
from support import workshop
from support.rewriting import rewritten, with_root_axes
from support.workshop import X, Y, Z

HEXAPOD = Path(__file__).parents[2] / "examples" / "hexapod.urdf.xacro"

QUADRUPEDS = {
    "a1": "a1_description/urdf/a1.urdf",
    "go1": "go1_description/urdf/go1.urdf",
    "go2": "go2_description/urdf/go2.urdf",
    "b1": "b1_description/urdf/b1.urdf",
    "solo12": "solo_description/robots/solo12.urdf",
    "solo8": "solo_description/robots/solo.urdf",
    "anymal_b": "anymal_b_simple_description/robots/anymal.urdf",
    "anymal_c": "anymal_c_simple_description/urdf/anymal.urdf",
    "hyq": "hyq_description/robots/hyq_no_sensors.urdf",
    "laikago": "laikago_description/urdf/laikago.urdf",
}
HUMANOIDS = {
    "g1": "g1_description/urdf/g1_29dof_with_hand_rev_1_0.urdf",
    "talos": "talos_data/robots/talos_reduced.urdf",
    "romeo": "romeo_description/urdf/romeo_small.urdf",
    "icub": "icub_description/robots/icub.urdf",
}
PUBLISHED = {
    **QUADRUPEDS,
    **HUMANOIDS,
    "bolt": "bolt_description/robots/bolt.urdf",
    "b1_with_arm": "b1_description/urdf/b1-z1.urdf",
    "human": "human_description/robots/human.urdf",
}
HOBBY = {
    "hexapod": lambda: read_description(HEXAPOD),
    "pocket_dog": workshop.pocket_dog,
    "cad_dog": workshop.cad_dog,
    "y_up_dog": lambda: with_root_axes(rewritten(workshop.cad_dog(), 1)[0], Z, Y),
    "sideways_cat": lambda: with_root_axes(workshop.cat(), Y, Z),
    "cat": workshop.cat,
    "narrow_dog": workshop.narrow_dog,
    "linkage_dog": workshop.linkage_dog,
    "tutorial_dog": workshop.tutorial_dog,
    "spider12": workshop.spider,
    "spider8": lambda: workshop.spider(joints=2),
    "y_up_spider": lambda: with_root_axes(workshop.spider(), X, Y),
    "round_hexapod": lambda: workshop.spider(degrees=(30, 90, 150)),
    "hexapod12": lambda: workshop.spider(joints=2, degrees=(40, 90, 140)),
}
HOBBY_BIPEDS = {
    "little_biped": workshop.little_biped,
    "stiff_ankled_biped": lambda: workshop.little_biped(ankle_roll=False),
    "wide_biped": lambda: workshop.little_biped(half_width=0.1),
}
ODD = {
    "five_bar_dog": workshop.five_bar_dog,
    "straight_five_bar_dog": lambda: workshop.five_bar_dog(bend=0.0),
    "rod_knee_dog": lambda: workshop.dog_with("rod"),
    "sliding_dog": lambda: workshop.dog_with("slider"),
    "wheeled_dog": lambda: workshop.dog_with("wheel"),
    "shared_hip_biped": lambda: workshop.humanoid(shared_hips=True),
    "octopod": lambda: workshop.spider(degrees=(30, 70, 110, 150)),
}


def published_file(name):
    """The path of one of PUBLISHED. Skips the test if example-robot-data is not installed."""
    for prefix in [*(Path(entry, "cmeel.prefix") for entry in sys.path), Path(sys.prefix)]:
        path = prefix / "share/example-robot-data/robots" / PUBLISHED[name]
        if path.is_file():
            return path
    return pytest.skip("needs the robots of `pip install example-robot-data`")


@functools.cache
def urdf_of(name):
    own = {**HOBBY, **HOBBY_BIPEDS, **ODD}
    return own[name]() if name in own else read_description(published_file(name))


@functools.cache
def robot_of(name):
    return load_legged_robot(urdf_of(name))


def file_of(name, folder):
    """A file that holds the robot, written in `folder` if need be."""
    if name in PUBLISHED:
        return published_file(name)
    path = folder / f"{name}.urdf"
    path.write_text(urdf_of(name))
    return path
