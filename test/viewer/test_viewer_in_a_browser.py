"""The page in Chromium, used with keys, a mouse and a thumb as a person would use them."""

import contextlib
import re
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.locomotion.command import Twist
from robocn_ros.machines.loading import load_setup
from robocn_ros.viewer import command_queue
from robocn_ros.viewer.session import Session
from robocn_ros.viewer.settings import ViewerSettings
from support.browser import PATIENCE, Cable, Page, chromium, until

pytest.importorskip("viser")
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@contextlib.contextmanager
def running(robot="walker", physics=None, **settings):
    """A session, which lists in `asked` each twist and height that it was ever to follow."""
    setup, stop = load_setup(robot, {"rate": 50, **settings}), threading.Event()
    with contextlib.closing(Session(setup, ViewerSettings(viewer_port=0), physics)) as session:
        obey, session.asked = session.viewer.obey, []

        def obey_and_note():
            obey()
            command = session.loop.arbiter.command()
            session.asked.append((command.twist, getattr(command.settings, "height", None)))

        session.viewer.obey = obey_and_note
        ticking = threading.Thread(target=session.run, args=[stop])
        ticking.start()
        try:
            yield session
        finally:
            stop.set()
            ticking.join()


@pytest.fixture
def view(browser, monkeypatch):
    monkeypatch.setattr(command_queue, "LEASE", PATIENCE)  # A busy machine is not a lost page.
    with contextlib.ExitStack() as stack:

        def start(robot="walker", physics=None, page=None, **settings):
            session = stack.enter_context(running(robot, physics, **settings))
            opened = Page(browser, session.url, **(page or {}))
            stack.callback(opened.close)
            return session, opened

        yield start


def twist(session):
    return session.loop.arbiter.command().twist


def extent(mask):
    """The left, right, top and bottom of what is true in a picture, as fractions."""
    rows, columns = np.nonzero(mask)
    height, width = mask.shape
    return columns.min() / width, columns.max() / width, rows.min() / height, rows.max() / height


def dark(pictures):
    return pictures.max(axis=-1) < 70


def blue(pictures):
    return (pictures[..., 2] > pictures[..., 0] + 80) & (pictures[..., 2] > pictures[..., 1] + 25)


def test_held_keys_steer_and_leave_the_robot_and_its_overlays_in_the_picture(view):
    session, page = view(page={"scene": True, "sharpness": 0.7, "height": 320})
    page.until(lambda: dark(page.pictures()).sum() > 50, "the robot")
    start = twist(session)
    for key in "wwwqa":
        page.tab.keyboard.press(key, delay=100)
    page.tab.keyboard.press("e", delay=1000)
    page.until(lambda: twist(session).wz > start.wz and not twist(session).vy, "the keys")
    assert twist(session).vx > start.vx + 0.02
    pictures = page.pictures(12)
    assert len({picture.tobytes() for picture in pictures}) > 3
    for picture in pictures:
        left, right, top, bottom = extent(dark(picture))
        assert 0.05 < left < 0.5 < right < 0.95
        assert 0.05 < top < 0.5 < bottom < 0.95
    # At an instant, the legs and the labels can hide every load arrow.
    assert sum(blue(picture[len(picture) // 2 :]).any() for picture in pictures) >= 11


def test_what_is_typed_key_by_key_counts_whole_and_x_stops_from_every_control(view):
    session, page = view(cruise=[0.08, 0, 0])
    for delay, speed, height in [(0, -0.1, 0.21), (150, 0.05, 0.22), (450, -0.1, 0.2)]:
        page.enter("Forward", speed, delay)
        page.enter("height", height, delay)
        wanted = (Twist(speed), height)
        page.until(lambda wanted=wanted: session.asked[-1] == wanted, "the typed values")
        page.until(lambda height=height: page.value("height") == height, "the box")
    assert {each.vx for each, _ in session.asked} == {0.08, -0.1, 0.05}
    assert {each for _, each in session.asked} == {None, 0.21, 0.22, 0.2}

    for use in (
        lambda: page.press("trot"),
        page.input("Follow").click,
        page.input("Pause").click,
        page.input("Pause").click,
        page.input("Turn slider").focus,
        page.input("lift").focus,
        lambda: page.type("Forward", "0.12"),
        page.input("Any setting").focus,
    ):
        page.press("Go")
        page.until(lambda: any(twist(session)), "it to go")
        use()
        page.tab.keyboard.press("x", delay=100)
        page.until(lambda: not any(twist(session)), "the stop")
    page.enter("Any setting", "<b>:=1")
    page.reads("messages", "<b>: no such setting")
    assert (twist(session), page.text("gait")) == (Twist(), "trot")
    assert 0.12 not in {each.vx for each, _ in session.asked}
    page.tab.locator("#robocn-messages .ERROR button").click()
    page.until(lambda: "no such setting" not in page.text("messages"), "it to be dismissed")


def test_on_a_phone_a_thumb_steers_and_the_controls_leave_the_scene_clear(view):
    phone = {"width": 390, "height": 700, "has_touch": True, "is_mobile": True}
    session, page = view(page=phone, cruise=[0, 0, 0])
    stick = page.tab.locator("#robocn-stick").bounding_box()
    assert 330 < page.tab.locator("#robocn-panel").bounding_box()["y"] < stick["y"]
    assert stick["y"] + stick["height"] < 700
    for control in page.tab.locator("#robocn-panel :is(button, [type=range])").all():
        assert min(control.bounding_box()[side] for side in ("width", "height")) >= 44

    device = page.tab.context.new_cdp_session(page.tab)
    x, y = stick["x"] + stick["width"] / 2, stick["y"] + stick["height"] / 2
    for ending in ("touchEnd", "touchCancel"):
        for kind, points in [("touchStart", (x, y)), ("touchMove", (x - 30, y - 200))]:
            touch = {"type": kind, "touchPoints": [dict(zip("xy", points, strict=True))]}
            device.send("Input.dispatchTouchEvent", touch)
        page.until(lambda: twist(session).vx > 0.05, "the thumb to steer")
        device.send("Input.dispatchTouchEvent", {"type": ending, "touchPoints": []})
        page.until(lambda: not any(twist(session)), "it to let go")


def test_the_hopper_stays_in_the_picture(view):
    session, page = view("hopper", page={"scene": True, "sharpness": 0.4}, height=0.5)
    page.until(lambda: session.state.base_position[2] > 0.55, "a high hop")
    page.input("Pause").click()
    page.reads("doing", "paused")
    heights = {}
    for phase in (0.1, 0.35, 0.6, 0.85):
        page.enter("Phase", phase)
        page.until(lambda phase=phase: abs(page.numbers("phase")[0] - phase) < 0.04, "the replay")
        picture = page.pictures(4)[-1]
        heights[phase] = extent(picture[..., 0] > picture[..., 2] + 60)[2:]  # Its orange parts.
    assert 0.03 < np.min(list(heights.values())) < 0.45 < np.max(list(heights.values())) < 0.97


def test_in_physics_a_drag_shoves_and_a_click_sends_it_there(view):
    pytest.importorskip("mujoco")
    options = {"scene": True, "sharpness": 0.25}
    session, page = view(physics=TrialSettings(), page=options, cruise=[0, 0, 0])
    shoves = []
    session.shove = lambda *velocity: shoves.append(velocity)
    page.until(lambda: dark(page.pictures()).sum() > 10, "the robot")
    page.drag((0.5, 0.4), (0.7, 0.4))
    page.until(lambda: shoves, "the shove")
    # The camera is ahead of the robot and to its right.
    assert np.array(shoves[0]) / np.hypot(*shoves[0]) == pytest.approx([0.79, 0.61], abs=0.1)
    assert session.loop.arbiter.task is None
    page.tab.mouse.click(*page.scene_point(0.9, 0.7))
    page.reads("commander", "walk to")
    x, y = page.until(lambda: session.loop.arbiter.task.goal, "the goal")
    assert 0.3 < x < 0.7
    assert abs(y) < 0.3


def test_the_command_serves_only_its_own_page_and_ends_cleanly(browser):
    command = [sys.executable, "-m", "robocn_ros", "view", "cruise:=[0,0,0]", "viewer_port:=0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            page = Page(
                browser, re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]
            )
            assert (page.text("doing"), page.numbers("place")) == ("standing", [0, 0])
            assert (page.hosts(), page.errors) == ({"127.0.0.1"}, [])
            process.send_signal(signal.SIGINT)
            assert (process.communicate(timeout=PATIENCE)[0], process.returncode) == ("", 0)
            page.reads("doing", "no connection")
            page.tab.close()
        finally:
            process.kill()


def test_the_robot_stands_when_the_link_to_its_page_dies_without_a_word(browser):
    with running(cruise=[0, 0, 0]) as session, contextlib.closing(Cable(session.url)) as cable:
        page = Page(browser, cable.url)

        def is_under_way():
            if not any(twist(session)):  # On a busy machine, a ping may have come too late.
                page.enter("Forward", 0.1)
            return session.state.footprint[0] > 0.1 and any(twist(session))

        page.until(is_under_way, "it to walk")
        cable.cut()
        cut = len(session.asked)
        until(lambda: not any(twist(session)), "the order to stop")
        assert sum(any(each) for each, _ in session.asked[cut:]) < 2 * 30  # Calls of `obey`.
        until(lambda: session.state.settled, "the robot to stand")
        page.reads("doing", "no connection")
        page.tab.close()
