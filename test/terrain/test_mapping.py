"""The height map from a noisy depth camera's clouds, against the true ground."""

import dataclasses

import numpy as np
import pinocchio as pin
import pytest

from robocn_ros.core.errors import InputError
from robocn_ros.core.state import Level
from robocn_ros.machines.loading import load_setup
from robocn_ros.runtime.loop import ControlLoop
from robocn_ros.terrain.courses.course import Box, Course
from robocn_ros.terrain.mapping.mapper import MAP_LASTS, Mapper
from robocn_ros.terrain.terrain import FLAT

SETUP = load_setup("walker")
ROBOT = SETUP.robot()
L = ROBOT.standing_height
STANDING = ControlLoop(ROBOT, SETUP.motion(ROBOT), SETUP.settings).step(0.0)
GREY = (0.5, 0.5, 0.5, 1.0)
STAIRS = Course(
    tuple(
        Box.on_floor("step", ((5 + 0.9 * n) * L, 20 * L), (-9, 9), 0.4 * (n + 1) * L, GREY)
        for n in range(3)
    )
)
ACROSS, DOWN = np.meshgrid(np.linspace(-0.9, 0.9, 64), np.linspace(-0.6, 0.6, 48))
RAYS = np.array([np.ones(ACROSS.size), ACROSS.ravel(), DOWN.ravel()])
MOUNT = pin.SE3(pin.rpy.rpyToMatrix(0.0, 0.7, 0.0), np.array([1.2, 0.0, 0.4]) * L)


class Looking:
    """The walker, slid along x with a camera on its nose. Its odom may be wrong in z."""

    def __init__(self, course, seed=0):
        self.course, self.mapper, self.time = course, Mapper(ROBOT), 0.0
        self.random = np.random.default_rng(seed)

    def wait(self, seconds, x=0.0, drift=0.0):
        self.time += seconds
        place = np.add(STANDING.base_position, (x, 0.0, drift))
        self.mapper.remember(dataclasses.replace(STANDING, time=self.time, base_position=place))

    def see(self, points, mount=MOUNT):
        root = ROBOT.link_frame(ROBOT.root_link)
        return len(list(self.mapper.absorb(self.time, points, lambda _, at: at.oMf[root] * mount)))

    def look(self, x=0.0, drift=0.0, mount=MOUNT):
        """With 1% of noise in depth, a tenth of the pixels missing and one in 200 wild."""
        self.wait(0.1, x, drift)
        eye = np.add(STANDING.base_position, (x, 0.0, 0.0)) + MOUNT.translation
        depth = self.course.cast(eye[None], (MOUNT.rotation @ RAYS).T)
        luck = self.random.random(len(depth))
        depth *= np.where(luck > 0.995, self.random.random(len(depth)), 1.0)
        depth *= self.random.normal(1.0, 0.01, len(depth))
        self.see(RAYS * np.where(luck < 0.1, np.nan, depth), mount)

    def errors(self, start, end):
        """In L, over a strip as wide as the robot, leaving out the edges of steps."""
        x, y = np.meshgrid(np.arange(start, end, 0.05) * L, np.linspace(-L, L, 30))
        level = self.course.heights(x - 0.13 * L, y) == self.course.heights(x + 0.13 * L, y)
        return (self.mapper.terrain.heights(x, y) - self.course.heights(x, y))[level] / L


@pytest.mark.parametrize("seed", range(3))
def test_stairs_are_mapped_through_noise_holes_and_stray_points(seed):
    robot = Looking(STAIRS, seed)
    for x in np.arange(0, 3.3, 0.12):
        robot.look(x * L)
    errors = robot.errors(2.2, 6.7)
    assert np.isfinite(errors).mean() > 0.98
    assert np.nanpercentile(np.abs(errors), 99) < 0.03 and np.nanmax(np.abs(errors)) < 0.1
    assert np.isnan(robot.mapper.terrain.height(0.0, 0.0)), "it has never seen where it began"


def test_the_map_follows_a_drift_in_z_where_it_can_no_longer_see_too():
    robot = Looking(Course())
    for x in np.arange(0, 3, 0.1):
        robot.look(x * L, drift=0.2 * x * L)
    assert robot.errors(2.2, 6) == pytest.approx(0.2 * x, abs=0.04)


def test_the_feet_correct_a_camera_that_is_not_where_it_is_said_to_be():
    robot = Looking(Course())
    too_high = pin.SE3(MOUNT.rotation, MOUNT.translation + np.array([0.0, 0.0, 0.1 * L]))
    robot.look(mount=too_high)
    assert np.nanmedian(robot.errors(2.2, 3)) == pytest.approx(0.1, abs=0.02)
    for x in np.arange(0, 5, 0.15):
        robot.look(x * L, mount=too_high)
    assert np.abs(robot.errors(4, 7)).max() < 0.03


def test_a_thing_that_is_taken_away_leaves_the_map_and_a_table_never_enters_it():
    table_top = np.mgrid[2:4:0.1, -1:1:0.1, 1:2].reshape(3, -1) * L
    robot = Looking(
        Course((Box.on_floor("toy", (2.5 * L, 3 * L), (-0.3 * L, 0.3 * L), 0.5 * L, GREY),))
    )
    for _ in range(10):
        robot.look()
    assert robot.mapper.terrain.height(2.75 * L, 0.0) == pytest.approx(0.5 * L, rel=0.1)
    robot.course = Course()
    for _ in range(8):
        robot.look()
    for _ in range(5):
        robot.see(table_top, pin.SE3.Identity())
    assert np.nanmax(np.abs(robot.errors(2.2, 3.5))) < 0.05


def test_a_wall_keeps_its_height_when_only_its_foot_is_still_in_view():
    robot = Looking(Course((Box.on_floor("wall", (0, 9), (2 * L, 9), 9, GREY),)))
    for x in np.arange(0, 3, 0.1):
        robot.look(x * L)
    x, y = np.meshgrid(np.linspace(4.4, 5.4, 9) * L, np.linspace(1.9, 2.1, 5) * L)
    assert np.nanmax(robot.mapper.terrain.heights(x, y), axis=0).min() > 0.7 * L


def test_the_robots_own_legs_and_body_are_left_out_and_the_ground_between_them_is_not():
    robot, poses = (
        Looking(Course()),
        ROBOT.description.poses(dict(zip(ROBOT.joint_names, ROBOT.stance, strict=True))),
    )
    skin = np.hstack(
        [
            poses[name][:3, :3] @ (shape.balls()[:, :3] + shape.balls()[:, 3:] * [0, 1, 0]).T
            + poses[name][:3, 3:]
            for name, link in ROBOT.description.links.items()
            for shape in link.visuals
        ]
    )
    x, y = np.mgrid[-2:2:0.05, -2:2:0.05].reshape(2, -1) * L
    floor = np.array([x, y, np.full(len(x), -STANDING.base_position[2])])
    for _ in range(3):
        robot.wait(0.1)
        robot.see(np.hstack([skin, floor]), pin.SE3.Identity())
    assert np.nanmax(np.abs(robot.mapper.terrain.grid)) < 0.01 * L
    assert robot.mapper.terrain.height(0.0, 0.0) == pytest.approx(0.0, abs=1e-3)


@pytest.mark.parametrize("cloud", [None, np.nan, 0.0])
def test_without_usable_clouds_it_walks_by_feel_and_says_so(cloud):
    robot = Looking(Course())
    robot.wait(5.0)
    assert robot.mapper.terrain is FLAT and not robot.mapper.notices()
    robot.look()
    for _ in range(int(MAP_LASTS / 0.4) + 1):
        assert robot.mapper.terrain is not FLAT and robot.mapper.notices()[0].level == Level.OK
        robot.wait(0.4)
        if cloud is not None:
            robot.see(np.full((3, 100), cloud))
    assert robot.mapper.terrain is FLAT and "by feel" in robot.mapper.notices()[0].text
    robot.look(x=1e4)
    assert robot.mapper.terrain.height(1e4 + 2.5 * L, 0.0) == pytest.approx(0.0, abs=0.03 * L)


def test_a_cloud_is_placed_where_the_robot_was_and_refused_if_that_is_not_known():
    robot, seen_from = Looking(Course()), []
    for step in range(100):
        robot.wait(0.01, x=step)

    def absorb(age):
        def locate(state, _):
            seen_from.append(round(state.base_position[0]))
            return pin.SE3.Identity()

        list(robot.mapper.absorb(robot.time - age, RAYS, locate))

    for age in (0.304, 0.0, -0.05):
        absorb(age)
    assert seen_from == [69, 99, 99]
    for age, cause in ((2.0, "2 s in the past"), (-3.0, "3 s in the future")):
        with pytest.raises(InputError, match=cause):
            absorb(age)
