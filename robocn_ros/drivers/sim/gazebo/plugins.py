"""Gazebo's own plugins, for a robot that is driven over topics."""

from __future__ import annotations

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.drivers.sim.body import PhysicsBody
from robocn_ros.drivers.sim.gazebo.model import GazeboModel
from robocn_ros.drivers.sim.gazebo.servos import GazeboServos, gazebo_targets
from robocn_ros.drivers.sim.gazebo.world import add_system
from robocn_ros.drivers.sim.xml_text import child


def add_topics(
    sdf: GazeboModel, body: PhysicsBody, servos: GazeboServos, scope: str, settings: MachineSettings
) -> None:
    """Take SCOPE/targets, and publish SCOPE/joints, SCOPE/imu and SCOPE/truth."""
    root_frame = settings.frame_prefix + body.robot.root_link

    # JointPositionController differentiates its error, and so kicks at every new target. This one
    # has a second loop on velocity, which with a target of zero is plain damping.
    control = add_system(sdf.element, "joint-trajectory-controller", "JointTrajectoryController")
    child(control, "topic", f"{scope}/targets")
    first_targets = gazebo_targets(body, body.first_targets)
    for index, name in enumerate(sdf.joints):
        child(control, "joint_name", name)
        child(control, "initial_position", first_targets[index])
        child(control, "position_p_gain", servos.stiffness[index])
        child(control, "velocity_p_gain", servos.damping[index] - servos.drag[index])

    joints = add_system(sdf.element, "joint-state-publisher", "JointStatePublisher")
    child(joints, "topic", f"{scope}/joints")
    child(joints, "update_rate", settings.rate)

    truth = add_system(sdf.element, "odometry-publisher", "OdometryPublisher")
    child(truth, "odom_topic", f"{scope}/truth")
    child(truth, "odom_frame", "world")
    child(truth, "robot_base_frame", root_frame)
    child(truth, "odom_publish_frequency", settings.rate)
    child(truth, "dimensions", 3)

    imu = child(sdf.element.findall("link")[0], "sensor", name="robocn_imu", type="imu")
    child(imu, "topic", f"{scope}/imu")
    child(imu, "gz_frame_id", root_frame)
    child(imu, "update_rate", settings.rate)
    child(imu, "always_on", "true")
    # Otherwise the attitude is measured from the one that the robot spawned in.
    child(child(child(imu, "imu"), "orientation_reference_frame"), "localization", "ENU")
