"""Finding the ROS packages and mesh files that a description names, with or without ROS."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

_PACKAGE_NAME = re.compile(rb"<name>\s*(\S+?)\s*</name>")
_SEARCH_PATHS = {
    "AMENT_PREFIX_PATH": "share",
    **dict.fromkeys(("ROS_PACKAGE_PATH", "GZ_SIM_RESOURCE_PATH", "GAZEBO_MODEL_PATH"), ""),
}
_LEVELS = 6  # How far above a description its package may be.


def _installed(package: str) -> Iterator[Path]:
    for variable, below in _SEARCH_PATHS.items():
        for prefix in filter(None, os.environ.get(variable, "").split(os.pathsep)):
            yield Path(prefix, below, package)


def package_folders(package: str, near: Path | None) -> Iterator[Path]:
    """Where a package may be: installed, or a source folder round or beside `near`."""
    yield from _installed(package)
    for folder in [near, *near.parents][:_LEVELS] if near else []:
        manifest = folder / "package.xml"
        if os.path.isfile(manifest) and os.access(manifest, os.R_OK):
            with manifest.open("rb") as file:
                name = _PACKAGE_NAME.search(file.read(65536))
            if name and name[1].decode(errors="replace") == package:
                yield folder
        yield folder / package


def find_mesh(address: str, near: Path | None = None) -> Path | None:
    """The file behind a mesh's address, if there is one. `near` is the description's folder."""
    for spelling in dict.fromkeys((address, unquote(address), address.replace("\\", "/"))):
        for path in _candidates(spelling.strip(), near):
            if os.path.isfile(path):
                return Path(os.path.abspath(path))
    return None


def _candidates(address: str, near: Path | None) -> Iterator[Path]:
    scheme, _, rest = address.rpartition("://")
    if scheme in ("package", "model"):
        package, _, inside = rest.lstrip("/").partition("/")
        yield from (folder / inside for folder in package_folders(package, near))
    elif scheme not in ("", "file"):
        return
    elif os.path.isabs(rest):
        yield Path(rest)
    # A download is often renamed or moved, with the meshes still near the description.
    parts = Path(rest.lstrip("/")).parts[-8:]
    for first in range(len(parts)):
        for folder in [near, *near.parents][:3] if near else []:
            yield folder.joinpath(*parts[first:])
    if near and parts:
        yield from (folder / "meshes" / parts[-1] for folder in (near, near.parent))
