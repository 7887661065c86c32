"""MJCF, compiled by MuJoCo so that defaults, includes and inertias mean what they do there."""

from __future__ import annotations

import html
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pinocchio as pin

from robocn_ros.core.arrays import Floats
from robocn_ros.core.errors import RobotError, require
from robocn_ros.core.rotations import to_matrix
from robocn_ros.model.description import Description, Follows, Joint, Link, Loop, Solid
from robocn_ros.model.formats.mesh import mesh_reach

_HIDDEN_GROUP = 3  # MuJoCo's viewer draws the groups below this.
_STAND_IN = 0.01 * np.eye(4, 3)  # A tetrahedron.


def read_mjcf(path: Path) -> Description:
    """The body under <worldbody> that has most joints, without those that hold it to the world.

    Raises:
        RobotError: with MuJoCo's reason.
    """
    mujoco = require("mujoco", "An MJCF file", "pip install mujoco")
    try:
        if path.suffix == ".xml":
            spec = mujoco.MjSpec.from_file(str(path))
        else:  # MuJoCo opens no other name, but will include it.
            spec = mujoco.MjSpec.from_string(
                f'<mujoco><include file="{html.escape(str(path))}"/></mujoco>'
            )
            spec.modelname, spec.modelfiledir = path.stem, str(path.parent)
        meshes = [_mesh_file(mesh, path.parent / spec.meshdir) for mesh in spec.meshes]
        for texture in spec.textures:  # They are slow to read, and of no use here.
            if texture.file:
                texture.name = texture.name or Path(texture.file).stem
                texture.file, texture.builtin = "", mujoco.mjtBuiltin.mjBUILTIN_FLAT
                texture.width = texture.height = 1
        spec.compiler.discardvisual = spec.compiler.fusestatic = False
        model = spec.compile()
    except ValueError as error:
        reason = " ".join(str(error).split()).removeprefix("Error: ")
        raise RobotError(f"MuJoCo cannot read this MJCF: {reason:.400}") from None
    if model.nbody < 2:
        raise RobotError("this MJCF has no <body>")
    return _Compiled(mujoco, model, meshes).description(spec.modelname)


def _mesh_file(mesh: Any, folder: Path) -> Path | None:
    """A mesh's file. One that is missing or unreadable is told later, as it is for a URDF."""
    if not mesh.file or mesh.file.lower().endswith(".msh"):
        return None
    file: Path = folder / mesh.file
    try:
        mesh_reach(file)
    except RobotError:
        mesh.name = mesh.name or file.stem
        mesh.file = mesh.content_type = ""
        mesh.uservert = (_STAND_IN / mesh.scale).ravel().tolist()
    return file


def _pose(position: Floats, wxyz: Any = (1.0, 0.0, 0.0, 0.0)) -> Floats:
    w, x, y, z = wxyz
    pose: Floats = pin.SE3(to_matrix((x, y, z, w)), np.array(position)).homogeneous
    return pose


class _Compiled:
    """An mjModel as links. A link's frame is its body's, moved to its last joint's anchor."""

    def __init__(self, mujoco: Any, model: Any, meshes: list[Path | None]) -> None:
        self._mujoco, self._model, self._meshes = mujoco, model, meshes
        tops = model.body_rootid[model.jnt_bodyid].tolist()
        self._root = max(sorted(set(model.body_rootid[1:].tolist())), key=tops.count)
        self._bodies = np.flatnonzero(model.body_rootid == self._root).tolist()
        self._names = {body: model.body(body).name or f"body_{body}" for body in self._bodies}
        self._joint_names = {
            joint: model.joint(joint).name or f"joint_{joint}"
            for body in self._bodies
            for joint in self._joints_of(body)
        }
        self._efforts = self._motor_efforts()

    def description(self, name: str) -> Description:
        model = self._model
        links, joints = {self._names[self._root]: self._link(self._root)}, []
        for body in self._bodies[1:]:
            for joint in self._chain(body):
                links[joint.child] = Link(joint.child)
                joints.append(joint)
            links[self._names[body]] = self._link(body)
        mimics = dict(self._mimics())
        joints = [
            replace(joint, follows=mimics[joint.name], passive=False)
            if joint.name in mimics
            else joint
            for joint in joints
        ]
        simple = {joint.name for joint in joints}
        keyframes = {
            model.key(key).name or f"key_{key}": {
                name: float(model.key_qpos[key, model.jnt_qposadr[joint]])
                for joint, name in self._joint_names.items()
                if name in simple
            }
            for key in range(model.nkey)
        }
        root, loops = self._names[self._root], tuple(self._loops())
        return Description(name, "", root, links, tuple(joints), loops=loops, keyframes=keyframes)

    def _joints_of(self, body: int) -> range:
        first = self._model.body_jntadr[body]
        return range(first, first + (0 if body == self._root else self._model.body_jntnum[body]))

    def _anchor(self, body: int) -> Floats:
        joints = self._joints_of(body)
        return np.array(self._model.jnt_pos[joints[-1]]) if joints else np.zeros(3)

    def _chain(self, body: int) -> Iterator[Joint]:
        """The joints from a body's parent to it. A ball joint is three hinges."""
        model, name, kinds = self._model, self._names[body], self._mujoco.mjtJoint
        above = model.body_parentid[body]
        parent = self._names[above]
        origin = _pose(model.body_pos[body] - self._anchor(above), model.body_quat[body])
        axes = [
            (joint, suffix, axis)
            for joint in self._joints_of(body)
            for suffix, axis in (
                zip(("_x", "_y", "_z"), np.eye(3), strict=True)
                if model.jnt_type[joint] == int(kinds.mjJNT_BALL)
                else [("", model.jnt_axis[joint])]
            )
        ]
        if not axes:
            yield Joint(f"{name}_fixed", "fixed", parent, name, origin, np.eye(3)[0])
        for count, (index, suffix, axis) in enumerate(axes, 1):
            label, dof = self._joint_names[index] + suffix, model.jnt_dofadr[index]
            lower, upper = (
                model.jnt_range[index] if model.jnt_limited[index] else (-math.inf, math.inf)
            )
            joint = Joint(
                label,
                "prismatic" if model.jnt_type[index] == int(kinds.mjJNT_SLIDE) else "revolute",
                parent,
                name if count == len(axes) else f"{label}_frame",
                origin @ _pose(model.jnt_pos[index]),
                np.array(axis),
                -upper if suffix else lower,
                upper,
                effort=self._efforts.get(index, 0.0),
                damping=model.dof_damping[dof],
                friction=model.dof_frictionloss[dof],
                passive=bool(self._efforts) and index not in self._efforts,
            )
            # The file draws the body with the joint at `ref`, and URDF with it at 0.
            drawn = 0.0 if suffix else model.qpos0[model.jnt_qposadr[index]]
            yield replace(joint, origin=joint.transform(-drawn))
            parent, origin = joint.child, _pose(-model.jnt_pos[index])

    def _motor_efforts(self) -> dict[int, float]:
        """The most effort on each joint that an actuator drives, or 0 if there is no limit."""
        model, mujoco, efforts = self._model, self._mujoco, dict[int, float]()
        through = mujoco.mjtTrn
        for motor, (target, _) in enumerate(model.actuator_trnid.tolist()):
            most = math.inf
            if model.actuator_forcelimited[motor]:
                most = np.abs(model.actuator_forcerange[motor]).max()
            if model.actuator_ctrllimited[motor] and not model.actuator_biastype[motor]:
                asked = model.actuator_ctrlrange[motor] * model.actuator_gainprm[motor, 0]
                most = min(most, np.abs(asked).max())
            kind, shares = model.actuator_trntype[motor], []
            if kind in (int(through.mjTRN_JOINT), int(through.mjTRN_JOINTINPARENT)):
                shares = [(target, 1.0)]
            elif kind == int(through.mjTRN_TENDON):
                wraps = model.tendon_adr[target] + np.arange(model.tendon_num[target])
                wraps = wraps[model.wrap_type[wraps] == int(mujoco.mjtWrap.mjWRAP_JOINT)]
                shares = list(zip(model.wrap_objid[wraps], model.wrap_prm[wraps], strict=True))
            for joint, share in shares:
                effort = most * abs(share * model.actuator_gear[motor, 0])
                efforts[joint] = efforts.get(joint, 0.0) + effort
        for joint, effort in efforts.items():
            if model.jnt_actfrclimited[joint]:
                effort = min(effort, np.abs(model.jnt_actfrcrange[joint]).max())
            efforts[joint] = effort if math.isfinite(effort) else 0.0
        return efforts

    def _link(self, body: int) -> Link:
        model, shift = self._model, _pose(-self._anchor(body))
        inertial = shift @ _pose(model.body_ipos[body], model.body_iquat[body])
        inertia = inertial[:3, :3] @ np.diag(model.body_inertia[body]) @ inertial[:3, :3].T
        paired = {*model.pair_geom1, *model.pair_geom2}
        visuals, collisions = [], []
        for geom in np.flatnonzero(model.geom_bodyid == body).tolist():
            solid = self._solid(geom, shift @ _pose(model.geom_pos[geom], model.geom_quat[geom]))
            material = model.geom_matid[geom]
            red, green, blue, alpha = (
                model.mat_rgba[material] if material >= 0 else model.geom_rgba[geom]
            )
            if model.geom_group[geom] < _HIDDEN_GROUP and alpha > 0:
                visuals.append(replace(solid, colour=(red, green, blue, alpha)))
            if model.geom_contype[geom] or model.geom_conaffinity[geom] or geom in paired:
                collisions.append(solid)
        mass, com = model.body_mass[body], inertial[:3, 3]
        return Link(self._names[body], mass, com, inertia, tuple(visuals), tuple(collisions))

    def _solid(self, geom: int, pose: Floats) -> Solid:
        model, size = self._model, self._model.geom_size[geom]
        kind = self._mujoco.mjtGeom(model.geom_type[geom]).name.removeprefix("mjGEOM_").lower()
        if kind == "sphere":
            return Solid("sphere", pose, (size[0],))
        if kind in ("capsule", "cylinder"):
            return Solid(kind, pose, (size[0], 2 * size[1]))
        if kind == "ellipsoid":  # URDF has none: a capsule along its longest axis.
            pose[:3, :3] = np.roll(pose[:3, :3], 2 - size.argmax(), axis=1)
            return Solid("capsule", pose, (size.min(), max(2 * np.ptp(size), 1e-6)))
        if kind == "mesh" and (file := self._meshes[mesh := model.geom_dataid[geom]]):
            # MuJoCo has moved the vertices to their principal axes, and the geom with them.
            centred = _pose(model.mesh_pos[mesh], model.mesh_quat[mesh])
            return Solid("mesh", pose @ np.linalg.inv(centred), tuple(model.mesh_scale[mesh]), file)
        bounds = model.geom_aabb[geom]
        return Solid("box", pose @ _pose(bounds[:3]), tuple(2 * bounds[3:]))

    def _equalities(self, *kinds: Any) -> Iterator[tuple[int, int, int]]:
        model = self._model
        for index in np.flatnonzero(
            np.isin(model.eq_type, list(map(int, kinds))) * model.eq_active0
        ):
            yield int(index), model.eq_obj1id[index], model.eq_obj2id[index]

    def _mimics(self) -> Iterator[tuple[str, Follows]]:
        model, names = self._model, self._joint_names
        for index, joint, source in self._equalities(self._mujoco.mjtEq.mjEQ_JOINT):
            if joint not in names or source not in names:
                continue
            offset, factor, *higher = model.eq_data[index, :5]
            if any(higher):
                raise RobotError(f"{names[joint]} follows {names[source]} by a curve, not a ratio")
            drawn, source_drawn = model.qpos0[model.jnt_qposadr[[joint, source]]]
            offset += drawn - factor * source_drawn
            if factor and joint in self._efforts and source not in self._efforts:
                joint, source, factor, offset = source, joint, 1 / factor, -offset / factor
            yield names[joint], Follows(names[source], factor, offset)

    def _loops(self) -> Iterator[Loop]:
        model, kinds = self._model, self._mujoco.mjtEq
        for index, first, second in self._equalities(kinds.mjEQ_CONNECT, kinds.mjEQ_WELD):
            points = model.eq_data[index, :6].reshape(2, 3)
            if model.eq_objtype[index] == int(self._mujoco.mjtObj.mjOBJ_SITE):
                points = model.site_pos[[first, second]]
                first, second = model.site_bodyid[[first, second]]
            elif model.eq_type[index] == int(kinds.mjEQ_WELD):
                points = points[::-1]
            if first in self._names and second in self._names:
                yield Loop(
                    model.equality(index).name or f"loop_{index}",
                    (self._names[first], self._names[second]),
                    (points[0] - self._anchor(first), points[1] - self._anchor(second)),
                )
