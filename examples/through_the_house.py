"""A Go2 on torque motors crosses the simulated house and climbs its stairs, through ROS alone.

    ROBOCN_EXTRAS=robots scripts/env python examples/through_the_house.py

It starts `robocn run` with the browser view, and steers it on `cmd_vel` by `odom`. The robot knows
of the ground only what its depth camera sends on `points`. The exit status is 0 if `ground_truth`
has it standing on the landing. name:=value words go to `robocn run`, such as seed:=3.
"""

import argparse
import cmath
import contextlib
import importlib.metadata
import itertools
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import rclpy
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState

from robocn_ros.analysis.trial import frames
from robocn_ros.config.raw_values import parse_overrides
from robocn_ros.core.errors import RobocnError
from robocn_ros.core.rotations import to_matrix
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.machines.loading import load_setup
from robocn_ros.ros.launch.bringup import GROUPS
from robocn_ros.ros.lifecycle.rclpy_internals import PolledSubscription
from robocn_ros.ros.lifecycle.ticker import seconds
from robocn_ros.runtime.loop import ControlLoop

# A namespace of its own keeps cmd_vel from any other robot.
NAMESPACE = "house"
SETTINGS = "sim:=mujoco terrain:=house depth_camera:=true control:=torque senses:=torque"
SETTINGS += f" friction:=0.8 cruise:=[0,0,0] viewer:=true rviz:=false namespace:={NAMESPACE}"
GO2 = "cmeel.prefix/share/example-robot-data/robots/go2_description/urdf/go2.urdf"

# x + iy: over the rug, the kitchen's sill and the hall's, and up the stairs.
CORNERS = [0, 1.3 - 0.3j, 1.7 - 2.35j, 3.45 - 2.35j, 3.45, 6.6]
ROUTE = np.concatenate(
    [np.linspace(a, b, round(abs(b - a) / 0.02)) for a, b in itertools.pairwise(CORNERS)]
)
SPEED, TURN_RATE, LOOK_AHEAD = 0.5, 1.0, 25  # m/s, rad/s, points of the route
PERIOD = 0.05  # s
SETTLING, PATIENCE = 1.0, 90.0  # simulated seconds


def pose_of(odometry):
    p, q = odometry.pose.pose.position, odometry.pose.pose.orientation
    return (p.x, p.y, p.z), (q.x, q.y, q.z, q.w)


def pure_pursuit(odometry):
    """The twist toward a point further along the route, or None at its end."""
    (x, y, _), orientation = pose_of(odometry)
    nearest = int(np.abs(ROUTE - complex(x, y)).argmin())
    if nearest + LOOK_AHEAD // 2 >= len(ROUTE):
        return None
    aim = ROUTE[min(nearest + LOOK_AHEAD, len(ROUTE) - 1)] - complex(x, y)
    bearing = cmath.phase(aim / complex(*to_matrix(orientation)[:2, 0]))
    twist = Twist()
    twist.linear.x = SPEED * max(1.0 - abs(bearing) / 1.2, 0.0)
    twist.angular.z = min(max(2.0 * bearing, -TURN_RATE), TURN_RATE)
    return twist


class Topic:
    """Keeps what is heard: every message, or the newest at each `poll`."""

    def __init__(self, node, kind, name, every=False):
        self._kind, self.heard = kind, []
        self._subscription = PolledSubscription(node, kind, name, QoSProfile(depth=100 * every + 1))

    def poll(self):
        waiting = iter(self._subscription.take_bytes, None)
        self.heard += [deserialize_message(raw, self._kind) for raw in waiting]


def walk(node, robocn, filmed):
    """Steer until the route ends or the robot tips over. Returns its true poses and its joints."""
    odom = Topic(node, Odometry, "odom")
    truth = Topic(node, Odometry, "ground_truth", filmed)
    joints = Topic(node, JointState, "joint_states", filmed)
    commands, end = node.create_publisher(Twist, "cmd_vel", 1), None
    while robocn.poll() is None:
        time.sleep(PERIOD)
        for topic in (odom, truth, joints):
            topic.poll()
        if not (odom.heard and truth.heard):
            continue
        now = seconds(truth.heard[-1].header.stamp)
        end = end or now + PATIENCE
        if now > end or to_matrix(pose_of(truth.heard[-1])[1])[2, 2] < 0.5:
            return truth.heard, joints.heard
        if (twist := pure_pursuit(odom.heard[-1])) is None:
            end = min(end, now + SETTLING)
        commands.publish(twist or Twist())
    raise RobocnError("robocn run ended early")


def film(video, setup, truths, joints):
    """Draw what was heard on `ground_truth` and `joint_states`."""
    robot = setup.robot()
    first = ControlLoop(robot, setup.motion(robot), setup.settings).step(0.0)
    angles = {seconds(each.header.stamp): each.position for each in joints}
    stage = frames.Studio(robot, first, setup.group(TrialSettings))
    start = next(seconds(each.header.stamp) for each in truths if pose_of(each)[0][0] > 0.01)
    with contextlib.closing(stage), contextlib.closing(video):
        for truth in truths:
            if start <= (now := seconds(truth.header.stamp)) and now in angles:
                place, orientation = pose_of(truth)
                shot = SimpleNamespace(time=now - start, com=place, joint_positions=angles[now])
                shot.base_position, shot.base_orientation = place, orientation
                video.add(stage, shot)


def go2_file():
    try:
        return str(importlib.metadata.distribution("example-robot-data").locate_file(GO2))
    except importlib.metadata.PackageNotFoundError:
        raise RobocnError("the Go2 needs `pip install example-robot-data`, or --robot") from None


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="*", metavar="name:=value")
    parser.add_argument("--robot", metavar="FILE", help="another description")
    parser.add_argument("--video", metavar="FILE", help="film the run, as .mp4, .webm or .gif")
    arguments = parser.parse_intermixed_args()
    robot = arguments.robot or go2_file()
    settings = parse_overrides(SETTINGS.split()) | parse_overrides(arguments.words)
    setup = load_setup(robot, settings, GROUPS)
    frames.prepare_rendering()
    video = arguments.video and frames.Video(arguments.video)

    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("steering", namespace=settings["namespace"])
    words = [f"{name}:={value}" for name, value in settings.items()]
    with subprocess.Popen([sys.executable, "-m", "robocn_ros", "run", robot, *words]) as robocn:
        try:
            truths, joints = walk(node, robocn, bool(video))
        finally:
            robocn.send_signal(signal.SIGINT)
            rclpy.shutdown()

    truth = truths[-1]
    (x, y, z), orientation = pose_of(truth)
    arrived = abs(complex(x, y) - ROUTE[-1]) < 0.6 and to_matrix(orientation)[2, 2] > 0.95
    outcome = "on the landing" if arrived else "NOT on the landing"
    print(f"{outcome} after {seconds(truth.header.stamp):.1f} s, at ({x:.2f}, {y:.2f}, {z:.2f})")
    if video:
        film(video, setup, truths, joints)
    return int(not arrived)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except RobocnError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
