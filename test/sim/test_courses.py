"""The courses as data, against their definitions."""

import math

import numpy as np
import pytest

from robocn_ros.core.errors import InputError
from robocn_ros.terrain.courses import COURSES, OBSTACLES, build_course
from robocn_ros.terrain.courses.house import house
from support.servo_robot import walker


def profile(course, y=0.01):
    """Each level stretch along x, as (height, length)."""
    xs = np.arange(0.0, course.finish + 0.1, 1e-4)
    heights = course.heights(xs, np.full_like(xs, y)).round(7)
    parts = np.split(heights, np.flatnonzero(np.diff(heights)) + 1)
    return np.array([(part[0], 1e-4 * len(part)) for part in parts])


def test_a_kerb_is_three_and_a_half_standing_heights_long():
    robot = walker()
    _, kerb, after = profile(build_course("kerb", robot, 0.03))
    assert kerb == pytest.approx((0.03, 3.5 * robot.standing_height), abs=2e-4) and after[0] == 0


def test_stairs_go_up_and_down_by_even_treads():
    robot = walker()
    heights, lengths = profile(build_course("stairs", robot, 0.02)).T
    assert heights == pytest.approx(0.02 * np.array([0, 1, 2, 3, 4, 5, 4, 3, 2, 1, 0]))
    assert np.delete(lengths, [0, 5, 10]) == pytest.approx(0.95 * robot.standing_height, abs=2e-4)
    _, lengths = profile(build_course("stairs", robot, 0.02, tread=0.15)).T
    assert np.delete(lengths, [0, 5, 10]) == pytest.approx(0.15, abs=2e-4)


def test_rubble_is_tiles_of_random_heights_that_the_seed_decides():
    robot = walker()
    one, same, other = (build_course("rubble", robot, 0.04, seed) for seed in (1, 1, 2))
    assert one.boxes == same.boxes != other.boxes
    sizes = np.array([box.size for box in one.boxes])
    assert sizes[:, :2] == pytest.approx(0.6 * robot.standing_height)
    assert sizes[:, 2].mean() == pytest.approx(0.02, rel=0.15) and 0.038 < sizes[:, 2].max() <= 0.04


def test_a_ramp_has_no_step_and_its_normal_leans_by_ten_degrees():
    course = build_course("ramp", walker())
    heights = profile(course)[:, 0]
    assert abs(np.diff(heights)).max() == pytest.approx(1e-4 * math.tan(math.radians(10)), rel=0.01)
    assert heights[0] == heights[-1] == 0
    angle = math.radians(10)
    normal = course.normal(course.finish - 0.1, 0.0)
    assert normal == pytest.approx((math.sin(angle), 0, math.cos(angle)), abs=1e-6)


def test_straight_ahead_in_the_house_are_a_rug_a_sill_and_a_buildings_stairs():
    heights, lengths = profile(house()).T
    assert heights == pytest.approx([0, 0.01, 0, 0.02, 0, *(0.17 * np.arange(1, 7))])
    assert lengths[5:-1] == pytest.approx(0.28, abs=2e-4)


@pytest.mark.parametrize("name", COURSES)
def test_the_robot_starts_on_the_floor_and_the_height_map_holds_the_true_heights(name):
    robot = walker()
    course = build_course(name, robot, seed=3)
    assert [course.height(*leg.home[:2]) for leg in robot.legs] == pytest.approx([0] * 4)
    ground = course.height_map(0.05)
    for box in course.boxes:
        if box.kind not in ("slope", "rug"):
            assert ground.height(*box.centre[:2]) == pytest.approx(box.size[2])


def test_a_course_is_seen_from_where_the_robot_spawns():
    seen = house().seen_from(6.5, 0.0, 1.02, math.pi / 2)
    assert seen.height(0.0, 0.0) == pytest.approx(0.0)
    assert seen.height(0.0, 0.9) == pytest.approx(-0.17)
    assert seen.height(0.0, 3.0) == pytest.approx(-1.02)


@pytest.mark.parametrize("name", [*OBSTACLES, "house"])
def test_a_height_in_centimetres_is_refused(name):
    with pytest.raises(InputError, match=r"terrain_height: .*metres"):
        build_course(name, walker(), 5.0)
