"""Tasks, the client and the gamepad, on a running node."""

import math
import signal
import sys

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, TransformStamped, Twist
from nav_msgs.msg import Odometry, Path
from sensor_msgs.msg import Joy
from std_msgs.msg import Header, String
from tf2_msgs.msg import TFMessage

from robocn_ros import Client
from support.manual import examples

pytestmark = pytest.mark.ros


def pose(x, y, yaw=0.0, frame="odom"):
    turn = Quaternion(z=math.sin(yaw / 2), w=math.cos(yaw / 2))
    place = Pose(position=Point(x=x, y=y), orientation=turn)
    return PoseStamped(header=Header(frame_id=frame), pose=place)


class Robot:
    """A walker whose clock runs at four times real time."""

    def __init__(self, graph, speed=4.0, **parameters):
        self.graph, self.name = graph, f"/{graph.namespace}/walker"
        self.process = graph.start("walker", use_sim_time=True, rate=25, **parameters)
        graph.start("clock", speed=speed, rate=25)
        self.odom = graph.record(Odometry, "odom")
        self.statuses = graph.record(DiagnosticStatus, "walker/task_status", latched=True)
        graph.more(self.odom)
        self._publishers = {}

    def send(self, topic, message):
        if topic not in self._publishers:
            self._publishers[topic] = self.graph.publisher(type(message), topic)
        self._publishers[topic].publish(message)

    def outcome(self, topic, message, **options):
        """The next status that is not "running", and its detail."""
        seen = len(self.statuses)
        self.send(topic, message)
        (status, *_) = self.graph.until(
            lambda: [each for each in self.statuses[seen:] if each.message != "running"], **options
        )
        return status.message, status.values[0].value

    def place(self):
        body = self.graph.more(self.odom)[-1].pose.pose
        return (
            body.position.x,
            body.position.y,
            2 * math.atan2(body.orientation.z, body.orientation.w),
        )


def test_goals_and_paths_are_walked_in_their_frames_or_refused_with_the_cause(graph):
    robot = Robot(graph)
    assert robot.outcome("walker/goal_pose", pose(0.2, 0.1, 0.3)) == ("succeeded", "")
    assert robot.place() == pytest.approx((0.2, 0.1, 0.3), abs=0.02)
    assert [(each.name, each.message) for each in robot.statuses] == [
        ("walk_to", "running"),
        ("walk_to", "succeeded"),
    ]

    path = Path(poses=[pose(0.1, 0.0, frame="base_footprint"), pose(0.1, 0.1, -0.3, "")])
    assert robot.outcome("walker/path", path)[0] == "succeeded"
    assert robot.place() == pytest.approx((0.266, 0.225, 0.0), abs=0.03)

    localised = TransformStamped(header=Header(frame_id="map"), child_frame_id="odom")
    localised.transform.translation.x = 5.0
    localised.transform.rotation = pose(0.0, 0.0, math.pi / 2).pose.orientation
    tf = graph.node.create_publisher(TFMessage, "tf", 10)
    localise = {"meanwhile": lambda: tf.publish(TFMessage(transforms=[localised]))}
    goal = pose(4.9, 0.3, math.pi / 2, "map")
    assert robot.outcome("walker/goal_pose", goal, **localise)[0] == "succeeded"
    assert robot.place() == pytest.approx((0.3, 0.1, 0.0), abs=0.02)

    robot.send("walker/task", String(data="wait: 1000"))
    graph.until(lambda: robot.statuses[-1].name == "wait")
    for topic, message, cause in [
        ("goal_pose", pose(math.nan, 0.0), "not finite"),
        ("goal_pose", pose(1.0, 0.0, frame="moon"), "'moon' is unknown"),
        ("path", Path(), "from 1 to"),
        ("path", Path(header=Header(frame_id="map"), poses=[pose(1.0, 0.0)]), "one frame"),
        ("task", String(data="sitt"), "did you mean sit"),
        ("task", String(data="wave: paw"), "front_left_foot"),
    ]:
        status, detail = robot.outcome(f"walker/{topic}", message)
        assert status == "refused" and cause in detail
    stop = {"meanwhile": lambda: robot.send("cmd_vel", Twist())}
    assert robot.outcome("cmd_vel", Twist(), **stop) == ("cancelled", "cmd_vel took over")


def test_the_manuals_client_runs_and_ctrl_c_stops_the_robot(graph, tmp_path):
    robot = Robot(graph, speed=8.0, enable_stamped_cmd_vel=True)
    (example,) = [code for code in examples("tasks.md", "python") if "Client" in code]
    script = graph.spawn(sys.executable, "-c", example.replace('"walker"', repr(robot.name)))
    graph.until(lambda: not script.alive, "the script to end", timeout=180)
    assert script.process.returncode == 0 and "succeeded" in script.output

    with Client(robot.name) as client:
        assert client.set(gait="trot").succeeded
        assert graph.get("walker", "gait") == "trot"
        with pytest.raises(ValueError, match="gait"):
            client.set(gait="gallop")
        assert client.reach("front_left_foot", 2.0, 0.0, 0.0).reason == "out of reach"
        (tmp_path / "bow.yaml").write_text(
            "version: 1\nsteps:\n  - sit\n  - reach: [hind_left_foot, 3, 0, 0]\n"
        )
        assert "bow.yaml:4" in client.run(tmp_path / "bow.yaml").detail
        start = robot.place()
        graph.until(
            lambda: math.dist(robot.place(), start) > 0.1, meanwhile=lambda: client.drive(0.1)
        )

    far = f"from robocn_ros import Client; Client({robot.name!r}).walk(100)"
    script = graph.spawn(sys.executable, "-c", far)
    graph.until(
        lambda: (robot.statuses[-1].name, robot.statuses[-1].message) == ("walk", "running")
    )
    script.stop(signal.SIGINT)
    graph.until(lambda: ("walk", "cancelled") in [(s.name, s.message) for s in robot.statuses[-3:]])


def test_a_client_of_no_node_says_so():
    with pytest.raises(TimeoutError, match="/nobody is not running"):
        Client("nobody", timeout=0.1)


def test_the_node_runs_a_routine_and_then_obeys_a_gamepad(graph, tmp_path):
    routine = tmp_path / "bow.yaml"
    routine.write_text("version: 1\nsteps: [sit, stand]\n")
    robot = Robot(graph, speed=2.0, routine=str(routine), gamepad=True)
    graph.until(lambda: robot.statuses and robot.statuses[-1].message != "running")
    assert (robot.statuses[-1].name, robot.statuses[-1].message) == ("bow", "succeeded")

    def hold(*buttons):
        message = Joy(axes=[0.0, 1.0] + [0.0] * 4, buttons=[int(n in buttons) for n in range(21)])
        return {"meanwhile": lambda: robot.send("joy", message)}

    graph.until(lambda: robot.odom[-1].pose.pose.position.x > 0.1, "a walk", **hold(9))
    graph.until(lambda: graph.get("walker", "gait") == "trot", **hold(9, 6))
    short = {"meanwhile": lambda: robot.send("joy", Joy(axes=[0.0], buttons=[1]))}
    graph.until(lambda: "set gamepad_mapping" in robot.process.output, "a warning", **short)
