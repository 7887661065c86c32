"""The browser view without a browser."""

import contextlib
import dataclasses
import socket
import threading
import time
import xml.etree.ElementTree as ET
from urllib.parse import urlsplit

import numpy as np
import pytest

from robocn_ros.cli.main import main
from robocn_ros.core.state import Level, Notice
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.locomotion.command import Mode, Twist
from robocn_ros.machines.loading import load_setup
from robocn_ros.model.description import Solid
from robocn_ros.runtime.arbiter import CommandArbiter
from robocn_ros.viewer import command_queue
from robocn_ros.viewer.charts import charts_html, messages_html, status_html
from robocn_ros.viewer.meshes import solid_meshes
from robocn_ros.viewer.server import Server, is_own_page
from robocn_ros.viewer.session import Session
from robocn_ros.viewer.settings import ViewerSettings
from support.bodies import Exact
from support.browser import until

viser = pytest.importorskip("viser")
ANY_PORT = ViewerSettings(viewer_port=0)


def connect(url, origin):
    from websockets.sync.client import connect

    protocols = [f"viser-v{viser.__version__}"]
    address = url.replace("http", "ws")
    return connect(address, origin=origin, subprotocols=protocols, proxy=None, max_size=None)


@pytest.fixture
def wheel():
    setup = load_setup("walker")
    robot = setup.robot()
    arbiter = CommandArbiter(setup.motion(robot), setup.settings, robot)
    changes = []

    def change(values):
        arbiter.change(arbiter.settings.updated(**values))
        changes.append(values)

    return (
        command_queue.CommandQueue(command_queue.Controls(arbiter, change, lambda paused: None)),
        arbiter,
        changes,
    )


def test_a_twist_lapses_when_its_page_falls_silent_and_then_leaves_cmd_vel_alone(
    wheel, monkeypatch
):
    steering, arbiter, _ = wheel
    steering.steer(Twist(0.1))
    steering.obey()
    assert arbiter.command().twist == Twist(0.1)
    later = time.monotonic() + command_queue.LEASE
    monkeypatch.setattr(command_queue.time, "monotonic", lambda: later)
    steering.obey()
    assert arbiter.command().twist == Twist()
    arbiter.drive(Twist(wz=0.3))
    steering.obey()
    assert arbiter.command().twist == Twist(wz=0.3)


def test_a_dragged_slider_costs_one_change_and_a_refusal_spoils_nothing_else(wheel):
    steering, arbiter, changes = wheel
    for name, value in [("lift", 0.01), ("gait", "gallop"), ("lift", 0.02), ("lift", 0.03)]:
        steering.order(name, lambda controls, values={name: value}: controls.change(values))
    steering.order("posture", lambda controls: controls.arbiter.rest())
    steering.obey()
    assert changes == [{"lift": 0.03}]
    assert "gallop" in steering.refusal
    assert arbiter.command().mode is Mode.REST


def test_names_stay_text_in_the_page():
    name, state = '"><i>&', Exact("biped").at(0)
    for page in (
        status_html(state, name),
        messages_html(name, [Notice(Level.WARN, name, name)]),
        charts_html([state], [name, name], 0.0),
    ):
        tree = ET.fromstring(page)
        assert name in "".join(tree.itertext())
        assert not tree.findall(".//i")


def test_the_chart_has_a_bar_for_each_stance_and_a_gap_in_the_margin_for_each_flight():
    biped = Exact("biped", gait="stride", frequency=1)
    states = [biped.step(time) for time in np.arange(0.01, 2, 0.02)]
    tree = ET.fromstring(charts_html(states, biped.robot.feet, states[-1].time))
    assert len(tree.findall(".//rect[@fill='#268cfa']")) == 4
    assert [line.get("d").count("M") for line in tree.findall(".//path[@fill='none']")] == [4, 4]


def test_it_listens_on_loopback_and_turns_away_another_sites_page():
    from websockets.exceptions import ConnectionClosed

    with contextlib.closing(Server(ANY_PORT)) as server:
        assert server.viser.get_host() == "127.0.0.1"
        with connect(server.url, origin=server.url) as own:
            assert own.recv(timeout=60)
        refused = pytest.raises(ConnectionClosed, match="own page")
        with refused, connect(server.url, origin="http://localhost:1") as other:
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
        with contextlib.closing(Server(ViewerSettings(viewer_port=taken))) as server:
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


def test_in_physics_a_fall_is_shown_as_it_is():
    pytest.importorskip("mujoco")
    with contextlib.closing(Session(load_setup("biped"), ANY_PORT, TrialSettings(payload=80))) as s:
        until(lambda: any(n.topic == "fallen" for n in s.state.notices), "the fall", s.tick)
        assert s.state.base_position[2] < 0.9 * s.robot.hip_height
        assert not s.state.support


@pytest.mark.parametrize("suffix", ["stl", "obj", "dae"])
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
    assert suffix == "dae" or mesh.colour == (1, 0, 0, 1)


def test_an_obj_file_saved_on_windows_keeps_its_first_vertex(tmp_path):
    path = tmp_path / "PART.OBJ"
    path.write_bytes(b"\xef\xbb\xbfv 1 0 0\r\nv 0 2 0\r\nv 0 0 3\r\nf 1 2 3\r\n")
    (mesh,) = solid_meshes(Solid("mesh", np.eye(4), (1, 1, 1), path))
    assert mesh.vertices[mesh.faces[0]] == pytest.approx(np.diag([1, 2, 3]))


def test_a_broken_mesh_is_left_out(tmp_path):
    (path := tmp_path / "cut.dae").write_text("<COLLADA><asset>")
    assert solid_meshes(Solid("mesh", np.eye(4), (1, 1, 1), path)) == []
