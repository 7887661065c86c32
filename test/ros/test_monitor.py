"""The monitor, and a machine's measured margins, over DDS with sensors that the test publishes."""

import math

import numpy as np
import pinocchio as pin
import pytest
from geometry_msgs.msg import PolygonStamped
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Float64, Float64MultiArray, String
from visualization_msgs.msg import Marker, MarkerArray

from robocn_ros.core.errors import SettingsError
from robocn_ros.ros.io.qos import LATCHED
from robocn_ros.ros.launch.monitor import monitor_bringup
from support.plane import brute_force_margin
from support.poses import standing_geometry
from support.robot_files import published_file, robot_of, urdf_of
from support.ros_messages import Diagnosed, rviz_complaints

pytestmark = pytest.mark.ros

LEGS = ("FL", "FR", "RL", "RR")
FEET = [f"{leg}_foot" for leg in LEGS]
WARN, ERROR = b"\x01", b"\x02"


def a1_pose(*lifted):
    return {
        f"{leg}_{joint}_joint": position * (1.3 if leg in lifted else 1.0)
        for leg in LEGS
        for joint, position in (("hip", 0.0), ("thigh", 0.8), ("calf", -1.6))
    }


def a1_margin(pose, *lifted, roll=0.0):
    com, feet = standing_geometry(urdf_of("a1"), pose, pose.values(), FEET)
    turn = pin.rpy.rpyToMatrix(roll, 0, 0)
    feet = [
        turn @ (foot - (0, 0, 0.02))
        for foot, leg in zip(feet, LEGS, strict=True)
        if leg not in lifted
    ]
    return brute_force_margin(tuple((turn @ com)[:2]), [tuple(foot[:2]) for foot in feet])


def rolled(roll, frame=""):
    imu = Imu()
    imu.header.frame_id = frame
    imu.orientation.x, imu.orientation.w = math.sin(roll / 2), math.cos(roll / 2)
    felt = imu.linear_acceleration
    felt.y, felt.z = 9.81 * math.sin(roll), 9.81 * math.cos(roll)
    return imu


class Rig:
    """Plays a robot's sensors, and records what the node makes of them."""

    def __init__(self, graph):
        self.graph, self.diagnosed = graph, Diagnosed(graph)
        self.joints, self.imu, self.forces = [], None, None
        create = graph.node.create_publisher
        self.description = create(String, "robot_description", LATCHED)
        self._joints = create(JointState, "joint_states", 10)
        self._imu = create(Imu, "imu/data", 10)
        self._forces = create(Float64MultiArray, "foot_forces", 10)
        self.margins = graph.record(Float64, "stability/margin")
        self.polygons = graph.record(PolygonStamped, "support_polygon")
        self.loads = graph.record(Float64MultiArray, "foot_loads")
        self.markers = graph.record(MarkerArray, "markers")

    def play(self):
        for part in self.joints:
            self._joints.publish(JointState(name=list(part), position=list(part.values())))
        if self.imu:
            self._imu.publish(self.imu)
        if self.forces:
            self._forces.publish(Float64MultiArray(data=self.forces))

    def until(self, messages, holds, what):
        start = len(messages)
        found = lambda: next(filter(holds, messages[start:]), None)  # noqa: E731
        return self.graph.until(found, what, meanwhile=self.play)

    def margin_becomes(self, metres):
        self.until(self.margins, lambda m: abs(m.data - metres) < 5e-4, f"a margin of {metres}")

    def says(self, text):
        return self.diagnosed.says(text, meanwhile=self.play)


def test_the_monitor_follows_an_a1(graph):
    rig, urdf = Rig(graph), urdf_of("a1")
    graph.start("monitor", margin_patience=0.2)
    graph.reach("monitor")
    assert rig.says("start robot_state_publisher").level == WARN
    rig.description.publish(String(data=urdf))

    # A message for each leg, back to front, with a joint that is not the robot's. One is late.
    pose = a1_pose()
    legs = [{n: pose[n] for n in reversed(pose) if n.startswith(leg)} for leg in reversed(LEGS)]
    rig.joints = [*legs[:3], {"gripper": 1.0}]
    rig.says("to report FL_hip_joint, FL_thigh_joint, FL_calf_joint")
    assert not rig.margins
    rig.joints.append(legs[3])
    rig.margin_becomes(a1_margin(pose))
    polygon = rig.until(rig.polygons, bool, "a polygon")
    _, feet = standing_geometry(urdf, pose, pose.values(), FEET)
    corners = sorted((p.y > 0, p.x, p.y, p.z) for p in polygon.polygon.points)
    under_feet = sorted((y > 0, x, y, z - 0.02) for x, y, z in feet)
    assert polygon.header.frame_id == robot_of("a1").root_link
    assert np.array(corners) == pytest.approx(np.array(under_feet), abs=5e-4)
    markers = rig.until(rig.markers, lambda array: len(array.markers) > 5, "markers")
    assert rviz_complaints(markers) == []
    edge = next(m for m in markers.markers if m.ns == "support" and m.type == Marker.LINE_STRIP)
    assert edge.header.frame_id == polygon.header.frame_id
    assert edge.points[0].z == pytest.approx(under_feet[0][3], abs=3e-3)

    rig.joints = [a1_pose("RL")]
    rig.margin_becomes(a1_margin(a1_pose("RL"), "RL"))
    rig.until(rig.loads, lambda m: m.data[2] == 0 and sum(m.data) > 0.99, "no load on RL")
    rig.joints = [a1_pose("FL", "RR")]
    rig.until(rig.polygons, lambda m: len(m.polygon.points) == 2, "a diagonal")

    rig.joints, rig.imu = [pose], rolled(0.55, "imu_link")
    assert a1_margin(pose, roll=0.55) < 0
    rig.margin_becomes(a1_margin(pose, roll=0.55))
    assert rig.says("close to tipping").level == WARN
    rig.until(graph.record(Float64, "stability/tip_angle"), lambda m: m.data < 0, "the angle")

    rig.imu, rig.forces = None, [60.0, 0.0, 30.0, 30.0]
    rig.until(rig.loads, lambda m: list(m.data) == [0.5, 0, 0.25, 0.25], "the measured loads")
    rig.forces = [0.0] * 4
    rig.margin_becomes(-1)

    published = graph.node.get_publisher_names_and_types_by_node("monitor", f"/{graph.namespace}")
    assert {name.removeprefix(f"/{graph.namespace}") for name, _ in published} == {
        *(f"/stability/{name}" for name in ("margin", "zmp_margin", "tip_angle", "ground_force")),
        *("/support_polygon", "/foot_loads", "/markers", "/diagnostics"),
        *("/monitor/transition_event", "/rosout", "/parameter_events"),
    }

    rig.joints = []
    rig.until(rig.markers, lambda a: {m.action for m in a.markers} == {Marker.DELETE}, "no markers")


@pytest.mark.slow
def test_the_monitor_outlives_a_bad_description_and_a_new_robot(graph):
    rig = Rig(graph)
    rig.description.publish(String(data="<robot name='cut'><link"))
    graph.start("monitor")
    graph.reach("monitor")
    assert rig.says("see robot_description").level == ERROR
    for name in ("pocket_dog", "round_hexapod"):
        robot = robot_of(name)
        rig.description.publish(String(data=robot.urdf))
        rig.joints = [dict(zip(robot.joint_names, robot.stance.tolist(), strict=True))]
        rig.until(rig.loads, lambda m, r=robot: len(m.data) == len(r.feet), f"loads of {name}")
    graph.until(lambda: graph.node.count_publishers("foot_loads") == 1, "one publisher")

    assert graph.transition("monitor", "deactivate")
    graph.until(lambda: not graph.node.count_publishers("foot_loads"), "the publisher to go")
    for label in ("cleanup", "configure", "activate"):
        assert graph.transition("monitor", label)
    rig.until(rig.margins, lambda m: m.data > 0, "a margin")


@pytest.mark.slow
def test_robocn_run_starts_the_monitor_on_a_file(graph):
    rig = Rig(graph)
    child = graph.run("monitor", f"urdf:={published_file('a1')}")
    rig.joints = [a1_pose()]
    rig.margin_becomes(a1_margin(a1_pose()))
    assert child.stop() == 0


def test_a_machine_shows_its_measured_margin_and_warns(graph):
    rig = Rig(graph)
    graph.start("walker", margin_patience=0.2, publish_description=False)
    planned = rig.until(rig.margins, lambda m: m.data > 0.05, "the planned margin").data
    rig.forces = [20.0, 0.0, 20.0, 0.0]
    rig.margin_becomes(-planned)
    assert rig.says("close to tipping").level == WARN
    rig.forces, rig.imu = None, rolled(0.15)
    rig.until(rig.margins, lambda m: 0.03 < planned - m.data < 0.07, "the margin on a slope")
    rig.imu = None
    rig.margin_becomes(planned)


def test_the_launch_passes_on_a_file_and_its_arguments(tmp_path):
    path = tmp_path / "my.yaml"
    path.write_text("monitor: {ros__parameters: {urdf: dog.urdf, rate: 20, margin_warning: 0.02}}")
    (node,) = monitor_bringup({"params_file": str(path), "rate": "30", "rviz": "false"}, "")
    assert node.parameters == {
        "rate": 30,
        "urdf": str(tmp_path / "dog.urdf"),
        "margin_warning": 0.02,
        "use_sim_time": False,
    }
    with pytest.raises(SettingsError, match="did you mean feet"):
        monitor_bringup({"feat": "a, b"}, "")
