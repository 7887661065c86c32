"""`robocn view`, as a process of its own, driven through its page."""

import contextlib
import re
import signal
import subprocess
import sys
import threading

import pytest

from robocn_ros.machines.loading import load_setup
from robocn_ros.viewer.session import Session
from robocn_ros.viewer.settings import ViewerSettings
from support.browser import Cable, Page, chromium, until

pytest.importorskip("viser")


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@contextlib.contextmanager
def viewing(*arguments):
    command = [sys.executable, "-m", "robocn_ros", "view", *arguments, "viewer_port:=0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            line = process.stdout.readline()
            url = re.search(r"http://127\.0\.0\.1:\d+", line)
            assert url, line
            yield url[0]
            process.send_signal(signal.SIGINT)
            assert (process.communicate(timeout=60)[0], process.returncode) == ("", 0)
        finally:
            process.kill()


def is_still(page):
    """Whether the chart shows all four feet down for the last two seconds."""
    return page.tab.evaluate(
        """() => [...document.querySelectorAll('#robocn-charts rect[fill="#268cfa"]')]
            .filter(bar => bar.x.baseVal.value < 200
                && bar.x.baseVal.value + bar.width.baseVal.value > 295).length == 4"""
    )


def test_a_page_changes_gait_steers_is_told_of_a_refusal_and_stops_the_robot_by_leaving(browser):
    with viewing("walker", "cruise:=[0,0,0]") as url:
        page = Page(browser, url)
        assert (page.text("gait"), page.numbers("place")) == ("walk", [0, 0])

        page.choose("Gait", "trot")
        page.until(lambda: page.text("gait") == "trot", "the trot")
        page.enter("Any setting", "height:=230")
        page.until(lambda: "write 0.23" in page.text("messages"), "the reason")
        page.enter("Forward", -0.2)
        page.until(lambda: page.numbers("place")[0] < -0.1, "the robot to back away")
        assert not is_still(page)
        assert not page.errors
        assert page.hosts() == {"127.0.0.1"}

        page.tab.close()
        later = Page(browser, url)
        later.until(lambda: is_still(later), "the robot to stand")
        assert later.value("Forward") == "0"
        later.tab.close()


@pytest.mark.slow
def test_keys_rest_pause_and_replay_work_in_physics(browser):
    pytest.importorskip("mujoco")
    with viewing("walker", "sim:=mujoco", "cruise:=[0.1,0,0]") as url:
        page = Page(browser, url)
        start = page.numbers("place")[1]
        for _ in range(2):
            page.tab.keyboard.press("q")
        page.until(lambda: page.numbers("place")[1] > start + 0.1, "the robot to sidestep")

        page.enter("Phase", 0.5)
        page.until(lambda: abs(page.numbers("phase")[0] - 0.5) < 0.03, "the replay")
        page.until(page.input("Pause").is_checked, "the pause")
        page.enter("Phase", 0.2)
        page.until(lambda: abs(page.numbers("phase")[0] - 0.2) < 0.03, "the replay")

        page.input("Pause").click()
        page.press("Rest")
        page.until(lambda: is_still(page), "the robot to stop")
        start = page.numbers("place")[0]
        page.press("Go")
        page.until(lambda: page.numbers("place")[0] > start + 0.05, "the robot to get up and go")
        page.press("Restart")
        page.until(lambda: abs(page.numbers("place")[1]) < 0.03, "the restart")
        assert not page.errors
        page.tab.close()


@pytest.mark.slow
def test_the_robot_stands_when_the_link_to_its_page_dies_without_a_word(browser):
    setup, stop = load_setup("walker", {"cruise": [0, 0, 0]}), threading.Event()
    with contextlib.ExitStack() as stack:
        session = Session(setup, ViewerSettings(viewer_port=0))
        stack.callback(session.close)
        ticking = threading.Thread(target=session.run, args=[stop])
        ticking.start()
        stack.callback(ticking.join)
        stack.callback(stop.set)
        cable = stack.enter_context(contextlib.closing(Cable(session.url)))
        page = Page(browser, cable.url)
        stack.callback(page.tab.close)
        page.enter("Forward", 0.1)
        page.until(lambda: session.state.footprint[0] > 0.25, "it to walk on unattended")

        cable.cut()
        cut = session.state.time
        until(lambda: not any(session.arbiter.command().twist), "the order to stop")
        assert session.state.time - cut < 2
        until(lambda: session.state.settled, "the robot to stand")
