"""The package's source as syntax trees, and what it imports."""

import ast
import functools
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
SOURCE = ROOT / "robocn_ros"
IMPORTERS = ("require", "importlib.import_module")
ROS = {"rclpy", "launch", "launch_ros", "tf2_ros", "ament_index_python", "rosidl_runtime_py"}


class Import(NamedTuple):
    importer: str
    module: str
    at_start: bool
    place: str

    @property
    def layer(self):
        return self.importer.split(".")[1]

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
    is_deferred = for_types or isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda))
    for child in ast.iter_child_nodes(node):
        yield from imports_in(child, package, at_start and not is_deferred)


@functools.cache
def trees():
    """By module name. A package's own is PACKAGE.__init__."""
    paths = sorted([*SOURCE.rglob("*.py"), *ROOT.glob("launch/*.py")])
    names = (".".join(path.relative_to(ROOT).with_suffix("").parts) for path in paths)
    return {name: ast.parse(path.read_bytes()) for name, path in zip(names, paths, strict=True)}


@functools.cache
def all_imports():
    return [
        Import(name, module, at_start, f"{name}:{line}: {module}")
        for name, tree in trees().items()
        for module, at_start, line in imports_in(tree, name.split(".")[:-1])
    ]
