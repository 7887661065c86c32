"""setup.py and package.xml ask for what the source imports, and for nothing else."""

import importlib.util
import re
import runpy
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.source import ROOT, all_imports

# Module: its name on PyPI and its rosdep key, if it has one for both Humble and Jazzy.
REQUIRED = {
    "bs4": ("beautifulsoup4", "python3-bs4"),
    "coal": ("pin", "coal"),
    "daqp": ("daqp", None),
    "eigenpy": ("pin", "eigenpy"),
    "lxml": ("lxml", "python3-lxml"),
    "numpy": ("numpy", "python3-numpy"),
    "pinocchio": ("pin", "pinocchio"),
    "ruamel": ("ruamel.yaml", "python3-ruamel.yaml"),
    "xacro": ("xacro", "xacro"),
    "yaml": ("pyyaml", "python3-yaml"),
}
# Module: the name in an extra that brings it.
OPTIONAL = {
    "adafruit_blinka": "adafruit-circuitpython-pca9685",
    "adafruit_pca9685": "adafruit-circuitpython-pca9685",
    "board": "adafruit-circuitpython-pca9685",
    "busio": "adafruit-circuitpython-pca9685",
    "can": "python-can",
    "dynamixel_sdk": "dynamixel-sdk",
    "imageio_ffmpeg": "imageio-ffmpeg",
    "matplotlib": "matplotlib",
    "mujoco": "mujoco",
    "pymunk": "pymunk",
    "scservo_sdk": "ftservo-python-sdk",
    "serial": "dynamixel-sdk",
    "tqdm": "tqdm",
    "trimesh": "trimesh",
    "viser": "viser",
    "websockets": "viser",
}
WITH_THE_USERS_OWN = {"gz", "controller_manager_msgs"}  # Gazebo and ros2_control
ONLY_RUN = {"ros2launch", "rviz2", "python3-tqdm"}
ROS_KEYS = {"tf2_ros": "tf2_ros_py"}


@pytest.fixture
def declared(monkeypatch):
    """A function that gives what setup.py passes to setuptools."""

    def run(distro=""):
        given = {}
        monkeypatch.chdir(ROOT)
        monkeypatch.setenv("ROS_DISTRO", distro)
        monkeypatch.setattr("setuptools.setup", lambda **arguments: given.update(arguments))
        runpy.run_path("setup.py")
        return given

    return run


def names(requirements):
    return {re.match(r"[\w.-]+", line)[0] for line in requirements}


def imported(ros):
    found = {each.package for each in all_imports() if each.is_ros == ros}
    return found - {"robocn_ros", *sys.stdlib_module_names, *WITH_THE_USERS_OWN}


def test_setup_py_has_what_the_source_imports(declared):
    setup = declared()
    assert imported(ros=False) - OPTIONAL.keys() == REQUIRED.keys()
    assert names(setup["install_requires"]) == {name for name, _ in REQUIRED.values()}
    extras = [
        setup["extras_require"][extra] for extra in ("sim", "viewer", "plot", "servos", "linkage")
    ]
    assert set(OPTIONAL.values()) <= names(line for extra in extras for line in extra)


def test_every_extra_that_a_user_is_told_to_install_exists(declared):
    texts = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/*.py")]
    told = re.findall(
        r"(?:ROBOCN_EXTRAS=|pip install [^`\n]*?\[)([\w,]+)", "\n".join(map(Path.read_text, texts))
    )
    extras = {extra for words in told for extra in words.split(",")}
    assert {"robots", "sim"} <= extras <= declared()["extras_require"].keys()


def test_package_xml_has_what_the_source_imports():
    listed = {each.text for each in ElementTree.parse(ROOT / "package.xml").iter("exec_depend")}
    needed = {ROS_KEYS.get(name, name) for name in imported(ros=True)}
    assert listed - ONLY_RUN == needed | {key for _, key in REQUIRED.values() if key}


@pytest.mark.parametrize("module", sorted(OPTIONAL.keys() - {"board", "busio"}))  # These need a Pi.
def test_an_installed_extra_loads_on_this_numpy(module):
    if not importlib.util.find_spec(module):
        pytest.skip(f"{OPTIONAL[module]} is not installed")
    assert importlib.import_module(module).__name__ == module


def test_what_rosdep_cannot_install_is_not_needed_to_start():
    lacking = {module for module, (_, key) in REQUIRED.items() if not key}
    assert [each.place for each in all_imports() if each.package in lacking and each.at_start] == []


@pytest.mark.parametrize("distro", ["humble", "jazzy"])
def test_beside_ros_pip_leaves_its_numpy_and_pinocchio_alone(declared, distro):
    required = declared(distro)["install_requires"]
    assert "pin" not in names(required) and "numpy<2" in required


def test_every_file_in_the_package_is_shipped(declared):
    patterns = ["*.py", *declared()["package_data"][""]]
    files = [path for path in ROOT.glob("robocn_ros/**/*.*") if "__pycache__" not in path.parts]
    assert [path for path in files if not any(map(path.match, patterns))] == []
