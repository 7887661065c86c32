"""Writes docs/reference.md from the declarations: `scripts/env python scripts/reference.py`."""

from pathlib import Path

from robocn_ros.config.machine_settings import MachineSettings
from robocn_ros.drivers.sim.settings import TrialSettings
from robocn_ros.estimation.margin_watch import StabilitySettings
from robocn_ros.locomotion.gait.settings import GaitSettings
from robocn_ros.machines import MACHINE_NAMES, find_machine
from robocn_ros.ros.launch.monitor import MonitorSettings
from robocn_ros.ros.nodes.settings import ClockSettings, LaunchSettings, NodeSettings

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"

# Name, type, who publishes, who subscribes, meaning. A test compares these with the real nodes.
# fmt: off
TOPICS = [
    ("cmd_vel", "Twist", "", "machine",
     "Forward, leftward and turning speed. TwistStamped with `enable_stamped_cmd_vel`."),
    ("body_pose", "Pose", "", "machine",
     "Offset of the body: position and orientation. It holds until the next."),
    ("~/goal_pose", "PoseStamped", "", "machine", "Walk there: [tasks](tasks.md#from-ros)."),
    ("~/path", "Path", "", "machine", "Walk along it."),
    ("~/task", "String", "", "machine", "A routine's step, such as `sit`, or a whole routine."),
    ("~/task_status", "DiagnosticStatus", "machine", "",
     "Each task as it starts and ends. Transient local."),
    ("joy", "Joy", "", "machine", "With `gamepad`: [a gamepad](tasks.md#a-gamepad)."),
    ("imu/data", "Imu", "driver", "machine monitor",
     "Optional, and so is its orientation. `frame_id` is the link that it is mounted on."),
    ("foot_forces", "Float64MultiArray", "driver", "machine monitor",
     "Optional. Newtons on each foot, in the order of `foot_loads`."),
    ("points", "PointCloud2", "driver", "machine",
     "Optional. The ground, from a depth camera or a lidar, [to map](ros.md#seeing-the-ground)."),
    ("height_map", "PointCloud2", "machine", "", "A point for each known cell of the map."),
    ("joint_states", "JointState", "machine driver", "machine monitor",
     "Passive joints included. A machine publishes or reads it, as `joint_source` says."),
    ("joint_commands", "JointState", "machine", "driver",
     "What the motors should be told. Only with `smooth` and position control."),
    ("motor_commands", "JointTrajectory", "machine", "driver",
     "The same with torque control: [targets, then gains](ros.md#torque-control)."),
    ("robot_description", "String", "machine", "machine driver monitor",
     "Transient local. Read, not published, when `urdf` is `topic`."),
    ("/tf", "TFMessage", "machine", "",
     "`odom` to the root link, to every link, and to `base_footprint` if the URDF has none."),
    ("/tf_static", "TFMessage", "machine driver", "machine",
     "The fixed joints, and simulated sensors. Read for the frame of `points`."),
    ("odom", "Odometry", "machine", "",
     "The root link's estimated pose and twist; with no sensors, the plan's and fixed covariances. "
     "For the spine, whose root link swings, those of `base_footprint`."),
    ("phase", "Float64", "machine", "", "Fraction of the gait cycle."),
    ("stability/margin", "Float64", "machine monitor", "",
     "Metres that the centre of mass is inside the support; −1 with nothing on the ground."),
    ("stability/zmp_margin", "Float64", "machine monitor", "", "The same for the ZMP."),
    ("stability/tip_angle", "Float64", "machine monitor", "",
     "Radians left before tipping. Needs a sensor."),
    ("stability/ground_force", "Float64", "machine monitor", "",
     "The ground's force on the robot in newtons. Needs a sensor."),
    ("support_polygon", "PolygonStamped", "machine monitor", "", "Anticlockwise."),
    ("foot_loads", "Float64MultiArray", "machine monitor", "",
     "Each foot's share of the weight, 0 in the air. The layout's label names the feet."),
    ("markers", "MarkerArray", "machine monitor", "", "At `marker_rate`."),
    ("ground_truth", "Odometry", "driver", "", "A simulated robot's true pose."),
    ("scan", "LaserScan", "driver", "", "With `lidar`, [in simulation](simulation.md#under-ros)."),
    ("terrain", "MarkerArray", "driver", "", "The simulated terrain. Transient local."),
    ("shove", "Vector3", "", "driver", "m/s to add to a simulated robot, along odom's x and y."),
    ("sim_reset", "Empty", "driver", "machine", "The simulated robot is back at its start."),
    ("/clock", "Clock", "driver clock", "machine driver monitor",
     "Read with `use_sim_time`. With `clock:=own` it is `clock`, in the robot's namespace."),
    ("/diagnostics", "DiagnosticArray", "machine driver monitor clock", "", "Once a second."),
]
SERVICES = [
    ("~/stand", "machine",
     "Stop, or get up from a rest or a fall, and answer once standing. The next `cmd_vel` walks."),
    ("~/rest", "machine",
     "Lower the body, and answer once it is down. `cmd_vel` is ignored until `~/stand` or a task."),
    ("~/release", "hopper", "End a stand, and start a drop again."),
    ("~/estop", "driver", "Cut the torque at once, until `~/arm`."),
    ("~/arm", "driver", "Clear a stop or a latched fault."),
    ("~/reset", "driver", "Put a simulated robot back at its start."),
]
# fmt: on


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(
        f"| {' | '.join(c.replace('|', chr(92) + '|') for c in row)} |" for row in lines
    )


def allowed(item):
    """What an error message says, less the words that the page's introduction says once."""
    text = item.allowed()
    if item.choices:
        return text
    return text.removesuffix(", or auto").replace("a number from ", "")


def settings_table(group, inherited=None):
    """The settings of `group`, but for those that it takes unchanged from `inherited`."""
    known = inherited.declarations() if inherited else {}
    items = {name: item for name, item in group.declarations().items() if known.get(name) != item}
    any_live = any(item.live for item in items.values())
    return table(
        ["Name", "Default", "Allowed", *["Live"] * any_live, "Meaning"],
        [
            [
                f"`{name}`",
                f"`{text}`" if (text := item.typed_default()) else "",
                allowed(item),
                *["yes" * item.live] * any_live,
                item.meaning,
            ]
            for name, item in items.items()
        ],
    )


def page():
    sections = {
        "Launch arguments": settings_table(LaunchSettings),
        "Parameters of every machine": settings_table(MachineSettings),
        "Connections of every machine": settings_table(NodeSettings),
        "Stability, on every machine and the monitor": settings_table(StabilitySettings),
        "Legs: the walker and the bear": settings_table(GaitSettings, MachineSettings),
    }
    for name in MACHINE_NAMES:
        group = find_machine(name).settings_type
        base = GaitSettings if issubclass(group, GaitSettings) else MachineSettings
        sections[f"The {name}"] = settings_table(group, base)
    sections["Simulation"] = settings_table(TrialSettings)
    sections["The monitor"] = settings_table(MonitorSettings)
    sections["The clock"] = settings_table(ClockSettings)
    topics = table(
        ["Topic", "Type", "Published by", "Read by", "Meaning"],
        [
            [f"`{name}`", kind, *(", ".join(who.split()) for who in (out, into)), meaning]
            for name, kind, out, into, meaning in TOPICS
        ],
    )
    services = table(
        ["Service", "Node", "Does"], [[f"`{name}`", *rest] for name, *rest in SERVICES]
    )
    settings = "\n\n".join(f"### {title}\n\n{text}" for title, text in sections.items())
    return f"""\
# Reference

<!-- Generated by `scripts/env python scripts/reference.py`. -->

The nodes are the four machines ({", ".join(f"`{name}`" for name in MACHINE_NAMES)}), `driver`,
`monitor` and `clock`. [Running under ROS 2](ros.md) says how they behave.

## Topics

Publishers are reliable. Subscriptions to commands and sensors are best effort, and those to tasks
and `shove` reliable.

{topics}

## Services

Each is a `std_srvs/Trigger`.

{services}

## Settings

Any of these can be given as `name:=value` to a launch file or to `robocn run`, or in a YAML file.
The other subcommands take those that they have a use for.
Units are SI. A default of `auto` follows from the robot, and may also be given as a value.
A setting marked live can be changed while the node runs; the others are read at configure.

{settings}
"""


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
