import itertools
import math
import re

import pytest
from geometry_msgs.msg import Twist, Vector3
from nav_msgs.msg import Odometry
from std_msgs.msg import Float64

from support.browser import Page, chromium
from support.robot_files import file_of

pytestmark = [pytest.mark.ros, pytest.mark.slow]
pytest.importorskip("viser")


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def serve(graph, *arguments):
    child = graph.run(*arguments, "viewer:=true", "viewer_port:=0")
    graph.logged(child, "in a browser")
    return child, re.search(r"http://127\.0\.0\.1:\d+", child.output)[0]


def test_a_page_sets_parameters_pauses_the_clock_and_scrubs_the_published_phase(graph, browser):
    child, url = serve(graph, "walker", "smooth:=false")
    page = Page(browser, url)

    page.press("creep")
    page.until(lambda: graph.get("walker", "gait") == "creep", "the parameter")
    page.enter("Any setting", "femur:=0.2")
    page.reads("messages", "femur: is read at the start")
    assert graph.set("walker", "lift", 0.01).successful
    page.until(lambda: page.value("lift") == 0.01, "the slider to follow")

    assert graph.set("clock", "speed", 0.5).successful
    page.enter("Phase", 0.37)
    page.until(lambda: graph.get("clock", "speed") == 0, "the clock to stop")
    page.until(lambda: page.text("phase") == "0.37", "the phase")
    assert "femur" not in page.text("messages")
    phases = graph.record(Float64, "phase")
    nudge = itertools.cycle([0.02, 0.03])  # A paused node publishes when a setting changes.
    page.until(lambda: graph.set("walker", "lift", next(nudge)) and phases, "a message")
    assert phases[-1].data == pytest.approx(0.37)
    page.input("Pause").click()
    page.until(lambda: graph.get("clock", "speed") == 0.5, "the clock to go on")
    page.close()
    assert child.stop() == 0
    assert "Traceback" not in child.output


def test_two_pages_steer_shove_and_restart_a_users_robot_in_physics(graph, browser, tmp_path):
    pytest.importorskip("mujoco")
    urdf = file_of("tutorial_dog", tmp_path)
    child, url = serve(graph, str(urdf), "sim:=mujoco", "terrain:=kerb", "cruise:=[0,0,0]")
    shoves = graph.record(Vector3, "shove")
    first = Page(browser, url)
    second = Page(browser, url, sharpness=0.2, scene=True)

    second.reads("help", "shove")
    second.until(lambda: second.pictures().std() > 5, "the picture")

    def has_shoved():
        second.drag((0.5, 0.46), (0.54, 0.46))
        graph.spin_for(0.5)
        return shoves

    second.until(has_shoved, "the shove")
    assert shoves[0].x > 0
    second.tab.mouse.click(*second.scene_point(0.7, 0.4))
    first.reads("commander", "on a task: walk to")
    second.hide_scene()

    def is_steered():
        if first.text("commander") != "commanded by this page":
            first.enter("Forward", -0.05, delay=100)
        return first.numbers("place")[0] < -0.05 and "another page" in second.text("commander")

    first.until(is_steered, "it to back away")
    first.press("trot")
    second.tab.keyboard.press("x", delay=100)
    first.reads("doing", "standing")

    first.press("Restart")
    second.until(lambda: math.hypot(*second.numbers("place")) < 0.02, "the estimate to start again")
    pose = graph.more(graph.record(Odometry, "ground_truth"))[-1].pose.pose
    assert math.hypot(pose.position.x, pose.position.y) < 0.04

    cmd_vel = graph.publisher(Twist, "cmd_vel")
    turning = Twist(angular=Vector3(z=0.2))
    first.until(lambda: cmd_vel.publish(turning) or "cmd_vel" in first.text("commander"), "cmd_vel")
    first.close()
    second.close()
    assert child.stop() == 0
    assert "Traceback" not in child.output
