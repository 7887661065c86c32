"""Everything that release 0.1.0 promised is still there.

surface.json is what support/surface.py printed for that release. It wrote the files in saved/, and
expected.json is what it read back from them. Add to these; never take away.
"""

import json
from pathlib import Path

import pytest

from robocn_ros.cli.main import main
from robocn_ros.drivers.servos.calibration_file import read_calibration
from robocn_ros.machines import MACHINE_NAMES
from robocn_ros.machines.loading import load_setup
from support import surface

HERE = Path(__file__).parent
RELEASED = json.loads((HERE / "surface.json").read_text("utf-8"))
EXPECTED = json.loads((HERE / "saved/expected.json").read_text("utf-8"))
SLOW = (surface.check_keys, surface.sim_keys)


@pytest.mark.parametrize(
    "part",
    [pytest.param(part, marks=[pytest.mark.slow] * (part in SLOW)) for part in surface.PARTS],
)
def test_every_released_name_is_still_there(part):
    released = set(RELEASED[part.__name__])
    assert released
    assert sorted(released - set(part())) == []


def test_the_exit_statuses(capsys):
    assert main(["urdf", "hopper"]) == 0
    assert main(["check", "hopper", "height:=1.5"]) == 1
    assert main(["check", "hopper", "height:=tall"]) == 2
    assert main(["walk"]) == 2
    assert "robocn: " in capsys.readouterr().err


@pytest.fixture(params=["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def saved(request, tmp_path):
    """A released file as an editor on Windows would save it again."""

    def save(name):
        text = (HERE / f"saved/{name}.yaml").read_text("utf-8")
        assert not text.isascii()
        (tmp_path / "file.yaml").write_bytes(text.replace("\n", "\r\n").encode(request.param))
        return tmp_path / "file.yaml"

    return save


def as_released(now, then):
    """The values in `now` that the release also had."""
    plain = json.loads(json.dumps(now, default=vars))
    return {name: plain[name] for name in then}


@pytest.mark.parametrize("name", MACHINE_NAMES)
def test_a_released_settings_file_opens_the_same(saved, name):
    setup = load_setup(str(saved(name)))
    assert setup.machine.name == name
    assert as_released(setup.settings.values(), EXPECTED[name]) == EXPECTED[name]


@pytest.mark.parametrize("bus", ["feetech", "dynamixel", "pca9685"])
def test_a_released_calibration_opens_the_same(saved, bus):
    calibration, expected = read_calibration(saved(bus)), EXPECTED[bus]
    assert as_released(calibration.settings, expected["settings"]) == expected["settings"]
    assert list(calibration.servos) == list(expected["servos"])
    for joint, servo in expected["servos"].items():
        assert as_released(calibration.servos[joint], servo) == servo
