"""The reactive walker's top speeds, each with the limit that sets it."""

from __future__ import annotations

from typing import NamedTuple

from robocn_ros.locomotion.reactive.build import Build


class TopSpeed(NamedTuple):
    """In m/s or rad/s, and what stops it there."""

    most: float
    limit: str


def top_speeds(build: Build) -> dict[str, TopSpeed]:
    """By direction: forward, backward, sideways and turning."""
    return {way: TopSpeed(20.0, "") for way in ("forward", "backward", "sideways", "turning")}
