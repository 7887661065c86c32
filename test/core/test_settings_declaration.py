"""A setting is declared once, and every instance is valid."""

import math
from dataclasses import FrozenInstanceError, dataclass

import numpy as np
import pytest

from robocn_ros.config.settings import Settings, setting
from robocn_ros.core.errors import SettingsError


@dataclass(frozen=True)
class Sample(Settings):
    on: bool = setting("flag", True, "")
    count: int = setting("whole", 4, "", choices=(2, 4))
    height: float | None = setting("real", None, "", unit="m", low=0.01, high=2)
    tilt: float = setting("real", 0.0, "", unit="rad", low=0, high=1.4)
    gait: str = setting("word", "walk", "", choices=("walk", "creep"))
    label: str = setting("text", "", "")
    twist: tuple = setting("reals", (0.0, 0.0, 0.0), "", length=3, low=-5, high=5)
    feet: tuple = setting("texts", (), "")

    def conflicts(self):
        if self.feet and len(self.feet) != self.count:
            yield "feet", "one for each leg"


@pytest.mark.parametrize(
    ("name", "given", "meant"),
    [
        ("on", "False", False),
        ("on", " yes", True),
        ("count", "2", 2),
        ("count", 2.0, 2),
        ("height", 1, 1.0),
        ("height", "2e-2", 0.02),
        ("height", np.float32(0.5), 0.5),
        ("height", "Auto", None),
        ("gait", " Creep", "creep"),
        ("label", " Auto", " Auto"),
        ("label", 7, "7"),
        ("twist", [0.1, 0, 0], (0.1, 0.0, 0.0)),
        ("twist", "[0.1, 0,0]", (0.1, 0.0, 0.0)),
        ("twist", np.ones(3), (1.0, 1.0, 1.0)),
        ("feet", "a, 'b',c,D", ("a", "b", "c", "D")),
        ("feet", "[]", ()),
    ],
)
def test_values_are_taken_as_people_type_them(name, given, meant):
    assert repr(getattr(Sample.from_values({name: given}), name)) == repr(meant)


@pytest.mark.parametrize(
    ("name", "given", "told"),
    [
        ("on", 2, "true or false"),
        ("count", 3, "one of 2, 4"),
        ("count", 2.5, "one of 2, 4"),
        ("height", math.nan, "not nan"),
        ("height", "inf", "from 0.01 to 2 (m), or auto"),
        ("height", 10**400, "from 0.01 to 2"),
        ("height", True, "not True"),
        ("height", 150, "if that is millimetres, write 0.15"),
        ("tilt", 30, "if that is degrees, write 0.5236"),
        ("tilt", "auto", "not 'auto'"),
        ("tilt", None, "not nothing"),
        ("gait", "crep", "did you mean creep?"),
        ("label", ["a"], "must be text"),
        ("twist", [1, 2], "a list of 3 numbers"),
        ("twist", [0, 0, 9], "from -5 to 5"),
        ("twist", 1.0, "a list of 3 numbers"),
        ("feet", {"a": 1}, "a list of names"),
        ("heigth", 1, "did you mean height?"),
    ],
)
def test_a_bad_value_is_refused_with_what_is_allowed(name, given, told):
    with pytest.raises(SettingsError) as refusal:
        Sample.from_values({name: given})
    (problem,) = refusal.value.problems
    assert problem.startswith(f"{name}: ")
    assert told in problem


def test_every_problem_is_named_at_once():
    with pytest.raises(SettingsError) as refusal:
        Sample.from_values({"on": "maybe", "colour": 1, "feet": ["a"]})
    assert [each.setting for each in refusal.value.details] == ["on", "colour", "feet"]


def test_there_is_no_way_to_an_invalid_instance():
    with pytest.raises(SettingsError):
        Sample(height=-1)
    with pytest.raises(SettingsError):
        Sample(feet=("a", "b", "c", "d")).updated(count=2)
    with pytest.raises(FrozenInstanceError):
        Sample().height = -1


def test_values_read_back_as_the_same_settings():
    settings = Sample(count=2, feet=("l", "r"), twist=(1, 2, 3))
    assert settings.values()["height"] == "auto"
    assert Sample.from_values(settings.values()) == settings
