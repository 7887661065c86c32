"""Gazebo the usual way on a ROS install: `gz sim`, its own joint controller, and ros_gz_bridge."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.core.arrays import Floats
from robocn_ros.core.errors import MissingDependencyError, SettingsError
from robocn_ros.core.measurement import JointReading, Measurement
from robocn_ros.core.state import Level, MotorCommand, Notice, State
from robocn_ros.drivers.driver import Driver
from robocn_ros.drivers.sim.body import physics_body
from robocn_ros.drivers.sim.gazebo.install import run_environment
from robocn_ros.drivers.sim.gazebo.model import GazeboModel
from robocn_ros.drivers.sim.gazebo.plugins import add_topics
from robocn_ros.drivers.sim.gazebo.processes import Processes
from robocn_ros.drivers.sim.gazebo.servos import gazebo_servos, gazebo_targets
from robocn_ros.drivers.sim.gazebo.world import write_world
from robocn_ros.drivers.sim.physics import require_display
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.model.robot import Robot
from robocn_ros.ros.io.fields import doubles
from robocn_ros.ros.io.qos import RELIABLE
from robocn_ros.ros.io.transforms import ODOM
from robocn_ros.ros.lifecycle.managed_node import ManagedNode
from robocn_ros.ros.lifecycle.ticker import seconds
from robocn_ros.ros.nodes.driver.backend import Backend, DrivenRobot
from robocn_ros.ros.nodes.driver.commands import DriverCommands
from robocn_ros.ros.nodes.driver.outputs import JointOutput
from robocn_ros.ros.nodes.driver.surroundings import publish_terrain
from robocn_ros.runtime.loop import ControlLoop

_SLOW_START = 20.0  # s
_STEPPED = (
    *("command_delay", "kick", "senses", "sensor_noise", "encoder_step", "depth_camera", "lidar"),
)
"""Settings that work only where robocn stands between Gazebo and the topics."""

# By the last word of the Gazebo topic: the ROS topic, its type, and Gazebo's type.
_BRIDGED = {
    "clock": ("/clock", "rosgraph_msgs/msg/Clock", "Clock"),
    "imu": ("imu/data", "sensor_msgs/msg/Imu", "IMU"),
    "truth": ("ground_truth", "nav_msgs/msg/Odometry", "Odometry"),
    "joints": ("~/gazebo/joints", "sensor_msgs/msg/JointState", "Model"),
    "targets": ("~/gazebo/targets", "trajectory_msgs/msg/JointTrajectory", "JointTrajectory"),
}


def find_bridge(trial: TrialSettings, settings: MachineSettings) -> Path | None:
    """ros_gz's bridge, if the settings and what is installed both allow it."""
    wanted = trial.ros_gz
    stepped = [
        name for name in _STEPPED if getattr(trial, name) != trial.declarations()[name].default
    ] + ["control"] * (settings.control == "torque")
    if wanted and stepped:
        raise SettingsError("needs ros_gz:=false, where robocn steps Gazebo", setting=stepped[0])
    if wanted is False or stepped:
        return None
    for prefix in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep):
        bridge = Path(prefix, "lib", "ros_gz_bridge", "parameter_bridge")
        if prefix and os.access(bridge, os.X_OK) and _has_gz_sim():
            return bridge
    if wanted:
        distribution = os.environ.get("ROS_DISTRO", "jazzy")
        raise MissingDependencyError(
            f"ros_gz needs ros_gz_bridge and `gz sim`: sudo apt install ros-{distribution}-ros-gz"
        )
    return None


def _has_gz_sim() -> bool:
    """Gazebo Classic has a `gz` too."""
    if shutil.which("gz") is None:
        return False
    probe = subprocess.run(["gz", "sim", "--versions"], capture_output=True, check=False)
    return probe.stdout[:1].isdigit()


class GazeboBridge(Driver):
    """Gazebo keeps its own time here, so `step` only passes targets on. Make it in `configure`.

    The clock, the IMU and the true pose go straight to their topics. Joints come through this
    driver, because Gazebo counts them from the pose that the robot spawned in.
    """

    def __init__(
        self,
        node: ManagedNode,
        bridge: Path,
        robot: Robot,
        first_state: State,
        settings: MachineSettings,
        trial: TrialSettings,
        output: JointOutput,
    ) -> None:
        self._node, self._bridge, self._trial, self._output = node, bridge, trial, output
        self._body = physics_body(robot, first_state, settings.joint_stiffness, trial)
        servos = gazebo_servos(self._body)
        self._sdf = GazeboModel(self._body, trial.friction, servos=servos)
        self._scope = f"/robocn/robot{os.getpid()}"
        add_topics(self._sdf, self._body, servos, self._scope, settings)
        self._period = 1.0 / settings.rate
        self._due = self._started_at = 0.0
        self._powered = True
        self._measurement = Measurement()
        self._processes: Processes | None = None
        self._message = JointTrajectory(
            joint_names=self._sdf.joints, points=[JointTrajectoryPoint()]
        )
        self._targets = node.create_publisher(JointTrajectory, _BRIDGED["targets"][0], RELIABLE)
        node.subscribe(JointState, _BRIDGED["joints"][0], self._on_joints)

    def start(self) -> Measurement:
        """Start Gazebo and the bridge, unless they are running."""
        self._powered = True
        if self._processes is None:
            if self._trial.gui:
                require_display()
            self._processes = Processes(run_environment(dict(os.environ), self._trial))
            try:
                self._launch(self._processes)
                self._started_at = time.monotonic()
            except BaseException:
                self.close()
                raise
        return self._measurement

    def step(self, motors: MotorCommand | None, dt: float) -> Measurement:
        """Send the targets."""
        if motors is not None and self._powered:
            self._send(motors.positions)
        return self._measurement

    def check(self) -> None:
        """Raise if Gazebo or the bridge has ended."""
        for name in ("Gazebo", "ros_gz_bridge"):
            if self._processes is not None and not self._processes.running(name):
                raise self._processes.failure(name, "stopped")

    def release(self) -> None:
        """Gazebo's controller has no switch, so its targets follow the joints from now on."""
        self._powered = False

    def close(self) -> None:
        """End Gazebo, its window and the bridge."""
        if self._processes is not None:
            self._processes.close()
        self._processes = None

    def notices(self) -> list[Notice]:
        """Name the URDF's plugins that were left out, and whatever has not connected."""
        notices = self._sdf.notices()
        if self._processes is not None and time.monotonic() > self._started_at + _SLOW_START:
            logs = f"the logs are in {self._processes.folder}"
            if self._measurement.joints is None:
                notices.append(Notice(Level.WARN, "gazebo", f"no joints have come; {logs}"))
            elif not self._targets.get_subscription_count():
                notices.append(Notice(Level.WARN, "gazebo", f"nothing takes targets; {logs}"))
        return notices

    def _launch(self, processes: Processes) -> None:
        world, table = processes.folder / "world.sdf", processes.folder / "bridge.yaml"
        name = write_world(world, self._sdf, self._trial, paced=True)
        rows = [
            {
                "ros_topic_name": self._node.resolve_topic_name(topic),
                "gz_topic_name": f"/world/{name}/clock"
                if key == "clock"
                else f"{self._scope}/{key}",
                "ros_type_name": ros_type,
                "gz_type_name": f"gz.msgs.{gazebo_type}",
                "direction": "ROS_TO_GZ" if key == "targets" else "GZ_TO_ROS",
            }
            for key, (topic, ros_type, gazebo_type) in _BRIDGED.items()
        ]
        table.write_text(json.dumps(rows))
        processes.start("Gazebo", ["gz", "sim", "-s", "-r", str(world)])
        options = ["-r", f"__ns:={self._node.get_namespace()}"]
        options += ["-p", f"config_file:={json.dumps(str(table), ensure_ascii=False)}"]
        processes.start("ros_gz_bridge", [str(self._bridge), "--ros-args", *options])
        if self._trial.gui:
            processes.start("window", ["gz", "sim", "-g"])

    def _send(self, targets: Floats) -> None:
        self._message.points[0].positions = doubles(gazebo_targets(self._body, targets))
        self._targets.publish(self._message)

    def _on_joints(self, message: Any) -> None:
        # Harmonic publishes at every physics step, whatever rate it is asked for.
        now = seconds(message.header.stamp)
        if self._due - self._period <= now < self._due - 1e-6:
            return
        self._due = (now // self._period + 1) * self._period
        order = [message.name.index(name) for name in self._sdf.joints]
        positions = np.array(message.position)[order] + self._body.first_q[7:]
        self._measurement = Measurement(
            JointReading(now, positions, np.array(message.velocity)[order])
        )
        self._output.publish(message.header.stamp, self._measurement)
        if not self._powered:
            self._send(positions)


class BridgeBackend(Backend):
    """Passes each command on as it comes, and watches Gazebo's processes."""

    driver: GazeboBridge

    def __init__(self, driven: DrivenRobot, bridge: Path, trial: TrialSettings) -> None:
        self._node, robot, motion, settings, joints = driven
        first = ControlLoop(robot, motion, settings).step(0.0)
        self.driver = GazeboBridge(self._node, bridge, robot, first, settings, trial, joints)
        publish_terrain(self._node, trial.course(robot), settings.frame_prefix + ODOM)

    def activate(self, commands: DriverCommands) -> None:
        self.driver.start()
        commands.on_message = lambda stamp: self.driver.step(commands.motors(), 0.0)
        self._node.every(0.5, self.driver.check)
