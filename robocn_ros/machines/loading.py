"""From a ROBOT argument and `name:=value` overrides to a machine and its settings."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.config.raw_values import RawValue, build_settings, resolve_path, with_places
from robocn_ros.config.settings import Settings
from robocn_ros.config.settings_file import read_settings_file
from robocn_ros.config.share import share_directory
from robocn_ros.core.errors import InputError, SettingsError, suggestion
from robocn_ros.locomotion.motion import Motion
from robocn_ros.machines import MACHINE_NAMES, find_machine
from robocn_ros.machines.machine import Machine
from robocn_ros.model.formats.files import SUFFIXES
from robocn_ros.model.robot import Robot

_SettingsT = TypeVar("_SettingsT", bound=Settings)
_DEFAULT_MACHINE = "walker"


def presets() -> dict[str, Path]:
    """The settings files in config/ that name a machine, the machines' own first."""
    files = {path.stem: path for path in sorted(share_directory().glob("config/*.yaml"))}
    names = sorted(files, key=lambda name: name not in MACHINE_NAMES)
    return {name: files[name] for name in names if _names_a_machine(files[name])}


def _names_a_machine(path: Path) -> bool:
    try:
        return read_settings_file(path, MACHINE_NAMES).node is not None
    except InputError:  # a controller's or a servo bus's file
        return False


@dataclasses.dataclass(frozen=True)
class Setup:
    """A machine and its checked settings.

    Attributes:
        groups: An instance of each further group that was asked for.
        given: What the user's own file and overrides say, as opposed to a preset.
    """

    machine: Machine
    settings: MachineSettings
    groups: tuple[Settings, ...] = ()
    given: Mapping[str, RawValue] = dataclasses.field(default_factory=dict)

    def group(self, kind: type[_SettingsT]) -> _SettingsT:
        """Return the further group of that type."""
        return next(group for group in self.groups if isinstance(group, kind))

    def robot(self, for_motors: bool = False) -> Robot:
        """Build the body, with no ROS graph to ask for it."""
        settings = self.settings.for_motors() if for_motors else self.settings
        try:
            return self.machine.robot(settings, None)
        except SettingsError as error:
            raise with_places(error.details, self.given) from None

    def motion(self, robot: Robot) -> Motion:
        """Build the motion. Some settings, such as the gait, can only be checked now."""
        try:
            return self.machine.motion(robot, self.settings)
        except SettingsError as error:
            raise with_places(error.details, self.given) from None


def load_setup(
    robot: str,
    overrides: Mapping[str, object] | None = None,
    groups: Sequence[type[Settings]] = (),
    unused: Sequence[type[Settings]] = (),
) -> Setup:
    """Choose the machine and check every setting.

    Later sources win: the preset, the user's file, the override `params_file`, other overrides.
    A preset's lengths and rates suit only its own body, so a user's URDF takes just `cruise` from
    it, which the motion holds within that body's limits. So does a file that is given in its place.

    Args:
        robot: A machine, a preset, or the path of a YAML, URDF, SDF, MJCF or xacro file.
        overrides: Values by name; text as typed will do. `namespace` also chooses between the
            sections of a file.
        groups: Further settings to read from the same sources, such as a launch's or a trial's.
        unused: Settings that a file may hold for another command.

    Raises:
        InputError: with every bad value and unknown name, each with its file and line.
    """
    overrides = dict(overrides or {})
    namespace = str(overrides.get("namespace", ""))
    params_file = str(overrides.get("params_file", ""))
    declared = {name for group in groups for name in group.declarations()}
    for name in {"namespace", "params_file"} - declared:
        overrides.pop(name, None)

    node = robot if robot in MACHINE_NAMES else None
    sources = [] if node and params_file else [robot]
    from_preset: dict[str, RawValue] = {}
    given: dict[str, RawValue] = {}
    for source in sources + ([params_file] if params_file else []):
        path = _find(source)
        if path.suffix.lower() in SUFFIXES:
            given["urdf"] = RawValue(str(path.absolute()))
            continue
        is_preset = path.resolve().parent == (share_directory() / "config").resolve()
        nodes = [node] if node else MACHINE_NAMES
        kinds = [] if is_preset else [find_machine(name).settings_type for name in nodes]
        known = {name for kind in kinds for name in kind.declarations()}
        file = read_settings_file(path, nodes, namespace, known)
        node = node or file.node
        (from_preset if is_preset else given).update(file.values)
    given |= {
        name: RawValue(resolve_path(name, value, Path())) for name, value in overrides.items()
    }

    machine = find_machine(node or _DEFAULT_MACHINE)
    if not from_preset:
        from_preset = _cruise(read_settings_file(_find(machine.name), [machine.name]).values)
    elif "urdf" in given and given["urdf"].value:
        from_preset = _cruise(from_preset)
    spare = {name for group in unused for name in group.declarations()} - overrides.keys()
    spare -= declared | machine.settings_type.declarations().keys()
    values = {name: value for name, value in (from_preset | given).items() if name not in spare}
    settings, *others = build_settings(values, [machine.settings_type, *groups])
    assert isinstance(settings, MachineSettings)
    return Setup(machine, settings, tuple(others), given)


def _cruise(values: Mapping[str, RawValue]) -> dict[str, RawValue]:
    return {name: value for name, value in values.items() if name == "cruise"}


def _find(source: str) -> Path:
    """A bare name is a preset before it is a file, so that a folder called `walker` is harmless."""
    path = Path(os.path.expanduser(source))
    is_bare = source == path.stem
    if is_bare and os.path.isfile(preset := share_directory() / f"config/{source.lower()}.yaml"):
        return preset
    if not (is_bare or not source) or os.path.isfile(path):
        return path
    names = list(presets())
    raise InputError(
        f"no robot is called {source!r}{suggestion(source, names)}: "
        f"choose {', '.join(names)}, or give a YAML, URDF, SDF, MJCF or xacro file"
    )
