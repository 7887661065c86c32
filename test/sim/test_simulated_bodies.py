"""Bodies as people describe them stand still on the floor."""

import itertools
import re
from xml.etree import ElementTree

import numpy as np
import pytest

from robocn_ros.core.arrays import GRAVITY
from robocn_ros.drivers.sim.gazebo.model import hull_stl
from robocn_ros.machines.loading import load_setup
from robocn_ros.model.load import load_legged_robot
from support import benches
from support.engines import BOTH_ENGINES, running

OCTAHEDRON = "".join(
    [f"v {x} {y} {z}\n" for x, y, z in np.vstack([np.eye(3), -np.eye(3)])]
    + [f"f {a} {b} {c}\nf {a} {c} {b}\n" for a in (1, 4) for b in (2, 5) for c in (3, 6)]
)


def built_in(name):
    return load_setup(name).robot().urdf


def without(text, *tags):
    root = ElementTree.fromstring(text)
    for link in root.iter("link"):
        link[:] = [part for part in link if part.tag not in tags]
    return ElementTree.tostring(root, encoding="unicode")


def scaled(text, size):
    """The same robot at another size and the same density, with motors to suit."""
    powers = {"xyz": 1, "size": 1, "radius": 1, "length": 1, "value": 3, "effort": 4}
    root = ElementTree.fromstring(text)
    for element in root.iter():
        for name, words in element.items():
            power = 5 if element.tag == "inertia" else powers.get(name)
            if power and element.tag != "axis":
                element.set(name, " ".join(str(float(x) * size**power) for x in words.split()))
    return ElementTree.tostring(root, encoding="unicode")


def assert_stands_still(engine, robot):
    state = benches.still_state(robot, robot.legs[0].radius - robot.legs[0].home[2])
    with running(engine, robot, state) as simulator:
        simulator.step(None, 1.5)
        before = simulator.truth()
        forces = simulator.step(None, 0.5).foot_forces.forces
        after = simulator.truth()
    size = robot.hip_height
    assert forces.sum() == pytest.approx(robot.mass * GRAVITY, rel=0.02)
    assert forces.min() > 0 and not after.body_contact
    assert after.base_position[2] == pytest.approx(state.base_position[2], abs=0.06 * size)
    assert np.abs(after.contact_points[:, 2]).max() < 0.003 * size
    assert after.slip - before.slip < 0.001 * size


@BOTH_ENGINES
@pytest.mark.parametrize("mass", [0.3, 90.0])
def test_a_robot_of_any_weight(engine, mass):
    robot = load_setup("walker").robot()
    assert_stands_still(
        engine, load_legged_robot(scaled(robot.urdf, (mass / robot.mass) ** (1 / 3)))
    )


@pytest.mark.parametrize("missing", [("collision",), ("collision", "visual", "inertial")])
def test_a_robot_with_no_collision_shapes(missing):
    assert_stands_still("mujoco", load_legged_robot(without(built_in("walker"), *missing)))


@BOTH_ENGINES
def test_a_robot_with_mesh_feet(engine, tmp_path):
    (tmp_path / "foot.obj").write_text(OCTAHEDRON)
    mesh = f'<mesh filename="{tmp_path}/foot.obj" scale="\\1 \\1 \\1"/>'
    text, count = re.subn(r'<sphere radius="([^"]*)" ?/>', mesh, built_in("walker"))
    assert count >= 4
    assert_stands_still(engine, load_legged_robot(text))


def test_a_hull_is_closed_and_faces_outward_even_when_many_points_share_a_plane():
    lattice = np.array(list(itertools.product((0.0, 0.5, 1.0), repeat=3))) * (0.1, 0.2, 0.3)
    facets = np.frombuffer(hull_stl(lattice)[84:], [("numbers", "<f4", (4, 3)), ("spare", "<u2")])
    corners = facets["numbers"][:, 1:] - (1.0, 2.0, 3.0)
    assert np.linalg.det(corners).sum() / 6 == pytest.approx(0.006, rel=1e-4)


def test_a_robot_whose_meshes_are_missing():
    text = re.sub(r"<sphere [^>]*>", '<mesh filename="package://no/foot.stl"/>', built_in("walker"))
    robot = load_legged_robot(text)
    assert robot.warnings
    assert_stands_still("mujoco", robot)
