"""Each package imports only those below it, and nothing optional is loaded until it is used."""

import ast
import collections
import graphlib
import re
import subprocess
import sys

import pytest

from support.source import ROS, SOURCE, all_imports, trees

LAYERS = (
    *("core", "config", "solvers", "stability", "model", "terrain", "estimation", "locomotion"),
    *("scene", "machines", "runtime", "drivers", "analysis", "viewer", "ros", "cli"),
)
REQUIRED = {"numpy", "pinocchio", "yaml", "xacro", "bs4", "lxml", "ruamel", "coal", "eigenpy"}


@pytest.fixture
def imports():
    """Those of the packages inside robocn_ros."""
    return [each for each in all_imports() if re.match(r"robocn_ros\.\w+\.", each.importer)]


def test_every_package_has_a_layer(imports):
    assert {each.layer for each in imports} == set(LAYERS)


def test_no_package_imports_one_above_it(imports):
    own = [each for each in imports if each.package == "robocn_ros"]
    rank = LAYERS.index
    assert own
    assert [each.place for each in own if rank(each.module.split(".")[1]) > rank(each.layer)] == []


def test_no_modules_import_each_other_in_a_circle(imports):
    """Not even inside a function, or only for types."""
    graph = collections.defaultdict(set)
    for each in imports:
        above = each.module.rpartition(".")[0]
        names = (each.module, f"{each.module}.__init__", above, f"{above}.__init__")
        graph[each.importer].update([name for name in names if name in trees()][:1])
    assert "robocn_ros.core.errors" in graph["robocn_ros.config.settings"]
    graphlib.TopologicalSorter(graph).prepare()


def nodes_of(kind):
    return [
        (name, n) for name, tree in trees().items() for n in ast.walk(tree) if isinstance(n, kind)
    ]


def test_a_class_name_means_one_thing():
    homes = collections.defaultdict(list)
    for module, node in nodes_of(ast.ClassDef):
        homes[node.name].append(module)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}


def test_a_settings_error_has_the_name_as_a_field_and_not_in_its_text():
    calls = [(m, n) for m, n in nodes_of(ast.Call) if ast.unparse(n.func) == "SettingsError"]
    named = re.compile(r"""f?['"][a-z_]+: """)
    assert calls
    assert [f"{m}:{n.lineno}" for m, n in calls if named.match(ast.unparse(n.args[0]))] == []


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
