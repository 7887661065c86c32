"""The vertices of STL, OBJ and COLLADA meshes: enough to tell where a link ends."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import Floats
from robocn_ros.core.errors import RobotError
from robocn_ros.model.formats.xml_tree import parse_xml

LARGEST_MESH = 100_000_000
"""Bytes."""

STL_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
"""One triangle of a binary STL file."""

_VERTEX_LINE = re.compile(rb"^[ \t]*(?:v|vertex)[ \t]+(\S+[ \t]+\S+[ \t]+\S+)", re.MULTILINE)


def mesh_vertices(path: Path) -> Floats:
    """Return a row for each vertex, or no rows if the file cannot be read."""
    try:
        status = path.stat()
        if path.is_file() and status.st_size <= LARGEST_MESH:
            return _vertices(path, status.st_mtime_ns)
    except (OSError, ValueError, KeyError, IndexError, RobotError):
        pass
    return np.empty((0, 3))


@functools.lru_cache(maxsize=16)
def _vertices(path: Path, _modified: int) -> Floats:
    data = path.read_bytes()
    suffix = path.suffix.lower()
    triangles = int.from_bytes(data[80:84], "little")
    if suffix == ".dae":
        points = _collada(parse_xml(data.decode("utf-8-sig", "replace"), largest=LARGEST_MESH))
    elif suffix == ".stl" and triangles and len(data) >= 84 + triangles * STL_FACET.itemsize:
        # A binary file may begin with "solid" too, so its length decides.
        points = np.frombuffer(data, STL_FACET, triangles, 84)["corners"].reshape(-1, 3)
    elif suffix in (".stl", ".obj"):
        points = _numbers(b" ".join(_VERTEX_LINE.findall(data)).decode()).reshape(-1, 3)
    else:
        raise ValueError(suffix)
    return points[np.isfinite(points).all(axis=1)].astype(float)


def _numbers(text: str | None) -> Floats:
    return np.array((text or "").split(), dtype=float)


def _collada(root: Element) -> Floats:
    """Like RViz, apply the file's unit and its nodes' transforms, and ignore its up axis."""
    by_id = {"#" + element.get("id", ""): element for element in root.iter()}
    unit = root.find("asset/unit")
    metres = 1.0 if unit is None else float(unit.get("meter", "1"))
    parts = [np.empty((0, 3))]
    pending = [(node, np.eye(4)) for node in root.findall("library_visual_scenes/*/node")]
    for _ in range(10_000):  # Instances can refer to each other in a circle.
        if not pending:
            break
        node, pose = pending.pop()
        for transform in _transforms(node):
            pose = pose @ transform
        for instance in node.findall("instance_geometry"):
            for entry in by_id[instance.attrib["url"]].findall("mesh/vertices/input"):
                if entry.get("semantic") == "POSITION":
                    points = _numbers(by_id[entry.attrib["source"]].findtext("float_array"))
                    parts.append(points.reshape(-1, 3) @ pose[:3, :3].T + pose[:3, 3])
        if sum(map(len, parts)) > LARGEST_MESH // 24:
            raise ValueError("too many vertices")
        pending += [(child, pose) for child in node.findall("node")]
        pending += [(by_id[link.attrib["url"]], pose) for link in node.findall("instance_node")]
    return np.vstack(parts) * metres


def _transforms(node: Element) -> Iterator[Floats]:
    for element in node:
        if element.tag not in ("matrix", "translate", "scale", "rotate"):
            continue
        values, transform = _numbers(element.text), np.eye(4)
        if element.tag == "matrix":
            transform[:] = values.reshape(4, 4)
        elif element.tag == "translate":
            transform[:3, 3] = values
        elif element.tag == "scale":
            transform[:3, :3] *= values
        else:
            transform[:3, :3] = pin.exp3(values[:3] * math.radians(values[3]))
        yield transform
