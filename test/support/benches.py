"""Small bodies whose physics has a closed form, and a motion that only holds a pose."""

import itertools
import math

import numpy as np
import pinocchio as pin

from robocn_ros.core.state import Decision, Foot, Reference, State
from robocn_ros.locomotion.motion import Motion
from robocn_ros.model.formats.urdf_writer import (
    Actuator,
    UrdfWriter,
    X,
    Y,
    Z,
    box,
    cylinder,
    sphere,
)
from robocn_ros.model.load import load_robot
from robocn_ros.model.robot import Spring
from support.stepping import aim


def still_state(robot, height=0.0, joints=None, time=0.0):
    """Upright over the origin. The simulators lift a robot that would start inside the floor."""
    joints = np.array(robot.stance if joints is None else joints, dtype=float)
    zeros = np.zeros_like(joints)
    reference = Reference(
        time=time,
        phase=0.0,
        base_position=(0.0, 0.0, height),
        base_orientation=tuple(pin.Quaternion(robot.upright).coeffs()),
        linear_velocity=(0.0, 0.0, 0.0),
        angular_velocity=(0.0, 0.0, 0.0),
        footprint=(0.0, 0.0, 0.0),
        joint_positions=joints,
        joint_velocities=zeros,
        joint_efforts=zeros,
        feet=[Foot((0.0, 0.0, 0.0), True, 0.0) for _ in robot.feet],
        com=(0.0, 0.0, height),
        zmp=None,
    )
    return State.of(Decision(reference, aim(joints)))


class Hold(Motion):
    """Holds the stance, and keeps the measurements that it is given."""

    def __init__(self, robot, height=0.0):
        self.robot, self.height, self.given = robot, height, []

    def step(self, situation):
        self.given.append(situation.measurement)
        state = still_state(self.robot, self.height, time=situation.time)
        return Decision(state.reference, state.motors)


def bench_urdf(effort=5.0, speed=8.0, extra=""):
    """A heavy slab, which is its own foot, with a level 0.5 kg arm of 0.2 m and a flywheel."""
    writer = UrdfWriter("bench")
    writer.link("slab", [box((0.6, 0.6, 0.1), None, mass=20.0, collides=True)])
    writer.link("arm", [sphere(0.02, None, (0.2, 0.0, 0.0), mass=0.5)])
    writer.link("flywheel", [cylinder(0.1, 0.02, None, mass=1.0)])
    motor = Actuator("motor", effort, speed)
    writer.joint("shoulder", "slab", "arm", (0.0, 0.0, 0.3), Y, Actuator("arm", 5, 8), (-1.0, 1.0))
    writer.joint("spindle", "slab", "flywheel", (0.0, 0.0, 0.1), Z, motor, None)
    return writer.text().replace("</robot>", extra + "</robot>")


def bench(**options):
    return load_robot(bench_urdf(**options), feet=("slab",))


def bench_with_follower():
    """The bench with a flag that turns by 0.1 less twice the shoulder's angle."""
    return bench(
        extra="""<link name="flag"><inertial><mass value="0.1"/>
        <inertia ixx="1e-3" iyy="1e-3" izz="1e-3" ixy="0" ixz="0" iyz="0"/></inertial></link>
        <joint name="follower" type="revolute"><parent link="slab"/><child link="flag"/>
        <origin xyz="0 0.1 0.2"/><axis xyz="1 0 0"/><mimic joint="shoulder" multiplier="-2"
        offset="0.1"/><limit lower="-3" upper="3" effort="5" velocity="20"/></joint>"""
    )


def cart():
    """A box on four free wheels, which are its feet."""
    writer = UrdfWriter("cart")
    writer.link("box", [box((0.3, 0.2, 0.04), None, mass=2.0, collides=True)])
    corners = itertools.product((-0.12, 0.12), repeat=2)
    wheels = {f"wheel{index}": (x, y, -0.02) for index, (x, y) in enumerate(corners)}
    for name, place in wheels.items():
        writer.link(name, [cylinder(0.04, 0.01, None, axis=Y, mass=0.02, collides=True)])
        writer.joint(f"{name}_axle", "box", name, place, Y, Actuator("none", 1, 1), None)
    writer.link("flag", [sphere(0.02, None, mass=0.02)])
    writer.joint("mast", "box", "flag", (0, 0, 0.05), X, Actuator("motor", 1, 5), (-1, 1))
    passive = {f"{name}_axle": Spring() for name in wheels}
    return load_robot(writer.text(), feet=tuple(wheels), passive=passive)


def pogo(mass=2.0, stiffness=800.0, thrust=False):
    """A mass on a guide, 0.32 m over the sole of a light sprung foot. Returns it and its rad/s."""
    writer = UrdfWriter("pogo")
    writer.link("mass", [sphere(0.04, None, mass=mass, collides=True)])
    writer.link("foot", [sphere(0.02, None, mass=0.01, collides=True)])
    motor = Actuator("motor", 1, 5)
    if thrust:
        writer.link("rack", [sphere(0.01, None, mass=0.03)])
        ram = Actuator("ram", 200, 0.5)
        writer.joint("thrust", "mass", "rack", (0, 0, 0), Z, ram, (-0.02, 0.02), slides=True)
    writer.joint(
        "spring",
        "rack" if thrust else "mass",
        "foot",
        (0, 0, -0.3),
        Z,
        motor,
        (-0.001, 0.2),
        slides=True,
    )
    passive = {"spring": Spring(stiffness, 0.0)}
    robot = load_robot(writer.text(), feet=("foot",), passive=passive, guided=True)
    return robot, math.sqrt(stiffness / mass)
