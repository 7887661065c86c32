"""The browser view without a browser."""

import asyncio
import contextlib
import dataclasses
import socket
import threading
import xml.etree.ElementTree as ET
from types import SimpleNamespace
from urllib.parse import urlsplit

import numpy as np
import pytest

from robocn_ros.cli.main import main
from robocn_ros.machines.loading import load_setup
from robocn_ros.model.description import Solid
from robocn_ros.runtime.loop import ControlLoop
from robocn_ros.scene.scene import scene_shapes
from robocn_ros.terrain.courses.course import Box, Course
from robocn_ros.terrain.height_map import HeightMap
from robocn_ros.terrain.terrain import FLAT
from robocn_ros.viewer.charts import charts_svg
from robocn_ros.viewer.command_queue import CommandQueue
from robocn_ros.viewer.ground import Ground
from robocn_ros.viewer.history import Snapshot
from robocn_ros.viewer.host import SimulatedWorld
from robocn_ros.viewer.meshes import solid_meshes
from robocn_ros.viewer.overlay import Overlay
from robocn_ros.viewer.pointer import Pointer
from robocn_ros.viewer.server import Server, is_own_page
from robocn_ros.viewer.session import Session
from robocn_ros.viewer.settings import ViewerSettings
from robocn_ros.viewer.stage import Stage
from support.bodies import Exact
from support.browser import connect, until

pytest.importorskip("viser")
ANY_PORT = ViewerSettings(viewer_port=0)


def serve(port=0):
    return Server(ViewerSettings(viewer_port=port), CommandQueue(), lambda page: "{}")


def test_a_foots_name_stays_text_in_the_chart():
    name = '"><i>&'
    tree = ET.fromstring(charts_svg([Exact("biped").at(0)], [name, name], 0.0))
    assert name in "".join(tree.itertext())
    assert not tree.findall(".//i")


def test_the_chart_has_a_bar_for_each_stance_and_a_gap_in_the_margin_for_each_flight():
    biped = Exact("biped", gait="stride", frequency=1)
    states = [biped.step(time) for time in np.arange(0.01, 2, 0.02)]
    tree = ET.fromstring(charts_svg(states, biped.robot.feet, states[-1].time))
    assert len(tree.findall(".//rect[@fill='#268cfa']")) == 4
    assert [line.get("d").count("M") for line in tree.findall(".//path[@fill='none']")] == [4, 4]


@pytest.mark.parametrize("path", ["", "/panel"])
def test_it_listens_on_loopback_and_turns_away_another_sites_page(path):
    from websockets.exceptions import ConnectionClosed

    with contextlib.closing(serve()) as server:
        assert server.viser.get_host() == "127.0.0.1"
        with connect(server.url + path, origin=server.url) as own:
            if path:
                own.send("")
            assert own.recv(timeout=60)
        refused = pytest.raises(ConnectionClosed, match="own page")
        with refused, connect(server.url + path, origin="http://localhost:1") as other:
            other.recv(timeout=60)


@pytest.mark.parametrize(
    ("origin", "host", "private", "admitted"),
    [
        ("http://localhost:9000", "localhost:9000", True, True),
        ("http://[::1]:8080", "[::1]:8080", True, True),
        ("http://robot.test:8080", "robot.test:8080", False, True),
        ("http://robot.test:8080", "robot.test:8080", True, False),
        ("http://site.test", "robot.test:8080", False, False),
        ("null", "127.0.0.1:8080", True, False),
    ],
)
def test_which_pages_are_our_own(origin, host, private, admitted):
    assert is_own_page(origin, host, private) == admitted


def test_a_busy_port_is_passed_over_and_closing_frees_ours():
    with socket.create_server(("127.0.0.1", 0)) as busy:
        taken = busy.getsockname()[1]
        with contextlib.closing(serve(taken)) as server:
            port = urlsplit(server.url).port
    assert port > taken
    socket.create_server(("127.0.0.1", port)).close()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["viewer_host:=" + "x" * 70], "viewer_host: cannot listen"),
        (["viewer_host:="], "viewer_host: must not be empty"),
        (["sim:=gazebo"], "sim: must be one of none, mujoco"),
        (["sim:=mujoco", "smooth:=false"], "smooth: "),
    ],
)
def test_bad_input_is_told_in_a_line(words, message, capsys):
    assert main(["view", *words]) == 2
    assert message in capsys.readouterr().err


def test_ticks_go_on_while_drawing_is_stuck():
    setup, stuck, free = load_setup("walker"), threading.Event(), threading.Event()

    def shapes(*_):
        stuck.set()
        free.wait()
        return []

    setup = dataclasses.replace(setup, machine=dataclasses.replace(setup.machine, shapes=shapes))
    with contextlib.closing(Session(setup, ANY_PORT)) as session:
        session.tick()
        until(stuck.is_set, "a picture")
        start = session.state.time
        for _ in range(100):
            session.tick()
        assert session.state.time == pytest.approx(start + 1)
        free.set()


def test_no_picture_lacks_its_overlays_or_makes_the_page_build_them_anew():
    setup = load_setup("walker", {"gait": "trot", "cruise": [0.2, 0, 0.2]})
    robot = setup.robot()
    loop, sent = ControlLoop(robot, setup.motion(robot), setup.settings), []
    with contextlib.closing(serve()) as server:
        overlay = Overlay(server.viser.scene, "/scene")
        overlay.draw(scene_shapes(robot, loop.step(0.0)))
        rods = server.viser.scene.get_handle_by_name("/scene/rods1.0")
        length = len(rods.batched_positions)
        server.viser._websock_server.get_message_serializer(sent.append)
        for tick in range(1, 100):
            state = loop.step(0.03 * tick)
            overlay.draw(scene_shapes(robot, state))
            loaded = sum(foot.load > 0.005 for foot in state.feet)
            # An arrow for each load, an edge of the support, and the plumb line.
            assert (rods.batched_scales[:, 2] > 1e-6).sum() >= loaded + 2 >= 3
    to_rods = [message for message in sent if message.name == rods.name]
    assert len(to_rods) > 200
    assert {type(message).__name__ for message in to_rods} == {"SceneNodeUpdateMessage"}
    changes = {(name, len(rows)) for each in to_rods for name, rows in each.updates.items()}
    assert changes == {(f"batched_{x}", length) for x in ("positions", "wxyzs", "scales", "colors")}


def test_a_click_on_the_drawn_ground_is_a_goal_in_an_odom_that_has_drifted():
    setup = load_setup("walker")
    robot, queue = setup.robot(), CommandQueue()
    state = ControlLoop(robot, setup.motion(robot), setup.settings).step(0.0)
    x, y, z = state.base_position
    # It believes that it is at the origin, but is at (2, 1), facing along y, before a platform.
    course = Course((Box.on_floor("kerb", (0, 4), (1.5, 4), 0.1, (0.5, 0.5, 0.5, 1.0)),))
    world = SimulatedWorld(course, (2 - y, 1 + x, z), (0, 0, 0.5**0.5, 0.5**0.5))
    with contextlib.closing(serve()) as server:
        stage = Stage(server.viser, robot)
        stage.draw(Snapshot(state, setup.settings, world), FLAT, follow=True)
        pointer, eye = Pointer(stage, queue, robot.size), np.array([1.0, -1.0, 1.0])
        for point in ([-0.5, 1.0, 0.1], [0.0, 0.0, 2.0]):  # On the platform, and in the sky.
            ray = (point - eye) / np.linalg.norm(point - eye)
            asyncio.run(pointer.clicked(SimpleNamespace(ray_origin=eye, ray_direction=ray)))
    (order,) = queue.take()
    assert order.name == "walk_to"
    assert [float(part) for part in order.value.split(",")] == pytest.approx([1, 0.5], abs=0.005)
    assert stage.ground_height(1, 0.5) == pytest.approx(0.1)


def test_the_height_map_is_drawn_where_it_is_known_and_a_vast_one_is_thinned():
    with contextlib.closing(serve()) as server:
        ground = Ground(server.viser.scene, 0.3, "/world", "/odom")
        dots = server.viser.scene.get_handle_by_name("/odom/map")
        ground.draw_map(HeightMap([[0.0, np.nan], [np.nan, 0.2]], 0.02, (1, 2)), 0.0)
        assert dots.visible
        assert dots.points == pytest.approx(np.array([[1, 2, 0], [1.02, 2.02, 0.2]]), abs=0.01)
        ground.draw_map(HeightMap(np.zeros((1000, 1000)), 0.02, (0, 0)), 0.0)
        assert 10_000 < len(dots.points) <= 20_000
        ground.draw_map(FLAT, 0.0)
        assert not dots.visible


@pytest.mark.parametrize("suffix", ["stl", "obj", "dae", "glb", "ply"])
def test_a_mesh_is_scaled_mirrored_and_placed_with_its_faces_outward(tmp_path, suffix):
    trimesh = pytest.importorskip("trimesh")
    path = tmp_path / f"pièce 1.{suffix}"
    trimesh.creation.box(bounds=[(0, 0, 0), (100, 200, 300)]).export(path)
    origin = np.eye(4)
    origin[2, 3] = 1.0
    (mesh,) = solid_meshes(Solid("mesh", origin, (0.001, -0.001, 0.001), path, (1, 0, 0, 1)))
    solid = trimesh.Trimesh(mesh.vertices, mesh.faces)
    assert solid.bounds == pytest.approx(np.array([(0, -0.2, 1), (0.1, 0, 1.3)]))
    assert solid.volume == pytest.approx(0.006)
    assert suffix in ("dae", "glb") or mesh.colour == (1, 0, 0, 1)


def test_an_obj_file_saved_on_windows_keeps_its_first_vertex(tmp_path):
    path = tmp_path / "PART.OBJ"
    path.write_bytes(b"\xef\xbb\xbfv 1 0 0\r\nv 0 2 0\r\nv 0 0 3\r\nf 1 2 3\r\n")
    (mesh,) = solid_meshes(Solid("mesh", np.eye(4), (1, 1, 1), path))
    assert mesh.vertices[mesh.faces[0]] == pytest.approx(np.diag([1, 2, 3]))


def test_a_broken_mesh_is_left_out(tmp_path):
    (path := tmp_path / "cut.dae").write_text("<COLLADA><asset>")
    assert solid_meshes(Solid("mesh", np.eye(4), (1, 1, 1), path)) == []
