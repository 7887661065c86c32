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
        raise RobotError("it is a Git LFS pointer: run `git lfs pull`")
    if suffix not in _FORMATS:
        raise RobotError(f"its format is not one of {', '.join(_FORMATS)}")
    triangles = int.from_bytes(data[80:84], "little")
    if suffix == ".stl" and triangles and len(data) >= 84 + triangles * STL_FACET.itemsize:
        # The commonest format by far, and ten times as fast this way: 3 ms a megabyte against 30.
        points = np.frombuffer(data, STL_FACET, triangles, 84)["corners"].reshape(-1, 3)
    elif suffix == ".stl" and b"endsolid" not in data[-1000:].lower():
        raise RobotError(f"{_CUT_SHORT}, or is not STL")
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


def _collada_unit(data: bytes) -> float:
    """Like RViz, apply the file's unit, which coal leaves out, and ignore its up axis."""
    try:
        root = etree.fromstring(data, etree.XMLParser(huge_tree=True, resolve_entities=False))
        unit = root.find("{*}asset/{*}unit")
        return 1.0 if unit is None else float(unit.get("meter", "1").replace(",", "."))
    except (etree.XMLSyntaxError, ValueError):
        raise RobotError(f"{_CUT_SHORT}, or is not COLLADA") from None
