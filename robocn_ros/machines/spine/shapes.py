"""The spine's outline on the floor."""

from __future__ import annotations

import functools

import numpy as np
import pinocchio as pin

from robocn_ros.core.state import State
from robocn_ros.machines.parts import GLASS
from robocn_ros.machines.spine.body import half_width, radius
from robocn_ros.machines.spine.chain import SpineChain
from robocn_ros.machines.spine.robot import chain_of, long_links
from robocn_ros.machines.spine.settings import SpineSettings
from robocn_ros.machines.spine.skeleton import SpineSkeleton
from robocn_ros.model.robot import Robot
from robocn_ros.scene.shapes import Line, Shape

_BORDER = 0.02  # Of the body's length, so that the outline shows beside the body.


def spine_shapes(robot: Robot, settings: SpineSettings, state: State) -> list[Shape]:
    """A closed line round the body, either side of its joints."""
    chain = chain_of(robot, settings)
    skeleton = _skeleton(robot, chain)
    root = pin.XYZQUATToSE3(np.array([*state.base_position, *state.base_orientation]))
    ends = [*long_links(chain), len(skeleton.stations) - 1]
    x, y, _ = skeleton.centre_line(state.joint_positions, root)[ends].T
    centre, border = x + 1j * y, _BORDER * chain.length
    forward = np.exp(1j * np.angle(-np.gradient(centre)))
    widths = np.full(len(ends), chain.half_width)
    if not settings.urdf and settings.body != "wheeled":
        shares = [half_width(settings, s) for s in skeleton.stations[ends] / chain.length]
        widths *= np.array(shares) / radius(settings)
    across = 1j * forward * (widths + border)
    nose = centre[0] + forward[0] * (widths[0] + border)
    tail = centre[-1] - forward[-1] * (widths[-1] + border)
    ring = [nose, *(centre + across), tail, *(centre - across)[::-1], nose]
    points = [(float(point.real), float(point.imag), 0.002) for point in ring]
    return [Line("body/outline", points, 0.004 * chain.length, (*GLASS[1:], 1.0))]


@functools.lru_cache(maxsize=1)
def _skeleton(robot: Robot, chain: SpineChain) -> SpineSkeleton:
    return SpineSkeleton(robot, chain)
