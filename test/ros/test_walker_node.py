"""What the walker's node makes of its solver, its body and its orders."""

import math

import numpy as np
import pytest
from geometry_msgs.msg import Pose, Twist, TwistStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Empty, Float64, Float64MultiArray, String
from std_srvs.srv import Trigger

from robocn_ros.machines.loading import load_setup
from robocn_ros.ros.io.qos import LATCHED
from robocn_ros.solvers import solve_walker, walker_gaits
from support.ros_messages import Diagnosed, Frames, HandClock, placement, stamp_of

pytestmark = pytest.mark.ros

UNIT = 0.005


def twist(vx=0.0, vy=0.0, wz=0.0):
    message = Twist()
    message.linear.x, message.linear.y, message.angular.z = vx, vy, wz
    return message


class Walker:
    """A smooth walker on a clock that the test moves."""

    def __init__(self, graph, **parameters):
        self.graph = graph
        self.process = graph.start("walker", use_sim_time=True, rate=25, **parameters)
        self.odom = graph.record(Odometry, "odom")
        self.loads = graph.record(Float64MultiArray, "foot_loads")
        self.clock = HandClock(graph)
        graph.until(lambda: self.odom and self.loads, meanwhile=self.tick)

    def tick(self):
        self.clock.send(self.clock.time + 0.04)

    def go(self, seconds, each_tick=lambda: None):
        """Let time pass, and return the odometry at its end."""
        for _ in range(round(seconds / 0.04)):
            each_tick()
            self.clock.advance(0.04)
        self.graph.until(lambda: abs(stamp_of(self.odom[-1]) - self.clock.time) < 1e-6)
        return self.odom[-1]

    def travel(self, seconds, each_tick=lambda: None):
        """How far it goes in that time."""
        a, b = self.go(0).pose.pose.position, self.go(seconds, each_tick).pose.pose.position
        return math.hypot(b.x - a.x, b.y - a.y)

    def all_feet_down(self):
        return min(self.loads[-1].data) > 0


@pytest.mark.parametrize("legs", [2, 4])
def test_the_published_joints_put_each_foot_on_the_solvers_in_every_gait(graph, legs):
    graph.start("walker", smooth=False, use_sim_time=True, legs=legs, frequency=1.0)
    frames, margins = Frames(graph), graph.record(Float64, "stability/margin")
    clock = HandClock(graph)
    graph.until(lambda: frames.moving and margins, meanwhile=lambda: clock.send(clock.time + 0.01))
    feet = load_setup("walker", {"legs": legs}).robot().feet
    for cycle, gait in enumerate(walker_gaits(legs), start=1000):
        assert graph.set("walker", "gait", gait).successful
        for phase in np.arange(0.013, 1, 1 / 16):
            joints = clock.go_to(cycle + phase)
            solved = solve_walker(legs=legs, gait=gait, phase=phase)
            links = frames.links(joints)
            root = frames.at(joints)[next(iter(links))]
            # The solver's x is to starboard and it lists right before left.
            for foot, index in zip(feet, (1, 0, 3, 2), strict=False):
                leg = solved.legs[index]
                wanted = UNIT * np.array([leg.foot.y, -leg.foot.x, leg.clearance])
                assert np.linalg.norm((root * links[foot]).translation - wanted) < 1e-4


def test_reconfiguring_with_another_body_updates_the_description_and_static_frames(graph):
    graph.start("walker", smooth=False)
    frames = Frames(graph)
    graph.until(lambda: frames.descriptions and frames.fixed)
    graph.reach("walker")
    quadruped = {t.child_frame_id for t in frames.fixed[-1].transforms}
    assert graph.transition("walker", "deactivate") and graph.transition("walker", "cleanup")
    assert graph.set("walker", "legs", 2).successful
    assert graph.transition("walker", "configure")

    biped = load_setup("walker", {"legs": 2}).robot()
    late = Frames(graph)
    graph.until(lambda: late.descriptions and late.fixed and len(frames.descriptions) == 2)
    assert [message.data for message in late.descriptions] == [biped.urdf]
    fixed = {t.child_frame_id for message in late.fixed for t in message.transforms}
    assert set(biped.feet) <= fixed and not any(f.endswith("_foot") for f in fixed & quadruped)


def test_it_follows_cmd_vel_and_stands_when_that_times_out(graph):
    walker = Walker(graph, cruise=[0.05, 0.0, 0.0])
    commands = graph.publisher(Twist, "cmd_vel")
    walker.go(3)
    assert walker.travel(4) == pytest.approx(0.2, rel=0.3)

    def back():
        commands.publish(twist(-0.1))

    start = walker.go(4, back).pose.pose.position.x
    assert walker.go(8, back).pose.pose.position.x - start == pytest.approx(-0.8, rel=0.1)
    walker.go(5)
    assert walker.travel(1) < 1e-4 and walker.all_feet_down()


def test_odometry_has_its_twist_in_the_child_frame_and_its_tf_can_be_switched_off(graph):
    walker = Walker(graph, cruise=[0.08, 0.0, 0.3], frame_prefix="one/")
    frames = Frames(graph)
    walker.go(7)
    first = len(walker.odom)
    odom = walker.go(6)
    assert (odom.header.frame_id, odom.child_frame_id) == ("one/odom", "one/base_link")
    twists = [m.twist.twist for m in walker.odom[first:]]
    mean = np.mean([(t.linear.x, t.linear.y, t.angular.z) for t in twists], axis=0)
    assert mean == pytest.approx((0.08, 0, 0.3), abs=0.025)
    for covariance in (odom.pose.covariance, odom.twist.covariance):
        assert np.linalg.eigvalsh(np.reshape(covariance, (6, 6))).min() > 0

    def newest():
        graph.until(
            lambda: abs(stamp_of(frames.moving[-1].transforms[0]) - walker.clock.time) < 1e-6
        )
        return {t.header.frame_id: t for t in frames.moving[-1].transforms}

    place = odom.pose.pose.position
    assert placement(newest()["one/odom"]).translation == pytest.approx((place.x, place.y, place.z))
    # AMCL is woken by this transform, and at once looks up base_footprint for the same instant.
    assert frames.moving[-1].transforms[-1].header.frame_id == "one/odom"
    assert graph.set("walker", "publish_odom_tf", False).successful
    walker.go(0.04)
    assert "one/odom" not in newest()


def test_rest_holds_until_stand_and_body_pose_moves_the_body(graph):
    walker = Walker(graph, cruise=[0.05, 0.0, 0.0])
    commands, poses = graph.publisher(Twist, "cmd_vel"), graph.publisher(Pose, "body_pose")
    standing = walker.odom[0].pose.pose.position.z

    def forward():
        commands.publish(twist(0.1))

    resting = graph.ask(Trigger, "walker/rest", Trigger.Request())
    graph.until(resting.done, "the robot to lie down", meanwhile=lambda: walker.go(0.2, forward))
    assert resting.result().success
    assert walker.go(0).pose.pose.position.z < 0.4 * standing, "it answers once it is down"
    assert walker.travel(1, forward) < 1e-4
    graph.spin_for(0.1)
    assert graph.trigger("walker/stand").success
    assert walker.go(6).pose.pose.position.z == pytest.approx(standing, abs=1e-3)
    assert walker.travel(1) < 1e-4, "standing ends the cruise"

    pose = Pose()
    pose.position.z, pose.orientation.y, pose.orientation.w = -0.02, math.sin(0.04), math.cos(0.04)
    pose.position.x, pose.position.y = 0.02, -0.02
    before = walker.go(0).pose.pose.position
    body = walker.go(5, lambda: poses.publish(pose)).pose.pose
    assert body.position.z == pytest.approx(standing - 0.02, abs=2e-3)
    moved = body.position.x - before.x, body.position.y - before.y
    assert moved == pytest.approx((0.02, -0.02), abs=0.01)
    assert 2 * math.asin(body.orientation.y) == pytest.approx(0.08, abs=0.01)
    assert walker.travel(4, forward) > 0.1


@pytest.mark.parametrize("stamped", [False, True])
def test_bad_commands_are_dropped_with_a_warning(graph, stamped):
    walker = Walker(graph, enable_stamped_cmd_vel=stamped)
    diagnosed = Diagnosed(graph)
    commands = graph.publisher(TwistStamped if stamped else Twist, "cmd_vel")

    def send(vx):
        return lambda: commands.publish(TwistStamped(twist=twist(vx)) if stamped else twist(vx))

    diagnosed.says("not finite", meanwhile=send(math.nan))
    assert walker.travel(1, send(math.inf)) == 0
    assert walker.travel(4, send(0.1)) > 0.1

    graph.node.destroy_publisher(commands)
    graph.node.create_publisher(Twist if stamped else TwistStamped, "cmd_vel", 1)
    graph.logged(walker.process, f"set enable_stamped_cmd_vel to {str(not stamped).lower()}")


def test_deactivation_in_mid_swing_puts_the_feet_down_and_activation_does_not_jump(graph):
    walker = Walker(graph, cruise=[0.1, 0.0, 0.0])
    walker.go(3)
    while walker.all_feet_down():
        walker.go(0.04)
    assert graph.transition("walker", "deactivate", meanwhile=walker.tick)
    graph.spin_for(0.2)
    last = walker.clock.joints[-1]
    assert walker.all_feet_down() and np.abs(last.velocity).max() < 0.02
    assert graph.transition("walker", "activate")
    first = graph.more(walker.clock.joints, meanwhile=walker.tick)[0]
    assert np.allclose(first.position, last.position, atol=1e-6)


def test_measured_joints_start_the_ramp_and_stale_ones_stop_the_walk(graph):
    node = graph.start("walker", joint_source="measured", cruise=[0.1, 0.0, 0.0], rate=50)
    robot = load_setup("walker").robot()
    commands = graph.record(JointState, "joint_commands")
    states = graph.publisher(JointState, "joint_states")
    graph.until(lambda: graph.node.count_publishers(f"/{graph.namespace}/joint_commands"))
    graph.logged(node, robot.joint_names[-1])
    assert not commands
    assert graph.node.count_publishers(f"/{graph.namespace}/joint_states") == 1

    def report(pose):
        message = JointState(name=robot.joint_names[::-1], position=pose[::-1].tolist())
        return lambda: states.publish(message)

    for pose in (robot.rest, (robot.rest + robot.stance) / 2):
        ramp = graph.more(commands, 30, meanwhile=report(pose))
        assert np.allclose(ramp[0].position, pose, atol=1e-6)
        assert not np.allclose(ramp[-1].position, pose, atol=1e-4)
        graph.until(lambda: len(commands) == (graph.spin_for(0.5) or len(commands)), "silence")


def test_a_simulators_reset_takes_the_odometry_back_to_the_start(graph):
    walker = Walker(graph, cruise=[0.1, 0.0, 0.0])
    resets = graph.publisher(Empty, "sim_reset")
    assert walker.go(4).pose.pose.position.x > 0.2
    graph.until(lambda: resets.publish(Empty()) or abs(walker.go(0.04).pose.pose.position.x) < 0.05)
    assert walker.travel(4) > 0.2


def test_a_tipped_imu_stops_the_robot_until_it_is_told_to_stand(graph):
    walker = Walker(graph, cruise=[0.1, 0.0, 0.0], frame_prefix="one/")
    diagnosed = Diagnosed(graph)
    imu, commands = graph.publisher(Imu, "imu/data"), graph.publisher(Twist, "cmd_vel")

    def roll(angle, vx=0.1):
        message = Imu()
        message.header.frame_id = "one/base_link"
        message.orientation.x, message.orientation.w = math.sin(angle / 2), math.cos(angle / 2)
        return lambda: (imu.publish(message), commands.publish(twist(vx)))

    walker.go(4, roll(0.0))  # The planner hands over to the reactive walker at a stand.
    assert walker.travel(1, roll(0.0)) > 0.05
    walker.go(2, roll(1.2))
    walker.go(2, roll(0.0))
    assert walker.travel(1, roll(0.0)) < 1e-4
    diagnosed.says("tipped over", meanwhile=lambda: walker.go(0.04, roll(0.0)))
    assert graph.trigger("walker/stand").success
    assert walker.travel(5, roll(0.0)) > 0.1
    assert "is not a link" not in walker.process.output


def test_urdf_topic_waits_for_the_description_and_does_not_repeat_it(graph):
    node = graph.run("walker", "urdf:=topic")
    graph.logged(node, "configure is waiting for")
    theirs = load_setup("walker").robot().urdf.replace("_knee", "_stifle")
    graph.node.create_publisher(String, "robot_description", LATCHED).publish(String(data=theirs))
    (joints, *_) = graph.more(graph.record(JointState, "joint_states"))
    assert sum("_stifle" in name for name in joints.name) == 4
    assert graph.node.count_publishers(f"/{graph.namespace}/robot_description") == 1
