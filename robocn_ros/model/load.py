"""Loading a robot from the text of a URDF."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from robocn_ros.core.errors import SettingsError, suggestion
from robocn_ros.model.assembly import assemble, joint_ranges
from robocn_ros.model.description import Description
from robocn_ros.model.discovery.body_frame import AXES, LEG_COUNTS
from robocn_ros.model.discovery.knees import KNEES
from robocn_ros.model.discovery.legs import Choices, stand_on_legs
from robocn_ros.model.discovery.trunk import rooted_at_trunk
from robocn_ros.model.formats.files import read_description as read_description
from robocn_ros.model.formats.files import users_urdf as users_urdf
from robocn_ros.model.formats.motor_limits import with_motor_limits
from robocn_ros.model.formats.urdf_reader import parse_urdf
from robocn_ros.model.robot import Robot, Spring


def load_robot(
    urdf_text: str,
    *,
    feet: Sequence[str] = (),
    passive: Mapping[str, Spring] | None = None,
    guided: bool = False,
) -> Robot:
    """Load a robot without looking for legs, such as a snake. The arguments are Robot's fields."""
    description = parse_urdf(urdf_text)
    _check_names("feet", feet, description.links, "link")
    _check_names("passive", passive or (), [joint.name for joint in description.moving], "joint")
    lever = max(description.span() / 4, 0.05)
    return assemble(description, lever=lever, feet=feet, passive=passive, guided=guided)


def load_legged_robot(
    urdf_text: str,
    *,
    feet: Sequence[str] = (),
    forward: str | None = None,
    up: str | None = None,
    knee: str | None = None,
    height: float | None = None,
    stance: Mapping[str, float] | None = None,
    speed: float | None = None,
    effort: float | None = None,
    file_limits: bool = False,
) -> Robot:
    """Load a robot, find its legs from their geometry, and choose how it stands.

    Args:
        feet: The foot links, in any order.
        forward, up: The root link's axes that point those ways, such as "x" or "-y".
        knee: Which way the knees point: "fore", "aft", "inward" or "outward".
        height: The hips' height above the ground, in metres.
        stance: Joint positions by name. The feet go where those put them, and are then levelled.
        speed, effort: Limits for every turning joint, in place of the file's.
        file_limits: Keep the file's limits even if they look like placeholders.

    Raises:
        RobotError: The text is no URDF, or its legs cannot be found.
        SettingsError: An argument does not fit this robot.
    """
    for name, value, known in (
        ("forward", forward, AXES),
        ("up", up, AXES),
        ("knee", knee, KNEES),
    ):
        if value is not None and value not in known:
            raise SettingsError(
                f"must be one of {', '.join(known)}, not {value!r:.60}", setting=name
            )
    if forward and up and forward[-1] == up[-1]:
        raise SettingsError(f"{forward} is along up, which is {up}", setting="forward")
    if feet and (len(feet) not in LEG_COUNTS or len(set(feet)) < len(feet)):
        raise SettingsError(
            f"name 2, 4, 6 or 8 different links, not {list(feet)!r:.200}", setting="feet"
        )
    description = with_motor_limits(rooted_at_trunk(parse_urdf(urdf_text)), speed, effort)
    _check_names("feet", feet, description.links, "link")
    _check_stance(description, stance or {})
    choices = Choices(tuple(feet), forward, up, knee, height, stance or {}, file_limits)
    return stand_on_legs(description, choices)


def _check_names(setting: str, names: Iterable[str], known: Iterable[str], kind: str) -> None:
    for name in names:
        if name not in known:
            hint = suggestion(name, known)
            raise SettingsError(
                f"the robot has no {kind} called {name!r:.80}{hint}", setting=setting
            )


def _check_stance(description: Description, stance: Mapping[str, float]) -> None:
    motors = [joint.name for joint in description.moving if not joint.follows]
    _check_names("stance", stance, motors, "driven joint")
    ranges = joint_ranges(description)
    for name, position in stance.items():
        lower, upper = max(ranges[name][0], -10.0), min(ranges[name][1], 10.0)
        if not lower <= position <= upper:
            raise SettingsError(
                f"{name} must be from {lower:.3f} to {upper:.3f} rad, not {position:g}",
                setting="stance",
            )
