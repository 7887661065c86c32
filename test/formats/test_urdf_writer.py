import numpy as np
import pinocchio as pin
import pytest

from robocn_ros.core.errors import RobotError
from robocn_ros.model.formats.urdf_reader import parse_urdf, read_tree
from robocn_ros.model.formats.urdf_writer import Actuator, Paint, UrdfWriter, X, Y, box, rod, sphere
from robocn_ros.model.formats.xml_tree import parse_xml

RED = Paint("red", 1, 0, 0)
MOTOR = Actuator("motor", effort=3.0, speed=7.0)


def only_link(parts):
    urdf = UrdfWriter("robot")
    urdf.link("body", parts)
    return read_tree(parse_xml(urdf.text()), "").links["body"]


def test_two_half_boxes_have_the_inertia_of_the_whole():
    link = only_link([box((0.1, 0.3, 0.4), RED, (x, 0, 0), mass=1.5) for x in (0.95, 1.05)])
    assert link.mass == 3
    assert link.com == pytest.approx([1, 0, 0])
    assert link.inertia == pytest.approx(np.diag([0.25, 0.2, 0.13]) * 3 / 12)


def test_a_rod_lies_between_its_ends_and_spins_easily_about_them():
    start, end = np.array([0.1, 0.2, 0.3]), np.array([-0.2, 0.6, -0.9])
    link = only_link([rod(start, end, 0.01, RED, mass=2)])
    (solid,), along = link.visuals, (end - start) / 1.3
    assert solid.origin @ (0, 0, solid.size[1] / 2, 1) == pytest.approx([*end, 1])
    assert along @ link.inertia @ along == pytest.approx(2 * 0.01**2 / 2, rel=1e-4)


def test_a_part_is_drawn_only_with_paint_and_collides_only_if_asked():
    link = only_link([sphere(0.1, RED), box((1, 1, 1), None, collides=True)])
    assert [(solid.kind, solid.colour) for solid in link.visuals] == [("sphere", (1, 0, 0, 1))]
    assert [solid.kind for solid in link.collisions] == ["box"]


def test_the_main_paint_comes_first_and_trim_gives_the_others_their_own_links():
    """RViz 2 colours a whole link as its first shape."""
    blue = Paint("blue", 0, 0, 1)
    parts = [sphere(0.01, RED, mass=1), box((1, 1, 1), blue), sphere(0.02, RED)]
    assert [solid.colour[2] for solid in only_link(parts).visuals] == [1, 0, 0]
    urdf = UrdfWriter("robot")
    urdf.link("body", parts, trim=True)
    links = read_tree(parse_xml(urdf.text()), "").links
    found = {name: (link.mass, {v.colour for v in link.visuals}) for name, link in links.items()}
    assert found == {"body": (1, {(0, 0, 1, 1)}), "body_red": (0, {(1, 0, 0, 1)})}


def test_joints_carry_their_actuators_limits():
    urdf = UrdfWriter("robot")
    for name in "abcd":
        urdf.link(name, [sphere(0.1, RED, mass=1)])
    urdf.joint("hinge", "a", "b", X, Y, MOTOR, (-1, 2))
    urdf.joint("slide", "b", "c", X, Y, MOTOR, (0, 0.5), slides=True)
    urdf.joint("wheel", "c", "d", X, Y, MOTOR, None)
    model = pin.buildModelFromXML(urdf.text())
    kinds = [joint.shortname().removeprefix("JointModel") for joint in model.joints][1:]
    assert kinds == ["RY", "PY", "RUBY"]
    assert list(model.upperPositionLimit[:2]) == [2, 0.5]
    assert (set(model.effortLimit), set(model.velocityLimit)) == ({3}, {7})


def test_names_stay_text():
    name = '"/><link name="é & <b>'
    urdf = UrdfWriter(name)
    urdf.link(name, [sphere(0.1, Paint(name, 0, 0, 0))])
    description = parse_urdf(urdf.text())
    assert (description.name, list(description.links)) == (name, [name])


def test_a_part_with_no_size_is_refused():
    with pytest.raises(RobotError, match="link body"):
        only_link([rod(X, X, 0.01, RED)])
