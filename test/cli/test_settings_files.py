"""A ROBOT argument and its overrides, from files as people save them."""

import re

import pytest

from robocn_ros.config.settings_file import format_settings, write_settings_file
from robocn_ros.core.errors import InputError, SettingsError
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.machines import MACHINE_NAMES, find_machine
from robocn_ros.machines.loading import load_setup, presets

CLEAN = """\
# Réglages
walker:
  ros__parameters:
    gait: creep
    lift: 0.02
    cruise: [0.1, 0.0, 0.0]
"""


@pytest.fixture
def load(tmp_path):
    def load(text, name="my.yaml", encoding="utf-8", groups=(), **overrides):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return load_setup(str(path), overrides, groups)

    return load


def section(key, **values):
    return f"{key}:\n  ros__parameters:\n" + "".join(f"    {k}: {v}\n" for k, v in values.items())


@pytest.mark.parametrize(
    "saved",
    [
        {"encoding": "utf-8-sig"},
        {"encoding": "utf-16"},
        {"encoding": "latin-1"},
        {"text": CLEAN.replace("\n", "\r\n")},
        {"text": CLEAN.rstrip()},
        {"name": "mes robots é/my walker.yml"},
        {"name": "MY.YAML"},
        {"text": CLEAN.replace("0.02", "2e-2")},
        {"text": CLEAN.replace("0.0, 0.0", "0, 0")},
        {"text": CLEAN.replace("creep", "Creep")},
        *({"text": CLEAN.replace("walker", key)} for key in ("/**", "/*", "/walker", "/**/walker")),
        {"text": CLEAN.replace("walker", "/robot1/walker")},
        {"text": "robot1:\n" + re.sub("(?m)^(?=.)", "  ", CLEAN)},
        {"text": CLEAN + "    use_sim_time: true\n    qos_overrides: {/tf: {depth: 5}}\n"},
        {"text": CLEAN + section("controller_manager", update_rate=100)},
        {"text": CLEAN + section("/**", gait="trot", robot_radius=0.2) + section("amcl", z_hit=1)},
    ],
)
def test_a_file_saved_another_way_gives_the_clean_result(load, saved):
    setup = load(**{"text": CLEAN} | saved)
    assert setup.machine.name == "walker"
    assert setup.settings == type(setup.settings)(gait="creep", lift=0.02, cruise=(0.1, 0, 0))


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("lift", "lfit", r"5: lfit: no such setting \(did you mean lift\?\)"),
        ("lift: 0.02", "gait: trot", "5: gait is repeated: see line 4"),
        ("creep", "gallop", "4: gait: .*walk.*gallop|4: gait: .*gallop.*walk"),
        ("0.02", ".nan", "5: lift: must be a number .* not nan"),
        ("0.02", "20", r"5: lift: .*millimetres, write 0\.02"),
        ("0.02", "0,02", r"5: lift: .*decimal comma: write 0\.02"),
        ("0.1,", "0,1,", "6: cruise: .*decimal comma"),
        ("lift: 0.02", "lift:", "5: lift: has no value"),
        ("walker", "walkr", r"2: the node key .* not walkr \(did you mean walker\?\)"),
        ("walker", "my_robot", r"2: the node key must be walker, bear, spine, hopper or /\*\*"),
        ("ros__", "ros_", "3: ros_parameters .*did you mean ros__parameters"),
        ("walker:\n  ros__parameters:\n", "", "2: gait is not under ros__parameters"),
        ("walker:\n", "", "2: ros__parameters needs a node name"),
        ("    gait", "  gait", "5: .*indentation"),
    ],
)
def test_a_mistake_is_told_with_its_cause_and_line(load, old, new, told):
    with pytest.raises(InputError, match=rf"my\.yaml:({told})"):
        setup = load(CLEAN.replace(old, new))
        setup.motion(setup.robot())


def test_a_file_cut_anywhere_but_in_or_after_a_value_says_so(load):
    start = CLEAN.index("walker") + 1
    in_value = re.compile(r"(gait: \w+|lift: [\d.]+|\])\s*$")
    for text in (CLEAN[:end] for end in range(start, len(CLEAN))):
        if not in_value.search(text):
            with pytest.raises(InputError, match=r"my\.yaml:\d+: .*cut short"):
                load(text)


def test_every_mistake_in_a_file_and_on_the_command_line_is_in_one_message(load):
    text = section("walker", gat="trot", friction=-1, height=150)
    with pytest.raises(SettingsError) as refusal:
        load(text, groups=[TrialSettings], rate="fast")
    starts = [re.sub(r".*my\.yaml|(?<=[a-z]): .*", "", line) for line in refusal.value.problems]
    assert starts == [":3: gat", ":4: friction", ":5: height", "rate"]


def test_a_flood_of_mistakes_is_cut_off(load):
    with pytest.raises(SettingsError) as refusal:
        load(section("walker", **{f"key{n}": n for n in range(500)}))
    assert refusal.value.problems[20:] == ("and more",)


def test_a_misspelling_under_the_wildcard_is_caught_even_among_other_nodes(load):
    with pytest.raises(InputError, match="did you mean height"):
        load(section("/**", heigth=0.2) + section("amcl", z_hit=1))
    with pytest.raises(InputError, match="colour: no such setting"):
        load(section("/**", colour="red"))


@pytest.mark.parametrize("beside", ["/**", "walker"])
def test_a_section_of_our_settings_under_another_name_is_refused(load, beside):
    ours = section(beside, rate=50)
    with pytest.raises(InputError, match=r"my\.yaml:4: the node key must be .* not rex"):
        load(ours + section("/**/rex", gait="trot", colour="red", lift=0.02))
    theirs = section("joy", rate=20) + section("driver", gait="trot") + section("ekf", frequency=30)
    assert load(ours + theirs).settings.rate == 50


def test_the_node_key_names_the_machine(load, tmp_path):
    assert load(section("bear", rate=50)).machine.name == "bear"
    with pytest.raises(InputError, match="must be walker or"):
        load_setup("walker", {"params_file": str(tmp_path / "my.yaml")})
    with pytest.raises(InputError, match="settings for bear and walker"):
        load(section("bear", rate=50) + section("walker", rate=60))
    assert load_setup("bear", {"params_file": str(tmp_path / "my.yaml")}).settings.rate == 50


def test_the_namespace_chooses_between_robots(load):
    text = section("/a/walker", rate=10) + section("/b/bear", rate=20) + section("/b/**", phase=0.5)
    first, second = load(text, namespace="a"), load(text, namespace="/b")
    assert (first.machine.name, first.settings.rate, first.settings.phase) == ("walker", 10, 0)
    assert (second.machine.name, second.settings.rate, second.settings.phase) == ("bear", 20, 0.5)
    for namespace in ("", "c"):
        with pytest.raises(InputError, match=r"/a/walker, /b/bear.*: give namespace:=a"):
            load(text, namespace=namespace)


def test_a_relative_urdf_is_beside_the_file_but_an_override_is_from_here(
    load, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    text = section("walker", urdf="dog.urdf")
    assert load(text, "robots/my.yaml").settings.urdf == str(tmp_path / "robots/dog.urdf")
    assert load(text, "robots/my.yaml", urdf="cat.urdf").settings.urdf == str(tmp_path / "cat.urdf")
    for special in ("topic", "package://dog/dog.urdf"):
        assert load(section("walker", urdf=special)).settings.urdf == special


def test_later_sources_win(load, tmp_path):
    load(section("walker", rate=50, lift=0.02))
    setup = load_setup("biped", {"params_file": str(tmp_path / "my.yaml"), "rate": "60"})
    assert (setup.settings.legs, setup.settings.lift, setup.settings.rate) == (2, 0.02, 60)
    assert setup.given.keys() == {"lift", "rate"}


def test_a_users_robot_takes_only_cruise_from_a_preset():
    biped = load_setup("biped").settings
    assert any(biped.cruise)
    own = load_setup("biped", {"urdf": "/dog.urdf"}).settings
    assert own == type(own)(urdf="/dog.urdf", cruise=biped.cruise)
    assert load_setup("/dog.URDF").settings.cruise == load_setup("walker").settings.cruise


def test_an_unknown_robot_lists_the_known_ones(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "biped").mkdir()
    assert load_setup("Biped").settings.legs == 2
    with pytest.raises(InputError, match=r"did you mean biped\?\): choose .*polar.* xacro file"):
        load_setup("byped")


def test_every_preset_loads_and_each_machines_own_is_its_defaults():
    for name in presets():
        setup = load_setup(name)
        if name in MACHINE_NAMES:
            assert setup.settings == setup.machine.settings_type(cruise=setup.settings.cruise)
    assert presets().keys() >= {*MACHINE_NAMES, "biped", "polar"}


@pytest.mark.parametrize("name", MACHINE_NAMES)
def test_written_settings_read_back(load, name):
    settings = find_machine(name).settings_type(frame_prefix='y: "#1"\n', phase=1e-7)
    text = format_settings(name, settings, heading="for a robot called\nrate: 0\u2028rate: 0")
    assert load(text).settings == settings
    assert (
        "    # Publish the transform of every link. True or false.\n    publish_link_tf: " in text
    )


def test_a_written_file_moves_with_its_urdf(tmp_path):
    (tmp_path / "old").mkdir()
    settings = load_setup(str(tmp_path / "old/dog.urdf"), {"feet": "y, 010"}).settings
    write_settings_file(tmp_path / "old/dog.yaml", "walker", settings, ["urdf", "feet"])
    (tmp_path / "old").rename(tmp_path / "new")
    again = load_setup(str(tmp_path / "new/dog.yaml")).settings
    assert (again.urdf, again.feet) == (str(tmp_path / "new/dog.urdf"), ("y", "010"))
