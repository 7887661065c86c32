"""Meshes in each format, in the wrong unit, and damaged."""

import json
import struct

import numpy as np
import pytest

from robocn_ros.core.errors import RobotError
from robocn_ros.model.formats import mesh
from robocn_ros.model.formats.files import read_description
from robocn_ros.model.formats.urdf_reader import parse_urdf
from robocn_ros.model.load import load_legged_robot
from support import workshop

CORNERS = np.array([[1, 2, 3], [1, 3, 3], [1, 3, 5]], "<f4")
PLY = """ply\nformat {} 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z
element face 1\nproperty list uchar int vertex_indices\nend_header\n"""
# In half metres, turned and moved by its nodes, and with an up axis that RViz ignores.
COLLADA = """<?xml version="1.0"?>
<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset><unit meter="0.5"/><up_axis>Z_UP</up_axis></asset><library_geometries><geometry id="g"><mesh>
<source id="s"><float_array id="a" count="9">0 0 0 2 0 0 2 0 4</float_array><technique_common>
<accessor source="#a" count="3" stride="3"><param name="X" type="float"/>
<param name="Y" type="float"/><param name="Z" type="float"/></accessor></technique_common></source>
<vertices id="v"><input semantic="POSITION" source="#s"/></vertices><triangles count="1">
<input semantic="VERTEX" source="#v" offset="0"/><p>0 1 2</p></triangles></mesh></geometry>
</library_geometries><library_visual_scenes><visual_scene id="w"><node><translate>2 4 6</translate>
<node><rotate>0 0 1 90</rotate><instance_geometry url="#g"/></node></node></visual_scene>
</library_visual_scenes><scene><instance_visual_scene url="#w"/></scene></COLLADA>"""


def glb():
    accessor = {"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"}
    scene = {
        "asset": {"version": "2.0"},
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0, "translation": [1, 2, 3]}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "accessors": [accessor | {"min": [0, 0, 0], "max": [0, 1, 2]}],
        "bufferViews": [{"buffer": 0, "byteLength": 36}],
        "buffers": [{"byteLength": 36}],
    }
    head = json.dumps(scene).ljust(600).encode()
    body = struct.pack("<I4s", 600, b"JSON") + head + struct.pack("<I4s", 36, b"BIN\0")
    return struct.pack("<4sII", b"glTF", 2, 664) + body + (CORNERS - CORNERS[0]).tobytes()


FILES = {
    "binary.stl": b"solid".ljust(80) + struct.pack("<I12x", 1) + CORNERS.tobytes() + bytes(2),
    "text.STL": b"solid m\nfacet normal 1 0 0\nouter loop\nvertex 1 2 3\nvertex 1 3e0 3\n"
    b"vertex 1 3 5\nendloop\nendfacet\nendsolid m\n",
    "m.obj": b"v 1 2 3\r\nvn 0 0 1\nv 1 3 3\nv 1 3 5\nf 1 2 3\n",
    "marked.obj": b"\xef\xbb\xbfv 1 2 3\nv 1 3 3\nv 1 3 5\nf 1 2 3\n",
    "m.dae": COLLADA.encode(),
    "m.glb": glb(),
    "text.ply": (PLY.format("ascii") + "1 2 3\n1 3 3\n1 3 5\n3 0 1 2\n").encode(),
    "binary.ply": PLY.format("binary_little_endian").encode()
    + CORNERS.tobytes()
    + struct.pack("<B3i", 3, 0, 1, 2),
}


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_same_vertices(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    found = np.unique(mesh.mesh_vertices(tmp_path / name).round(5), axis=0)
    assert found == pytest.approx(CORNERS)


@pytest.mark.timeout(60, method="thread")
@pytest.mark.parametrize("name", FILES)
def test_a_mesh_that_is_cut_short_is_refused(tmp_path, name):
    for end in range(0, len(FILES[name]) - 6, 7):
        (file := tmp_path / f"{end}{name}").write_bytes(FILES[name][:end])
        with pytest.raises(RobotError, match="cut short"):
            mesh.mesh_vertices(file)


def cat_with(folder, *names):
    shapes = "".join(f'<visual><geometry><mesh filename="{n}"/></geometry></visual>' for n in names)
    text = workshop.cat().replace('<link name="base">', f'<link name="base">{shapes}')
    (folder / "cat.urdf").write_text(text)
    return read_description(folder / "cat.urdf")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("hull.stl", b"version https://git-lfs.github.com/spec/v1\nsize 9\n", "Git LFS pointer"),
        ("hull.dae", FILES["m.dae"][:500], "cut short"),
        ("hull.step", b"ISO-10303-21;", "format is not one of .stl"),
        ("hull.stl", bytes(2001), "larger than the limit"),
        ("hull.stl", None, "not found"),
    ],
    ids=range(5),
)
def test_an_unreadable_mesh_is_named_with_the_cause(tmp_path, monkeypatch, name, content, cause):
    monkeypatch.setattr(mesh, "LARGEST_MESH", 2000)
    file = tmp_path / ("far " * 30) / ("long_" * 20 + name)
    file.parent.mkdir()
    if content:
        file.write_bytes(content)
    description = parse_urdf(cat_with(tmp_path, file))
    (warning,) = description.warnings
    assert file.name in warning and cause in warning
    assert not description.links["base"].visuals


def test_millimetres_are_judged_for_each_mesh(tmp_path):
    for name, side in (("lid", 0.1), ("shell", 200), ("screw", 4)):
        workshop.write_stl(tmp_path / f"{name}.stl", (side,) * 3)
    robot = load_legged_robot(cat_with(tmp_path, "lid.stl", "shell.stl", "screw.stl"))
    assert "millimetres: shell.stl, screw.stl." in robot.warnings[0]
    for description in (robot.description, published := parse_urdf(robot.urdf)):
        sides = [np.ptp(solid.vertices()) for solid in description.links["base"].visuals]
        assert sides == pytest.approx([0.1, 0.2, 0.004])
    assert not published.warnings
