"""The public surface, a name to a line. `python surface.py` lists that of the importable robocn."""

import contextlib
import inspect
import io
import json
import re
from pathlib import Path

import robocn_ros
from robocn_ros import solvers, stability
from robocn_ros.cli.main import SUBCOMMANDS, main
from robocn_ros.machines import MACHINE_NAMES, find_machine

ROOT = Path(robocn_ros.__file__).parents[1]


def printed(*words):
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.suppress(SystemExit):
        main(words)
    return out.getvalue()


def installed():
    for folder in ("launch", "libexec", "config"):
        yield from (f"{folder}/{path.name}" for path in (ROOT / folder).glob("[a-z]*"))
    for path in ROOT.glob("launch/*.py"):
        for name in re.findall(r'DeclareLaunchArgument\(\s*"(\w+)"', path.read_text("utf-8")):
            yield f"{path.name} {name}"


def documented():
    """Other tests hold the reference page to the declarations and to the running nodes."""
    section = ""
    for line in (ROOT / "docs/reference.md").read_text("utf-8").splitlines():
        section = line.removeprefix("## ") if line.startswith("## ") else section
        if not line.startswith("| `"):
            continue
        name, *cells = (cell.strip(" `") for cell in line.split("|")[1:-1])
        if section == "Topics":
            for way, nodes in (("from", cells[1]), ("to", cells[2])):
                yield from (f"topic {name} {cells[0]} {way} {n}" for n in re.findall(r"\w+", nodes))
        elif section == "Services":
            yield from (f"service {name} {node}" for node in re.findall(r"\w+", cells[0]))
        elif section == "Settings":
            yield from (f"setting {name}", *[f"setting {name} live"] * (cells[2] == "yes"))
            if choices := re.match("one of (.*)", cells[1]):
                yield from (f"setting {name}={c}" for c in choices[1].split(", "))


def parameters():
    for machine in MACHINE_NAMES:
        for name, declared in find_machine(machine).settings_type.declarations().items():
            yield f"{machine} {name} {declared.kind} {declared.unit}".strip()


def flags():
    pending = [(name,) for name in SUBCOMMANDS]
    for words in pending:
        text = printed(*words, "--help")
        yield from (
            " ".join((*words, flag)) for flag in re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", text)
        )
        if words == ("servos",):
            pending += [(*words, action) for action in re.findall(r"(?m)^    ([a-z]+)\b", text)]


def columns():
    for machine in MACHINE_NAMES:
        header = printed("export", machine, "--seconds", "0.01").partition("\n")[0]
        yield f"{machine} {header}"


def keys(value, path):
    for item in value if isinstance(value, list) else ():
        yield from keys(item, path)
    for key, item in value.items() if isinstance(value, dict) else ():
        step = "*" if path.endswith((".gaits", ".joints")) else key
        yield from (f"{path}.{step}", *keys(item, f"{path}.{step}"))


def check_keys():
    return keys(json.loads(printed("check", "biped", "--json")), "check")


def sim_keys():
    return keys(json.loads(printed("sim", "walker", "--seconds", "3", "--json")), "sim")


def exports():
    for module in (solvers, stability):
        for name in module.__all__:
            yield f"{module.__name__}.{name}"
            thing = getattr(module, name)
            if inspect.isfunction(thing) or (
                inspect.isclass(thing) and hasattr(thing, "__match_args__")
            ):
                signature = inspect.signature(thing).parameters
                yield f"{module.__name__}.{name}({', '.join(signature)})"


PARTS = (installed, documented, parameters, flags, columns, check_keys, sim_keys, exports)

if __name__ == "__main__":
    print(json.dumps({part.__name__: sorted(set(part())) for part in PARTS}, indent=1))
