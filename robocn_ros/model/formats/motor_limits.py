"""A user's own speed and torque limits, in place of those in a URDF."""

from __future__ import annotations

from dataclasses import replace

from robocn_ros.model.description import Description


def with_motor_limits(
    description: Description, speed: float | None, effort: float | None
) -> Description:
    """Give every turning joint these limits."""
    joints = tuple(
        replace(joint, speed=speed or joint.speed, effort=effort or joint.effort)
        if joint.kind == "revolute"
        else joint
        for joint in description.joints
    )
    given = {name for name, value in (("velocity", speed), ("effort", effort)) if value}
    return replace(description, joints=joints, vouched_for=description.vouched_for | given)
