import dataclasses
import math

import numpy as np
import pytest

from robocn_ros.core.state import Foot
from robocn_ros.scene.scene import scene_shapes
from robocn_ros.scene.shapes import Arrow, Ellipsoid, Label, Line, Surface
from support.bodies import Exact

BEAR_GAITS = ("stand", "amble", "rear")
GAITS = {
    "walker": ("stand", "walk", "creep", "pace", "trot"),
    "biped": ("stand", "walk", "stride"),
    **dict.fromkeys(("bear", "polar", "panda"), BEAR_GAITS),
}
SQUARE = [(0.1, 0.1), (-0.1, 0.1), (-0.1, -0.1), (0.1, -0.1)]


def numbers(value):
    if isinstance(value, (tuple, list, np.ndarray)):
        return [number for item in value for number in numbers(item)]
    return [] if value is None or isinstance(value, (str, dict)) else [value]


def assert_drawable(shapes):
    """RViz rejects a NaN, a zero scale, too few points and a repeated name."""
    assert len({shape.name for shape in shapes}) == len(shapes)
    for shape in shapes:
        assert np.isfinite(numbers(list(vars(shape).values()))).all()
        assert all(0 <= channel <= 1 for channel in shape.colour)
        match shape:
            case Ellipsoid():
                assert min(shape.radii) > 0
            case Line():
                assert len(shape.points) > 1 and shape.width > 0
            case Surface():
                assert len(shape.corners) > 2
            case Arrow():
                assert math.dist(shape.start, shape.end) > 0 and shape.width > 0
            case Label():
                assert shape.text.strip() and shape.height > 0


@pytest.fixture(scope="module")
def draw():
    walker = Exact("walker")

    def draw(contacts, x=0.0, **changes):
        fields = {
            "feet": [Foot((*at, 0.0), True, 1 / len(contacts), [at]) for at in contacts],
            "com": (x, 0.0, 0.3),
            "zmp": (x, 0.0) if contacts else None,
        }
        shapes = scene_shapes(walker.robot, dataclasses.replace(walker.at(0), **fields | changes))
        assert_drawable(shapes)
        return {shape.name: shape for shape in shapes}

    return draw


@pytest.mark.parametrize(("preset", "gait"), [(p, g) for p in GAITS for g in GAITS[p]])
def test_a_whole_cycle_is_finite_and_drawable(preset, gait):
    body = Exact(preset, gait=gait, frequency=1)
    for time in np.arange(0, 1, 0.04 if gait != "stand" else 0.5):
        state = body.step(time)
        margins = state.margin, state.zmp_margin
        assert np.isfinite(numbers([dataclasses.astuple(state.reference), margins])).all()
        assert_drawable(scene_shapes(body.robot, state))


@pytest.mark.parametrize(
    ("contacts", "drawn"),
    [
        ([], set()),
        ([(0.0, 0.0)], {"support/point"}),
        ([(0.1, 0.0), (-0.1, 0.0)], {"support/edge"}),
        ([(0.1, 0.1), (0.0, 0.0), (-0.1, -0.1), (0.1, 0.1)], {"support/edge"}),
        (SQUARE, {"support/edge", "support/area"}),
    ],
)
def test_any_number_of_contacts_is_drawn_as_what_it_is(draw, contacts, drawn):
    shapes = draw(contacts)
    assert {name for name in shapes if name.startswith("support/")} == drawn
    assert ("margin/label" in shapes) == bool(contacts)


@pytest.mark.parametrize(("x", "text"), [(0.07, "30 mm"), (0.1, "0 mm"), (0.125, "-25 mm")])
def test_the_margin_is_a_line_to_the_nearest_edge_labelled_in_millimetres(draw, x, text):
    shapes = draw(SQUARE, x)
    assert shapes["margin/label"].text == text
    if x != 0.1:
        ends = np.array(shapes["margin/line"].points)[:, :2]
        assert ends == pytest.approx(np.array([(x, 0), (0.1, 0)]))


def test_the_support_is_green_inside_amber_at_the_edge_and_red_outside(draw):
    green, amber, red = (draw(SQUARE, x)["support/area"].colour for x in (0, 0.0999, 0.11))
    assert green[1] > 2 * green[0] and red[0] > 2 * red[1]
    assert min(amber[:2]) > 0.6 > amber[2]


def test_a_loads_arrow_grows_with_it(draw):
    feet = [Foot((0.1, 0, 0), True, 0.75), Foot((0, 0, 0), True, 0.25), Foot((0, 1, 1), False, 0)]
    shapes = draw(SQUARE, feet=feet)
    assert shapes["loads/0"].end[2] == pytest.approx(3 * shapes["loads/1"].end[2])
    assert shapes["load_labels/0"].text == "75%"
    assert "loads/2" not in shapes


@pytest.mark.parametrize(
    "broken",
    [
        {"com": (math.nan, 0, 0)},
        {"zmp": (math.inf, 0)},
        {"footprint": (0, 0, math.inf)},
        {"feet": [Foot((0, math.nan, 0), True, 1.0, [*SQUARE, (0, math.nan)])]},
    ],
)
def test_what_is_not_finite_is_left_out_and_the_rest_is_drawn(draw, broken):
    assert "support/area" in draw(SQUARE, **broken)
