"""The vertices of STL, OBJ, COLLADA, GLB and PLY meshes: enough to tell where a link ends.

Assimp reads them, as it does for RViz, through coal, which comes with Pinocchio.
"""

from __future__ import annotations

import functools
import os
from pathlib import Path

import coal
import numpy as np
from lxml import etree

from robocn_ros.core.arrays import Floats
from robocn_ros.core.errors import RobotError

LARGEST_MESH = 100_000_000
"""Bytes."""

STL_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
"""One triangle of a binary STL file."""

_FORMATS = (".stl", ".obj", ".dae", ".glb", ".gltf", ".ply")
_PLY_BYTES = {"char": 1, "int8": 1, "short": 2, "int16": 2, "double": 8, "float64": 8}
_CUT_SHORT = "it is cut short"


def mesh_vertices(path: Path) -> Floats:
    """Return a row for each vertex.

    Raises:
        RobotError: saying why the file cannot be read.
    """
    return _vertices(path, _modified(path))


def mesh_reach(path: Path) -> float:
    """The largest coordinate of any vertex. It raises as `mesh_vertices` does."""
    return _reach(path, _modified(path))


def _modified(path: Path) -> int:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        raise RobotError("it cannot be opened")
    if path.stat().st_size > LARGEST_MESH:
        raise RobotError(f"it is larger than the limit of {LARGEST_MESH // 10**6} MB")
    return path.stat().st_mtime_ns


@functools.lru_cache(maxsize=4096)
def _reach(path: Path, modified: int) -> float:
    return float(np.abs(_vertices(path, modified)).max())


@functools.lru_cache(maxsize=16)
def _vertices(path: Path, modified: int) -> Floats:
    data, suffix = path.read_bytes(), path.suffix.lower()
    if data.startswith(b"version https://git-lfs"):
        raise RobotError("it is a Git LFS pointer (run `git lfs pull`)")
    if suffix not in _FORMATS:
        raise RobotError(f"its format is not one of {', '.join(_FORMATS)}")
    triangles = int.from_bytes(data[80:84], "little")
    if suffix == ".stl" and triangles and len(data) >= 84 + triangles * STL_FACET.itemsize:
        # The commonest format by far, and ten times as fast this way: 3 ms a megabyte against 30.
        points = np.frombuffer(data, STL_FACET, triangles, 84)["corners"].reshape(-1, 3)
    elif suffix == ".stl" and b"endsolid" not in data[-1000:].lower():
        raise RobotError(f"{_CUT_SHORT}, or is not STL")
    elif suffix == ".ply" and not _is_whole_ply(data):
        raise RobotError(_CUT_SHORT)  # Assimp would read on past the end, and crash.
    else:
        metres = _collada_unit(data) if suffix == ".dae" else 1.0
        try:
            model = coal.MeshLoader(coal.NODE_TYPE.BV_AABB).load(str(path))
            points = metres * np.array(model.vertices())
        except (ValueError, RuntimeError, MemoryError):
            raise RobotError(f"{_CUT_SHORT}, is damaged or has no triangles") from None
    if not np.isfinite(points).all():
        points = points[np.isfinite(points).all(axis=1)]
    if not len(points):
        raise RobotError("it has no triangles")
    return points.astype(float)


def _is_whole_ply(data: bytes) -> bool:
    """Whether a PLY file holds what its header promises, if its faces are all triangles."""
    header, end, body = data.partition(b"end_header")
    count = values = size = 0
    for words in map(str.split, header.decode("latin-1").splitlines()):
        if words[:1] == ["element"] and words[-1].isdigit():
            count = int(words[-1])
        elif words[:1] == ["property"]:
            types = words[2:3] + 3 * words[3:4] if "list" in words else words[1:2]
            values += count * len(types)
            size += count * sum(_PLY_BYTES.get(name.removeprefix("u"), 4) for name in types)
    return bool(end) and (len(body) > size if b"binary_" in header else len(body.split()) >= values)


def _collada_unit(data: bytes) -> float:
    """Like RViz, apply the file's unit, which coal leaves out, and ignore its up axis."""
    try:
        root = etree.fromstring(data, etree.XMLParser(huge_tree=True, resolve_entities=False))
        unit = root.find("{*}asset/{*}unit")
        return 1.0 if unit is None else float(unit.get("meter", "1").replace(",", "."))
    except (etree.XMLSyntaxError, ValueError):
        raise RobotError(f"{_CUT_SHORT}, or is not COLLADA") from None
