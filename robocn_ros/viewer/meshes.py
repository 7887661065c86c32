"""Triangles for a URDF's visual shapes."""

from __future__ import annotations

import codecs
import io
import logging
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from robocn_ros.core.arrays import Floats, Indices
from robocn_ros.core.errors import require
from robocn_ros.model.description import Solid
from robocn_ros.model.formats.mesh import LARGEST_MESH
from robocn_ros.scene.shapes import Colour
from robocn_ros.viewer.server import INSTALL

if TYPE_CHECKING:
    from trimesh import Trimesh

_UNPAINTED: Colour = (0.62, 0.64, 0.68, 1.0)


class Mesh(NamedTuple):
    """Triangles of one colour. A `faceted` one shares vertices across its sharp edges."""

    vertices: Floats
    faces: Indices
    colour: Colour = _UNPAINTED
    faceted: bool = False

    def moved(self, pose: Floats) -> Mesh:
        """A copy taken through a 4×4 transform, which may scale or mirror."""
        faces = self.faces[:, ::-1] if np.linalg.det(pose) < 0 else self.faces
        return self._replace(vertices=self.vertices @ pose[:3, :3].T + pose[:3, 3], faces=faces)


def joined(meshes: list[Mesh]) -> Mesh:
    """One mesh out of several, with the look of the first."""
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes])
    faces = [mesh.faces + start for mesh, start in zip(meshes, starts, strict=False)]
    vertices = np.vstack([mesh.vertices for mesh in meshes])
    return meshes[0]._replace(vertices=vertices, faces=np.vstack(faces))


def primitive(kind: str, *size: float) -> Mesh:
    """A box, sphere, capsule or cylinder sized as in a Solid, or a cone from z = 0 to its tip."""
    make = require("trimesh", "the browser view", INSTALL).creation
    if kind == "sphere":
        shape = make.icosphere(3, size[0])
    elif kind == "box":
        shape = make.box(size)
        shape.unmerge_vertices()
    elif kind == "capsule":
        shape = make.capsule(size[1], size[0])
    else:
        # The flat ends get vertices of their own, so that they are not shaded as if round.
        shape = getattr(make, kind)(*size, sections=32)
        flat = abs(shape.face_normals[:, 2]) > 0.999
        return joined([Mesh(shape.vertices, shape.faces[chosen]) for chosen in (flat, ~flat)])
    return Mesh(shape.vertices, shape.faces)


def solid_meshes(solid: Solid) -> list[Mesh]:
    """A visual shape in its link's frame. A file that cannot be read gives nothing."""
    colour = solid.colour or _UNPAINTED
    if solid.mesh is None:
        return [primitive(solid.kind, *solid.size)._replace(colour=colour).moved(solid.origin)]
    trimesh = require("trimesh", "the browser view", INSTALL)
    logging.getLogger("trimesh").setLevel(logging.ERROR)
    try:
        if not solid.mesh.is_file() or solid.mesh.stat().st_size > LARGEST_MESH:
            return []
        data, kind = solid.mesh.read_bytes(), solid.mesh.suffix[1:].lower()
        if kind == "obj":
            data = data.removeprefix(codecs.BOM_UTF8)
        beside = trimesh.resolvers.FilePathResolver(solid.mesh)
        scene = trimesh.load_scene(io.BytesIO(data), kind, resolver=beside, process=False)
        pose = solid.origin @ np.diag([*solid.size, 1.0])
        meshes = []
        for node in scene.graph.nodes_geometry:
            placed, name = scene.graph[node]
            part = scene.geometry[name]
            if isinstance(part, trimesh.Trimesh) and len(part.faces):
                metres = trimesh.units.unit_conversion(part.units or "meters", "meters")
                mesh = Mesh(part.vertices, part.faces, _own_colour(part) or colour, faceted=True)
                meshes.append(mesh.moved(pose @ np.diag([metres] * 3 + [1.0]) @ placed))
    except Exception:  # Each format's reader fails in its own way.
        return []
    return [mesh for mesh in meshes if np.isfinite(mesh.vertices).all()]


def _own_colour(part: Trimesh) -> Colour | None:
    """As in RViz, a mesh's own material wins over the URDF's. A texture becomes its mean."""
    material = getattr(part.visual, "material", None)
    if material is None:
        return None
    image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
    if image is not None and min(image.size) <= 2:
        return None  # trimesh's stand-in for a missing material.
    pixel = image.convert("RGB").resize((1, 1)).getpixel((0, 0)) if image else material.main_color
    red, green, blue = (int(channel) / 255 for channel in pixel[:3])
    return red, green, blue, 1.0
