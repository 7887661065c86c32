"""What each control does and what the panel then says, over the panel's own connection."""

import contextlib
import json
import math

import pytest

from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.locomotion.command import Mode, Twist
from robocn_ros.machines.loading import load_setup
from robocn_ros.viewer import command_queue, console
from robocn_ros.viewer.session import Session
from robocn_ros.viewer.settings import ViewerSettings
from support.browser import PATIENCE, connect, until

pytest.importorskip("viser")


class Remote:
    """A panel without a browser. The robot's clock runs only in `run` and `until`."""

    def __init__(self, session, stack):
        self.session, self.arbiter, self._stack = session, session.loop.arbiter, stack
        self.socket = stack.enter_context(connect(f"{session.url}/panel", session.url))

    def another(self):
        return Remote(self.session, self._stack)

    def report(self):
        self.socket.send("")
        return json.loads(self.socket.recv(timeout=PATIENCE))

    def order(self, name, target="", value=""):
        self.socket.send(json.dumps([name, target, str(value)]))
        self.report()  # The order has then arrived.
        self.run(0.03)

    def run(self, seconds):
        for _ in range(round(seconds / 0.03)):
            self.session.viewer.obey()
            for _ in range(3):
                self.session.tick()

    def until(self, condition, what, seconds=20):
        for _ in range(round(seconds / 0.3)):
            self.run(0.3)
            if condition():
                return
        pytest.fail(f"never saw {what}: {self.report()['doing']}; {self.messages}")

    def reads(self, name, text):
        self.until(lambda: self.report()[name] == text, text)

    def value(self, label):
        report = self.report()
        return next(x["value"] for x in report["axes"] + report["settings"] if x["label"] == label)

    @property
    def messages(self):
        return " | ".join(message["text"] for message in self.report()["messages"])

    @property
    def twist(self):
        return self.arbiter.command().twist


@pytest.fixture
def view(monkeypatch):
    monkeypatch.setattr(command_queue, "LEASE", PATIENCE)  # A busy machine is not a lost page.
    monkeypatch.setattr(console, "_FITTING", 0.0)
    with contextlib.ExitStack() as stack:

        def start(robot="walker", physics=None, **settings):
            if physics:
                pytest.importorskip("mujoco")
            session = Session(load_setup(robot, settings), ViewerSettings(viewer_port=0), physics)
            stack.callback(session.close)
            remote = Remote(session, stack)
            remote.run(0.09)
            return remote

        yield start


def test_the_sliders_show_cruise_and_go_follows_the_cruise_that_is_in_force(view):
    page = view(cruise=[0.08, 0, 0.1])
    assert (page.report()["doing"], page.report()["commander"]) == (
        "walking",
        "commanded by cruise",
    )
    assert (page.value("Forward"), page.value("Turn")) == (0.08, 0.1)
    page.order("nudge", "vx", 1)
    assert page.twist.vx > 0.08
    assert page.twist.wz == 0.1
    page.order("type", value=" gait := trot  cruise:=[0.16, 0, 0] ")
    page.order("stand")
    page.order("go")
    page.run(1)
    assert (page.twist, page.arbiter.settings.gait) == (Twist(0.16), "trot")
    page.order("stop")
    page.order("reset_settings")
    assert (page.twist, page.arbiter.settings.gait) == (Twist(), "walk")


def test_a_box_shows_what_is_in_force_and_a_bad_value_changes_nothing(view):
    page = view()
    page.order("steer", "vx", 50)
    limit = page.session.loop.motion.mobility().speeds.vx
    assert limit - 0.011 < page.value("Forward") == page.twist.vx <= limit
    before = page.twist
    for text in ("", "nan", "1e999"):
        page.order("steer", "vx", text)
        assert "Refused: the value must be a number" in page.messages
    page.order("steer", "_replace", 1)
    assert "reload" in page.messages
    assert page.twist == before

    page.order("set", "lift", 0.25)
    page.run(0.06)
    fitted = page.session.loop.motion.resolved(page.arbiter.settings)["lift"]
    assert page.value("lift") == pytest.approx(fitted, rel=1e-3)
    assert fitted < 0.2
    page.order("set", "height", 230)
    assert "write 0.23" in page.messages
    assert "write 0.23" not in page.another().messages


def test_stop_leaves_a_resting_robot_down_and_steering_gets_it_up(view):
    page = view()
    page.order("rest")
    page.reads("doing", "resting")
    page.order("stop")
    page.run(0.3)
    assert page.arbiter.command().mode is Mode.REST
    start = page.session.state.footprint
    page.order("steer", "vx", 0.1)
    page.until(lambda: math.dist(page.session.state.footprint[:2], start[:2]) > 0.1, "it to walk")


def test_of_two_pages_the_last_steers_and_only_its_going_stops_the_robot(view):
    first = view()
    second, third = first.another(), first.another()
    third.order("steer", "vx", 0.05)
    first.order("stick", value="0.5,0,0")
    second.order("stick", value="-0.5,0,0")
    first.order("let_go")
    third.socket.close()
    first.run(1)
    assert first.twist.vx < 0
    assert first.report()["commander"] == "commanded by another page"
    assert second.report()["commander"] == "commanded by this page"
    second.socket.close()
    until(lambda: first.twist == Twist(), "the stop", lambda: first.run(0.03))
    first.reads("commander", "commanded by nobody")


def test_a_page_gives_way_to_cmd_vel_and_to_a_service_and_stays_silent_after(view):
    page = view()
    page.order("steer", "vx", 0.1)
    page.arbiter.drive(Twist(wz=0.3))
    page.run(0.09)
    assert (page.twist, page.report()["commander"]) == (Twist(wz=0.3), "commanded by cmd_vel")
    page.order("steer", "vx", 0.1)
    assert page.twist == Twist(0.1)
    page.arbiter.stand()
    page.run(1)
    assert page.twist == Twist()


def test_a_goal_and_a_gesture_show_as_tasks_and_stop_ends_them(view):
    page = view(cruise=[0, 0, 0])
    page.order("walk_to", value="1,0.5")
    page.run(0.3)
    assert (page.report()["commander"], page.arbiter.task.goal) == ("on a task: walk to", (1, 0.5))
    page.order("stop")
    page.reads("commander", "commanded by nobody")
    page.order("sit")
    page.until(lambda: page.arbiter.task.succeeded, "it to sit")
    page.order("stop")
    page.run(0.3)
    assert page.report()["doing"] == "gesturing"
    page.order("set", "gait", "stand")
    page.order("walk_to", value="1,0.5")
    page.until(lambda: "gait stand goes nowhere" in page.messages, "the reason")


def test_phase_replays_a_walk_and_says_why_it_cannot_in_a_stand(view):
    page = view(cruise=[0, 0, 0])
    page.order("phase", value=0.5)
    assert "the robot is still" in page.messages
    assert not page.report()["pause"]
    page.order("steer", "vx", 0.1)
    page.run(3)
    for phase in (0.5, 0.2):
        page.order("phase", value=phase)
        assert float(page.report()["figures"]["phase"]) == pytest.approx(phase, abs=0.03)
    assert page.report()["doing"] == "walking, paused"


def test_stop_stops_a_hopper_and_go_starts_it(view):
    page = view("hopper")
    page.order("stop")
    page.reads("doing", "standing")
    page.order("go")
    page.reads("doing", "moving")


def test_the_spine_offers_sidewind_only_with_the_joints_and_its_advice_can_be_followed(view):
    page = view("spine")
    assert "sidewind" not in [button["label"] for button in page.report()["gaits"]]
    for words in ("gait:=sidewind", "lift:=0.01"):
        page.order("type", value=words)
        assert "start it with" in page.messages
    page = view("spine", lift=0.01)
    page.order("set", "gait", "sidewind")
    assert page.report()["figures"]["gait"] == "sidewind"


def test_a_shove_fells_it_and_restart_stands_it_at_the_start(view):
    page = view(physics=TrialSettings())
    page.run(0.6)
    page.order("shove", value="0,4")
    page.reads("doing", "fallen")
    assert page.report()["figures"]["margin"] == "off its feet"
    assert "~/" not in page.messages
    page.order("steer", "vx", 0.1)
    assert "press Stand" in page.messages
    assert page.session.world().base_position[1] > 0.2
    page.order("restart")
    page.run(2)
    assert page.report()["doing"] == "standing"
    assert math.hypot(*page.session.world().base_position[:2]) < 0.03


def test_torque_motors_are_steered_in_physics(view):
    page = view(physics=TrialSettings(senses="torque"), control="torque", cruise=[0, 0, 0])
    page.order("steer", "vx", 0.3)
    page.until(lambda: page.session.world().base_position[0] > 0.2, "it to walk")
    assert page.session.state.motors.impedance
    assert page.report()["doing"] == "walking"


def test_a_wall_shows_as_blocked(view):
    page = view(physics=TrialSettings(terrain="kerb", terrain_height=0.6), cruise=[0.25, 0, 0])
    page.reads("doing", "blocked")
    assert page.report()["alarm"]
