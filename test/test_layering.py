"""Each package imports only those below it, and nothing optional is loaded until it is used."""

import ast
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

SOURCE = Path(__file__).parents[1] / "robocn_ros"
LAYERS = (
    *("core", "config", "solvers", "stability", "model", "terrain", "estimation", "locomotion"),
    *("scene", "machines", "runtime", "drivers", "analysis", "viewer", "ros", "cli"),
)
IMPORTERS = ("require", "importlib.import_module")
REQUIRED = {"numpy", "pinocchio", "yaml", "xacro", "bs4", "lxml", "ruamel", "coal", "daqp"}
ROS = {"rclpy", "launch", "launch_ros", "tf2_ros", "ament_index_python", "rosidl_runtime_py"}


class Import(NamedTuple):
    layer: str
    module: str
    at_start: bool
    place: str

    @property
    def package(self):
        return self.module.partition(".")[0]

    @property
    def is_ros(self):
        return self.package in ROS or self.package.endswith(("_msgs", "_srvs", "_interfaces"))


def imports_in(node, package, at_start=True):
    """Statements, and calls of `require` or `import_module` with a literal name."""
    if isinstance(node, ast.Import):
        yield from ((alias.name, at_start, node.lineno) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        base = package[: len(package) - node.level + 1] if node.level else ()
        module = ".".join([*base, *filter(None, [node.module])])
        yield from ((f"{module}.{alias.name}", at_start, node.lineno) for alias in node.names)
    elif isinstance(node, ast.Call) and ast.unparse(node.func) in IMPORTERS:
        names = [each.value for each in node.args[:1] if isinstance(each, ast.Constant)]
        yield from ((name, at_start, node.lineno) for name in names)
    for_types = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    is_deferred = for_types or isinstance(node, (ast.FunctionDef, ast.Lambda))
    for child in ast.iter_child_nodes(node):
        yield from imports_in(child, package, at_start and not is_deferred)


@pytest.fixture(scope="module")
def imports():
    found = []
    for path in SOURCE.glob("*/**/*.py"):
        parts = path.relative_to(SOURCE.parent).parts
        for module, at_start, line in imports_in(ast.parse(path.read_bytes()), parts[:-1]):
            found.append(Import(parts[1], module, at_start, f"{'/'.join(parts)}:{line}: {module}"))
    return found


def test_every_package_has_a_layer(imports):
    assert {each.layer for each in imports} == set(LAYERS)


def test_no_package_imports_one_above_it(imports):
    own = [each for each in imports if each.package == "robocn_ros"]
    rank = LAYERS.index
    assert own
    assert [each.place for each in own if rank(each.module.split(".")[1]) > rank(each.layer)] == []


def test_only_the_ros_package_imports_ros(imports):
    assert {each.layer for each in imports if each.is_ros} >= {"ros"}
    outside = [each for each in imports if each.is_ros and each.layer != "ros"]
    # `robocn run` asks whether rclpy is there, to say what to install.
    assert [each.place for each in outside if (each.layer, each.module) != ("cli", "rclpy")] == []


def test_optional_packages_are_imported_where_they_are_used(imports):
    always = {"robocn_ros", *REQUIRED, *sys.stdlib_module_names}
    eager = [each for each in imports if each.at_start and not each.is_ros]
    assert [each.place for each in eager if each.package not in always] == []


def loaded_by(*modules):
    code = (
        "import sys; before = set(sys.modules); "
        f"import {', '.join(modules)}; print(*set(sys.modules) - before)"
    )
    names = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    return {name.partition(".")[0] for name in names} - sys.stdlib_module_names - {"robocn_ros"}


def test_the_solvers_and_the_metrics_load_only_numpy():
    loaded = loaded_by("robocn_ros.solvers", "robocn_ros.stability")
    assert {name for name in loaded if "cython" not in name} == {"numpy"}


def test_no_subcommand_loads_ros_or_an_optional_package_to_start():
    loaded = loaded_by(*(f"robocn_ros.cli.{path.stem}" for path in SOURCE.glob("cli/[a-z]*.py")))
    assert "pinocchio" in loaded
    assert not loaded & {*ROS, "mujoco", "viser", "matplotlib", "gz", "serial", "pymunk", "scipy"}
