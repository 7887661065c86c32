"""Small robots with the habits of hobby files and CAD exports. Each function returns a URDF."""

import itertools
import math
import re
import struct

import numpy as np

X, Y, Z = np.eye(3)
CORNERS = {"a": (1, 1), "b": (1, -1), "c": (-1, 1), "d": (-1, -1)}


def words(values):
    return " ".join(f"{float(value):.12g}" for value in values)


class Sketch:
    """Writes a URDF from places in one frame. Every link's axes are that frame's."""

    def __init__(self, name, limit='effort="0" velocity="0"', inertias=True, meshes=None):
        self.parts, self.limit, self.inertias, self.meshes = [], limit, inertias, meshes
        self.name, self.places = name, {"base": np.zeros(3)}

    def link(self, name, mass=0.0, centre=None, size=None, ball=None, along=None):
        """A box about `centre`, whose z is `along` if that is given; or a ball; or a frame."""
        text = ""
        offset = np.zeros(3) if centre is None else centre - self.places[name]
        pitch = 0.0 if along is None else math.acos(along[2] / np.linalg.norm(along))
        yaw = 0.0 if along is None else math.atan2(along[1], along[0])
        origin = f'<origin xyz="{words(offset)}" rpy="0 {pitch!r} {yaw!r}"/>'
        if mass and self.inertias:
            squares = np.square(size if size is not None else [2 * (ball or 0.005)] * 3)
            xx, yy, zz = mass * (squares.sum() - squares) / 12
            text += (
                f'<inertial>{origin}<mass value="{mass}"/>'
                f'<inertia ixx="{xx}" iyy="{yy}" izz="{zz}" ixy="0" ixz="0" iyz="0"/></inertial>'
            )
        if ball:
            text += f'<collision>{origin}<geometry><sphere radius="{ball}"/></geometry></collision>'
        elif size is not None and self.meshes:
            write_stl(self.meshes / f"{name}.STL", 1000 * np.array(size))
            shape = f'<mesh filename="package://{self.name}/meshes/{name}.STL"/>'
            text += f"<visual>{origin}<geometry>{shape}</geometry></visual>"
        elif size is not None:
            shape = f'<box size="{words(size)}"/>'
            text += f"<collision>{origin}<geometry>{shape}</geometry></collision>"
        self.parts.append(f'<link name="{name}">{text}</link>')

    def joint(self, parent, child, place, axis=None, bounds=None, kind="revolute", extra=""):
        self.places[child] = np.array(place, dtype=float)
        text = f'<parent link="{parent}"/><child link="{child}"/>{extra}'
        text += f'<origin xyz="{words(self.places[child] - self.places[parent])}"/>'
        if axis is not None:
            span = "" if bounds is None else f'lower="{bounds[0]}" upper="{bounds[1]}"'
            text += f'<axis xyz="{words(axis)}"/><limit {span} {self.limit}/>'
        kind = "fixed" if axis is None else kind
        self.parts.append(f'<joint name="{child}_joint" type="{kind}">{text}</joint>')

    def leg(self, name, points, axes, bounds, mass, girth, foot=None, parent="base", **joint):
        """Bars from each point to the next, with a joint at all but the last. Returns the last."""
        points = np.array(points, dtype=float)
        for index, (axis, span) in enumerate(zip(axes, bounds, strict=True)):
            link, (start, end) = f"{name}{index}", points[index : index + 2]
            self.joint(parent, link, start, axis, span, **joint)
            size = (girth, girth, np.linalg.norm(end - start))
            self.link(link, mass, (start + end) / 2, size, along=end - start)
            parent = link
        if foot is not None:
            self.joint(parent, f"{name}_tip", points[-1])
            self.link(f"{name}_tip", ball=foot)
        return parent

    def text(self):
        return "\n".join([f'<robot name="{self.name}">', *self.parts, "</robot>\n"])


def write_stl(path, size):
    corners = np.array(list(itertools.product((-0.5, 0.5), repeat=3))) * size
    faces = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    triangles = [t for a, b, c, d in faces for t in ((a, b, c), (a, c, d))]
    body = b"".join(struct.pack("<12fH", 0, 0, 0, *corners[list(t)].ravel(), 0) for t in triangles)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"solid by CAD".ljust(80) + struct.pack("<I", len(triangles)) + body)


def _trunk(sketch, mass, size, shift=(0, 0, 0)):
    sketch.link("base", mass, np.array(shift, dtype=float), size)


def dog_points(x, y, scale=1.0, bend=0.0):
    hip = np.array([0.06 * x, 0.03 * y, 0.0])
    top = hip + 0.02 * y * Y
    knee = top + 0.05 * np.array([-math.sin(bend), 0, -math.cos(bend)])
    return scale * np.array([hip, top, knee, top - 0.1 * math.cos(bend) * Z])


def pocket_dog():
    """300 g, straight legs, mirrored axes, and limits of ±π, 1000 N·m and 1000 rad/s."""
    sketch = Sketch("pocket_dog", 'effort="1000" velocity="1000"')
    _trunk(sketch, 0.18, (0.14, 0.05, 0.025))
    for name, (x, y) in CORNERS.items():
        axes = [x * X, y * Y, y * Y]
        sketch.leg(name, dog_points(x, y), axes, [(-3.14, 3.14)] * 3, 0.01, 0.006, foot=0.006)
    return sketch.text()


def cad_dog(meshes=None, inertias=True):
    """Exported crouching, with limits all zero and no foot links; given a folder, only meshes."""
    sketch = Sketch("cad_dog", inertias=inertias, meshes=meshes)
    _trunk(sketch, 1.0, (0.28, 0.1, 0.05), (0.015, 0, 0.01))
    for name, (x, y) in CORNERS.items():
        points = dog_points(x, y, 2.0, bend=0.6)
        points[2:, 1] += [0.006 * y, 0.01 * y]
        sketch.leg(name, points, [X, Y, Y], [(0, 0)] * 3, 0.06, 0.012)
    return sketch.text()


def narrow_dog():
    """Long legs that hang straight down from hips only 7 cm apart."""
    sketch = Sketch("narrow_dog", 'effort="10" velocity="10"')
    _trunk(sketch, 0.8, (0.3, 0.08, 0.05))
    for name, (x, y) in CORNERS.items():
        points = [(0.135 * x, 0.035 * y, -depth) for depth in (0, 0.06, 0.16, 0.27)]
        sketch.leg(name, points, [X, Y, Y], [(-3, 3)] * 3, 0.08, 0.012, foot=0.01)
    return sketch.text()


def cat():
    """Eight servos, a head and a tail, and knees that the limits turn inward."""
    sketch = Sketch("cat", 'effort="0.3" velocity="9"')
    _trunk(sketch, 0.2, (0.12, 0.07, 0.02))
    for name, (x, y) in CORNERS.items():
        knee = (-2.4, -0.1) if x > 0 else (0.1, 2.4)
        sketch.leg(name, dog_points(x, y)[1:], [Y, Y], [(-1.6, 1.6), knee], 0.012, 0.006, 0.005)
    head = [(0.07, 0, 0.01), (0.08, 0, 0.02), (0.11, 0, 0.02)]
    sketch.leg("head", head, [Z, Y], [(-1, 1)] * 2, 0.015, 0.02, foot=0.01)
    tail = [(-0.07, 0, 0), (-0.11, 0, -0.01), (-0.16, 0, -0.02)]
    sketch.leg("foot", tail, [Z, Y], [(-1, 1)] * 2, 0.002, 0.004, foot=0.003)
    return sketch.text()


def spider(joints=3, degrees=(45, 135)):
    """Sprawled on 12 servos, or on 8; every servo is ±90° about a pose with the shins upright."""
    sketch = Sketch("spider", 'effort="0.25" velocity="8"')
    _trunk(sketch, 0.2, (0.09, 0.08, 0.02))
    radial = len(degrees) > 2
    for index, (angle, y) in enumerate(itertools.product(np.radians(degrees), (1, -1))):
        out = np.array([math.cos(angle), y * math.sin(angle), 0])
        hip, across = (0.07 if radial else 0.06) * out, np.cross(Z, out)
        points = [hip, hip + 0.027 * out, hip + 0.075 * out, hip + 0.075 * out - 0.075 * Z]
        if joints == 2:
            points = [*points[:2], hip + 0.045 * out - 0.055 * Z]
        axes = [Z, across, across][:joints]
        sketch.leg("abcdefghij"[index], points, axes, [(-1.57, 1.57)] * joints, 0.012, 0.006, 0.004)
    return sketch.text()


def linkage_dog():
    """Each knee mimics a servo horn on the thigh, and a push rod dangles from the horn."""
    sketch = Sketch("linkage_dog", 'effort="2.5" velocity="9"')
    _trunk(sketch, 0.9, (0.26, 0.1, 0.05))
    for name, (x, y) in CORNERS.items():
        hip, top, knee, tip = dog_points(x, y, 1.8)
        thigh = sketch.leg(name, [hip, top, knee], [X, Y], [(-0.7, 0.7), (-1, 2)], 0.06, 0.01)
        horn = [top - 0.02 * Z, top - 0.02 * Z + 0.02 * X]
        crank = sketch.leg(f"{name}_horn", horn, [Y], [(0.2, 2.5)], 0.003, 0.005, parent=thigh)
        mimic = f'<mimic joint="{crank}_joint" multiplier="-1"/>'
        rod = [horn[1], knee + 0.02 * X]
        sketch.leg(f"{name}_rod", rod, [Y], [(-3, 3)], 0.003, 0.004, parent=crank, extra=mimic)
        sketch.leg(
            f"{name}_shin", [knee, tip], [Y], [(-3, 3)], 0.02, 0.008, 0.01, thigh, extra=mimic
        )
    return sketch.text()


def tutorial_dog():
    """A dummy root, continuous joints, no masses, and covers and sensors that are named as feet."""
    sketch = Sketch("tutorial_dog", limit="", inertias=False)
    sketch.places["base_footprint"] = np.array([0.05, 0.0, -0.3])
    sketch.link("base_footprint")
    sketch.joint("base_footprint", "base", (0, 0, 0))
    _trunk(sketch, 0, (0.45, 0.16, 0.08))
    for name, (x, y) in CORNERS.items():
        points = dog_points(x, y, 3.2)
        shin = sketch.leg(name, points, [X, Y, Y], [None] * 3, 0, 0.02, 0.02, kind="continuous")
        sketch.joint(f"{name}1", f"{name}_foot", points[2] + [0.03, 0, 0.02])
        sketch.link(f"{name}_foot", ball=0.02)
        sketch.joint(shin, f"{name}_toe", points[3] - 0.03 * Z)
        sketch.link(f"{name}_toe")
    return sketch.text()


def little_biped(ankle_roll=True, half_width=0.04, neck=False):
    """A 1.3 kg servo humanoid with arms and flat feet, whose joints all turn ±115°."""
    sketch = Sketch("little_biped", 'effort="2.5" velocity="7"')
    _trunk(sketch, 0.6, (0.07, 0.1, 0.12), (0, 0, 0.07))
    for name, y in (("left", 1), ("right", -1)):
        depths = [0, 0.025, 0.11, 0.195, 0.21][: 4 + ankle_roll]
        points = [(0, half_width * y, -depth) for depth in depths]
        axes = [X, Y, Y, Y][: len(points) - 1]
        shin = sketch.leg(name, points, axes, [(-2, 2)] * len(axes), 0.05, 0.02)
        sketch.joint(shin, f"{name}_sole", points[-1], X if ankle_roll else Y, (-2, 2))
        sketch.link(
            f"{name}_sole", 0.05, np.array([0.01, half_width * y, -0.23]), (0.11, 0.06, 0.006)
        )
        arm = [(0, 0.06 * y, 0.11), (0, 0.08 * y, 0.11), (0, 0.08 * y, 0.04), (0, 0.08 * y, -0.04)]
        sketch.leg(f"{name}_arm", arm, [Y, X, Y], [(-2, 2)] * 3, 0.03, 0.015)
    if neck:  # As long as a leg, with as many joints, and its first is drawn off centre.
        points = [(0, 0.02, 0.04), *((0, 0, 0.04 + 0.05 * index) for index in range(1, 6))]
        sketch.leg("neck", points, [Y, Y, Z, X, Y], [(-1, 1)] * 5, 0.02, 0.02)
    return sketch.text()


def humanoid(arms=-Z, shared_hips=False, rooted=0):
    """Six joints in each leg and in each arm. `rooted` of the left leg's are written upward."""
    sketch = Sketch("humanoid", 'effort="6" velocity="7"')
    _trunk(sketch, 1.2, (0.08, 0.12, 0.14), (0, 0, 0.08))
    for name, y in (("left", 1), ("right", -1)):
        points = [(0, 0.045 * y, -depth) for depth in (0, 0.01, 0.02, 0.12, 0.22, 0.23)]
        hip = (Z - y * Y) / math.sqrt(2) * y if shared_hips else Z
        shin = sketch.leg(name, points, [hip, X, Y, Y, Y], [(-2, 2)] * 5, 0.08, 0.02)
        sketch.joint(shin, f"{name}_sole", points[-1], X, (-1, 1))
        sketch.link(f"{name}_sole", 0.08, np.array([0.01, 0.045 * y, -0.25]), (0.12, 0.07, 0.006))
        along = [np.array([0, 0.09 * y, 0.1]) + 0.04 * index * arms for index in range(7)]
        bend = np.cross(Y, arms)
        axes = [Y, bend, arms, bend, arms, Y]
        sketch.leg(f"{name}_arm", along, axes, [(-2, 2)] * 6, 0.015, 0.015)
    text = sketch.text()
    if shared_hips:
        text = text.replace(
            '<child link="right0"/>', '<child link="right0"/><mimic joint="left0_joint"/>'
        )
    links = ["base", *(f"left{index}" for index in range(rooted))]
    for upper, lower in itertools.pairwise(links):
        # The joint keeps its place by way of a frame, as an exporter would have it.
        old = re.search(f'<joint name="{lower}_joint".*?(<axis.*?)</joint>', text)
        back = words(sketch.places[upper] - sketch.places[lower])
        text = text.replace(
            old[0],
            f'<link name="{lower}_axle"/><joint name="{lower}_joint" type="revolute">'
            f'<parent link="{lower}"/><child link="{lower}_axle"/>{old[1]}</joint>'
            f'<joint name="{lower}_back" type="fixed"><parent link="{lower}_axle"/>'
            f'<child link="{upper}"/><origin xyz="{back}"/></joint>',
        )
    return text


def five_bar_dog(bend=1.0):
    """Two cranks and two rods in each leg, cut open at the foot. With no `bend`, all hang down."""
    sketch = Sketch("five_bar_dog", 'effort="4" velocity="12"')
    _trunk(sketch, 1.5, (0.3, 0.12, 0.05))
    for name, (x, y) in CORNERS.items():
        hip, out = np.array([0.13 * x, 0.08 * y, 0]), 0.07 * math.sin(bend)
        foot = hip - (0.07 * math.cos(bend) + math.sqrt(0.13**2 - out**2)) * Z
        for chain, way, ball in ((name, 1, 0.008), (f"{name}_drive", -1, None)):
            knee = hip + way * out * X - 0.07 * math.cos(bend) * Z
            points = np.array([hip, knee, foot]) + 0.004 * way * y * Y
            sketch.leg(
                chain, points, [way * Y, Y], [None] * 2, 0.03, 0.004, ball, kind="continuous"
            )
    return sketch.text()


def dog_with(end):
    """A dog whose legs end in a `slider` or a `wheel`, or whose knees are pushed by a `rod`."""
    sketch = Sketch(f"{end}_dog", 'effort="0" velocity="0"')
    _trunk(sketch, 1.0, (0.28, 0.1, 0.05))
    for name, (x, y) in CORNERS.items():
        hip, top, knee, tip = points = dog_points(x, y, 2.0, 0.6 * (end == "rod"))
        if end == "slider":
            thigh = sketch.leg(name, [hip, top, knee], [X, Y], [(-1, 1)] * 2, 0.05, 0.01)
            shin = [knee, tip], [Z], [(-0.04, 0.06)], 0.02, 0.008, 0.02, thigh
            sketch.leg(f"{name}_shin", *shin, kind="prismatic")
            continue
        shin = sketch.leg(name, points, [X, Y, Y], [(-3, 3)] * 3, 0.04, 0.01, 0.01)
        if end == "wheel":
            sketch.joint(shin, f"{name}_wheel", tip, Y, kind="continuous")
            sketch.link(f"{name}_wheel", 0.05, ball=0.03)
        else:
            lever = 0.25 * (knee - tip)
            rod = [top, top + lever, knee + lever], [Y, Y], [(-3, 3)] * 2, 0.01, 0.004
            sketch.leg(f"{name}_drive", *rod, parent=f"{name}0")
    return sketch.text()
