"""The parameters of ros2_control's manager and controllers for a robot."""

from __future__ import annotations

from robocn_ros.config.yaml_file import yaml_value
from robocn_ros.model.robot import Robot

CONTROLLER_NAMES = {
    "position": "forward_position_controller",
    "trajectory": "joint_trajectory_controller",
}
"""What each kind of controller of positions is called, unless `controller_name` says otherwise."""
INTERFACES = {
    "position": ("position",),
    "trajectory": ("position",),
    "effort": ("effort",),
    "impedance": ("position", "velocity", "effort", "kp", "kd"),
}
"""The command interfaces of each kind. Those of impedance are in the order of a MotorCommand."""
TORQUE_KINDS = ("effort", "impedance")

IMU_SENSOR = "robocn_imu"

_FASTEST = 1000  # Hz: the step of Gazebo's stock worlds


def controller_names(kind: str, chosen: str | None = None) -> dict[str, str]:
    """The controller of each command interface, given the `controller_name` setting."""
    if kind == "impedance":
        return {each: f"{chosen or 'forward'}_{each}_controller" for each in INTERFACES[kind]}
    return {INTERFACES[kind][0]: chosen or CONTROLLER_NAMES.get(kind, "forward_effort_controller")}


def update_rate(rate: float) -> int:
    """The controller manager's rate in Hz, for commands that come at `rate`.

    It is several times theirs, so that two loops that are not in step lose no command, and no more
    than a simulator's.
    """
    return round(min(max(5 * rate, 100), _FASTEST))


def position_gain(rate: float) -> float:
    """gz_ros2_control lags by 1 / (gain × update rate): make that one command, or 10 ms."""
    return min(max(rate, 100) / update_rate(rate), 1.0)


def controllers_yaml(robot: Robot, hardware: str, rate: float, kind: str = "position") -> str:
    """The controller manager's parameters. Positions get two controllers to choose from."""
    joints = "".join(f"\n      - {yaml_value(name)}" for name in robot.actuated_names)
    # A reading for each command is enough, and each costs the gait's node a callback.
    sensor_rate = round(min(max(rate, 50), update_rate(rate)))
    types = sections = imu_type = imu = ""
    for interface, name in controller_names(kind).items():
        types += f"""
    {name}:
      type: forward_command_controller/ForwardCommandController"""
        sections += f"""
{name}:
  ros__parameters:
    interface_name: {interface}
    joints:{joints}
"""
    if kind == "position":
        types = f"""
    # Start one of these two.{types}
    {CONTROLLER_NAMES["trajectory"]}:
      type: joint_trajectory_controller/JointTrajectoryController"""
        sections += f"""
{CONTROLLER_NAMES["trajectory"]}:
  ros__parameters:
    command_interfaces: [position]
    state_interfaces: [position]
    # Go on from the last command, not from the measured pose: its old name, then its new one.
    open_loop_control: true
    interpolate_from_desired_state: true
    joints:{joints}
"""
    if hardware == "gazebo":
        imu_type = """
    imu_sensor_broadcaster:
      type: imu_sensor_broadcaster/IMUSensorBroadcaster"""
        imu = f"""
imu_sensor_broadcaster:
  ros__parameters:
    update_rate: {sensor_rate}
    sensor_name: {IMU_SENSOR}
    frame_id: {yaml_value(robot.root_link)}

gz_ros_control:
  ros__parameters:
    # Joints lag by 1 / (gain × update_rate) seconds. This overrides the value in the URDF.
    position_proportional_gain: {yaml_value(position_gain(rate))}
"""
    return f"""\
controller_manager:
  ros__parameters:
    update_rate: {update_rate(rate)}
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster{imu_type}{types}

joint_state_broadcaster:
  ros__parameters:
    update_rate: {sensor_rate}
{sections}{imu}"""
